import type { RequestHandler } from 'express';
import type { Services } from '../services.ts';
import { addressesOf } from './addresses.ts';
import type { Authenticator } from './authenticator.ts';
import type { OauthEndpoint } from './oauth-endpoint.ts';
import type { Refusals } from './refusals.ts';

/** `/console`, which is loaded when someone first opens it. */
export function consoleEndpoint(
  services: Services,
  authenticator: Authenticator,
  oauth: OauthEndpoint,
  refusals: Refusals,
): RequestHandler {
  let pages: Promise<RequestHandler> | undefined;
  const load = async (): Promise<RequestHandler> => {
    const { createConsole } = await import('../../console/console.ts');
    return createConsole(services, {
      async identify(request, token) {
        const authentication = await authenticator.identify(request, token);
        return 'caller' in authentication ? authentication.caller : authentication.refusal.message;
      },
      issuer: (settings) => authenticator.jwtVerifier(settings),
      consoleUrl: (request) => addressesOf(services, request).consoleUrl,
      connectionRequest: (request, uid) => oauth.findRequest(request, uid),
      refuse: (request, reason, message, caller) =>
        refusals.record(request, { reason, message, audit: { tool: 'console', caller } }),
    });
  };
  return async (request, response, next) => (await (pages ??= load()))(request, response, next);
}
