// Only the simulated cloud is dialled. The vendor's addresses are parsed, and no driver is opened for them.
import { setMaxListeners } from 'node:events';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { controllerFrom } from '../../../src/config/controllers.ts';
import { PACE } from '../../../src/drivers/unifi/cloud/pacer.ts';
import { unifi } from '../../../src/drivers/unifi/vendor.ts';
import { type CloudLimits, startCloud } from '../../../src/simulators/unifi/cloud.ts';
import { startUnifi } from '../../../src/simulators/unifi/index.ts';
import { ALLOW_ALL, startGateway } from '../../support/gateway.ts';

afterEach(() => void vi.restoreAllMocks());

const ID = '70A741667C3000000000066DC7C00000000006BABC5A000000006289D202:1320847833';
const call = () => ({ signal: AbortSignal.timeout(20_000) });
const NAME = {
  op: 'create',
  resource: 'network.static_dns',
  fields: { key: 'kiln.home.arpa', record_type: 'A', value: '10.1.1.9' },
};

/** A console behind the cloud, whose minute lasts `windowMs`. */
async function start(limits: Partial<CloudLimits> = { windowMs: 1 }, entry: object = {}) {
  vi.spyOn(PACE, 'windowMs', 'get').mockReturnValue((limits.windowMs ?? 1) * 1.2);
  const sim = await startUnifi({ record: true });
  const cloud = await startCloud({ consoles: [{ name: 'HQ', simulator: sim }], limits });
  const controllers = { hq: { ...cloud.entryOf(0), ...entry } };
  const gateway = await startGateway({ controllers, policy: ALLOW_ALL, changes: { settle: '1s' } });
  onTestFinished(async () => {
    await gateway.close();
    await Promise.all([cloud.close(), sim.close()]);
  });
  const change = (...operations: object[]) => gateway.call('change_resources', { controller: 'hq', operations });
  const names = () => sim.collection('static-dns').filter(({ key }) => key === NAME.fields.key);
  return { sim, cloud, gateway, change, names };
}

describe('a pasted address', () => {
  const addressOf = (entry: object) => unifi.address(controllerFrom(unifi, { api_key: 'k', ...entry }).settings);
  test.each([
    [`https://unifi.ui.com/consoles/${ID}/network/default/dashboard`, 'default'],
    [` UniFi.ui.com/consoles/${ID}/network/x7k2m9qa/settings/wifi?tab=1 `, 'x7k2m9qa'],
    [`https://unifi.ui.com/consoles/${ID.replace(':', '%3A')}/protect/dashboard`, 'default'],
    [`https://api.ui.com/v1/connector/consoles/${ID}/`, 'default'],
    [`https://api.ui.com/v1/connector/consoles/${ID}/proxy/network/integration/v1/sites`, 'default'],
    [`https://api.ui.com/v1/connector/consoles/${ID}/proxy/network/api/s/shop/stat/sta`, 'shop'],
    [`https://api.ui.com/v1/connector/consoles/${ID}/network/v2/api/site/shop/clients`, 'shop'],
  ])('%s', (url, site) => {
    const address = `https://api.ui.com/v1/connector/consoles/${ID}/${site}`;
    expect([addressOf({ url }), addressOf(unifi.entryFor(url))]).toEqual([address, address]);
  });

  test("a console's own keeps its meaning", () => {
    expect(addressOf({ url: 'https://10.0.0.1/network/shop/dashboard' })).toBe('https://10.0.0.1/default');
  });

  const url = `unifi.ui.com/consoles/${ID}`;
  test.each([
    [{ url: 'https://unifi.ui.com' }, /url: names no console/],
    [{ url: 'api.ui.com/v1/connector/consoles/..%2Fhosts' }, /url: names no console/],
    [{ url, username: 'u', password: 'p' }, /no username or password/],
    [{ url, access: { token: 't' } }, /does not reach Access/],
  ])('%j is refused', (entry, why) => expect(() => addressOf(entry)).toThrow(why));
});

test("an account's and a console's sites are listed, over pages", async () => {
  const [one, many] = [await startUnifi(), await startUnifi({ sites: [{ name: 'x7k2', desc: 'Bakery' }] })];
  const consoles = [
    { name: 'Home', simulator: one },
    { name: 'Recorder' },
    { name: 'Cabin', simulator: one, online: false },
    { name: 'Hosted', simulator: many },
  ];
  const cloud = await startCloud({ consoles, limits: { pageSize: 2 } });
  onTestFinished(async () => {
    for (const each of [cloud, one, many]) await each.close();
  });
  const entry = { ...cloud.entryOf(0), ...unifi.entryFor(cloud.accountUrl) };
  const { items, notes } = await unifi.sites!(controllerFrom(unifi, entry), call());
  expect(items.map(({ label }) => label)).toEqual(['Home', 'Hosted', 'Bakery']);
  expect(notes).toEqual(['Cabin is offline, and was left out.']);

  const gateway = await startGateway({ controllers: { account: entry, bakery: { ...entry, ...items[2]!.keys } } });
  onTestFinished(() => gateway.close());
  const networks = await gateway.rows('list_networks', { controller: 'bakery' });
  expect(JSON.stringify(networks)).toContain(
    many
      .site('x7k2')
      .collection('networkconf')
      .find((row) => row.ip_subnet)!.ip_subnet,
  );
  await expect(gateway.call('list_networks', { controller: 'account' })).rejects.toThrow('--all-sites');

  for (const own of [many.entry, cloud.entryOf(3)])
    expect((await unifi.sites!(controllerFrom(unifi, own), call())).items[1]).toEqual({
      label: 'Bakery',
      keys: { site: 'x7k2' },
    });
});

test("the cloud's refusals say what to do", async () => {
  const { cloud, gateway } = await start();
  const [host] = cloud.hosts;
  const read = () => gateway.call('list_networks', { controller: 'hq' });
  host!.online = false;
  await expect(read()).rejects.toThrow(/^timeout: .*HTTP 408.*offline/);
  host!.owner = false;
  await expect(read()).rejects.toThrow(/^device_auth: .*not the owner/);
  host!.id = 'another';
  await expect(read()).rejects.toThrow(/^unreachable: .*console's id/);
  gateway.reconfigure({ controllers: { hq: { ...cloud.entryOf(0), api_key: 'a local one' } } });
  await expect(read()).rejects.toThrow(/^device_auth: .*made at unifi\.ui\.com/);
});

test.each([
  ['hang_after', 1],
  ['hang', 0],
] as const)('a 408 on a write is in doubt until the console is read: %s', async (kind, made) => {
  const { sim, cloud, change, names } = await start();
  sim.faults.inject({ kind, on: 'write' });
  cloud.limits.timeoutMs = 1500;
  const outcome = await change(NAME).catch(String);
  expect(names()).toHaveLength(made);
  expect(sim.traffic.writes).toBe(1);
  if (made) expect(outcome).toMatchObject({ status: 'applied' });
  else expect(outcome).toMatch(/HTTP 408.*no trace/s);
});

test('a change outlasts its timeout at the pace of the connector, and is never throttled', async () => {
  const { cloud, gateway, sim } = await start({ windowMs: 3000 }, { timeout: '2s' });
  const made = await gateway.call('create_network', {
    controller: 'hq',
    name: 'Lab',
    vlan: 77,
    subnet: '10.77.0.0/24',
  });
  expect(made.status).toBe('applied');
  expect(sim.collection('networkconf').map(({ name }) => name)).toContain('Lab');
  expect(cloud.traffic.requests).toBeGreaterThan(cloud.limits.requests);
  expect(cloud.traffic.throttled).toBe(0);
});

test('readers cannot use up what a rollback needs', async () => {
  const { sim, cloud, gateway, change, names } = await start({ windowMs: 600_000 });
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const reader = await gateway.as('reader').client();
  const read = () =>
    reader
      .callTool({ name: 'list_clients', arguments: { controller: 'hq' } }, { signal: leaving.signal })
      .catch(() => {});
  const reads: unknown[] = [];
  // The second write is refused, but only once readers have filled every turn and wait for the next window.
  sim.faults.inject({
    kind: 'hang_after',
    on: 'write',
    onStrike: () => reads.push(...Array.from({ length: 20 }, read)),
  });
  sim.faults.inject({ kind: 'error', on: 'write' });
  cloud.limits.timeoutMs = 2000;
  const changing = change(NAME, { ...NAME, fields: { ...NAME.fields, key: 'loom.home.arpa' } }).catch(String);
  await vi.waitFor(() => expect([sim.traffic.writes, names().length]).toEqual([3, 0]), 30_000);
  expect(gateway.runtime.fleet.poolUse()[0]!.running).toBeGreaterThan(4);
  leaving.abort();
  vi.spyOn(PACE, 'windowMs', 'get').mockReturnValue(1);
  cloud.limits.windowMs = 1;
  await Promise.all([...reads, gateway.call('get_status', { controller: 'hq' })]);
  expect(await changing).toMatch(/rolled_back/);
  expect(cloud.traffic.throttled).toBe(0);
});

test('when another program has used up the limit, a request waits as long as it is told', async () => {
  const { cloud, gateway } = await start({ windowMs: 1000 }, { timeout: '900ms' });
  await gateway.call('list_networks', { controller: 'hq' });
  cloud.hosts[0]!.arrivals = Array.from({ length: 100 }, () => performance.now());
  expect(await gateway.rows('list_networks', { controller: 'hq' })).not.toEqual([]);
  expect(cloud.traffic.throttled).toBeGreaterThan(0);
});
