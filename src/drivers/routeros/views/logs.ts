import type { Call } from '../../../model/call.ts';
import { GatewayError } from '../../../model/errors.ts';
import { type Listing, LOG_SOURCES, type LogLine, type LogQuery, type LogSource } from '../../../model/views.ts';
import { settings } from '../script/queries.ts';
import { itemsOf } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { isoTime } from '../menus/dates.ts';
import { redactConsoleText } from '../menus/secrets.ts';

const SEVERITIES = ['critical', 'error', 'warning', 'info', 'debug'];
const USUAL_TOPICS = 'system account firewall dhcp dns interface wireless caps script route ipsec wireguard ppp'.split(
  ' ',
);
const TOPICS_OF: Readonly<Partial<Record<LogSource, string[]>>> = {
  firewall: ['firewall'],
  dhcp: ['dhcp'],
  dns: ['dns'],
  wifi: ['wireless', 'caps'],
  vpn: ['ipsec', 'wireguard', 'ovpn', 'l2tp', 'sstp', 'pptp'],
  wan: ['pppoe', 'lte', 'netwatch'],
  admin: ['account'],
};
const ADMIN_LINE = /^login failure |^[^<]{0,200}(?:added|changed|removed|moved|>) ?(?:\w+ )?by /;
const NOTES: Readonly<Record<string, string>> = {
  firewall: 'Only rules with log=yes write here.',
  wan: "A port's link going up or down is under system.",
  threats: 'RouterOS has no intrusion detection.',
};

function sourceOf(topics: readonly string[], message: string): LogSource {
  const byTopic = LOG_SOURCES.find((source) => TOPICS_OF[source]?.some((topic) => topics.includes(topic)));
  return byTopic ?? (topics.includes('system') && ADMIN_LINE.test(message) ? 'admin' : 'system');
}

export async function readLogs(
  session: Session,
  { source = 'all', since }: LogQuery,
  call: Call,
): Promise<Listing<LogLine>> {
  const { log, clock } = await session.tables({ log: { path: 'log' }, clock: settings('system/clock') }, call);
  const sources = new Set([
    ...LOG_SOURCES,
    'all',
    ...USUAL_TOPICS,
    ...SEVERITIES,
    ...log.flatMap((row) => itemsOf(row.topics)),
  ]);
  if (!sources.has(source)) {
    throw new GatewayError(
      'invalid_input',
      `no log source ${JSON.stringify(source)}. There are: ${[...sources].join(', ')}.`,
    );
  }
  const items = log.toReversed().flatMap((row): LogLine[] => {
    const topics = itemsOf(row.topics);
    const time = isoTime(row.time ?? '', clock[0] ?? {});
    const common = sourceOf(topics, row.message ?? '');
    if (!['all', common, ...topics].includes(source)) return [];
    if (since && Date.parse(time) < since.getTime()) return [];
    return [
      {
        time,
        source: common,
        origin: topics.filter((topic) => !SEVERITIES.includes(topic)).join(),
        severity: SEVERITIES.find((severity) => topics.includes(severity)),
        message: redactConsoleText(row.message ?? ''),
      },
    ];
  });
  return { items, notes: Object.hasOwn(NOTES, source) ? [NOTES[source] ?? ''] : undefined };
}
