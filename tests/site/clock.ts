import { expect, onTestFinished } from 'vitest';
import type { Bench } from './bench.ts';

export const MINUTE = 60_000;

/** Moves the clock of the gateway and the simulators on, and waits for what is then due. */
export function clockOf(site: Bench): (ms: number) => Promise<void> {
  const realNow = Date.now;
  let ahead = 0;
  Date.now = () => realNow() + ahead;
  onTestFinished(() => void (Date.now = realNow));
  const unsettled = async () =>
    (await site.gw.runtime.store()).run(async (db) => {
      const rows = await db.selectFrom('changes').select(['id', 'status', 'due_at', 'title']).execute();
      // An expiry that has begun is due again within a minute.
      const isDue = (at: number | null) => at !== null && at < Date.now() + 2 * MINUTE;
      return rows.filter(({ status, due_at }) => isDue(due_at) || ['running', 'needs_attention'].includes(status));
    });
  return async (ms) => {
    ahead += ms;
    const isOver = (rows: any[]) => rows.length === 0 || rows.some(({ status }) => status === 'needs_attention');
    await expect.poll(async () => isOver(await unsettled()), { timeout: 100_000, interval: 100 }).toBe(true);
    const left = await Promise.all((await unsettled()).map(({ id }) => site.gw.call('list_changes', { id })));
    expect(left.map(({ title, error }) => error ?? title)).toEqual([]);
  };
}
