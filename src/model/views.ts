// What every vendor's devices are shown as. A field that the device does not tell is left out, never guessed.
import type { Fields } from './values.ts';

export interface Listing<Item> {
  items: Item[];
  /** What the answer leaves out, and why. */
  notes?: string[];
  /** Some items could not be read, so absence from the list proves nothing. A note says why. */
  partial?: boolean;
}

export interface DeviceStatus {
  hostname?: string;
  model?: string;
  version: string;
  uptimeSeconds?: number;
  /** Percent. */
  cpu?: number;
  /** The one-minute load average, where the device gives no percentage. */
  load?: number;
  /** Percent in use. */
  memory?: number;
  wan: { name: string; state: 'up' | 'down' | 'degraded' | 'unknown'; address?: string }[];
  /** `none`, `unknown`, or what is on offer. */
  updates: string;
  /** The switches and access points that it manages and has lost touch with. */
  offline?: string[];
  notes?: string[];
}

export interface Network {
  /** The name that people use for it. */
  name: string;
  /** The device's own handle, which rules refer to: an interface or an object id. */
  id: string;
  kind: 'lan' | 'guest' | 'wan' | 'vpn';
  vlan?: number;
  /** The device's address with its prefix length, such as `10.0.20.1/24`; IPv4 first. */
  addresses: string[];
  /** The pool, such as `10.0.20.100-10.0.20.199`. */
  dhcp?: string;
  zone?: string;
  ssids?: string[];
  disabled?: boolean;
}

/** All that one controller knows of one MAC address. */
export interface Client {
  /** As `parseMac` spells it. */
  mac: string;
  name?: string;
  /** The current IPv4 address first. */
  ips: string[];
  /** The `name` of its network. */
  network?: string;
  vlan?: number;
  /** The edge port or access point it hangs on; never an uplink. */
  via?: string;
  ssid?: string;
  /** dBm. */
  signal?: number;
  /** Seen now, in the ARP, switch or Wi-Fi tables. A lease alone does not make it so. */
  online?: boolean;
  reserved?: boolean;
  blocked?: boolean;
  /** It holds a lease of this device's DHCP server. */
  leased?: boolean;
  /** Milliseconds since 1970, by the device's own records. */
  firstSeen?: number;
  lastSeen?: number;
  /** The `via` of a client that has left. */
  lastVia?: string;
  /** The `subject` of its radio's health reading. */
  radio?: string;
  /** Of the frames sent to it over Wi-Fi. */
  retryPercent?: number;
}

/** A matcher that is left out matches anything. A `!` before a value negates it. */
export interface FirewallRule {
  id: string;
  /** The resource that holds it, for `read_resource` and `change_resources`. */
  resource: string;
  /** Where it is evaluated: a chain, an interface, a pair of zones or a rule set. */
  chain?: string;
  action: string;
  protocol?: string;
  source?: string;
  sourcePort?: string;
  destination?: string;
  destinationPort?: string;
  /** The address and port that NAT rewrites to, or the chain that is jumped to. */
  to?: string;
  /** Every other matcher or option that is set, under the vendor's names. */
  other?: Fields;
  description?: string;
  disabled?: boolean;
  /** Made by the device, or out of the API's reach. */
  readOnly?: boolean;
}

export const LOG_SOURCES = ['system', 'firewall', 'dhcp', 'dns', 'wifi', 'vpn', 'wan', 'admin', 'threats'] as const;
export type LogSource = (typeof LOG_SOURCES)[number];

export interface LogQuery {
  /** `all`, one of `LOG_SOURCES` or one of the vendor's own; the most useful by default. An unknown one is an error that lists them. */
  source?: string;
  /** A hint for fetching less. Never pass it to a device whose lines may hold secrets: the caller filters again. */
  query?: string;
  since?: Date;
}

export interface LogLine {
  /** ISO 8601, with the offset if it is known. */
  time: string;
  source: LogSource;
  /** The vendor's program, topics or category. */
  origin?: string;
  severity?: string;
  message: string;
}

export type Probe = 'ping' | 'traceroute' | 'dns' | 'route';

/** One measurement that bears on "why is this site slow?". */
export type HealthReading = { subject: string } & (
  | { kind: 'wan'; up: boolean; lossPercent?: number; latencyMs?: number }
  | { kind: 'cpu' | 'memory' | 'states'; usedPercent: number }
  | { kind: 'talker'; bytesPerSecond?: number; bytes?: number; mac?: string; ip?: string }
  | { kind: 'port'; errors: number; packets?: number; speedMbps?: number; halfDuplex?: boolean }
  | { kind: 'wifi'; retryPercent?: number; busyPercent?: number; signal?: number; mac?: string }
  | { kind: 'device'; up: boolean; isAccessPoint?: boolean }
);

/** Something that a port leads to, by a MAC table, the ARP table or a discovery protocol. */
export interface Peer {
  port?: string;
  mac?: string;
  ip?: string;
}

/** One router, switch or access point, and what it sees on its ports. */
export interface Gear {
  /** Left out for the controller's own device. */
  name?: string;
  kind: 'router' | 'switch' | 'access_point' | 'other';
  model?: string;
  macs: string[];
  /** Its local addresses. */
  ips: string[];
  up: boolean;
  /** Its lines to the internet. */
  uplinks?: string[];
  /** Where its controller says that it is plugged in: its own `port`, and the other device's MAC and port. */
  parent?: Peer & { remotePort?: string };
  /** Network gear that announces itself. It need not be plugged in directly. */
  neighbours?: (Peer & Pick<Gear, 'name' | 'kind' | 'model'>)[];
  /** Every address that it has learnt. */
  learnt: Peer[];
}

/** One step of `gatewarden check NAME` after the connection stands: the login, then each privilege. */
export interface CheckStep {
  step: string;
  outcome: 'ok' | 'warning' | 'failed';
  detail: string;
  remedy?: string;
}
