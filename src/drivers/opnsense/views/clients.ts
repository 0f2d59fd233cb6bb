import { parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type { Client, Listing } from '../../../model/views.ts';
import { mergeClients, type Sighting } from '../../shared/client-table.ts';
import { withoutPrefix } from '../addresses.ts';
import { Gaps, ifPresent } from '../api.ts';
import type { Device } from '../device.ts';
import { isSet, numberIn, type Row, rowsOf, textOf } from '../wire.ts';
import { type DhcpServer, dnsmasqServer, iscLeases, keaServer } from './dhcp.ts';
import { interfacesOf } from './interfaces.ts';

/** Starts the name of the alias through which `block_client` blocks one MAC address. */
export const BLOCK_ALIAS_PREFIX = 'gw_block_';

function reservations(server: DhcpServer | undefined): Sighting[] {
  if (!server?.enabled) return [];
  return server.reservations.flatMap(({ macs, ips, name }) =>
    macs.map((mac) => ({ mac, ip: ips[0], name, reserved: ips.length > 0 || undefined })),
  );
}

function isCurrent(lease: Row): boolean {
  const expires = numberIn(lease.expire) ?? 0;
  // Kea counts its states from 0, which is assigned; ISC names them.
  return ['', '0', 'active'].includes(textOf(lease.state)) && (expires === 0 || expires * 1000 > Date.now());
}

function fromLease(lease: Row): Sighting {
  const name = textOf(lease.hostname).replace(/^\*$|\.$/, '');
  return {
    mac: textOf(lease.hwaddr ?? lease.mac),
    ip: textOf(lease.address),
    name,
    leased: true,
    reserved: lease.type === 'static' || undefined,
  };
}

function fromBlockRule(rule: Row): Sighting[] {
  const source = textOf(rule.source_net);
  const isBlock =
    isSet(rule.enabled) && !rule.sched && rule.action === 'block' && source.startsWith(BLOCK_ALIAS_PREFIX);
  return isBlock ? [{ mac: source.slice(BLOCK_ALIAS_PREFIX.length), blocked: true }] : [];
}

/** From host discovery, which older releases lack and which a key need not be allowed. */
async function dates({ api }: Device, call: Call): Promise<Sighting[]> {
  const hosts = await new Gaps().allow('dates', api.search('hostdiscovery/service/search', call));
  return (hosts ?? []).map((host) => ({
    mac: textOf(host.ether_address),
    firstSeen: Date.parse(textOf(host.first_seen)),
    lastSeen: Date.parse(textOf(host.last_seen)),
  }));
}

export async function clients(device: Device, call: Call, withDates = false): Promise<Listing<Client>> {
  const { api } = device;
  const gaps = new Gaps();
  const extras = new Gaps();
  const served = async (name: string, server: Promise<DhcpServer>, path: string): Promise<Sighting[]> => {
    const settings = await gaps.allow(`${name} reservations`, server);
    if (settings?.enabled === false) return [];
    const leases = (await gaps.allow(`${name} leases`, api.search(path, call))) ?? [];
    return [...reservations(settings), ...leases.filter(isCurrent).map(fromLease)];
  };
  const [interfaces = [], arp, ndp, dnsmasq, kea, isc = [], blocks = [], seen] = await Promise.all([
    extras.allow('network names', interfacesOf(device, call)),
    gaps.allow('the ARP table', api.get('diagnostics/interface/get_arp', call)),
    extras.allow('IPv6 neighbours', ifPresent(api.get('diagnostics/interface/get_ndp', call))),
    served('dnsmasq', dnsmasqServer(device, call), 'dnsmasq/leases/search'),
    served('Kea', keaServer(device, call), 'kea/leases4/search'),
    gaps.allow('ISC leases', iscLeases(device, call)),
    extras.allow('blocks', api.search('firewall/filter/search_rule', call, { searchPhrase: BLOCK_ALIAS_PREFIX })),
    withDates ? dates(device, call) : [],
  ]);
  if (gaps.first && arp === undefined && dnsmasq.length + kea.length + isc.length === 0) throw gaps.first;

  const networkOf = new Map(interfaces.map((known) => [known.device, known.network.name]));
  const ownIps = new Set(interfaces.flatMap(({ network }) => network.addresses.map(withoutPrefix)));
  const neighbours = [...rowsOf(arp), ...rowsOf(ndp)]
    .filter((entry) => !ownIps.has(textOf(entry.ip)) && !textOf(entry.ip).startsWith('fe80:'))
    .map((entry) => ({
      mac: textOf(entry.mac),
      ip: textOf(entry.ip),
      network: networkOf.get(textOf(entry.intf)) ?? (textOf(entry.intf_description) || undefined),
      // A static entry says nothing about whether the host is there.
      online: isSet(entry.permanent) ? undefined : !isSet(entry.expired),
    }));
  const sightings = [
    ...neighbours,
    ...dnsmasq,
    ...kea,
    ...isc.filter(isCurrent).map(fromLease),
    ...blocks.flatMap(fromBlockRule),
  ];
  // Host discovery also lists the provider's side, and whatever has ever passed by.
  const listed = new Set(seen.length > 0 ? sightings.map(({ mac }) => parseMac(mac)) : []);
  const items = mergeClients(
    [...sightings, ...seen.filter(({ mac }) => listed.has(parseMac(mac)))],
    interfaces.map(({ network }) => network),
  );
  return { items, notes: [...gaps.notes, ...extras.notes], partial: gaps.partial };
}
