import { type Bytes, Meters } from '../../shared/scenario.ts';
import { nowSeconds, textOf, uuidOf, type Doc, type Fields } from '../json.ts';
import type { Platform } from './platform.ts';

/** The same on every console. */
const DEFAULT_SITE_UUID = '88f7af54-98f8-306a-a1c7-c9349722b1f6';
const DAY = 86_400;

/** A client that is plugged in or in range. */
export interface Station {
  /** Its record in the `user` collection. */
  user: Doc;
  ip: string;
  /** 1 on the untagged network. */
  vlan: number;
  /** The MAC address of its switch or access point. */
  uplink: string;
  /** Its switch port; absent on Wi-Fi. */
  port?: number;
  connectedAt: number;
  /** Scales its traffic. */
  load: number;
  /** Bytes a second, in place of what follows from `load`. */
  rate?: Bytes;
  /** Until when a guest is authorised. */
  authorizedUntil?: number;
}

/** What a device is doing, as opposed to how it is configured. */
export interface DeviceStatus {
  /** 0 offline, 1 online, 2 pending, 4 upgrading, 5 provisioning. */
  state: number;
  bootedAt: number;
  locating: boolean;
  /** It has not taken the latest configuration. */
  isBehind?: boolean;
  /** The site's `configuration` that it runs. */
  runs: number;
  /** When it is online again, and what happens then. */
  busy?: { until: number; finish?: () => void };
}

export interface SiteIdentity {
  name: string;
  desc: string;
  /** Which sample site it stands in. */
  number: number;
  firewall: 'zones' | 'legacy';
}

/** One site's stored objects and live state. Collections are named by their classic or v2 path. */
export class Site {
  readonly id: string;
  readonly uuid: string;
  readonly collections = new Map<string, Doc[]>();
  readonly stations = new Map<string, Station>();
  /** The system log, oldest first. */
  readonly log: Fields[] = [];
  readonly speedtests: Fields[] = [];
  readonly backups: Fields[] = [];
  /** Commands that were carried out, such as `restart` or `power-cycle`. */
  readonly commands: Fields[] = [];
  /** By a client's MAC address, by a network's id, and `wan`. */
  readonly meters = new Meters();
  /** The WAN's quality, as the gateway's monitors see it. */
  readonly wan = { address: '', latencyMs: 11, availability: 100 };
  /** The gateway's addresses in the prefixes that were delegated to its networks, by network id. */
  readonly delegated = new Map<string, string[]>();
  /** Counts changes to the configuration. */
  revision = 0;
  /** Counts those that are pushed to devices. */
  configuration = 0;
  /** When the last of them was stored. */
  configuredAt = 0;
  readonly #statuses = new Map<string, DeviceStatus>();

  constructor(
    readonly platform: Platform,
    readonly identity: SiteIdentity,
  ) {
    this.id = platform.newId();
    this.uuid = identity.name === 'default' ? DEFAULT_SITE_UUID : uuidOf(this.id);
  }

  get hasZones(): boolean {
    return this.identity.firewall === 'zones';
  }

  get gateway(): Doc | undefined {
    return this.all('device').find(({ type }) => type === 'udm' || type === 'uxg');
  }

  all(collection: string): Doc[] {
    const docs = this.collections.get(collection) ?? [];
    this.collections.set(collection, docs);
    return docs;
  }

  find(collection: string, id: unknown): Doc | undefined {
    return this.findBy(collection, '_id', id);
  }

  findBy(collection: string, field: string, value: unknown): Doc | undefined {
    return value === undefined ? undefined : this.all(collection).find((doc) => doc[field] === value);
  }

  /** A network by its id, or by the id it had before Network 11. */
  network(id: unknown): Doc | undefined {
    return this.find('networkconf', id) ?? this.findBy('networkconf', 'legacy_id', id);
  }

  localNetworks(): Doc[] {
    return this.all('networkconf').filter(isLocalNetwork);
  }

  zone(key: string): Doc | undefined {
    return this.findBy('firewall/zone', 'zone_key', key);
  }

  setting(key: string): Fields {
    return this.findBy('setting', 'key', key) ?? {};
  }

  /** Stores an object as it is, with no checks. */
  insert(collection: string, fields: Fields): Doc {
    const doc = { _id: this.platform.newId(), ...fields };
    this.all(collection).push(doc);
    return doc;
  }

  /** Drops matching objects, with no checks. */
  discard(collection: string, matches: (doc: Doc) => boolean): void {
    const kept = this.all(collection).filter((doc) => !matches(doc));
    this.collections.set(collection, kept);
  }

  status(device: Fields): DeviceStatus {
    const mac = textOf(device.mac);
    const status = this.#statuses.get(mac) ?? { state: 1, bootedAt: nowSeconds() - 12 * DAY, locating: false, runs: 0 };
    this.#statuses.set(mac, status);
    if (status.busy && status.busy.until <= Date.now()) {
      status.busy.finish?.();
      status.state = 1;
      delete status.busy;
    }
    if (status.state === 1 && !status.isBehind) status.runs = this.configuration;
    return status;
  }

  /** Pushes the stored configuration to the devices. Under `service_down` they provision until the next change. */
  provision(): void {
    const reachable = this.all('device').filter((device) => [1, 5].includes(this.status(device).state));
    this.revision++;
    this.configuration++;
    this.configuredAt = Date.now();
    for (const device of reachable) this.occupy(device, 5, this.platform.quirks.provisionMs);
  }

  /** Lets the time pass that the devices need to run what is stored. */
  finishProvisioning(): void {
    for (const device of this.all('device')) if (this.status(device).state === 5) this.occupy(device, 5, 0);
  }

  /** Takes a device out of service for a while, or for good under the `service_down` fault. */
  occupy(device: Fields, state: number, forMs: number, finish?: () => void): void {
    const until = this.platform.fault?.kind === 'service_down' ? Infinity : Date.now() + forMs;
    Object.assign(this.status(device), { state, busy: { until, finish } });
  }
}

export function isLocalNetwork(network: Fields): boolean {
  return ['corporate', 'guest', 'vlan-only'].includes(textOf(network.purpose));
}

/** A network's VLAN; without `vlan_enabled` that is 1, whatever `vlan` says. */
export function vlanOf(network: Fields): number {
  return network.vlan_enabled ? Number(network.vlan) || 1 : 1;
}
