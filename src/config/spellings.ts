// Reads values as people type them. A refusal never repeats the value, which may be a secret in the wrong place.
import { isIPv4, isIPv6 } from 'node:net';
import { parseDuration } from '../model/duration.ts';
import type { ProxySettings } from '../model/vendor.ts';
import { ConfigError } from './errors.ts';

export function parseFlag(text: string): boolean {
  if (/^(?:true|yes|on|1)$/i.test(text)) return true;
  if (/^(?:false|no|off|0)$/i.test(text)) return false;
  throw new ConfigError('must be true or false.');
}

export function parseWholeNumber(text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new ConfigError(`must be a whole number from ${least} to ${most}.`);
}

export function parsePort(text: string): number {
  return parseWholeNumber(text, 1, 65535);
}

export function parseMilliseconds(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds !== undefined) return milliseconds;
  throw new ConfigError('must be a time with its unit, such as 500ms, 20s, 5m, 2h or 30d.');
}

function parseAddress(text: string, scheme: string, example: string): URL {
  const typed = isIPv6(text) ? `[${text}]` : text;
  const whole = typed.includes('://') ? typed : `${scheme}://${typed}`;
  if (!URL.canParse(whole) || /\s/.test(whole) || !new URL(whole).hostname) {
    throw new ConfigError(`must be an address such as ${example}.`);
  }
  const url = new URL(whole);
  if (url.username || url.password)
    throw new ConfigError('must not hold a user name or password: they have keys of their own.');
  // The URL parser reads 010.0.0.1 as 8.0.0.1 and 192.168.1 as 192.168.0.1, and credentials would go there.
  const [, host = ''] = /:\/\/([^:/?#]*)/.exec(whole) ?? [];
  if ((isIPv4(url.hostname) || /^[\d.]+$/.test(host)) && !isIPv4(host)) {
    throw new ConfigError('is ambiguous: write an IPv4 address as four numbers without leading zeros.');
  }
  return url;
}

/** A device's `https://` origin. A path, as copied from the browser, is dropped. */
export function parseOrigin(text: string): string {
  const url = parseAddress(text, 'https', 'https://192.168.1.1 or fw.example.net:8443');
  if (url.protocol !== 'https:') throw new ConfigError('must use https://, because credentials are sent to it.');
  return url.origin;
}

/** An `http://` or `https://` address with its path, without a trailing slash. */
export function parseWebUrl(text: string): string {
  if (!/^https?:\/\//i.test(text)) throw new ConfigError('must start with https:// or http://.');
  const url = parseAddress(text, 'https', 'https://gateway.example.net');
  return url.origin + url.pathname.replace(/\/$/, '');
}

function bareHost({ hostname }: URL): string {
  return hostname.toLowerCase().replace(/^\[|\]$/g, '');
}

export function parseHost(text: string): { host: string; port?: number } {
  const url = parseAddress(text, 'ssh', '192.168.1.2 or router.example.net:2222');
  if (url.protocol !== 'ssh:' || url.pathname.length > 1) {
    throw new ConfigError(
      'must be the name or address to reach by SSH, such as 192.168.1.2 or router.example.net:2222.',
    );
  }
  const host = bareHost(url);
  return url.port ? { host, port: parsePort(url.port) } : { host };
}

const PROXY_PROTOCOLS: Record<string, ProxySettings['protocol']> = {
  'socks5:': 'socks5',
  'socks5h:': 'socks5',
  'socks:': 'socks5',
  'http:': 'http',
};

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new ConfigError('has a % in its login that starts no escape. Write it as %25.');
  }
}

/** As curl takes it, login included. */
export function parseProxy(text: string): Omit<ProxySettings, 'password'> & { password?: string } {
  const example = 'socks5://127.0.0.1:1055 or http://proxy.example.net:3128';
  const [scheme = '', ...rest] = text.split('://');
  const protocol = PROXY_PROTOCOLS[`${scheme.toLowerCase()}:`];
  if (!protocol) throw new ConfigError(`must be a SOCKS5 or HTTP proxy, such as ${example}.`);
  const place = rest.join('://');
  const at = place.lastIndexOf('@');
  // Under a scheme without a default port, the parser keeps a typed port 80.
  const url = parseAddress(`proxy://${place.slice(at + 1)}`, 'proxy', example);
  if (url.pathname.length > 1 || url.search || url.hash) throw new ConfigError(`must have no path, as in ${example}.`);
  if (!url.port && protocol === 'http') throw new ConfigError(`needs its port, as in ${example}.`);
  const proxy = { protocol, host: bareHost(url), port: parsePort(url.port || '1080') };
  if (at === -1) return proxy;
  const [username = '', ...password] = place.slice(0, at).split(':').map(percentDecoded);
  return { ...proxy, username, password: password.join(':') || undefined };
}

/** Takes hex with or without separators, base64, and the lines that openssl and `ssh-keygen -l` print. */
function parseSha256(text: string): Buffer {
  const labelled = text.replace(/^(?:\d+ )?sha-?256(?: fingerprint)?(?:\s*[:=]\s*|\s+|\/\/?)/i, '');
  const hex = labelled.replaceAll(/[\s:-]/g, '');
  if (/^[\da-f]{64}$/i.test(hex)) return Buffer.from(hex, 'hex');
  const base64 = /^[\w+/-]{43}=?(?=$|\s)/.exec(labelled)?.[0];
  if (base64) return Buffer.from(base64, 'base64');
  const weak = /^(?:\d+ )?(?:md5|sha-?1)/i.test(text) || /^(?:[\da-f]{32}|[\da-f]{40})$/i.test(hex);
  const fault = weak ? 'is an MD5 or SHA-1 fingerprint, and SHA-256 is needed' : 'is not a SHA-256 fingerprint';
  throw new ConfigError(`${fault}. Leave it out, and "gatewarden trust" shows the device's.`);
}

export function parseTlsFingerprint(text: string): string {
  return `SHA256:${parseSha256(text)
    .toString('hex')
    .toUpperCase()
    .replaceAll(/..(?!$)/g, '$&:')}`;
}

export function parseSshFingerprint(text: string): string {
  return `SHA256:${parseSha256(text).toString('base64').replace('=', '')}`;
}

/** The items of `a, b` or `a b`. */
export function parseList(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}
