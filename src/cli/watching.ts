import type { Controller } from '../model/controller.ts';
import type { Services } from '../server/services.ts';
import { CHECK_NAMES } from '../tools/audit/check-names.ts';
import type { Audited } from '../watch/dependencies.ts';
import { Watcher } from '../watch/polling/watcher.ts';

// These follow the calendar or the vendor, not an edit. Drift is what the event of the edit has just told.
const CHECKS = CHECK_NAMES.filter((check) => !['expiry', 'updates', 'drift'].includes(check));
const PASSING_FAILURE = /^(?:timeout|unreachable|rate_limited):/;

async function audit(services: Services, controller: Controller, signal: AbortSignal): Promise<Audited> {
  const [{ Audit }, { auditController }] = await Promise.all([
    import('../tools/audit/audit.ts'),
    import('../tools/audit/run.ts'),
  ]);
  const caller = { name: 'watcher', role: 'read', controllers: ['*'], pseudonyms: false } as const;
  const { items } = await auditController(new Audit({ ...services, caller, signal }), controller, CHECKS);
  const failed = items.filter(({ finding }) => finding.endsWith('could not be checked'));
  const checks = CHECKS.filter((check) => !failed.some((one) => one.check === check)).map((check) => [
    check,
    items.filter((one) => one.check === check && one.severity !== 'info' && one.severity !== 'unknown'),
  ]);
  return {
    checks: Object.fromEntries(checks) as Audited['checks'],
    isComplete: !failed.some(({ evidence }) => evidence.some((line) => PASSING_FAILURE.test(line))),
  };
}

/** It does nothing until it is started, or told to run what is due. */
export async function openWatcher(services: Services): Promise<Watcher> {
  const deps = {
    ...services,
    audit: (controller: Controller, signal: AbortSignal) => audit(services, controller, signal),
  };
  const watcher = new Watcher(deps, await services.store());
  services.metrics.collectDevices(() => watcher.metrics());
  return watcher;
}
