// Real processes, because these faults lie between them: another directory, other variables.
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { privateBuild, spawnCli, spawnGateway } from '../support/cli.ts';
import { mcpCaller } from '../support/gateway.ts';
import { device, shell } from './setup-support.ts';

const build = privateBuild();
afterAll(() => build.remove());

function machine() {
  const user = shell();
  const elsewhere = join(user.cwd, 'elsewhere');
  mkdirSync(elsewhere);
  const env = { HOME: user.cwd, XDG_CONFIG_HOME: user.cwd, GATEWARDEN_STATE_DIR: join(user.cwd, 'state') };
  const start = (directory: string, args: string[], more = {}) =>
    spawnCli(args, directory, { ...env, ...more }, build.cli);
  return { ...user, env, elsewhere, start, away: (args: string[], more = {}) => start(elsewhere, args, more).exited };
}

it('goes from init to an approved change, with the commands in another directory', async () => {
  const { address, set, fingerprint, sim } = await device('opnsense');
  const { cwd, env, elsewhere, start, away, read } = machine();
  const flags = ['--type', 'opnsense', '--fingerprint', fingerprint, ...set.flatMap((pair) => ['--set', pair])];
  const { tokens } = JSON.parse(
    (await start(cwd, ['init', 'fw', address, ...flags, '--access', 'approve', '--json']).exited).stdout,
  );
  expect((await away(['check'])).stderr).toContain(`Using ${join(cwd, 'controllers.yaml')}`);

  // A shell that calls the gateway has the agent's token in this variable.
  const gateway = await spawnGateway(cwd, { ...env, GATEWARDEN_TOKEN: tokens.write }, build.cli);
  onTestFinished(() => gateway.stop().then(() => {}));
  const made = await away(['token', 'laptop', '--role', 'write', '--save']);
  const agent = mcpCaller(gateway.url, made.stdout.trim());
  onTestFinished(() => agent.disconnect());
  const change = await agent.call('block_domains', { domains: ['games.example'] });
  expect(change.status).toBe('awaiting_approval');

  const blamed = await away(['approvals'], { GATEWARDEN_APPROVER_TOKEN: made.stdout.trim() });
  expect(blamed.stderr).toContain(`approvers in ${join(cwd, 'controllers.yaml')}`);
  expect(await away(['approvals', 'approve', change.id], { GATEWARDEN_APPROVER_TOKEN: tokens.approve })).toMatchObject({
    code: 0,
  });
  expect(JSON.stringify(sim.snapshot())).toContain('games.example');

  const before = [read(), readdirSync(join(cwd, 'secrets'))];
  const refused = await away(['add', 'fw2', address, ...flags, '--set-env', 'api_key=ONLY_HERE'], {
    ONLY_HERE: set[0]!.slice('api_key='.length),
  });
  expect(refused).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('The running gateway refuses'),
  });
  expect([read(), readdirSync(join(cwd, 'secrets'))]).toEqual(before);
  expect(gateway.output.stderr).toContain('the variable ONLY_HERE is not set');
  expect(readdirSync(elsewhere)).toEqual([]);
});

it('does not call a device added while the file has a fault', async () => {
  const { cwd, write, start } = machine();
  write('controllers.yaml', 'tokenz: {}\n');
  const result = await start(cwd, ['add', 'u', '192.0.2.1', '--type', 'unifi', '--set', 'api_key=k', '--no-check'])
    .exited;
  expect(result.stderr).toContain('Did you mean tokens?');
  expect(result.stdout).not.toContain('Added');
});

it('approves the demo’s change from a shell, and lets no edit reach the demo', async () => {
  const { cwd, start, away } = machine();
  const demo = start(cwd, ['demo', '--json']);
  onTestFinished(() => demo.stop().then(() => {}));
  const { tokens, waiting } = JSON.parse((await demo.waitFor(/^\{.*\}$/m))[0]);
  const approved = await away(['approvals', 'approve', waiting.split('/').at(-1), '--json'], {
    GATEWARDEN_APPROVER_TOKEN: tokens.approve,
  });
  expect(JSON.parse(approved.stdout)).toMatchObject({ status: 'applied' });
  expect((await away(['token', 'x', '--save'])).stderr).toContain('No config file was found');
});
