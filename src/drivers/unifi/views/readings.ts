import type { Call } from '../../../model/call.ts';
import type { Activity, ClientTraffic, ConfigEdit, InterfaceCounters, Vitals } from '../../../model/readings.ts';
import type { Fields } from '../../../model/values.ts';
import { isGateway, isUp, labelOf, readSubsystem } from '../api/inventory.ts';
import { Parts } from '../api/parts.ts';
import { ifSupported } from '../api/refusal.ts';
import type { Site } from '../api/site.ts';
import { numeric, record, records, sameName, text } from '../json.ts';
import { clients } from './clients.ts';
import { counterPrefix, radiosOf, unusedWans, wanReadings } from './health.ts';
import { wanKey } from './networks.ts';
import { readDevices, status } from './status.ts';

const EDITS_WINDOW_MS = 7 * 86_400_000;

function counted(name: string, row: Fields, role: Partial<InterfaceCounters> = {}): InterfaceCounters[] {
  const [rx, tx] = [numeric(row.rx_bytes), numeric(row.tx_bytes)];
  if (rx === undefined || tx === undefined) return [];
  // A network's counters are kept from its clients' side: its `rx_bytes` grow with the uplink's.
  const [receivedBytes, sentBytes] = role.network ? [tx, rx] : [rx, tx];
  const errors = role.network ? undefined : (numeric(row.rx_errors) ?? 0) + (numeric(row.tx_errors) ?? 0);
  return [{ name, up: text(row.up) === 'true' || row.up === true, receivedBytes, sentBytes, errors, ...role }];
}

function gatewayCounters(gateway: Fields, uplinks: readonly string[]): InterfaceCounters[] {
  return [
    ...uplinks.flatMap((uplink) => counted(uplink, record(gateway[wanKey({ wan_networkgroup: uplink })]), { uplink })),
    ...records(gateway.network_table)
      .filter(({ purpose }) => purpose !== 'wan')
      .flatMap((row) => counted(`network ${labelOf(row)}`, row, { network: labelOf(row) })),
  ];
}

/** Only ports that lead to other gear, or else a large site would give thousands of series. */
function trunkCounters(device: Fields): InterfaceCounters[] {
  return records(device.port_table)
    .filter((port) => port.is_uplink)
    .flatMap((port) => counted(`${labelOf(device)} port ${text(port.port_idx)}`, port));
}

export async function vitals(site: Site, call: Call): Promise<Vitals> {
  // Without these, gear and uplinks would seem to have gone.
  const [summary, devices, wan, internet] = await Promise.all([
    status(site, call),
    readDevices(site, call),
    readSubsystem(site, 'wan', call),
    readSubsystem(site, 'www', call),
  ]);
  const gateway = devices.find(isGateway);
  const gear = devices.filter((device) => device !== gateway);
  const unused = unusedWans(gateway, wan);
  const measured = wanReadings(gateway, wan, internet);
  const uplinks = summary.wan
    .filter(({ name }) => !unused.includes(name))
    .map((uplink) => {
      const { lossPercent, latencyMs } = measured.find(({ subject }) => subject === uplink.name) ?? {};
      return { ...uplink, lossPercent, latencyMs };
    });
  const names = uplinks.map(({ name }) => name);
  return {
    ...summary,
    wan: uplinks,
    interfaces: [
      ...(gateway && isUp(gateway) ? gatewayCounters(gateway, names) : []),
      ...gear.filter(isUp).flatMap(trunkCounters),
    ],
    gear: devices.map((device) => ({ name: labelOf(device), mac: text(device.mac) ?? '', up: isUp(device) })),
    configStamp: devices.map(({ cfgversion }) => text(cfgversion)).join(),
    partial: summary.version === 'unknown' || undefined,
  };
}

/** `tx` is what the access point or switch sent to the client. */
function totalOf(station: Fields): ClientTraffic[] {
  const prefix = counterPrefix(station);
  const [mac, down, up] = [
    text(station.mac),
    numeric(station[`${prefix}tx_bytes`]),
    numeric(station[`${prefix}rx_bytes`]),
  ];
  // A wired client that no UniFi switch counts has zeros.
  if (!mac || down === undefined || up === undefined || (station.is_wired && !station.sw_mac && down + up === 0))
    return [];
  return [{ mac: mac.toLowerCase(), kind: 'total', down, up, ageSeconds: numeric(station.uptime) }];
}

export async function activity(site: Site, call: Call): Promise<Activity> {
  const parts = new Parts(call);
  const [listing, stations, devices, vpn] = await Promise.all([
    clients(site, call),
    site.list('classic', 'stat/sta', call),
    parts.read('The devices', readDevices(site, call)),
    parts.read("The site's health", readSubsystem(site, 'vpn', call)),
  ]);
  // UniFi tells only how many tunnels are down, not which.
  const tunnels = vpn?.site_to_site_enabled
    ? [{ name: 'site-to-site', up: !numeric(vpn.site_to_site_num_inactive) }]
    : [];
  return {
    clients: listing,
    traffic: stations.flatMap(totalOf),
    tunnels,
    radios: devices?.filter(isUp).flatMap(radiosOf),
  };
}

export async function edits(site: Site, call: Call): Promise<ConfigEdit[]> {
  const end = Date.now();
  const window = { timestampFrom: end - EDITS_WINDOW_MS, timestampTo: end, pageNumber: 0, pageSize: 100 };
  const page = await ifSupported(site.search('v2', 'system-log/all', { ...window, categories: ['AUDIT'] }, call));
  return (page?.rows ?? [])
    .flatMap((row): ConfigEdit[] => {
      const by = text(record(record(row.parameters).ADMIN).name);
      // Signing in is in the same category.
      if (!by || /ACCESS|LOGIN/.test(text(row.key) ?? '')) return [];
      return [{ at: numeric(row.timestamp), by, own: sameName(by, site.settings.login?.username) }];
    })
    .sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
}
