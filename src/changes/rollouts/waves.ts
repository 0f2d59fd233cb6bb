import PQueue from 'p-queue';
import { BRAKES } from '../../store/rollout-rows.ts';
import { load, unsealOrSalvage } from '../records.ts';
import { newSymptoms } from './health.ts';
import type { RolloutRun } from './rollout-run.ts';
import { runPart } from './run-part.ts';
import type { StoredPart } from './shape.ts';

const PARTS_AT_ONCE = 8;
const CHECKS_AT_ONCE = 32;

async function mayBegin({ engine, lease, change, deadline }: RolloutRun): Promise<boolean> {
  const { brake = BRAKES.off } = (await engine.rollouts.get(change.row.id)) ?? {};
  return brake === BRAKES.off && !engine.tasks.closing && !lease.signal.aborted && Date.now() < deadline;
}

/** Tries each of `due` at most once, until the wave is full. No more run at once than the budget could lose. */
export async function runWave(run: RolloutRun, due: readonly StoredPart[]): Promise<void> {
  const waiting = [...due];
  const running = new Map<StoredPart, Promise<void>>();
  const errors: unknown[] = [];
  const next = (): StoredPart | undefined => {
    if (errors.length > 0 || running.size >= Math.min(PARTS_AT_ONCE, run.budgetLeft, run.roomInWave)) return undefined;
    const busy = new Set([...running.keys()].map(({ lane }) => lane));
    const index = waiting.findIndex(({ lane }) => lane === undefined || !busy.has(lane));
    return index < 0 ? undefined : waiting.splice(index, 1)[0];
  };
  const fail = (error: unknown): undefined => void errors.push(error);
  for (;;) {
    const part = (await mayBegin(run).catch(fail)) ? next() : undefined;
    if (part) {
      running.set(
        part,
        runPart(run, part)
          .catch(fail)
          .finally(() => running.delete(part)),
      );
    } else if (running.size > 0) await Promise.race(running.values());
    else break;
  }
  if (errors.length > 0) throw errors[0];
}

/** Counts each site that the wave left worse than it found it as a failure. */
export async function checkWave(run: RolloutRun): Promise<void> {
  const { engine, progress } = run;
  run.tell('checking its sites');
  const check = async ({ id, controller }: StoredPart): Promise<void> => {
    const found = await newSymptoms(
      engine,
      (await load(engine, id, unsealOrSalvage)).plan,
      progress.symptoms[id] ?? [],
    );
    if (found.length === 0) return;
    progress.unwell[id] = found.join(', ');
    progress.failures.push(controller);
  };
  await new PQueue({ concurrency: CHECKS_AT_ONCE }).addAll(run.wave.map((part) => () => check(part)));
}
