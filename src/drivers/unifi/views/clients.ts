import { parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { Fields, Value } from '../../../model/values.ts';
import type { Client, Listing } from '../../../model/views.ts';
import { mergeClients, type Sighting } from '../../shared/client-table.ts';
import { networkFinder } from '../addressing.ts';
import { findByMac, labelOf, readKnownClients, readNetworks } from '../api/inventory.ts';
import { Parts } from '../api/parts.ts';
import { ifSupported } from '../api/refusal.ts';
import type { Site } from '../api/site.ts';
import { numeric, text, texts } from '../json.ts';
import { percent, radioName } from './health.ts';
import { networkOf } from './networks.ts';

/** Device names by MAC address and network names by id. */
type Names = Map<unknown, string>;

function edgeOf(station: Fields, names: Names): string | undefined {
  // A wireless client also carries the switch port of its access point, which is an uplink.
  const wireless = !station.is_wired && station.ap_mac;
  const mac = text(wireless ? station.ap_mac : station.sw_mac);
  const device = mac && (names.get(mac) ?? mac);
  return device && !wireless && station.sw_port ? `${device} port ${text(station.sw_port)}` : device;
}

function lastEdgeOf(user: Fields, names: Names): string | undefined {
  const [mac, port] = [user.last_uplink_mac, user.last_uplink_remote_port];
  return edgeOf({ is_wired: user.is_wired, ap_mac: mac, sw_mac: mac, sw_port: port }, names);
}

function epochMs(seconds: Value | undefined): number {
  return (numeric(seconds) ?? 0) * 1000;
}

function retriesOf(station: Fields): number | undefined {
  return percent(numeric(station.tx_retries) ?? 0, numeric(station.wifi_tx_attempts) ?? 0);
}

function connected(station: Fields, names: Names): Sighting[] {
  const mac = text(station.mac) ?? '';
  const seen: Sighting = {
    mac,
    name: text(station.name) ?? text(station.hostname),
    ip: text(station.ip),
    network: names.get(station.network_id) ?? text(station.network),
    via: edgeOf(station, names),
    ssid: station.is_wired ? undefined : text(station.essid),
    signal: station.is_wired ? undefined : numeric(station.signal),
    radio: station.is_wired ? undefined : radioName(names.get(station.ap_mac), station),
    retryPercent: station.is_wired ? undefined : retriesOf(station),
    firstSeen: epochMs(station.first_seen),
    online: true,
    reserved: station.use_fixedip === true || undefined,
  };
  return [seen, ...texts(station.ipv6_addresses).map((ip) => ({ mac, ip }))];
}

function known(user: Fields, names: Names, networkAt: ReturnType<typeof networkFinder>): Sighting {
  // fixed_ip lingers after a reservation ends.
  const reserved = user.use_fixedip === true;
  return {
    mac: text(user.mac) ?? '',
    name: text(user.name) ?? text(user.hostname),
    ip: reserved ? text(user.fixed_ip) : undefined,
    network: names.get(
      (reserved && user.network_id) || user.last_connection_network_id || networkAt(user.last_ip)?._id,
    ),
    firstSeen: epochMs(user.first_seen),
    lastSeen: epochMs(user.last_seen),
    lastVia: lastEdgeOf(user, names),
    online: false,
    reserved: reserved || undefined,
    blocked: user.blocked === true || undefined,
  };
}

async function table(site: Site, name: 'sta' | 'user', mac: string | undefined, call: Call): Promise<Listing<Fields>> {
  if (!mac)
    return name === 'user' ? readKnownClients(site, call) : { items: await site.list('classic', 'stat/sta', call) };
  const row = await findByMac(site, name, mac, call);
  return { items: row ? [row] : [] };
}

export async function clients(site: Site, call: Call, search?: string): Promise<Listing<Client>> {
  const mac = search ? parseMac(search) : undefined;
  const parts = new Parts(call);
  const [stations, users = { items: [], partial: true }, networks = [], devices] = await Promise.all([
    // Without these, every client would pass for offline.
    parts.need(table(site, 'sta', mac, call)),
    parts.read('Reservations, blocks and past clients', table(site, 'user', mac, call)),
    parts.read("The networks' names", readNetworks(site, call)),
    parts.read("The devices' names", ifSupported(site.list('classic', 'stat/device-basic', call))),
  ]);
  const names: Names = new Map();
  for (const row of [...networks, ...(devices ?? [])]) {
    for (const key of [row._id, row.legacy_id, row.mac]) if (key) names.set(key, labelOf(row));
  }

  const networkAt = networkFinder(networks);
  const all = mergeClients(
    [
      ...stations.items.flatMap((station) => connected(station, names)),
      ...users.items.map((user) => known(user, names, networkAt)),
    ],
    networks.filter((row) => row.purpose !== 'wan').map(networkOf),
  );
  const items = search ? all : all.filter((client) => client.online || client.reserved || client.blocked);
  const notes = [...(users.notes ?? []), ...parts.notes];
  if (items.length < all.length) {
    notes.push(`Past clients that are offline (${all.length - items.length}) show only when a query matches them.`);
  }
  return { items, notes, partial: users.partial };
}
