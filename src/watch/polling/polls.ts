// The three polls. Each sets the time of its next turn.
import type { Watching } from '../../config/watching.ts';
import { asGatewayError, hasCode, messageOf } from '../../model/errors.ts';
import { once } from '../../model/once.ts';
import type { Store } from '../../store/store.ts';
import type { WatchDeps } from '../dependencies.ts';
import { recordClients, type Round } from '../history/clients.ts';
import type { DeviceLog } from '../history/device-log.ts';
import { recordFailure, recordVitals } from '../history/health.ts';
import { MINUTE_MS } from '../history/totals.ts';
import { nextSlot, periodsAfterFailure, periodsAfterSuccess, type Timer } from './schedule.ts';

export interface Watched {
  log: DeviceLog;
  health: Timer;
  config: Timer;
  /** Polls of the configuration that have failed in a row. */
  configFailures: number;
}

/** The least time between two readings of a configuration, however often it seems to change. */
const CONFIG_PAUSE_MS = 2 * MINUTE_MS;

/** The watcher is stopping, or the controller has just been removed. That says nothing of the device. */
function wasSetAside(error: unknown, signal: AbortSignal): boolean {
  return signal.aborted || hasCode(error, 'unknown_controller');
}

export function lookSoon({ log, config, configFailures }: Watched, watching: Watching): void {
  const last = log.states.config;
  if (last && configFailures === 0)
    config.dueAt = Math.min(config.dueAt, last.checkedAt + Math.min(CONFIG_PAUSE_MS, watching.config));
}

export class Polls {
  readonly #deps: WatchDeps;
  readonly #store: Store;
  readonly #signal: AbortSignal;

  constructor(deps: WatchDeps, store: Store, signal: AbortSignal) {
    this.#deps = deps;
    this.#store = store;
    this.#signal = signal;
  }

  async health(watched: Watched, watching: Watching): Promise<void> {
    const { log, health } = watched;
    const { health: periodMs, keep: keepMs } = watching;
    const last = log.states.health;
    const [at, started] = [Date.now(), performance.now()];
    const plan = (periods: number): number => {
      health.set(nextSlot(log.device, periodMs, Date.now(), periods));
      return health.dueAt;
    };
    try {
      const vitals = await this.#deps.fleet.read(log.controller, (driver, call) => driver.vitals(call), {
        signal: this.#signal,
      });
      recordVitals(log, vitals, {
        at,
        periodMs,
        keepMs,
        nextAt: plan(periodsAfterSuccess(performance.now() - started, periodMs)),
      });
      if (last?.reading && vitals.configStamp !== last.reading.vitals.configStamp) lookSoon(watched, watching);
    } catch (thrown) {
      if (wasSetAside(thrown, this.#signal)) return void plan(1);
      const { code, message } = asGatewayError(thrown);
      const nextAt = plan(periodsAfterFailure({ code, polls: (last?.failure?.polls ?? 0) + 1 }, periodMs));
      recordFailure(log, { code, message: this.#deps.scrubber().text(message) }, { at, periodMs, keepMs, nextAt });
    }
  }

  /** A site's devices together, since each knows only a part of a client. */
  async clients(
    site: string,
    members: readonly Watched[],
    timer: Timer,
    { clients: periodMs, keep: keepMs }: Watching,
  ): Promise<void> {
    const [at, started] = [Date.now(), performance.now()];
    const read = async ({ log }: Watched): Promise<Round> => {
      if (log.states.health?.failure) return { log };
      const reading = this.#deps.fleet.read(log.controller, (driver, call) => driver.activity(call), {
        signal: this.#signal,
      });
      return { log, activity: await reading.catch(() => undefined) };
    };
    const rounds = await Promise.all(members.map(read));
    timer.set(
      nextSlot(`clients of ${site}`, periodMs, Date.now(), periodsAfterSuccess(performance.now() - started, periodMs)),
    );
    recordClients(rounds, { at, periodMs, keepMs });
  }

  /** `save` comes before the audit, so that an edit is told at once. */
  async config(watched: Watched, { config: periodMs }: Watching, save: () => Promise<void>): Promise<void> {
    const { log, config } = watched;
    const retryAfter = (failures: number): void =>
      config.set(Date.now() + Math.min(periodMs, CONFIG_PAUSE_MS * 4 ** failures));
    if (log.states.health?.failure) return retryAfter(0);
    const started = performance.now();
    try {
      const watch = await this.#configWatch();
      // Set first, so that a hint which comes during the poll is not lost.
      config.set(nextSlot(`config of ${log.device}`, periodMs, Date.now()));
      if (!(await watch.poll(log))) return retryAfter(0);
      if (log.states.config?.isAudited === false) await save();
      await watch.audit(log);
      watched.configFailures = 0;
      const periods = periodsAfterSuccess(performance.now() - started, periodMs);
      if (periods > 1) config.set(nextSlot(`config of ${log.device}`, periodMs, Date.now(), periods));
    } catch (error) {
      if (wasSetAside(error, this.#signal)) return retryAfter(0);
      if (watched.configFailures === 0) {
        this.#deps.log.warn(
          { controller: log.controller.name },
          `its configuration could not be watched: ${messageOf(error)}`,
        );
      }
      retryAfter(watched.configFailures++);
    }
  }

  readonly #configWatch = once(async () => {
    const { ConfigWatch } = await import('../config/config-watch.ts');
    return new ConfigWatch(this.#deps, this.#store, this.#signal);
  });
}
