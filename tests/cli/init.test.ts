import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { check } from '../../src/cli/setup/check.ts';
import { init } from '../../src/cli/setup/init.ts';
import { tokenDigest } from '../../src/config/tokens.ts';
import { FIREWALL, TOKEN } from '../config/support.ts';
import { device, shell, TYPES } from './setup-support.ts';

const run = (user: ReturnType<typeof shell>, flags: object = {}) => init(undefined, undefined, flags, user.context);

it('asks for devices, sites and access, and makes both tokens', async () => {
  const devices = await Promise.all(TYPES.map((type) => device(type)));
  const answers = devices.map(({ address, credentials }, at) => [
    TYPES[at],
    `d${at}`,
    address,
    'direct',
    ...Object.values(credentials),
    true,
  ]);
  const mistyped = ['unifi', 'd2', devices[2]!.address, 'direct', 'wrong-key', true, 'stop'];
  const user = shell(undefined, {}, [
    true,
    'approve',
    ...answers[0]!,
    ...mistyped,
    ...answers[1]!,
    ...answers[2]!,
    'done',
    'home',
    'home',
    '',
  ]);
  await run(user);

  const { controllers, tokens, policy } = user.load();
  expect(controllers.map(({ site, writable }: any) => [site, writable])).toEqual([
    ['home', true],
    ['home', true],
    [undefined, true],
  ]);
  expect(policy).toMatchObject([{ effect: 'approve' }]);
  const shown = user.stdout().match(/gw_[\w-]+/g)!;
  expect(tokens).toMatchObject([
    { caller: { role: 'write' }, digest: tokenDigest(shown[0]) },
    { caller: { role: 'approve' }, digest: tokenDigest(shown[1]!) },
  ]);
  expect(user.stdout()).toContain(`http://127.0.0.1:3714/mcp --header "Authorization: Bearer ${shown[0]}"`);
  expect(user.stdout()).toContain('http://127.0.0.1:3714/console');
  expect(user.read()).not.toContain('gw_');
  expect(await check('*', {}, user.context)).toBe(true);
});

it('saves nothing when it is told not to make the file', async () => {
  const user = shell(undefined, {}, [false]);
  await expect(run(user)).rejects.toThrow('nothing was saved');
  expect(readdirSync(user.cwd)).toEqual([]);
});

describe('with flags', () => {
  const UNTRIED = { type: 'unifi', set: ['api_key=typed-secret'], check: false, json: true };

  it('is read-only unless told otherwise, whatever the defaults say', async () => {
    const user = shell({ defaults: { writable: true } }, { GATEWARDEN_PUBLIC_URL: 'https://gw.example' });
    await init('u', '192.0.2.1', UNTRIED, user.context);
    expect(user.json()).toMatchObject({ url: 'https://gw.example/mcp', added: [{ writable: false }] });
  });

  it('moves between the stages when run again, and keeps the tokens', async () => {
    const user = shell(`# mine\n${FIREWALL}`);
    await run(user, { json: true });
    const { tokens } = parse(user.read());
    const stage = async (access: string) => {
      await run(user, { access, json: true });
      const { controllers, policy } = user.load();
      return [controllers[0].writable, policy?.map(({ effect }: any) => effect)];
    };
    expect(await stage('approve')).toEqual([true, ['approve']]);
    expect(await stage('write')).toEqual([true, ['approve', 'allow']]);
    expect(await stage('approve')).toEqual([true, ['approve']]);
    expect(await stage('read')).toEqual([false, ['approve']]);
    expect([user.json().tokens, parse(user.read()).tokens]).toEqual([{}, tokens]);
    expect(user.read()).toMatch(/^# mine/);
  });

  describe('beside other devices', () => {
    const CSV =
      'name,type,address,api_key,Writable\nhq,Ubiquiti,192.0.2.1,key-one,\nshop,UDM-Pro,192.0.2.2,key-two,no\n';
    const ALONE = (...controller: string[]) => ({ match: { controller, risk: 'ordinary' }, effect: 'allow' });
    const stateOf = (user: ReturnType<typeof shell>) => ({
      writable: user.load().controllers.flatMap(({ name, writable }: any) => (writable ? [name] : [])),
      policy: parse(user.read()).policy,
    });
    async function started(access: string) {
      const user = shell();
      user.write('d.csv', CSV);
      await run(user, { csv: 'd.csv', check: false, access });
      return user;
    }

    it('gives the access to the new device alone, and names what else changed', async () => {
      const user = await started('approve');
      await init('lab', '192.0.2.3', { ...UNTRIED, json: false, access: 'write' }, user.context);
      const after = { writable: ['hq', 'lab'], policy: [ALONE('lab'), { effect: 'approve' }] };
      expect(stateOf(user)).toEqual(after);
      expect(user.stdout()).toContain('The policy changed: harmless changes run alone on lab, and');

      await run(user, { csv: 'd.csv', check: false, access: 'write' });
      await init('den', '192.0.2.4', { ...UNTRIED, access: 'read' }, user.context);
      expect(stateOf(user)).toEqual(after);

      await run(user, { access: 'write', json: true });
      expect(user.json().changed.map(({ name }: any) => name)).toEqual(['hq', 'shop', 'den']);
      expect(user.json().policy).toContain('every writable device');
      await run(user, { access: 'read' });
      expect(user.stdout()).toContain('Access changed on hq, shop, lab, den: now read-only.');
    });

    it('holds the changes of a new device without holding those of the others', async () => {
      const user = await started('write');
      await init('lab', '192.0.2.3', { ...UNTRIED, access: 'approve' }, user.context);
      expect(stateOf(user)).toEqual({ writable: ['hq', 'lab'], policy: [ALONE('hq'), { effect: 'approve' }] });
    });

    it('does so too for a device that is typed in', async () => {
      const user = shell(FIREWALL, {}, ['unifi', 'lab', '192.0.2.3', 'direct', 'a-key', 'done', '']);
      await run(user, { access: 'write', check: false });
      expect(stateOf(user).writable).toEqual(['lab']);
    });
  });

  it('never replaces a policy that a person wrote', async () => {
    const user = shell(`${FIREWALL}policy: [{ effect: deny }]\n`);
    await expect(run(user, { access: 'approve' })).rejects.toThrow('a policy of its own');
    await run(user, { access: 'write' });
    expect(user.load().policy).toMatchObject([{ effect: 'deny' }]);
  });

  it('takes over what variables define', async () => {
    const user = shell(undefined, {
      UNIFI_HOST: '192.0.2.1',
      UNIFI_API_KEY: 'key-text',
      UNIFI_VERIFY_SSL: 'false',
      GATEWARDEN_TOKEN: TOKEN,
    });
    await run(user, { access: 'write', json: true });
    expect(Object.keys(user.json().tokens)).toEqual(['approve']);
    expect(user.load().controllers).toMatchObject([{ name: 'unifi', writable: true }]);
    expect(user.stderr()).toContain('UNIFI_VERIFY_SSL is ignored');
  });

  it('lets a device join the site of one that stood alone', async () => {
    const user = shell(FIREWALL);
    await init('u', '192.0.2.1', { ...UNTRIED, site: 'FW' }, user.context);
    expect(user.load().controllers.map(({ site }: any) => site)).toEqual(['fw', 'fw']);
  });
});
