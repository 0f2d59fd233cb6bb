// Tells the gateway's edits of a configuration from other people's, and makes an event of each share.
import { type Hunk, subjectOf } from '../../changes/backups/comparison.ts';
import type { Touch } from '../../changes/backups/trail.ts';
import type { ConfigEdit } from '../../model/readings.ts';
import { inWords } from '../../model/words.ts';
import type { GatewayChange } from '../../store/history-rows.ts';
import type { DeviceEvent } from '../history/states.ts';
import type { Edit } from './objects.ts';

/** `touched` is undefined if its result could not be read. */
export type TracedChange = GatewayChange & { touched?: Touch[] };

export interface Evidence {
  since: number;
  now: number;
  /** The gateway's own, since then. */
  changes: TracedChange[];
  /** The device's own record, since then. Newest first. */
  recorded: ConfigEdit[];
  /** By label: the hash of an object then, and now. */
  was: (label: string) => string;
  is: (label: string) => string;
}

const EDITS_NAMED = 6;
const AUTHORS_NAMED = 3;
const HOSTS_KEPT = 200;
/** Devices note times to the second. */
export const RECORD_SLACK_MS = 1_000;

/** An object was edited by someone else unless the gateway's changes lead from what it was to what it is. */
function authorsOf(hunk: Hunk, { changes, recorded, was, is }: Evidence): { own: TracedChange[]; isOutside: boolean } {
  const label = subjectOf(hunk);
  const own: TracedChange[] = [];
  let [state, isBroken] = [was(label), false];
  for (const change of changes) {
    const touch = change.touched?.find(([touched]) => touched === label);
    if (!touch) continue;
    own.push(change);
    isBroken ||= touch[1] !== state;
    state = touch[2];
  }
  if (own.length > 0 && !isBroken && state === is(label)) return { own, isOutside: false };
  const untraced = changes.filter(({ touched }) => !touched);
  return { own: [...own, ...untraced], isOutside: untraced.length === 0 || recorded.some((edit) => !edit.own) };
}

function eventOf(edits: readonly Edit[], at: number, by: string | undefined): DeviceEvent {
  const named = edits.slice(0, EDITS_NAMED);
  const more = edits.length - named.length;
  const detail = [...named.map(({ words }) => words), ...(more > 0 ? [`${more} more`] : [])].join('; ');
  return {
    at,
    event: 'config_changed',
    detail,
    by,
    hosts: [...new Set(edits.flatMap(({ hosts }) => hosts))].slice(0, HOSTS_KEPT),
  };
}

export function gatewayEvent(edits: readonly Edit[], changes: readonly GatewayChange[], now: number): DeviceEvent {
  const callers = inWords([...new Set(changes.map(({ caller }) => caller))], AUTHORS_NAMED);
  const event = eventOf(edits, Math.min(changes.at(-1)?.ended_at ?? now, now), `${callers} through Gatewarden`);
  return {
    ...event,
    detail: event.detail || 'changed, and changed back',
    changes: changes.slice(-EDITS_NAMED).map(({ id }) => id),
  };
}

function outsideEvent(edits: readonly Edit[], { since, now, changes, recorded }: Evidence): DeviceEvent {
  const others = recorded.filter(({ own }) => !own);
  // Where no change of the gateway's was running, someone else has used its account.
  const isBetweenChanges = ({ at = 0 }: ConfigEdit): boolean =>
    changes.every(({ started_at, ended_at }) => at <= (started_at ?? 0) - RECORD_SLACK_MS || at > (ended_at ?? now));
  const theirs = others.length > 0 ? others : recorded.filter(isBetweenChanges);
  const authors = inWords([...new Set(theirs.map(({ by }) => by))], AUTHORS_NAMED);
  const at = Math.min(Math.max(theirs[0]?.at ?? now, since), now);
  return eventOf(edits, at, authors ? `${authors}, not through Gatewarden` : 'not through Gatewarden');
}

export function eventsOfEdits(edits: readonly Edit[], evidence: Evidence): DeviceEvent[] {
  const { changes, now } = evidence;
  const judged = edits.map((edit) => {
    const authors = edit.hunks.map((hunk) => authorsOf(hunk, evidence));
    // An edit without rows of its own follows from the others.
    if (authors.length === 0) return { edit, own: changes, isOutside: changes.length === 0 };
    return { edit, own: authors.flatMap(({ own }) => own), isOutside: authors.some(({ isOutside }) => isOutside) };
  });
  const outside = judged.flatMap(({ edit, isOutside }) => (isOutside ? edit : []));
  const own = judged.flatMap((one) => (one.own.length > 0 ? one.edit : []));
  const involved = new Set(judged.flatMap((one) => one.own));
  return [
    ...(own.length > 0
      ? [
          gatewayEvent(
            own,
            changes.filter((change) => involved.has(change)),
            now,
          ),
        ]
      : []),
    ...(outside.length > 0 ? [outsideEvent(outside, evidence)] : []),
  ];
}
