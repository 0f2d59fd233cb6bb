import { heldUpMs } from '../fleet/deadline.ts';
import type { Claim } from '../store/leases.ts';
import type { Engine } from './engine.ts';
import type { Plan } from './plan.ts';
import { load, type StoredChange } from './records.ts';
import type { Asker } from './request.ts';
import { driveRollout } from './rollouts/drive.ts';
import { execute } from './running/execute.ts';

export interface Launch {
  approver?: string;
  /** For a plan that nobody has seen. `again` gets the id of a rollout's part. */
  fresh?: { since: number; again(part?: string): Promise<Plan> };
}

type Watcher = Pick<Asker, 'signal' | 'progress'>;

/** Waits for a change that this process runs, but not for ever, and not for a caller who has left. */
export async function awaitChange(engine: Engine, id: string, { signal }: Watcher): Promise<StoredChange> {
  const running = engine.tasks.running(id);
  if (running && !signal?.aborted) {
    let stop = (): void => undefined;
    const stopped = new Promise<void>((resolve) => (stop = resolve));
    const waitMs = Math.max(engine.config().changes.wait - heldUpMs(signal), 0);
    // A command has nobody to hand a running change to.
    const timer = engine.background ? setTimeout(stop, waitMs) : undefined;
    signal?.addEventListener('abort', stop);
    await Promise.race([running, stopped]).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
    });
  }
  return load(engine, id);
}

/** Runs a claimed change to its end, whether or not anyone stays to see it. */
export function launch(
  engine: Engine,
  claim: Claim,
  change: StoredChange,
  how: Launch,
  watcher: Watcher,
): Promise<StoredChange> {
  let isWatched = true;
  const progress = (message: string): void => {
    if (isWatched) watcher.progress?.(message);
  };
  const run = change.plan.rollout ? driveRollout : execute;
  void engine.tasks.run(claim.id, run(engine, claim, change, { ...how, progress }));
  return awaitChange(engine, claim.id, watcher).finally(() => (isWatched = false));
}
