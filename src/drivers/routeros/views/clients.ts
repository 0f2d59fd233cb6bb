import type { Call } from '../../../model/call.ts';
import type { Client, Listing } from '../../../model/views.ts';
import { mergeClients, type Sighting } from '../../shared/client-table.ts';
import type { Row } from '../script/output.ts';
import { list, type Query } from '../script/queries.ts';
import { isEnabled, isOff, isSet, itemsOf, numberOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { parseDuration } from '../menus/durations.ts';
import { redactConsoleText } from '../menus/secrets.ts';
import { networksOf } from './networks.ts';
import { readWhatThereIs } from './partial.ts';
import { blockedMac } from './rules.ts';
import {
  accessPoints,
  ESSENTIAL_TABLES,
  NETWORK_TABLES,
  taggedPorts,
  type Topology,
  wanInterfaces,
} from './topology.ts';

export const REGISTRATION_TABLES = {
  onWifi: list('interface/wifi/registration-table'),
  onWifiwave2: list('interface/wifiwave2/registration-table'),
  onWireless: list('interface/wireless/registration-table'),
  onCaps: list('caps-man/registration-table'),
} satisfies Record<string, Query>;

export const CLIENT_TABLES = {
  ...NETWORK_TABLES,
  ...REGISTRATION_TABLES,
  leases: list('ip/dhcp-server/lease', 'disabled', 'dynamic'),
  arp: list('ip/arp', 'dynamic', 'complete'),
  neighbours6: list('ipv6/neighbor'),
  hosts: list('interface/bridge/host', 'local', 'dynamic'),
  discovered: list('ip/neighbor'),
  macRules: { ...list('ip/firewall/filter', 'disabled'), where: 'src-mac-address~":"' },
} satisfies Record<string, Query>;

export const ESSENTIAL_CLIENT_TABLES = [...ESSENTIAL_TABLES, 'leases', 'arp'] as const;

type Tables = Record<keyof typeof CLIENT_TABLES, Row[]>;
type NetworkOf = (name: string | undefined) => string | undefined;

export function registrations(tables: Record<keyof typeof REGISTRATION_TABLES, Row[]>): Row[] {
  return [...tables.onWifi, ...tables.onWifiwave2, ...tables.onWireless, ...tables.onCaps];
}

export function signalOf(row: Row): number | undefined {
  return numberOf(row.signal ?? row['signal-strength'] ?? row['rx-signal']);
}

/** Only the legacy driver counts frames as sent by the radio, repeats included. */
export function retriesOf(row: Row): number | undefined {
  const [frames = 0, sent = 0] = [row.frames, row['hw-frames']].map(numberOf);
  return frames > 0 && sent >= frames ? Math.round((1 - frames / sent) * 100) : undefined;
}

function onAir(tables: Tables): Sighting[] {
  const points = new Map(accessPoints(tables).map((point) => [point.name, point]));
  return registrations(tables).map((row) => ({
    mac: row['mac-address'] ?? '',
    via: row.interface,
    ssid: row.ssid ?? points.get(row.interface ?? '')?.ssid,
    // An access list or a passphrase of its own may put a client in another VLAN than its SSID's.
    vlan: numberOf(row['vlan-id']),
    signal: signalOf(row),
    retryPercent: retriesOf(row),
    online: true,
  }));
}

function leased({ leases, servers }: Tables, networkOf: NetworkOf): Sighting[] {
  const interfaceOf = new Map(servers.map((server) => [server.name, server.interface]));
  // A client may hold leases on several servers. The one in use says where it is.
  const inUseFirst = leases.toSorted((a, b) => Number(b.status === 'bound') - Number(a.status === 'bound'));
  return inUseFirst.filter(isEnabled).map((row) => ({
    mac: row['active-mac-address'] ?? row['mac-address'] ?? '',
    ip: row['active-address'] ?? (/^[\d.]+$/.test(row.address ?? '') ? row.address : undefined),
    name: redactConsoleText(row.comment ?? row['host-name'] ?? ''),
    network: networkOf(interfaceOf.get(row['active-server'] ?? row.server)),
    reserved: !isSet(row, 'dynamic') || undefined,
    blocked: isSet(row, 'block-access') || undefined,
    leased: row.status === 'bound',
    // When it last spoke to the DHCP server, or `never`.
    lastSeen: Date.now() - (parseDuration(row['last-seen']) ?? Number.NaN),
    online: false,
  }));
}

function resolved(tables: Tables, networkOf: NetworkOf): Sighting[] {
  const wans = wanInterfaces(tables);
  // Earlier versions have no status, and keep the MAC address of a host that has gone.
  const isAnswered = (row: Row): boolean =>
    row.status === undefined
      ? !(isSet(row, 'dynamic') && isOff(row, 'complete'))
      : !/^(?:failed|incomplete|noarp)$/.test(row.status);
  return [...tables.arp, ...tables.neighbours6]
    .filter((row) => isAnswered(row) && !wans.includes(row.interface ?? ''))
    .map((row) => ({
      mac: row['mac-address'] ?? '',
      ip: /^fe80:/i.test(row.address ?? '') ? undefined : row.address,
      network: networkOf(row.interface),
      online: row.dynamic !== 'false',
    }));
}

/** Phones and computers announce themselves too, and a phone says that it bridges. */
export function capabilitiesOf(neighbour: Row): string {
  const capabilities = neighbour['system-caps-enabled'] ?? (neighbour.platform === 'MikroTik' ? 'bridge' : '');
  return capabilities.includes('telephone') ? '' : capabilities;
}

/** Ports behind which another switch or access point lies. */
function uplinksOf(topology: Topology, discovered: Row[]): Set<string> {
  const uplinks = taggedPorts(topology);
  for (const neighbour of discovered) {
    const [port] = itemsOf(neighbour.interface);
    if (port && /bridge|wlan-ap/.test(capabilitiesOf(neighbour))) uplinks.add(port);
  }
  return uplinks;
}

function switched(tables: Tables, networkOf: NetworkOf, stated: readonly string[]): Sighting[] {
  const uplinks = uplinksOf(tables, tables.discovered);
  const untaggedVlan = new Map(tables.bridges.map((bridge) => [bridge.name, bridge.pvid ?? '1']));
  return tables.hosts
    .filter((row) => !isSet(row, 'local'))
    .map((row) => {
      const port = row['on-interface'] ?? row.interface ?? '';
      const isUntagged = row.vid === untaggedVlan.get(row.bridge);
      return {
        mac: row['mac-address'] ?? '',
        via: uplinks.has(port) || stated.includes(port) ? undefined : port,
        vlan: isUntagged ? undefined : numberOf(row.vid),
        network: isUntagged ? networkOf(row.bridge) : undefined,
        online: row.dynamic !== 'false',
      };
    });
}

export async function readClients(session: Session, call: Call): Promise<Listing<Client>> {
  const { tables, notes, partial } = await readWhatThereIs(session, CLIENT_TABLES, ESSENTIAL_CLIENT_TABLES, call);
  return { items: clientsOf(session, tables), notes, partial };
}

export function clientsOf(session: Session, tables: Tables): Client[] {
  const networks = networksOf(tables);
  const names = new Map<string | undefined, string>(networks.map((network) => [network.id, network.name]));
  const networkOf: NetworkOf = (name) => names.get(name);
  const sightings = [
    ...onAir(tables),
    ...leased(tables, networkOf),
    ...resolved(tables, networkOf),
    ...switched(tables, networkOf, session.controller.trunks ?? []),
    ...tables.macRules.map((rule) => ({ mac: blockedMac(rule) ?? '', blocked: true })),
  ];
  // A switch or an access point has its router in its tables, and that is no client.
  const gateways = new Set(tables.defaultRoutes.filter(isEnabled).map(({ gateway }) => gateway?.split('%')[0]));
  return mergeClients(sightings, networks).filter(
    (client) => client.leased || client.reserved || client.blocked || !client.ips.some((ip) => gateways.has(ip)),
  );
}
