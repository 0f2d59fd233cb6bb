import type { Audited } from '../dependencies.ts';
import type { DeviceLog } from '../history/device-log.ts';

/** One edit can make hundreds of findings, such as rules that a new first rule shadows. */
const RAISED_BY_CHECK = 5;

/** Raises what a check did not find last time. Its first run only takes stock, and one that failed changes nothing. */
export function recordFindings(log: DeviceLog, { checks, isComplete }: Audited, at: number): void {
  const state = log.states.config;
  if (!state) return;
  const findings = { ...state.findings };
  for (const [check, found] of Object.entries(checks)) {
    const known = new Set(findings[check] ?? found.map(({ finding }) => finding));
    const fresh = found.filter(({ finding }) => !known.has(finding));
    for (const { severity, finding } of fresh.slice(0, RAISED_BY_CHECK)) {
      log.raise({ at, event: 'finding', subject: check, detail: `${severity}: ${finding}` });
    }
    const more = fresh.length - RAISED_BY_CHECK;
    if (more > 0)
      log.raise({ at, event: 'finding', subject: check, detail: `${more} more, which audit_network lists` });
    findings[check] = found.map(({ finding }) => finding);
  }
  log.set('config', { ...state, findings, isAudited: isComplete });
}
