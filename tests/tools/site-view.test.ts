import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LOG_SOURCES } from '../../src/model/views.ts';
import { startDemoNetwork } from '../../src/simulators/demo-network.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import { ALLOW_ALL, asObjects, startGateway, type TestGateway, TOKENS } from '../support/gateway.ts';

const HOME = 'site:home';
const { clients: household, networks } = sampleSite(1, undefined, true);
const clientOf = (wanted: string, site = 1) =>
  sampleSite(site, undefined, true).clients.find(({ name }) => name === wanted)!;

let devices: Awaited<ReturnType<typeof startDemoNetwork>>;
let gw: TestGateway;
const sim = (wanted: string): any => devices.find(({ name }) => name === wanted)!.simulator;
const why = (controller: string, target: string) => gw.rows('diagnose', { controller, check: 'client', target });
const atHome = (act: (scenario: any) => void) =>
  ['home-fw', 'home-core', 'home-wifi'].forEach((name) => act(sim(name).scenario));

beforeAll(async () => {
  devices = await startDemoNetwork();
  gw = await startGateway({
    controllers: Object.fromEntries(devices.map(({ name, simulator }) => [name, simulator.entry])),
    sites: { home: ['home-core', 'home-wifi', 'home-fw'] },
    policy: ALLOW_ALL,
    watch: false,
    tokens: {
      writer: { token: TOKENS.writer, role: 'write' },
      reader: { token: TOKENS.reader, role: 'read', controllers: ['home-core'] },
      colleague: { token: TOKENS.colleague, role: 'read', pseudonyms: true },
    },
  });
});
afterAll(async () => {
  await gw.close();
  await Promise.all(devices.map(({ simulator }) => simulator.close()));
});

describe('clients and networks', () => {
  test('each client of VLAN 20 is one row, with what every device knows', async () => {
    const rows = await gw.rows('list_clients', { controller: HOME, network: 20 });
    expect(rows.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject([
      { controller: 'home-fw', name: 'door-camera', ip: '10.1.20.103', via: 'ether6', via_controller: 'home-core' },
      { name: 'smart-tv', maker: 'Samsung Electronics', via: 'Office AP', ssid: 'Home IoT', signal: -71 },
      { name: 'thermostat', maker: 'ecobee', network: 'IoT', first_seen: expect.stringMatching(/^\d{4}-\d\d-\d\d$/) },
    ]);
  });

  test("a network goes by any device's name for it, and a client is found by its maker", async () => {
    const names = async (args: object) =>
      (await gw.rows('list_clients', { controller: HOME, ...args })).flatMap(({ name }) => name ?? []).sort();
    expect(await names({ network: 'bridge' })).toEqual(['laptop', 'nas', 'printer', 'web-server']);
    expect(await names({ network: 'lan' })).toEqual(['laptop', 'nas', 'printer', 'web-server']);
    expect(await names({ query: 'apple' })).toEqual(['laptop']);
    expect(await names({ query: 'random' })).toEqual(['old-tablet', 'visitor-phone']);
  });

  test('namesakes of different sites stay apart', async () => {
    expect((await gw.rows('list_clients', { controller: '*', query: 'nas' })).map(({ ip }) => ip).sort()).toEqual([
      '10.1.1.100',
      '10.2.1.100',
      '10.3.1.100',
    ]);
    await expect(why('*', 'nas')).rejects.toThrow(/^invalid_input: .*site:home/);
  });

  test('a network is one row, led by the device that serves it', async () => {
    const rows = await gw.rows('list_networks', { controller: HOME });
    expect(rows.map(({ controller, name }) => `${controller} ${name}`).sort()).toEqual(
      ['Guest', 'IoT', 'LAN', 'WAN'].map((name) => `home-fw ${name}`),
    );
    expect(rows.find(({ name }) => name === 'LAN')).toMatchObject({
      ssids: ['Home'],
      also_on: expect.arrayContaining(['home-core as bridge', 'home-wifi']),
    });
  });

  test("a token learns nothing from the site's devices outside its scope", async () => {
    const scoped = gw.as('reader');
    const calls: [string, object][] = [
      ['list_clients', {}],
      ['get_logs', { source: 'system' }],
      ['diagnose', { check: 'topology' }],
      ['diagnose', { check: 'client', target: clientOf('nas').mac }],
    ];
    const answers = await Promise.all(calls.map(([tool, args]) => scoped.call(tool, { controller: HOME, ...args })));
    expect(JSON.stringify(answers)).not.toMatch(/home-fw|home-wifi|\bnas\b|Hall AP|more devices/);
  });

  test('pseudonyms hide every name, address and maker', async () => {
    const hidden = gw.as('colleague');
    const calls: [string, object][] = [
      ['list_clients', {}],
      ['get_logs', { source: 'all' }],
      ['diagnose', {}],
      ['diagnose', { check: 'topology' }],
      ['diagnose', { check: 'client', target: 'thermostat' }],
      ['check_access', { from: '10.1.20.101', to: '10.1.1.100' }],
    ];
    const answers = [];
    for (const [tool, args] of calls) answers.push(await hidden.call(tool, { controller: HOME, ...args }));
    const text = JSON.stringify(answers);
    for (const word of [
      ...household.flatMap(({ name, ip, mac }) => [name, ip, mac]),
      'Hall AP',
      'Office AP',
      'Synology',
    ])
      expect(text).not.toMatch(new RegExp(String.raw`\b${word}\b`, 'i'));
    expect(answers[3].mermaid).toMatch(/\["host:[\w-]+:\d+<br>2 clients"\]/);
    expect(await hidden.rows('list_clients', { controller: HOME, query: 'synology' })).toEqual([]);
  });
});

describe('names', () => {
  test('a log search by name finds lines that hold only its address', async () => {
    expect(await gw.rows('get_logs', { controller: 'home-fw', query: 'Door Camera 445' })).toMatchObject([
      { source: 'firewall', message: expect.stringContaining('10.1.20.103:'), clients: ['door-camera', 'nas'] },
    ]);
  });

  test("a switch's log gets its names from the router", async () => {
    sim('home-core').router.log('bridge,warning', `ether3: ${clientOf('nas').mac.toUpperCase()} flaps`);
    expect(await gw.rows('get_logs', { controller: HOME, query: 'nas flaps' })).toMatchObject([
      { controller: 'home-core', clients: ['nas'] },
    ]);
  });

  test.each(['home-fw', 'office-gw', 'office-lab'])(
    '%s takes every common source, and names its lines by them',
    async (controller) => {
      const all = await gw.rows('get_logs', { controller, source: 'all' });
      expect(LOG_SOURCES).toEqual(expect.arrayContaining(all.map(({ source }) => source)));
      for (const source of LOG_SOURCES) {
        const messages = (await gw.rows('get_logs', { controller, source })).map(({ message }) => message);
        expect(messages).toEqual(
          expect.arrayContaining(all.filter((line) => line.source === source).map(({ message }) => message)),
        );
      }
    },
  );

  test('an access path names the clients behind its addresses', async () => {
    expect(
      (await gw.call('check_access', { controller: 'office-lab', from: 'internet', to: 'device', port: 443 })).clients,
    ).toEqual({ '10.3.1.105': 'web-server' });
  });
});

describe('health', () => {
  test.each([HOME, 'office-gw', 'office-lab'])(
    '%s answers in under 400 tokens, with talkers named once',
    async (controller) => {
      const answer = await gw.call('diagnose', { controller });
      expect(encode(JSON.stringify(answer)).length).toBeLessThan(400);
      expect(asObjects(answer)[0].severity).toBe('warning');
      expect(answer.summary).toMatch(/^1 to look at\. Fine: 1 uplink, .*"readings"/);
      const talkers = (await gw.rows('diagnose', { controller, check: 'readings' })).filter(
        ({ kind }) => kind === 'talker',
      );
      expect(talkers.filter(({ subject }) => /^nas \(10\.\d\.1\.100\)$/.test(subject))).toHaveLength(1);
    },
  );

  test('a site whose access points are all offline says so first', async () => {
    const { state } = sim('home-wifi');
    const points = state.all('device').filter(({ type }: any) => type === 'uap');
    const set = (code: number) => points.forEach((point: any) => (state.status(point).state = code));
    set(0);
    const [health, status] = await Promise.all([
      gw.rows('diagnose', { controller: HOME }),
      gw.call('get_status', { controller: 'home-wifi' }),
    ]);
    const [cause] = await why(HOME, 'laptop').finally(() => set(1));
    expect(health[0]).toMatchObject({ severity: 'bad', kind: 'wifi', detail: 'every access point is offline' });
    expect(asObjects(status)[0].offline).toBe('Hall AP and Office AP');
    expect(status.notes[0]).toMatch(/no Wi-Fi/);
    expect(cause).toMatchObject({ severity: 'bad', kind: 'device', subject: 'Hall AP' });
  });

  test('so does a CAPsMAN that has lost all of its own', async () => {
    await sim('home-core').run('/interface wifi capsman set enabled=yes');
    const [worst] = await gw.rows('diagnose', { controller: 'home-core' });
    await sim('home-core').run('/interface wifi capsman set enabled=no');
    expect(worst).toMatchObject({ severity: 'bad', detail: 'every access point is offline' });
  });
});

test('the topology runs from the internet through three vendors', async () => {
  const answer = await gw.call('diagnose', { controller: HOME, check: 'topology' });
  expect(
    asObjects(answer).map(({ device, parent, parent_port, clients }) => [device, parent, parent_port, clients]),
  ).toEqual([
    ['home-fw', 'internet', undefined, undefined],
    ['home-core', 'home-fw', 'vtnet0', 3],
    ['Switch', 'home-core', 'ether8', 1],
    ['Hall AP', 'Switch', 'port 1', 2],
    ['Office AP', 'Switch', 'port 2', 2],
  ]);
  expect(answer.mermaid).toContain('n3 ---|"port 1"| n4["Hall AP<br>2 clients"]');
});

describe.each([
  [HOME, 1, 'home-fw'],
  ['office-gw', 2, 'office-gw'],
  ['office-lab', 3, 'office-lab'],
])('why a client of %s is offline or slow', (controller, site, router) => {
  const whileChanged = async (tool: string, args: object, target: string) => {
    const { id, status } = await gw.call(tool, { controller: router, ...args });
    expect(status).toBe('applied');
    return why(controller, target).finally(() => gw.call('undo_change', { id }));
  };

  test('nothing is wrong with one that is well, and nothing is written', async () => {
    const { writes } = sim(router).traffic;
    const answer = await gw.call('diagnose', { controller, check: 'client', target: 'Web Server' });
    expect(answer).toMatchObject({
      client: expect.stringMatching(/^web-server /),
      summary: 'Nothing is wrong with it.',
    });
    expect(asObjects(answer).map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['address', 'link', 'rule', 'wan']),
    );
    expect(sim(router).traffic.writes).toBe(writes);
  });

  test('a block', async () => {
    expect((await whileChanged('block_client', { client: 'laptop' }, 'laptop'))[0]).toMatchObject({
      severity: 'bad',
      kind: 'block',
    });
  });

  test('a rule', async () => {
    const rule = { action: 'block', from: 'laptop', to: 'internet', description: 'Homework' };
    const [cause] = await whileChanged('add_firewall_rule', rule, clientOf('laptop', site).ip);
    expect(cause).toMatchObject({ severity: 'bad', kind: 'rule', detail: expect.stringContaining('Homework') });
  });

  test('a speed limit', async () => {
    const operations = [
      { op: 'create', resource: 'site.speed_limit', fields: { client: 'laptop', down: '2 Mbit', up: '1 Mbit' } },
    ];
    const [cause] = await whileChanged('change_resources', { operations }, clientOf('laptop', site).mac);
    expect(cause).toMatchObject({ kind: 'limit', detail: expect.stringContaining('2 Mbit') });
  });

  test('a line that is down', async () => {
    sim(router).scenario.uplink({ up: false });
    const causes = await why(controller, 'web-server').finally(() => sim(router).scenario.uplink({ up: true }));
    expect(causes[0]).toMatchObject({ severity: 'bad', kind: 'wan' });
  });
});

describe('why a client of the home is offline or slow', () => {
  test('a bad cable', async () => {
    expect((await why(HOME, 'printer'))[0]).toMatchObject({
      controller: 'home-wifi',
      kind: 'port',
      subject: 'Switch port 6',
    });
  });

  test('a port that has lost its link, though the router still lists the client', async () => {
    const { mac } = clientOf('printer');
    for (const name of ['home-wifi', 'home-core']) sim(name).scenario.leave(mac);
    expect((await why(HOME, 'printer'))[0].detail).toMatch(/^it left Switch port 6; home-fw still lists it/);
    sim('home-fw').scenario.leave(mac);
    expect((await why(HOME, 'printer'))[0]).toMatchObject({
      subject: 'Switch port 6',
      detail: expect.stringMatching(/^no link/),
    });
    expect(await gw.rows('list_clients', { controller: HOME, query: 'printer' })).toMatchObject([
      { online: false, last_via: 'Switch port 6', last_seen: expect.stringMatching(/T\d\d:\d\dZ$/) },
    ]);
  });

  test('another client with its address', async () => {
    const squatter = {
      name: 'squatter',
      mac: '00:11:32:aa:00:01',
      ip: '10.1.1.102',
      network: networks[0],
      wireless: true,
      reserved: false,
    };
    atHome((scenario) => scenario.join(squatter));
    const [cause] = await why(HOME, 'laptop').finally(() => atHome((scenario) => scenario.leave(squatter.mac)));
    expect(cause).toMatchObject({ severity: 'bad', kind: 'address', detail: expect.stringContaining('squatter') });
  });

  test('a device that fails leaves the rest, and no all-clear', async () => {
    sim('home-core').faults.inject({ kind: 'error', times: Infinity });
    const answer = await gw
      .call('diagnose', { controller: HOME, check: 'client', target: 'visitor-phone' })
      .finally(() => sim('home-core').faults.clear());
    expect(Object.keys(answer.errors)).toEqual(['home-core']);
    expect(answer.summary).toMatch(/in what was read/);
  });

  test('a switch asked by itself blames no address, and says what it lacks', async () => {
    const answer = await gw.call('diagnose', { controller: 'home-core', check: 'client', target: clientOf('nas').mac });
    expect(answer.summary).toMatch(/in what was read/);
    expect(answer.notes.join()).toContain('ask site:home');
  });

  test('a mistaken target gets a way forward', async () => {
    await expect(why(HOME, 'labtop')).rejects.toThrow(/^not_found: .*laptop/);
    await expect(why(HOME, '00-11-22-33-44-55')).rejects.toThrow(/^not_found: .*00:11:22:33:44:55/);
    await expect(why(HOME, '')).rejects.toThrow(/^invalid_input/);
  });
});
