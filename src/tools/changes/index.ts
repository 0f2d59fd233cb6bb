import type { Tool } from '../tool.ts';
import { runAction } from './actions.ts';
import { createBackup, listBackups, restoreBackup } from './backups.ts';
import { rawApiCall, runCommand } from './hatches.ts';
import { applyChange, listChanges, undoChange } from './history.ts';
import { changeResources } from './resources.ts';

export const changeTools: Tool[] = [
  changeResources,
  runAction,
  applyChange,
  undoChange,
  listChanges,
  createBackup,
  listBackups,
  restoreBackup,
  runCommand,
  rawApiCall,
];
