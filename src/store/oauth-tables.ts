import type { Kysely } from 'kysely';
import { createTable } from './columns.ts';

export interface OauthTables {
  oauth_items: { id: string };
}

export async function createOauthTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'oauth_items', ['id'], { id: 'text' });
}
