import dns from 'node:dns/promises';
import { syncBuiltinESMExports } from 'node:module';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { generate } from 'selfsigned';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { check } from '../../src/cli/setup/check.ts';
import { trust } from '../../src/cli/setup/trust.ts';
import { FIREWALL, TOKEN } from '../config/support.ts';
import { device, shell, TYPES, WRONG_PIN } from './setup-support.ts';

async function stepsOf(entry: object, files: Record<string, string> = {}) {
  const user = shell({ controllers: { dev: entry } });
  for (const [name, text] of Object.entries(files)) user.write(name, text);
  const ok = await check('dev', { json: true }, user.context);
  const { steps } = user.json().controllers[0];
  return { ok, steps, last: steps.at(-1), user };
}

describe('offline', () => {
  it('prints what each entry resolves to, without secrets or a connection', async () => {
    const { sim, address, bare } = await device('opnsense');
    const router = {
      type: 'routeros',
      host: 'r.example.net',
      username: 'gw',
      password: 'pw',
      writable: true,
      writable_resources: ['ip.*'],
    };
    const jwt = { issuer: 'https://id.example.net', audience: 'gw' };
    const user = shell(
      { controllers: { fw: { ...bare, tls: { insecure: true } }, router }, jwt },
      { GATEWARDEN_TOKEN: TOKEN },
    );
    expect(await check(undefined, {}, user.context)).toBe(true);
    expect(user.stdout()).toMatch(new RegExp(`fw +opnsense +${address} +insecure +20s +read-only`));
    expect(user.stdout()).toMatch(/ssh:\/\/r.example.net:22 +none +20s +writes ip\.\*/);
    expect(user.stdout()).toMatch(/built-in policy[^]*effect: approve[^]*is not verified[^]*is not pinned/);
    await check(undefined, { json: true }, user.context);
    expect(user.json()).toMatchObject({
      ok: true,
      built_in_policy: true,
      tokens: [{ name: 'default', role: 'write' }],
    });
    for (const secret of [...sim.secrets, TOKEN]) expect(user.stdout()).not.toContain(secret);
    expect(sim.traffic.connections).toBe(0);
  });

  it('prints the policy in force in a form that the file takes', async () => {
    const user = shell(`${FIREWALL}policy: [{ match: { controller: fw, fields: { port: 22 } }, effect: deny }]`, {
      GATEWARDEN_TOKEN: TOKEN,
    });
    await check(undefined, {}, user.context);
    expect(shell(FIREWALL + user.stdout().slice(user.stdout().indexOf('policy:'))).load().policy).toEqual(
      user.load().policy,
    );
  });

  it.each([
    [{ GATEWARDEN_STATE_KEY: 'short' }, 'too weak'],
    [{ GATEWARDEN_TLS_CERT: 'controllers.yaml', GATEWARDEN_TLS_KEY: 'controllers.yaml' }, 'cannot be used'],
  ])('fails on %j, as serve would', async (variables, message) => {
    await expect(check(undefined, {}, shell(FIREWALL, variables).context)).rejects.toThrow(message);
  });

  const approver = (more = '') => `tokens: { me: { token: ${TOKEN}, role: approve${more} } }`;
  it.each([
    ['', true],
    [approver(), false],
    [approver(', expires: 2020-01-01'), true],
    [approver(', controllers: [other]'), true],
    ['policy: [{ effect: allow }]', true],
    ['policy: [{ match: { op: delete }, effect: approve }, { effect: deny }]', true],
    ['policy: [{ match: { risk: high }, effect: deny }, { effect: allow }]', false],
    ['policy: [{ match: { risk: ordinary }, effect: allow }]', false],
  ])('with a writable device and %j, a warning of no approver is %s', async (rest, warns) => {
    const user = shell(`${FIREWALL}    writable: true\n${rest}`);
    await check(undefined, {}, user.context);
    expect(user.stdout().includes('changes to fw can wait for a person')).toBe(warns);
  });

  it('warns of oauth that nobody could consent to', async () => {
    const user = shell(`${FIREWALL}oauth: true`, { GATEWARDEN_PUBLIC_URL: 'https://gw.example' });
    await check(undefined, {}, user.context);
    expect(user.stdout()).toContain('no approver to let a client connect');
  });

  it('fails on a faulty config, also as JSON, and on none', async () => {
    const user = shell(`${FIREWALL}    tag: x\n`);
    await expect(check(undefined, {}, user.context)).rejects.toThrow('Did you mean tags');
    expect(await check(undefined, { json: true }, user.context)).toBe(false);
    expect(user.json()).toEqual({ ok: false, errors: [expect.stringContaining(':7:')] });
    await expect(check(undefined, {}, shell().context)).rejects.toThrow('OPNSENSE_HOST');
    await expect(check('fww', {}, shell(FIREWALL).context)).rejects.toThrow('Did you mean fw?');
    await expect(check('fw', { all: true }, shell(FIREWALL).context)).rejects.toThrow('not both');
  });
});

describe.each(TYPES)('check of %s', (type) => {
  it('walks every step, and names the one that fails', async () => {
    const { sim, bare, trustKey, fingerprint, credentials } = await device(type);
    const pinned = { ...bare, [trustKey]: { fingerprint } };
    for (const entry of [bare, { ...bare, [trustKey]: { fingerprint: WRONG_PIN } }]) {
      expect(await stepsOf(entry)).toMatchObject({
        ok: false,
        last: {
          step: 'identity',
          detail: expect.stringContaining(fingerprint),
          remedy: expect.stringContaining('gatewarden trust dev'),
        },
      });
    }
    expect(sim.traffic.requests).toBe(0);

    const good = await stepsOf(pinned);
    expect(good.ok).toBe(true);
    expect(good.steps.map(({ step }: any) => step).join(' ')).toMatch(/^dns tcp identity login \w/);
    const wrong = await stepsOf({ ...pinned, [Object.keys(credentials).at(-1)!]: 'not-the-secret' });
    expect(wrong).toMatchObject({ ok: false, last: { step: 'login', outcome: 'failed' } });
    await sim.close();
    expect((await stepsOf(pinned)).last).toMatchObject({
      step: 'tcp',
      detail: expect.stringContaining('ECONNREFUSED'),
    });
  });
});

it('names a host that does not resolve', async () => {
  const lookup = vi.spyOn(dns, 'lookup').mockRejectedValue(Object.assign(new Error(), { code: 'ENOTFOUND' }));
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
  expect((await stepsOf({ type: 'unifi', url: 'console.invalid', api_key: 'k' })).steps).toMatchObject([
    { step: 'dns', outcome: 'failed', detail: 'cannot look up console.invalid (ENOTFOUND).' },
  ]);
});

it('warns of insecure', async () => {
  const { bare } = await device('unifi');
  const { ok, steps } = await stepsOf({ ...bare, tls: { insecure: true } });
  expect([ok, steps[2]]).toMatchObject([true, { step: 'identity', outcome: 'warning' }]);
});

it('needs no pin for a certificate that the CA file vouches for', async () => {
  const extensions = [{ name: 'subjectAltName' as const, altNames: [{ type: 7 as const, ip: '127.0.0.1' }] }];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'console' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  const server = createServer({ cert, key }, (_request, response) => response.writeHead(401).end()).listen(
    0,
    '127.0.0.1',
  );
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `127.0.0.1:${(server.address() as any).port}`;
  const { steps, user } = await stepsOf(
    { type: 'unifi', url, api_key: 'k', tls: { ca_file: 'ca.pem' } },
    { 'ca.pem': cert },
  );
  expect(steps[2]).toMatchObject({ step: 'identity', outcome: 'ok' });
  await trust('dev', {}, user.context);
  expect(user.stdout()).toContain('needs no pin');
});

it('fails at identity for a key that known_hosts lacks', async () => {
  const { bare } = await device('routeros');
  const { steps } = await stepsOf({ ...bare, host_key: { known_hosts: 'known' } }, { known: '# none' });
  expect(steps.filter(({ step }: any) => step === 'identity')).toMatchObject([{ outcome: 'failed' }]);
});

it('checks a tag, and one hung device fails alone', async () => {
  const [good, hung] = await Promise.all([device('unifi'), device('unifi')]);
  hung.sim.faults.inject({ kind: 'hang', times: Infinity });
  const entry = ({ bare, fingerprint }: typeof good) => ({ ...bare, tls: { fingerprint }, tags: ['home'] });
  const user = shell({ controllers: { hung: { ...entry(hung), timeout: '1s' }, good: entry(good) } });
  expect(await check('home', {}, user.context)).toBe(false);
  expect(user.stdout()).toContain('1 of 2 passed. Failed: hung.');
});
