import { setTimeout as sleep } from 'node:timers/promises';
import { forEach } from '../../fleet/fleet.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import type { GatewayError } from '../../model/errors.ts';
import type { Engine } from '../engine.ts';
import type { Plan } from '../plan.ts';
import { isAway } from '../running/device.ts';

export interface Examination {
  symptoms: string[];
  /** Of the first of the plan's own devices that could not be reached. */
  absence?: GatewayError;
}

/** It may answer later. A refused login or identity is not tried again, since that could lock the account. */
export function isOffline({ code }: Pick<GatewayError, 'code'>): boolean {
  return code === 'unreachable' || code === 'timeout' || code === 'rate_limited';
}

/** A change to one device can cut off another of its site. */
function siteMates({ fleet }: Engine, { devices, caller }: Plan): Controller[] {
  const visible = fleet.visibleTo(caller);
  const sites = new Set(visible.filter(({ name }) => name in devices).map(siteOf));
  return visible.filter((controller) => sites.has(siteOf(controller)));
}

/** What is wrong at the sites of a plan: a controller that does not answer, or a WAN, switch or access point that is down. */
export async function examine(engine: Engine, plan: Plan): Promise<Examination> {
  // Past the circuit breaker, which a reboot may have opened.
  const { answers, failures } = await forEach(siteMates(engine, plan), (controller) =>
    engine.fleet.once(controller, (driver, call) => driver.vitals(call)),
  );
  const away = failures.filter(({ error }) => isAway(error));
  const symptoms = [
    ...away.map(({ controller }) => `${controller.name} does not answer`),
    ...answers.flatMap(({ controller, result: { wan, gear = [] } }) =>
      [...wan.filter(({ state }) => state === 'down'), ...gear.filter(({ up }) => !up)].map(
        ({ name }) => `${name} of ${controller.name} is down`,
      ),
    ),
  ];
  return { symptoms, absence: away.find(({ controller }) => controller.name in plan.devices)?.error };
}

/** What was not wrong before, and is still wrong on a second look. */
export async function newSymptoms(engine: Engine, plan: Plan, before: readonly string[]): Promise<string[]> {
  const look = async (): Promise<string[]> =>
    (await examine(engine, plan)).symptoms.filter((symptom) => !before.includes(symptom));
  if ((await look()).length === 0) return [];
  await sleep(engine.config().changes.settle);
  return look();
}
