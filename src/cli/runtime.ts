import type { Env } from '../config/environment.ts';
import type { Config } from '../config/load.ts';
import type { LoadResult } from '../config/running.ts';
import { readSettings, type Settings } from '../config/settings.ts';
import { loadStateKey } from '../config/state-key.ts';
import { watchConfig } from '../config/watch.ts';
import { vendors } from '../drivers/index.ts';
import { Fleet } from '../fleet/fleet.ts';
import { onDemand } from '../model/on-demand.ts';
import { Scrubber } from '../privacy/scrubber.ts';
import type { Services } from '../server/services.ts';
import { openAuditLog } from '../telemetry/audit-log.ts';
import { createLogger } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import type { Watcher } from '../watch/polling/watcher.ts';

export interface RuntimeOptions {
  /** A `command` does one job and ends, so it runs nothing in the background. */
  mode: 'http' | 'stdio' | 'command';
  env?: Env;
  cwd?: string;
  /** The value of `--config`. */
  config?: string;
  /** What flags set, which wins over variables. */
  overrides?: Partial<Settings>;
  /** A config document to use instead of a file. */
  data?: unknown;
  /** Refuses to start on a configuration, before any state is made. */
  require?(config: Config): void;
  /** Hears how each load of the configuration went. */
  onLoad?: (result: LoadResult) => void;
  logTo?: { write(line: string): void };
}

export interface Runtime extends Services {
  /** Where this process serves HTTP, once it does. */
  url?: string;
  /** It polls once it is started. */
  watcher(): Promise<Watcher>;
  reload(): void;
  close(): Promise<void>;
}

/** Wires the parts that every way of running the gateway needs. It makes no connection. */
export function openRuntime(options: RuntimeOptions): Runtime {
  const { mode, env = process.env, cwd = process.cwd(), data } = options;
  const settings = { ...readSettings(env, cwd, options.config), ...options.overrides };
  const metrics = new Metrics();
  let scrubber = new Scrubber([]);
  const log = createLogger({ level: settings.logLevel, scrubber: () => scrubber, destination: options.logTo });

  const watcher = watchConfig({
    settings,
    env,
    cwd,
    vendors,
    data,
    onLoad: options.onLoad,
    onChange(config) {
      adopt(config);
      metrics.reloaded();
      log.info({ controllers: config.controllers.length }, 'reloaded the configuration');
    },
    onError(error) {
      metrics.reloadFailed();
      log.error(`The edited configuration is not valid, so the last good one stays in force. ${error.message}`);
    },
  });
  options.require?.(watcher.current);
  const stateKey = loadStateKey(settings, log);
  const fleet = new Fleet(watcher.current);
  metrics.collectPool(() => fleet.poolUse());

  function adopt(config: Config): void {
    scrubber = new Scrubber([...config.secrets, stateKey.secret]);
    fleet.update(config);
    if (mode !== 'command') for (const warning of config.warnings) log.warn(warning);
  }
  adopt(watcher.current);

  const audit = openAuditLog({
    target: settings.audit,
    stateDir: settings.stateDir,
    stdio: mode !== 'http',
    key: stateKey.derive('audit'),
    scrubber: () => scrubber,
    log,
    onFailure: () => metrics.auditFailed(),
  });

  const store = onDemand(async () => (await import('../store/store.ts')).openStore(settings, stateKey));
  let closeCounts: (() => Promise<void>) | undefined;
  const changes = onDemand(async () => {
    const [{ Changes }, { SharedCounts }] = await Promise.all([
      import('../changes/changes.ts'),
      import('./shared-counts.ts'),
    ]);
    const counts = new SharedCounts(await store.open(), metrics, mode === 'http');
    closeCounts = () => counts.close();
    const deps = {
      fleet,
      config: () => watcher.current,
      metrics: counts,
      publicUrl: () => settings.publicUrl ?? runtime.url,
      audit,
      logger: log,
      background: mode !== 'command',
      serving: mode === 'http',
    };
    const opened = new Changes(deps, await store.open());
    metrics.collectChanges(() => counts.collect().then(() => opened.counts()));
    return opened;
  });

  const polling = onDemand(async (): Promise<Watcher> => (await import('./watching.ts')).openWatcher(runtime));

  const runtime: Runtime = {
    settings,
    config: () => watcher.current,
    scrubber: () => scrubber,
    stateKey,
    fleet,
    audit,
    metrics,
    log,
    store: store.open,
    changes: changes.open,
    watcher: polling.open,
    reload: () => watcher.reload(),
    async close() {
      watcher.close();
      await polling.close();
      await changes.close();
      await closeCounts?.();
      await store.close();
      await fleet.close();
      await audit.close();
    },
  };
  return runtime;
}
