import { PacketReadings } from '../../fleet/packet-readings.ts';
import type { Controller } from '../../model/controller.ts';
import { asGatewayError, GatewayError } from '../../model/errors.ts';
import { holdsReference, type Operation, type ReadyOperation, type StoredObject } from '../../model/operations.ts';
import { comparable, differing, pick, some, unmet } from '../fields.ts';
import { describeUnmet } from '../mismatch.ts';
import { type Attempt, controllersOf, nameStep, type PlannedStep, subjectOf, valuesOf } from '../plan.ts';
import { mapReferences, objectKey, valueFrom } from '../references.ts';
import type { Device } from './device.ts';
import { lookAlikes } from './inquire.ts';
import { outwaitTimer } from './outwait-timer.ts';
import { beginAttempt, notStored, perform } from './perform.ts';
import { endsTheRun, type Run } from './run.ts';
import { arm, disarm } from './timers.ts';

/** Runs work, and says in any error what it was. */
async function during<Result>(run: Run, what: string, work: () => Promise<Result>): Promise<Result> {
  run.progress(what);
  try {
    return await work();
  } catch (thrown) {
    if (endsTheRun(thrown)) throw thrown;
    const { code, message } = asGatewayError(thrown);
    throw new GatewayError(code, `${what} failed: ${message}`, { cause: thrown });
  }
}

function activate(run: Run, device: Device): Promise<void> {
  if (device.pending.size === 0) return Promise.resolve();
  return during(run, `activating ${[...device.pending].join(', ')} on ${device.controller.name}`, () =>
    device.activate(),
  );
}

function resolve(operation: Operation, done: ReadonlyMap<string | undefined, Attempt>): ReadyOperation {
  return mapReferences(operation, (reference) => {
    const { id, after, result } = done.get(String(reference.from_step)) ?? {};
    return valueFrom(reference, id ?? after?.id, { ...result, ...after?.readOnly, ...after?.fields });
  }) as ReadyOperation;
}

/** The driver has not yet seen the values behind references, nor an object that an earlier step made. */
async function respell(
  device: Device,
  { operation: planned, before: foreseen }: PlannedStep,
  operation: ReadyOperation,
  current: StoredObject | undefined,
): Promise<ReadyOperation> {
  if (!('fields' in operation)) return operation;
  const fields = valuesOf(planned);
  const isUnseen = operation.op === 'update' && !foreseen;
  const names = Object.keys(fields).filter((name) => isUnseen || holdsReference(fields[name]));
  if (names.length === 0) return operation;
  const prepared = await device.read((writer, call) =>
    writer.prepare(operation, current, { ...call, earlier: [], respelling: true }),
  );
  return { ...operation, fields: { ...operation.fields, ...pick(valuesOf(prepared.operation), names) } };
}

/** The object as it is at the last moment, provided that nobody has written what the step is about to write. */
async function target(device: Device, step: PlannedStep, operation: ReadyOperation): Promise<StoredObject | undefined> {
  if (operation.op === 'create' || operation.op === 'action') return undefined;
  const current = await device.fetch(operation.resource, operation.id);
  if (!current) throw new GatewayError('conflict', 'the object has just been deleted. Plan it again.');
  if (operation.op !== 'update' || !step.before) return current;
  const foreseen = comparable(step.before.fields, step.traits);
  const names = Object.keys(operation.fields).filter((name) => !holdsReference(foreseen[name]));
  const surprises = differing(comparable(current.fields, step.traits), foreseen, names);
  const edited = differing(current.fields, operation.fields, surprises);
  if (edited.length === 0) return current;
  throw new GatewayError('conflict', `someone has just changed ${some(edited)}. Plan it again.`);
}

async function takeStep(
  run: Run,
  step: PlannedStep,
  index: number,
  done: Map<string | undefined, Attempt>,
): Promise<void> {
  const { traits, controller } = step;
  const device = run.device(controller);
  const resolved = resolve(step.operation, done);
  const current = await target(device, step, resolved);
  const operation = await respell(device, step, resolved, current);
  const attempt = await beginAttempt(device, index, operation, traits, current);
  if (operation.op === 'delete' && current && run.plan.timers.includes(controller)) {
    // The timer may make the object again, and a rollback must then recognise it.
    const [first] = run.journal.attempts.filter(
      ({ step: earlier, operation: other, before }) =>
        run.plan.steps[earlier]?.controller === controller &&
        subjectOf(other) === operation.resource &&
        before?.id === current.id,
    );
    attempt.original = first?.before;
    const images = [current, attempt.original].flatMap((image) => (image ? [image.fields] : []));
    attempt.known = await lookAlikes(device, operation.resource, images);
  }
  await perform(run, device, attempt, traits);
  device.willActivate(traits.activates, (attempt.after ?? attempt.before)?.id);
  done.set(step.operation.label, attempt);
}

/** The texts that later steps replaced or removed. A device may carry a new name into the objects that use it. */
function replacedTexts(attempts: readonly Attempt[]): Set<unknown> {
  return new Set(
    attempts.flatMap(({ operation, before, after }) => {
      if (!before || operation.op === 'move') return [];
      const names = differing(before.fields, after?.fields ?? {}, Object.keys(before.fields));
      return [...(after ? [] : [before.id]), ...names.map((name) => before.fields[name])];
    }),
  );
}

/** Reads once more each object that was not its device's last write, in case a later one undid it. */
async function verifyAgain(run: Run, controller: string): Promise<void> {
  const { steps } = run.plan;
  const attempts = run.journal.attempts.filter(({ step }) => steps[step]?.controller === controller);
  const writes = attempts.filter(({ step }) => !steps[step]?.traits.transient);
  const latest = new Map<string, Attempt>();
  for (const attempt of writes) {
    const { operation, id, before } = attempt;
    if (operation.op !== 'action') latest.set(objectKey(operation.resource, id ?? before?.id), attempt);
  }
  for (const attempt of latest.values()) {
    const { operation, after } = attempt;
    const step = steps[attempt.step];
    if (!step || !after || !('fields' in operation) || attempt === writes.at(-1)) continue;
    await during(run, `verifying ${nameStep(step, attempt.step)}`, async () => {
      const now = await run.device(controller).fetch(operation.resource, after.id);
      if (!now) throw notStored('the object was gone after the later steps');
      const lost = unmet(now.fields, operation.fields, step.traits);
      const replaced = replacedTexts(lost.length > 0 ? writes.slice(writes.indexOf(attempt) + 1) : []);
      const wrong = lost.filter(
        (name) => ![operation.fields[name]].flat().some((value) => typeof value === 'string' && replaced.has(value)),
      );
      if (wrong.length > 0)
        throw notStored(`after the later steps ${describeUnmet(wrong, now.fields, operation.fields)}`);
      attempt.after = now;
    });
  }
}

/** The promises of its site objects, on the devices as they are now. */
async function checkLive({ engine: { fleet }, plan, notes }: Run): Promise<void> {
  const { checkPromises } = await import('../../site/promises.ts');
  const readings = new PacketReadings(fleet);
  const doubts = await checkPromises(plan.objects ?? { promises: [] }, async (name) => {
    const [controller] = fleet.select(plan.caller, name) as [Controller];
    return { name, model: (await readings.of(controller)).now };
  });
  notes.push(...doubts.filter((doubt) => !plan.notes.includes(doubt)));
}

/** Takes every step, and returns only if each was read back, put to work, and left the gateway its access. */
export async function forward(run: Run): Promise<void> {
  const { steps, timers } = run.plan;
  const done = new Map<string | undefined, Attempt>();
  for (const [index, step] of steps.entries()) {
    const { controller, traits, operation } = step;
    const device = run.device(controller);
    if (timers.includes(controller) && !run.journal.timers.some((timer) => timer.controller === controller)) {
      await during(run, `arming the timed revert on ${controller}`, () => arm(run, device));
    }
    if (traits.needsActivation || operation.op === 'action') await activate(run, device);
    await during(run, nameStep(step, index), () => takeStep(run, step, index, done));
  }
  for (const controller of controllersOf(steps)) {
    await activate(run, run.device(controller));
    await verifyAgain(run, controller);
  }
  // One device's change can cut the path to another, so all are tried.
  for (const controller of steps.some(({ traits }) => traits.mayLockOut) ? controllersOf(steps) : []) {
    await during(run, `logging in to ${controller} over a new connection`, () =>
      run.device(controller).read((writer, call) => writer.proveAccess(call)),
    );
  }
  if (run.plan.objects?.promises.length) await during(run, 'checking its promises', () => checkLive(run));
  if (run.plan.awaitsTimer) return during(run, 'waiting for the timed revert', () => outwaitTimer(run));
  for (const timer of run.journal.timers) {
    await during(run, `disarming the timed revert on ${timer.controller}`, async () => {
      if ((await disarm(run, timer)) === 'gone') throw new GatewayError('timeout', 'it had fired already.');
    });
  }
}
