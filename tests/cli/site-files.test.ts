import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import schema from '../../site.schema.json' with { type: 'json' };
import { loadSiteFile } from '../../src/cli/site-files/load.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { siteJsonSchema } from '../../src/site/file/json-schema.ts';
import { QUICK } from '../changes/site.ts';
import { runCli } from '../support/cli.ts';
import { ALLOW_ALL, startGateway, TOKENS } from '../support/gateway.ts';

const sim = await startRouteros();
const gw = await startGateway({
  controllers: { box: sim.entry },
  sites: { shop: { controllers: ['box'], variables: { n: 7 } } },
  policy: ALLOW_ALL,
  changes: QUICK,
});
afterAll(() => gw.close().then(() => sim.close()));

const env = { GATEWARDEN_URL: gw.url, GATEWARDEN_TOKEN: TOKENS.writer, TILL: 'open sesame 77' };
const run = (...args: string[]) => runCli(args, gw.directory, env);
function saved(text: string, name = 'site.yaml') {
  writeFileSync(join(gw.directory, name), text);
  return join(gw.directory, name);
}

const FILE = `network:
  - { name: Till, vlan: 70, subnet: '10.\${n}.70.0/24', isolated: true }
wifi:
  - { ssid: Till, network: Till, passphrase: { env: TILL } }
`;

test('apply tells drift, success and waiting apart by its exit code', async () => {
  const apply = (...flags: string[]) => run('apply', 'site.yaml', '--to', 'site:shop', ...flags);
  saved(`\uFEFF${FILE.replaceAll('\n', '\r\n')}`);
  const plan = await apply('--dry-run');
  expect([plan.code, sim.traffic.writes]).toEqual([2, 0]);
  expect(plan.stdout).toMatch(/^\+ Create the isolated network Till\n\+ Add the Wi-Fi Till\n/);
  expect(await apply()).toMatchObject({ code: 0, stdout: expect.not.stringContaining(env.TILL) });
  expect(JSON.stringify(sim.snapshot())).toMatch(/(?=.*10\.7\.70\.1\/24)(?=.*open sesame 77)/);
  expect((await apply('--dry-run')).code).toBe(0);

  saved('dns_record: []\n');
  expect(await apply('--prune')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('- Remove the name nas.lan\n'),
  });
  saved('# rules\nrule:\n  - { description: x, action: allow, from: Nowhere, to: internet }\n');
  expect(await apply()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/site\.yaml:3: rule\[0\]: "Nowhere" is no network/),
  });
});

test('an export fits the schema, and is a file that loads', async () => {
  const { code, stdout } = await run('export', 'site:shop');
  const fits = new Ajv({ allowUnionTypes: true }).compile(schema);
  expect(schema).toEqual(JSON.parse(JSON.stringify(siteJsonSchema())));
  expect([code, fits(parse(stdout)), fits(parse(FILE)), fits({ rule: [{ acton: 'allow' }] })]).toEqual([
    0,
    true,
    true,
    false,
  ]);
  expect(loadSiteFile(saved(stdout, 'own.yaml')).data).toEqual(parse(stdout));
  expect(stdout).toContain('#   - the ip.firewall.raw row "Drop blocked sources" is left out');
});

test.each([
  ['netwrok:\n  - { name: a }', /:1: netwrok: unknown kind\. Did you mean network/],
  ['network:\n  - name: a\n    vlan: 5000', /:3: network\[0\]\.vlan: /],
  ['network:\n  - { name: a }\n  - { name: A }', /:3: network\[1\]: it is the same network as network\[0\]/],
  ['network:\n  - { name: a, subnet: 10.${n}.0.0/24 }', /:2: .*needs quotes/],
  ['rule:\n  - { action: allow, from: a, to: b }', /:2: rule\[0\]: give description/],
  [
    'wifi:\n  - ssid: a\n    passphrase: { env: NOT_SET }',
    /:3: wifi\[0\]\.passphrase: the variable NOT_SET is not set/,
  ],
  ['wifi:\n  - { ssid: a, passphrase: ab,sesame }', /^(?!.*sesame).*:2: wifi\[0\]: has an unknown key/],
  ['options: { prune: true }', /:1: options: unknown kind/],
  ['# nothing', /needs a list for some kind/],
])('%j is refused by its line and key', (text, error) => {
  expect(() => loadSiteFile(saved(text, 'bad.yaml'))).toThrow(error);
});

test('a secret’s file is found beside the site file, and a number stays as typed', () => {
  saved('from a file\r\n', 'secret.txt');
  const { data } = loadSiteFile(
    saved('wifi:\n  - { ssid: a, passphrase: { file: secret.txt } }\n  - { ssid: b, passphrase: 00123456 }', 'ok.yaml'),
  );
  expect(data.wifi).toMatchObject([{ passphrase: 'from a file' }, { passphrase: '00123456' }]);
});
