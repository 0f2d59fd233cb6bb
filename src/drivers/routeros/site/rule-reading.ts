// Filter rows as rules. One rule takes a row for each family, address, protocol and span of time.
import type { Party } from '../../../model/flows.ts';
import type { Rule } from '../../../model/site-objects.ts';
import type { Held } from '../../../model/translators.ts';
import type { Listing } from '../../../model/views.ts';
import { scheduleOfTimes } from '../menus/times.ts';
import { portsOf } from '../packet-model/matchers.ts';
import type { Row } from '../script/output.ts';
import { idOf, isEnabled, isSet } from '../script/rows.ts';
import { actionOf, matchersOf } from '../views/rules.ts';
import { blockedClient } from './client-block.ts';
import { admitsForward } from './forward.ts';
import { isolationRole } from './isolation.ts';
import { groupedBy, isOwn, stated } from './rows.ts';
import { END_MATCHERS, type Groups, joined, partOf, partyOf } from './rule-ends.ts';
import { bypassesFasttrack } from './speed-limit.ts';
import type { Family, Site } from './tables.ts';

export const ACTIONS = { allow: 'accept', block: 'drop', reject: 'reject' } as const;
/** A block has this where it stands above the rule that lets replies through. */
export const NOT_REPLIES = '!established,related';
export const ASPECTS = { ...END_MATCHERS, protocol: ['protocol'], schedule: ['time'] } as const;

const EXPRESSED = new Set<string>([...Object.values(ASPECTS).flat(), 'dst-port']);
const PROTOCOLS = new Map<string | undefined, Rule['protocol']>([
  [undefined, 'any'],
  ['tcp', 'tcp'],
  ['udp', 'udp'],
  ['icmp', 'icmp'],
  ['icmpv6', 'icmp'],
]);

interface Line {
  row: Row;
  family: Family;
  ends: ReturnType<typeof partyOf>[];
}

export function otherMatchers(row: Row): string[] {
  return matchersOf(row).filter(
    (name) => !EXPRESSED.has(name) && !(name === 'connection-state' && row[name] === NOT_REPLIES),
  );
}

function protocolOf(lines: readonly Line[]): Rule['protocol'] | undefined {
  const [first, ...others] = new Set(lines.map(({ row }) => PROTOCOLS.get(row.protocol)));
  return others.length === 0 ? first : /^(?:tcp,udp|udp,tcp)$/.test([first, ...others].join()) ? 'tcp_udp' : undefined;
}

/** Each family has every combination, and no more. */
function isOneRule(lines: readonly Line[]): boolean {
  const count = (rows: readonly Line[], names: readonly string[]): number =>
    groupedBy(rows, ({ row }) => names.map((name) => row[name])).length;
  const families = groupedBy(lines, ({ family }) => family);
  return (
    protocolOf(lines) !== undefined &&
    families.every(
      (rows) => protocolOf(rows) === protocolOf(lines) && count(rows, ['time']) === count(lines, ['time']),
    ) &&
    families.every(
      (rows) => Object.values(ASPECTS).reduce((product, names) => product * count(rows, names), 1) === rows.length,
    )
  );
}

function hasBothFamilies(ends: Party[], groups?: Groups): boolean {
  return ends.every((end) =>
    end.kind === 'group' ? groups?.ip.has(end.name) && groups.ipv6.has(end.name) : end.kind !== 'addresses',
  );
}

function heldOf(site: Site, lines: readonly Line[], groups?: Groups): Held<Rule> {
  const [{ row, family, ends }] = lines as [Line];
  const [from, to] = [0, 1].map((end) =>
    joined(
      site,
      lines.flatMap((line) => line.ends[end]?.party ?? []),
    ),
  ) as [Party, Party];
  const rows = lines.map((line) => line.row);
  const times = [...new Set(lines.flatMap((line) => line.row.time ?? []))];
  const [protocol, ports, schedule] = [
    protocolOf(lines),
    row['dst-port'] ? portsOf(row['dst-port']) : [],
    times.length > 0 ? scheduleOfTimes(times) : undefined,
  ];
  const inexact = Object.entries({
    from: ends[0]?.inexact ?? partOf(site, from, rows, 'from'),
    to: ends[1]?.inexact ?? partOf(site, to, rows, 'to'),
    protocol: protocol ? undefined : row.protocol,
    port: ports ? undefined : row['dst-port'],
    schedule: schedule ? undefined : row.time,
  }).filter(([, text]) => text !== undefined);
  const isPartial =
    site.families.length > 1 && hasBothFamilies([from, to], groups) && lines.every((line) => line.family === family);
  const counted = lines.filter((line) => line.row.packets !== undefined);
  return {
    value: {
      description: row.comment ?? '',
      action: actionOf(row) === 'accept' ? 'allow' : actionOf(row) === 'drop' ? 'block' : 'reject',
      from,
      to,
      protocol: protocol ?? 'any',
      ports: ports ?? [],
      schedule,
      log: isSet(row, 'log'),
      enabled: isEnabled(row),
    },
    rows: lines.map((line) => ({ resource: `${line.family}.firewall.filter`, id: idOf(line.row) })),
    other: [
      ...stated(row, otherMatchers(row)),
      ...inexact.map(([name]) => `${name} as RouterOS has it`),
      ...(isPartial ? [`IPv${family === 'ip' ? 4 : 6} only`] : []),
    ],
    isFaithful: family === 'ip' && inexact.length + otherMatchers(row).length === 0,
    lacksIpv6: isPartial && family === 'ip',
    // A copy of a rule keeps its comment, and no factory rule opens a port of IPv4.
    isFactory: row.comment?.startsWith('defconf') && !(family === 'ip' && row['dst-port']),
    shown: {
      ...Object.fromEntries(inexact),
      ...(counted.length > 0 && { hits: counted.reduce((sum, line) => sum + Number(line.row.packets), 0) }),
    },
  };
}

export function blocksEverything({ action, from, to }: Rule): boolean {
  return action !== 'allow' && to.kind === 'any' && from.kind !== 'device';
}

/** A block of everything takes in its twin in the input chain. */
function withTwins(rules: readonly Held<Rule>[]): Held<Rule>[] {
  const keyOf = ({ value, other }: Held<Rule>): string => JSON.stringify([{ ...value, to: undefined }, other]);
  const inward = new Map(
    rules.filter(({ value }) => value.to.kind === 'device' && value.description).map((one) => [keyOf(one), one]),
  );
  const taken = new Set<Held<Rule>>();
  const whole = rules.map((rule) => {
    const twin = blocksEverything(rule.value) ? inward.get(keyOf(rule)) : undefined;
    if (!twin || taken.has(twin)) return rule;
    taken.add(twin);
    const hits =
      rule.shown?.hits === undefined ? {} : { hits: Number(rule.shown.hits) + Number(twin.shown?.hits ?? 0) };
    return { ...rule, rows: [...rule.rows, ...twin.rows], shown: { ...rule.shown, ...hits } };
  });
  return whole.filter((rule) => !taken.has(rule));
}

export function readRules(site: Site, groups?: Groups): Listing<Held<Rule>> {
  const isPart = (row: Row): boolean =>
    Boolean(blockedClient(row) ?? isolationRole(site, row)) || admitsForward(site, row) || bypassesFasttrack(row);
  const isRule = (row: Row): boolean =>
    /^(?:input|forward|output)$/.test(row.chain ?? '') && /^(?:accept|drop|reject)$/.test(actionOf(row));
  const rows = site.families.flatMap((family) =>
    site[family].filter((row) => isOwn(row) && !isPart(row)).map((row) => ({ row, family })),
  );
  const lines = rows
    .filter(({ row }) => isRule(row))
    .map((line) => ({ ...line, ends: [partyOf(site, line.row, 'from'), partyOf(site, line.row, 'to')] }));
  const alike = groupedBy(lines, ({ row, ends }) => [
    [
      row.comment,
      row.chain,
      actionOf(row),
      row['dst-port'],
      isSet(row, 'log'),
      isEnabled(row),
      stated(row, otherMatchers(row)),
    ],
    // Without a comment, nothing says that rows for different addresses belong together.
    ends.map(({ party, inexact }) => [inexact, party.kind === 'addresses' && row.comment ? party.kind : party]),
  ]);
  const places = new Map(lines.map((line, place) => [line, place]));
  const rules = alike.flatMap((group) => (isOneRule(group) ? [group] : group.map((line) => [line])));
  const placeOf = ([first]: Line[]): number => (first && places.get(first)) ?? 0;
  const left = rows.length - lines.length;
  return {
    items: withTwins(rules.sort((a, b) => placeOf(a) - placeOf(b)).map((group) => heldOf(site, group, groups))),
    notes:
      left > 0
        ? [`${left} rules neither allow nor block, or stand in chains of their own. list_firewall_rules has them.`]
        : [],
  };
}
