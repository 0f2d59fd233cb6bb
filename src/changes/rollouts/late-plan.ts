import { GatewayError } from '../../model/errors.ts';
import type { Engine } from '../engine.ts';
import { withRetiming } from '../expiry/retiming.ts';
import type { Plan } from '../plan.ts';
import { makePlan } from '../planning/make-plan.ts';
import { assess } from '../policy/assess.ts';
import { controllersFor } from '../policy/permissions.ts';
import { load, newChange, type StoredChange, waitColumns } from '../records.ts';
import { report } from '../reporting.ts';
import { planningOfUndo } from '../undoing.ts';

async function planned(engine: Engine, request: Plan): Promise<Plan> {
  const { caller, expiresInMs, undoes, covered } = request;
  const terms = { caller, expiresInMs, request: request.request, memory: {} };
  if (undoes) {
    const planning = await planningOfUndo(engine, await load(engine, undoes), { ...terms, covered });
    return (await planning.prepare(undefined)).plan;
  }
  const plan = await makePlan(engine, terms, { ...request, controllers: controllersFor(engine, request) });
  return assess(engine, await withRetiming(engine, plan), { memory: terms.memory });
}

/**
 * Plans a part whose site was offline. Nobody has seen what it does there, so the rollout's approval does not cover
 * it: one that needs a person waits for its own, until `until`.
 */
export async function planLate(
  engine: Engine,
  { row, plan: request }: StoredChange,
  until: number,
): Promise<StoredChange> {
  const plan = await planned(engine, request);
  if (plan.verdict.effect === 'deny') throw new GatewayError('policy_denied', `${plan.verdict.reason}.`);
  const waits = plan.verdict.effect === 'approve';
  const origin = { tool: row.tool, fingerprint: row.fingerprint };
  const patch = waits ? { ...waitColumns(engine), due_at: until } : {};
  await engine.rollouts.replan(await newChange(engine, row.id, plan, origin, {}), patch);
  const change = await load(engine, row.id);
  // It speaks for itself, since its rollout has been decided on.
  if (waits) await report(engine, { ...change, row: { ...change.row, parent_id: null } }, { part_of: row.parent_id });
  return change;
}
