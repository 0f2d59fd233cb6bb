import { allowances, type Call } from '../../../model/call.ts';

/** The connector takes 100 requests a minute for each console, counted as they arrive, which may be bunched. */
export const PACE = { requests: 95, reserve: 30, windowMs: 60_000 };

interface Waiter {
  isFinishing: boolean;
  go(): void;
}

/** Keeps one console's requests within its limit. Only a change that has begun to write may use the reserve. */
export class Pacer {
  #sentAt: number[] = [];
  #closedUntil = 0;
  readonly #waiting = new Set<Waiter>();
  #timer?: NodeJS.Timeout;

  /** Resolves when one request may leave. */
  async admit({ signal }: Call): Promise<void> {
    signal.throwIfAborted();
    const allowance = allowances.get(signal);
    let hasGone = false;
    const turn = new Promise<void>((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(waiter);
        this.#serve();
        reject(signal.reason);
      };
      const go = (): void => {
        hasGone = true;
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const waiter = { isFinishing: allowance?.isFinishing ?? false, go };
      signal.addEventListener('abort', leave);
      this.#waiting.add(waiter);
      this.#serve();
    });
    return hasGone || !allowance ? turn : allowance.pause(turn);
  }

  /** After a 429: another replica or program has used up the console's limit. */
  closeFor(ms: number): void {
    this.#closedUntil = Math.max(this.#closedUntil, performance.now() + ms);
  }

  #opensAt({ isFinishing }: Waiter): number {
    const oldest = this.#sentAt.at(-(PACE.requests - (isFinishing ? 0 : PACE.reserve))) ?? -Infinity;
    return Math.max(oldest + PACE.windowMs, this.#closedUntil);
  }

  #serve(): void {
    clearTimeout(this.#timer);
    const now = performance.now();
    let next = Infinity;
    for (const waiter of [...this.#waiting].sort((a, b) => Number(b.isFinishing) - Number(a.isFinishing))) {
      const opensAt = this.#opensAt(waiter);
      if (opensAt > now) {
        next = Math.min(next, opensAt);
        continue;
      }
      this.#sentAt = [...this.#sentAt.slice(1 - PACE.requests), now];
      this.#waiting.delete(waiter);
      waiter.go();
    }
    if (next < Infinity) this.#timer = setTimeout(() => this.#serve(), next - now);
  }
}
