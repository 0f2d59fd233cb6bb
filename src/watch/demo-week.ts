// A made-up week for the demo. It is played through the same code as real polls, over the demo's own devices and clients.
import { deviceOf } from '../changes/plan.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { type Controller, siteOf } from '../model/controller.ts';
import type { Activity, ClientTraffic, Vitals } from '../model/readings.ts';
import type { Client } from '../model/views.ts';
import { HistoryRows } from '../store/history-rows.ts';
import type { Store } from '../store/store.ts';
import { recordClients } from './history/clients.ts';
import type { Bytes } from './history/counters.ts';
import { DeviceLog } from './history/device-log.ts';
import { recordFailure, recordVitals } from './history/health.ts';
import { addTo, DAY_MS, HOUR_MS, MINUTE_MS, type Sums } from './history/totals.ts';
import { fractionOf } from './polling/schedule.ts';

interface Device {
  log: DeviceLog;
  vitals: Vitals;
  activity: Activity;
}

const STEP_MS = 30 * MINUTE_MS;
const WEEK_MS = 7 * DAY_MS;
const MB = 1e6;

/** What happened, in hours before now. */
const UPLINK_FAILED = { from: 53, to: 51.5 };
const POWER_FAILED = { from: 122, to: 121 };
const EDITED = 76;

const during = ({ from, to }: typeof UPLINK_FAILED, hoursAgo: number): boolean => hoursAgo <= from && hoursAgo > to;

/** Evenings are busy, and the first client of a site sends its backup out each night. */
function bytesOf({ mac }: Client, isFirst: boolean, at: number): Bytes {
  const hour = new Date(at).getHours();
  const appetite = 400 * MB * (0.02 + fractionOf(mac) ** 2) * (hour >= 18 ? 3 : hour < 7 ? 0.05 : 1);
  const down = Math.round(appetite * (0.5 + fractionOf(`${mac} ${at}`)));
  return [down, Math.round(down / 12) + (isFirst && hour >= 1 && hour < 4 ? 2_000 * MB : 0)];
}

function playSite(devices: readonly Device[], now: number): void {
  const listed = devices.flatMap(({ activity }) => activity.clients.items);
  const clients = [
    ...new Map(
      listed
        .filter(({ online, name }) => online && name)
        .toReversed()
        .map((client) => [client.mac, client]),
    ).values(),
  ].reverse();
  // Only the devices' own dates make a client new, so that the week agrees with its `first_seen`.
  const joined = new Map<string, number>();
  for (const { mac, firstSeen } of listed)
    if (firstSeen) joined.set(mac, Math.min(firstSeen, joined.get(mac) ?? Infinity));
  const keepMs = Infinity;
  const unlucky = devices.length > 1 ? devices.at(-1) : undefined;
  const counted: Sums = new Map();
  const counter = (key: string): Bytes => (counted.get(key) as Bytes | undefined) ?? [0, 0];

  for (let at = now - WEEK_MS; at <= now; at += STEP_MS) {
    const hoursAgo = (now - at) / HOUR_MS;
    const isHere = ({ mac }: { mac: string }): boolean => at >= (joined.get(mac) ?? 0);
    const isOffline = during(UPLINK_FAILED, hoursAgo) && devices.length > 1;
    const isDark = (device: Device): boolean => device === unlucky && during(POWER_FAILED, hoursAgo);
    for (const [index, client] of isOffline ? [] : clients.filter(isHere).entries()) {
      for (const key of [client.mac, `on ${client.network}`, 'uplink'])
        addTo(counted, key, bytesOf(client, index === 0, at));
    }
    const poll = { at, periodMs: STEP_MS, keepMs, nextAt: at + STEP_MS };
    for (const device of devices) {
      const { log, vitals } = device;
      const uplink = vitals.interfaces.find((one) => one.uplink !== undefined);
      const interfaces = vitals.interfaces.flatMap(({ name, network }) => {
        if (name === uplink?.name)
          return { name, uplink: uplink.uplink, receivedBytes: counter('uplink')[0], sentBytes: counter('uplink')[1] };
        const [sentBytes, receivedBytes] = counter(`on ${network}`);
        return uplink && network ? { name, network, receivedBytes, sentBytes } : [];
      });
      const wan = vitals.wan.map((one) => (isOffline ? { ...one, state: 'down' as const } : one));
      if (isDark(device)) recordFailure(log, { code: 'unreachable', message: '' }, poll);
      else recordVitals(log, { ...vitals, uptimeSeconds: undefined, wan, interfaces }, poll);
    }
    const rounds = devices.map((device) => {
      const items = device.activity.clients.items.filter(isHere);
      const traffic = items
        .filter(({ online }) => online)
        .map(({ mac }): ClientTraffic => ({ mac, kind: 'total', down: counter(mac)[0], up: counter(mac)[1] }));
      return { log: device.log, activity: isDark(device) ? undefined : { clients: { items }, traffic } };
    });
    recordClients(rounds, poll);
  }

  const [first] = devices;
  const reserved = clients.find((client) => client.reserved);
  if (first && reserved?.name) {
    const detail = `added the reservation of ${reserved.ips[0]} for ${reserved.name}`;
    first.log.raise({
      at: now - EDITED * HOUR_MS,
      event: 'config_changed',
      detail,
      by: 'admin, not through Gatewarden',
      hosts: [reserved.name],
    });
  }
  // Real polls go on from the devices' own counters.
  for (const { log, vitals, activity } of devices) {
    log.set('health', {
      checkedAt: now,
      dueAt: now + MINUTE_MS,
      reading: { at: now, vitals },
      down: log.states.health?.down ?? [],
    });
    recordClients([{ log, activity }], { at: now, periodMs: STEP_MS, keepMs });
  }
}

export async function makeUpWeek(fleet: Fleet, store: Store): Promise<void> {
  const read = async (controller: Controller): Promise<Device> => {
    const [vitals, activity] = await fleet.read(controller, (driver, call) =>
      Promise.all([driver.vitals(call), driver.activity(call)]),
    );
    return { log: new DeviceLog(deviceOf(controller), controller), vitals, activity };
  };
  const devices = await Promise.all(fleet.controllers.map(read));
  const now = Date.now();
  for (const site of new Set(fleet.controllers.map(siteOf))) {
    playSite(
      devices.filter(({ log }) => siteOf(log.controller) === site),
      now,
    );
  }
  const rows = new HistoryRows(store);
  await store.transaction(async (db) => {
    await rows.save(
      db,
      devices.flatMap(({ log }) => log.takeUnsaved() ?? []),
    );
    await rows.markSimulated(db);
  });
}
