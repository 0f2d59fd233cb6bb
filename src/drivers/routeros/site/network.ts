import { subnetOf } from '../../../model/addresses.ts';
import { GatewayError } from '../../../model/errors.ts';
import type { Operation } from '../../../model/operations.ts';
import type { LocalNetwork } from '../../../model/site-objects.ts';
import type { Translator, Update, Writing } from '../../../model/translators.ts';
import type { Network } from '../../../model/views.ts';
import type { Proposal } from '../../../model/writer.ts';
import { resourceName } from '../menus/tree.ts';
import type { Row } from '../script/output.ts';
import { list } from '../script/queries.ts';
import { isEnabled, isSet, itemsOf, unmapped, withoutPrefixLength } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { actionOf, matchersOf } from '../views/rules.ts';
import { bridgeVlanRow, filtersVlans, listNamed, listsOf, wanInterfaces } from '../views/topology.ts';
import { admission, hasGap, isolation, lastRole, MDNS } from './isolation.ts';
import { heldNetwork, type Parts, partsOf } from './network-parts.ts';
import { create, entrancesOf, isOwn, remove, unsupported, update, wanMatchers } from './rows.ts';
import { type Build, parentOf, startFiltering, switching } from './switching.ts';
import { readSite, type Site } from './tables.ts';
import { keepingApart } from './wifi-settings.ts';

/** A longer comment is not taken for a name. */
const LONGEST_NAME = 32;
const BRIDGE_VLANS = 'interface.bridge.vlan';
const PREFIX_POOL = 'uplink';

export function slugOf(name: string): string | undefined {
  return name
    .toLowerCase()
    .normalize('NFKD')
    .match(/[a-z\d]+/g)
    ?.join('-')
    .slice(0, 24);
}

function requireFreeVlan(site: Site, parent: string, vlan: number): void {
  const routed = site.vlans.find((row) => row.interface === parent && row['vlan-id'] === `${vlan}`);
  const isNative = [...site.ports, ...site.bridges].some((row) => filtersVlans(site, parent) && row.pvid === `${vlan}`);
  if (routed ?? isNative)
    throw new GatewayError(
      'conflict',
      `VLAN ${vlan} is in use on ${parent}${routed ? `, by ${routed.name}` : ''}. Choose another id.`,
    );
}

function outboundNat(site: Site, { name, gateway = '' }: LocalNetwork, notes: string[]): Operation[] {
  const translating = site.nat.filter(
    (rule) => rule.chain === 'srcnat' && isEnabled(rule) && /^(?:masquerade|src-nat)$/.test(actionOf(rule)),
  );
  if (translating.length === 0)
    notes.push('This router translates no network, so the upstream one needs a route to the new subnet.');
  const leavesBy = (rule: Row, uplink: string): boolean =>
    (rule['out-interface'] ?? uplink) === uplink &&
    [undefined, ...listsOf(site, uplink)].includes(rule['out-interface-list']);
  const isGeneral = (rule: Row): boolean =>
    matchersOf(rule).every((field) => /^(?:out-interface(?:-list)?|ipsec-policy|to-addresses)$/.test(field));
  // A general rule for a tunnel or for one uplink does not serve the others.
  const isCovered = (uplink: string): boolean => translating.some((rule) => isGeneral(rule) && leavesBy(rule, uplink));
  const uplinks = wanInterfaces(site);
  if (translating.length === 0 || (translating.some(isGeneral) && uplinks.every(isCovered))) return [];
  return wanMatchers(site, 'out').map((wan) =>
    create('ip.firewall.nat', {
      chain: 'srcnat',
      action: 'masquerade',
      'src-address': subnetOf(gateway),
      ...wan,
      comment: name,
    }),
  );
}

function resolversOf(site: Site, { dns, gateway }: LocalNetwork): string[] {
  const [settings] = site.dns;
  if (dns.length > 0) return dns;
  if (isSet(settings, 'allow-remote-requests')) return [withoutPrefixLength(gateway)];
  return itemsOf(settings?.servers ?? settings?.['dynamic-servers'])
    .map(unmapped)
    .filter((server) => !server.includes(':'));
}

function dhcp(
  site: Site,
  network: LocalNetwork,
  { handle, pool, options, server }: Partial<Parts>,
  isChanged: (name: keyof LocalNetwork) => boolean,
): Operation[] {
  const { name, gateway = '', dhcp: range } = network;
  const addressing = { address: subnetOf(gateway), gateway: withoutPrefixLength(gateway) };
  const resolvers = { 'dns-server': resolversOf(site, network) };
  const ranges = range && `${range.first}-${range.last}`;
  const edits = update('ip.dhcp-server.network', options, {
    ...(isChanged('gateway') && addressing),
    ...((isChanged('gateway') || isChanged('dns')) && resolvers),
  });
  if (!isChanged('dhcp') && !(isChanged('dns') && !options)) return edits;
  if (!ranges) return [...edits, ...update('ip.dhcp-server', server, { disabled: true })];
  return [
    ...(pool ? update('ip.pool', pool, { ranges }) : [create('ip.pool', { name: handle, ranges })]),
    ...(options ? edits : [create('ip.dhcp-server.network', { ...addressing, ...resolvers, comment: name })]),
    ...(server
      ? update('ip.dhcp-server', server, { disabled: false, 'address-pool': pool?.name ?? handle })
      : [create('ip.dhcp-server', { name: handle, interface: handle, 'address-pool': handle })]),
  ];
}

function mdns(site: Site, handle: string, isOn: boolean): Operation[] {
  const repeated = itemsOf(site.dns[0]?.['mdns-repeat-ifaces']);
  if (repeated.includes(handle) === isOn) return [];
  if (!site.release.since('7.16'))
    throw unsupported(`repeating mDNS needs RouterOS 7.16, and this router runs ${site.release.version}.`);
  return update('ip.dns', site.dns[0], {
    'mdns-repeat-ifaces': isOn ? [...repeated, handle] : repeated.filter((name) => name !== handle),
  });
}

async function delegation(
  session: Session,
  site: Site,
  handle: string,
  context: Writing,
  notes: string[],
): Promise<Operation[]> {
  if (!site.families.includes('ipv6')) throw unsupported('this router runs without its IPv6 package.');
  const { clients } = await readSite(session, context, { clients: list('ipv6/dhcp-client', 'disabled') });
  const pool = clients.find((row) => isEnabled(row) && row.request?.includes('prefix'))?.['pool-name'];
  const [uplink] = wanInterfaces(site);
  if (!pool && !uplink) throw unsupported('this router has no uplink from which to ask for an IPv6 prefix.');
  if (!pool) notes.push(`It asks ${uplink}'s provider for an IPv6 prefix. The network has none until that gives one.`);
  return [
    ...(pool
      ? []
      : [
          create('ipv6.dhcp-client', {
            interface: uplink,
            request: 'prefix',
            'pool-name': PREFIX_POOL,
            'add-default-route': true,
          }),
        ]),
    create('ipv6.address', { address: '::1/64', 'from-pool': pool ?? PREFIX_POOL, interface: handle, advertise: true }),
  ];
}

async function make(session: Session, site: Site, network: LocalNetwork, context: Writing): Promise<Proposal> {
  const { name, vlan = 0, gateway } = network;
  const { trunks } = session.controller;
  const { roles } = context;
  const handle = [`vlan${vlan}`, slugOf(name)].filter(Boolean).join('-');
  const build: Build = { site, name, vlan, roles, parent: parentOf(site, trunks), trunks, notes: [] };
  const { parent, notes } = build;
  requireFreeVlan(site, parent, vlan);
  // An access point holds a VLAN only in its bridge's table.
  const isDormant = !gateway && !roles.includes('switch') && !filtersVlans(site, parent);
  const carrying = isDormant ? await startFiltering(session, build, context) : switching(build);
  if (!gateway) return { operations: carrying, notes };
  const operations = [
    ...carrying,
    create('interface.vlan', { name: handle, interface: parent, 'vlan-id': vlan, comment: name }),
    // The rules come before the address, so that it is never routed without them.
    ...(network.isolated ? isolation(site, network, handle) : admission(site, name, handle, notes)),
    create('ip.address', { address: gateway, interface: handle, comment: name }),
    ...dhcp(site, network, { handle }, () => true),
    ...outboundNat(site, network, notes),
    ...mdns(site, handle, network.mdns),
    ...(network.ipv6 ? await delegation(session, site, handle, context, notes) : []),
  ];
  return { operations, notes };
}

function renaming(site: Site, parts: Parts, network: LocalNetwork, was: string): Operation[] {
  const { name } = network;
  const own = site.interfaces.find((row) => row.name === parts.handle);
  const labelled = {
    [BRIDGE_VLANS]: parts.switched,
    'ip.address': parts.address,
    'ip.dhcp-server.network': parts.options,
  };
  if (!own && parts.switched?.['vlan-ids'] !== `${network.vlan}`)
    throw unsupported(`${was} shares its row of ${BRIDGE_VLANS} with other VLANs, so it has no name of its own.`);
  return [
    ...(parts.link
      ? update('interface.vlan', parts.link, { comment: name })
      : update('interface', own, { comment: name })),
    ...Object.entries(labelled).flatMap(([resource, row]) =>
      row?.comment === was || !own ? update(resource, row, { comment: name }) : [],
    ),
    ...parts.nat.flatMap((row) => (row.comment === was ? update('ip.firewall.nat', row, { comment: name }) : [])),
  ];
}

function retagging(
  site: Site,
  { link, switched, parent, points }: Parts,
  from: number | undefined,
  to: number,
): Operation[] {
  if (from === undefined)
    throw unsupported('an untagged network cannot be given a VLAN. Make a new one, and move its ports.');
  if (switched && switched['vlan-ids'] !== `${from}`)
    throw unsupported(`VLAN ${from} shares its row of ${BRIDGE_VLANS} with others. Part them first.`);
  if (bridgeVlanRow(site, parent, to))
    throw new GatewayError('conflict', `VLAN ${to} is in use on ${parent}. Choose another id.`);
  requireFreeVlan(site, parent, to);
  return [
    ...update(BRIDGE_VLANS, switched, { 'vlan-ids': to }),
    ...update('interface.vlan', link, { 'vlan-id': to }),
    ...site.ports
      .filter((row) => row.bridge === parent && row.pvid === `${from}` && isOwn(row))
      .flatMap((row) => update('interface.bridge.port', row, { pvid: to })),
    ...points.flatMap(({ path, row }) =>
      ['datapath.vlan-id', 'vlan-id'].flatMap((field) =>
        row[field] === `${from}` && isOwn(row) ? update(resourceName(path), row, { [field]: to }) : [],
      ),
    ),
  ];
}

function refencing(
  site: Site,
  parts: Parts,
  network: LocalNetwork,
  { changed }: Update<LocalNetwork>,
  notes: string[],
): Operation[] {
  const { handle, rules } = parts;
  const lifting = (some: Parts['rules']): Operation[] =>
    some.flatMap(({ family, row }) => remove(`${family}.firewall.filter`, [row]));
  if (changed.has('isolated') || (changed.size === 0 && network.isolated && hasGap(site, handle))) {
    const member = site.members.find((row) => row.interface === handle && row.list === listNamed(site, 'LAN'));
    return network.isolated
      ? [
          ...lifting(rules),
          ...isolation(
            site,
            network,
            handle,
            rules.map(({ row }) => row),
          ),
          ...remove('interface.list.member', [member]),
        ]
      : [...admission(site, network.name, handle, notes), ...lifting(rules)];
  }
  const last = rules.find(
    ({ row, family, role }) => family === 'ip' && row.chain === 'input' && role.startsWith('isolate'),
  )?.row;
  const isRelabelled = changed.has('name') || changed.has('guest');
  const staying = rules.filter(({ role }) => role !== 'mDNS' || network.mdns);
  return [
    ...lifting(rules.filter((rule) => !staying.includes(rule))),
    ...(last && changed.has('mdns') && network.mdns
      ? [
          create(
            'ip.firewall.filter',
            { chain: 'input', 'in-interface': handle, action: 'accept', ...MDNS, comment: `${network.name}: mDNS` },
            last['.id'],
          ),
        ]
      : []),
    ...staying.flatMap(({ family, row, role }) =>
      isRelabelled && role !== 'fence'
        ? update(`${family}.firewall.filter`, row, {
            comment: `${network.name}: ${role.startsWith('isolate') ? lastRole(network) : role}`,
          })
        : [],
    ),
  ];
}

async function edit(
  session: Session,
  site: Site,
  network: LocalNetwork,
  context: Writing,
  change: Update<LocalNetwork>,
): Promise<Proposal> {
  const { held, changed } = change;
  const parts = partsOf(site, held.network as Network);
  const { handle } = parts;
  const { gateway, vlan = 0 } = network;
  const notes: string[] = [];
  const switched = [
    ...(changed.has('name') ? renaming(site, parts, { ...network, vlan: held.value.vlan }, held.value.name) : []),
    ...(changed.has('vlan') ? retagging(site, parts, held.value.vlan, vlan) : []),
  ];
  if (!gateway) return { operations: switched };
  if (!parts.address) throw unsupported(`${held.value.name} has no address here. Remove it, and make it anew.`);
  if (entrancesOf(site, handle).length > 1 && (changed.has('gateway') || changed.has('isolated')))
    throw unsupported(
      `${held.value.name} shares its gateway with another router by VRRP. Change its subnet or isolation in both routers' own resources.`,
    );
  const operations = [
    ...switched,
    ...refencing(site, parts, network, change, notes),
    ...(changed.has('guest')
      ? parts.points
          .filter(({ row }) => isOwn(row))
          .flatMap((point) => update(resourceName(point.path), point.row, keepingApart(point, network.guest)))
      : []),
    ...update('ip.address', parts.address, { address: gateway }),
    ...parts.nat.flatMap((row) => update('ip.firewall.nat', row, { 'src-address': subnetOf(gateway) })),
    ...dhcp(site, network, parts, (name) => changed.has(name)),
    ...mdns(site, handle, network.mdns),
    ...(changed.has('ipv6')
      ? network.ipv6
        ? await delegation(session, site, handle, context, notes)
        : remove('ipv6.address', parts.prefixes)
      : []),
  ];
  if (changed.has('gateway'))
    notes.push('Its clients keep their old addresses until they renew their leases or reconnect.');
  return { operations, notes };
}

export function networkTranslator(session: Session): Translator<LocalNetwork> {
  return {
    async read(context) {
      const site = await readSite(session, context);
      const own = site.networks.filter(({ kind, id }) => kind === 'lan' && !site.vrrp.some(({ name }) => name === id));
      return { items: own.map((network) => heldNetwork(site, network)) };
    },
    async write(network, context, change) {
      if (
        (!change || change.changed.has('name')) &&
        (network.name.length > LONGEST_NAME || network.name.startsWith('defconf'))
      )
        throw new GatewayError(
          'invalid_input',
          `on RouterOS a network's name has at most ${LONGEST_NAME} characters, and does not start with defconf.`,
        );
      const site = await readSite(session, context);
      return change ? edit(session, site, network, context, change) : make(session, site, network, context);
    },
    async remove({ value: { name, vlan }, network }, context) {
      if (vlan === undefined)
        throw unsupported(`${name} is no VLAN but a bridge or port of the device. Change that in its own resource.`);
      const site = await readSite(session, context);
      const { handle, link, switched, server, pool, options, nat, address, rules } = partsOf(site, network as Network);
      const rest = itemsOf(switched?.['vlan-ids']).filter((id) => id !== `${vlan}`);
      const isPoolShared = site.servers.some((other) => other !== server && other['address-pool'] === pool?.name);
      // The writer removes whatever else hangs on the interface.
      const operations = [
        ...mdns(site, handle, false),
        ...remove('ip.firewall.nat', nat),
        ...remove('ip.dhcp-server', [server]),
        ...remove('ip.dhcp-server.network', [options]),
        ...remove('ip.pool', isPoolShared ? [] : [pool]),
        ...remove('ip.address', [address]),
        ...rules.toReversed().flatMap(({ family, row }) => remove(`${family}.firewall.filter`, [row])),
        ...remove('interface.vlan', [link]),
        ...(rest.length > 0
          ? update(BRIDGE_VLANS, switched, { 'vlan-ids': rest.join() })
          : remove(BRIDGE_VLANS, [switched])),
      ];
      return { operations };
    },
  };
}
