import { GatewayError } from '../model/errors.ts';
import { newId } from '../store/store.ts';
import type { ChangePatch, ChangeRow } from '../store/tables.ts';
import type { Engine } from './engine.ts';
import { awaitChange, launch } from './launch.ts';
import { hasNothingToDo, type Plan } from './plan.ts';
import { load, newChange, type Origin, planColumns, type StoredChange, waitColumns } from './records.ts';
import { report } from './reporting.ts';
import type { Asker } from './request.ts';
import { justApplied, stillHolds } from './resends.ts';
import { type PaceArguments, parsePace } from './rollouts/pace.ts';
import { isOvertaken, isResting } from './rollouts/resends.ts';
import { newClaim } from './running/lease.ts';
import { noteSentCredentials } from './sent-credentials.ts';
import { expire } from './upkeep/expiry.ts';

const MOST_WAITING = 100;

/** An assessed plan, and for a rollout the plan of each part by its id. */
export interface Prepared {
  plan: Plan;
  parts?: Map<string, Plan>;
}

export interface Submission extends Origin {
  dryRun?: boolean;
  prepare(signal: AbortSignal | undefined): Promise<Prepared>;
  /** Plans anew under the lock; a part of a rollout gives its id. */
  again(part?: string): Promise<Plan>;
}

export type Planning = Pick<Submission, 'prepare' | 'again'>;

export interface Submitted {
  change: StoredChange;
  /** The request repeats `change`, which is `open` or has just been applied. `needless`: nothing was left to do. */
  repeat?: 'needless' | 'resent' | 'open';
}

export function assertNotDenied({ verdict }: Plan): void {
  if (verdict.effect === 'deny') throw new GatewayError('policy_denied', `${verdict.reason}. Nothing was changed.`);
}

export async function assertRoomToWait(engine: Engine, { caller }: Plan): Promise<void> {
  if ((await engine.rows.count('awaiting_approval', caller.name)) < MOST_WAITING) return;
  throw new GatewayError('rate_limited', `${MOST_WAITING} of this caller's changes already wait for approval.`);
}

async function stillOpen(engine: Engine, fingerprint: string): Promise<ChangeRow | undefined> {
  const row = await engine.rows.open(fingerprint);
  if (row?.status !== 'awaiting_approval' || (row.due_at ?? Infinity) > Date.now()) return row;
  await expire(engine, row);
  return undefined;
}

/** What another change was doing while this one read may yet be rolled back, so "unchanged" must wait for the lock. */
async function sawRestingState(engine: Engine, { devices }: Plan, since: number): Promise<boolean> {
  const names = Object.values(devices);
  const locks = names.length > 0 ? await engine.leases.locks(names) : [];
  return locks.every(({ held_by, written_at }) => held_by === null && written_at < since);
}

async function firstState(
  engine: Engine,
  plan: Plan,
  { dryRun, fingerprint }: Submission,
  since: number,
): Promise<ChangePatch> {
  const now = Date.now();
  if (
    hasNothingToDo(plan) &&
    !plan.rollout?.parts.some((part) => ('status' in part ? part.status === 'failed' : part.offline || !dryRun))
  ) {
    // An undo that finds nothing left to do still marks its change as undone, which takes the lock.
    if (dryRun || plan.rollout || (!plan.undoes && (await sawRestingState(engine, plan, since))))
      return { status: 'unchanged', ended_at: now };
  }
  if (dryRun) return { status: 'planned', dry_run: 1, due_at: now + engine.config().changes.plan_expires_in };
  assertNotDenied(plan);
  if (plan.verdict.effect === 'allow') return { status: 'running', open_fingerprint: fingerprint };
  await assertRoomToWait(engine, plan);
  return { ...waitColumns(engine), open_fingerprint: fingerprint };
}

/** Asked after planning, since the first request may have begun or ended meanwhile, and have made this one fail. */
async function asResend(
  engine: Engine,
  asker: Asker,
  fingerprint: string,
  planning: PromiseSettledResult<Prepared>,
  since: number,
): Promise<Submitted | undefined> {
  const open = await stillOpen(engine, fingerprint);
  if (open) {
    const isNew = planning.status === 'fulfilled' && (await isOvertaken(engine, open, planning.value, since));
    if (!isNew) return { change: await awaitChange(engine, open.id, asker), repeat: 'open' };
    await engine.rows.move(open.id, open.status, { open_fingerprint: null });
    return undefined;
  }
  const { retimes = [], restores, undoes, steps = [] } = planning.status === 'fulfilled' ? planning.value.plan : {};
  // A restore or an undo is planned from all that is there now, not only from the rows that it wrote the last time.
  if (retimes.length > 0 || ((restores ?? undoes) && steps.length > 0)) return undefined;
  // So is a site file, whose steps alone say what they do.
  if (steps.some(({ does }) => does)) return undefined;
  const earlier = await justApplied(engine, fingerprint);
  if (!earlier) return undefined;
  if (planning.status === 'fulfilled' && steps.length === 0) {
    return earlier.plan.rollout ? undefined : { change: earlier, repeat: 'needless' };
  }
  return (await stillHolds(engine, earlier)) ? { change: earlier, repeat: 'resent' } : undefined;
}

/** Plans a request and stores it; then runs it, leaves it for a person, or leaves it for `apply_change`. */
export async function submit(engine: Engine, asker: Asker, submission: Submission): Promise<Submitted> {
  const { dryRun, fingerprint } = submission;
  engine.tasks.assertOpen();
  const since = await engine.store.now();
  const open = dryRun ? undefined : await stillOpen(engine, fingerprint);
  if (open && !(await isResting(engine, open)))
    return { change: await awaitChange(engine, open.id, asker), repeat: 'open' };

  const [planning] = await Promise.allSettled([submission.prepare(asker.signal)]);
  const resend = dryRun ? undefined : await asResend(engine, asker, fingerprint, planning, since);
  if (resend) return resend;
  if (planning.status === 'rejected') throw planning.reason;

  const { plan, parts = new Map<string, Plan>() } = planning.value;
  for (const one of parts.size > 0 ? parts.values() : [plan])
    await noteSentCredentials(engine, one, submission.reason, submission.asked);
  const state = await firstState(engine, plan, submission, since);
  const claim = newClaim(engine, newId('chg'));
  const isRunning = state.status === 'running';
  const first = await newChange(engine, claim.id, plan, submission, {
    ...state,
    owner: isRunning ? claim.owner : null,
  });
  const ofParts = [...parts].map(([id, part]) =>
    newChange(engine, id, part, { ...submission, fingerprint: id }, { parent_id: claim.id }),
  );
  engine.tasks.assertOpen();
  if (!(await engine.rows.insert([first, ...(await Promise.all(ofParts))], claim.leaseMs))) {
    return submit(engine, asker, submission);
  }
  const change = { row: first.row, plan };
  if (state.status === 'awaiting_approval') await report(engine, change);
  if (!isRunning) return { change };
  const fresh = { since, again: (part?: string): Promise<Plan> => submission.again(part) };
  return { change: await launch(engine, claim, change, { fresh }, asker) };
}

/** Sets the timing and the brakes of a rollout's dry run. They are part of its plan, and so of what a person approves. */
export async function withPace(engine: Engine, change: StoredChange, args: PaceArguments): Promise<StoredChange> {
  const { row, plan } = change;
  const given = Object.entries(args).flatMap(([name, value]) => (value === undefined || value === '' ? [] : name));
  if (given.length === 0) return change;
  if (!plan.rollout)
    throw new GatewayError('invalid_input', `${given[0]} is for a change on several sites, or one with start_at.`);
  const paced = { ...plan, rollout: { ...plan.rollout, pace: parsePace(args, plan.rollout.pace) } };
  if (await engine.rows.move(row.id, 'planned', await planColumns(engine, row.id, paced))) return load(engine, row.id);
  throw new GatewayError('conflict', `${row.id} is ${row.status}, so its ${given[0]} is set. Leave it out.`);
}

/** Runs a dry run's plan, or hands it to a person. Asked again, it gives the change as it stands. */
export async function applyPlanned(engine: Engine, asker: Asker, change: StoredChange): Promise<StoredChange> {
  const { row, plan } = change;
  const { id } = row;
  engine.tasks.assertOpen();
  if (row.status !== 'planned') return awaitChange(engine, id, asker);
  if ((row.due_at ?? 0) <= Date.now()) {
    await expire(engine, row);
    return load(engine, id);
  }
  // A single plan is judged under its lock. A rollout's parts are too, but whether it waits is settled for all at once.
  if (plan.rollout) assertNotDenied(plan);
  if (plan.verdict.effect === 'approve') await assertRoomToWait(engine, plan);
  if (plan.rollout && plan.verdict.effect === 'approve') {
    if (await engine.rows.move(id, 'planned', waitColumns(engine))) await report(engine, await load(engine, id));
    return load(engine, id);
  }
  const claim = newClaim(engine, id);
  return (await engine.leases.claim(claim, 'planned'))
    ? launch(engine, claim, change, {}, asker)
    : awaitChange(engine, id, asker);
}
