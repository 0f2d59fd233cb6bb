import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import type { Caller } from '../../src/model/caller.ts';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { runCli, spawnGateway } from '../support/cli.ts';
import { ALLOW_ALL, mcpCaller, startGateway, TOKENS, writeConfig } from '../support/gateway.ts';
import { addName, APPROVER, failure, holds, QUICK, quickDirectory, startSite, VENDORS } from './site.ts';

const WRITER: Caller = { ...APPROVER, name: 'writer', role: 'write' };
const SOON = { timeout: 60_000, interval: 100 };
const DOWN = { kind: 'drop_before', times: Infinity } as const;
const REFUSES = {
  kind: 'error',
  on: 'write',
  match: /dnsbl|blocklist|dns.static|dns|polic|filter/,
  times: Infinity,
} as const;
const BLOCK = { controller: 'tag:home', domains: ['wombat.example'] };
const ASKS = { policy: [{ effect: 'approve' }] };

/** Routers alone unless `mixed`, since they are the quickest to simulate. Each is a site of its own. */
async function startDevices(size: number, mixed = false) {
  const starts = mixed ? [startOpnsense, startRouteros, startUnifi] : [startRouteros];
  const sims = await Promise.all(Array.from({ length: size }, (_, index) => starts[index % starts.length]!()));
  const directory = quickDirectory();
  const controllers = Object.fromEntries(
    sims.map((sim, index) => [`s${index}`, { ...sim.entry, writable: true, tags: ['home'] }]),
  );
  onTestFinished(async () => {
    await Promise.all(sims.map((sim) => sim.close()));
    rmSync(directory, { recursive: true, force: true });
  });
  const reached = () => sims.flatMap((sim, index) => (holds(sim, 'wombat') ? [index] : []));
  return { sims, directory, controllers, reached };
}

async function startFleet(size: number, sections: any = {}) {
  const fleet = await startDevices(size);
  const changes = { ...QUICK, wave_wait: '10ms', lease: '2s', ...sections.changes };
  const config = { controllers: fleet.controllers, policy: ALLOW_ALL, ...sections, changes };
  const start = async () => {
    const gw = await startGateway(config, { directory: fleet.directory });
    onTestFinished(() => gw.close());
    return gw;
  };
  return { ...fleet, gw: await start(), start };
}

function becomes(gw: { call(name: string, args: object): Promise<any> }, id: string, expected: object) {
  return expect.poll(() => gw.call('list_changes', { id }), SOON).toMatchObject(expected);
}

function reachedAt(site: Awaited<ReturnType<typeof startSite>>) {
  return VENDORS.filter((name) => holds(site[name], 'wombat'));
}

test('one approval covers a change on each device, a skipped one is named, and one undo takes all back', async () => {
  const site = await startSite(ASKS);
  const { ui } = site.config.controllers;
  site.gw.reconfigure({ ...site.config, controllers: { ...site.config.controllers, ui: { ...ui, writable: false } } });
  const plan = await site.gw.call('block_domains', { ...BLOCK, dry_run: true });
  expect(plan.outcomes[0]).toMatchObject({ controller: 'ui', status: 'skipped' });
  const part = plan.outcomes[1].id;
  expect(await failure(site.gw.call('apply_change', { id: part }))).toMatch(/is a part of/);
  expect((await site.gw.call('apply_change', { id: plan.id })).status).toBe('awaiting_approval');
  const approvals = await site.approvals();
  await expect(approvals.approve({ caller: APPROVER }, part)).rejects.toThrow(/waits for no decision/);
  expect((await approvals.approve({ caller: APPROVER }, plan.id)).status).toBe('applied');
  expect(reachedAt(site)).toEqual(['fw', 'rt']);
  expect((await site.gw.call('block_domains', BLOCK)).status).toBe('unchanged');

  const undo = await site.gw.call('undo_change', { id: plan.id });
  await approvals.approve({ caller: APPROVER }, undo.id);
  expect(reachedAt(site)).toEqual([]);
  expect((await site.gw.rows('list_changes')).map(({ id }) => id)).toEqual([undo.id, plan.id]);
});

test('an action on a tag skips the devices that lack it', async () => {
  const site = await startSite();
  const result = await site.gw.call('run_action', { controller: 'tag:home', action: 'ip.dns.cache.flush' });
  expect(result).toMatchObject({ status: 'applied', counts: { applied: 1, skipped: 2 } });
  expect(JSON.stringify(site.rt.router.actions)).toMatch(/flush/);
  expect(await failure(site.gw.call('run_action', { controller: 'tag:home', action: 'make.tea' }))).toMatch(
    /^unsupported: no device/,
  );
});

test('a first site that fails ends it, and later ones stop it at the budget, from where it resumes', async () => {
  const { gw, sims, reached } = await startFleet(12);
  sims[0]!.faults.inject(REFUSES);
  expect(await failure(gw.call('block_domains', BLOCK))).toMatch(/applied nowhere.*because it failed on s0 first/);
  expect(reached()).toEqual([]);

  sims[0]!.faults.clear();
  const struck = new Set();
  for (const sim of sims.slice(2, 8)) sim.faults.inject({ ...REFUSES, onStrike: () => struck.add(sim) });
  const stopped = await gw.call('block_domains', BLOCK);
  expect(stopped).toMatchObject({ status: 'paused', counts: { applied: 2, planned: 7 } });
  expect(stopped.waves.map(({ state }: any) => state)).toEqual(['done', 'done', 'waiting']);
  expect([struck.size, reached()]).toEqual([3, [0, 1]]);

  for (const sim of sims) sim.faults.clear();
  const resume = { id: stopped.id, action: 'resume' };
  expect(await failure(gw.as('colleague').call('apply_change', resume))).toMatch(/^forbidden/);
  expect((await gw.call('apply_change', resume)).status).toBe('partial');
  expect(reached()).toEqual([0, 1, 5, 6, 7, 8, 9, 10, 11]);
});

test('a site that falls silent during the wait stops the next wave, and only a person resumes what one approved', async () => {
  const { gw, sims, reached } = await startFleet(3, ASKS);
  const { approvals } = await gw.runtime.changes();
  const { id } = await gw.call('block_domains', { ...BLOCK, dry_run: true });
  await gw.call('apply_change', { id, wait: '200ms' });
  const progress = (message: string) => /waiting/.test(message) && sims[0]!.faults.inject(DOWN);
  const stopped = await approvals.approve({ caller: APPROVER, progress }, id);
  expect([stopped.status, stopped.outcomes![0]!.status, reached()]).toEqual(['paused', 'unhealthy', [0]]);
  expect(await failure(gw.call('apply_change', { id, action: 'resume' }))).toMatch(/only a person/);
  sims[0]!.faults.clear();
  expect((await approvals.control({ caller: APPROVER }, id, 'resume')).status).toBe('applied');
  expect(reached()).toEqual([0, 1, 2]);
});

test('it pauses and moves to another gateway, and an undo in mid-rollout ends it and takes all back', async () => {
  const { gw, start, reached, directory } = await startFleet(3, { changes: { wait: '1s' } });
  const { id } = await gw.call('block_domains', { ...BLOCK, dry_run: true });
  await gw.call('apply_change', { id, wait: '1h' });
  await becomes(gw, id, { waves: [{ state: 'checking' }, { state: 'waiting' }] });
  await gw.close();
  const other = await start();
  await other.call('apply_change', { id, action: 'pause' });
  await becomes(other, id, { status: 'paused' });
  const listed = await runCli(['rollouts'], directory, { GATEWARDEN_APPROVER_TOKEN: TOKENS.approver });
  expect(listed.stdout).toMatch(new RegExp(`${id}.*paused`));
  expect(reached()).toEqual([0]);
  expect(await failure(other.call('undo_change', { id, dry_run: true }))).toMatch(/Cancel it first/);
  await other.call('undo_change', { id });
  await becomes(other, id, { status: 'undone', counts: { undone: 1, cancelled: 2 } });
  expect(reached()).toEqual([]);
});

test.each(VENDORS)(
  '%s is offline when a change and its undo are planned, and gets each when it is back',
  async (name) => {
    const site = await startSite();
    const others = VENDORS.filter((one) => one !== name);
    site[name].faults.inject(DOWN);
    const { id, ...first } = await site.gw.call('block_domains', BLOCK);
    expect([first.status, first.counts, reachedAt(site)]).toEqual(['running', { applied: 2, offline: 1 }, others]);
    site.clearFaults();
    await becomes(site.gw, id, { status: 'applied' });
    expect(reachedAt(site)).toEqual(VENDORS);

    site[name].faults.inject(DOWN);
    const undo = await site.gw.call('undo_change', { id });
    expect(reachedAt(site)).toEqual([name]);
    site.clearFaults();
    await becomes(site.gw, undo.id, { status: 'applied' });
    expect([reachedAt(site), (await site.gw.call('list_changes', { id })).status]).toEqual([[], 'undone']);
  },
);

test('an offline first site gives way to the next, and is given up at the deadline', async () => {
  const { gw, sims, reached } = await startFleet(3);
  const { id } = await gw.call('block_domains', { ...BLOCK, dry_run: true });
  sims[0]!.faults.inject(DOWN);
  await gw.call('apply_change', { id, deadline: '5s' });
  await becomes(gw, id, { status: 'partial', counts: { applied: 2, failed: 1 } });
  expect(reached()).toEqual([1, 2]);
});

test('a request that was reversed while its rollout waits for a site is a new one, and the last one wins there', async () => {
  const { gw, sims, reached } = await startFleet(2);
  sims[1]!.faults.inject(DOWN);
  const first = await gw.call('block_domains', BLOCK);
  expect((await gw.call('block_domains', BLOCK)).id).toBe(first.id);
  await gw.call('block_domains', { ...BLOCK, unblock: true });
  await gw.call('block_domains', BLOCK);
  expect(reached()).toEqual([0]);
  const last = await gw.call('block_domains', { ...BLOCK, unblock: true });
  sims[1]!.faults.clear();
  await becomes(gw, last.id, { status: 'applied' });
  expect([reached(), await gw.rows('list_changes', { status: 'running' })]).toEqual([[], []]);
});

test('one call upgrades a mixed site, from its access points to its router', async () => {
  const [fw, sw, ui] = await Promise.all([startOpnsense(), startRouteros({ timeScale: 20 }), startUnifi()]);
  for (const device of ui.state.all('device')) device.version = '1.0.0';
  const entry = (sim: { entry: object }, roles?: string[]) => ({ ...sim.entry, writable: true, roles });
  const gw = await startGateway({
    controllers: { fw: entry(fw), sw: entry(sw, ['switch']), ui: entry(ui, ['wifi']) },
    sites: { home: ['fw', 'sw', 'ui'] },
    changes: { ...QUICK, wave_wait: '10ms', wait: '5m' },
  });
  onTestFinished(async () => {
    await gw.close();
    await Promise.all([fw, sw, ui].map((sim) => sim.close()));
  });
  const { bootedAt } = fw.firewall;
  const { latestVersion } = sw.router.board;
  const upgraded = () => [
    ui.state.commands.length,
    sw.router.release.version === latestVersion,
    fw.firewall.bootedAt > bootedAt,
  ];
  const seen: unknown[] = [];
  const progress = (message: string) => /step 1 .* on (sw|fw)/.test(message) && seen.push(upgraded());
  const { id } = await gw.call('run_action', { controller: 'site:home', action: 'firmware.upgrade' });
  const { approvals } = await gw.runtime.changes();
  expect((await approvals.approve({ caller: APPROVER, progress }, id)).status).toBe('applied');
  const types = ui.state.commands.map(({ mac }) => ui.state.all('device').find((device) => device.mac === mac)!.type);
  expect(types.join()).toMatch(/^(uap,)+(usw,)+u(dm|gw|xg)$/);
  expect([...seen, upgraded()]).toEqual([
    [types.length, false, false],
    [types.length, true, false],
    [types.length, true, true],
  ]);
});

test('an approval does not cover a site whose plan nobody saw', async () => {
  const { gw, sims, reached } = await startFleet(2, ASKS);
  const { approvals } = await gw.runtime.changes();
  sims[1]!.faults.inject(DOWN);
  const { id, outcomes } = await gw.call('block_domains', BLOCK);
  await approvals.approve({ caller: APPROVER }, id);
  sims[1]!.faults.clear();
  await becomes(gw, outcomes[0].id, { status: 'awaiting_approval' });
  expect(reached()).toEqual([0]);
  await approvals.approve({ caller: APPROVER }, outcomes[0].id);
  await becomes(gw, id, { status: 'applied' });
  expect(reached()).toEqual([0, 1]);
});

test('any change can start at a stated time, and be cancelled until then', async () => {
  const site = await startSite();
  const operations = VENDORS.map((name) => addName(name, 'wombat'));
  for (const start_at of ['02:00', '2031-02-30T02:00Z', new Date(Date.now() + 9e6).toISOString().slice(0, 16)])
    expect(await failure(site.change(operations, { start_at }))).toMatch(/^invalid_input: start_at is a date/);
  const tonight = await site.change(operations, { start_at: new Date(Date.now() + 9e6).toISOString() });
  expect([tonight.status, site.writes()]).toEqual(['scheduled', 0]);
  expect((await site.gw.call('apply_change', { id: tonight.id, action: 'cancel' })).status).toBe('cancelled');

  const { id } = await site.change(operations, { start_at: '2s' });
  await becomes(site.gw, id, { status: 'applied' });
  expect(reachedAt(site)).toEqual(VENDORS);
  await site.gw.call('undo_change', { id });
  expect(reachedAt(site)).toEqual([]);
});

test('sites with one effect are one group, and the odd one stands apart', async () => {
  const { gw } = await startFleet(4);
  const changes = await gw.runtime.changes();
  const { controllers } = gw.runtime.fleet;
  const request = { tool: 'test', args: { dry_run: true } };
  const plan = await changes.proposeForSites({ caller: WRITER }, request, controllers, async (site) => {
    const fields = { name: site[0]!.name === 's2' ? 'bank.example.com' : 'wombat.lan', type: 'A', value: '10.1.1.77' };
    return {
      parts: [{ controller: site[0]!, site, operations: [{ op: 'update', resource: 'site.dns_record', fields }] }],
    };
  });
  expect(plan.groups).toMatchObject([
    { members: ['s0', 's1', 's3'], reasons: [] },
    { members: ['s2'], reasons: ['redirects'] },
  ]);
});

test('after kill -9 in mid-write another gateway goes on, and each site ends wholly changed', async () => {
  const { sims, directory, controllers, reached } = await startDevices(3, true);
  const config = { controllers, policy: ALLOW_ALL, changes: { ...QUICK, lease: '2s', watch_for: '1s' } };
  writeConfig(directory, config);
  const victim = await spawnGateway(directory);
  const caller = mcpCaller(victim.url, TOKENS.writer);
  onTestFinished(async () => {
    await Promise.all([caller.disconnect(), victim.stop('SIGKILL')]);
  });
  const domains = ['wombat.example', 'numbat.example'];
  const { id } = await caller.call('block_domains', { ...BLOCK, domains, dry_run: true });
  const onStrike = () => victim.child.kill('SIGKILL');
  sims[1]!.faults.inject({ kind: 'hang_after', on: 'write', match: /dns.static/, onStrike });
  await failure(caller.call('apply_change', { id }));

  const survivor = await startGateway(config, { directory });
  onTestFinished(() => survivor.close());
  await becomes(survivor, id, { status: 'applied', counts: { applied: 3 } });
  expect([reached(), sims.every((sim) => holds(sim, 'numbat'))]).toEqual([[0, 1, 2], true]);
});
