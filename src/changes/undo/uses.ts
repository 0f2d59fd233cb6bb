// What a job found in place of an earlier step's work: a whole object, a row, or single items of a list.
import type { Value } from '../../model/values.ts';
import { type PlannedStep, type Use, valuesOf } from '../plan.ts';
import type { StoredChange } from '../records.ts';
import { objectKey } from '../references.ts';
import type { History, Written } from './history.ts';
import { ListField } from './lists.ts';

function listOf({ step: { traits }, attempt: { before, after } }: Written): [ListField, Value[], Value[]] | undefined {
  if (!traits.list || !after) return undefined;
  const list = new ListField(traits.list, after.fields);
  const [had = [], made = []] = [before, after].map((image) => [list.itemsIn(image?.fields ?? {}) ?? []].flat());
  return [list, had, made];
}

/** A device may store an item as a word, or as an object with that word in it. */
function wordsIn(item: Value): string[] {
  return (typeof item === 'object' ? Object.values(item ?? {}) : [item]).flatMap((word) =>
    typeof word === 'string' ? word.toLowerCase() : [],
  );
}

/** The ids that the object which a step served has had since. */
function idsOf({ change, step }: Written, history: History): string[] {
  const { kind, now } = step.part?.asked ?? {};
  const ids = now === undefined ? [] : [now];
  for (const other of history.later.filter(({ row }) => (row.ended_at ?? 0) > (change.row.ended_at ?? 0))) {
    for (const { part: { asked } = {} } of other.plan.steps)
      if (asked && asked.kind === kind && asked.now && ids.includes(asked.was ?? '') && !ids.includes(asked.now))
        ids.push(asked.now);
  }
  return ids;
}

/** Who asks for an object counts on an earlier edit of it only if they give every field that it changed. */
function ignoresEdit({ object }: Use, { part }: PlannedStep): boolean {
  if (!object || object.kind !== part?.asked?.kind || part.asked.was === undefined) return false;
  return !part.changes?.length || !part.changes.every((name) => object.fields.includes(name));
}

function usesOfRow(one: Written, ofRow: readonly Use[]): Use[] {
  const { operation } = one.attempt;
  if (operation.op === 'delete') return [];
  const [list, had = [], made = []] = listOf(one) ?? [];
  if (!list)
    return ofRow.filter(
      ({ fields }) => operation.op !== 'update' || !fields || fields.some((name) => name in valuesOf(operation)),
    );
  const [before, after] = [new Set(had.flatMap(wordsIn)), new Set(made.flatMap(wordsIn))];
  return ofRow.filter(({ item }) => item !== undefined && after.has(item) && !before.has(item));
}

/** Those of a plan's uses on one device that count on a step: of its row, or of the object that it served. They name rows by the ids of today. */
export function usesOf(one: Written, uses: readonly Use[], history: History): Use[] {
  const { step } = one;
  const concerned = uses.filter((use) => !ignoresEdit(use, step));
  const ofKind = concerned.filter(({ object }) => object && object.kind === step.part?.asked?.kind);
  const ids = ofKind.length > 0 ? idsOf(one, history) : [];
  const whole = ofKind.find(({ object }) => ids.includes(object?.id ?? ''));
  if (whole) return [whole];
  const key = history.rowNow(one)?.key;
  const ofRow = concerned.filter(({ resource, id }) => objectKey(resource, id) === key);
  return ofRow.length > 0 ? usesOfRow(one, ofRow) : [];
}

/** Whether these uses of a step leave nothing of it unasked for. */
export function countsOnAll(one: Written, used: readonly Use[]): boolean {
  const [list, had = [], made = []] = listOf(one) ?? [];
  if (!list || used.some(({ object }) => object)) return used.length > 0;
  const [before, named] = [new Set(had.map((item) => JSON.stringify(item))), new Set(used.map(({ item }) => item))];
  return made.every((item) => before.has(JSON.stringify(item)) || wordsIn(item).some((word) => named.has(word)));
}

/** What an applied change found in place on one device, with its rows by the ids of today. */
export function usesOn(history: History, change: StoredChange): Use[] {
  const { uses = [], devices } = change.plan;
  return uses.flatMap((use) =>
    devices[use.controller] === history.device ? { ...use, id: history.idNow(change, use.resource, use.id) } : [],
  );
}

/** A step on a list, as if it had added only these items, or done all but add them. */
export function narrowed(one: Written, to: 'only' | 'without', items: readonly string[]): Written {
  const [list, had = [], made = []] = listOf(one) ?? [];
  const { after } = one.attempt;
  if (!list || !after) return one;
  const named = new Set(items);
  const isNamed = (item: Value): boolean => wordsIn(item).some((word) => named.has(word));
  const left = to === 'only' ? [...had, ...made.filter(isNamed)] : made.filter((item) => !isNamed(item));
  const fields = { ...after.fields, ...list.holding(left, after.fields) };
  return { ...one, attempt: { ...one.attempt, after: { ...after, fields } } };
}
