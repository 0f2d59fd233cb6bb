// Pairs two routers' networks and gives one the other's IPv4 addresses, so that only their rules can differ.
import type { AddressTest, PacketModel, PacketRule } from '../model/packets.ts';
import { layoutOf, type Link } from './engine/layout.ts';
import { addressSpan, FAMILIES, formatAddress, formatSpan, UNICAST } from './sets/addresses.ts';
import { intersect, overlaps, type Ranges, sizeOf, spansOf, subtract, unite } from './sets/ranges.ts';

/** Two blocks of one size that do not overlap, by their first addresses. */
interface Swap {
  a: number;
  b: number;
  size: number;
}

function shifted(set: Ranges, by: number): Ranges {
  return set.map((point) => Number(point) + by);
}

function swapSet({ a, b, size }: Swap, set: Ranges): Ranges {
  const [first, second] = [
    [a, a + size],
    [b, b + size],
  ];
  return unite(
    subtract(set, unite(first, second)),
    shifted(intersect(set, first), b - a),
    shifted(intersect(set, second), a - b),
  );
}

function swapList(swap: Swap, texts: readonly string[]): string[] {
  return texts.flatMap((text) => {
    const span = addressSpan(text);
    return typeof span?.[0] === 'number' ? spansOf(swapSet(swap, span)).map(formatSpan) : text;
  });
}

/** An address with a prefix length keeps that. */
function swapHost(swap: Swap, text: string): string {
  const [address = '', length] = text.split('/');
  const span = addressSpan(address);
  if (typeof span?.[0] !== 'number') return text;
  return [formatAddress(swapSet(swap, span)[0] ?? 0), length].filter(Boolean).join('/');
}

function swapRule(swap: Swap, { match, action, ...rest }: PacketRule): PacketRule {
  const tests = (all?: AddressTest[]): AddressTest[] | undefined =>
    all?.map((test) => ({ ...test, addresses: test.addresses && swapList(swap, test.addresses) }));
  const translates = 'addresses' in action && Array.isArray(action.addresses);
  return {
    ...rest,
    match: { ...match, source: tests(match.source), destination: tests(match.destination) },
    action: translates ? { ...action, addresses: swapList(swap, action.addresses as string[]) } : action,
  };
}

function mapValues<Item>(all: Record<string, Item>, change: (item: Item) => Item): Record<string, Item> {
  return Object.fromEntries(Object.entries(all).map(([key, item]) => [key, change(item)]));
}

/** Each address of one block takes the place of its counterpart in the other, in every rule, group and route. */
function swapped(model: PacketModel, swap: Swap): PacketModel {
  const isWithin = (text: string): boolean => {
    const [start = 0, end = Infinity] = addressSpan(text) ?? [];
    return Number(end) - Number(start) <= swap.size;
  };
  return {
    ...model,
    aliases: undefined,
    interfaces: model.interfaces.map((link) => ({
      ...link,
      addresses: link.addresses.map((address) => swapHost(swap, address)),
      peers: link.peers && swapList(swap, link.peers),
    })),
    routes: model.routes.map((route) => ({
      ...route,
      destination: isWithin(route.destination) ? swapHost(swap, route.destination) : route.destination,
    })),
    groups: mapValues(model.groups, (group) => ({
      ...group,
      members: swapList(swap, group.members),
      except: group.except && swapList(swap, group.except),
    })),
    chains: mapValues(model.chains, (rules) => rules.map((rule) => swapRule(swap, rule))),
  };
}

export type Pair = [Link, Link];

export function localLinks(model: PacketModel): Link[] {
  return layoutOf(model).links.filter(({ kind, hosts }) => kind !== 'wan' && overlaps(hosts, UNICAST));
}

function firstSubnet({ subnets }: Link): [start: number, end: number] | undefined {
  return subnets.find(([start]) => typeof start === 'number') as [number, number] | undefined;
}

/** By name; then by subnet; then the one tunnel or the one network that each has left. */
export function pairsOf(first: PacketModel, second: PacketModel): Pair[] {
  let [ours, theirs] = [localLinks(first), localLinks(second)];
  const isAlone = (link: Link, among: Link[]): boolean =>
    among.every((other) => other === link || (other.kind === 'vpn') !== (link.kind === 'vpn'));
  const tests: ((a: Link, b: Link) => boolean)[] = [
    (a, b) => a.name.toLowerCase() === b.name.toLowerCase(),
    (a, b) => overlaps(intersect(unite(...a.subnets), UNICAST), unite(...b.subnets)),
    (a, b) => a.kind === b.kind && isAlone(a, ours) && isAlone(b, theirs),
  ];
  const pairs: Pair[] = [];
  for (const fits of tests) {
    for (const a of ours) {
      const b = theirs.find((other) => fits(a, other));
      if (!b) continue;
      pairs.push([a, b]);
      [ours, theirs] = [ours.filter((one) => one !== a), theirs.filter((one) => one !== b)];
    }
  }
  return pairs;
}

/** The second model with the first one's subnets, router addresses and uplink address. */
export function aligned(first: PacketModel, second: PacketModel, pairs: readonly Pair[]): PacketModel {
  const [uplink, other] = [first, second].map((model) =>
    layoutOf(model).links.find(({ kind, own }) => kind === 'wan' && overlaps(own, FAMILIES[4])),
  );
  let model = second;
  for (const [ours, { id }] of [...pairs, ...(uplink && other ? [[uplink, other] as Pair] : [])]) {
    const theirs = (): Link => layoutOf(model).links.find((link) => link.id === id) as Link;
    const [own, subnet] = [firstSubnet(ours), firstSubnet(theirs())];
    if (!own || !subnet) continue;
    if (own[0] !== subnet[0] && sizeOf(own) === sizeOf(subnet))
      model = swapped(model, { a: own[0], b: subnet[0], size: sizeOf(own) });
    const [a, b] = [ours, theirs()].map((link) => Number(link.own[0])) as [number, number];
    if (a !== b && (ours.kind === 'wan' || sizeOf(own) === sizeOf(subnet))) model = swapped(model, { a, b, size: 1 });
  }
  return model;
}
