import type { ColumnDataType, Kysely } from 'kysely';

/** A type that ends in `?` may be null. */
type Columns = Record<string, `${'text' | 'integer' | 'bigint'}${'' | '?'}`>;

export async function createTable(db: Kysely<unknown>, table: string, key: string[], columns: Columns): Promise<void> {
  await Object.entries(columns)
    .reduce(
      (builder, [name, type]) =>
        builder.addColumn(name, type.replace('?', '') as ColumnDataType, (column) =>
          type.endsWith('?') ? column : column.notNull(),
        ),
      db.schema.createTable<string>(table),
    )
    .addPrimaryKeyConstraint(`${table}_key`, key as never[])
    .execute();
}

export async function createIndex(
  db: Kysely<unknown>,
  table: string,
  columns: string[],
  unique = false,
): Promise<void> {
  const index = db.schema
    .createIndex(`${table}_by_${columns.join('_')}`)
    .on(table)
    .columns(columns);
  await (unique ? index.unique() : index).execute();
}
