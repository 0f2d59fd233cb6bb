import type { Fault } from '../../shared/faults.ts';
import { digest, uuidOf } from '../json.ts';
import { DEFAULT_QUIRKS, versionOf, type Quirks, type UnifiOptions } from '../options.ts';
import { Refusal } from '../routing.ts';

type SecretForm = 'password' | 'hex' | 'key' | 'digits';

/** What all sites of one console share. */
export class Platform {
  version: string;
  bootedAt = Date.now() - 12 * 86_400_000;
  isDown = false;
  readonly standalone: boolean;
  readonly quirks: Quirks;
  readonly secrets: string[] = [];
  /** The fault that hits the request being handled. */
  fault: Fault | undefined;
  readonly #seed: string;
  #ids = 0;

  constructor(options: UnifiOptions) {
    this.version = versionOf(options.release);
    this.standalone = options.standalone ?? false;
    const { provisionMs = DEFAULT_QUIRKS.provisionMs } = options;
    this.quirks = { ...DEFAULT_QUIRKS, provisionMs, ...options.quirks };
    this.#seed = digest(`unifi ${options.site ?? 1}`).slice(0, 8);
  }

  since(version: string): boolean {
    return this.version.localeCompare(version, 'en', { numeric: true }) >= 0;
  }

  objectId(): string {
    return `67a0c3d1${this.#seed}${(++this.#ids).toString(16).padStart(8, '0')}`;
  }

  /** An id for a Network object; from Network 11 these are UUIDs. */
  newId(): string {
    return this.since('11') ? uuidOf(this.objectId()) : this.objectId();
  }

  /** A sample secret, the same at every start, and noted for leak tests. */
  secret(label: string, form: SecretForm = 'password'): string {
    const seed = `${this.#seed} ${label}`;
    const secret = {
      password: digest(seed, 'base64url').replace(/[-_]/g, 'x').slice(0, 32),
      hex: digest(seed).slice(0, 32),
      key: digest(seed, 'base64'),
      digits: digest(seed).replace(/\D/g, '').slice(0, 10),
    }[form];
    if (!this.secrets.includes(secret)) this.secrets.push(secret);
    return secret;
  }

  /** Plays the `error` fault, which each API then words in its own way. */
  refuseIfFaulty(isWrite: boolean): void {
    if (this.fault?.kind !== 'error') return;
    throw isWrite ? new Refusal(400, 'api.err.Invalid') : new Refusal(500, 'api.err.ServerError');
  }

  /** Whether the current write is to be acknowledged and then forgotten. */
  get ignoresWrite(): boolean {
    return this.fault?.kind === 'ignore_field' && this.fault.field === undefined;
  }
}
