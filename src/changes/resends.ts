import type { Engine } from './engine.ts';
import { unmet } from './fields.ts';
import { Survey } from './planning/survey.ts';
import { controllersFor } from './policy/permissions.ts';
import { type StoredChange, unseal } from './records.ts';
import { objectKey } from './references.ts';
import { isPlaced } from './running/inquire.ts';

/** The applied change that this request repeats, if it ended a moment ago. */
export async function justApplied(engine: Engine, fingerprint: string): Promise<StoredChange | undefined> {
  const row = await engine.rows.appliedSince(fingerprint, Date.now() - engine.config().changes.resend_window);
  return row && !(await engine.rows.isUndone(row.id)) ? unseal(engine, row) : undefined;
}

/** Whether the devices are still as the change left them. If not, the same request is a new one, not a resend. */
export async function stillHolds(engine: Engine, change: StoredChange): Promise<boolean> {
  const { row, plan, outcome } = change;
  if (plan.rollout) {
    const parts = (await engine.rows.children(row.id)).filter(({ status }) => status === 'applied');
    const hold = await Promise.all(parts.map(async (part) => stillHolds(engine, await unseal(engine, part))));
    return row.status === 'applied' && hold.every(Boolean);
  }
  const surveys = new Map(controllersFor(engine, plan).map((one) => [one.name, new Survey(engine.fleet, one)]));
  const locks = await engine.leases.locks(Object.values(plan.devices));
  const seen = new Set<string>();
  for (const { step: index, operation, id, before, after } of (outcome?.attempts ?? []).toReversed()) {
    const step = plan.steps[index];
    const survey = step && surveys.get(step.controller);
    if (!survey) return false;
    if (operation.op === 'action') {
      // It has no fields to compare, so any later change to the device counts against it. One that sets a state is
      // safe to send again.
      const lock = locks.find(({ device }) => device === plan.devices[step.controller]);
      if (!operation.followUp && (lock?.last_writer !== row.id || step.traits.undo)) return false;
      continue;
    }
    if (operation.op === 'move') {
      const { ids } = await survey.order(operation.resource, operation.id).catch(() => ({ ids: [] }));
      if (!isPlaced(ids, operation.id, operation.before)) return false;
    }
    const key = `${step.controller} ${objectKey(operation.resource, id ?? before?.id)}`;
    if (seen.has(key)) continue;
    seen.add(key);
    const live = await survey.fetch(operation.resource, (id ?? before?.id) || undefined);
    if (live && after ? unmet(live.fields, after.fields, step.traits).length > 0 : live !== after) return false;
  }
  return true;
}
