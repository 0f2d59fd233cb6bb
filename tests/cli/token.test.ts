import { readdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { token } from '../../src/cli/setup/token.ts';
import { tokenDigest } from '../../src/config/tokens.ts';
import { FIREWALL } from '../config/support.ts';
import { runCli, spawnGateway } from '../support/cli.ts';
import { mcpCaller } from '../support/gateway.ts';
import { shell } from './setup-support.ts';

it('prints the token alone, and apart from it an entry that loads', async () => {
  const user = shell();
  await token(undefined, {}, user.context);
  expect(user.stdout()).toMatch(/^gw_[\w-]{43}$/);
  expect(user.stderr()).toContain('GATEWARDEN_TOKEN');
  const { tokens } = shell(user.stderr().slice(user.stderr().indexOf('tokens:'))).load();
  expect(tokens).toMatchObject([{ caller: { role: 'read' }, digest: tokenDigest(user.stdout()) }]);
});

it('does not offer the write variable for a token with limits', async () => {
  const user = shell();
  await token(undefined, { role: 'read' }, user.context);
  expect(user.stderr()).not.toContain('GATEWARDEN_TOKEN');
});

it('saves only the hash, with its limits, and never over another', async () => {
  const user = shell(FIREWALL);
  await token(
    'ci',
    { role: 'Write', controllers: ['fw, tag:lab'], expires: '2d', pseudonyms: true, save: true, json: true },
    user.context,
  );
  const [saved] = user.load().tokens;
  expect(saved.caller).toEqual({ name: 'ci', role: 'write', controllers: ['fw', 'tag:lab'], pseudonyms: true });
  expect((saved.expiresAt - Date.now()) / 86_400_000).toBeCloseTo(2);
  expect(user.read()).not.toContain(user.json().token);
  await expect(token('CI', { save: true }, user.context)).rejects.toThrow('already has a token');
});

it('makes no config file unless asked to', async () => {
  const [script, doubter, sure] = [shell(), shell(undefined, {}, [false]), shell(undefined, {}, [true])];
  for (const user of [script, doubter]) {
    await expect(token('me', { save: true }, user.context)).rejects.toThrow('No config file was found');
    expect([user.stdout(), readdirSync(user.cwd)]).toEqual(['', []]);
  }
  await token('me', { save: true }, sure.context);
  expect(sure.load().tokens).toHaveLength(1);
});

it.each([
  [undefined, { save: true }, 'needs a name'],
  ['a b', {}, 'not valid'],
  ['stdio', {}, 'reserved'],
  ['a', { role: 'admin' }, 'must be one of'],
  ['a', { controllers: [''] }, '--controllers'],
  ['a', { expires: '2020-01-01' }, 'in the future'],
  ['a', { expires: 'soon' }, '--expires: must be'],
])('refuses %s %j', async (name, flags, message) => {
  await expect(token(name, flags, shell().context)).rejects.toThrow(message);
});

it('makes a token that a real gateway takes, whose calls then verify', async () => {
  const { cwd } = shell();
  const made = await runCli(['token', 'me', '--save', '--config', 'controllers.yaml'], cwd);
  const gateway = await spawnGateway(cwd);
  onTestFinished(() => gateway.stop().then(() => {}));
  const caller = mcpCaller(gateway.url, made.stdout.trim());
  await caller.reply('list_controllers');
  await caller.disconnect();
  const verified = await runCli(['audit', 'verify', '--json'], cwd);
  expect([verified.code, JSON.parse(verified.stdout)]).toMatchObject([0, { ok: true, lines: 1 }]);
  expect(await runCli(['check', 'nothing'], cwd)).toMatchObject({ code: 1, stdout: '' });
});
