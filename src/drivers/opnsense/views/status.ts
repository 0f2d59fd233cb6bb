import type { Call } from '../../../model/call.ts';
import type { DeviceStatus } from '../../../model/views.ts';
import { Gaps } from '../api.ts';
import type { Device } from '../device.ts';
import { isAtLeast, OLDEST_RELEASE, versionIn } from '../release.ts';
import { numberIn, type Row, rowOf, rowsOf, textOf } from '../wire.ts';
import { type Interface, interfacesOf } from './interfaces.ts';

export async function systemTime(device: Device, call: Call): Promise<Row> {
  return rowOf(await device.api.get('diagnostics/system/system_time', call));
}

/** From `3 days, 04:05:06`. */
export function uptimeSeconds({ uptime }: Row): number | undefined {
  const parts = /^(?:(\d+) \D+)?(\d+):(\d+):(\d+)$/.exec(textOf(uptime));
  if (!parts) return undefined;
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = parts.slice(1).map((part) => Number(part ?? 0));
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}

export async function memoryPercent(device: Device, call: Call): Promise<number | undefined> {
  const { total, used, arc } = rowOf(rowOf(await device.api.get('diagnostics/system/system_resources', call)).memory);
  // ZFS gives its cache back on demand.
  const percent = Math.round(((Number(used) - Number(arc ?? 0)) / Number(total)) * 100);
  return Number.isFinite(percent) ? percent : undefined;
}

export async function gatewayStatus(device: Device, call: Call): Promise<Row[]> {
  return rowsOf(rowOf(await device.api.get('routes/gateway/status', call)).items);
}

export function monitorsOf({ gateways: addresses }: Interface, gateways: readonly Row[]): Row[] {
  return gateways.filter(({ address }) => addresses.includes(textOf(address)));
}

function wanState(wan: Interface, gateways: readonly Row[]): DeviceStatus['wan'][number]['state'] {
  // `none` means that nothing is wrong.
  const states = monitorsOf(wan, gateways).map(({ status }) => textOf(status));
  if (!wan.up || (states.length > 0 && states.every((state) => state.includes('down')))) return 'down';
  return states.every((state) => state === 'none') ? 'up' : 'degraded';
}

export async function status(device: Device, call: Call): Promise<DeviceStatus> {
  return (await statusWithSources(device, call)).status;
}

export async function statusWithSources(
  device: Device,
  call: Call,
): Promise<{ status: DeviceStatus; time: Row; interfaces: Interface[]; gateways: Row[]; partial?: boolean }> {
  const gaps = new Gaps();
  const [information, time = {}, memory, interfaces = [], gateways = []] = await Promise.all([
    device.information(call),
    gaps.allow('uptime', systemTime(device, call)),
    gaps.allow('memory', memoryPercent(device, call)),
    gaps.allow('WAN state', interfacesOf(device, call)),
    gaps.allow('gateway monitoring', gatewayStatus(device, call)),
  ]);
  const { partial } = gaps;
  const version = versionIn(information) ?? 'unknown';
  if (!isAtLeast(version, OLDEST_RELEASE)) gaps.notes.push(`Releases before ${OLDEST_RELEASE} are not supported.`);
  const status: DeviceStatus = {
    hostname: textOf(information.name),
    model: 'OPNsense',
    version,
    uptimeSeconds: uptimeSeconds(time),
    load: numberIn(time.loadavg),
    memory,
    wan: interfaces
      .filter(({ network }) => network.kind === 'wan' && !network.disabled)
      .map((wan) => ({ name: wan.network.name, state: wanState(wan, gateways), address: wan.network.addresses[0] })),
    // The other text only invites a check: it does not say that there is nothing.
    updates: /pending/i.test(textOf(information.updates)) ? 'available' : 'unknown',
    notes: gaps.notes.length > 0 ? gaps.notes : undefined,
  };
  return { status, time, interfaces, gateways, partial };
}
