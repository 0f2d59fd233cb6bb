import type { Call } from '../../../model/call.ts';
import type { HealthReading, Listing } from '../../../model/views.ts';
import { Gaps } from '../api.ts';
import type { Device } from '../device.ts';
import { isSet, numberIn, type Row, rowOf, rowsOf, textOf } from '../wire.ts';
import { networksOf } from './interfaces.ts';
import { gatewayStatus, memoryPercent, systemTime } from './status.ts';

const TALKERS_SHOWN = 5;

/** The busiest first. The device samples for about two seconds. */
export async function topTalkers(device: Device, call: Call): Promise<Row[]> {
  const local = (await networksOf(device, call)).filter(({ kind, disabled }) => kind !== 'wan' && !disabled);
  if (local.length === 0) return [];
  const ids = local.map(({ id }) => encodeURIComponent(id)).join();
  const byInterface = rowOf(await device.api.get(`diagnostics/traffic/top/${ids}`, call));
  return local
    .flatMap(({ id, name }) =>
      rowsOf(rowOf(byInterface[id]).records).map(({ address, rname, rate_bits, rate_bits_in, rate_bits_out }) => ({
        address,
        name: rname,
        network: name,
        rate_bits,
        rate_bits_in,
        rate_bits_out,
      })),
    )
    .sort((a, b) => Number(b.rate_bits) - Number(a.rate_bits));
}

async function gateways(device: Device, call: Call): Promise<HealthReading[]> {
  return (await gatewayStatus(device, call)).map(({ name, status, loss, delay }) => ({
    kind: 'wan',
    subject: textOf(name),
    up: !textOf(status).includes('down'),
    lossPercent: numberIn(loss),
    latencyMs: numberIn(delay),
  }));
}

function usage(kind: 'cpu' | 'memory' | 'states', subject: string, percent: number | undefined): HealthReading[] {
  return percent !== undefined && Number.isFinite(percent) ? [{ kind, subject, usedPercent: Math.round(percent) }] : [];
}

async function load(device: Device, call: Call): Promise<HealthReading[]> {
  const [{ loadavg }, processor] = await Promise.all([
    systemTime(device, call),
    device.api.get('diagnostics/cpu_usage/getcputype', call),
  ]);
  const threads = Number(/(\d{1,5}) threads/.exec(JSON.stringify(processor))?.[1]);
  return usage('cpu', 'load average per thread', Math.min(100, (Number(numberIn(loadavg)) / threads) * 100));
}

async function states(device: Device, call: Call): Promise<HealthReading[]> {
  const { current, limit } = rowOf(await device.api.get('diagnostics/firewall/pf_states', call));
  return usage('states', 'state table', (Number(current) / Number(limit)) * 100);
}

function speedMbps(media: string): number | undefined {
  const [, amount, giga] = /^([\d.]+)(G?)base/i.exec(media) ?? [];
  return amount === undefined ? undefined : Number(amount) * (giga ? 1000 : 1);
}

async function ports(device: Device, call: Call): Promise<HealthReading[]> {
  const rows = await device.api.report('interfaces/overview/interfaces_info/1', call);
  return rows
    .filter((row) => isSet(row.is_physical) && row.status === 'up')
    .map((row) => {
      const statistics = rowOf(row.statistics);
      const sum = (...names: string[]): number =>
        names.reduce((total, name) => total + (numberIn(statistics[name]) ?? 0), 0);
      return {
        kind: 'port',
        subject: isSet(row.identifier) ? `${textOf(row.device)} (${textOf(row.description)})` : textOf(row.device),
        errors: sum('input errors', 'output errors'),
        packets: sum('packets received', 'packets transmitted'),
        speedMbps: speedMbps(textOf(row.media)),
        halfDuplex: textOf(row.media).includes('half-duplex') || undefined,
      };
    });
}

async function talkers(device: Device, call: Call): Promise<HealthReading[]> {
  return (await topTalkers(device, call)).slice(0, TALKERS_SHOWN).map(({ address, name, rate_bits }) => ({
    kind: 'talker',
    subject: name ? `${textOf(name)} (${textOf(address)})` : textOf(address),
    ip: textOf(address),
    bytesPerSecond: Math.round(Number(rate_bits) / 8),
  }));
}

export async function health(device: Device, call: Call): Promise<Listing<HealthReading>> {
  const gaps = new Gaps();
  const readings = await Promise.all([
    gaps.allow('gateways', gateways(device, call)),
    gaps.allow('load', load(device, call)),
    gaps.allow(
      'memory',
      memoryPercent(device, call).then((percent) => usage('memory', 'memory', percent)),
    ),
    gaps.allow('the state table', states(device, call)),
    gaps.allow('ports', ports(device, call)),
    gaps.allow('top talkers', talkers(device, call)),
  ]);
  return { items: readings.flatMap((some) => some ?? []), notes: gaps.notes, partial: gaps.partial };
}
