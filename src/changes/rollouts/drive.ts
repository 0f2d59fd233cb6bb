// Takes a rollout as far as it can go now: to its end, or to a wait that any gateway on the store can take up.
import { setTimeout as sleep } from 'node:timers/promises';
import { spellDuration } from '../../model/duration.ts';
import type { Claim } from '../../store/leases.ts';
import { BRAKES } from '../../store/rollout-rows.ts';
import type { ChangeRow } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { some } from '../fields.ts';
import type { Outcome } from '../plan.ts';
import { sealOutcome, type StoredChange, unsealOrSalvage } from '../records.ts';
import { report } from '../reporting.ts';
import { POLL_MS } from '../running/device.ts';
import { conclude } from '../running/endings.ts';
import { Lease, newClaim } from '../running/lease.ts';
import { recoverExpired } from '../running/recovery.ts';
import { announce } from '../webhooks.ts';
import { concludeRollout, type Cutoff } from './ending.ts';
import { waitOf } from './pace.ts';
import { loadProgress } from './progress.ts';
import { type RolloutOptions, RolloutRun } from './rollout-run.ts';
import { settle } from './run-part.ts';
import { checkWave, runWave } from './waves.ts';

type Parking = { status: 'running' | 'paused' | 'scheduled'; until: number; outcome?: Outcome };
type Stop = Parking | { cutoff?: Cutoff };

/** Reads the parts, and settles those that a gateway left in flight. True once none is running. */
async function takeStock(run: RolloutRun): Promise<boolean> {
  const { engine, progress, parts } = run;
  for (const { id, status } of await engine.rollouts.parts(run.change.row.id)) run.statuses.set(id, status);
  for (const part of parts) {
    if (progress.inFlight.includes(part.id)) await settle(run, part, true);
  }
  return run.having('running').length === 0;
}

async function giveUpOffline(run: RolloutRun): Promise<void> {
  for (const part of run.having('planned')) {
    if (part.offline && !(part.id in run.progress.offline))
      run.noteOffline(part, { code: 'unreachable', message: part.offline });
    const { error } = run.progress.offline[part.id] ?? {};
    if (!error || Date.now() < run.lastTry(part)) continue;
    await run.endPart(part, 'failed', { error: { ...error, message: `it was offline to the end. ${error.message}` } });
  }
}

function pause(run: RolloutRun, by: string | null | undefined): Parking {
  const { engine, deadline, change } = run;
  const outcome = by ? { attempts: [], notes: [`Paused by ${by}.`], error: change.outcome?.error } : change.outcome;
  return { status: 'paused', until: Math.min(deadline, pausedUntil(engine, run)), outcome };
}

function pausedUntil({ config }: Engine, { rollout }: RolloutRun): number {
  return Math.max(Date.now(), rollout.pace?.startAt ?? 0) + config().approvals.expires_in;
}

/** What a person approved, only a person takes past its failures. One that reached no site just ends. */
async function spendBudget(run: RolloutRun): Promise<Stop> {
  const { engine, progress, change } = run;
  const names = some(progress.failures, ', ', 5);
  if (run.having('applied').length === 0) return { cutoff: { why: `it failed on ${names} first` } };
  await engine.rollouts.brake(change.row.id, run.options.approver ? BRAKES.held : BRAKES.paused, null);
  progress.failures = [];
  const left = run.having('planned').length;
  const message = `it stopped in wave ${progress.wave}, because ${names} failed or became unhealthy. ${left} not yet changed.`;
  change.outcome = { attempts: [], notes: [], error: { code: 'device_error', message } };
  announce(engine, { ...change, row: { ...change.row, status: 'partial' } });
  return pause(run, null);
}

/** Waits out the time after a wave, a moment at a go so that a brake is noticed, and then checks it. */
async function closeWave(run: RolloutRun): Promise<Stop | undefined> {
  const { engine, progress } = run;
  if (progress.checkAt === undefined) {
    const waitMs = waitOf(engine, run.change.plan, run.rollout);
    if (waitMs > 0) run.tell(`waiting ${spellDuration(waitMs)} before the health check`);
    progress.checkAt = Date.now() + waitMs;
    await run.save();
  }
  if (Date.now() < progress.checkAt) return sleep(Math.min(progress.checkAt - Date.now(), POLL_MS * 4), undefined);
  await checkWave(run);
  const stop = run.budgetLeft > 0 ? undefined : await spendBudget(run);
  Object.assign(progress, { wave: progress.wave + 1, checkAt: undefined, symptoms: {} });
  await run.save();
  return stop;
}

/** One move. Undefined: there is more to do now. */
async function advance(run: RolloutRun): Promise<Stop | undefined> {
  const { engine, progress } = run;
  if (engine.tasks.closing) return { status: 'running', until: Date.now() };
  if (!(await takeStock(run))) return recoverExpired(engine).then(() => sleep(POLL_MS, undefined));
  const { brake, braked_by: by } = (await engine.rollouts.get(run.change.row.id)) ?? {};
  if (brake === BRAKES.cancelled)
    return { cutoff: by ? { why: `${by} cancelled it`, isWanted: true } : { why: 'nobody resumed it in time' } };
  const { startAt = 0 } = run.rollout.pace ?? {};
  if (Date.now() < startAt) return brake ? pause(run, by) : { status: 'scheduled', until: startAt };
  await giveUpOffline(run);
  if (Date.now() >= run.deadline) return { cutoff: { why: 'its deadline had passed' } };
  const planned = run.having('planned');
  if (planned.length + run.having('awaiting_approval').length + progress.inFlight.length === 0) return {};
  if (run.budgetLeft <= 0) return spendBudget(run);
  if (brake) return pause(run, by);

  const nextTry = ({ id }: { id: string }): number => progress.offline[id]?.nextTry ?? 0;
  const due = planned.filter((part) => nextTry(part) <= Date.now());
  const isFull = run.roomInWave <= 0 || (due.length === 0 && run.wave.length > 0 && !run.isLastWave);
  if (isFull || progress.checkAt !== undefined) return closeWave(run);
  if (due.length > 0) return runWave(run, due).then(() => undefined);
  const tries = planned.map((part) => Math.min(nextTry(part), run.lastTry(part)));
  // A part that waits for a person or is in doubt is looked at less and less often.
  const look = Math.ceil(run.nextTry(run.change.row.started_at ?? run.began));
  return { status: 'running', until: Math.min(...tries, look, run.deadline) };
}

async function park(run: RolloutRun, { status, until, outcome }: Parking): Promise<void> {
  const { engine, lease, change } = run;
  const { id, status: was } = change.row;
  await run.save(status === 'running');
  const started_at = status === 'scheduled' ? null : (change.row.started_at ?? run.began);
  const sealed_outcome = outcome ? await sealOutcome(engine, id, outcome) : null;
  const patch = { status, due_at: until, started_at, sealed_outcome };
  await lease.through((claim) => engine.rollouts.park(claim, patch));
  if (status !== 'running' && status !== was)
    await report(engine, { ...change, row: { ...change.row, ...patch }, outcome });
}

async function runOn(run: RolloutRun): Promise<void> {
  const { engine, lease, change } = run;
  const { activeAt = Infinity } = run.progress;
  const { retry_for } = engine.config().changes;
  // As when a stdio client is opened days later: nobody expects it any more.
  const isForgotten = !Number.isFinite(run.deadline) && Date.now() > activeAt + retry_for;
  let stop: Stop | undefined;
  if (isForgotten) {
    while (!(await takeStock(run))) await recoverExpired(engine).then(() => sleep(POLL_MS));
    stop = { cutoff: { why: `no gateway was running for ${spellDuration(retry_for)}` } };
  }
  while (!stop) {
    lease.signal.throwIfAborted();
    stop = await advance(run);
  }
  if ('status' in stop) return park(run, stop);
  await run.save(false);
  await conclude(engine, lease, change, await concludeRollout(engine, change, stop.cutoff));
}

/** The rollout itself locks nothing, so a slow site holds up no other. If this rejects, its lease runs out. */
export async function driveRollout(
  engine: Engine,
  claim: Claim,
  change: StoredChange,
  options: RolloutOptions = {},
): Promise<void> {
  const lease = new Lease(engine.leases, claim);
  try {
    const { id, started_at } = change.row;
    await lease.renew({ started_at: started_at ?? Date.now() });
    const [progress, approval] = await Promise.all([loadProgress(engine, change.row), engine.rows.approval(id)]);
    const approver = approval?.decision === 'approved' ? approval.approver : undefined;
    await runOn(new RolloutRun(engine, lease, { ...change }, progress, { ...options, approver }));
  } finally {
    lease.release();
  }
}

/** Takes up a parked rollout whose time has come. For a paused one, that is its end. */
export async function wakeRollout(engine: Engine, row: ChangeRow): Promise<void> {
  const claim = newClaim(engine, row.id);
  const change = await unsealOrSalvage(engine, row);
  if (engine.tasks.closing || !(await engine.rollouts.wake(claim, row.status))) return;
  if (row.status === 'paused') await engine.rollouts.brake(row.id, BRAKES.cancelled, null);
  // The lease of a damaged one is left to run out, and recovery then ends it.
  if (!change.damage) await engine.tasks.run(row.id, driveRollout(engine, claim, change));
}
