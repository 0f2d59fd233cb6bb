import { GatewayError } from '../model/errors.ts';
import type { Engine } from './engine.ts';
import { some } from './fields.ts';
import { retimedBy } from './plan.ts';
import type { Outline } from './planning/make-plan.ts';
import { controllersFor } from './policy/permissions.ts';
import { expiryOf, isDue, isUndone, load, type StoredChange, wasApplied } from './records.ts';
import { partsOf } from './rollouts/outcomes.ts';
import { asRollout, type Target, type TimedTerms } from './rollouts/planning.ts';
import { storedParts } from './rollouts/shape.ts';
import { asOne } from './submissions.ts';
import type { Planning } from './submit.ts';
import { titleOfUndo } from './summary.ts';
import { underCurrentNames } from './undo/history.ts';
import type { UndoOptions } from './undo/inverter.ts';
import { outlineUndo } from './undo/outline.ts';

export interface UndoTerms extends TimedTerms, Pick<UndoOptions, 'isExpiry'> {
  covered?: boolean;
}

async function outlineFor(engine: Engine, id: string, { covered, isExpiry }: UndoTerms): Promise<Outline> {
  const change = await load(engine, id);
  const isOver = await isUndone(engine, change);
  if (!isOver && (!isExpiry || isDue(change))) return { ...(await outlineUndo(engine, change, { isExpiry })), covered };
  const notes = [
    isOver ? `${id} was already undone, by ${change.row.undone_by}.` : `${id} has been given a later end.`,
  ];
  return {
    controllers: controllersFor(engine, underCurrentNames(engine, change).plan),
    wanted: [],
    notes,
    covered,
    asked: titleOfUndo(change.row.title),
  };
}

/** What was to expire does so again when its undo is undone: at its old time, or after its span if that has passed. */
async function withEndOfRedone(engine: Engine, { plan }: StoredChange, terms: UndoTerms): Promise<UndoTerms> {
  if (!plan.undoes || terms.isExpiry || terms.expiresInMs) return terms;
  const end = expiryOf(await load(engine, plan.undoes));
  if (!end) return terms;
  const left = Math.ceil((end.at - Date.now()) / 1000) * 1000;
  return { ...terms, expiresInMs: left > 0 ? left : end.lastsMs };
}

export async function planningOfUndo(engine: Engine, change: StoredChange, asked: UndoTerms): Promise<Planning> {
  const { row, plan } = underCurrentNames(engine, change);
  const terms = await withEndOfRedone(engine, change, asked);
  if (!wasApplied(change) && row.status !== 'partial') {
    throw new GatewayError('conflict', `only an applied change can be undone, and ${row.id} is ${row.status}.`);
  }
  const moved = retimedBy(plan);
  if (moved.length > 0 && plan.steps.length === 0) {
    throw new GatewayError(
      'conflict',
      `${row.id} only moved the end of ${some(moved)}. Undo that, or ask again with another expires_in.`,
    );
  }
  if (!plan.rollout) return asOne(engine, terms, () => outlineFor(engine, row.id, terms));

  const names = new Map(storedParts(plan.rollout).map(({ id, controller }) => [id, controller]));
  const targets = (await partsOf(engine, change))
    .filter(
      (part) =>
        wasApplied(part) &&
        (part.damage ?? part.plan.steps.length + (part.plan.retimes?.length ?? 0) > retimedBy(part.plan).length),
    )
    .map((part): Target => {
      const { id, title } = part.row;
      const { devices } = underCurrentNames(engine, part).plan;
      const controllers = engine.fleet.controllers.filter(({ name }) => name in devices);
      const later = { controllers, wanted: [], undoes: id, covered: terms.covered, asked: titleOfUndo(title) };
      return { name: names.get(id), controllers, outline: () => outlineFor(engine, id, terms), later };
    });
  return asRollout(engine, terms, { targets, undoes: row.id });
}
