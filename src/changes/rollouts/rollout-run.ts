import type { ChangeStatus } from '../../store/tables.ts';
import type { Engine } from '../engine.ts';
import type { Outcome, Plan } from '../plan.ts';
import { endColumns, type StoredChange } from '../records.ts';
import type { Lease } from '../running/lease.ts';
import { budgetOf, deadlineOf, waveSizes } from './pace.ts';
import { type Progress, sealProgress } from './progress.ts';
import { type RolloutPlan, type StoredPart, storedParts } from './shape.ts';

export interface RolloutOptions {
  /** For a plan that nobody has seen: makes a part's plan anew, by its id. */
  fresh?: { since: number; again(part: string): Promise<Plan> };
  progress?(message: string): void;
}

const LONGEST_PAUSE_MS = 60_000;

/** One gateway's turn at a rollout. */
export class RolloutRun {
  readonly engine: Engine;
  readonly lease: Lease;
  readonly change: StoredChange;
  readonly rollout: RolloutPlan;
  readonly parts: readonly StoredPart[];
  readonly sizes: readonly number[];
  readonly deadline: number;
  readonly progress: Progress;
  readonly options: RolloutOptions & { approver?: string };
  readonly began = Date.now();
  /** By id, as of the last look at the store or this run's own doing. */
  readonly statuses = new Map<string, ChangeStatus>();
  #saving = Promise.resolve();

  constructor(engine: Engine, lease: Lease, change: StoredChange, progress: Progress, options: RolloutRun['options']) {
    this.engine = engine;
    this.lease = lease;
    this.change = change;
    this.rollout = change.plan.rollout ?? { mode: 'canary', parts: [] };
    this.parts = storedParts(this.rollout);
    this.sizes = waveSizes(this.rollout);
    this.deadline = deadlineOf(engine, this.rollout) ?? Infinity;
    this.progress = progress;
    this.options = options;
  }

  get isLastWave(): boolean {
    return this.progress.wave >= this.sizes.length;
  }

  /** The failures that it can still take. Unless the caller set a budget, the first wave can take none. */
  get budgetLeft(): number {
    const { wave, failures } = this.progress;
    return (wave === 1 ? (this.rollout.pace?.maxFailures ?? 1) : budgetOf(this.rollout)) - failures.length;
  }

  /** The parts that the current wave has applied. */
  get wave(): StoredPart[] {
    return this.having('applied').filter(({ id }) => this.progress.waves[id] === this.progress.wave);
  }

  /** How many more the current wave takes. One that is offline or fails leaves its place to the next. */
  get roomInWave(): number {
    return this.isLastWave ? Infinity : (this.sizes[this.progress.wave - 1] ?? 0) - this.wave.length;
  }

  having(...statuses: ChangeStatus[]): StoredPart[] {
    return this.parts.filter(({ id }) => statuses.includes(this.statuses.get(id) ?? 'expired'));
  }

  /** Until when a part that is offline is tried. A timed change is not begun after its own span. */
  lastTry({ id }: StoredPart): number {
    const { expiresInMs = Infinity } = this.change.plan;
    const since = this.progress.offline[id]?.since ?? Date.now();
    const end = Number.isFinite(this.deadline) ? this.deadline : since + this.engine.config().changes.retry_for;
    return Math.min(end, since + expiresInMs);
  }

  /** The pause grows with the time away. */
  nextTry(since: number): number {
    const now = Date.now();
    return now + Math.max(this.engine.config().changes.settle, Math.min((now - since) / 2, LONGEST_PAUSE_MS));
  }

  noteOffline({ id }: StoredPart, error: Required<Outcome>['error']): void {
    const { since = Date.now() } = this.progress.offline[id] ?? {};
    this.progress.offline[id] = { since, nextTry: Math.ceil(this.nextTry(since)), error };
  }

  /** Ends a part that has not begun. */
  async endPart({ id }: StoredPart, status: ChangeStatus, outcome: Partial<Outcome>): Promise<void> {
    const patch = await endColumns(this.engine, id, status, { attempts: [], notes: [], ...outcome });
    if (await this.engine.rows.move(id, 'planned', patch)) this.statuses.set(id, status);
    delete this.progress.offline[id];
  }

  /** One after another, so that an older state never overwrites a newer one. */
  save(isActive = true): Promise<void> {
    const write = async (): Promise<void> => {
      this.progress.activeAt = isActive ? Math.max(Date.now(), this.progress.checkAt ?? 0) : undefined;
      const sealed = await sealProgress(this.engine, this.change.row.id, this.progress);
      await this.lease.through((claim) => this.engine.rollouts.saveProgress(claim, sealed));
    };
    return (this.#saving = this.#saving.then(write));
  }

  tell(message: string): void {
    const place = `wave ${this.progress.wave} of ${this.sizes.length}, ${this.having('applied').length} of ${this.parts.length} done`;
    this.options.progress?.(this.parts.length > 1 ? `${place}: ${message}` : message);
  }
}
