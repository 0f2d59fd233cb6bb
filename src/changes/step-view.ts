import type { Reference } from '../model/operations.ts';
import { type Fields, isFields, type Value } from '../model/values.ts';
import { redactText } from '../privacy/secret-text.ts';
import { isEmpty, own, same, secretsIn } from './fields.ts';
import { type Attempt, type PlannedStep, valuesOf, whyIrreversible } from './plan.ts';
import { changingFields } from './planning/step.ts';
import { mapReferences } from './references.ts';

/** A step for people and agents. Secrets in it print as placeholders. */
export interface StepView {
  /** From a site file: what it and the steps after it do. */
  does?: string[];
  controller: string;
  op: string;
  resource?: string;
  action?: string;
  /** Of a created object too, once it exists. `step:N` is what that step creates. */
  id?: string;
  title?: string;
  /** Of an update, the fields that change; of a delete, the whole object. */
  before?: Fields;
  after?: Fields;
  /** The row that it will stand just before, or `end`. */
  precedes?: string;
  args?: Fields;
  result?: Fields;
  risks?: string[];
  undoable: boolean;
  notes?: string[];
}

const SHORT_LIST = 12;

function filled(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}

function without(list: readonly Value[], other: readonly Value[]): Value[] {
  const known = new Set(other.map((item) => JSON.stringify(item)));
  return list.filter((item) => secretsIn(item).length > 0 || !known.has(JSON.stringify(item)));
}

/** Both sides of a change, less what they share, so that one port of fifty or one name of a thousand stands out. */
function contrast(before: Value | undefined, after: Value | undefined): [Value, Value] {
  if (isFields(before) && isFields(after)) {
    const names = Object.keys({ ...before, ...after });
    return contrastFields(
      before,
      after,
      names.filter(
        (name) => !same(before[name], after[name]) || secretsIn([before[name] ?? null, after[name] ?? null]).length > 0,
      ),
    );
  }
  if (Array.isArray(before) && Array.isArray(after) && (before.length > SHORT_LIST || before.some(isFields))) {
    const [gone, added] = [without(before, after), without(after, before)];
    const kept = before.length - gone.length;
    if (kept > 0 && gone.length + added.length > 0) {
      return [gone, added].map((items) => [`… ${kept} unchanged`, ...items]) as [Value, Value];
    }
  }
  return [before ?? null, after ?? null];
}

function contrastFields(before: Fields, after: Fields, names: readonly string[]): [Fields, Fields] {
  const pairs = names.map((name) => [name, contrast(own(before, name), own(after, name))] as const);
  const side = (index: 0 | 1): Fields => Object.fromEntries(pairs.map(([name, pair]) => [name, pair[index]]));
  return [side(0), side(1)];
}

function viewStep(
  step: PlannedStep,
  numberOf: (reference: Reference) => number,
  risks: string[],
  attempt?: Attempt,
): StepView {
  const { controller, traits } = step;
  const operation = mapReferences(attempt?.operation ?? step.operation, (reference, isTarget) =>
    isTarget ? `step:${numberOf(reference)}` : { ...reference, from_step: numberOf(reference) },
  );
  const why = whyIrreversible(step);
  const notes = [...(traits.notes ?? []), ...(why ? [`No undo: ${why}`] : [])];
  const rest = {
    ...(risks.length > 0 && { risks }),
    undoable: !why,
    ...(notes.length > 0 && { notes }),
  };
  const { op } = operation;
  if (op === 'action')
    return { controller, op, action: operation.action, args: operation.args, result: attempt?.result, ...rest };

  const object = attempt?.before ?? step.before;
  const id = attempt?.id ?? ('id' in operation ? (operation.id as string | undefined) : undefined);
  const head = { controller, op, resource: operation.resource, id, title: object?.title };
  if (op === 'delete') return { ...head, before: object && filled(object.fields), ...rest };
  if (op === 'move') return { ...head, precedes: (operation.before as string | undefined) ?? 'end', ...rest };
  if (op === 'create')
    return { ...head, after: operation.fields, precedes: operation.before as string | undefined, ...rest };
  const fields = valuesOf(operation);
  const [before, after] = contrastFields(
    object?.fields ?? {},
    fields,
    changingFields(fields, object?.fields ?? {}, traits.writeOnly),
  );
  return { ...head, before: object && before, after, ...rest };
}

export function viewSteps(steps: readonly PlannedStep[], attempts: readonly (Attempt | undefined)[] = []): StepView[] {
  const numbers = new Map<string | undefined, number>();
  const told = new Set<string>();
  return steps.map((step, index) => {
    // A risk that several steps share shows on the first.
    const risks = step.risks
      .map(({ detail }) => redactText(detail))
      .filter((detail) => !told.has(`${step.controller} ${detail}`) && told.add(`${step.controller} ${detail}`));
    const view = viewStep(step, ({ from_step }) => numbers.get(String(from_step)) ?? 0, risks, attempts[index]);
    numbers.set(step.operation.label, index + 1);
    return step.does ? { does: step.does.map((line) => redactText(line)), ...view } : view;
  });
}
