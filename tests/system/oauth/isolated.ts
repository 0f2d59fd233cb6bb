import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { asObjects, scratchDirectory, startGateway, TOKENS } from '../../support/gateway.ts';
import { LIST_TOOLS } from '../../support/http.ts';
import { launchChromium, press, signIn } from '../chromium.ts';
import { eventually, installed, startProgram } from '../programs.ts';
import { CONSOLE, PUBLISHED, serveHttps, startDeployment } from './deployment.ts';
import { ADDRESSES } from './network.ts';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Run tests/system/oauth.test.ts instead.');

const MCP = `${PUBLISHED}/mcp`;
const MCP_REMOTE = installed('mcp-tools/node_modules/.bin/mcp-remote');
/** By URL: a document, or a status to answer with. Anything else is a client's page. */
const published = new Map<string, object | number>();
let deployment: Awaited<ReturnType<typeof startDeployment>>;
let browser: Browser;
let servers: Server[];

beforeAll(async () => {
  [deployment, browser] = await Promise.all([startDeployment(), launchChromium()]);
  const publishers = await serveHttps(ADDRESSES.publishers, ({ headers, url }, response) => {
    const found = published.get(`https://${headers.host}${url}`) ?? 200;
    if (typeof found === 'object') response.setHeader('content-type', 'application/json').end(JSON.stringify(found));
    else response.writeHead(found, { location: 'https://lan.example/client.json' }).end('A client');
  });
  const callback = createServer((_request, response) => response.end('A client')).listen(50_123, '127.0.0.1');
  await once(callback, 'listening');
  servers = [publishers, callback];
});
afterAll(async () => {
  await Promise.all([browser.close(), deployment.close()]);
  for (const server of servers) server.close().closeAllConnections();
});

function publish(client_id: string, metadata: object): string {
  published.set(client_id, { client_id, token_endpoint_auth_method: 'none', ...metadata });
  return client_id;
}

async function openTab(options = {}): Promise<Page> {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, ...options });
  onTestFinished(() => context.close());
  return context.newPage();
}

/** An approver gives the client the site `home`. */
async function allow(url: string, name: string) {
  const page = await openTab();
  await signIn(page, url);
  const shown = await page.locator('.destination').innerText();
  await page.getByLabel('Only some sites').check();
  await page.getByRole('checkbox', { name: 'home' }).check();
  await page.getByRole('textbox', { name: 'Name' }).fill(name);
  await press(page, 'Allow');
  await page.waitForURL((at) => at.searchParams.has('code'));
  const back = new URL(page.url());
  const revoke = async () => {
    await page.goto(`${CONSOLE}/connections`);
    await press(page, `Revoke oauth:${name}`);
    await page.getByText(`oauth:${name}`, { exact: true }).waitFor({ state: 'detached' });
  };
  return { shown, back, revoke };
}

async function controllersOf(client: Client, options = {}) {
  const { structuredContent } = await client.callTool({ name: 'get_status', arguments: { controller: '*' } }, options);
  return asObjects(structuredContent).map(({ controller }) => controller);
}

async function refreshesOnAnotherReplica(client: Client) {
  expect(await controllersOf(client)).toEqual(['fw', 'rt']);
  await deployment.expireAccessTokens();
  await deployment.onSecondReplica(async () => expect(await controllersOf(client)).toEqual(['fw', 'rt']));
}

describe.each(['registration', 'document'])('by %s', (kind) => {
  const documentFor = (name: string, metadata: object) =>
    kind === 'document' ? publish(`https://client.example/${name}.json`, metadata) : undefined;

  test("the SDK's client connects, refreshes on another replica, and is refused once revoked", async () => {
    const clientMetadata = { client_name: 'SDK', redirect_uris: ['https://client.example/back'] };
    const saved: Record<string, any> = {};
    const authProvider = {
      redirectUrl: clientMetadata.redirect_uris[0],
      clientMetadata,
      clientMetadataUrl: documentFor('sdk', clientMetadata),
      clientInformation: () => saved.client,
      saveClientInformation: (value: unknown) => void (saved.client = value),
      tokens: () => saved.tokens,
      saveTokens: (value: unknown) => void (saved.tokens = value),
      codeVerifier: () => saved.verifier,
      saveCodeVerifier: (value: unknown) => void (saved.verifier = value),
      discoveryState: () => saved.discovery,
      saveDiscoveryState: (value: unknown) => void (saved.discovery = value),
      invalidateCredentials: (which: string) => void (saved[which] = undefined),
      redirectToAuthorization: (url: URL) => void (saved.url = url.href),
    };
    const transport = () => new StreamableHTTPClientTransport(new URL(MCP), { authProvider });
    const first = transport();
    await expect(new Client({ name: 'sdk', version: '1' }).connect(first)).rejects.toThrow(UnauthorizedError);
    expect(saved.client.client_id.startsWith('https:')).toBe(kind === 'document');
    const { back, revoke } = await allow(saved.url, `sdk-${kind}`);
    await first.finishAuth(back.searchParams);

    const client = new Client({ name: 'sdk', version: '1' });
    await client.connect(transport());
    onTestFinished(() => client.close());
    const before = saved.tokens.refresh_token;
    await refreshesOnAnotherReplica(client);
    expect(saved.tokens.refresh_token).not.toBe(before);
    await revoke();
    await expect(controllersOf(client)).rejects.toThrow(UnauthorizedError);
  });

  test('mcp-remote connects, refreshes on another replica, and is refused once revoked', async () => {
    const home = scratchDirectory();
    const document = documentFor('remote', { redirect_uris: ['http://localhost/oauth/callback'] });
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [MCP_REMOTE, MCP, ...(document ? ['--client-metadata-url', document] : [])],
      // It prints the link too, which the test's own browser then opens.
      env: { HOME: home, BROWSER: 'true', NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS! },
      stderr: 'pipe',
    });
    let printed = '';
    transport.stderr!.on('data', (text) => (printed += text));
    const client = new Client({ name: 'remote', version: '1' });
    onTestFinished(async () => {
      await client.close();
      rmSync(home, { recursive: true });
    });
    const link = () => eventually(() => /by visiting:\s+(\S+)\s/.exec(printed)![1]!);
    const connecting = client.connect(transport, { timeout: 120_000 });
    expect(new URL(await link()).searchParams.get('client_id') === document).toBe(kind === 'document');
    const { shown, revoke } = await allow(await link(), `remote-${kind}`);
    expect(shown).toContain('a program on this computer');
    await connecting;
    await refreshesOnAnotherReplica(client);

    await revoke();
    printed = '';
    const refused = new AbortController();
    const asked = controllersOf(client, { signal: refused.signal });
    void link().then(() => refused.abort());
    await expect(asked).rejects.toThrow();
    expect(await link()).toContain('/oauth/authorize');
  });
});

const VERIFIER = 'v'.repeat(43);
const authorizeUrl = (client_id: string, redirect_uri: string) =>
  `${PUBLISHED}/oauth/authorize?${new URLSearchParams({
    client_id,
    redirect_uri,
    response_type: 'code',
    resource: MCP,
    scope: 'gatewarden offline_access',
    code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
    code_challenge_method: 'S256',
  }).toString()}`;
const token = async (fields: Record<string, string>): Promise<any> =>
  (await fetch(`${PUBLISHED}/oauth/token`, { method: 'POST', body: new URLSearchParams(fields) })).json();

async function connect(client_id: string, redirect_uri: string, proof = async () => ({})) {
  const { shown, back } = await allow(authorizeUrl(client_id, redirect_uri), randomUUID());
  expect(shown).toContain(new URL(redirect_uri).host);
  expect(back.searchParams.get('iss')).toBe(PUBLISHED);
  const send = async (fields: object) => token({ client_id, resource: MCP, ...fields, ...(await proof()) });
  const code = back.searchParams.get('code');
  const first = await send({ grant_type: 'authorization_code', code, redirect_uri, code_verifier: VERIFIER });
  return () => send({ grant_type: 'refresh_token', refresh_token: first.refresh_token });
}

async function statusOf({ access_token }: any) {
  const accept = 'application/json, text/event-stream';
  const headers = { authorization: `Bearer ${access_token}`, 'content-type': 'application/json', accept };
  return (await fetch(MCP, { method: 'POST', headers, body: JSON.stringify(LIST_TOOLS) })).status;
}

describe("a stand-in with the shape of a hosted client's document", () => {
  const grants = ['authorization_code', 'refresh_token'];
  const vscode = {
    application_type: 'native',
    redirect_uris: ['http://127.0.0.1:33418/', 'https://vscode.dev/redirect'],
    grant_types: [...grants, 'urn:ietf:params:oauth:grant-type:device_code'],
  };
  const code = { redirect_uris: ['http://localhost/callback', 'http://127.0.0.1/callback'], grant_types: grants };
  const claude = {
    redirect_uris: ['https://claude.ai/api/mcp/auth_callback'],
    grant_types: [...grants, 'urn:ietf:params:oauth:grant-type:jwt-bearer'],
  };

  test.each([
    ['https://claude.ai/oauth/mcp-oauth-client-metadata', claude.redirect_uris[0]!, claude],
    ['https://claude.ai/oauth/claude-code-client-metadata', 'http://localhost:50123/callback', code],
    ['https://vscode.dev/oauth/client-metadata.json', 'http://127.0.0.1:50123/', vscode],
    ['https://vscode.dev/oauth/client-metadata.json', 'https://vscode.dev/redirect', vscode],
  ])('%s connects through %s', async (id, redirect, metadata) => {
    expect(await statusOf(await (await connect(publish(id, metadata), redirect))())).toBe(200);
  });

  test("ChatGPT's connects with a signed assertion or without one, but not with another's signature", async () => {
    const [own, other] = await Promise.all([generateKeyPair('RS256'), generateKeyPair('RS256')]);
    published.set('https://chatgpt.com/oauth/jwks.json', { keys: [await exportJWK(own.publicKey)] });
    const redirect = 'https://chatgpt.com/connector_platform_oauth_redirect';
    const id = publish('https://chatgpt.com/oauth/client.json', {
      redirect_uris: [redirect],
      jwks_uri: 'https://chatgpt.com/oauth/jwks.json',
      token_endpoint_auth_method: 'private_key_jwt',
      token_endpoint_auth_methods_supported: ['none', 'private_key_jwt'],
      token_endpoint_auth_signing_alg: 'RS256',
    });
    let key = own.privateKey;
    const signed = async () => ({
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
      client_assertion: await new SignJWT({ iss: id, sub: id, aud: `${PUBLISHED}/oauth/token`, jti: randomUUID() })
        .setProtectedHeader({ alg: 'RS256' })
        .setExpirationTime('1m')
        .sign(key),
    });
    expect(await statusOf(await (await connect(id, redirect))())).toBe(200);
    const refresh = await connect(id, redirect, signed);
    expect(await statusOf(await refresh())).toBe(200);
    key = other.privateKey;
    expect((await refresh()).error).toBe('invalid_client');
  });
});

test('one browser connects twice at once and then again, and is asked each time', async () => {
  const redirect_uri = 'https://client.example/back';
  const client_id = publish('https://client.example/often.json', { redirect_uris: [redirect_uri] });
  const first = await openTab();
  const second = await first.context().newPage();
  const finish = async (page: Page, name: string) => {
    await page.getByRole('textbox', { name: 'Name' }).fill(name);
    await press(page, 'Allow');
    await page.waitForURL(/code=/);
    const code = new URL(page.url()).searchParams.get('code')!;
    return token({ grant_type: 'authorization_code', client_id, code, redirect_uri, code_verifier: VERIFIER });
  };
  await signIn(first, authorizeUrl(client_id, redirect_uri));
  await first.getByText('Connect a client?').waitFor();
  await second.goto(authorizeUrl(client_id, redirect_uri));
  const tokens = [await finish(first, 'one'), await finish(second, 'two')];
  await first.goto(authorizeUrl(client_id, redirect_uri));
  tokens.push(await finish(first, 'three'));
  expect(await Promise.all(tokens.map(statusOf))).toEqual([200, 200, 200]);
});

test("a connection outlasts an outage of its client's document, but not its withdrawal", async () => {
  const id = publish('https://client.example/flaky.json', { redirect_uris: ['https://client.example/back'] });
  const refresh = await connect(id, 'https://client.example/back');
  // A replica that has just started has nothing in memory.
  const afterRestart = () => deployment.onSecondReplica(async () => {}).then(refresh);
  published.set(id, 403);
  expect(await statusOf(await afterRestart())).toBe(200);
  published.set(id, 404);
  expect((await afterRestart()).error).toBe('invalid_client');
});

test('no document or key is fetched from a private address: not by number, name or redirect', async () => {
  let connections = 0;
  for (const address of ['127.0.0.1', '::1', ADDRESSES.lan, ADDRESSES.cgnat, ADDRESSES.ula])
    servers.push(
      (await serveHttps(address, (_request, response) => response.end('{}'))).on('connection', () => connections++),
    );
  published.set('https://client.example/moved.json', 302);
  const hosts = [
    'localhost',
    '2130706433',
    '[::1]',
    '[::ffff:10.0.0.2]',
    ADDRESSES.cgnat,
    'lan.example',
    'ula.example',
    'mixed.example',
  ];
  for (const id of [...hosts.map((host) => `https://${host}/client.json`), 'https://client.example/moved.json'])
    expect((await fetch(authorizeUrl(id, 'https://client.example/back'), { redirect: 'manual' })).status).toBe(400);

  const id = publish('https://client.example/keyed.json', {
    redirect_uris: ['https://client.example/back'],
    token_endpoint_auth_method: 'private_key_jwt',
    jwks_uri: 'https://lan.example/keys.json',
    sector_identifier_uri: 'https://lan.example/sector.json',
  });
  const client_assertion = await new SignJWT({ iss: id, sub: id, aud: PUBLISHED, jti: 'one' })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1m')
    .sign((await generateKeyPair('ES256')).privateKey);
  const client_assertion_type = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';
  await token({ grant_type: 'refresh_token', refresh_token: 'any', client_assertion, client_assertion_type });

  const refused = () => new Set(deployment.log().match(/"url":"[^"]+"(?=.*is not a public address)/g)).size;
  await expect.poll(refused, { timeout: 10_000 }).toBe(hosts.length + 1);
  expect(connections).toBe(0);
  await fetch('https://lan.example/');
  expect(connections).toBe(1);
});

test('the documented proxy publishes neither the console nor the metrics', async () => {
  for (const path of ['/', '/console/sign-in', '/metrics', '/oauth/..%2fconsole/sign-in'])
    expect((await fetch(PUBLISHED + path, { headers: { authorization: `Bearer ${TOKENS.writer}` } })).status).toBe(404);
});

test('with a wrong token and no OAuth, mcp-remote says that the token is wrong', async () => {
  const gw = await startGateway({});
  onTestFinished(() => gw.close());
  const args = [MCP_REMOTE, `${gw.url}/mcp`, '--header', 'Authorization:Bearer gw_wrong'];
  const remote = startProgram(process.execPath, args, { env: { HOME: gw.directory, BROWSER: 'true' } });
  onTestFinished(() => remote.stop().then(() => {}));
  await remote.exited;
  expect(remote.output()).toContain('The bearer token is missing, wrong or expired');
  expect(remote.output()).not.toContain('HTTP 404');
});

// SCREENSHOTS=FOLDER keeps a picture of each.
test.each([1040, 360])('at %i pixels the pages fit, and a pop-up keeps its opener', async (width) => {
  const opener = await openTab({ viewport: { width, height: 740 } });
  const id = publish('https://client.example/looks.json', {
    client_name: 'Assistant',
    redirect_uris: ['https://client.example/back'],
  });
  await opener.goto('https://client.example/');
  const link = JSON.stringify(authorizeUrl(id, 'https://client.example/back'));
  const [page] = await Promise.all([opener.waitForEvent('popup'), opener.evaluate(`void window.open(${link})`)]);
  const fits = async (name: string, text: string) => {
    await page.getByRole('heading', { name: text }).waitFor();
    await page.waitForLoadState();
    expect(await page.evaluate('document.documentElement.scrollWidth'), name).toBe(width);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${width}.png`), fullPage: true });
  };
  await fits('sign-in', 'Sign in');
  await signIn(page, page.url());
  await page.getByLabel('Only some sites').check();
  await fits('consent', 'Connect a client?');
  await press(page, 'Refuse');
  await page.waitForURL(/error=access_denied/);
  expect(await page.evaluate('window.opener !== null')).toBe(true);
  await page.goto(`${CONSOLE}/connections`);
  await fits('connections', 'Connections');
  await page.goto(authorizeUrl(id, 'https://client.example/elsewhere'));
  await fits('error', 'Not connected');
});
