import type { PolicyRule } from '../config/policy.ts';
import type { Caller } from '../model/caller.ts';
import type { Controller } from '../model/controller.ts';
import type { ErrorCode } from '../model/errors.ts';
import type { Operation, ReadyOperation, Step, StoredObject } from '../model/operations.ts';
import { type Reason, reasonsOf, type Risk } from '../model/risks.ts';
import { isSiteResource } from '../model/site-objects.ts';
import type { Fields } from '../model/values.ts';
import type { ObjectRecord } from '../site/object-plan.ts';
import type { Finding, Part } from '../site/parts.ts';
import type { Footprint } from './guard/ledger.ts';
import type { RevealItem } from './request.ts';
import type { RolloutPlan } from './rollouts/shape.ts';

/** Raised whenever a stored plan would mean something else to this code. */
export const PLAN_VERSION = 2;

/** An operation as it was asked for, with a label of its own and references by label. */
export interface Wanted {
  controller: string;
  operation: Operation;
  /** It is already one of the driver's own operations, so it is not expanded again. */
  exact?: boolean;
  /** Activate what came before, whatever the driver says. */
  barrier?: boolean;
  /** The caller wrote it, and may have named a row where an id belongs. */
  asTyped?: boolean;
  /** An undo removes the object, which may have gone with another already. */
  isUndo?: boolean;
  /** The caller made it take a field of an earlier step, so the driver cannot judge that value's risk. */
  borrows?: boolean;
  /** For a site object: the controllers of its site, if they are more than `controller`. */
  site?: string[];
  /** For a site object: what planning chose for it, such as keys and a free address. */
  chosen?: Fields;
  /** The id that the object had before it was deleted. */
  replaces?: string;
  /** An undo deletes a row that only labels and renames have changed since. */
  isAsLeft?: boolean;
}

/** A row that a job wanted and found in place. Without `fields`, it counts on all of it. */
export interface Use extends Finding {
  controller: string;
  resource: string;
  id: string;
  fields?: string[];
}

/** Steps of an undone change that stay in force for later changes, and go with the last of those. */
export interface Leftover {
  change: string;
  steps: number[];
  users: string[];
  /** By `objectKey`. */
  row: string;
  /** Of a list, only these stay. */
  items?: string[];
}

/** Steps of a later change that were about an object which an undo has removed, and so have no undo left to do. */
export interface Voided {
  change: string;
  steps: number[];
}

/** A request for what an earlier change holds in force already, but with another end. */
export interface Retiming {
  change: string;
  risks: Risk[];
  /** That change keeps its end, and then leaves to this one what this one counts on. */
  isPart?: boolean;
}

export interface PlannedStep extends Step, Pick<Wanted, 'replaces' | 'borrows'> {
  /** The driver added it, as part of another operation. */
  implied?: boolean;
  /** As the guard found them. Any makes it high-risk. */
  risks: Risk[];
  /** It only takes back what its caller did alone, in these changes. */
  takesBack?: string[];
  /** Where it comes from a site object. */
  part?: Part;
  /** From a site file: what it and the steps after it do, one line for each object. */
  does?: string[];
}

export interface Verdict {
  effect: PolicyRule['effect'];
  reason?: string;
}

export interface Plan {
  version: number;
  caller: Caller;
  /** By controller: the device that the name stood for. */
  devices: Record<string, string>;
  wanted: Wanted[];
  steps: PlannedStep[];
  notes: string[];
  /** What the job that was asked for does, in words. */
  asked?: string;
  title: string;
  /** At most five lines that a non-expert can judge; `details` has the rest. */
  impact: string[];
  details: string[];
  /** A digest of all that it opens and closes, to which an approval is bound. */
  effect?: string;
  /** By controller. */
  footprints?: Record<string, Footprint>;
  /** It was stored in format 1, and the guard has not seen it since. */
  isUnjudged?: boolean;
  reveals: RevealItem[];
  /** The controllers on which a timed revert protects it. */
  timers: string[];
  /** A trial of the timed revert: that is left to take the steps back, and the change ends `unchanged`. */
  awaitsTimer?: boolean;
  /** Why the guard refuses it. */
  objection?: string;
  verdict: Verdict;
  expiresInMs?: number;
  /** Digests of the request without its expiry: with its caller, as a fingerprint has it, and without. */
  request?: { own: string; anyones: string };
  retimes?: Retiming[];
  uses?: Use[];
  objects?: ObjectRecord;
  undoes?: string;
  leaves?: Leftover[];
  voids?: Voided[];
  /** The changes in doubt whose hold does not stop this expiry. */
  passes?: string[];
  /** The backup that it restores. */
  restores?: string;
  /** An approver's own undo, or an expiry, which the first change's permission covers. Policy does not judge it. */
  covered?: boolean;
  /** Its steps are then those of all parts, for showing; each part runs its own. */
  rollout?: RolloutPlan;
}

/** Where a row stood among its neighbours. */
export interface Place {
  precededBy?: string;
  /** The next few rows, nearest first, since any of them may be gone when it returns. */
  followers: string[];
}

/** One write, journalled before it is sent and again once its fate is known. */
export interface Attempt {
  /** The plan's step, from 0, that it carries out or reverts. */
  step: number;
  /** Set on the writes of a rollback, counting from 1 for each step. */
  repair?: number;
  operation: ReadyOperation;
  /** `sent` is in doubt. `unseen` was not refused, yet reading the device showed no trace of it. */
  state: 'sent' | 'landed' | 'refused' | 'unseen';
  /** The device answered to the end, however badly. Without that, an `unseen` write can still land. */
  answered?: boolean;
  sentAt?: number;
  /** Of a repeatable write: what its copies share. */
  key?: string;
  /** It was sent more than once, so a copy can land after the one that showed. */
  resent?: boolean;
  before?: StoredObject;
  /** Of a deleted object that earlier steps had edited: as it was before them, which is how a timer brings it back. */
  original?: StoredObject;
  place?: Place;
  /** Look-alikes that were there already, and so are not this write's doing. */
  known?: string[];
  /** Of a created object. */
  id?: string;
  after?: StoredObject;
  result?: Fields;
}

/** Something that a rollback could not revert or verify. */
export interface Doubt {
  controller: string;
  /** In words that name the step. */
  text: string;
  /** Time or the device's return can settle it. */
  isPassing?: boolean;
}

export interface Outcome {
  /** Of an applied change: one for each step. */
  attempts: Attempt[];
  notes: string[];
  error?: { code: ErrorCode; message: string };
  /** Of a change whose devices are still watched: why it was rolled back, and what is left. */
  watch?: { cause: string; doubts: Doubt[] };
  /** The end that later requests gave it in place of its plan's: `lastsMs` from `since`, or none. */
  retimed?: { by: string[]; since: number; lastsMs?: number };
  /** Why its expiry has not run. */
  overdue?: Outcome['error'];
}

export function deviceOf({ vendor, settings }: Controller): string {
  return `${vendor.type} ${vendor.address(settings)}`;
}

/** The controller that stands for a device now, which may have been renamed since. */
export function controllerOf(controllers: readonly Controller[], name: string, device: string): Controller | undefined {
  const same = controllers.filter((one) => deviceOf(one) === device);
  return same.find((one) => one.name === name) ?? same.find(({ writable }) => writable) ?? same[0];
}

export function risksOf({ steps, retimes = [] }: Pick<Plan, 'steps' | 'retimes'>): Risk[] {
  return [...steps, ...retimes].flatMap(({ risks }) => risks);
}

export function riskOf(plan: Plan): 'ordinary' | 'high' {
  return risksOf(plan).length > 0 ? 'high' : 'ordinary';
}

export function reasonsFor(plan: Pick<Plan, 'steps' | 'retimes'>): Reason[] {
  return reasonsOf(risksOf(plan));
}

/** The changes whose end it moves. */
export function retimedBy({ retimes = [] }: Plan): string[] {
  return retimes.flatMap(({ change, isPart }) => (isPart ? [] : change));
}

export function hasNothingToDo({ steps, retimes = [] }: Plan): boolean {
  return steps.length + retimes.length === 0;
}

/** The row that an attempt wrote; for an action, the one that its undo deletes, if any. */
export function rowOf(
  { traits: { undo } }: Step,
  { operation, id, before }: Attempt,
): { resource: string; id: string } | undefined {
  if (operation.op !== 'action') return { resource: operation.resource, id: id ?? before?.id ?? '' };
  return undo?.op === 'delete' ? { resource: undo.resource, id: undo.id } : undefined;
}

/** It goes with the row or object that an undo takes back, and is neither the driver's tidying nor an action. */
export function isCascade({ undoes }: Plan, { implied, part, operation, traits }: PlannedStep): boolean {
  const goesAlong = part ? part.isDependent : implied;
  return undoes !== undefined && goesAlong === true && operation.op !== 'action' && !traits.housekeeping;
}

/** The resource or the action. */
export function subjectOf(operation: Operation): string {
  return operation.op === 'action' ? operation.action : operation.resource;
}

export function isForObject({ operation }: Wanted): boolean {
  return isSiteResource(subjectOf(operation));
}

/** The fields or the arguments. */
export function valuesOf(operation: Operation): Fields {
  if (operation.op === 'action') return operation.args;
  return 'fields' in operation ? operation.fields : {};
}

export function nameStep({ operation, controller }: Step, index: number): string {
  const id = 'id' in operation && typeof operation.id === 'string' && operation.id ? ` ${operation.id}` : '';
  return `step ${index + 1} (${operation.op} ${subjectOf(operation)}${id} on ${controller})`;
}

export function controllersOf(steps: readonly Step[]): string[] {
  return [...new Set(steps.map(({ controller }) => controller))];
}

/** Last step first, except that a step waits for the one that it `revertsAfter`. */
export function inRevertingOrder<Item>(items: readonly Item[], stepOf: (item: Item) => Step): Item[] {
  const steps = items.map(stepOf);
  const places = steps.map(({ controller, traits: { revertsAfter } }, index) => {
    if (revertsAfter === undefined) return index;
    const awaited = steps.findLastIndex(
      ({ controller: other, operation }, at) =>
        at < index && other === controller && operation.op === 'update' && operation.id === revertsAfter,
    );
    return awaited < 0 ? index : awaited - 0.5;
  });
  return [...items.entries()].sort(([a], [b]) => (places[b] ?? 0) - (places[a] ?? 0) || b - a).map(([, item]) => item);
}

/** Taking back one's own does not count. */
export function countsAsDeletion({ operation, takesBack, traits }: PlannedStep): boolean {
  return operation.op === 'delete' && !takesBack && !traits.housekeeping;
}

export function deletionsOf({ steps, covered, rollout }: Plan): number {
  return covered || rollout ? 0 : steps.filter(countsAsDeletion).length;
}

/** Why the step cannot be undone, if it cannot. */
export function whyIrreversible({ operation, traits }: Step): string | undefined {
  if (traits.irreversible) return traits.irreversible;
  if (operation.op === 'action') return traits.transient || traits.undo ? undefined : 'the action has no reverse';
  if (operation.op === 'create' || operation.op === 'move') return undefined;
  const lost = (traits.writeOnly ?? []).filter((name) => operation.op === 'delete' || name in operation.fields);
  return lost.length > 0 ? `the device never shows ${lost.join(', ')}, so the old value cannot be put back` : undefined;
}
