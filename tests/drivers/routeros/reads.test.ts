import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { Output } from '../../../src/drivers/routeros/script/output.ts';
import { Codec } from '../../../src/drivers/routeros/script/text.ts';
import { isoTime } from '../../../src/drivers/routeros/menus/dates.ts';
import { SshClient } from '../../../src/drivers/shared/ssh/client.ts';
import { GatewayError } from '../../../src/model/errors.ts';
import { RELEASES, start } from './support.ts';

const codec = new Codec('utf-8');
const FORGERY = 'x\r\ndisabled:S:4:true\r\n--\r\nEND\r\n"},{"list":"forged;address=1.1.1.1\r\ngatewarden-done';

describe.each([...RELEASES, '7.16', '7.18'])('on %s', (release) => {
  test('any string arrives as that string and nothing else, and reads back', async () => {
    const { sim, gw } = await start({ release });
    const awkward = fc.constantFrom(
      '"',
      '\\',
      '$',
      '[',
      ']',
      ';',
      '\n',
      '\r',
      '?',
      '$[/system reboot]',
      '\t',
      '\0',
      'é',
      '😀',
      ' ',
      '#',
      '\uFEFF',
    );
    const strings = fc.string({
      unit: fc.oneof(awkward, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 })),
      minLength: 1,
    });
    const comments = [FORGERY, '007', '1e3', 'yes', 'a,b', ...fc.sample(strings, { seed: 3, numRuns: 150 })];
    await sim.run(
      comments
        .map((comment, n) => `/ip firewall address-list add list=t address=10.7.0.${n} comment=${codec.quote(comment)}`)
        .join(';'),
    );
    await sim.run('/ip firewall address-list disable [find address="10.7.0.1"]');

    const stored = sim.rows('ip/firewall/address-list').filter(({ list }) => list === 't');
    expect(stored.map(({ comment }) => comment)).toEqual(comments);
    const rows = await gw.rows('read_resource', { resource: '/ip/firewall/address-list', where: { list: 'T' } });
    expect(rows.map(({ comment }) => comment)).toEqual(comments);
    expect(rows.filter(({ disabled }) => disabled).map(({ address }) => address)).toEqual(['10.7.0.1']);
  });

  test('values have one spelling, and flags are there', async () => {
    const { sim, gw } = await start({ release });
    await sim.run(
      '/ip dns static add name=a.lan address=10.1.1.9 ttl=8d; /ip firewall filter disable [find comment="defconf: accept ICMP"]',
    );
    const read = (resource: string, where?: object) => gw.rows('read_resource', { resource, where });
    expect(await read('ip.dns.static', { ttl: 8 * 86_400 })).toMatchObject([
      { name: 'a.lan', address: '10.1.1.9', ttl: '1w1d' },
    ]);
    expect(await read('ip.firewall.filter', { disabled: true, chain: 'input' })).toMatchObject([
      { protocol: 'icmp', bytes: expect.any(Number) },
    ]);
    expect(await read('ip.firewall.filter', { dynamic: 'yes' })).toMatchObject([{ read_only: true }]);
    expect(await read('interface.bridge.vlan', { vlan_ids: 20, dynamic: false })).toMatchObject([
      { tagged: ['bridge', 'ether5'] },
    ]);
    expect(await read('interface', { name: 'ether1' })).toMatchObject([
      { running: true, 'rx-byte': expect.any(Number) },
    ]);
    expect(await read('ip.dns')).toMatchObject([{ 'cache-max-ttl': '1w', 'allow-remote-requests': true }]);
    expect(await gw.rows('list_firewall_rules', { query: 'accept ICMP' })).toContainEqual(
      expect.objectContaining({ disabled: true }),
    );
  });

  test('Wi-Fi clients have their SSID and access point, and no client hangs on a trunk', async () => {
    const { gw } = await start({ release });
    expect(await gw.rows('list_clients', { query: 'thermostat' })).toMatchObject([
      { ssid: 'Home-IoT', via: expect.stringMatching(/1-iot$/), network: 'IoT' },
    ]);
    expect((await gw.rows('list_clients', { query: 'nas' }))[0]).not.toHaveProperty('via');
    expect(await gw.rows('list_networks', { query: 'LAN' })).toContainEqual(
      expect.objectContaining({ name: 'LAN', ssids: ['Home'] }),
    );
  });
});

describe.each(RELEASES)('on %s', (release) => {
  test('a switch has VLANs, edge ports and no WAN', async () => {
    const { gw } = await start({ release, role: 'switch' });
    expect((await gw.rows('get_status'))[0].wan ?? []).toEqual([]);
    expect((await gw.rows('list_networks')).map(({ name, vlan }) => [name, vlan])).toEqual([
      ['bridge', undefined],
      ['IoT', 20],
      ['Guest', 30],
    ]);
    const clients = await gw.rows('list_clients', { network: 'iot' });
    expect(clients.map(({ via }) => via ?? 'behind a trunk').sort()).toEqual([
      'behind a trunk',
      'behind a trunk',
      'ether6',
    ]);
    expect((await gw.rows('diagnose', { check: 'readings' })).map(({ kind }) => kind)).toContain('port');
  });

  test('probes run on the router', async () => {
    const { gw } = await start({ release, timeScale: 50 });
    const probe = (check: string, target: string) => gw.rows('diagnose', { check, target });
    expect(await probe('ping', 'nas.lan')).toMatchObject([{ address: '10.1.1.100', sent: 4, loss_percent: 0 }]);
    expect(await probe('ping', '10.1.1.250')).toMatchObject([{ received: 0, loss_percent: 100 }]);
    expect((await probe('traceroute', '198.51.100.7')).map(({ address }) => address)).toEqual([
      '203.0.113.1',
      '198.51.100.1',
      '198.51.100.7',
    ]);
    expect(await probe('traceroute', '192.0.2.9')).toMatchObject([{ hop: 1 }, { hop: 2, loss_percent: 100 }]);
    expect((await probe('route', '10.1.20.9')).map((route) => [route.destination, route.interface])).toEqual([
      ['10.1.20.0/24', 'vlan20-iot'],
      ['0.0.0.0/0', 'ether1'],
    ]);
    await expect(probe('ping', 'nobody.invalid')).rejects.toThrow(/^not_found/);
    expect((await gw.rows('diagnose', { check: 'readings' })).map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['wan', 'cpu', 'states', 'talker', 'port', 'wifi']),
    );
  });

  test('logs are newest first, dated, and by topic', async () => {
    const { sim, gw } = await start({ release });
    await sim.run('/log warning "set secret=hunter22"');
    const [newest] = await gw.rows('get_logs', { source: 'script', since: '10m' });
    expect(newest).toMatchObject({ severity: 'warning', message: 'set secret=[redacted]' });
    expect(Math.abs(Date.parse(newest.time) - Date.now())).toBeLessThan(120_000);
  });

  test('the catalogue and its fields are those of this version', async () => {
    const { gw } = await start({ release });
    const names = (await gw.rows('describe')).map(({ name }) => name);
    expect(names.includes('interface.wireguard')).toBe(release !== '6.49');
    expect(names.includes('interface.wifi')).toBe(release === '7.24');
    const fields = await gw.rows('describe', { name: 'ip.firewall.filter' });
    expect(fields).toContainEqual(
      expect.objectContaining({ field: 'action', choices: expect.arrayContaining(['drop']) }),
    );
    expect((await gw.call('describe', { name: 'system.routerboard.settings' })).total).toBeGreaterThan(0);
    await expect(gw.call('read_resource', { resource: 'caps-man.bogus' })).rejects.toThrow(/^not_found/);
    await expect(
      gw.call('read_resource', { resource: release === '6.49' ? 'interface.wifi' : 'routing.bgp.peer' }),
    ).rejects.toThrow(/^unsupported/);
  });

  test('a view takes one round trip, logs another for names, and a name that is no menu is never sent as a command', async () => {
    const { sim, gw } = await start({ release });
    await gw.call('get_status');
    for (const tool of ['get_status', 'list_networks', 'list_clients', 'list_firewall_rules', 'get_logs']) {
      const before = sim.traffic.requests;
      await gw.call(tool);
      expect([tool, sim.traffic.requests - before]).toEqual([tool, tool === 'get_logs' ? 2 : 1]);
    }
    await expect(gw.call('read_resource', { resource: 'log.info' })).rejects.toThrow(/^not_found/);
    expect(sim.commands.join()).not.toContain('/log info');
  });
});

test('rules come in the order that a packet meets them, with every matcher and no default', async () => {
  const { gw } = await start();
  const rules = await gw.rows('list_firewall_rules');
  const stages = rules.map(({ resource, chain }) => (resource.endsWith('nat') ? `${resource} ${chain}` : resource));
  expect([...new Set(stages)]).toEqual([
    'ip.firewall.raw',
    'ip.firewall.nat dstnat',
    'ip.firewall.filter',
    'ip.firewall.nat srcnat',
    'ipv6.firewall.filter',
  ]);
  expect(rules.find(({ description }) => description?.includes('not DSTNATed')).other).toEqual({
    'connection-state': 'new',
    'connection-nat-state': '!dstnat',
    'in-interface-list': 'WAN',
  });
  const ofIot = await gw.rows('list_firewall_rules', { network: 'IoT' });
  expect(
    ofIot.filter(({ description }) => description?.includes('not coming from LAN')).map(({ chain }) => chain),
  ).not.toContain('input');
});

test.each([
  {
    exitStatus: 'always-1',
    maxChannels: 1,
    badParameter: false,
    errorSuffix: false,
    lowerCaseIds: true,
    mappedAddresses: false,
  },
  {
    exitStatus: 'always-0',
    answersKeepalives: true,
    emptyFind: 'error',
    dynamicRowsEditable: true,
    sftpNeedsFtpPolicy: false,
  },
] as const)('reads and writes work on the other side of unsure facts: %o', async (quirks) => {
  const { sim, gw, change, row } = await start({ quirks });
  const totals = await Promise.all(
    ['list_clients', 'list_networks', 'diagnose', 'get_logs'].map(async (tool) => (await gw.call(tool)).total),
  );
  expect(Math.min(...totals)).toBeGreaterThan(0);
  expect(sim.traffic.connections).toBe(1);
  const before = sim.snapshot();
  const { id } = await change({
    op: 'create',
    resource: 'ip.firewall.filter',
    fields: { chain: 'input', action: 'drop', 'src-address': '10.9.9.9' },
  });
  expect(row('ip/firewall/filter', { 'src-address': '10.9.9.9' })).toBeDefined();
  await gw.call('undo_change', { id });
  expect(sim.snapshot()).toEqual(before);
});

test.each(['6.49', '7.24'])(
  '10,000 rows on %s are read once, paged whole, and narrowed on the router',
  async (release) => {
    const { sim, gw } = await start({ release }, { timeout: '60s' });
    for (let n = 0; n < 10_000; n++)
      sim.router.seed('ip/firewall/address-list', { list: 'big', address: `10.200.${n >> 8}.${n & 255}` });
    const resource = 'ip.firewall.address-list';
    await gw.call('get_status');
    const before = sim.traffic.requests;
    const rows = await gw.rows('read_resource', { resource, where: { list: 'big' }, fields: ['address'], limit: 1000 });
    expect(new Set(rows.map(({ address }) => address)).size).toBe(10_000);
    expect(sim.traffic.requests - before).toBe(1);
    expect(await gw.rows('read_resource', { resource, where: { address: '10.200.3.4' } })).toHaveLength(1);
    expect(sim.commands.at(-1)).toContain('where address~');
  },
  60_000,
);

test('check names each policy that is missing', async () => {
  const { gw } = await start({ policy: 'ssh,read', deviceMode: 'home' });
  const [controller] = gw.runtime.fleet.controllers;
  const steps = await gw.runtime.fleet.read(controller!, (driver, call) => driver.check(call));
  const outcomes = Object.fromEntries(steps.map(({ step, outcome }) => [step, outcome]));
  expect(outcomes).toMatchObject({
    login: 'ok',
    'policy read': 'ok',
    'policy write': 'failed',
    'policy test': 'warning',
    'timed revert': 'warning',
  });
  expect((await gw.call('diagnose')).notes.join()).toContain('No WAN loss');
});

test.each([
  ['14:27:01', { date: 'jul/20/2026', 'gmt-offset': '7200' }, '2026-07-20T14:27:01+02:00'],
  ['dec/31 23:00:00', { date: 'jan/02/2027', 'gmt-offset': '4294949296' }, '2026-12-31T23:00:00-05:00'],
  ['jul/19/2023 01:00:00', { date: 'jan/02/2027', 'gmt-offset': '+05:30' }, '2023-07-19T01:00:00+05:30'],
  ['01-01 08:00:00', { date: '2027-01-02' }, '2027-01-01T08:00:00'],
  ['2025-03-04 08:00:00', { date: '2027-01-02', 'gmt-offset': '0' }, '2025-03-04T08:00:00+00:00'],
])('the log time %s is completed from the clock', (time, clock, expected) => {
  expect(isoTime(time, clock)).toBe(expected);
});

test('a damaged answer is an error or rows, never a crash', () => {
  const parts = fc.constantFrom(
    'a:S:',
    'a:A:',
    'E:str:',
    '3:',
    '0:',
    '99999999999:',
    '2',
    'abc',
    '\r\n',
    '--',
    'END',
    '[',
    '{"a":',
    'null',
    '}',
    ']',
    ',',
  );
  fc.assert(
    fc.property(fc.array(parts, { maxLength: 14 }), fc.constantFrom('framedRows', 'jsonRows'), (pieces, method) => {
      try {
        expect([...new Output(Buffer.from(pieces.join('')), codec)[method]()]).toBeInstanceOf(Array);
      } catch (error) {
        expect(error).toBeInstanceOf(GatewayError);
      }
    }),
    { seed: 5, numRuns: 5000, examples: [[['[', 'null', ']'], 'jsonRows']] },
  );
});

test('a console that refuses a whole line over a missing menu is asked menu by menu', async () => {
  const { gw } = await start({ release: '6.49' });
  const refusal = { stdout: Buffer.from('syntax error (line 1 column 66)\n'), stderr: Buffer.of(), cut: false };
  const exec = vi.spyOn(SshClient.prototype, 'exec').mockResolvedValueOnce(refusal);
  expect(await gw.rows('list_clients', { query: 'thermostat' })).toMatchObject([{ ssid: 'Home-IoT' }]);
  exec.mockRestore();
});
