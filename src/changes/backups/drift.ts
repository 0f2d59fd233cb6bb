import type { Controller } from '../../model/controller.ts';
import { GatewayError, messageOf } from '../../model/errors.ts';
import { inWords } from '../../model/words.ts';
import type { Outline } from '../../model/writer.ts';
import type { BackupRows } from '../../store/backup-rows.ts';
import { type Baseline, BaselineRows } from '../../store/baseline-rows.ts';
import { DamagedError } from '../../store/errors.ts';
import type { Store } from '../../store/store.ts';
import type { BackupRow } from '../../store/tables.ts';
import type { ChangesDeps } from '../dependencies.ts';
import { deviceOf } from '../plan.ts';
import { slowTimeout } from '../running/device.ts';
import type { Run } from '../running/run.ts';
import { carryOver, completed } from './carry-over.ts';
import { compare, type Difference } from './comparison.ts';
import { overwrittenBy, reinstated } from './overwritten.ts';
import { Reach } from './reach.ts';
import { essenceOf, outlineOf, type Reading, readDevice } from './reading.ts';
import { Trail } from './trail.ts';

export interface DriftReport extends Difference {
  /** Stands for the state that was compared. Only for an approver, since it depends on secrets. */
  hash: string;
}

const MOST_NAMED = 5;
const MOST_OVERWRITTEN = 200;
const HASH_LENGTH = 12;
/** In place of a damaged one: everything is drift until a person accepts it. */
const LOST: Baseline = { outline: { objects: [], unread: [] }, origin: 'nothing, since the stored one is damaged' };

function startedBy({ id, cause, checked_at }: BackupRow, outline: Outline): Baseline {
  return { outline, origin: `backup ${id} of ${new Date(checked_at).toISOString()} (${cause})` };
}

/** How a device differs from its baseline: the last state that a person accepted, and what changes did to it since. */
export class Drift {
  readonly #deps: ChangesDeps;
  readonly #store: Store;
  readonly #backups: BackupRows;
  readonly #rows: BaselineRows;
  readonly #trail: Trail;

  constructor(deps: ChangesDeps, store: Store, backups: BackupRows) {
    this.#deps = deps;
    this.#store = store;
    this.#backups = backups;
    this.#rows = new BaselineRows(store);
    this.#trail = new Trail(store);
  }

  /** Undefined until the device has had a backup. */
  async of(controller: Controller, signal?: AbortSignal): Promise<DriftReport | undefined> {
    const device = deviceOf(controller);
    if (!(await this.ensure(controller))) return undefined;
    // Asked before and after, since a change may begin or end while the device is read.
    const earlier = await this.#rows.unsettled(device);
    const live = await readDevice(this.#deps.fleet, controller, true, signal);
    const { outline, origin } = await this.#baseline(device);
    const unsettled = [...new Set([...earlier, ...(await this.#rows.unsettled(device))])];
    const { hunks, notes } = compare(outline, live.outline);
    const doubt = `Some of this may be the work of ${inWords(unsettled, MOST_NAMED)}, whose result is not in the baseline.`;
    return {
      hunks,
      notes: [
        `The baseline is ${origin}, with the gateway's changes since.`,
        ...(hunks.length > 0 && unsettled.length > 0 ? [doubt] : []),
        ...notes,
        live.backup.covers,
      ],
      hash: this.#hashOf(live.outline),
    };
  }

  /** Whether the device has a baseline. One that has backups from before there were baselines gets the newest. */
  async ensure(controller: Controller): Promise<boolean> {
    const device = deviceOf(controller);
    if (await this.#rows.revision(device)) return true;
    for (const row of await this.#backups.list([device])) {
      const backup = await this.#backups.content(row).catch(unlessDamaged);
      if (!backup) continue;
      const outline = await outlineOf(this.#deps.fleet, controller, backup);
      if (await this.#rows.put(device, startedBy(row, outline), 0)) await this.#rows.unsettleAfter(row);
      return true;
    }
    return false;
  }

  /** A backup vouches for nothing that the baseline knows. It only gives what is seen for the first time. */
  async learn(row: BackupRow, seen: Outline): Promise<void> {
    const isFirst = !(await this.#rows.revision(row.device));
    if (isFirst && (await this.#rows.put(row.device, startedBy(row, seen), 0))) return;
    await this.#update(row.device, ({ outline }) => ({ outline: completed(outline, seen) }));
  }

  /** Takes what a run did to one device into its baseline. If that fails, the change shows as drift, and is named. */
  async vouch(run: Run, name: string, before: Outline): Promise<void> {
    const device = run.device(name);
    const address = deviceOf(device.controller);
    const { steps } = run.plan;
    const writes = run.journal.attempts.filter(
      ({ step, state }) => steps[step]?.controller === name && !steps[step].traits.transient && state !== 'refused',
    );
    try {
      if (writes.length > 0) {
        const backup = await device.read((writer, call) => writer.backup(call, true), slowTimeout(device.controller));
        const after = await outlineOf(this.#deps.fleet, device.controller, backup);
        const reach = new Reach(writes, [...before.objects, ...after.objects]);
        await this.#update(address, ({ outline, overwritten = [] }) => {
          const carried = carryOver(outline, before, after, reach);
          const undone = overwritten.find(({ change }) => change === run.plan.undoes);
          const own = overwrittenBy(run.id, completed(outline, before), before, after);
          return {
            outline: undone ? reinstated(carried, undone) : carried,
            overwritten: [...overwritten, ...(own ? [own] : [])].slice(-MOST_OVERWRITTEN),
          };
        });
        await this.#trail.note(address, run.id, () => ({
          touched: this.#trail.touches(before, carryOver(before, before, after, reach)),
        }));
      } else await this.#trail.note(address, run.id, () => ({ touched: [] }));
      await this.#rows.settle(address, run.id);
    } catch (error) {
      this.#deps.logger.warn({ change: run.id }, `it will show as drift on ${name}: ${messageOf(error)}`);
    }
  }

  /** Makes the present state the baseline, if it is still the one that `hash` stands for. Gives that state. */
  async accept(approver: string, controller: Controller, hash: string): Promise<Reading> {
    const { fleet, audit } = this.#deps;
    const { name, writable } = controller;
    const device = deviceOf(controller);
    const revision = await this.#rows.revision(device);
    const live = await readDevice(fleet, controller, !writable);
    const stale = new GatewayError('conflict', `${name} is not as it was shown to you. Look at its drift again.`);
    if (this.#hashOf(live.outline) !== hash.trim().toLowerCase()) throw stale;
    const former = revision ? await this.#baseline(device) : LOST;
    const accepted = compare(former.outline, live.outline).hunks.map(({ heading }) => heading);
    const entry = { event: 'drift_accept', caller: approver, controllers: [name] };
    await audit.commit({ ...entry, outcome: 'requested', detail: { count: accepted.length, accepted } });
    const outline = former === LOST ? live.outline : completed(live.outline, former.outline);
    const origin = `what ${approver} accepted at ${new Date().toISOString()}`;
    if (!(await this.#rows.put(device, { outline, origin }, revision))) throw stale;
    await this.#rows.settle(device);
    audit.record({ ...entry, outcome: 'ok' });
    return live;
  }

  #hashOf(outline: Outline): string {
    const hash = this.#store.sealer.hash(['shown', essenceOf(outline)]);
    return Buffer.from(hash, 'base64url').toString('hex').slice(0, HASH_LENGTH);
  }

  async #baseline(device: string): Promise<Baseline> {
    return (await this.#rows.get(device).catch(unlessDamaged)) ?? LOST;
  }

  /** Starts over if another writer got in first. A damaged baseline stays so until a person replaces it. */
  async #update(device: string, change: (stored: Baseline) => Omit<Baseline, 'origin'>): Promise<void> {
    for (;;) {
      const stored = await this.#rows.get(device).catch(unlessDamaged);
      if (!stored) return;
      const next = { ...stored, ...change(stored) };
      if (next.outline === stored.outline || (await this.#rows.put(device, next, stored.revision))) return;
    }
  }
}

function unlessDamaged(error: unknown): undefined {
  if (error instanceof DamagedError) return undefined;
  throw error;
}
