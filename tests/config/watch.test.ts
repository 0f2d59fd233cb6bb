import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { tokenDigest } from '../../src/config/tokens.ts';
import { watchConfig } from '../../src/config/watch.ts';
import { redactText } from '../../src/privacy/secret-text.ts';
import { FIREWALL, OTHER_TOKEN, TOKEN, workspace } from './support.ts';

function watch(place: ReturnType<typeof workspace>) {
  const errors: string[] = [];
  const changes: unknown[] = [];
  const watcher = watchConfig({
    ...place.options(),
    intervalMs: 10,
    onChange: (config) => changes.push(config),
    onError: (error) => errors.push(error.message),
  });
  onTestFinished(() => watcher.close());
  const names = () => watcher.current.controllers.map(({ name }) => name).join();
  return { watcher, errors, changes, names };
}

const named = (name: string) => FIREWALL.replace('fw:', `${name}:`);
const eventually = (read: () => unknown) => expect.poll(read, { timeout: 10_000, interval: 10 });

it('takes up an edit and an atomic rename', async () => {
  const place = workspace({ 'controllers.yaml': FIREWALL });
  const { names, changes } = watch(place);
  place.write('controllers.yaml', named('f2'));
  await eventually(names).toBe('f2');
  place.write('next', named('f3'));
  renameSync(join(place.cwd, 'next'), join(place.cwd, 'controllers.yaml'));
  await eventually(names).toBe('f3');
  expect(changes).toHaveLength(2);
});

it('follows the link swap by which Kubernetes updates a volume', async () => {
  const place = workspace({ '..v1/controllers.yaml': named('f1'), '..v2/controllers.yaml': named('f2') });
  const at = (name: string) => join(place.cwd, name);
  symlinkSync('..v1', at('..data'));
  symlinkSync('..data/controllers.yaml', at('controllers.yaml'));
  const { names } = watch(place);
  symlinkSync('..v2', at('..data_tmp'));
  renameSync(at('..data_tmp'), at('..data'));
  await eventually(names).toBe('f2');
});

it('takes up rotated secrets and a token taken out of .env', async () => {
  const place = workspace(
    {
      'controllers.yaml': FIREWALL.replace('the-key', '{ file: key }'),
      key: 'old',
      token: TOKEN,
      '.env': `GATEWARDEN_APPROVER_TOKEN=${TOKEN}x`,
    },
    { GATEWARDEN_TOKEN_FILE: 'token' },
  );
  const { watcher } = watch(place);
  place.write('key', 'newer');
  await eventually(() => (watcher.current.controllers[0]!.settings as any).apiKey.reveal()).toBe('newer');
  place.write('token', OTHER_TOKEN);
  place.write('.env', '');
  await eventually(() => watcher.current.tokens.map(({ digest }) => digest)).toEqual([tokenDigest(OTHER_TOKEN)]);
});

it('keeps the last good config, reports a bad edit once, and recovers when the missing file comes', async () => {
  const place = workspace({ 'controllers.yaml': FIREWALL });
  const { names, errors } = watch(place);
  place.write('controllers.yaml', named('f2').replace('the-key', '{ file: late }'));
  await eventually(() => errors).toEqual([expect.stringContaining('there is no such file')]);
  expect(redactText(errors[0]!)).toBe(errors[0]);
  await sleep(60);
  expect([names(), errors.length]).toEqual(['fw', 1]);
  place.write('late', 'key');
  await eventually(names).toBe('f2');
});

it('words a refusal so that the log hides none of it', () => {
  const place = workspace({ 'controllers.yaml': FIREWALL });
  const { watcher, errors } = watch(place);
  place.write('controllers.yaml', FIREWALL.replace('the-key', '{ env: FW_KEY }').replace('the-secret', '[]'));
  watcher.reload();
  expect(errors).toEqual([expect.stringContaining('the variable FW_KEY is not set')]);
  expect(redactText(errors[0]!)).toBe(errors[0]);
});

it('takes up a file that appears, and keeps it when it is removed or emptied', async () => {
  const place = workspace();
  const { names, errors } = watch(place);
  place.write('controllers.yaml', FIREWALL);
  await eventually(names).toBe('fw');
  rmSync(join(place.cwd, 'controllers.yaml'));
  await eventually(() => errors).toHaveLength(1);
  place.write('controllers.yaml', '');
  await eventually(() => errors).toHaveLength(2);
  expect(names()).toBe('fw');
});

it('says when an edited setting needs a restart', () => {
  const place = workspace({ '.env': 'GATEWARDEN_PORT=1' });
  const { watcher } = watch(place);
  place.write('.env', 'GATEWARDEN_PORT=2');
  watcher.reload();
  expect(watcher.current.warnings).toEqual([expect.stringMatching(/GATEWARDEN_PORT .*restart/)]);
});

it('stops when closed', async () => {
  const place = workspace({ 'controllers.yaml': FIREWALL });
  const { watcher, names } = watch(place);
  watcher.close();
  place.write('controllers.yaml', named('f2'));
  await sleep(60);
  expect(names()).toBe('fw');
});
