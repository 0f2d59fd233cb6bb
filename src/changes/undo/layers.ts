// Edits of one site object lie on each other. Their rows fit only in reverse order, their values in any.
import type { Controller } from '../../model/controller.ts';
import type { KindName } from '../../model/site-objects.ts';
import type { Fields, Value } from '../../model/values.ts';
import type { Engine } from '../engine.ts';
import { differing, same } from '../fields.ts';
import { expiryOf, isUndone, load, type StoredChange, unsealOrSalvage } from '../records.ts';
import { type History, historySince } from './history.ts';
import { keepsEdit, unmerge } from './lists.ts';

/** What one change did to one object, in the fields that it shows. A new one has no `was`, and a removed one no `now`. */
export interface Layer {
  change: StoredChange;
  kind: KindName;
  id: string;
  /** It differs from `id` after a rename. */
  idAfter: string;
  was?: Fields;
  now?: Fields;
}

export function layersOf(change: StoredChange, device: string): Layer[] {
  const { objects, devices, steps } = change.plan;
  const renames = steps.flatMap(({ part: { object } = {} }) =>
    object?.was && object.now !== object.was ? object : [],
  );
  return (objects?.edits ?? []).flatMap(({ object = '', values }) => {
    const [controller = '', kind, ...words] = object.split(' ');
    if (devices[controller] !== device) return [];
    const id = words.join(' ');
    const [was, now] = (JSON.parse(values) as (Fields | null)[]).map((fields) => fields ?? undefined);
    const idAfter = renames.find((edit) => edit.kind === kind && edit.was === id)?.now ?? id;
    return { change, kind: kind as KindName, id, idAfter, was, now };
  });
}

export function fieldsSetBy({ was, now }: Layer): string[] {
  return was && now ? differing(was, now) : Object.keys({ ...was, ...now });
}

async function isStillKept(engine: Engine, id: string, { later }: History, going: StoredChange): Promise<boolean> {
  const leftovers = later.flatMap(({ plan }) => plan.leaves ?? []).filter(({ change }) => change === id);
  for (const user of new Set(leftovers.flatMap(({ users }) => users)))
    if (user !== going.row.id && !(await engine.rows.isUndone(user))) return true;
  return false;
}

/** The timed layers under this one that have ended since it covered them, and those under them, newest first. */
export async function endedBeneath(
  engine: Engine,
  controller: Controller,
  layer: Layer,
  history: History,
  going: StoredChange,
): Promise<Layer[]> {
  const endOf = ({ row }: StoredChange): number => row.ended_at ?? 0;
  const undoings = history.later.filter((other) => other.plan.undoes && endOf(other) > endOf(layer.change));
  const found = new Map<string, Layer>();
  for (const id of new Set(undoings.flatMap(({ plan }) => plan.undoes ?? []))) {
    const change = await load(engine, id, unsealOrSalvage);
    if (!expiryOf(change) || change.plan.undoes || endOf(change) >= endOf(layer.change) || found.has(id)) continue;
    const under = layersOf(change, history.device).find((one) => one.kind === layer.kind && one.idAfter === layer.id);
    if (!under || !(await isUndone(engine, change))) continue;
    const since = await historySince(engine, controller, change);
    if (await isStillKept(engine, id, since, going)) continue;
    for (const one of [under, ...(await endedBeneath(engine, controller, under, since, going))])
      found.set(one.change.row.id, one);
  }
  return [...found.values()].toSorted((a, b) => endOf(b.change) - endOf(a.change));
}

/** A field's value with one edit of it taken out, if that still shows in it. */
export function without(was: Value | undefined, now: Value | undefined, value: Value | undefined): Value | undefined {
  if (same(value, now)) return was;
  return (keepsEdit(was, now, value) && unmerge(was, now, value)) || value;
}

/** The object as it was before a layer, had the ended ones never been. */
export function objectBefore({ was }: Layer, ended: readonly Layer[]): Fields | undefined {
  return ended.reduce((fields, layer) => {
    if (!layer.now) return fields ?? layer.was;
    const earlier = fieldsSetBy(layer).map((name) => [
      name,
      without(layer.was?.[name], layer.now?.[name], fields?.[name]),
    ]);
    return fields && ({ ...fields, ...Object.fromEntries(earlier) } as Fields);
  }, was);
}
