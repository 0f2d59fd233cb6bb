import PQueue from 'p-queue';
import { type Controller, selectsAny } from '../../model/controller.ts';
import { asGatewayError, messageOf } from '../../model/errors.ts';
import type { Engine } from '../engine.ts';
import { deviceOf } from '../plan.ts';
import { keepExport, wholeSite } from '../site-exports.ts';

const BACKUPS_AT_ONCE = 4;
const CHECK_MS = 60_000;
const FIRST_RETRY_MS = 10_000;
const LONGEST_RETRY_MS = 15 * 60_000;

/** Backs up on `backups.every`. Any number of processes may do so on one store: each turn is claimed there. */
export class BackupSchedule {
  readonly #engine: Engine;
  readonly #queue = new PQueue({ concurrency: BACKUPS_AT_ONCE });
  /** By turn: how many tries in a row have failed. */
  readonly #failures = new Map<string, number>();
  #nextCheck = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Starts the backups that may be due. */
  start(): Promise<void>[] {
    const { config, fleet } = this.#engine;
    const { every, controllers } = config().backups;
    if (!every || Date.now() < this.#nextCheck || this.#queue.size > 0) return [];
    this.#nextCheck = Date.now() + Math.min(CHECK_MS, every / 10);
    return fleet.controllers
      .filter((controller) => selectsAny(controllers, controller))
      .map((controller) => this.#queue.add(() => this.#backUp(controller, every)));
  }

  async #backUp(controller: Controller, every: number): Promise<void> {
    const { store, backups, audit, tasks } = this.#engine;
    // Each entry has its turn, since two entries for one device may see different things.
    const turn = `backup of ${deviceOf(controller)} as ${controller.name}`;
    if (tasks.closing || !(await store.claimPeriod(turn, every))) return;
    const started = Date.now();
    const dueIn = (ms: number): Promise<void> => store.movePeriod(turn, every, Math.min(ms, every));
    const entry = { event: 'backup', controllers: [controller.name] };
    try {
      // In case this process dies meanwhile.
      await dueIn(LONGEST_RETRY_MS);
      const { row } = await backups.take(controller, { cause: 'schedule' });
      audit.record({ ...entry, outcome: 'ok', detail: { backup: row.id } });
    } catch (error) {
      audit.record({ ...entry, outcome: asGatewayError(error).code, error: messageOf(error) });
      const failures = this.#failures.get(turn) ?? 0;
      this.#failures.set(turn, failures + 1);
      const pause = Math.min(Math.min(FIRST_RETRY_MS, every / 10) * 2 ** failures, LONGEST_RETRY_MS);
      await dueIn(pause);
      setTimeout(() => (this.#nextCheck = 0), pause).unref();
      throw error;
    }
    this.#failures.delete(turn);
    await dueIn(every - (Date.now() - started));
    await this.#exportSite(controller);
  }

  /** With the first of its devices on the schedule. */
  async #exportSite(controller: Controller): Promise<void> {
    const { fleet, config, backups, tasks, logger } = this.#engine;
    const first = wholeSite(fleet, controller).find((one) => selectsAny(config().backups.controllers, one));
    if (first?.name !== controller.name || tasks.closing) return;
    await keepExport(this.#engine, backups.rows, controller).catch((error: unknown) => {
      logger.info({ controller: controller.name }, `its site was not exported: ${messageOf(error)}`);
    });
  }
}
