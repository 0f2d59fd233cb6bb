// Loaded at start-up, so nothing here may import ssh2.
import { z } from 'zod';
import type { Secret } from '../../../model/values.ts';
import type { Endpoint, HostKeyTrust, SettingKinds } from '../../../model/vendor.ts';
import { type Destination, dial } from '../route/dial.ts';
import { hostAndPort, type Route, routeOf, via } from '../route/route.ts';

/** Offered after the defaults, for servers that know nothing newer. */
export type SshAlgorithms = Partial<Record<'kex' | 'host_key' | 'cipher' | 'mac', string[]>>;

export interface SshSettings extends Route {
  host: string;
  port: number;
  username: string;
  password?: Secret;
  privateKey?: Secret;
  /** The file that the key was read from. */
  keyPath?: string;
  passphrase?: Secret;
  /** Offer the keys of the agent at `SSH_AUTH_SOCK`. */
  agent?: boolean;
  hostKey: HostKeyTrust;
  algorithms?: SshAlgorithms;
}

export interface SshTarget {
  settings: SshSettings;
  /** For the remedy in messages. */
  controller: string;
  /** The entry key under which the settings stand, such as `['ssh']`; the entry itself by default. */
  at?: readonly string[];
  isJump?: boolean;
  afresh?: Destination['afresh'];
}

interface LoginEntry {
  host?: { host: string; port?: number };
  port?: number;
  username?: string;
  password?: Secret;
  private_key?: { key: Secret; path?: string };
  passphrase?: Secret;
  agent?: boolean;
  host_key: HostKeyTrust;
  algorithms?: SshAlgorithms;
}

export interface SshEntry extends LoginEntry, Route {}

type Shape<Entry> = { [Key in keyof Entry]-?: z.ZodType<Entry[Key]> };

export const NEEDS_CREDENTIAL = 'needs private_key, password or agent: true';

export function hasCredential(entry: LoginEntry): boolean {
  return Boolean(entry.private_key ?? entry.password ?? entry.agent);
}

function loginShape(kinds: SettingKinds): Shape<Omit<LoginEntry, 'host' | 'username'>> {
  const names = z.array(z.string().trim().min(1)).optional();
  return {
    port: kinds.port.optional().describe('The SSH port; 22 by default.'),
    password: kinds.secret.optional().describe('The password, if no key is used.'),
    private_key: kinds.keyFile.optional().describe('The private key: OpenSSH, PEM, PKCS#8 or PuTTY 2 format.'),
    passphrase: kinds.secret.optional().describe('The passphrase of the private key.'),
    agent: kinds.flag.optional().describe('Log in with the keys of the SSH agent at SSH_AUTH_SOCK.'),
    host_key: kinds.hostKey.describe('How the SSH host key is verified.'),
    algorithms: z
      .strictObject({ kex: names, host_key: names, cipher: names, mac: names })
      .optional()
      .describe('Older algorithms to offer after the defaults, such as kex: [diffie-hellman-group14-sha1].'),
  };
}

/** The keys that say how a device is reached, the same for every vendor. */
export function routeShape(kinds: SettingKinds): Shape<Route> {
  const jump = z
    .strictObject({
      host: kinds.host.describe('The name or address of the jump host.'),
      username: kinds.text.describe('The account on the jump host.'),
      ...loginShape(kinds),
    })
    .refine(hasCredential, NEEDS_CREDENTIAL)
    .transform((entry) => toSshSettings(entry, entry.host.host, entry.username));
  return {
    proxy: kinds.proxy
      .optional()
      .describe('A SOCKS5 or HTTP proxy through which the device, or its jump host, is reached: socks5://HOST:PORT.'),
    jump: jump.optional().describe('An SSH server through which the device is reached.'),
  };
}

/** Every key of an SSH login but `host` and `username`, whose defaults are the vendor's business. */
export function sshShape(kinds: SettingKinds): Shape<Omit<SshEntry, 'host' | 'username'>> {
  return { ...loginShape(kinds), ...routeShape(kinds) };
}

export function toSshSettings(entry: SshEntry, host: string, username: string): SshSettings {
  return {
    host,
    port: entry.port ?? entry.host?.port ?? 22,
    username,
    password: entry.password,
    privateKey: entry.private_key?.key,
    keyPath: entry.private_key?.path,
    passphrase: entry.passphrase,
    agent: entry.agent,
    hostKey: entry.host_key,
    algorithms: entry.algorithms,
    ...routeOf(entry),
  };
}

export function sshAddress(settings: SshSettings): string {
  return `ssh://${hostAndPort(settings)}${via(settings)}`;
}

export function sshDestination({ settings, controller, isJump, afresh }: SshTarget): Destination {
  const { host, port } = settings;
  const name = `${isJump ? 'the jump host ' : ''}${hostAndPort(settings)}`;
  const advice = `Check the address, and that ${isJump ? 'it' : 'the device'} serves SSH to the gateway.`;
  return { host, port, route: settings, name, advice, controller, afresh };
}

/** What an endpoint has from where it is and how it is reached. */
export function placeOf(destination: Destination): Pick<Endpoint, 'host' | 'port' | 'via' | 'proxy' | 'reach'> {
  const { host, port, route } = destination;
  return {
    host,
    port,
    via: route.jump && sshEndpoint(route.jump, route.jump.at ?? ['jump'], true),
    proxy: route.proxy && { host: route.proxy.host, port: route.proxy.port },
    reach: async (signal) => (await dial(destination, signal)).close(),
  };
}

export function sshEndpoint(settings: SshSettings, at: readonly string[] = [], isJump = false): Endpoint {
  const target = { settings, controller: 'NAME', at, isJump };
  return {
    protocol: 'ssh',
    ...placeOf(sshDestination(target)),
    pinKey: [...at, 'host_key', 'fingerprint'],
    pinned: settings.hostKey.fingerprint,
    trust: settings.hostKey,
    async fingerprint(signal) {
      const { shownFingerprint } = await import('./connect.ts');
      return shownFingerprint(target, signal);
    },
  };
}
