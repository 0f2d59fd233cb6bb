// What a plan has from its site objects, and how it is planned anew after it has waited.
import { GatewayError } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import type { Claim, ObjectRecord } from '../../site/object-plan.ts';
import type { Engine } from '../engine.ts';
import { controllersOf, deviceOf, type Plan } from '../plan.ts';
import { isUndone, unseal } from '../records.ts';
import { titleFrom } from '../summary.ts';
import { flattened } from '../undo/layers.ts';
import { timelineOf, timeOf } from '../undo/timeline.ts';
import type { Surroundings } from './objects.ts';
import type { Steps } from './planner.ts';

/** `own`: the plan's record from when it began to wait, so that it does not stand in its own way. */
export function surroundingsOf(engine: Engine, { caller }: Plan, own?: ObjectRecord): Surroundings {
  return {
    controllers: engine.fleet.visibleTo(caller),
    async claims(controllers): Promise<Claim[]> {
      const rows = await engine.rows.waitingOn(controllers.map(deviceOf));
      const changes = await Promise.all(rows.map((row) => unseal(engine, row).catch(() => undefined)));
      const claims = changes.flatMap((change) =>
        (change?.plan.objects?.claims ?? []).map((claim) => ({ ...claim, change: change?.row.id })),
      );
      // Of two that wait for one port, the one that is approved first gets it.
      return claims.filter(
        ({ controller, what }) => controllers.some(({ name }) => name === controller) && !(own && what === 'port'),
      );
    },
    async replaced(controller, tool, kind, id): Promise<Fields | undefined> {
      const timeline = await timelineOf(engine, controller);
      const last = timeline.layers.findLast(
        (one) => one.change.row.tool === tool && one.kind === kind && one.id === id,
      );
      if (!last || (await isUndone(engine, last.change))) return undefined;
      const spells = await timeline.spells(last, [last.change]);
      const staying = spells.filter(({ until, change }) => until === Infinity && timeOf(change) < timeOf(last.change));
      return flattened(spells[0]?.was, staying);
    },
  };
}

/** The plan with what its objects came to, in place of what they came to before. Its devices are those that it writes. */
export async function withObjects(engine: Engine, plan: Plan, { steps, objects }: Steps): Promise<Plan> {
  if (!objects) return plan;
  const { record, wanted } = objects;
  const { fleet } = engine;
  const { checkPromises } = await import('../../site/promises.ts');
  const notes = await checkPromises(record, objects.deviceNamed);
  const written = fleet.controllers.filter(({ name }) => controllersOf(steps).includes(name));
  const former = plan.objects;
  const asked = plan.asked ?? titleFrom(record.titles);
  const own = {
    ...record,
    notes: [...new Set([...record.notes, ...notes])],
    reveals: steps.length > 0 ? record.reveals : [],
  };
  return {
    ...plan,
    wanted,
    asked,
    title: titleFrom([asked]),
    devices:
      written.length > 0 && !former
        ? Object.fromEntries(written.map((one) => [one.name, deviceOf(one)]))
        : plan.devices,
    objects: own,
    notes: [...own.notes, ...plan.notes.filter((note) => !former?.notes.includes(note))],
    reveals: [
      ...plan.reveals.filter(({ name }) => !former?.reveals.some((item) => item.name === name)),
      ...own.reveals,
    ],
  };
}

/** Why the request no longer means what it did; undefined if it does the same to the same objects, or less. */
export function whatObjectsChanged(planned: Plan, { steps, objects }: Steps): string | undefined {
  const seen = new Set(planned.objects?.edits.map(({ what, values }) => `${what} ${values}`));
  const unseen = objects?.record.edits.find(({ what, values }) => !seen.has(`${what} ${values}`));
  if (unseen) return `${unseen.what} changed`;
  const added = controllersOf(steps).find((name) => !(name in planned.devices));
  return added && `the request now takes ${added} too`;
}

export function stale(why: string): GatewayError {
  return new GatewayError('conflict', `the device has changed since this was planned: ${why}. Plan it again.`);
}
