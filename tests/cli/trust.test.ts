import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { check } from '../../src/cli/setup/check.ts';
import { trust } from '../../src/cli/setup/trust.ts';
import { FIREWALL } from '../config/support.ts';
import { startHop } from '../support/hops.ts';
import { device, shell, TYPES, WRONG_PIN } from './setup-support.ts';

describe.each(TYPES)('trust %s', (type) => {
  it('shows old and new, and changes nothing but the pin, once confirmed', async () => {
    const { bare, trustKey, fingerprint, sim } = await device(type);
    const keys = Object.entries(bare).map(([key, value]) => `    ${key}:   ${JSON.stringify(value)}\n`);
    const before = `controllers:\n  dev:\n    ${trustKey}:\n      fingerprint: ${WRONG_PIN} # since May\n${keys.join('')}`;
    const user = shell(before, {}, [false, true]);

    await expect(trust('dev', {}, user.context)).rejects.toThrow('Not trusted');
    expect(user.read()).toBe(before);
    await trust('DEV', {}, user.context);
    expect(user.stderr()).toMatch(/old +SHA256:\S+\n +new +SHA256:/);
    expect(user.read()).toBe(before.replace(WRONG_PIN, `"${fingerprint}"`));
    await trust('dev', { json: true }, user.context);
    expect(user.json()).toMatchObject({ saved: false, pins: [{ status: 'unchanged' }] });
    expect(sim.traffic.requests).toBe(0);
  });

  it('names the variable when there is no file', async () => {
    const { address, credentials, fingerprint } = await device(type);
    const variables = Object.entries({ host: address, ...credentials }).map(([key, value]) => [
      `${type}_${key}`.toUpperCase(),
      value,
    ]);
    const user = shell(undefined, Object.fromEntries(variables));
    await trust(type, {}, user.context);
    expect(user.stdout()).toBe(`${type.toUpperCase()}_FINGERPRINT=${fingerprint}`);
    expect(readdirSync(user.cwd)).toEqual([]);
  });
});

it('replaces insecure, also when it comes from defaults', async () => {
  const { bare, fingerprint } = await device('unifi');
  const tls = { insecure: true };
  const user = shell({ defaults: { unifi: { tls: { ...tls } } }, controllers: { a: bare, b: { ...bare, tls } } });
  await trust('a', { yes: true }, user.context);
  await trust('b', { fingerprint: [fingerprint] }, user.context);
  expect(user.load().controllers.map(({ settings }: any) => settings.tls)).toEqual([{ fingerprint }, { fingerprint }]);
  expect(parse(user.read()).defaults).toEqual({ unifi: { tls } });
});

it('fails when the pinned device is not the one that --fingerprint names', async () => {
  const { bare, fingerprint } = await device('unifi');
  const user = shell({ controllers: { a: { ...bare, tls: { fingerprint } } } });
  await expect(trust('a', { fingerprint: [WRONG_PIN] }, user.context)).rejects.toThrow('does not show');
});

it('pins a jump host under defaults first, and then the router behind it', async () => {
  const { bare, fingerprint } = await device('routeros');
  const { host_key, ...jump } = (await startHop('jump')).route.jump;
  const user = shell({ defaults: { routeros: { jump } }, controllers: { r: bare } });
  await trust('r', { yes: true }, user.context);
  const { defaults, controllers } = parse(user.read());
  expect(defaults.routeros.jump).toEqual({ ...jump, host_key });
  expect(controllers.r).toEqual({ ...bare, host_key: { fingerprint } });
  expect(await check('r', {}, user.context)).toBe(true);
});

it('pins each socket of a console with Access', async () => {
  const { sim } = await device('unifi', { modules: ['network', 'access'] });
  const {
    tls: _console,
    access: { tls: _access, ...access },
    ...entry
  } = sim.entry as any;
  const user = shell({ controllers: { u: { ...entry, access } } });
  await trust('u', { yes: true, json: true }, user.context);
  expect(user.json().pins).toHaveLength(2);
  expect(await check('u', {}, user.context)).toBe(true);
});

it('suggests a name', async () => {
  await expect(trust('fww', {}, shell(FIREWALL).context)).rejects.toThrow('Did you mean fw?');
  await expect(trust('fw', {}, shell().context)).rejects.toThrow('"gatewarden add" makes one');
});
