import { GatewayError } from '../../model/errors.ts';
import type { Period } from '../../watch/history/history.ts';
import { parseSince } from '../arguments.ts';

const DATE = /^(\d{4})-(\d\d)(?:-(\d\d))?/;

/** A month or a day, in UTC, stands for its start in `since`, and for its end in `until`. */
function parseEdge(name: 'since' | 'until', typed: string): number {
  if (typed.toLowerCase() === 'now') return Date.now();
  const refusal = new GatewayError(
    'invalid_input',
    `${name} is a span such as 12h or 7d, a month such as 2027-05, a day, or a time such as 2027-05-31T22:00+02:00.`,
  );
  const [date, year, month, day] = DATE.exec(typed) ?? [];
  const startOf = (later: number): number =>
    day
      ? Date.UTC(Number(year), Number(month) - 1, Number(day) + later)
      : Date.UTC(Number(year), Number(month) - 1 + later);
  // `Date` would take 31 February for a day in March.
  if (date && !new Date(startOf(0)).toISOString().startsWith(date)) throw refusal;
  if (date === typed) return startOf(Number(name === 'until'));
  try {
    return parseSince(typed).getTime();
  } catch {
    throw refusal;
  }
}

const USUAL_MS = 7 * 86_400_000;

/** The week before `until` by default. It ends now at the latest. */
export function parsePeriod(args: { since?: string; until?: string }): Period {
  const now = Date.now();
  const until = Math.min(args.until ? parseEdge('until', args.until) : now, now);
  const since = args.since ? parseEdge('since', args.since) : until - USUAL_MS;
  if (since < until) return { since, until };
  throw new GatewayError(
    'invalid_input',
    `since must be before ${until === now ? 'now' : 'until'}, which is ${spellTime(until)}.`,
  );
}

/** In UTC, to the minute. */
export function spellTime(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 16)}Z`;
}
