import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { simulators } from '../../src/simulators/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { addName } from '../changes/site.ts';
import { ALLOW_ALL, startGateway, type TestGateway, TOKENS } from '../support/gateway.ts';
import { raw } from '../support/http.ts';
import { ROOT, run } from './programs.ts';

const file = (name: string) => join(ROOT, 'monitoring', name);
const read = (name: string) => parse(readFileSync(file(name), 'utf8'));
const alerts: string[] = read('alerts.yaml').groups.flatMap(({ rules }) => rules.map(({ expr }) => expr));
const panels: string[] = read('dashboard.json').panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));

let firewall: Simulator;
let console: Simulator;
let gw: TestGateway;
let scraped: string;

// Does once each thing that an alert looks for.
beforeAll(async () => {
  firewall = await simulators.opnsense({});
  console = await simulators.unifi({});
  const controllers = { fw: { ...firewall.entry, writable: true }, ui: console.entry };
  gw = await startGateway({ controllers, policy: ALLOW_ALL, watch: {} });
  await (await gw.runtime.watcher()).runDue();
  firewall.faults.inject({ kind: 'error', on: 'write', skip: 1 });
  const operations = [addName('fw', 'first'), addName('fw', 'second')];
  await expect(gw.call('change_resources', { operations })).rejects.toThrow(/^rolled_back/);
  firewall.faults.inject({ kind: 'error', on: 'backup', times: Infinity });
  await expect(gw.call('create_backup', { controller: 'fw' })).rejects.toThrow(/^device_error/);
  await raw(`${gw.url}/metrics`);
  scraped = (await raw(`${gw.url}/metrics`, { token: TOKENS.reader })).text;
});
afterAll(async () => {
  await gw.close();
  await Promise.all([firewall.close(), console.close()]);
});

test('promtool accepts what /metrics serves', () => {
  expect(scraped).toContain('gatewarden_calls_total');
  execFileSync('promtool', ['check', 'metrics'], { input: scraped });
});

test('promtool accepts the alert rules, and they fire as their tests say', async () => {
  expect(await run('promtool', ['check', 'rules', file('alerts.yaml')])).toContain(`${alerts.length} rules found`);
  expect(await run('promtool', ['test', 'rules', file('alerts.test.yaml')])).toContain('SUCCESS');
});

test("the dashboard's queries are valid PromQL", async () => {
  const rules = panels.map((expr, i) => ({ record: `panel_${i}`, expr: expr.replaceAll(/\$__\w+/g, '5m') }));
  const path = join(gw.directory, 'panels.yaml');
  writeFileSync(path, stringify({ groups: [{ name: 'panels', rules }] }));
  expect(await run('promtool', ['check', 'rules', path])).toContain(`${panels.length} rules found`);
});

test.each([...alerts, ...panels])('the gateway exports every series in %s', (expr) => {
  const selectors = [...expr.matchAll(/\b((?:gatewarden|process|nodejs)_\w+)(?:\{(.*?)\})?/g)];
  expect(selectors).not.toEqual([]);
  for (const [, name, labels = ''] of selectors) {
    // Prometheus adds the job.
    const own = labels
      .split(',')
      .filter((label) => label && !label.startsWith('job='))
      .map((label) => label.replace('!=""', '='));
    expect(scraped).toMatch(new RegExp(`^${name}\\b${own.map((label) => `(?=.*${label})`).join('')}`, 'm'));
  }
});
