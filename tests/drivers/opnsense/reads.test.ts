import { afterAll, describe, expect, it } from 'vitest';
import { asObjects } from '../../support/gateway.ts';
import { bench, MISSING_ID, openBench, RULES } from './bench.ts';

const shared = await openBench();
const { gateway, sim, read } = shared;
afterAll(shared.close);

describe('views', () => {
  it('shows the WAN as degraded or down by its gateway', async () => {
    const { gateway, sim } = await bench();
    const wan = async () => (await gateway.rows('get_status'))[0].wan[0];
    expect(await wan()).toBe('WAN up 203.0.113.2/24');
    sim.switches.wanLoss = 15;
    expect(await wan()).toContain('degraded');
    sim.switches.wanLoss = 100;
    expect(await wan()).toContain('down');
  });

  it.each(['dnsmasq', 'kea', 'isc'] as const)('finds clients and pools when %s serves DHCP', async (dhcp) => {
    const { gateway } = await bench({ dhcp });
    const clients = await gateway.rows('list_clients');
    expect(clients).toContainEqual(
      expect.objectContaining({ name: 'thermostat', ip: '10.1.20.101', network: 'IoT', vlan: 20 }),
    );
    expect(clients.map(({ ip }) => ip)).not.toContain('10.1.1.1');
    const networks = await gateway.call('list_networks');
    if (dhcp === 'isc') return expect(networks.notes.join()).toContain('ISC DHCP runs');
    expect(asObjects(networks).find(({ name }) => name === 'IoT').dhcp).toBe('10.1.20.100-10.1.20.199');
    expect(clients.find(({ name }) => name === 'nas').reserved).toBe(true);
  });

  it.each(['25.7', '26.1.6', '26.7'])('lists the rules of %s in the order in which they decide', async (release) => {
    const { gateway } = await bench({ release });
    const answer = await gateway.call('list_firewall_rules', { network: 'IoT' });
    const rules = asObjects(answer).filter(({ resource }) => resource === 'firewall.filter');
    const descriptions = rules.map(({ description }) => description);
    const own = ['IoT: DNS', 'IoT: internet only', 'Camera records to the NAS', 'Default deny / state violation rule'];
    expect(descriptions.filter((description) => own.includes(description))).toEqual(own);
    expect(descriptions).not.toContain('Guest: DNS');
    expect(rules.find(({ description }) => description === own[1])).toMatchObject({
      chain: 'opt1',
      destination: '!private_networks',
    });
    expect(rules.find(({ description }) => description === own[2])).toMatchObject({
      chain: 'opt1',
      action: 'pass',
      read_only: true,
    });
    expect(rules.every(({ action }) => ['pass', 'block'].includes(action))).toBe(true);
    expect(answer.notes.join().includes('port forwards')).toBe(release === '25.7');
  });

  it('shows a port forward with its target', async () => {
    expect(await gateway.rows('list_firewall_rules', { query: 'NAS web rdr' })).toMatchObject([
      {
        action: 'rdr',
        chain: 'wan',
        destination: 'wanip',
        port: '8443',
        to: '10.1.1.100:443',
        other: { pass: 'rule' },
      },
    ]);
  });

  it('reads logs with the time zone, and lists the sources for an unknown one', async () => {
    sim.firewall.log('resolver', 'unbound', 'fetch failed, password=hunter2hunter2');
    const [line] = await gateway.rows('get_logs', { source: 'dns', since: '5m' });
    expect(line.message).toBe('fetch failed, password=[redacted]');
    expect(Math.abs(Date.parse(line.time) - Date.now())).toBeLessThan(60_000);
    expect((await gateway.rows('get_logs', { source: 'firewall' }))[0].message).toMatch(
      /^(pass|block) in \w+ \w+ \S+ > /,
    );
    await expect(gateway.call('get_logs', { source: 'system/clear' })).rejects.toThrow(
      /^invalid_input.*Sources: system/,
    );
  });

  it('pings from the firewall and leaves no job behind', async () => {
    const [result] = await gateway.rows('diagnose', { check: 'ping', target: '203.0.113.1' });
    expect(result).toMatchObject({ loss_percent: 0, avg_ms: expect.any(Number) });
    expect(sim.firewall.pingJobs.size).toBe(0);
  });

  it('traces, resolves, and finds the most specific route', async () => {
    const probe = (check: string, target: string) => gateway.rows('diagnose', { check, target });
    expect((await probe('traceroute', '198.51.100.7'))[0]).toMatchObject({ hop: 1, address: '203.0.113.1' });
    expect((await probe('dns', 'example.com'))[0]).toMatchObject({ type: 'A' });
    expect(await probe('route', '10.1.20.7')).toMatchObject([{ destination: '10.1.20.0/24', interface: 'IoT' }]);
    expect(await probe('route', 'example.com')).toMatchObject([{ destination: 'default', gateway: '203.0.113.1' }]);
  });

  it('measures health without gaps', async () => {
    const answer = await gateway.call('diagnose', { check: 'readings' });
    expect(JSON.stringify(answer)).not.toContain('Without');
    for (const subject of ['WAN_GW', 'state table', 'memory', 'vtnet0'])
      expect(JSON.stringify(answer)).toContain(subject);
  });
});

describe('the catalogue', () => {
  it('reaches the lists and forms of core and plugins, under unique names', async () => {
    const entries = await gateway.rows('describe');
    expect(new Set(entries.map(({ name }) => name)).size).toBe(entries.length);
    expect(entries.filter(({ kind }) => kind === 'list').length).toBeGreaterThan(190);
    expect(entries.filter(({ kind }) => kind === 'settings').length).toBeGreaterThan(85);
  });

  it('joins fields with the live choices', async () => {
    const fields = await gateway.rows('describe', { name: 'Firewall/Filter' });
    expect(fields.find(({ field }) => field === 'interface').choices).toContain('opt1 (IoT)');
    expect(fields.find(({ field }) => field === 'sort_order').read_only).toBe(true);
    expect(await gateway.rows('describe', { name: 'service.restart' })).toEqual([{ field: 'name', required: true }]);
    expect((await gateway.call('describe', { name: 'interfaces.interface' })).summary).toContain('uses SSH');
  });

  it('says why something is missing instead of giving an empty list', async () => {
    await expect(read('bind.acl')).rejects.toThrow(/^unsupported.*os-bind is not installed/);
    await expect(read('firewall.aliass')).rejects.toThrow(/^not_found.*Did you mean firewall.alias/);
    const old = await bench({ release: '25.7', ssh: false });
    await expect(old.read('firewall.port_forward')).rejects.toThrow(/^unsupported.*25\.7.*no API for firewall.d_nat/);
    await expect(old.read('system.ntp')).rejects.toThrow(/^unsupported.*needs SSH/);
    await expect(old.read('firewall.alias', { id: MISSING_ID })).rejects.toThrow(/^not_found/);
    await expect(read('firewall.alias', { id: MISSING_ID })).rejects.toThrow(/^not_found/);
  });

  it('gives natural JSON, the same from a search and from one row', async () => {
    const [listed] = await read('firewall.alias', { where: { name: 'web_ports' } });
    expect(listed).toMatchObject({ enabled: true, type: 'port', content: ['80', '443'] });
    expect((await read('firewall.alias', { id: listed.id }))[0]).toMatchObject(listed);
    expect(await read('firewall.alias', { id: 'bogons' })).toMatchObject([{ read_only: true }]);
    expect((await read('interfaces.vlan'))[0]).toMatchObject({ vlanif: 'vlan01', tag: 20 });
    expect((await read('routing.gateway', { where: { name: 'WAN_GW' } }))[0].defaultgw).toBe(true);
  });

  it('answers the queries about live state', async () => {
    expect(await read('diagnostics.states', { where: { address: '10.1.1.100' } })).not.toHaveLength(0);
    expect((await read('diagnostics.top_talkers'))[0].rate_bits).toBeGreaterThan(0);
    expect(await read('wireguard.status')).toContainEqual(expect.objectContaining({ name: 'phone' }));
    expect(await read('firewall.alias_table', { where: { alias: 'storage' } })).toMatchObject([{ ip: '10.1.1.100' }]);
    await expect(read('firewall.alias_table')).rejects.toThrow(/needs where.alias/);
    await expect(read('firewall.alias_table', { where: { alias: 'nothing' } })).rejects.toThrow(/^not_found/);
    expect(JSON.stringify(await read('interfaces.overview', { fields: ['*'] }))).not.toContain('"config"');
  });

  it('refuses a filter on a secret that only the vendor calls so', async () => {
    for (const [resource, field] of [
      ['ipsec.pre_shared_keys', 'Key'],
      ['trust.cert', 'prv'],
      ['auth.user', 'otp_seed'],
    ] as const) {
      await expect(read(resource, { where: { [field]: 'guess' } })).rejects.toThrow(/^forbidden/);
    }
    expect(await read('firewall.d_nat', { where: { pass: 'rule' } })).toHaveLength(1);
  });
});

describe('a key with few privileges', () => {
  const as = (user: string) => bench({ state: 'factory' }, { api_key: `${user}-key`, api_secret: `${user}-secret` });

  it('reads what it may, though it cannot ask for the version', async () => {
    const { read, gateway, sim } = await as('fwonly');
    const editable = (await read('firewall.filter')).filter((rule) => !rule.read_only);
    expect(editable.map(({ id }) => id)).toEqual(sim.stored(RULES).map(({ uuid }) => uuid));
    expect((await gateway.call('list_firewall_rules')).notes.join()).toContain('page-firewall-nat-portforward-edit');
    await expect(gateway.call('list_networks')).rejects.toThrow(/^device_auth.*page-status-interfaces/);
  });

  it('tells a refused key from a missing privilege', async () => {
    await expect((await as('disabled')).read('firewall.alias')).rejects.toThrow(/^device_auth.*refused the API key/);
  });

  it('is told by check which privileges it lacks', async () => {
    const steps = async ({ gateway }: Awaited<ReturnType<typeof bench>>) => {
      const { fleet } = gateway.runtime;
      const [controller] = fleet.select({ name: 'test', role: 'read', controllers: ['*'], pseudonyms: false }, 'fw');
      return fleet.read(controller!, (driver, call) => driver.check(call), {});
    };
    expect((await steps(shared)).filter(({ outcome }) => outcome !== 'ok')).toEqual([]);
    expect(await steps(await as('aliasonly'))).toContainEqual(
      expect.objectContaining({
        outcome: 'failed',
        remedy: expect.stringContaining('page-diagnostics-configurationhistory'),
      }),
    );
    expect(await steps(await as('disabled'))).toMatchObject([{ step: 'login', outcome: 'failed' }]);
  });
});

it('finds rows by the label of a choice', async () => {
  const { read } = await bench();
  const rows = await read('firewall.filter', { where: { interface: 'iot', source_net: 'IoT' } });
  expect(rows.map(({ description }) => description)).toEqual(['IoT: DNS', 'IoT: internet only']);
});

describe('log sources', () => {
  it('finds PPP in the system log, since it has no file of its own', async () => {
    const { gateway, sim } = await bench();
    sim.firewall.log('system', 'ppp', 'Link: DOWN event');
    sim.firewall.log('system', 'kernel', 'pppoe0: changing name');
    expect(await gateway.rows('get_logs', { source: 'ppp' })).toMatchObject([{ message: 'Link: DOWN event' }]);
  });

  it.each([
    ['kea', 'kea'],
    ['isc', 'dhcpd'],
    ['dnsmasq', 'dnsmasq'],
  ] as const)('takes dhcp for the log of %s where that serves', async (dhcp, scope) => {
    const { gateway, sim } = await bench({ dhcp });
    sim.firewall.log(scope, scope, 'a lease ran out');
    expect(JSON.stringify(await gateway.rows('get_logs', { source: 'dhcp' }))).toContain('a lease ran out');
  });
});
