import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Secret } from '../model/values.ts';

export interface StoreLocation {
  stateDir: string;
  databaseUrl?: Secret;
}

export function storeFile(stateDir: string): string {
  return join(stateDir, 'state.db');
}

/** Whether it can be opened without making a file. */
export function hasStore({ stateDir, databaseUrl }: StoreLocation): boolean {
  return databaseUrl !== undefined || existsSync(storeFile(stateDir));
}
