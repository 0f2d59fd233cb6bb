import type { Call } from '../../../model/call.ts';
import type { Fields } from '../../../model/values.ts';
import type { DeviceStatus } from '../../../model/views.ts';
import { isGateway, isUp, labelOf, readSubsystem, readSysinfo } from '../api/inventory.ts';
import { Parts } from '../api/parts.ts';
import type { Site } from '../api/site.ts';
import { numeric, record, records, text } from '../json.ts';

type Wan = DeviceStatus['wan'][number];

const MOST_NAMED = 5;
const SUBSYSTEM_STATES: Record<string, Wan['state']> = { ok: 'up', warning: 'degraded', error: 'down' };

export function readDevices(site: Site, call: Call): Promise<Fields[]> {
  return site.list('classic', 'stat/device', call).then((rows) => rows.filter((device) => device.adopted !== false));
}

/** Some gateways have radios too. */
export function isAccessPoint(device: Fields): boolean {
  return device.type === 'uap' || records(device.radio_table).length > 0;
}

/** A link can be up with no internet behind it, so the gateway's own verdict counts too. */
function linkState(gateway: Fields, name: string, link: Fields): Wan['state'] {
  if (!isUp(gateway) || link.up === undefined) return 'unknown';
  const verdict = text(record(gateway.last_wan_status)[name]);
  return link.up && verdict !== 'offline' ? 'up' : 'down';
}

export function wansOf(gateway: Fields | undefined, wan: Fields, internet: Fields): Wan[] {
  const overall = SUBSYSTEM_STATES[text(wan.status === 'ok' ? (internet.status ?? 'ok') : wan.status) ?? ''];
  const links = Object.entries(gateway ?? {}).flatMap(([key, value]): Wan[] => {
    const link = record(value);
    if (!gateway || !/^wan\d$/.test(key) || link.enable === false) return [];
    const name = key === 'wan1' ? 'WAN' : key.toUpperCase();
    const state = linkState(gateway, name, link);
    const address = link.ip === '0.0.0.0' ? undefined : text(link.ip);
    return [{ name, state: state === 'up' && address === wan.wan_ip ? (overall ?? state) : state, address }];
  });
  if (links.length > 0 || !(gateway || wan.gw_mac)) return links;
  return [{ name: 'WAN', state: overall ?? 'unknown', address: text(wan.wan_ip) }];
}

function some(names: string[]): string {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

function updatesOf(sysinfo: Fields, devices: Fields[], isWhole: boolean): string {
  const offers = devices
    .filter((device) => device.upgradable)
    .map((device) => `${labelOf(device)} ${text(device.upgrade_to_firmware) ?? 'firmware'}`);
  if (sysinfo.update_available) offers.unshift('Network application');
  if (offers.length > 0) return some(offers);
  return isWhole && sysinfo.update_available === false ? 'none' : 'unknown';
}

export async function status(site: Site, call: Call): Promise<DeviceStatus> {
  const parts = new Parts(call);
  const [sysinfo = {}, wan = {}, internet = {}, devices = []] = await Promise.all([
    parts.read('The version', readSysinfo(site, call)),
    parts.read("The site's health", readSubsystem(site, 'wan', call)),
    parts.read("The site's health", readSubsystem(site, 'www', call)),
    parts.read('The devices', readDevices(site, call)),
  ]);
  const isWhole = parts.notes.length === 0;
  const gateway = devices.find((device) => device.mac === wan.gw_mac) ?? devices.find(isGateway);
  const load = { ...record(gateway?.['system-stats']), ...record(wan['gw_system-stats']) };
  const offline = devices.filter((device) => device.state === 0).map(labelOf);
  const notes = [...parts.notes];
  const points = devices.filter(isAccessPoint);
  if (points.length > 0 && !points.some(isUp)) notes.unshift('No access point is online, so the site has no Wi-Fi.');
  if (isWhole && !gateway && !wan.gw_mac) notes.push("This site has no UniFi gateway; the uptime is the controller's.");
  return {
    hostname: text(wan.gw_name) ?? text(gateway?.name) ?? text(sysinfo.name) ?? text(sysinfo.hostname),
    model: text(gateway?.model) ?? text(sysinfo.ubnt_device_type),
    version: text(sysinfo.version) ?? 'unknown',
    uptimeSeconds: numeric(load.uptime) ?? numeric(gateway ? gateway.uptime : wan.gw_mac ? undefined : sysinfo.uptime),
    cpu: numeric(load.cpu),
    memory: numeric(load.mem),
    wan: wansOf(gateway, wan, internet),
    updates: updatesOf(sysinfo, devices, isWhole),
    offline: offline.length > 0 ? offline : undefined,
    notes,
  };
}
