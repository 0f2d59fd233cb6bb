import { createHash, createHmac } from 'node:crypto';
import { sshDestination, type SshSettings, type SshTarget } from './settings.ts';

interface KnownKey {
  type: string;
  key: Buffer;
  revoked: boolean;
}

export function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=$/, '')}`;
}

function matchesPattern(pattern: string, name: string): boolean {
  const expression = pattern
    .replaceAll(/[\\^$.+()[\]{}|]/g, String.raw`\$&`)
    .replaceAll(/\*+/g, '.*')
    .replaceAll('?', '.');
  return new RegExp(`^${expression}$`, 'i').test(name);
}

function namesHost(hosts: string, name: string): boolean {
  if (hosts.startsWith('|1|')) {
    const [salt = '', hash] = hosts.slice('|1|'.length).split('|');
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  }
  const matching = hosts.split(',').filter((pattern) => matchesPattern(pattern.replace(/^!/, ''), name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** The lines of a `known_hosts` file that speak of this host, by the rules of sshd(8). */
function knownKeys({ host, port, hostKey }: SshSettings): KnownKey[] {
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  return (hostKey.knownHosts ?? '').split('\n').flatMap((line) => {
    const words = line.trim().split(/\s+/);
    const marker = words[0]?.startsWith('@') ? words.shift() : undefined;
    const [hosts = '', type, key] = words;
    if (!type || !key || hosts.startsWith('#') || (marker && marker !== '@revoked')) return [];
    return namesHost(hosts, name) ? [{ type, key: Buffer.from(key, 'base64'), revoked: Boolean(marker) }] : [];
  });
}

/** The key types on file, to be asked for first: a server with several keys shows only one. */
export function knownKeyTypes(settings: SshSettings): string[] {
  return knownKeys(settings).flatMap(({ type, revoked }) => (revoked ? [] : [type]));
}

/** Why this key must be refused; undefined if it is the trusted one. */
export function objection(target: SshTarget, key: Buffer): string | undefined {
  const { settings, controller, at = [], isJump } = target;
  const subject = `the SSH host key of ${sshDestination(target).name}`;
  const shown = fingerprintOf(key);
  const setting = [...at, 'host_key', 'fingerprint'].join('.');
  const remedy = `If that is ${isJump ? 'its' : "the device's"} own, run "gatewarden trust ${controller}" or set ${setting}: "${shown}".`;
  const known = knownKeys(settings);
  const same = known.filter((entry) => entry.key.equals(key));
  if (same.some((entry) => entry.revoked)) return `${subject} (${shown}) is marked @revoked in known_hosts.`;

  const pinned = settings.hostKey.fingerprint;
  if (pinned === shown || (!pinned && same.length > 0)) return undefined;
  if (pinned) return `${subject} has changed: it shows ${shown}, not the pinned ${pinned}. ${remedy}`;
  if (known.some((entry) => !entry.revoked)) {
    return `${subject} has changed: it shows ${shown}, not the key in known_hosts. ${remedy}`;
  }
  return `${subject} is not trusted yet. Its fingerprint is ${shown}. ${remedy}`;
}
