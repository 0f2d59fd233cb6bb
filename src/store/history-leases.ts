import { leaseEnd } from './leases.ts';
import { type Db, newId, type Store } from './store.ts';

/** One gateway's hold on the devices that it polls. It lapses by itself when the gateway stops renewing it. */
export class WatchLeases {
  readonly id = newId('watcher');
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Gives the live gateways that have this same fleet, itself among them, and the devices that it still holds. */
  renew(fleet: string, leaseMs: number): Promise<{ peers: string[]; held: string[] }> {
    const store = this.#store;
    const alive = { fleet, alive_until: leaseEnd(store, leaseMs) };
    return store.run(async (db) => {
      await db
        .insertInto('watchers')
        .values({ id: this.id, ...alive })
        .onConflict((conflict) => conflict.column('id').doUpdateSet(alive))
        .execute();
      const peers = await db
        .selectFrom('watchers')
        .select('id')
        .where('fleet', '=', fleet)
        .where('alive_until', '>=', store.clock)
        .execute();
      const held = await db.selectFrom('watched').select('device').where('owner', '=', this.id).execute();
      return { peers: peers.map(({ id }) => id), held: held.map(({ device }) => device) };
    });
  }

  /** Gives those of the devices that no live gateway held, and that this one now does. */
  async claim(devices: readonly string[]): Promise<string[]> {
    if (devices.length === 0) return [];
    const rows = await this.#store.transaction(async (db) => {
      await db.deleteFrom('watchers').where('alive_until', '<', this.#store.clock).execute();
      return db
        .insertInto('watched')
        .values(devices.toSorted().map((device) => ({ device, owner: this.id, pruned_at: 0 })))
        .onConflict((conflict) =>
          conflict
            .column('device')
            .doUpdateSet({ owner: this.id })
            .where((row) =>
              row.or([
                row('watched.owner', 'is', null),
                row('watched.owner', 'not in', db.selectFrom('watchers').select('id')),
              ]),
            ),
        )
        .returning('device')
        .execute();
    });
    return rows.map(({ device }) => device);
  }

  /** Locks the rows of those that it still holds until the transaction ends, so that no former owner writes history. */
  async confirm(db: Db, devices: readonly string[]): Promise<Set<string>> {
    const rows = await db
      .updateTable('watched')
      .set({ owner: this.id })
      .where('owner', '=', this.id)
      .where('device', 'in', devices)
      .returning('device')
      .execute();
    return new Set(rows.map(({ device }) => device));
  }

  async release(devices: readonly string[]): Promise<void> {
    if (devices.length === 0) return;
    await this.#store.run((db) =>
      db
        .updateTable('watched')
        .set({ owner: null })
        .where('owner', '=', this.id)
        .where('device', 'in', devices)
        .execute(),
    );
  }

  async leave(): Promise<void> {
    await this.#store.run((db) => db.deleteFrom('watchers').where('id', '=', this.id).execute());
  }
}
