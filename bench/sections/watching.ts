import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { deviceOf } from '../../src/changes/plan.ts';
import { openRuntime } from '../../src/cli/runtime.ts';
import type { Controller } from '../../src/model/controller.ts';
import { simulators } from '../../src/simulators/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import { HistoryRows } from '../../src/store/history-rows.ts';
import type { Store } from '../../src/store/store.ts';
import { DeviceLog } from '../../src/watch/history/device-log.ts';
import { DAY_MS, MINUTE_MS, TIERS } from '../../src/watch/history/totals.ts';
import { relay } from '../harness/devices.ts';
import { cost, elapsedMs, medians, percentile, printTable, repeat, type Row } from '../harness/figures.ts';
import { type Launch, type Running, withServer } from '../harness/server.ts';
import { type Bench, gateway } from '../harness/subjects.ts';
import { cpuMs, memoryMb } from '../harness/usage.ts';
import { tokensIn } from './tokens.ts';

const CROWD = 500;
const LATENCY_MS = 50;
const WARM_UP_MS = 70_000;
const WINDOW_MS = 2 * MINUTE_MS;
const CALLERS = 4;
const SITES = 50;
const CLIENTS = 100;
const EVENTS_A_DAY = 5;

/** Calls both gateways in turn, so that whatever else the machine does costs them alike. */
async function latencies(servers: readonly Running[], forMs: number): Promise<number[][]> {
  const samples = servers.map((): number[] => []);
  const end = performance.now() + forMs;
  const caller = async (index: number): Promise<void> => {
    const call = { tool: 'get_status', args: { controller: `site${index}` } };
    while (performance.now() < end) {
      for (const [which, server] of servers.entries()) samples[which]?.push(await elapsedMs(() => server.call(call)));
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, (_, index) => caller(index)));
  return samples;
}

/** In a gateway's first hour, which also takes each device's first backup and audit. */
export async function watching(bench: Bench): Promise<void> {
  const devices = await Promise.all(bench.vendors.map((vendor) => simulators[vendor]({ latencyMs: LATENCY_MS })));
  const relays = await repeat(CROWD, (index) => relay(devices[index % devices.length] as Simulator));
  const controllers = Object.fromEntries(relays.map(({ entry }, index) => [`site${index}`, entry]));
  const measure = async (watched: Running, plain: Running): Promise<void> => {
    await sleep(WARM_UP_MS);
    const [cpuBefore, before] = [cpuMs(watched.pid), devices.map(({ traffic }) => traffic.requests)];
    const ms = await elapsedMs(() => sleep(WINDOW_MS));
    const perMinute = devices.map(({ traffic }, index): [string, number] => [
      `Requests a minute, ${bench.vendors[index]}`,
      ((traffic.requests - (before[index] ?? 0)) * devices.length * MINUTE_MS) / CROWD / ms,
    ]);
    const { now, peak } = memoryMb(watched.pid);
    const share = (100 * (cpuMs(watched.pid) - cpuBefore)) / ms;
    printTable(`Watching ${CROWD} controllers`, [
      { '% of a core': share, MB: now, 'Peak MB': peak, ...Object.fromEntries(perMinute) },
    ]);

    await latencies([watched, plain], WINDOW_MS / 8);
    const samples = await latencies([watched, plain], WINDOW_MS / 2);
    const rows = samples.map((all, index) => ({
      Watching: index ? 'no' : 'yes',
      Calls: all.length,
      p50: percentile(all, 0.5),
      p99: percentile(all, 0.99),
    }));
    printTable(`get_status meanwhile, in ms at ${LATENCY_MS} ms a request`, rows);
  };
  try {
    await withServer(await gateway(bench, controllers, 'http', {}), async (watched) =>
      withServer(await gateway(bench, controllers), (plain) => measure(watched, plain)),
    );
  } finally {
    await Promise.all([...relays, ...devices].map((each) => each.close()));
  }
}

/** Writes the rows that a year of polls leaves once it has been rolled up. */
async function fillYear(store: Store, controller: Controller, site: number): Promise<void> {
  const log = new DeviceLog(deviceOf(controller), controller);
  const { links, clients: byClient } = log.meters;
  const { clients, networks } = sampleSite(site, CLIENTS);
  const now = Date.now();
  const bytes = (ms: number): [number, number] => [Math.random() * ms * 100, Math.random() * ms * 10];
  for (let at = now - 365 * DAY_MS; at < now;) {
    const { spanMs } = TIERS.find(({ keptMs }) => now - at < keptMs) ?? TIERS[2];
    at = Math.min(at + spanMs, now);
    for (const meter of [links, byClient]) meter.moveTo(at, Infinity);
    links.add('controller', '', spanMs, 0, 0);
    links.add('wan', 'WAN', spanMs, 0, 0);
    links.add('uplink', 'WAN', ...bytes(spanMs * CLIENTS), spanMs);
    for (const { name } of networks) links.add('network', name, ...bytes(spanMs * 30), spanMs);
    for (const { mac } of clients) byClient.add('client', `1:bench ${mac}`, ...bytes(spanMs), 0);
    byClient.add('metered', '1:bench', spanMs, 0);
  }
  for (let index = 0; index < 365 * EVENTS_A_DAY; index++) {
    const { name, mac, ip } = clients[index % CLIENTS] ?? {};
    log.raise({
      at: now - Math.round((index * DAY_MS) / EVENTS_A_DAY),
      event: 'new_client',
      subject: name,
      mac,
      ip,
      hosts: [name ?? ''],
    });
  }
  log.set('clients', {
    at: now,
    traffic: [],
    records: clients.map(({ mac, name, ip }) => ({ mac, name, ip, firstSeen: 0 })),
  });
  await store.transaction((db) => new HistoryRows(store).save(db, [log.takeUnsaved() ?? []].flat()));
}

async function fillStore({ env, cwd }: Launch): Promise<number> {
  const runtime = openRuntime({ mode: 'command', env: { ...env, GATEWARDEN_LOG_LEVEL: 'error' }, cwd });
  for (const [index, controller] of runtime.fleet.controllers.entries())
    await fillYear(await runtime.store(), controller, index + 1);
  await runtime.close();
  const { stateDir } = runtime.settings;
  return readdirSync(stateDir).reduce((sum, name) => sum + statSync(join(stateDir, name)).size, 0) / 1e6;
}

export async function history(bench: Bench): Promise<void> {
  const device = await simulators.unifi({});
  const relays = await repeat(SITES, () => relay(device));
  try {
    const launch = await gateway(bench, Object.fromEntries(relays.map(({ entry }, index) => [`site${index}`, entry])));
    const megabytes = await fillStore(launch);
    const questions = ['site0', '*'].flatMap((controller) =>
      [{ what: 'events' }, { what: 'events', query: 'laptop' }, { what: 'usage' }, { what: 'uptime' }].map((args) => ({
        controller,
        ...args,
      })),
    );
    const rows = await withServer(launch, (server) =>
      repeat(questions.length, async (index): Promise<Row> => {
        const call = { tool: 'get_history', args: { ...questions[index], since: '365d' } };
        const tokens = tokensIn(await server.call(call));
        const { ms, cpu } = medians(await repeat(bench.runs + 2, () => cost(server.pid, () => server.call(call))));
        return { Question: Object.values(questions[index] ?? {}).join(' '), ms, 'CPU ms': cpu, Tokens: tokens };
      }),
    );
    printTable(`A year of ${SITES} sites with ${CLIENTS} clients each, in ${Math.round(megabytes)} MB`, rows);
  } finally {
    await Promise.all([...relays, device].map((each) => each.close()));
  }
}
