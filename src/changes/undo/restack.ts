// Takes back an edit that others lie on or under, by the values that its object should then have.
import { GatewayError } from '../../model/errors.ts';
import { once } from '../../model/once.ts';
import { plainName } from '../../model/suggest.ts';
import type { Fields } from '../../model/values.ts';
import type { Kind } from '../../site/kind.ts';
import { Member } from '../../site/member.ts';
import type { Engine } from '../engine.ts';
import { differing, same } from '../fields.ts';
import type { Wanted } from '../plan.ts';
import { expiryOf, load, type StoredChange, unsealOrSalvage } from '../records.ts';
import type { Written } from './history.ts';
import type { UndoOptions } from './inverter.ts';
import { fieldsSetBy, flattened, type Layer, layersOf, stackOf } from './layers.ts';
import { keepsEdit, unmerge } from './lists.ts';
import type { Share } from './share.ts';
import { type Spell, timelineOf, timeOf } from './timeline.ts';

function serves({ step: { part } }: Written, { kind, id }: Layer): boolean {
  return part?.asked?.kind === kind && (!part.object || (part.asked.was ?? part.asked.now) === id);
}

/** `live` with the difference between two states of the object. `false` where someone else has set such a field. */
function moved(live: Fields, from: Fields, to: Fields, mustGo: boolean): Fields | false {
  const fields: Record<string, Fields[string] | undefined> = { ...live };
  for (const name of differing(from, to)) {
    const [was, now, has] = [to[name], from[name], live[name]];
    const isClear = same(has, now) || same(has, was);
    if (!isClear && !mustGo && !keepsEdit(was, now, has)) return false;
    fields[name] = isClear ? was : (unmerge(was, now, has) ?? was);
  }
  return fields as Fields;
}

/** Its rows would put back a value that was only to last a while. */
function refuseRevival(own: Layer, spells: readonly Spell[]): void {
  const ended = spells.find(
    (layer) =>
      layer.until !== Infinity &&
      layer.was &&
      expiryOf(layer.change) &&
      timeOf(layer.change) < timeOf(own.change) &&
      layer.until !== 'goes' &&
      fieldsSetBy(layer).some((name) => fieldsSetBy(own).includes(name)),
  );
  if (!ended) return;
  throw new GatewayError(
    'conflict',
    `this would bring back what ${ended.change.row.id} did for a while, so nothing was changed. Set site.${own.kind} ${own.id} with change_resources.`,
  );
}

/** Works out, for one device, the objects that an undo sets by their values, and the steps that this stands in for. */
export class Restack {
  readonly replaced = new Set<Written>();
  /** To run after the inverses of the steps that are left. */
  readonly wanted: Wanted[] = [];
  readonly #engine: Engine;
  readonly #going: StoredChange;
  readonly #share: Share;
  readonly #isExpiry: boolean;
  readonly #member: Member;
  readonly #timeline = once(() => timelineOf(this.#engine, this.#share.survey.controller, this.#going));

  constructor(engine: Engine, going: StoredChange, share: Share, { isExpiry = false }: UndoOptions) {
    this.#engine = engine;
    this.#going = going;
    this.#share = share;
    this.#isExpiry = isExpiry;
    this.#member = new Member(share.survey.controller, (work) =>
      share.survey.read((_writer, call, driver) => work(driver, call)),
    );
  }

  /** `written`: the steps that are to be taken back, of the change that goes and of those that left it something. */
  async take(written: readonly Written[]): Promise<void> {
    const { device } = this.#share.history;
    const makers = new Set(written.map(({ change }) => change).filter(({ plan }) => !plan.undoes));
    const layers = [...makers].flatMap((maker) => layersOf(maker, device));
    const touched = layers.length > 0 ? await this.#touched() : new Set<string>();
    const handled = new Set<string>();
    for (const own of layers.filter(({ kind, idAfter }) => touched.has(`${kind} ${idAfter}`))) {
      const mine = stackOf(own, layers);
      const steps = written.filter((one) => mine.some((layer) => one.change === layer.change && serves(one, layer)));
      if (steps.length === 0 || handled.has(`${own.kind} ${own.id}`)) continue;
      for (const { kind, id } of mine) handled.add(`${kind} ${id}`);
      const timeline = await this.#timeline();
      const [spells, isRewritten] = [await timeline.spells(own, [this.#going, ...makers]), timeline.isRewritten(own)];
      const first = spells.findIndex(({ until }) => until === 'goes');
      const isCovered = this.#isExpiry && own.was && spells.slice(first).some(({ until }) => until === Infinity);
      const liesOnEnded = spells.slice(0, first).some(({ until, change }) => until !== Infinity && expiryOf(change));
      const goesWithOthers = spells.some(
        ({ until, change }) => until === 'goes' && change.row.id !== own.change.row.id,
      );
      if (liesOnEnded || isCovered || (own.was && (isRewritten || goesWithOthers)))
        await this.#restack(own, spells, steps, layers);
    }
  }

  /** The objects that other changes have written or let go of since. */
  async #touched(): Promise<Set<string>> {
    const { later, device } = this.#share.history;
    const ids = new Set(later.flatMap(({ plan }) => plan.undoes ?? []));
    const undone = await Promise.all([...ids].map((id) => load(this.#engine, id, unsealOrSalvage)));
    const layers = [...later, ...undone].flatMap((change) => layersOf(change, device));
    return new Set(layers.flatMap(({ kind, id, idAfter }) => [`${kind} ${id}`, `${kind} ${idAfter}`]));
  }

  async #restack(own: Layer, spells: readonly Spell[], steps: readonly Written[], layers: Layer[]): Promise<void> {
    const kind = (await import('../../site/catalogue.ts')).kindOf(own.kind);
    // Values cannot bring back what an object does not show, such as a secret or a peer's rules.
    const shown = new Set(stackOf(own, layers).flatMap(fieldsSetBy).map(plainName));
    const hidesParts = kind.owns !== undefined || Object.values(kind.fields).some(({ secret }) => secret);
    if (hidesParts && spells.some(({ now }) => !now)) return;
    if (steps.some(({ step }) => step.part?.changes?.some((name) => !shown.has(name))))
      return refuseRevival(own, spells);
    const inForce = spells.filter(({ until }) => until === 'goes' || until === Infinity);
    const mustGo = this.#isExpiry && own.change.row.risk === 'high';
    const staying = inForce.flatMap((layer): Layer[] => {
      const { until, change, was, now } = layer;
      if (until === 'goes') return [];
      // What a person allowed for a while outlasts that only in a later value that was high-risk too.
      const yields = mustGo && change.row.risk !== 'high' && timeOf(change) > timeOf(own.change);
      const unset = fieldsSetBy(own).map((name) => [name, was?.[name]]);
      return [yields && was && now && own.was ? { ...layer, now: { ...now, ...Object.fromEntries(unset) } } : layer];
    });
    const [from, to] = [inForce, staying].map((some) => flattened(spells[0]?.was, some));
    const id = inForce.findLast(({ now }) => now)?.idAfter ?? own.id;
    const held = (await this.#member.all(own.kind)).find(({ value }) => kind.id(value) === id);
    const live = held && (JSON.parse(JSON.stringify(kind.show(held.value))) as Fields);
    const target = from && to ? live && moved(live, from, to, mustGo) : (from ?? to) ? to : live;
    if (target === false) return;
    // Only rows make or remove an object with all that came with it, and a list's rows serve its other items too.
    const isItem = steps.some(({ step }) => !step.part?.object);
    const isShared = isItem && layers.some((other) => other.kind === own.kind && other.id !== own.id);
    const needsRows = isShared || (own.was ? !isItem && !own.now && !live && Boolean(target) : !target);
    if (!needsRows) for (const one of steps) this.replaced.add(one);
    this.#want(kind, id, live, target, needsRows);
  }

  /** With `isUnsure`, other steps may make or remove the object first. */
  #want(kind: Kind, id: string, live: Fields | undefined, target: Fields | undefined, isUnsure: boolean): void {
    const controller = this.#member.name;
    const common = { resource: `site.${kind.name}`, label: `undo-${controller}-${this.wanted.length}` };
    const add = (operation: Wanted['operation']): void =>
      void this.wanted.push({ controller, operation, isUndo: true });
    if (!target) return live || isUnsure ? add({ ...common, op: 'delete', id }) : undefined;
    const isThere = live !== undefined && !isUnsure;
    const names = (isThere ? differing(live, target) : Object.keys({ ...live, ...target })).filter(
      (name) => kind.fields[name]?.schema,
    );
    const fields = Object.fromEntries(names.map((name) => [name, target[name] ?? null]));
    if (names.length > 0) add({ ...common, op: 'update', id: isThere ? id : undefined, fields });
  }
}
