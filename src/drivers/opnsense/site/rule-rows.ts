// One rule is the product of its sources, destinations and services, with a row for each that has a family.
import { parseCidr } from '../../../model/addresses.ts';
import type { Rule } from '../../../model/site-objects.ts';
import type { Held } from '../../../model/translators.ts';
import type { Fields } from '../../../model/values.ts';
import type { Network } from '../../../model/views.ts';
import { itemsOf, textOf } from '../wire.ts';
import { sourceOf, spokenAt } from './parties.ts';
import { distinct, groupedBy, idsOf, otherOf, portRange, portText } from './rows.ts';
import type { Timing } from './schedules.ts';
import { RULES } from './tables.ts';

export const PROTOCOLS = { tcp: 'TCP', udp: 'UDP', tcp_udp: 'TCP/UDP', icmp: 'ICMP', any: 'any' } as const;

const MATCHERS = {
  sources: ['interface', 'interfacenot', 'direction', 'source_net', 'source_not'],
  destinations: ['destination_net', 'destination_not'],
  services: ['protocol', 'destination_port'],
};
const SET_BY_FIREWALL = ['id', 'sequence', 'sort_order', 'prio_group', 'packets'];
const VARYING = [...Object.values(MATCHERS).flat(), 'ipprotocol', ...SET_BY_FIREWALL];
const KNOWN = `${VARYING.join(' ')} action log sched quick statetype`;
const LEGACY = 'it is a legacy rule, which the API cannot change. Migrate it under Firewall: Rules, or edit it there';

export type Factors = Record<keyof typeof MATCHERS, Fields[]>;

export function protocolOf(row: Fields): Rule['protocol'] | undefined {
  const name = textOf(row.protocol).toUpperCase().replace('IPV6-ICMP', 'ICMP') || 'ANY';
  return (Object.keys(PROTOCOLS) as Rule['protocol'][]).find((known) => PROTOCOLS[known].toUpperCase() === name);
}

export function servicesOf({ protocol, ports, portGroup }: Rule): Fields[] {
  const words = portGroup ? [portGroup] : ports.map((range) => portText(range));
  return (words.length > 0 ? words : [null]).map((port) => ({ protocol: PROTOCOLS[protocol], destination_port: port }));
}

export function factorsOf(rows: readonly Fields[]): Factors {
  const plain = rows.map((row): Fields => (protocolOf(row) === 'icmp' ? { ...row, protocol: PROTOCOLS.icmp } : row));
  const pick = (names: readonly string[]): Fields[] =>
    distinct(plain.map((row) => Object.fromEntries(names.map((name) => [name, row[name] ?? null]))));
  return {
    sources: pick(MATCHERS.sources),
    destinations: pick(MATCHERS.destinations),
    services: pick(MATCHERS.services),
  };
}

/** What a row has besides its matchers, which a further row of its rule gets too. */
export function optionsOf(row: Fields): Fields {
  return Object.fromEntries(Object.entries(row).filter(([name]) => !VARYING.includes(name)));
}

function literalFamilies({ source_net, destination_net }: Fields): string[] {
  const literals = [source_net, destination_net].flatMap(itemsOf).flatMap((word) => parseCidr(word) ?? []);
  return distinct(literals.map(({ family }) => (family === 4 ? 'inet' : 'inet6')));
}

/** The one family to which the rows are limited, though they name no address of it. */
export function onlyFamily(rows: readonly Fields[]): string | undefined {
  const open = rows.filter((row) => literalFamilies(row).length === 0);
  const [family, ...more] = distinct(open.map(({ ipprotocol }) => textOf(ipprotocol)));
  return more.length > 0 || family === 'inet46' ? undefined : family;
}

export function product({ sources, destinations, services }: Factors, family?: string): Fields[] {
  const matches = sources.flatMap((source) =>
    destinations.flatMap((destination) => services.map((service) => ({ ...source, ...destination, ...service }))),
  );
  return matches.flatMap((match) => {
    const [named, ...rivals] = literalFamilies(match);
    if (rivals.length > 0) return [];
    const isIcmp = match.protocol === PROTOCOLS.icmp;
    const one = named ?? family;
    return (one ? [one] : isIcmp ? ['inet', 'inet6'] : ['inet46']).map((ipprotocol) => ({
      ...match,
      ipprotocol,
      ...(isIcmp && ipprotocol === 'inet6' && { protocol: 'IPV6-ICMP' }),
    }));
  });
}

function isOneRule(rows: readonly Fields[]): boolean {
  const factors = factorsOf(rows);
  const flows = (some: readonly Fields[]): number =>
    distinct(some.map((row) => [row.source_net, row.destination_net, row.destination_port ?? null])).length;
  const areLiteral = (field: string): boolean => {
    const words = distinct(rows.map((row) => itemsOf(row[field]).join()));
    return words.length === 1 || words.every((word) => parseCidr(word));
  };
  return (
    distinct(rows.map((row) => [protocolOf(row) ?? row.protocol, row.source_not, row.destination_not])).length === 1 &&
    ['source_net', 'destination_net'].every(areLiteral) &&
    (factors.services.length === 1 || rows.every((row) => portRange(textOf(row.destination_port)))) &&
    flows(product(factors)) === flows(rows)
  );
}

/** The rows of each rule, in the order of their first ones. */
export function rulesAmong(rows: readonly Fields[]): [Fields, ...Fields[]][] {
  const sorted = (row: Fields): unknown =>
    Object.entries(optionsOf(row))
      .filter(([, value]) => value !== false)
      .sort(([a], [b]) => (a < b ? -1 : 1));
  const places = new Map(rows.map((row, index) => [row, index]));
  return groupedBy(rows, (row) => (row.description ? sorted(row) : row.id))
    .flatMap((group) => (group.length === 1 || isOneRule(group) ? [group] : group.map((row): [Fields] => [row])))
    .sort(([a], [b]) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
}

export function heldRule(
  rows: readonly [Fields, ...Fields[]],
  networks: readonly Network[],
  timing: Timing,
): Held<Rule> {
  const [row] = rows;
  const [from, to] = [sourceOf(rows, networks), spokenAt('destination', rows, networks)];
  const protocol = protocolOf(row);
  const words = distinct(rows.map(({ destination_port }) => textOf(destination_port)).filter(Boolean));
  const ports = words.flatMap((word) => portRange(word) ?? []);
  const [family, direction] = [onlyFamily(rows), textOf(row.direction) || 'in'];
  const counted = rows.filter(({ packets }) => packets !== undefined);
  const other = otherOf(rows, KNOWN, [
    from.inexact !== undefined && `source_net=${from.inexact}`,
    to.inexact !== undefined && `destination_net=${to.inexact}`,
    protocol === undefined && `protocol=${textOf(row.protocol)}`,
    family !== undefined && `ipprotocol=${family}`,
    direction !== (from.party.kind === 'device' ? 'out' : 'in') && `direction=${direction}`,
    row.quick === false && 'quick=0',
    !textOf(row.statetype ?? 'keep').startsWith('keep') && `statetype=${textOf(row.statetype)}`,
    timing.other,
  ]);
  return {
    value: {
      description: textOf(row.description),
      action: row.action === 'block' || row.action === 'reject' ? row.action : 'allow',
      from: from.party,
      to: to.party,
      protocol: protocol ?? 'any',
      ports,
      portGroup: ports.length === 0 ? words[0] : undefined,
      schedule: timing.schedule,
      log: row.log === true,
      enabled: row.enabled !== false,
    },
    rows: [...timing.rows, ...idsOf(RULES, rows)],
    other,
    isFaithful: family === 'inet' && other?.length === 1,
    lacksIpv6: family === 'inet',
    isFactory: textOf(row.description).startsWith('Default allow LAN') && itemsOf(row.interface).join() === 'lan',
    shown: {
      ...(from.inexact && { from: from.inexact }),
      ...(to.inexact && { to: to.inexact }),
      ...(!protocol && { protocol: textOf(row.protocol).toLowerCase() }),
      ...(counted.length > 0 && { hits: counted.reduce((sum, { packets }) => sum + Number(packets), 0) }),
    },
    readOnly: row.read_only ? LEGACY : undefined,
  };
}
