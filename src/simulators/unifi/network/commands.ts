import { fieldsOf, nowSeconds, pick, rowsOf, textOf, textsOf, type Doc, type Fields } from '../json.ts';
import { refuse } from '../routing.ts';
import { FORMATS } from '../state/addresses.ts';
import { logEvent } from '../state/log.ts';
import { modelOf } from '../state/models.ts';
import type { Site, Station } from '../state/site.ts';
import { create, remove, update } from '../state/writes.ts';
import { speedtestStatus } from '../views/devices.ts';

/** Carries out a command, and gives the rows of its answer, if it has any. */
type Command = (site: Site, args: Fields) => Fields[] | void;

function macOf(args: Fields): string {
  return textOf(args.mac).toLowerCase();
}

function deviceOf(site: Site, args: Fields): Doc {
  return site.findBy('device', 'mac', macOf(args)) ?? refuse('UnknownDevice');
}

function onlineDeviceOf(site: Site, args: Fields): Doc {
  const device = deviceOf(site, args);
  return [1, 5].includes(site.status(device).state) ? device : refuse('InvalidTarget', 'The device is not online');
}

function stationOf(site: Site, args: Fields): Station {
  return site.stations.get(macOf(args)) ?? refuse('UnknownStation');
}

function reboot(site: Site, device: Doc, state: number, finish: () => void): void {
  const status = site.status(device);
  site.occupy(device, state, site.platform.quirks.busyMs, () => {
    status.bootedAt = nowSeconds();
    if (device.mac === site.gateway?.mac)
      for (const key of ['wan', ...site.localNetworks().map(({ _id }) => _id)]) site.meters.reset(key);
    for (const [mac, station] of site.stations) {
      if (station.uplink !== device.mac) continue;
      station.connectedAt = nowSeconds();
      site.meters.reset(mac);
    }
    finish();
  });
}

export function runSpeedtest(site: Site, time: number): void {
  const run = site.speedtests.length;
  const result = { xput_download: 912 - run * 7, xput_upload: 94 + run, latency: site.wan.latencyMs };
  site.speedtests.push({ _id: site.platform.objectId(), time, ...result });
}

export function addVouchers(site: Site, args: Fields): Doc[] {
  const count = Number(args.n ?? 1);
  if (!(count >= 1 && count <= 1000 && Number(args.expire) > 0)) refuse('InvalidArgs');
  const quota = Number(args.quota ?? 1);
  return Array.from({ length: count }, () =>
    site.insert('voucher', {
      site_id: site.id,
      code: site.platform.secret(`voucher ${site.platform.objectId()}`, 'digits'),
      create_time: nowSeconds(),
      duration: Number(args.expire),
      note: args.note,
      quota,
      used: 0,
      status: quota === 1 ? 'VALID_ONE' : 'VALID_MULTI',
      for_hotspot: false,
      qos_overwrite: Boolean(args.up ?? args.down ?? args.bytes),
      qos_rate_max_up: args.up,
      qos_rate_max_down: args.down,
      qos_usage_quota: args.bytes,
    }),
  );
}

/** Blocking an unknown address makes a record for it. */
function setBlocked(site: Site, args: Fields, blocked: boolean): Fields[] {
  if (!FORMATS.mac?.(macOf(args))) refuse('InvalidTarget');
  const user = site.findBy('user', 'mac', macOf(args));
  return [user ? update(site, 'user', user, { blocked }).answer : create(site, 'user', { mac: macOf(args), blocked })];
}

const DEVICE_COMMANDS: Record<string, Command> = {
  restart(site, args) {
    const device = onlineDeviceOf(site, args);
    reboot(site, device, 0, () => logEvent(site, 'DEVICE_RESTARTED', { DEVICE: device }));
  },
  upgrade(site, args) {
    const device = onlineDeviceOf(site, args);
    reboot(site, device, 4, () => {
      device.version = modelOf(device).firmware;
      logEvent(site, 'DEVICE_UPDATED', { DEVICE: device, VERSION: modelOf(device).firmware });
    });
  },
  'force-provision': (site, args) => site.occupy(onlineDeviceOf(site, args), 5, site.platform.quirks.provisionMs),
  'set-locate'(site, args) {
    site.status(onlineDeviceOf(site, args)).locating = true;
  },
  'unset-locate'(site, args) {
    site.status(deviceOf(site, args)).locating = false;
  },
  'power-cycle'(site, args) {
    const device = onlineDeviceOf(site, args);
    const port = Number(args.port_idx);
    const override = rowsOf(device.port_overrides).find(({ port_idx }) => Number(port_idx) === port);
    if (!(port >= 1 && port <= modelOf(device).poePorts) || override?.poe_mode === 'off') refuse('InvalidTargetPort');
    for (const powered of site.all('device')) {
      const { uplink_mac, uplink_remote_port } = fieldsOf(powered.last_uplink);
      if (uplink_mac !== device.mac || uplink_remote_port !== port) continue;
      reboot(site, powered, 0, () => logEvent(site, 'DEVICE_RESTARTED', { DEVICE: powered }));
    }
  },
  speedtest(site) {
    if (!site.gateway) refuse('UnknownDevice');
    runSpeedtest(site, Date.now() + site.platform.quirks.busyMs);
  },
  'speedtest-status': (site) => [speedtestStatus(site)],
};

const CLIENT_COMMANDS: Record<string, Command> = {
  'block-sta': (site, args) => setBlocked(site, args, true),
  'unblock-sta': (site, args) => setBlocked(site, args, false),
  'kick-sta'(site, args) {
    const station = stationOf(site, args);
    station.connectedAt = nowSeconds();
    if (station.user.use_fixedip) station.ip = textOf(station.user.fixed_ip);
    logEvent(site, 'CLIENT_DISCONNECTED', { CLIENT: station.user });
  },
  'forget-sta'(site, args) {
    if (!Array.isArray(args.macs)) refuse('InvalidArgs');
    // Only this command minds the letter case of an address.
    const users = textsOf(args.macs).flatMap((mac) => site.findBy('user', 'mac', mac) ?? []);
    for (const user of users) {
      remove(site, 'user', user);
      // A client that is still there is seen again at once, as a stranger.
      const station = site.stations.get(textOf(user.mac));
      const observed = pick(user, ['site_id', 'mac', 'hostname', 'oui', 'is_wired', 'last_ip', 'last_seen']);
      if (station) station.user = site.insert('user', { ...observed, first_seen: nowSeconds() });
    }
    return users;
  },
  'authorize-guest'(site, args) {
    stationOf(site, args).authorizedUntil = nowSeconds() + Number(args.minutes ?? 480) * 60;
  },
  'unauthorize-guest'(site, args) {
    delete stationOf(site, args).authorizedUntil;
  },
};

const HOTSPOT_COMMANDS: Record<string, Command> = {
  // The answer names only the time, by which `stat/voucher` finds the new codes.
  'create-voucher': (site, args) => [{ create_time: addVouchers(site, args)[0]?.create_time }],
  'delete-voucher': (site, args) => remove(site, 'voucher', site.find('voucher', args._id) ?? refuse('IdInvalid')),
};

const BACKUP_COMMANDS: Record<string, Command> = {
  backup(site) {
    const { version } = site.platform;
    site.backups.push({ filename: `${version}.unf`, version, time: Date.now(), format: 'bson' });
    return [{ url: `/dl/backup/${version}.unf` }];
  },
  'list-backups': (site) => site.backups,
};

const MANAGERS: Record<string, Record<string, Command>> = {
  devmgr: DEVICE_COMMANDS,
  stamgr: CLIENT_COMMANDS,
  hotspot: HOTSPOT_COMMANDS,
  backup: BACKUP_COMMANDS,
};

function adminRows(site: Site): Fields[] {
  const visit = { last_site_name: site.identity.name, last_login_timestamp: Date.now(), last_login_ip: '127.0.0.1' };
  return site.all('admin').map((admin) => ({ ...admin, ...visit }));
}

/** An unknown command is acknowledged like any other, and does nothing. */
export function runCommand(site: Site, manager: string, args: Fields): Fields[] {
  if (manager === 'sitemgr' && args.cmd === 'get-admins') return adminRows(site);
  const command = (MANAGERS[manager] ?? refuse('Invalid'))[textOf(args.cmd)];
  if (!command || site.platform.ignoresWrite) return [];
  const rows = command(site, args) ?? [];
  site.commands.push(args);
  return rows;
}
