import { parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { Fields } from '../../../model/values.ts';
import type { Gear, Listing, Peer } from '../../../model/views.ts';
import { isGateway, isUp, labelOf } from '../api/inventory.ts';
import { Parts } from '../api/parts.ts';
import type { Site } from '../api/site.ts';
import { record, records, text } from '../json.ts';
import { unusedWans } from './health.ts';
import { readDevices, wansOf } from './status.ts';

function macOf(value: Fields[string]): string | undefined {
  return parseMac(text(value) ?? '');
}

function portOf(index: Fields[string]): string | undefined {
  return index ? `port ${text(index)}` : undefined;
}

function parentOf(device: Fields): Gear['parent'] {
  // An offline device has only its last uplink.
  const uplink = { ...record(device.last_uplink), ...record(device.uplink) };
  const own = uplink.port_idx ?? records(device.port_table).find((port) => port.is_uplink)?.port_idx;
  const isMeshed = uplink.type === 'wireless';
  return {
    mac: macOf(uplink.uplink_mac),
    port: isMeshed ? undefined : portOf(own),
    remotePort: isMeshed ? 'mesh' : portOf(uplink.uplink_remote_port),
  };
}

function gearOf(device: Fields, stations: readonly Peer[]): Gear {
  const routes = isGateway(device);
  const unused = routes ? unusedWans(device, {}) : [];
  const ips = routes ? records(device.network_table).map(({ ip }) => ip) : [device.ip];
  return {
    name: labelOf(device),
    kind: routes ? 'router' : device.type === 'usw' ? 'switch' : device.radio_table ? 'access_point' : 'other',
    model: text(device.model),
    macs: [device, ...records(device.ethernet_table)].flatMap(({ mac }) => macOf(mac) ?? []),
    ips: ips.flatMap((ip) => text(ip) ?? []),
    up: isUp(device),
    uplinks: routes ? wansOf(device, {}, {}).flatMap(({ name }) => (unused.includes(name) ? [] : name)) : undefined,
    parent: routes ? undefined : parentOf(device),
    learnt: [
      ...stations,
      ...records(device.lldp_table).map((row) => ({ port: portOf(row.local_port_idx), mac: macOf(row.chassis_id) })),
    ],
  };
}

export async function gear(site: Site, call: Call): Promise<Listing<Gear>> {
  const parts = new Parts(call);
  const [devices, stations = []] = await Promise.all([
    parts.need(readDevices(site, call)),
    parts.read('The connected clients', site.list('classic', 'stat/sta', call)),
  ]);
  const hanging = new Map<unknown, Peer[]>(devices.map(({ mac }) => [mac, []]));
  for (const { mac, ip, is_wired, ap_mac, sw_mac, sw_port } of stations) {
    const isWireless = !is_wired && ap_mac;
    const port = isWireless ? undefined : portOf(sw_port);
    hanging.get(isWireless ? ap_mac : sw_mac)?.push({ port, mac: macOf(mac), ip: text(ip) });
  }
  return parts.complete({ items: devices.map((device) => gearOf(device, hanging.get(device.mac) ?? [])) });
}
