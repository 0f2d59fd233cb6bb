// The earlier changes that hold in force what a request finds in place.
import type { Controller } from '../../model/controller.ts';
import type { Engine } from '../engine.ts';
import { deviceOf, type Plan, retimedBy, subjectOf, type Use } from '../plan.ts';
import { isUndone, load, type StoredChange, unsealOrSalvage } from '../records.ts';
import { type History, historySince, type Written, writtenBy } from '../undo/history.ts';
import { inheritedBy } from '../undo/shared-parts.ts';
import { countsOnAll, usesOf, usesOn } from '../undo/uses.ts';

export interface Holder {
  change: StoredChange;
  /** The steps that its end would take back, and that the request counts on. Some it may have inherited. */
  held: Written[];
  /** The request counts on all that it did or counts on itself. */
  isCovered: boolean;
}

/** They may be more than the devices that a plan writes. */
export function usedBy({ fleet }: Engine, uses: readonly Use[] = []): Controller[] {
  const names = new Set(uses.map(({ controller }) => controller));
  return fleet.controllers.filter(({ name }) => names.has(name));
}

function subjectsOf({ resource, object }: Use): string[] {
  return [resource, object?.kind ?? resource];
}

/** Spares reading the history of a change that has nothing to do with the request. */
function mayHold({ plan: { steps, uses: own = [] } }: StoredChange, uses: readonly Use[]): boolean {
  const subjects = new Set([
    ...steps.flatMap(({ operation, part }) => [subjectOf(operation), part?.asked?.kind]),
    ...own.flatMap(subjectsOf),
  ]);
  return uses.some((use) => subjectsOf(use).some((subject) => subjects.has(subject)));
}

function isAmong(use: Use, uses: readonly Use[]): boolean {
  return uses.some(({ resource, id, item, object }) =>
    use.object
      ? object?.kind === use.object.kind && object.id === use.object.id
      : item === use.item && resource === use.resource && (item !== undefined || id === use.id),
  );
}

async function shareOf(engine: Engine, change: StoredChange, history: History, uses: Use[]): Promise<Holder> {
  const written = [...(await inheritedBy(engine, change, history)), ...writtenBy(change, history.device)];
  const found = written
    .filter(({ step: { traits } }) => !traits.housekeeping && !traits.transient)
    .map((one) => ({ one, used: usesOf(one, uses, history) }));
  const isCovered =
    found.every(({ one, used }) => one.change !== change || countsOnAll(one, used)) &&
    usesOn(history, change).every((use) => (!use.object && use.item === undefined) || isAmong(use, uses));
  return { change, held: found.flatMap(({ one, used }) => (used.length > 0 ? one : [])), isCovered };
}

/** Those of the changes whose end would take away something that these uses count on. */
export async function holdersOf(
  engine: Engine,
  changes: readonly StoredChange[],
  uses: readonly Use[],
): Promise<Holder[]> {
  const holders: Holder[] = [];
  for (const change of changes.filter((one) => mayHold(one, uses))) {
    const devices = Object.values(change.plan.devices);
    const shared = usedBy(engine, uses).filter((controller) => devices.includes(deviceOf(controller)));
    const shares = await Promise.all(
      shared.map(async (controller) => {
        const own = uses.filter((use) => use.controller === controller.name);
        return shareOf(engine, change, await historySince(engine, controller, change), own);
      }),
    );
    const held = shares.flatMap((share) => share.held);
    const isCovered = shares.length === devices.length && shares.every((share) => share.isCovered);
    if (held.length > 0) holders.push({ change, held, isCovered });
  }
  return holders;
}

/** What the caller last asked for in these words without an expiry: the changes that hold it in force. */
async function lasting(engine: Engine, fingerprint: string): Promise<StoredChange[]> {
  const last = await engine.rows.appliedSince(fingerprint, 0);
  const rows = last ? [last, ...(await engine.rows.children(last.id))] : [];
  const changes = await Promise.all(rows.map((row) => unsealOrSalvage(engine, row)));
  const moved = changes.flatMap(({ plan }) => retimedBy(plan));
  return [...changes, ...(await Promise.all(moved.map((id) => load(engine, id, unsealOrSalvage))))];
}

/** The latest change that was asked for in the same words, if it still stands. Only so is a removal found. */
export async function twinOf(
  engine: Engine,
  { devices, request }: Plan,
  timed: readonly StoredChange[],
): Promise<StoredChange | undefined> {
  const same = timed.filter(({ plan }) => plan.request?.anyones === request?.anyones);
  const [newest] = [...same, ...(await lasting(engine, request?.own ?? ''))]
    .filter(({ plan }) => !plan.rollout && (plan.steps.length > 0 || plan.retimes?.some(({ isPart }) => isPart)))
    .filter(({ plan }) => Object.values(plan.devices).every((device) => Object.values(devices).includes(device)))
    .toSorted((a, b) => (b.row.ended_at ?? 0) - (a.row.ended_at ?? 0));
  return newest?.row.status === 'applied' && !(await isUndone(engine, newest)) ? newest : undefined;
}
