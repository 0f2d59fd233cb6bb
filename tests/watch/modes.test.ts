import { rmSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { startDemoNetwork } from '../../src/simulators/demo-network.ts';
import { makeUpWeek } from '../../src/watch/demo-week.ts';
import { CLI } from '../support/cli.ts';
import { isolatedEnv, scratchDirectory, startGateway, writeConfig } from '../support/gateway.ts';
import { eventsOf, HOUR, startDevice } from './support.ts';

test('under stdio nothing is polled', { timeout: 120_000 }, async () => {
  const [router, other] = await Promise.all([startDevice('routeros'), startDevice('routeros')]);
  const watch = { health: '1s', clients: '1s', config: '1s' };
  const cwd = scratchDirectory();
  writeConfig(cwd, { controllers: { router: router.entry }, watch, tokens: undefined });
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(async () => {
    await client.close();
    await Promise.all([router.close(), other.close()]);
    rmSync(cwd, { recursive: true });
  });
  const command = { command: process.execPath, args: [...CLI, 'stdio'], cwd, env: isolatedEnv(cwd) };
  await client.connect(new StdioClientTransport({ ...command, stderr: 'ignore' }));
  await client.callTool({ name: 'get_status', arguments: {} });
  const { requests } = router.traffic;

  // A server that starts later shows when polls would have come.
  const server = await startGateway({ controllers: { other: other.entry }, watch }, { background: true });
  onTestFinished(() => server.close());
  await expect.poll(() => server.rows('list_backups'), { timeout: 50_000, interval: 200 }).not.toEqual([]);
  expect(router.traffic.requests).toBe(requests);
  const history = await client.callTool({ name: 'get_history', arguments: {} });
  expect(JSON.stringify(history)).toContain('Nothing is watching now');
});

test("the demo's week agrees with its clients, of which no device is one", { timeout: 120_000 }, async () => {
  const devices = await startDemoNetwork();
  const gw = await startGateway({
    controllers: Object.fromEntries(devices.map(({ name, simulator }) => [name, simulator.entry])),
    sites: { home: ['home-fw', 'home-core', 'home-wifi'] },
    watch: {},
  });
  onTestFinished(async () => {
    await gw.close();
    await Promise.all(devices.map(({ simulator }) => simulator.close()));
  });
  await makeUpWeek(gw.runtime.fleet, await gw.runtime.store());
  for (const controller of ['site:home', 'office-gw']) {
    const clients = await gw.rows('list_clients', { controller });
    expect(clients.filter(({ name }) => !name)).toEqual([]);
    const joined = await eventsOf(gw, { controller, query: 'new_client' });
    expect(joined.map(({ subject }) => subject)).toEqual(['printer', 'smart-tv']);
    for (const { subject, time } of joined) {
      const { first_seen } = clients.find(({ name }) => name === subject);
      expect(Math.abs(Date.parse(time) - Date.parse(first_seen))).toBeLessThan(HOUR);
    }
  }
});
