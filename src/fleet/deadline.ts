import { setMaxListeners } from 'node:events';
import { allowances, type Call } from '../model/call.ts';
import { GatewayError } from '../model/errors.ts';
import { isBackground } from './background.ts';

// A client gives up on a call after about a minute. Other work can outwait several windows of a rate limit.
const LONGEST_PAUSE_MS = { attended: 40_000, unattended: 300_000 };

const firstPausedAt = new WeakMap<AbortSignal, number>();

/** How long ago a rate limit first held up the caller with this signal, whose client has been waiting since. */
export function heldUpMs(signal: AbortSignal | undefined): number {
  const since = signal && firstPausedAt.get(signal);
  return since === undefined ? 0 : performance.now() - since;
}

export function silenceMessage(device: string, timeoutMs: number): string {
  return `${device} did not answer within ${timeoutMs / 1000} s. Try again, or raise its "timeout".`;
}

interface Terms {
  /** The part of the timeout that has already passed. */
  spentMs?: number;
  isWorthRetrying?: (error: unknown) => boolean;
  isFinishing?: boolean;
  /** Hears when the work begins and ceases to wait for a rate limit. */
  onPause?: (isPaused: boolean) => void;
}

/**
 * Runs work under one deadline, and stops waiting for it when that passes or `outer` aborts, whether or not the work
 * heeds its signal. A failure that `isWorthRetrying` gets one more try within the same deadline.
 */
export function withDeadline<Result>(
  device: string,
  timeoutMs: number,
  outer: AbortSignal | undefined,
  work: (call: Call) => Promise<Result>,
  { spentMs = 0, isWorthRetrying, isFinishing = false, onPause }: Terms = {},
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const deadline = new AbortController();
    // Each of a call's parallel requests listens.
    setMaxListeners(0, deadline.signal);
    const stop = (error: GatewayError): void => {
      clearTimeout(timer);
      outer?.removeEventListener('abort', cancel);
      reject(error);
      deadline.abort(error);
    };
    const cancel = (): void => stop(new CancelledError());
    const silent = (): void => stop(new GatewayError('timeout', silenceMessage(device, timeoutMs), { inDoubt: true }));
    const starved = (): void => {
      const message = `${device} takes only so many requests a minute, and they are used up. Try again shortly.`;
      stop(new GatewayError('rate_limited', message, { inDoubt: isFinishing }));
    };
    const rank = isFinishing ? 'finishing' : isBackground(outer) ? 'background' : 'asked';
    // Two clocks, of which one runs at a time.
    const left = {
      work: timeoutMs - spentMs,
      pause: LONGEST_PAUSE_MS[outer && rank === 'asked' ? 'attended' : 'unattended'],
    };
    let timer = setTimeout(silent, left.work);
    let since = performance.now();
    let waits = 0;
    let hasFailed = false;
    const switchClocks = (isPaused: boolean): void => {
      onPause?.(isPaused);
      if (deadline.signal.aborted) return;
      left[isPaused ? 'work' : 'pause'] -= performance.now() - since;
      since = performance.now();
      clearTimeout(timer);
      timer = isPaused ? setTimeout(starved, left.pause) : setTimeout(silent, left.work);
      if (hasFailed) timer.unref();
    };
    const pause = (turn: Promise<void>): Promise<void> => {
      if (outer && !firstPausedAt.has(outer)) firstPausedAt.set(outer, performance.now());
      if (waits++ === 0) switchClocks(true);
      return turn.finally(() => --waits === 0 && switchClocks(false));
    };
    allowances.set(deadline.signal, { rank, pause });

    if (outer?.aborted) return cancel();
    if (outer) setMaxListeners(0, outer);
    outer?.addEventListener('abort', cancel);
    // Each try has a call of its own, so that the driver forgets what it remembered of a failed one.
    const attempt = (): Promise<Result> => work({ signal: deadline.signal });
    const release = (): void => {
      // Where one of several parallel requests has failed, the deadline stays, since nothing else would end the others.
      if (hasFailed) timer.unref();
      else clearTimeout(timer);
      outer?.removeEventListener('abort', cancel);
    };
    attempt()
      .catch((error: unknown) => {
        hasFailed = true;
        if (deadline.signal.aborted || !isWorthRetrying?.(error)) throw error;
        return attempt();
      })
      .finally(release)
      .then(resolve, reject);
  });
}

/** The caller left, which says nothing about the device. */
export class CancelledError extends GatewayError {
  constructor() {
    super('timeout', 'the call was cancelled before the device answered.', { inDoubt: true });
  }
}
