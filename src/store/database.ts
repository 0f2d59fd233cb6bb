import { accessSync, chmodSync, closeSync, constants, mkdirSync, openSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type IsolationLevel, Kysely, Migrator, PostgresDialect, type RawBuilder, sql, SqliteDialect } from 'kysely';
import { messageOf } from '../model/errors.ts';
import type { Secret } from '../model/values.ts';
import { storeFile, type StoreLocation } from './location.ts';
import { MIGRATIONS } from './migrations.ts';
import { lockingFirst } from './sqlite-connection.ts';
import type { Tables } from './tables.ts';

export { storeFile, type StoreLocation };

/** All that differs between SQLite and PostgreSQL. */
export interface Database {
  db: Kysely<Tables>;
  /** The database's time in milliseconds, so that replicas whose clocks differ still agree on a lease. */
  clock: RawBuilder<number>;
  /** Where its tables are, on a server that has several schemas. */
  schema: RawBuilder<string | null>;
  /** What gives a transaction one unchanging view, where that is not the default. */
  snapshotLevel?: IsolationLevel;
  migrate: () => Promise<void>;
}

// SQLite waits for another process by blocking this one, so it only gets a moment. `patiently` does the rest.
const BLOCKING_MS = 5;
const BUSY_PAUSE_MS = 10;
const BUSY_MS = 10_000;
const CONNECT_MS = 3_000;
const QUERY_MS = 10_000;

/** Runs the work again while another process has the file locked. What a locked file refused has had no effect. */
export async function patiently<Result>(work: () => Promise<Result>): Promise<Result> {
  const deadline = performance.now() + BUSY_MS;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!messageOf(error).includes('database is locked') || performance.now() > deadline) throw error;
      await sleep(BUSY_PAUSE_MS);
    }
  }
}

async function runMigrations(db: Kysely<Tables>): Promise<void> {
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } }).migrateToLatest();
  if (error) throw error;
}

async function openSqlite(stateDir: string): Promise<Database> {
  const { default: Sqlite } = await import('libsql');
  const file = storeFile(stateDir);
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  createPrivateFile(file);
  // SQLite would open it for reading, and later connections of this process would inherit that.
  for (const path of [stateDir, file]) accessSync(path, constants.W_OK);
  const database = new Sqlite(file, { timeout: BLOCKING_MS });
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database: lockingFirst(database) }) });
  return {
    db,
    clock: sql<number>`cast((julianday('now') - 2440587.5) * 86400000 as integer)`,
    schema: sql<null>`null`,
    async migrate() {
      await sql`pragma journal_mode = wal`.execute(db);
      await sql`pragma synchronous = full`.execute(db);
      // Kysely's migration lock does not reach other processes on SQLite; this transaction does.
      await sql`begin immediate`.execute(db);
      await runMigrations(db);
      await sql`commit`.execute(db);
    },
  };
}

/** SQLite gives its side files the mode of the main one. An existing file is not opened: closing it would drop locks. */
function createPrivateFile(file: string): void {
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    if (statSync(file).mode & 0o007) chmodSync(file, 0o600);
  }
}

async function openPostgres(url: Secret): Promise<Database> {
  const { default: pg } = await import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url.reveal(),
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    // A replica that stalls inside a transaction must not keep its rows from the one that takes over.
    idle_in_transaction_session_timeout: QUERY_MS,
    keepAlive: true,
    types,
  });
  // A broken connection fails its next query. Unheard, these events would end the process.
  pool.on('error', () => undefined);
  pool.on('connect', (client) => client.on('error', () => undefined));
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  return {
    db,
    clock: sql<number>`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`,
    schema: sql<string>`current_schema()`,
    snapshotLevel: 'repeatable read',
    migrate: () => runMigrations(db),
  };
}

export function openDatabase({ stateDir, databaseUrl }: StoreLocation): Promise<Database> {
  return databaseUrl ? openPostgres(databaseUrl) : openSqlite(stateDir);
}
