// Usage and uptime as rows. A time that was not watched is told as such, and is never part of a figure.
import type { Controller } from '../../model/controller.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import { spellSpan } from '../../watch/history/health.ts';
import type { History, Period } from '../../watch/history/history.ts';
import type { LineUsage, Usage } from '../../watch/history/usage.ts';
import type { Rows } from '../pager.ts';
import { rowMatcher, searched } from '../search.ts';
import { OUTAGE_EVENTS, OUTAGE_WORD, outagesOf, TIMED_BY_POLLS } from './outages.ts';

const SITES_NAMED = 5;
const EVENTS_COUNTED = 3_000;
/** The newest poll is always a little old. */
const WHOLE_SHARE = 0.98;

type UsageRow = Fields & { down_bytes?: number; up_bytes?: number };

/** Undefined if it is all of the period. */
export function partOf(ms: number, { since, until }: Period): string | undefined {
  const wholeMs = Math.min(until, Date.now()) - since;
  return ms >= wholeMs * WHOLE_SHARE ? undefined : `${spellSpan(ms)} of ${spellSpan(wholeMs)}`;
}

function lineRows({ site, uplinks, networks }: Usage, period: Period): UsageRow[] {
  const hasSeveral = new Set(uplinks.map(({ controller }) => controller)).size > 1;
  const row = (kind: string, name: string, { down, up }: LineUsage, note?: string): UsageRow => ({
    site,
    kind,
    name,
    down_bytes: down,
    up_bytes: up,
    note,
  });
  const shortest = Math.min(...uplinks.map(({ measuredMs }) => measuredMs));
  const noteOf = ({ measuredMs }: LineUsage): string | undefined => {
    const part = partOf(measuredMs, period);
    return part && `measured for ${part}`;
  };
  return [
    ...uplinks.map((line) =>
      row('uplink', hasSeveral ? `${line.controller} ${line.name}` : line.name, line, noteOf(line)),
    ),
    // A gap that the whole site had is told once, with its uplinks.
    ...networks.map((line) =>
      row('network', line.name, line, line.measuredMs < shortest * WHOLE_SHARE ? noteOf(line) : undefined),
    ),
  ];
}

function clientRows({ site, clients, unmetered }: Usage, query: string | undefined): UsageRow[] {
  const matches = query ? rowMatcher(query) : () => true;
  const row = (client: Usage['unmetered'][number], figures: UsageRow): UsageRow[] => {
    const { mac, name, ip, network } = client;
    const shown = { site, kind: 'client', name: name ?? mac, ...figures };
    return matches({ site, kind: 'client', name, mac, ip, network }) ? [shown] : [];
  };
  return [
    ...clients.flatMap((one) =>
      row(one, { down_bytes: one.down, up_bytes: one.up, note: one.isSampled ? 'sampled' : undefined }),
    ),
    ...(query ? unmetered.flatMap((one) => row(one, { note: 'not measured' })) : []),
  ];
}

export async function usageRows(
  history: History,
  controllers: readonly Controller[],
  period: Period,
  query?: string,
): Promise<Rows> {
  const sites = await history.usage(controllers, period);
  const volume = ({ down_bytes = 0, up_bytes = 0 }: UsageRow): number => down_bytes + up_bytes;
  const matches = query ? rowMatcher(query) : () => true;
  const rows = sites
    .flatMap((usage) => [
      ...lineRows(usage, period).filter(({ site, kind, name }) => matches({ site, kind, name })),
      ...clientRows(usage, query),
    ])
    .filter((row) => Boolean(query) || row.kind === 'uplink' || volume(row) > 0)
    .sort((a, b) => Number(b.kind === 'uplink') - Number(a.kind === 'uplink') || volume(b) - volume(a));
  const noted = (note: string, applies: (usage: Usage) => unknown): string[] => {
    const names = sites.filter(applies).map(({ site }) => site);
    if (names.length === 0) return [];
    return [names.length < sites.length ? `${inWords(names, SITES_NAMED)}: ${note}` : note];
  };
  const isPartly = ({ clientsMeasuredMs: ms, uplinks }: Usage): boolean =>
    ms > 0 && partOf(ms, period) !== undefined && !uplinks.some(({ measuredMs }) => ms >= measuredMs * WHOLE_SHARE);
  return {
    rows,
    columns: [...(sites.length > 1 ? ['site'] : []), 'kind', 'name', 'down_bytes', 'up_bytes', 'note'],
    notes: [
      ...noted(
        'Nothing was measured in this period.',
        (one) => one.uplinks.length + one.networks.length + one.clientsMeasuredMs === 0,
      ),
      ...noted('Clients were measured for only a part of this period.', isPartly),
      ...noted('No device gives figures for some clients, so they are missing.', ({ lacksClients }) => lacksClients),
      ...(rows.some(({ note }) => note === 'sampled') ? ['sampled: estimated from the rate at each poll.'] : []),
    ],
  };
}

/** Rounded down, so that an outage never shows as 100. */
function percentUp(watchedMs: number, downMs: number): number {
  return Math.floor(((watchedMs - downMs) * 100_000) / watchedMs) / 1000;
}

export async function uptimeRows(
  history: History,
  controllers: readonly Controller[],
  period: Period,
  query?: string,
): Promise<Rows> {
  const all = await history.uptime(controllers, period);
  const hit = controllers.filter(({ name }) => all.some((one) => one.controller === name && one.downMs > 0));
  const events = await history.timeline(hit, period, EVENTS_COUNTED, OUTAGE_EVENTS);
  const words = query?.trim().split(/\s+/) ?? [];
  const rest = words.filter((word) => !OUTAGE_WORD.test(word));
  const rows = all
    .map((one) => ({ ...one, outages: outagesOf(one, events) }))
    .filter(({ outages }) => outages > 0 || rest.length === words.length)
    .map(({ controller, kind, name, watchedMs, downMs, outages }) => ({
      controller,
      kind: kind === 'wan' ? 'uplink' : kind,
      name,
      up_percent: percentUp(watchedMs, downMs),
      outages,
      down: downMs > 0 ? spellSpan(downMs) : undefined,
      watched: partOf(watchedMs, period),
    }))
    .sort((a, b) => a.up_percent - b.up_percent);
  const columns = [
    ...(controllers.length > 1 ? ['controller'] : []),
    'kind',
    'name',
    'up_percent',
    'outages',
    'down',
    'watched',
  ];
  const notes = rows.some(({ watched }) => watched) ? ['Time that was not watched counts as neither up nor down.'] : [];
  if (hit.length > 0) notes.push(TIMED_BY_POLLS);
  return searched({ rows, columns, notes }, rest.join(' '));
}
