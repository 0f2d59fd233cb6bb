import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import helmet from 'helmet';
import type { Dispatcher } from '../dispatcher.ts';
import type { Services } from '../services.ts';
import { addressesOf, SCOPE } from './addresses.ts';
import { Authenticator, RESOURCE_METADATA_PATH } from './authenticator.ts';
import { consoleEndpoint } from './console-endpoint.ts';
import { hostGuard, unpublished } from './host-guard.ts';
import { mcpEndpoint } from './mcp-endpoint.ts';
import { OauthEndpoint } from './oauth-endpoint.ts';
import { Refusals } from './refusals.ts';

function metricsEndpoint(
  { settings, metrics }: Services,
  authenticator: Authenticator,
  refusals: Refusals,
): RequestHandler {
  return async (request, response) => {
    let withDevices = true;
    if (!settings.metricsPublic) {
      const authentication = await authenticator.authenticate(request);
      if ('refusal' in authentication) return refusals.send(request, response, authentication.refusal);
      const { name, controllers, pseudonyms } = authentication.caller;
      withDevices = !pseudonyms;
      if (!controllers.includes('*') || authentication.by === 'oauth') {
        const message = 'Metrics name every controller, so they need a token that is not limited to some, or to /mcp.';
        return refusals.send(request, response, { status: 403, reason: 'forbidden', message, audit: { caller: name } });
      }
    }
    const { contentType, body } = await metrics.render(withDevices);
    response.type(contentType).send(body);
  };
}

function resourceMetadata(services: Services): RequestHandler {
  return (request, response, next) => {
    const { jwt, oauth } = services.config();
    if (!jwt && !oauth) return next();
    const { issuer, resource } = addressesOf(services, request);
    response.json({
      resource,
      resource_name: 'Gatewarden',
      // Clients use the first.
      authorization_servers: [oauth && issuer, jwt?.issuer].filter(Boolean),
      scopes_supported: oauth || !jwt ? [SCOPE] : [jwt.roles.read, jwt.roles.write],
      bearer_methods_supported: ['header'],
    });
  };
}

/** A client whose token was refused finds no metadata and tries to register here. This answer is all that its user sees. */
function noRegistration(services: Services): RequestHandler {
  return (_request, response, next) => {
    if (services.config().oauth) return next();
    response.status(401).json({
      error: 'invalid_token',
      error_description:
        'The bearer token is missing, wrong or expired. Send "Authorization: Bearer TOKEN" with one from "gatewarden token". To sign in by OAuth instead, the operator sets "oauth: true".',
    });
  };
}

const notFound: RequestHandler = (_request, response) =>
  void response.status(404).json({ error: 'not_found', error_description: 'The MCP endpoint is /mcp.' });

export function createApp(services: Services, dispatcher: Dispatcher, isReady: () => boolean): Express {
  const authenticator = new Authenticator(services);
  const refusals = new Refusals(services);
  const oauth = new OauthEndpoint(services, refusals);
  const app = express().disable('etag').disable('x-powered-by');

  // HSTS is left to whoever owns the domain: it would bind every other service on the same host name.
  app.use(
    helmet({
      strictTransportSecurity: false,
      contentSecurityPolicy: { useDefaults: false, directives: { defaultSrc: "'none'", frameAncestors: "'none'" } },
    }),
  );
  // Probes come by any name, and tell nothing.
  app.get('/health', (_request, response) => void response.json({ status: 'ok' }));
  app.get(
    '/ready',
    (_request, response) =>
      void response.status(isReady() ? 200 : 503).json({ status: isReady() ? 'ready' : 'draining' }),
  );
  app.use(hostGuard(services, refusals));
  app.all('/mcp', mcpEndpoint(services, dispatcher, authenticator, refusals));
  // A client that connects in a pop-up hears back through its opener, which this header would cut off.
  app.use(
    ['/oauth', '/console/consent', '/console/sign-in', '/console/to-issuer', '/console/callback'],
    (_request, response, next) => {
      response.removeHeader('cross-origin-opener-policy');
      next();
    },
  );
  app.get([RESOURCE_METADATA_PATH, `${RESOURCE_METADATA_PATH}/mcp`], resourceMetadata(services));
  app.use(oauth.handler);
  app.post('/register', noRegistration(services));

  app.use(unpublished(services, notFound));
  app.get('/', (_request, response) => response.redirect('console/'));
  app.use('/console', consoleEndpoint(services, authenticator, oauth, refusals));
  app.get('/metrics', metricsEndpoint(services, authenticator, refusals));
  app.use(notFound);

  const unexpected: ErrorRequestHandler = (error: { status?: number }, _request, response, _next) => {
    const status = error.status ?? 500;
    if (status >= 500) services.log.error({ err: error }, 'a request failed');
    if (response.headersSent) return void response.destroy();
    response.status(status).json({ error: status >= 500 ? 'internal' : 'invalid_input' });
  };
  return app.use(unexpected);
}
