import PQueue from 'p-queue';
import type { Watching } from '../../config/watching.ts';
import { inBackground } from '../../fleet/background.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { messageOf } from '../../model/errors.ts';
import { WatchLeases } from '../../store/history-leases.ts';
import { HistoryRows } from '../../store/history-rows.ts';
import type { Store } from '../../store/store.ts';
import type { Family } from '../../telemetry/series.ts';
import { Announcer } from '../announcer.ts';
import type { WatchDeps } from '../dependencies.ts';
import { DeviceLog } from '../history/device-log.ts';
import { DAY_MS, HOUR_MS, SERIES, TIERS } from '../history/totals.ts';
import { deviceFamilies } from '../metrics.ts';
import { lookSoon, Polls, type Watched } from './polls.ts';
import { fractionOf, Timer } from './schedule.ts';
import { devicesOf, shareOf } from './sharing.ts';

const TICK_MS = 200;
const SAVE_MS = 2_000;
const POLLS_AT_ONCE = 256;
const CONFIGS_AT_ONCE = 2;
const PRUNE_EVERY_MS = 6 * HOUR_MS;
/** First polls come after `afterMs`, and are spread over `eachMs` for each device, but all within one period. */
const WARM_UP = {
  health: { afterMs: 3_000, eachMs: 200 },
  clients: { afterMs: 5_000, eachMs: 600 },
  config: { afterMs: 15_000, eachMs: 7_000 },
};

/** Polls this gateway's share of the fleet, and keeps its history. */
export class Watcher {
  readonly #deps: WatchDeps;
  readonly #store: Store;
  readonly #rows: HistoryRows;
  readonly #leases: WatchLeases;
  readonly #announcer: Announcer;
  readonly #stop = new AbortController();
  readonly #polls: Polls;
  /** By device. */
  readonly #watched = new Map<string, Watched>();
  /** By site: the timer of its clients. */
  readonly #siteTimers = new Map<string, Timer>();
  #sites = new Map<string, Watched[]>();
  #fleet?: { controllers: readonly Controller[]; devices: Map<string, Controller>; digest: string };
  readonly #quick = new PQueue({ concurrency: POLLS_AT_ONCE });
  readonly #slow = new PQueue({ concurrency: CONFIGS_AT_ONCE });
  /** Saving and leasing take turns. */
  readonly #storing = new PQueue({ concurrency: 1 });
  #ticker?: NodeJS.Timeout;
  /** These three are by `performance.now()`, which no change of the clock moves. */
  #renewedAt = -Infinity;
  #triedAt = -Infinity;
  #savedAt = -Infinity;
  #lastFailure?: string;

  constructor(deps: WatchDeps, store: Store) {
    this.#deps = deps;
    this.#store = store;
    this.#rows = new HistoryRows(store);
    this.#leases = new WatchLeases(store);
    this.#announcer = new Announcer(deps, this.#stop.signal);
    this.#polls = new Polls(deps, store, inBackground(this.#stop.signal));
  }

  start(): void {
    if (!this.#stop.signal.aborted) this.#ticker ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  /** In place of `start`, for a caller that moves the clock itself: does all that is due, and waits for it. */
  async runDue(): Promise<void> {
    await this.#inTurn(() => this.#renew());
    const { watch } = this.#deps.config();
    for (const launch of watch ? [this.#launchHealth, this.#launchClients, this.#launchConfig] : []) {
      launch(watch as Watching, Date.now());
      await Promise.all([this.#quick.onIdle(), this.#slow.onIdle()]);
    }
    await this.#save();
    await this.#announcer.settled();
  }

  /** Of the devices that this gateway polls, so that replicas do not repeat each other. */
  metrics(): Family[] {
    const { watch } = this.#deps.config();
    const logs = [...this.#watched.values()].map(({ log }) => log);
    return deviceFamilies(logs, Date.now(), watch && watch.client_metrics);
  }

  async close(): Promise<void> {
    clearInterval(this.#ticker);
    this.#stop.abort();
    this.#quick.clear();
    this.#slow.clear();
    await Promise.all([this.#quick.onIdle(), this.#slow.onIdle()]);
    await this.#save();
    if (this.#triedAt > -Infinity) await this.#inTurn(() => this.#leases.leave());
    await this.#announcer.settled();
  }

  #tick(): void {
    const { watch, changes } = this.#deps.config();
    const clock = performance.now();
    const isStoring = this.#storing.pending > 0;
    if (!isStoring && clock - this.#triedAt >= changes.lease / 3) void this.#inTurn(() => this.#renew());
    // Past its lease, another gateway may have taken over.
    if (!watch || clock - this.#renewedAt > changes.lease) return;
    if (!isStoring && clock - this.#savedAt >= Math.min(SAVE_MS, watch.health / 2)) void this.#save();
    const now = Date.now();
    for (const launch of [this.#launchHealth, this.#launchClients, this.#launchConfig]) launch(watch, now);
  }

  readonly #launchHealth = (watching: Watching, now: number): void => {
    for (const watched of this.#watched.values()) {
      if (watched.health.isDue(now))
        this.#run(this.#quick, watched.health, () => this.#polls.health(watched, watching));
    }
  };

  readonly #launchClients = (watching: Watching, now: number): void => {
    for (const [site, members] of this.#sites) {
      const timer = this.#siteTimers.get(site);
      if (timer?.isDue(now)) this.#run(this.#quick, timer, () => this.#polls.clients(site, members, timer, watching));
    }
  };

  readonly #launchConfig = (watching: Watching, now: number): void => {
    for (const watched of this.#watched.values()) {
      if (!watched.config.isDue(now)) continue;
      this.#run(this.#slow, watched.config, async () => {
        if (this.#watched.get(watched.log.device) === watched)
          await this.#polls.config(watched, watching, () => this.#save());
      });
    }
  };

  #run(queue: PQueue, timer: Timer, poll: () => Promise<void>): void {
    timer.isRunning = true;
    void queue.add(() =>
      poll()
        .catch((error: unknown) => this.#complain(error))
        .finally(() => (timer.isRunning = false)),
    );
  }

  /** Keeps its leases alive, and takes or gives up devices as the fleet and the replicas change. */
  async #renew(): Promise<void> {
    const { watch, changes } = this.#deps.config();
    const started = (this.#triedAt = performance.now());
    const { devices, digest } = this.#devices();
    const { peers, held } = await this.#leases.renew(watch ? digest : '', changes.lease);
    const share = watch ? shareOf(devices, this.#leases.id, peers) : new Set<string>();
    const surplus = held.filter((device) => !share.has(device));
    if (surplus.length > 0) await this.#write();
    await this.#leases.release(surplus);
    const holds = new Set(held.filter((device) => share.has(device)));
    for (const device of this.#watched.keys()) if (!holds.has(device)) this.#watched.delete(device);
    for (const device of await this.#leases.claim([...share].filter((one) => !holds.has(one)))) holds.add(device);
    this.#renewedAt = started;
    if (watch)
      await this.#follow(
        [...devices].filter(([device]) => holds.has(device)),
        watch,
      );
    else this.#sites.clear();
    this.#announcer.tick();
    this.#lastFailure = undefined;
  }

  async #follow(devices: [string, Controller][], watching: Watching): Promise<void> {
    const firstTimer = (poll: keyof typeof WARM_UP, key: string, lastAt = -Infinity): Timer => {
      const [{ afterMs, eachMs }, periodMs, now] = [WARM_UP[poll], watching[poll], Date.now()];
      const spreadMs = fractionOf(`${poll} ${key}`) * Math.min(eachMs * devices.length, periodMs);
      const soonest = now + (this.#ticker ? Math.min(afterMs, periodMs / 10) + spreadMs : 0);
      // A restart or a change of hands does not bring a poll forward.
      return new Timer(Math.max(soonest, Math.min(lastAt, now) + periodMs), now);
    };
    const sites = new Map<string, Watched[]>();
    for (const [device, controller] of devices) {
      let watched = this.#watched.get(device);
      if (!watched) {
        const log = await DeviceLog.load(this.#rows, device, controller);
        const { health, config } = log.states;
        watched = {
          log,
          health: firstTimer('health', device, health?.checkedAt),
          config: firstTimer('config', device, config?.checkedAt),
          configFailures: 0,
        };
        this.#watched.set(device, watched);
      } else if (watched.log.controller.revision !== controller.revision) {
        // The entry may just have been mended.
        watched.health.set(Date.now());
      }
      watched.log.controller = controller;
      sites.set(siteOf(controller), [...(sites.get(siteOf(controller)) ?? []), watched]);
    }
    for (const site of this.#siteTimers.keys()) if (!sites.has(site)) this.#siteTimers.delete(site);
    for (const [site, members] of sites) {
      const lastAt = Math.min(...members.map(({ log }) => log.states.clients?.at ?? -Infinity));
      if (!this.#siteTimers.has(site)) this.#siteTimers.set(site, firstTimer('clients', site, lastAt));
    }
    this.#sites = sites;

    for (const { device, written_at } of await this.#rows.lastWrites()) {
      const watched = this.#watched.get(device);
      if (watched && !watched.config.isRunning && written_at !== watched.log.states.config?.writtenAt)
        lookSoon(watched, watching);
    }
    await this.#prune(watching);
  }

  /** One device at a time, so that no call waits behind a large delete. */
  async #prune({ keep }: Watching): Promise<void> {
    const now = Date.now();
    const device = await this.#rows.claimPruning(now - PRUNE_EVERY_MS, now);
    const cutoffs = TIERS.filter(({ spanMs }) => spanMs < DAY_MS).map(({ keptMs }) => now - keptMs);
    if (device) await this.#rows.prune(device, SERIES, cutoffs, now - keep);
  }

  #devices(): { devices: Map<string, Controller>; digest: string } {
    const { controllers } = this.#deps.fleet;
    if (this.#fleet?.controllers !== controllers) {
      const devices = devicesOf(controllers);
      const digest = this.#store.sealer.hash([...devices].map(([device, one]) => `${siteOf(one)} ${device}`).sort());
      this.#fleet = { controllers, devices, digest };
    }
    return this.#fleet;
  }

  #save(): Promise<void> {
    this.#savedAt = performance.now();
    return this.#inTurn(() => this.#write());
  }

  /** All devices in one transaction. An event is announced only once it is stored, so never twice. */
  async #write(): Promise<void> {
    const unsaved = [...this.#watched.values()].flatMap(({ log }) => log.takeUnsaved() ?? []);
    if (unsaved.length === 0) return;
    let saved: typeof unsaved = [];
    try {
      saved = await this.#store.transaction(async (db) => {
        const held = await this.#leases.confirm(
          db,
          unsaved.map(({ device }) => device),
        );
        const ours = unsaved.filter(({ device }) => held.has(device));
        await this.#rows.save(db, ours);
        for (const write of ours.flatMap(({ writes }) => writes)) await write(db);
        return ours;
      });
    } finally {
      // What was not stored is read again from the store, so that the next poll is measured from what it holds.
      for (const one of unsaved) if (!saved.includes(one)) this.#watched.delete(one.device);
    }
    for (const { device, events } of saved) {
      const controller = this.#watched.get(device)?.log.controller;
      for (const event of events) if (controller) this.#announcer.announce(controller, event);
    }
  }

  async #inTurn(work: () => Promise<void>): Promise<void> {
    await this.#storing.add(work).catch((error: unknown) => this.#complain(error));
  }

  /** Once for each spell of trouble. */
  #complain(error: unknown): void {
    const message = messageOf(error);
    if (message !== this.#lastFailure) this.#deps.log.error({}, `history is not being kept: ${message}`);
    this.#lastFailure = message;
  }
}
