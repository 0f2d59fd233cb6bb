// Counts of processes that serve no metrics, such as a command that approves a change, wait here for a gateway that does.
import { sql } from 'kysely';
import type { Store } from './store.ts';

const PREFIX = 'tally ';

export async function leaveTally(store: Store, labels: readonly string[]): Promise<void> {
  const value = sql<string>`cast(cast(meta.value as integer) + 1 as text)`;
  await store.run((db) =>
    db
      .insertInto('meta')
      .values({ name: PREFIX + JSON.stringify(labels), value: '1' })
      .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
      .execute(),
  );
}

/** Each count goes to one taker. */
export async function takeTallies(store: Store): Promise<{ labels: string[]; count: number }[]> {
  const rows = await store.run(async (db) => {
    // Looking first spares a scrape the write lock.
    const any = await db.selectFrom('meta').select('name').where('name', 'like', `${PREFIX}%`).executeTakeFirst();
    return any ? db.deleteFrom('meta').where('name', 'like', `${PREFIX}%`).returningAll().execute() : [];
  });
  return rows.map(({ name, value }) => ({
    labels: JSON.parse(name.slice(PREFIX.length)) as string[],
    count: Number(value),
  }));
}
