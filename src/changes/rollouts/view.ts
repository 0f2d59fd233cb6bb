import { spellDuration } from '../../model/duration.ts';
import type { Engine } from '../engine.ts';
import { hasNothingToDo } from '../plan.ts';
import type { StoredChange } from '../records.ts';
import { type EffectGroup, effectGroups } from './groups.ts';
import { countsOf, type PartOutcome, partOutcomes } from './outcomes.ts';
import { budgetOf, deadlineOf, waitOf, waveSizes } from './pace.ts';
import { loadProgress, type Progress } from './progress.ts';
import { type RolloutPlan, storedParts } from './shape.ts';

export interface WaveView {
  /** From 1. */
  wave: number;
  /** `checking`: its parts have run, and the wait or the health check is under way. */
  state: 'waiting' | 'running' | 'checking' | 'done';
  counts: Record<string, number>;
  /** Its devices or sites. Until it has run, they can change: an offline one gives its place to the next. */
  members: string[];
}

/** What a rollout shows besides what every change does. */
export interface RolloutView {
  outcomes: PartOutcome[];
  groups: EffectGroup[];
  waves: WaveView[];
  starts_at?: string;
  deadline?: string;
  /** Between a wave and its health check. */
  wait: string;
  max_failures: number;
  /** When the current wave's sites are checked. */
  check_at?: string;
}

function iso(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}

function wavesOf(
  rollout: RolloutPlan,
  outcomes: readonly PartOutcome[],
  progress: Progress,
  { row }: StoredChange,
): WaveView[] {
  const sizes = waveSizes(rollout);
  const waves = sizes.map((): PartOutcome[] => []);
  const stored = outcomes.filter(({ id }) => id);
  for (const part of stored) waves[(progress.waves[part.id ?? ''] ?? 0) - 1]?.push(part);
  const hasRoom = (wave: PartOutcome[], index: number): boolean =>
    index >= progress.wave - 1 && wave.length < (sizes[index] ?? 0);
  for (const part of stored.filter(({ id = '' }) => !(id in progress.waves)))
    ((part.status === 'offline' ? undefined : waves.find(hasRoom)) ?? waves.at(-1))?.push(part);
  const current = row.status !== 'running' ? 'waiting' : progress.checkAt ? 'checking' : 'running';
  return waves.map((members, index) => ({
    wave: index + 1,
    state: row.ended_at || index + 1 < progress.wave ? 'done' : index + 1 === progress.wave ? current : 'waiting',
    counts: countsOf(members),
    members: members.map(({ controller }) => controller),
  }));
}

export async function rolloutView(
  engine: Engine,
  change: StoredChange,
  rollout: RolloutPlan,
  parts: readonly StoredChange[],
): Promise<RolloutView> {
  const progress = await loadProgress(engine, change.row);
  const outcomes = await partOutcomes(engine, change, parts, progress);
  const names = new Map(storedParts(rollout).map(({ id, controller }) => [id, controller]));
  const planned = parts.filter(({ plan }) => !hasNothingToDo(plan));
  return {
    outcomes: outcomes.toSorted((a, b) => a.controller.localeCompare(b.controller, 'en', { numeric: true })),
    groups: effectGroups(planned.map(({ row: { id }, plan }) => ({ id, name: names.get(id) ?? id, plan }))),
    waves: wavesOf(rollout, outcomes, progress, change),
    starts_at: iso(rollout.pace?.startAt),
    deadline: iso(deadlineOf(engine, rollout)),
    wait: spellDuration(waitOf(engine, change.plan, rollout)) || '0s',
    max_failures: budgetOf(rollout),
    check_at: change.row.status === 'running' ? iso(progress.checkAt) : undefined,
  };
}
