// When each edit of a site object was in force.
import type { Controller } from '../../model/controller.ts';
import type { Engine } from '../engine.ts';
import { deviceOf } from '../plan.ts';
import { expiryOf, isUndone, type StoredChange, unsealOrSalvage } from '../records.ts';
import { isLift, type Layer, layersOf, stackOf } from './layers.ts';

/** A layer, and until when it was in force: `Infinity` if it stays, and `'goes'` if it is about to end. */
export type Spell = Layer & { until: number | 'goes' };

export function timeOf({ row }: Pick<StoredChange, 'row'>): number {
  return row.ended_at ?? 0;
}

/** The layers since the last moment before `own` at which only those were in force that stay for good. */
function episodeOf(own: Layer, spells: readonly Spell[]): Spell[] {
  let start = timeOf(own.change);
  for (const { change, until } of spells.toReversed())
    if (until === 'goes' || ((expiryOf(change) ?? until !== Infinity) && until > start))
      start = Math.min(start, timeOf(change));
  return spells.filter(({ change }) => timeOf(change) >= start);
}

/** The change among these layers that has lifted this one for good, which then keeps nothing in force. */
export async function liftOf(
  engine: Engine,
  { row }: StoredChange,
  layers: readonly Layer[],
): Promise<StoredChange | undefined> {
  for (const { change } of layers.filter(isLift)) {
    const isLater = change.row.tool === row.tool && timeOf(change) > timeOf({ row });
    if (isLater && !expiryOf(change) && !(await isUndone(engine, change))) return change;
  }
  return undefined;
}

export class Timeline {
  /** Oldest first. */
  readonly layers: Layer[];
  readonly #engine: Engine;
  readonly #changes: readonly StoredChange[];

  constructor(engine: Engine, changes: readonly StoredChange[], device: string) {
    this.#engine = engine;
    this.#changes = changes;
    this.layers = changes.flatMap((change) => layersOf(change, device));
  }

  /** The layers of one object that bear on `own`. `going` end now, and so keep nothing in force. */
  async spells(own: Layer, going: readonly StoredChange[]): Promise<Spell[]> {
    const ids = new Set(going.map(({ row }) => row.id));
    const asked = stackOf(own, this.layers).filter(({ change }) => !change.plan.undoes);
    const spells = await Promise.all(asked.map(async (layer) => ({ ...layer, until: await this.#until(layer, ids) })));
    return episodeOf(own, spells);
  }

  /** An undo that set the object by its values has left other rows than `own` did. */
  isRewritten(own: Layer): boolean {
    return stackOf(own, this.layers).some(
      ({ change, now }) => change.plan.undoes && now && timeOf(change) > timeOf(own.change),
    );
  }

  async #until(layer: Layer, going: ReadonlySet<string>): Promise<Spell['until']> {
    const { id } = layer.change.row;
    if (going.has(id)) return 'goes';
    const changes = this.#changes;
    const leftovers = changes.flatMap(({ plan }) => plan.leaves ?? []).filter(({ change }) => change === id);
    const ids = new Set([id, ...leftovers.flatMap(({ users }) => users)]);
    const ends = changes.filter(({ plan }) => ids.has(plan.undoes ?? ''));
    for (const holder of changes.filter(({ row }) => ids.has(row.id) && !going.has(row.id))) {
      if (await isUndone(this.#engine, holder)) continue;
      const lift = holder.row.id !== id && (await liftOf(this.#engine, holder, stackOf(layer, this.layers)));
      if (!lift) return Infinity;
      ends.push(lift);
    }
    return Math.max(...ends.map(timeOf));
  }
}

/** Of the changes that the store recalls, and of `also` if it is older than those. */
export async function timelineOf(engine: Engine, controller: Controller, also?: StoredChange): Promise<Timeline> {
  const device = deviceOf(controller);
  const rows = await engine.rows.endedSince(device, 0);
  const changes = await Promise.all(rows.map((row) => unsealOrSalvage(engine, row)));
  const older = also && !rows.some(({ id }) => id === also.row.id) ? [also] : [];
  return new Timeline(engine, [...older, ...changes], device);
}
