import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import type { Caller } from '../../model/caller.ts';
import type { JwtSettings } from '../../model/config.ts';
import { messageOf } from '../../model/errors.ts';

export type JwtVerdict = { caller: Caller } | { problem: 'invalid' | 'no_role' | 'issuer_down'; detail: string };

const ISSUER_TIMEOUT_MS = 5_000;
const ISSUER_RETRY_MS = 5_000;
const CLOCK_TOLERANCE_S = 30;
// A token that could both ask and approve would let an agent approve its own changes, so it only asks.
const ROLES_BY_PRECEDENCE = ['write', 'approve', 'read'] as const;

const discoveryDocument = z.object({ issuer: z.string(), jwks_uri: z.url() });

async function discoverKeys(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS) });
  const document = discoveryDocument.safeParse(response.ok ? await response.json() : undefined);
  if (document.data?.issuer === issuer) return document.data.jwks_uri;
  throw new Error(`${url} does not describe this issuer; set jwt.jwks_url`);
}

function claimWords(payload: JWTPayload, name: string): string[] {
  const step = (within: unknown, key: string): unknown => (within as Record<string, unknown> | undefined)?.[key];
  const claim = payload[name] ?? name.split('.').reduce(step, payload);
  if (typeof claim === 'string') return claim.split(/[\s,]+/).filter(Boolean);
  return Array.isArray(claim) ? claim.filter((item) => typeof item === 'string') : [];
}

/** Verifies one issuer's access tokens and maps their claims to a caller. */
export class JwtVerifier {
  readonly settings: JwtSettings;
  #keys?: Promise<JWTVerifyGetKey>;

  constructor(settings: JwtSettings) {
    this.settings = settings;
  }

  async verify(token: string): Promise<JwtVerdict> {
    try {
      return this.#callerOf(await this.claimsOf(token));
    } catch (error) {
      const tokenAtFault =
        error instanceof errors.JOSEError && !/^ERR_(?:JWKS_TIMEOUT|JWKS_INVALID|JOSE_GENERIC)$/.test(error.code);
      return { problem: tokenAtFault ? 'invalid' : 'issuer_down', detail: messageOf(error) };
    }
  }

  /** Rejects unless it is a valid access token for this gateway. */
  async claimsOf(token: string): Promise<JWTPayload> {
    const { issuer, audience, algorithms } = this.settings;
    const { payload } = await jwtVerify(token, async (header, jws) => (await this.#keySet())(header, jws), {
      issuer,
      audience,
      algorithms: [...algorithms],
      requiredClaims: ['exp', 'sub'],
      clockTolerance: CLOCK_TOLERANCE_S,
    });
    return payload;
  }

  /** A person who signed in through the issuer may hold other roles too: no agent ever has these claims. */
  approverOf(claims: JWTPayload): Caller | string {
    const { issuer, signIn, roles } = this.settings;
    if (!signIn || claims.iss !== issuer) return 'Signing in through this issuer is off.';
    if (claimWords(claims, signIn.roleClaim).includes(roles.approve)) return this.#withRole(claims, 'approve');
    return `This account is no approver: its "${signIn.roleClaim}" claim does not hold ${roles.approve}.`;
  }

  #keySet(): Promise<JWTVerifyGetKey> {
    const { jwksUrl, issuer } = this.settings;
    this.#keys ??= (jwksUrl ? Promise.resolve(jwksUrl) : discoverKeys(issuer)).then(
      (url) => createRemoteJWKSet(new URL(url), { timeoutDuration: ISSUER_TIMEOUT_MS }),
      (error: unknown) => {
        // Keep the failure for a moment, so that a flood of tokens is not passed on to the issuer.
        setTimeout(() => (this.#keys = undefined), ISSUER_RETRY_MS).unref();
        throw error;
      },
    );
    return this.#keys;
  }

  #callerOf(payload: JWTPayload): JwtVerdict {
    const { roleClaim, roles } = this.settings;
    const granted = claimWords(payload, roleClaim);
    const role = ROLES_BY_PRECEDENCE.find((candidate) => granted.includes(roles[candidate]));
    if (!role)
      return { problem: 'no_role', detail: `its "${roleClaim}" claim holds neither ${roles.read} nor ${roles.write}` };
    return { caller: this.#withRole(payload, role) };
  }

  #withRole(payload: JWTPayload, role: Caller['role']): Caller {
    const { controllersClaim, controllers, pseudonyms } = this.settings;
    const scope = controllersClaim ? claimWords(payload, controllersClaim) : controllers;
    return { name: `jwt:${payload.sub}`, role, controllers: scope, pseudonyms };
  }
}
