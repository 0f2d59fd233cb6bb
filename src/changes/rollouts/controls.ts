// Pausing, resuming and cancelling, for an approver and for the caller who asked.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../../model/caller.ts';
import { GatewayError } from '../../model/errors.ts';
import { BRAKES } from '../../store/rollout-rows.ts';
import type { ChangeStatus } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { launch } from '../launch.ts';
import { endColumns, load, type StoredChange } from '../records.ts';
import { commitAudit, report } from '../reporting.ts';
import type { Asker } from '../request.ts';
import { POLL_MS } from '../running/device.ts';
import { newClaim } from '../running/lease.ts';
import { recoverExpired } from '../running/recovery.ts';
import { endUnstarted } from './ending.ts';

export const CONTROLS = ['pause', 'resume', 'cancel'] as const;
export type Control = (typeof CONTROLS)[number];

export const UNDER_WAY: readonly ChangeStatus[] = ['scheduled', 'running', 'paused'];

function assertMayControl({ name, role }: Caller, { row, plan }: StoredChange): void {
  if (role === 'approve' || (role === 'write' && row.caller === name && plan.caller.role === 'write')) return;
  throw new GatewayError(
    'forbidden',
    `only ${row.caller}, who asked for ${row.id}, or an approver can stop or resume it.`,
  );
}

/** Takes back a plan or a request for approval. False if it has moved on meanwhile. */
async function withdraw(engine: Engine, { name }: Caller, { row }: StoredChange): Promise<boolean> {
  const patch = await endColumns(engine, row.id, 'cancelled', { attempts: [], notes: [`Cancelled by ${name}.`] });
  if (!(await engine.rows.move(row.id, row.status, patch))) return false;
  await endUnstarted(engine, row.id, 'cancelled');
  await report(engine, await load(engine, row.id), { by: name });
  return true;
}

/** Parts that have begun run to their end, so this waits for them, but no longer than any call does. */
async function stop(engine: Engine, asker: Asker, id: string, brake: number): Promise<StoredChange> {
  await engine.rollouts.brake(id, brake, asker.caller.name);
  const deadline = performance.now() + engine.config().changes.wait;
  for (;;) {
    const row = await engine.rows.get(id);
    const hasStopped = !row || !UNDER_WAY.includes(row.status) || (row.status === 'paused' && brake < BRAKES.cancelled);
    if (hasStopped || asker.signal?.aborted || performance.now() > deadline) return load(engine, id);
    const claim = newClaim(engine, id);
    if (await engine.rollouts.wake(claim, row.status)) return launch(engine, claim, await load(engine, id), {}, asker);
    await recoverExpired(engine);
    await sleep(POLL_MS);
  }
}

async function resume(engine: Engine, asker: Asker, change: StoredChange): Promise<StoredChange> {
  const { id, status, due_at } = change.row;
  const { brake } = (await engine.rollouts.get(id)) ?? {};
  if (status !== 'paused') {
    if (!brake) return change;
    throw new GatewayError('conflict', `${id} is still stopping. Look at it again shortly.`);
  }
  if ((due_at ?? Infinity) <= Date.now() || brake === BRAKES.cancelled)
    throw new GatewayError('conflict', `${id} was cancelled, or paused for too long. Plan it again.`);
  if (!(await engine.rollouts.release(id, asker.caller.role === 'approve' ? BRAKES.held : BRAKES.paused)))
    throw new GatewayError('forbidden', `only a person can resume ${id}, with "gatewarden rollouts resume ${id}".`);
  await commitAudit(engine, { event: 'rollout', caller: asker.caller.name, change: id, outcome: 'resume' });
  const claim = newClaim(engine, id);
  if (!(await engine.rollouts.wake(claim, status))) return load(engine, id);
  await engine.leases.renew(claim, { sealed_outcome: null });
  return launch(engine, claim, { row: { ...change.row, status: 'running' }, plan: change.plan }, {}, asker);
}

export async function control(
  engine: Engine,
  asker: Asker,
  change: StoredChange,
  action: Control,
): Promise<StoredChange> {
  const { caller } = asker;
  const { id, status, parent_id } = change.row;
  assertMayControl(caller, change);
  engine.tasks.assertOpen();
  if (parent_id) throw new GatewayError('invalid_input', `this is a part of ${parent_id}. Name that one.`);
  if (action === 'cancel' && status === 'cancelled') return change;
  if (action === 'cancel' && (status === 'planned' || status === 'awaiting_approval')) {
    const isWithdrawn = await withdraw(engine, caller, change);
    return isWithdrawn ? load(engine, id) : control(engine, asker, await load(engine, id), action);
  }
  if (!change.plan.rollout || !UNDER_WAY.includes(status)) {
    const why = status === 'running' ? 'is all or nothing, and has begun' : `is ${status}`;
    throw new GatewayError('conflict', `change ${id} ${why}, so there is nothing to ${action}.`);
  }
  if (action === 'resume') return resume(engine, asker, change);
  // A brake must work even when the audit log does not.
  engine.audit.record({ event: 'rollout', caller: caller.name, change: id, outcome: action });
  if (action === 'cancel') return stop(engine, asker, id, BRAKES.cancelled);
  return stop(engine, asker, id, caller.role === 'approve' ? BRAKES.held : BRAKES.paused);
}

/** An undo of a rollout that is under way first ends it, so that no site is changed behind the undo. */
export async function endedForUndo(
  engine: Engine,
  asker: Asker,
  change: StoredChange,
  isForNow: boolean,
): Promise<StoredChange> {
  const { id, status } = change.row;
  if (!change.plan.rollout || !UNDER_WAY.includes(status)) return change;
  if (!isForNow)
    throw new GatewayError('conflict', `${id} is ${status}. Cancel it first, or undo it right away, which cancels it.`);
  const ended = await control(engine, asker, change, 'cancel');
  if (ended.row.status === 'cancelled')
    throw new GatewayError('conflict', `${id} had changed nothing, so there is nothing to undo. It is now cancelled.`);
  if (!UNDER_WAY.includes(ended.row.status)) return ended;
  throw new GatewayError(
    'conflict',
    `${id} is cancelled, but some sites are still being changed. Undo it again shortly.`,
  );
}
