// A rollout can be open for hours, so the same request is not always a resend of it.
import type { ChangeRow } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { unseal } from '../records.ts';
import type { Prepared } from '../submit.ts';
import { loadProgress } from './progress.ts';
import { storedParts } from './shape.ts';

/** It is paused, or waits for an offline site or for the next wave. */
export async function isResting(engine: Engine, row: ChangeRow): Promise<boolean> {
  if (row.status !== 'running') return row.status === 'paused';
  const { offline, checkAt } = await loadProgress(engine, row);
  return checkAt !== undefined || Object.keys(offline).length > 0;
}

/** Whether the request, planned anew at `since`, has work to do on a site that the rollout was done with by then. */
export async function isOvertaken(engine: Engine, row: ChangeRow, anew: Prepared, since: number): Promise<boolean> {
  const children = new Map((await engine.rows.children(row.id)).map((child) => [child.id, child]));
  const done = ((await unseal(engine, row)).plan.rollout?.parts ?? []).filter((part) => {
    if (!('id' in part)) return part.status === 'unchanged';
    const { status, ended_at } = children.get(part.id) ?? {};
    return (status === 'applied' || status === 'unchanged') && (ended_at ?? 0) < since;
  });
  const names = new Set(done.map(({ controller }) => controller));
  // An action that leaves nothing behind, such as a restart, is always planned again.
  return storedParts(anew.plan.rollout ?? { parts: [] }).some(
    ({ id, controller }) => names.has(controller) && anew.parts?.get(id)?.steps.some(({ traits }) => !traits.transient),
  );
}
