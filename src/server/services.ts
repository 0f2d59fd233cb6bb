import type { Changes } from '../changes/changes.ts';
import type { Config } from '../config/load.ts';
import type { Settings } from '../config/settings.ts';
import type { StateKey } from '../config/state-key.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { AuditLog } from '../model/audit.ts';
import type { Scrubber } from '../privacy/scrubber.ts';
import type { Store } from '../store/store.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';

/** The running parts that the server works with. What can be reloaded is a function that gives the current one. */
export interface Services {
  settings: Settings;
  config(): Config;
  scrubber(): Scrubber;
  stateKey: StateKey;
  fleet: Fleet;
  store(): Promise<Store>;
  changes(): Promise<Changes>;
  audit: AuditLog;
  metrics: Metrics;
  log: Logger;
}
