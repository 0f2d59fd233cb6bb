import { createCipheriv, createDecipheriv, createHmac, randomBytes, webcrypto } from 'node:crypto';
import { promisify } from 'node:util';
import { deflateRawSync, gunzip, gzip, inflateRawSync } from 'node:zlib';
import { compactDecrypt } from 'jose/jwe/compact/decrypt';
import { CompactEncrypt } from 'jose/jwe/compact/encrypt';
import { isFields, Secret } from '../model/values.ts';
import { DamagedError } from './errors.ts';

export interface KeySource {
  derive(purpose: string): Buffer;
}

const COMPRESS_FROM = 4096;
const READING_COMPRESS_FROM = 1024;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

// A secret is stored as text that starts with this mark. Other such text has it doubled, so none can pose as one.
const MARK = '\0';

function encodeValue(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (original instanceof Secret) return MARK + JSON.stringify([original.reveal(), original.shown]);
  return typeof value === 'string' && value.startsWith(MARK) ? MARK + value : value;
}

function decodeValue(_key: string, value: unknown): unknown {
  if (typeof value !== 'string' || !value.startsWith(MARK)) return value;
  if (value.startsWith(MARK, 1)) return value.slice(1);
  return new Secret(...(JSON.parse(value.slice(1)) as [string, string]));
}

function encodeSorted(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const encoded = encodeValue.call(this, key, value);
  return isFields(encoded) ? Object.fromEntries(Object.entries(encoded).sort(([a], [b]) => (a < b ? -1 : 1))) : encoded;
}

function damaged(place: string): DamagedError {
  return new DamagedError(`the stored ${place} is damaged or was altered, so it is not used.`);
}

/** Encrypts plain data, secrets included, for one place in the store. */
export class Sealer {
  readonly #key: Promise<webcrypto.CryptoKey>;
  readonly #hashKey: Buffer;
  readonly #readingKey: Buffer;

  constructor(source: KeySource) {
    this.#key = webcrypto.subtle.importKey('raw', source.derive('store'), 'AES-GCM', false, ['encrypt', 'decrypt']);
    this.#hashKey = source.derive('store-hash');
    this.#readingKey = source.derive('store-readings');
  }

  /** `place` is authenticated with the data, so a sealed value cannot be moved to another row. */
  async seal(place: string, value: unknown): Promise<string> {
    const json = Buffer.from(JSON.stringify(value, encodeValue));
    const compress = json.length >= COMPRESS_FROM;
    return new CompactEncrypt(compress ? await promisify(gzip)(json, { level: 1 }) : json)
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM', cty: compress ? 'gzip' : 'json', place })
      .encrypt(await this.#key);
  }

  async open<Value>(place: string, sealed: string): Promise<Value> {
    const opened = await compactDecrypt(sealed, await this.#key).catch(() => undefined);
    if (opened?.protectedHeader.place !== place) throw damaged(place);
    const json = opened.protectedHeader.cty === 'gzip' ? await promisify(gunzip)(opened.plaintext) : opened.plaintext;
    return JSON.parse(Buffer.from(json).toString(), decodeValue) as Value;
  }

  /**
   * The same cipher without the JWE around it, for history, where one answer opens thousands of small values.
   * A secret is stored as its placeholder.
   */
  sealReading(place: string, value: unknown): string {
    const json = Buffer.from(JSON.stringify(value));
    const compress = json.length >= READING_COMPRESS_FROM;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#readingKey, nonce).setAAD(Buffer.from(place));
    const body = [Buffer.of(Number(compress)), compress ? deflateRawSync(json, { level: 1 }) : json];
    const parts = [nonce, ...body.map((part) => cipher.update(part)), cipher.final(), cipher.getAuthTag()];
    return Buffer.concat(parts).toString('base64url');
  }

  openReading<Value>(place: string, sealed: string): Value {
    try {
      const bytes = Buffer.from(sealed, 'base64url');
      const decipher = createDecipheriv('aes-256-gcm', this.#readingKey, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      const plain = decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
      decipher.final();
      return JSON.parse((plain[0] ? inflateRawSync(plain.subarray(1)) : plain.subarray(1)).toString()) as Value;
    } catch {
      throw damaged(place);
    }
  }

  /** Keyed, so that it confirms no guess at a secret inside the value. The order of keys does not count. */
  hash(value: unknown): string {
    return createHmac('sha256', this.#hashKey).update(JSON.stringify(value, encodeSorted)).digest('base64url');
  }
}
