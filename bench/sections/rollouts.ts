import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { simulators } from '../../src/simulators/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { cost, printTable, repeat, type Row } from '../harness/figures.ts';
import { type Launch, type Running, withServer } from '../harness/server.ts';
import { type Bench, gateway } from '../harness/subjects.ts';
import { cpuMs, memoryMb } from '../harness/usage.ts';
import { tokensIn } from './tokens.ts';

/** Fewer give a quick trial. */
const SITES = Number(process.env.ROLLOUT_SITES ?? 200);
const LATENCY_MS = 50;
const BUDGET = Math.ceil(SITES / 40);
/** One site in so many refuses a write in mid-change. */
const FAULTY_EVERY = 10;
const POLL_MS = 15_000;

const BASELINE = [
  ['network', { name: 'Visitors', vlan: 77, subnet: '10.250.77.0/24', isolated: true }],
  ['dns_record', { name: 'kiosk.internal', type: 'A', value: '10.250.77.9' }],
  ['domain_block', { domain: 'wombat.example' }],
] as const;
/** What each object leaves in a simulator's own state. */
const MARKS = ['10.250.77.1', 'kiosk', 'wombat.example'];

interface Answer {
  id: string;
  status: string;
  counts: Record<string, number>;
}

async function withSites<Result>(
  bench: Bench,
  latencyMs: number,
  work: (sites: Simulator[], launch: Launch) => Promise<Result>,
): Promise<Result> {
  const { vendors } = bench;
  const sites = await repeat<Simulator>(SITES, (index) =>
    simulators[vendors[index % vendors.length] ?? 'routeros']({ latencyMs, site: 1 + index }),
  );
  try {
    const entries = sites.map(({ entry }, index) => [
      `site${index}`,
      { ...entry, writable: true, tags: ['fleet'], timeout: '5m' },
    ]);
    const launch = await gateway(bench, Object.fromEntries(entries) as object);
    return await work(sites, launch);
  } finally {
    await Promise.all(sites.map((site) => site.close()));
  }
}

async function ask(server: Running, tool: string, args: Record<string, unknown>): Promise<Answer & { tokens: number }> {
  const result = await server.call({ tool, args });
  return { ...(result.structuredContent as unknown as Answer), tokens: tokensIn(result) };
}

/** A site that is left out would make it faster. */
async function planBaseline(server: Running): Promise<Answer & { tokens: number }> {
  const operations = BASELINE.map(([kind, fields]) => ({ op: 'ensure', resource: `site.${kind}`, fields }));
  const plan = await ask(server, 'change_resources', { controller: 'tag:fleet', operations, dry_run: true });
  if (plan.counts.planned !== SITES) throw new Error(`not every site was planned: ${JSON.stringify(plan)}`);
  return plan;
}

async function planning(sites: Simulator[], launch: Launch): Promise<Row> {
  return withServer(launch, async (server) => {
    const before = cpuMs(process.pid);
    let tokens = 0;
    const { ms, cpu } = await cost(server.pid, async () => ({ tokens } = await planBaseline(server)));
    return {
      Sites: sites.length,
      ms,
      "Gateway's CPU ms": cpu,
      "Simulators' CPU ms": cpuMs(process.pid) - before,
      'Peak MB': memoryMb(server.pid).peak,
      'Answer, tokens': tokens,
    };
  });
}

async function atRest(server: Running, id: string): Promise<Answer> {
  for (; ; await sleep(POLL_MS)) {
    const answer = await ask(server, 'list_changes', { id });
    if (answer.status !== 'running') return answer;
  }
}

/** Judged by the simulators' own state. */
function census(sites: readonly Simulator[], before: readonly unknown[]): Row {
  const states = sites.map((site, index) => {
    const now = site.snapshot();
    if (isDeepStrictEqual(now, before[index])) return 'before';
    const text = JSON.stringify(now);
    return MARKS.every((mark) => text.includes(mark)) ? 'after' : 'between';
  });
  const count = (state: string): number => states.filter((one) => one === state).length;
  return { 'Fully before': count('before'), 'Fully after': count('after'), 'In between': count('between') };
}

async function underFaults(sites: Simulator[], launch: Launch): Promise<Row[]> {
  const before = sites.map((site) => site.snapshot());
  const struck = new Set<Simulator>();
  for (const site of sites.filter((_, index) => index % FAULTY_EVERY === FAULTY_EVERY - 1))
    site.faults.inject({ kind: 'error', on: 'write', skip: 2, onStrike: () => struck.add(site) });
  const stage = (Stage: string, { status }: Answer): Row => ({
    Stage,
    Status: status,
    'Faulty sites tried': struck.size,
    ...census(sites, before),
  });
  const { id, stopped } = await withServer(launch, async (victim) => {
    const plan = await planBaseline(victim);
    await ask(victim, 'apply_change', { id: plan.id, wait: '1s', max_failures: BUDGET });
    const atBudget = stage(`a budget of ${BUDGET}`, await atRest(victim, plan.id));
    for (const site of sites) site.faults.clear();
    await new Promise<void>((resolve) => {
      const onStrike = (): void => resolve(void process.kill(victim.pid, 'SIGKILL'));
      sites.at(-SITES / FAULTY_EVERY)?.faults.inject({ kind: 'hang_after', on: 'write', skip: 2, onStrike });
      ask(victim, 'apply_change', { id: plan.id, action: 'resume' }).catch(() => undefined);
    });
    return { id: plan.id, stopped: atBudget };
  });
  const dead = stage('resumed, then kill -9', { id, status: '', counts: {} });
  return withServer(launch, async (server) => [stopped, dead, stage('restarted', await atRest(server, id))]);
}

export async function rolloutPlan(bench: Bench): Promise<void> {
  printTable(`Planning a baseline, at ${LATENCY_MS} ms a request`, [await withSites(bench, LATENCY_MS, planning)]);
}

export async function rolloutFaults(bench: Bench): Promise<void> {
  printTable(`A baseline on ${SITES} sites, of which every tenth fails`, await withSites(bench, 0, underFaults));
}
