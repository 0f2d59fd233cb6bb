import { formatIp } from '../../../model/addresses.ts';
import type { Operation } from '../../../model/operations.ts';
import type { LocalNetwork } from '../../../model/site-objects.ts';
import type { Held, Update } from '../../../model/translators.ts';
import { type Fields, mapLeaves, type Value } from '../../../model/values.ts';
import { hasIpv6, rangesOf, within } from '../addressing.ts';
import { homeZone, isLocal, labelOf } from '../api/inventory.ts';
import { MDNS, sharesMdns } from '../catalogue/mdns.ts';
import { idOf, isBlank, items, record, records, text, texts } from '../json.ts';
import { isEnabled } from '../packet-model/reading.ts';
import { isNamedBy, networkOf } from '../views/networks.ts';
import { NETWORK } from '../writer/conduct/networks.ts';
import { conflict } from '../writer/planning.ts';
import { orderedWith } from '../writer/policy-order.ts';
import { fenceFor, fenceOf, gapsIn, isSamePart, isShielded, retitled } from './fence.ts';
import { blockAhead, type Firewall, readFirewall } from './firewall.ts';
import {
  deletions,
  heldAmong,
  type Kind,
  rowIds,
  setAmong,
  spell,
  stated,
  unlessEmpty,
  unsupported,
  updating,
} from './rows.ts';
import type { View } from './view.ts';

const LABEL = 'unifi-network';
const NEW_ID = 'the new network';
const HONEYPOT = 'network.honeypot';
const DNS_FIELDS = [1, 2, 3, 4].map((place) => `dhcpd_dns_${place}`);
const DELEGATED = { ipv6_interface_type: 'pd', ipv6_pd_auto_prefixid_enabled: true, ipv6_ra_enabled: true };
const OTHER = /^(?:dhcp_relay_enabled|dhcpd_(?:gateway|ntp|boot|wins)_enabled|dhcpguard_enabled|ip_aliases)$/;

function heldNetwork(row: Fields, firewall: Firewall, hasGateway: boolean, mdns: Fields): Held<LocalNetwork> {
  const network = networkOf(row);
  const { name, vlan } = network;
  const plain = { name, vlan, dns: [], isolated: false, guest: false, ipv6: false, mdns: false };
  const rows = rowIds(NETWORK, [row]);
  if (!hasGateway || !isLocal(row)) return { value: plain, rows, network };

  const [first, last] = network.dhcp?.split('-') ?? [];
  const guest = row.purpose === 'guest';
  const isolated = guest || row.network_isolation_enabled === true;
  const fence = fenceOf(row, firewall);
  const value = {
    ...plain,
    gateway: text(row.ip_subnet),
    dhcp: first && last ? { first, last } : undefined,
    dns: row.dhcpd_dns_enabled ? DNS_FIELDS.flatMap((field) => text(row[field]) ?? []) : [],
    isolated,
    guest,
    ipv6: row.ipv6_interface_type === 'pd',
    mdns: sharesMdns(mdns, idOf(row)),
  };
  const hasGap = fence.length > 0 && (!fence.every(isEnabled) || gapsIn(fence, row, firewall).length > 0);
  const other = [
    ...setAmong(row, OTHER),
    ...(value.ipv6 ? [] : setAmong(row, /^ipv6_interface_type$/)),
    ...['enabled', 'internet_access_enabled'].filter((field) => row[field] === false).map((field) => `${field}=false`),
    ...(row.gateway_type === 'switch' ? ['gateway_type=switch'] : []),
  ];
  return {
    value,
    rows: [...rows, ...rowIds(firewall.resource, fence)],
    network,
    other: unlessEmpty(other),
    fault:
      isolated && !guest && !isShielded(fence)
        ? "the gateway's login pages are open to it"
        : hasGap
          ? 'one of the rules that isolate it is missing or switched off'
          : undefined,
  };
}

function routedFields(value: LocalNetwork, update?: Update<LocalNetwork>): Fields {
  const { name, vlan, gateway, dhcp, dns, isolated, guest, ipv6, mdns } = value;
  if (dns.length > DNS_FIELDS.length) throw unsupported(`UniFi hands out at most ${DNS_FIELDS.length} DNS servers.`);
  const isolation = (): Fields => ({ network_isolation_enabled: isolated && !guest });
  const servers = (): Fields => Object.fromEntries(DNS_FIELDS.map((field, at) => [field, dns[at] ?? '']));
  return spell<LocalNetwork>(
    {
      name: () => ({ name }),
      guest: () => ({ purpose: guest ? 'guest' : 'corporate', ...isolation() }),
      vlan: () => (vlan ? { vlan } : { vlan_enabled: false }),
      gateway: () => ({ ip_subnet: gateway }),
      dhcp: () => ({ dhcpd_enabled: Boolean(dhcp), ...(dhcp && { dhcpd_start: dhcp.first, dhcpd_stop: dhcp.last }) }),
      dns: () => ({ dhcpd_dns_enabled: dns.length > 0, ...servers() }),
      isolated: isolation,
      ipv6: () => (ipv6 ? DELEGATED : update ? { ipv6_interface_type: 'none' } : {}),
      mdns: () => ({ mdns_enabled: mdns }),
    },
    update,
  );
}

/** Guests have a zone and rulesets of their own, in which the rules for the network so far would not hold. */
function requireUnnamed(row: Fields, fence: readonly Fields[], { rules }: Firewall): void {
  const idsIn = ({ source, destination, src_networkconf_id = '' }: Fields): Value[] => [
    src_networkconf_id,
    ...[source, destination].flatMap((side) => items(record(side).network_ids)),
  ];
  const naming = rules.filter(
    (rule) => !rule.predefined && !fence.includes(rule) && idsIn(rule).some((id) => isNamedBy(row, id)),
  );
  if (naming.length === 0) return;
  const names = [...new Set(naming.map((rule) => `"${labelOf(rule)}"`))].join(', ');
  throw conflict(`UniFi filters guests apart, so ${names} would stop holding. Remove those first, and add them again.`);
}

async function fencing(row: Fields, firewall: Firewall, view: View): Promise<Operation[]> {
  if (hasIpv6(row) && firewall.zones.length === 0)
    throw unsupported('legacy rules cannot keep an isolated network apart in IPv6. Move the site to zones first.');
  return fenceFor(row, firewall, await view.anyRows('network.route')).map((block) => blockAhead(block, firewall));
}

async function creation(value: LocalNetwork, firewall: Firewall, view: View): Promise<Operation[]> {
  const fields = { ...stated(routedFields(value)), dhcpd_enabled: Boolean(value.dhcp) };
  const blocks = value.isolated || value.guest ? await fencing({ ...fields, _id: NEW_ID }, firewall, view) : [];
  const linked = mapLeaves(blocks as Fields[], (leaf) => (leaf === NEW_ID ? { from_step: LABEL } : leaf));
  return [{ op: 'create', resource: NETWORK, fields, label: LABEL }, ...(linked as Operation[])];
}

/** A honeypot keeps its place in the subnet. */
async function movedHoneypots(row: Fields, gateway: string | undefined, view: View): Promise<Operation[]> {
  const [[old], [next]] = [rangesOf(row.ip_subnet), rangesOf(gateway)];
  const honeypots = (await view.anyRows(HONEYPOT)).filter(({ network_id }) => isNamedBy(row, network_id));
  return honeypots.flatMap((honeypot): Operation[] => {
    const [address] = rangesOf(honeypot.ip_address);
    if (!old || !next || address?.family !== 4 || within([next], [address])) return [];
    const moved = address.first - old.first + next.first;
    const fields = { network_id: idOf(row), ip_address: formatIp(4, moved) };
    const gone = deletions(rowIds(HONEYPOT, [honeypot]));
    return moved < next.last ? [...gone, { op: 'create', resource: HONEYPOT, fields }] : gone;
  });
}

/** The parts that stand stay where they are, and with them the exceptions that people have put ahead. */
function mending(row: Fields, fence: readonly Fields[], firewall: Firewall): Operation[] {
  const { resource, zones } = firewall;
  const gaps = gapsIn(fence, row, firewall);
  const spoilt = fence.filter((part) => gaps.some((gap) => isSamePart(part, gap)));
  const sound = fence.filter((part) => !spoilt.includes(part));
  const rest = without(spoilt, firewall);
  return [
    ...deletions(rowIds(resource, spoilt)),
    ...sound.flatMap((part) => (isEnabled(part) ? [] : updating(resource, idOf(part), { enabled: true }))),
    ...gaps.map((fields): Operation => {
      const next = sound.find((part) =>
        zones.length > 0 ? orderedWith(fields, part) : part.ruleset === fields.ruleset,
      );
      return next ? { op: 'create', resource, fields, before: idOf(next) } : blockAhead(fields, rest);
    }),
  ];
}

function without(gone: readonly Fields[], firewall: Firewall): Firewall {
  return { ...firewall, rules: firewall.rules.filter((rule) => !gone.includes(rule)) };
}

async function edits(
  value: LocalNetwork,
  update: Update<LocalNetwork>,
  firewall: Firewall,
  view: View,
): Promise<Operation[]> {
  const { held, changed } = update;
  const [row = {}] = heldAmong(firewall.networks, NETWORK, held);
  const fence = heldAmong(firewall.rules, firewall.resource, held);
  const fields = routedFields(value, update);
  const own = [
    ...updating(NETWORK, idOf(row), fields),
    ...(changed.has('gateway') ? await movedHoneypots(row, value.gateway, view) : []),
  ];
  if (changed.has('guest')) requireUnnamed(row, fence, firewall);
  if (changed.size === 0 && held.fault && fence.length > 0) return mending(row, fence, firewall);
  const isRebuilt = changed.has('isolated') || changed.has('guest') || (changed.size === 0 && held.fault);
  const home = changed.has('guest') && { firewall_zone_id: homeZone(fields, firewall.zones)?._id, edited: true };
  const isFenced = (value.isolated || value.guest) && (isRebuilt || changed.has('ipv6'));
  const blocks = isFenced ? await fencing({ ...row, ...fields, ...home }, without(fence, firewall), view) : [];
  if (!isRebuilt) {
    const renamed = changed.has('name') ? fence : [];
    return [...own, ...renamed.flatMap((part) => updating(firewall.resource, idOf(part), retitled(part, value.name)))];
  }
  return [...deletions(rowIds(firewall.resource, fence)), ...own, ...blocks];
}

/** What only serves the network goes with it, and what serves others too lets go of it. */
async function attachments(row: Fields, view: View): Promise<Operation[]> {
  const [FILTER, ROUTE] = ['network.content_filter', 'network.traffic_route'];
  const [honeypots = [], filters = [], routes = []] = await Promise.all(
    [HONEYPOT, FILTER, ROUTE].map((resource) => view.anyRows(resource)),
  );
  const isOurs = (id: Fields[string]): boolean => isNamedBy(row, id);
  const narrowed = (resource: string, user: Fields, field: string, rest: Value[]): Operation[] => {
    if (rest.length === items(user[field]).length) return [];
    return rest.length === 0 && isBlank(user.client_macs)
      ? deletions(rowIds(resource, [user]))
      : updating(resource, idOf(user), { [field]: rest });
  };
  const traps = honeypots.filter(({ network_id }) => isOurs(network_id));
  return [
    ...deletions(rowIds(HONEYPOT, traps)),
    ...filters.flatMap((filter) => {
      const rest = texts(filter.network_ids).filter((id) => !isOurs(id));
      return narrowed(FILTER, filter, 'network_ids', rest);
    }),
    ...routes.flatMap((route) => {
      const rest = records(route.target_devices).filter(({ network_id }) => !isOurs(network_id));
      return narrowed(ROUTE, route, 'target_devices', rest);
    }),
  ];
}

export const network: Kind<LocalNetwork> = {
  async read(view) {
    const [firewall, hasGateway, [mdns = {}]] = await Promise.all([
      readFirewall(view),
      view.hasGateway(),
      view.anyRows(MDNS.name),
    ]);
    const rows = firewall.networks.filter((row) => isLocal(row) || row.purpose === 'vlan-only');
    return { items: rows.map((row) => heldNetwork(row, firewall, hasGateway, mdns)) };
  },

  async write(value, view, update) {
    const { roles } = view.context;
    const { name, vlan } = value;
    const notes =
      !update && roles.includes('switch')
        ? ['UniFi ports carry the VLAN unless they are set to block all tagged VLANs.']
        : [];
    if (!roles.includes('router') || value.gateway === undefined) {
      const fields = spell<LocalNetwork>({ name: () => ({ name }), vlan: () => ({ vlan }) }, update);
      if (update) return { operations: updating(NETWORK, update.held.rows[0]?.id, fields) };
      return { operations: [{ op: 'create', resource: NETWORK, fields: { ...fields, purpose: 'vlan-only' } }], notes };
    }
    const [firewall] = await Promise.all([readFirewall(view), view.requireGateway('Routing a network')]);
    if (update && update.held.value.gateway === undefined)
      throw unsupported(`another router serves ${name}, and UniFi cannot take it over. Remove it, and make it anew.`);
    if (update) return { operations: await edits(value, update, firewall, view) };
    if (value.guest) notes.push('The guest portal applies to it, if that is on.');
    return { operations: await creation(value, firewall, view), notes };
  },

  async remove(held, view) {
    const [row = {}] = heldAmong(await view.rows(NETWORK), NETWORK, held);
    return { operations: [...(await attachments(row, view)), ...deletions(held.rows)] };
  },
};
