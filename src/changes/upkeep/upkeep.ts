import type { StaticToken } from '../../model/config.ts';
import { messageOf } from '../../model/errors.ts';
import { saveAuditHead } from '../../store/audit-heads.ts';
import { forgetServing, saveServing } from '../../store/serving.ts';
import type { ChangeRow } from '../../store/tables.ts';
import { BackupSchedule } from '../backups/schedule.ts';
import type { Engine } from '../engine.ts';
import { rememberApprover, VARIABLE_APPROVER } from '../known-approver.ts';
import { deviceOf } from '../plan.ts';
import { unsealOrSalvage } from '../records.ts';
import { UNDER_WAY } from '../rollouts/controls.ts';
import { wakeRollout } from '../rollouts/drive.ts';
import { recoverExpired } from '../running/recovery.ts';
import { expire } from './expiry.ts';
import { undoOnSchedule } from './scheduled-undo.ts';
import { watch } from './watch.ts';

const LONGEST_TICK_MS = 1_000;
const DAY_MS = 86_400_000;
const TIDY_CHECK_MS = 60_000;

/** What the engine does by itself. Any number of processes may do it on one store: each job is claimed there. */
export class Upkeep {
  readonly #engine: Engine;
  readonly #backups: BackupSchedule;
  readonly #following = new Set<string>();
  #served = { devices: [] as string[], at: 0 };
  #timer?: NodeJS.Timeout;
  #savedSeq?: number;
  #savedApprover?: StaticToken;
  #nextTidyCheck = 0;
  #lastFailure?: string;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#backups = new BackupSchedule(engine);
  }

  start(): void {
    const { tasks, config } = this.#engine;
    if (tasks.closing) return;
    void tasks.track(this.#tick()).then(() => {
      this.#timer = setTimeout(() => this.start(), Math.min(LONGEST_TICK_MS, config().changes.lease / 2)).unref();
    });
  }

  async stop(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#served.devices.length > 0) await forgetServing(this.#engine.store, this.#served.devices);
    await this.#saveAuditHead();
  }

  async #saveAuditHead(): Promise<void> {
    const head = this.#engine.audit.head();
    if (!head || head.seq === this.#savedSeq) return;
    await saveAuditHead(this.#engine.store, head);
    this.#savedSeq = head.seq;
  }

  async #tick(): Promise<void> {
    const engine = this.#engine;
    try {
      await this.#rememberApprover();
      await this.#sayServing();
      await recoverExpired(engine);
      for (const row of await engine.rows.due(Date.now())) {
        if (row.status === 'planned' || row.status === 'awaiting_approval') await expire(engine, row);
        else if (UNDER_WAY.includes(row.status)) this.#aside(wakeRollout(engine, row));
        else this.#followUp(row);
      }
      await this.#tidy();
      for (const backup of this.#backups.start()) this.#aside(backup);
      await this.#saveAuditHead();
      this.#lastFailure = undefined;
    } catch (error) {
      this.#complain(error);
    }
  }

  /** One at a time for each change, however long a device takes to fail. */
  #followUp(row: ChangeRow): void {
    const engine = this.#engine;
    if (this.#following.has(row.id)) return;
    this.#following.add(row.id);
    const work = unsealOrSalvage(engine, row).then((change) =>
      change.outcome?.watch ? watch(engine, change) : undoOnSchedule(engine, change),
    );
    this.#aside(work.finally(() => this.#following.delete(row.id)));
  }

  async #sayServing(): Promise<void> {
    const { serving, store, fleet, config } = this.#engine;
    const { lease } = config().changes;
    if (!serving || Date.now() < this.#served.at + lease) return;
    const devices = fleet.controllers.filter(({ writable }) => writable).map(deviceOf);
    if (String(devices) !== String(this.#served.devices)) await forgetServing(store, this.#served.devices);
    await saveServing(store, devices, lease * 4);
    this.#served = { devices, at: Date.now() };
  }

  async #rememberApprover(): Promise<void> {
    const token = this.#engine
      .config()
      .tokens.find(({ caller }) => caller.name === VARIABLE_APPROVER && caller.role === 'approve');
    if (token && token !== this.#savedApprover) await rememberApprover(this.#engine.store, token);
    this.#savedApprover = token;
  }

  async #tidy(): Promise<void> {
    const { store, rows } = this.#engine;
    if (Date.now() < this.#nextTidyCheck) return;
    this.#nextTidyCheck = Date.now() + TIDY_CHECK_MS;
    const keptMs = this.#engine.config().retention.dry_runs;
    if (await store.claimPeriod('tidy', Math.min(DAY_MS, keptMs))) await rows.forgetUnused(Date.now() - keptMs);
  }

  #aside(task: Promise<void>): void {
    this.#engine.tasks.track(task).catch((error: unknown) => this.#complain(error));
  }

  /** Once for each spell of trouble, not once a second. */
  #complain(error: unknown): void {
    const message = messageOf(error);
    if (message !== this.#lastFailure) this.#engine.logger.error({}, `background work failed: ${message}`);
    this.#lastFailure = message;
  }
}
