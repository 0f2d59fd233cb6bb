import { nowSeconds, uuidOf, type Fields } from '../json.ts';
import type { Site } from '../state/site.ts';
import { connections, isGuest, type Connection } from './clients.ts';
import { speedtestStatus, wanGateway, wanMonitors } from './devices.ts';

function localSubsystem(site: Site, type: string, countKey: string, clients: Connection[]): Fields {
  const states = site.all('device').flatMap((device) => (device.type === type ? [site.status(device).state] : []));
  const count = (state: number): number => states.filter((each) => each === state).length;
  const guests = clients.filter(isGuest).length;
  const working = count(0) > 0 ? 'warning' : 'ok';
  return {
    status: states.length > 0 ? working : 'unknown',
    num_user: clients.length - guests,
    num_guest: guests,
    [countKey]: states.length - count(0) - count(2),
    num_adopted: states.length - count(2),
    num_disconnected: count(0),
    num_pending: count(2),
  };
}

function internetSubsystems(site: Site, clients: number): [wan: Fields, www: Fields] {
  const { gateway } = site;
  if (!gateway) return [{ status: 'unknown', num_gw: 0, num_adopted: 0 }, { status: 'unknown' }];
  const { state, bootedAt } = site.status(gateway);
  const status = state !== 0 && site.wan.availability > 0 ? 'ok' : 'error';
  const shared = { status, gw_mac: gateway.mac, 'tx_bytes-r': 41_200, 'rx_bytes-r': 388_000 };
  const uptime = nowSeconds() - bootedAt;
  const speedtest = speedtestStatus(site);
  const wan = {
    num_gw: 1,
    num_adopted: 1,
    num_disconnected: state === 0 ? 1 : 0,
    num_sta: clients,
    wan_ip: site.wan.address,
    netmask: '255.255.255.0',
    gateways: [wanGateway(site)],
    nameservers: [],
    gw_name: gateway.name,
    gw_version: gateway.version,
    'gw_system-stats': { cpu: '7.4', mem: '52.1', uptime: String(uptime) },
    isp_name: 'Example Broadband',
    uptime_stats: wanMonitors(site),
  };
  const www = {
    latency: site.wan.latencyMs,
    uptime,
    drops: 0,
    xput_down: speedtest.xput_download,
    xput_up: speedtest.xput_upload,
    speedtest_status: speedtest.rundate ? 'Success' : 'Idle',
    speedtest_lastrun: speedtest.rundate,
    speedtest_ping: speedtest.latency,
  };
  return [
    { ...shared, ...wan },
    { ...shared, ...www },
  ];
}

export function healthRows(site: Site): Fields[] {
  const online = connections(site);
  const wireless = online.filter(({ wlan }) => wlan);
  const wired = online.filter(({ wlan }) => !wlan);
  const [wan, www] = internetSubsystems(site, online.length);
  const remoteUsers = site.all('networkconf').some(({ purpose }) => purpose === 'remote-user-vpn');
  return [
    { subsystem: 'wlan', ...localSubsystem(site, 'uap', 'num_ap', wireless) },
    { subsystem: 'wan', ...wan },
    { subsystem: 'www', ...www },
    { subsystem: 'lan', ...localSubsystem(site, 'usw', 'num_sw', wired) },
    { subsystem: 'vpn', status: remoteUsers ? 'ok' : 'unknown', remote_user_enabled: remoteUsers },
  ];
}

export function sysinfoRow(site: Site): Fields {
  const { version, standalone } = site.platform;
  const host = { ubnt_device_type: site.gateway?.model ?? 'UCKP', console_display_version: '5.0.12' };
  return {
    ...(standalone ? {} : host),
    version,
    build: `atag_${version}_31000`,
    name: `UniFi ${site.identity.number}`,
    hostname: 'unifi',
    timezone: 'UTC',
    uptime: Math.floor((Date.now() - site.platform.bootedAt) / 1000),
    ip_addrs: [site.wan.address].filter(Boolean),
    https_port: 8443,
    inform_port: 8080,
    autobackup: true,
    data_retention_days: 90,
    update_available: false,
    anonymous_controller_id: uuidOf(site.id),
    sso_app_sec: site.platform.secret('sso', 'hex'),
  };
}
