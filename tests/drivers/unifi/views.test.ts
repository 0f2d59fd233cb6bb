import { expect, test } from 'vitest';
import { create, LAPTOP, siteForTest } from './support.ts';

test('policies show by name and in order, with every matcher that is set', async () => {
  const { gw, change, read } = await siteForTest();
  await change(
    create('firewall_policy', {
      name: 'Odd',
      action: 'REJECT',
      protocol: 'udp',
      ip_version: 'IPV4',
      schedule: { mode: 'EVERY_DAY', time_range_start: '09:00', time_range_end: '12:00' },
      source: { zone_id: 'IoT', network_ids: ['IoT'], match_opposite_networks: true, port: '68' },
      destination: {
        zone_id: 'External',
        ip_group_id: 'Known bad hosts',
        port_group_id: 'Mail ports',
        match_opposite_ports: true,
      },
    }),
  );
  const chain = (await gw.rows('list_firewall_rules')).filter((rule) => rule.chain === 'IoT>External');
  expect(chain.map(({ description }) => description).slice(0, 2)).toEqual(['Block IoT mail', 'Odd']);
  expect(chain[1]).toMatchObject({
    action: 'reject',
    source: '!IoT',
    source_port: '68',
    destination: 'Known bad hosts',
    port: '!Mail ports',
  });
  expect(chain[1].other).toEqual({
    ip_version: 'IPV4',
    schedule: { mode: 'EVERY_DAY', time_range_start: '09:00', time_range_end: '12:00' },
  });
  expect(await read('network.firewall_policy', { id: chain.at(-1).id })).toMatchObject([
    { predefined: true, read_only: true },
  ]);

  const ofGuests = await gw.rows('list_firewall_rules', { network: 'Guest' });
  expect(ofGuests.length).toBeGreaterThan(5);
  expect(ofGuests.filter(({ chain }) => !chain.includes('Hotspot'))).toEqual([]);
});

test('a policy whose network was deleted does not read as "any"', async () => {
  const { gw, sim, id } = await siteForTest();
  const lab = sim.create('networkconf', {
    name: 'Lab',
    purpose: 'corporate',
    vlan_enabled: true,
    vlan: 60,
    ip_subnet: '10.1.60.1/24',
  });
  const policy = sim
    .collection('firewall-policies')
    .find(({ _id }) => _id === id('firewall-policies', 'Allow LAN to IoT')) as any;
  Object.assign(policy.source, { matching_target: 'NETWORK', network_ids: [] });
  sim.remove('networkconf', lab._id);
  expect((await gw.rows('list_firewall_rules', { query: 'Allow LAN to IoT' }))[0]).toMatchObject({ source: '(none)' });
});

test('the unused firewall model is an error, never an empty list', async () => {
  const legacy = await siteForTest({ firewall: 'legacy', quirks: { ruleIndexAsText: true } });
  await expect(legacy.read('network.firewall_policy')).rejects.toThrow(/^unsupported: .*network\.firewall_rule/);
  await expect(legacy.plan(create('firewall_zone', { name: 'Lab' }))).rejects.toThrow(/^unsupported/);
  expect((await legacy.gw.call('list_firewall_rules')).notes[0]).toMatch(/does not list the built-in ones/);
  const ofGuests = await legacy.gw.rows('list_firewall_rules', { network: 'Guest' });
  expect(ofGuests.map(({ description }) => description)).not.toContain('Block IoT to LAN');
  expect(ofGuests.map(({ description }) => description)).toContain('Block known bad hosts');

  const zones = await siteForTest();
  await expect(zones.read('network.firewall_rule')).rejects.toThrow(/^unsupported: .*network\.firewall_policy/);
});

test('a site without a gateway says so, and still shows its clients', async () => {
  const { gw } = await siteForTest({ role: 'wifi' });
  expect(JSON.stringify(await gw.call('get_status'))).toContain('no UniFi gateway');
  expect((await gw.call('list_firewall_rules')).notes[0]).toMatch(/no UniFi gateway/);
  expect(await gw.rows('list_clients', { network: '20', query: 'thermostat' })).toMatchObject([
    { vlan: 20, via: 'Office AP' },
  ]);
  expect((await gw.rows('diagnose', { check: 'health' })).map(({ kind }) => kind)).not.toContain('wan');
  await expect(gw.call('diagnose', { check: 'ping', target: '127.0.0.1' })).rejects.toThrow(/^unsupported: .*ping/);
});

test('an address that lingers is no reservation, and an offline client is found by name', async () => {
  const { gw, read } = await siteForTest();
  expect((await gw.rows('list_clients')).map(({ name }) => name)).not.toContain('old-tablet');
  const [tablet] = await gw.rows('list_clients', { query: 'old-tablet' });
  expect([tablet.online, tablet.ip, tablet.reserved]).toEqual([false, undefined, undefined]);
  expect(await read('network.reservation', { where: { mac: tablet.mac } })).toEqual([]);
  expect(await read('network.active_client', { id: tablet.mac })).toEqual([]);
  expect(await read('network.client', { where: { mac: LAPTOP.toUpperCase().replaceAll(':', '-') } })).toHaveLength(1);
});

test('one client is found among 50,000, by name or directly by MAC', { timeout: 120_000 }, async () => {
  const { gw, sim } = await siteForTest({ clients: 50_000 }, { timeout: '100s' });
  const last = { name: 'smart-tv-49999', mac: '02:5e:01:00:c3:4f' };
  const before = sim.traffic.requests;
  expect(await gw.rows('list_clients', { query: '025E.0100.C34F' })).toMatchObject([last]);
  expect(sim.traffic.requests - before).toBe(4);
  expect(await gw.rows('list_clients', { query: last.name })).toMatchObject([last]);
});

test('lists that come in pages are read whole', async () => {
  const { gw, sim, read } = await siteForTest();
  const [voucher] = sim.collection('voucher');
  for (let count = 2; count < 450; count++)
    sim.collection('voucher').push({ ...voucher!, _id: String(count).padStart(24, '0') });
  expect((await gw.call('read_resource', { resource: 'network.voucher', limit: 1 })).total).toBe(450);
  await expect(read('network.voucher', { where: { code: '1' } })).rejects.toThrow(/^forbidden/);

  sim.state.log.push(...Array.from({ length: 1200 }, () => sim.state.log.at(-1)!));
  const page = await gw.call('get_logs', { since: '30d', limit: 1 });
  expect([page.total, page.notes[0]]).toEqual([1000, expect.stringMatching(/Only 1000 of 12\d\d/)]);
});

test.each(['array', 'page'] as const)('alarms are read when they come as %s', async (criticalLog) => {
  const { gw } = await siteForTest({ quirks: { criticalLog } });
  expect((await gw.rows('get_logs', { source: 'Alarm' }))[0].message).not.toContain('{');
  await expect(gw.call('get_logs', { source: 'kernel' })).rejects.toThrow(/threats, all, events, alarms/);
});

test('describe tells fields, and mistakes get a way forward', async () => {
  const { gw, read } = await siteForTest();
  expect(await gw.rows('describe', { name: 'network.wlan' })).toEqual(
    expect.arrayContaining([
      { field: 'x_passphrase', type: 'text', secret: true },
      { field: 'networkconf_id', type: 'network.network id or name' },
    ]),
  );
  await expect(read('network.wlam')).rejects.toThrow(/Did you mean network\.wlan/);
  await expect(read('protect.camera')).rejects.toThrow(/^unsupported: the protect module is off/);
  await expect(read('system.reboot')).rejects.toThrow(/use run_action/);
  await expect(read('network.speedtest', { where: { since: 'lately' } })).rejects.toThrow(/^invalid_input: since/);
  await expect(read('network.wlan', { where: { 'private_preshared_keys.password': 'x' } })).rejects.toThrow(
    /^forbidden/,
  );
  for (const id of ['..', '../networkconf', 'f'.repeat(24)])
    await expect(read('network.wlan', { id })).rejects.toThrow(/^not_found/);
  expect(await read('network.traffic_flow', { where: { since: '2020-01-01' } })).not.toEqual([]);
});
