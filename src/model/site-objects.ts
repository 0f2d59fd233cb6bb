// The things that people mean, with the same fields on every vendor. Names are resolved and defaults chosen.
import type { RuleIntent, Party, PortRange, Transport } from './flows.ts';
import type { Schedule } from './schedule.ts';
import type { Secret } from './values.ts';
import type { Client, Network } from './views.ts';

/** A local network. A device that only switches or serves Wi-Fi holds just its name and VLAN. */
export interface LocalNetwork {
  name: string;
  /** Missing for an untagged one. */
  vlan?: number;
  /** The router's IPv4 address with its prefix length, such as `10.0.50.1/24`. */
  gateway?: string;
  dhcp?: { first: string; last: string };
  /** The resolvers that DHCP hands out; none stands for the router itself. */
  dns: string[];
  /** It reaches the internet and the router's DHCP and DNS, but no local network and no management. */
  isolated: boolean;
  /** Isolated, and its Wi-Fi clients are kept apart. */
  guest: boolean;
  /** It gets a prefix from the uplink's delegation, and advertises it. */
  ipv6: boolean;
  /** The router repeats mDNS between it and the other networks that have this. */
  mdns: boolean;
}

export const BANDS = ['2.4', '5', '6'] as const;
export const WIFI_SECURITY = ['open', 'wpa2', 'wpa2_wpa3', 'wpa3'] as const;

export interface Wifi {
  ssid: string;
  /** With `kind: 'guest'`, its clients are kept apart. */
  network?: Network;
  security: (typeof WIFI_SECURITY)[number];
  /** Never read. Missing in an update, it stays. */
  passphrase?: Secret;
  /** None stands for all that the device has. */
  bands: (typeof BANDS)[number][];
  hidden: boolean;
  enabled: boolean;
}

/** It can only be updated. */
export interface SwitchPort {
  /** The switch, where the controller manages several. */
  device?: string;
  name: string;
  /** Untagged. */
  network?: Network;
  tagged: Network[] | 'all';
  /** Missing where the port gives no power. */
  poe?: boolean;
  enabled: boolean;
}

export interface Reservation {
  mac: string;
  ip: string;
  network?: Network;
  name?: string;
}

export const RECORD_TYPES = ['A', 'AAAA', 'CNAME', 'MX', 'TXT'] as const;

export interface DnsRecord {
  /** Lower case. A new one without a dot lies in the device's own domain. */
  name: string;
  type: (typeof RECORD_TYPES)[number];
  /** For MX, the preference, a space and the host. */
  value: string;
}

/** It has `addresses` or `ports`. */
export interface Group {
  name: string;
  addresses?: string[];
  ports?: PortRange[];
}

/** One rule, however many rows its families, protocols or zones take. */
export interface Rule extends Omit<RuleIntent, 'replies' | 'translated'> {
  description: string;
  /** The name of a group of ports, in place of `ports`. */
  portGroup?: string;
  schedule?: Schedule;
  log: boolean;
  enabled: boolean;
}

/** With the rule that admits it. A new one also works from inside, at the uplink's address. */
export interface Forward {
  protocol: Transport;
  wanPort: PortRange;
  /** An IPv4 address. */
  to: string;
  network?: Network;
  port: PortRange;
  /** Who may use it: `internet`, `addresses` or a `group`. */
  from: Party;
  enabled: boolean;
}

/** With its subdomains; for everyone without a network. */
export interface DomainBlock {
  domain: string;
  network?: Network;
}

/** Writing it also ends the client's open connections. As read, `client` may have only its `mac`. */
export interface ClientBlock {
  client: Client;
  /** Always, without one. */
  schedule?: Schedule;
}

/** For a `client` or a `network`, in bits a second. */
export interface SpeedLimit {
  client?: Client;
  network?: Network;
  down?: number;
  up?: number;
}

/** A WireGuard interface. The core adds the rule for its port where the device does not open that by itself. */
interface Tunnel {
  name: string;
  port: number;
  /** The device's address in it, with its prefix length. */
  gateway: string;
  publicKey: string;
  /** Never read; a new one has it. */
  privateKey?: Secret;
}

export interface VpnServer extends Tunnel {
  /** As read: the address at which the device answers its peers' DNS queries, if it does and the rules let them. */
  resolver?: string;
  /** As read: the device has no preshared keys. */
  lacksPresharedKeys?: boolean;
}

/** What it reaches is a matter of rules, which the core makes. */
export interface VpnPeer {
  name: string;
  /** The name of its `VpnServer`. */
  server: string;
  /** Without a prefix length. */
  address: string;
  publicKey: string;
  /** Never read. */
  presharedKey?: Secret;
}

/** One end of a site-to-site tunnel, with its routes, and kept out of source NAT. The core makes its rules. */
export interface Link extends Tunnel {
  peer: {
    publicKey: string;
    /** Its address in the tunnel, without a prefix length. */
    address: string;
    /** Where to dial it; missing where it dials this end. */
    endpoint?: { host: string; port: number };
    /** What lies behind it. */
    subnets: string[];
  };
}

/** It can only be updated. A field that the device cannot hold is missing as read, and `unsupported` to write. */
export interface Settings {
  /** Upstream; none stands for those of the uplink, or for recursion. */
  dnsServers?: string[];
  ntpServers?: string[];
  /** Over UDP. */
  syslog?: { host: string; port: number }[];
  /** Version 2c, read-only. */
  snmp?: boolean;
  /** Never read. It comes with a change that turns `snmp` on. */
  snmpCommunity?: Secret;
  /** Such as `Europe/Berlin`. */
  timeZone?: string;
  domain?: string;
}

export interface SiteObjects {
  network: LocalNetwork;
  wifi: Wifi;
  port: SwitchPort;
  reservation: Reservation;
  dns_record: DnsRecord;
  group: Group;
  rule: Rule;
  forward: Forward;
  domain_block: DomainBlock;
  client_block: ClientBlock;
  speed_limit: SpeedLimit;
  vpn_server: VpnServer;
  vpn_peer: VpnPeer;
  link: Link;
  settings: Settings;
}

export type KindName = keyof SiteObjects;

export function isSiteResource(resource: string): boolean {
  return /^\s*site\./i.test(resource);
}

/** The resource that stands for all objects of a site at once. */
export function isSiteFile(resource: string): boolean {
  return /^\s*site\.file\s*$/i.test(resource);
}
