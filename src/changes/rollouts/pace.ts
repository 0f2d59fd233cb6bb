// When a rollout starts, how it is cut into waves, and how many failures stop it.
import { parseDuration } from '../../model/duration.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Engine } from '../engine.ts';
import type { Plan } from '../plan.ts';
import { type Pace, type RolloutPlan, storedParts } from './shape.ts';

/** As a caller types them. */
export interface PaceArguments {
  start_at?: string;
  deadline?: string;
  wait?: string;
  max_failures?: number;
}

const DAY_MS = 86_400_000;
const FURTHEST_DAYS = 31;
const CLOCK_SLACK_MS = 60_000;
const FEW_PARTS = 5;
const FEWEST_FAILURES = 3;
const INSTANT = /^(\d{4}-\d\d-\d\d)[T ](\d\d?):(\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$/;

function refusal(why: string): GatewayError {
  return new GatewayError('invalid_input', why);
}

function parseInstant(typed: string): number | undefined {
  const [, day, hour = '', rest, zone = ''] = INSTANT.exec(typed.toUpperCase()) ?? [];
  // `Date` reads 30 February as a day in March.
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return undefined;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}` : 'Z';
  return Date.parse(`${day}T${hour.padStart(2, '0')}:${rest}${offset}`) || undefined;
}

/** A time without a zone is refused, since the caller, the gateway and the site may each have another. */
function parseTime(name: string, typed: string | undefined, from: number): number | undefined {
  const text = typed?.trim();
  if (!text) return undefined;
  const span = parseDuration(text.replace(/^in\s/i, ''));
  const time = span === undefined ? parseInstant(text) : from + span;
  if (time === undefined)
    throw refusal(`${name} is a date and time with its zone, such as 2027-01-31T02:00+01:00, or a span such as 2h.`);
  if (time < Date.now() - CLOCK_SLACK_MS) throw refusal(`${name} has passed: it is now ${new Date().toISOString()}.`);
  if (time > Date.now() + FURTHEST_DAYS * DAY_MS) throw refusal(`${name} is at most ${FURTHEST_DAYS} days away.`);
  return time;
}

function parseWait(typed: string | undefined): number | undefined {
  if (!typed?.trim()) return undefined;
  const ms = typed.trim() === '0' ? 0 : parseDuration(typed);
  if (ms !== undefined && ms <= DAY_MS) return ms;
  throw refusal('wait is a time with its unit, up to a day, such as 0s, 5m or 1h.');
}

/** What `args` leave out stays as in `former`. A deadline's span counts from the start. */
export function parsePace(args: PaceArguments, former: Pace = {}): Pace {
  const startAt = parseTime('start_at', args.start_at, Date.now()) ?? former.startAt;
  const deadline = parseTime('deadline', args.deadline, Math.max(startAt ?? 0, Date.now())) ?? former.deadline;
  if (deadline !== undefined && deadline <= (startAt ?? Date.now())) throw refusal('deadline must follow the start.');
  const waitMs = parseWait(args.wait) ?? former.waitMs;
  return { startAt, deadline, waitMs, maxFailures: args.max_failures ?? former.maxFailures };
}

/** How many parts each wave takes: one, a tenth, and the rest. */
export function waveSizes(rollout: RolloutPlan): number[] {
  const { length } = storedParts(rollout);
  const tenth = Math.floor(length / 10);
  return [Math.min(length, 1), tenth, length - 1 - tenth].filter((size) => size > 0);
}

/** A change with a start time has a window, so that a gateway that was down does not run it in the morning. */
export function deadlineOf({ config }: Engine, { pace = {} }: RolloutPlan): number | undefined {
  return pace.deadline ?? (pace.startAt && pace.startAt + config().changes.retry_for);
}

/** A handful of devices, such as one home's, and an undo are checked without a wait. */
export function waitOf({ config }: Engine, { undoes }: Plan, rollout: RolloutPlan): number {
  const isQuick = undoes !== undefined || (rollout.mode === 'canary' && storedParts(rollout).length <= FEW_PARTS);
  return rollout.pace?.waitMs ?? (isQuick ? 0 : config().changes.wave_wait);
}

/** The failure that stops it, once the first wave has passed. */
export function budgetOf(rollout: RolloutPlan): number {
  const usual = rollout.mode === 'serial' ? 1 : Math.max(FEWEST_FAILURES, Math.ceil(storedParts(rollout).length / 20));
  return rollout.pace?.maxFailures ?? usual;
}
