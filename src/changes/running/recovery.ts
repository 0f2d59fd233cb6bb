import { GatewayError, messageOf } from '../../model/errors.ts';
import { DamagedError } from '../../store/errors.ts';
import type { Claim } from '../../store/leases.ts';
import type { Engine } from '../engine.ts';
import { load, type StoredChange, unsealOrSalvage } from '../records.ts';
import { endUnstarted } from '../rollouts/ending.ts';
import { conclude, type Conclusion, refused, reverted, untilCleared } from './endings.ts';
import { Lease, newClaim } from './lease.ts';
import { rollBack } from './rollback.ts';
import { Run } from './run.ts';

const CAUSE = new GatewayError('internal', 'the gateway that ran it stopped before it ended.');

async function revert(engine: Engine, lease: Lease, change: StoredChange): Promise<Conclusion> {
  const { row, plan, damage } = change;
  if (damage) {
    await endUnstarted(engine, row.id, 'failed', { code: 'internal', message: damage.message });
    throw damage;
  }
  // A device that this gateway may not write to is left alone, and so named as in doubt.
  const controllers = engine.fleet.controllers.filter(({ writable }) => writable);
  const run = new Run(engine, lease, plan, controllers);
  await run.journal.load();
  if (run.journal.attempts.length + run.journal.timers.length === 0) return refused(engine, change, CAUSE);
  return reverted(run, CAUSE, await rollBack(run, { isLater: true }));
}

async function recover(engine: Engine, claim: Claim): Promise<void> {
  const lease = new Lease(engine.leases, claim);
  try {
    const change = await load(engine, claim.id, unsealOrSalvage);
    engine.logger.warn({ change: claim.id }, 'recovering a change whose gateway stopped');
    // A rollout goes on where it was, as soon as a gateway's upkeep finds it due.
    if (change.plan.rollout) {
      await engine.rollouts.park(claim, { due_at: Date.now() });
      return;
    }
    const conclusion = await revert(engine, lease, change).catch((error: unknown) => unreadable(change, error));
    await conclude(engine, lease, change, conclusion);
  } catch (error) {
    engine.logger.error({ change: claim.id }, `a change could not be recovered yet: ${messageOf(error)}`);
  } finally {
    lease.release();
  }
}

/** A plan or journal that is damaged will not mend, so a person must look. Any other failure is tried again. */
function unreadable({ row, plan }: StoredChange, error: unknown): Conclusion {
  if (!(error instanceof DamagedError)) throw error;
  const holds = Object.keys(plan.devices);
  const message = `${CAUSE.message} Every step of change ${row.id} is in doubt: ${error.message} ${untilCleared(row.id, holds)}`;
  const outcome = { attempts: [], notes: [], error: { code: 'needs_attention' as const, message } };
  return { status: 'needs_attention', outcome, wrote: true, holds };
}

/** Takes over each change whose lease has run out, and ends it in the background. */
export async function recoverExpired(engine: Engine): Promise<void> {
  for (const id of await engine.leases.expired()) {
    const claim = newClaim(engine, id);
    if (engine.tasks.running(id) || engine.tasks.closing || !(await engine.leases.takeOver(claim))) continue;
    void engine.tasks.run(id, recover(engine, claim));
  }
}
