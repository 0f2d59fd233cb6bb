import type { Kysely } from 'kysely';
import { createIndex, createTable } from './columns.ts';

export interface OauthTables {
  /** What an approver has allowed a client. */
  oauth_connections: {
    id: string;
    name: string;
    /** The item of the client's registration or document, which never has to make room for another. */
    client: string;
    created_at: number;
    used_at: number | null;
    expires_at: number;
    sealed_connection: string;
  };
  /** Registered clients, open requests, codes and tokens. An id is a keyed hash, so the store holds no token. */
  oauth_items: {
    id: string;
    kind: string;
    /** Empty for what anyone can make, without an approver. */
    connection: string;
    created_at: number;
    consumed_at: number | null;
    expires_at: number | null;
    sealed_payload: string;
  };
}

export async function createOauthTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'oauth_connections', ['id'], {
    id: 'text',
    name: 'text',
    client: 'text',
    created_at: 'bigint',
    used_at: 'bigint?',
    expires_at: 'bigint',
    sealed_connection: 'text',
  });
  await createIndex(db, 'oauth_connections', ['name'], true);
  await createTable(db, 'oauth_items', ['id'], {
    id: 'text',
    kind: 'text',
    connection: 'text',
    created_at: 'bigint',
    consumed_at: 'bigint?',
    expires_at: 'bigint?',
    sealed_payload: 'text',
  });
  await createIndex(db, 'oauth_items', ['connection', 'kind', 'created_at']);
  await createIndex(db, 'oauth_items', ['expires_at']);
}
