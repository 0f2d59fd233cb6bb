import type { Changes } from '../../changes/changes.ts';
import { isRememberedApprover, VARIABLE_APPROVER } from '../../changes/known-approver.ts';
import { nameIn, readSections } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import { realGateways, runningGateways } from '../../config/running.ts';
import { readSettings, SETTINGS } from '../../config/settings.ts';
import { existingStateKey } from '../../config/state-key.ts';
import { tokenDigest } from '../../config/tokens.ts';
import type { Caller } from '../../model/caller.ts';
import { GatewayError } from '../../model/errors.ts';
import { openRuntime, type Runtime } from '../runtime.ts';
import { processContext } from '../setup/context.ts';

export interface ApproverFlags {
  config?: string;
  token?: string;
}

const VARIABLE = SETTINGS.approverToken.variable;

const BECOME_ONE =
  `A person becomes one with "gatewarden token NAME --role approve --save", or by starting the gateway with ` +
  `${VARIABLE}, and keeps that token from the agent.`;
const NO_TOKEN = `this needs the token of an approver in ${VARIABLE}. ${BECOME_ONE}`;

/** The variable both presents a token and defines one, which may clash with a caller of the file. */
function open(config: string | undefined): { runtime: Runtime; variableDefines: boolean } {
  const { [VARIABLE]: literal, [`${VARIABLE}_FILE`]: file, ...env } = process.env;
  try {
    const runtime = openRuntime({ mode: 'command', config });
    const { path } = runtime.config();
    const isListed = path !== undefined && nameIn(readSections(path).tokens, VARIABLE_APPROVER) !== undefined;
    return { runtime, variableDefines: Boolean(literal ?? file) && !isListed };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { runtime: openRuntime({ mode: 'command', config, env }), variableDefines: false };
  }
}

async function identify(runtime: Runtime, changes: Changes, token: string, variableDefines: boolean): Promise<Caller> {
  const digest = tokenDigest(token.trim());
  const approvers = runtime
    .config()
    .tokens.filter(({ caller, expiresAt }) => caller.role === 'approve' && (!expiresAt || expiresAt > new Date()));
  const found = approvers.find((one) => one.digest.equals(digest));
  const vouchesForItself = variableDefines && found?.caller.name === VARIABLE_APPROVER;
  if (found && !vouchesForItself) return found.caller;
  if (found && (await isRememberedApprover(changes.store, found))) return found.caller;
  runtime.audit.record({ event: 'approval', outcome: 'unauthenticated' });
  throw notAnApprover(runtime);
}

/** The token may be good, and the command looking in the wrong place. */
function notAnApprover(runtime: Runtime): GatewayError {
  const { path } = runtime.config();
  const other = realGateways(process.env).find(({ config }) => config && config !== path);
  const where = path ? ` in ${path}` : ' that can be known without a config file, and none was found';
  const remedy = other
    ? `The running gateway reads ${other.config}: name that with --config.`
    : `If the gateway reads another file, name it with --config. ${BECOME_ONE}`;
  return new GatewayError('forbidden', `this is not the token of one of the gateway's approvers${where}. ${remedy}`);
}

/** A demo keeps its config and state in a directory of its own, and is known by its approver's token. */
function openFor(token: string, config: string | undefined): ReturnType<typeof open> {
  const digest = tokenDigest(token.trim()).toString('hex');
  const demo = runningGateways(process.env).find(({ demoApprover }) => demoApprover === digest);
  if (demo && !config) {
    const env = { [SETTINGS.stateDir.variable]: demo.cwd };
    return { runtime: openRuntime({ mode: 'command', cwd: demo.cwd, env }), variableDefines: false };
  }
  existingStateKey(readSettings(process.env, process.cwd(), config));
  return open(config);
}

/** Does one job on the gateway's own state as the approver whose token is given. The gateway need not be running. */
export async function asApprover<Result>(
  { config, token }: ApproverFlags,
  work: (changes: Changes, approver: Caller, runtime: Runtime) => Promise<Result>,
): Promise<Result> {
  const settings = readSettings(process.env, process.cwd(), config);
  const presented =
    token ??
    settings.approverToken?.reveal() ??
    (await processContext().prompts?.text('Approver’s token', { hidden: true }));
  if (!presented) throw new GatewayError('forbidden', NO_TOKEN);
  const { runtime, variableDefines } = openFor(presented, config);
  try {
    const changes = await runtime.changes();
    return await work(changes, await identify(runtime, changes, presented, variableDefines), runtime);
  } finally {
    await runtime.close();
  }
}
