import type { Call } from '../../../model/call.ts';
import type { Meanings, RowMeaning, Surroundings, Topic, VitalHost } from '../../../model/meanings.ts';
import type { Fields } from '../../../model/values.ts';
import { readNetworks, readZones } from '../api/inventory.ts';
import { ifSupported } from '../api/refusal.ts';
import type { Site } from '../api/site.ts';
import { idOf, text } from '../json.ts';
import { managementHosts, seesOwnWay } from '../writer/conduct/lock-out.ts';
import { Planning } from '../writer/planning.ts';
import { meaningsOfRow } from './rows.ts';

function hostsIn(role: VitalHost['role'], rows: readonly Fields[], fields: RegExp): VitalHost[] {
  return rows.flatMap((row) =>
    Object.keys(row).flatMap((name) => {
      const host = fields.test(name) ? text(row[name]) : undefined;
      return host ? { host, role } : [];
    }),
  );
}

async function vitalHosts(plan: Planning): Promise<VitalHost[]> {
  const { site, call } = plan;
  const [own, devices, networks, settings = []] = await Promise.all([
    managementHosts(plan),
    site.list('classic', 'stat/device', call),
    readNetworks(site, call),
    ifSupported(site.list('classic', 'rest/setting', call)),
  ]);
  return [
    ...own.map((host) => ({ host, role: seesOwnWay(plan) ? ('gatewarden' as const) : ('gear' as const) })),
    ...hostsIn('gear', devices, /^(?:mac|ip)$/),
    ...hostsIn('dns', networks, /^wan_dns\d$/),
    ...hostsIn('tunnel', networks, /^(?:ipsec_peer_ip|openvpn_remote_host|wireguard_client_peer_ip)$/),
    ...hostsIn(
      'log',
      settings.filter(({ key, enabled }) => key === 'rsyslogd' && enabled),
      /^ip$/,
    ),
    ...hostsIn(
      'time',
      settings.filter(({ key }) => key === 'ntp'),
      /^ntp_server_\d$/,
    ),
  ];
}

/** An SSID's speed profile holds for each client that has none of its own. */
async function ssidLimits(plan: Planning): Promise<RowMeaning[]> {
  const resource = 'network.wlan';
  return (await plan.rows(resource)).flatMap((row): RowMeaning[] => {
    const [target, profile] = [text(row.networkconf_id), text(row.usergroup_id)];
    if (!target || !profile || row.enabled === false) return [];
    return [{ resource, id: idOf(row), meaning: { kind: 'speed_limit', target, profile, label: text(row.name) } }];
  });
}

async function surroundings(site: Site, topics: ReadonlySet<Topic>, call: Call): Promise<Surroundings> {
  const plan = Planning.within(site, call);
  const blocks = async (): Promise<string> =>
    (await readZones(site, call)).length > 0 ? 'firewall_policy' : 'traffic_rule';
  const names = new Set([
    'network',
    'reservation',
    ...(topics.has('names') ? ['static_dns', await blocks()] : []),
    ...(topics.has('limits') ? ['qos_rule', 'traffic_rule', 'user_group', 'client'] : []),
  ]);
  const [networks, vital, ...lists] = await Promise.all([
    readNetworks(site, call),
    topics.has('hosts') ? vitalHosts(plan) : [],
    topics.has('limits') ? ssidLimits(plan) : [],
    ...[...names].map(async (name) => {
      const resource = `network.${name}`;
      const rows = (await plan.rows(resource)).filter(({ predefined }) => !predefined);
      return rows.flatMap((row) =>
        meaningsOfRow(resource, row, idOf(row)).map((meaning) => ({ resource, id: idOf(row), meaning })),
      );
    }),
  ]);
  return { rows: lists.flat(), vital, domains: networks.flatMap(({ domain_name }) => text(domain_name) ?? []) };
}

export function unifiMeanings(site: Site): Meanings {
  return { ofRow: meaningsOfRow, surroundings: (topics, call) => surroundings(site, topics, call) };
}
