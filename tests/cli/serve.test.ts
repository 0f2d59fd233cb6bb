import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { runCli, spawnCli, spawnGateway } from '../support/cli.ts';
import { mcpCaller, readAudit, scratchDirectory, TOKENS, writeConfig } from '../support/gateway.ts';

test.each([
  ['no token', {}],
  ['a weak token', { GATEWARDEN_TOKEN: 'secret' }],
])('serve refuses to start with %s, and says how to make one', async (_name, env) => {
  const directory = scratchDirectory();
  const { code, stderr } = await runCli(['serve'], directory, env);
  expect([code, stderr]).toEqual([1, expect.stringContaining('gatewarden token')]);
  expect(existsSync(join(directory, 'state'))).toBe(false);
});

test('SIGTERM lets a running call end, and audits it', async () => {
  const device = await startUnifi({ latencyMs: 300 });
  const directory = scratchDirectory();
  writeConfig(directory, { controllers: { wifi: device.entry } });
  const gateway = await spawnGateway(directory);
  const caller = mcpCaller(gateway.url, TOKENS.reader);
  const answer = caller.call('list_networks');
  await expect.poll(() => device.traffic.requests, { timeout: 20_000, interval: 10 }).toBeGreaterThan(0);
  const stopped = gateway.stop();
  expect((await answer).total).toBeGreaterThan(2);
  expect((await stopped).code).toBe(0);
  expect(readAudit(directory)).toContainEqual(expect.objectContaining({ tool: 'list_networks', outcome: 'ok' }));
  await device.close();
});

test('from variables alone, the log names the one that would trust the device', async () => {
  const simulator = spawnCli(['simulate', 'unifi'], scratchDirectory());
  const entry = JSON.parse((await simulator.waitFor(/^.*\n/))[0]);
  expect(entry.modules).toEqual(['network', 'protect', 'access']);
  const env = { GATEWARDEN_TOKEN: TOKENS.writer, UNIFI_HOST: entry.url, UNIFI_API_KEY: entry.api_key };
  const gateway = await spawnGateway(scratchDirectory(), env);
  expect((await gateway.waitFor(/.*UNIFI_FINGERPRINT.*/))[0]).toContain(entry.tls.fingerprint);
  expect((await Promise.all([gateway.stop(), simulator.stop()])).map(({ code }) => code)).toEqual([0, 0]);
});

test('the demo prints a line that connects a client, which reads all three vendors in one table', async () => {
  const demo = spawnCli(['demo'], scratchDirectory());
  const [, url, token] = await demo.waitFor(
    /claude mcp add --transport http gatewarden (\S+) --header "Authorization: Bearer (\S+)"/,
  );
  const caller = mcpCaller(url!, token!);
  const rows = await caller.rows('list_clients', { controller: '*', network: 20 });
  const controllers = await caller.rows('list_controllers');
  const answering = controllers.filter(({ name }) => rows.some(({ controller }) => controller === name));
  expect(new Set(answering.map((row) => row.type)).size).toBe(3);
  expect(new Set(rows.map(({ mac }) => mac)).size).toBe(rows.length);
  for (const resource of ['protect.camera', 'access.door'])
    expect(await caller.rows('read_resource', { controller: 'office-gw', resource })).not.toEqual([]);
  expect((await demo.stop('SIGINT')).code).toBe(0);
});
