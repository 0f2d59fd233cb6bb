import { generateKeyPairSync } from 'node:crypto';
import { type Configuration, errors, type Grant, type KoaContextWithOIDC, Provider } from 'oidc-provider';
import { tokenDigest } from '../../config/tokens.ts';
import type { Store } from '../../store/store.ts';
import { type Addresses, OAUTH_ROUTES, SCOPE } from '../http/addresses.ts';
import type { Services } from '../services.ts';
import { adapterFor } from './adapter.ts';
import { MAX_DOCUMENT_BYTES } from './client-documents.ts';
import { normaliseClient } from './client-metadata.ts';
import { renderError } from './error-page.ts';

export interface IssuerSettings extends Addresses {
  clientDocuments: boolean;
}

const SECONDS = {
  AuthorizationCode: 60,
  AccessToken: 3_600,
  RefreshToken: 90 * 86_400,
  Interaction: 1_800,
  Session: 1,
};
const PARAMETERS = [
  'response_type',
  'resource',
  'client_id',
  'redirect_uri',
  'state',
  'code_challenge',
  'code_challenge_method',
];
const OFF = { enabled: false };

// The library insists on a key for ID tokens. The openid scope is never granted, so it signs nothing.
const UNUSED_KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' });

/** The library's router ignores case and a last slash. */
export function routeOf(path: string): string {
  return path.toLowerCase().replace(/\/$/, '');
}

/** The approver decides what a client may do, so the scopes that it asks for, or forgets to, do not count. */
function plainRequest({ query }: KoaContextWithOIDC): KoaContextWithOIDC['query'] {
  const kept = Object.entries(query).filter(([name]) => PARAMETERS.includes(name));
  return { ...Object.fromEntries(kept), scope: `${SCOPE} offline_access`, prompt: 'consent' };
}

/**
 * The library ties a request to the browser that began it, and the proof ties it to the one that consented. Without
 * that, a stranger could begin one, send an approver the consent page's link, and collect the code.
 */
function consentedGrant({ oidc, query }: KoaContextWithOIDC): Promise<Grant | undefined> {
  const { consent, proof } = oidc.result ?? {};
  if (consent?.grantId && tokenDigest(String(query.proof)).equals(tokenDigest(String(proof))))
    return oidc.provider.Grant.find(consent.grantId);
  throw new errors.AccessDenied('the consent was given in another browser');
}

function configuration(services: Services, store: Store, settings: IssuerSettings): Configuration {
  return {
    adapter: adapterFor(store, services.audit),
    routes: OAUTH_ROUTES,
    ttl: SECONDS,
    jwks: { keys: [UNUSED_KEY] },
    cookies: { keys: [services.stateKey.derive('oauth cookies').toString('hex')] },
    responseTypes: ['code'],
    pkce: { required: () => true },
    clientAuthMethods: ['none', 'client_secret_basic', 'client_secret_post', 'private_key_jwt'],
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    extraClientMetadata: {
      properties: ['redirect_uris'],
      validator: (_context, _key, _value, metadata) => normaliseClient(metadata),
    },
    fetchResponseBodyLimits: { 'client_id metadata document': MAX_DOCUMENT_BYTES },
    // The host guard has judged the origin.
    clientBasedCORS: () => true,
    interactions: { url: (_context, { uid }) => `${settings.consoleUrl}/consent/${uid}` },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    loadExistingGrant: consentedGrant,
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    renderError,
    features: {
      devInteractions: OFF,
      dPoP: OFF,
      pushedAuthorizationRequests: OFF,
      rpInitiatedLogout: OFF,
      userinfo: OFF,
      registration: { enabled: true, issueRegistrationAccessToken: false },
      revocation: { enabled: true, allowedPolicy: (_context, client, token) => token.clientId === client.clientId },
      clientIdMetadataDocument: { enabled: settings.clientDocuments, ack: 'draft-03' },
      resourceIndicators: {
        enabled: true,
        defaultResource: () => settings.resource,
        useGrantedResource: () => true,
        getResourceServerInfo(_context, asked) {
          if (asked !== settings.resource) throw new errors.InvalidTarget(`the only resource is ${settings.resource}`);
          return { scope: SCOPE, accessTokenFormat: 'opaque' };
        },
      },
    },
  };
}

export function createProvider(
  services: Services,
  store: Store,
  settings: IssuerSettings,
  fetch: Configuration['fetch'],
): Provider {
  const provider = new Provider(settings.issuer, { ...configuration(services, store, settings), fetch });
  provider.proxy = true;
  provider.on('server_error', (_context, error) => services.log.error({ err: error }, 'an OAuth request failed'));
  provider.use(async (context, next) => {
    if (routeOf(context.path) === OAUTH_ROUTES.authorization)
      context.query = plainRequest(context as KoaContextWithOIDC);
    await next();
    if ((context as Partial<KoaContextWithOIDC>).oidc?.route !== 'discovery') return;
    const offered = { scopes_supported: [SCOPE, 'offline_access'], response_modes_supported: ['query'] };
    Object.assign(context.body as object, offered);
  });
  return provider;
}
