// A row that is gone may be back under another id, as after a restore. Its undo or expiry must still find it.
import { hasCode } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import type { Engine } from '../engine.ts';
import type { Survey } from '../planning/survey.ts';
import { isUndone } from '../records.ts';
import { followIds, objectKey } from '../references.ts';
import { type History, type Written, writtenBy } from './history.ts';

async function twinOf(survey: Survey, resource: string, fields: Fields): Promise<string | undefined> {
  try {
    const operation = { op: 'create', resource, fields } as const;
    return (await survey.read((writer, context) => writer.prepare(operation, undefined, context))).twin;
  } catch (error) {
    if (hasCode(error, 'conflict', 'unsupported', 'invalid_input', 'not_found', 'forbidden')) return undefined;
    throw error;
  }
}

/** Whether a later change made the row for its own sake, and still stands. A restore or an undo by values makes none so. */
async function isAskedAgain(engine: Engine, history: History, { change }: Written, key: string): Promise<boolean> {
  for (const other of history.later) {
    const isPutBack = other.plan.restores ?? (other.plan.undoes && other.plan.objects);
    if (isPutBack || (other.row.ended_at ?? 0) <= (change.row.ended_at ?? 0)) continue;
    const makesIt = writtenBy(other, history.device).some(
      (later) => later.attempt.operation.op === 'create' && history.rowNow(later)?.key === key,
    );
    if (makesIt && !(await isUndone(engine, other))) return true;
  }
  return false;
}

/** Tells the history of each, first step first, since later rows may refer to earlier ones. */
export async function followStandIns(
  engine: Engine,
  survey: Survey,
  history: History,
  written: readonly Written[],
): Promise<void> {
  const lastWrites = new Map(written.map((one) => [history.rowNow(one)?.key, one]));
  for (const one of lastWrites.values()) {
    const [row, { change, step, attempt }] = [history.rowNow(one), one];
    if (!row?.id || !attempt.after || attempt.operation.op === 'action') continue;
    if (await survey.fetch(row.resource, row.id)) continue;
    const fields = followIds(attempt.after.fields, step.traits, (resource, id) => history.idNow(change, resource, id));
    const twin = await twinOf(survey, row.resource, fields);
    if (twin === undefined) continue;
    const key = objectKey(row.resource, twin);
    if (!lastWrites.has(key) && !(await isAskedAgain(engine, history, one, key)))
      history.follow(row.resource, row.id, twin);
  }
}
