// Edits of one site object lie on each other. Their rows fit only in reverse order, their values in any.
import type { KindName } from '../../model/site-objects.ts';
import type { Fields, Value } from '../../model/values.ts';
import { differing, same } from '../fields.ts';
import type { StoredChange } from '../records.ts';
import { unmerge } from './lists.ts';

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

/** The layers of one object among these, oldest first, under whatever ids it had. */
export function stackOf(own: Layer, layers: readonly Layer[]): Layer[] {
  const ids = new Set([own.id, own.idAfter]);
  const ofKind = layers.filter(({ kind }) => kind === own.kind);
  for (const { id, idAfter } of [...ofKind, ...ofKind.toReversed()])
    if (ids.has(id) || ids.has(idAfter)) ids.add(id).add(idAfter);
  return ofKind.filter(({ id }) => ids.has(id));
}

/** An edit that keeps some items of a list only adds and removes the others. */
function edited(value: Value | undefined, was: Value | undefined, now: Value | undefined): Value | undefined {
  const keepsSome = Array.isArray(was) && Array.isArray(now) && was.some((one) => now.some((item) => same(item, one)));
  return (keepsSome && !same(value, was) && unmerge(now, was, value)) || now;
}

function isEnsured({ change, kind, id }: Layer): boolean {
  return change.plan.uses?.some(({ object }) => object?.kind === kind && object.id === id) === true;
}

/** A removal that leaves its object, as an unblock leaves a bedtime, only takes back its tool's last edit. */
export function isLift({ change, kind, was, now }: Layer): boolean {
  const removes = change.plan.wanted.some(
    ({ operation }) => operation.op === 'delete' && operation.resource === `site.${kind}`,
  );
  return removes && was !== undefined && now !== undefined && change.row.tool !== 'change_resources';
}

function withoutLifted(layers: readonly Layer[]): Layer[] {
  const left: Layer[] = [];
  for (const layer of layers) {
    const lifted = isLift(layer) ? left.findLastIndex(({ change }) => change.row.tool === layer.change.row.tool) : -1;
    if (lifted >= 0) left.splice(lifted, 1);
    else if (!isLift(layer)) left.push(layer);
  }
  return left;
}

/** The object that these layers make of `base`. An update of one that is not there does nothing. */
export function flattened(base: Fields | undefined, layers: readonly Layer[]): Fields | undefined {
  return withoutLifted(layers).reduce((fields, layer) => {
    const { was, now } = layer;
    if (!was || !now) return now;
    if (!fields) return isEnsured(layer) ? now : undefined;
    const values = fieldsSetBy(layer).map((name) => [name, edited(fields[name], was[name], now[name])]);
    return { ...fields, ...Object.fromEntries(values) } as Fields;
  }, base);
}
