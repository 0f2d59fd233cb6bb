import { parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { Gear, Listing } from '../../../model/views.ts';
import { withoutPrefix } from '../addresses.ts';
import { Gaps } from '../api.ts';
import type { Device } from '../device.ts';
import { isSet, rowsOf, textOf } from '../wire.ts';
import { interfaceRows, interfacesOf } from './interfaces.ts';

/** The firewall runs no discovery protocol of its own, so its ARP table tells what is behind each port. */
export async function gear(device: Device, call: Call): Promise<Listing<Gear>> {
  const gaps = new Gaps();
  const [rows, interfaces, arp] = await Promise.all([
    interfaceRows(device, call),
    interfacesOf(device, call),
    gaps.allow('the ARP table', device.api.get('diagnostics/interface/get_arp', call)),
  ]);
  const inUse = interfaces.filter(({ network }) => !network.disabled);
  const local = inUse.filter(({ network }) => network.kind === 'lan');
  const ports = new Map(local.map((one) => [one.device, one.parent ?? one.device]));
  const own: Gear = {
    kind: 'router',
    model: 'OPNsense',
    macs: rows.flatMap(({ macaddr }) => parseMac(textOf(macaddr)) ?? []).filter((mac) => /[1-9a-f]/.test(mac)),
    ips: local.flatMap(({ network }) => network.addresses.map(withoutPrefix)),
    up: true,
    uplinks: inUse.flatMap(({ network }) => (network.kind === 'wan' ? [network.name] : [])),
    learnt: rowsOf(arp)
      .filter((entry) => ports.has(textOf(entry.intf)) && !isSet(entry.permanent))
      .map((entry) => ({
        port: ports.get(textOf(entry.intf)),
        mac: parseMac(textOf(entry.mac)),
        ip: textOf(entry.ip),
      })),
  };
  return { items: [own], notes: gaps.notes, partial: gaps.partial };
}
