import type { Kysely } from 'kysely';
import { createTable } from './columns.ts';

export interface HistoryTables {
  events: { id: string };
}

export async function createHistoryTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'events', ['id'], { id: 'text' });
}
