import type { ChangeStatus } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import { isUndone, type StoredChange, unsealOrSalvage } from '../records.ts';
import type { Progress } from './progress.ts';
import { storedParts } from './shape.ts';

export interface PartOutcome {
  /** The name of its device, or of its site. */
  controller: string;
  /** `offline` is tried again. `unhealthy` was applied, and failed the health check after its wave. */
  status: ChangeStatus | 'skipped' | 'offline' | 'unhealthy';
  id?: string;
  detail?: string;
}

/** The changes of its parts, in their order. */
export async function partsOf(engine: Engine, { row, plan }: StoredChange): Promise<StoredChange[]> {
  const children = new Map((await engine.rows.children(row.id)).map((child) => [child.id, child]));
  const rows = storedParts(plan.rollout ?? { parts: [] }).flatMap(({ id }) => children.get(id) ?? []);
  return Promise.all(rows.map((child) => unsealOrSalvage(engine, child)));
}

/** One for each device or site of a rollout, in its order. */
export function partOutcomes(
  engine: Engine,
  { row, plan }: StoredChange,
  changes: readonly StoredChange[],
  progress: Progress,
): Promise<PartOutcome[]> {
  const children = new Map(changes.map((child) => [child.row.id, child]));
  return Promise.all(
    (plan.rollout?.parts ?? []).map(async (part): Promise<PartOutcome> => {
      if (!('id' in part)) return part;
      const { controller, id } = part;
      const child = children.get(id);
      // Only parts that never reached a device are forgotten.
      if (!child) return { controller, id, status: row.status === 'expired' ? 'expired' : 'unchanged' };
      if (await isUndone(engine, child)) return { controller, id, status: 'undone' };
      const { status } = child.row;
      const absence = progress.offline[id]?.error.message ?? part.offline;
      if (status === 'planned' && absence) return { controller, id, status: 'offline', detail: absence };
      if (status === 'running') return { controller, id, status, detail: progress.doing[id] };
      const unwell = progress.unwell[id];
      if (status === 'applied' && unwell)
        return { controller, id, status: 'unhealthy', detail: `afterwards, ${unwell}` };
      const error = status === 'applied' ? undefined : (child.outcome?.error ?? child.outcome?.overdue);
      return { controller, id, status, detail: error && `${error.code}: ${error.message}` };
    }),
  );
}

export function countsOf(outcomes: readonly PartOutcome[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { status } of outcomes) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}
