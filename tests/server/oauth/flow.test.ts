import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { MAX_ITEMS, OauthItems } from '../../../src/store/oauth-items.ts';
import { exportState, importState } from '../../../src/store/transfer.ts';
import { ADD_ROUTE, type Devices, QUICK, startDevices } from '../../changes/site.ts';
import { visitor } from '../../console/browser.ts';
import { startGateway, type TestGateway, TOKENS } from '../../support/gateway.ts';
import { LIST_TOOLS, raw } from '../../support/http.ts';
import { browserAt, oauthClient, REDIRECT, register, registered, statusOf } from './client.ts';

const LIMITED = 'gw_test_limited_6Rt2KpW8xN4mQb7VsY3hDc9F';
const tokens = {
  writer: { token: TOKENS.writer, role: 'write' },
  approver: { token: TOKENS.approver, role: 'approve' },
  limited: { token: LIMITED, role: 'approve', controllers: ['rt'] },
};
let devices: Devices;
let config: object;
let gw: TestGateway;
let client: Awaited<ReturnType<typeof registered>>;

beforeAll(async () => {
  devices = await startDevices();
  config = { controllers: devices.controllers(), sites: { home: ['fw', 'rt'] }, tokens, oauth: true, changes: QUICK };
  gw = await startGateway(config);
  client = await registered(gw.url);
});
afterEach(() => vi.useRealTimers());
afterAll(async () => {
  await gw.close();
  await devices.close();
});

const later = (ms: number) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms });
const seenBy = async (token: string) => (await gw.as(token).rows('list_controllers')).map(({ name }) => name);
const connections = (token = TOKENS.approver) => browserAt(gw.url).signIn(token, 'connections');

async function revoke(name: string, token = TOKENS.approver, from = TOKENS.approver) {
  const id = (await connections(from)).html.split(`<strong>oauth:${name}<`)[1].match(/name="id" value="(\w+)"/)[1];
  return (await connections(token)).submit('revoke', { id });
}

async function another(sections: object, options = {}) {
  const started = await startGateway(sections, options);
  onTestFinished(() => started.close());
  return started;
}

test('a 401 leads to metadata that has what hosted clients look for', async () => {
  const challenge = (await raw(`${gw.url}/mcp`, { body: LIST_TOOLS })).headers['www-authenticate'];
  const resource = (await raw(/resource_metadata="([^"]+)"/.exec(challenge)![1]!)).json;
  expect(resource).toMatchObject({ resource: `${gw.url}/mcp`, authorization_servers: [gw.url] });
  expect((await raw(`${gw.url}/.well-known/oauth-authorization-server`)).json).toMatchObject({
    issuer: gw.url,
    token_endpoint: `${gw.url}/oauth/token`,
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
    code_challenge_methods_supported: ['S256'],
    grant_types_supported: ['authorization_code', 'refresh_token'],
    token_endpoint_auth_methods_supported: expect.arrayContaining(['none', 'private_key_jwt']),
  });
});

describe('consent', () => {
  test('the defaults make a named reader, whatever the client asks for', async () => {
    const page = await client.consentPage({ scope: 'openid gatewarden:write gatewarden:approve', nonce: 'n' });
    const ticked = [...page.html.matchAll(/name="(\w+)"\s+value="(\w+)"\s+checked/g)].map((found) => found.slice(1));
    expect(ticked).toEqual([
      ['role', 'read'],
      ['reach', 'all'],
    ]);
    expect(page.html).toContain('value="test-client"');
    const back = (await page.submit('allow', { ...Object.fromEntries(ticked), name: 'test-client' })).leavesTo;
    expect(Object.fromEntries(back.searchParams)).toMatchObject({ state: 'the-state', iss: gw.url });

    const { access_token, id_token } = (await client.exchange(back)).json;
    expect(id_token).toBeUndefined();
    expect(await seenBy(access_token)).toEqual(['fw', 'rt', 'ui']);
    expect(gw.audit().at(-1).caller).toBe('oauth:test-client');
    expect(await gw.as(access_token).toolNames()).not.toContain('change_resources');
    expect((await client.consentPage()).html).toContain('value="test-client-2"');
    expect(await gw.toolNames()).toContain('change_resources');
  });

  test('it gives the sites and pseudonyms that were chosen', async () => {
    const { access_token } = await client.connect({ reach: 'some', site: 'home', pseudonyms: 'on' });
    expect(await seenBy(access_token)).toEqual(['fw', 'rt']);
    const { mac } = (await gw.rows('list_clients', { controller: 'rt' }))[0];
    expect(JSON.stringify(await gw.as(access_token).rows('list_clients', { controller: 'rt' }))).not.toContain(mac);
  });

  test('when its site is renamed, the agent and the console say so, and what to do', async () => {
    const { access_token } = await client.connect({ reach: 'some', site: 'home' });
    gw.reconfigure({ ...config, sites: { house: ['fw', 'rt'] } });
    onTestFinished(() => gw.reconfigure(config));
    const remedy = /limited to site:home, .* revokes it .* connects again/;
    await expect(gw.as(access_token).call('get_status')).rejects.toThrow(remedy);
    expect(JSON.stringify(await gw.as(access_token).call('list_controllers'))).toMatch(remedy);
    expect((await connections()).words).toContain('site:home: renamed or removed');
  });

  test('it never gives the approve role, the console or the metrics', async () => {
    const { access_token } = await client.connect({ role: 'approve' });
    expect((await browserAt(gw.url).signIn(access_token)).words).toContain('has the read role');
    expect((await raw(`${gw.url}/metrics`, { token: access_token })).status).toBe(403);
    expect((await client.consentPage({}, TOKENS.writer)).status).toBe(403);
  });

  test('a limited approver passes on, lists and revokes no more than its own', async () => {
    for (const [name, choice] of Object.entries({
      narrow: { reach: 'all' },
      narrower: { reach: 'some', site: 'home' },
    })) {
      const back = (await (await client.consentPage({}, LIMITED)).submit('allow', { name, ...choice })).leavesTo;
      expect(await seenBy((await client.exchange(back)).json.access_token)).toEqual(['rt']);
    }
    const wide = await client.connect({ name: 'wide' });
    const { words } = await revoke('wide', LIMITED);
    expect(words).toContain('oauth:narrow');
    expect(words).not.toContain('oauth:wide');
    expect(await statusOf(gw.url, wide.access_token)).toBe(200);
  });

  test('a mistake in the form is named, and the request stays open', async () => {
    await client.connect({ name: 'taken' });
    const page = await client.consentPage();
    expect((await page.submit('allow', { name: ' Taken ', reach: 'all' })).words).toContain('named taken already');
    expect((await page.submit('allow', { name: 'a/b', reach: 'all' })).words).toContain('A name has up to');
    expect((await page.submit('allow', { name: 'ok', reach: 'some' })).words).toContain('at least one site');
    expect((await page.submit('allow', { name: 'ok', reach: 'all', csrf: 'other' })).status).toBe(403);
    expect((await page.submit('allow', { name: 'My Phone', reach: 'all' })).leavesTo.searchParams.has('code')).toBe(
      true,
    );
    expect((await page.submit('allow', { name: 'again', reach: 'all' })).words).toContain('answered already');
  });

  test('a second click on Allow leads back as the first would have', async () => {
    let isCancelled = false;
    const page = await visitor(gw.url, {}, ({ origin }) => origin === gw.url && !isCancelled).signIn(
      TOKENS.approver,
      client.authorizeUrl(),
    );
    isCancelled = true;
    await page.submit('allow', { name: 'twice', reach: 'all' });
    expect((await browserAt(gw.url).signIn(TOKENS.approver, page.path)).words).toContain('answered already');
    isCancelled = false;
    const { leavesTo } = await page.submit('allow', { name: 'twice', reach: 'all' });
    expect((await client.exchange(leavesTo)).status).toBe(200);
  });

  test('the page shows where access goes, and a claimed name stays text', async () => {
    const redirect = 'https://claude.ai@cl\u0430ude.example/cb';
    const { json } = await register(gw.url, { client_name: '<b>Claude</b>\u202e', redirect_uris: [redirect] });
    const page = await oauthClient(gw.url, json.client_id, redirect).consentPage();
    expect(page.words).toContain('Access goes to xn--clude-5ve.example');
    expect(page.html).toContain('&lt;b&gt;Claude&lt;/b&gt;\\u{202e}');
  });

  test('a refusal goes back to the client, with the issuer', async () => {
    const browser = browserAt(gw.url);
    const { action, fields } = (await browser.signIn(TOKENS.approver, client.authorizeUrl())).form('allow');
    const { leavesTo } = await browser.request(action.replace(/allow$/, 'refuse'), fields);
    expect(Object.fromEntries(leavesTo.searchParams)).toMatchObject({ error: 'access_denied', iss: gw.url });
  });

  test('a request that began in one browser and was allowed in another gives neither a code', async () => {
    const stranger = browserAt(gw.url);
    const path = (await stranger.request(client.authorizeUrl())).form('sign-in').fields.next;
    const approver = await (
      await browserAt(gw.url).signIn(TOKENS.approver, path)
    ).submit('allow', { name: 'lured', reach: 'all' });
    expect(approver.words).toContain('Not connected');
    const { leavesTo } = await stranger.request(`${gw.url}/oauth/authorize/${path.split('/')[1]}`);
    expect(leavesTo.searchParams.get('error')).toBe('access_denied');
  });
});

describe('what is refused', () => {
  test.each(['https://other.example/callback', `${REDIRECT}/more`, 'https://client.example:8443/callback'])(
    'the redirect %s, which is not followed',
    async (redirect_uri) => {
      const page = await browserAt(gw.url).request(client.authorizeUrl({ redirect_uri }));
      expect([page.status, page.leavesTo]).toEqual([400, undefined]);
    },
  );

  test.each([
    [{ code_challenge: undefined, code_challenge_method: undefined }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
  ])('a request with %j', async (changed, error) => {
    const { leavesTo } = await browserAt(gw.url).request(client.authorizeUrl(changed));
    expect(Object.fromEntries(leavesTo.searchParams)).toMatchObject({ error, iss: gw.url });
  });

  test('a code with a wrong verifier, redirect, client or audience', async () => {
    const back = await client.authorize();
    const other = (await register(gw.url)).json.client_id;
    for (const changed of [
      { code_verifier: 'x'.repeat(43) },
      { code_verifier: undefined },
      { redirect_uri: `${REDIRECT}2` },
      { client_id: other },
    ])
      expect((await client.exchange(back, changed)).json.error).toBe('invalid_grant');
    expect((await client.exchange(back, { resource: 'https://other.example/mcp' })).json.error).toBe('invalid_target');
    expect(gw.audit().at(-1)).toMatchObject({ tool: 'oauth', outcome: 'unauthenticated' });
  });

  test('a replayed code, which also ends its connection', async () => {
    const back = await client.authorize({ name: 'replayed' });
    const { access_token } = (await client.exchange(back)).json;
    expect((await client.exchange(back)).json.error).toBe('invalid_grant');
    expect(await statusOf(gw.url, access_token)).toBe(401);
    expect(gw.audit()).toContainEqual(expect.objectContaining({ caller: 'oauth:replayed', outcome: 'revoked' }));
  });

  test('all but one of several uses of a code at once', async () => {
    const back = await client.authorize();
    const answers = await Promise.all([1, 2, 3, 4].map(() => client.exchange(back)));
    expect(answers.filter(({ status }) => status === 200).length).toBeLessThanOrEqual(1);
  });

  test('a token at another address than it was issued for, and a refresh token as an access token', async () => {
    const { access_token: token, refresh_token } = await client.connect();
    expect((await raw(`${gw.url}/mcp`, { token, body: LIST_TOOLS, headers: { host: 'other.lan' } })).status).toBe(401);
    expect(await statusOf(gw.url, refresh_token)).toBe(401);
  });

  test.each([
    { redirect_uris: ['http://client.example/callback'] },
    { redirect_uris: ['javascript:alert(1)'] },
    { redirect_uris: [] },
    { client_name: 'x'.repeat(9_000) },
  ])('a registration that is unsafe or too large (%#)', async (metadata) => {
    expect((await register(gw.url, metadata)).status).toBe(400);
  });
});

describe('a connection', () => {
  test('refreshes, also twice at once, but an old token that comes back later ends it', async () => {
    const first = await client.connect();
    const both = await Promise.all([
      client.refresh(first.refresh_token),
      client.refresh(first.refresh_token, { scope: 'gatewarden offline_access' }),
    ]);
    for (const { json } of both) expect(await statusOf(gw.url, json.access_token)).toBe(200);

    later(2 * 3_600_000);
    expect(await statusOf(gw.url, first.access_token)).toBe(401);
    const third = (await client.refresh(both[0].json.refresh_token)).json;
    expect(await statusOf(gw.url, third.access_token)).toBe(200);
    expect((await client.refresh(first.refresh_token)).json.error).toBe('invalid_grant');
    expect(await statusOf(gw.url, third.access_token)).toBe(401);
  });

  test('is revoked at once, with the change that it left waiting', async () => {
    const { access_token, refresh_token } = await client.connect({ name: 'agent', role: 'write' });
    const ask = (comment: string) =>
      gw
        .as(access_token)
        .call('change_resources', { operations: [{ ...ADD_ROUTE, fields: { ...ADD_ROUTE.fields, comment } }] });
    const approve = async (id: string) =>
      (await browserAt(gw.url).signIn(TOKENS.approver, `changes/${id}`)).submit('approve');
    const { id } = await ask('first');
    await approve(id);
    await expect.poll(async () => (await gw.call('list_changes', { id })).status, { timeout: 30_000 }).toBe('applied');

    const waiting = await ask('second');
    expect((await revoke('agent')).words).not.toContain('oauth:agent');
    expect(await statusOf(gw.url, access_token)).toBe(401);
    expect((await client.refresh(refresh_token)).json.error).toBe('invalid_grant');
    expect((await approve(waiting.id)).words).toContain('was revoked');
    expect(JSON.stringify(devices.rt.snapshot())).not.toContain('second');
  });

  test('ends when its client gives it up', async () => {
    const { access_token, refresh_token } = await client.connect({ name: 'leaving' });
    await client.post('revoke', { token: refresh_token });
    expect(await statusOf(gw.url, access_token)).toBe(401);
    expect((await connections()).words).not.toContain('oauth:leaving');
  });

  test('is refused while OAuth is off', async () => {
    const { access_token } = await client.connect();
    gw.reconfigure({ ...config, oauth: false });
    expect([await statusOf(gw.url, access_token), (await register(gw.url)).status]).toEqual([401, 404]);
    gw.reconfigure(config);
    expect(await statusOf(gw.url, access_token)).toBe(200);
  });

  test('moves with an export, which holds none of its tokens', async () => {
    const { access_token, refresh_token } = await client.connect();
    const lines: string[] = [];
    await exportState(await gw.runtime.store(), async (line) => void lines.push(line.trimEnd()));
    expect(lines.join()).not.toMatch(new RegExp(`${access_token}|${refresh_token}`));
    const env = { GATEWARDEN_STATE_KEY: gw.runtime.stateKey.secret.reveal(), GATEWARDEN_PUBLIC_URL: gw.url };
    const moved = await another(config, { env });
    await importState(
      await moved.runtime.store(),
      (async function* () {
        yield* lines;
      })(),
    );
    expect(await statusOf(moved.url, (await client.refresh(refresh_token, {}, moved.url)).json.access_token)).toBe(200);
  });
});

test.each([
  ['a secret in the body', { token_endpoint_auth_method: 'client_secret_post', scope: 'claudeai' }, REDIRECT],
  [
    'grants that are not offered',
    { grant_types: ['authorization_code', 'urn:ietf:params:oauth:grant-type:device_code'] },
    REDIRECT,
  ],
  ['another loopback port', { redirect_uris: ['http://localhost:33418/'] }, 'http://localhost:50123/'],
  ['an app’s own scheme', { redirect_uris: ['editor://editor.example/callback'] }, 'editor://editor.example/callback'],
])('a client with %s connects, without naming a scope or resource', async (_name, metadata, redirect) => {
  const { client_id, client_secret } = (await register(gw.url, metadata)).json;
  const odd = oauthClient(gw.url, client_id, redirect);
  const { json } = await odd.exchange(await odd.authorize({}, { resource: undefined }), { client_secret });
  expect(await statusOf(gw.url, (await odd.refresh(json.refresh_token, { client_secret })).json.access_token)).toBe(
    200,
  );
});

test('registrations are bounded in rate and number, and never push out a connected client', async () => {
  const busy = await another({ oauth: true });
  const [connected, idle] = [await registered(busy.url), await registered(busy.url)];
  const { refresh_token } = await connected.connect();
  const answers = await Promise.all(Array.from({ length: 100 }, () => register(busy.url)));
  expect(answers.map(({ status }) => status)).toContain(429);

  const store = await busy.runtime.store();
  for (let count = 0; count < MAX_ITEMS; count++) await new OauthItems(store, 'Client').save(`c${count}`, {});
  const kept = await store.run((db) =>
    db.selectFrom('oauth_items').select('id').where('kind', '=', 'Client').execute(),
  );
  expect(kept).toHaveLength(MAX_ITEMS + 1);
  expect((await connected.refresh(refresh_token)).status).toBe(200);
  expect(await idle.refresh('any')).toMatchObject({ status: 401, json: { error: 'invalid_client' } });
});

test('under the published name there is only what clients need, and consent is elsewhere', async () => {
  const split = await another({ oauth: { url: 'https://mcp.example.com/net/mcp', client_documents: false } });
  const outside = (path: string, headers: any = { host: 'MCP.example.com:443' }) => raw(split.url + path, { headers });
  for (const path of ['/', '/console/sign-in', '/metrics']) {
    expect((await outside(path)).status).toBe(404);
    expect((await outside(path, { 'x-forwarded-host': 'mcp.example.com' })).status).toBe(404);
  }
  expect((await outside('/.well-known/oauth-protected-resource/mcp')).json.resource).toBe(
    'https://mcp.example.com/net/mcp',
  );
  const metadata = (await outside('/.well-known/oauth-authorization-server')).json;
  expect(metadata.token_endpoint).toBe('https://mcp.example.com/net/oauth/token');
  expect(metadata.client_id_metadata_document_supported).toBeFalsy();
  const asked = new URL((await registered(split.url)).authorizeUrl({ resource: undefined }));
  expect((await outside(asked.pathname + asked.search)).headers.location).toMatch(`${split.url}/console/consent/`);
  expect((await browserAt(split.url).request('/')).path).toBe('/console/sign-in');
});

test.each([
  [{ url: 'http://mcp.example.com' }, /url must use https/],
  [{ ulr: 'https://mcp.example.com' }, /unknown key.*url/],
  ['perhaps', /true/],
])('the setting %j is refused with its cause', async (oauth, cause) => {
  await expect(startGateway({ oauth })).rejects.toThrow(cause);
});
