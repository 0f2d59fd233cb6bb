import type { Metric, PrometheusContentType, Registry } from 'prom-client';
import { ERROR_CODES } from '../model/errors.ts';
import { CHANGE_STATUSES } from '../store/tables.ts';
import { type Family, gauge, Histogram, Tally } from './series.ts';

const LATENCY_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 60];
const MOST_CONTROLLERS = 10_000;
const BACKLOG_TIMEOUT_MS = 2_000;
const REFUSALS = ['unauthenticated', 'forbidden', 'read_only', 'policy_denied', 'rate_limited', 'invalid_input'];

export interface PoolReading {
  controller: { name: string; vendor: { type: string }; concurrency: number };
  state: 'unknown' | 'up' | 'down';
  checkedAt?: Date;
  running: number;
  waiting: number;
}

export interface Backlog {
  waiting: number;
  needsAttention: number;
}

let processMetrics: Registry | undefined;

/** The gateway's figures. Counting is plain arithmetic; prom-client is loaded by the first scrape, to render them. */
export class Metrics {
  readonly #calls = new Tally('calls_total', 'Tool calls by outcome.', ['tool', 'outcome']);
  readonly #latency = new Histogram('call_duration_seconds', 'How long tool calls took.', 'tool', LATENCY_BUCKETS);
  readonly #refusals = new Tally('refusals_total', 'Requests and calls that were refused.', ['reason']);
  readonly #changes = new Tally('changes_total', 'Changes that reached a status.', ['status', 'risk']);
  readonly #backups = new Tally('backups_total', 'Backups by outcome.', ['controller', 'outcome'], MOST_CONTROLLERS);
  readonly #reloadFailures = new Tally('config_reload_failures_total', 'Edits of the configuration that were refused.');
  readonly #auditFailures = new Tally('audit_write_failures_total', 'Audit lines that could not be written.');
  #configIsCurrent = true;
  #pool: () => readonly PoolReading[] = () => [];
  #tools: readonly { name: string; effect: string }[] = [];
  #devices: () => Family[] = () => [];
  #backlog?: () => Promise<Backlog | undefined>;

  /** `tool` is a name from the tool list, never one that a caller made up. */
  call(tool: string, outcome: string, durationMs: number): void {
    this.#calls.add(tool, outcome);
    this.#latency.observe(tool, durationMs / 1000);
  }

  refusal(reason: string): void {
    this.#refusals.add(reason);
  }

  change(status: string, risk = 'unknown'): void {
    this.#changes.add(status, risk);
  }

  backup(controller: string, outcome: string): void {
    this.#backups.add(controller, outcome);
  }

  reloaded(): void {
    this.#configIsCurrent = true;
  }

  reloadFailed(): void {
    this.#configIsCurrent = false;
    this.#reloadFailures.add();
  }

  auditFailed(): void {
    this.#auditFailures.add();
  }

  collectPool(read: () => readonly PoolReading[]): void {
    this.#pool = read;
  }

  collectDevices(read: () => Family[]): void {
    this.#devices = read;
  }

  /** From now on, every counter is shown at zero before its first count. */
  expectCalls(tools: readonly { name: string; effect: string }[]): void {
    this.#tools = tools;
  }

  /** `read` gives undefined while there is no store to ask. */
  collectChanges(read: () => Promise<Backlog | undefined>): void {
    this.#backlog = read;
  }

  /** The devices' metrics hold names that a token with pseudonyms must not see. */
  async render(withDevices = true): Promise<{ contentType: string; body: string }> {
    this.#expectAll();
    const [{ default: client }, backlog] = await Promise.all([import('prom-client'), this.#backlogFamilies()]);
    if (!processMetrics) {
      const register = (processMetrics = new client.Registry());
      client.collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
      // Gauges named like counters, which promtool refuses. Each has a twin with labels.
      for (const kind of ['handles', 'requests', 'resources'])
        register.removeSingleMetric(`nodejs_active_${kind}_total`);
    }
    const counted = [
      this.#calls,
      this.#latency,
      this.#refusals,
      this.#changes,
      this.#backups,
      this.#reloadFailures,
      this.#auditFailures,
    ];
    const own = client.AggregatorRegistry.aggregate<PrometheusContentType>([
      [
        ...counted.map((series) => series.family()),
        gauge(
          'config_last_reload_successful',
          '0 while a bad edit keeps an older configuration in force.',
          Number(this.#configIsCurrent),
        ),
        ...this.#poolFamilies(),
        ...backlog,
      ],
    ]);
    const body = await client.Registry.merge([own, processMetrics]).metrics();
    const devices = withDevices ? this.#devices().filter(({ values }) => values.length > 0) : [];
    const registry = new client.Registry();
    // Aggregating would cost a large fleet a second for each scrape.
    for (const one of devices) registry.registerMetric({ ...one, get: async () => one } as unknown as Metric);
    return { contentType: own.contentType, body: devices.length > 0 ? `${body}\n${await registry.metrics()}` : body };
  }

  #expectAll(): void {
    if (this.#tools.length === 0) return;
    for (const { name, effect } of this.#tools) {
      this.#latency.expect(name);
      const outcomes = ['ok', 'partial', ...ERROR_CODES, ...(effect === 'read' ? [] : CHANGE_STATUSES)];
      for (const outcome of outcomes) this.#calls.expect(name, outcome);
    }
    for (const reason of REFUSALS) this.#refusals.expect(reason);
    for (const status of CHANGE_STATUSES) for (const risk of ['ordinary', 'high']) this.#changes.expect(status, risk);
    for (const { controller } of this.#pool()) {
      for (const outcome of ['ok', 'error']) this.#backups.expect(controller.name, outcome);
    }
  }

  #poolFamilies(): Family[] {
    const pool = this.#pool();
    const each = (name: string, help: string, read: (use: PoolReading) => number | undefined): Family =>
      gauge(
        name,
        help,
        pool.flatMap((use) => {
          const value = read(use);
          return value === undefined
            ? []
            : { labels: { controller: use.controller.name, type: use.controller.vendor.type }, value };
        }),
      );
    return [
      each('controller_up', 'Whether the device answered its last call; absent before the first.', ({ state }) =>
        state === 'unknown' ? undefined : Number(state === 'up'),
      ),
      each(
        'controller_checked_timestamp_seconds',
        'When that was.',
        ({ checkedAt }) => checkedAt && checkedAt.getTime() / 1000,
      ),
      each('pool_running', 'Calls running on the device.', ({ running }) => running),
      each('pool_waiting', 'Calls waiting for their turn on the device.', ({ waiting }) => waiting),
      each('pool_limit', 'Calls that may run on the device at once.', ({ controller }) => controller.concurrency),
    ];
  }

  /** With the store down the counts are left out, not given as 0, and the scrape still answers. */
  async #backlogFamilies(): Promise<Family[]> {
    const up = (value: number): Family => gauge('store_up', 'Whether the store answered this scrape.', value);
    let timer: NodeJS.Timeout | undefined;
    try {
      const late = new Promise<never>((_, reject) => (timer = setTimeout(reject, BACKLOG_TIMEOUT_MS)));
      const backlog = await Promise.race([this.#backlog?.(), late]);
      if (!backlog) return [];
      return [
        up(1),
        gauge('changes_awaiting_approval', 'Changes that wait for a person.', backlog.waiting),
        gauge(
          'changes_needing_attention',
          'Changes in doubt, and those that failed to expire.',
          backlog.needsAttention,
        ),
      ];
    } catch {
      return [up(0)];
    } finally {
      clearTimeout(timer);
    }
  }
}
