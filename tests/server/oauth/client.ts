import { createHash, randomBytes } from 'node:crypto';
import { visitor } from '../../console/browser.ts';
import { TOKENS } from '../../support/gateway.ts';
import { LIST_TOOLS, raw } from '../../support/http.ts';

/** Never contacted: the browser below stays on the gateway. */
export const REDIRECT = 'https://client.example/callback';

export const browserAt = (url: string) => visitor(url, {}, (target) => target.origin === url);

export function register(url: string, metadata: object = {}) {
  const usual = { client_name: 'Test Client', redirect_uris: [REDIRECT], token_endpoint_auth_method: 'none' };
  return raw(`${url}/oauth/register`, { body: { ...usual, ...metadata } });
}

export const statusOf = async (url: string, token: string) =>
  (await raw(`${url}/mcp`, { token, body: LIST_TOOLS })).status;

/** An OAuth client whose every step can be taken wrongly. */
export function oauthClient(url: string, client_id: string, redirect_uri = REDIRECT) {
  const code_verifier = randomBytes(32).toString('base64url');
  const present = (fields: object) =>
    new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined)).toString();

  const authorizeUrl = (changed: object = {}) =>
    `${url}/oauth/authorize?${present({
      client_id,
      redirect_uri,
      response_type: 'code',
      state: 'the-state',
      resource: `${url}/mcp`,
      code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
      code_challenge_method: 'S256',
      ...changed,
    })}`;
  const post = (path: string, fields: object, at = url) =>
    raw(`${at}/oauth/${path}`, {
      body: present({ client_id, ...fields }),
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
    });
  const consentPage = (changed: object = {}, approver = TOKENS.approver) =>
    browserAt(url).signIn(approver, authorizeUrl(changed));
  /** The URL to which the browser is sent back. */
  const authorize = async (choices: object = {}, changed: object = {}): Promise<URL> =>
    (
      await (
        await consentPage(changed)
      ).submit('allow', { name: randomBytes(4).toString('hex'), reach: 'all', ...choices })
    ).leavesTo;
  const exchange = (back: URL, changed: object = {}) =>
    post('token', {
      grant_type: 'authorization_code',
      code: back.searchParams.get('code'),
      redirect_uri,
      code_verifier,
      ...changed,
    });
  const refresh = (refresh_token: string, changed: object = {}, at = url) =>
    post('token', { grant_type: 'refresh_token', refresh_token, ...changed }, at);
  const connect = async (choices: object = {}) => (await exchange(await authorize(choices))).json;
  return { authorizeUrl, consentPage, authorize, exchange, refresh, connect, post };
}

export async function registered(url: string, metadata: object = {}) {
  return oauthClient(url, (await register(url, metadata)).json.client_id);
}
