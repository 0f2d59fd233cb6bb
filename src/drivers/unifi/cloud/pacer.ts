import { allowances, type Call } from '../../../model/call.ts';

/**
 * The connector takes 100 requests a minute for each console, counted as they arrive, which may be bunched. A rank may
 * send while fewer than its share have left, so polls leave room for a plan, and plans for a rollback.
 */
export const PACE = { shares: { finishing: 95, asked: 65, background: 35 }, windowMs: 60_000 };

interface Waiter {
  share: number;
  go(): void;
}

/** Keeps one console's requests within its limit. */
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
      const waiter = { share: PACE.shares[allowance?.rank ?? 'asked'], go };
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

  #opensAt({ share }: Waiter): number {
    const oldest = this.#sentAt.at(-share) ?? -Infinity;
    return Math.max(oldest + PACE.windowMs, this.#closedUntil);
  }

  #serve(): void {
    clearTimeout(this.#timer);
    const now = performance.now();
    let next = Infinity;
    for (const waiter of [...this.#waiting].sort((a, b) => b.share - a.share)) {
      const opensAt = this.#opensAt(waiter);
      if (opensAt > now) {
        next = Math.min(next, opensAt);
        continue;
      }
      this.#sentAt = [...this.#sentAt.slice(1 - PACE.shares.finishing), now];
      this.#waiting.delete(waiter);
      waiter.go();
    }
    if (next < Infinity) this.#timer = setTimeout(() => this.#serve(), next - now);
  }
}
