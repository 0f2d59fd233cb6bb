import { Secret } from '../model/values.ts';
import type { StoredChange } from './records.ts';
import type { RevealItem } from './request.ts';
import { storedParts } from './rollouts/shape.ts';

export const ON_DEVICE = ['applied', 'needs_attention', 'cleared'];

/** Those that the gateway generated, and those that a device gave a new object, such as a voucher's code. */
function madeBy({ plan, outcome }: StoredChange): RevealItem[] {
  const items = [...plan.reveals];
  for (const { operation, after, step } of outcome?.error ? [] : (outcome?.attempts ?? [])) {
    for (const [field, content] of Object.entries(operation.op === 'create' ? (after?.readOnly ?? {}) : {})) {
      const name = items.some((item) => item.name === field) ? `${field}-of-step-${step + 1}` : field;
      if (content instanceof Secret) items.push({ name, content });
    }
  }
  return items;
}

/** Of a change, or of those `parts` of a rollout that are on their devices. Each part has its own, named after it. */
export function madeSecrets(change: StoredChange, parts: readonly StoredChange[]): RevealItem[] {
  if (!change.plan.rollout) return madeBy(change);
  const names = new Map(storedParts(change.plan.rollout).map(({ id, controller }) => [id, controller]));
  const shown = change.row.started_at ? parts.filter(({ row }) => ON_DEVICE.includes(row.status)) : parts;
  return shown.flatMap((part) =>
    madeBy(part).map((item) => (names.size > 1 ? { ...item, name: `${names.get(part.row.id)}/${item.name}` } : item)),
  );
}
