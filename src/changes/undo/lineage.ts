// What later changes have done to the site objects of a change. Rows cannot tell that, since an edit may replace them.
import { editsOf, needsNetwork, type ObjectEdit, type Part } from '../../site/parts.ts';
import type { Plan, PlannedStep, Voided } from '../plan.ts';
import type { StoredChange } from '../records.ts';
import type { Later, Written } from './history.ts';

/** An object that the change made. */
export interface Line {
  kind: ObjectEdit['kind'];
  /** Its id today; none once it is removed. */
  id?: string;
  /** Each id that it has had and that no other object has taken since. */
  ids: string[];
  /** A later change wrote it, or something that refers to it. */
  isTouched: boolean;
}

function isNew(edit: ObjectEdit | undefined): edit is ObjectEdit & { now: string } {
  return edit !== undefined && edit.was === undefined && edit.now !== undefined;
}

function isOf({ kind, ids }: Line, edit: ObjectEdit): boolean {
  return kind === edit.kind && edit.was !== undefined && ids.includes(edit.was);
}

function lineFrom({ kind, now }: ObjectEdit): Line {
  return { kind, id: now, ids: now === undefined ? [] : [now], isTouched: false };
}

/** Follows `lines` through one step, and tells whether that has nothing to undo once they are gone. */
function follow(lines: Line[], part: Part, stands: boolean): boolean {
  const written = lines.filter((line) => editsOf(part).some((edit) => isOf(line, edit)));
  const needed = lines.filter(({ kind, ids }) => kind === 'network' && ids.some((id) => needsNetwork(part, id)));
  for (const line of [...written, ...needed]) line.isTouched = true;
  for (const edit of editsOf(part).filter(({ was, now }) => was !== now)) {
    for (const line of lines.filter(({ kind }) => kind === edit.kind)) {
      if (isOf(line, edit)) {
        if (edit.now !== undefined) line.ids.push(edit.now);
        if (stands) line.id = edit.now;
      } else if (stands && written.length === 0) line.ids = line.ids.filter((id) => id !== edit.now);
    }
  }
  if (!isNew(part.object)) return written.length + needed.length > 0;
  // An object's new part, such as a peer's rule, goes with it.
  const isOwned = written.length > 0 && !part.isDependent;
  if (isOwned) lines.push(lineFrom(part.object));
  return isOwned;
}

/** Each step's part, as far as it is about these devices. Ids repeat elsewhere, and a link's does in every other site. */
function partsOn(devices: readonly string[], { steps, devices: named }: Plan): (Part | undefined)[] {
  const isOfSameEnds = devices.every((device) => Object.values(named).includes(device));
  return steps.map(({ controller, part }) => {
    if (!part || !devices.includes(named[controller] ?? '')) return undefined;
    return part.asked?.kind === 'link' && !isOfSameEnds ? { ...part, asked: undefined } : part;
  });
}

function movesOnto(lines: readonly Line[], part: Part): boolean {
  const { object, networks } = part;
  const isEdit = object?.was !== undefined && object.now !== undefined;
  const isOfOthers = !lines.some((line) => editsOf(part).some((edit) => isOf(line, edit)));
  return isEdit && isOfOthers && (object.kind === 'port' || networks.length > 1);
}

/** The objects that a change made, by the edit that made each, and the later steps that concern them. */
export class Lineage {
  readonly voids: Voided[] = [];
  /** Later steps that moved an object, such as a port, onto a network that goes. They are undone with it. */
  readonly moves = new Set<PlannedStep>();
  readonly #made = new Map<string, Line>();
  readonly #voided: ReadonlySet<number>;

  /** `written` are the steps of the change `id` that an undo is to take back, on these `devices`. */
  constructor(id: string, written: readonly Written[], devices: readonly string[], later: readonly Later[]) {
    const voids = later.flatMap(({ change, stands }) => (stands ? (change.plan.voids ?? []) : []));
    this.#voided = new Set(voids.flatMap(({ change, steps }) => (change === id ? steps : [])));
    const steps = written.flatMap(({ step, attempt }) => (this.isVoid(attempt.step) ? [] : step));
    for (const { part } of steps) {
      const made = isNew(part?.object) && [part.object, part.asked].filter(isNew);
      for (const edit of made || []) this.#made.set(`${edit.kind} ${edit.now}`, lineFrom(edit));
    }
    const lines = [...this.#made.values()];
    for (const { change, stands } of later) {
      const concerning = partsOn(devices, change.plan).flatMap((part, index) =>
        part && follow(lines, part, stands) ? index : [],
      );
      for (const step of stands ? concerning.flatMap((index) => change.plan.steps[index] ?? []) : [])
        if (step.part && movesOnto(lines, step.part)) this.moves.add(step);
      if (concerning.length > 0) this.voids.push({ change: change.row.id, steps: concerning });
    }
    const networks = lines.filter(({ kind, isTouched }) => kind === 'network' && isTouched).flatMap(({ ids }) => ids);
    for (const step of steps) {
      const { part } = step;
      // An SSID shares rows with its network.
      const isOnTouched = part?.object?.kind === 'wifi' && networks.some((id) => needsNetwork(part, id));
      if (isOnTouched || this.#lineOf(part?.object)?.isTouched) this.touch(step);
    }
  }

  /** An undo has since removed the object that this step was about. */
  isVoid(step: number): boolean {
    return this.#voided.has(step);
  }

  /** What befalls a part, such as a peer's rule, befalls the whole. */
  touch({ part }: PlannedStep): void {
    for (const edit of part ? editsOf(part) : []) {
      const line = this.#lineOf(edit);
      if (line) line.isTouched = true;
    }
  }

  /** The object that this step made a part of, if later changes have built on it, so that it must go as it is now. */
  rebuilt({ part }: PlannedStep): Line | undefined {
    const isLead = part?.object?.kind === part?.asked?.kind;
    const line = this.#lineOf(isLead ? part?.asked : part?.object);
    return line?.isTouched && isNew(part?.object) ? line : undefined;
  }

  /** The object that goes, if this step of a later change only edited it. */
  edited({ row }: StoredChange, { part }: PlannedStep): Line | undefined {
    const { asked } = part ?? {};
    const isLater = this.voids.some(({ change }) => change === row.id);
    return !isLater || asked?.now === undefined
      ? undefined
      : [...this.#made.values()].find((line) => isOf(line, asked));
  }

  #lineOf(edit: ObjectEdit | undefined): Line | undefined {
    return isNew(edit) ? this.#made.get(`${edit.kind} ${edit.now}`) : undefined;
  }
}
