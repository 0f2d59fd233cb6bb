import { randomBytes } from 'node:crypto';
import type { Request, Response } from 'express';
import { LRUCache } from 'lru-cache';
import type { Provider } from 'oidc-provider';
import type { ConnectionRequest } from '../../console/visit.ts';
import type { Store } from '../../store/store.ts';
import { OAUTH_ROUTES } from '../http/addresses.ts';
import type { Refusals } from '../http/refusals.ts';
import { RateLimiter } from '../rate-limiter.ts';
import type { Services } from '../services.ts';
import { documentFetcher } from './client-documents.ts';
import { createProvider, type IssuerSettings, routeOf } from './provider.ts';

const STARTS_A_MINUTE = 60;

/** Issues tokens to the clients that an approver allows. */
export class AuthorizationServer {
  // Without a public URL the issuer is the name that a client used, and a gateway has a few.
  readonly #providers: LRUCache<string, Provider>;
  readonly #starts = new RateLimiter(STARTS_A_MINUTE);
  readonly #refusals: Refusals;

  constructor(services: Services, store: Store, refusals: Refusals) {
    const fetch = documentFetcher(store, services.log);
    this.#refusals = refusals;
    this.#providers = new LRUCache({
      max: 8,
      memoMethod: (settings) =>
        this.#audited(createProvider(services, store, JSON.parse(settings) as IssuerSettings, fetch)),
    });
  }

  async serve(request: Request, response: Response, settings: IssuerSettings): Promise<void> {
    const path = routeOf(request.path);
    const storesSomething = path === OAUTH_ROUTES.registration || path === OAUTH_ROUTES.authorization;
    const wait = storesSomething ? this.#starts.take(`${path} ${request.socket.remoteAddress}`) : 0;
    if (wait > 0) {
      const message = `More than ${STARTS_A_MINUTE} such requests in a minute. Try again in ${wait} s.`;
      this.#refusals.record(request, { reason: 'rate_limited', message, audit: { tool: 'oauth' } });
      response.status(429).set('retry-after', String(wait));
      return void response.json({ error: 'temporarily_unavailable', error_description: message });
    }
    // The library builds its URLs and cookies from these, which must not be whatever a proxy or stranger sent.
    const { protocol, host, pathname } = new URL(settings.issuer);
    Object.assign(request.headers, { 'x-forwarded-proto': protocol.slice(0, -1), 'x-forwarded-host': host });
    Object.assign(request, { originalUrl: undefined, baseUrl: pathname.replace(/\/$/, '') });
    await this.#provider(settings).callback()(request, response);
  }

  /** Undefined once its browser has gone back, or it has expired. */
  async findRequest(settings: IssuerSettings, uid: string): Promise<ConnectionRequest | undefined> {
    const provider = this.#provider(settings);
    const interaction = await provider.Interaction.find(uid);
    if (!interaction) return undefined;
    const asked = interaction.params as Record<'client_id' | 'redirect_uri' | 'resource', string>;
    const client = await provider.Client.find(asked.client_id).catch(() => undefined);
    if (!client) return undefined;
    const { result, returnTo } = interaction;
    const wayBack = (proof: string): string => `${returnTo}?proof=${proof}`;
    return {
      clientId: client.clientId,
      clientName: client.clientName,
      redirectUri: asked.redirect_uri,
      resource: [asked.resource].flat()[0]!,
      decision: result && { by: result.by as string, url: wayBack(result.proof as string) },
      async decide(by, connection) {
        const proof = randomBytes(32).toString('base64url');
        const answer = connection
          ? { login: { accountId: connection, remember: false }, consent: { grantId: connection } }
          : { error: 'access_denied', error_description: 'The approver refused.' };
        interaction.result = { ...answer, by, proof };
        await interaction.persist();
        return wayBack(proof);
      },
    };
  }

  #provider(settings: IssuerSettings): Provider {
    return this.#providers.memo(JSON.stringify(settings));
  }

  #audited(provider: Provider): Provider {
    for (const event of ['authorization.error', 'grant.error', 'registration_create.error']) {
      provider.on(
        event as 'grant.error',
        ({ req }, { error, error_description: description, error_detail: detail }) => {
          const message = `${error}: ${detail ?? description}`;
          this.#refusals.record(req as Request, { reason: 'unauthenticated', message, audit: { tool: 'oauth' } });
        },
      );
    }
    return provider;
  }
}
