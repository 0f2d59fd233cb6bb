import { deviceOf } from '../../changes/plan.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import type { ClientRecord, Memory, WatchEventKind } from '../../model/readings.ts';
import { CLOSING_TIER, HistoryRows } from '../../store/history-rows.ts';
import type { Store } from '../../store/store.ts';
import { isSilent } from './health.ts';
import type { ActivityState, ClientsState, DeviceEvent, Failure, HealthState, HistoryEvent } from './states.ts';
import { addDifferences, endOf, keyOf, type Series, spanAt, type Summed, type Sums, sumsOf, TIERS } from './totals.ts';
import { type Uptime, uptimeOf } from './uptime.ts';
import { type Usage, usageOf } from './usage.ts';

/** Milliseconds since 1970. */
export interface Period {
  since: number;
  until: number;
}

export interface HistoryDeps {
  controllers(): readonly Controller[];
  /** Hears of every host name that an answer may hold. */
  onHosts?(names: string[]): void;
}

/** A device as it was last seen, by whichever gateway polls it. */
export interface LastReading extends Pick<HealthState, 'reading' | 'downSince'> {
  controller: Controller;
  /** `unknown` before the first poll, when polls have stopped, and after a failure that is no confirmed outage. */
  state: 'up' | 'down' | 'unknown';
  checkedAt?: number;
  /** Its next poll is long overdue, so nothing is watching it. */
  isStale: boolean;
  /** Why the last poll failed. */
  failure?: Failure;
  activity?: ActivityState;
}

/** One step of a chart. A step in which nothing was watched has neither uplinks nor uptime. */
export interface ChartStep extends Period {
  uplinks: { name: string; down: number; up: number; measuredMs: number }[];
  uptime: Uptime[];
}

const STALE_MS = 60_000;
const RECENT_EVENTS = 500;

/** Widens a period to the times at which totals are kept. */
export function alignPeriod({ since, until }: Period, now = Date.now()): Period {
  const spanMs = spanAt(since, now);
  return { since: Math.floor(since / spanMs) * spanMs, until: endOf(until, spanAt(until, now)) };
}

/** History belongs to a device, whatever it is called now. Of several entries for one, the first stands for it. */
function byDevice(controllers: readonly Controller[]): Map<string, Controller> {
  const devices = new Map<string, Controller>();
  for (const controller of controllers)
    if (!devices.has(deviceOf(controller))) devices.set(deviceOf(controller), controller);
  return devices;
}

/** Reads what the watcher stored. It asks no device, and the caller has checked that the controllers may be seen. */
export class History implements Memory {
  readonly #rows: HistoryRows;
  readonly #deps: HistoryDeps;

  constructor(store: Store, deps: HistoryDeps) {
    this.#rows = new HistoryRows(store);
    this.#deps = deps;
  }

  async lastReadings(controllers: readonly Controller[]): Promise<LastReading[]> {
    const devices = [...byDevice(controllers).keys()];
    const healths = await this.#rows.states<HealthState>(devices, 'health');
    const activities = await this.#rows.states<ActivityState>(devices, 'activity');
    return controllers.map((controller) => {
      const { checkedAt, dueAt = 0, reading, failure, downSince } = healths.get(deviceOf(controller)) ?? {};
      const isStale = checkedAt !== undefined && Date.now() - dueAt > Math.max(STALE_MS, dueAt - checkedAt);
      const isDown = isSilent(failure) && (failure?.polls ?? 0) > 1;
      const state = isStale || checkedAt === undefined ? 'unknown' : isDown ? 'down' : failure ? 'unknown' : 'up';
      return {
        controller,
        state,
        checkedAt,
        isStale,
        reading,
        failure,
        downSince,
        activity: activities.get(deviceOf(controller)),
      };
    });
  }

  async clients(names: readonly string[]): Promise<Map<string, ClientRecord[]>> {
    const controllers = this.#named(names);
    const states = await this.#rows.states<ClientsState>([...byDevice(controllers).keys()], 'clients');
    for (const { records } of states.values()) this.#deps.onHosts?.(records.flatMap(({ name }) => name ?? []));
    return new Map(controllers.map((controller) => [controller.name, states.get(deviceOf(controller))?.records ?? []]));
  }

  events(names: readonly string[], since: number): Promise<HistoryEvent[]> {
    return this.timeline(this.#named(names), { since, until: Number.MAX_SAFE_INTEGER }, RECENT_EVENTS);
  }

  /** Newest first. */
  async timeline(
    controllers: readonly Controller[],
    period: Period,
    limit: number,
    kinds?: readonly WatchEventKind[],
  ): Promise<HistoryEvent[]> {
    const devices = byDevice(controllers);
    if (devices.size === 0) return [];
    const rows = await this.#rows.events<DeviceEvent>({ devices: [...devices.keys()], ...period, kinds }, limit);
    this.#deps.onHosts?.(rows.flatMap(({ event }) => event.hosts ?? []));
    // A finding or a rule's description may name any client that there has been.
    if (this.#deps.onHosts) await this.clients(controllers.map(({ name }) => name));
    return rows.map(({ device, event }) => ({ ...event, controller: (devices.get(device) as Controller).name }));
  }

  /** By kind. */
  countEvents(controllers: readonly Controller[], period: Period): Promise<Record<string, number>> {
    return this.#rows.countEvents({ devices: [...byDevice(controllers).keys()], ...period });
  }

  /** One for each site. `period` is aligned. */
  async usage(controllers: readonly Controller[], period: Period): Promise<Usage[]> {
    const sites = new Map<string, Controller[]>();
    for (const one of byDevice(controllers).values()) sites.set(siteOf(one), [...(sites.get(siteOf(one)) ?? []), one]);
    const usages: Usage[] = [];
    for (const [site, members] of sites) {
      const [links, clients] = [
        await this.#sums(members, 'links', period),
        await this.#sums(members, 'clients', period),
      ];
      const records = await this.clients(members.map(({ name }) => name));
      usages.push(usageOf(site, { links, clients, records: [...records.values()].flat() }));
    }
    return usages;
  }

  /** `period` is aligned. */
  async uptime(controllers: readonly Controller[], period: Period): Promise<Uptime[]> {
    return (await this.#sums([...byDevice(controllers).values()], 'links', period)).flatMap((one) =>
      this.#uptimeOf(one),
    );
  }

  /** For how long each was watched. `period` is aligned. */
  async watchedMs(controllers: readonly Controller[], period: Period): Promise<Map<Controller, number>> {
    const summed = await this.#sums(controllers, 'links', period);
    return new Map(summed.map(({ controller, sums }) => [controller, sums.get(keyOf('controller'))?.[0] ?? 0]));
  }

  /** Whether it is the demo's made-up past. */
  isSimulated(): Promise<boolean> {
    return this.#rows.isSimulated();
  }

  /** Whether no gateway is polling. */
  async isIdle(): Promise<boolean> {
    return !(await this.#rows.hasWatcher());
  }

  /** Oldest first, in quarters of an hour, hours or days: the finest that are kept and give at most `maxSteps`. */
  async chart(controller: Controller, { since, until }: Period, maxSteps = 200): Promise<ChartStep[]> {
    const finest = Math.max(spanAt(since, Date.now()), (until - since) / maxSteps);
    const fitting = TIERS.findIndex(({ spanMs }) => spanMs >= finest);
    const { spanMs } = TIERS.at(fitting) ?? TIERS[2];
    const [first, last] = [Math.floor(since / spanMs) * spanMs, endOf(until, spanMs)];
    const steps = Array.from({ length: (last - first) / spanMs }, (): Sums => new Map());
    const rows = await this.#rows.totals(
      deviceOf(controller),
      'links',
      first,
      last,
      fitting < 0 ? TIERS.length - 1 : fitting,
    );
    addDifferences(rows, first, (at) => steps[(endOf(at, spanMs) - first) / spanMs - 1] as Sums);
    return steps.map((sums, index) => ({
      since: first + index * spanMs,
      until: first + (index + 1) * spanMs,
      uplinks: sumsOf(sums, 'uplink').flatMap(([name, [down = 0, up = 0, measuredMs = 0]]) =>
        measuredMs > 0 ? { name, down, up, measuredMs } : [],
      ),
      uptime: this.#uptimeOf({ controller, sums }),
    }));
  }

  #uptimeOf(summed: Summed): Uptime[] {
    const all = uptimeOf(summed);
    this.#deps.onHosts?.(all.flatMap(({ kind, name }) => (kind === 'gear' ? name : [])));
    return all;
  }

  async #sums(controllers: readonly Controller[], series: Series, { since, until }: Period): Promise<Summed[]> {
    // After the clock was set back, the newest totals lie ahead of it.
    const end = until >= Date.now() ? Number.MAX_SAFE_INTEGER : until;
    return Promise.all(
      controllers.map(async (controller) => {
        const sums: Sums = new Map();
        addDifferences(
          await this.#rows.totals(deviceOf(controller), series, since, end, CLOSING_TIER),
          since,
          () => sums,
        );
        return { controller, sums };
      }),
    );
  }

  #named(names: readonly string[]): Controller[] {
    return this.#deps.controllers().filter(({ name }) => names.includes(name));
  }
}
