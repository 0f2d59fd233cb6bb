import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Config } from '../config/load.ts';
import { pinVariable } from '../config/variables.ts';
import { hasCode, messageOf } from '../model/errors.ts';
import { deleteOldAuditFiles } from '../telemetry/audit-retention.ts';
import type { Runtime } from './runtime.ts';

// The first call of a client that started us must not wait behind this.
const AFTER_START_MS = 1_000;
const PROBES_AT_ONCE = 16;
const STORE_RETRY_MS = 5_000;
const PRUNE_AUDIT_MS = 3_600_000;

/** Tries each device once, so that the log names at the start what one needs before it can be trusted. */
async function probeDevices(runtime: Runtime, signal: AbortSignal): Promise<void> {
  const { fleet, log } = runtime;
  const probes = fleet.controllers.map((controller) => async (): Promise<void> => {
    if (signal.aborted || fleet.health(controller).state === 'up') return;
    await fleet
      .read(controller, (driver, call) => driver.status(call), { signal })
      .catch((error: unknown) => {
        if (signal.aborted) return;
        const variable = hasCode(error, 'untrusted_device') && !runtime.config().path && pinVariable(controller);
        const remedy = variable ? ` Without a config file, set ${variable} to that fingerprint.` : '';
        log.warn({ controller: controller.name }, `${String(error)}${remedy}`);
      });
  });
  await new PQueue({ concurrency: PROBES_AT_ONCE }).addAll(probes);
}

/** Starts a part once the configuration needs it, and tries until the store lets it. */
async function startOnceNeeded(
  runtime: Runtime,
  signal: AbortSignal,
  part: { isNeeded(config: Config): boolean; start(): Promise<unknown>; meanwhile: string },
): Promise<void> {
  let lastFailure: string | undefined;
  for (;;) {
    try {
      if (part.isNeeded(runtime.config())) {
        await part.start();
        return;
      }
    } catch (error) {
      if (messageOf(error) !== lastFailure) runtime.log.error(`${part.meanwhile}: ${messageOf(error)}`);
      lastFailure = messageOf(error);
    }
    await sleep(STORE_RETRY_MS, undefined, { signal, ref: false });
  }
}

/** The engine recovers crashed changes and runs expiries and schedules. */
function startEngine(runtime: Runtime, signal: AbortSignal): Promise<void> {
  return startOnceNeeded(runtime, signal, {
    isNeeded: ({ controllers, backups }) => controllers.some(({ writable }) => writable) || backups.every !== undefined,
    start: () => runtime.changes(),
    meanwhile: 'Writes are refused for now',
  });
}

function startWatcher(runtime: Runtime, signal: AbortSignal): Promise<void> {
  return startOnceNeeded(runtime, signal, {
    isNeeded: ({ controllers, watch }) => watch !== false && controllers.length > 0,
    start: async () => (await runtime.watcher()).start(),
    meanwhile: 'No history is kept for now',
  });
}

async function pruneAudit(runtime: Runtime, signal: AbortSignal): Promise<void> {
  for (;;) {
    const keptMs = runtime.config().retention.audit;
    if (keptMs !== undefined) deleteOldAuditFiles(runtime, Date.now() - keptMs);
    await sleep(PRUNE_AUDIT_MS, undefined, { signal, ref: false });
  }
}

/** Starts what a running gateway does by itself, and gives the function that stops it. Only a server `watches`. */
export function startBackground(runtime: Runtime, { watches = false } = {}): () => void {
  const stop = new AbortController();
  const { signal } = stop;
  sleep(AFTER_START_MS, undefined, { signal, ref: false })
    .then(() =>
      Promise.all(
        [probeDevices, startEngine, pruneAudit, ...(watches ? [startWatcher] : [])].map((job) => job(runtime, signal)),
      ),
    )
    .catch((error: unknown) => {
      if (!signal.aborted) runtime.log.error({ err: error }, 'background work failed');
    });
  return () => stop.abort();
}
