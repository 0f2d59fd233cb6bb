import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { controllerFrom } from '../../../src/config/controllers.ts';
import { vendors } from '../../../src/drivers/index.ts';
import { simulators } from '../../../src/simulators/index.ts';
import { VENDORS } from '../../support/devices.ts';
import { startGateway } from '../../support/gateway.ts';
import { behind, HOP_KINDS, HOP_PASSWORD, startHop } from '../../support/hops.ts';

const sims: Record<string, any> = {};
beforeAll(async () => {
  for (const vendor of VENDORS) sims[vendor] = await simulators[vendor]();
});
afterAll(() => Promise.all(Object.values(sims).map((sim) => sim.close())));

const call = () => ({ signal: AbortSignal.timeout(20_000) });
const controllerOf = (entry: any) =>
  controllerFrom(
    vendors.find(({ type }) => type === entry.type)!,
    entry,
    'box',
  );
async function driverOf(entry: any) {
  const controller = controllerOf(entry);
  const driver = await controller.vendor.open(controller);
  onTestFinished(() => driver.close());
  return driver;
}
const failureOf = async (entry: any) =>
  (await driverOf(entry)).status(call()).then(
    () => 'no failure',
    (error) => `${error}`,
  );

describe.each(HOP_KINDS)('through %s', (kind) => {
  const hopName = kind === 'jump' ? 'the jump host' : 'the proxy';

  test('every vendor is read by a name that only the hop resolves, and nothing stays open', async () => {
    const hop = await startHop(kind);
    const controllers = Object.fromEntries(VENDORS.map((vendor) => [vendor, behind(sims[vendor].entry, hop.route)]));
    const gateway = await startGateway({ controllers });
    const rows = await gateway.rows('list_networks', { controller: '*' });
    expect(new Set(rows.map((row) => row.controller))).toEqual(new Set(VENDORS));
    expect(hop.seen.asked.filter((one) => !one.startsWith('device.site.invalid:'))).toEqual([]);
    if (kind === 'jump') expect(hop.seen.connections).toBeLessThan(hop.seen.asked.length);
    await gateway.close();
    await vi.waitFor(() => expect(hop.open.size).toBe(0), 5000);
  });

  test.each(VENDORS)('%s: a pin holds end to end, and an error names the hop that failed', async (vendor) => {
    const hop = await startHop(kind, { 9: 1 });
    const entry = behind(sims[vendor].entry, hop.route);
    const wrong = { fingerprint: 'AB'.repeat(32) };
    const requests = sims[vendor].traffic.requests;
    expect(await failureOf({ ...entry, [entry.url ? 'tls' : 'host_key']: wrong })).toMatch(/^untrusted.*has changed/);
    expect(sims[vendor].traffic.requests).toBe(requests);

    expect(await failureOf({ ...entry, ...(entry.url ? { url: 'gone.invalid:9' } : { port: 9 }) })).toMatch(
      new RegExp(`^unreachable: cannot connect to \\S+:9 through ${hopName} ${hop.address} \\(.*refused`, 'i'),
    );
    const refusal = await failureOf({ ...entry, ...hop.routeWith('a wrong one') });
    expect(refusal).toMatch(new RegExp(`^device_auth: ${hopName} ${hop.address} refused the (SSH )?login`));
    expect(refusal).not.toContain('a wrong one');
    hop.stop();
    expect(await failureOf(entry)).toContain(`unreachable: cannot connect to ${hopName} ${hop.address} (ECONNREFUSED)`);
  });

  test.each(VENDORS)('%s: access is proved over a new connection to the hop too', async (vendor) => {
    const hop = await startHop(kind);
    const driver = await driverOf(behind(sims[vendor].entry, hop.route));
    await driver.status(call());
    const writer = await driver.writer();
    await writer.proveAccess(call());
    hop.state.refuses = true;
    await expect(writer.proveAccess(call())).rejects.toThrow(hop.address);
  });
});

test('a jump host is reached through the proxy, and must be trusted first', async () => {
  const [proxy, jump] = [await startHop('socks5'), await startHop('jump')];
  const entry = behind(sims.unifi.entry, { ...proxy.route, ...jump.route });
  expect(await failureOf(entry)).toBe('no failure');
  expect(new Set(proxy.seen.asked)).toEqual(new Set([jump.address]));
  expect(await failureOf({ ...entry, jump: { ...entry.jump, host_key: undefined } })).toMatch(
    /^untrusted_device: the SSH host key of the jump host .* "gatewarden trust box" or set jump\.host_key\.fingerprint/,
  );
});

test('a proxy of the other kind is told from a device that is away', async () => {
  const [socks, http] = [await startHop('socks5'), await startHop('http')];
  const through = (proxy: string) => failureOf(behind(sims.unifi.entry, { proxy }));
  expect(await through(`http://${socks.address}`)).toMatch(/did not answer in HTTP.*socks5:/);
  expect(await through(`socks5://${http.address}`)).toMatch(/did not answer in SOCKS5.*http:/);
  for (const proxy of [`socks5://${socks.address}`, `http://${http.address}`])
    expect(await through(proxy)).toMatch(/^device_auth: .* asks for a login/);
  expect(await through(`SOCKS5H://hop:${encodeURIComponent(HOP_PASSWORD)}@${socks.address}/`)).toBe('no failure');
});

test('two sites with one address behind different routes are different devices', async () => {
  const other = await simulators.unifi({ site: 2 });
  onTestFinished(() => other.close());
  const port = (sim: any) => Number(new URL(sim.url).port);
  const hops = [await startHop('http'), await startHop('http', { [port(sims.unifi)]: port(other) })];
  const [a, b] = hops.map(({ route }) => behind({ ...sims.unifi.entry, api_key: sims.unifi.apiKey }, route));
  const gateway = await startGateway({ controllers: { a, b: { ...b, api_key: other.apiKey } } });
  onTestFinished(() => gateway.close());
  const [first, second] = await Promise.all(
    ['a', 'b'].map((controller) => gateway.rows('list_networks', { controller })),
  );
  expect(first).not.toEqual(second);
  await gateway.call('create_backup', { controller: 'a' });
  expect(await gateway.rows('list_backups', { controller: 'b' })).toEqual([]);
});

describe('settings', () => {
  const jump = { host: 'hop.invalid', username: 'u', password: 'p' };
  const routeros = { type: 'routeros', host: '10.0.0.1', username: 'u', password: 'p' };
  const opnsense = { type: 'opnsense', url: '10.0.0.1', api_key: 'k', api_secret: 's' };
  const unifi = { type: 'unifi', url: '10.0.0.1', api_key: 'k' };
  const addressOf = (entry: object) => {
    const { vendor, settings } = controllerOf(entry);
    return vendor.address(settings);
  };

  test.each([
    // Stores hold these three.
    [{ ...routeros, jump }, 'ssh://10.0.0.1:22 via hop.invalid:22'],
    [{ ...opnsense, ssh: { password: 'p', jump } }, 'https://10.0.0.1'],
    [unifi, 'https://10.0.0.1/default'],
    [{ ...opnsense, jump }, 'https://10.0.0.1 via hop.invalid:22'],
    [{ ...unifi, proxy: ' socks5://me:pw@Proxy.invalid ' }, 'https://10.0.0.1/default via proxy.invalid:1080'],
    [{ ...routeros, jump, proxy: 'http://[::1]:80' }, 'ssh://10.0.0.1:22 via hop.invalid:22 via [::1]:80'],
    [{ ...routeros, proxy: false }, 'ssh://10.0.0.1:22'],
  ])('the address of %j', (entry, address) => expect(addressOf(entry)).toBe(address));

  test("OPNsense's SSH takes the API's hops, unless it names its own", () => {
    const hopsOf = (ssh: object, route: object) => {
      const { vendor, settings } = controllerOf({ ...opnsense, ...route, ssh: { password: 'p', ...ssh } });
      const { via, proxy } = vendor.endpoints(settings)[1]!;
      return [via?.pinKey.join('.'), (via?.proxy ?? proxy)?.port];
    };
    const proxy = 'socks5://p.invalid:7';
    expect(hopsOf({}, { jump, proxy })).toEqual(['jump.host_key.fingerprint', 7]);
    expect(hopsOf({ jump }, { proxy })).toEqual(['ssh.jump.host_key.fingerprint', 7]);
    expect(hopsOf({ proxy: false }, { proxy })).toEqual([undefined, undefined]);
  });

  test.each([
    ['127.0.0.1:1055', /SOCKS5 or HTTP proxy/],
    ['socks4://me:hunter2@p.invalid', /SOCKS5 or HTTP proxy/],
    ['http://me:hunter2@p.invalid', /needs its port/],
    ['http://p.invalid:8080/proxy.pac', /no path/],
    ['socks5://me:hunter2%@p.invalid', /%25/],
    ['socks5://010.0.0.1', /ambiguous/],
    [{ url: 'socks5://p.invalid', password: 'hunter2' }, /needs its username/],
    [{ url: 'socks5://p.invalid', user: 'me' }, /url, username and password/],
  ])('proxy %j is refused', (proxy, why) => {
    expect(() => controllerOf({ ...unifi, proxy })).toThrow(why);
    expect(() => controllerOf({ ...unifi, proxy })).not.toThrow('hunter2');
  });
});
