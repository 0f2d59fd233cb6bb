import PQueue from 'p-queue';
import type { Controller } from '../model/controller.ts';
import { asGatewayError, GatewayError, hasCode } from '../model/errors.ts';
import { newId } from '../store/store.ts';
import type { Engine } from './engine.ts';
import { withRetiming } from './expiry/retiming.ts';
import { some } from './fields.ts';
import { deletionsOf, hasNothingToDo, type Plan } from './plan.ts';
import { emptyPlan, makePlan, type Outline, type Terms } from './planning/make-plan.ts';
import { assess } from './policy/assess.ts';
import { strictest } from './policy/judge.ts';
import { planHash } from './records.ts';
import type { Rollout } from './request.ts';
import type { RolloutPart } from './rollouts/shape.ts';
import type { Prepared, Submission } from './submit.ts';
import { fewLines, titleFrom } from './summary.ts';

export type Planning = Pick<Submission, 'prepare' | 'again'>;

const PLANS_AT_ONCE = 32;

/** One change, all or nothing. */
export function asOne(engine: Engine, terms: Terms, outline: (memory: object) => Promise<Outline>): Planning {
  async function prepare(signal: AbortSignal | undefined): Promise<Prepared> {
    const memory = {};
    const planned = await makePlan(engine, { ...terms, signal, memory }, await outline(memory));
    return { plan: await withRetiming(engine, await assess(engine, planned, { memory })) };
  }
  return { prepare, again: async () => makePlan(engine, { ...terms, signal: undefined }, await outline({})) };
}

export interface Spread extends Pick<Plan, 'undoes'>, Pick<Rollout, 'controllers' | 'mode' | 'skipsMissing'> {
  outline: (controller: Controller, memory: object) => Promise<Outline>;
}

/** An action that needs time of its own, such as an upgrade or a reboot, takes a site down while it lasts. */
function isDisruptive({ steps }: Plan): boolean {
  return steps.some(({ operation, traits }) => operation.op === 'action' && traits.timeoutMs !== undefined);
}

function leftOut(controller: string, error: unknown, skipsMissing = false): RolloutPart {
  const status =
    hasCode(error, 'unsupported', 'read_only') || (skipsMissing && hasCode(error, 'not_found')) ? 'skipped' : 'failed';
  return { controller, status, detail: String(asGatewayError(error)) };
}

function assertAnyPlanned(parts: readonly RolloutPart[], errors: readonly GatewayError[]): void {
  if (errors.length < parts.length) return;
  const each = parts.map((part) => `${part.controller}: ${'detail' in part ? part.detail : ''}`);
  const code = (errors.find((error) => error.code !== 'unsupported') ?? errors[0])?.code ?? 'unsupported';
  throw new GatewayError(code, `no device can take this. ${some(each, ' ', 5)}`);
}

/** What a rollout shows of its parts. */
export function summedUp(
  parts: readonly Plan[],
): Pick<Plan, 'steps' | 'retimes' | 'notes' | 'title' | 'impact' | 'details' | 'verdict'> {
  const nameOf = ({ devices }: Plan): string => Object.keys(devices).join();
  return {
    steps: parts.flatMap(({ steps }) => steps),
    retimes: parts.flatMap(({ retimes = [] }) => retimes),
    notes: parts.flatMap(({ notes }) => notes),
    title: titleFrom(parts.slice(0, 1).map(({ title }) => title)),
    impact: fewLines(parts.map((part) => [nameOf(part), part.impact])),
    details: parts.flatMap((part) =>
      [...new Set([...part.impact, ...part.details])].map((line) => `${nameOf(part)}: ${line}`),
    ),
    verdict: strictest(parts.map(({ verdict }) => verdict)),
  };
}

/** One change for each device, judged together. */
export function asRollout(
  engine: Engine,
  terms: Terms,
  { controllers, mode, undoes, skipsMissing, outline }: Spread,
): Planning {
  async function prepare(signal: AbortSignal | undefined): Promise<Prepared> {
    const plans = new Map<string, Plan>();
    const errors: GatewayError[] = [];
    let deletions = 0;
    let asked: string | undefined;
    const preparePart = async (controller: Controller): Promise<RolloutPart> => {
      try {
        const memory = {};
        const planned = await withRetiming(
          engine,
          await makePlan(engine, { ...terms, signal, memory }, await outline(controller, memory)),
        );
        asked ??= planned.asked;
        if (hasNothingToDo(planned) && !planned.undoes) return { controller: controller.name, status: 'unchanged' };
        const otherDeletions = deletions;
        deletions += deletionsOf(planned);
        const plan = await assess(engine, planned, { otherDeletions, memory });
        const id = newId('chg');
        plans.set(id, plan);
        return { controller: controller.name, id, hash: planHash(engine, id, plan) };
      } catch (error) {
        errors.push(asGatewayError(error));
        return leftOut(controller.name, error, skipsMissing);
      }
    };
    const parts = await new PQueue({ concurrency: PLANS_AT_ONCE }).addAll(
      controllers.map((one) => () => preparePart(one)),
    );
    assertAnyPlanned(parts, errors);

    const ordered = parts.flatMap((part) => ('id' in part ? (plans.get(part.id) ?? []) : []));
    const plan: Plan = {
      ...emptyPlan(terms, controllers),
      undoes,
      ...summedUp(ordered),
      ...(ordered.length === 0 && { title: titleFrom(asked ? [asked] : []) }),
      rollout: { mode: ordered.some(isDisruptive) ? 'serial' : mode, parts },
    };
    return { plan, parts: plans };
  }

  return {
    prepare,
    async again(name) {
      const controller = controllers.find((one) => one.name === name);
      if (!controller) throw new GatewayError('internal', `${name} is no part of it.`);
      return makePlan(engine, { ...terms, signal: undefined }, await outline(controller, {}));
    },
  };
}
