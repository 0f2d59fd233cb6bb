import type { Call } from './call.ts';
import type { CatalogueEntry, Description, ResourceQuery, ResourceRows } from './catalogue.ts';
import type { Meanings } from './meanings.ts';
import type { PacketSource } from './packets.ts';
import type { PostureFact } from './posture.ts';
import type { Activity, Certificate, ConfigEdit, Vitals } from './readings.ts';
import type { SiteDriver } from './translators.ts';
import type { Trials } from './trials.ts';
import type { Fields } from './values.ts';
import type {
  CheckStep,
  Client,
  DeviceStatus,
  FirewallRule,
  Gear,
  HealthReading,
  Listing,
  LogLine,
  LogQuery,
  Network,
  Probe,
} from './views.ts';
import type { Writer } from './writer.ts';

/** The actions behind the escape hatches, with `{command}` and `{method, path, body}`. They are always high-risk. */
export const HATCH_ACTIONS = { run_command: 'raw.command', raw_api_call: 'raw.api_call' } as const;

/**
 * One controller's device. Every failure is a `GatewayError`: what the device lacks is `unsupported` with the reason,
 * never an empty list. Secrets are marked as answers are parsed.
 */
export interface Driver {
  status(call: Call): Promise<DeviceStatus>;
  networks(call: Call): Promise<Listing<Network>>;
  /**
   * `search` is a name, IP or MAC that a device with a capped list should look up directly. The caller filters.
   * `withDates` is worth a further request for when each was first and last seen.
   */
  clients(call: Call, search?: string, withDates?: boolean): Promise<Listing<Client>>;
  /** In evaluation order. With `network`, only the rules that could apply to its traffic. */
  firewallRules(call: Call, network?: Network): Promise<Listing<FirewallRule>>;
  /** Newest first. */
  logs(query: LogQuery, call: Call): Promise<Listing<LogLine>>;
  /** Runs on the device, and ends well within the deadline. `target` is a checked host name or address. */
  probe(probe: Probe, target: string, call: Call): Promise<Listing<Fields>>;
  health(call: Call): Promise<Listing<HealthReading>>;
  /** For the topology. */
  gear(call: Call): Promise<Listing<Gear>>;
  /** For the network audit; its code loads on first use. Notes say which kinds of fact could not be read. */
  posture(call: Call): Promise<Listing<PostureFact>>;

  /** For the watcher. None of these four starts an update check or a ping. */
  vitals(call: Call): Promise<Vitals>;
  activity(call: Call): Promise<Activity>;
  /** Those in use. */
  certificates(call: Call): Promise<Certificate[]>;
  /** Newest first. Costly on some devices, so it is asked only once a change has been seen. */
  edits(call: Call): Promise<ConfigEdit[]>;

  catalogue(call: Call): Promise<Listing<CatalogueEntry>>;
  /** An unknown name is `not_found` with suggestions, here and in `read`. */
  describe(name: string, call: Call): Promise<Description>;
  read(query: ResourceQuery, call: Call): Promise<ResourceRows>;
  /** Judged by the names alone, so that a refusal tells nothing about a value. */
  isSecretField(resource: string, field: string): boolean;
  /** Runs a raw command that provably only reads, giving its redacted output; undefined, unsent, if it may write. */
  readCommand?(command: string, call: Call): Promise<Listing<string> | undefined>;

  /** Loaded on first use, so that a gateway that only reads never pays for them. */
  writer(): Promise<Writer>;
  site(): Promise<SiteDriver>;
  meanings(): Promise<Meanings>;
  /** How the device treats packets. */
  packets(): Promise<PacketSource>;
  trials(): Promise<Trials>;

  /** Tries the login and the privileges. A failure to connect or to trust the device is thrown. */
  check(call: Call): Promise<CheckStep[]>;
  /** Keys that a new entry may need and the values on offer, such as a console's sites; for `gatewarden add`. */
  choices?(call: Call): Promise<{ key: string; options: { value: string; label: string }[] }[]>;
  close(): Promise<void>;
}
