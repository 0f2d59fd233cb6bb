import type { SelectQueryBuilder } from 'kysely';
import { DamagedError } from './errors.ts';
import type { HistoryTables, TotalsRow } from './history-tables.ts';
import { type Db, newId, type Store } from './store.ts';
import type { Tables } from './tables.ts';

/** By what is counted: its figures. */
export type Figures = [key: string, ...figures: number[]][];

export type Totals = Omit<TotalsRow, 'sealed_totals'> & { figures: Figures };

/** The tier of the last totals of an epoch, and of the newest ones. */
export const CLOSING_TIER = 3;

export interface StoredEvent {
  at: number;
  event: string;
}

/** What polls of one device have added since it was last saved. */
export interface Unsaved {
  device: string;
  states: Record<string, unknown>;
  totals: Totals[];
  events: StoredEvent[];
}

export interface EventFilter {
  devices: readonly string[];
  since: number;
  until: number;
  kinds?: readonly string[];
}

export interface GatewayChange {
  id: string;
  caller: string;
  started_at: number | null;
  ended_at: number | null;
}

const ROWS_AT_ONCE = 200;
const SIMULATED = 'simulated history';
const MAX_EVENTS = 50_000;

const placeOfState = (device: string, part: string): string => `${part} reading of ${device}`;
const placeOfEvent = (device: string, id: string): string => `event ${id} of ${device}`;
const placeOfTotals = ({ device, series, at, epoch }: Omit<Totals, 'figures'>): string =>
  `${series} totals of ${device} from ${epoch} to ${at}`;

function inBatches<Row>(rows: readonly Row[]): Row[][] {
  return Array.from({ length: Math.ceil(rows.length / ROWS_AT_ONCE) }, (_, index) =>
    rows.slice(index * ROWS_AT_ONCE, (index + 1) * ROWS_AT_ONCE),
  );
}

/** The history of devices. Only a row's device, time and kind are readable without the state key. */
export class HistoryRows {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** For one transaction, so that a counter's last reading and the totals that it led to always agree. */
  async save(db: Db, unsaved: readonly Unsaved[]): Promise<void> {
    const { sealer } = this.#store;
    const states = unsaved.flatMap(({ device, states: parts }) =>
      Object.entries(parts).map(([part, state]) => ({
        device,
        part,
        sealed_state: sealer.sealReading(placeOfState(device, part), state),
      })),
    );
    const totals = unsaved
      .flatMap((one) => one.totals)
      .map(({ figures, ...row }) => ({ ...row, sealed_totals: sealer.sealReading(placeOfTotals(row), figures) }));
    const events = unsaved.flatMap(({ device, events: raised }) =>
      raised.map((event, index): HistoryTables['events'] => {
        // Events of one moment keep their order.
        const id = newId(String(index).padStart(5, '0'));
        return {
          id,
          device,
          at: event.at,
          event: event.event,
          sealed_event: sealer.sealReading(placeOfEvent(device, id), event),
        };
      }),
    );
    for (const rows of inBatches(states)) {
      await db
        .insertInto('watch_states')
        .values(rows)
        .onConflict((conflict) =>
          conflict
            .columns(['device', 'part'])
            .doUpdateSet((row) => ({ sealed_state: row.ref('excluded.sealed_state') })),
        )
        .execute();
    }
    for (const rows of inBatches(totals)) {
      await db
        .insertInto('totals')
        .values(rows)
        .onConflict((conflict) =>
          conflict.columns(['device', 'series', 'at']).doUpdateSet((row) => ({
            epoch: row.ref('excluded.epoch'),
            tier: row.ref('excluded.tier'),
            sealed_totals: row.ref('excluded.sealed_totals'),
          })),
        )
        .execute();
    }
    for (const rows of inBatches(events)) await db.insertInto('events').values(rows).execute();
  }

  /** By device. A damaged state is left out, so that watching starts afresh there. */
  async states<State>(devices: readonly string[], part: string): Promise<Map<string, State>> {
    if (devices.length === 0) return new Map();
    const rows = await this.#store.run((db) =>
      db.selectFrom('watch_states').selectAll().where('device', 'in', devices).where('part', '=', part).execute(),
    );
    return new Map(
      rows.flatMap(({ device, sealed_state }) =>
        unlessDamaged(
          () => [device, this.#store.sealer.openReading<State>(placeOfState(device, part), sealed_state)] as const,
        ),
      ),
    );
  }

  /** For a state that holds secrets, and is too large to keep in memory. */
  async secretState<State>(device: string, part: string): Promise<State | undefined> {
    const row = await this.#store.run((db) =>
      db
        .selectFrom('watch_states')
        .selectAll()
        .where('device', '=', device)
        .where('part', '=', part)
        .executeTakeFirst(),
    );
    return row && this.#store.sealer.open<State>(placeOfState(device, part), row.sealed_state).catch(() => undefined);
  }

  /** Gives the write, to be made in the transaction that saves the events which this state led to. */
  async sealSecretState(device: string, part: string, state: unknown): Promise<(db: Db) => Promise<unknown>> {
    const sealed_state = await this.#store.sealer.seal(placeOfState(device, part), state);
    return (db) =>
      db
        .insertInto('watch_states')
        .values({ device, part, sealed_state })
        .onConflict((conflict) => conflict.columns(['device', 'part']).doUpdateSet({ sealed_state }))
        .execute();
  }

  async newestTotals(device: string, series: string): Promise<Totals | undefined> {
    const rows = await this.#store.run((db) =>
      db
        .selectFrom('totals')
        .selectAll()
        .where('device', '=', device)
        .where('series', '=', series)
        .orderBy('at', 'desc')
        .limit(1)
        .execute(),
    );
    return rows.flatMap((row) => unlessDamaged(() => this.#open(row)))[0];
  }

  /**
   * Oldest first: the last totals up to `since`, those after it of `tier` or above, and the last up to `until`.
   * Each is opened as it is reached.
   */
  async totals(device: string, series: string, since: number, until: number, tier: number): Promise<Iterable<Totals>> {
    const rows = await this.#store.run((db) => {
      const own = db.selectFrom('totals').where('device', '=', device).where('series', '=', series);
      const lastUpTo = (time: number): typeof between =>
        own.select(({ fn }) => fn.max('at').as('at')).where('at', '<=', time);
      const tiers = [0, 1, 2, CLOSING_TIER].filter((one) => one >= tier);
      const between = own.select('at').where('tier', 'in', tiers).where('at', '>', since).where('at', '<=', until);
      return own
        .selectAll()
        .where('at', 'in', between.union(lastUpTo(since)).union(lastUpTo(until)))
        .orderBy('at')
        .execute();
    });
    const open = (row: TotalsRow): Totals => this.#open(row);
    return (function* (): Generator<Totals> {
      for (const row of rows) yield open(row);
    })();
  }

  /** Newest first. */
  async events<Event>(filter: EventFilter, limit: number): Promise<{ device: string; event: Event }[]> {
    const rows = await this.#store.run((db) =>
      matching(db, filter).selectAll().orderBy('at', 'desc').orderBy('id', 'desc').limit(limit).execute(),
    );
    return rows.map(({ device, id, sealed_event }) => ({
      device,
      event: this.#store.sealer.openReading<Event>(placeOfEvent(device, id), sealed_event),
    }));
  }

  /** By kind. */
  async countEvents(filter: EventFilter): Promise<Record<string, number>> {
    const rows = await this.#store.run((db) =>
      matching(db, filter)
        .select(({ fn }) => ['event', fn.countAll<number>().as('count')])
        .groupBy('event')
        .execute(),
    );
    return Object.fromEntries(rows.map(({ event, count }) => [event, count]));
  }

  async markSimulated(db: Db): Promise<void> {
    await db.insertInto('meta').values({ name: SIMULATED, value: '1' }).execute();
  }

  async isSimulated(): Promise<boolean> {
    const mark = await this.#store.run((db) =>
      db.selectFrom('meta').select('name').where('name', '=', SIMULATED).execute(),
    );
    return mark.length > 0;
  }

  async hasWatcher(): Promise<boolean> {
    const alive = await this.#store.run((db) =>
      db.selectFrom('watchers').select('id').where('alive_until', '>=', this.#store.clock).limit(1).execute(),
    );
    return alive.length > 0;
  }

  /** When a change last wrote to each device, by the database's clock. */
  lastWrites(): Promise<{ device: string; written_at: number }[]> {
    return this.#store.run((db) =>
      db.selectFrom('locks').select(['device', 'written_at']).where('written_at', '>', 0).execute(),
    );
  }

  /** The same for one device: 0 if none has, and undefined while one is at work on it. */
  async writtenAt(device: string): Promise<number | undefined> {
    const lock = await this.#store.run((db) =>
      db.selectFrom('locks').selectAll().where('device', '=', device).executeTakeFirst(),
    );
    return lock?.held_by ? undefined : (lock?.written_at ?? 0);
  }

  /** The gateway's changes that ended after `since`, and may have left something on the device. Oldest first. */
  changesTo(device: string, since: number): Promise<GatewayChange[]> {
    return this.#store.run((db) =>
      db
        .selectFrom('change_devices')
        .innerJoin('changes', 'changes.id', 'change_devices.change_id')
        .select(['changes.id', 'caller', 'started_at', 'ended_at'])
        .distinct()
        .where('device', '=', device)
        .where('backup_id', 'is not', null)
        .where('status', 'in', ['applied', 'needs_attention', 'cleared'])
        .where('ended_at', '>', since)
        .orderBy('ended_at')
        .execute(),
    );
  }

  /** Claims a device that was last pruned before then, whether or not it is still watched. */
  async claimPruning(before: number, now: number): Promise<string | undefined> {
    return this.#store.run(async (db) => {
      const due = await db
        .selectFrom('watched')
        .select('device')
        .where('pruned_at', '<', before)
        .limit(1)
        .executeTakeFirst();
      if (due) await db.updateTable('watched').set({ pruned_at: now }).where('device', '=', due.device).execute();
      return due?.device;
    });
  }

  /** `tierCutoffs` are the times before which totals of each tier go, and `cutoff` that before which all goes. */
  async prune(
    device: string,
    series: readonly string[],
    tierCutoffs: readonly number[],
    cutoff: number,
  ): Promise<void> {
    await this.#store.transaction(async (db) => {
      for (const name of series) {
        const own = db.deleteFrom('totals').where('device', '=', device).where('series', '=', name);
        for (const [tier, before] of tierCutoffs.entries())
          await own.where('tier', '=', tier).where('at', '<', before).execute();
        // Only whole epochs go, since later totals of an epoch include its earlier ones.
        const lastClosed = db
          .selectFrom('totals')
          .select(({ fn }) => fn.max('at').as('at'))
          .where('device', '=', device)
          .where('series', '=', name)
          .where('tier', '=', CLOSING_TIER)
          .where('at', '<', cutoff);
        await own.where('at', '<=', lastClosed).execute();
      }
      const events = db.deleteFrom('events').where('device', '=', device);
      const surplus = db
        .selectFrom('events')
        .select('at')
        .where('device', '=', device)
        .orderBy('at', 'desc')
        .limit(1)
        .offset(MAX_EVENTS);
      await events.where('at', '<', cutoff).execute();
      await events.where('at', '<=', surplus).execute();

      const left = await db.selectFrom('totals').select('at').where('device', '=', device).limit(1).executeTakeFirst();
      if (left) return;
      const forgotten = await db
        .deleteFrom('watched')
        .where('device', '=', device)
        .where((row) =>
          row.or([row('owner', 'is', null), row('owner', 'not in', db.selectFrom('watchers').select('id'))]),
        )
        .executeTakeFirst();
      if (forgotten.numDeletedRows > 0) await db.deleteFrom('watch_states').where('device', '=', device).execute();
    });
  }

  #open({ sealed_totals, ...row }: TotalsRow): Totals {
    return { ...row, figures: this.#store.sealer.openReading<Figures>(placeOfTotals(row), sealed_totals) };
  }
}

function matching(db: Db, { devices, since, until, kinds }: EventFilter): SelectQueryBuilder<Tables, 'events', object> {
  const all = db.selectFrom('events').where('device', 'in', devices).where('at', '>=', since).where('at', '<=', until);
  return kinds ? all.where('event', 'in', kinds) : all;
}

function unlessDamaged<Value>(open: () => Value): Value[] {
  try {
    return [open()];
  } catch (error) {
    if (error instanceof DamagedError) return [];
    throw error;
  }
}
