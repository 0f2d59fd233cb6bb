// Finds the rules that rows make together. The rows of one rule share its name, action and service.
import { hasCode } from '../../../../model/errors.ts';
import type { Party } from '../../../../model/flows.ts';
import type { Rule } from '../../../../model/site-objects.ts';
import type { Held } from '../../../../model/translators.ts';
import type { Fields } from '../../../../model/values.ts';
import { hasIpv6 } from '../../addressing.ts';
import { isLocal, zoneKey } from '../../api/inventory.ts';
import { numeric, text } from '../../json.ts';
import { isEnabled } from '../../packet-model/reading.ts';
import { isScheduled, timesOf, windowOf } from '../../schedules.ts';
import { distinct, groupsOf, rowIds, setAmong, unlessEmpty } from '../rows.ts';
import { type Dialect, REPLIES, type Side, type Stated, type StatedSide } from './dialect.ts';
import { type End, partyOf, type Surroundings } from './places.ts';

const ENDS = ['from', 'to'] as const;

interface Entry extends Record<End, StatedSide> {
  row: Fields;
  stated: Stated;
}

/** The rows that see the packets between two ends. */
export function crossings(dialect: Dialect, from: readonly Side[], to: readonly Side[], template: Fields): Fields[] {
  const fit = (a: Side, b: Side): boolean => !a.family || !b.family || a.family === b.family;
  return distinct(from.flatMap((a) => to.flatMap((b) => (fit(a, b) ? dialect.cross(a, b, template) : []))));
}

/** Rows that list addresses make one rule only where each sender is paired with each receiver of its family. */
function wholeRules(entries: Entry[], dialect: Dialect): Entry[][] {
  const listed = (entry: Entry, end: End): string => entry[end].matcher.addresses?.join() ?? '';
  const isWhole = groupsOf(entries, ({ row }) => dialect.familyOf(row) ?? 0).every((some) => {
    const count = (...ends: End[]): number =>
      new Set(some.map((one) => ends.map((end) => listed(one, end)).join(' '))).size;
    return count('from', 'to') === count('from') * count('to');
  });
  return isWhole ? [entries] : groupsOf(entries, (entry) => listed(entry, 'from'));
}

function groupEntries(entries: readonly Entry[], dialect: Dialect): Entry[][] {
  const keyOf = ({ row, stated, from, to }: Entry): unknown => [
    text(row.name) ?? row._id,
    stated,
    [from, to].map(({ matcher, other }) => [matcher.networkId, matcher.groupId, Boolean(matcher.addresses), other]),
    isScheduled(row) && !windowOf(row) ? row.schedule : isScheduled(row),
  ];
  return groupsOf(entries, keyOf).flatMap((group) => (group.length > 1 ? wholeRules(group, dialect) : [group]));
}

/** In an order that agrees with each list's own, as far as one does. */
function ordered(groups: readonly Entry[][], entries: readonly Entry[], dialect: Dialect): Entry[][] {
  const groupOf = new Map(groups.flatMap((group) => group.map((entry) => [entry, group] as const)));
  const lists = groupsOf(entries, ({ row }) => dialect.listOf(row));
  const previous = new Map(lists.flatMap((list) => list.map((entry, at) => [entry, list[at - 1]] as const)));
  const [seen, result] = [new Set<Entry[]>(), [] as Entry[][]];
  const visit = (entry: Entry | undefined): void => {
    const group = entry && groupOf.get(entry);
    if (!group || seen.has(group)) return;
    seen.add(group);
    for (const own of group) visit(previous.get(own));
    result.push(group);
  };
  for (const entry of lists.flat()) visit(entry);
  return result;
}

/** Undefined where no such rule could be written now. */
function wantedRows(parties: Record<End, Party>, dialect: Dialect): Fields[] | undefined {
  try {
    const [from = [], to = []] = ENDS.map((end) => dialect.sidesOf(parties[end], { end, allows: true }));
    return crossings(dialect, from, to, {});
  } catch (error) {
    if (hasCode(error, 'unsupported', 'invalid_input', 'not_found')) return undefined;
    throw error;
  }
}

interface ReadEnd {
  party: Party;
  places: string[];
  /** What it matches, where the party may say more or less. */
  label?: string;
  other: string[];
}

function readEnd(entries: readonly Entry[], end: End, dialect: Dialect, site: Surroundings): ReadEnd {
  const sides = entries.map((entry) => entry[end]);
  const places = [...new Set(sides.map(({ place }) => place))];
  const { matcher = {}, other = [] } = sides[0] ?? {};
  const addresses = [...new Set(sides.flatMap((side) => side.matcher.addresses ?? []))];
  const party = partyOf({ ...matcher, addresses }, site);
  if (party) return { party, places, other };
  const gone = matcher.networkId ?? matcher.groupId;
  const open = dialect.openEnd(places, end);
  if (gone) return { ...open, places, label: `${gone} (deleted)`, other: [`${end}=${gone}`] };
  return other.length > 0 ? { ...open, places, label: other.join(' '), other } : { ...open, places, other };
}

function heldRule(entries: Entry[], replies: Fields[], dialect: Dialect, site: Surroundings): Held<Rule> {
  const rows = entries.map(({ row }) => row);
  const [{ row: first, stated }] = entries as [Entry];
  const ends = { from: readEnd(entries, 'from', dialect, site), to: readEnd(entries, 'to', dialect, site) };
  const wanted = wantedRows({ from: ends.from.party, to: ends.to.party }, dialect) ?? [];
  const other = [...stated.other, ...ends.from.other, ...ends.to.other];
  const shown: Fields = {};
  // What `other` says of a zone that holds just one network, or of IPv4.
  let harmless = 0;
  let fault = rows.some(isEnabled) && ![...rows, ...replies].every(isEnabled) ? 'a part is switched off' : undefined;
  for (const end of ENDS) {
    const { party, places, label, other: settings } = ends[end];
    const lacking = distinct(wanted.map((row) => dialect.sideIn(row, end).place)).filter(
      (one) => !places.includes(one),
    );
    // A rule for everyone that only lacks zones which people made is older than those.
    const isNewer = (id: string): boolean => site.zones.some((zone) => zone._id === id && !zoneKey(zone));
    if (party.kind === 'any' && places.length > 2 && lacking.length > 0 && lacking.every(isNewer)) {
      fault = `it does not hold for the ${dialect.openEnd(lacking, end).label}`;
    } else if (label && (lacking.length > 0 || settings.length > 0 || party.kind === 'network')) {
      shown[end] = label;
      if (settings.length === 0) other.push(`${end}=${label}`);
      if (settings.length + lacking.length === 0 && party.kind === 'network') harmless++;
    } else if (lacking.length > 0) other.push(`only in ${distinct(rows.map((row) => dialect.listOf(row))).join(', ')}`);
  }
  const [family, ...families] = distinct(rows.map((row) => dialect.familyOf(row) ?? 0));
  const wantsBoth = wanted.some((row) => dialect.familyOf(row) !== family);
  const hasBoth = site.networks.some((network) => isLocal(network) && hasIpv6(network));
  if (family && families.length === 0 && wantsBoth && (hasBoth || family === 6)) other.push(`only IPv${family}`);
  if (other.includes('only IPv4')) harmless++;
  const schedule = timesOf(rows);
  if (isScheduled(first) && !schedule) other.push(...setAmong(first, /^schedule$/));
  if (rows.some(({ hits }) => hits !== undefined))
    shown.hits = rows.reduce((sum, { hits }) => sum + (numeric(hits) ?? 0), 0);
  const { action, protocol, ports, portGroup } = stated;
  return {
    value: {
      description: text(first.name) ?? '',
      action,
      from: ends.from.party,
      to: ends.to.party,
      protocol,
      ports,
      portGroup,
      schedule,
      log: rows.some(({ logging }) => logging === true),
      enabled: rows.some(isEnabled),
    },
    rows: rowIds(site.resource, [...rows, ...replies]),
    other: unlessEmpty(distinct(other)),
    isFaithful: harmless === other.length,
    lacksIpv6: other.includes('only IPv4'),
    shown,
    fault,
  };
}

export function readRules(rows: readonly Fields[], dialect: Dialect, site: Surroundings): Held<Rule>[] {
  const all = rows.map((row): Entry => {
    const [from, to] = [dialect.sideIn(row, 'from'), dialect.sideIn(row, 'to')];
    return { row, stated: dialect.stated(row), from, to };
  });
  const mayAnswer = ({ row }: Entry): boolean => dialect.isReply(row) && Boolean(text(row.name)?.endsWith(REPLIES));
  const allows = all.filter((entry) => entry.stated.action === 'allow' && !mayAnswer(entry));
  const owners = new Map(
    all.filter(mayAnswer).map((reply) => {
      const same = (a: StatedSide, b: StatedSide): boolean => JSON.stringify(a.matcher) === JSON.stringify(b.matcher);
      const mirrored = allows.filter(({ from, to }) => same(from, reply.to) && same(to, reply.from));
      const isNamesake = ({ row }: Entry): boolean => `${text(row.name)}${REPLIES}` === reply.row.name;
      // After the allow was renamed in UniFi, only its ends tell.
      return [reply, mirrored.find(isNamesake) ?? allows.find(isNamesake) ?? mirrored[0]] as const;
    }),
  );
  const entries = all.filter((entry) => !owners.get(entry));
  return ordered(groupEntries(entries, dialect), entries, dialect).map((group) => {
    const replies = [...owners].flatMap(([reply, owner]) => (owner && group.includes(owner) ? [reply.row] : []));
    return heldRule(group, replies, dialect, site);
  });
}
