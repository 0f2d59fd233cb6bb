import { fitsResource } from '../../config/policy.ts';
import { canSee } from '../../fleet/selection.ts';
import { type Caller, CONNECTION_PREFIX, VERIFIER } from '../../model/caller.ts';
import type { Controller, EscapeHatch } from '../../model/controller.ts';
import { HATCH_ACTIONS } from '../../model/driver.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Operation, Step } from '../../model/operations.ts';
import { Connections } from '../../store/oauth-connections.ts';
import type { Engine } from '../engine.ts';
import { deviceOf, type Plan, subjectOf } from '../plan.ts';

/** The caller whose token is GATEWARDEN_TOKEN. */
const VARIABLE_CALLER = 'default';

export function assertWriter({ role }: Caller): void {
  if (role !== 'write') throw new GatewayError('forbidden', 'only a caller with the write role can ask for a change.');
}

export function assertApprover({ role }: Caller): void {
  if (role !== 'approve') throw new GatewayError('forbidden', 'this takes a token with the approve role.');
}

export function assertWritable({ name, writable }: Controller): void {
  if (writable) return;
  throw new GatewayError(
    'read_only',
    `${name} is read-only. The operator allows changes with "writable: true", unless GATEWARDEN_READ_ONLY is set.`,
  );
}

export function hatchOf(operation: Operation): EscapeHatch | undefined {
  const hatches = Object.keys(HATCH_ACTIONS) as EscapeHatch[];
  return hatches.find((hatch) => operation.op === 'action' && fitsResource(HATCH_ACTIONS[hatch], operation.action));
}

export function assertHatchOpen({ name, allow }: Controller, operation: Operation): void {
  const hatch = hatchOf(operation);
  if (!hatch || allow.includes(hatch)) return;
  throw new GatewayError(
    'forbidden',
    `writing through ${hatch} is off on ${name}; the operator turns it on with "allow: [${hatch}]". Try change_resources or run_action.`,
  );
}

export function assertStepAllowed(controller: Controller, { operation, traits }: Step): void {
  assertHatchOpen(controller, operation);
  const { name, writableResources } = controller;
  const subject = subjectOf(operation);
  const onlyFollowsUp = operation.op === 'action' && operation.followUp && traits.transient;
  if (!writableResources || onlyFollowsUp || writableResources.some((pattern) => fitsResource(pattern, subject)))
    return;
  throw new GatewayError(
    'read_only',
    `on ${name}, only ${writableResources.join(', ')} may be written, not ${subject}.`,
  );
}

/** The plan's controllers as they are configured now, provided that they are still those very devices. */
export function controllersFor({ fleet }: Engine, { devices }: Pick<Plan, 'devices'>): Controller[] {
  return Object.entries(devices).map(([name, device]) => {
    const controller = fleet.controllers.find((candidate) => candidate.name === name);
    if (controller && deviceOf(controller) === device) return controller;
    throw new GatewayError('conflict', `${name} was removed from the configuration, or now names another device.`);
  });
}

/** The caller's rights as they are now. Only a connection, or a token in this process's configuration, can be looked up again. */
async function currentCaller({ config, background, store }: Engine, planned: Caller): Promise<Caller> {
  const { tokens, jwt, oauth } = config();
  const token = tokens.find(({ caller }) => caller.name === planned.name);
  if (token && (!token.expiresAt || token.expiresAt > new Date())) return token.caller;
  // A shell command does not see the variables of the gateway beside it.
  const isSetElsewhere = !token && !background && planned.name === VARIABLE_CALLER;
  if (planned.name === 'stdio' || planned.name === VERIFIER || isSetElsewhere) return planned;
  if (jwt && planned.name.startsWith('jwt:')) {
    return jwt.controllersClaim ? planned : { ...planned, controllers: jwt.controllers };
  }
  if (oauth && planned.name.startsWith(CONNECTION_PREFIX)) {
    const connection = await new Connections(store).find({ name: planned.name });
    if (connection) return connection.caller;
  }
  throw new GatewayError('forbidden', `the token of ${planned.name}, who asked for this, was revoked or has expired.`);
}

export async function assertNotHeld({ rows }: Engine, { devices, passes }: Plan): Promise<void> {
  const holds = Object.keys(devices).length > 0 ? await rows.holds(Object.values(devices)) : [];
  const hold = holds.find(({ change_id }) => !passes?.includes(change_id));
  if (!hold) return;
  const clears = `in the console or with "gatewarden approvals clear ${hold.change_id}"`;
  const until = hold.due_at
    ? `change ${hold.change_id} is settled. That ends by itself within minutes if the device answers, or a person clears it, ${clears}`
    : `a person has looked at change ${hold.change_id} and cleared it, ${clears}`;
  throw new GatewayError(
    'needs_attention',
    `${hold.controller} takes no writes until ${until}. This change was not started.`,
  );
}

/** All that must hold apart from policy, judged by the configuration as it is now. */
export async function authorise(engine: Engine, plan: Plan): Promise<Controller[]> {
  const controllers = controllersFor(engine, plan);
  const caller = plan.covered ? undefined : await currentCaller(engine, plan.caller);
  if (caller) assertWriter(caller);
  for (const controller of controllers) {
    if (caller && !canSee(caller, controller)) {
      throw new GatewayError('forbidden', `${caller.name} may no longer use ${controller.name}.`);
    }
    assertWritable(controller);
    for (const step of plan.steps) if (step.controller === controller.name) assertStepAllowed(controller, step);
  }
  await assertNotHeld(engine, plan);
  return controllers;
}
