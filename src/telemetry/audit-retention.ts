import { rmSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { AuditLog } from '../model/audit.ts';
import { messageOf } from '../model/errors.ts';
import { rotatedFiles } from './audit-rotation.ts';

interface Parts {
  settings: { audit: string };
  audit: AuditLog;
  log: { warn(message: string): void };
}

/** Only from the oldest on, since verifying takes a file that is missing in the middle for tampering. */
export function deleteOldAuditFiles({ settings, audit, log }: Parts, before: number): void {
  try {
    for (const file of settings.audit === 'stdout' ? [] : rotatedFiles(settings.audit)) {
      if (statSync(file).mtimeMs >= before) return;
      rmSync(file);
      audit.record({ event: 'audit_prune', outcome: 'ok', detail: { file: basename(file) } });
    }
  } catch (error) {
    log.warn(`Old audit files could not be deleted: ${messageOf(error)}`);
  }
}
