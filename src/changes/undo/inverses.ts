// Which steps of a change are still to be taken back, and whether by their rows or as whole site objects.
import { hasCode } from '../../model/errors.ts';
import { remembered } from '../../model/once.ts';
import type { Operation } from '../../model/operations.ts';
import { isSiteFile } from '../../model/site-objects.ts';
import type { Engine } from '../engine.ts';
import { comparable, differing } from '../fields.ts';
import { isIncidental, letsThrough } from '../guard/ledger.ts';
import {
  inRevertingOrder,
  nameStep,
  type Plan,
  type PlannedStep,
  subjectOf,
  type Voided,
  type Wanted,
} from '../plan.ts';
import { isUndone, load, type StoredChange, unsealOrSalvage } from '../records.ts';
import { objectKey } from '../references.ts';
import { type History, laterThan, underCurrentNames, type Written, writtenBy } from './history.ts';
import { Inverter, type UndoOptions } from './inverter.ts';
import { type Line, Lineage } from './lineage.ts';
import { Obstacles, refusal } from './obstacles.ts';
import { Restack } from './restack.ts';
import type { Share } from './share.ts';
import { addedBy, leftoversOf } from './shared-parts.ts';
import { narrowed, usesOf, usesOn } from './uses.ts';

/** Whether the step only took back what earlier changes had done, and those have since been undone themselves. */
async function isMoot(
  engine: Engine,
  { takesBack = [], operation, before }: PlannedStep,
  change: string,
): Promise<boolean> {
  for (const id of takesBack) {
    const row = await engine.rows.get(id);
    if (!row || row.undone_by === change) return false;
    const { undoes, steps: taken } = (await unsealOrSalvage(engine, row)).plan;
    // To remove a row takes back more than an edit of it.
    const onlyEdited = taken.some(
      (step) =>
        step.operation.op === 'update' &&
        step.before?.id === before?.id &&
        subjectOf(step.operation) === subjectOf(operation) &&
        !step.traits.list,
    );
    if (operation.op === 'delete' && onlyEdited) return false;
    if (await isUndone(engine, { row })) continue;
    // An undo or expiry only puts back what an earlier change had made.
    const steps = undoes ? (await load(engine, undoes, unsealOrSalvage)).plan.steps : [];
    const removals = steps.filter((step) => subjectOf(step.operation) === subjectOf(operation));
    const verdicts = await Promise.all(removals.map((step) => isMoot(engine, step, change)));
    if (verdicts.length === 0 || verdicts.includes(false)) return false;
  }
  return takesBack.length > 0;
}

/** An edit of such a step's row must not keep the opening that came with it from expiring. */
function isBesideOpening(one: Written, { written, meanings }: Share): boolean {
  const added = addedBy(one, meanings);
  const opens = written.some((other) => addedBy(other, meanings).some(letsThrough));
  return opens && added.length > 0 && added.every(isIncidental);
}

/** The step without what later changes keep of it. */
function unkept(one: Written, { leaves }: Share): Written[] {
  const left = leftoversOf(one, leaves);
  if (left.some(({ items }) => !items)) return [];
  return [
    left.length > 0
      ? narrowed(
          one,
          'without',
          left.flatMap(({ items = [] }) => items),
        )
      : one,
  ];
}

/** A list that an object made for its own rules, and that other objects keep up to date. */
async function isEditedHelper(one: Written, { meanings, history, survey }: Share): Promise<boolean> {
  const { step, attempt } = one;
  if (!step.part?.object || step.part.object.kind === 'group' || attempt.operation.op !== 'create') return false;
  const added = addedBy(one, meanings);
  const row =
    added.length > 0 && added.every(({ kind }) => kind === 'definition' || kind === 'member') && history.rowNow(one);
  const live = row && (await survey.fetch(row.resource, row.id));
  return Boolean(
    live &&
    differing(comparable(attempt.after?.fields ?? {}, step.traits), comparable(live.fields, step.traits)).length > 0,
  );
}

function switchesOff(operation: Operation): boolean {
  return operation.op === 'update' && Object.values(operation.fields).every((value) => value === false);
}

/** Removes an object as it is now. One that was asked for goes from the whole site that it was asked of. */
function removal({ kind, id = '' }: Line, { controller, part }: PlannedStep, plan: Plan, label: string): Wanted {
  const resource = `site.${kind}`;
  const isAsking = (subject: string): boolean => subject === resource || isSiteFile(subject);
  const asking = part?.asked?.kind === kind ? plan.wanted.filter((one) => isAsking(subjectOf(one.operation))) : [];
  const request = asking.find((one) => (one.site ?? [one.controller]).includes(controller)) ?? asking[0];
  return {
    controller: request?.controller ?? controller,
    site: request?.site,
    operation: { op: 'delete', resource, id, label },
    isUndo: true,
  };
}

/** By change: the one that is undone, and each that left it something. Only an object that it asked for goes whole. */
async function lineagesOf(
  engine: Engine,
  change: StoredChange,
  left: readonly { one: Written; share: Share }[],
  histories: readonly History[],
): Promise<Map<string, Lineage>> {
  const lineages = new Map<string, Lineage>();
  const devices = histories.map(({ device }) => device);
  const own = left.filter(
    ({ one, share: { history } }) =>
      one.change === change || usesOf(one, usesOn(history, change), history).some(({ object }) => object),
  );
  for (const maker of [change, ...left.map(({ one }) => one.change)]) {
    const { id } = maker.row;
    if (lineages.has(id)) continue;
    const written = own.flatMap(({ one }) => (one.change.row.id === id ? one : []));
    lineages.set(id, new Lineage(id, written, devices, await laterThan(engine, maker, histories)));
  }
  return lineages;
}

export async function inversesOf(
  engine: Engine,
  change: StoredChange,
  shares: readonly Share[],
  options: UndoOptions,
): Promise<{ wanted: Wanted[]; notes: string[]; voids: Voided[] }> {
  const { row } = change;
  const histories = shares.map(({ history }) => history);
  const later = await laterThan(engine, change, histories);
  const rank = (one: Written): number => (one.change === change ? one.attempt.step : -1);
  const left = shares.flatMap((share) =>
    share.written.flatMap((whole) => unkept(whole, share)).map((one) => ({ one, share })),
  );
  const lineages = await lineagesOf(engine, change, left, histories);
  const lineageOf = ({ row: { id } }: StoredChange): Lineage => lineages.get(id) as Lineage;
  const all = left.filter(({ one }) => !lineageOf(one.change).isVoid(one.attempt.step));
  const obstacles = new Map(shares.map((share) => [share, new Obstacles(share.history, later)]));
  for (const { one, share } of all) if (await isEditedHelper(one, share)) lineageOf(one.change).touch(one.step);
  const editedBy = ({ change: maker, step }: Written): Line | undefined =>
    [...lineages.values()].map((lineage) => lineage.edited(maker, step)).find(Boolean);
  const { moves: swept } = lineageOf(change);
  const notes: string[] = [];
  if (all.length < left.length)
    notes.push(`What ${row.id} did to objects that an undo has since removed needs no undo.`);

  const restacks = await Promise.all(
    shares.map(async (share) => {
      const restack = new Restack(engine, change, share, options);
      await restack.take(left.flatMap((item) => (item.share === share && !editedBy(item.one) ? item.one : [])));
      return restack;
    }),
  );
  const byRows = all.filter(({ one }) => !restacks.some(({ replaced }) => replaced.has(one)));

  const inverters = new Map<string, Inverter>();
  const removals = new Map<Line, Wanted>();
  const wanted: Wanted[] = [];
  // Another change's share stays whole once someone has edited a part of it.
  const adopted = new Set<string>();
  const makers = new Map<Wanted, string>();
  const behindBarrier = new Set<string>();
  const moves = later.flatMap((other) =>
    shares.flatMap((share) =>
      writtenBy(other.change, share.history.device).flatMap((one) => (swept.has(one.step) ? { one, share } : [])),
    ),
  );
  const applied = [...byRows.toSorted((a, b) => rank(a.one) - rank(b.one)), ...moves];
  for (const { one, share } of inRevertingOrder(applied, (item) => item.one.step)) {
    const { change: maker, step, attempt } = one;
    const { name: controller } = share.survey.controller;
    const isTakenBack =
      attempt.operation.op === 'update' &&
      share.takenBack.has(objectKey(attempt.operation.resource, attempt.before?.id));
    const made = lineages.get(maker.row.id)?.rebuilt(step);
    const edited = editedBy(one);
    const line = made ?? edited;
    if ((isTakenBack && line?.id === undefined) || (await isMoot(engine, step, row.id))) continue;
    const obstacle = maker === change && !edited ? obstacles.get(share)?.to(one) : undefined;
    if (obstacle && !options.isExpiry) throw refusal(obstacle);
    if (obstacle?.isGone && attempt.operation.op !== 'create') continue;

    const inverter = remembered(
      inverters,
      `${maker.row.id} ${controller}`,
      () => new Inverter(maker, share, { ...options, isSwept: swept.has(step) }),
    );
    if (line?.id !== undefined && !removals.has(line)) {
      removals.set(
        line,
        removal(line, step, underCurrentNames(engine, maker).plan, `${inverter.labelOf(attempt)}-whole`),
      );
      wanted.push(removals.get(line) as Wanted);
    }
    const inverse = await inverter.invert(step, attempt).catch((error: unknown) => {
      const mayStay = line || maker !== change || (options.isExpiry && isBesideOpening(one, share));
      if (!mayStay || !hasCode(error, 'conflict')) throw error;
      const whole = line && removals.get(line);
      // A row of it is still there, so it is an error if the object is not found.
      if (whole && attempt.operation.op === 'create') whole.asTyped = true;
      if (line) return undefined;
      if (maker !== change) adopted.add(maker.row.id);
      else
        notes.push(`What ${nameStep(step, attempt.step)} of ${maker.row.id} made stays, since someone has edited it.`);
      return undefined;
    });
    // The object's removal sets the rows that it shares. This only sweeps up those that it no longer counts as its own,
    // and turns off what was turned on for it.
    const isSweep = (operation: Operation): boolean =>
      operation.op === 'delete' || (made !== undefined && !isTakenBack && switchesOff(operation));
    if (inverse && (!line || isSweep(inverse.operation))) {
      const operation = { ...inverse.operation, label: inverter.labelOf(attempt) };
      const next = { ...inverse, controller, operation, barrier: behindBarrier.delete(controller) };
      wanted.push(next);
      makers.set(next, maker.row.id);
    }
    if (step.traits.needsActivation) behindBarrier.add(controller);
  }
  for (const id of adopted) notes.push(`What ${id} did stays, since someone has edited it.`);
  const voids = [...lineages.values()].flatMap((lineage) => lineage.voids).filter((one) => one.change !== row.id);
  const inverses = wanted.filter((one) => !adopted.has(makers.get(one) ?? ''));
  return { wanted: [...inverses, ...restacks.flatMap((restack) => restack.wanted)], notes, voids };
}
