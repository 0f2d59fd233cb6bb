// Tells the gateway's edits of a configuration from other people's, and makes an event of each share.
import { type Hunk, subjectOf } from '../../changes/backups/comparison.ts';
import type { ConfigEdit } from '../../model/readings.ts';
import { inWords } from '../../model/words.ts';
import type { GatewayChange } from '../../store/history-rows.ts';
import type { DeviceEvent } from '../history/states.ts';
import type { Edit } from './objects.ts';

/** By the subject of each hunk: a hash of how it differs from what a person or a change vouched for. */
export type Drifted = [subject: string, hash: string][];

export interface Evidence {
  since: number;
  now: number;
  /** The gateway's own, since then. */
  changes: GatewayChange[];
  /** The device's own record, since then. Newest first. */
  recorded: ConfigEdit[];
  /** Undefined if a change's result is missing from the baseline, so that its work shows as drift too. */
  drift?: { was: Drifted; is: Drifted };
}

const EDITS_NAMED = 6;
const AUTHORS_NAMED = 3;

/** The baseline takes in what the gateway does, so an object whose drift has grown was edited by someone else. */
function outsideTest({ changes, recorded, drift }: Evidence): (hunk: Hunk) => boolean {
  if (changes.length === 0) return () => true;
  const [was, is] = [new Map(drift?.was), new Map(drift?.is)];
  const hasOthers = recorded.some(({ own }) => !own);
  return (hunk) => {
    const subject = subjectOf(hunk);
    // Drift that is gone was either written over by a change, or taken back by hand.
    return was.get(subject) !== is.get(subject) && (is.has(subject) || hasOthers);
  };
}

function eventOf(edits: readonly Edit[], at: number, by: string | undefined): DeviceEvent {
  const named = edits.slice(0, EDITS_NAMED);
  const more = edits.length - named.length;
  const detail = [...named.map(({ words }) => words), ...(more > 0 ? [`${more} more`] : [])].join('; ');
  return { at, event: 'config_changed', detail, by, hosts: named.flatMap(({ hosts }) => hosts) };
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
  // Where the gateway made no change, someone else has used its account.
  const theirs = others.length > 0 || changes.length > 0 ? others : recorded;
  const authors = inWords([...new Set(theirs.map(({ by }) => by))], AUTHORS_NAMED);
  const at = Math.min(Math.max(theirs[0]?.at ?? now, since), now);
  return eventOf(edits, at, authors ? `${authors}, not through Gatewarden` : 'not through Gatewarden');
}

export function eventsOfEdits(edits: readonly Edit[], evidence: Evidence): DeviceEvent[] {
  const { changes, now } = evidence;
  const isOutside = outsideTest(evidence);
  const outside = edits.filter(({ hunks }) => changes.length === 0 || hunks.some(isOutside));
  const own = edits.filter(({ hunks }) => changes.length > 0 && (hunks.length === 0 || !hunks.every(isOutside)));
  return [
    ...(own.length > 0 ? [gatewayEvent(own, changes, now)] : []),
    ...(outside.length > 0 ? [outsideEvent(outside, evidence)] : []),
  ];
}
