import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { PACE, Pacer } from '../../src/drivers/unifi/cloud/pacer.ts';
import { inBackground } from '../../src/fleet/background.ts';
import { withDeadline } from '../../src/fleet/deadline.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A call that is admitted by a pacer whose limit is used up, and then hears nothing from the device. */
async function outcomeAfter(ms: number, outer?: AbortSignal, used = PACE.shares.asked) {
  const pacer = new Pacer();
  for (let sent = 0; sent < used; sent++) await pacer.admit(new AbortController());
  let outcome = 'waiting';
  const work = async (call: any) => {
    await pacer.admit(call);
    outcome = 'sent';
    return new Promise(() => {});
  };
  withDeadline('hq', 20_000, outer, work).catch((error) => (outcome = `${error.code}, in doubt: ${error.inDoubt}`));
  await vi.advanceTimersByTimeAsync(ms);
  return outcome;
}

test('the deadline stands still while a call waits for a rate limit, and then goes on', async () => {
  expect(await outcomeAfter(59_000)).toBe('waiting');
  expect(await outcomeAfter(79_000)).toBe('sent');
  expect(await outcomeAfter(81_000)).toBe('timeout, in doubt: true');
});

test('a client is told of the limit before it would give up', async () => {
  expect(await outcomeAfter(41_000, new AbortController().signal)).toBe('rate_limited, in doubt: false');
});

test('a poll waits, however long, where a client would still be served', async () => {
  const used = PACE.shares.background;
  expect(await outcomeAfter(1, new AbortController().signal, used)).toBe('sent');
  expect(await outcomeAfter(59_000, inBackground(new AbortController().signal), used)).toBe('waiting');
  expect(await outcomeAfter(61_000, inBackground(new AbortController().signal), used)).toBe('sent');
});
