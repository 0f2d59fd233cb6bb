import { createPrivateKey, type KeyObject } from 'node:crypto';
import { stat } from 'node:fs/promises';
import ssh2, { type ParsedKey } from 'ssh2';
import { GatewayError } from '../../../model/errors.ts';
import type { Secret } from '../../../model/values.ts';
import type { CheckStep } from '../../../model/views.ts';
import type { SshSettings } from './settings.ts';

const PKCS8 = /-----BEGIN (ENCRYPTED )?PRIVATE KEY-----/;
const OTHERS_MAY_READ = 0o044;

// Decrypting a key takes a deliberate fraction of a second, too long to repeat for each connection.
const parsedKeys = new WeakMap<Secret, ParsedKey>();

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function sshStrings(...parts: (string | Buffer)[]): Buffer {
  return Buffer.concat(parts.flatMap((part) => [uint32(part.length), Buffer.from(part)]));
}

/** ssh2 takes an Ed25519 key only in OpenSSH's own container (PROTOCOL.key), which Node cannot write. */
function inOpensshFormat(key: KeyObject): string {
  const { d = '', x = '' } = key.export({ format: 'jwk' });
  const point = Buffer.from(x, 'base64url');
  const pair = Buffer.concat([Buffer.from(d, 'base64url'), point]);
  const secret = Buffer.concat([uint32(0), uint32(0), sshStrings('ssh-ed25519', point, pair, '')]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7]).subarray(0, (8 - (secret.length % 8)) % 8);
  const container = Buffer.concat([
    Buffer.from('openssh-key-v1\0'),
    sshStrings('none', 'none', ''),
    uint32(1),
    sshStrings(sshStrings('ssh-ed25519', point), Buffer.concat([secret, padding])),
  ]);
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${container.toString('base64')}\n-----END OPENSSH PRIVATE KEY-----`;
}

function fromPkcs8(text: string, passphrase = ''): string {
  const key = createPrivateKey({ key: text, passphrase });
  if (key.asymmetricKeyType === 'ed25519') return inOpensshFormat(key);
  return key.export({ format: 'pem', type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1' }).toString();
}

function parse(text: string, passphrase: string | undefined): ParsedKey | undefined {
  try {
    const key = ssh2.utils.parseKey(PKCS8.test(text) ? fromPkcs8(text, passphrase) : text, passphrase);
    return key instanceof Error ? undefined : key;
  } catch {
    return undefined;
  }
}

function whyUnusable(text: string, key: ParsedKey | undefined, hasPassphrase: boolean): string {
  if (key || text.includes('PUBLIC KEY')) return 'is a public key. Give the private one, the file without ".pub"';
  if (text.startsWith('PuTTY')) return 'is a PuTTY key that cannot be read. Export it from PuTTYgen as an OpenSSH key';
  if (!text.includes('PRIVATE KEY')) return 'is not a private key. A path is written as { file: PATH }';
  return hasPassphrase ? 'is damaged, or its passphrase is wrong' : 'is damaged, or needs a passphrase';
}

/** The key, whichever usual format it was saved in. `at` is the entry key under which the settings stand. */
export function privateKeyOf(
  { privateKey, passphrase }: SshSettings,
  at: readonly string[] = [],
): ParsedKey | undefined {
  if (!privateKey) return undefined;
  const text = privateKey.reveal().trim();
  const key = parsedKeys.get(privateKey) ?? parse(text, passphrase?.reveal());
  if (!key?.isPrivateKey()) {
    throw new GatewayError(
      'device_auth',
      `${[...at, 'private_key'].join('.')} ${whyUnusable(text, key, passphrase !== undefined)}.`,
    );
  }
  parsedKeys.set(privateKey, key);
  return key;
}

/** For `check`: a warning for each key file that other users of this host can read. */
export async function keyFileWarnings({ keyPath, jump }: SshSettings): Promise<CheckStep[]> {
  const warnings = jump ? await keyFileWarnings(jump) : [];
  if (keyPath && process.platform !== 'win32' && (await stat(keyPath)).mode & OTHERS_MAY_READ) {
    warnings.push({
      step: 'key file',
      outcome: 'warning',
      detail: `other users of this host can read ${keyPath}`,
      remedy: `chmod 600 ${keyPath}`,
    });
  }
  return warnings;
}
