import { GatewayError } from '../../model/errors.ts';
import type { Engine } from '../engine.ts';
import { holdsToPass } from '../expiry/holds.ts';
import { some } from '../fields.ts';
import { type Leftover, nameStep, type Wanted, whyIrreversible } from '../plan.ts';
import type { Outline } from '../planning/make-plan.ts';
import { stale } from '../planning/object-plans.ts';
import { controllersFor } from '../policy/permissions.ts';
import { load, type StoredChange } from '../records.ts';
import { titleOfUndo } from '../summary.ts';
import { underCurrentNames, type Written } from './history.ts';
import { inversesOf } from './inverses.ts';
import type { UndoOptions } from './inverter.ts';
import { type Share, shareOf } from './share.ts';

async function isLastOnItsDevices({ leases }: Engine, { row, plan }: StoredChange): Promise<boolean> {
  return (await leases.locks(Object.values(plan.devices))).every(({ last_writer }) => last_writer === row.id);
}

function stepOf({ change, steps }: Leftover, { written }: Share): Written | undefined {
  return written.find((one) => one.change.row.id === change && steps.includes(one.attempt.step));
}

/** An object that is removed as a whole takes its own rows along, whoever names them. */
function goesAnyway(leftover: Leftover, share: Share, wanted: readonly Wanted[]): boolean {
  const { object, asked } = stepOf(leftover, share)?.step.part ?? {};
  const isRemoved = wanted.some(
    ({ operation }) => operation.op === 'delete' && operation.resource === `site.${asked?.kind}`,
  );
  const isAskedFor = share.history.later.some(
    ({ row, plan }) =>
      leftover.users.includes(row.id) && plan.uses?.some((use) => use.object && use.object.id === asked?.now),
  );
  return isRemoved && object?.kind === asked?.kind && !isAskedFor;
}

function nameOf(leftover: Leftover, share: Share): string {
  const { change, items } = leftover;
  if (items) return `What ${change} did for ${some(items, ', ', 3)}`;
  const kept = stepOf(leftover, share);
  const object = kept?.step.part?.object;
  if (object?.now && kept?.step.part?.asked?.kind === object.kind) return `The site.${object.kind} ${object.now}`;
  return kept ? `What ${nameStep(kept.step, kept.attempt.step)} of ${change} made` : `A part of ${change}`;
}

function noteOn(leftover: Leftover, share: Share): string {
  const users = some(leftover.users, ', ', 3);
  return `${nameOf(leftover, share)} stays, since ${users} relies on it. It goes when the last of those is undone.`;
}

/** The operations that take an applied change back. Refuses where someone has since edited the same fields. */
export async function outlineUndo(engine: Engine, stored: StoredChange, asked: UndoOptions = {}): Promise<Outline> {
  const change = underCurrentNames(engine, stored);
  const { row, plan } = change;
  for (const [index, step] of plan.steps.entries()) {
    const why = whyIrreversible(step);
    if (why)
      throw new GatewayError('unsupported', `${nameStep(step, index)} cannot be undone: ${why}. See list_backups.`);
  }
  const keepsNumbering =
    plan.steps.some(({ traits }) => traits.housekeeping) && !(await isLastOnItsDevices(engine, change));
  const options = { ...asked, keepsNumbering };
  const controllers = controllersFor(engine, plan);
  const shares = await Promise.all(controllers.map((controller) => shareOf(engine, change, controller, options)));
  const inverses = await inversesOf(engine, change, shares, options);
  const notes = [
    ...new Set(
      shares.flatMap((share) =>
        share.leaves.flatMap((leftover) =>
          goesAnyway(leftover, share, inverses.wanted) ? [] : noteOn(leftover, share),
        ),
      ),
    ),
    ...inverses.notes,
  ];
  if (plan.steps.length > 0 && plan.steps.every(({ traits }) => traits.transient))
    notes.push(`${row.id} left no configuration behind.`);
  const passes = options.isExpiry ? await Promise.all(shares.map((share) => holdsToPass(engine, change, share))) : [];
  const blocking = new Set(passes.flatMap(({ blocked }) => blocked));
  return {
    controllers,
    wanted: inverses.wanted,
    notes,
    undoes: row.id,
    leaves: shares.flatMap(({ leaves }) => leaves),
    voids: inverses.voids,
    passes: passes.flatMap(({ passed }) => passed).filter((id) => !blocking.has(id)),
    asked: titleOfUndo(row.title),
  };
}

/** An undo that has waited must still leave just what other changes rely on. */
export async function assertLeavesAsPlanned(engine: Engine, { row, plan }: StoredChange): Promise<void> {
  const locks = plan.undoes ? await engine.leases.locks(Object.values(plan.devices)) : [];
  if (!plan.undoes || !locks.some(({ written_at }) => written_at >= row.created_at)) return;
  const { leaves = [] } = await outlineUndo(engine, await load(engine, plan.undoes));
  if (JSON.stringify(leaves) !== JSON.stringify(plan.leaves ?? []))
    throw stale('other changes have come to rely on it, or no longer do');
}
