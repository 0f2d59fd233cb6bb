import type { Kysely } from 'kysely';
import { createIndex, createTable } from './columns.ts';

/** Running totals at the end of a quarter of an hour. */
export interface TotalsRow {
  device: string;
  series: string;
  at: number;
  /** When the totals last began at zero. */
  epoch: number;
  /** The longest span that it ends, which decides how long it is kept. */
  tier: number;
  sealed_totals: string;
}

export interface EventRow {
  id: string;
  device: string;
  at: number;
  event: string;
  sealed_event: string;
}

export interface HistoryTables {
  /** The gateways that poll. Those with the same `fleet` share its devices. */
  watchers: { id: string; fleet: string; alive_until: number };
  /** A device is leased to its `owner` for as long as that is alive. */
  watched: { device: string; owner: string | null; pruned_at: number };
  /** The last reading of each kind, from which the next one is measured. */
  watch_states: { device: string; part: string; sealed_state: string };
  totals: TotalsRow;
  events: EventRow;
}

export async function createHistoryTables(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'watchers', ['id'], { id: 'text', fleet: 'text', alive_until: 'bigint' });
  await createTable(db, 'watched', ['device'], { device: 'text', owner: 'text?', pruned_at: 'bigint' });
  await createTable(db, 'watch_states', ['device', 'part'], { device: 'text', part: 'text', sealed_state: 'text' });
  await createTable(db, 'totals', ['device', 'series', 'at'], {
    device: 'text',
    series: 'text',
    at: 'bigint',
    epoch: 'bigint',
    tier: 'integer',
    sealed_totals: 'text',
  });
  await createIndex(db, 'totals', ['device', 'series', 'tier', 'at']);
  await createTable(db, 'events', ['device', 'at', 'id'], {
    device: 'text',
    at: 'bigint',
    id: 'text',
    event: 'text',
    sealed_event: 'text',
  });
  await createIndex(db, 'events', ['at', 'device', 'event']);
}
