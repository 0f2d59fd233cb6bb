// One try of one part, and what its end means for the rollout.
import type { ChangeStatus } from '../../store/tables.ts';
import { hasNothingToDo, type Plan } from '../plan.ts';
import { load, planHash, type StoredChange, unsealOrSalvage } from '../records.ts';
import { storedError } from '../reporting.ts';
import { isAway } from '../running/device.ts';
import { execute, type RunOptions } from '../running/execute.ts';
import { newClaim } from '../running/lease.ts';
import { endsTheRun } from '../running/run.ts';
import { examine, isOffline } from './health.ts';
import { planLate } from './late-plan.ts';
import { isSkipped } from './planning.ts';
import type { RolloutRun } from './rollout-run.ts';
import type { StoredPart } from './shape.ts';

/** After this, someone may have edited the device by hand, so a part is planned anew under its lock. */
const FRESH_MS = 10_000;
/** A part may itself be what brings gateways down. */
const MAX_REDOS = 3;

/** An action that was sent, such as a reboot, stays done although its change was rolled back. */
function canRunTwice({ steps }: Plan): boolean {
  return steps.every(({ operation, traits }) => operation.op !== 'action' || operation.followUp || traits.undo);
}

async function reopen(run: RolloutRun, id: string, from: ChangeStatus): Promise<void> {
  const patch = { status: 'planned', started_at: null, ended_at: null, sealed_outcome: null } as const;
  if (await run.engine.rows.move(id, from, patch)) run.statuses.set(id, 'planned');
}

/** Takes note of a part that was in flight. `wasBrokenOff`: its gateway died, which says nothing about the change. */
export async function settle(run: RolloutRun, part: StoredPart, wasBrokenOff: boolean): Promise<void> {
  const { progress } = run;
  const { id } = part;
  const { row, plan, outcome } = await load(run.engine, id, unsealOrSalvage);
  const { status } = row;
  const error = outcome?.error;
  run.statuses.set(id, status);
  // The watch on a write that the crash left in doubt ends by itself.
  if (status === 'running' || (wasBrokenOff && status === 'needs_attention' && outcome?.watch && row.due_at)) return;
  progress.inFlight = progress.inFlight.filter((other) => other !== id);
  delete progress.doing[id];
  if (status === 'planned') return;
  if (status === 'failed' && error && isOffline(error)) {
    run.noteOffline(part, error);
    return reopen(run, id, status);
  }
  const mayRedo = wasBrokenOff && progress.redone.filter((other) => other === id).length < MAX_REDOS;
  if (mayRedo && (status === 'failed' || (status === 'rolled_back' && canRunTwice(plan)))) {
    progress.redone.push(id);
    return reopen(run, id, status);
  }
  delete progress.offline[id];
  progress.waves[id] = progress.wave;
  // A device that is held, refuses the login or was edited since says nothing about the change.
  const wasNotTried =
    status === 'failed' && error && (isAway(error) || ['needs_attention', 'conflict'].includes(error.code));
  if (status !== 'applied' && status !== 'unchanged' && !wasNotTried) progress.failures.push(part.controller);
}

/** All that comes before its claim. Undefined if it is not to run now. */
async function ready(run: RolloutRun, part: StoredPart, stored: StoredChange): Promise<StoredChange | undefined> {
  const { engine, progress } = run;
  const { id } = part;
  const { plan } = stored;
  const absent = progress.offline[id];
  // Two rollouts that wait for one site reach it in the order in which they were asked for.
  if (absent && (await engine.rollouts.isBehind(run.change.row, Object.values(plan.devices)))) {
    run.noteOffline(part, absent.error);
    return undefined;
  }
  if (absent || !run.isLastWave) {
    const { symptoms, absence } = await examine(engine, plan);
    if (absence) throw absence;
    if (!run.isLastWave) progress.symptoms[id] = symptoms;
  }
  if (!part.offline || !hasNothingToDo(plan)) return stored;
  const change = await planLate(engine, stored, run.lastTry(part));
  run.statuses.set(id, change.row.status);
  if (change.row.status === 'planned') return change;
  delete progress.offline[id];
  return undefined;
}

async function refuse(run: RolloutRun, part: StoredPart, plan: Plan, thrown: unknown): Promise<undefined> {
  if (endsTheRun(thrown)) throw thrown;
  const error = storedError(run.engine, plan, thrown);
  if (isOffline(error)) run.noteOffline(part, error);
  else if (!isSkipped(thrown, run.rollout.skipsMissing)) await run.endPart(part, 'failed', { error });
  else await run.endPart(part, 'unchanged', { notes: [`${part.controller} was skipped: ${error.message}`] });
  return undefined;
}

function optionsFor(run: RolloutRun, { id, controller, offline }: StoredPart): RunOptions {
  const { fresh, approver } = run.options;
  const progress = (message: string): void => {
    run.tell(`${controller}: ${message}`);
    if (run.rollout.mode !== 'serial') return;
    // Each step takes minutes, so those who look later are told too. The next save fails as well if this one does.
    run.progress.doing[id] = message;
    run.save().catch(() => undefined);
  };
  if (offline) return { progress };
  const since = fresh && Date.now() - run.began < FRESH_MS ? fresh.since : 0;
  return { approver, progress, fresh: fresh && { since, again: () => fresh.again(id) } };
}

export async function runPart(run: RolloutRun, part: StoredPart): Promise<void> {
  const { engine, progress } = run;
  const { id } = part;
  const stored = await load(engine, id, unsealOrSalvage);
  const { plan } = stored;
  // A try stores the plan as it found it under the lock, and the hash of format 1 was taken before the upgrade.
  const isRewritten = id in progress.offline || progress.redone.includes(id) || plan.isUnjudged;
  if (stored.damage ?? (!isRewritten && planHash(engine, id, plan) !== part.hash)) {
    progress.failures.push(part.controller);
    return run.endPart(part, 'failed', {
      error: { code: 'conflict', message: 'its stored plan is not the one that was judged.' },
    });
  }
  const change = await ready(run, part, stored).catch((error: unknown) => refuse(run, part, plan, error));
  if (!change) return run.save();
  progress.inFlight.push(id);
  await run.save();
  const claim = newClaim(engine, id);
  if (await engine.leases.claim(claim, 'planned'))
    await engine.tasks.run(id, execute(engine, claim, change, optionsFor(run, part)));
  await settle(run, part, false);
  await run.save();
}
