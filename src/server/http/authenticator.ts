import { timingSafeEqual } from 'node:crypto';
import type { Request } from 'express';
import { tokenDigest } from '../../config/tokens.ts';
import type { Caller } from '../../model/caller.ts';
import type { JwtSettings, StaticToken } from '../../model/config.ts';
import type { Services } from '../services.ts';
import { addressesOf, SCOPE } from './addresses.ts';
import type { JwtVerifier } from './jwt.ts';
import type { Refusal } from './refusals.ts';

export const RESOURCE_METADATA_PATH = '/.well-known/oauth-protected-resource';

const ISSUED_TOKEN = /^[\w-]{43}$/;

export type Authentication = { caller: Caller; by: 'token' | 'jwt' | 'oauth' } | { refusal: Refusal };

/** Says who a bearer token belongs to. A wrong token locks nobody out. */
export class Authenticator {
  readonly #services: Services;
  #verifier?: JwtVerifier;

  constructor(services: Services) {
    this.#services = services;
  }

  async authenticate(request: Request): Promise<Authentication> {
    const token = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1];
    if (token === undefined) return this.#unauthenticated(request, 'Send a bearer token in the Authorization header.');
    return this.identify(request, token);
  }

  /** Also for a token that came another way than in the header. */
  async identify(request: Request, token: string): Promise<Authentication> {
    const { tokens, jwt, oauth } = this.#services.config();
    const known = findToken(tokens, token);
    if (known?.expiresAt && known.expiresAt <= new Date()) {
      const message = `The token has expired. The operator makes a new one with "gatewarden token".`;
      return this.#unauthenticated(request, message, 'invalid_token');
    }
    if (known) return { caller: known.caller, by: 'token' };
    if (jwt && token.split('.').length === 3) return this.#byJwt(request, jwt, token);
    if (oauth && ISSUED_TOKEN.test(token)) return this.#byConnection(request, token);
    return this.#unauthenticated(request, 'The token is not valid.', 'invalid_token');
  }

  async jwtVerifier(settings: JwtSettings): Promise<JwtVerifier> {
    const { JwtVerifier } = await import('./jwt.ts');
    if (this.#verifier?.settings !== settings) this.#verifier = new JwtVerifier(settings);
    return this.#verifier;
  }

  /** Names the metadata only when there is an issuer, or clients would start an OAuth flow that cannot end. */
  challenge(request: Request, error?: string, scopes?: string[]): Record<string, string> {
    const { jwt, oauth } = this.#services.config();
    const parameters = {
      realm: 'gatewarden',
      error,
      scope: scopes?.join(' ') ?? (oauth && SCOPE),
      resource_metadata:
        (jwt ?? oauth) && `${addressesOf(this.#services, request).issuer}${RESOURCE_METADATA_PATH}/mcp`,
    };
    const listed = Object.entries(parameters).flatMap(([name, value]) =>
      value ? `${name}=${JSON.stringify(value)}` : [],
    );
    return { 'www-authenticate': `Bearer ${listed.join(', ')}` };
  }

  insufficientScope(request: Request, message: string, scopes: string[]): Refusal {
    return {
      status: 403,
      reason: 'forbidden',
      message,
      headers: this.challenge(request, 'insufficient_scope', scopes),
    };
  }

  #unauthenticated(request: Request, message: string, error?: string): Authentication {
    return { refusal: { status: 401, reason: 'unauthenticated', message, headers: this.challenge(request, error) } };
  }

  async #byConnection(request: Request, token: string): Promise<Authentication> {
    const { Connections } = await import('../../store/oauth-connections.ts');
    const connections = new Connections(await this.#services.store());
    const caller = await connections.callerOf(token, addressesOf(this.#services, request).resource);
    if (caller) return { caller, by: 'oauth' };
    return this.#unauthenticated(request, 'The token is not valid, has expired or was revoked.', 'invalid_token');
  }

  async #byJwt(request: Request, settings: JwtSettings, token: string): Promise<Authentication> {
    const verdict = await (await this.jwtVerifier(settings)).verify(token);
    if ('caller' in verdict) return { caller: verdict.caller, by: 'jwt' };
    switch (verdict.problem) {
      case 'invalid':
        return this.#unauthenticated(request, `The token is not valid: ${verdict.detail}.`, 'invalid_token');
      case 'no_role':
        return {
          refusal: this.insufficientScope(request, `The token has no role: ${verdict.detail}.`, [settings.roles.read]),
        };
      case 'issuer_down':
        return {
          refusal: {
            status: 503,
            reason: 'unauthenticated',
            message: `The issuer's keys cannot be fetched: ${verdict.detail}.`,
          },
        };
    }
  }
}

// Compares with every token, so that the time taken tells nothing.
function findToken(tokens: readonly StaticToken[], presented: string): StaticToken | undefined {
  const digest = tokenDigest(presented);
  return tokens.filter((token) => timingSafeEqual(token.digest, digest))[0];
}
