// The rows that make a network, found from its interface.
import { subnetOf } from '../../../model/addresses.ts';
import type { LocalNetwork } from '../../../model/site-objects.ts';
import type { Held } from '../../../model/translators.ts';
import { isGuest } from '../../../model/untrusted.ts';
import type { Network } from '../../../model/views.ts';
import type { Row } from '../script/output.ts';
import { isEnabled, isOff, isSet, itemsOf, unmapped, withoutPrefixLength } from '../script/rows.ts';
import { type AccessPoint, accessPoints, bridgeVlanRow } from '../views/topology.ts';
import { hasGap, isFenced, isolationRole } from './isolation.ts';
import { entrancesOf, holds, isOwn, rowIds } from './rows.ts';
import type { Family, Site } from './tables.ts';

export interface Parts {
  handle: string;
  /** The bridge or port that its VLAN runs on. */
  parent: string;
  link?: Row;
  switched?: Row;
  address?: Row;
  prefixes: Row[];
  server?: Row;
  pool?: Row;
  options?: Row;
  nat: Row[];
  rules: { family: Family; row: Row; role: string }[];
  points: AccessPoint[];
}

export function partsOf(site: Site, { id: handle, vlan }: Network): Parts {
  const link = site.vlans.find(({ name }) => name === handle);
  const parent = link?.interface ?? handle.replace(/:\d+$/, '');
  const address = site.addresses.find((row) => row.interface === handle && isEnabled(row));
  const server = site.servers.find((row) => row.interface === handle);
  const options = site.dhcpNetworks.find((row) => address?.address && row.address === subnetOf(address.address));
  return {
    handle,
    parent,
    link,
    switched: vlan === undefined ? undefined : bridgeVlanRow(site, parent, vlan),
    address,
    prefixes: site.addresses6.filter((row) => row.interface === handle && row['from-pool'] && isOwn(row)),
    server,
    pool: site.pools.find(({ name }) => name === server?.['address-pool']),
    options,
    nat: site.nat.filter(
      (row) =>
        row.chain === 'srcnat' &&
        !row['dst-address'] &&
        address?.address &&
        row['src-address'] === subnetOf(address.address),
    ),
    rules: site.families.flatMap((family) =>
      site[family].flatMap((row) => {
        const role = row['in-interface'] === handle && isolationRole(site, row);
        return role ? { family, row, role } : [];
      }),
    ),
    points: accessPoints(site).filter((point) => vlan !== undefined && point.vlan === vlan),
  };
}

export function keepsClientsApart({ row }: AccessPoint): boolean {
  return isSet(row, 'datapath.client-isolation') || isOff(row, 'default-forwarding');
}

export function heldNetwork(site: Site, network: Network): Held<LocalNetwork> {
  const { handle, link, switched, address, prefixes, server, pool, options, nat, rules, points } = partsOf(
    site,
    network,
  );
  const gateway = address?.address;
  const ranges = server && isEnabled(server) ? itemsOf(pool?.ranges) : [];
  const [first = '', last = first] = ranges[0]?.split('-') ?? [];
  const dns = itemsOf(options?.['dns-server']).map(unmapped);
  const isolated = isFenced(site, handle, 'forward');
  const roles = rules.map(({ role }) => role);
  const isForGuests =
    roles.includes('isolate guests') ||
    (points.length > 0 && points.every(keepsClientsApart)) ||
    (roles.includes('fence') && isGuest(network));
  const others = {
    'further addresses': site.addresses.filter((row) => row.interface === handle && isEnabled(row)).length > 1,
    'a gateway shared by VRRP': entrancesOf(site, handle).length > 1,
    'further DHCP ranges': ranges.length > 1,
    'DHCP without a pool': server !== undefined && isEnabled(server) && ranges.length === 0,
    "no rule of its own keeps it from the router's services": isolated && !isFenced(site, handle, 'input'),
  };
  return {
    value: {
      name: network.name,
      vlan: network.vlan,
      gateway,
      dhcp: first && !first.includes('/') ? { first, last } : undefined,
      dns: dns.join() === withoutPrefixLength(gateway) ? [] : dns,
      isolated,
      guest: isolated && isForGuests,
      ipv6: prefixes.some(isEnabled),
      mdns: itemsOf(site.dns[0]?.['mdns-repeat-ifaces']).includes(handle),
    },
    network,
    rows: [
      ...rowIds('interface.bridge.vlan', [switched]),
      ...rowIds('interface.vlan', [link]),
      ...rules.flatMap(({ family, row }) => rowIds(`${family}.firewall.filter`, [row])),
      ...rowIds('ip.address', [address]),
      ...rowIds('ip.pool', [pool]),
      ...rowIds('ip.dhcp-server.network', [options]),
      ...rowIds('ip.dhcp-server', [server]),
      ...rowIds('ip.firewall.nat', nat),
    ],
    other: Object.entries(others).flatMap(([what, is]) => (is ? what : [])),
    fault:
      first && gateway && !holds(gateway, first)
        ? `its DHCP pool ${ranges[0]} lies outside its subnet`
        : isolated && hasGap(site, handle)
          ? 'one of the rules that isolate it is missing or switched off'
          : undefined,
  };
}
