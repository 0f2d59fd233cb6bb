import { Command } from 'commander';
import { ConfigError } from '../config/errors.ts';
import { GatewayError } from '../model/errors.ts';
import { VERSION } from '../model/version.ts';
import * as add from './commands/add.ts';
import * as approvals from './commands/approvals.ts';
import * as ask from './commands/ask.ts';
import * as audit from './commands/audit.ts';
import * as backups from './commands/backups.ts';
import * as call from './commands/call.ts';
import * as check from './commands/check.ts';
import * as demo from './commands/demo.ts';
import * as init from './commands/init.ts';
import * as reveal from './commands/reveal.ts';
import * as rollouts from './commands/rollouts.ts';
import * as serve from './commands/serve.ts';
import * as simulate from './commands/simulate.ts';
import * as siteFiles from './commands/site-files.ts';
import * as state from './commands/state.ts';
import * as stdio from './commands/stdio.ts';
import * as token from './commands/token.ts';
import * as trust from './commands/trust.ts';
import * as verify from './commands/verify.ts';
import { fallBackToKnownConfig } from './find-config.ts';

const commands = [
  init,
  serve,
  stdio,
  demo,
  simulate,
  add,
  trust,
  check,
  verify,
  token,
  call,
  ask,
  siteFiles,
  approvals,
  rollouts,
  reveal,
  backups,
  state,
  audit,
];

const program = new Command('gatewarden')
  .description('One MCP endpoint for OPNsense firewalls, MikroTik routers and UniFi gateways')
  .version(VERSION)
  .showSuggestionAfterError()
  .hook('preAction', (_program, command) => fallBackToKnownConfig(command));
for (const command of commands) command.register(program);

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
// A log that cannot be written, as on a full disk, must not end the process in mid-change.
process.stderr.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof GatewayError)) throw error;
  console.error(error instanceof ConfigError ? error.message : String(error));
  process.exitCode = 1;
}
