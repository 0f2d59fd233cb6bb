import type { ChangeMetrics } from '../changes/dependencies.ts';
import type { Store } from '../store/store.ts';
import { leaveTally, takeTallies } from '../store/tallies.ts';
import type { Metrics } from '../telemetry/metrics.ts';

/** Lets a gateway's metrics count the changes of processes that serve none, such as `gatewarden approvals approve`. */
export class SharedCounts implements ChangeMetrics {
  readonly #store: Store;
  readonly #metrics: Metrics;
  readonly #isScraped: boolean;
  #leaving: Promise<void> = Promise.resolve();

  constructor(store: Store, metrics: Metrics, isScraped: boolean) {
    this.#store = store;
    this.#metrics = metrics;
    this.#isScraped = isScraped;
  }

  change(status: string, risk: string): void {
    if (this.#isScraped) return this.#metrics.change(status, risk);
    // A lost count must not fail the change.
    this.#leaving = this.#leaving.then(() => leaveTally(this.#store, [status, risk])).catch(() => undefined);
  }

  backup(controller: string, outcome: 'ok' | 'error'): void {
    this.#metrics.backup(controller, outcome);
  }

  async collect(): Promise<void> {
    for (const { labels, count } of await takeTallies(this.#store)) {
      const [status = '', risk] = labels;
      for (let counted = 0; counted < count; counted++) this.#metrics.change(status, risk);
    }
  }

  close(): Promise<void> {
    return this.#leaving;
  }
}
