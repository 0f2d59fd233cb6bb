import type { Ending } from '../../store/leases.ts';
import type { ChangePatch } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { type Plan, retimedBy } from '../plan.ts';
import { load, sealOutcome } from '../records.ts';

/** When a change that is applied now ends. One that only moves the ends of others has none of its own. */
export function ownEnd(plan: Plan, now: number): ChangePatch {
  const lastsMs = retimedBy(plan).length > 0 ? undefined : plan.expiresInMs;
  return { ended_at: now, due_at: lastsMs ? now + lastsMs : null };
}

/** The new end, for each change that the plan moves. */
export function newEnds(engine: Engine, id: string, plan: Plan): Promise<NonNullable<Ending['others']>> {
  const [since, lastsMs] = [Date.now(), plan.expiresInMs];
  return Promise.all(
    retimedBy(plan).map(async (change) => {
      const { outcome = { attempts: [], notes: [] } } = await load(engine, change);
      const retimed = { by: [...(outcome.retimed?.by ?? []), id], since, lastsMs };
      const sealed_outcome = await sealOutcome(engine, change, { ...outcome, retimed });
      return { id: change, patch: { sealed_outcome, due_at: lastsMs ? since + lastsMs : null } };
    }),
  );
}
