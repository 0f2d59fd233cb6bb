import { GatewayError } from '../../../../model/errors.ts';
import { actionMeaning } from '../../../../model/meanings.ts';
import type { Fields } from '../../../../model/values.ts';
import {
  findByMac,
  findDevice,
  isGateway,
  labelOf,
  ONLINE,
  readSubsystem,
  requireGateway,
  requireRow,
} from '../../api/inventory.ts';
import { invalid } from '../../catalogue/coerce.ts';
import { numeric, pick, record, records, text } from '../../json.ts';
import { conflict, type Planning } from '../planning.ts';
import { type Command, type Shorthand, waitFor } from './action.ts';

const MINUTE_MS = 60_000;
const CLOCK_SLACK_S = 2;
// A device hears of a command, and tells its state, only when it next reports.
const REACTION_MS = 3 * MINUTE_MS;

async function onlineDevice(args: Fields, { site, call }: Planning): Promise<Fields> {
  const typed = text(args.device) ?? '';
  const device =
    (await findDevice(site, typed, call)) ??
    requireRow(await site.list('classic', 'stat/device', call), typed, 'device');
  if (device.state === 0) throw conflict(`${labelOf(device)} is offline, so it cannot be told to do anything.`);
  return device;
}

function devmgr(cmd: string): Command['send'] {
  return async ({ device, port }, site, call) => {
    await site.command('devmgr', { cmd, mac: device, port_idx: port }, call);
    return undefined;
  };
}

export const reboot: Command = {
  async prepare(args, plan) {
    const device = await onlineDevice(args, plan);
    const traits = {
      means: [actionMeaning('interrupt', `Restart ${labelOf(device)}, cutting off all behind it`)],
      transient: true,
      timeoutMs: 10 * MINUTE_MS,
    };
    return { args: { device: device.mac }, traits };
  },
  send: devmgr('restart'),
  async confirm({ device }, { at }, site, call) {
    if (at === undefined) return 'unknown';
    return waitFor(async (fresh) => {
      const now = await findByMac(site, 'device', text(device) ?? '', fresh);
      if (now?.state !== ONLINE) return undefined;
      const elapsedMs = Date.now() - at;
      if ((numeric(now.uptime) ?? Infinity) <= elapsedMs / 1000 + CLOCK_SLACK_S) return 'done';
      return elapsedMs > REACTION_MS ? 'not_done' : undefined;
    }, call);
  },
};

function hasOffer({ upgradable, adopted }: Fields): boolean {
  return Boolean(upgradable) && adopted !== false;
}

async function notesOnOffline({ site, call }: Planning): Promise<string[] | undefined> {
  const missed = (await site.list('classic', 'stat/device', call)).filter((one) => hasOffer(one) && one.state === 0);
  return missed.length > 0 ? [`Offline, and so not upgraded: ${missed.map(labelOf).join(', ')}.`] : undefined;
}

/** How many devices lie between it and the top of its site. */
function depthOf(device: Fields, byMac: ReadonlyMap<unknown, Fields>): number {
  const path = new Set<Fields>();
  for (let at: Fields | undefined = device; at && !path.has(at);) {
    path.add(at);
    at = byMac.get(record(at.uplink).uplink_mac ?? record(at.last_uplink).uplink_mac);
  }
  return path.size;
}

/** Each device that has an offer, before whatever feeds it: a restart cuts off all that hangs behind. */
export const upgradeAll: Shorthand = async ({ version }, { site, call }) => {
  if (version !== undefined) throw invalid('version needs a device, since each model has versions of its own.');
  const devices = await site.list('classic', 'stat/device', call);
  const byMac = new Map(devices.map((device) => [device.mac, device]));
  const tier = (device: Fields): number => (isGateway(device) ? 2 : Number(device.type !== 'uap'));
  const offered = devices.filter(hasOffer);
  const online = offered.filter(({ state }) => state !== 0);
  // Where only offline ones are left, they are refused by name, since "unchanged" would pass for up to date.
  return (online.length > 0 ? online : offered)
    .sort((a, b) => tier(a) - tier(b) || depthOf(b, byMac) - depthOf(a, byMac))
    .map(({ mac }) => ({ op: 'action', action: 'firmware.upgrade', args: { device: mac } }));
};

export const upgrade: Command = {
  async prepare(args, plan) {
    const device = await onlineDevice(args, plan);
    const offered = device.upgradable ? text(device.upgrade_to_firmware) : undefined;
    const version = text(args.version) ?? offered ?? text(device.version);
    if (version !== offered && version !== device.version) {
      throw invalid(
        `${labelOf(device)} runs ${text(device.version)}, and the controller offers ${offered ?? 'nothing newer'}.`,
      );
    }
    const means = [actionMeaning('install', `Install firmware on ${labelOf(device)} and restart it`)];
    const notes = await notesOnOffline(plan);
    const traits = {
      means,
      irreversible: 'the API cannot go back to older firmware',
      timeoutMs: 20 * MINUTE_MS,
      notes,
    };
    return { args: { device: device.mac, version }, traits, unchanged: version === device.version };
  },
  send: devmgr('upgrade'),
  confirm({ device, version }, { at = Date.now() }, site, call) {
    let wasAway = false;
    return waitFor(async (fresh) => {
      const now = await findByMac(site, 'device', text(device) ?? '', fresh);
      if (now?.state === ONLINE && now.version === version) return 'done';
      if (now?.state === ONLINE && (wasAway || Date.now() - at > REACTION_MS)) return 'not_done';
      wasAway ||= now?.state !== ONLINE;
      return undefined;
    }, call);
  },
};

export const locate: Command = {
  async prepare({ enabled, ...args }, plan) {
    const device = await onlineDevice(args, plan);
    const { mac, locating } = device;
    const means = [actionMeaning('locate', `${enabled ? 'Blink' : 'Stop blinking'} the light of ${labelOf(device)}`)];
    const undo = { op: 'action', action: 'network.device.locate', args: { device: mac, enabled: !enabled } } as const;
    return {
      args: { device: mac, enabled },
      traits: { means, undo, repeatable: true },
      unchanged: Boolean(locating) === enabled,
    };
  },
  send: (args, site, call) => devmgr(args.enabled ? 'set-locate' : 'unset-locate')(args, site, call),
  async confirm({ device, enabled }, _attempt, site, call) {
    const now = await findByMac(site, 'device', text(device) ?? '', call);
    return Boolean(now?.locating) === enabled ? 'done' : 'not_done';
  },
};

/** The wired clients and the devices that hang on a port. */
async function fedBy({ mac }: Fields, { port_idx }: Fields, { site, call }: Planning): Promise<Fields[]> {
  const [stations, devices] = await Promise.all([
    site.list('classic', 'stat/sta', call),
    site.list('classic', 'stat/device', call),
  ]);
  const isHere = (other: Fields[string], port: Fields[string]): boolean =>
    other === mac && numeric(port) === numeric(port_idx);
  return [
    ...stations.filter(({ is_wired, sw_mac, sw_port }) => is_wired && isHere(sw_mac, sw_port)),
    ...devices.filter(({ uplink }) => isHere(record(uplink).uplink_mac, record(uplink).uplink_remote_port)),
  ];
}

export const powerCycle: Command = {
  async prepare(args, plan) {
    const device = await onlineDevice(args, plan);
    const where = `port ${text(args.port)} of ${labelOf(device)}`;
    const port = records(device.port_table).find((row) => numeric(row.port_idx) === args.port);
    if (!port) throw new GatewayError('not_found', `there is no ${where}.`);
    if (!port.port_poe || port.poe_mode === 'off') throw invalid(`${where} supplies no PoE power.`);
    const fed = await fedBy(device, port, plan);
    // Several hosts on a port mean a switch or an access point of another make, and none may mean a silent one.
    const [client] = fed.length === 1 && !port.is_uplink ? fed : [];
    const meaning = client
      ? actionMeaning('power_cycle', `Power-cycle ${labelOf(client)} on ${where}`, [text(client.mac) ?? ''])
      : actionMeaning('interrupt', `Power-cycle ${where}, which does not feed exactly one known client`);
    return { args: { ...args, device: device.mac }, traits: { means: [meaning], transient: true } };
  },
  send: devmgr('power-cycle'),
};

export const reconnect: Command = {
  async prepare({ mac }, { site, call }) {
    const station = await findByMac(site, 'sta', text(mac) ?? '', call);
    if (!station) throw new GatewayError('not_found', `${text(mac)} is not connected.`);
    if (station.is_wired) throw invalid(`${labelOf(station)} is wired; only a Wi-Fi client can be made to reconnect.`);
    return {
      traits: {
        means: [actionMeaning('disconnect', `Reconnect ${labelOf(station)}`, [text(mac) ?? ''])],
        transient: true,
      },
    };
  },
  async send({ mac }, site, call) {
    await site.command('stamgr', { cmd: 'kick-sta', mac }, call);
    return undefined;
  },
};

export const speedtest: Command = {
  async prepare(_args, { site, call }) {
    await requireGateway(site, 'A speed test', call);
    return {
      traits: { means: [actionMeaning('check', 'Run a speed test')], transient: true, timeoutMs: 3 * MINUTE_MS },
    };
  },
  async send(_args, site, call) {
    const previous = (await readSubsystem(site, 'www', call)).speedtest_lastrun;
    await site.command('devmgr', { cmd: 'speedtest' }, call);
    const result = await waitFor(async (fresh) => {
      const internet = await readSubsystem(site, 'www', fresh);
      const hasEnded = internet.speedtest_lastrun !== previous && internet.speedtest_status !== 'Running';
      return hasEnded ? pick(internet, ['speedtest_status', 'xput_down', 'xput_up', 'speedtest_ping']) : undefined;
    }, call);
    if (/error|fail/i.test(text(result.speedtest_status) ?? ''))
      throw new GatewayError('device_error', 'the speed test failed on the gateway. See diagnose for the WAN.');
    return result;
  },
  confirm: async (_args, { answered }) => (answered ? 'done' : 'unknown'),
};
