import type { Call } from '../../../model/call.ts';
import type { Activity, Certificate, ConfigEdit, InterfaceCounters, Vitals } from '../../../model/readings.ts';
import { sampledRates } from '../../shared/client-table.ts';
import { isLiveHandshake } from '../../shared/wireguard.ts';
import { Gaps, ifAllowed } from '../api.ts';
import type { Device } from '../device.ts';
import { isSet, numberIn, type Row, rowOf, rowsOf, textOf } from '../wire.ts';
import { certificatesInUse } from './certificates.ts';
import { clients } from './clients.ts';
import { topTalkers } from './health.ts';
import { type Interface, interfaceRows } from './interfaces.ts';
import { monitorsOf, statusWithSources } from './status.ts';

/** How many of the latest accounts are tested for being ours, each by a download of the configuration. */
const ACCOUNTS_TESTED = 3;

function countersOf(row: Row, assigned: Interface | undefined): InterfaceCounters[] {
  const statistics = rowOf(row.statistics);
  const [receivedBytes, sentBytes] = [statistics['bytes received'], statistics['bytes transmitted']].map(numberIn);
  if (receivedBytes === undefined || sentBytes === undefined || !(assigned || isSet(row.is_physical))) return [];
  const network = assigned?.network.disabled ? undefined : assigned?.network;
  return [
    {
      name: textOf(row.device),
      up: assigned?.up ?? row.status === 'up',
      receivedBytes,
      sentBytes,
      errors: (numberIn(statistics['input errors']) ?? 0) + (numberIn(statistics['output errors']) ?? 0),
      [network?.kind === 'wan' ? 'uplink' : 'network']: network?.name,
      parent: assigned?.parent,
    },
  ];
}

/** An uplink with a gateway for each address family is as good as its better one. */
function quality(monitors: readonly Row[]): { lossPercent?: number; latencyMs?: number } {
  const [best] = monitors
    .map(({ loss, delay }) => ({ lossPercent: numberIn(loss), latencyMs: numberIn(delay) }))
    .sort((a, b) => (a.lossPercent ?? 101) - (b.lossPercent ?? 101));
  // A monitor that gets no answer reports a delay of zero.
  return best?.lossPercent === 100 ? { lossPercent: 100 } : { ...best };
}

export async function vitals(device: Device, call: Call): Promise<Vitals> {
  const [rows = [], { status, time, interfaces, gateways, partial }] = await Promise.all([
    new Gaps().allow('counters', interfaceRows(device, call, true)),
    statusWithSources(device, call),
  ]);
  const byDevice = new Map(interfaces.map((assigned) => [assigned.device, assigned]));
  return {
    ...status,
    wan: status.wan.map((wan) => {
      const assigned = interfaces.find(({ network }) => network.name === wan.name);
      return { ...wan, ...quality(assigned ? monitorsOf(assigned, gateways) : []) };
    }),
    interfaces: rows.flatMap((row) => countersOf(row, byDevice.get(textOf(row.device)))),
    configStamp: textOf(time.config) || undefined,
    partial,
  };
}

async function tunnels({ api }: Device, call: Call): Promise<Activity['tunnels']> {
  const [wireguard = [], ipsec = [], openvpn = []] = await Promise.all(
    ['wireguard/service/show', 'ipsec/sessions/search_phase1', 'openvpn/service/search_sessions'].map((path) =>
      new Gaps().allow('tunnels', api.search(path, call)),
    ),
  );
  return [
    ...wireguard
      .filter(({ type }) => type === 'peer')
      .map((peer) => ({
        name: `${textOf(peer.ifname) || textOf(peer.if)} ${textOf(peer.name) || textOf(peer['allowed-ips'])}`,
        up: isLiveHandshake(numberIn(peer['latest-handshake-age'])),
      })),
    ...ipsec.map((row) => ({ name: `ipsec ${textOf(row.phase1desc) || textOf(row.name)}`, up: isSet(row.connected) })),
    // A server's rows are whoever has dialled in.
    ...openvpn
      .filter(({ type }) => type === 'client')
      .map((row) => ({ name: `openvpn ${textOf(row.description) || textOf(row.id)}`, up: row.status === 'connected' })),
  ];
}

export async function activity(device: Device, call: Call): Promise<Activity> {
  const listing = await clients(device, call);
  // One after the other, since a small firewall feels requests that come at once.
  const talkers = await new Gaps().allow('traffic', topTalkers(device, call));
  const flows = talkers?.map((row) => ({
    ip: textOf(row.address),
    downBits: numberIn(row.rate_bits_in) ?? 0,
    upBits: numberIn(row.rate_bits_out) ?? 0,
  }));
  return {
    clients: listing,
    traffic: flows && sampledRates(listing.items, flows),
    tunnels: await tunnels(device, call),
  };
}

export async function certificates(device: Device, call: Call): Promise<Certificate[]> {
  return ((await ifAllowed(certificatesInUse(device, call))) ?? []).map(({ row, expiresAt }) => ({
    name: textOf(row.descr) || textOf(row.id),
    expiresAt: expiresAt.getTime(),
  }));
}

const ownAccounts = new WeakMap<Device, string>();

function accountOf({ username }: Row): string {
  return textOf(username).replace(/@[^@]*$/, '');
}

/** No endpoint tells a key its user. A configuration that was saved with the key names both. */
async function ownAccount(device: Device, revisions: readonly Row[], call: Call): Promise<string | undefined> {
  const mark = `<user_apitoken>${device.settings.apiKey.reveal()}<`;
  const viaApi = revisions.filter(({ description }) => textOf(description).startsWith('/api/'));
  for (const account of [...new Set(viaApi.map(accountOf))].slice(0, ACCOUNTS_TESTED)) {
    if (ownAccounts.has(device)) break;
    const id = encodeURIComponent(textOf(viaApi.find((row) => accountOf(row) === account)?.id));
    const { body } = await device.api.send('GET', `core/backup/download/this/${id}`, undefined, call);
    if (body.includes(mark)) ownAccounts.set(device, account);
  }
  return ownAccounts.get(device);
}

export async function edits(device: Device, call: Call): Promise<ConfigEdit[]> {
  const revisions = rowsOf(rowOf(await device.api.get('core/backup/backups/this', call)).items);
  const own = await ownAccount(device, revisions, call);
  return revisions.map((row) => ({
    at: Math.round(Number(row.time) * 1000) || undefined,
    by: textOf(row.username),
    own: accountOf(row) === own,
  }));
}
