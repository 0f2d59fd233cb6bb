// The driver against captured answers.
import { expect, test } from 'vitest';
import { classic, replay, sample } from './unifi-replay.ts';

test('status, networks, clients and health', async () => {
  const { gw } = await replay();
  expect(await gw.rows('get_status')).toMatchObject([
    {
      version: '7.4.162',
      model: 'UGW3',
      cpu_percent: 5.6,
      memory_percent: 67.2,
      wan: ['WAN up 203.0.113.1', 'WAN2 up 10.0.0.2'],
      updates: expect.stringContaining('4.4.50.5272448'),
    },
  ]);
  expect(await gw.rows('list_networks')).toMatchObject([
    { name: 'LAN', kind: 'lan', addresses: ['192.168.0.1/24'], dhcp: '192.168.0.11-192.168.0.254', ssids: ['SSID 1'] },
    { name: 'Internet 1', kind: 'wan' },
    { name: 'Internet 2', kind: 'wan' },
  ]);
  const [wired, wireless] = await gw.rows('list_clients');
  expect(wired).toEqual({
    name: 'example-hostname-14',
    maker: 'ICANN IANA Department',
    first_seen: '2020-08-22',
    ip: '192.168.0.2',
    mac: '00:00:5e:00:53:0b',
    network: 'LAN',
    via: 'example-name-8 port 3',
    online: true,
  });
  expect(wireless).toMatchObject({
    name: 'example-name-18',
    via: 'example-name-2',
    ssid: 'example-essid-16',
    signal: -61,
  });
  expect([wireless.vlan, wireless.reserved]).toEqual([undefined, undefined]);
  expect(await gw.rows('list_clients', { query: '0000.5E00.530B' })).toEqual([wired]);
  expect(await gw.rows('diagnose', { check: 'health' })).toContainEqual(
    expect.objectContaining({ kind: 'cpu', subject: 'example-name-8', detail: '100% used' }),
  );
});

test('legacy rules, traffic rules and forwards', async () => {
  const { gw } = await replay();
  expect(await gw.rows('list_firewall_rules')).toMatchObject([
    { action: 'dnat', protocol: 'tcp_udp', port: '12345', to: '10.0.0.2:23456' },
    { action: 'block', source: '00:00:5e:00:53:0c', destination: 'internet' },
    {
      destination: 'ip:192.168.0.2 port 35-100,192.168.0.1-192.168.0.10',
      disabled: true,
      other: { schedule: { mode: 'CUSTOM' } },
    },
    { chain: 'WAN_IN', action: 'drop', source: '604bcb9ec3d81805b5f30d82', other: { rule_index: 2000, logging: true } },
    { chain: 'WAN_IN', action: 'accept', source: '203.0.113.5' },
  ]);
});

test('zone policies', async () => {
  const { gw } = await replay({
    'firewall/zone': sample('v2/firewall-zone'),
    'firewall-policies': sample('v2/firewall-policies'),
  });
  expect((await gw.rows('list_firewall_rules'))[1]).toMatchObject({
    chain: '678c63bc2d97692f08adcdfa>LAN',
    action: 'allow',
    description: 'Allow internal to IoT',
    other: { create_allow_respond: true, schedule: { mode: 'EVERY_DAY', time_range_start: '09:00' } },
  });
});

test('the system log, with its placeholders filled, and the classic list where it is missing', async () => {
  const { gw } = await replay({
    'list/alarm': classic({ time: 1_700_000_000_000, msg: 'AP was disconnected', subsystem: 'wlan' }),
  });
  expect((await gw.rows('get_logs')).map(({ message }) => message)).toEqual([
    '{MYSTERY_ROLE} did something to 198.51.100.7.',
    'Lab-Phone has connected to Lab-AP.',
    'A network intrusion attempt from Lab-Host to 198.51.100.99 has been detected.',
    'Lab-Camera was blocked from accessing 198.51.100.24 by the block cameras to external Firewall Policy.',
  ]);
  expect(await gw.rows('get_logs', { source: 'alarms' })).toEqual([
    { time: '2023-11-14T22:13:20Z', source: 'wifi', origin: 'wlan', message: 'AP was disconnected' },
  ]);
  await expect(gw.call('get_logs', { source: 'threats' })).rejects.toThrow(/^unsupported/);
});

test('resources, without their secrets', async () => {
  const { read } = await replay(
    {},
    { modules: ['network', 'protect'], username: 'me', password: 'a-password-for-the-replay' },
  );
  const counts = {
    device: 4,
    radio: 2,
    wlan: 2,
    static_dns: 3,
    ap_group: 1,
    traffic_route: 3,
    wan: 2,
    sysinfo: 1,
    active_client: 2,
    traffic_flow: 2,
  };
  for (const [name, count] of Object.entries(counts)) {
    const rows = await read(`network.${name}`, { fields: ['*'] });
    expect([name, name === 'traffic_flow' ? rows.slice(0, count).length : rows.length]).toEqual([name, count]);
    expect(JSON.stringify(rows)).not.toMatch(/REPLACED-SECRET|example-sso-app-sec/);
  }
  expect(await read('network.port', { id: 'example-name-8/3' })).toMatchObject([{ poe_mode: 'off', port_idx: 3 }]);
  expect(await read('network.wan')).toMatchObject([{ state: 'ACTIVE' }, { state: 'BACKUP' }]);
  expect(JSON.stringify(await read('protect.camera', { fields: ['*'] }))).not.toContain('REPLACED-SECRET');
  expect(await read('protect.recording')).toMatchObject([{ mode: 'always', start: expect.stringMatching(/^2022/) }]);
  const detections = sample('protect/private-events').filter(({ type }: any) => type === 'smartDetectZone');
  expect(await read('protect.event', { where: { type: 'smartDetectZone' } })).toHaveLength(detections.length);
});

test.each([
  ['errors/classic-400-invalid-value', 400, /^device_error: .*InvalidPayload, bad value for openvpn_encryption_cipher/],
  ['errors/classic-login-required', 401, /^device_auth: .*LoginRequired/],
  ['errors/classic-login-required', 200, /^device_auth/],
  ['errors/console-401-bad-key', 401, /^device_auth: .*Unauthorized/],
  ['errors/console-429-login-limit', 429, /^rate_limited: .*attempt limit/],
  ['errors/access-proxy-404', 404, /^unsupported: .*The API was not found/],
  ['v2/wan-load-balancing-status', 200, /^device_error: .*unknown form/],
])('%s with HTTP %i', async (name, status, message) => {
  const { gw } = await replay({ 'rest/networkconf': sample(name) }, {}, status);
  await expect(gw.call('list_networks')).rejects.toThrow(message);
});

test.each([{ 'integration/v1/sites': sample('integration/sites') }, {}])(
  'a site is found by its display name',
  async (answers) => {
    const { gw } = await replay(answers, { site: 'Default' });
    expect(await gw.rows('list_networks')).toHaveLength(3);
  },
);
