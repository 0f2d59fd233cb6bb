import { GatewayError } from '../../../model/errors.ts';
import type { Position } from '../../../model/flows.ts';
import type { Operation } from '../../../model/operations.ts';
import type { Rule } from '../../../model/site-objects.ts';
import type { Held, Translator, Update, Writing } from '../../../model/translators.ts';
import type { Fields } from '../../../model/values.ts';
import { createAt } from '../../shared/placement.ts';
import { timesOf } from '../menus/times.ts';
import type { Row } from '../script/output.ts';
import { idOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { passesReplies, positionIn } from '../views/placement.ts';
import { readGroupNames } from './group.ts';
import { create, groupedBy, portText, removeRows, requireRouter, rewrite, rowsOf, unsupported } from './rows.ts';
import { type Groups, matchersFor } from './rule-ends.ts';
import { ACTIONS, ASPECTS, blocksEverything, NOT_REPLIES, otherMatchers, readRules } from './rule-reading.ts';
import { type Family, readSite, type Site } from './tables.ts';

const MOST_ROWS = 24;

export function protocolsOf(protocol: Rule['protocol'], family: Family): (string | undefined)[] {
  if (protocol === 'tcp_udp') return ['tcp', 'udp'];
  return [protocol === 'any' ? undefined : protocol === 'icmp' && family === 'ipv6' ? 'icmpv6' : protocol];
}

function chainOf({ from, to }: Rule): string {
  return from.kind === 'device' ? 'output' : to.kind === 'device' ? 'input' : 'forward';
}

interface Share {
  family: Family;
  part: Rule;
  old: Row[];
  /** The rule no longer needs these rows. */
  isOver?: boolean;
}

/** A block of everything has rows in the input chain too, since the forward chain does not see the router's own traffic. */
function sharesOf(site: Site, rule: Rule, held: Held<Rule> | undefined): Share[] {
  return site.families.flatMap((family): Share[] => {
    const rows = held ? rowsOf(held, `${family}.firewall.filter`, site[family]) : [];
    const inward = held?.value.to.kind === 'any' ? rows.filter(({ chain }) => chain === 'input') : [];
    return [
      { family, part: rule, old: rows.filter((row) => !inward.includes(row)) },
      { family, part: { ...rule, to: { kind: 'device' } }, old: inward, isOver: !blocksEverything(rule) },
    ];
  });
}

/** Whatever an update does not name stays as the `old` rows have it. */
function rowsFor(
  site: Site,
  rule: Rule,
  family: Family,
  old: readonly Row[],
  changed: Update<Rule>['changed'] | undefined,
  groups?: Groups,
): Fields[] {
  const [first] = old;
  const isKept = (aspect: keyof Rule): boolean => first !== undefined && !changed?.has(aspect);
  const picked = (row: Fields, names: readonly string[]): Fields =>
    Object.fromEntries(names.map((name) => [name, row[name] ?? null]));
  const wanted = {
    from: () => matchersFor(site, rule.from, rule.action === 'allow' ? 'trusted' : 'from', family, groups),
    to: () => matchersFor(site, rule.to, 'to', family, groups),
    protocol: () => protocolsOf(rule.protocol, family).map((protocol) => ({ protocol })),
    schedule: () => (rule.schedule ? timesOf(rule.schedule).map((time) => ({ time })) : [{}]),
  };
  const common: Fields = {
    chain: chainOf(rule),
    action: ACTIONS[rule.action],
    ...(first && picked(first, otherMatchers(first))),
    'dst-port': isKept('ports') ? (first?.['dst-port'] ?? null) : portText(rule.ports) || null,
    comment: rule.description || null,
    ...((first ?? rule.log) && { log: rule.log }),
    ...((first ?? !rule.enabled) && { disabled: !rule.enabled }),
  };
  return (Object.keys(ASPECTS) as (keyof typeof ASPECTS)[]).reduce(
    (rows, aspect) => {
      const ways = (isKept(aspect) ? old : wanted[aspect]()).map((way) => picked(way, ASPECTS[aspect]));
      return rows.flatMap((row) => groupedBy(ways, (way) => way).map(([way]) => ({ ...row, ...way })));
    },
    [common],
  );
}

/** Undefined where its rows may stay. */
async function positionFor(
  site: Site,
  rule: Rule,
  family: Family,
  old: readonly Row[],
  context: Writing,
  changesFlows: boolean,
): Promise<Position | undefined> {
  const resource = `${family}.firewall.filter`;
  const anchor = rowsOf({ rows: context.before ?? [] }, resource, site[family]).find((row) => !old.includes(row));
  if (anchor ?? context.before?.length === 0) return { before: anchor?.['.id'], outranking: [] };
  if (old.length > 0 && !changesFlows) return undefined;
  const position = positionIn(
    site[family].filter((row) => !old.includes(row)),
    resource,
    chainOf(rule),
    await context.place(rule),
  );
  const [own, other] = [old.at(-1)?.['.id'], position.before].map((id) =>
    site[family].findIndex((row) => idOf(row) === id),
  ) as [number, number];
  return old.length === 0 || position.hasExceptions || (other >= 0 && other < own) ? position : undefined;
}

export function ruleTranslator(session: Session): Translator<Rule> {
  return {
    async read(context) {
      const site = await readSite(session, context);
      const namesGroup = site.families.some((family) =>
        site[family].some(
          (row) => (row['src-address-list'] ?? row['dst-address-list']) && !row.comment?.startsWith('defconf'),
        ),
      );
      return readRules(
        site,
        namesGroup && site.families.length > 1 ? await readGroupNames(session, context) : undefined,
      );
    },
    remove: removeRows,
    async write(rule, context, edit) {
      const { from, to, action } = rule;
      if (rule.portGroup) throw unsupported('RouterOS has no groups of ports. List the ports.');
      const site = await readSite(session, context);
      const groups = from.kind === 'group' || to.kind === 'group' ? await readGroupNames(session, context) : undefined;
      if (chainOf(rule) === 'forward') requireRouter(site, 'filter traffic between other hosts');
      if (context.before?.length && !context.before.some(({ resource }) => resource.endsWith('.filter')))
        throw new GatewayError('invalid_input', 'before must be a filter rule.');
      const isExact = !edit?.held.other?.length;
      const changesEnds = !edit || edit.changed.has('from') || edit.changed.has('to');
      const changesFlows =
        isExact && [...(edit?.changed ?? [])].some((name) => !['description', 'log', 'enabled'].includes(name));
      const operations: Operation[] = [];
      let count = 0;
      const isRewritten = isExact && (changesEnds || edit.changed.has('action'));
      for (const { family, part, old, isOver } of sharesOf(site, rule, edit?.held)) {
        const resource = `${family}.firewall.filter`;
        if (old.length === 0 && (isOver || !(part === rule ? changesEnds && isExact : isRewritten))) continue;
        const rows = isOver ? [] : rowsFor(site, part, family, old, edit?.changed, groups);
        if (part === rule) count += rows.length;
        const position =
          rows.length > 0
            ? await positionFor(
                site,
                part,
                family,
                old,
                part === rule ? context : { ...context, before: undefined },
                changesFlows,
              )
            : undefined;
        const before = position ? position.before : old[0]?.['.id'];
        // Otherwise a block would also stop the replies to connections that the other side opens.
        const state = action !== 'allow' && !passesReplies(site[family], chainOf(part), before) ? NOT_REPLIES : null;
        const wanted = rows.map((row) =>
          (position ?? changesFlows) && isExact ? { ...row, 'connection-state': state } : row,
        );
        const staying = position ? old.slice(0, rows.length) : [];
        operations.push(
          ...(position ? createAt(resource, [], position) : []),
          ...rewrite(resource, old, wanted, (rest) => rest.map((row) => create(resource, row, before))),
          ...staying.map((row): Operation => ({ op: 'move', resource, id: idOf(row), before })),
        );
      }
      if (count === 0) throw unsupported('the two ends have no IP version in common that this router filters.');
      if (count > Math.max(MOST_ROWS, edit?.held.rows.length ?? 0))
        throw new GatewayError(
          'invalid_input',
          `that takes ${count} rules. Put the addresses in a site.group, and name it.`,
        );
      const isPlain = !edit && !(from.kind === 'addresses' && from.network?.kind === 'vpn');
      const notes = [
        ...(isPlain && action !== 'allow' ? ['Connections that are already open go on until they end.'] : []),
        ...(isPlain && to.kind === 'any' && action === 'allow'
          ? ['It covers traffic through the router, not traffic to the router itself.']
          : []),
      ];
      return { operations, notes };
    },
  };
}
