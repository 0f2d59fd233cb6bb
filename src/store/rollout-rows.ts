import type { NewChange } from './change-rows.ts';
import { type Claim, leaseEnd } from './leases.ts';
import type { RolloutRow } from './rollout-tables.ts';
import type { Store } from './store.ts';
import type { ChangePatch, ChangeRow, ChangeStatus } from './tables.ts';

/** A stronger one replaces a weaker one, never the reverse. `held` is a pause that only a person can lift. */
export const BRAKES = { off: 0, paused: 1, held: 2, cancelled: 3 } as const;

export type PartState = Pick<ChangeRow, 'id' | 'status' | 'due_at'>;

/** A rollout that waits long is parked: it has a due time and no owner, and whichever gateway wakes it goes on. */
export class RolloutRows {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  get(id: string): Promise<RolloutRow | undefined> {
    return this.#store.run((db) => db.selectFrom('rollouts').selectAll().where('id', '=', id).executeTakeFirst());
  }

  async brake(id: string, brake: number, braked_by: string | null): Promise<void> {
    await this.#store.run((db) =>
      db
        .insertInto('rollouts')
        .values({ id, brake, braked_by, sealed_progress: null })
        .onConflict((conflict) =>
          conflict.column('id').doUpdateSet({ brake, braked_by }).where('rollouts.brake', '<', brake),
        )
        .execute(),
    );
  }

  /** False if the brake is stronger than `strongest`. */
  async release(id: string, strongest: number): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('rollouts')
        .set({ brake: BRAKES.off, braked_by: null })
        .where('id', '=', id)
        .where('brake', '<=', strongest)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  /** Renews the lease too. Here and in `park`, false means that another run has taken the rollout over. */
  saveProgress({ id, owner, leaseMs }: Claim, sealed_progress: string): Promise<boolean> {
    return this.#store.transaction(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable('changes')
        .set({ lease_until: leaseEnd(this.#store, leaseMs) })
        .where('id', '=', id)
        .where('owner', '=', owner)
        .executeTakeFirst();
      if (numUpdatedRows === 0n) return false;
      await db
        .insertInto('rollouts')
        .values({ id, brake: BRAKES.off, braked_by: null, sealed_progress })
        .onConflict((conflict) => conflict.column('id').doUpdateSet({ sealed_progress }))
        .execute();
      return true;
    });
  }

  async park({ id, owner }: Claim, patch: ChangePatch): Promise<boolean> {
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('changes')
        .set({ ...patch, owner: null, lease_until: null })
        .where('id', '=', id)
        .where('owner', '=', owner)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  /** Of several who try, one wins. */
  async wake({ id, owner, leaseMs }: Claim, from: ChangeStatus): Promise<boolean> {
    const lease_until = leaseEnd(this.#store, leaseMs);
    const { numUpdatedRows } = await this.#store.run((db) =>
      db
        .updateTable('changes')
        .set({ status: 'running', due_at: null, owner, lease_until })
        .where('id', '=', id)
        .where('status', '=', from)
        .where('owner', 'is', null)
        .executeTakeFirst(),
    );
    return numUpdatedRows > 0;
  }

  /** Without their plans, which are large. */
  parts(id: string): Promise<PartState[]> {
    return this.#store.run((db) =>
      db.selectFrom('changes').select(['id', 'status', 'due_at']).where('parent_id', '=', id).execute(),
    );
  }

  /** Gives a part that has not begun its plan, which may take other devices of its site. */
  replan({ row, devices }: NewChange, patch: ChangePatch): Promise<void> {
    return this.#store.transaction(async (db) => {
      const { id, risk, title, deletions, controllers, sealed_plan } = row;
      const { numUpdatedRows } = await db
        .updateTable('changes')
        .set({ risk, title, deletions, controllers, sealed_plan, ...patch })
        .where('id', '=', id)
        .where('status', '=', 'planned')
        .executeTakeFirst();
      if (numUpdatedRows === 0n) return;
      await db.deleteFrom('change_devices').where('change_id', '=', id).execute();
      await db.insertInto('change_devices').values(devices).execute();
    });
  }

  /** Whether a running rollout that was asked for earlier has yet to reach one of these devices. */
  async isBehind({ created_at }: ChangeRow, devices: readonly string[]): Promise<boolean> {
    const earlier = await this.#store.run((db) =>
      db
        .selectFrom('changes as rollout')
        .innerJoin('changes as part', 'part.parent_id', 'rollout.id')
        .innerJoin('change_devices', 'change_id', 'part.id')
        .select('part.id')
        .where('rollout.status', '=', 'running')
        .where('rollout.created_at', '<', created_at)
        .where('part.status', 'in', ['planned', 'running'])
        .where('device', 'in', devices)
        .limit(1)
        .executeTakeFirst(),
    );
    return earlier !== undefined;
  }
}
