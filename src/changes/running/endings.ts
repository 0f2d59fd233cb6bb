import { messageOf } from '../../model/errors.ts';
import type { Ending } from '../../store/leases.ts';
import type { ChangePatch, ChangeStatus } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { ownEnd } from '../expiry/ends.ts';
import { some } from '../fields.ts';
import type { Doubt, Outcome } from '../plan.ts';
import { endColumns, load, sealOutcome, type StoredChange, unsealOrSalvage } from '../records.ts';
import { report, storedError } from '../reporting.ts';
import type { Lease } from './lease.ts';
import type { Reverted } from './rollback.ts';
import type { Run } from './run.ts';

/** How a run came out. */
export interface Conclusion extends Partial<Omit<Ending, 'patch'>> {
  status: ChangeStatus;
  outcome: Outcome;
  patch?: ChangePatch;
  /** It tells nothing that was not reported before. */
  isQuiet?: boolean;
}

export function refused(engine: Engine, { row, plan }: StoredChange, thrown: unknown): Conclusion {
  const { code, message } = storedError(engine, plan, thrown);
  const error = { code, message: `${message} Nothing was changed (${row.id}).` };
  return { status: 'failed', outcome: { attempts: [], notes: [], error }, patch: { deletions: 0 } };
}

/** A device that was away before anything was written does not use up the approval: the change waits as before. */
export function waitsAgain({ row }: StoredChange, why: string): Conclusion {
  const notes = [`It was approved while a device was away, and waits again. ${why}`];
  const patch = { status: 'awaiting_approval', started_at: null, due_at: row.due_at } as const;
  return { status: patch.status, outcome: { attempts: [], notes }, patch, isQuiet: true };
}

export function applied({ plan, journal, notes }: Run): Conclusion {
  const now = Date.now();
  const attempts = journal.attempts.map((attempt) => ({ ...attempt, known: undefined }));
  const newIds = attempts.flatMap(({ step, operation, id }) => {
    const { replaces, controller = '' } = plan.steps[step] ?? {};
    if (!replaces || !id || operation.op !== 'create') return [];
    return [
      { device: plan.devices[controller] ?? '', resource: operation.resource, old_id: replaces, new_id: id, at: now },
    ];
  });
  const patch = ownEnd(plan, now);
  return { status: 'applied', outcome: { attempts, notes }, wrote: true, newIds, undid: plan.undoes, patch };
}

export function untilCleared(id: string, holds: readonly string[]): string {
  return `${holds.join(', ')} takes no more writes until a person checks it and clears the change, in the console or with "gatewarden approvals clear ${id}".`;
}

/** The devices whose every doubt can end by itself. */
export function watched(doubts: readonly Doubt[]): string[] {
  const lasting = new Set(doubts.filter(({ isPassing }) => !isPassing).map(({ controller }) => controller));
  return [...new Set(doubts.map(({ controller }) => controller))].filter((name) => !lasting.has(name));
}

function whileWatched(id: string, names: readonly string[]): string {
  return `${names.join(', ')} takes no more writes for now. The gateway keeps watching, and finishes the rollback by itself once that is settled; list_changes with ${id} shows when.`;
}

export function reverted(run: Run, cause: unknown, { doubts, remarks, newIds }: Reverted): Conclusion {
  const { engine, plan, id } = run;
  const scrubbed = (text: unknown): string => storedError(engine, plan, text).message;
  const said = messageOf(cause) + (remarks.length > 0 ? ` Note that ${some(remarks, '; ')}.` : '');
  const holds = [...new Set(doubts.map(({ controller }) => controller))];
  const passing = watched(doubts);
  const lasting = holds.filter((name) => !passing.includes(name));
  const status = holds.length > 0 ? 'needs_attention' : 'rolled_back';
  const texts = doubts.map(({ text }) => text);
  const outlook = [
    ...(lasting.length > 0 ? [untilCleared(id, lasting)] : []),
    ...(passing.length > 0 ? [whileWatched(id, passing)] : []),
  ];
  const message =
    holds.length > 0
      ? `${said} Change ${id} could not be fully reverted. In doubt: ${some(texts, ' ', 12)} All else is as before. ${outlook.join(' ')}`
      : `${said} Change ${id} was rolled back, and the configuration is as it was before.`;
  // The message names the first few; the change's notes keep them all.
  const notes = texts.length > 12 ? texts.map(scrubbed) : [];
  const watch = passing.length > 0 ? { cause: said, doubts } : undefined;
  const now = Date.now();
  return {
    status,
    outcome: { attempts: [], notes, error: { code: status, message: scrubbed(message) }, watch },
    wrote: true,
    holds,
    newIds: newIds.map((row) => ({ ...row, at: now })),
    patch: { due_at: watch ? now + engine.config().changes.settle : null },
  };
}

/** Stores the conclusion, frees the locks, and reports it. */
export async function conclude(
  engine: Engine,
  lease: Lease,
  change: StoredChange,
  conclusion: Conclusion,
): Promise<void> {
  const { status, outcome, wrote = false, holds = [], newIds = [], undid, ledgers } = conclusion;
  // The requests that only moved a change's end are undone with it.
  const along = undid ? (await load(engine, undid, unsealOrSalvage)).outcome?.retimed?.by : undefined;
  const others = along?.map((id) => ({ id, patch: { undone_by: change.row.id } })) ?? conclusion.others;
  const rest =
    status === 'awaiting_approval'
      ? { sealed_outcome: await sealOutcome(engine, change.row.id, outcome) }
      : await endColumns(engine, change.row.id, status, outcome);
  const patch = { ...rest, ...conclusion.patch };
  await lease.through((claim) => engine.leases.end(claim, { patch, wrote, holds, newIds, undid, others, ledgers }));
  if (!conclusion.isQuiet) await report(engine, { row: { ...change.row, ...patch }, plan: change.plan, outcome });
}
