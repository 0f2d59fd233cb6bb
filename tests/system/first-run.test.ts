import { expect, test } from 'vitest';
import { device, shell } from '../cli/setup-support.ts';
import { CLI } from '../support/cli.ts';
import { isolatedEnv, mcpCaller } from '../support/gateway.ts';
import { answerInit, inTerminal } from './terminal.ts';

test('on a terminal, init and serve lead to an approved change', async () => {
  const { sim } = await device('opnsense');
  const { cwd } = shell();
  const env = isolatedEnv(cwd, { PATH: process.env.PATH!, TERM: 'xterm' });
  const gatewarden = (...args: string[]) => inTerminal(process.execPath, [...CLI, ...args], { cwd, env });
  const tokens = await answerInit(gatewarden('init'), sim.entry);

  const serve = gatewarden('serve');
  await serve.waitFor('Authorization: Bearer');
  const [, base] = /Console +(\S+)\/console/.exec(serve.screen())!;
  const agent = mcpCaller(base!, tokens.write);
  const change = await agent.call('block_domains', { domains: ['games.example'] });
  await agent.disconnect();
  expect(JSON.stringify(sim.snapshot())).not.toContain('games.example');

  const approval = gatewarden('approvals', 'approve', change.id);
  await approval.answer('token', tokens.approve);
  expect(await approval.exited).toBe(0);
  expect(JSON.stringify(sim.snapshot())).toContain('games.example');
  serve.type('\u0003');
  expect(await serve.exited).toBe(0);
});
