import type { HistoryEvent } from '../../watch/history/states.ts';
import type { Uptime } from '../../watch/history/uptime.ts';

export const OUTAGE_EVENTS = ['device_down', 'device_up', 'wan_down', 'wan_up'] as const;
export const OUTAGE_WORD = /^(?:outages?|downtime)$/i;
export const TIMED_BY_POLLS = 'Outages are timed by polls, so a length may be off by the time between two.';

/** Counts those that reach into a period from before it too. `events` are of that period, newest first. */
export function outagesOf(
  { controller, kind, name, downMs, outages }: Uptime,
  events: readonly HistoryEvent[],
): number {
  if (downMs === 0) return outages;
  const own = events.filter(
    (one) =>
      one.controller === controller &&
      one.event.startsWith('wan_') === (kind === 'wan') &&
      one.subject === (kind === 'controller' ? undefined : name),
  );
  const ended = own.filter(({ event }) => event.endsWith('_up')).length;
  return Math.max(1, outages, ended + Number(own[0]?.event.endsWith('_down') ?? false));
}
