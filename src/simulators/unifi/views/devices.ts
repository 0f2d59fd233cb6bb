import { digest, fieldsOf, nowSeconds, rowsOf, textOf, type Doc, type Fields } from '../json.ts';
import { isSwitchedOff } from '../rules/wifi.ts';
import { hostOf } from '../state/addresses.ts';
import { modelOf } from '../state/models.ts';
import type { Site } from '../state/site.ts';
import { connections, radioOf, type Connection } from './clients.ts';

const RADIOS: Record<string, { hardware: Fields; autoChannel: number; retries: number }> = {
  ng: { hardware: { min_txpower: 6, max_txpower: 22, nss: 2 }, autoChannel: 6, retries: 14 },
  na: { hardware: { min_txpower: 6, max_txpower: 26, nss: 4 }, autoChannel: 44, retries: 3 },
};
const WAN_PORT = 5;
const SWITCH_UPLINK_PORT = 16;
/** The sample's one bad cable. */
const SLOW_PORT = 6;

export function deviceRows(site: Site, devices: Doc[] = site.all('device')): Fields[] {
  const online = connections(site);
  return devices.map((device) => {
    const clients = online.filter(({ station }) => station.uplink === device.mac);
    return deviceRow(site, device, device === site.gateway ? online : clients);
  });
}

function deviceRow(site: Site, device: Doc, clients: Connection[]): Fields {
  const { state: doing, bootedAt, locating, isBehind, runs } = site.status(device);
  const { provisionMs, noticeMs } = site.platform.quirks;
  // A device learns of a change only when it next reports to the console.
  const pendingMs = doing === 5 && runs !== site.configuration ? Date.now() - site.configuredAt : Infinity;
  const state = pendingMs < provisionMs / 2 ? 1 : doing;
  const { type, firmware } = modelOf(device);
  const configuration = (revision: number): string => digest(`${device._id} ${revision}`).slice(0, 16);
  const upgradable = device.version !== firmware;
  const row = {
    ...device,
    state,
    locating,
    upgradable,
    upgrade_to_firmware: upgradable ? firmware : undefined,
    cfgversion: configuration(pendingMs < noticeMs ? runs : site.configuration),
    known_cfgversion: configuration(isBehind ? -1 : runs),
    radio_table: type === 'uap' ? radioTable(device) : undefined,
  };
  if (state === 0 || state === 2) return row;

  const uptime = nowSeconds() - bootedAt;
  return {
    ...row,
    uptime,
    last_seen: nowSeconds(),
    num_sta: clients.length,
    satisfaction: 98,
    'system-stats': { cpu: '7.4', mem: '52.1', uptime: String(uptime) },
    sys_stats: { loadavg_1: '0.42', loadavg_5: '0.38', loadavg_15: '0.31', mem_total: 1e9, mem_used: 521e6 },
    port_table: portTable(site, device, clients),
    uplink: { type: 'wire', up: true, speed: 1000, full_duplex: true, ...fieldsOf(device.last_uplink) },
    ...(type === 'uap' ? radioState(site, device, clients) : {}),
    ...(device === site.gateway ? gatewayState(site) : {}),
  };
}

function radioTable(device: Doc): Fields[] {
  return rowsOf(device.radio_table).map((radio) => ({ ...RADIOS[textOf(radio.radio)]?.hardware, ...radio }));
}

function radioState(site: Site, device: Doc, clients: Connection[]): Fields {
  const radio_table_stats = rowsOf(device.radio_table).map(({ name, radio, channel, tx_power, tx_power_mode }) => {
    const { autoChannel, retries = 0 } = RADIOS[textOf(radio)] ?? {};
    return {
      name,
      radio,
      channel: Number(channel) || autoChannel,
      state: tx_power_mode === 'disabled' ? 'INIT' : 'RUN',
      tx_power: (tx_power_mode === 'custom' && Number(tx_power)) || 20,
      cu_total: 10 + 2 * retries,
      num_sta: clients.filter(({ station }) => radioOf(station) === radio).length,
      satisfaction: 100 - retries,
      tx_packets: 1000,
      tx_retries: retries * 10,
      tx_retries_pct: retries,
    };
  });
  const wlans = site.all('wlanconf').filter(({ enabled }) => enabled !== false);
  const vap_table = radio_table_stats.flatMap(({ radio, name, channel }) =>
    wlans.map((wlan) => ({ essid: wlan.name, wlanconf_id: wlan._id, radio, radio_name: name, channel, up: true })),
  );
  return { radio_table_stats, vap_table };
}

function portTable(site: Site, device: Doc, clients: Connection[]): Fields[] {
  const { type, ports, poePorts } = modelOf(device);
  const uplinkPort = type === 'usw' ? SWITCH_UPLINK_PORT : WAN_PORT;
  const downlinks = site
    .all('device')
    .map((other) => fieldsOf(other.last_uplink))
    .filter(({ uplink_mac }) => uplink_mac === device.mac)
    .map(({ uplink_remote_port }) => uplink_remote_port);
  const used = new Set([
    uplinkPort,
    ...downlinks,
    ...(type === 'usw' ? clients.map(({ station }) => station.port) : []),
  ]);

  return Array.from({ length: ports }, (_, at) => {
    const port_idx = at + 1;
    const override = rowsOf(device.port_overrides).find((port) => Number(port.port_idx) === port_idx) ?? {};
    const settings: Fields = { ...site.find('portconf', override.portconf_id), ...override };
    const enable = !isSwitchedOff(settings);
    const up = enable && used.has(port_idx);
    const slow = type === 'usw' && port_idx === SLOW_PORT;
    const poe_mode = settings.poe_mode ?? 'auto';
    const powered = up && poe_mode !== 'off';
    const poe = { poe_mode, poe_enable: powered, poe_good: powered, poe_power: powered ? '5.80' : '0.00' };
    return {
      port_idx,
      name: override.name ?? `Port ${port_idx}`,
      media: 'GE',
      op_mode: 'switch',
      forward: settings.forward ?? 'all',
      portconf_id: override.portconf_id,
      native_networkconf_id: settings.native_networkconf_id,
      enable,
      up,
      is_uplink: port_idx === uplinkPort,
      speed: up ? (slow ? 100 : 1000) : 0,
      full_duplex: up,
      rx_bytes: up ? port_idx * 2e9 : 0,
      tx_bytes: up ? port_idx * 3e9 : 0,
      rx_packets: up ? port_idx * 2e6 : 0,
      tx_packets: up ? port_idx * 3e6 : 0,
      rx_errors: up && slow ? 1842 : 0,
      tx_errors: 0,
      rx_dropped: 0,
      tx_dropped: 0,
      port_poe: port_idx <= poePorts,
      ...(port_idx <= poePorts ? poe : {}),
    };
  });
}

export function wanMonitors(site: Site): Fields {
  const quality = { availability: site.wan.availability, latency_average: site.wan.latencyMs };
  const monitors = [{ ...quality, target: 'ping.ui.com', type: 'icmp' }];
  return { WAN: { ...quality, monitors, time_period: 86_400, uptime: 86_400 * 9 } };
}

export function wanGateway(site: Site): string {
  return site.wan.address.replace(/\d+$/, '1');
}

/** Finished speed tests, oldest first. */
export function finishedSpeedtests(site: Site): Fields[] {
  return site.speedtests.filter(({ time }) => Number(time) <= Date.now());
}

export function speedtestStatus(site: Site): Fields {
  const finished = finishedSpeedtests(site);
  const { time = 0, latency = 0, xput_download = 0, xput_upload = 0 } = finished.at(-1) ?? {};
  const status_summary = finished.length < site.speedtests.length ? 1 : Math.min(finished.length * 2, 2);
  return { rundate: Math.floor(Number(time) / 1000), latency, xput_download, xput_upload, status_summary };
}

/** The WAN and the networks alike count the download as received. */
function counters({ meters }: Site, key: string): Fields {
  const { down, up } = meters.read(key, { down: 400e9, up: 40e9 });
  return { rx_bytes: down, tx_bytes: up };
}

function gatewayState(site: Site): Fields {
  const up = site.wan.availability > 0;
  const link = { type: 'wire', up, speed: 1000, full_duplex: true, ip: site.wan.address, netmask: '255.255.255.0' };
  const routed = site.localNetworks().filter(({ ip_subnet }) => ip_subnet);
  return {
    wan1: {
      ...link,
      ...counters(site, 'wan'),
      rx_errors: 0,
      tx_errors: 0,
      name: 'eth4',
      ifname: 'eth4',
      enable: true,
      gateway: wanGateway(site),
      dns: [wanGateway(site)],
    },
    uplink: { ...link, name: 'eth4', gateways: [wanGateway(site)], latency: site.wan.latencyMs, drops: 0 },
    last_wan_status: { WAN: up ? 'online' : 'offline' },
    last_wan_ip: site.wan.address,
    uptime_stats: wanMonitors(site),
    'speedtest-status': speedtestStatus(site),
    temperatures: [{ name: 'CPU', type: 'cpu', value: 58 }],
    network_table: routed.map((network) => ({
      ...network,
      ip: hostOf(network.ip_subnet),
      up: 'true',
      ...counters(site, network._id),
      ipv6_subnets: site.delegated.get(network._id),
    })),
  };
}
