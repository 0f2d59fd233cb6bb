// Turns polls of a device's health into events, uptime and the traffic of its uplinks and networks.
import { spellDuration } from '../../model/duration.ts';
import type { GatewayError } from '../../model/errors.ts';
import type { InterfaceCounters, Vitals } from '../../model/readings.ts';
import { type Bytes, growth, hasRestarted, isMeasurable } from './counters.ts';
import type { DeviceLog } from './device-log.ts';
import type { Failure, HealthState } from './states.ts';
import { addTo, keyOf, MINUTE_MS, type Sums } from './totals.ts';

export interface Poll {
  at: number;
  periodMs: number;
  keepMs: number;
}

export interface HealthPoll extends Poll {
  nextAt: number;
}

/** An uplink, access point or switch. `up` is undefined where the device cannot tell. */
interface Part {
  counted: 'wan' | 'gear';
  name: string;
  mac?: string;
  up?: boolean;
}

const LATE_MS = 3_000;

/** Any other failure, such as a refused login, says nothing about an outage. */
export function isSilent(failure: Pick<Failure, 'code'> | undefined): boolean {
  return failure?.code === 'unreachable' || failure?.code === 'timeout';
}

/** Such as `2h5m`: to the second under ten minutes, and to the minute from then on. */
export function spellSpan(ms: number): string {
  const unit = ms < 10 * MINUTE_MS ? 1000 : MINUTE_MS;
  return spellDuration(Math.round(ms / unit) * unit) || '0s';
}

/** The time since the last poll; undefined if nobody was watching, or the clock was set. */
function watchedMs(last: HealthState | undefined, { at, periodMs }: Poll): number | undefined {
  if (!last || at < last.checkedAt || at - last.dueAt > Math.max(periodMs, LATE_MS)) return undefined;
  return at - last.checkedAt;
}

function partsOf({ wan, gear = [] }: Vitals): Part[] {
  return [
    ...wan.map(({ name, state }): Part => ({
      counted: 'wan',
      name,
      up: state === 'unknown' ? undefined : state !== 'down',
    })),
    ...gear.map((one): Part => ({ counted: 'gear', ...one })),
  ];
}

/** The time between two polls counts as the first of them found it, so that uptime agrees with the events. */
function followParts(
  log: DeviceLog,
  last: HealthState | undefined,
  vitals: Vitals,
  at: number,
  ms: number,
): HealthState['down'] {
  const down = new Map(last?.down);
  const known = new Set(
    last?.reading &&
      partsOf(last.reading.vitals).flatMap((part) => (part.up === undefined ? [] : keyOf(part.counted, part.name))),
  );
  for (const { counted, name, mac, up } of partsOf(vitals)) {
    if (up === undefined) continue;
    const key = keyOf(counted, name);
    const since = down.get(key);
    const [wasDown, isWatched] = [since !== undefined, known.has(key)];
    const fails = !up && !wasDown && last?.reading !== undefined && isWatched;
    log.meters.links.add(counted, name, isWatched ? ms : 0, isWatched && wasDown ? ms : 0, Number(fails));
    const about = { at, subject: name, mac, hosts: counted === 'gear' ? [name] : undefined };
    if (fails) log.raise({ ...about, event: counted === 'wan' ? 'wan_down' : 'device_down' });
    if (up && wasDown) {
      log.raise({
        ...about,
        event: counted === 'wan' ? 'wan_up' : 'device_up',
        detail: since ? `after ${spellSpan(at - since)}` : undefined,
      });
    }
    if (up) down.delete(key);
    else if (!wasDown) down.set(key, fails ? at : null);
  }
  return [...down];
}

/** The counters of an interface include those of the VLANs on it, which are other networks' traffic. */
function countTraffic(log: DeviceLog, was: Vitals, is: Vitals, elapsedMs: number): void {
  const bytesOf = ({ receivedBytes, sentBytes }: InterfaceCounters): Bytes => [receivedBytes, sentBytes];
  const before = new Map(was.interfaces.map((counters) => [counters.name, bytesOf(counters)]));
  const ofVlans: Sums = new Map();
  const grown = is.interfaces.flatMap((counters) => {
    const former = before.get(counters.name);
    const bytes = former && growth(former, bytesOf(counters), elapsedMs);
    if (bytes && counters.parent) addTo(ofVlans, counters.parent, bytes);
    return bytes ? { ...counters, bytes } : [];
  });
  for (const { name, uplink, network, bytes } of grown) {
    const [received = 0, sent = 0] = bytes.map((all, side) => Math.max(0, all - (ofVlans.get(name)?.[side] ?? 0)));
    if (uplink !== undefined) log.meters.links.add('uplink', uplink, received, sent, elapsedMs);
    // What the device sends into a local network is that network's download.
    else if (network !== undefined) log.meters.links.add('network', network, sent, received, elapsedMs);
  }
}

/** A device may know an uplink only by its route, which goes when the link does. */
function withLostUplinks(was: Vitals, is: Vitals): Vitals {
  const lost = was.interfaces.flatMap(({ name, uplink }) =>
    uplink === undefined || is.wan.some((wan) => wan.name === uplink) ? [] : { name, uplink },
  );
  const dead = lost.filter(({ name }) => is.interfaces.some((one) => one.name === name && one.up === false));
  if (dead.length === 0) return is;
  return {
    ...is,
    wan: [...is.wan, ...dead.map(({ uplink }) => ({ name: uplink, state: 'down' as const }))],
    interfaces: is.interfaces.map((one) => ({ ...one, ...dead.find(({ name }) => name === one.name) })),
  };
}

export function recordVitals(log: DeviceLog, read: Vitals, poll: HealthPoll): void {
  const { at } = poll;
  const last = log.states.health;
  const vitals = last?.reading ? withLostUplinks(last.reading.vitals, read) : read;
  const ms = watchedMs(last, poll);
  const { links } = log.meters;
  links.moveTo(at, poll.keepMs);

  const answeredMs = last?.failure ? 0 : (ms ?? 0);
  const downMs = last?.downSince !== undefined && isSilent(last.failure) ? (ms ?? 0) : 0;
  links.add('controller', '', answeredMs + downMs, downMs, 0);
  if (last?.downSince !== undefined)
    log.raise({ at, event: 'device_up', detail: `after ${spellSpan(at - last.downSince)}` });

  const known = last?.reading;
  let { version } = vitals;
  if (known) {
    const elapsedMs = at - known.at;
    const { uptimeSeconds = 0 } = vitals;
    const rebooted = hasRestarted(known.vitals.uptimeSeconds, vitals.uptimeSeconds, elapsedMs, ms === undefined);
    if (rebooted) log.raise({ at: Math.min(at, Math.max(known.at, at - uptimeSeconds * 1000)), event: 'rebooted' });
    if (version === 'unknown') ({ version } = known.vitals);
    if (version !== known.vitals.version && known.vitals.version !== 'unknown') {
      log.raise({ at, event: 'upgraded', detail: `from ${known.vitals.version} to ${version}` });
    }
    if (isMeasurable(elapsedMs, poll.periodMs)) countTraffic(log, known.vitals, vitals, elapsedMs);
  }
  const down = followParts(log, last, vitals, at, answeredMs);
  log.set('health', { checkedAt: at, dueAt: poll.nextAt, reading: { at, vitals: { ...vitals, version } }, down });
}

/** One silent poll is a gap. A second makes it an outage, which began with the first. */
export function recordFailure(
  log: DeviceLog,
  { code, message }: Pick<GatewayError, 'code' | 'message'>,
  poll: HealthPoll,
): void {
  const { at } = poll;
  const last = log.states.health;
  const ms = watchedMs(last, poll);
  const goesOn = last?.failure && isSilent(last.failure) === isSilent({ code }) ? last.failure : undefined;
  const since = ms === undefined && last?.downSince === undefined ? at : (goesOn?.since ?? at);
  const failure = { code, message, since, polls: (goesOn?.polls ?? 0) + 1 };
  const { links } = log.meters;
  links.moveTo(at, poll.keepMs);

  let downSince = last?.downSince;
  if (ms !== undefined && last?.reading) {
    if (!last.failure) links.add('controller', '', ms, 0, 0);
    else if (goesOn && isSilent(failure)) {
      links.add('controller', '', ms, ms, Number(downSince === undefined));
      if (downSince === undefined)
        log.raise({
          at: since,
          event: 'device_down',
          detail: code === 'timeout' ? 'it does not answer' : 'it cannot be reached',
        });
      downSince ??= since;
    }
  }
  log.set('health', {
    checkedAt: at,
    dueAt: poll.nextAt,
    reading: last?.reading,
    down: last?.down ?? [],
    failure,
    downSince,
  });
}
