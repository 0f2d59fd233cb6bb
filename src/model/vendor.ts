import type { z } from 'zod';
import type { Call } from './call.ts';
import type { Controller } from './controller.ts';
import type { Driver } from './driver.ts';
import type { Secret } from './values.ts';
import type { Listing } from './views.ts';

/** How a TLS certificate is verified. With nothing set, by the system's trust. */
export interface TlsTrust {
  /** The certificate's SHA-256, as `SHA256:AB:CD:…`. */
  fingerprint?: string;
  /** The text of `ca_file`. */
  ca?: string;
  insecure?: boolean;
}

/** How an SSH host key is verified. With nothing set, every key is refused, showing its fingerprint. */
export interface HostKeyTrust {
  /** As OpenSSH prints it: `SHA256:` and unpadded base64. */
  fingerprint?: string;
  /** The text of the `known_hosts` file. */
  knownHosts?: string;
}

export interface ProxySettings {
  protocol: 'socks5' | 'http';
  host: string;
  port: number;
  username?: string;
  password?: Secret;
}

/** The kinds of setting that vendors share. They read the environment and files, relative to the config file. */
export interface SettingKinds {
  /** `{env}`, `{file}` or a literal. */
  secret: z.ZodType<Secret>;
  /** A secret that also tells the absolute path it was read from, if any. */
  keyFile: z.ZodType<{ key: Secret; path?: string }>;
  /** Text that is no secret, given in the same three ways. */
  text: z.ZodType<string>;
  /** Typed with or without scheme, port or trailing slash; gives an `https://` origin. */
  url: z.ZodType<string>;
  /** The same, for an address whose path may matter. */
  typedUrl: z.ZodType<{ origin: string; typed: string }>;
  /** A name or address, typed with or without `ssh://`, brackets or a port. */
  host: z.ZodType<{ host: string; port?: number }>;
  port: z.ZodType<number>;
  /** A URL given like a secret, or a map with its login apart. `false` gives none, in spite of `defaults`. */
  proxy: z.ZodType<ProxySettings | undefined>;
  /** `true`, `yes`, `on`, `1` and their opposites. */
  flag: z.ZodType<boolean>;
  /** Such as `20s`; gives milliseconds. */
  duration: z.ZodType<number>;
  /** May be left out. */
  tls: z.ZodType<TlsTrust>;
  /** May be left out. */
  hostKey: z.ZodType<HostKeyTrust>;
}

/** A socket of a device whose identity can be pinned. */
export interface Endpoint {
  protocol: 'tls' | 'ssh';
  host: string;
  port: number;
  /** Where its pin stands in the controller's entry, such as `['tls', 'fingerprint']`. */
  pinKey: readonly string[];
  pinned?: string;
  /** All that its identity is verified by, the pin included. */
  trust?: TlsTrust & HostKeyTrust;
  /** The jump host behind which it lies. Only that one can be resolved and dialled, and it must be trusted first. */
  via?: Endpoint;
  /** The proxy behind which it lies. Only that one can be resolved and dialled. */
  proxy?: { host: string; port: number };
  /** It is the vendor's relay, which the device itself dials under these domains. */
  relayDomains?: readonly string[];
  /** Opens a TCP connection along the route, and closes it. A failure names the hop. */
  reach(signal: AbortSignal): Promise<void>;
  /** Whether the system's authorities, or those of `ca_file`, vouch for its certificate. Nothing is sent. */
  hasAuthority?(signal: AbortSignal): Promise<boolean>;
  /** Connects, sends no credential, and gives the fingerprint that the device shows. */
  fingerprint(signal: AbortSignal): Promise<string>;
}

/** A credential that `gatewarden add` asks for. */
export interface CredentialPrompt {
  key: string;
  label: string;
  secret: boolean;
  optional?: boolean;
}

/** One of several sites that an address and its credentials reach. */
export interface FoundSite {
  /** What its owner calls it. */
  label: string;
  /** The entry keys that single it out. */
  keys: Record<string, string>;
}

/** A kind of device. Its module is loaded at start-up, so it stays light and loads the driver on demand. */
export interface Vendor<Settings = unknown> {
  /** The value of `type`. */
  readonly type: string;
  /** The product's name, for messages. */
  readonly label: string;
  /** A strict schema of an entry's own keys, each described; the keys that all controllers share are not among them. */
  schema(kinds: SettingKinds): z.ZodType<Settings>;
  /** For running without a file: variables, `TYPE_HOST` first, and the entry key that each one fills. */
  readonly environment: Readonly<Record<string, readonly string[]>>;
  /** Other words for it in an inventory, in lower case: its maker, and its lines of hardware. */
  readonly aliases?: readonly string[];
  readonly credentials: readonly CredentialPrompt[];
  /** The keys of a new entry that say where the device is, from the address given to `gatewarden add`. */
  entryFor(address: string): Record<string, unknown>;
  /** Names the device itself and the route to it, without secrets. Plans, locks and backups are bound to it. */
  address(settings: Settings): string;
  /** The main one first. */
  endpoints(settings: Settings): Endpoint[];
  /** The escape hatches it has. */
  readonly hatches: Controller['allow'];
  /** Whether `run_command` can prove that a command only reads, and so serves readers too. */
  readonly hasReadCommands: boolean;
  /** By resource, the fields that name a host, beyond the one name that `clients` gives each. Pseudonyms hide them. */
  readonly hostNames?: Readonly<Record<string, readonly string[]>>;
  /** Every site that the entry's address and credentials reach, for `gatewarden add`. Notes tell of those left out. */
  sites?(controller: Controller<Settings>, call: Call): Promise<Listing<FoundSite>>;
  /** Makes no connection yet. */
  open(controller: Controller<Settings>): Promise<Driver>;
}
