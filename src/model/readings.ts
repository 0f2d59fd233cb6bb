// What the watcher polls. A field that the device does not tell is left out, never guessed.
import type { Client, DeviceStatus, Listing } from './views.ts';

/** Running totals, as the device keeps them. They may start again from zero at any time. */
export interface InterfaceCounters {
  /** Unique on the controller. */
  name: string;
  up?: boolean;
  receivedBytes: number;
  sentBytes: number;
  errors?: number;
  /** The `name` of the uplink whose traffic this is. One interface for each uplink. */
  uplink?: string;
  /** The `name` of the local network whose routed traffic this is. One interface for each network. */
  network?: string;
  /** The interface that carries this VLAN, and whose counters include its bytes. */
  parent?: string;
}

/** What is read most often. It takes no more requests than the status does, and starts nothing on the device. */
export interface Vitals extends Omit<DeviceStatus, 'wan'> {
  wan: (DeviceStatus['wan'][number] & { lossPercent?: number; latencyMs?: number })[];
  interfaces: InterfaceCounters[];
  /** The access points and switches that the controller manages. */
  gear?: { name: string; mac: string; up: boolean }[];
  /** Changes when the configuration may have changed. Not every edit shows in it. */
  configStamp?: string;
  /** Some parts could not be read, so an uplink or gear that is missing proves nothing. */
  partial?: boolean;
}

/** One client's traffic, seen from the client: `down` is what it received. */
export type ClientTraffic = { mac: string; down: number; up: number } & (
  | {
      /** A running total of bytes. */
      kind: 'total';
      /** How long it has been counting, where the device tells, such as since the client joined the Wi-Fi. */
      ageSeconds?: number;
    }
  /** Bytes a second at this moment, where the device keeps no totals. */
  | { kind: 'rate' }
);

export interface Activity {
  clients: Listing<Client>;
  /** At most one for each MAC address. Undefined if the device tells nothing by client. */
  traffic?: ClientTraffic[];
  tunnels?: { name: string; up: boolean }[];
  radios?: { name: string; clients?: number; busyPercent?: number; retryPercent?: number }[];
}

export interface Certificate {
  name: string;
  /** Milliseconds since 1970. */
  expiresAt: number;
}

/** One entry of the device's own record of who changed its configuration. */
export interface ConfigEdit {
  /** Milliseconds since 1970 by the device's clock. */
  at?: number;
  /** The account, such as `admin` or `root@10.0.0.5`. */
  by: string;
  /** Made with the account that the gateway logs in with. */
  own: boolean;
}

/** What history remembers of a client. Times are milliseconds since 1970. */
export interface ClientRecord {
  mac: string;
  name?: string;
  ip?: string;
  network?: string;
  /** The port or access point that it last hung on. */
  via?: string;
  firstSeen: number;
  /** It was there when watching began, so it may be older than `firstSeen`. */
  predates?: boolean;
  /** Undefined if it was only ever listed, never online. */
  lastSeen?: number;
}

export const WATCH_EVENTS = [
  'new_client',
  'device_down',
  'device_up',
  'wan_down',
  'wan_up',
  'rebooted',
  'upgraded',
  'config_changed',
  'finding',
] as const;
export type WatchEventKind = (typeof WATCH_EVENTS)[number];

export interface WatchEvent {
  /** Milliseconds since 1970. */
  at: number;
  controller: string;
  event: WatchEventKind;
  /** The client, uplink, access point or check that it is about. Undefined for the controller itself. */
  subject?: string;
  detail?: string;
  mac?: string;
  ip?: string;
  network?: string;
  /** Who changed the configuration. */
  by?: string;
  /** The backup that holds the changed configuration. */
  backup?: string;
}

/** What the watcher remembers, for tools that add it to a live reading. Both are empty where nothing was watched. */
export interface Memory {
  /** By controller name. */
  clients(controllers: readonly string[]): Promise<Map<string, ClientRecord[]>>;
  /** Newest first. */
  events(controllers: readonly string[], since: number): Promise<WatchEvent[]>;
}
