import { parseIp } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import { hasCode } from '../../../model/errors.ts';
import type { HealthReading, Listing } from '../../../model/views.ts';
import { isRefusal, type Row } from '../script/output.ts';
import { list, type Query, settings } from '../script/queries.ts';
import { idOf, isSet, numberOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { bareId } from '../script/text.ts';
import { REGISTRATION_TABLES, registrations, retriesOf, signalOf } from './clients.ts';
import { MANAGER_TABLES, managedRadios } from './managed-radios.ts';
import { readWhatThereIs } from './partial.ts';
import { ping } from './probes.ts';
import { memoryUsed, wanStates } from './status.ts';
import { routeInterfaces, UPLINK_TABLES, type Uplinks } from './topology.ts';

const MOST_CONNECTIONS = 5000;
const SHOWN = 5;

const HEALTH_TABLES = {
  ...UPLINK_TABLES,
  ...REGISTRATION_TABLES,
  ...MANAGER_TABLES,
  resource: settings('system/resource'),
  tracking: settings('ip/firewall/connection/tracking'),
  counters: { path: 'interface', args: 'stats-detail' },
  ethernet: { path: 'interface/ethernet', args: 'stats' },
} satisfies Record<string, Query>;

type Tables = Record<keyof typeof HEALTH_TABLES, Row[]>;

function sum(row: Row | undefined, ...columns: string[]): number {
  return columns.reduce((total, column) => total + (numberOf(row?.[column]) ?? 0), 0);
}

function load({ resource: [resource = {}], tracking: [tracking] }: Tables): HealthReading[] {
  const capacity = sum(tracking, 'max-entries');
  const used = {
    cpu: numberOf(resource['cpu-load']),
    memory: memoryUsed(resource),
    states: capacity > 0 ? Math.round((sum(tracking, 'total-entries') / capacity) * 100) : undefined,
  };
  return (['cpu', 'memory', 'states'] as const).flatMap((kind) => {
    const usedPercent = used[kind];
    return usedPercent === undefined
      ? []
      : [{ kind, subject: kind === 'states' ? 'connection table' : kind, usedPercent }];
  });
}

function uplinks(session: Session, tables: Uplinks, call: Call): Promise<HealthReading[]> {
  return Promise.all(
    wanStates(tables).map(async ({ name, state }): Promise<HealthReading> => {
      const route = tables.defaultRoutes.find((one) => routeInterfaces(one).includes(name));
      const gateway = parseIp(route?.gateway?.split('%', 1)[0] ?? '');
      const measured = state === 'up' && gateway ? await ping(session, gateway, call) : undefined;
      return {
        kind: 'wan',
        subject: name,
        up: state === 'up',
        lossPercent: measured?.lossPercent,
        latencyMs: measured?.latencyMs,
      };
    }),
  );
}

async function ports(session: Session, tables: Tables, notes: string[], call: Call): Promise<HealthReading[]> {
  const linked = tables.interfaces.filter((row) => row.type === 'ether' && isSet(row, 'running'));
  const monitor = (row: Row): Query => ({
    path: 'interface/ethernet',
    verb: 'monitor',
    args: `${bareId(idOf(row))} once`,
  });
  const queries = Object.fromEntries(linked.map((row) => [row.name ?? '', monitor(row)]));
  const { tables: links, refused } = await session.someTables(queries, call);
  for (const [name, { message }] of refused) notes.push(`No link speed of ${name}: ${message}`);
  return linked.map((row) => {
    const link = links[row.name ?? '']?.[0];
    const counters = tables.counters.find(({ name }) => name === row.name);
    const wire = tables.ethernet.find(({ name }) => name === row.name);
    const speed = numberOf(link?.rate);
    return {
      kind: 'port',
      subject: row.name ?? '',
      // The port's own counters and the interface's may count the same frame.
      errors: Math.max(
        sum(counters, 'rx-error', 'tx-error'),
        sum(wire, 'rx-fcs-error', 'rx-align-error', 'tx-late-collision'),
      ),
      packets: sum(counters, 'rx-packet', 'tx-packet'),
      speedMbps: speed && speed * (link?.rate?.includes('G') ? 1000 : 1),
      halfDuplex: link?.['full-duplex'] === 'false' || undefined,
    };
  });
}

async function talkers(session: Session, call: Call): Promise<HealthReading[]> {
  const totals = new Map<string, { bytesPerSecond: number; bytes: number }>();
  for (const row of await session.table(list('ip/firewall/connection'), call)) {
    const source = row['src-address']?.split(':', 1)[0] ?? '';
    const total = totals.get(source) ?? { bytesPerSecond: 0, bytes: 0 };
    total.bytesPerSecond += Math.round(sum(row, 'orig-rate', 'repl-rate') / 8);
    total.bytes += sum(row, 'orig-bytes', 'repl-bytes');
    totals.set(source, total);
  }
  return [...totals]
    .map(([subject, total]) => ({ kind: 'talker' as const, subject, ip: subject, ...total }))
    .sort((a, b) => b.bytesPerSecond - a.bytesPerSecond || b.bytes - a.bytes)
    .slice(0, SHOWN);
}

function weakestStations(tables: Tables): HealthReading[] {
  return registrations(tables)
    .map((row) => ({
      kind: 'wifi' as const,
      subject: `${row['mac-address']?.toLowerCase()} on ${row.interface}`,
      signal: signalOf(row),
      retryPercent: retriesOf(row),
      mac: row['mac-address']?.toLowerCase(),
    }))
    .sort((a, b) => (a.signal ?? 0) - (b.signal ?? 0))
    .slice(0, SHOWN);
}

export async function readHealth(session: Session, call: Call): Promise<Listing<HealthReading>> {
  const { tables, notes } = await readWhatThereIs(session, HEALTH_TABLES, ['resource'], call);
  const orNote = (what: string, readings: Promise<HealthReading[]>): Promise<HealthReading[]> =>
    readings.catch((error: unknown) => {
      if (!isRefusal(error) && !hasCode(error, 'device_error')) throw error;
      notes.push(`No ${what}: ${error.message}`);
      return [];
    });
  const isBusy = sum(tables.tracking[0], 'total-entries') > MOST_CONNECTIONS;
  if (isBusy) notes.push(`No top talkers: reading more than ${MOST_CONNECTIONS} connections would load the router.`);
  const [measured, ...others] = await Promise.all([
    orNote('WAN loss and latency', uplinks(session, tables, call)),
    orNote('port readings', ports(session, tables, notes, call)),
    isBusy ? [] : orNote('top talkers', talkers(session, call)),
  ]);
  const links = wanStates(tables).map(({ name, state }): HealthReading => ({
    kind: 'wan',
    subject: name,
    up: state === 'up',
  }));
  const items = [
    ...(measured.length > 0 ? measured : links),
    ...load(tables),
    ...managedRadios(tables),
    ...others.flat(),
    ...weakestStations(tables),
  ];
  return { items, notes, partial: notes.length > 0 };
}
