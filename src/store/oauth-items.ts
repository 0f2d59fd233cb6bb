import type { Store } from './store.ts';

export interface Item<Payload> {
  payload: Payload;
  consumedAt?: number;
}

/** Of each kind, for each connection and for all strangers together. The oldest make room. */
export const MAX_ITEMS = 1_000;

export function itemId(store: Store, kind: string, key: string): string {
  return store.sealer.hash(['oauth', kind, key]);
}

/** One kind of the authorization server's records, each found by a key that the store does not hold. */
export class OauthItems<Payload> {
  readonly #store: Store;
  readonly #kind: string;

  constructor(store: Store, kind: string) {
    this.#store = store;
    this.#kind = kind;
  }

  async save(key: string, payload: Payload, { connection = '', lastsMs = 0 } = {}): Promise<void> {
    const [id, kind, now] = [this.#id(key), this.#kind, Date.now()];
    const content = {
      created_at: now,
      expires_at: lastsMs === 0 ? null : now + lastsMs,
      sealed_payload: await this.#store.sealer.seal(`oauth item ${id}`, payload),
    };
    await this.#store.run(async (db) => {
      await db
        .insertInto('oauth_items')
        .values({ id, kind, connection, consumed_at: null, ...content })
        .onConflict((conflict) => conflict.column('id').doUpdateSet(content))
        .execute();
      await db.deleteFrom('oauth_items').where('expires_at', '<=', now).execute();
      const surplus = db
        .selectFrom('oauth_items')
        .select('id')
        .where('connection', '=', connection)
        .where('kind', '=', kind)
        .where('id', 'not in', db.selectFrom('oauth_connections').select('client'))
        .orderBy('created_at', 'desc')
        .limit(MAX_ITEMS)
        .offset(MAX_ITEMS);
      await db.deleteFrom('oauth_items').where('id', 'in', surplus).execute();
    });
  }

  async find(key: string): Promise<Item<Payload> | undefined> {
    const id = this.#id(key);
    const row = await this.#store.run((db) =>
      db.selectFrom('oauth_items').selectAll().where('id', '=', id).executeTakeFirst(),
    );
    if (!row || (row.expires_at ?? Infinity) <= Date.now()) return undefined;
    const payload = await this.#store.sealer.open<Payload>(`oauth item ${id}`, row.sealed_payload);
    return { payload, consumedAt: row.consumed_at ?? undefined };
  }

  /** True for the first to use it, however many processes try at once. */
  async consume(key: string): Promise<boolean> {
    const used = await this.#store.run((db) =>
      db
        .updateTable('oauth_items')
        .set({ consumed_at: Date.now() })
        .where('id', '=', this.#id(key))
        .where('consumed_at', 'is', null)
        .returning('id')
        .execute(),
    );
    return used.length > 0;
  }

  async remove(key: string): Promise<void> {
    await this.#store.run((db) => db.deleteFrom('oauth_items').where('id', '=', this.#id(key)).execute());
  }

  async removeOf(connection: string): Promise<void> {
    await this.#store.run((db) =>
      db.deleteFrom('oauth_items').where('connection', '=', connection).where('kind', '=', this.#kind).execute(),
    );
  }

  #id(key: string): string {
    return itemId(this.#store, this.#kind, key);
  }
}
