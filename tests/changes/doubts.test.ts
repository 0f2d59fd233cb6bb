// A doubt ends by itself where it can.
import { describe, expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.ts';
import { crashable } from './mishaps.ts';
import {
  ADD_ROUTE,
  addName,
  APPROVER,
  changeIdIn,
  failure,
  holds,
  type Name,
  ON_WRITE,
  removeName,
  setAddress,
  startSite,
  VENDORS,
} from './site.ts';

const SOON = { timeout: 30_000, interval: 50 };
const LOST = { kind: 'drop_before', ...ON_WRITE } as const;

async function watching(watch_for: string, sections: object = {}) {
  const site = await startSite({ changes: { watch_for, lease: '1s' }, ...sections });
  const statusOf = async (id: string, gw = site.gw) => (await gw.call('list_changes', { id })).status;
  const ends = (message: string, gw = site.gw) =>
    expect.poll(() => statusOf(changeIdIn(message), gw), SOON).toBe('rolled_back');
  /** The lost request arrives after all, by way of a gateway with a store of its own. */
  async function landLate(operation: object) {
    const other = await startGateway(site.config);
    onTestFinished(() => other.close());
    await other.call('change_resources', { operations: [operation] });
  }
  return { ...site, statusOf, ends, landLate };
}

describe.each(VENDORS)('on %s', (name: Name) => {
  test('a write that is safe to repeat is sent again', async () => {
    const site = await watching('5m');
    const { id } = (await site.change([addName(name, 'cam')])).steps[0];
    site[name].faults.inject(LOST);
    expect((await site.change([setAddress(name, id, '10.1.1.78')])).status).toBe('applied');
    expect(holds(site[name], '10.1.1.78')).toBe(true);
    site[name].faults.inject(LOST);
    expect((await site.change([removeName(name, id)])).status).toBe('applied');
    expect(holds(site[name], '10.1.1.78')).toBe(false);
  });

  test('a write that never shows frees the device once it no longer can', async () => {
    const site = await watching('1500ms');
    const before = site.snapshot();
    site[name].faults.inject({ ...LOST, times: 3 });
    const message = await failure(site.change([addName(name, 'lost')]));
    site.clearFaults();
    expect(message).toMatch(/^needs_attention: .*keeps watching/);
    await site.ends(message);
    expect(site.snapshot()).toEqual(before);
    expect((await site.change([addName(name, 'next')])).status).toBe('applied');
  });

  test('a write that lands after the rollback is reverted too, as far as the steps before it', async () => {
    const site = await watching('5m');
    const { id } = (await site.change([addName(name, 'cam')])).steps[0];
    const before = site.snapshot();
    site[name].faults.inject({ ...LOST, skip: 1 });
    const steps = ['10.1.1.78', '10.1.1.79', '10.1.1.80'].map((ip) => setAddress(name, id, ip));
    const message = await failure(site.change(steps));
    expect([message, site.snapshot()]).toEqual([expect.stringMatching(/^needs_attention/), before]);
    await site.landLate(steps[1]!);
    await site.ends(message);
    expect([site.snapshot(), site.fw.pending()]).toEqual([before, []]);
  });

  test('a rollback that a silent device broke off is finished by another gateway, under another name', async () => {
    const site = await watching('5m');
    const before = site.snapshot();
    const silence = () => site[name].faults.inject({ kind: 'drop_before', times: Infinity });
    site[name].faults.inject({ kind: 'drop_after', ...ON_WRITE, skip: 1, onStrike: silence });
    const message = await failure(site.change([addName(name, 'one'), addName(name, 'two', '10.1.1.78')]));
    expect([message, holds(site[name], '10.1.1.78')]).toEqual([expect.stringMatching(/^needs_attention/), true]);
    (await crashable(site.gw)).now();
    site.clearFaults();
    const controllers = { renamed: site.config.controllers[name] };
    const next = await startGateway({ ...site.config, controllers }, { directory: site.gw.directory });
    onTestFinished(() => next.close());
    await site.ends(message, next);
    expect([site.snapshot(), site.fw.pending()]).toEqual([before, []]);
  });
});

test('a late create is found and removed', async () => {
  const site = await watching('5m');
  const before = site.snapshot();
  site.rt.faults.inject(LOST);
  const message = await failure(site.change([addName('ui', 'early'), addName('rt', 'late')]));
  const later = await site.change([addName('ui', 'early')], { reason: 'the free device takes writes' });
  await site.rt.run('/ip dns static add name=late.lan address=10.1.1.77');
  await site.ends(message);
  expect([site.snapshot().rt, later.status, holds(site.ui, 'early')]).toEqual([before.rt, 'applied', true]);
});

test('a rollback after a resend waits for the first copy', async () => {
  const site = await watching('1500ms');
  const before = site.snapshot();
  site.fw.faults.inject(LOST);
  site.rt.faults.inject({ kind: 'error', ...ON_WRITE });
  const message = await failure(site.change([addName('fw', 'twice'), addName('rt', 'refused')]));
  expect(message).toMatch(/^needs_attention: .*step 1 .* got no answer when first sent/);
  await site.ends(message);
  expect(site.snapshot()).toEqual(before);
});

test('what a person writes meanwhile is left to a person', async () => {
  const site = await watching('5m');
  site.rt.faults.inject({ ...LOST, times: 3 });
  const id = changeIdIn(await failure(site.change([setAddress('rt', '*1', '10.1.1.78')])));
  await site.rt.run('/ip dns static set *1 address=10.1.1.99');
  await expect
    .poll(async () => (await site.gw.call('list_changes', { id })).error, SOON)
    .toMatch(/someone else.*until a person/);
  expect([holds(site.rt, '10.1.1.99'), await site.statusOf(id)]).toEqual([true, 'needs_attention']);
  expect((await (await site.approvals()).clear(APPROVER, id)).status).toBe('cleared');
});

test('a device that is down does not use up an approval', async () => {
  const policy = [{ match: {}, effect: 'approve' }];
  const site = await watching('5m', { policy });
  const approvals = await site.approvals();
  const { id } = await site.change([ADD_ROUTE, addName('fw', 'cam')]);
  for (const name of VENDORS) site[name].faults.inject({ kind: 'drop_before', times: Infinity });
  expect(await failure(approvals.approve({ caller: APPROVER }, id))).toMatch(/waits again/);
  expect(await site.statusOf(id)).toBe('awaiting_approval');
  site.clearFaults();
  expect((await approvals.approve({ caller: APPROVER }, id)).status).toBe('applied');
  expect(holds(site.rt, '10.77.0.0/24')).toBe(true);
});
