import { createPrivateKey, createPublicKey } from 'node:crypto';

const KEY_BYTES = 32;
/** What stands before an X25519 key in PKCS #8. */
const PKCS8_HEAD = Buffer.from('302e020100300506032b656e04220420', 'hex');

/** Both in base64. Undefined for what is no key. */
export function publicKeyOf(privateKey: string): string | undefined {
  const secret = Buffer.from(privateKey, 'base64');
  if (secret.length !== KEY_BYTES) return undefined;
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_HEAD, secret]), format: 'der', type: 'pkcs8' });
  return createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-KEY_BYTES).toString('base64');
}

/** WireGuard gives up a session that had no handshake for three minutes. */
export function isLiveHandshake(ageSeconds: number | undefined): boolean {
  return ageSeconds !== undefined && ageSeconds <= 180;
}
