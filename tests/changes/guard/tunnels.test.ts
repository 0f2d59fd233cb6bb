import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PACE } from '../../../src/drivers/unifi/cloud/pacer.ts';
import { simulators } from '../../../src/simulators/index.ts';
import { startCloud } from '../../../src/simulators/unifi/cloud.ts';
import { VENDORS } from '../../support/devices.ts';
import { startGateway } from '../../support/gateway.ts';
import { behind, startHop } from '../../support/hops.ts';

const PRINTER = { ip: '10.1.1.106', mac: '02-5E-01-00-00-06' };
const block = (from: string, port: number, protocol = 'tcp') =>
  ['add_firewall_rule', { description: 'trial', action: 'block', from, to: 'internet', protocol, port }] as const;
const blockClient = (client: string) => ['block_client', { client }] as const;
const blockDomain = (domain: string) => ['block_domains', { domains: [domain] }] as const;

async function start(entry: object) {
  const gateway = await startGateway({ controllers: { box: entry } });
  onTestFinished(() => gateway.close());
  const preview = ([tool, args]: readonly [string, object]) =>
    gateway.call(tool, { controller: 'box', ...args, dry_run: true });
  const cuts = async (request: readonly [string, object]) => {
    const plan = await preview(request);
    const isSaid = JSON.stringify(plan).includes("Gatewarden's route");
    if (isSaid) expect(plan.reasons).toContain('lock_out');
    return isSaid;
  };
  return { gateway, preview, cuts };
}

async function simulated(vendor: (typeof VENDORS)[number]) {
  const sim = await simulators[vendor]();
  onTestFinished(() => sim.close());
  return sim;
}

describe.each(VENDORS)('%s', (vendor) => {
  test('what the host of a tunnel needs waits for a person, and nothing else does', async () => {
    const [sim, hop] = [await simulated(vendor), await startHop('socks5')];
    const { cuts, preview, gateway } = await start({ ...behind(sim.entry, hop.route), tunnel_hosts: [PRINTER.mac] });
    expect(await cuts(blockClient('printer'))).toBe(true);
    expect(await cuts(block('LAN', 41_641, 'udp'))).toBe(true);
    expect(await cuts(block('LAN', 2222))).toBe(true);
    expect(await cuts(blockDomain('controlplane.tailscale.com'))).toBe(true);
    for (const harmless of [
      blockClient('laptop'),
      block('IoT', 41_641, 'udp'),
      block('LAN', 25),
      blockDomain('ads.example.org'),
    ]) {
      const plan = await preview(harmless);
      expect(plan.reasons ?? [], JSON.stringify(plan)).toEqual([]);
    }
    const [tool, args] = block('LAN', 2222);
    const waiting = await gateway.call(tool, { controller: 'box', ...args });
    expect(waiting.status).toBe('awaiting_approval');
    expect(JSON.stringify(waiting.notes)).toMatch(/timed revert protects box/);
    expect(sim.traffic.writes).toBe(0);
  });

  test('a tunnel that the gateway only routes through counts once its host is named', async () => {
    const sim = await simulated(vendor);
    expect(await (await start(sim.entry)).cuts(block('LAN', 51_820, 'udp'))).toBe(false);
    expect(await (await start({ ...sim.entry, tunnel_hosts: PRINTER.ip })).cuts(block('LAN', 51_820, 'udp'))).toBe(
      true,
    );
  });
});

test('a device that does not show where the tunnel ends says so', async () => {
  const [sim, hop] = [await simulated('unifi'), await startHop('jump')];
  const { preview, cuts } = await start(behind(sim.entry, hop.route));
  expect(JSON.stringify(await preview(blockClient('laptop')))).toContain('tunnel_hosts');
  expect(JSON.stringify(await preview(block('IoT', 41_641, 'udp')))).toContain('tunnel_hosts');
  expect(await cuts(blockClient('visitor-phone'))).toBe(false);
  const told = await start({ ...behind(sim.entry, hop.route), tunnel_hosts: [] });
  expect(await told.cuts(blockClient('laptop'))).toBe(false);
});

test('removing the forward to a jump host cuts the route', async () => {
  const [sim, hop] = [await simulated('routeros'), await startHop('jump')];
  const { gateway, cuts } = await start({ ...behind(sim.entry, hop.route), tunnel_hosts: ['10.1.1.105'] });
  const [{ id }] = await gateway.rows('read_resource', { controller: 'box', resource: 'site.forward' });
  expect(await cuts(['change_resources', { operations: [{ op: 'delete', resource: 'site.forward', id }] }])).toBe(true);
});

test("through the cloud, the console itself is the tunnel's host", async () => {
  const pace = vi.spyOn(PACE, 'windowMs', 'get').mockReturnValue(1);
  const simulator: any = await simulated('unifi');
  const cloud = await startCloud({ consoles: [{ name: 'HQ', simulator }], limits: { requests: Infinity } });
  onTestFinished(() => cloud.close().finally(() => pace.mockRestore()));
  const { cuts } = await start(cloud.entryOf(0));
  expect(await cuts(blockDomain('ui.com'))).toBe(true);
  expect(await cuts(blockClient('laptop'))).toBe(false);
  expect(await cuts(block('LAN', 2222))).toBe(false);
});

test("OPNsense's state table shows the host of the tunnel", async () => {
  const [sim, hop]: any[] = [await simulated('opnsense'), await startHop('http')];
  const host = sim.firewall.hosts.find(({ ip }) => ip === PRINTER.ip);
  const remotePort = new URL(sim.entry.url).port;
  sim.firewall.connections.push({ id: 'ab', host, port: '50000', remote: '10.1.1.1', remotePort, protocol: 'tcp' });
  const { cuts } = await start(behind(sim.entry, hop.route));
  expect([await cuts(blockClient('printer')), await cuts(block('LAN', 41_641, 'udp'))]).toEqual([true, true]);
  expect([await cuts(blockClient('laptop')), await cuts(block('IoT', 41_641, 'udp'))]).toEqual([false, false]);
});

test("RouterOS's logins show the host of the tunnel", async () => {
  const [sim, hop] = [await simulated('routeros'), await startHop('http')];
  const { cuts, preview } = await start(behind(sim.entry, hop.route));
  expect([await cuts(block('LAN', 41_641, 'udp')), await cuts(block('IoT', 41_641, 'udp'))]).toEqual([true, false]);
  expect(JSON.stringify(await preview(block('LAN', 41_641, 'udp')))).not.toContain('tunnel_hosts');
});
