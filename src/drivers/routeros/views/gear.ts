import { parseIp, parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { Gear, Listing, Peer } from '../../../model/views.ts';
import type { Row } from '../script/output.ts';
import { settings } from '../script/queries.ts';
import { isEnabled, isSet, itemsOf, withoutPrefixLength } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { capabilitiesOf, CLIENT_TABLES } from './clients.ts';
import { readWhatThereIs } from './partial.ts';
import { isRouter, UPLINK_TABLES, wanInterfaces } from './topology.ts';

function kindOf(neighbour: Row): Gear['kind'] {
  const capabilities = neighbour['system-caps-enabled'] ?? '';
  if (capabilities.includes('wlan-ap')) return 'access_point';
  return capabilities.includes('router') ? 'router' : capabilities.includes('bridge') ? 'switch' : 'other';
}

export async function gear(session: Session, call: Call): Promise<Listing<Gear>> {
  const { arp, hosts, discovered, vlans } = CLIENT_TABLES;
  const queries = { ...UPLINK_TABLES, arp, hosts, discovered, vlans, resource: settings('system/resource') };
  const { tables, notes, partial } = await readWhatThereIs(session, queries, ['interfaces', 'addresses'], call);
  const uplinks = wanInterfaces(tables);
  const macOf = (row: Row): string | undefined => parseMac(row['mac-address'] ?? '');
  const carriers = new Map(tables.vlans.map((row) => [row.name, row.interface]));
  const switched = new Map(
    tables.hosts.filter((row) => !isSet(row, 'local')).map((row) => [macOf(row), row['on-interface'] ?? row.interface]),
  );
  // A bridge or a VLAN is no port: the bridge's table has the one behind it.
  const peerOf = (row: Row): Peer => {
    const [seenOn] = itemsOf(row.interface);
    const port = switched.get(macOf(row)) ?? carriers.get(seenOn) ?? seenOn;
    return { port, mac: macOf(row), ip: parseIp(row.address ?? '') };
  };
  const isLocal = (row: Row): boolean => !itemsOf(row.interface).some((name) => uplinks.includes(name));
  const radios = tables.interfaces.filter((row) => /^(?:wifi|wlan)/.test(row.type ?? '') && isEnabled(row));
  const own: Gear = {
    kind: isRouter(tables) ? 'router' : radios.length > 0 ? 'access_point' : 'switch',
    model: tables.resource[0]?.['board-name'],
    macs: tables.interfaces.flatMap((row) => (row.type === 'loopback' ? [] : (macOf(row) ?? []))),
    ips: tables.addresses
      .filter((row) => isEnabled(row) && isLocal(row))
      .map((row) => withoutPrefixLength(row.address)),
    up: true,
    uplinks,
    neighbours: tables.discovered
      .filter((row) => isLocal(row) && /bridge|wlan-ap|router/.test(capabilitiesOf(row)))
      .map((row) => ({ ...peerOf(row), name: row.identity, kind: kindOf(row), model: row.board })),
    learnt: [...[...switched].map(([mac, port]) => ({ mac, port })), ...tables.arp.filter(isLocal).map(peerOf)],
  };
  return { items: [own], notes, partial };
}
