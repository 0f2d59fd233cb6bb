// What every driver must do, whichever vendor it speaks for.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { CHECKS, resourceChecks } from '../../src/cli/verify/checks.ts';
import { runCheck } from '../../src/cli/verify/findings.ts';
import { ToolClient } from '../../src/cli/verify/tool-client.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import { leakedSecrets } from '../support/devices.ts';
import { startGateway, type TestGateway, TOKENS } from '../support/gateway.ts';
import { raw } from '../support/http.ts';
import { DEVICES } from './devices.ts';

const { clients } = sampleSite();

describe.each(Object.entries(DEVICES))('%s', (name, start) => {
  let device: Simulator;
  let gw: TestGateway;
  const seen: unknown[] = [];
  const tools = new ToolClient(async (tool, args) => {
    const reply = await gw.reply(tool, args);
    seen.push(reply);
    return reply;
  });

  beforeAll(async () => {
    device = await start();
    gw = await startGateway({ controllers: { device: device.entry } }, { env: { GATEWARDEN_LOG_LEVEL: 'trace' } });
  });
  afterEach(() => device.faults.clear());
  afterAll(async () => {
    await gw.close();
    await device.close();
  });

  test.each(CHECKS)('$name', async (check) => {
    const lacksProbes = device.entry.type === 'unifi' && check.affects === 'diagnose with a target';
    const { outcome, detail } = await runCheck('reads', check, tools);
    expect(outcome, detail).toBe(lacksProbes ? 'skipped' : 'ok');
  });

  test('the status has the WAN and the updates of the sample site', async () => {
    const [status] = await gw.rows('get_status');
    expect(status).toMatchObject({ uptime: expect.stringMatching(/^\d+d/), updates: expect.any(String) });
    expect(status.wan.join()).toMatch(/up.*203\.0\.113\.2/);
  });

  test('networks have their VLAN, address and pool', async () => {
    expect(await gw.rows('list_networks', { query: 'VLAN 20' })).toMatchObject([
      {
        vlan: 20,
        addresses: expect.arrayContaining(['10.1.20.1/24']),
        dhcp: expect.stringMatching(/^10\.1\.20\.\d+-10\.1\.20\.\d+$/),
      },
    ]);
  });

  test('clients have their name, address and VLAN, and a search or a filter gives no others', async () => {
    const macs = async (args: object) => (await gw.rows('list_clients', args)).map((row) => row.mac).sort();
    const rows = await gw.rows('list_clients');
    for (const { mac, name, ip, network } of clients) {
      expect(rows.find((row) => row.mac === mac)).toMatchObject({
        name,
        ip,
        ...(network.vlan && { vlan: network.vlan }),
      });
    }
    for (const query of [' NAS ', clients[0]!.ip]) expect(await macs({ query })).toEqual([clients[0]!.mac]);
    const [iot] = await gw.rows('list_networks', { query: '20' });
    const expected = clients.filter(({ network }) => network.vlan === 20).map(({ mac }) => mac);
    expect(await macs({ network: iot.name.toUpperCase() })).toEqual(expected);
    await expect(gw.call('list_clients', { network: 'attic' })).rejects.toThrow(/^not_found: .*VLAN 20/);
  });

  test('rules include the port forward and those of a VLAN, and health the WAN and the memory', async () => {
    const rules = await gw.rows('list_firewall_rules');
    // That release has no API for port forwards, and the answer must say so.
    if (name === 'OPNsense 25.7') expect((await gw.call('list_firewall_rules')).notes.join()).toMatch(/port forward/i);
    else expect(rules.some((rule) => rule.to?.includes('10.1.1.'))).toBe(true);
    expect((await gw.call('list_firewall_rules', { network: 20 })).total).toBeGreaterThan(0);
    expect((await gw.rows('diagnose', { check: 'readings' })).map((row) => row.kind)).toEqual(
      expect.arrayContaining(['wan', 'memory']),
    );
  });

  test('every resource is read, and no secret leaves through one, a log, an audit line or a metric', async () => {
    for (const check of await resourceChecks(tools)) {
      const before = seen.length;
      const { outcome, detail } = await runCheck('resources', check, undefined);
      expect(outcome, `${check.name}: ${detail}`).toMatch(/^(ok|skipped)$/);
      // The check reads the first row alone.
      if ((seen[before] as any).structuredContent?.total > 1)
        await tools.list('read_resource', { resource: check.name, fields: ['*'] });
      if (JSON.stringify(seen.slice(before)).includes('[redacted]')) await tools.call('describe', { name: check.name });
    }
    for (const tool of ['get_status', 'list_networks', 'list_clients', 'list_firewall_rules', 'get_logs'])
      seen.push(await gw.rows(tool));
    seen.push(gw.audit(), gw.logs, (await raw(`${gw.url}/metrics`, { token: TOKENS.reader })).text);
    expect(JSON.stringify(seen)).toContain('forbidden: ');
    expect(leakedSecrets(JSON.stringify(seen), device)).toEqual([]);
    expect(device.traffic.writes).toBe(0);
  });

  test.each(['error', 'garbage'] as const)(
    'a device that answers with %s gives an error, not an empty list',
    async (kind) => {
      device.faults.inject({ kind, times: Infinity });
      for (const tool of ['list_clients', 'list_networks', 'list_firewall_rules']) {
        await expect(gw.call(tool)).rejects.toThrow(/^device_error/);
      }
    },
  );

  test('a read survives a dropped connection', async () => {
    device.faults.inject({ kind: 'drop_before' });
    expect((await gw.call('list_networks', { query: '20' })).total).toBe(1);
  });
});
