import { type Caller, CONNECTION_PREFIX } from '../model/caller.ts';
import { type Controller, selectorsOf, selects, selectsAny } from '../model/controller.ts';
import { GatewayError } from '../model/errors.ts';
import { didYouMean } from '../model/suggest.ts';

export function canSee(caller: Caller, controller: Controller): boolean {
  return selectsAny(caller.controllers, controller);
}

export function whyNone({ name, controllers }: Caller): string {
  const none = 'there is no controller for this caller';
  if (controllers.includes('*')) return `${none}. The operator adds one with "gatewarden add".`;
  let remedy = `The operator corrects "controllers" of the token ${name}`;
  if (name.startsWith(CONNECTION_PREFIX))
    remedy = 'An approver revokes it on the console’s Connections page, and the user connects again';
  if (name.startsWith('jwt:')) remedy = 'The operator corrects the controllers that its issuer grants';
  const limit =
    controllers.length > 0
      ? `: it is limited to ${controllers.join(', ')}, which may have been renamed or removed`
      : '';
  return `${none}${limit}. ${remedy}.`;
}

/** The controllers that a `controller` argument names, among those its caller can see; never none. */
export function select(caller: Caller, visible: readonly Controller[], selector: string | undefined): Controller[] {
  if (visible.length === 0) throw new GatewayError('unknown_controller', whyNone(caller));
  if (!selector?.trim()) {
    if (visible.length === 1) return [...visible];
    throw new GatewayError(
      'invalid_input',
      `there are ${visible.length} controllers, so "controller" is needed: a name, site:NAME, tag:NAME or *. See list_controllers.`,
    );
  }
  const selected = visible.filter((controller) => selects(selector, controller));
  if (selected.length > 0) return selected;
  const known = selectorsOf(visible);
  throw new GatewayError(
    'unknown_controller',
    `no controller matches ${JSON.stringify(selector)}.${didYouMean(selector, known)} See list_controllers.`,
  );
}
