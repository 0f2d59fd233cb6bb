import type { Call } from '../../../model/call.ts';
import { GatewayError } from '../../../model/errors.ts';
import type { Fields } from '../../../model/values.ts';
import { type Listing, LOG_SOURCES, type LogLine, type LogQuery, type LogSource } from '../../../model/views.ts';
import { redactText } from '../../../privacy/secret-text.ts';
import { allPages } from '../api/pages.ts';
import { ifSupported } from '../api/refusal.ts';
import type { Site } from '../api/site.ts';
import { isoTime, record, text } from '../json.ts';

const PAGE = 100;
const MOST_LINES = 1000;
const HOUR_MS = 3_600_000;
const DEFAULT_HOURS = 7 * 24;

/** The system log of current versions, and the classic list that it replaced. */
const SOURCES = new Map([
  ['events', { current: 'system-log/all', classic: 'stat/event' }],
  ['alarms', { current: 'system-log/critical', classic: 'list/alarm' }],
  ['threats', { current: 'system-log/threat-alert', classic: 'stat/ips/event' }],
]);

/** Tested in turn against a row's category or subsystem, and its key. Any other row is the system's. */
const SIGNS: readonly [LogSource, RegExp][] = [
  ['threats', /THREAT|_IPS_/],
  ['admin', /^(?:AUDIT|ADMIN)|EVT_AD_/],
  ['firewall', /^SECURITY|TRAFFIC_BLOCKED/],
  ['vpn', /VPN/],
  ['wan', /^(?:INTERNET|WAN|WWW)|_WAN/],
  ['dhcp', /DHCP|IP_CONFLICT/],
  ['wifi', /^(?:CLIENT|WLAN)|EVT_W[UG]_/],
];
const NOTES: Readonly<Record<string, string>> = {
  dhcp: "UniFi's API gives no log of leases; the source wifi has clients' comings and goings.",
  dns: "UniFi's API gives no DNS log.",
};

function messageOf(row: Fields): string {
  const parameters = record(row.parameters);
  const template = text(row.message_raw) ?? text(row.message);
  const filled = template?.replaceAll(/\{(\w+)\}/g, (placeholder, role: string) => {
    const { name, hostname, id } = record(parameters[role]);
    return text(name) ?? text(hostname) ?? text(id) ?? placeholder;
  });
  return filled ?? text(row.msg) ?? text(row.inner_alert_signature) ?? text(row.title_raw) ?? text(row.key) ?? '';
}

function lineOf(row: Fields, log: string): LogLine {
  const origin = text(row.category) ?? text(row.subsystem);
  const signs = `${origin ?? ''} ${text(row.key) ?? ''}`.toUpperCase();
  return {
    time: isoTime(row.time ?? row.timestamp) ?? text(row.datetime) ?? '',
    source: log === 'threats' ? log : (SIGNS.find(([, sign]) => sign.test(signs))?.[0] ?? 'system'),
    origin: origin?.toLowerCase(),
    severity: text(row.severity)?.toLowerCase(),
    message: redactText(messageOf(row)),
  };
}

export async function logs(site: Site, query: LogQuery, call: Call): Promise<Listing<LogLine>> {
  const typed = query.source ?? 'all';
  const part = LOG_SOURCES.find((source) => source === typed && source !== 'threats');
  const log = part || typed === 'all' ? 'events' : typed.replace(/s?$/, 's');
  const paths = SOURCES.get(log);
  if (!paths) {
    const known = [...new Set([...LOG_SOURCES, 'all', ...SOURCES.keys()])].join(', ');
    throw new GatewayError('invalid_input', `"${query.source}" is not a log of UniFi. Its sources: ${known}.`);
  }
  const end = Date.now();
  const start = query.since?.getTime() ?? end - DEFAULT_HOURS * HOUR_MS;
  const page = (pageNumber: number): Fields => ({ timestampFrom: start, timestampTo: end, pageNumber, pageSize: PAGE });
  const classic = (offset: number): Fields => ({
    _sort: '-time',
    _start: offset,
    _limit: MOST_LINES,
    within: Math.ceil((end - start) / HOUR_MS),
    start,
    end,
  });

  const listing =
    (await ifSupported(allPages((number) => site.search('v2', paths.current, page(number), call), PAGE, MOST_LINES))) ??
    (await allPages(
      (_, offset) => site.search('classic', paths.classic, classic(offset), call),
      MOST_LINES,
      MOST_LINES,
    ));
  const items = listing.items
    .map((row) => lineOf(row, log))
    .filter(({ source }) => source === (part ?? source))
    .sort((a, b) => b.time.localeCompare(a.time));
  const window = query.since ? [] : [`Covers ${DEFAULT_HOURS / 24} days; "since" reaches further back.`];
  return {
    ...listing,
    items,
    notes: [...(listing.notes ?? []), ...window, ...(part && NOTES[part] ? [NOTES[part]] : [])],
  };
}
