// The devices' metrics, from their last poll. The names are the same on every vendor.
import { siteOf } from '../model/controller.ts';
import type { Vitals } from '../model/readings.ts';
import { type Family, family } from '../telemetry/series.ts';
import type { DeviceLog } from './history/device-log.ts';
import type { States } from './history/states.ts';

type Reading = number | boolean | undefined;
type Row = [labels: Record<string, string>, value: Reading];

/** What a device that is failing last said is not given as its state. */
interface Current extends States {
  log: DeviceLog;
  vitals?: Vitals;
  now: number;
}

type Declaration = [name: string, help: string, read: (device: Current) => Reading | Row[]];

/** A router may have thousands of VLANs or peers. */
const MAX_ROWS = 100;
const MAX_CLIENTS = 2_000;

const per = (value: number | undefined, unit: number): Reading => (value === undefined ? undefined : value / unit);

function each<Item extends { name: string }>(
  label: string,
  itemsOf: (device: Current) => readonly Item[] | undefined,
): (read: (item: Item) => Reading) => Declaration[2] {
  return (read) => (device) =>
    (itemsOf(device) ?? []).slice(0, MAX_ROWS).map((item) => [{ [label]: item.name }, read(item)]);
}

const uplinks = each('uplink', ({ vitals }) => vitals?.wan);
const gear = each('gear', ({ vitals }) => vitals?.gear);
const radios = each('radio', ({ activity }) => activity?.radios);
const tunnels = each('tunnel', ({ activity }) => activity?.tunnels);
const certificates = each('certificate', ({ config }) => config?.certificates);

/** Those of uplinks and networks first. */
function interfaces(read: (counters: Vitals['interfaces'][number]) => Reading): Declaration[2] {
  const rank = ({ uplink, network }: Vitals['interfaces'][number]): number => (uplink ? 0 : network ? 1 : 2);
  return ({ vitals }) =>
    (vitals?.interfaces ?? [])
      .toSorted((a, b) => rank(a) - rank(b))
      .slice(0, MAX_ROWS)
      .map((one) => [
        {
          interface: one.name,
          ...(one.uplink && { uplink: one.uplink }),
          ...(one.network && { network: one.network }),
        },
        read(one),
      ]);
}

function clientBytes(direction: 'down' | 'up'): Declaration[2] {
  return ({ clients }) => {
    const names = new Map(clients?.records.map(({ mac, name }) => [mac, name]));
    const counted = (clients?.traffic ?? []).filter(({ kind }) => kind === 'total').slice(0, MAX_CLIENTS);
    return counted.map((one) => [{ mac: one.mac, client: names.get(one.mac) ?? '' }, one[direction]]);
  };
}

const DEVICES: Declaration[] = [
  ['up', 'Whether the device answered its last poll.', ({ health }) => health && !health.failure],
  ['poll_error', 'Why it did not.', ({ health }) => (health?.failure ? [[{ code: health.failure.code }, 1]] : [])],
  [
    'reading_age_seconds',
    'The age of the last poll that it answered.',
    ({ health, now }) => health?.reading && Math.max(0, now - health.reading.at) / 1000,
  ],
  [
    'info',
    'What it is.',
    ({ log: { controller }, health }) => {
      const { model = '', version = '' } = health?.reading?.vitals ?? {};
      return [[{ site: siteOf(controller), type: controller.vendor.type, model, version }, 1]];
    },
  ],
  ['uptime_seconds', 'The time since it booted.', ({ vitals }) => vitals?.uptimeSeconds],
  ['cpu_ratio', 'The share of its processor in use.', ({ vitals }) => per(vitals?.cpu, 100)],
  ['load1', 'Its one-minute load average, where it gives no share.', ({ vitals }) => vitals?.load],
  ['memory_ratio', 'The share of its memory in use.', ({ vitals }) => per(vitals?.memory, 100)],
  [
    'updates_pending',
    'Whether newer firmware is on offer, as of its own last check.',
    ({ vitals }) => (vitals && vitals.updates !== 'unknown' ? vitals.updates !== 'none' : undefined),
  ],
  [
    'uplink_up',
    'Whether the uplink works.',
    uplinks(({ state }) => (state === 'unknown' ? undefined : state !== 'down')),
  ],
  [
    'uplink_loss_ratio',
    "Packet loss, by the device's own monitor.",
    uplinks(({ lossPercent }) => per(lossPercent, 100)),
  ],
  ['uplink_latency_seconds', "Latency, by the device's own monitor.", uplinks(({ latencyMs }) => per(latencyMs, 1000))],
  ['interface_up', 'Whether the interface has a link.', interfaces(({ up }) => up)],
  [
    'interface_received_bytes_total',
    'Bytes that the interface received.',
    interfaces(({ receivedBytes }) => receivedBytes),
  ],
  ['interface_sent_bytes_total', 'Bytes that the interface sent.', interfaces(({ sentBytes }) => sentBytes)],
  ['interface_errors_total', 'Errors on the interface, in both directions.', interfaces(({ errors }) => errors)],
  ['gear_up', 'Whether a managed access point, switch or gateway is connected.', gear(({ up }) => up)],
  [
    'clients',
    'Clients that are online.',
    ({ activity }) => (activity?.online ?? []).slice(0, MAX_ROWS).map(([network, count]) => [{ network }, count]),
  ],
  ['wifi_clients', 'Clients on the radio.', radios(({ clients }) => clients)],
  [
    'wifi_busy_ratio',
    "The share of the time that the radio's channel is busy.",
    radios(({ busyPercent }) => per(busyPercent, 100)),
  ],
  [
    'wifi_retry_ratio',
    'The share of frames that the radio sent again.',
    radios(({ retryPercent }) => per(retryPercent, 100)),
  ],
  ['tunnel_up', 'Whether the tunnel or peer is connected.', tunnels(({ up }) => up)],
  [
    'certificate_expiry_timestamp_seconds',
    'When a certificate in use expires.',
    certificates(({ expiresAt }) => per(expiresAt, 1000)),
  ],
];

const CLIENTS: Declaration[] = [
  ['client_received_bytes_total', 'Bytes that the client received, where the device counts them.', clientBytes('down')],
  ['client_sent_bytes_total', 'Bytes that the client sent, where the device counts them.', clientBytes('up')],
];

export function deviceFamilies(logs: readonly DeviceLog[], now: number, withClients: boolean): Family[] {
  const devices = logs.map((log): Current => {
    const { health, config } = log.states;
    return health?.failure
      ? { log, now, health, config }
      : { log, now, ...log.states, vitals: health?.reading?.vitals };
  });
  return [...DEVICES, ...(withClients ? CLIENTS : [])].map(([name, help, read]) => {
    const samples = devices.flatMap((device) => {
      const found = read(device);
      const rows: Row[] = Array.isArray(found) ? found : [[{}, found]];
      return rows.flatMap(([labels, value]) =>
        value === undefined
          ? []
          : { labels: { controller: device.log.controller.name, ...labels }, value: Number(value) },
      );
    });
    return family(name.endsWith('_total') ? 'counter' : 'gauge', `device_${name}`, help, samples);
  });
}
