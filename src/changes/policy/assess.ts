import { VERIFIER } from '../../model/caller.ts';
import type { Controller } from '../../model/controller.ts';
import type { Risk } from '../../model/risks.ts';
import type { Engine } from '../engine.ts';
import { assertWillClose } from '../expiry/serving.ts';
import { CASCADE } from '../guard/step-risks.ts';
import { countsAsDeletion, deletionsOf, isCascade, type Plan, type PlannedStep, type Verdict } from '../plan.ts';
import { defaultsFor } from './defaults.ts';
import { judge } from './judge.ts';
import { authorise } from './permissions.ts';

const HOUR_MS = 3_600_000;
const DELETIONS: Risk = { reason: 'deletions', detail: "goes past the caller's deletions for this hour" };

export interface Circumstances {
  /** The change itself, whose deletions are not counted twice. */
  id?: string;
  /** Deletions by earlier parts of the same rollout. */
  otherDeletions?: number;
  /** The plan was assessed a moment ago and no device has changed since, so only the verdict is reached anew. */
  isReviewed?: boolean;
  /** That of its planning, where that has only just happened. */
  memory?: object;
}

/** Whether each device that the plan could cut off can revert by itself, and a note that says so. */
async function findTimers(
  { fleet }: Engine,
  plan: Plan,
  controllers: readonly Controller[],
): Promise<{ timers: string[]; notes: string[] }> {
  const findings = await Promise.all(
    controllers.map(async (controller) => {
      const { name } = controller;
      const steps = plan.steps.filter((step) => step.controller === name);
      if (!plan.awaitsTimer && !steps.some(({ traits }) => traits.mayLockOut)) return [];
      const obstacle = await fleet.read(controller, async (driver, call) => {
        const { timedRevert } = await driver.writer();
        return timedRevert ? timedRevert.obstacle(steps, call) : 'the device has none';
      });
      return [{ name, obstacle }];
    }),
  );
  return {
    timers: findings.flat().flatMap(({ name, obstacle }) => (obstacle === undefined ? [name] : [])),
    notes: findings
      .flat()
      .map(({ name, obstacle }) =>
        obstacle === undefined
          ? `A timed revert protects ${name}: if this cuts Gatewarden off, the device undoes it by itself.`
          : `No timed revert protects ${name}: ${obstacle}`,
      ),
  };
}

/** How many deletions the plan may make before the next is high-risk. */
async function deletionsLeft(
  engine: Engine,
  plan: Plan,
  { id = '', otherDeletions = 0 }: Circumstances,
): Promise<number> {
  if (deletionsOf(plan) === 0) return Infinity;
  const recent = await engine.rows.deletionsSince(plan.caller.name, Date.now() - HOUR_MS, id);
  return engine.config().changes.deletions_per_hour - recent - otherDeletions;
}

/** A domain block or a limit is of no use once its network is gone. */
function onlyRestricts({ part }: PlannedStep): boolean {
  return (
    part?.asked?.kind === 'network' && ['domain_block', 'speed_limit'].includes(part.object?.kind ?? 'domain_block')
  );
}

async function verdictOn(engine: Engine, plan: Plan, controllers: readonly Controller[]): Promise<Verdict> {
  // An expiry that would take others' later work with it is more than the first approval covered.
  const overreaches =
    plan.caller.role !== 'approve' &&
    plan.steps.some((step) => isCascade(plan, step) && !step.takesBack && !onlyRestricts(step));
  if (plan.covered) return overreaches ? { effect: 'approve', reason: `it ${CASCADE}` } : { effect: 'allow' };
  const defaults = await defaultsFor(engine, plan, controllers);
  const judged = plan.steps.map((step, index) => ({
    caller: plan.caller.name,
    controller: controllers.find(({ name }) => name === step.controller) ?? { name: step.controller, tags: [] },
    step,
    defaults: defaults[index],
  }));
  const verdict = judge(engine.config().policy, judged);
  if (plan.objects?.prunes && verdict.effect === 'allow')
    return { effect: 'approve', reason: 'it removes what the site file does not list' };
  // The person who started the trials has said yes to them.
  return plan.caller.name === VERIFIER && verdict.effect === 'approve' ? { effect: 'allow' } : verdict;
}

async function review(
  engine: Engine,
  planned: Plan,
  controllers: readonly Controller[],
  { memory = {} }: Circumstances,
): Promise<Plan> {
  const [{ timers, notes }, { judgePlan }, { withTunnelTraits }] = await Promise.all([
    findTimers(engine, planned, controllers),
    import('../guard/guard.ts'),
    import('../guard/tunnel.ts'),
  ]);
  const plan = { ...planned, timers, notes: [...new Set([...planned.notes, ...notes])], isUnjudged: undefined };
  const judged = await judgePlan(engine, plan, controllers, memory);
  // Once marked, such steps get a timed revert and a test of access.
  const marked = withTunnelTraits(planned, judged, engine.fleet.controllers);
  return marked ? review(engine, marked, controllers, { memory }) : judged;
}

/** The plan with its risks, impact and verdict as they are now. Throws if its caller may not make it at all. */
export async function assess(engine: Engine, planned: Plan, circumstances: Circumstances = {}): Promise<Plan> {
  const controllers = await authorise(engine, planned);
  if (planned.steps.length === 0) return planned;
  const plan = circumstances.isReviewed ? { ...planned } : await review(engine, planned, controllers, circumstances);
  let left = await deletionsLeft(engine, plan, circumstances);
  plan.steps = plan.steps.map((step) => {
    const risks = step.risks.filter(({ reason }) => reason !== DELETIONS.reason);
    return { ...step, risks: countsAsDeletion(step) && --left < 0 ? [...risks, DELETIONS] : risks };
  });
  plan.verdict = plan.objection
    ? { effect: 'deny', reason: plan.objection }
    : await verdictOn(engine, plan, controllers);
  if (plan.verdict.effect !== 'deny') await assertWillClose(engine, plan);
  return plan;
}
