import { parseIp, parseMac } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import { GatewayError } from '../../../model/errors.ts';
import { type Listing, LOG_SOURCES, type LogLine, type LogQuery, type LogSource } from '../../../model/views.ts';
import { redactText } from '../../../privacy/secret-text.ts';
import { Gaps } from '../api.ts';
import type { Device } from '../device.ts';
import { type Row, rowsOf, textOf } from '../wire.ts';
import { iscRuns, keaServer } from './dhcp.ts';
import { systemTime } from './status.ts';

const SOURCES =
  `system firewall audit configd gateways routing dnsmasq kea dhcpd resolver wireguard ipsec openvpn suricata ntpd ppp
  portalauth pkg lighttpd monit wireless haproxy dhcrelay hostwatch pf`.split(/\s+/);
/** The device's logs behind each source that every vendor has. Those of none count as `system`. */
const LOGS_OF: Readonly<Record<LogSource, readonly string[]>> = {
  system: ['system'],
  firewall: ['firewall'],
  dhcp: ['dnsmasq', 'kea', 'dhcpd'],
  dns: ['resolver'],
  wifi: ['wireless'],
  vpn: ['wireguard', 'ipsec', 'openvpn'],
  wan: ['gateways', 'ppp'],
  admin: ['audit'],
  threats: ['suricata'],
};
const SYNONYMS: ReadonlyMap<string, string> = new Map([
  ['filter', 'firewall'],
  ['unbound', 'resolver'],
]);
/** Where a search looks unless it names a source. */
const SEARCHED = ['system', 'dhcp', 'firewall'];
/** These have no file of their own: they are one program's lines in the system log. */
const PROGRAMS: Readonly<Record<string, string>> = { ppp: 'ppp', wireless: 'hostapd' };
/** The device's `firewall` log holds pf's errors, and not the packets. */
const FILES: Readonly<Record<string, string>> = { pf: 'firewall', ppp: 'system', wireless: 'system' };
const LINES = 500;
const LINES_TO_SEARCH = 5000;
const QUARTER_HOUR_MS = 900_000;

/** Log times are local and name no zone, so the offset comes from comparing the device's clock with ours. */
function utcOffset({ datetime }: Row): string {
  const local = Date.parse(textOf(datetime).replace(/^\w+ (.+) \S+ (\d{4})$/, '$1 $2 UTC'));
  const ahead = local - Date.now();
  const quarters = Math.round(ahead / QUARTER_HOUR_MS);
  if (!(Math.abs(ahead - quarters * QUARTER_HOUR_MS) < QUARTER_HOUR_MS / 5 && Math.abs(quarters) <= 56)) return '';
  return (quarters < 0 ? '-' : '+') + new Date(Math.abs(quarters) * QUARTER_HOUR_MS).toISOString().slice(11, 16);
}

function packetLine(row: Row): LogLine {
  const end = (address: unknown, port: unknown): string =>
    [address, port]
      .map(textOf)
      .filter(Boolean)
      .join(textOf(address).includes(':') ? '.' : ':');
  const words = [
    row.action,
    row.dir,
    row.interface,
    row.protoname,
    end(row.src, row.srcport),
    '>',
    end(row.dst, row.dstport),
    row.label,
  ];
  return { time: textOf(row.__timestamp__), source: 'firewall', message: words.map(textOf).filter(Boolean).join(' ') };
}

function sourceOf(log: string, program: string): LogSource {
  const own = log === 'system' ? (Object.keys(PROGRAMS).find((name) => PROGRAMS[name] === program) ?? log) : log;
  return LOG_SOURCES.find((source) => LOGS_OF[source].includes(own)) ?? 'system';
}

async function newestLines(
  device: Device,
  source: string,
  most: number,
  { query = '', since }: LogQuery,
  call: Call,
): Promise<LogLine[]> {
  if (source === 'firewall')
    return rowsOf(await device.api.get(`diagnostics/firewall/log?limit=${most}`, call)).map(packetLine);
  // Any other text could probe a secret that a line holds.
  const searchPhrase = parseMac(query) ?? parseIp(query) ?? PROGRAMS[source] ?? '';
  const validFrom = since ? String(Math.floor(since.getTime() / 1000)) : '0';
  const rows = await device.api.search(`diagnostics/log/core/${FILES[source] ?? source}`, call, {
    rowCount: most,
    searchPhrase,
    validFrom,
  });
  return rows.map((row) => ({
    time: textOf(row.timestamp),
    source: sourceOf(FILES[source] === 'system' ? 'system' : source, textOf(row.process_name)),
    origin: textOf(row.process_name) || source,
    severity: textOf(row.severity).toLowerCase() || undefined,
    message: textOf(row.line).trim(),
  }));
}

/** The log of the DHCP server that is in use. */
async function dhcpSource(device: Device, gaps: Gaps, call: Call): Promise<string> {
  const [kea, isc] = await Promise.all([
    gaps.allow('Kea', keaServer(device, call)),
    gaps.allow('ISC DHCP', iscRuns(device, call)),
  ]);
  return kea?.enabled ? 'kea' : isc ? 'dhcpd' : 'dnsmasq';
}

async function logsMeant(device: Device, typed: string, gaps: Gaps, call: Call): Promise<readonly string[]> {
  if (typed === 'dhcp') return [await dhcpSource(device, gaps, call)];
  const common = LOG_SOURCES.find((source) => source === typed);
  const own = SYNONYMS.get(typed) ?? typed;
  if (common) return LOGS_OF[common];
  if (SOURCES.includes(own)) return [own];
  const known = new Set([...LOG_SOURCES, 'all', ...SOURCES]);
  throw new GatewayError(
    'invalid_input',
    `OPNsense has no log ${JSON.stringify(typed)}. Sources: ${[...known].join(', ')}.`,
  );
}

export async function logs(device: Device, request: LogQuery, call: Call): Promise<Listing<LogLine>> {
  const { source, query, since } = request;
  const gaps = new Gaps();
  const sources = source === 'all' ? LOG_SOURCES : source ? [source] : query ? SEARCHED : ['system'];
  const meant = (await Promise.all(sources.map((typed) => logsMeant(device, typed, gaps, call)))).flat();
  const names = meant.filter((name) => !(PROGRAMS[name] && meant.includes('system')));
  const most = query || since ? LINES_TO_SEARCH : LINES;
  const unread = new Gaps();
  const [clock = {}, ...lists] = await Promise.all([
    gaps.allow('the time zone', systemTime(device, call)),
    ...names.map((name) => unread.allow(`the ${name} log`, newestLines(device, name, most, request, call))),
  ]);
  if (unread.first && unread.notes.length === names.length) throw unread.first;
  const offset = utcOffset(clock);
  const notes = [...gaps.notes, ...unread.notes];
  let { partial } = unread;
  const items = names.flatMap((name, at) => {
    const recent = (lists[at] ?? [])
      .map((line) => ({
        ...line,
        time: /T[\d:.]+$/.test(line.time) ? line.time + offset : line.time,
        message: redactText(line.message),
      }))
      .filter(({ time }) => !since || !(Date.parse(time) < since.getTime()));
    if (recent.length >= most) {
      partial = true;
      notes.push(`Only the newest ${most} lines${names.length > 1 ? ` of ${name}` : ''} were read.`);
    }
    return PROGRAMS[name] ? recent.filter(({ origin }) => origin === PROGRAMS[name]) : recent;
  });
  if (names.length > 1) items.sort((a, b) => b.time.localeCompare(a.time));
  if (sources === SEARCHED) notes.push(`Searched ${SEARCHED.join(', ')}; the source "all" has the rest.`);
  return { items, notes, partial };
}
