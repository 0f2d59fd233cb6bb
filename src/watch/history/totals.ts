// Usage and uptime are stored as running totals, one row for each quarter of an hour. What happened between two times
// is the difference of two rows, so a year costs a dozen rows to read, and rolling up is deleting the rows in between.
import type { Controller } from '../../model/controller.ts';
import { CLOSING_TIER, type Figures, type Totals } from '../../store/history-rows.ts';

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** By tier: the span that its rows end, and how long they are kept. Spans are in UTC. */
export const TIERS = [
  { spanMs: 15 * MINUTE_MS, keptMs: 2 * DAY_MS },
  { spanMs: HOUR_MS, keptMs: 35 * DAY_MS },
  { spanMs: DAY_MS, keptMs: Infinity },
] as const;

/** `links` has interfaces and uptime, and stays small enough to chart. */
export const SERIES = ['links', 'clients'] as const;
export type Series = (typeof SERIES)[number];

/**
 * What is counted, and its figures:
 * - `uplink`, `network`: bytes down, bytes up, milliseconds measured.
 * - `client`: bytes down, bytes up, milliseconds that were sampled. `duplicate` is the same for traffic that another
 *   device of the site counted too. Both are named by the group of devices that were one site then, and the MAC.
 * - `metered`, by group: milliseconds in which clients were read, and those in which some that were online had no figure.
 * - `controller`, `gear`, `wan`: milliseconds watched, milliseconds down, outages.
 */
export type Counted = 'uplink' | 'network' | 'client' | 'duplicate' | 'metered' | 'controller' | 'gear' | 'wan';

export type Sums = Map<string, number[]>;

export interface Summed {
  controller: Controller;
  sums: Sums;
}

const EPOCH_MS = 30 * DAY_MS;
/** Past this many keys an epoch ends with the day, or a guest network's rows would carry a month of passers-by. */
const MAX_KEYS = 1_000;

export function keyOf(counted: Counted, name = ''): string {
  return `${counted} ${name}`;
}

/** The names and figures of one kind. */
export function sumsOf(sums: Sums, counted: Counted): [string, number[]][] {
  const prefix = keyOf(counted);
  return [...sums].flatMap(([key, figures]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), figures]] : []));
}

export function endOf(time: number, spanMs: number): number {
  return Math.ceil(time / spanMs) * spanMs;
}

/** The finest span that is still kept of that time. */
export function spanAt(time: number, now: number): number {
  return TIERS.find(({ keptMs }) => now - time < keptMs - DAY_MS / 2)?.spanMs ?? DAY_MS;
}

export function addTo(sums: Sums, key: string, figures: readonly number[]): void {
  const sum = sums.get(key);
  if (sum) for (const [index, figure] of figures.entries()) sum[index] = (sum[index] ?? 0) + figure;
  else sums.set(key, [...figures]);
}

function addRow(sums: Sums, figures: Figures, sign: 1 | -1): void {
  for (const row of figures) {
    let sum = sums.get(row[0]);
    if (!sum) sums.set(row[0], (sum = []));
    for (let index = 1; index < row.length; index++)
      sum[index - 1] = (sum[index - 1] ?? 0) + sign * (row[index] as number);
  }
}

/** Adds what each row after `since` counted beyond the one before it to the sums that `into` gives for its time. */
export function addDifferences(rows: Iterable<Totals>, since: number, into: (at: number) => Sums): void {
  let previous: Totals | undefined;
  for (const row of rows) {
    if (row.at > since) {
      const sums = into(row.at);
      addRow(sums, row.figures, 1);
      if (previous?.epoch === row.epoch) addRow(sums, previous.figures, -1);
    }
    previous = row;
  }
}

/** One device's running totals of one series. */
export class Meter {
  readonly #device: string;
  readonly #series: Series;
  readonly #sums: Sums = new Map();
  #at: number;
  #epoch: number;
  #ended: Totals[] = [];
  #isSaved = true;

  constructor(device: string, series: Series, newest?: Totals) {
    this.#device = device;
    this.#series = series;
    this.#at = newest?.at ?? 0;
    this.#epoch = newest?.epoch ?? 0;
    addRow(this.#sums, newest?.figures ?? [], 1);
  }

  /** After the clock was set back, it counts into the newest row until the clock has caught up. */
  moveTo(now: number, keepMs: number): void {
    const at = endOf(now, TIERS[0].spanMs);
    if (at <= this.#at) return;
    const tier = TIERS.findLastIndex(({ spanMs }) => endOf(at, spanMs) !== endOf(this.#at, spanMs));
    const isFull = this.#sums.size > MAX_KEYS && tier === TIERS.length - 1;
    // An epoch is deleted whole, so it must be short beside the time for which history is kept.
    const closes = isFull || at - this.#epoch >= Math.min(EPOCH_MS, keepMs / 4);
    if (this.#at > 0) this.#ended.push(this.#row(closes ? CLOSING_TIER : tier));
    if (closes) {
      this.#sums.clear();
      this.#epoch = at;
    }
    this.#at = at;
    this.#isSaved = false;
  }

  add(counted: Counted, name: string, ...figures: number[]): void {
    addTo(this.#sums, keyOf(counted, name), figures.map(Math.round));
    this.#isSaved = false;
  }

  takeUnsaved(): Totals[] {
    const rows = this.#isSaved ? [] : [...this.#ended, this.#row(CLOSING_TIER)];
    this.#ended = [];
    this.#isSaved = true;
    return rows;
  }

  #row(tier: number): Totals {
    const figures = [...this.#sums].map(([key, sum]): Figures[number] => [key, ...sum]);
    return { device: this.#device, series: this.#series, at: this.#at, epoch: this.#epoch, tier, figures };
  }
}
