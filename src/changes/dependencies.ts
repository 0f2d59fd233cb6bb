import type { ChangeConfig } from '../config/change-settings.ts';
import type { OauthConfig } from '../config/oauth.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { AuditLog } from '../model/audit.ts';
import type { Inventory } from '../model/config.ts';
import type { Invariant } from '../model/packet-invariants.ts';

export interface Logger {
  info(details: object, message: string): void;
  warn(details: object, message: string): void;
  error(details: object, message: string): void;
}

export interface ChangeMetrics {
  /** A change came to rest, or began to wait for a person. */
  change(status: string, risk: string): void;
  backup(controller: string, outcome: 'ok' | 'error'): void;
}

export interface ChangesDeps {
  fleet: Fleet;
  /** As it is now, after any reload. */
  config: () => Inventory & ChangeConfig & { invariants: readonly Invariant[]; oauth: OauthConfig };
  /** The origin for links to the console; undefined where none is served. */
  publicUrl: () => string | undefined;
  audit: AuditLog;
  logger: Logger;
  metrics?: ChangeMetrics;

  /** Runs recovery, expiries and scheduled backups. Off for a command that does one job and ends. */
  background: boolean;
  /** It stays up whether or not a client is there. */
  serving: boolean;
}
