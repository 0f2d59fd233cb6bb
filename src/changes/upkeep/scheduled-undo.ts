import { GatewayError } from '../../model/errors.ts';
import { lowerFirst } from '../../model/words.ts';
import type { Engine } from '../engine.ts';
import { expiryOf, isDue, load, sealOutcome, type StoredChange, unsealOrSalvage } from '../records.ts';
import { report, storedError } from '../reporting.ts';
import { isAway } from '../running/device.ts';
import { submit } from '../submit.ts';
import { planningOfUndo } from '../undoing.ts';

/** While planning fails, which only reads; and after a run has failed, which writes. */
const LONGEST_PAUSE_MS = { planning: 60_000, running: 10 * 60_000 };

async function undo(engine: Engine, change: StoredChange): Promise<StoredChange> {
  const { id } = change.row;
  const { caller } = change.plan;
  const planning = await planningOfUndo(engine, change, { caller, covered: true, isExpiry: true });
  const origin = { tool: 'expiry', fingerprint: `expiry of ${id}`, reason: `${id} has expired` };
  return (await submit(engine, { caller }, { ...origin, ...planning })).change;
}

function overdueBy(change: StoredChange): number {
  return Date.now() - (expiryOf(change)?.at ?? 0);
}

/** The pause grows with the time overdue. */
function nextTry(engine: Engine, change: StoredChange, failing: keyof typeof LONGEST_PAUSE_MS): number {
  return (
    Date.now() + Math.max(engine.config().changes.lease, Math.min(overdueBy(change) / 2, LONGEST_PAUSE_MS[failing]))
  );
}

/** The change needs attention, though it holds no device. One that is away gets a moment to come back first. */
async function callPerson(engine: Engine, id: string, thrown: unknown, due_at: number | null): Promise<void> {
  const change = await load(engine, id, unsealOrSalvage);
  const { row, plan, outcome = { attempts: [], notes: [] } } = change;
  const cause = storedError(engine, plan, thrown);
  if (row.due_at === null || (isAway(cause) && overdueBy(change) < engine.config().changes.lease * 2)) return;
  const outlook = due_at ? 'It is tried again until' : 'It stays so until';
  const message = `change ${id} should have expired, and is still in force. ${cause.code}: ${cause.message} ${outlook} a person undoes or clears it.`;
  const overdue = { code: 'needs_attention' as const, message };
  const patch = {
    status: overdue.code,
    due_at,
    sealed_outcome: await sealOutcome(engine, id, { ...outcome, overdue }),
  };
  if (!(await engine.rows.move(id, row.status, patch)) || row.status === patch.status) return;
  engine.audit.record({ event: 'expiry', change: id, outcome: cause.code, error: message });
  const title = `Did not expire: ${lowerFirst(row.title)}`;
  await report(engine, { row: { ...row, ...patch, title }, plan, outcome: { ...outcome, error: overdue } });
}

/** Undoes a change whose time is up. The due time only moves on, so a crash or an offline device means another try. */
export async function undoOnSchedule(engine: Engine, change: StoredChange): Promise<void> {
  const { id, due_at, status } = change.row;
  const soon = nextTry(engine, change, 'planning');
  if (due_at === null || !(await engine.rows.postpone(id, due_at, soon))) return;
  if (change.damage) return callPerson(engine, id, change.damage, null);
  try {
    const { row, plan, outcome } = await undo(engine, change);
    if (outcome?.error) {
      const error = new GatewayError(outcome.error.code, outcome.error.message);
      await callPerson(engine, id, error, isAway(error) ? soon : nextTry(engine, change, 'running'));
    } else if (row.status === 'awaiting_approval') {
      await callPerson(
        engine,
        id,
        new GatewayError('conflict', `its undo ${row.id} waits for approval: ${plan.verdict.reason}.`),
        null,
      );
    } else if (row.status !== 'running' && isDue(await load(engine, id))) {
      await engine.rows.move(id, status, { status: 'applied', due_at: null });
    }
  } catch (error) {
    if (!engine.tasks.closing) await callPerson(engine, id, error, soon);
  }
}
