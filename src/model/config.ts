import type { Caller } from './caller.ts';
import type { Controller } from './controller.ts';
import type { Secret } from './values.ts';

export interface StaticToken {
  caller: Caller;
  /** The token's SHA-256. */
  digest: Buffer;
  expiresAt?: Date;
}

/** The console as a client of the issuer. */
export interface SignInSettings {
  clientId: string;
  clientSecret?: Secret;
  scopes: readonly string[];
  roleClaim: string;
}

export interface JwtSettings {
  issuer: string;
  audience: string;
  /** Found through the issuer's discovery document when left out. */
  jwksUrl?: string;
  algorithms: readonly string[];
  /** A claim, dotted if nested, that holds a list or words; `scope` by default. */
  roleClaim: string;
  /** The value in that claim that grants each role; `gatewarden:read` and so on by default. */
  roles: Record<Caller['role'], string>;
  /** A claim that lists controller selectors. A token that lacks it sees none. */
  controllersClaim?: string;
  /** The selectors of every such caller when no claim is named; all by default. */
  controllers: readonly string[];
  pseudonyms: boolean;
  signIn?: SignInSettings;
}

/** The part of the configuration that says who may call and which devices there are. It changes on reload. */
export interface Inventory {
  /** In the file's order. */
  controllers: readonly Controller[];
  tokens: readonly StaticToken[];
  jwt?: JwtSettings;
  /** Every secret that the configuration holds, so that none can leave. */
  secrets: readonly Secret[];
}
