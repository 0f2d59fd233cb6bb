// A request may count on what is to end sooner than itself. That then stays for its sake, so it is judged again.
import { spellDuration } from '../../model/duration.ts';
import type { Meanings } from '../../model/meanings.ts';
import { remembered } from '../../model/once.ts';
import type { Risk } from '../../model/risks.ts';
import { lowerFirst } from '../../model/words.ts';
import type { Engine } from '../engine.ts';
import { isIncidental } from '../guard/ledger.ts';
import { deviceOf, type Plan, type PlannedStep, risksOf } from '../plan.ts';
import { assess } from '../policy/assess.ts';
import { strictest } from '../policy/judge.ts';
import type { StoredChange } from '../records.ts';
import { fewLines, titleFrom } from '../summary.ts';
import { underCurrentNames, type Written } from '../undo/history.ts';
import { addedBy } from '../undo/shared-parts.ts';
import { type Holder, usedBy } from './holders.ts';

const OTHERS_LIFT: Risk = { reason: 'lifts_block', detail: 'it keeps lifted what someone else lifted for a while' };

export function forSpan({ expiresInMs }: Plan, title: string): string {
  return titleFrom([
    `${expiresInMs ? `For ${spellDuration(expiresInMs)} from now` : 'For good'}: ${lowerFirst(title)}`,
  ]);
}

/** A later end is judged as the change itself was, or as those of its steps that last longer. */
export function judgedAgain(
  engine: Engine,
  { caller, expiresInMs }: Plan,
  change: StoredChange,
  lasts: (step: PlannedStep) => boolean = () => true,
): Promise<Plan> {
  const { row, plan } = underCurrentNames(engine, change);
  const steps = plan.steps
    .filter(lasts)
    .map((step) =>
      step.takesBack && row.caller !== caller.name ? { ...step, risks: [...step.risks, OTHERS_LIFT] } : step,
    );
  const again = { ...plan, caller, expiresInMs, steps, retimes: undefined, verdict: { effect: 'allow' } } as const;
  return assess(engine, again, { id: row.id, isReviewed: true });
}

/** A reservation or a name may outlast its change without anyone's leave. */
function matters(one: Written, meanings: Meanings): boolean {
  const added = addedBy(one, meanings);
  return added.length === 0 || !added.every(isIncidental);
}

function objectOf({ part }: PlannedStep): string {
  return JSON.stringify(part?.asked ?? null);
}

/** The plan as one that keeps what it counts on of these changes. Without steps of its own, that is all it does. */
export async function withKeeping(engine: Engine, plan: Plan, holders: readonly Holder[]): Promise<Plan> {
  const kept = new Map<string, Written[]>();
  const devices = { ...plan.devices };
  for (const controller of usedBy(engine, plan.uses)) {
    const device = deviceOf(controller);
    const meanings = await engine.fleet.read(controller, (driver) => driver.meanings());
    for (const one of holders.flatMap(({ held }) => held)) {
      if (one.change.plan.devices[one.step.controller] !== device) continue;
      // An expiry looks for those who rely on it among the changes of its own devices.
      devices[controller.name] = device;
      const ofMaker = remembered(kept, one.change.row.id, () => []);
      if (matters(one, meanings)) ofMaker.push(one);
    }
  }
  const judged = await Promise.all(
    [...kept].map(async ([id, written]) => {
      const objects = new Set(written.map(({ step }) => objectOf(step)));
      const serves = (step: PlannedStep): boolean => objects.has(objectOf(step));
      return { id, again: written[0] && (await judgedAgain(engine, plan, written[0].change, serves)) };
    }),
  );
  const keeping: Plan = {
    ...plan,
    devices,
    retimes: judged.map(({ id, again }) => ({ change: id, risks: again ? risksOf(again) : [], isPart: true })),
    verdict: strictest([plan.verdict, ...judged.flatMap(({ again }) => again?.verdict ?? [])]),
  };
  const lenders = holders.filter(({ held }) => held.some(({ change }) => kept.get(change.row.id)?.length));
  const lines = lenders.map(({ change: { row } }) => `It keeps what it needs of "${row.title}", which was to end`);
  if (plan.steps.length > 0) return { ...keeping, impact: fewLines([['', [...new Set([...lines, ...plan.impact])]]]) };
  const asked = plan.asked ? [plan.asked] : holders.map(({ change }) => change.row.title);
  return {
    ...keeping,
    title: forSpan(plan, titleFrom(asked)),
    impact: ['This stays in force, though it was to end'],
    notes: holders.map(
      ({ change: { row }, isCovered }) =>
        `${row.id} holds this in force already.${isCovered ? '' : ' The rest of that still ends at its time.'}`,
    ),
  };
}
