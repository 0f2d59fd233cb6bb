import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { openHistory } from '../../src/server/history.ts';
import { KEY } from '../store/contract.ts';
import { startGateway } from '../support/gateway.ts';
import { eventsOf, macOf, MINUTE, newcomer, pass, poll, startDevice, stopClock } from '../watch/support.ts';
import { type Postgres, startPostgres } from './postgres.ts';

let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres.close());

test('replicas poll each device once, answer alike, and take over from one that stalls', async () => {
  stopClock();
  const routers = await Promise.all([1, 2].map(() => startDevice('routeros')));
  for (const { scenario } of routers) scenario.quiet();
  const env = { GATEWARDEN_DATABASE_URL: await postgres.createDatabase(), GATEWARDEN_STATE_KEY: KEY.secret.reveal() };
  const config = {
    controllers: Object.fromEntries(routers.map(({ entry }, index) => [`r${index}`, entry])),
    watch: { clients: '1m' },
    changes: { lease: '10m' },
  };
  const [a, b] = [await startGateway(config, { env }), await startGateway(config, { env })];
  onTestFinished(async () => {
    await Promise.all([a, b].map((gw) => gw.close()));
    await Promise.all(routers.map((router) => router.close()));
    vi.useRealTimers();
  });
  const transfer = () => routers.forEach(({ scenario }) => scenario.transfer(macOf('laptop'), { down: 5e9, up: 1 }));
  await poll(a, b, a, b);
  transfer();
  for (const { scenario } of routers) scenario.join(newcomer('tablet', 1));
  await pass(2 * MINUTE, MINUTE, a, b);

  // The first replica's lease runs out, and it comes back later with what it remembered.
  const store = await b.runtime.store();
  await store.run((db) => db.updateTable('watchers').set({ alive_until: 0 }).execute());
  transfer();
  await pass(2 * MINUTE, MINUTE, b);
  await pass(2 * MINUTE, MINUTE, a, b, a);

  for (const gw of [a, b]) {
    expect((await eventsOf(gw)).map(({ controller, event }) => `${controller} ${event}`).sort()).toEqual([
      'r0 new_client',
      'r1 new_client',
    ]);
    const uplinks = await gw.rows('get_history', { controller: '*', what: 'usage', query: 'uplink' });
    expect(uplinks.map(({ down_bytes }) => down_bytes)).toEqual([10e9, 10e9]);
    const readings = await (await openHistory(gw.runtime)).lastReadings(gw.runtime.fleet.controllers);
    expect(readings.map(({ state }) => state)).toEqual(['up', 'up']);
  }
  expect([...a.logs, ...b.logs].filter((line) => /watched|history/.test(line))).toEqual([]);
});
