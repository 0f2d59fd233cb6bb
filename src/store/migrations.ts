import type { Kysely, Migration } from 'kysely';
import { createIndex, createTable } from './columns.ts';
import { createHistoryTables } from './history-tables.ts';
import { createOauthTables } from './oauth-tables.ts';
import { createRolloutTables } from './rollout-tables.ts';

async function createChanges(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'changes', ['id'], {
    id: 'text',
    parent_id: 'text?',
    caller: 'text',
    tool: 'text',
    status: 'text',
    risk: 'text',
    title: 'text',
    reason: 'text?',
    controllers: 'text',
    fingerprint: 'text',
    open_fingerprint: 'text?',
    deletions: 'integer',
    created_at: 'bigint',
    started_at: 'bigint?',
    ended_at: 'bigint?',
    due_at: 'bigint?',
    undone_by: 'text?',
    owner: 'text?',
    lease_until: 'bigint?',
    sealed_plan: 'text',
    sealed_outcome: 'text?',
  });
  await createIndex(db, 'changes', ['open_fingerprint'], true);
  await createIndex(db, 'changes', ['fingerprint', 'ended_at']);
  await createIndex(db, 'changes', ['status', 'ended_at']);
  await createIndex(db, 'changes', ['caller', 'started_at']);
  await createIndex(db, 'changes', ['due_at']);
  await createIndex(db, 'changes', ['parent_id', 'created_at', 'id']);

  await createTable(db, 'change_devices', ['change_id', 'controller'], {
    change_id: 'text',
    controller: 'text',
    device: 'text',
    backup_id: 'text?',
    source_backup_id: 'text?',
    holds: 'integer',
  });
  await createIndex(db, 'change_devices', ['device', 'holds']);

  await createTable(db, 'journal', ['change_id', 'seq'], { change_id: 'text', seq: 'integer', sealed_entry: 'text' });
  await createTable(db, 'locks', ['device'], {
    device: 'text',
    held_by: 'text?',
    last_writer: 'text?',
    written_at: 'bigint',
  });
  await createTable(db, 'approvals', ['change_id'], {
    change_id: 'text',
    plan_hash: 'text',
    approver: 'text',
    decision: 'text',
    decided_at: 'bigint',
  });
  await createTable(db, 'new_ids', ['device', 'at', 'resource', 'old_id'], {
    device: 'text',
    resource: 'text',
    old_id: 'text',
    new_id: 'text',
    at: 'bigint',
  });
}

async function createBackups(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'backups', ['id'], {
    id: 'text',
    device: 'text',
    controller: 'text',
    digest: 'text',
    checksum: 'text',
    bytes: 'bigint',
    covers: 'text',
    cause: 'text',
    created_at: 'bigint',
    checked_at: 'bigint',
    sealed_content: 'text',
  });
  await createIndex(db, 'backups', ['device', 'digest'], true);
}

/** Run in the order of their names. A released migration is never edited: add another. */
export const MIGRATIONS: Record<string, Migration> = {
  '001-changes': {
    async up(db: Kysely<unknown>) {
      await createTable(db, 'meta', ['name'], { name: 'text', value: 'text' });
      await createTable(db, 'audit_heads', ['chain'], { chain: 'text', seq: 'bigint', mac: 'text' });
      await createChanges(db);
      await createBackups(db);
    },
  },
  '002-people': {
    async up(db: Kysely<unknown>) {
      await createTable(db, 'pseudonyms', ['caller', 'seq'], {
        caller: 'text',
        seq: 'integer',
        sealed_entries: 'text',
      });
      await createTable(db, 'sign_ins', ['id'], { id: 'text', expires_at: 'bigint', sealed_token: 'text' });
    },
  },
  '003-guard': {
    async up(db: Kysely<unknown>) {
      await createTable(db, 'ledgers', ['device'], { device: 'text', sealed_ledger: 'text' });
      await db.schema
        .alterTable('changes')
        .addColumn('dry_run', 'integer', (column) => column.notNull().defaultTo(0))
        .execute();
    },
  },
  '004-baselines': {
    async up(db: Kysely<unknown>) {
      await createTable(db, 'baselines', ['device'], { device: 'text', revision: 'integer', sealed_baseline: 'text' });
      await db.schema.alterTable('backups').addColumn('kept', 'integer').execute();
      await db.schema.alterTable('change_devices').addColumn('unsettled', 'integer').execute();
    },
  },
  '005-rollouts': { up: createRolloutTables },
  '006-history': { up: createHistoryTables },
  '007-oauth': { up: createOauthTables },
};
