import type { Config } from '../../config/load.ts';
import { BUILT_IN_POLICY } from '../../config/policy.ts';
import { type Controller, selectsAny } from '../../model/controller.ts';

const NAMES_SHOWN = 5;

export function connectLine(base: string, token: string): string {
  return `claude mcp add --transport http gatewarden ${base}/mcp --header "Authorization: Bearer ${token}"`;
}

/** Whether the policy can hold a change on this controller for a person. */
function mayWait({ policy }: Config, controller: Controller): boolean {
  const settled = new Set<string>();
  for (const { match, effect } of policy ?? BUILT_IN_POLICY) {
    const { controller: selectors = ['*'], risk, ...narrower } = match;
    if (!selectsAny(selectors, controller)) continue;
    const risks = (risk ? [risk] : ['ordinary', 'high']).filter((one) => !settled.has(one));
    // An allow that does not name the risk holds a high-risk step.
    const holdsHigh = effect === 'allow' && !risk && !match.reason && risks.includes('high');
    if (holdsHigh || (effect === 'approve' && risks.length > 0)) return true;
    if (Object.keys(narrower).length === 0) for (const one of risks) settled.add(one);
  }
  return false;
}

export function approverWarnings(config: Config): string[] {
  const approvers = config.tokens.filter(
    ({ caller, expiresAt }) => caller.role === 'approve' && (!expiresAt || expiresAt > new Date()),
  );
  const names = config.controllers
    .filter((controller) => controller.writable && mayWait(config, controller))
    .filter((controller) => !approvers.some(({ caller }) => selectsAny(caller.controllers, controller)))
    .map(({ name }) => name);
  if (config.jwt) return [];
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  const remedy = config.path
    ? 'Run "gatewarden token me --role approve --save".'
    : 'Make a second token with "gatewarden token", and set it as GATEWARDEN_APPROVER_TOKEN.';
  const waiting = `changes to ${names.slice(0, NAMES_SHOWN).join(', ')}${more} can wait for a person, and there is no approver to decide.`;
  const consent = 'oauth is on, and there is no approver to let a client connect.';
  return [...(names.length > 0 ? [waiting] : []), ...(config.oauth && approvers.length === 0 ? [consent] : [])].map(
    (warning) => `${warning} ${remedy}`,
  );
}

/** For a person who starts the gateway in a terminal. It holds no token, because a terminal's output may be a log. */
export function banner(base: string, config: Config): string {
  const { controllers, tokens, path } = config;
  const writable = controllers.filter((one) => one.writable).length;
  const devices = `${controllers.length} controller${controllers.length === 1 ? '' : 's'}`;
  const inVariable = tokens.some(({ caller }) => caller.name === 'default');
  return `
Gatewarden is serving ${devices} (${writable === 0 ? 'read-only' : `${writable} writable`})${path ? ` from ${path}` : ''}.

  MCP      ${base}/mcp
  Console  ${base}/console

Connect Claude Code${inVariable ? '' : ', with the agent’s token in place of TOKEN'}:

  ${connectLine(base, inVariable ? '$GATEWARDEN_TOKEN' : 'TOKEN')}
`;
}
