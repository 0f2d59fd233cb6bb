import type { Caller } from '../model/caller.ts';
import { itemId, OauthItems } from './oauth-items.ts';
import type { OauthTables } from './oauth-tables.ts';
import { newId, type Store } from './store.ts';

/** What an approver allowed, and to whom. */
export interface Consent {
  caller: Caller;
  clientId: string;
  /** As the client claims it. */
  clientName?: string;
  redirectUri: string;
  /** The `/mcp` URL that its tokens are for. */
  resource: string;
  approver: string;
}

export interface Connection extends Consent {
  id: string;
  createdAt: number;
  usedAt?: number;
}

type Row = OauthTables['oauth_connections'];

/** A consent whose client never fetches its tokens frees its name after this. */
const UNCLAIMED_MS = 10 * 60_000;
const USE_NOTED_EVERY_MS = 60_000;

/** The callers that came by OAuth. Nothing is cached, so a revocation holds on every replica at once. */
export class Connections {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Its id, or undefined if the name is taken. */
  async add(consent: Consent): Promise<string | undefined> {
    const [id, now] = [newId('con'), Date.now()];
    const document = URL.parse(consent.clientId);
    const row: Row = {
      id,
      name: consent.caller.name,
      client: document
        ? itemId(this.#store, 'Document', document.href)
        : itemId(this.#store, 'Client', consent.clientId),
      created_at: now,
      used_at: null,
      expires_at: now + UNCLAIMED_MS,
      sealed_connection: await this.#store.sealer.seal(`connection ${id}`, consent),
    };
    return this.#store.run(async (db) => {
      await db.deleteFrom('oauth_connections').where('expires_at', '<=', now).execute();
      const insert = db.insertInto('oauth_connections').values(row);
      return (
        await insert
          .onConflict((conflict) => conflict.doNothing())
          .returning('id')
          .executeTakeFirst()
      )?.id;
    });
  }

  /** Newest first. */
  list(): Promise<Connection[]> {
    return this.#where({});
  }

  async find(by: { id: string } | { name: string }): Promise<Connection | undefined> {
    return (await this.#where(by))[0];
  }

  /** Whose access token this is, if it is in force for that resource. */
  async callerOf(token: string, resource: string): Promise<Caller | undefined> {
    const item = await new OauthItems<{ grantId: string }>(this.#store, 'AccessToken').find(token);
    const connection = item && (await this.find({ id: item.payload.grantId }));
    if (connection?.resource !== resource) return undefined;
    if (Date.now() - (connection.usedAt ?? 0) >= USE_NOTED_EVERY_MS)
      await this.#update(connection.id, { used_at: Date.now() });
    return connection.caller;
  }

  extend(id: string, lastsMs: number): Promise<void> {
    return this.#update(id, { expires_at: Date.now() + lastsMs });
  }

  /** The caller's name, if it was still there. */
  revoke(id: string): Promise<string | undefined> {
    return this.#store.transaction(async (db) => {
      const gone = await db.deleteFrom('oauth_connections').where('id', '=', id).returning('name').executeTakeFirst();
      if (gone) await db.deleteFrom('oauth_items').where('connection', '=', id).execute();
      return gone?.name;
    });
  }

  async #update(id: string, patch: Partial<Row>): Promise<void> {
    await this.#store.run((db) => db.updateTable('oauth_connections').set(patch).where('id', '=', id).execute());
  }

  async #where(columns: Partial<Pick<Row, 'id' | 'name'>>): Promise<Connection[]> {
    const rows = await this.#store.run((db) =>
      db
        .selectFrom('oauth_connections')
        .selectAll()
        .where((row) => row.and(columns))
        .where('expires_at', '>', Date.now())
        .orderBy('created_at', 'desc')
        .execute(),
    );
    return Promise.all(
      rows.map(async ({ id, created_at, used_at, sealed_connection }) => ({
        ...(await this.#store.sealer.open<Consent>(`connection ${id}`, sealed_connection)),
        id,
        createdAt: created_at,
        usedAt: used_at ?? undefined,
      })),
    );
  }
}
