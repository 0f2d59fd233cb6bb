// In which order the parts of a rollout run.
import { type Controller, siteOf } from '../../model/controller.ts';
import type { Engine } from '../engine.ts';
import type { Plan } from '../plan.ts';
import { byEffect, type NamedPlan } from './groups.ts';

export interface Ordered extends NamedPlan {
  lane?: string;
}

const FROM_THE_EDGE = ['wifi', 'switch', 'router'] as const;

/** It takes a site down while it lasts, as an upgrade or a reboot does. */
export function isDisruptive({ steps }: Plan): boolean {
  return steps.some(
    ({ operation, traits }) =>
      operation.op === 'action' &&
      !operation.followUp &&
      traits.means?.some((meaning) => meaning.kind === 'action' && ['install', 'interrupt'].includes(meaning.does)),
  );
}

/** One of each effect and vendor in turn, so that an early wave tries them all. */
export function mixed<Part extends Ordered>(parts: readonly Part[]): Part[] {
  const turns = new Map<Part, number>();
  for (const group of byEffect(parts)) {
    const seen = new Map<string, number>();
    for (const part of group) {
      const vendors = String(Object.values(part.plan.devices).map((device) => device.split(' ')[0]));
      turns.set(part, seen.get(vendors) ?? 0);
      seen.set(vendors, (seen.get(vendors) ?? 0) + 1);
    }
  }
  return parts.toSorted((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));
}

/** How much hangs behind it. One that cannot be asked counts as a router. */
async function rankOf({ fleet }: Engine, controller: Controller, isOffline: boolean): Promise<number> {
  const ask = (): Promise<readonly string[]> =>
    fleet.read(controller, async (driver, call) => (await driver.site()).roles(call)).catch(() => ['router']);
  const roles = controller.roles ?? (isOffline ? ['router'] : await ask());
  return FROM_THE_EDGE.findLastIndex((role) => roles.includes(role));
}

/**
 * Site by site, access points and switches before their router. Devices that are in no site share one lane, since
 * nothing says that they are not in one building.
 */
export async function edgeFirst<Part extends Ordered>(engine: Engine, parts: readonly Part[]): Promise<Part[]> {
  const placed = await Promise.all(
    parts.map(async (part) => {
      const own = engine.fleet.controllers.filter(({ name }) => name in part.plan.devices);
      const ranks = await Promise.all(own.map((one) => rankOf(engine, one, part.plan.steps.length === 0)));
      return { part: { ...part, lane: own[0]?.site ? siteOf(own[0]) : '' }, rank: Math.max(...ranks) };
    }),
  );
  const lanes = new Map([...new Set(placed.map(({ part }) => part.lane))].map((lane, index) => [lane, index]));
  return placed
    .sort((a, b) => (lanes.get(a.part.lane) ?? 0) - (lanes.get(b.part.lane) ?? 0) || a.rank - b.rank)
    .map(({ part }) => part);
}
