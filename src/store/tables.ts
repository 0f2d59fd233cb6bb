import type { HistoryTables } from './history-tables.ts';
import type { OauthTables } from './oauth-tables.ts';
import type { RolloutTables } from './rollout-tables.ts';

/** Times are milliseconds since 1970. A `sealed_` column holds a JWE under the state key. */
export interface Tables extends HistoryTables, OauthTables, RolloutTables {
  meta: { name: string; value: string };
  changes: ChangeRow;
  change_devices: ChangeDeviceRow;
  journal: { change_id: string; seq: number; sealed_entry: string };
  locks: { device: string; held_by: string | null; last_writer: string | null; written_at: number };
  approvals: ApprovalRow;
  new_ids: NewIdRow;
  /** What callers did to a device without a person. */
  ledgers: { device: string; sealed_ledger: string };
  backups: BackupRow & { sealed_content: string };
  /** The state from which a device's drift is measured. */
  baselines: { device: string; revision: number; sealed_baseline: string };
  pseudonyms: { caller: string; seq: number; sealed_entries: string };
  sign_ins: { id: string; expires_at: number; sealed_token: string };
  audit_heads: { chain: string; seq: number; mac: string };
}

export const CHANGE_STATUSES = [
  'planned',
  'awaiting_approval',
  // It waits for its start time.
  'scheduled',
  'running',
  // A rollout that was stopped, and can be resumed.
  'paused',
  'applied',
  // It was applied, and has been undone or has expired since. Only shown: the row keeps its status.
  'undone',
  'unchanged',
  // A rollout that reached some of its devices.
  'partial',
  // It ended before anything took effect.
  'failed',
  'rolled_back',
  'needs_attention',
  // It needed attention, and a person has seen to it.
  'cleared',
  'rejected',
  'cancelled',
  'expired',
] as const;

export type ChangeStatus = (typeof CHANGE_STATUSES)[number];

export interface ChangeRow {
  id: string;
  /** The rollout that it is part of. */
  parent_id: string | null;
  caller: string;
  tool: string;
  status: ChangeStatus;
  risk: 'ordinary' | 'high';
  /** What it does, in words. */
  title: string;
  reason: string | null;
  /** A JSON list of names. */
  controllers: string;
  fingerprint: string;
  /** The fingerprint while it waits or runs. It is unique, so a resend cannot start a second change. */
  open_fingerprint: string | null;
  deletions: number;
  /** 1 for a dry run, until it is handed to a person. */
  dry_run: number;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
  /** When a plan or a wait for approval expires, a change is to be undone, or one in doubt is looked at again. */
  due_at: number | null;
  undone_by: string | null;
  /** The token of the run that holds it, until `lease_until` by the database's clock. */
  owner: string | null;
  lease_until: number | null;
  sealed_plan: string;
  sealed_outcome: string | null;
}

export type ChangePatch = Partial<ChangeRow>;

export interface ChangeDeviceRow {
  change_id: string;
  controller: string;
  device: string;
  /** Taken before the change. */
  backup_id: string | null;
  /** The backup that the change restores. */
  source_backup_id: string | null;
  /** 1 while the change keeps other writes off this device. */
  holds: number;
  /** 1 from its backup until what it did is in the device's baseline. */
  unsettled?: number | null;
}

export interface ApprovalRow {
  change_id: string;
  plan_hash: string;
  approver: string;
  decision: 'approved' | 'rejected';
  decided_at: number;
}

/** A deleted object was made again, under another id. */
export interface NewIdRow {
  device: string;
  resource: string;
  old_id: string;
  new_id: string;
  at: number;
}

export interface BackupRow {
  id: string;
  device: string;
  controller: string;
  /** A keyed hash of the outline, which tells whether anything changed. */
  digest: string;
  /** SHA-256 of the files, one after another. */
  checksum: string;
  bytes: number;
  covers: string;
  cause: string;
  /** 1 if it was asked for, and so is never thinned out. */
  kept: number | null;
  created_at: number;
  /** When the device was last seen to hold just this. */
  checked_at: number;
}
