import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { add } from '../../src/cli/setup/add.ts';
import { check } from '../../src/cli/setup/check.ts';
import { FIREWALL } from '../config/support.ts';
import { device, shell, TYPES, WRONG_PIN } from './setup-support.ts';

const UNTRIED = { type: 'unifi', set: ['api_key=typed-secret'], check: false };

describe.each(TYPES)('add %s', (type) => {
  it('asks, hides secrets, and writes an entry that works', async () => {
    const { address, credentials, fingerprint, sim } = await device(type);
    const user = shell(undefined, {}, [true, type, ...Object.values(credentials), true]);
    await add('dev', address, {}, user.context);

    expect(user.stderr()).toContain(fingerprint);
    expect(user.asked.slice(2, -1).map(({ hidden }) => hidden)).toEqual(
      Object.keys(credentials).map((key) => key !== 'username'),
    );
    for (const [key, value] of Object.entries(credentials).filter(([key]) => key !== 'username')) {
      expect(user.read() + user.stdout() + user.stderr()).not.toContain(value);
      expect(statSync(join(user.cwd, `secrets/dev.${key}`)).mode & 0o777).toBe(0o600);
    }
    expect(user.load().controllers).toMatchObject([{ name: 'dev', writable: false }]);
    expect(await check('dev', {}, user.context)).toBe(true);
    expect(sim.traffic.writes).toBe(0);
  });

  it('sends and saves nothing until the fingerprint is confirmed', async () => {
    const { address, set, fingerprint, sim } = await device(type);
    const script = shell();
    await expect(add('dev', address, { type, set }, script.context)).rejects.toThrow(`--fingerprint ${fingerprint}`);
    await expect(
      add('dev', address, { type, set, fingerprint: [WRONG_PIN], yes: true }, script.context),
    ).rejects.toThrow(fingerprint);
    await expect(add('dev', address, { type, set }, shell(undefined, {}, [true, false]).context)).rejects.toThrow(
      'Not trusted',
    );
    expect([sim.traffic.requests, readdirSync(script.cwd)]).toEqual([0, []]);
  });

  it('saves nothing when the login fails', async () => {
    const { address, set } = await device(type);
    const user = shell();
    await expect(
      add('dev', address, { type, set: set.map((pair) => `${pair}x`), yes: true }, user.context),
    ).rejects.toThrow('Nothing was saved');
    expect(user.stderr()).toMatch(/FAILED +login/);
    expect(readdirSync(user.cwd)).toEqual([]);
  });
});

it('takes flags for a script, and only adds to the file', async () => {
  const { address, credentials, fingerprint } = await device('opnsense');
  const before = `# mine\n${FIREWALL.replace('the-key', '{ env: NOT_SET_HERE }')}`.replaceAll('\n', '\r\n');
  const user = shell(before, { FW_KEY: credentials.api_key! });
  user.write('keys/secret', credentials.api_secret!);
  const flags = {
    setEnv: ['api-key=FW_KEY'],
    setFile: ['api_secret=./keys/secret'],
    set: ['concurrency=2', 'roles=[router]'],
  };
  const about = { tag: ['home, lab'], description: 'Edge: main', writable: true, json: true };
  await add(
    'edge',
    address,
    { type: 'OPNsense', fingerprint: [fingerprint.slice(7).toLowerCase()], ...flags, ...about },
    user.context,
  );

  expect(user.json()).toMatchObject({ name: 'edge', writable: true, secret_files: [] });
  expect(user.read().startsWith(before)).toBe(true);
  expect(user.read()).not.toMatch(/[^\r]\n/);
  expect(parse(user.read()).controllers.edge).toEqual({
    type: 'opnsense',
    url: address,
    api_key: { env: 'FW_KEY' },
    api_secret: { file: 'keys/secret' },
    concurrency: 2,
    roles: ['router'],
    description: 'Edge: main',
    tags: ['home', 'lab'],
    writable: true,
    tls: { fingerprint },
  });
});

it('offers a console’s sites', async () => {
  const { address, set } = await device('unifi', { sites: [{ name: 'x7k2', desc: 'Cabin' }] });
  const user = shell(undefined, {}, [true, 'x7k2']);
  await add('cabin', address, { type: 'unifi', set, yes: true }, user.context);
  expect(parse(user.read()).controllers.cabin.site).toBe('x7k2');
});

it('asks for a key as a path, and not for what defaults supply', async () => {
  const user = shell({ defaults: { routeros: { username: 'gw' } } }, {}, ['', 'id_key']);
  user.write('id_key', generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }));
  await add('r', 'r.example.net', { type: 'routeros', check: false, fingerprint: [WRONG_PIN] }, user.context);
  expect(parse(user.read()).controllers.r).toMatchObject({
    private_key: { file: 'id_key' },
    host_key: { fingerprint: expect.any(String) },
  });
});

it('never overwrites a secret file', async () => {
  const user = shell();
  user.write('secrets/u.api_key', 'older');
  await add('u', 'u.example.net', UNTRIED, user.context);
  expect(user.read('secrets/u.api_key')).toBe('older');
  expect(user.load().controllers[0].settings.apiKey.reveal()).toBe('typed-secret');
});

it('keeps the controllers that variables defined when it makes the file', async () => {
  const user = shell(undefined, {
    OPNSENSE_HOST: 'fw.example.net',
    OPNSENSE_API_KEY: 'key-text',
    OPNSENSE_API_SECRET: 'secret-text',
  });
  await add('u', 'u.example.net', UNTRIED, user.context);
  expect(user.load().controllers.map(({ name }: any) => name)).toEqual(['opnsense', 'u']);
  expect(user.read()).not.toMatch(/-text/);
});

it.each([
  ['FW', 'a', UNTRIED, 'already a controller'],
  ['https://a', 'fw2', UNTRIED, 'The name comes first'],
  ['u', 'a', {}, '--type is needed'],
  ['u', 'a', { type: 'unify' }, 'Did you mean unifi?'],
  ['u', 'a', { type: 'opnsense' }, '--set-env KEY=VARIABLE'],
  ['u', 'http://a', UNTRIED, 'must use https://'],
  ['u', 'a', { ...UNTRIED, jump: 'me:hunter2@hop' }, 'jump.password'],
  ['u', 'a', { ...UNTRIED, set: ['hunter2'] }, '--set takes a key'],
  ['u', 'a', { ...UNTRIED, set: ['api_key=x', 'constructor.prototype.x=1'] }, 'unknown key'],
  ['u', 'a', { ...UNTRIED, fingerprint: ['abc'] }, '--fingerprint: is not a SHA-256'],
])('refuses %s %s %j and leaves the file alone', async (name, address, flags, message) => {
  const user = shell(FIREWALL);
  await expect(add(name, address, flags, user.context)).rejects.toThrow(message);
  expect([user.read(), readdirSync(user.cwd)]).toEqual([FIREWALL, ['controllers.yaml']]);
});
