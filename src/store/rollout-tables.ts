import type { Kysely } from 'kysely';
import { createTable } from './columns.ts';

export interface RolloutTables {
  rollouts: { id: string };
}

export async function createRolloutTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'rollouts', ['id'], { id: 'text' });
}
