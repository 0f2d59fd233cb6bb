import type { ChangeRows } from '../store/change-rows.ts';
import type { Leases } from '../store/leases.ts';
import type { RolloutRows } from '../store/rollout-rows.ts';
import type { Store } from '../store/store.ts';
import type { Backups } from './backups/backups.ts';
import type { ChangesDeps } from './dependencies.ts';
import type { Turns } from './running/locks.ts';
import type { Tasks } from './tasks.ts';

/** What every part of the engine works with. */
export interface Engine extends ChangesDeps {
  store: Store;
  rows: ChangeRows;
  rollouts: RolloutRows;
  leases: Leases;
  backups: Backups;
  tasks: Tasks;
  turns: Turns;
}
