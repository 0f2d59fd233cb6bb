// Site objects in a plan. They are turned into rows one by one, each against what the earlier ones leave.
import type { SiteDevice } from '../../analysis/access/question.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import type { Controller } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import { remembered } from '../../model/once.ts';
import { holdsReference, type Operation, type Step } from '../../model/operations.ts';
import { plannedId } from '../../model/packets.ts';
import { isSiteFile } from '../../model/site-objects.ts';
import { type Fields, mapLeaves } from '../../model/values.ts';
import { kindOf } from '../../site/catalogue.ts';
import type { ObjectRequest } from '../../site/edit.ts';
import { Member } from '../../site/member.ts';
import { ObjectPlan, type ObjectRecord, type RowPlanner } from '../../site/object-plan.ts';
import { planObject } from '../../site/requests.ts';
import { subjectOf, type Use, valuesOf, type Wanted } from '../plan.ts';
import type { Survey } from './survey.ts';

/** What planning site objects takes besides the devices that were named. */
export type Surroundings = Pick<RowPlanner, 'controllers' | 'claims' | 'replaced'>;

export interface Rows {
  surveyOf(controller: Controller): Survey;
  add(controller: string, operations: readonly Operation[]): Promise<void>;
  use(use: Use): void;
}

const PLANNED = plannedId(undefined);

/** A translator names a row of an earlier step by its planned id. */
function withReferences(operation: Operation, labels: ReadonlySet<unknown>): Operation {
  const { label, ...rest } = operation;
  const linked = mapLeaves(rest as Fields, (leaf) => {
    const step = typeof leaf === 'string' && leaf.startsWith(PLANNED) ? leaf.slice(PLANNED.length) : undefined;
    return step !== undefined && labels.has(step) ? { from_step: step, isEarlier: true } : leaf;
  });
  return { ...(linked as Fields), label } as Operation;
}

function requestOf(
  { controller, site = [controller], operation, asTyped, isUndo }: Wanted,
  chosen: Fields,
): ObjectRequest {
  const [id, before] = ['id', 'before'].map((key) => (operation as Fields)[key]);
  const fields = valuesOf(operation);
  if (operation.op === 'action' || holdsReference([id ?? null, before ?? null, fields]))
    throw new GatewayError(
      'invalid_input',
      'a site object names another by its key, also one that an earlier operation makes.',
    );
  const op = operation.op === 'update' && id === undefined ? 'ensure' : operation.op;
  return { op, kind: subjectOf(operation), id, before, fields, site, isJob: !asTyped, isUndo, chosen } as ObjectRequest;
}

export class ObjectPlanner {
  readonly #plan: ObjectPlan;
  readonly #steps: Step[] = [];
  readonly #devices = new Map<string, Promise<SiteDevice>>();

  constructor(fleet: Fleet, options: { signal?: AbortSignal; memory: object }, around: Surroundings, rows: Rows) {
    const planned = this.#steps;
    this.#plan = new ObjectPlan(
      {
        ...around,
        member: (controller) =>
          new Member(controller, (work) => fleet.read(controller, work, options), rows.surveyOf(controller).steps),
        async add({ controller }, operations, part) {
          const { steps } = rows.surveyOf(controller);
          const labels = new Set(steps.map(({ operation }) => operation.label));
          await rows.add(
            controller.name,
            operations.map((operation) => withReferences(operation, labels)),
          );
          for (const step of steps.slice(labels.size)) planned.push(Object.assign(step, { part }));
          return steps.length > labels.size;
        },
        use({ name }, used, finding) {
          // Settings have no id, and perhaps no row of their own.
          const named =
            used.length === 0 && finding.object ? [{ resource: `site.${finding.object.kind}`, id: '' }] : used;
          for (const { resource, id = '' } of named)
            if ((id || finding.object) && !id.startsWith(PLANNED))
              rows.use({ controller: name, resource, id, ...finding });
        },
      },
      kindOf,
    );
  }

  /** Gives the request with what was chosen for it. */
  async add(wanted: Wanted): Promise<Wanted> {
    const chosen = { ...wanted.chosen };
    const request = requestOf(wanted, chosen);
    if (isSiteFile(request.kind))
      await (await import('../../site/file/plan.ts')).planFile(this.#plan, request, this.#steps);
    else await planObject(this.#plan, request);
    return { ...wanted, chosen };
  }

  /** A vendor's own row is about to be planned, which may be a part of any object. */
  async makeWayFor(controller: Controller): Promise<void> {
    await this.#plan.flush();
    this.#plan.member(controller).wrote('any');
    this.#plan.record.isBounded = false;
  }

  /** As the whole plan leaves it. */
  deviceNamed(name: string): Promise<SiteDevice> {
    return remembered(this.#devices, name, async () => {
      const controller = this.#plan.rows.controllers.find((one) => one.name === name) as Controller;
      return { name, model: await this.#plan.member(controller).model() };
    });
  }

  async finish(): Promise<ObjectRecord> {
    await this.#plan.flush();
    return this.#plan.record;
  }
}
