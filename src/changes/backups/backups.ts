import PQueue from 'p-queue';
import { canSee } from '../../fleet/selection.ts';
import type { Caller } from '../../model/caller.ts';
import type { Controller } from '../../model/controller.ts';
import { asGatewayError, GatewayError } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import type { Outline } from '../../model/writer.ts';
import { BackupRows, isKept } from '../../store/backup-rows.ts';
import type { ChangeRows } from '../../store/change-rows.ts';
import type { Store } from '../../store/store.ts';
import type { BackupRow, ChangeStatus } from '../../store/tables.ts';
import type { ChangesDeps } from '../dependencies.ts';
import { deviceOf } from '../plan.ts';
import { assertWriter } from '../policy/permissions.ts';
import { Turns } from '../running/locks.ts';
import type { Run } from '../running/run.ts';
import { compare, type Difference } from './comparison.ts';
import { Drift } from './drift.ts';
import { essenceOf, outlineOf, type Reading, readDevice } from './reading.ts';
import { surplusOf } from './thinning.ts';
import { Trail } from './trail.ts';

/** All that a tool may show of a backup. */
export type BackupInfo = {
  id: string;
  controller: string;
  at: string;
  /** When the device was last seen to hold just this. */
  checked_at: string;
  cause: string;
  bytes: number;
  covers: string;
  /** It stays until a person deletes it. */
  kept: boolean;
};

interface Taken {
  row: BackupRow;
  isNew: boolean;
}

/** Why a backup is taken. */
interface Occasion {
  cause: string;
  kept?: boolean;
  /** The change that it precedes. */
  change?: string;
}

const BACKUPS_AT_ONCE = 8;
const EDITS_KEPT = 20;

export function backupInfo(row: BackupRow): BackupInfo {
  const { id, controller, created_at, checked_at, cause, bytes, covers } = row;
  const [at, checked] = [created_at, checked_at].map((time) => new Date(time).toISOString()) as [string, string];
  return { id, controller, at, checked_at: checked, cause, bytes, covers, kept: isKept(row) };
}

export function noBackup({ name }: Controller): GatewayError {
  return new GatewayError('not_found', `${name} has no backup yet. create_backup makes one.`);
}

function isLive(target: string): boolean {
  return target.trim().toLowerCase() === 'live';
}

/** Among several entries for a backup's device: one that could restore it, and at best the one that took it. */
function entryFor(row: BackupRow, entries: readonly Controller[]): Controller | undefined {
  const able = entries.some(({ writable }) => writable) ? entries.filter(({ writable }) => writable) : entries;
  return able.find(({ name }) => name === row.controller) ?? able[0];
}

/** Backups of devices. Their content leaves only as a redacted diff. */
export class Backups {
  readonly rows: BackupRows;
  readonly drift: Drift;
  readonly #deps: ChangesDeps;
  readonly #changes: ChangeRows;
  readonly #trail: Trail;
  /** A device may make its backup in a file, which a second backup would clear away. */
  readonly #turns = new Turns();
  /** By controller: each device as a run found it. */
  readonly #found = new WeakMap<Run, Map<string, Outline>>();

  constructor(deps: ChangesDeps, store: Store, changes: ChangeRows) {
    this.#deps = deps;
    this.#changes = changes;
    this.#trail = new Trail(store);
    this.rows = new BackupRows(store);
    this.drift = new Drift(deps, store, this.rows);
  }

  /** Of a read-only controller, only what it gives without writing a file. */
  async take(controller: Controller, occasion: Occasion, signal?: AbortSignal): Promise<Taken & Reading> {
    const { name, writable } = controller;
    const { fleet, metrics } = this.#deps;
    try {
      await this.drift.ensure(controller);
      const reading = await this.#inTurn(controller, () => readDevice(fleet, controller, !writable, signal));
      const taken = await this.#save(controller, reading, occasion);
      await this.drift.learn(taken.row, reading.outline);
      metrics?.backup(name, 'ok');
      return { ...taken, ...reading };
    } catch (thrown) {
      metrics?.backup(name, 'error');
      const { code, message } = asGatewayError(thrown);
      throw new GatewayError(code, `the backup of ${name} failed: ${message}`, { cause: thrown });
    }
  }

  async before(run: Run, controller: Controller): Promise<BackupRow> {
    const { row, outline } = await this.take(controller, { cause: `before ${run.id}`, change: run.id });
    this.#found.set(run, (this.#found.get(run) ?? new Map<string, Outline>()).set(controller.name, outline));
    // A reboot or an upgrade wipes RouterOS's record of who edited it. The change does not depend on saving that.
    if (run.plan.steps.some((step) => step.controller === controller.name && step.operation.op === 'action')) {
      await this.#trail
        .note(deviceOf(controller), run.id, async () => {
          const edits = await this.#deps.fleet.read(controller, (driver, call) => driver.edits(call));
          return { recorded: edits.slice(0, EDITS_KEPT) };
        })
        .catch(() => undefined);
    }
    return row;
  }

  /** Called when a run has ended, while it still holds its devices. It never rejects. */
  async after(run: Run, status: ChangeStatus): Promise<void> {
    // Nobody vouches for a state that is in doubt.
    if (!['applied', 'rolled_back', 'unchanged'].includes(status)) return;
    const found = [...(this.#found.get(run) ?? [])];
    await Promise.allSettled(found.map(([name, before]) => this.drift.vouch(run, name, before)));
  }

  /** It changes no configuration, so a read-only controller gives one too. It does not move the baseline. */
  async create(caller: Caller, controller: Controller): Promise<BackupInfo & { notes?: string[] }> {
    if (caller.role !== 'approve') assertWriter(caller);
    const { row, isNew } = await this.take(controller, { cause: `asked for by ${caller.name}`, kept: true });
    return { ...backupInfo(row), ...(!isNew && { notes: ['All that can be compared is as in this earlier backup.'] }) };
  }

  /** A person vouches for the state that a drift report with this hash showed. A backup of it is kept. */
  async accept(approver: Caller, controller: Controller, hash: string): Promise<BackupInfo> {
    if (approver.role !== 'approve') throw new GatewayError('forbidden', 'only an approver can accept drift.');
    const reading = await this.#inTurn(controller, () => this.drift.accept(approver.name, controller, hash));
    return backupInfo(
      (await this.#save(controller, reading, { cause: `accepted by ${approver.name}`, kept: true })).row,
    );
  }

  async createAll(
    caller: Caller,
    controllers: readonly Controller[],
  ): Promise<{ rows: Fields[]; errors?: Record<string, string> }> {
    const queue = new PQueue({ concurrency: BACKUPS_AT_ONCE });
    const errors: Record<string, string> = {};
    const made = await queue.addAll(
      controllers.map(
        (controller) => () =>
          this.create(caller, controller).catch((error: unknown) => void (errors[controller.name] = String(error))),
      ),
    );
    const rows = made.flatMap((info) => (info ? [{ controller: info.controller, id: info.id, at: info.at }] : []));
    return { rows, ...(Object.keys(errors).length > 0 && { errors }) };
  }

  /** Most recently seen first. */
  async list(controllers: readonly Controller[]): Promise<BackupInfo[]> {
    const devices = new Map<string, Controller[]>();
    for (const one of controllers) devices.set(deviceOf(one), [...(devices.get(deviceOf(one)) ?? []), one]);
    const rows = devices.size > 0 ? await this.rows.list([...devices.keys()]) : [];
    return rows.map((row) =>
      backupInfo({ ...row, controller: entryFor(row, devices.get(row.device) ?? [])?.name ?? row.controller }),
    );
  }

  /**
   * A backup belongs to its device, whatever that is called now, and exists only for those who see the device.
   * `among` are the controllers that the caller named, of which one must be that device.
   */
  async find(
    caller: Caller,
    typedId: string,
    among?: readonly Controller[],
  ): Promise<{ row: BackupRow; controller: Controller }> {
    const id = typedId.trim().toLowerCase();
    const row = /^\w+$/.test(id) ? await this.rows.get(id) : undefined;
    const owners = this.#deps.fleet.controllers.filter((one) => deviceOf(one) === row?.device && canSee(caller, one));
    const owner = row && entryFor(row, owners);
    if (!row || !owner) {
      throw new GatewayError('not_found', `there is no backup ${JSON.stringify(id.slice(0, 40))}. See list_backups.`);
    }
    const controller = among
      ? entryFor(
          row,
          among.filter((one) => deviceOf(one) === row.device),
        )
      : owner;
    if (controller) return { row: { ...row, controller: controller.name }, controller };
    throw new GatewayError('invalid_input', `backup ${row.id} is of ${owner.name}, and fits no other device.`);
  }

  async get(caller: Caller, id: string, among?: readonly Controller[]): Promise<BackupInfo> {
    return backupInfo((await this.find(caller, id, among)).row);
  }

  /** From a backup to another, or to `live`, whoever made the difference. */
  async diff(
    caller: Caller,
    fromId: string,
    to: string,
    { among, signal }: { among?: readonly Controller[]; signal?: AbortSignal } = {},
  ): Promise<Difference> {
    const { row, controller } = await this.find(caller, fromId, among);
    const stored = async (found: { row: BackupRow; controller: Controller }): Promise<Reading> => {
      const backup = await this.rows.content(found.row);
      return { backup, outline: await outlineOf(this.#deps.fleet, found.controller, backup) };
    };
    const other = isLive(to) ? undefined : await this.find(caller, to);
    if (other && other.controller.vendor !== controller.vendor) {
      throw new GatewayError(
        'invalid_input',
        `${controller.name} and ${other.controller.name} are of different types.`,
      );
    }
    const [older, newer] = await Promise.all([
      stored({ row, controller }),
      other ? stored(other) : readDevice(this.#deps.fleet, controller, true, signal),
    ]);
    const { hunks, notes } = compare(older.outline, newer.outline);
    return { hunks, notes: [...notes, newer.backup.covers] };
  }

  /** Without a backup's id: drift for `live`, and otherwise from the newest backup. */
  async diffFromLatest(caller: Caller, controller: Controller, to: string, signal?: AbortSignal): Promise<Difference> {
    const [newest] = isLive(to) ? [] : await this.list([controller]);
    if (newest) return this.diff(caller, newest.id, to, { among: [controller], signal });
    const drift = isLive(to) ? await this.drift.of(controller, signal) : undefined;
    if (drift) return { hunks: drift.hunks, notes: drift.notes };
    throw noBackup(controller);
  }

  async #inTurn<Result>(controller: Controller, work: () => Promise<Result>): Promise<Result> {
    const endTurn = await this.#turns.take(deviceOf(controller));
    return work().finally(endTurn);
  }

  async #save(controller: Controller, { backup, outline }: Reading, { cause, kept, change }: Occasion): Promise<Taken> {
    const { name } = controller;
    const device = deviceOf(controller);
    const owner = { device, controller: name, cause, kept: Number(kept ?? false) };
    const { row, isNew } = await this.rows.save(owner, backup, essenceOf(outline));
    if (change) await this.#changes.noteBackup(change, name, row.id);
    if (isNew) await this.rows.prune(device, (rows) => surplusOf(rows, this.#deps.config().backups.keep, Date.now()));
    return { row: { ...row, controller: name }, isNew };
  }
}
