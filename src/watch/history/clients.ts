// Turns one round of a site's client lists into what is known of each client, new ones and their traffic.
import { hash } from 'node:crypto';
import type { Activity, ClientRecord, ClientTraffic } from '../../model/readings.ts';
import type { Client } from '../../model/views.ts';
import { beganWithin, type Bytes, growth, isMeasurable } from './counters.ts';
import type { DeviceLog } from './device-log.ts';
import type { Poll } from './health.ts';
import type { ActivityState } from './states.ts';
import { MINUTE_MS } from './totals.ts';

export interface Round {
  log: DeviceLog;
  /** Undefined if the device did not answer. What it knew still counts. */
  activity?: Activity;
}

type Answered = Required<Round>;

interface Use {
  log: DeviceLog;
  mac: string;
  bytes: Bytes;
  sampledMs: number;
}

const MAX_RECORDS = 20_000;
/** The time that clients take to come back after a reboot. */
const REJOIN_MS = 15 * MINUTE_MS;

function incompletenessOf({ clients }: Activity): string | undefined {
  return clients.partial ? String(clients.notes) : undefined;
}

/** Not at the first list, nor at one that shows more than any before it could. */
function canTellNew({ log, activity }: Answered): boolean {
  const last = log.states.clients;
  return last !== undefined && (last.incomplete === undefined || last.incomplete === incompletenessOf(activity));
}

/** A reservation or a block is listed before its client has ever been there. A lease is not. */
function hasBeenThere({ online, reserved, blocked }: Client): boolean {
  return online === true || !(reserved || blocked);
}

/** A client is new to its site once, as told by the device that knows most about it. */
function raiseNewClients(site: readonly Round[], answered: readonly Answered[], at: number): void {
  const known = new Set(site.flatMap(({ log }) => log.states.clients?.records.map(({ mac }) => mac) ?? []));
  const detail = ({ name, ips, network }: Client): number => (name ? 4 : 0) + (ips[0] ? 2 : 0) + (network ? 1 : 0);
  const found = answered
    .filter(canTellNew)
    .flatMap(({ log, activity }) =>
      activity.clients.items
        .filter((client) => !known.has(client.mac) && hasBeenThere(client))
        .map((client) => ({ log, client })),
    )
    .sort((a, b) => detail(b.client) - detail(a.client));
  for (const { log, client } of found) {
    const { mac, name, ips, network, via } = client;
    if (known.has(mac)) continue;
    known.add(mac);
    log.raise({
      at,
      event: 'new_client',
      subject: name ?? mac,
      mac,
      ip: ips[0],
      network,
      detail: via && `via ${via}`,
      hosts: name ? [name] : undefined,
    });
  }
}

function recordsAfter(round: Answered, { at, keepMs }: Poll): ClientRecord[] {
  const predates = !canTellNew(round) || undefined;
  const records = new Map(round.log.states.clients?.records.map((record) => [record.mac, record]));
  const listed = new Set<string>();
  for (const client of round.activity.clients.items) {
    const { mac, name, ips, network, via, online } = client;
    const was = records.get(mac);
    if (!was && !predates && !hasBeenThere(client)) continue;
    listed.add(mac);
    records.set(mac, {
      mac,
      name: name ?? was?.name,
      ip: ips[0] ?? was?.ip,
      network: network ?? was?.network,
      via: via ?? was?.via,
      firstSeen: was?.firstSeen ?? at,
      predates: was ? was.predates : predates,
      lastSeen: online ? at : was?.lastSeen,
    });
  }
  const seen = ({ mac, firstSeen, lastSeen = firstSeen }: ClientRecord): number => (listed.has(mac) ? at : lastSeen);
  const kept = [...records.values()].filter((record) => at - seen(record) <= keepMs);
  return kept.length > MAX_RECORDS ? kept.sort((a, b) => seen(b) - seen(a)).slice(0, MAX_RECORDS) : kept;
}

function bytesSince(
  was: ClientTraffic | undefined,
  is: ClientTraffic,
  elapsedMs: number,
  mayBeOld: boolean,
): Bytes | undefined {
  if (is.kind === 'rate') return [(is.down * elapsedMs) / 1000, (is.up * elapsedMs) / 1000];
  if (was?.kind === 'total') return growth([was.down, was.up], [is.down, is.up], elapsedMs);
  // What a counter held when it was first seen may be of any time.
  return !mayBeOld && beganWithin(is.ageSeconds, elapsedMs) ? growth([0, 0], [is.down, is.up], elapsedMs) : [0, 0];
}

function usesOf({ log, activity }: Answered, elapsedMs: number, at: number): Use[] {
  const before = new Map(log.states.clients?.traffic.map((one) => [one.mac, one]));
  const { reading } = log.states.health ?? {};
  const bootedAt = reading?.vitals.uptimeSeconds === undefined ? 0 : reading.at - reading.vitals.uptimeSeconds * 1000;
  // A client that a reboot threw off may come back with its old counter.
  const thrownOff = new Set(
    bootedAt > at - elapsedMs - REJOIN_MS ? log.states.clients?.records.map(({ mac }) => mac) : [],
  );
  return (activity.traffic ?? []).flatMap((is) => {
    const bytes = bytesSince(before.get(is.mac), is, elapsedMs, thrownOff.has(is.mac));
    return bytes ? { log, mac: is.mac, bytes, sampledMs: is.kind === 'rate' ? elapsedMs : 0 } : [];
  });
}

/** Names the devices that were polled as one site, and begins with their number. */
function groupOf(site: readonly Round[]): string {
  const devices = site.map(({ log }) => log.device).sort();
  return `${devices.length}:${hash('sha256', devices.join(' '), 'base64url').slice(0, 6)}`;
}

/** Several devices of a site may see one client's traffic. One of them counts it: a counter before a sample. */
function countTraffic(answered: readonly Answered[], group: string, { at, periodMs, keepMs }: Poll): void {
  const measured = answered.flatMap((round) => {
    const elapsedMs = at - (round.log.states.clients?.at ?? at);
    return isMeasurable(elapsedMs, periodMs) ? { ...round, elapsedMs } : [];
  });
  for (const { log } of measured) log.meters.clients.moveTo(at, keepMs);
  const uses = measured
    .flatMap((round) => usesOf(round, round.elapsedMs, at))
    .sort(
      (a, b) => Number(a.sampledMs > 0) - Number(b.sampledMs > 0) || b.bytes[0] + b.bytes[1] - a.bytes[0] - a.bytes[1],
    );
  const counted = new Set<string>();
  for (const { log, mac, bytes, sampledMs } of uses) {
    log.meters.clients.add(counted.has(mac) ? 'duplicate' : 'client', `${group} ${mac}`, ...bytes, sampledMs);
    counted.add(mac);
  }
  for (const { log, activity, elapsedMs } of measured) {
    const lacksSome = activity.clients.items.some(({ mac, online }) => online && !counted.has(mac));
    log.meters.clients.add('metered', group, elapsedMs, lacksSome ? elapsedMs : 0);
  }
}

function summaryOf({ clients, tunnels, radios }: Activity, at: number): ActivityState {
  const online = new Map<string, number>();
  for (const { network = '', online: isOnline } of clients.items)
    online.set(network, (online.get(network) ?? 0) + Number(isOnline === true));
  return { at, online: [...online], tunnels, radios };
}

export function recordClients(site: readonly Round[], poll: Poll): void {
  const { at } = poll;
  const answered = site.filter((round): round is Answered => round.activity !== undefined);
  raiseNewClients(site, answered, at);
  countTraffic(answered, groupOf(site), poll);
  for (const round of answered) {
    const { log, activity } = round;
    const last = log.states.clients;
    const hasBeenWhole = last !== undefined && last.incomplete === undefined;
    log.set('clients', {
      at,
      records: recordsAfter(round, poll),
      traffic: activity.traffic ?? [],
      incomplete: hasBeenWhole ? undefined : incompletenessOf(activity),
    });
    log.set('activity', summaryOf(activity, at));
  }
}
