import { isPrivate, parseIp } from '../../../model/addresses.ts';
import type { Call } from '../../../model/call.ts';
import type {
  Activity,
  Certificate,
  ClientTraffic,
  ConfigEdit,
  InterfaceCounters,
  Vitals,
} from '../../../model/readings.ts';
import type { Client } from '../../../model/views.ts';
import { sampledRates } from '../../shared/client-table.ts';
import { isLiveHandshake } from '../../shared/wireguard.ts';
import { isoTime } from '../menus/dates.ts';
import { parseDuration, secondsOf } from '../menus/durations.ts';
import { redactConsoleText } from '../menus/secrets.ts';
import type { Row } from '../script/output.ts';
import { list, type Query, settings } from '../script/queries.ts';
import { idOf, isEnabled, isSet, itemsOf, numberOf, unmapped, withoutPrefixLength } from '../script/rows.ts';
import type { Session } from '../script/session.ts';
import { CLIENT_TABLES, clientsOf, ESSENTIAL_CLIENT_TABLES, REGISTRATION_TABLES } from './clients.ts';
import { networksOf } from './networks.ts';
import { readWhatThereIs } from './partial.ts';
import { STATUS_TABLES, statusOf } from './status.ts';
import { accessPoints, isRouter, NETWORK_TABLES, type Topology, VPN_TYPE } from './topology.ts';

/** Above this, reading the connection table every few minutes would load a small router. */
const MAX_CONNECTIONS = 2000;

type StationTable = keyof typeof REGISTRATION_TABLES;

const NO_TOPOLOGY = Object.fromEntries(Object.keys(NETWORK_TABLES).map((name) => [name, [] as Row[]])) as Topology;

const VITAL_TABLES = {
  ...STATUS_TABLES,
  vlans: NETWORK_TABLES.vlans,
  counters: { path: 'interface', args: 'stats-detail' },
  probes: list('tool/netwatch', 'disabled'),
  history: { path: 'system/history' },
} satisfies Record<string, Query>;

/** Counters show only in `print stats`, which may lack the other columns. */
const STATION_COUNTERS = Object.fromEntries(
  Object.entries(REGISTRATION_TABLES).map(([name, { path }]) => [`${name}Stats`, { path, args: 'stats' }]),
) as Record<`${StationTable}Stats`, Query>;

const ACTIVITY_TABLES = {
  ...STATION_COUNTERS,
  tracking: settings('ip/firewall/connection/tracking'),
  peers: list('interface/wireguard/peers', 'disabled'),
  ipsecPeers: list('ip/ipsec/peer', 'disabled'),
  ipsecSessions: list('ip/ipsec/active-peers'),
} satisfies Record<string, Query>;

/** RouterOS measures a line only where someone has set up an ICMP netwatch. The best one is nearest to the line's own. */
function quality(probes: readonly Row[]): { lossPercent?: number; latencyMs?: number } {
  const [best] = probes
    .filter((row) => isEnabled(row) && parseIp(row.host ?? '') && !isPrivate(row.host ?? ''))
    .map((row) => ({
      lossPercent: (100 * Number(row['loss-count'])) / Number(row['sent-count']),
      latencyMs: parseDuration(row['rtt-avg']) || undefined,
    }))
    .filter(({ lossPercent }) => Number.isFinite(lossPercent))
    .sort((a, b) => a.lossPercent - b.lossPercent);
  return { ...best };
}

export async function vitals(session: Session, call: Call): Promise<Vitals> {
  const { tables, notes, partial } = await readWhatThereIs(session, VITAL_TABLES, ['resource'], call);
  const status = statusOf(tables, notes);
  const routed = isRouter(tables) ? networksOf({ ...NO_TOPOLOGY, ...tables }) : [];
  const networks = new Map(routed.map(({ id, name }) => [id, name]));
  const counters = new Map(tables.counters.map((row) => [row.name, row]));
  const parents = new Map(tables.vlans.map((row) => [row.name, row.interface]));
  const interfaces = tables.interfaces.flatMap((row): InterfaceCounters[] => {
    const { name = '' } = row;
    const count = (column: string): number | undefined => numberOf(counters.get(name)?.[column]);
    const [receivedBytes, sentBytes] = [count('rx-byte'), count('tx-byte')];
    const isUplink = status.wan.some((wan) => wan.name === name);
    // Dynamic interfaces are dial-in sessions and managed radios, which come and go.
    const isKept = isUplink || (isEnabled(row) && !isSet(row, 'dynamic') && row.type !== 'loopback');
    if (!isKept || receivedBytes === undefined || sentBytes === undefined) return [];
    const errors = (count('rx-error') ?? 0) + (count('tx-error') ?? 0);
    const role = isUplink ? { uplink: name } : { network: networks.get(name) };
    return [{ name, up: isSet(row, 'running'), receivedBytes, sentBytes, errors, ...role, parent: parents.get(name) }];
  });
  return {
    ...status,
    // With several uplinks, a probe does not tell which it went through.
    wan: status.wan.map((wan) => (status.wan.length === 1 ? { ...wan, ...quality(tables.probes) } : wan)),
    interfaces,
    configStamp: [tables.history[0], tables.history.at(-1)].map((row) => row && idOf(row)).join(),
    partial: partial || undefined,
  };
}

/** `bytes` is what the radio sent, then what it received. */
function totalOf(row: Row): ClientTraffic[] {
  const [down, up] = itemsOf(row.bytes).map(numberOf);
  const mac = row['mac-address']?.toLowerCase();
  if (!mac || down === undefined || up === undefined) return [];
  return [{ mac, kind: 'total', down, up, ageSeconds: secondsOf(row.uptime) }];
}

async function rates(session: Session, clients: readonly Client[], call: Call): Promise<ClientTraffic[]> {
  const { tables, refused } = await session.someTables({ connections: list('ip/firewall/connection') }, call);
  if (refused.size > 0) return [];
  const flows = tables.connections.flatMap((row) => {
    const [asked = 0, answered = 0] = [row['orig-rate'], row['repl-rate']].map(numberOf);
    const [source = '', target = ''] = [row['src-address'], row['reply-src-address']].map((end) => end?.split(':')[0]);
    return [
      { ip: source, downBits: answered, upBits: asked },
      { ip: target, downBits: asked, upBits: answered },
    ];
  });
  return sampledRates(clients, flows);
}

function tunnels(tables: Record<keyof typeof ACTIVITY_TABLES | 'interfaces', Row[]>): Activity['tunnels'] {
  const established = tables.ipsecSessions.filter(({ state }) => state === 'established');
  const reached = new Set(established.map((row) => unmapped(row['remote-address'] ?? '')));
  const farEnd = (peer: Row): string | undefined =>
    /\/(?!32$|128$)/.test(peer.address ?? '') ? undefined : parseIp(unmapped(withoutPrefixLength(peer.address)));
  return [
    ...tables.peers.filter(isEnabled).map((peer) => ({
      name: `${peer.interface} ${redactConsoleText(peer.comment ?? peer.name ?? peer['allowed-address'] ?? '')}`,
      up: isLiveHandshake(secondsOf(peer['last-handshake'])),
    })),
    // A peer without one far address cannot be matched with its session.
    ...tables.ipsecPeers
      .filter((peer) => isEnabled(peer) && farEnd(peer))
      .map((peer) => ({ name: `ipsec ${peer.name}`, up: reached.has(farEnd(peer) ?? '') })),
    ...tables.interfaces
      .filter((row) => row.type !== 'wg' && VPN_TYPE.test(row.type ?? '') && isEnabled(row) && !isSet(row, 'dynamic'))
      .map((row) => ({ name: row.name ?? '', up: isSet(row, 'running') })),
  ];
}

export async function activity(session: Session, call: Call): Promise<Activity> {
  const queries = { ...CLIENT_TABLES, ...ACTIVITY_TABLES };
  const { tables, notes, unread } = await readWhatThereIs(session, queries, ESSENTIAL_CLIENT_TABLES, call);
  const items = clientsOf(session, tables);
  const stations = (Object.keys(REGISTRATION_TABLES) as StationTable[]).flatMap((name) => {
    const counters = new Map(tables[`${name}Stats`].map((row) => [idOf(row), row]));
    return tables[name].map((row) => ({ ...counters.get(idOf(row)), ...row }));
  });
  const canSample = isRouter(tables) && Number(tables.tracking[0]?.['total-entries']) <= MAX_CONNECTIONS;
  const measured = [...(canSample ? await rates(session, items, call) : []), ...stations.flatMap(totalOf)];
  const traffic = [...new Map(measured.map((one) => [one.mac, one])).values()];
  return {
    clients: { items, notes, partial: unread.some((name) => name in CLIENT_TABLES) },
    traffic: traffic.length > 0 ? traffic : undefined,
    tunnels: tunnels(tables),
    radios: accessPoints(tables)
      .filter(({ row }) => isEnabled(row))
      .map(({ name }) => ({ name, clients: stations.filter((row) => row.interface === name).length })),
  };
}

export async function certificates(session: Session, call: Call): Promise<Certificate[]> {
  const posture = await import('./posture.ts');
  const { tables } = await session.someTables(posture.CERTIFICATE_TABLES, call);
  return posture.certificates(tables).map(({ name, expiresAt }) => ({ name, expiresAt: expiresAt.getTime() }));
}

export async function edits(session: Session, call: Call): Promise<ConfigEdit[]> {
  const { history, clock } = await session.tables(
    { history: { path: 'system/history' }, clock: settings('system/clock') },
    call,
  );
  // Login options, such as `+ct`, are no part of the name.
  const own = session.controller.settings.username.split('+', 1)[0];
  return history
    .filter((row) => row.by)
    .toSorted((a, b) => Number.parseInt(idOf(b).slice(1), 16) - Number.parseInt(idOf(a).slice(1), 16))
    .map(({ time = '', by = '' }) => ({
      at: Date.parse(isoTime(time, clock[0] ?? {})) || undefined,
      by,
      own: by === own,
    }))
    .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
}
