import type { Request, RequestHandler } from 'express';
import type { ConnectionRequest } from '../../console/visit.ts';
import type { AuthorizationServer } from '../oauth/authorization-server.ts';
import type { IssuerSettings } from '../oauth/provider.ts';
import type { Services } from '../services.ts';
import { addressesOf } from './addresses.ts';
import type { Refusals } from './refusals.ts';

const PATHS = /^\/(?:oauth\/|\.well-known\/(?:oauth-authorization-server|openid-configuration)$)/;

/** The gateway's own authorization server, which is loaded when it is on and first asked. */
export class OauthEndpoint {
  readonly #services: Services;
  readonly #refusals: Refusals;
  #server?: AuthorizationServer;

  constructor(services: Services, refusals: Refusals) {
    this.#services = services;
    this.#refusals = refusals;
  }

  readonly handler: RequestHandler = async (request, response, next) => {
    const issuer = PATHS.test(request.path) && this.#issuer(request);
    return issuer ? (await this.#load()).serve(request, response, issuer) : next();
  };

  async findRequest(request: Request, uid: string): Promise<ConnectionRequest | undefined> {
    const issuer = this.#issuer(request);
    return issuer && (await this.#load()).findRequest(issuer, uid);
  }

  #issuer(request: Request): IssuerSettings | undefined {
    const { oauth } = this.#services.config();
    return oauth ? { ...addressesOf(this.#services, request), clientDocuments: oauth.clientDocuments } : undefined;
  }

  async #load(): Promise<AuthorizationServer> {
    const [loaded, store] = await Promise.all([import('../oauth/authorization-server.ts'), this.#services.store()]);
    return (this.#server ??= new loaded.AuthorizationServer(this.#services, store, this.#refusals));
  }
}
