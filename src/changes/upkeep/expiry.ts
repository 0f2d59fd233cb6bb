import type { ChangeRow } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { endColumns, load, unsealOrSalvage } from '../records.ts';
import { report } from '../reporting.ts';
import { endUnstarted } from '../rollouts/ending.ts';

/** Ends a plan that nobody applied, or a wait that nobody answered. */
export async function expire(engine: Engine, { id, status }: ChangeRow): Promise<void> {
  const patch = await endColumns(engine, id, 'expired', { attempts: [], notes: [] });
  if (!(await engine.rows.move(id, status, patch))) return;
  await endUnstarted(engine, id, 'expired');
  if (status === 'awaiting_approval') await report(engine, await load(engine, id, unsealOrSalvage));
}
