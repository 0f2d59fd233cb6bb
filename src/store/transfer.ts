import { createHash } from 'node:crypto';
import type { Kysely } from 'kysely';
import { GatewayError } from '../model/errors.ts';
import { KEY_CHECK, type Store } from './store.ts';

type Row = Record<string, string | number | null>;
type AnyDb = Kysely<Record<string, Row>>;

/** An export is a header, one line for each row, and a trailer that proves it whole. */
type Line = { format?: string; key_check?: string; table?: string; row?: Row; mac?: string };

/** Rows by table. */
export type Counts = Record<string, number>;

const FORMAT = 'gatewarden-state-1';
const KEYS_AT_ONCE = 20;
// A gateway fills these just by starting, or by being visited.
const MAY_BE_FILLED = ['meta', 'audit_heads', 'sign_ins', 'oauth_items'];

/** A few values of the first column at a time, since backups are large. */
async function* rowsOf(db: AnyDb, table: string, key: string): AsyncGenerator<Row> {
  const keys = (await db.selectFrom(table).select(key).distinct().execute()).map((row) => row[key] ?? null);
  for (let start = 0; start < keys.length; start += KEYS_AT_ONCE) {
    yield* await db
      .selectFrom(table)
      .selectAll()
      .where(key, 'in', keys.slice(start, start + KEYS_AT_ONCE))
      .execute();
  }
}

/** Writes every table as it is at one moment. What is sealed stays sealed. */
export async function exportState(store: Store, write: (line: string) => Promise<void>): Promise<Counts> {
  const digest = createHash('sha256');
  const emit = (line: Line): Promise<void> => {
    const text = JSON.stringify(line);
    digest.update(text);
    return write(`${text}\n`);
  };
  const counts: Counts = {};
  const tables = await store.columnsByTable();
  await store.snapshot(async (db) => {
    // The new server would take it for a crashed change and revert it, although it goes on to end here.
    const live = db
      .selectFrom('changes')
      .select('id')
      .where('status', '=', 'running')
      .where('lease_until', '>=', store.clock);
    const running = await live.executeTakeFirst();
    if (running) throw new GatewayError('conflict', `change ${running.id} is running. Stop the gateway, then export.`);
    await emit({ format: FORMAT, key_check: store.sealer.hash(KEY_CHECK) });
    for (const [table, [key = '']] of tables) {
      counts[table] = 0;
      for await (const row of rowsOf(db as unknown as AnyDb, table, key)) {
        await emit({ table, row });
        counts[table]++;
      }
    }
  });
  await write(`${JSON.stringify({ mac: store.sealer.hash(digest.digest('hex')) })}\n`);
  return counts;
}

function refusal(why: string): GatewayError {
  return new GatewayError('invalid_input', `${why} Nothing was imported.`);
}

function parseLine(text: string): Line {
  try {
    return (JSON.parse(text) as Line | null) ?? {};
  } catch {
    throw refusal('the file is damaged, or is no export of Gatewarden.');
  }
}

function checkHeader(store: Store, { format, key_check }: Line): void {
  if (format !== FORMAT) throw refusal('the file is no export of this version of Gatewarden.');
  if (key_check === store.sealer.hash(KEY_CHECK)) return;
  throw refusal(
    "the export was sealed with another state key. Give this gateway the old one's state.key or GATEWARDEN_STATE_KEY.",
  );
}

/** Fills a store that holds nothing yet, all or nothing. */
export async function importState(store: Store, lines: AsyncIterable<string>): Promise<Counts> {
  const tables = await store.columnsByTable();
  return store.transaction(async (typed) => {
    const db = typed as unknown as AnyDb;
    await typed.deleteFrom('meta').where('name', '!=', KEY_CHECK).execute();
    for (const table of tables.keys()) {
      if (MAY_BE_FILLED.includes(table) || !(await db.selectFrom(table).selectAll().limit(1).executeTakeFirst()))
        continue;
      throw new GatewayError(
        'conflict',
        `this store already holds ${table}. Import into a new state directory or database.`,
      );
    }
    const digest = createHash('sha256');
    let counts: Counts | undefined;
    for await (const text of lines) {
      const line = parseLine(text);
      if (counts && line.mac !== undefined) {
        if (line.mac === store.sealer.hash(digest.digest('hex'))) return counts;
        throw refusal('the file was altered or damaged.');
      }
      digest.update(text);
      if (!counts) {
        checkHeader(store, line);
        counts = {};
        continue;
      }
      const { table = '', row = {} } = line;
      const columns = tables.get(table);
      if (!columns || Object.keys(row).some((name) => !columns.includes(name))) {
        throw refusal('the file is damaged, or comes from a newer Gatewarden.');
      }
      await db
        .insertInto(table)
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      counts[table] = (counts[table] ?? 0) + 1;
    }
    throw refusal('the file is cut off.');
  });
}
