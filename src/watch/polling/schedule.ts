// When a device is polled. Each has its own fixed place in the period, so a fleet's polls are spread evenly, and stay
// so across restarts and replicas.
import { hash } from 'node:crypto';
import type { Failure } from '../history/states.ts';
import { isSilent } from '../history/health.ts';
import { HOUR_MS } from '../history/totals.ts';

/** A longer pause would blur the end of an outage. */
const MAX_PERIODS = 4;
/** Polls of a silent device before each further period of pause, which keeps the pause small beside the outage. */
const SILENT_POLLS = 20;
/** A poll may take a tenth of a device's time. */
const REST_FACTOR = 10;

/** From 0 up to 1, evenly spread. */
export function fractionOf(key: string): number {
  return hash('sha256', key, 'buffer').readUInt32BE() / 2 ** 32;
}

/** The key's first place after `periods - 1` periods from now. */
export function nextSlot(key: string, periodMs: number, now: number, periods = 1): number {
  const phase = Math.floor(fractionOf(key) * periodMs);
  return (Math.floor((now - phase) / periodMs) + periods) * periodMs + phase;
}

export function periodsAfterSuccess(tookMs: number, periodMs: number): number {
  return Math.min(MAX_PERIODS, Math.max(1, Math.ceil((tookMs * REST_FACTOR) / periodMs)));
}

/** A refused login is tried ever more rarely, up to once an hour, since devices lock out who keeps failing. */
export function periodsAfterFailure({ code, polls }: Pick<Failure, 'code' | 'polls'>, periodMs: number): number {
  if (code === 'device_auth') return Math.min(4 ** polls, Math.ceil(HOUR_MS / periodMs), 64);
  return Math.min(MAX_PERIODS, isSilent({ code }) ? Math.ceil(polls / SILENT_POLLS) : 2 ** polls);
}

/** One kind of poll of one device or site. */
export class Timer {
  dueAt: number;
  isRunning = false;
  #setAt: number;

  constructor(dueAt: number, now: number) {
    this.dueAt = dueAt;
    this.#setAt = now;
  }

  set(dueAt: number): void {
    this.dueAt = dueAt;
    this.#setAt = Date.now();
  }

  /** Also when the clock has been set back, which would otherwise put it off for as long. */
  isDue(now: number): boolean {
    return !this.isRunning && (now >= this.dueAt || now < this.#setAt);
  }
}
