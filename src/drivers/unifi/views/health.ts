import type { Call } from '../../../model/call.ts';
import type { Activity } from '../../../model/readings.ts';
import type { Fields } from '../../../model/values.ts';
import type { HealthReading, Listing } from '../../../model/views.ts';
import { isGateway, isUp, labelOf, readSubsystem } from '../api/inventory.ts';
import { Parts } from '../api/parts.ts';
import type { Site } from '../api/site.ts';
import { numeric, record, records, text } from '../json.ts';
import { wanKey } from './networks.ts';
import { isAccessPoint, readDevices, wansOf } from './status.ts';

const TOP = 5;
const HOUR = 3600;
const WEAK_SIGNAL_DBM = -75;
export const BANDS: Record<string, string> = { ng: '2.4 GHz', na: '5 GHz', '6e': '6 GHz' };

function sum(row: Fields, ...names: string[]): number {
  return names.reduce((total, name) => total + (numeric(row[name]) ?? 0), 0);
}

export function percent(part: number, whole: number): number | undefined {
  return whole > 0 ? Math.round((1000 * part) / whole) / 10 : undefined;
}

/** A wired client's counters have their own names. */
export function counterPrefix(station: Fields): string {
  return station.is_wired && 'wired-tx_bytes' in station ? 'wired-' : '';
}

/** Busiest first. */
export function talkers(stations: Fields[]): { station: Fields; bytesPerSecond: number; bytes: number }[] {
  return stations
    .map((station) => {
      const prefix = counterPrefix(station);
      return {
        station,
        bytesPerSecond: Math.round(sum(station, `${prefix}tx_bytes-r`, `${prefix}rx_bytes-r`)),
        bytes: sum(station, `${prefix}tx_bytes`, `${prefix}rx_bytes`),
      };
    })
    .sort((a, b) => b.bytesPerSecond - a.bytesPerSecond || b.bytes - a.bytes);
}

/** A gateway comes with a second WAN port switched on, which is down for good on most sites. */
export function unusedWans(gateway: Fields | undefined, wan: Fields): string[] {
  const monitors = Object.entries(record(wan.uptime_stats ?? gateway?.uptime_stats));
  const longestUp = Math.max(0, ...monitors.map(([, monitor]) => sum(record(monitor), 'uptime')));
  const verdicts = record(gateway?.last_wan_status);
  return monitors
    .filter(
      ([name, monitor]) =>
        longestUp > 0 &&
        gateway?.[wanKey({ wan_networkgroup: name })] &&
        !verdicts[name] &&
        sum(record(monitor), 'downtime') >= Math.max(longestUp, HOUR),
    )
    .map(([name]) => name);
}

export function wanReadings(
  gateway: Fields | undefined,
  wan: Fields,
  internet: Fields,
): Extract<HealthReading, { kind: 'wan' }>[] {
  const monitors = record(wan.uptime_stats ?? gateway?.uptime_stats);
  const unused = unusedWans(gateway, wan);
  return wansOf(gateway, wan, internet)
    .filter(({ name, state }) => state !== 'unknown' && !unused.includes(name))
    .map(({ name, state, address }) => {
      const { availability, latency_average } = record(monitors[name]);
      const available = numeric(availability);
      return {
        kind: 'wan',
        subject: name,
        up: state !== 'down',
        lossPercent: available === undefined ? undefined : percent(100 - available, 100),
        latencyMs: (address === wan.wan_ip ? numeric(internet.latency) : undefined) ?? numeric(latency_average),
      };
    });
}

export function radioName(device: string | undefined, { radio, name }: Fields): string {
  return `${device} ${BANDS[text(radio) ?? ''] ?? text(name)}`;
}

export function radiosOf(device: Fields): NonNullable<Activity['radios']> {
  return records(device.radio_table_stats).map((radio) => ({
    name: radioName(labelOf(device), radio),
    clients: numeric(radio.num_sta),
    retryPercent:
      numeric(radio.tx_retries_pct) ?? percent(sum(radio, 'tx_retries'), sum(radio, 'tx_packets', 'tx_retries')),
    busyPercent: numeric(radio.cu_total),
  }));
}

function deviceReadings(device: Fields): HealthReading[] {
  const name = labelOf(device);
  const state: HealthReading = {
    kind: 'device',
    subject: name,
    up: isUp(device),
    isAccessPoint: isAccessPoint(device),
  };
  if (!isUp(device)) return [state];
  const { cpu, mem } = record(device['system-stats']);
  const load = (['cpu', 'memory'] as const).flatMap((kind): HealthReading[] => {
    const usedPercent = numeric(kind === 'cpu' ? cpu : mem);
    return usedPercent === undefined ? [] : [{ kind, subject: name, usedPercent }];
  });
  const ports = records(device.port_table)
    .filter((port) => port.up)
    .map((port): HealthReading => ({
      kind: 'port',
      subject: `${name} port ${text(port.port_idx) ?? text(port.name)}`,
      errors: sum(port, 'rx_errors', 'tx_errors'),
      packets: sum(port, 'rx_packets', 'tx_packets'),
      // A Fast Ethernet port, as on a power strip, is not slow at 100 Mbit/s.
      speedMbps: port.media === 'FE' && numeric(port.speed) === 100 ? undefined : numeric(port.speed),
      halfDuplex: port.full_duplex === false || undefined,
    }));
  const radios = radiosOf(device).map(({ name: subject, retryPercent, busyPercent }): HealthReading => ({
    kind: 'wifi',
    subject,
    retryPercent,
    busyPercent,
  }));
  return [state, ...load, ...ports, ...radios];
}

function clientReadings(stations: Fields[]): HealthReading[] {
  const busiest = talkers(stations)
    .slice(0, TOP)
    .map(({ station, ...use }): HealthReading => ({
      kind: 'talker',
      subject: labelOf(station),
      mac: text(station.mac),
      ip: text(station.ip),
      ...use,
    }));
  const weakest = stations
    .filter((station) => !station.is_wired && sum(station, 'signal') <= WEAK_SIGNAL_DBM)
    .sort((a, b) => sum(a, 'signal') - sum(b, 'signal'))
    .slice(0, TOP)
    .map((station): HealthReading => ({ kind: 'wifi', subject: labelOf(station), signal: numeric(station.signal) }));
  return [...busiest, ...weakest];
}

export async function health(site: Site, call: Call): Promise<Listing<HealthReading>> {
  const parts = new Parts(call);
  const [wan = {}, internet = {}, devices = [], stations = []] = await Promise.all([
    parts.read("The site's health", readSubsystem(site, 'wan', call)),
    parts.read("The site's health", readSubsystem(site, 'www', call)),
    parts.read('The devices', readDevices(site, call)),
    parts.read('The connected clients', site.list('classic', 'stat/sta', call)),
  ]);
  const gateway = devices.find(isGateway);
  const wans = wanReadings(gateway, wan, internet);
  const unused = unusedWans(gateway, wan).map(
    (name) => `${name} has been down for as long as the uplink is up, and counts as unused.`,
  );
  const note = "UniFi tells no state-table use; WAN loss is the share of the last day's probes that failed.";
  return parts.complete({
    items: [...wans, ...devices.flatMap(deviceReadings), ...clientReadings(stations)],
    notes: wans.length > 0 ? [note, ...unused] : [],
  });
}
