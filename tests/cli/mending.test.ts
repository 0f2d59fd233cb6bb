import { generateKeyPairSync } from 'node:crypto';
import { expect, it } from 'vitest';
import { add } from '../../src/cli/setup/add.ts';
import { check } from '../../src/cli/setup/check.ts';
import { vendorOf } from '../../src/cli/setup/draft.ts';
import { init } from '../../src/cli/setup/init.ts';
import { HOP_PASSWORD, startHop } from '../support/hops.ts';
import { device, shell, TYPES } from './setup-support.ts';

async function expectAdded(user: ReturnType<typeof shell>, answers: unknown[], count = 1) {
  expect([answers, user.load().controllers.length]).toEqual([[], count]);
  expect(await check('*', {}, user.context)).toBe(true);
  expect(user.read() + user.stdout() + user.stderr()).not.toContain('4Xq');
}

it.each(['socks5', 'http'] as const)('init asks for the login of a %s proxy, without echo', async (kind) => {
  const [{ address, credentials }, hop] = await Promise.all([device('unifi'), startHop(kind)]);
  const where = ['unifi', 'wifi', address, 'proxy', `${kind}://${hop.address}`, credentials.api_key];
  const answers = ['read', ...where, 'hop', 'mistyped', 'proxy_login', 'hop', HOP_PASSWORD, true, 'done'];
  const user = shell('', {}, answers);
  await init(undefined, undefined, {}, user.context);
  expect(user.asked).toContainEqual({ message: 'Password on the proxy', hidden: true });
  await expectAdded(user, answers);
});

it('asks once for a proxy that the rows of a file share', async () => {
  const [one, two, hop] = await Promise.all([device('unifi'), device('unifi'), startHop('socks5')]);
  const answers = ['hop', HOP_PASSWORD, true];
  const user = shell('', {}, answers);
  const rows = [one, two].map(({ address, credentials }, at) => `u${at},unifi,${address},${credentials.api_key}`);
  user.write('d.csv', ['name,type,address,api_key', ...rows].join('\n'));
  await add(undefined, undefined, { csv: 'd.csv', proxy: `socks5://${hop.address}` }, user.context);
  await expectAdded(user, answers, 2);
});

it.each(TYPES)('a wrong address or credential of %s costs that answer alone', async (type) => {
  const { address, credentials } = await device(type);
  const right = Object.values(credentials);
  const answers = [...right.map(() => 'mistyped'), 'address', address, true, 'login', ...right];
  const user = shell('', {}, answers);
  await add('dev', '127.0.0.1:1', { type }, user.context);
  await expectAdded(user, answers);
});

it('mends a jump host, the passphrase of its key and its login', async () => {
  const [{ address, set }, hop] = await Promise.all([device('opnsense'), startHop('jump')]);
  const { privateKey } = generateKeyPairSync('ed25519');
  const jump = ['key', 'jump', hop.address, true, 'mistyped', 'open sesame', 'jump_login', 'hop', '', HOP_PASSWORD];
  const answers = [...jump, true];
  const user = shell('', {}, answers);
  const locked = privateKey.export({ format: 'pem', type: 'pkcs8', cipher: 'aes-128-cbc', passphrase: 'open sesame' });
  user.write('key', locked.toString());
  await add('fw', address, { type: 'opnsense', set, jump: 'hop@127.0.0.1:1' }, user.context);
  expect(user.asked.filter(({ message, hidden }) => message.startsWith('Passphrase') && hidden)).toHaveLength(2);
  await expectAdded(user, answers);
});

it('knows a type by its maker, product or model', () => {
  const typed = ['Ubiquiti', 'UBNT', 'Ubiquiti UniFi', 'UDM-Pro', 'Mikro Tik', 'Router OS', 'RouterOS 7', 'OPN-sense'];
  const types = ['unifi', 'unifi', 'unifi', 'unifi', 'routeros', 'routeros', 'routeros', 'opnsense'];
  expect(typed.map((one) => vendorOf(one).type)).toEqual(types);
  for (const one of ['pfSense', 'router', 'MikroTik/UniFi', '']) expect(() => vendorOf(one)).toThrow('must be one of');
});
