import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { openRuntime } from '../../src/cli/runtime.ts';
import { openHistory } from '../../src/server/history.ts';
import type { simulators } from '../../src/simulators/index.ts';
import { exportState } from '../../src/store/transfer.ts';
import { deleteOldAuditFiles } from '../../src/telemetry/audit-retention.ts';
import { ALLOW_ALL, type GatewayOptions, scratchDirectory, startGateway, TOKENS } from '../support/gateway.ts';
import { raw } from '../support/http.ts';
import {
  DAY,
  eventsOf,
  HOUR,
  macOf,
  MINUTE,
  newcomer,
  pass,
  poll,
  START,
  startDevice,
  startReceiver,
  stopClock,
  timeAt,
} from './support.ts';

vi.setConfig({ testTimeout: 180_000 });
beforeEach(stopClock);
afterEach(() => void vi.useRealTimers());

async function device(vendor: keyof typeof simulators, options: object = {}) {
  const started = await startDevice(vendor, options);
  started.scenario.quiet();
  onTestFinished(() => started.close());
  return started;
}

async function gateway(config: object, options?: GatewayOptions) {
  const gw = await startGateway({ watch: {}, ...config }, options);
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= gw.close());
  onTestFinished(close);
  return { ...gw, close };
}

function sharedDirectory() {
  const directory = scratchDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

const scrape = async ({ url }: { url: string }, token = TOKENS.reader) => (await raw(`${url}/metrics`, { token })).text;

test('a time without a gateway, or a step of the clock, is a gap and nothing else', async () => {
  const [router, directory] = [await device('routeros'), sharedDirectory()];
  const config = { controllers: { router: router.entry } };
  const first = await gateway(config, { directory });
  await poll(first);
  router.scenario.transfer(macOf('laptop'), { down: 1000, up: 10 });
  await pass(5 * MINUTE, MINUTE, first);
  await first.close();

  router.scenario.transfer(macOf('laptop'), { down: 7e9, up: 7e9 });
  vi.setSystemTime(START + DAY);
  const gw = await gateway(config, { directory });
  await poll(gw);
  await pass(5 * MINUTE, MINUTE, gw);
  vi.setSystemTime(Date.now() - HOUR);
  await poll(gw);
  router.scenario.transfer(macOf('laptop'), { down: 500, up: 5 });
  await pass(5 * MINUTE, MINUTE, gw);

  expect(await eventsOf(gw)).toEqual([]);
  expect((await gw.call('get_history', { since: timeAt(0) })).notes).toEqual([
    expect.stringMatching(/^Watched for only 15m of /),
  ]);
  const usage = await gw.rows('get_history', { what: 'usage' });
  expect(usage.map(({ kind, down_bytes }) => [kind, down_bytes])).toEqual([
    ['uplink', 1500],
    ['network', 1500],
    ['client', 1500],
  ]);
  expect(usage[0].note).toMatch(/^measured for 15m of 7d/);
  expect(await gw.rows('get_history', { what: 'uptime', query: 'controller' })).toMatchObject([
    { up_percent: 100, outages: 0 },
  ]);
  const during = await gw.call('get_history', { what: 'usage', since: timeAt(HOUR), until: timeAt(9 * HOUR) });
  expect(during).toMatchObject({ rows: [], notes: expect.arrayContaining(['Nothing was measured in this period.']) });
});

test('one lost poll is no outage, a dead device is polled less, and metrics come from the last poll', async () => {
  const firewall = await device('opnsense');
  const gw = await gateway({ controllers: { fw: firewall.entry } });
  firewall.scenario.uplink({ up: true, lossPercent: 3, latencyMs: 40 });
  await poll(gw);
  vi.setSystemTime(Date.now() + 5_000);
  const { requests } = firewall.traffic;
  const metrics = await scrape(gw);
  expect(firewall.traffic.requests).toBe(requests);
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'gatewarden_device_up{controller="fw"} 1',
      'gatewarden_device_reading_age_seconds{controller="fw"} 5',
      'gatewarden_device_uplink_loss_ratio{controller="fw",uplink="WAN"} 0.03',
      'gatewarden_device_uplink_latency_seconds{controller="fw",uplink="WAN"} 0.04',
      'gatewarden_device_clients{controller="fw",network="IoT"} 3',
      'gatewarden_calls_total{tool="get_status",outcome="timeout"} 0',
      expect.stringMatching(/^gatewarden_device_certificate_expiry_timestamp_seconds\{/),
    ]),
  );
  expect(metrics).not.toContain(macOf('laptop'));

  firewall.faults.inject({ kind: 'drop_before', times: Infinity });
  await pass(MINUTE, MINUTE, gw);
  firewall.faults.clear();
  await pass(MINUTE, MINUTE, gw);
  expect(await eventsOf(gw)).toEqual([]);

  firewall.scenario.power(false);
  const history = await openHistory(gw.runtime);
  const checks = new Set<unknown>();
  for (let minute = 0; minute < 40; minute++) {
    await pass(MINUTE, MINUTE, gw);
    checks.add((await history.lastReadings(gw.runtime.fleet.controllers))[0]!.checkedAt);
  }
  expect(checks.size).toBe(30);
  expect(await history.lastReadings(gw.runtime.fleet.controllers)).toMatchObject([
    { state: 'down', failure: { code: 'unreachable' } },
  ]);
  expect(await scrape(gw)).toContain('gatewarden_device_up{controller="fw"} 0');
  expect(await scrape(gw)).not.toContain('gatewarden_device_uplink_up');
  firewall.scenario.power(true);
  expect(await gw.call('get_status')).toBeDefined();
});

test('a short outage has its true length, and is found in every period that it reaches into', async () => {
  const router = await device('routeros');
  const gw = await gateway({ controllers: { router: router.entry } });
  await poll(gw);
  for (const minutes of [5, 50]) {
    router.scenario.power(false);
    await pass(minutes * MINUTE, MINUTE, gw);
    router.scenario.power(true);
    await pass(5 * MINUTE, MINUTE, gw);
  }
  expect(await eventsOf(gw, { query: 'Outages' })).toMatchObject([
    { event: 'device_down' },
    { event: 'device_up', detail: 'after 5m' },
    { event: 'device_down' },
    { event: 'device_up', detail: expect.stringMatching(/^after 5[01]m$/) },
  ]);
  const uptime = (from: number, to: number) =>
    gw.rows('get_history', {
      what: 'uptime',
      query: 'outage',
      since: timeAt(from * MINUTE),
      until: timeAt(to * MINUTE),
    });
  expect(await uptime(15, 30)).toMatchObject([{ kind: 'controller', up_percent: 0, outages: 1 }]);
  expect(await uptime(0, 30)).toMatchObject([{ outages: 2 }]);
});

test('a refused login is no outage, and is hardly tried again', async () => {
  const console = await device('unifi');
  const gw = await gateway({ controllers: { ui: { ...console.entry, api_key: 'a-wrong-key-0123456789' } } });
  await poll(gw);
  const first = console.traffic.requests;
  await pass(30 * MINUTE, MINUTE, gw);
  expect(console.traffic.requests).toBeLessThanOrEqual(3 * first);
  expect(await gw.call('get_history')).toMatchObject({
    rows: [],
    notes: expect.arrayContaining(['The last poll of ui failed (device_auth).']),
  });
});

test("a site's client is new once and counted once, for those who may see it", async () => {
  const [firewall, wifi] = [await device('opnsense'), await device('unifi', { role: 'wifi' })];
  const token = (letter: string) => `gw_test_${letter.repeat(4)}_5Fp8NjW2xC7mVb4QsU9yAe3G`;
  const gw = await gateway({
    controllers: { fw: firewall.entry, wifi: wifi.entry },
    sites: { home: ['fw', 'wifi'] },
    watch: { client_metrics: true },
    tokens: {
      writer: { token: TOKENS.writer, role: 'write' },
      veiled: { token: token('v'), role: 'read', pseudonyms: true },
      limited: { token: token('l'), role: 'read', controllers: ['wifi'] },
    },
  });
  await poll(gw);
  const tablet = newcomer('annas-tablet', 1);
  for (const one of [firewall, wifi]) one.scenario.join(tablet);
  await pass(5 * MINUTE, 5 * MINUTE, gw);
  wifi.scenario.transfer(tablet.mac, { down: 600_000, up: 0 });
  firewall.scenario.stream(tablet.mac, { down: 1000, up: 0 });
  await pass(5 * MINUTE, 5 * MINUTE, gw);

  expect(await eventsOf(gw)).toMatchObject([{ controller: 'fw', event: 'new_client', subject: 'annas-tablet' }]);
  const usage = (controller: string) =>
    gw.rows('get_history', { controller, what: 'usage', query: tablet.mac.toUpperCase() });
  expect(await usage('site:home')).toEqual([
    { kind: 'client', name: 'annas-tablet', down_bytes: 600_000, up_bytes: 0 },
  ]);
  expect(await usage('fw')).toMatchObject([{ down_bytes: 300_000, note: 'sampled' }]);
  expect(await eventsOf(gw.as(token('l')))).toEqual([]);
  await expect(gw.as(token('l')).call('get_history', { controller: 'fw' })).rejects.toThrow(/^unknown_controller/);
  expect(await scrape(gw, TOKENS.writer)).toContain(`mac="${tablet.mac}",client="annas-tablet"} 600000`);

  // No device can tell the name any more.
  for (const one of [firewall, wifi]) one.scenario.power(false);
  const exported: string[] = [];
  await exportState(await gw.runtime.store(), async (line) => void exported.push(line));
  const veiled = (what: string) => gw.as(token('v')).call('get_history', { controller: '*', what });
  const seen = JSON.stringify([await veiled('events'), await veiled('usage')]);
  expect(seen).toContain('new_client');
  expect(exported.join()).toContain('"table":"events"');
  for (const text of [seen, exported.join(), readFileSync(join(gw.directory, 'state/state.db-wal'), 'latin1')]) {
    for (const fact of [tablet.name, tablet.mac, tablet.ip]) expect(text).not.toContain(fact);
  }
});

test('past usage stays as it was when devices are put in one site, and when they part', async () => {
  const [router, wifi] = [await device('routeros'), await device('unifi', { role: 'wifi' })];
  const config = { watch: {}, controllers: { router: router.entry, wifi: wifi.entry } };
  const gw = await gateway(config);
  const transfer = async (down: number) => {
    for (const one of [router, wifi]) one.scenario.transfer(macOf('laptop'), { down, up: 0 });
    await pass(5 * MINUTE, 5 * MINUTE, gw);
  };
  const used = async () =>
    (await gw.rows('get_history', { controller: '*', what: 'usage', query: 'laptop' })).map((row) => row.down_bytes);
  await poll(gw);
  await transfer(700);
  expect(await used()).toEqual([700, 700]);
  gw.reconfigure({ ...config, sites: { home: ['router', 'wifi'] } });
  expect(await used()).toEqual([700]);
  await transfer(50);
  expect(await used()).toEqual([750]);
  gw.reconfigure(config);
  await transfer(1);
  expect(await used()).toEqual([751, 751]);
});

test('webhooks hear nothing of the first poll, little of a flapping uplink, and its last state', async () => {
  const [router, receiver] = [await device('routeros'), await startReceiver()];
  onTestFinished(receiver.close);
  const webhooks = [
    { url: receiver.url, events: ['wan_down', 'wan_up', 'new_client', 'finding'] },
    { url: receiver.url },
  ];
  const gw = await gateway({ controllers: { router: router.entry }, webhooks });
  await poll(gw);
  for (let flap = 0; flap < 12; flap++) {
    router.scenario.uplink({ up: flap % 2 === 1 });
    await pass(MINUTE, MINUTE, gw);
  }
  const heard = () => receiver.received.map(({ body }) => JSON.parse(body));
  expect(heard().map(({ event }) => event)).toEqual(['wan_down', 'wan_up', 'wan_down']);
  await pass(10 * MINUTE, MINUTE, gw);
  expect(heard().slice(3)).toMatchObject([
    { event: 'wan_up', controller: 'router', skipped: 8, time: new Date(START + 12 * MINUTE).toISOString() },
  ]);
  expect(await eventsOf(gw)).toHaveLength(12);
});

test.each(['opnsense', 'routeros', 'unifi'] as const)(
  '%s: a bad fetch is no edit, and an edit is told in site words and audited',
  async (vendor) => {
    // A change waits for the device by the clock, so it runs here.
    vi.useRealTimers().useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
    const router = await device(vendor);
    const gw = await gateway({ controllers: { router: { ...router.entry, writable: true } }, policy: ALLOW_ALL });
    await poll(gw);
    for (const kind of ['garbage', 'drop_after', 'error'] as const) {
      router.faults.inject({
        kind,
        on: vendor === 'unifi' ? 'read' : 'backup',
        match: vendor === 'unifi' ? /networkconf|firewall-policies/ : undefined,
        times: Infinity,
      });
      await pass(HOUR, HOUR, gw);
      router.faults.clear();
      await pass(HOUR, HOUR, gw);
    }
    expect(await eventsOf(gw)).toEqual([]);

    const { id } = await gw.call('publish_service', { client: 'nas', port: 22, wan_port: 2222 });
    await pass(3 * MINUTE, 3 * MINUTE, gw);
    const [edit, ...findings] = await eventsOf(gw);
    expect(edit).toMatchObject({
      event: 'config_changed',
      detail: expect.stringMatching(/(?:^|; )added the forward of port 2222 to 10.1.1.100$/),
      by: `writer through Gatewarden (${id})`,
    });
    expect(findings).toContainEqual(expect.objectContaining({ event: 'finding', subject: 'exposure' }));
    expect(await gw.rows('list_backups', { id: edit.backup, diff: 'live' })).toEqual([]);

    await gw.call('undo_change', { id });
    await pass(3 * MINUTE, 3 * MINUTE, gw);
    expect((await eventsOf(gw)).slice(1 + findings.length)).toMatchObject([
      { detail: expect.stringMatching(/^removed /) },
    ]);
  },
);

test('two gateways on one store poll each device once, and one takes over from the other', async () => {
  const routers = await Promise.all([1, 2, 3].map((site) => device('routeros', { site, state: 'factory' })));
  const config = {
    controllers: Object.fromEntries(routers.map(({ entry }, index) => [`r${index}`, entry])),
    watch: { clients: '1d', config: '1d' },
  };
  const directory = sharedDirectory();
  const [a, b] = [await gateway(config, { directory }), await gateway(config, { directory })];
  await poll(a, b, a, b);
  // A first connection costs a request of its own.
  for (const gw of [a, b]) await gw.call('get_status', { controller: '*' });
  const requestsOver = async (...gateways: (typeof a)[]) => {
    const before = routers.map(({ traffic }) => traffic.requests);
    await pass(3 * MINUTE, MINUTE, ...gateways);
    return routers.map(({ traffic }, index) => traffic.requests - before[index]!);
  };
  expect(await requestsOver(a, b)).toEqual([3, 3, 3]);
  await a.close();
  expect(await requestsOver(b)).toEqual([3, 3, 3]);
  const uptimes = await b.rows('get_history', {
    controller: '*',
    what: 'uptime',
    query: 'controller',
    since: timeAt(0),
  });
  expect(uptimes).toEqual(routers.map(() => expect.not.objectContaining({ watched: expect.anything() })));
});

test('history is rolled up with age and ends at "keep", without a byte moving', async () => {
  const router = await device('routeros', { state: 'sample' });
  const gw = await gateway({
    controllers: { router: router.entry },
    watch: { health: '12h', clients: '50d', config: '400d', keep: '60d' },
  });
  await poll(gw);
  router.scenario.uplink({ up: false });
  for (let step = 0; step < 200; step++) {
    router.scenario.transfer(macOf('nas'), { down: 1000, up: 1 });
    await pass(12 * HOUR, 12 * HOUR, gw);
  }
  const store = await gw.runtime.store();
  const rows = await store.run((db) =>
    db.selectFrom('totals').select('at').where('series', '=', 'links').orderBy('at').execute(),
  );
  expect(rows.length).toBeLessThanOrEqual(2 * 36 + 25 + 15);
  expect(await store.run((db) => db.selectFrom('events').selectAll().execute())).toEqual([]);
  const down = async (args: object) => (await gw.rows('get_history', { what: 'usage', ...args }))[0].down_bytes;
  expect(await down({ since: '400d' })).toBe(120_000);
  expect(await down({ since: '55d', until: '45d' })).toBe(20_000);
  const steps = await (
    await openHistory(gw.runtime)
  ).chart(gw.runtime.fleet.controllers[0]!, { since: Date.now() - 50 * DAY, until: Date.now() });
  expect(steps.map(({ uplinks }) => uplinks[0]?.down)).toEqual(Array.from({ length: 50 }, () => 2000));
});

test('a period is given as people write it, and a wrong one is named', async () => {
  vi.setSystemTime('2027-06-10T12:00Z');
  const gw = await gateway({ controllers: { router: (await device('routeros')).entry } });
  const period = async (args: object) => {
    const { since, until } = await gw.call('get_history', args);
    return [since, until];
  };
  expect(await period({ since: '2027-05', until: '2027-05' })).toEqual(['2027-05-01T00:00Z', '2027-06-01T00:00Z']);
  expect(await period({ since: '2027-06-09T22:10+02:00', what: ' Usage ' })).toEqual([
    '2027-06-09T20:00Z',
    '2027-06-10T12:00Z',
  ]);
  expect(await period({ until: '2027-06-08' })).toEqual(['2027-06-02T00:00Z', '2027-06-09T00:00Z']);
  for (const since of ['May', '2027-02-31', '2027-13', '2028-01'])
    await expect(period({ since })).rejects.toThrow(/^invalid_input: since /);
});

test("a change that a command approves counts in the gateway's metrics, once", async () => {
  const gw = await gateway({ controllers: { fw: { ...(await device('opnsense')).entry, writable: true } } });
  const { id } = await gw.call('publish_service', { client: 'nas', port: 22, wan_port: 2222 });
  const command = openRuntime({ mode: 'command', env: gw.env, cwd: gw.directory });
  const caller = { name: 'approver', role: 'approve', controllers: ['*'], pseudonyms: false } as const;
  await (await command.changes()).approvals.approve({ caller }, id);
  await command.close();
  for (const _ of [1, 2])
    expect(await scrape(gw)).toContain('gatewarden_changes_total{status="applied",risk="high"} 1\n');
});

test('old audit files go from the oldest on, and that is audited', async () => {
  const gw = await gateway({ controllers: { router: (await device('routeros')).entry } });
  const files = [100, 10, 100].map((age, index) => {
    const file = join(gw.directory, `state/audit-2026010${index + 1}T000000000Z-0123456789.jsonl`);
    writeFileSync(file, '');
    utimesSync(file, new Date(), new Date(Date.now() - age * DAY));
    return file;
  });
  expect(gw.runtime.config().retention.audit).toBeUndefined();
  deleteOldAuditFiles(gw.runtime, Date.now() - 90 * DAY);
  expect(files.map((file) => existsSync(file))).toEqual([false, true, true]);
  expect(gw.audit().filter(({ event }) => event === 'audit_prune')).toHaveLength(1);
});

test('a serving gateway watches by itself, also when it is read-only', async () => {
  vi.useRealTimers();
  const router = await device('routeros');
  const watch = { health: '1s', clients: '1s', config: '1s' };
  const gw = await gateway(
    { controllers: { router: router.entry }, watch },
    { background: true, env: { GATEWARDEN_READ_ONLY: 'true' } },
  );
  const patience = { timeout: 50_000, interval: 200 };
  await expect.poll(() => gw.rows('list_backups'), patience).not.toEqual([]);
  await expect.poll(() => scrape(gw), patience).toContain('gatewarden_device_clients');
  await router.scenario.editByHand('alice', { name: 'wiki.internal', address: '10.1.1.77' });
  await expect
    .poll(() => eventsOf(gw), patience)
    .toMatchObject([{ event: 'config_changed', by: expect.stringMatching(/^alice/) }]);
  expect(router.traffic.writes).toBe(0);
});
