import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { Controller } from '../model/controller.ts';
import { GatewayError } from '../model/errors.ts';
import { CancelledError, silenceMessage } from './deadline.ts';

// Clients give up on a call after about a minute.
const LONGEST_WAIT_MS = 30_000;

export interface Turn {
  timeoutMs: number;
  priority: number;
  signal?: AbortSignal;
}

/**
 * One controller's queue. A call's timeout counts only the time in which the device answers nobody, so a busy device
 * is not taken for a dead one, and a dead one holds no call for longer than its timeout.
 */
export class Turns {
  readonly #name: string;
  readonly #queue: PQueue;
  #answeredAt = 0;

  constructor({ name, concurrency }: Controller) {
    this.#name = name;
    this.#queue = new PQueue({ concurrency });
  }

  get running(): number {
    return this.#queue.pending;
  }

  get waiting(): number {
    return this.#queue.size;
  }

  onIdle(): Promise<void> {
    return this.#queue.onIdle();
  }

  /** A call that waits for a rate limit does not use the device, and must not keep a rollback from it. */
  lend(isLent: boolean): void {
    this.#queue.concurrency += isLent ? 1 : -1;
  }

  /** `work` learns how much of its timeout is spent. */
  async take<Result>(
    { timeoutMs, priority, signal }: Turn,
    work: (spentMs: number) => Promise<Result>,
  ): Promise<Result> {
    if (this.running < this.#queue.concurrency) return this.#queue.add(() => this.#noting(work(0)));
    if (signal?.aborted) throw new CancelledError();

    const queuedAt = performance.now();
    const silence = (): number => performance.now() - Math.max(queuedAt, this.#answeredAt);
    const leaving = new AbortController();
    const cancel = (): void => leaving.abort(new CancelledError());
    const watch = (): void => {
      const patience = Math.max(timeoutMs, LONGEST_WAIT_MS) - (performance.now() - queuedAt);
      if (silence() >= timeoutMs) leaving.abort(this.#silent(timeoutMs));
      else if (patience <= 0) leaving.abort(this.#busy());
      else timer = setTimeout(watch, Math.min(timeoutMs - silence(), patience));
    };
    let timer = setTimeout(watch, timeoutMs);
    const stopWaiting = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
    };
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener('abort', cancel);
    const start = (): Promise<Result> => {
      stopWaiting();
      return this.#noting(work(silence()));
    };
    return this.#queue.add(start, { signal: leaving.signal, priority }).finally(stopWaiting);
  }

  async #noting<Result>(work: Promise<Result>): Promise<Result> {
    try {
      const result = await work;
      this.#answeredAt = performance.now();
      return result;
    } catch (error) {
      if (error instanceof GatewayError && error.code !== 'timeout' && error.code !== 'unreachable') {
        this.#answeredAt = performance.now();
      }
      throw error;
    }
  }

  /** Nothing was sent, so nothing is in doubt. */
  #silent(timeoutMs: number): GatewayError {
    return new GatewayError('timeout', silenceMessage(this.#name, timeoutMs));
  }

  #busy(): GatewayError {
    return new GatewayError('rate_limited', `${this.#name} is busy with earlier calls. Try again shortly.`);
  }
}
