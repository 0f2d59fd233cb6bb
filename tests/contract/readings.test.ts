import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { simulators } from '../../src/simulators/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import { startGateway, type TestGateway } from '../support/gateway.ts';

const { clients, networks } = sampleSite();
const macOf = (wanted: string) => clients.find(({ name }) => name === wanted)!.mac;

describe.each([
  ['opnsense', undefined],
  ['routeros', undefined],
  ['routeros', '6.49.18'],
  ['unifi', undefined],
] as const)('readings of %s %s', (vendor, release) => {
  let device: Simulator;
  let gw: TestGateway;
  const read = (what: 'vitals' | 'activity' | 'certificates' | 'edits'): Promise<any> => {
    const { fleet } = gw.runtime;
    return fleet.once(fleet.controllers[0]!, (driver, call): Promise<unknown> => driver[what](call));
  };
  const requestsOf = async (what: 'vitals' | 'activity') => {
    const before = device.traffic.requests;
    await read(what);
    return device.traffic.requests - before;
  };

  beforeAll(async () => {
    device = await simulators[vendor]({ release });
    device.scenario.quiet();
    gw = await startGateway({ controllers: { device: device.entry }, watch: false });
  });
  afterAll(async () => {
    await gw.close();
    await device.close();
  });

  test('polls at the default pace stay under 8 requests a minute, and write nothing', async () => {
    await read('vitals');
    expect((await requestsOf('vitals')) + (await requestsOf('activity')) / 5).toBeLessThanOrEqual(8);
    expect(device.traffic).toMatchObject({ writes: 0 });
  });

  test("a client's bytes count on the uplink and its network, in the right direction", async () => {
    device.scenario.transfer(macOf('smart-tv'), { down: 9_000_000_000, up: 70 });
    const { interfaces, wan } = await read('vitals');
    expect(interfaces.filter(({ uplink }: any) => uplink)).toMatchObject([
      { uplink: wan[0].name, receivedBytes: 9_000_000_000, sentBytes: 70 },
    ]);
    const on = (name: string) => interfaces.find(({ network }: any) => network === name);
    expect(on('IoT')).toMatchObject({ receivedBytes: 70, sentBytes: 9_000_000_000 });
    expect(on('Guest')).toMatchObject({ receivedBytes: 0, sentBytes: 0 });
    expect(on('LAN').sentBytes - (on('IoT').parent === on('LAN').name ? on('IoT').sentBytes : 0)).toBe(0);
  });

  test('traffic by client is a total where the device counts, and else a rate', async () => {
    device.scenario.stream(macOf('nas'), { down: 500, up: 2000 });
    const { traffic } = await read('activity');
    const of = (name: string) => traffic.find(({ mac }: any) => mac === macOf(name));
    expect(of('smart-tv')).toMatchObject(
      vendor === 'opnsense' ? { kind: 'rate', down: 0 } : { kind: 'total', down: 9_000_000_000, up: 70 },
    );
    expect(of('nas')).toMatchObject(vendor === 'unifi' ? { kind: 'total' } : { kind: 'rate', down: 500, up: 2000 });
  });

  test('a client joins and leaves', async () => {
    const mac = '3c:22:fb:00:00:01';
    const seen = async () => (await read('activity')).clients.items.find((client: any) => client.mac === mac);
    device.scenario.join({
      name: 'tablet',
      mac,
      ip: '10.1.20.150',
      network: networks[1],
      wireless: true,
      reserved: false,
    });
    expect(await seen()).toMatchObject({ name: 'tablet', network: 'IoT', ips: ['10.1.20.150'], online: true });
    device.scenario.leave(mac);
    expect((await seen())?.online).toBeFalsy();
  });

  test('the uplink goes down and comes back', async () => {
    device.scenario.uplink({ up: false });
    expect((await read('vitals')).wan).toMatchObject([{ state: 'down' }]);
    device.scenario.uplink({ up: true, lossPercent: 3, latencyMs: 40 });
    const measured = vendor === 'routeros' ? {} : { lossPercent: 3, latencyMs: 40 };
    expect((await read('vitals')).wan).toMatchObject([{ state: 'up', ...measured }]);
  });

  test("a hand edit is in the device's record under its author, and ours is told from it", async () => {
    await gw.call('change_resources', {
      operations: [
        { op: 'create', resource: 'site.dns_record', fields: { name: 'ours.internal', value: '10.1.1.78' } },
      ],
    });
    await device.scenario.editByHand('alice', { name: 'wiki.internal', address: '10.1.1.77' });
    const edits = await read('edits');
    expect(edits[0]).toMatchObject({ by: expect.stringMatching(/^alice/), own: false });
    expect(Math.abs(edits[0].at - Date.now())).toBeLessThan(60_000);
    if (vendor !== 'unifi') expect(edits[1].own).toBe(true);
    expect(JSON.stringify(await gw.rows('read_resource', { resource: 'site.dns_record' }))).toContain('10.1.1.77');
  });

  test('certificates and tunnels are named', async () => {
    const tunnels = (await read('activity')).tunnels;
    if (vendor === 'opnsense') expect(tunnels).toContainEqual({ name: expect.any(String), up: true });
    if (vendor === 'routeros') expect(tunnels).toEqual(release ? [] : [{ name: 'wg0 phone', up: false }]);
    expect((await read('certificates')).map(({ name }: any) => name)).toEqual(
      vendor === 'opnsense' ? expect.arrayContaining(['Web GUI TLS certificate']) : [],
    );
  });

  test('a device that is off gives no reading, and a boot starts uptime and counters again', async () => {
    expect((await read('vitals')).uptimeSeconds).toBeGreaterThan(86_400);
    device.scenario.power(false);
    await expect(read('vitals')).rejects.toThrow();
    device.scenario.power(true);
    const { uptimeSeconds, interfaces } = await read('vitals');
    expect(uptimeSeconds).toBeLessThan(60);
    expect(interfaces.find(({ uplink }: any) => uplink).receivedBytes).toBe(0);
  });
});
