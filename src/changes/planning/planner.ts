import type { SiteDevice } from '../../analysis/access/question.ts';
import type { Fleet } from '../../fleet/fleet.ts';
import type { Controller } from '../../model/controller.ts';
import { asGatewayError, GatewayError } from '../../model/errors.ts';
import { remembered } from '../../model/once.ts';
import type { Operation, Reference, StoredObject } from '../../model/operations.ts';
import { isSiteFile } from '../../model/site-objects.ts';
import type { Secret, Value } from '../../model/values.ts';
import { isSecretName } from '../../privacy/secret-fields.ts';
import type { ObjectRecord } from '../../site/object-plan.ts';
import { secretsIn } from '../fields.ts';
import { controllersOf, isForObject, type PlannedStep, subjectOf, type Use, valuesOf, type Wanted } from '../plan.ts';
import { borrowsField, mapReferences, SECRET_REFERENCE, valueFrom } from '../references.ts';
import { checkSize, isFollowUp, MOST_FILE_STEPS, MOST_STEPS } from './intake.ts';
import { Labels } from './labels.ts';
import type { Surroundings } from './objects.ts';
import { planStep } from './step.ts';
import { Survey } from './survey.ts';

export interface PlanningOptions {
  signal?: AbortSignal;
  memory?: object;
  /** An undo or a restore. */
  restoring: boolean;
  /** For site objects. */
  surroundings?: Surroundings;
}

export interface Steps {
  steps: PlannedStep[];
  notes: string[];
  /** Secrets that were asked for and that no step writes. */
  unusedSecrets: Secret[];
  uses: Use[];
  /** Where site objects were asked for: what becomes of them, and the request with what was chosen for it. */
  objects?: { record: ObjectRecord; wanted: Wanted[]; deviceNamed: (name: string) => Promise<SiteDevice> };
}

/** What a reference to an operation can know of it while planning. */
interface Source {
  controller: string;
  operation: Operation;
  isStep: boolean;
  /** The object that it acts on, or that made it needless. */
  object?: StoredObject;
}

/** The row whose edit the driver has turned into a new row and a deletion. */
function replacedIn(expanded: readonly Operation[], edit: Operation): string | undefined {
  if (edit.op !== 'update' || typeof edit.id !== 'string') return undefined;
  const isDeleted = expanded.some((one) => one.op === 'delete' && one.resource === edit.resource && one.id === edit.id);
  return isDeleted ? edit.id : undefined;
}

class Planner {
  readonly result: Steps = { steps: [], notes: [], unusedSecrets: [], uses: [] };
  readonly #fleet: Fleet;
  readonly #options: PlanningOptions;
  readonly #surveys = new Map<string, Survey>();
  #restoring: boolean;
  readonly #mostSteps: number;
  readonly #labels: Labels;
  readonly #sources = new Map<string, Source>();

  constructor(fleet: Fleet, wanted: readonly Wanted[], options: PlanningOptions) {
    this.#fleet = fleet;
    this.#options = options;
    this.#labels = new Labels(wanted.map(({ operation }) => operation.label ?? ''));
    this.#restoring = options.restoring;
    const isLarge = options.restoring || wanted.some(({ operation }) => isSiteFile(subjectOf(operation)));
    this.#mostSteps = isLarge ? MOST_FILE_STEPS : MOST_STEPS;
  }

  surveyOf(controller: Controller): Survey {
    return remembered(this.#surveys, controller.name, () => new Survey(this.#fleet, controller, this.#options));
  }

  /** What follows is to be checked and completed as any request is. */
  stopRestoring(): void {
    this.#restoring = false;
    for (const survey of this.#surveys.values()) survey.stopRestoring();
  }

  /** A translator's operations, whose labels are its own. */
  async addTranslated(controller: string, operations: readonly Operation[]): Promise<void> {
    const visible = new Map([...this.#sources.keys()].map((known) => [known, known]));
    const earlier = new Set(visible.keys());
    // A label of the translator's must not hide an earlier step's, to which it may refer as well.
    const own = new Set(operations.map(({ label }) => label));
    const apart = (label: string | number): string | number =>
      own.has(String(label)) && earlier.has(String(label)) ? `${label}+` : label;
    const renamed = operations.map((operation) => ({
      ...mapReferences(operation, (reference) =>
        'isEarlier' in reference
          ? { from_step: reference.from_step }
          : { ...reference, from_step: apart(reference.from_step) },
      ),
      label: operation.label && String(apart(operation.label)),
    }));
    for (const operation of this.#labels.link(renamed, visible)) await this.add({ controller, operation }, true);
  }

  async add(
    { controller, operation: asked, exact, barrier, replaces, borrows, asTyped }: Wanted,
    isPart = false,
  ): Promise<void> {
    const survey = this.#surveys.get(controller);
    if (!survey) throw new GatewayError('unknown_controller', `${controller} is no longer configured.`);
    const operation = this.#substitute(asked, controller);
    const operations = exact ? [operation] : await this.#expand(survey, operation);
    if (operations.length === 0) this.#sources.set(operation.label ?? '', { controller, operation, isStep: false });
    for (const [index, one] of operations.entries()) {
      const implied = one.label !== operation.label;
      const step = await this.#plan(survey, this.#substitute(one, controller), implied, isPart);
      if (!step) {
        if (!asTyped && !this.#restoring) this.#noteUse(one.label ?? '');
        continue;
      }
      if (barrier && index === 0) step.traits = { ...step.traits, needsActivation: true };
      step.borrows = borrows && borrowsField(step.operation);
      if (!implied) step.replaces = replaces ?? replacedIn(operations, operation);
    }
  }

  #noteUse(label: string): void {
    const { controller, operation, object } = this.#sources.get(label) ?? {};
    if (!controller || !object || !operation || !('fields' in operation)) return;
    const fields = operation.op === 'update' ? Object.keys(operation.fields) : undefined;
    this.result.uses.push({ controller, resource: operation.resource, id: object.id, fields });
  }

  async #expand(survey: Survey, operation: Operation): Promise<Operation[]> {
    const expanded = await survey.read(async (writer, context) => writer.expand?.(operation, context));
    if (!expanded) return [operation];
    const { label } = operation;
    const visible = new Map([...this.#sources.keys()].map((known) => [known, known]));
    const linked = this.#labels.link(expanded, visible, label);
    const heir =
      linked.find((one) => one.label === label) ?? linked.findLast(({ op }) => op === operation.op) ?? linked.at(-1);
    // Later operations refer to the label, so the one that stands for the request must bear it.
    const inherit = (name: string | number | undefined): string => (name === heir?.label ? label : name) as string;
    return linked.map((one) => ({
      ...mapReferences(one, (reference) => ({ ...reference, from_step: inherit(reference.from_step) })),
      label: inherit(one.label),
    }));
  }

  async #plan(
    survey: Survey,
    operation: Operation,
    implied: boolean,
    isPart: boolean,
  ): Promise<PlannedStep | undefined> {
    const controller = survey.controller.name;
    const label = operation.label ?? '';
    const planned = await planStep(survey, operation, { implied, restoring: this.#restoring });
    if ('step' in planned) {
      const step: PlannedStep = { ...planned.step, implied, risks: [] };
      this.#sources.set(label, { controller, operation: step.operation, isStep: true, object: step.before });
      if (this.result.steps.push(step) > this.#mostSteps)
        checkSize(
          this.result.steps.map((one) => one.operation),
          this.#mostSteps,
        );
      survey.add(step);
      return step;
    }
    const { prepared, existing } = planned;
    this.#sources.set(label, { controller, operation: prepared, isStep: false, object: existing });
    const secrets = secretsIn(valuesOf(prepared));
    this.result.unusedSecrets.push(...secrets);
    // That a site object shares a row with others is no news.
    if (prepared.op === 'create' && existing && (!isPart || secrets.length > 0)) {
      const caveat = secrets.length > 0 ? ' Its secrets were neither compared nor written: update it to set them.' : '';
      this.result.notes.push(`${controller} already has this ${prepared.resource}, as ${existing.id}.${caveat}`);
    }
    return undefined;
  }

  /** Fills in the references that need not wait for a step to run. */
  #substitute(operation: Operation, controller: string): Operation {
    return mapReferences(operation, (reference: Reference, isTarget): Value => {
      const source = this.#sources.get(String(reference.from_step));
      if (!source) throw new GatewayError('invalid_input', 'it refers to an operation that does not come before it.');
      if (isTarget && source.controller !== controller) {
        throw new GatewayError('invalid_input', `it refers to a row on ${source.controller}, not on ${controller}.`);
      }
      const { object, isStep } = source;
      const { field } = reference;
      if (!isStep || (object && field === undefined)) {
        return valueFrom(reference, object?.id, { ...object?.readOnly, ...object?.fields });
      }
      const known = field === undefined ? undefined : { ...object?.fields, ...valuesOf(source.operation) }[field];
      if (isSecretName(field ?? '') || secretsIn(known).length > 0)
        throw new GatewayError('forbidden', SECRET_REFERENCE);
      return reference;
    });
  }
}

/** Turns operations into steps against live state. It writes nothing, and leaves out what already holds. */
export async function planSteps(
  fleet: Fleet,
  controllers: readonly Controller[],
  wanted: readonly Wanted[],
  options: PlanningOptions,
): Promise<Steps> {
  const memory = options.memory ?? (wanted.some(isForObject) ? {} : undefined);
  const planner = new Planner(fleet, wanted, { ...options, memory });
  for (const controller of controllers) planner.surveyOf(controller);
  const objects =
    options.surroundings && memory && wanted.some(isForObject)
      ? new (await import('./objects.ts')).ObjectPlanner(
          fleet,
          { signal: options.signal, memory },
          options.surroundings,
          {
            surveyOf: (controller) => planner.surveyOf(controller),
            add: (controller, operations) => planner.addTranslated(controller, operations),
            use: (use) => void planner.result.uses.push(use),
          },
        )
      : undefined;
  const chosen = [...wanted];
  for (const [index, one] of wanted.entries()) {
    try {
      if (objects && isForObject(one)) {
        // An undo ends with the objects that it sets by their values, and a translator's rows are no stored images.
        if (one.operation.op === 'update') planner.stopRestoring();
        chosen[index] = await objects.add(one);
        continue;
      }
      const controller = controllers.find(({ name }) => name === one.controller);
      if (controller) await objects?.makeWayFor(controller);
      await planner.add(one);
    } catch (thrown) {
      const error = asGatewayError(thrown);
      if (wanted.length === 1 || (isForObject(one) && !one.asTyped)) throw error;
      const which = `operation ${index + 1} (${one.operation.op} ${subjectOf(one.operation)})`;
      throw new GatewayError(error.code, `${which}: ${error.message}`, { cause: error });
    }
  }
  if (objects)
    planner.result.objects = {
      record: await objects.finish(),
      wanted: chosen,
      deviceNamed: (name) => objects.deviceNamed(name),
    };
  const { steps, ...rest } = planner.result;
  const changing = controllersOf(steps.filter((step) => !isFollowUp(step.operation)));
  return { ...rest, steps: steps.filter(({ controller }) => changing.includes(controller)) };
}
