import type { Controller } from '../../model/controller.ts';
import { asGatewayError, GatewayError, messageOf } from '../../model/errors.ts';
import { sameValue } from '../../model/values.ts';
import type { Claim } from '../../store/leases.ts';
import type { BackupRow } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { newEnds, ownEnd } from '../expiry/ends.ts';
import { withRetiming } from '../expiry/retiming.ts';
import { revivals } from '../expiry/revivals.ts';
import { ledgersAfter } from '../guard/ledger-store.ts';
import { controllersOf, hasNothingToDo, nameStep, type Plan } from '../plan.ts';
import { recheck } from '../planning/make-plan.ts';
import { assertAsApproved } from '../policy/as-approved.ts';
import { assess } from '../policy/assess.ts';
import { assertNotHeld, controllersFor } from '../policy/permissions.ts';
import { planColumns, type StoredChange, waitColumns } from '../records.ts';
import { auditStart } from '../reporting.ts';
import { assertLeavesAsPlanned } from '../undo/outline.ts';
import { isAway, slowTimeout } from './device.ts';
import { applied, conclude, type Conclusion, refused, reverted, waitsAgain } from './endings.ts';
import { forward } from './forward.ts';
import { Lease } from './lease.ts';
import { lockDevices } from './locks.ts';
import { recoverExpired } from './recovery.ts';
import { type Reverted, rollBack } from './rollback.ts';
import { Run } from './run.ts';

export interface RunOptions {
  approver?: string;
  /** For a plan that nobody has seen: it is made anew if another change got in since, by the store's clock. */
  fresh?: { since: number; again(): Promise<Plan> };
  progress?(message: string): void;
}

/** The plan to run, now that nobody else can write: checked against the devices and the configuration as they are. */
async function planUnderLock(
  engine: Engine,
  { row, plan }: StoredChange,
  { fresh, approver }: RunOptions,
): Promise<Plan> {
  await assertNotHeld(engine, plan);
  let current = plan;
  if (!fresh) {
    await assertLeavesAsPlanned(engine, { row, plan });
    current = await recheck(engine, plan);
  } else if ((await engine.leases.locks(Object.values(plan.devices))).some((lock) => lock.written_at >= fresh.since)) {
    current = await fresh.again();
    if (Object.entries(current.devices).some(([name, device]) => plan.devices[name] !== device)) {
      throw new GatewayError('conflict', 'another change got in first, and the request now takes other devices.');
    }
  }
  current = await withRetiming(engine, await assess(engine, current, { id: row.id, isReviewed: current === plan }));
  if (current.verdict.effect === 'deny') throw new GatewayError('policy_denied', `${current.verdict.reason}.`);
  if (approver) assertAsApproved(plan, current);
  return current;
}

/** All that must succeed before the first write. Gives each device's backup. */
async function secure(
  run: Run,
  change: StoredChange,
  controllers: readonly Controller[],
  approver?: string,
): Promise<Map<string, BackupRow>> {
  const { engine, plan } = run;
  await auditStart(engine, change, approver);
  run.progress('backing up');
  const results = await Promise.allSettled(
    controllers.map(async (controller) => {
      const steps = plan.steps.filter((step) => step.controller === controller.name);
      const subsystems = [...new Set(steps.flatMap(({ traits }) => traits.activates ?? []))];
      await engine.fleet.read(controller, async (driver, call) =>
        (await driver.writer()).preflight?.(subsystems, call),
      );
      const backup = await engine.backups.before(run, controller);
      return [controller.name, backup] as const;
    }),
  );
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
  return new Map(results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : [])));
}

/** A create that got no answer may have landed in a shape that no search finds. The backup shows whether it did. */
async function strayObjects(run: Run, backups: ReadonlyMap<string, BackupRow>): Promise<Reverted['doubts']> {
  const { attempts } = run.journal;
  const last = attempts.at(-1);
  const step = last && run.plan.steps[last.step];
  if (!step || last.state !== 'unseen' || last.operation.op !== 'create') return [];
  const { controller } = step;
  if (attempts.some((other) => other !== last && run.plan.steps[other.step]?.controller === controller)) return [];
  const device = run.device(controller);
  const live = await device
    .read((writer, call) => writer.backup(call, true), slowTimeout(device.controller))
    .catch(() => undefined);
  const row = backups.get(controller);
  if (!live || !row || sameValue(live.text, (await run.engine.backups.rows.content(row)).text)) return [];
  const text = `${nameStep(step, last.step)} was not found, yet the configuration differs from the backup taken before it.`;
  return [{ controller, text }];
}

async function carryOut(run: Run, change: StoredChange, backups: ReadonlyMap<string, BackupRow>): Promise<Conclusion> {
  try {
    await forward(run);
    if (run.plan.awaitsTimer) return { status: 'unchanged', outcome: { attempts: [], notes: [] }, wrote: true };
    return applied(run);
  } catch (error) {
    const { attempts, timers } = run.journal;
    const isUntouched = attempts.every(({ state }) => state === 'refused');
    const undone = isUntouched && timers.length === 0 ? undefined : await rollBack(run);
    if (!undone || (isUntouched && undone.doubts.length === 0)) return refused(run.engine, change, error);
    undone.doubts.push(...(await strayObjects(run, backups)));
    return reverted(run, error, undone);
  }
}

async function lockAndRun(
  engine: Engine,
  lease: Lease,
  change: StoredChange,
  options: RunOptions,
  turns: (() => void)[],
): Promise<Conclusion> {
  const { id, parent_id } = change.row;
  let run: Run;
  let backups: Map<string, BackupRow>;
  try {
    await lockDevices(engine, lease, Object.values(change.plan.devices), turns, () => recoverExpired(engine));
    // Marked as started first, so that two changes on different devices count each other's deletions.
    await lease.renew({ started_at: Date.now() });
    const plan = await planUnderLock(engine, change, options);
    const columns = await planColumns(engine, id, plan);
    await lease.renew(columns);
    Object.assign(change, { plan, row: { ...change.row, ...columns } });

    const outcome = { attempts: [], notes: [] };
    // An undo is kept in the history even with nothing to do, since it tells what is undone and what it left.
    if (hasNothingToDo(plan))
      return { status: 'unchanged', outcome, undid: plan.undoes, patch: plan.undoes ? {} : { started_at: null } };
    if (plan.verdict.effect === 'approve' && !options.approver) {
      if (!parent_id) return { status: 'awaiting_approval', outcome, patch: waitColumns(engine) };
      throw new GatewayError('conflict', `it now needs approval: ${plan.verdict.reason}. Ask again.`);
    }
    if (plan.steps.length === 0) {
      await auditStart(engine, change, options.approver);
      return { status: 'applied', outcome, patch: ownEnd(plan, Date.now()), others: await newEnds(engine, id, plan) };
    }
    const written = controllersOf(plan.steps);
    const controllers = controllersFor(engine, plan).filter(({ name }) => written.includes(name));
    run = new Run(engine, lease, plan, controllers);
    run.progress = (message) => options.progress?.(message);
    backups = await secure(run, change, controllers, options.approver);
  } catch (error) {
    return refused(engine, change, error);
  }
  const conclusion = await carryOut(run, change, backups);
  await engine.backups.after(run, conclusion.status);
  if (conclusion.status !== 'applied') return conclusion;
  const { plan } = change;
  // The change stands whatever becomes of its entry. Without one, taking it back needs a person.
  const ledgers = await ledgersAfter(
    engine,
    { id, plan },
    conclusion.outcome.attempts,
    options.approver !== undefined,
  ).catch((error: unknown) => {
    engine.logger.warn({ change: id }, `its ledger entry was not made: ${messageOf(error)}`);
    return undefined;
  });
  return { ...conclusion, ledgers, others: await revivals(engine, plan.restores) };
}

/** Takes a claimed change to its end, which is then in the store. Rejects only if it could not be stored. */
export async function execute(engine: Engine, claim: Claim, stored: StoredChange, options: RunOptions): Promise<void> {
  const lease = new Lease(engine.leases, claim);
  const change = { ...stored };
  const turns: (() => void)[] = [];
  let conclusion: Conclusion | undefined;
  try {
    conclusion = await lockAndRun(engine, lease, change, options, turns);
    const { error } = conclusion.outcome;
    if (options.approver && !change.row.parent_id && error && isAway(error))
      conclusion = waitsAgain(stored, error.message);
    await conclude(engine, lease, change, conclusion);
  } catch (thrown) {
    const error = asGatewayError(thrown);
    engine.logger.error({ change: claim.id }, `a change was broken off: ${error.message}`);
    if (conclusion && !conclusion.wrote) throw new GatewayError('internal', `${error.message} Nothing was changed.`);
    throw new GatewayError(
      'needs_attention',
      `${error.message} Change ${claim.id} may be partly applied. Whichever gateway next holds its lock reverts it or marks it; list_changes shows the outcome.`,
    );
  } finally {
    lease.release();
    for (const endTurn of turns) endTurn();
  }
}
