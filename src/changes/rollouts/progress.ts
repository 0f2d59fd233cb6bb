import { DamagedError } from '../../store/errors.ts';
import type { ChangeRow } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import type { Outcome } from '../plan.ts';

export interface Absence {
  since: number;
  nextTry: number;
  error: Required<Outcome>['error'];
}

/** All that another gateway needs, besides the parts' own rows, to go on with a rollout. Keys are the parts' ids. */
export interface Progress {
  /** From 1. */
  wave: number;
  /** The wave in which each part was applied, or failed. */
  waves: Record<string, number>;
  /** The wave has ended, and its sites are checked at this time. */
  checkAt?: number;
  /** Begun, and not yet seen to end. One that is here when a run starts was broken off. */
  inFlight: string[];
  /** The step that a restart or an upgrade has reached. */
  doing: Record<string, string>;
  /** Broken off, reverted, and to be run again. */
  redone: string[];
  offline: Record<string, Absence>;
  /** What was wrong with a site before its change, which the health check does not hold against it. */
  symptoms: Record<string, string[]>;
  /** What the health check found. */
  unwell: Record<string, string>;
  /** The names of the parts that count against the budget. A stop empties it. */
  failures: string[];
  /** When a gateway last worked on it; missing while it is paused or scheduled. */
  activeAt?: number;
}

export function sealProgress({ store }: Engine, id: string, progress: Progress): Promise<string> {
  return store.sealer.seal(`progress of ${id}`, progress);
}

/** Without any, or with a damaged one, it starts again at the first wave, on the parts that have not begun. */
export async function loadProgress({ store, rollouts }: Engine, { id, started_at }: ChangeRow): Promise<Progress> {
  const sealed = (await rollouts.get(id))?.sealed_progress;
  const first = { wave: 1, waves: {}, inFlight: [], doing: {}, redone: [], offline: {}, symptoms: {}, unwell: {} };
  const none = { ...first, failures: [], activeAt: started_at ?? undefined };
  if (!sealed) return none;
  return store.sealer.open<Progress>(`progress of ${id}`, sealed).catch((error: unknown) => {
    if (error instanceof DamagedError) return none;
    throw error;
  });
}
