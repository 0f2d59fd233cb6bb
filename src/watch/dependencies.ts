import type { Finding } from '../analysis/audit/finding.ts';
import type { Changes } from '../changes/changes.ts';
import type { Logger } from '../changes/dependencies.ts';
import type { Config } from '../config/load.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { Controller } from '../model/controller.ts';
import type { Scrubber } from '../privacy/scrubber.ts';

export interface Audited {
  /** By check, of those that could run. */
  checks: Record<string, Pick<Finding, 'severity' | 'finding'>[]>;
  /** False if a check is worth trying again, as after a timeout. */
  isComplete: boolean;
}

export interface WatchDeps {
  fleet: Fleet;
  log: Logger;
  config(): Config;
  scrubber(): Scrubber;
  changes(): Promise<Changes>;
  audit(controller: Controller, signal: AbortSignal): Promise<Audited>;
}
