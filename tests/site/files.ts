// Site files through the tools, and replacement devices to move a site to.
import { parse } from 'yaml';
import { type Config, GATEWAYS, INTERFACES } from '../../src/simulators/opnsense/config.ts';
import { insert } from '../../src/simulators/opnsense/model/rows.ts';
import type { Bench } from './bench.ts';
import type { Variant } from './vendors.ts';

export const fileOp = (file: string | object, options: object = {}) => ({
  op: 'ensure',
  resource: 'site.file',
  fields: { ...(typeof file === 'string' ? parse(file) : file), options },
});

export async function exported(b: Bench, controller: string, more: object = {}) {
  return `${(await b.list('file', { controller, ...more })).map(({ line }) => line ?? '').join('\n')}\n`;
}

export const differences = (b: Bench, controller: string, other: string, more: object = {}) =>
  b.list('difference', { controller, where: { with: other }, ...more });

/** A factory device, prepared as anyone would: with an uplink, and the LAN address at which the gateway reaches it. */
export async function replacement(name: string, { start }: Variant) {
  const sim: any = await start({ state: 'factory' });
  if (name.startsWith('RouterOS')) {
    await sim.run(`/ip address set [find interface=bridge] address=10.1.1.1/24
      /ip pool set default-dhcp ranges=10.1.1.10-10.1.1.254
      /ip dhcp-server network set [find] address=10.1.1.0/24 gateway=10.1.1.1 dns-server=10.1.1.1`);
    Object.assign(sim.router.uplink, { address: '10.1.1.1', client: '10.1.1.5' });
  }
  if (name.startsWith('OPNsense')) {
    sim.edit((config: Config) => {
      // The simulator's factory state has a spare interface named GUEST, and no default route.
      const kept = config.rows(INTERFACES).filter(({ uuid }) => uuid !== 'opt1');
      config.replace(
        INTERFACES,
        kept.map((row) => (row.uuid === 'wan' ? { ...row, gateway: 'WAN_GW' } : row)),
      );
      insert(config, GATEWAYS, { name: 'WAN_GW', interface: 'wan', gateway: '203.0.113.1', defaultgw: '1' });
    });
    sim.firewall.reloadAll();
  }
  return sim;
}
