import { type RawBuilder, sql, type UpdateObject } from 'kysely';
import type { Db, Store } from './store.ts';
import type { ChangePatch, ChangeStatus, NewIdRow, Tables } from './tables.ts';

/** One run's claim on one change. */
export interface Claim {
  id: string;
  owner: string;
  leaseMs: number;
}

export interface Ending {
  patch: ChangePatch;
  /** Whether anything was sent to a device. */
  wrote: boolean;
  /** Controllers that take no more writes while the change is in doubt. */
  holds: readonly string[];
  newIds: readonly NewIdRow[];
  /** The change that this one has undone. */
  undid?: string;
  /** What it makes of other changes. */
  others?: readonly { id: string; patch: ChangePatch }[];
  ledgers?: readonly Tables['ledgers'][];
}

export function leaseEnd(store: Store, leaseMs: number): RawBuilder<number> {
  return sql<number>`${store.clock} + ${sql.lit(Math.ceil(leaseMs))}`;
}

/** Patches a change that needs attention, unless a live run has it. */
export async function whileIdle(
  store: Store,
  db: Db,
  id: string,
  patch: UpdateObject<Tables, 'changes'>,
): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('changes')
    .set(patch)
    .where('id', '=', id)
    .where('status', '=', 'needs_attention')
    .where((row) => row.or([row('owner', 'is', null), row('lease_until', '<', store.clock)]))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/**
 * A running change is leased to one run, and its devices' locks belong to the change. So a lock never lapses by
 * itself: whoever finds the lease expired must first take the change over and bring it to an end.
 */
export class Leases {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Starts a planned change. */
  async claim({ id, owner, leaseMs }: Claim, from: ChangeStatus): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('changes')
        .set({ status: 'running', due_at: null, owner, lease_until: leaseEnd(this.#store, leaseMs) })
        .where('id', '=', id)
        .where('status', '=', from)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  /** Takes up a change in doubt. It keeps its status meanwhile. */
  takeUp({ id, owner, leaseMs }: Claim): Promise<boolean> {
    const store = this.#store;
    return store.run((db) => whileIdle(store, db, id, { owner, lease_until: leaseEnd(store, leaseMs) }));
  }

  async expired(): Promise<string[]> {
    const rows = await this.#store.run((db) =>
      db
        .selectFrom('changes')
        .select('id')
        .where('status', '=', 'running')
        .where('lease_until', '<', this.#store.clock)
        .execute(),
    );
    return rows.map(({ id }) => id);
  }

  async takeOver({ id, owner, leaseMs }: Claim): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('changes')
        .set({ owner, lease_until: leaseEnd(this.#store, leaseMs) })
        .where('id', '=', id)
        .where('status', '=', 'running')
        .where('lease_until', '<', this.#store.clock)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  /** Here and below, false means that another run has taken the change over, and nothing was stored. */
  renew(claim: Claim, patch: ChangePatch = {}): Promise<boolean> {
    return this.#store.run((db) => this.#renew(db, claim, patch));
  }

  append(claim: Claim, seq: number, sealed_entry: string): Promise<boolean> {
    return this.#store.transaction(async (db) => {
      if (!(await this.#renew(db, claim))) return false;
      await db.insertInto('journal').values({ change_id: claim.id, seq, sealed_entry }).execute();
      return true;
    });
  }

  journal(id: string): Promise<{ seq: number; sealed_entry: string }[]> {
    return this.#store.run((db) =>
      db.selectFrom('journal').select(['seq', 'sealed_entry']).where('change_id', '=', id).orderBy('seq').execute(),
    );
  }

  /** Whether the change now holds the device's lock; undefined if the claim is lost. */
  lock(claim: Claim, device: string): Promise<boolean | undefined> {
    return this.#store.transaction(async (db) => {
      if (!(await this.#renew(db, claim))) return undefined;
      const taken = await db
        .insertInto('locks')
        .values({ device, held_by: claim.id, last_writer: null, written_at: 0 })
        .onConflict((conflict) =>
          conflict
            .column('device')
            .doUpdateSet({ held_by: claim.id })
            .where((row) => row.or([row('locks.held_by', 'is', null), row('locks.held_by', '=', claim.id)])),
        )
        .returning('device')
        .execute();
      return taken.length > 0;
    });
  }

  locks(devices: readonly string[]): Promise<Tables['locks'][]> {
    return this.#store.run((db) => db.selectFrom('locks').selectAll().where('device', 'in', devices).execute());
  }

  /** Stores the outcome and frees the locks in one stroke. */
  end(claim: Claim, { patch, wrote, holds, newIds, undid, others = [], ledgers = [] }: Ending): Promise<boolean> {
    // Even without a write, it changes who relies on what, so a plan from before it is out of date.
    const counts = wrote || undid !== undefined || patch.status === 'applied';
    const { id } = claim;
    return this.#store.transaction(async (db) => {
      if (!(await this.#renew(db, claim, { ...patch, owner: null }))) return false;
      await db
        .updateTable('locks')
        .set({ held_by: null, ...(wrote && { last_writer: id }), ...(counts && { written_at: this.#store.clock }) })
        .where('held_by', '=', id)
        .execute();
      if (patch.status === 'awaiting_approval') await db.deleteFrom('approvals').where('change_id', '=', id).execute();
      await db
        .updateTable('change_devices')
        .set({ holds: 0 })
        .where('change_id', '=', id)
        .where('holds', '=', 1)
        .execute();
      if (holds.length > 0) {
        const devices = db.updateTable('change_devices').set({ holds: 1 }).where('change_id', '=', id);
        await devices.where('controller', 'in', holds).execute();
      }
      for (const row of newIds) {
        await db
          .insertInto('new_ids')
          .values(row)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
      for (const row of ledgers) {
        await db
          .insertInto('ledgers')
          .values(row)
          .onConflict((conflict) => conflict.column('device').doUpdateSet(row))
          .execute();
      }
      if (undid) {
        // One that failed to expire needs no more attention.
        const status = sql<ChangeStatus>`case when status = 'partial' then status else 'applied' end`;
        await db.updateTable('changes').set({ undone_by: id, due_at: null, status }).where('id', '=', undid).execute();
      }
      for (const other of others) await db.updateTable('changes').set(other.patch).where('id', '=', other.id).execute();
      // The journal of a change in doubt stays, as evidence.
      if (holds.length === 0) await db.deleteFrom('journal').where('change_id', '=', id).execute();
      return true;
    });
  }

  async #renew(db: Db, { id, owner, leaseMs }: Claim, patch: ChangePatch = {}): Promise<boolean> {
    const { numUpdatedRows } = await db
      .updateTable('changes')
      .set({ ...patch, lease_until: leaseEnd(this.#store, leaseMs) })
      .where('id', '=', id)
      .where('owner', '=', owner)
      .executeTakeFirst();
    return numUpdatedRows > 0;
  }
}
