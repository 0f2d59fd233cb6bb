// What real routers are reported to do, and the driver must take in its stride.
import { describe, expect, test, vi } from 'vitest';
import { knownMenus } from '../../../src/drivers/routeros/menus/tree.ts';
import { normalise } from '../../../src/drivers/routeros/menus/values.ts';
import { newerVersion } from '../../../src/drivers/routeros/views/status.ts';
import { start } from './support.ts';

type Started = Awaited<ReturnType<typeof start>>;

const FILTER = 'ip.firewall.filter';
const RULE = { chain: 'forward', action: 'drop', protocol: 'tcp', 'dst-port': '9', comment: 'ours' };

describe('a row that the router flags as invalid', () => {
  test("is rolled back, also when the controller's entry is reloaded meanwhile", async () => {
    const { sim, gw, change } = await start();
    const before = sim.snapshot();
    const onStrike = () => gw.reconfigure({ controllers: { router: { ...sim.entry, timeout: '19s' } } });
    sim.faults.inject({ kind: 'service_down', match: /^:put \[\/ip firewall filter add/, onStrike });
    await expect(change({ op: 'create', resource: FILTER, fields: RULE })).rejects.toThrow(/^rolled_back.*invalid/s);
    expect(sim.snapshot()).toEqual(before);
  });

  test('fails an edit too, but not a rule that is only outside its hours', async () => {
    const { sim, change, row } = await start();
    const id = row('ip/firewall/filter', { comment: 'Block SMTP' })['.id'];
    sim.faults.inject({ kind: 'service_down', match: /^\/ip firewall filter set/ });
    await expect(change({ op: 'update', resource: FILTER, id, fields: { disabled: false } })).rejects.toThrow(
      /invalid/,
    );
    sim.faults.inject({ kind: 'service_down', match: /^:put \[\/ip firewall filter add/ });
    await change({ op: 'create', resource: FILTER, fields: { ...RULE, time: '1h-2h,mon' } });
    expect(row('ip/firewall/filter', { comment: 'ours' }).invalid).toBe('yes');
  });
});

describe('values that the router takes or rewrites', () => {
  /** Applies an operation, lets `check` look at the router, and undoes it. */
  async function roundTrip({ sim, gw, change }: Started, operation: object, check: () => void) {
    const before = sim.snapshot();
    const { id } = await change(operation);
    check();
    await gw.call('undo_change', { id });
    expect(sim.snapshot()).toEqual(before);
  }

  test.each(['6.49', '7.24'])('ranges of hours, and dates in either spelling, on %s', async (release) => {
    const started = await start({ release });
    const fields = { name: 'kid', mon: '7h-21h', sat: '08:00-12:00,18:30-22:00', 'tur-sun': '00:00-24h' };
    await roundTrip(started, { op: 'create', resource: 'ip.kid-control', fields }, () =>
      expect(started.sim.rows('ip/kid-control')).toMatchObject([{ sat: '8h-12h,18h30m-22h', 'tur-sun': '0s-1d' }]),
    );
    const edit = { op: 'update', resource: 'system.scheduler', id: 'nightly-export' };
    await roundTrip(started, { ...edit, fields: { 'start-date': '2027-03-04' } }, () =>
      expect(started.sim.rows('system/scheduler')[0]!['start-date']).toMatch(/2027-03-04|mar\/04\/2027/),
    );
    expect(await started.gw.rows('read_resource', { resource: 'system.scheduler' })).toMatchObject([
      { 'start-date': '2026-01-01' },
    ]);
    const [resource] = await started.gw.rows('read_resource', { resource: 'system.resource' });
    expect(resource['build-time']).toBe('2026-06-26T11:42:37+00:00');
    for (const { time } of await started.gw.rows('read_resource', { resource: 'log' }))
      expect(time).toMatch(/^\d{4}-\d\d-\d\dT[\d:]{8}\+00:00$/);
  });

  test("two mDNS interfaces, the factory's IPv4-mapped block, and fewer policies for a group", async () => {
    const started = await start();
    const { sim, gw, row } = started;
    const fields = { 'mdns-repeat-ifaces': ['vlan20-iot', 'bridge'] };
    await roundTrip(started, { op: 'update', resource: 'ip.dns', fields }, () =>
      expect(sim.rows('ip/dns')[0]!['mdns-repeat-ifaces']).toBe('bridge,vlan20-iot'),
    );
    const resource = 'ipv6.firewall.address-list';
    const id = row(resource, { comment: 'defconf: ipv4-mapped' })['.id'];
    expect((await gw.rows('read_resource', { resource, id }))[0].address).toMatch(/^::ffff:.*\/96$/);
    const { id: deletion } = await started.change({ op: 'delete', resource, id });
    await gw.call('undo_change', { id: deletion });
    expect(row(resource, { comment: 'defconf: ipv4-mapped' }).address).toMatch(/^::ffff:.*\/96$/);
    await roundTrip(started, { op: 'update', resource: 'user.group', id: 'read', fields: { policy: 'ssh,read' } }, () =>
      expect(row('user/group', { name: 'read' }).policy).toMatch(/^ssh,read,!/),
    );
  });

  test.each(['rst', '!fin', 'rst,!fin', '!,syn,!ack'])('tcp-flags=%s replaces the old flags', async (flags) => {
    const started = await start();
    await started.sim.run('/ip firewall filter add chain=forward protocol=tcp tcp-flags=syn,!ack comment=ours');
    const rule = () => started.row('ip/firewall/filter', { comment: 'ours' });
    await roundTrip(
      started,
      { op: 'update', resource: FILTER, id: rule()['.id'], fields: { 'tcp-flags': flags } },
      () => expect(rule()['tcp-flags']).toBe(flags),
    );
  });

  test.each([
    ['type=NXDOMAIN', { address: '10.1.1.9' }, 'A'],
    ['address=10.1.1.9', { type: 'NXDOMAIN' }, 'NXDOMAIN'],
    ['address=10.1.1.9', { type: 'CNAME', cname: 'nas.lan' }, 'CNAME'],
  ])('a static name with %s changes its type to %o and back', async (data, fields, type) => {
    const started = await start();
    await started.sim.run(`/ip dns static add name=a.example ${data}`);
    await roundTrip(started, { op: 'update', resource: 'ip.dns.static', id: 'a.example', fields }, () =>
      expect(started.row('ip/dns/static', { name: 'a.example' })).toMatchObject({ ...fields, type }),
    );
  });

  test.each([
    ['interface/bridge/port', 'priority', '0x80', '128', '0x80'],
    ['interface/bridge', 'ether-type', '0x88A8', '34984', '0x88a8'],
    ['queue/simple', 'burst-time', '10/10', '00:00:10/00:00:10', '10s/10s'],
    ['queue/simple', 'priority', '1', '1/1', '1/1'],
    ['queue/type', 'pcq-rate', '2M', '2000000', '2M'],
    ['queue/type', 'codel-target', '500us', '00:00:00.000500', '500us'],
    ['interface/gre', 'keepalive', '10s,10', '00:00:10,10', '10s,10'],
    ['ip/dns', 'cache-size', '4096KiB', '4096', 4096],
    ['snmp/community', 'addresses', '10.0.0.1', '10.0.0.1/32', '10.0.0.1/32'],
    ['ip/firewall/filter', 'time', '21:00-23:30,Mon,sun', '21:00:00-23:30:00,sun,mon', '21h-23h30m,sun,mon'],
  ])('%s %s is one value as typed (%s) and as read (%s)', (path, field, typed, read, sent) => {
    const menu = knownMenus().get(path)!;
    expect([normalise(menu, field, typed), normalise(menu, field, read)]).toEqual([sent, sent]);
  });

  test('a list is emptied, a time is unset, and a port whose name ends in a space is still that port', async () => {
    const started = await start();
    const { sim, row } = started;
    const client = { op: 'update', resource: 'ip.dhcp-client', id: row('ip/dhcp-client', {})['.id'] };
    await roundTrip(started, { ...client, fields: { 'dhcp-options': null } }, () =>
      expect(row('ip/dhcp-client', {})['dhcp-options']).toBe(''),
    );
    const peer = {
      op: 'update',
      resource: 'interface.wireguard.peers',
      id: row('interface/wireguard/peers', {})['.id'],
    };
    await roundTrip(started, { ...peer, fields: { 'client-keepalive': 25 } }, () =>
      expect(row('interface/wireguard/peers', {})['client-keepalive']).toBe('25s'),
    );
    await sim.run('/interface ethernet set ether3 name="ether3 "');
    const vlan = () => row('interface/bridge/vlan', { 'vlan-ids': '20' });
    const edit = { op: 'update', resource: 'interface.bridge.vlan', id: vlan()['.id'] };
    await roundTrip(started, { ...edit, fields: { tagged: ['bridge', 'ether3 '] } }, () =>
      expect(vlan().tagged).toBe('bridge,ether3 '),
    );
  });

  test('a flag that takes no value is set by its name, and cleared', async () => {
    const started = await start();
    const table = () => started.row('routing/table', { name: 'vpn' });
    await roundTrip(started, { op: 'create', resource: 'routing.table', fields: { name: 'vpn', fib: true } }, () =>
      expect(table().fib).toBe('yes'),
    );
    await started.sim.run('/routing table add name=vpn fib');
    await roundTrip(started, { op: 'update', resource: 'routing.table', id: 'vpn', fields: { fib: false } }, () =>
      expect(table().fib).toBeUndefined(),
    );
  });

  test("a PPP user's address is unset, since it cannot be empty", async () => {
    const started = await start();
    await started.sim.run('/ppp secret add name=ours');
    const edit = { op: 'update', resource: 'ppp.secret', id: 'ours', fields: { 'remote-address': '10.9.9.9' } };
    await roundTrip(started, edit, () =>
      expect(started.row('ppp/secret', { name: 'ours' })).toMatchObject(edit.fields),
    );
  });

  test('the router completes an IPv6 address', async () => {
    const started = await start();
    const fields = { address: 'fd00:3::/64', interface: 'bridge', 'eui-64': true };
    await roundTrip(started, { op: 'create', resource: 'ipv6.address', fields }, () =>
      expect(started.row('ipv6/address', { 'eui-64': 'yes' }).address).toMatch(/^fd00:3:.*ff:fe/),
    );
  });

  test.each([
    ['6.49', '', { 'vlan-filtering': true, pvid: 9, 'ingress-filtering': true }],
    ['7.24', '', { 'vlan-filtering': true, 'frame-types': 'admit-only-vlan-tagged', 'ingress-filtering': false }],
    ['7.24', 'vlan-filtering=yes pvid=9', { 'vlan-filtering': false }],
    ['7.24', '', { 'igmp-snooping': true, 'multicast-querier': true }],
    ['7.24', 'priority=0x1000', { 'protocol-mode': 'none' }],
    ['7.24', '', { 'auto-mac': false, 'admin-mac': '02:00:00:00:00:09' }],
  ])('on %s, a bridge with "%s" shows other fields after %o', async (release, held, fields) => {
    const started = await start({ release });
    await started.sim.run(`/interface bridge add name=ours ${held}`);
    await roundTrip(started, { op: 'update', resource: 'interface.bridge', id: 'ours', fields }, () => {});
  });

  test('a value that the bridge would store and not show is refused', async () => {
    const { sim, change } = await start({ state: 'factory' });
    const edit = { op: 'update', resource: 'interface.bridge', id: 'bridge', fields: { pvid: 9 } };
    await expect(change(edit)).rejects.toThrow(/^invalid_input.*vlan-filtering/);
    expect(sim.traffic.writes).toBe(0);
  });

  test('the account in a DNS-over-HTTPS address is hidden', async () => {
    const { sim, gw, run } = await start();
    await sim.run('/ip dns set use-doh-server="https://dns.nextdns.io/a1b2c3"');
    const read = JSON.stringify(await gw.call('read_resource', { resource: 'ip.dns', fields: ['use-doh-server'] }));
    for (const shown of [read, await run('/ip dns print'), await run('/ip dns export')])
      expect(shown).toContain('dns.nextdns.io/[redacted]');
  });

  test('text of another code page comes with the setting that mends it', async () => {
    const { sim, gw } = await start();
    await sim.run(String.raw`/ip firewall filter add chain=forward comment="\C4\EE\EC"`);
    expect((await gw.call('list_firewall_rules')).notes.join()).toContain('"encoding"');
    expect((await gw.call('read_resource', { resource: FILTER })).notes.join()).toContain('"encoding"');
    expect((await gw.call('list_networks')).notes).toBeUndefined();
  });
});

describe('passing trouble', () => {
  const GONE = 'no such item (4)';
  const BUSY = 'action timed out - try again, if error continues contact MikroTik support and send a supout file (13)';

  test('a backup waits for a file that shows after half a minute, and leaves none', async () => {
    const { sim, gw } = await start({ timeScale: 100, quirks: { backupDelayMs: 15_000 } });
    sim.router.stumbles.push({ at: /^file\/remove/, says: 'no such item', times: 1 });
    expect((await gw.call('create_backup')).covers).toContain('A binary backup');
    expect(sim.rows('file').filter(({ name }) => name?.includes('gatewarden'))).toEqual([]);
  });

  test('a search of the connection table that fails is made again, or done without', async () => {
    const { sim, gw } = await start({ release: '7.12' });
    sim.router.stumbles.push({ at: /connection\/find/, says: GONE, times: 2 });
    sim.router.stumbles.push({ at: /connection\/print/, says: GONE, times: Infinity });
    expect((await gw.call('block_client', { client: 'laptop' })).status).toBe('applied');
    expect(JSON.stringify(sim.rows('ip/firewall/connection'))).not.toContain('10.1.1.102');
    const access = await gw.call('check_access', { from: 'Guest', to: 'internet', protocol: 'tcp', port: 443 });
    expect(access.verdict).toBe('allow');
  });

  test('a lease that expires under a search does not make the others look reserved', async () => {
    const { sim, gw } = await start({ release: '6.49' });
    sim.router.stumbles.push({ at: /lease\/find/, says: GONE, times: 0 });
    const usual = await gw.rows('list_clients');
    await sim.run('/ip dhcp-server lease add address=10.1.1.9 mac-address=02:00:00:00:00:09 disabled=yes');
    sim.router.stumbles[0]!.times = 1;
    expect(await gw.rows('list_clients')).toEqual(usual);
  });

  test.each(['6.49', '7.24'])('a ping with duplicate replies on %s has no loss', async (release) => {
    const { gw } = await start({ release, timeScale: 50, quirks: { pingReplies: 2 } });
    expect(await gw.rows('diagnose', { target: '198.51.100.7' })).toMatchObject([
      { sent: 4, received: 4, loss_percent: 0 },
    ]);
  });

  test('one port or menu that does not answer leaves the rest of each read, with a note', async () => {
    const { sim, gw, row } = await start({ timeScale: 50 });
    const id = row('interface', { name: 'ether2' })['.id'];
    sim.router.stumbles.push(
      { at: new RegExp(`monitor \\${id}$`), says: 'failure: not supported', times: Infinity },
      { at: /^(interface\/wifi|system\/package\/update|ipv6\/firewall\/nat)\/print/, says: BUSY, times: Infinity },
      { at: /^system\/resource\/print/, says: 'interrupted', times: 1 },
    );
    const health = JSON.stringify(await gw.call('diagnose', { check: 'readings' }));
    expect(health).toContain('No link speed of ether2');
    expect(health).toMatch(/"port","ether3","[^"]*\d/);
    for (const tool of ['get_status', 'list_networks', 'list_clients', 'list_firewall_rules']) {
      const { rows, notes } = await gw.call(tool);
      expect(rows.length).toBeGreaterThan(0);
      expect(`${tool}: ${notes}`).toMatch(/could not be read: .*timed out/);
    }
    await expect(gw.call('read_resource', { resource: 'interface.wifi' })).rejects.toThrow(/says: action timed out/);
  });

  test("a backup may take longer than the controller's timeout", async () => {
    const { gw } = await start({ quirks: { backupDelayMs: 1500 } }, { timeout: '2s' });
    expect((await gw.call('create_backup')).covers).toContain('A binary backup');
  });

  test('a check for updates that outlasts its command is waited for', async () => {
    const { sim, gw } = await start({ quirks: { updateCheckMs: 700 } });
    sim.router.board.update = { 'latest-version': sim.router.release.version };
    const plan = await gw.call('run_action', { action: 'firmware.upgrade', dry_run: true });
    expect(JSON.stringify(plan)).toContain(`to ${sim.router.board.latestVersion}`);
  });

  test.each(['6.49', '7.24'])('a host that no longer answers ARP on %s is not a client', async (release) => {
    const { sim, gw } = await start({ release });
    const usual = await gw.rows('list_clients');
    const gone = { address: '10.1.1.77', 'mac-address': '02:00:00:00:00:77', interface: 'bridge' };
    sim.router.seed('ip/arp', { ...gone, dynamic: 'yes', complete: 'no', status: 'failed' });
    expect(await gw.rows('list_clients')).toEqual(usual);
  });

  test('a full BGP table is counted and not fetched, and forwarding is then unknown', async () => {
    const { sim, gw } = await start({ state: 'factory' });
    for (let index = 0; index <= 20_000; index++) {
      const learned = { bgp: 'yes', dynamic: 'yes', blackhole: 'yes', distance: '20' };
      sim.router.seed('ip/route', { 'dst-address': `11.${index >> 8}.${index & 255}.0/24`, ...learned });
    }
    const access = await gw.call('check_access', { from: 'LAN', to: 'internet', protocol: 'tcp', port: 443 });
    expect(access.verdict).toBe('unknown');
    expect(JSON.stringify(access)).toContain('BGP routes are too many');
  }, 120_000);

  test('a router that cuts long lines short is read in parts', async () => {
    const { gw } = await start({ release: '6.49', quirks: { longestCommand: 4096 } });
    const access = await gw.call('check_access', { from: 'Guest', to: 'LAN', protocol: 'tcp', port: 443 });
    expect(access.verdict).toBe('deny');
  });
});

test('a second uplink that the WAN list lacks is an uplink', async () => {
  const { sim, gw } = await start({ state: 'factory' });
  await sim.run(`/interface bridge port remove [find interface=ether5]
    /ip address add address=100.64.0.2/24 interface=ether5; /ip route add gateway=100.64.0.1 distance=2`);
  expect(await gw.rows('list_networks', { query: 'ether5' })).toMatchObject([{ kind: 'wan' }]);
});

describe('safety nets', () => {
  test('a slow timed revert puts a deleted rule back once', async () => {
    const { sim, change, row } = await start({}, { timeout: '3s' });
    const before = sim.snapshot();
    const first = row('ip/firewall/filter', { chain: 'input' })['.id'];
    const outcome = change(
      { op: 'delete', resource: FILTER, id: row('ip/firewall/filter', { comment: 'Block SMTP' })['.id'] },
      { op: 'create', resource: FILTER, before: first, fields: { chain: 'input', action: 'drop' } },
    ).catch((error) => error.message);
    await vi.waitFor(() => expect(sim.passage()).not.toBe('open'), { timeout: 20_000, interval: 10 });
    sim.quirks.writeMs = 6000;
    await sim.advance(15 * 60_000);
    sim.quirks.writeMs = 0;
    expect(sim.snapshot()).toEqual(before);
    expect(await outcome).toMatch(/^rolled_back/);
  }, 60_000);

  test('the timed revert undoes VLAN filtering that came with a value which the bridge had not shown', async () => {
    const { sim, change } = await start({ state: 'factory' }, { timeout: '3s' });
    const before = sim.snapshot();
    const fields = { 'vlan-filtering': true, pvid: 9, 'frame-types': 'admit-only-vlan-tagged' };
    const outcome = change({ op: 'update', resource: 'interface.bridge', id: 'bridge', fields }).catch(
      (error) => error.message,
    );
    await vi.waitFor(() => expect(sim.passage()).not.toBe('open'), { timeout: 20_000, interval: 10 });
    await sim.advance(15 * 60_000);
    expect(sim.snapshot()).toEqual(before);
    expect(await outcome).toMatch(/^rolled_back/);
  }, 60_000);

  test('a field that cannot be unset does not keep the timed revert from putting back the others', async () => {
    const { sim, change, row } = await start({ state: 'factory' }, { timeout: '3s' });
    const server = () => row('ip/dhcp-server', { name: 'defconf' });
    const first = row('ip/firewall/filter', { chain: 'input' })['.id'];
    const outcome = change(
      { op: 'update', resource: 'ip.dhcp-server', id: 'defconf', fields: { relay: '10.9.9.9', disabled: true } },
      { op: 'create', resource: FILTER, before: first, fields: { chain: 'input', action: 'drop' } },
    ).catch(() => {});
    await vi.waitFor(() => expect(sim.passage()).not.toBe('open'), { timeout: 20_000, interval: 10 });
    await sim.advance(15 * 60_000);
    expect(server().disabled).toBe('no');
    await outcome;
  }, 60_000);

  test('no undo is promised for a row that points at a deleted interface', async () => {
    const { sim, plan, row } = await start();
    await sim.run(`/interface vlan add name=gone interface=ether1 vlan-id=9
      /ip address add address=10.9.0.1/24 interface=gone; /interface vlan remove gone`);
    const id = row('ip/address', { address: '10.9.0.1/24' })['.id'];
    expect((await plan({ op: 'delete', resource: 'ip.address', id })).reasons).toContain('irreversible');
  });

  test('without the policy right, no upgrade is planned and a backup says what it lacks', async () => {
    const { gw, withDriver } = await start({ policy: 'ssh,read,write,ftp,reboot' });
    const upgrade = gw.call('run_action', { action: 'firmware.upgrade', dry_run: true });
    await expect(upgrade).rejects.toThrow(/^device_auth: .*policy policy/);
    expect((await gw.call('create_backup')).covers).toContain('No binary backup');
    expect(await withDriver((driver, call) => driver.check(call))).toContainEqual(
      expect.objectContaining({ outcome: 'warning', detail: expect.stringMatching(/restored.*upgrade/) }),
    );
  });

  test("another router's backup is planned with a warning, and another model's not at all", async () => {
    const { sim, gw } = await start();
    const { id } = await gw.call('create_backup');
    sim.router.board.serial = 'OTHER';
    expect((await gw.call('restore_backup', { id, dry_run: true })).notes.join()).toContain('Another router');
    sim.router.board.model = 'RB5009UG+S+';
    await expect(gw.call('restore_backup', { id, dry_run: true })).rejects.toThrow(/^unsupported: .*RB5009/);
  });

  test('a router that does not reboot has not been restored', async () => {
    const { withDriver } = await start();
    const sent = { result: { uptime_before: 9, at: new Date(Date.now() - 70_000).toISOString() } };
    const load = { op: 'action', action: 'system.backup.load', args: {} } as const;
    expect(await withDriver(async (driver, call) => (await driver.writer()).confirm(load, sent, call))).toBe(
      'not_done',
    );
  });

  test('a route without a table is in the main one', async () => {
    const { sim, change } = await start();
    await sim.run('/routing table add name=vpn fib');
    await sim.run('/ip route add dst-address=192.0.2.0/24 gateway=10.1.1.2 routing-table=vpn comment=ours');
    await change({ op: 'update', resource: 'ip.route', id: 'ours', fields: { 'routing-table': null } });
    expect(sim.rows('ip/route').find(({ comment }) => comment === 'ours')).toMatchObject({ 'routing-table': 'main' });
  });

  test("the removal of a board's own radio is refused before its bridge port goes", async () => {
    const { sim, change } = await start();
    await expect(change({ op: 'delete', resource: 'interface.wifi', id: 'wifi2' })).rejects.toThrow(/^invalid_input/);
    expect(sim.traffic.writes).toBe(0);
  });

  test.each([
    ['7.21', '7.21rc2', undefined],
    ['7.21rc1', '7.21beta9', undefined],
    ['7.21beta9', '7.21beta11', '7.21beta11'],
    ['7.21rc2', '7.21', '7.21'],
    ['7.20.8', '7.21beta2', '7.21beta2'],
  ])('on %s, an offer of %s is an upgrade to %s', (installed, offered, upgrade) => {
    expect(newerVersion({ 'latest-version': offered }, installed)).toBe(upgrade);
  });

  test('the wait for a router that stays away ends with a verdict', async () => {
    const { sim, withDriver } = await start();
    await sim.close();
    const sent = { result: { uptime_before: 9, at: new Date(Date.now() - 280_000).toISOString() } };
    const load = { op: 'action', action: 'system.backup.load', args: {} } as const;
    expect(await withDriver(async (driver, call) => (await driver.writer()).confirm(load, sent, call))).toBe('unknown');
  });
});
