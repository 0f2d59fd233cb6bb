// What two readings of a device's counters say about the time between them.
import { MINUTE_MS } from './totals.ts';

export type Bytes = [down: number, up: number];

/** A controller may renew its figures only every half minute, and a reading takes time. */
const STALE_SECONDS = 90;
const JITTER_SECONDS = 2;
/** 100 Gbit/s. */
const MAX_BYTES_PER_MS = 12_500_000;
const PERIODS_BRIDGED = 5;
const ALWAYS_BRIDGED_MS = 15 * MINUTE_MS;

/** Bytes over a longer time cannot be dated, so it stays a gap. So does any time over which the clock went back. */
export function isMeasurable(elapsedMs: number, periodMs: number): boolean {
  return elapsedMs > 0 && elapsedMs <= Math.max(PERIODS_BRIDGED * periodMs, ALWAYS_BRIDGED_MS);
}

/** Whether something of this age began since the last reading. */
export function beganWithin(ageSeconds: number | undefined, elapsedMs: number): boolean {
  return ageSeconds !== undefined && ageSeconds <= Math.max(elapsedMs, 0) / 1000 + STALE_SECONDS;
}

/**
 * Whether an uptime began again. One that is older than the last reading did not, whatever the device's clock did.
 * After a gap `elapsedMs` may be a step of our own clock, so only an age that fell counts.
 */
export function hasRestarted(
  was: number | undefined,
  is: number | undefined,
  elapsedMs: number,
  isGap: boolean,
): boolean {
  if (was === undefined || is === undefined || !beganWithin(is, elapsedMs)) return false;
  return is < was - JITTER_SECONDS || (!isGap && is < was + elapsedMs / 1000 - STALE_SECONDS);
}

/**
 * Undefined if it cannot be told: a counter that fell only a little is stale or lost a part, and was not cleared.
 * Some counters outlive a reboot or a reconnection, so only a counter's own fall shows that it began again.
 */
export function growth(was: Bytes, is: Bytes, elapsedMs: number): Bytes | undefined {
  const fell = is[0] < was[0] || is[1] < was[1];
  if (fell && is[0] + is[1] > (was[0] + was[1]) / 2) return undefined;
  const grown: Bytes = fell ? is : [is[0] - was[0], is[1] - was[1]];
  const most = MAX_BYTES_PER_MS * Math.max(elapsedMs, MINUTE_MS);
  return grown.every((bytes) => bytes >= 0 && bytes <= most) ? grown : undefined;
}
