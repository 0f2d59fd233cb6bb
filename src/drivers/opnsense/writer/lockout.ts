// Whether an edit could cut the gateway's own way to the API.
import { isIP } from 'node:net';
import type { Call } from '../../../model/call.ts';
import { holdsReference } from '../../../model/operations.ts';
import type { Fields } from '../../../model/values.ts';
import { connectionEnds } from '../../shared/connection-ends.ts';
import { socketOf } from '../../shared/tls.ts';
import { contains, isInside } from '../addresses.ts';
import { Gaps } from '../api.ts';
import { rowsOfResource } from '../catalogue/lookup.ts';
import type { Device } from '../device.ts';
import { shapedParty } from '../meanings/rows.ts';
import { appliesOn, isEnabled, Names } from '../rule-matching.ts';
import { namesOfInterface } from '../views/rules.ts';
import { itemsOf, textOf } from '../wire.ts';
import { changesOnly, earlierOn, type Edit, isNew } from './edit.ts';
import { takesOverName } from './uses.ts';

/** Editing or deleting one of these may take away the address, route, tunnel or account that we come in by. */
const CARRIES_US =
  /^(?:interfaces|auth|wireguard|openvpn|ipsec|tailscale|netbird|zerotier|captiveportal|trust)\.|^firewall\.group|^ids\.settings/;
/** Even a new one of these may send our answers another way. */
const ROUTES_US =
  /^(?:routes|routing|quagga)\.|^firewall\.(?:one_to_one|npt)|^interfaces\.(?:vip|bridge|lagg|neighbor|gif|gre)|^captiveportal\.zone|^ipsec\.(?:connections\.child|vti|manual_spd)|^openvpn\.instances$|^core\.(?:tunables|hasync)|^trafficshaper\.rule|^ids\.user_rule/;
const ANSWERS_NAMES = /^(?:unbound|bind|dnscryptproxy)\.|^dnsmasq\.(?:host|domain|settings)|^system\.general/;

interface Path {
  port: number;
  /** Who is connected to the API, as the firewall sees it. Undefined when we may not be among them. */
  peers?: string[];
}

/** NAT may lie between us, so the state table is asked too. */
async function managementPath(device: Device, names: Names, call: Call): Promise<Path> {
  const { source: own, destination: address, port } = await connectionEnds(device.settings.url, device.settings.route);
  const dialled = isIP(address) ? [address] : (names.addresses('(self)') ?? []);
  const filter = { rowCount: 1000, searchPhrase: isIP(address) ? address : String(port) };
  const states =
    (await new Gaps().allow('states', device.api.search('diagnostics/firewall/query_states', call, filter))) ?? [];
  const seen = states
    .filter((state) => dialled.some((one) => contains(one, textOf(state.dst_addr))) && Number(state.dst_port) === port)
    .map((state) => textOf(state.src_addr));
  const isDirect = own && (own === address || names.networks.some((network) => isInside(network, own)));
  return { port, peers: isDirect ? [own] : seen.length > 0 ? [...new Set(seen)] : undefined };
}

function pathOf({ device, context }: Edit, names: Names): Promise<Path> {
  return device.once('management path', context, () => managementPath(device, names, context));
}

async function seesPeer(edit: Edit, rule: Fields, names: Names, peer: string, connection: Fields): Promise<boolean> {
  const { device, context } = edit;
  const flow = { ...connection, source_net: peer };
  if (!names.mayMeet({ ...rule, direction: 'in' }, flow)) return false;
  const home = names.networks.find((network) => isInside(network, peer));
  if (!home) return true;
  const groups = await new Gaps().allow('groups', namesOfInterface(device, home.id, context));
  const mayJoinGroup = earlierOn(context, 'firewall.group').length > 0 || holdsReference(rule.interface);
  if (groups && !mayJoinGroup && !appliesOn(rule, groups)) return false;
  const isAntiLockout = (other: Fields): boolean =>
    other.prio_group === '000005' &&
    other.action === 'pass' &&
    other.quick === true &&
    itemsOf(other.interface).includes(home.id) &&
    other.destination_port === connection.destination_port;
  return !(await rowsOfResource(device, 'firewall.filter', context)).some(isAntiLockout);
}

async function touchesUs(edit: Edit, rule: Fields): Promise<boolean> {
  if (!isEnabled(rule) || isNew(edit, rule.interface, 'interfaces.interface')) return false;
  if (holdsReference([rule.source_net ?? null, rule.destination_net ?? null])) return true;
  const names = await Names.of(edit.device, edit.context, edit.context.earlier);
  const { port } = socketOf(edit.device.settings.url);
  const connection = { protocol: 'TCP', destination_net: '(self)', destination_port: String(port) };
  if (!names.mayMeet({ ...rule, direction: 'in' }, connection)) return false;
  const { peers } = await pathOf(edit, names);
  if (!peers) return true;
  return (await Promise.all(peers.map((peer) => seesPeer(edit, rule, names, peer, connection)))).includes(true);
}

async function ruleMayLockOut(edit: Edit): Promise<boolean> {
  const { op, before, after } = edit;
  const stops = (rule: Fields): boolean => rule.action !== 'pass' || Boolean(rule.gateway);
  if (op !== 'create' && !before) return true;
  if (before && !stops(before) && (await touchesUs(edit, before))) return true;
  return op !== 'delete' && stops(after) && touchesUs(edit, after);
}

function forwardTouchesUs(edit: Edit, forward: Fields): Promise<boolean> {
  const ends = ['source', 'destination'].flatMap((end) => [
    [`${end}_net`, forward[`${end}.network`]],
    [`${end}_not`, forward[`${end}.not`]],
  ]);
  return touchesUs(edit, {
    ...forward,
    ...(Object.fromEntries(ends) as Fields),
    destination_port: forward['destination.port'],
  });
}

/** A new forward may take our connection elsewhere, and an old one may be what brings it in. */
async function forwardMayLockOut(edit: Edit): Promise<boolean> {
  const { op, before, after } = edit;
  if (op !== 'create' && (!before || (await forwardTouchesUs(edit, before)))) return true;
  return op !== 'delete' && forwardTouchesUs(edit, after);
}

/** The firewall would send its answers to us into the new interface or tunnel. */
async function takesOurAddress(edit: Edit, subnets: readonly string[]): Promise<boolean> {
  const { peers } = await pathOf(edit, await Names.of(edit.device, edit.context));
  return !peers || peers.some((peer) => subnets.some((subnet) => contains(subnet, peer)));
}

/** We may find the firewall by a name that it answers itself. */
function mayHideOurName({ device, resource, before, after }: Edit): boolean {
  const { host } = socketOf(device.settings.url);
  if (isIP(host) || !ANSWERS_NAMES.test(resource.name)) return false;
  if (!/\.(?:host|host_override|host_alias|dnsbl)$/.test(resource.name)) return true;
  return [before ?? {}, after]
    .flatMap((row) => [row.hostname ?? row.host ?? row.domain, row.aliases, row.cnames, row.wildcards, row.blocklists])
    .flatMap(itemsOf)
    .some((name) => name === '*' || `.${host}.`.includes(`.${name.toLowerCase()}.`));
}

async function aliasMayLockOut(edit: Edit): Promise<boolean> {
  const { before, after } = edit;
  if (!before) return true;
  const names = await Names.of(edit.device, edit.context, edit.context.earlier);
  const { port, peers } = await pathOf(edit, names);
  if (after.type === 'port') {
    const holdsPort = ({ content }: Fields): boolean =>
      names.ports(content).some(([first, last]) => first <= port && port <= last);
    return holdsPort(before) !== holdsPort(after) || before.enabled !== after.enabled;
  }
  const [was, becomes] = [before, after].map((alias) => names.aliasAddresses(alias));
  if (!peers || !was || !becomes) return true;
  const holds = (blocks: string[], address: string): boolean => blocks.some((block) => contains(block, address));
  return [...peers, ...(names.addresses('(self)') ?? [])].some(
    (address) => holds(was, address) !== holds(becomes, address),
  );
}

export async function mayLockOut(edit: Edit): Promise<boolean> {
  const { op, resource, after } = edit;
  const { name } = resource;
  if (name === 'firewall.alias' && (await takesOverName(edit))) return true;
  if (
    op === 'update' &&
    changesOnly(edit, [
      'description',
      'descr',
      'categories',
      'category',
      'log',
      ...(name === 'firewall.alias' ? ['name'] : []),
      ...(name === 'trafficshaper.rule' ? ['sequence'] : []),
    ])
  )
    return false;
  if (name === 'firewall.filter') return ruleMayLockOut(edit);
  if (name === 'firewall.d_nat') return forwardMayLockOut(edit);
  if (name === 'firewall.alias') return op === 'update' && aliasMayLockOut(edit);
  // The device deletes no VLAN that is assigned.
  if (name === 'interfaces.vlan') return op === 'update';
  if (name === 'trafficshaper.rule' && /^[\d.]+(?:\/32)?$/.test(shapedParty(after)))
    return takesOurAddress(edit, [shapedParty(after)]);
  if (name === 'interfaces.interface' && op === 'create') {
    if (!isNew(edit, after.if, 'interfaces.vlan', 'vlanif') || after.gateway || after.ipaddr === 'dhcp') return true;
    return takesOurAddress(edit, [`${textOf(after.ipaddr)}/${textOf(after.subnet)}`]);
  }
  if (/^wireguard\.(?:client|server)$/.test(name) && op === 'create')
    return takesOurAddress(edit, itemsOf(after.tunneladdress));
  return mayHideOurName(edit) || ROUTES_US.test(name) || (op !== 'create' && CARRIES_US.test(name));
}
