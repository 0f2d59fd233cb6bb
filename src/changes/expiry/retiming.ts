// What a request does to the ends of earlier changes: it moves one, or keeps a part of it for its own sake.
import type { Caller } from '../../model/caller.ts';
import { spellDuration } from '../../model/duration.ts';
import { hasCode } from '../../model/errors.ts';
import { plainName } from '../../model/suggest.ts';
import { lowerFirst } from '../../model/words.ts';
import type { Engine } from '../engine.ts';
import { deviceOf, type Plan, risksOf, type Use, valuesOf } from '../plan.ts';
import { makePlan } from '../planning/make-plan.ts';
import { assess } from '../policy/assess.ts';
import { strictest } from '../policy/judge.ts';
import { expiryOf, type StoredChange, unsealOrSalvage } from '../records.ts';
import { fewLines, titleFrom } from '../summary.ts';
import { outlineUndo } from '../undo/outline.ts';
import { type Holder, holdersOf, twinOf, usedBy } from './holders.ts';
import { forSpan, judgedAgain, withKeeping } from './keeping.ts';

export function requestOf({ store: { sealer } }: Engine, caller: Caller, tool: string, args: object): Plan['request'] {
  const without = (...names: string[]): object =>
    Object.fromEntries(Object.entries(args).filter(([name]) => !names.includes(name)));
  const anyones = sealer.hash([tool, JSON.stringify(without('expires_in', 'controller')).toLowerCase()]);
  return { own: sealer.hash([caller.name, tool, without('expires_in')]), anyones };
}

function endOf(change: StoredChange): number {
  return expiryOf(change)?.at ?? Infinity;
}

/** An earlier end is judged as the undo would be now. Undefined if the change no longer holds anything. */
async function judged(engine: Engine, plan: Plan, change: StoredChange, isEarlier: boolean): Promise<Plan | undefined> {
  try {
    const undo = await makePlan(engine, { caller: plan.caller }, await outlineUndo(engine, change));
    if (undo.steps.length > 0) return await (isEarlier ? assess(engine, undo) : judgedAgain(engine, plan, change));
    // Others hold all of it for now, and may end sooner.
    return isEarlier && change.row.caller === plan.caller.name ? { ...undo, verdict: { effect: 'allow' } } : undefined;
  } catch (error) {
    if (hasCode(error, 'conflict')) return undefined;
    throw error;
  }
}

/** The plan as one that only gives these changes its own end. */
async function withMoves(engine: Engine, plan: Plan, changes: StoredChange[], isEarlier: boolean): Promise<Plan> {
  const moves: { change: StoredChange; like: Plan }[] = [];
  for (const change of changes) {
    const like = await judged(engine, plan, change, isEarlier);
    if (like) moves.push({ change, like });
  }
  if (moves.length === 0) return plan;
  const time = spellDuration(plan.expiresInMs ?? 0);
  const title = titleFrom(moves.map(({ change }) => change.row.title));
  const impact = moves.flatMap(({ like }) => like.impact.map((line) => (isEarlier ? `In ${time}: ${line}` : line)));
  return {
    ...plan,
    retimes: moves.map(({ change, like }) => ({ change: change.row.id, risks: risksOf(like) })),
    title: isEarlier ? titleFrom([`End in ${time}: ${lowerFirst(title)}`]) : forSpan(plan, title),
    impact: fewLines([['', impact]]),
    notes: moves.map(({ change }) => {
      const was = expiryOf(change) ? `was to end at ${new Date(endOf(change)).toISOString()}` : 'had no end';
      return `${change.row.id} holds this in force already, and ${was}. Only its end moves.`;
    }),
    verdict: strictest(moves.map(({ like }) => like.verdict)),
  };
}

/** An update is no reason for its object to outlast the change that made it, and must say so. */
async function withNoteOnEdits(engine: Engine, plan: Plan, sooner: readonly StoredChange[]): Promise<Plan> {
  // A later value takes the place of a timed one, but a list loses the items that a timed change added.
  const lists = plan.wanted.flatMap(({ operation }) =>
    Object.entries(valuesOf(operation)).flatMap(([name, value]) => (Array.isArray(value) ? plainName(name) : [])),
  );
  const ensured = new Set(plan.uses?.map(({ object }) => `${object?.kind} ${object?.id}`));
  const edited = plan.steps.flatMap(({ controller, part }): Use[] => {
    const { kind, was, now } = part?.asked ?? {};
    if (!kind || !was || !now || ensured.has(`${kind} ${was}`)) return [];
    return [
      {
        controller,
        resource: '',
        id: '',
        object: { kind, id: was, fields: lists.filter((name) => part?.changes?.includes(name)) },
      },
    ];
  });
  const notes = (await holdersOf(engine, sooner, edited)).map(
    ({ change }) =>
      `What "${change.row.title}" added still goes at ${new Date(endOf(change)).toISOString()}, when ${change.row.id} expires. An ensure keeps it.`,
  );
  return notes.length > 0 ? { ...plan, notes: [...new Set([...plan.notes, ...notes])] } : plan;
}

function isNewer({ held }: Holder, twin: StoredChange): boolean {
  return held.some(({ change }) => (change.row.ended_at ?? 0) > (twin.row.ended_at ?? 0));
}

/** The plan with the expiries that it moves, or whose changes it keeps a part of. */
export async function withRetiming(engine: Engine, asked: Plan): Promise<Plan> {
  const { steps, request, undoes, expiresInMs, devices, objects, uses = [] } = asked;
  if (!request || undoes || Object.keys(devices).length === 0) return asked;
  const plan = { ...asked, retimes: undefined };
  const end = Date.now() + (expiresInMs ?? Infinity);
  const expiring = await engine.rows.expiring([...Object.values(devices), ...usedBy(engine, uses).map(deviceOf)]);
  const timed = await Promise.all(expiring.map((row) => unsealOrSalvage(engine, row)));
  // Setting a vendor's field to the value that it has does not ask for its row.
  const counted = objects ? uses : uses.filter(({ fields }) => !fields);
  const holders = await holdersOf(engine, timed, counted);
  const lenders = holders.filter(({ change }) => endOf(change) < end);
  const kept = (): Promise<Plan> | Plan => (lenders.length > 0 ? withKeeping(engine, plan, lenders) : plan);
  const sooner = timed.filter((change) => endOf(change) < end);
  if (steps.length > 0) return withNoteOnEdits(engine, await kept(), sooner);

  const found = await twinOf(engine, plan, timed);
  const twin = found && !lenders.some((lender) => isNewer(lender, found)) ? found : undefined;
  if (twin && expiryOf(twin)?.lastsMs === expiresInMs && endOf(twin) > Date.now()) return plan;
  if (twin && endOf(twin) < end) {
    const makers = lenders.flatMap(({ held }) => held.map(({ change }) => change.row.id));
    const isSoleHolder = twin.plan.steps.length > 0 && makers.every((id) => id === twin.row.id);
    return isSoleHolder ? withMoves(engine, plan, [twin], false) : kept();
  }
  if (!twin && lenders.length > 0) return kept();
  const covered = holders.flatMap(({ change, isCovered }) => (isCovered && endOf(change) > end ? change : []));
  const longer = new Map([...(twin ? [twin] : []), ...covered].map((change) => [change.row.id, change]));
  return withMoves(engine, plan, [...longer.values()], true);
}
