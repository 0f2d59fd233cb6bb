// Why one client is offline or slow: each kind of evidence gives findings, in the order of how surely they explain it.
import { judgeHealth, SEVERITIES } from '../../analysis/health.ts';
import { parseCidr } from '../../model/addresses.ts';
import type { WatchEvent } from '../../model/readings.ts';
import type { HealthReading, LogLine, Network } from '../../model/views.ts';
import { describeClient } from '../names/clients.ts';
import { isPort, type SiteClient } from './clients.ts';
import { isRandomMac } from './makers.ts';
import { mentionsAmong } from './mentions.ts';
import { minuteOf } from './times.ts';

export interface Finding {
  severity: (typeof SEVERITIES)[number];
  kind: string;
  subject?: string;
  detail: string;
  controller?: string;
}

export type From<Item> = Item & { controller: string };

export interface Evidence {
  client: SiteClient;
  /** All of its site. */
  clients: readonly SiteClient[];
  network?: From<Network>;
  health: readonly From<HealthReading>[];
  /** The controllers whose `health` is whole, so that a port missing from it has no link. */
  fullyRead: ReadonlySet<string>;
  /** Blocks, speed limits and what the rules do to it. */
  restrictions: readonly Finding[];
  /** Of the last day, about it, newest first. */
  lines: readonly From<LogLine>[];
  events: readonly WatchEvent[];
}

const DROPS_THAT_MATTER = 3;
const LINES_SHOWN = 3;
const EVENTS_SHOWN = 3;
/** A setting changed this long before a client went may be why it did. */
const CHANGE_WINDOW_MS = 3_600_000;
/** FreeBSD's, the longest of the three vendors'. */
const ARP_LIFETIME_MS = 1_200_000;
const DROP = /disconnected|deauth|disassociat|link down/i;
const REFUSAL =
  /DHCPNAK|no (?:address|free leases)|pool .{0,40}is empty|handshake|auth(?:entication)? fail|wrong password|rejected|conflict/i;

function rated(reading: From<HealthReading>): Finding {
  const { kind, subject, controller } = reading;
  const { severity, detail } = judgeHealth(reading);
  return { severity, kind, subject, detail, controller };
}

function* gearFindings({ client, health }: Evidence): Generator<Finding> {
  const via = client.via ?? client.lastVia;
  const own = health.filter(({ controller }) => controller === client.viaController);
  const carrier = own.find(
    ({ kind, subject }) => kind === 'device' && (via === subject || via?.startsWith(`${subject} port `)),
  );
  if (carrier && 'up' in carrier && !carrier.up)
    yield { ...rated(carrier), detail: 'offline, and the client hangs on it' };
  const points = health.filter((one) => one.kind === 'device' && one.isAccessPoint);
  const isWifiDown = points.length > 0 && points.every((point) => 'up' in point && !point.up);
  if (isWifiDown && !client.online && !via)
    yield { severity: 'bad', kind: 'wifi', detail: 'every access point is offline' };
}

function* presenceFindings({ client, clients, health, fullyRead }: Evidence): Generator<Finding> {
  const { online, via, lastVia, lastSeen, viaController: controller, ssid } = client;
  const lastTime = lastSeen ? ` ${minuteOf(lastSeen)}` : '';
  if (online) {
    const hasJustLeft = ({ client: own }: SiteClient['parts'][number]): boolean =>
      !own.online && own.lastVia !== undefined && Date.now() - (own.lastSeen ?? 0) < ARP_LIFETIME_MS;
    const lost = via ? undefined : client.parts.find(hasJustLeft);
    const where = `${via ? ` on ${via}` : ''}${ssid ? `, SSID ${ssid}` : ''}`;
    if (!lost) return yield { severity: 'ok', kind: 'link', detail: `online${where}`, controller };
    const detail = `it left ${lost.client.lastVia}; ${client.controller} still lists it, as it may for some minutes`;
    return yield { severity: 'bad', kind: 'link', detail, controller: lost.controller };
  }
  const ports = health.filter((one) => one.kind === 'port' && one.controller === controller);
  const isCable = lastVia !== undefined && isPort(lastVia);
  if (isCable && fullyRead.has(controller ?? '') && !ports.some(({ subject }) => subject === lastVia))
    yield {
      severity: 'bad',
      kind: 'port',
      subject: lastVia,
      detail: 'no link: check its cable, its power and that the port is on',
      controller,
    };
  const twin = clients.find((other) => other.online && other.name && other.name === client.name);
  if (twin && isRandomMac(client.mac))
    yield {
      severity: 'bad',
      kind: 'link',
      detail: `its MAC is random, and it seems to be online as ${describeClient(twin)}`,
    };
  const last = lastTime || lastVia ? `; last seen${lastTime}${lastVia ? ` on ${lastVia}` : ''}` : '';
  yield { severity: 'bad', kind: 'link', detail: `offline: no device sees it${last}`, controller };
}

function poolOf({ dhcp = '' }: Network): { first: bigint; last: bigint }[] {
  return dhcp.split(/, ?/).flatMap((range) => {
    const [first, last = first] = range.split('-').map((end) => parseCidr(end.trim()));
    return first?.family === 4 && last ? [{ first: first.first, last: last.last }] : [];
  });
}

function* addressFindings({ client, clients, network }: Evidence): Generator<Finding> {
  const { controller, online, leased, reserved } = client;
  const ip = client.ips.find((one) => !one.includes(':') && !one.startsWith('169.254.'));
  const finding = (severity: Finding['severity'], detail: string): Finding => ({
    severity,
    kind: 'address',
    detail,
    controller,
  });
  if (network?.disabled) yield finding('bad', `its network ${network.name} is switched off`);
  const pool = network ? poolOf(network) : [];
  const size = pool.reduce((sum, { first, last }) => sum + Number(last - first) + 1, 0);
  const held = clients.filter((other) => other.leased || other.online).flatMap(({ ips }) => ips);
  const taken = new Set(
    held.filter((one) =>
      pool.some(({ first, last }) => {
        const address = parseCidr(one);
        return address?.family === 4 && first <= address.first && address.first <= last;
      }),
    ),
  );
  if (size > 0 && taken.size >= size && !leased && !reserved && !(online && ip))
    yield finding('bad', `all ${size} addresses of the DHCP pool of ${network?.name} are taken`);
  if (!online) return;
  // Only the device that serves a network knows its subnet and everybody's address.
  const served = network?.dhcp ? network : undefined;
  if (!ip && !served && !client.ips.some((one) => one.startsWith('169.254.'))) return;
  if (!ip)
    return yield finding(
      client.ips.some((one) => one.includes(':')) ? 'warning' : 'bad',
      'connected, but no device knows an IPv4 address of it',
    );
  const rival = clients.find((other) => other !== client && other.online && other.ips[0] === ip);
  if (rival) yield finding('bad', `${describeClient(rival)} is online with the same address`);
  const subnets = served?.addresses.flatMap((one) => parseCidr(one) ?? []).filter(({ family }) => family === 4) ?? [];
  const own = parseCidr(ip)?.first ?? 0n;
  if (subnets.length > 0 && !subnets.some(({ first, last }) => first <= own && own <= last))
    yield finding('bad', `${ip} is outside the subnet of its network ${network?.name}`);
  else
    yield finding(
      'ok',
      `${ip}${reserved ? ', reserved' : leased ? ', leased' : ''}${client.network ? `, on ${client.network}` : ''}`,
    );
}

function* qualityFindings({ client, health }: Evidence): Generator<Finding> {
  const { signal, retryPercent, radio, viaController: controller = client.controller } = client;
  if (client.online && (signal ?? retryPercent) !== undefined)
    yield rated({ kind: 'wifi', subject: 'its own link', signal, retryPercent, controller });
  const via = client.via ?? client.lastVia;
  for (const reading of health) {
    const isOwn = reading.controller === controller && reading.subject === (reading.kind === 'wifi' ? radio : via);
    if (isOwn && (reading.kind === 'port' || reading.kind === 'wifi')) yield rated(reading);
  }
}

/** What slows everybody. */
function* siteFindings({ client, health }: Evidence): Generator<Finding> {
  const uplinks = health.filter(({ kind }) => kind === 'wan');
  const hasLine = uplinks.some((one) => 'up' in one && one.up);
  for (const finding of uplinks.map(rated))
    yield hasLine && finding.detail.startsWith('down') ? { ...finding, severity: 'warning' } : finding;
  yield* health
    .filter(({ kind }) => kind === 'cpu' || kind === 'memory' || kind === 'states')
    .map(rated)
    .filter(({ severity }) => severity !== 'ok');
  const talkers = health
    .filter((one) => one.kind === 'talker')
    .sort((a, b) => (b.bytesPerSecond ?? 0) - (a.bytesPerSecond ?? 0));
  if (!client.online) return;
  for (const talker of talkers.filter(
    ({ mac, bytesPerSecond }, at) => bytesPerSecond && (at === 0 || mac === client.mac),
  )) {
    const finding = rated(talker);
    yield talker === talkers[0] ? { ...finding, detail: `the site's busiest: ${finding.detail}` } : finding;
  }
}

/** Without the edits that are about other clients only. */
function ownEvents({ client, clients, events }: Evidence): WatchEvent[] {
  const mentions = mentionsAmong(clients);
  const bears = (edit: string): boolean => {
    const named = mentions(edit, client.name && `${edit} `.includes(` ${client.name} `) ? [client.name] : []);
    return named.length > 0 ? named.includes(client) : !/^\w+ the (?:reservation|block) of /.test(edit);
  };
  return events.flatMap((event) => {
    if (event.event !== 'config_changed' || !event.detail) return event;
    const detail = event.detail.split('; ').filter(bears).join('; ');
    return detail ? { ...event, detail } : [];
  });
}

function* recentFindings(evidence: Evidence): Generator<Finding> {
  const { client, lines } = evidence;
  const drops = lines.filter(({ message }) => DROP.test(message));
  if (drops.length >= DROPS_THAT_MATTER)
    yield {
      severity: 'warning',
      kind: 'log',
      detail: `it lost its link ${drops.length} times in the last day`,
      controller: drops[0]?.controller,
    };
  const refusal = lines.find(({ message }) => REFUSAL.test(message));
  for (const line of new Set([refusal ?? [], lines].flat().slice(0, LINES_SHOWN))) {
    const { time, message, controller } = line;
    yield { severity: line === refusal ? 'warning' : 'ok', kind: 'log', subject: time, detail: message, controller };
  }
  const via = client.via ?? client.lastVia ?? '';
  const bearing = ownEvents(evidence).filter(({ event, subject, mac }) =>
    mac ? mac === client.mac : event !== 'finding' && (!event.startsWith('device_') || via.startsWith(subject ?? '')),
  );
  const went = client.online ? undefined : client.lastSeen;
  const isSuspect = ({ event, at }: WatchEvent): boolean =>
    event === 'config_changed' && went !== undefined && Math.abs(at - went) < CHANGE_WINDOW_MS;
  for (const event of new Set([...bearing.filter(isSuspect), ...bearing].slice(0, EVENTS_SHOWN))) {
    const detail = [event.event, event.subject, event.detail, event.by && `by ${event.by}`].filter(Boolean).join(' ');
    const { at, controller } = event;
    yield { severity: isSuspect(event) ? 'warning' : 'ok', kind: 'event', subject: minuteOf(at), detail, controller };
  }
}

/** The likeliest cause first; then what was found to be fine. */
export function clientFindings(evidence: Evidence): Finding[] {
  const isBlock = ({ kind }: Finding): boolean => kind === 'block';
  const presence = [...presenceFindings(evidence)];
  const site = [...siteFindings(evidence)];
  const isOutage = ({ kind, detail }: Finding): boolean => kind === 'wan' && detail.startsWith('down');
  const isCause = ({ kind }: Finding): boolean => kind === 'port';
  return [
    ...evidence.restrictions.filter(isBlock),
    ...gearFindings(evidence),
    ...presence.filter(isCause),
    ...addressFindings(evidence),
    ...presence.filter((finding) => !isCause(finding)),
    // A line that is down takes its route along, which the rules would get the blame for.
    ...site.filter(isOutage),
    ...evidence.restrictions.filter((finding) => !isBlock(finding)),
    ...qualityFindings(evidence),
    ...site.filter((finding) => !isOutage(finding)),
    ...recentFindings(evidence),
  ].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}
