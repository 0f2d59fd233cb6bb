import { errors, Provider } from 'oidc-provider';

const MAX_METADATA_BYTES = 8_192;
const KEPT = new Set([
  'client_id',
  'client_id_issued_at',
  'client_name',
  'client_secret',
  'client_secret_expires_at',
  'jwks',
  'jwks_uri',
  'redirect_uris',
  'token_endpoint_auth_method',
]);

/** Makes one kind of client of whatever registers or is fetched: the code flow with refresh tokens, and no more. */
export function normaliseClient(metadata: Record<string, unknown>): void {
  // A document that lists several methods, as ChatGPT's does, does not say which one a request will use.
  const methods = [metadata.token_endpoint_auth_methods_supported].flat();
  const method = Provider.ctx?.oidc.params?.client_assertion ? 'private_key_jwt' : 'none';
  if (methods.includes(method)) metadata.token_endpoint_auth_method = method;
  metadata.token_endpoint_auth_method ??= methods[0];

  for (const key of Object.keys(metadata)) if (!KEPT.has(key)) delete metadata[key];
  if (Buffer.byteLength(JSON.stringify(metadata)) > MAX_METADATA_BYTES)
    throw new errors.InvalidClientMetadata(`the client's metadata is larger than ${MAX_METADATA_BYTES} bytes`);
  // The rules for native clients are OAuth 2.1's for all: HTTPS, an app's own scheme, or loopback on any port.
  metadata.application_type = 'native';
  metadata.grant_types = ['authorization_code', 'refresh_token'];
  metadata.response_types = ['code'];
}
