// A part of one change that a later one relies on stays when the first is undone, and goes with its last user.
import { type Meaning, type Meanings, ofKind } from '../../model/meanings.ts';
import { remembered } from '../../model/once.ts';
import { isFields, type Value } from '../../model/values.ts';
import type { Engine } from '../engine.ts';
import { inForceOnlyIn } from '../guard/edits.ts';
import { isIncidental } from '../guard/ledger.ts';
import { type Leftover, reasonsFor, type Use } from '../plan.ts';
import type { Survey } from '../planning/survey.ts';
import { expiryOf, isUndone, load, type StoredChange, unsealOrSalvage } from '../records.ts';
import { type History, type Written, writtenBy } from './history.ts';
import { layersOf } from './layers.ts';
import { liftOf } from './timeline.ts';
import { narrowed, usesOf, usesOn } from './uses.ts';

/** What a step put in force. */
export function addedBy({ step, attempt }: Written, meanings: Meanings): Meaning[] {
  const { operation, before, after } = attempt;
  if (operation.op === 'action') return step.traits.means ?? [];
  const [old = [], now = []] = [before, after].map(
    (image) => image && meanings.ofRow(operation.resource, image.fields, image.id),
  );
  return inForceOnlyIn(now, old);
}

export function leftoversOf({ change, attempt }: Written, leftovers: readonly Leftover[]): Leftover[] {
  return leftovers.filter((left) => left.change === change.row.id && left.steps.includes(attempt.step));
}

/** The steps that earlier changes left in force for this one's sake, oldest first. */
export async function inheritedBy(engine: Engine, { row }: StoredChange, history: History): Promise<Written[]> {
  const leftovers = history.later
    .flatMap(({ plan }) => plan.leaves ?? [])
    .filter(({ users }) => users.includes(row.id));
  const inherited: Written[] = [];
  for (const id of new Set(leftovers.map(({ change }) => change))) {
    const maker = await load(engine, id, unsealOrSalvage);
    if (!(await isUndone(engine, maker))) continue;
    for (const one of writtenBy(maker, history.device)) {
      const left = leftoversOf(one, leftovers);
      const items = left.flatMap((part) => part.items ?? []);
      if (left.length > 0) inherited.push(left.every((part) => part.items) ? narrowed(one, 'only', items) : one);
    }
  }
  return inherited.toSorted((a, b) => (a.change.row.ended_at ?? 0) - (b.change.row.ended_at ?? 0));
}

/** Finds the users of what one undo is about to take from one device. */
export class SharedParts {
  readonly #engine: Engine;
  readonly #survey: Survey;
  readonly #history: History;
  readonly #meanings: Meanings;
  readonly #uses = new Map<StoredChange, Use[]>();

  constructor(engine: Engine, survey: Survey, history: History, meanings: Meanings) {
    this.#engine = engine;
    this.#survey = survey;
    this.#history = history;
    this.#meanings = meanings;
  }

  /** Those of the steps that must stay, by row. `undone` is the change that the undo is for. */
  async leftovers(undone: StoredChange, written: readonly Written[]): Promise<Leftover[]> {
    const history = this.#history;
    const going = new Set(written.map((one) => history.rowNow(one)?.key));
    const parts = new Map<string, Written[]>();
    for (const one of written) {
      // An action leaves no row, but stays with the object that it served.
      const key = `${one.change.row.id} ${history.rowNow(one)?.key ?? one.attempt.step}`;
      if (history.rowNow(one) ?? one.step.part) parts.set(key, [...(parts.get(key) ?? []), one]);
    }
    const leftovers: Leftover[] = [];
    for (const part of parts.values()) {
      const [first] = part as [Written];
      const { change } = first;
      const handles = part.flatMap((one) => this.#handlesOf(one));
      const left = {
        change: change.row.id,
        steps: part.map(({ attempt }) => attempt.step),
        row: history.rowNow(first)?.key ?? '',
      };
      const users: string[] = [];
      const editors: string[] = [];
      for (const other of history.later) {
        const { id, ended_at } = other.row;
        if (id === undone.row.id || id === change.row.id || (ended_at ?? 0) < (change.row.ended_at ?? 0)) continue;
        const uses = this.#usesBy(other, part);
        if (!(await this.#relies(other, part, uses, handles, going))) {
          if (left.row && this.#editsReservation(other, [left.row]) && !(await isUndone(this.#engine, other)))
            editors.push(id);
          continue;
        }
        const items = first.step.traits.list ? uses.flatMap(({ item }) => item ?? []) : [];
        if (items.length > 0) leftovers.push({ ...left, users: [id], items });
        else users.push(id);
      }
      // Once it has outlasted its maker, it also waits for those who edited it.
      if (users.length > 0 || change.row.id !== undone.row.id) users.push(...editors);
      if (users.length > 0) leftovers.push({ ...left, users });
    }
    return leftovers;
  }

  /** How other rows name a part that only serves them: a reservation by its address, a group or pool by id or name. */
  #handlesOf(written: Written): unknown[] {
    const { change, attempt } = written;
    const added = addedBy(written, this.#meanings);
    const addresses = added.flatMap((one) => (one.kind === 'reservation' ? [one.ip, `${one.ip}/32`] : []));
    const name = attempt.after?.fields.name;
    const onlyDefines = added.length > 0 && added.every(({ kind }) => kind === 'definition' || kind === 'member');
    if (attempt.operation.op !== 'create' || !onlyDefines || !name) return addresses;
    return [this.#history.renamed(change, name), name, this.#history.rowNow(written)?.id];
  }

  async #relies(
    user: StoredChange,
    part: readonly Written[],
    uses: readonly Use[],
    handles: readonly unknown[],
    going: ReadonlySet<string | undefined>,
  ): Promise<boolean> {
    const names = (value: Value | undefined): boolean =>
      Array.isArray(value) || isFields(value)
        ? Object.values(value).some(names)
        : value !== undefined && handles.includes(value);
    const isWanted = uses.length > 0 && part.every((one) => this.#mayKeep(user, one));
    // What it asked for itself does not hang on the rest of its work.
    const isAsked = isWanted && (user.plan.steps.length === 0 || uses.some(({ item, object }) => item ?? object));
    if (isAsked && (await this.#isLifted(user, uses))) return false;
    if (isAsked || this.#adopted(user, part)) return !(await isUndone(this.#engine, user));
    const own = writtenBy(user, this.#history.device).filter(
      ({ attempt: { before, after }, step }) =>
        after && (isWanted ? !step.traits.housekeeping : names(after.fields) && !names(before?.fields)),
    );
    if (own.length === 0 || (await isUndone(this.#engine, user))) return false;
    for (const one of own) {
      const row = this.#history.rowNow(one);
      const live = row && !going.has(row.key) && (await this.#survey.fetch(row.resource, row.id || undefined));
      if (live && (isWanted || names(live.fields))) return true;
    }
    return false;
  }

  async #isLifted(user: StoredChange, uses: readonly Use[]): Promise<boolean> {
    const { later, device } = this.#history;
    const layers = later
      .filter(({ row }) => row.tool === user.row.tool && uses.some(({ object }) => object))
      .flatMap((other) => layersOf(other, device))
      .filter(({ kind, id }) => uses.some(({ object }) => object?.kind === kind && object.id === id));
    return (await liftOf(this.#engine, user, layers)) !== undefined;
  }

  /** What a person allowed for a while stays longer only for a change that was judged as such an opening too. */
  #mayKeep(user: StoredChange, written: Written): boolean {
    const { plan } = user;
    const added = addedBy(written, this.#meanings);
    if (written.change.row.risk !== 'high' || (added.length > 0 && added.every(isIncidental))) return true;
    const [own = Infinity, allowed = Infinity] = [user, written.change].map((change) => expiryOf(change)?.at);
    const isJudged = plan.retimes?.some(({ isPart, change }) => isPart && change === written.change.row.id);
    return own <= allowed || isJudged === true || reasonsFor(plan).includes('opens');
  }

  /** The part is a reservation that another object brought along, and the change has edited it for its own sake. */
  #adopted(user: StoredChange, part: readonly Written[]): boolean {
    const history = this.#history;
    const rows = part.flatMap((one) =>
      one.step.part && one.step.part.asked?.kind !== 'reservation' ? (history.rowNow(one)?.key ?? []) : [],
    );
    return this.#editsReservation(user, rows);
  }

  #editsReservation(user: StoredChange, rows: readonly string[]): boolean {
    const history = this.#history;
    return writtenBy(user, history.device).some(
      (one) =>
        one.step.part?.object?.kind === 'reservation' &&
        !one.step.part.isDependent &&
        rows.includes(history.rowNow(one)?.key ?? '') &&
        ofKind(addedBy(one, this.#meanings), 'reservation').length > 0,
    );
  }

  /** What its job would have made of the part itself. */
  #usesBy(user: StoredChange, part: readonly Written[]): Use[] {
    const history = this.#history;
    const { steps, retimes } = user.plan;
    if (steps.length === 0 && !retimes?.some(({ isPart }) => isPart)) return [];
    const current = remembered(this.#uses, user, () => usesOn(history, user));
    return current.length === 0 ? [] : part.flatMap((one) => usesOf(one, current, history));
  }
}
