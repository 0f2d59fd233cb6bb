import type { Controller } from '../model/controller.ts';
import type { ToolContext } from './tool.ts';

/** Enough to meet a second router in a fleet at once. */
const ASKED_AT_ONCE = 8;

/** Devices that are in no site count as one while at most one of them routes. One that does not answer may. */
export async function isOneSite({ fleet, signal }: ToolContext, controllers: readonly Controller[]): Promise<boolean> {
  const named = new Set(controllers.map(({ site }) => site));
  if (controllers.length === 1 || !named.has(undefined)) return named.size === 1;
  if (named.size > 2) return false;
  const routes = async (controller: Controller): Promise<boolean> => {
    const roles =
      controller.roles ??
      (await fleet.read(controller, async (driver, call) => (await driver.site()).roles(call), { signal }));
    return roles.includes('router');
  };
  let routers = 0;
  for (let from = 0; from < controllers.length && routers < 2; from += ASKED_AT_ONCE) {
    const some = controllers.slice(from, from + ASKED_AT_ONCE);
    routers += (await Promise.all(some.map((one) => routes(one).catch(() => true)))).filter(Boolean).length;
  }
  return routers < 2;
}
