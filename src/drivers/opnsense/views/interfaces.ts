import { isIP } from 'node:net';
import type { Call } from '../../../model/call.ts';
import { GatewayError } from '../../../model/errors.ts';
import type { Network } from '../../../model/views.ts';
import type { Device } from '../device.ts';
import { isSet, itemsOf, numberIn, type Row, rowOf, rowsOf, textOf } from '../wire.ts';
import { uplinksAmong } from './uplinks.ts';

const VPN_DEVICE = /^(?:wg|ovpn|ipsec|enc|tun|tap|tailscale|zt|wt)/;

export interface Interface {
  network: Network;
  /** Such as `igb0` or `vlan01`. */
  device: string;
  /** The device that carries its VLAN. */
  parent?: string;
  up: boolean;
  /** The addresses of its gateways. */
  gateways: string[];
}

/** One row for each device, assigned or not. The first to ask in a call decides whether they come `withCounters`. */
export function interfaceRows(device: Device, call: Call, withCounters = false): Promise<Row[]> {
  return device.once('interfaces', call, async () => {
    const rows = await device.api.report(`interfaces/overview/interfaces_info${withCounters ? '/1' : ''}`, call);
    if (rows.length > 0) return rows;
    throw new GatewayError(
      'device_error',
      `${device.name} lists no device at all, as it does while its backend (configd) does not answer.`,
    );
  });
}

function addressesOf(row: Row): string[] {
  const { ipaddr, subnet } = rowOf(row.config);
  const live = [
    row.addr4,
    ...rowsOf(row.ipv4).map((ip) => ip.ipaddr),
    row.addr6,
    ...rowsOf(row.ipv6).map((ip) => ip.ipaddr),
  ];
  // A disabled interface has no live address, yet its subnet is taken.
  const stored = isIP(textOf(ipaddr)) ? [`${textOf(ipaddr)}/${textOf(subnet)}`] : [];
  return [...new Set([...stored, ...live.map(textOf)])].filter(
    (address) => address !== '' && !address.startsWith('fe80:'),
  );
}

/** The assigned interfaces. */
export async function interfacesOf(device: Device, call: Call): Promise<Interface[]> {
  const rows = (await interfaceRows(device, call)).filter(
    (row) => isSet(row.identifier) && row.identifier !== 'lo0' && !isSet(rowOf(row.config).virtual),
  );
  const isTunnel = (row: Row): boolean => VPN_DEVICE.test(textOf(row.device));
  const uplinks = await uplinksAmong(
    device,
    rows.filter((row) => !isTunnel(row)),
    call,
  );
  return rows.map((row) => ({
    network: {
      name: textOf(row.description),
      id: textOf(row.identifier),
      kind: isTunnel(row) ? 'vpn' : uplinks.has(row) ? 'wan' : 'lan',
      vlan: numberIn(row.vlan_tag),
      addresses: addressesOf(row),
      // The firewall goes by the presence of the node, while the overview's own flag is false for an empty one.
      disabled: !(isSet(row.enabled) || 'enable' in rowOf(row.config)) || undefined,
    },
    device: textOf(row.device),
    parent: textOf(rowOf(row.vlan).parent) || undefined,
    up: row.status === 'up' || row.status === 'associated',
    gateways: itemsOf(row.gateways),
  }));
}

export async function networksOf(device: Device, call: Call): Promise<Network[]> {
  return (await interfacesOf(device, call)).map(({ network }) => network);
}
