import { ERROR_CODES } from '../../model/errors.ts';
import type { ChangeStatus } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { some } from '../fields.ts';
import type { Outcome } from '../plan.ts';
import { endColumns, type StoredChange } from '../records.ts';
import type { Conclusion } from '../running/endings.ts';
import { type PartOutcome, partOutcomes, partsOf } from './outcomes.ts';
import { loadProgress } from './progress.ts';

/** Why a rollout ends before it has tried every part. */
export interface Cutoff {
  why: string;
  /** Someone asked for that, so it is no error. */
  isWanted?: boolean;
}

/** Ends the parts of a rollout that have not begun, so that none can run later. */
export async function endUnstarted(
  engine: Engine,
  id: string,
  status: ChangeStatus,
  error?: Outcome['error'],
): Promise<void> {
  for (const part of await engine.rollouts.parts(id)) {
    if (part.status !== 'planned' && part.status !== 'awaiting_approval') continue;
    const patch = await endColumns(engine, part.id, status, { attempts: [], notes: [], error });
    await engine.rows.move(part.id, part.status, patch);
  }
}

/** For a rollout of which no part is running. */
export async function concludeRollout(engine: Engine, change: StoredChange, cutoff?: Cutoff): Promise<Conclusion> {
  const { id } = change.row;
  await endUnstarted(engine, id, 'cancelled');
  const parts = await partOutcomes(
    engine,
    change,
    await partsOf(engine, change),
    await loadProgress(engine, change.row),
  );
  const having = (...statuses: PartOutcome['status'][]): PartOutcome[] =>
    parts.filter(({ status }) => statuses.includes(status));
  const names = (among: readonly PartOutcome[]): string => some(among.map(({ controller }) => controller));
  const failures = [...having('needs_attention'), ...having('rolled_back'), ...having('failed', 'cleared')];
  const missed = having('cancelled', 'rejected', 'expired');
  const done = having('applied', 'undone', 'unhealthy');
  const [worst] = failures;
  if (!worst && missed.length === 0) {
    const status = done.length > 0 ? 'applied' : 'unchanged';
    return { status, outcome: { attempts: [], notes: [] }, undid: change.plan.undoes };
  }
  const notes =
    missed.length > 0 ? [`Not started on ${names(missed)}, because ${cutoff?.why ?? 'nobody approved it there'}.`] : [];
  if (!worst && cutoff?.isWanted)
    return { status: done.length > 0 ? 'partial' : 'cancelled', outcome: { attempts: [], notes } };

  const each = failures.map(({ controller, detail }) => `${controller}: ${detail}`);
  const reached = done.length > 0 ? `was applied on ${names(done)}` : 'was applied nowhere';
  const failed = worst ? `, and failed on ${failures.length}. ${some(each, ' ', 5)}` : '.';
  const error = {
    code: ERROR_CODES.find((code) => worst?.detail?.startsWith(`${code}:`)) ?? (worst ? 'device_error' : 'conflict'),
    message: [`change ${id} ${reached}${failed}`, ...notes, 'list_changes with this id gives each outcome.'].join(' '),
  };
  const status = done.length + having('unchanged').length > 0 ? 'partial' : 'failed';
  return { status, outcome: { attempts: [], notes, error } };
}
