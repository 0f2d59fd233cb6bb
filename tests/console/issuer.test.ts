import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair } from 'jose';
import { Provider } from 'oidc-provider';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { ADD_ROUTE, type Devices, holds, QUICK, startDevices } from '../changes/site.ts';
import { startGateway, type TestGateway, TOKENS } from '../support/gateway.ts';
import { visitor } from './browser.ts';

const SECRET = 'console-secret-4Hn8+Wq2/Lx7';
/** What the issuer knows of each person: in the user info, and in the access token. */
const PEOPLE = {
  alice: { info: { groups: ['net-operator', 'net-owner'] } },
  bob: { info: { groups: ['net-operator'] } },
  carol: { token: { groups: ['net-owner'] } },
};
const server = createServer();
let person: keyof typeof PEOPLE;
let config: any;
let devices: Devices;
let gw: TestGateway;

beforeAll(async () => {
  devices = await startDevices();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const sign_in = { client_id: 'console', client_secret: SECRET, scopes: ['groups'], role_claim: 'groups' };
  config = {
    controllers: devices.controllers(),
    changes: QUICK,
    tokens: { writer: { token: TOKENS.writer, role: 'write' } },
    jwt: { issuer, audience: 'gatewarden', roles: { write: 'net-operator', approve: 'net-owner' }, sign_in },
  };
  gw = await startGateway(config);

  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'console', client_secret: SECRET, redirect_uris: [`${gw.url}/console/callback`] }],
    jwks: { keys: [await exportJWK(privateKey)] },
    claims: { openid: ['sub'], groups: ['groups'] },
    pkce: { required: () => true },
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...PEOPLE[sub].info }) }),
    extraTokenClaims: () => PEOPLE[person as string].token,
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        defaultResource: () => (person === 'carol' ? 'urn:gatewarden' : undefined),
        useGrantedResource: () => true,
        getResourceServerInfo: () => ({ scope: '', audience: 'gatewarden', accessTokenFormat: 'jwt' }),
      },
    },
  });
  server.on('request', async (request, response) => {
    if (!request.url!.startsWith('/interaction/')) return provider.callback()(request, response);
    const grant = new provider.Grant({ accountId: person, clientId: 'console' });
    grant.addOIDCScope('openid groups');
    const result = { login: { accountId: person }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
});
afterAll(async () => {
  await gw.close();
  await devices.close();
  server.close();
});

async function signInAs(who: typeof person, at = '', browser = visitor(gw.url)) {
  person = who;
  return browser.request(/href="([^"]+to-issuer[^"]*)"/.exec((await browser.request(at)).html)![1]!);
}

test('an approver with no token follows a link through the issuer, and approves', async () => {
  const { id } = await gw.call('change_resources', { operations: [ADD_ROUTE] });
  await (await signInAs('alice', `changes/${id}`)).submit('approve');
  await expect
    .poll(() => gw.call('list_changes', { id }), { timeout: 30_000 })
    .toMatchObject({ status: 'applied', decided_by: 'jwt:alice' });
  expect(holds(devices.rt, '10.77.0.0/24')).toBe(true);
});

test('the role may be in the access token', async () => {
  expect((await signInAs('carol')).words).toContain('jwt:carol Sign out');
});

test('a person without the role is told so', async () => {
  const page = await signInAs('bob');
  expect([page.status, page.words]).toEqual([403, expect.stringContaining('does not hold net-owner')]);
});

test("an issuer's answer signs in no other browser", async () => {
  const halting = () => visitor(gw.url, {}, ({ pathname }) => pathname !== '/console/callback');
  const { leavesTo } = await signInAs('alice', '', halting());
  expect((await visitor(gw.url).request(leavesTo.href)).words).toContain('another browser');
  const other = halting();
  await signInAs('bob', '', other);
  expect((await other.request(leavesTo.href)).words).toContain('did not succeed');
});

test('a sign-in ends with its setting, and after an hour', async () => {
  const browser = visitor(gw.url);
  await signInAs('alice', '', browser);
  gw.reconfigure({ ...config, jwt: { ...config.jwt, sign_in: undefined } });
  expect((await browser.request('')).path).toBe('/console/sign-in');
  gw.reconfigure(config);
  expect((await browser.request('')).path).toBe('/console/');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_601_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect((await browser.request('')).path).toBe('/console/sign-in');
});

test('a wrong client secret is explained in the log', async () => {
  gw.reconfigure({
    ...config,
    jwt: { ...config.jwt, sign_in: { ...config.jwt.sign_in, client_secret: 'not-the-secret' } },
  });
  onTestFinished(() => gw.reconfigure(config));
  expect((await signInAs('alice')).status).toBe(403);
  expect(gw.logs.join()).toContain('invalid_client');
});

test('a scope cannot make an approver', async () => {
  const jwt = { ...config.jwt, sign_in: { client_id: 'console' } };
  await expect(startGateway({ jwt })).rejects.toThrow('roles or groups');
});
