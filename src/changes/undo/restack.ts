// Takes back an edit that others lie on or under, by the values that its object should then have.
import { plainName } from '../../model/suggest.ts';
import type { Fields } from '../../model/values.ts';
import type { Kind } from '../../site/kind.ts';
import { Member } from '../../site/member.ts';
import type { Engine } from '../engine.ts';
import { differing, same } from '../fields.ts';
import type { Wanted } from '../plan.ts';
import { isUndone, type StoredChange } from '../records.ts';
import type { Written } from './history.ts';
import type { UndoOptions } from './inverter.ts';
import { endedBeneath, fieldsSetBy, type Layer, layersOf, objectBefore, without } from './layers.ts';
import { unmerge } from './lists.ts';
import type { Share } from './share.ts';

/** One object's layers, as an undo of one of them finds them. */
interface Stack {
  own: Layer;
  /** The object's id today. */
  id: string;
  /** The later layers that stand. */
  above: Layer[];
  ended: Layer[];
  /** An undo has set the object by its values since, so its rows are no longer those that `own` left. */
  isRewritten: boolean;
}

function serves({ step: { part } }: Written, { kind, id }: Layer): boolean {
  return part?.asked?.kind === kind && (!part.object || (part.asked.was ?? part.asked.now) === id);
}

/** An object's fields once `own` is gone; `undefined` for none, and `false` where only a person can tell. */
function outcomeOf(
  { own, above, ended }: Stack,
  live: Fields | undefined,
  isExpiry = false,
): Fields | undefined | false {
  const before = objectBefore(own, ended);
  if (!own.was || !own.now) return above.length > 0 ? isExpiry && live : before;
  if (!live) return isExpiry && undefined;
  const fields: Record<string, Fields[string] | undefined> = { ...live };
  for (const name of fieldsSetBy(own)) {
    const [was, now, has] = [before?.[name], own.now[name], live[name]];
    const covering = above.filter((layer) => fieldsSetBy(layer).includes(name));
    // What a person allowed for a while outlasts that only in a later value that was high-risk too.
    const mustGo =
      isExpiry && own.change.row.risk === 'high' && !covering.some(({ change }) => change.row.risk === 'high');
    const merged = without(was, now, has);
    if (!same(merged, has) || same(was, has)) fields[name] = merged;
    else if (mustGo) fields[name] = unmerge(was, now, has) ?? was;
    else if (!isExpiry || covering.length === 0) return false;
  }
  return fields as Fields;
}

/** Works out, for one device, the objects that an undo sets by their values, and the steps that this stands in for. */
export class Restack {
  readonly replaced = new Set<Written>();
  readonly #engine: Engine;
  readonly #going: StoredChange;
  readonly #share: Share;
  readonly #options: UndoOptions;
  readonly #member: Member;
  /** By kind and id. */
  readonly #objects = new Map<string, { kind: Kind; id: string; from?: Fields; to?: Fields; isRemade: boolean }>();

  constructor(engine: Engine, going: StoredChange, share: Share, options: UndoOptions) {
    this.#engine = engine;
    this.#going = going;
    this.#share = share;
    this.#options = options;
    this.#member = new Member(share.survey.controller, (work) =>
      share.survey.read((_writer, call, driver) => work(driver, call)),
    );
  }

  /** To run after the inverses of the steps that are left. */
  get wanted(): Wanted[] {
    return [...this.#objects.values()].flatMap(({ kind, id, from, to, isRemade }, index): Wanted[] => {
      const common = {
        resource: `site.${kind.name}`,
        label: `undo-${this.#going.row.id}-${this.#member.name}-${index}`,
      };
      const base = { controller: this.#member.name, isUndo: true };
      if (!to) return from || isRemade ? [{ ...base, operation: { ...common, op: 'delete', id } }] : [];
      const isThere = from !== undefined && !isRemade;
      const names = (isThere ? differing(from, to) : Object.keys({ ...from, ...to })).filter(
        (name) => kind.fields[name]?.schema,
      );
      const fields = Object.fromEntries(names.map((name) => [name, to[name] ?? null]));
      const operation = { ...common, op: 'update', id: isThere ? id : undefined, fields } as const;
      return names.length > 0 ? [{ ...base, operation }] : [];
    });
  }

  /** `written`: the steps that are to be taken back, of the change that goes and of those that left it something. */
  async take(written: readonly Written[]): Promise<void> {
    const { history } = this.#share;
    if (history.later.length === 0) return;
    const makers = new Set(written.map(({ change }) => change).filter(({ plan }) => !plan.undoes));
    const others = history.later.flatMap((change) => layersOf(change, history.device));
    for (const maker of [...makers].toSorted((a, b) => (b.row.ended_at ?? 0) - (a.row.ended_at ?? 0))) {
      const stacks = await Promise.all(layersOf(maker, history.device).map((own) => this.#stackOf(own, others)));
      const outOfOrder = new Set(stacks.filter((stack) => this.#isOutOfOrder(stack)));
      const kinds = new Set([...outOfOrder].map(({ own }) => own.kind));
      for (const stack of stacks.filter(({ own }) => kinds.has(own.kind))) {
        const steps = written.filter((one) => one.change === maker && serves(one, stack.own));
        // The items of a list share their steps. Where those only removed items, all are put back by their values.
        const isItem = steps.some(({ step }) => !step.part?.object);
        const onlyRemoved = isItem && stacks.every(({ own }) => own.kind !== stack.own.kind || !own.now);
        const needsRows = isItem ? !onlyRemoved : !stack.own.now && stack.above.length === 0;
        if (onlyRemoved || outOfOrder.has(stack)) await this.#restack(stack, steps, needsRows);
      }
    }
  }

  async #stackOf(own: Layer, others: readonly Layer[]): Promise<Stack> {
    const [engine, { history, survey }] = [this.#engine, this.#share];
    const ended = await endedBeneath(engine, survey.controller, own, history, this.#going);
    const stack: Stack = { own, id: own.idAfter, above: [], ended, isRewritten: false };
    for (const layer of others) {
      const { row, plan } = layer.change;
      if (layer.kind !== own.kind || layer.id !== stack.id || (row.ended_at ?? 0) <= (own.change.row.ended_at ?? 0))
        continue;
      if (plan.undoes) stack.isRewritten ||= layer.now !== undefined;
      else if (row.id !== this.#going.row.id && !(await isUndone(engine, layer.change))) {
        stack.above.push(layer);
        stack.id = layer.idAfter;
      }
    }
    return stack;
  }

  /** An object that was made for a while goes whole, with all that lies on it. */
  #isOutOfOrder({ own, id, above, ended, isRewritten }: Stack): boolean {
    if (ended.some(({ was }) => !was)) return false;
    if (!own.was) return ended.length > 0 && !above.some(({ now }) => !now);
    const isCovered = above.length > 0 && this.#options.isExpiry === true;
    return ended.length > 0 || isCovered || isRewritten || this.#objects.has(`${own.kind} ${id}`);
  }

  /** With `isRemade` its steps are taken back first, as only rows bring a removed object back whole. */
  async #restack(stack: Stack, steps: readonly Written[], isRemade: boolean): Promise<void> {
    const { own, id } = stack;
    const kind = (await import('../../site/catalogue.ts')).kindOf(own.kind);
    const secrets = Object.keys(kind.fields).flatMap((name) => (kind.fields[name]?.secret ? plainName(name) : []));
    if (steps.length === 0 || steps.some(({ step }) => step.part?.changes?.some((name) => secrets.includes(name))))
      return;
    const held = (await this.#member.all(own.kind)).find(({ value }) => kind.id(value) === id);
    const from = held && (JSON.parse(JSON.stringify(kind.show(held.value))) as Fields);
    const known = this.#objects.get(`${own.kind} ${id}`);
    const to = outcomeOf(stack, known ? known.to : from, this.#options.isExpiry);
    if (to === false) return;
    if (!isRemade) for (const one of steps) this.replaced.add(one);
    this.#objects.set(`${own.kind} ${id}`, { kind, id, from, to, isRemade: isRemade || known?.isRemade === true });
  }
}
