import { type Controller, siteOf } from '../../model/controller.ts';
import { WATCH_EVENTS, type WatchEventKind } from '../../model/readings.ts';
import type { Fields } from '../../model/values.ts';
import { isRandomMac } from '../../site/view/makers.ts';
import { mentionsAmong } from '../../site/view/mentions.ts';
import type { History, Period } from '../../watch/history/history.ts';
import type { HistoryEvent } from '../../watch/history/states.ts';
import type { Rows } from '../pager.ts';
import { rowMatcher } from '../search.ts';
import { OUTAGE_EVENTS, OUTAGE_WORD, TIMED_BY_POLLS } from './outages.ts';
import { spellTime } from './period.ts';

const MAX_LISTED = 1_000;
const MAX_SEARCHED = 3_000;

interface Known {
  mac: string;
  name?: string;
  ips: string[];
}

const MAC_IN_TEXT = /\b(?:[\da-f]{2}:){5}[\da-f]{2}\b/gi;

/** An event holds what its device called a client then. Its site may know the client's other names and addresses. */
async function clientFinder(
  history: History,
  events: readonly HistoryEvent[],
  controllers: readonly Controller[],
): Promise<(event: HistoryEvent) => Known[]> {
  const siteByName = new Map(controllers.map((one) => [one.name, siteOf(one)]));
  const sites = new Set(events.map(({ controller }) => siteByName.get(controller)));
  const records = await history.clients(controllers.filter((one) => sites.has(siteOf(one))).map(({ name }) => name));
  const known = new Map([...sites].map((site) => [site, new Map<string, Known>()]));
  for (const [controller, own] of records) {
    const byMac = known.get(siteByName.get(controller));
    for (const { mac, name, ip } of own) {
      const was = byMac?.get(mac);
      byMac?.set(mac, { mac, name: was?.name ?? name, ips: [...(was?.ips ?? []), ...(ip ? [ip] : [])] });
    }
  }
  const finders = new Map([...known].map(([site, byMac]) => [site, mentionsAmong([...byMac.values()])]));
  return ({ controller, event, mac, detail = '', hosts }) => {
    const find = finders.get(siteByName.get(controller));
    return (event === 'new_client' ? find?.(mac ?? '') : find?.(detail, hosts)) ?? [];
  };
}

function kindsOf(word: string): readonly WatchEventKind[] {
  return OUTAGE_WORD.test(word) ? OUTAGE_EVENTS : WATCH_EVENTS.filter((kind) => kind === word.toLowerCase());
}

function toRow(event: HistoryEvent, clients: readonly Known[]): Fields {
  const nameOf = (address: string): string | undefined =>
    clients.find((one) => one.mac === address.toLowerCase())?.name;
  const withName = (address: string): string => {
    const name = nameOf(address);
    return name && !event.detail?.includes(name) ? `${address} (${name})` : address;
  };
  const { at, controller, subject, detail, mac, ip, network, by, changes, backup } = event;
  const isClient = event.event === 'new_client' && mac !== undefined;
  const name = isClient && subject === mac ? nameOf(mac) : undefined;
  const facts = isClient
    ? [(name ?? subject) !== mac && mac, isRandomMac(mac) && 'random MAC', ip, network && `on ${network}`, detail]
    : [detail?.replaceAll(MAC_IN_TEXT, withName)];
  return {
    time: spellTime(at),
    controller,
    event: event.event,
    subject: name ?? subject,
    detail: facts.filter(Boolean).join(', ') || undefined,
    by: changes ? `${by} (${changes.join(', ')})` : by,
    backup,
  };
}

export async function eventRows(
  history: History,
  controllers: readonly Controller[],
  period: Period,
  query = '',
): Promise<Rows> {
  const words = query.split(/[\s,]+/).filter(Boolean);
  const kinds = words.flatMap(kindsOf);
  const rest = kinds.length > 0 ? words.filter((word) => kindsOf(word).length === 0).join(' ') : query;
  const limit = rest ? MAX_SEARCHED : MAX_LISTED;
  const events = await history.timeline(controllers, period, limit, kinds.length > 0 ? kinds : undefined);
  const clientsOf = await clientFinder(history, events, controllers);
  const matches = rest ? rowMatcher(rest) : () => true;
  const rows = events.flatMap((event) => {
    const clients = clientsOf(event);
    const row = toRow(event, clients);
    return matches({ ...row, known: clients.flatMap(({ mac, name, ips }) => [mac, name ?? '', ...ips]) }) ? [row] : [];
  });
  const oldest = events.length === limit && events.at(-1);
  const columns = [
    'time',
    ...(controllers.length > 1 ? ['controller'] : []),
    'event',
    'subject',
    'detail',
    'by',
    'backup',
  ];
  const counts = query || events.length === 0 ? undefined : await history.countEvents(controllers, period);
  const notes = [
    ...(oldest
      ? [
          `Only the newest ${limit} events were read. For older ones, set until to ${new Date(oldest.at).toISOString()}.`,
        ]
      : []),
    ...(rows.some(({ event }) => event === 'device_up' || event === 'wan_up') ? [TIMED_BY_POLLS] : []),
  ];
  return { rows, columns, about: counts && { counts }, notes };
}
