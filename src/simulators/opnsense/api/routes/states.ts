import { contains, isAddressOrSubnet } from '../../addresses.ts';
import { INTERFACES } from '../../config.ts';
import type { Connection } from '../../machine/firewall.ts';
import { deviceLabel } from '../../machine/network.ts';
import { loadedRules } from '../../machine/rules.ts';
import { filled, phpArray, split, text, type Json } from '../../php.ts';
import { onPost, type Call, type Routes } from '../call.ts';
import { FAILED } from '../crud.ts';
import { integer } from '../grid.ts';
import { pfStatisticsRoutes } from './pf-statistics.ts';

const CREATOR = '5e0a11c3';
const STATE_LIMIT = 404_000;

function stateRows({ config, firewall }: Call, connections: Connection[]): Json[] {
  const rule = loadedRules(firewall.ruleset).find(({ descr }) => descr === 'Default allow LAN to any rule');
  return connections.map(({ id, host, port, remote, remotePort, protocol }) => ({
    label: rule?.id ?? '',
    descr: rule?.descr ?? '',
    nat_addr: null,
    nat_port: null,
    gateway: null,
    iface: host.device,
    proto: protocol,
    ipproto: 'ipv4',
    flags: [],
    direction: 'in',
    dst_addr: remote,
    dst_port: remotePort,
    src_addr: host.ip,
    src_port: port,
    state: protocol === 'tcp' ? 'ESTABLISHED:ESTABLISHED' : 'MULTIPLE:MULTIPLE',
    age: '00:04:12',
    expires: '23:59:58',
    pkts: [412, 655],
    bytes: [48_210, 801_344],
    id: `${id}/${CREATOR}`,
    interface: deviceLabel(config, host.device),
  }));
}

/** An address or subnet matches either end exactly; any other word matches as text. */
function matching({ firewall }: Call, phrase: unknown): Connection[] {
  const clauses = split(text(phrase).toLowerCase(), ' ');
  return firewall.connections.filter(({ host, remote, port, remotePort, protocol }) =>
    clauses.every((clause) =>
      isAddressOrSubnet(clause)
        ? contains(clause, host.ip) || contains(clause, remote)
        : `${host.device} ${protocol} ${host.ip}:${port} ${remote}:${remotePort}`.includes(clause),
    ),
  );
}

function kill(call: Call, doomed: Connection[], command: string): number {
  const ids = new Set(doomed.map(({ id }) => id));
  call.run(command);
  call.firewall.connections = call.firewall.connections.filter(({ id }) => !ids.has(id));
  return ids.size;
}

function queryStates(call: Call): Json {
  const found = matching(call, call.posted('searchPhrase'));
  const size = integer(call.posted('rowCount'), 9999);
  const current = integer(call.posted('current'), 1);
  const rows = stateRows(call, size < 0 ? found : found.slice((current - 1) * size, current * size));
  return { rows, rowCount: rows.length, total: found.length, current };
}

function topTalkers({ config, firewall, args }: Call): unknown {
  const ports = split(args[0]).flatMap((name) => config.find(INTERFACES, name) ?? []);
  const talkersOn = (device: string | undefined): Json[] =>
    firewall.hosts
      .filter(
        (host) => host.device === device && host.leasedBy && !host.leftAt && (host.rate ?? !firewall.meters.isQuiet),
      )
      .slice(0, 200)
      .map(({ ip, rate }, rank) => {
        const usual = [8_000_000, 400_000].map((bits) => Math.floor(bits / (rank + 1)));
        const [down = 0, up = 0] = rate ? [rate.down * 8, rate.up * 8] : usual;
        const rates = { rate_bits_in: down, rate_bits_out: up, rate_bits: down + up };
        const totals = {
          cumulative_bytes_in: Math.floor(down / 4),
          cumulative_bytes_out: Math.floor(up / 4),
          cumulative_bytes: Math.floor((down + up) / 4),
        };
        return { address: ip, ...rates, ...totals, tags: ['private'], details: [], rname: '' };
      });
  return phpArray(
    ports.filter(({ enable }) => filled(enable)).map((row) => [row.uuid, { records: talkersOn(row.if), status: 'ok' }]),
  );
}

export const stateRoutes: Routes = {
  'diagnostics/firewall/query_states': onPost(queryStates, { rows: [], rowCount: 0, total: 0, current: 0 }),
  'diagnostics/firewall/kill_states': onPost((call) => {
    const filter = text(call.posted('filter'));
    return filter
      ? { result: 'ok', dropped_states: kill(call, matching(call, filter), `filter kill states ${filter}`) }
      : FAILED;
  }, FAILED),
  'diagnostics/firewall/del_state': onPost(
    (call) => {
      const doomed = call.firewall.connections.filter(({ id }) => id === call.args[0]);
      return { result: `killed ${kill(call, doomed, `filter kill state ${call.args[0]}`)} states\n\n` };
    },
    { result: '' },
  ),
  'diagnostics/firewall/flush_states': onPost((call) => {
    kill(call, call.firewall.connections, 'filter flush states');
    return { result: 'ok' };
  }, FAILED),
  'diagnostics/firewall/pf_states': ({ firewall }) => ({
    current: String(firewall.connections.length),
    limit: String(STATE_LIMIT),
  }),
  'diagnostics/firewall/list_rule_ids': ({ firewall, isPost }) => ({
    items: isPost ? [] : loadedRules(firewall.ruleset).sort((a, b) => (a.descr < b.descr ? -1 : 1)),
  }),
  'diagnostics/traffic/top': topTalkers,
  ...pfStatisticsRoutes,
};
