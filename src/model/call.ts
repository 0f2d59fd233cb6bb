/**
 * One stretch of work on a device. A driver may remember what it read for the length of a call in which it writes
 * nothing. Beyond that it keeps only what a session needs, such as the firmware version.
 */
export interface Call {
  /** Aborts at the deadline or when the caller leaves; its reason is the `GatewayError` to throw. */
  signal: AbortSignal;
  /** Calls with the same one share what they read, as the steps of making one plan do. */
  memory?: object;
}

/** How a call stands towards a device's rate limit. */
export interface Allowance {
  /** `finishing`: of a change that has begun to write, and must get to its end or back. `background`: nobody asked. */
  rank: 'finishing' | 'asked' | 'background';
  /** Waits for the limit. That is no silence of the device, so the deadline stands still meanwhile. */
  pause(turn: Promise<void>): Promise<void>;
}

/** By the call's signal, which is all that drivers hand on. */
export const allowances = new WeakMap<AbortSignal, Allowance>();

/** What has been read within each call. A failed read may be tried again. */
export class CallMemory {
  #known = new WeakMap<object, Map<unknown, Promise<unknown>>>();

  once<Result>(key: unknown, call: Call, read: () => Promise<Result>): Promise<Result> {
    const known = this.#known.get(call.memory ?? call) ?? new Map<unknown, Promise<unknown>>();
    this.#known.set(call.memory ?? call, known);
    if (!known.has(key)) {
      const reading = read();
      known.set(key, reading);
      reading.catch(() => known.delete(key));
    }
    return known.get(key) as Promise<Result>;
  }

  /** Without a call, what all of them have read. */
  forget(call?: Call): void {
    if (call) this.#known.delete(call.memory ?? call);
    else this.#known = new WeakMap();
  }
}
