import type { Kysely } from 'kysely';
import { createTable } from './columns.ts';

export interface RolloutRow {
  /** Its change. */
  id: string;
  /** One of `BRAKES`. Anyone may set it; the run that holds the change obeys it. */
  brake: number;
  braked_by: string | null;
  sealed_progress: string | null;
}

export interface RolloutTables {
  rollouts: RolloutRow;
}

export async function createRolloutTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'rollouts', ['id'], {
    id: 'text',
    brake: 'integer',
    braked_by: 'text?',
    sealed_progress: 'text?',
  });
}
