import { leaseEnd, whileIdle } from './leases.ts';
import type { Store } from './store.ts';
import type { ApprovalRow, ChangeDeviceRow, ChangePatch, ChangeRow, ChangeStatus, NewIdRow } from './tables.ts';
import { IS_UNDONE } from './undone.ts';

const MOST_RECALLED = 2000;

export interface NewChange {
  row: ChangeRow;
  devices: ChangeDeviceRow[];
}

/** Changes as rows. What a row means is the engine's business. */
export class ChangeRows {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** All or none; false if the first is a resend of a change that is still open. `leaseMs` is for an owned row. */
  insert(changes: readonly NewChange[], leaseMs: number): Promise<boolean> {
    return this.#store.transaction(async (db) => {
      for (const { row, devices } of changes) {
        const inserted = await db
          .insertInto('changes')
          .values({ ...row, lease_until: row.owner ? leaseEnd(this.#store, leaseMs) : null })
          .onConflict((conflict) => conflict.column('open_fingerprint').doNothing())
          .returning('id')
          .execute();
        if (inserted.length === 0) return false;
        if (devices.length > 0) await db.insertInto('change_devices').values(devices).execute();
      }
      return true;
    });
  }

  get(id: string): Promise<ChangeRow | undefined> {
    return this.#store.run((db) => db.selectFrom('changes').selectAll().where('id', '=', id).executeTakeFirst());
  }

  children(id: string): Promise<ChangeRow[]> {
    return this.#store.run((db) => db.selectFrom('changes').selectAll().where('parent_id', '=', id).execute());
  }

  open(fingerprint: string): Promise<ChangeRow | undefined> {
    return this.#store.run((db) =>
      db.selectFrom('changes').selectAll().where('open_fingerprint', '=', fingerprint).executeTakeFirst(),
    );
  }

  appliedSince(fingerprint: string, since: number): Promise<ChangeRow | undefined> {
    return this.#store.run((db) =>
      db
        .selectFrom('changes')
        .selectAll()
        .where('fingerprint', '=', fingerprint)
        .where('ended_at', '>=', since)
        .where('status', 'in', ['applied', 'partial'])
        .orderBy('ended_at', 'desc')
        .limit(1)
        .executeTakeFirst(),
    );
  }

  /** Only if the change still has that status, so of two who try, one wins. */
  move(id: string, from: ChangeStatus, patch: ChangePatch): Promise<boolean> {
    return this.#store.run(async (db) => {
      const update = db.updateTable('changes').set(patch).where('id', '=', id).where('status', '=', from);
      return (await update.executeTakeFirst()).numUpdatedRows > 0;
    });
  }

  /** Moves a due time on, for the one process that is to act on it. */
  async postpone(id: string, dueAt: number, until: number): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('changes')
        .set({ due_at: until })
        .where('id', '=', id)
        .where('due_at', '=', dueAt)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  due(now: number): Promise<ChangeRow[]> {
    return this.#store.run((db) =>
      db.selectFrom('changes').selectAll().where('due_at', '<=', now).orderBy('due_at').limit(50).execute(),
    );
  }

  /** The applied changes on these devices whose undo is scheduled. */
  expiring(devices: readonly string[]): Promise<ChangeRow[]> {
    return this.#store.run((db) =>
      db
        .selectFrom('changes')
        .selectAll()
        .where('due_at', '>', 0)
        .where((row) =>
          row.exists(
            row
              .selectFrom('change_devices')
              .select('change_id')
              .whereRef('change_id', '=', 'changes.id')
              .where('device', 'in', devices)
              .where('holds', '=', 0),
          ),
        )
        .where('status', 'in', ['applied', 'needs_attention'])
        .orderBy('due_at')
        .execute(),
    );
  }

  async isUndone(id: string): Promise<boolean> {
    const undone = await this.#store.run((db) =>
      db.selectFrom('changes').select('id').where('id', '=', id).where(IS_UNDONE).executeTakeFirst(),
    );
    return undone !== undefined;
  }

  /** The changes that were carried out on a device after a time, oldest first. Of very many, the latest. */
  async endedSince(device: string, since: number): Promise<ChangeRow[]> {
    const rows = await this.#store.run((db) =>
      db
        .selectFrom('changes')
        .innerJoin('change_devices', 'change_id', 'changes.id')
        .selectAll('changes')
        .where('device', '=', device)
        .where('status', 'in', ['applied', 'unchanged', 'needs_attention', 'cleared'])
        .where('ended_at', '>', since)
        .where('started_at', 'is not', null)
        .orderBy('ended_at', 'desc')
        .limit(MOST_RECALLED)
        .execute(),
    );
    return rows.toReversed();
  }

  /** The changes on any of these devices that wait for a person, or for their turn in a rollout. */
  waitingOn(devices: readonly string[]): Promise<ChangeRow[]> {
    return this.#store.run((db) =>
      db
        .selectFrom('changes')
        .selectAll()
        .where((row) =>
          row.or([
            row('status', '=', 'awaiting_approval').and('due_at', '>', Date.now()),
            row('status', '=', 'planned').and(
              'parent_id',
              'in',
              db
                .selectFrom('changes')
                .select('id')
                .where('status', 'in', ['awaiting_approval', 'scheduled', 'running', 'paused']),
            ),
          ]),
        )
        .where('id', 'in', db.selectFrom('change_devices').select('change_id').where('device', 'in', devices))
        .execute(),
    );
  }

  async count(status: ChangeStatus, caller?: string): Promise<number> {
    const { count } = await this.#store.run((db) => {
      const all = db
        .selectFrom('changes')
        .select((row) => row.fn.countAll<number>().as('count'))
        .where('status', '=', status);
      return (caller === undefined ? all : all.where('caller', '=', caller)).executeTakeFirstOrThrow();
    });
    return count;
  }

  async deletionsSince(caller: string, since: number, except: string): Promise<number> {
    const { total } = await this.#store.run((db) =>
      db
        .selectFrom('changes')
        .select((row) => row.fn.sum<number | null>('deletions').as('total'))
        .where('caller', '=', caller)
        .where('started_at', '>=', since)
        .where('id', '!=', except)
        .executeTakeFirstOrThrow(),
    );
    return total ?? 0;
  }

  /** Records the decision in the same stroke that ends the wait, so it can be made once, and only in time. */
  decide(approval: ApprovalRow, patch: ChangePatch, leaseMs: number): Promise<boolean> {
    return this.#store.transaction(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable('changes')
        .set({ ...patch, lease_until: patch.owner ? leaseEnd(this.#store, leaseMs) : null })
        .where('id', '=', approval.change_id)
        .where('status', '=', 'awaiting_approval')
        .where('due_at', '>', approval.decided_at)
        .executeTakeFirst();
      if (numUpdatedRows > 0) await db.insertInto('approvals').values(approval).execute();
      return numUpdatedRows > 0;
    });
  }

  approval(id: string): Promise<ApprovalRow | undefined> {
    return this.#store.run((db) =>
      db.selectFrom('approvals').selectAll().where('change_id', '=', id).executeTakeFirst(),
    );
  }

  devices(id: string): Promise<ChangeDeviceRow[]> {
    return this.#store.run((db) => db.selectFrom('change_devices').selectAll().where('change_id', '=', id).execute());
  }

  async noteBackup(id: string, controller: string, backupId: string): Promise<void> {
    await this.#store.run((db) =>
      db
        .updateTable('change_devices')
        .set({ backup_id: backupId, unsettled: 1 })
        .where('change_id', '=', id)
        .where('controller', '=', controller)
        .execute(),
    );
  }

  /** The changes that hold one of these devices. One with a due time is still watched. */
  holds(devices: readonly string[]): Promise<(ChangeDeviceRow & Pick<ChangeRow, 'due_at'>)[]> {
    return this.#store.run((db) =>
      db
        .selectFrom('change_devices')
        .innerJoin('changes', 'changes.id', 'change_id')
        .selectAll('change_devices')
        .select('due_at')
        .where('device', 'in', devices)
        .where('holds', '=', 1)
        .execute(),
    );
  }

  /** False unless it needs attention and no run has it. */
  clear(id: string): Promise<boolean> {
    return this.#store.transaction(async (db) => {
      if (!(await whileIdle(this.#store, db, id, { status: 'cleared', due_at: null, owner: null }))) return false;
      await db.updateTable('change_devices').set({ holds: 0 }).where('change_id', '=', id).execute();
      await db.updateTable('locks').set({ held_by: null }).where('held_by', '=', id).execute();
      return true;
    });
  }

  async ledger(device: string): Promise<string | undefined> {
    const row = await this.#store.run((db) =>
      db.selectFrom('ledgers').selectAll().where('device', '=', device).executeTakeFirst(),
    );
    return row?.sealed_ledger;
  }

  async mark(name: string): Promise<void> {
    await this.#store.run((db) =>
      db
        .insertInto('meta')
        .values({ name, value: '' })
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  }

  async marked(names: readonly string[]): Promise<string[]> {
    const rows = await this.#store.run((db) =>
      db.selectFrom('meta').select('name').where('name', 'in', names).execute(),
    );
    return rows.map(({ name }) => name);
  }

  /** Oldest first. */
  newIdsSince(device: string, since: number): Promise<NewIdRow[]> {
    return this.#store.run((db) =>
      db.selectFrom('new_ids').selectAll().where('device', '=', device).where('at', '>', since).orderBy('at').execute(),
    );
  }

  /** Forgets plans that never reached a device. */
  async forgetUnused(endedBefore: number): Promise<void> {
    await this.#store.transaction(async (db) => {
      const unused = db
        .selectFrom('changes')
        .select('id')
        .where('status', 'in', ['expired', 'unchanged'])
        .where('ended_at', '<', endedBefore)
        .where('started_at', 'is', null);
      await db.deleteFrom('change_devices').where('change_id', 'in', unused).execute();
      await db.deleteFrom('changes').where('id', 'in', unused).execute();
    });
  }
}
