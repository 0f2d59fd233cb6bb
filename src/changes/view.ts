import type { Reason } from '../model/risks.ts';
import type { ChangeStatus } from '../store/tables.ts';
import type { Engine } from './engine.ts';
import { madeSecrets } from './made-secrets.ts';
import { obscuredTexts } from './obscured.ts';
import { type Attempt, reasonsFor, retimedBy, type Verdict } from './plan.ts';
import { expiryOf, load, planHash, type StoredChange, unsealOrSalvage, wasApplied } from './records.ts';
import { partsOf } from './rollouts/outcomes.ts';
import { type RolloutView, rolloutView } from './rollouts/view.ts';
import { type StepView, viewSteps } from './step-view.ts';
import { linkTo } from './webhooks.ts';

/** All that may be shown of a change, at full length. */
export interface ChangeDetails extends Partial<RolloutView> {
  id: string;
  status: ChangeStatus;
  risk: 'ordinary' | 'high';
  title: string;
  reasons: Reason[];
  caller: string;
  tool: string;
  reason?: string;
  controllers: string[];
  at: string;
  /** When a plan, a wait or a pause runs out. */
  expires_at?: string;
  /** When an applied change is to be undone. */
  undo_at?: string;
  /** How long the change is to last once it is applied. */
  lasts_ms?: number;
  /** It is in force past its expiry. */
  overdue?: boolean;
  verdict: Verdict;
  /** What an approval is bound to. */
  hash: string;
  decided_by?: string;
  steps: StepView[];
  impact: string[];
  details: string[];
  /** The controllers on which a timed revert protects it. */
  timers: string[];
  notes: string[];
  error?: string;
  /** By controller: the backup taken before it. */
  backups: Record<string, string>;
  /** The names of the secrets that an approver can reveal. */
  reveals: string[];
  /** While it waits: the steps whose text shows only in part, as names to reveal. */
  obscured: string[];
  undoes?: string;
  undone_by?: string;
  part_of?: string;
  link?: string;
}

export function isoTime(time: number): string {
  return new Date(time).toISOString();
}

export async function detailsOf(engine: Engine, change: StoredChange): Promise<ChangeDetails> {
  const { row, plan, outcome } = change;
  // A rollout's steps are those of its parts, which know what became of them.
  const parts = plan.rollout ? await partsOf(engine, change) : [change];
  const attempts = parts.flatMap((part): (Attempt | undefined)[] =>
    part.plan.steps.map((_, index) => part.outcome?.attempts[index]),
  );
  const devices = row.started_at ? await engine.rows.devices(row.id) : [];
  const approval =
    plan.verdict.effect === 'approve'
      ? ((await engine.rows.approval(row.id)) ?? (await engine.rows.approval(row.parent_id ?? row.id)))
      : undefined;
  const isUndone = Boolean(row.undone_by ?? plan.rollout) && (await engine.rows.isUndone(row.id));
  const moved =
    row.status === 'applied' ? await Promise.all(retimedBy(plan).map((id) => load(engine, id, unsealOrSalvage))) : [];
  const pending = [...parts, ...moved].find((part) => wasApplied(part) && part.row.due_at);
  const undoAt = pending && expiryOf(pending)?.at;
  const overdue = isUndone ? undefined : outcome?.overdue;
  const error = outcome?.error ?? overdue;
  const notes = [
    ...(plan.rollout ? (outcome?.notes ?? []) : []),
    ...plan.notes,
    ...parts.flatMap((part) => part.outcome?.notes ?? []),
  ];
  const isOpen = row.status === 'planned' || row.status === 'awaiting_approval';
  return {
    id: row.id,
    status: isOpen && row.due_at && row.due_at <= Date.now() ? 'expired' : isUndone ? 'undone' : row.status,
    risk: row.risk,
    title: row.title,
    reasons: reasonsFor(plan),
    caller: row.caller,
    tool: row.tool,
    reason: row.reason ?? undefined,
    controllers: Object.keys(plan.devices),
    at: isoTime(row.created_at),
    expires_at: (isOpen || row.status === 'paused') && row.due_at ? isoTime(row.due_at) : undefined,
    undo_at: undoAt ? isoTime(undoAt) : undefined,
    lasts_ms: expiryOf(change)?.lastsMs,
    overdue: overdue && true,
    verdict: plan.verdict,
    hash: planHash(engine, row.id, plan),
    decided_by: approval?.approver,
    ...(plan.rollout && (await rolloutView(engine, change, plan.rollout, parts))),
    steps: viewSteps(
      parts.flatMap((part) => part.plan.steps),
      attempts,
    ),
    impact: plan.impact,
    details: plan.details,
    timers: parts.flatMap((part) => part.plan.timers),
    notes: [...new Set(notes)],
    error: error && `${error.code}: ${error.message}`,
    backups: Object.fromEntries(
      devices.flatMap(({ controller, backup_id }) => (backup_id ? [[controller, backup_id]] : [])),
    ),
    reveals: madeSecrets(change, parts).map(({ name }) => name),
    obscured: row.status === 'awaiting_approval' ? obscuredTexts(plan).map(({ name }) => name) : [],
    undoes: plan.undoes,
    undone_by: isUndone ? ([change, ...parts].find((one) => one.row.undone_by)?.row.undone_by ?? undefined) : undefined,
    part_of: row.parent_id ?? undefined,
    link: linkTo(engine, row.id),
  };
}
