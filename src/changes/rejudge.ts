import type { Engine } from './engine.ts';
import type { Plan } from './plan.ts';
import { recheck } from './planning/make-plan.ts';
import { assess } from './policy/assess.ts';
import { load, planColumns, planHash, type StoredChange } from './records.ts';
import { summedUp } from './rollouts/planning.ts';
import { storedParts } from './rollouts/shape.ts';

async function judged(engine: Engine, { row, plan }: StoredChange): Promise<Plan> {
  if (!plan.rollout) {
    const current = await assess(engine, await recheck(engine, plan), { id: row.id });
    // It was handed to a person, who still decides.
    return { ...current, verdict: current.verdict.effect === 'allow' ? plan.verdict : current.verdict };
  }
  const plans = new Map<string, { name: string; plan: Plan }>();
  for (const part of storedParts(plan.rollout)) {
    const current = await judged(engine, await load(engine, part.id));
    await engine.rows.move(part.id, 'planned', await planColumns(engine, part.id, current));
    plans.set(part.id, { name: part.controller, plan: current });
  }
  const parts = plan.rollout.parts.map((part) =>
    'id' in part ? { ...part, hash: planHash(engine, part.id, plans.get(part.id)?.plan ?? plan) } : part,
  );
  return { ...plan, ...summedUp([...plans.values()]), rollout: { ...plan.rollout, parts }, isUnjudged: false };
}

/** A change that has waited since before the guard knew effects is judged anew, before anyone decides on it. */
export async function judgedAnew(engine: Engine, change: StoredChange): Promise<StoredChange> {
  const { row, plan } = change;
  if (!plan.isUnjudged || row.status !== 'awaiting_approval') return change;
  await engine.rows.move(row.id, row.status, await planColumns(engine, row.id, await judged(engine, change)));
  return load(engine, row.id);
}
