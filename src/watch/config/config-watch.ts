import { completed } from '../../changes/backups/carry-over.ts';
import { compare, labelOf, subjectOf } from '../../changes/backups/comparison.ts';
import { essenceOf, readDevice } from '../../changes/backups/reading.ts';
import { Trail } from '../../changes/backups/trail.ts';
import { slowTimeout } from '../../changes/running/device.ts';
import { keepExport, readExport, savedExports, wholeSite } from '../../changes/site-exports.ts';
import type { Work } from '../../fleet/link.ts';
import { hasCode, messageOf } from '../../model/errors.ts';
import type { ConfigEdit } from '../../model/readings.ts';
import type { ConfigObject, Outline } from '../../model/writer.ts';
import { redactText } from '../../privacy/secret-text.ts';
import { Member } from '../../site/member.ts';
import { HistoryRows } from '../../store/history-rows.ts';
import type { Store } from '../../store/store.ts';
import type { WatchDeps } from '../dependencies.ts';
import type { DeviceLog } from '../history/device-log.ts';
import type { DeviceEvent } from '../history/states.ts';
import { eventsOfEdits, gatewayEvent, RECORD_SLACK_MS, type TracedChange } from './authors.ts';
import { recordFindings } from './findings.ts';
import { describeEdits, readSiteObjects, type RowChange, type SiteObjects } from './objects.ts';

/** A configuration as it was when it last changed. */
interface Snapshot {
  outline: Outline;
  objects: SiteObjects;
  /** The newest entries of the device's own record, which are accounted for. */
  recorded: string[];
}

const SNAPSHOT = 'snapshot';
const ENTRIES_KEPT = 50;
/** Changes are told apart by their ids, since the clocks of replicas differ. */
const CLOCK_SLACK_MS = 3_600_000;

const entryOf = ({ at, by }: ConfigEdit): string => `${at} ${by}`;

function rowChanges(older: Outline, newer: Outline): RowChange[] {
  const { hunks } = compare(older, newer);
  const byLabel = new Map(hunks.map((hunk) => [subjectOf(hunk), [] as ConfigObject[]]));
  for (const object of [...older.objects, ...newer.objects]) byLabel.get(labelOf(object))?.push(object);
  return hunks.map((hunk) => ({ hunk, objects: byLabel.get(subjectOf(hunk)) ?? [] }));
}

/** A device writes its version and empty sections into its configuration by itself. */
function isEdit({ hunk, objects }: RowChange): boolean {
  return objects.some(({ key }) => key) || !hunk.lines.every((line) => /^[+-] version: /.test(line));
}

/** What the account may not read is no reason to miss a change. */
function unlessRefused(error: unknown): undefined {
  if (hasCode(error, 'unreachable', 'timeout', 'rate_limited')) throw error;
  return undefined;
}

/** Looks for changed configurations. An unchanged one costs one read, and no backup. */
export class ConfigWatch {
  readonly #deps: WatchDeps;
  readonly #store: Store;
  readonly #rows: HistoryRows;
  readonly #trail: Trail;
  readonly #signal: AbortSignal;

  constructor(deps: WatchDeps, store: Store, signal: AbortSignal) {
    this.#deps = deps;
    this.#store = store;
    this.#rows = new HistoryRows(store);
    this.#trail = new Trail(store);
    this.#signal = signal;
  }

  /** False if a change was at work on the device, so that what was read may be half done. */
  async poll(log: DeviceLog): Promise<boolean> {
    const last = log.states.config;
    const checkedAt = Date.now();
    const writtenAt = await this.#rows.writtenAt(log.device);
    if (writtenAt === undefined) return false;
    const isUntouched = async (): Promise<boolean> => writtenAt === (await this.#rows.writtenAt(log.device));
    const certificates = await this.#read(log, (driver, call) => driver.certificates(call)).catch(unlessRefused);
    const { outline } = await readDevice(this.#deps.fleet, log.controller, true, this.#signal);
    const digest = this.#store.sealer.hash(essenceOf(outline));
    const recent = await this.#rows.changesTo(log.device, (last?.checkedAt ?? checkedAt) - CLOCK_SLACK_MS);
    const fresh = last ? recent.filter(({ id }) => !last.changes?.includes(id)) : [];
    const traces = new Map((fresh.length > 0 ? await this.#trail.of(log.device) : []).map((one) => [one.change, one]));
    // One that touched nothing, such as a reboot, is the author of nothing.
    const changes = fresh
      .map((change) => ({ ...change, touched: traces.get(change.id)?.touched }))
      .filter(({ touched }) => touched?.length !== 0);
    const rescued = fresh.flatMap(({ id }) => traces.get(id)?.recorded ?? []);
    // Before the backup too, which could clear away the file of a change's own.
    if (!(await isUntouched())) return false;
    const changed = digest === last?.digest ? undefined : await this.#follow(log, outline, changes, rescued);
    if (changed && !(await isUntouched())) return false;

    for (const event of changed?.events ?? []) log.raise(event);
    if (changes.length > 1 && !changed?.events.length) log.raise(gatewayEvent([], changes, Date.now()));
    if (changed) log.write(changed.write);
    const isAudited = (last?.isAudited ?? false) && !changed;
    log.set('config', {
      checkedAt,
      digest: changed?.digest ?? digest,
      writtenAt,
      changes: recent.map(({ id }) => id),
      certificates,
      findings: last?.findings ?? {},
      isAudited,
    });
    return true;
  }

  /** Also exports its site. Does nothing if the configuration is as it was at the last audit that ran to its end. */
  async audit(log: DeviceLog): Promise<void> {
    const { config } = log.states;
    if (config?.isAudited !== false) return;
    await this.#keepExport(log, Object.keys(config.findings).length === 0);
    recordFindings(log, await this.#deps.audit(log.controller, this.#signal), Date.now());
  }

  async #follow(
    log: DeviceLog,
    glimpsed: Outline,
    changes: TracedChange[],
    rescued: ConfigEdit[],
  ): Promise<{ digest: string; events: DeviceEvent[]; write: Parameters<DeviceLog['write']>[0] } | undefined> {
    const { device, controller } = log;
    const last = log.states.config;
    const before = last && (await this.#rows.secretState<Snapshot>(device, SNAPSHOT));
    if (before && compare(before.outline, glimpsed).hunks.length === 0) {
      // What can be read for the first time is no edit, but its edits count from now on.
      const outline = completed(before.outline, glimpsed);
      if (outline === before.outline) return undefined;
      const write = await this.#rows.sealSecretState(device, SNAPSHOT, { ...before, outline });
      return { digest: this.#store.sealer.hash(essenceOf(glimpsed)), events: [], write };
    }

    const readEdits = async (): Promise<ConfigEdit[]> =>
      (await this.#read(log, (driver, call) => driver.edits(call)).catch(unlessRefused)) ?? [];
    // Whoever edited before the first backup is not to be named with the next edit, but whoever did just after it is.
    const known = before ? undefined : await readEdits();

    // The backup is a second reading, so a fetch that was cut off once is not taken for a deletion.
    const { backups } = await this.#deps.changes();
    const { row, outline } = await backups.take(controller, { cause: before ? 'changed' : 'first seen' }, this.#signal);
    const rows = before ? rowChanges(before.outline, outline) : [];
    if (before && rows.length === 0) return undefined;

    const memory = {};
    const objects = await readSiteObjects(new Member(controller, (work) => this.#read(log, work, memory)));
    const live = known ?? (await readEdits());
    const recorded = [...live, ...rescued].sort((a, b) => (b.at ?? 0) - (a.at ?? 0));

    let events: DeviceEvent[] = [];
    if (last && before) {
      const since = last.checkedAt;
      events = eventsOfEdits(
        describeEdits(before.objects, objects, rows.filter(isEdit), controller.vendor.hostNames ?? {}),
        {
          since,
          now: Date.now(),
          changes,
          recorded: recorded.filter(
            (edit) => (edit.at ?? 0) >= since - RECORD_SLACK_MS && !before.recorded.includes(entryOf(edit)),
          ),
          was: this.#trail.hashes(before.outline),
          is: this.#trail.hashes(outline),
        },
      );
    }
    const snapshot: Snapshot = {
      outline: before ? completed(outline, before.outline) : outline,
      objects: { ...before?.objects, ...objects },
      recorded: recorded.slice(0, ENTRIES_KEPT).map(entryOf),
    };
    return {
      // If the two readings differ, the next poll must look again.
      digest: compare(glimpsed, outline).hunks.length === 0 ? this.#store.sealer.hash(essenceOf(glimpsed)) : '',
      events: events.map((event) => ({ ...event, detail: redactText(event.detail ?? ''), backup: row.id })),
      write: await this.#rows.sealSecretState(device, SNAPSHOT, snapshot),
    };
  }

  /** A site's devices are first seen one after another, and one export does for them all. */
  async #keepExport({ controller }: DeviceLog, isFirst: boolean): Promise<void> {
    const { fleet, log } = this.#deps;
    try {
      const { rows } = (await this.#deps.changes()).backups;
      if (isFirst && (await savedExports(rows, controller)).length > 0) return;
      await keepExport(
        this.#deps,
        rows,
        controller,
        await readExport(fleet, wholeSite(fleet, controller), this.#signal),
      );
    } catch (error) {
      if (!this.#signal.aborted)
        log.info({ controller: controller.name }, `its site was not exported: ${messageOf(error)}`);
    }
  }

  #read<Result>({ controller }: DeviceLog, work: Work<Result>, memory?: object): Promise<Result> {
    return this.#deps.fleet.read(controller, work, {
      signal: this.#signal,
      memory,
      timeoutMs: slowTimeout(controller),
    });
  }
}
