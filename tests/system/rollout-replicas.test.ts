import { expect, onTestFinished, test } from 'vitest';
import { mintToken } from '../../src/config/tokens.ts';
import { holds, QUICK, startDevices } from '../changes/site.ts';
import { ALLOW_ALL, startGateway } from '../support/gateway.ts';
import { startPostgres } from './postgres.ts';

test('on PostgreSQL, a rollout that one replica began is paused, resumed and ended by another', async () => {
  const [postgres, devices] = await Promise.all([startPostgres(), startDevices()]);
  const env = { GATEWARDEN_DATABASE_URL: await postgres.createDatabase(), GATEWARDEN_STATE_KEY: mintToken() };
  const config = { controllers: devices.controllers(), policy: ALLOW_ALL, changes: QUICK };
  const [a, b] = [await startGateway(config, { env }), await startGateway(config, { env })];
  onTestFinished(async () => {
    await Promise.all([a.close(), b.close()]);
    await Promise.all([devices.close(), postgres.close()]);
  });
  devices.rt.faults.inject({ kind: 'drop_before', times: Infinity });
  const { id, counts } = await a.call('block_domains', { controller: 'tag:home', domains: ['wombat.example'] });
  expect(counts).toEqual({ applied: 2, offline: 1 });
  expect((await b.call('apply_change', { id, action: 'pause' })).status).toBe('paused');
  await a.close();
  devices.clearFaults();
  await b.call('apply_change', { id, action: 'resume' });
  await expect.poll(async () => (await b.call('list_changes', { id })).status, { timeout: 60_000 }).toBe('applied');
  expect(holds(devices.rt, 'wombat')).toBe(true);
});
