import type { Call } from '../../../model/call.ts';
import type { DeviceStatus } from '../../../model/views.ts';
import type { Row } from '../script/output.ts';
import { type Query, settings } from '../script/queries.ts';
import { Release } from '../script/release.ts';
import { isEnabled, isSet, numberOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { secondsOf } from '../menus/durations.ts';
import { MANAGER_TABLES, managedRadios } from './managed-radios.ts';
import { readWhatThereIs } from './partial.ts';
import { UPLINK_TABLES, type Uplinks, wanInterfaces } from './topology.ts';

export function memoryUsed(resource: Row): number | undefined {
  const [free, total] = [numberOf(resource['free-memory']), numberOf(resource['total-memory'])];
  return free !== undefined && total ? Math.round((1 - free / total) * 100) : undefined;
}

export function wanStates(tables: Uplinks): DeviceStatus['wan'] {
  return wanInterfaces(tables).map((name) => {
    const address = tables.addresses.find((row) => row.interface === name && isEnabled(row))?.address;
    const hasLink = tables.interfaces.some((row) => row.name === name && isSet(row, 'running'));
    return { name, state: hasLink ? (address ? 'up' : 'degraded') : 'down', address };
  });
}

/** The version on offer, as of the router's last check. */
export function newerVersion(update: Row | undefined, installed: string): string | undefined {
  const latest = update?.['latest-version'];
  return latest && new Release(latest).isAfter(installed) ? latest : undefined;
}

export const STATUS_TABLES = {
  ...UPLINK_TABLES,
  ...MANAGER_TABLES,
  resource: settings('system/resource'),
  identity: settings('system/identity'),
  update: settings('system/package/update'),
  board: settings('system/routerboard'),
} satisfies Record<string, Query>;

export async function readStatus(session: Session, call: Call): Promise<DeviceStatus> {
  const { tables, notes } = await readWhatThereIs(session, STATUS_TABLES, ['resource'], call);
  return statusOf(tables, notes);
}

export function statusOf(tables: Record<keyof typeof STATUS_TABLES, Row[]>, notes: string[]): DeviceStatus {
  const [[resource = {}], [update], [board]] = [tables.resource, tables.update, tables.board];
  const { version } = new Release(resource.version ?? '');
  const newer = newerVersion(update, version);
  const firmware = newerVersion({ 'latest-version': board?.['upgrade-firmware'] }, board?.['current-firmware'] ?? '');
  const offline = managedRadios(tables).flatMap(({ subject, up }) => (up ? [] : subject));
  const offers = [newer && `RouterOS ${newer}`, firmware && `RouterBOOT ${firmware}`].filter(Boolean);
  return {
    hostname: tables.identity[0]?.name,
    model: resource['board-name'],
    version,
    uptimeSeconds: secondsOf(resource.uptime),
    cpu: numberOf(resource['cpu-load']),
    memory: memoryUsed(resource),
    wan: wanStates(tables),
    updates: offers.join(', ') || (update?.['latest-version'] ? 'none' : 'unknown'),
    offline: offline.length > 0 ? offline : undefined,
    notes,
  };
}
