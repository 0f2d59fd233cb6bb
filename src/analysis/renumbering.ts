// The same device with other IPv4 addresses, so that two sites that differ only in their numbers compare as equal.
import type { AddressTest, PacketModel, PacketRule } from '../model/packets.ts';
import { addressSpan, formatAddress, formatSpan } from './sets/addresses.ts';
import { intersect, type Ranges, spansOf, subtract, unite } from './sets/ranges.ts';

/** Two blocks of one size that do not overlap, by their first addresses. */
export interface Swap {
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
export function swapped(model: PacketModel, swap: Swap): PacketModel {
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
