import type { Router } from '../device/router.ts';
import type { Values } from '../device/table.ts';
import type { Release } from '../release.ts';
import { failure } from '../script/errors.ts';
import { isoDate, oldDate, shortDuration, timeOfDay } from '../script/time.ts';
import { type MenuSpec, type MenuSpecs, pairs, words } from './spec.ts';
import * as t from './types.ts';

const SCRIPT_POLICY = 'ftp,reboot,read,write,policy,test,password,sniff,sensitive,romon';
/** Larger files show no `contents`. */
const LARGEST_SHOWN_FILE = 4095;

const MODE_FEATURES = words(`scheduler fetch email sniffer socks pptp l2tp bandwidth-test romon proxy hotspot smb
  ipsec zerotier container traffic-gen flagged`);

const scriptPolicy = t.listOf(t.oneOf(SCRIPT_POLICY.split(',')));

function resource(router: Router): Values {
  return {
    uptime: shortDuration(Math.floor((router.clock.now() - router.bootedAt) / 1000) * 1000),
    version: `${router.release.version} (${router.release.since('7.1') ? 'stable' : 'long-term'})`,
    'board-name': router.board.model,
  };
}

/** Older versions leave out this year and today's date. */
function logTime({ release, clock }: Router, stamp: string): string {
  const today = isoDate(clock.now());
  if (release.since('7.17')) return stamp;
  if (stamp.startsWith(today)) return stamp.slice(today.length + 1);
  const thisYear = stamp.startsWith(today.slice(0, 4));
  if (release.since('7.10')) return thisYear ? stamp.slice('2026-'.length) : stamp;
  return thisYear ? oldDate(stamp).replace(/\/\d{4}/, '') : oldDate(stamp);
}

const scheduler: MenuSpec = {
  types: { 'start-date': t.date, 'start-time': t.orWord(t.clockTime, 'startup'), policy: scriptPolicy },
  defaults: pairs(`interval=0s on-event= policy=${SCRIPT_POLICY} run-count=0`),
  duplicate: 'item with this name already exists',
  summary: 'name start-date start-time interval on-event run-count',
  prepare(values, router, previous) {
    const mode = router.deviceMode;
    if (!previous && mode.flagged === 'yes') {
      throw failure(
        'configuration flagged, check all router configuration for unauthorized changes and update device-mode',
      );
    }
    if (!previous && mode.scheduler === 'no' && router.quirks.forbiddenScheduler === 'refused') {
      throw failure('not allowed by device-mode');
    }
    values['start-time'] ??= timeOfDay(router.clock.now());
    if (values['start-time'] !== 'startup') values['start-date'] ??= router.date();
  },
  live({ id }, router): Values {
    if (router.deviceMode.scheduler === 'no') return { '.about': 'inactivated, not allowed by device-mode' };
    const due = router.scheduler.nextRun(id);
    return due === undefined ? {} : { 'next-run': router.stamp(due) };
  },
};

export function systemSpecs(release: Release): MenuSpecs {
  return {
    'system/identity': { defaults: { name: 'MikroTik' } },
    'system/clock': {
      types: { date: t.date, time: t.clockTime, 'dst-active': t.bool, 'time-zone-name': t.plainText },
      defaults: pairs('time-zone-autodetect=yes time-zone-name=UTC gmt-offset=+00:00 dst-active=no'),
      live: (_row, router) => ({ date: router.date(), time: timeOfDay(router.clock.now()) }),
    },
    'system/resource': {
      defaults: {
        ...pairs(`uptime= version= build-time= factory-software=6.44.6 free-memory=453402624 total-memory=536870912
          cpu=ARM cpu-count=2 cpu-frequency=800 cpu-load=2 free-hdd-space=108838912 total-hdd-space=134217728
          write-sect-since-reboot=1544 write-sect-total=669893 bad-blocks=0 architecture-name=arm board-name=
          platform=MikroTik`),
        'build-time': release.since('7.12') ? '2026-06-26 11:42:37' : 'Jun/26/2026 11:42:37',
      },
      live: (_row, router) => resource(router),
    },
    'system/health': {
      types: { value: t.untyped },
      defaults: pairs('voltage=24.1 temperature=41'),
      summary: 'name value type',
      volatile: true,
      derive: () => [pairs('name=voltage value=24.1 type=V'), pairs('name=temperature value=41 type=C')],
    },
    'system/routerboard': {
      types: { routerboard: t.bool },
      live: (_row, { board, release: running }) => ({
        ...pairs(`routerboard=yes serial-number=${board.serial} firmware-type=ipq4000L factory-firmware=6.44.6`),
        model: board.model,
        'current-firmware': board.firmware,
        'upgrade-firmware': running.version,
      }),
    },
    'system/package': {
      summary: 'name version build-time',
      volatile: true,
      derive: (router) => [
        { name: release.since('7.1') ? 'routeros' : 'routeros-arm', version: router.release.version },
      ],
    },
    'system/package/update': {
      types: { channel: t.oneOf('stable long-term testing development') },
      defaults: { channel: release.since('7.1') ? 'stable' : 'long-term' },
      live: (_row, router) => ({ 'installed-version': router.release.version, ...router.board.update }),
    },
    'system/device-mode': {
      types: Object.fromEntries(MODE_FEATURES.map((feature) => [feature, t.bool])),
      live: (_row, router) => router.deviceMode,
    },
    'system/history': { summary: 'action by policy time', volatile: true },
    'system/logging': {
      types: { topics: t.listOf(t.plainText), action: t.plainText },
      defaults: pairs('action=memory prefix='),
      builtIn: ['info', 'error', 'warning', 'critical'].map((topics) => ({ topics, default: 'yes' })),
    },
    'system/logging/action': {
      builtIn: ['memory', 'disk', 'echo', 'remote'].map((name) => ({
        ...pairs(`name=${name} target=${name} default=yes`),
        ...(name === 'remote' && pairs('remote=0.0.0.0 remote-port=514')),
      })),
    },
    'tool/netwatch': {
      types: { host: t.plainText },
      live: ({ values }, { line }): Values =>
        values.type === 'icmp'
          ? pairs(`status=${line.lossPercent < 85 ? 'up' : 'down'} sent-count=100 loss-count=${line.lossPercent}
              rtt-avg=${line.latencyMs}ms`)
          : {},
    },
    'system/script': {
      types: { policy: scriptPolicy },
      defaults: pairs(`policy=${SCRIPT_POLICY} dont-require-permissions=no source= run-count=0`),
      duplicate: 'item with such name already exists',
    },
    'system/script/job': { volatile: true, summary: 'script owner started' },
    'system/scheduler': scheduler,
    log: {
      types: { topics: t.listOf(t.plainText), time: t.plainText },
      summary: 'time topics message',
      live: ({ values }, router) => ({ time: logTime(router, values.time ?? '') }),
      volatile: true,
    },
    file: {
      types: { type: t.text },
      required: 'name',
      duplicate: 'file already exists',
      summary: 'name type size last-modified',
      volatile: true,
      prepare(values, router) {
        values.type ??= values.name?.endsWith('.backup') ? 'backup' : values.name?.endsWith('.rsc') ? 'script' : 'file';
        values.size = String(values.contents?.length ?? 0);
        values['last-modified'] = router.stamp();
      },
      live: ({ values }): Values => (Number(values.size) > LARGEST_SHOWN_FILE ? { contents: '' } : {}),
    },
  };
}
