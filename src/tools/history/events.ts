import { type Controller, siteOf } from '../../model/controller.ts';
import { WATCH_EVENTS } from '../../model/readings.ts';
import type { Fields } from '../../model/values.ts';
import { isRandomMac } from '../../site/view/makers.ts';
import type { History, Period } from '../../watch/history/history.ts';
import type { HistoryEvent } from '../../watch/history/states.ts';
import type { Rows } from '../pager.ts';
import { searched } from '../search.ts';
import { spellTime } from './period.ts';

const MAX_LISTED = 1_000;
const MAX_SEARCHED = 3_000;

/** What a client was called or given only after it joined. */
async function namesOf(
  history: History,
  events: readonly HistoryEvent[],
  controllers: readonly Controller[],
): Promise<Map<string, string>> {
  const nameless = events.filter(({ event, subject, mac }) => event === 'new_client' && subject === mac);
  const sites = new Set(
    controllers.filter(({ name }) => nameless.some(({ controller }) => controller === name)).map(siteOf),
  );
  const known = await history.clients(controllers.filter((one) => sites.has(siteOf(one))).map(({ name }) => name));
  return new Map([...known.values()].flat().flatMap(({ mac, name }) => (name ? [[mac, name]] : [])));
}

function toRow(event: HistoryEvent, names: ReadonlyMap<string, string>): Fields {
  const { at, controller, subject, detail, mac, ip, network, by, changes, backup } = event;
  const isClient = event.event === 'new_client' && mac !== undefined;
  const name = isClient && subject === mac ? names.get(mac) : undefined;
  const facts = isClient
    ? [(name ?? subject) !== mac && mac, isRandomMac(mac) && 'random MAC', ip, network && `on ${network}`, detail]
    : [detail];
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
  const kinds = WATCH_EVENTS.filter((kind) => words.some((word) => word.toLowerCase() === kind));
  const rest =
    kinds.length > 0 ? words.filter((word) => !kinds.some((kind) => kind === word.toLowerCase())).join(' ') : query;
  const limit = rest ? MAX_SEARCHED : MAX_LISTED;
  const events = await history.timeline(controllers, period, limit, kinds.length > 0 ? kinds : undefined);
  const names = await namesOf(history, events, controllers);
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
  return searched(
    {
      rows: events.map((event) => toRow(event, names)),
      columns,
      about: counts && { counts },
      notes: oldest
        ? [
            `Only the newest ${limit} events were read. For older ones, set until to ${new Date(oldest.at).toISOString()}.`,
          ]
        : [],
    },
    rest,
  );
}
