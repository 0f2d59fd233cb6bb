import type { Engine } from './engine.ts';
import { withRetiming } from './expiry/retiming.ts';
import { makePlan, type Outline } from './planning/make-plan.ts';
import { assess } from './policy/assess.ts';
import { asRollout, type TimedTerms } from './rollouts/planning.ts';
import type { Planning, Prepared } from './submit.ts';

/** One change, all or nothing. With a start time it is a rollout of one part, which can wait and be cancelled. */
export function asOne(engine: Engine, terms: TimedTerms, outline: (memory: object) => Promise<Outline>): Planning {
  if (terms.startAt) return asRollout(engine, terms, { targets: [{ controllers: [], outline }] });
  async function prepare(signal: AbortSignal | undefined): Promise<Prepared> {
    const memory = {};
    const planned = await makePlan(engine, { ...terms, signal, memory }, await outline(memory));
    return { plan: await withRetiming(engine, await assess(engine, planned, { memory })) };
  }
  return { prepare, again: async () => makePlan(engine, { ...terms, signal: undefined }, await outline({})) };
}
