import { type Bytes, Meters } from '../../shared/scenario.ts';
import type { Config, Row } from '../config.ts';
import type { Json } from '../php.ts';
import type { Vendor } from '../vendor.ts';
import { Firmware } from './firmware.ts';
import { History } from './history.ts';
import { needsReloads } from './schedules.ts';
import { startServices } from './services.ts';

/** A machine on one of the firewall's networks. */
export interface Host {
  name: string;
  mac: string;
  ip: string;
  ipv6?: string;
  /** The firewall's device that it is behind. */
  device: string;
  manufacturer?: string;
  /** How long its ARP entry has left. */
  arpSeconds?: number;
  /** The DHCP server that gave it its address. */
  leasedBy?: DhcpServer;
  firstSeenAt?: number;
  /** When it left. Only its lease remains. */
  leftAt?: number;
  /** Bytes a second. */
  rate?: Bytes;
}

export type DhcpServer = 'dnsmasq' | 'kea' | 'isc';

export interface Connection {
  id: string;
  host: Host;
  port: string;
  remote: string;
  remotePort: string;
  protocol: 'tcp' | 'udp';
}

export interface LogLine {
  /** `system`, `resolver`, `audit` and so on. */
  scope: string;
  time: number;
  severity: string;
  process: string;
  line: string;
}

/** Ways in which real appliances misbehave. Tests may change them at any time. */
export interface Switches {
  /** HTTP/1.1 answers over 64 KiB arrive at the right length with wrong content, as on some 26.7 appliances. */
  corruptLargeAnswers: boolean;
  /** pf rejects every new ruleset. Apply still says OK. */
  refuseRuleset: boolean;
  /** So many of the next refreshes of aliases find the updater's lock held, do nothing and say ok. */
  aliasUpdaterBusy: number;
  /** The backend keeps gateway choices for 20 s and the legacy rule list for 60 s. */
  backendCaches: boolean;
  /** A failed authentication takes 2 s. */
  slowAuthFailure: boolean;
  /** Loss in percent and delay in ms, as gateway monitors and ping see them. */
  wanLoss: number;
  wanDelayMs: number;
  /** How long a reboot, and each phase of an update, takes. */
  rebootMs: number;
  /** How long a second of a revert timer, armed over SSH, takes. */
  timerSecondMs: number;
  /** Sets the firewall's clock, whose own time is this date's in UTC. */
  clock?: Date;
}

/** The appliance: what it stores, what it runs and what it sees. */
export class Firewall {
  readonly vendor: Vendor;
  readonly plugins: Set<string>;
  stored: Config;
  /** Each section as its subsystem last loaded it. */
  active: Config;
  /** The whole configuration as pf last loaded it. */
  ruleset: Config;
  rulesLoadedAt = Date.now();
  cronReloadsRules = false;
  readonly history = new History();
  readonly firmware: Firmware;
  readonly running = new Set<string>();
  /** Commands given to the backend, apart from those that only read. */
  readonly commands: string[] = [];
  readonly switches: Switches = {
    corruptLargeAnswers: false,
    refuseRuleset: false,
    aliasUpdaterBusy: 0,
    backendCaches: false,
    slowAuthFailure: false,
    wanLoss: 0,
    wanDelayMs: 8,
    rebootMs: 300,
    timerSecondMs: 1000,
  };
  readonly meters = new Meters();
  /** Ports without a link. */
  readonly unplugged = new Set<string>();
  hosts: Host[] = [];
  connections: Connection[] = [];
  logs: LogLine[] = [];
  /** Lines in pfctl's words that plugins, or pages without an API, add to the end of pf's lists. */
  pluginRules: string[] = [];
  /** Entries put into pf's tables by hand. */
  readonly tableEntries = new Map<string, string[]>();
  readonly pingJobs = new Map<string, Json>();
  /** Interface assignments that wait for `reconfigure`: the new device, or null for removal. */
  readonly pendingAssignments = new Map<string, string | null>();
  /** Stays until someone dismisses it, even after a good ruleset has loaded. */
  rulesError?: { message: string; time: number };
  /** The blocklist policies as last compiled; none before the first time. */
  blocklists?: readonly Row[];
  ipsecDirty = false;
  /** The IPsec connections that are down, by uuid. */
  readonly idleTunnels = new Set<string>();
  /** When each IDS rule set was downloaded, by file name. */
  readonly rulesetDates = new Map<string, number>();
  /** What the older web pages have marked as saved but not applied, such as `filter` or `interfaces`. */
  dirtySubsystems: string[] = [];
  /** It has traffic, counters and disk usage to show. */
  isLivedIn = false;
  bootedAt = Date.now();
  isDown = false;
  onDown: () => void = () => {};
  readonly #timers = new Set<NodeJS.Timeout>();
  readonly #cached = new Map<string, { config: Config; until: number }>();

  constructor(config: Config, plugins: string[]) {
    this.vendor = config.vendor;
    this.plugins = new Set(plugins);
    this.stored = this.ruleset = config;
    this.active = config.copy();
    this.firmware = new Firmware(config.vendor.tag);
    this.history.add(config, config.vendor.since('26.1') ? '(root)' : '(system)', 'start state');
    startServices(this);
  }

  save(config: Config, username: string, description: string, apiKey?: string): void {
    this.stored = config;
    this.history.add(config, username, description, apiKey);
    this.log('audit', 'config', `user ${username} changed configuration: ${description}`);
  }

  activate(isLoaded: (key: string) => boolean): void {
    const keys = new Set([...this.stored.keys(), ...this.active.keys()]);
    for (const key of [...keys].filter(isLoaded)) this.active.replace(key, this.stored.rows(key));
  }

  /** The stored configuration as a backend command with a result cache sees it. */
  cached(command: string, seconds: number): Config {
    const known = this.#cached.get(command);
    if (this.switches.backendCaches && known && known.until > Date.now()) return known.config;
    this.#cached.set(command, { config: this.stored, until: Date.now() + seconds * 1000 });
    return this.stored;
  }

  localTime(): number {
    return this.switches.clock?.getTime() ?? Date.now();
  }

  loadRules(): void {
    this.ruleset = this.stored;
    this.rulesLoadedAt = this.localTime();
  }

  log(scope: string, process: string, line: string, severity = 'Notice'): void {
    this.logs.push({ scope, time: Date.now(), severity, process, line });
  }

  later(ms: number, job: () => void): NodeJS.Timeout {
    const timer = setTimeout(job, ms).unref();
    this.#timers.add(timer);
    return timer;
  }

  /** Loads everything that is stored, as a boot does. */
  reloadAll(): void {
    this.activate(() => true);
    this.loadRules();
    this.cronReloadsRules = needsReloads(this.stored);
    startServices(this);
  }

  /** Goes down once the answer to the current request is out. */
  shutDown(thenBoot: boolean): void {
    this.later(25, () => {
      this.isDown = true;
      this.onDown();
      if (thenBoot) this.later(this.switches.rebootMs, () => this.boot());
    });
  }

  boot(): void {
    this.meters.reset();
    this.isDown = this.ipsecDirty = false;
    this.bootedAt = Date.now();
    this.connections = [];
    this.rulesError = undefined;
    for (const volatile of [this.pingJobs, this.pendingAssignments, this.tableEntries, this.#cached]) volatile.clear();
    this.firmware.boot();
    this.reloadAll();
    this.log('system', 'kernel', '---<<BOOT>>---');
  }

  stopTimers(): void {
    this.#timers.forEach(clearTimeout);
  }
}
