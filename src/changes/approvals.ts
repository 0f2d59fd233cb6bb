import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '../model/caller.ts';
import { GatewayError } from '../model/errors.ts';
import type { ChangePatch } from '../store/tables.ts';
import type { Engine } from './engine.ts';
import { assertWillClose } from './expiry/serving.ts';
import { launch } from './launch.ts';
import { madeSecrets, ON_DEVICE } from './made-secrets.ts';
import { obscuredTexts } from './obscured.ts';
import { assertApprover, authorise } from './policy/permissions.ts';
import { endColumns, load, loadFor, planHash, type StoredChange, unsealOrSalvage } from './records.ts';
import { judgedAnew } from './rejudge.ts';
import { commitAudit, report } from './reporting.ts';
import type { Asker, RevealItem } from './request.ts';
import { type Control, control, endedForUndo } from './rollouts/controls.ts';
import { endUnstarted } from './rollouts/ending.ts';
import { partsOf } from './rollouts/outcomes.ts';
import { POLL_MS } from './running/device.ts';
import { newClaim } from './running/lease.ts';
import { applyPlanned, submit } from './submit.ts';
import { planningOfUndo } from './undoing.ts';
import { type ChangeDetails, detailsOf } from './view.ts';

/** What only a person may do. No tool reaches it. A change that went wrong is returned with its `error`, not thrown. */
export class Approvals {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Checks policy and the devices again, and runs the change here. `hash` is that of the plan the person was shown. */
  async approve(asker: Asker, id: string, hash?: string): Promise<ChangeDetails> {
    const engine = this.#engine;
    const change = await judgedAnew(engine, await this.#waiting(asker.caller, id));
    if (hash !== undefined && hash !== planHash(engine, change.row.id, change.plan)) {
      throw new GatewayError('conflict', `this is not the plan that ${change.row.id} holds. Look at it again.`);
    }
    engine.tasks.assertOpen();
    // What can be put right, such as a device that is on hold, must not use up the approval.
    if (!change.plan.rollout) await authorise(engine, change.plan);
    await assertWillClose(engine, change.plan);
    const claim = newClaim(engine, change.row.id);
    await this.#decide(asker.caller, change, 'approved', { status: 'running', owner: claim.owner, due_at: null });
    const ended = await launch(engine, claim, change, { approver: asker.caller.name }, asker);
    if (ended.row.status !== 'awaiting_approval') return detailsOf(engine, ended);
    throw new GatewayError('unreachable', `${ended.outcome?.notes[0]} Approve it again when the device is back.`);
  }

  async reject(approver: Caller, id: string, reason?: string): Promise<ChangeDetails> {
    const engine = this.#engine;
    const change = await this.#waiting(approver, id);
    const notes = [`Rejected by ${approver.name}${reason?.trim() ? `: ${reason.trim()}` : '.'}`];
    await this.#decide(
      approver,
      change,
      'rejected',
      await endColumns(engine, change.row.id, 'rejected', { attempts: [], notes }),
    );
    await endUnstarted(engine, change.row.id, 'rejected');
    const rejected = await load(engine, change.row.id);
    await report(engine, rejected, { approver: approver.name });
    return detailsOf(engine, rejected);
  }

  /** Pauses, resumes or cancels any rollout. An agent cannot lift a person's pause. */
  async control(asker: Asker, id: string, action: Control): Promise<ChangeDetails> {
    const engine = this.#engine;
    return detailsOf(
      engine,
      await engine.tasks.track(control(engine, asker, await this.#load(asker.caller, id), action)),
    );
  }

  /** Lets writes through again, once a person has seen to what was in doubt. */
  async clear(approver: Caller, id: string): Promise<ChangeDetails> {
    const engine = this.#engine;
    assertApprover(approver);
    const { row } = await loadFor(engine, approver, id, unsealOrSalvage);
    const notInDoubt = new GatewayError('conflict', `change ${row.id} does not need attention.`);
    if (row.status !== 'needs_attention') throw notInDoubt;
    await commitAudit(engine, { event: 'clear', caller: approver.name, change: row.id, outcome: 'cleared' });
    // The watch may be in the middle of a look, which can end the doubt too.
    const deadline = performance.now() + engine.config().changes.wait;
    while (!(await engine.rows.clear(row.id))) {
      if ((await engine.rows.get(row.id))?.status !== 'needs_attention') throw notInDoubt;
      if (performance.now() > deadline)
        throw new GatewayError('conflict', `${row.id} is being rolled back. Try again shortly.`);
      await sleep(POLL_MS);
    }
    return detailsOf(engine, await load(engine, row.id, unsealOrSalvage));
  }

  /** Needs no further approval. A dry run gives a plan to show, which `confirmUndo` then runs. */
  async undo(asker: Asker, id: string, dryRun = false): Promise<ChangeDetails> {
    const engine = this.#engine;
    const { caller } = asker;
    const change = await endedForUndo(engine, asker, await this.#load(caller, id), !dryRun);
    const planning = await planningOfUndo(engine, change, { caller, covered: true });
    const origin = { tool: 'undo', fingerprint: engine.store.sealer.hash([caller.name, 'undo', change.row.id]) };
    return detailsOf(engine, (await submit(engine, asker, { ...origin, ...planning, dryRun })).change);
  }

  async confirmUndo(asker: Asker, planId: string): Promise<ChangeDetails> {
    const change = await this.#load(asker.caller, planId);
    const { caller, undoes } = change.plan;
    if (!undoes || caller.role !== 'approve' || caller.name !== asker.caller.name || change.row.parent_id) {
      throw new GatewayError('forbidden', `${change.row.id} is not an undo that ${asker.caller.name} planned.`);
    }
    return detailsOf(this.#engine, await applyPlanned(this.#engine, asker, change));
  }

  /** Audited before it is given. `name` may be left out where the change has one secret. */
  async reveal(approver: Caller, id: string, name?: string): Promise<RevealItem> {
    const change = await this.#load(approver, id);
    const { row, plan } = change;
    const obscured = row.status === 'awaiting_approval' ? obscuredTexts(plan) : [];
    const items = [...madeSecrets(change, await partsOf(this.#engine, change)), ...obscured];
    const names = items.map((item) => item.name);
    const item = items.find((one) => one.name === (name?.trim() ?? (names.length === 1 ? names[0] : undefined)));
    if (!item) {
      const choice = names.length > 0 ? `Name one of: ${names.join(', ')}.` : 'It made none.';
      throw new GatewayError('not_found', `change ${row.id} has no such secret. ${choice}`);
    }
    const isOnDevice = plan.rollout ? row.started_at !== null : ON_DEVICE.includes(row.status);
    if (!obscured.includes(item) && !isOnDevice) {
      throw new GatewayError('conflict', `change ${row.id} is ${row.status}, so its secrets are on no device.`);
    }
    const entry = {
      event: 'reveal',
      caller: approver.name,
      change: row.id,
      outcome: 'ok',
      detail: { item: item.name },
    };
    await commitAudit(this.#engine, entry);
    return item;
  }

  #load(approver: Caller, id: string): Promise<StoredChange> {
    assertApprover(approver);
    return loadFor(this.#engine, approver, id);
  }

  async #waiting(approver: Caller, id: string): Promise<StoredChange> {
    const change = await this.#load(approver, id);
    const { row, plan } = change;
    if (plan.caller.name.toLowerCase() === approver.name.toLowerCase()) {
      throw new GatewayError('forbidden', `${approver.name} asked for this change, so someone else must decide on it.`);
    }
    const status = row.status === 'awaiting_approval' && (row.due_at ?? 0) <= Date.now() ? 'expired' : row.status;
    if (status === 'awaiting_approval') return change;
    throw new GatewayError('conflict', `change ${row.id} is ${status}, and waits for no decision.`);
  }

  async #decide(
    approver: Caller,
    { row, plan }: StoredChange,
    decision: 'approved' | 'rejected',
    patch: ChangePatch,
  ): Promise<void> {
    const engine = this.#engine;
    const plan_hash = planHash(engine, row.id, plan);
    const approval = { change_id: row.id, plan_hash, approver: approver.name, decision, decided_at: Date.now() };
    if (!(await engine.rows.decide(approval, patch, engine.config().changes.lease))) {
      throw new GatewayError('conflict', `change ${row.id} was just decided by someone else, or has expired.`);
    }
    engine.audit.record({
      event: 'approval',
      caller: approver.name,
      change: row.id,
      outcome: decision,
      detail: { plan_hash },
    });
  }
}
