import PQueue from 'p-queue';
import type { Controller } from '../../model/controller.ts';
import { asGatewayError, GatewayError, hasCode } from '../../model/errors.ts';
import { newId } from '../../store/store.ts';
import type { Engine } from '../engine.ts';
import { withRetiming } from '../expiry/retiming.ts';
import { some } from '../fields.ts';
import { deletionsOf, hasNothingToDo, type Plan } from '../plan.ts';
import { emptyPlan, makePlan, type Outline, type Terms } from '../planning/make-plan.ts';
import { assess } from '../policy/assess.ts';
import { strictest } from '../policy/judge.ts';
import { planHash } from '../records.ts';
import type { Planning, Prepared } from '../submit.ts';
import { fewLines, titleFrom } from '../summary.ts';
import { byEffect, type NamedPlan } from './groups.ts';
import { isOffline } from './health.ts';
import { edgeFirst, isDisruptive, mixed, type Ordered } from './order.ts';
import type { RolloutPart, RolloutPlan, StoredPart } from './shape.ts';

const PLANS_AT_ONCE = 32;

export interface TimedTerms extends Terms {
  startAt?: number;
}

/** A device or a site, which takes its change whole or not at all. */
export interface Target {
  /** Without one, it is named after the devices that its plan takes. */
  name?: string;
  controllers: readonly Controller[];
  outline(memory: object): Promise<Outline>;
  /** Stands in for an outline that could not be made because the target is offline. */
  later?: Outline;
}

export interface Spread extends Pick<Plan, 'undoes'>, Pick<RolloutPlan, 'skipsMissing'> {
  targets: readonly Target[];
}

type Planned = Ordered & Pick<StoredPart, 'id' | 'offline'> & { target: Target };

export function isSkipped(error: unknown, skipsMissing = false): boolean {
  return hasCode(error, 'unsupported', 'read_only') || (skipsMissing && hasCode(error, 'not_found'));
}

/** What a rollout shows of its parts. */
export function summedUp(
  parts: readonly NamedPlan[],
): Pick<Plan, 'steps' | 'retimes' | 'notes' | 'title' | 'impact' | 'details' | 'verdict'> {
  const plans = parts.map(({ plan }) => plan);
  const groups = byEffect(parts);
  return {
    steps: plans.flatMap(({ steps }) => steps),
    retimes: plans.flatMap(({ retimes = [] }) => retimes),
    notes: [...new Set(plans.flatMap(({ notes }) => notes))],
    title: titleFrom(groups.slice(0, 1).map(([{ plan }]) => plan.title)),
    impact: fewLines(parts.map(({ name, plan }) => [name, plan.impact])),
    details: parts.flatMap(({ name, plan }) =>
      [...new Set([...plan.impact, ...plan.details])].map((line) => `${name}: ${line}`),
    ),
    verdict: strictest(plans.map(({ verdict }) => verdict)),
  };
}

/** A plan that holds only the request. */
function unplanned(terms: Terms, { controllers, notes = [], reveals = [], ...request }: Outline): Plan {
  const title = request.asked ? titleFrom([request.asked]) : 'To be planned when it answers';
  return { ...emptyPlan(terms, controllers), ...request, notes, reveals, title };
}

function assertAnyRead(errors: readonly (readonly [name: string, error: GatewayError])[], targets: number): void {
  const [first] = errors;
  if (!first || errors.length < targets) return;
  if (targets === 1) throw first[1];
  const { code } = (errors.find(([, error]) => error.code !== 'unsupported') ?? first)[1];
  const each = errors.map(([name, error]) => `${name}: ${String(error)}`);
  throw new GatewayError(code, `no device can take this. ${some(each, ' ', 5)}`);
}

/** One change for each target, judged together. */
export function asRollout(engine: Engine, terms: TimedTerms, { targets, undoes, skipsMissing }: Spread): Planning {
  const targetsById = new Map<string, Target>();

  async function prepare(signal: AbortSignal | undefined): Promise<Prepared> {
    const errors: [string, GatewayError][] = [];
    let deletions = 0;
    let asked: string | undefined;
    const controllers = new Set(targets.flatMap((target) => target.controllers));
    const planPart = async (target: Target): Promise<Planned | RolloutPart> => {
      let outline = target.later;
      let name = target.name ?? '';
      try {
        const memory = {};
        outline = await target.outline(memory);
        const planned = await withRetiming(engine, await makePlan(engine, { ...terms, signal, memory }, outline));
        for (const one of engine.fleet.controllers) if (one.name in planned.devices) controllers.add(one);
        name ||= Object.keys(planned.devices).join(', ');
        asked ??= planned.asked;
        if (hasNothingToDo(planned) && !planned.undoes) return { controller: name, status: 'unchanged' };
        const otherDeletions = deletions;
        deletions += deletionsOf(planned);
        return { id: newId('chg'), name, target, plan: await assess(engine, planned, { otherDeletions, memory }) };
      } catch (thrown) {
        // A caller who has left must not turn the rest into offline sites.
        if (signal?.aborted) throw thrown;
        const error = asGatewayError(thrown);
        errors.push([name, error]);
        if (outline && isOffline(error))
          return {
            id: newId('chg'),
            name,
            target,
            plan: unplanned(terms, target.later ?? outline),
            offline: error.message,
          };
        return {
          controller: name,
          status: isSkipped(error, skipsMissing) ? 'skipped' : 'failed',
          detail: String(error),
        };
      }
    };
    const results = await new PQueue({ concurrency: PLANS_AT_ONCE }).addAll(targets.map((one) => () => planPart(one)));
    assertAnyRead(errors, targets.length);

    const stored = results.filter((part) => 'plan' in part);
    const read = stored.filter(({ offline }) => !offline);
    // With no plan to go by, any action may be a restart.
    const isSerial =
      read.length > 0
        ? read.some(({ plan }) => isDisruptive(plan))
        : stored.some(({ plan }) => plan.wanted.some(({ operation }) => operation.op === 'action'));
    const ordered = isSerial
      ? await edgeFirst(engine, stored)
      : [...mixed(read), ...stored.filter(({ offline }) => offline)];
    for (const { id, target } of ordered) targetsById.set(id, target);
    const parts = [
      ...ordered.map(({ id, name, plan, lane, offline }) => ({
        controller: name,
        id,
        hash: planHash(engine, id, plan),
        lane,
        offline,
      })),
      ...results.filter((part) => 'status' in part),
    ];
    const plan: Plan = {
      ...emptyPlan(terms, [...controllers]),
      undoes,
      ...summedUp(ordered.filter(({ offline }) => !offline)),
      ...(read.length === 0 && { title: titleFrom(asked ? [asked] : []) }),
      rollout: { mode: isSerial ? 'serial' : 'canary', parts, pace: { startAt: terms.startAt }, skipsMissing },
    };
    return { plan, parts: new Map(ordered.map((part) => [part.id, part.plan])) };
  }

  return {
    prepare,
    async again(id = '') {
      const target = targetsById.get(id);
      if (!target) throw new GatewayError('internal', `${id} is no part of it.`);
      return makePlan(engine, { ...terms, signal: undefined }, await target.outline({}));
    },
  };
}
