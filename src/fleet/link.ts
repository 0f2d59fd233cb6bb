import { BrokenCircuitError, circuitBreaker, ConsecutiveBreaker, handleWhen } from 'cockatiel';
import PQueue from 'p-queue';
import type { Call } from '../model/call.ts';
import type { Controller } from '../model/controller.ts';
import type { Driver } from '../model/driver.ts';
import { asGatewayError, GatewayError, hasCode } from '../model/errors.ts';
import { isBackground } from './background.ts';
import { CancelledError, withDeadline } from './deadline.ts';
import { Turns } from './turns.ts';

export type Work<Result> = (driver: Driver, call: Call) => Promise<Result>;

export interface WorkOptions extends Pick<Call, 'memory'> {
  signal?: AbortSignal;
  /** Instead of the controller's own. */
  timeoutMs?: number;
}

export interface Health {
  /** As of the last call; `unknown` before the first. */
  state: 'unknown' | 'up' | 'down';
  error?: GatewayError;
  checkedAt?: Date;
}

const LONGEST_QUEUE = 256;
const FAILURES_TO_OPEN = 5;
const PAUSE_MS = 5_000;
const AHEAD_OF_READS = 1;
const BEHIND_READS = -1;

function isSilence(error: unknown): boolean {
  return hasCode(error, 'unreachable', 'timeout') && !(error instanceof CancelledError);
}

/** The gateway's line to one controller: its driver, queue, circuit breaker and last known health. */
export class Link {
  readonly controller: Controller;
  health: Health = { state: 'unknown' };
  readonly #turns: Turns;
  readonly #background = new PQueue({ concurrency: 1 });
  readonly #breaker = circuitBreaker(handleWhen(isSilence), {
    halfOpenAfter: PAUSE_MS,
    breaker: new ConsecutiveBreaker(FAILURES_TO_OPEN),
  });
  #driver?: Promise<Driver>;

  constructor(controller: Controller) {
    this.controller = controller;
    this.#turns = new Turns(controller);
  }

  get running(): number {
    return this.#turns.running;
  }

  get waiting(): number {
    return this.#turns.waiting;
  }

  async read<Result>(work: Work<Result>, options: WorkOptions): Promise<Result> {
    // Past the breaker, so that a failed poll never gets a user's call refused.
    if (isBackground(options.signal)) {
      return this.#background.add(() => this.#run(work, options, BEHIND_READS, isBrokenConnection));
    }
    const { name } = this.controller;
    if (this.waiting >= LONGEST_QUEUE) {
      throw new GatewayError('rate_limited', `${LONGEST_QUEUE} calls already wait for ${name}. Try again shortly.`);
    }
    try {
      return await this.#breaker.execute(() => this.#run(work, options, 0, isBrokenConnection));
    } catch (error) {
      if (!(error instanceof BrokenCircuitError)) throw error;
      const pause = `${name} failed ${FAILURES_TO_OPEN} calls in a row and is tried again within ${PAUSE_MS / 1000} s`;
      throw new GatewayError('unreachable', `${pause}. Last: ${this.health.error?.message}`);
    }
  }

  /** Past the breaker and ahead of waiting reads, because a rollback must get every chance. */
  once<Result>(work: Work<Result>, options: WorkOptions): Promise<Result> {
    return this.#run(work, options, AHEAD_OF_READS);
  }

  driver(): Promise<Driver> {
    return (this.#driver ??= this.controller.vendor.open(this.controller));
  }

  /** Lets running work end first. */
  async close(): Promise<void> {
    await this.#background.onIdle();
    await this.#turns.onIdle();
    await (await this.#driver)?.close();
  }

  async #run<Result>(
    work: Work<Result>,
    { signal, timeoutMs = this.controller.timeoutMs, memory }: WorkOptions,
    priority: number,
    isWorthRetrying?: (error: unknown) => boolean,
  ): Promise<Result> {
    const { name } = this.controller;
    try {
      const driver = await this.driver();
      const onDriver = (call: Call): Promise<Result> => work(driver, memory ? { ...call, memory } : call);
      const isFinishing = priority === AHEAD_OF_READS;
      const onPause = (isPaused: boolean): void => this.#turns.lend(isPaused);
      const result = await this.#turns.take({ timeoutMs, priority, signal }, (spentMs) =>
        withDeadline(name, timeoutMs, signal, onDriver, { spentMs, isWorthRetrying, isFinishing, onPause }),
      );
      this.health = { state: 'up', checkedAt: new Date() };
      return result;
    } catch (thrown) {
      const error = asGatewayError(thrown);
      if (isSilence(error) || hasCode(error, 'untrusted_device', 'device_auth')) {
        this.health = { state: 'down', error, checkedAt: new Date() };
      }
      throw error;
    }
  }
}

/** A kept-alive connection can die under a request. That is worth one more try; a refused connection is not. */
function isBrokenConnection(error: unknown): boolean {
  return hasCode(error, 'unreachable') && error.inDoubt;
}
