import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { generate } from 'selfsigned';
import ssh2 from 'ssh2';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadSiteFile } from '../../src/cli/site-files/load.ts';
import { loadConfig } from '../../src/config/load.ts';
import { readSettings } from '../../src/config/settings.ts';
import { mintToken } from '../../src/config/tokens.ts';
import { vendors } from '../../src/drivers/index.ts';
import { isolatedEnv, scratchDirectory } from '../support/gateway.ts';
import { examples, withFingerprints } from './pages.ts';

/** Top-level keys of the examples that belong to other programs. */
const FOREIGN = ['mcp_servers', 'scrape_configs'];
const { cert } = await generate([{ name: 'commonName', value: 'authority' }]);

const isSiteFile = ({ text }: { text: string }) => text.includes('site.schema.json');

/** The config file in an example, which may be the chart's values. */
function configIn(page: string, text: string): any {
  const document = parse(withFingerprints(text), { merge: true });
  if (page === 'docs/kubernetes.md') return { controllers: document.controllers, ...document.config };
  return isSiteFile({ text }) || FOREIGN.some((key) => key in document) ? undefined : document;
}

function secretFor(key: string): string {
  if (key === 'private_key') return ssh2.utils.generateKeyPairSync('ed25519').private;
  return { url: 'https://hooks.example/topic', ca_file: cert }[key] ?? mintToken();
}

/** Makes each file and variable that the config refers to. */
function provide(node: any, key: string, directory: string, env: Record<string, string>): void {
  if (typeof node !== 'object' || node === null) return;
  if (typeof node.env === 'string') env[node.env] = secretFor(key);
  for (const name of ['file', 'ca_file', 'known_hosts'].filter((one) => typeof node[one] === 'string')) {
    node[name] = join(directory, node[name]);
    mkdirSync(dirname(node[name]), { recursive: true });
    writeFileSync(node[name], secretFor(name === 'file' ? key : name));
  }
  for (const [name, child] of Object.entries(node)) provide(child, name, directory, env);
}

/** An example of one section leaves out the controllers and callers that it names. */
function surroundings(config: any): object {
  const rules = [...(config.policy ?? []).map(({ match }) => match), ...(config.invariants ?? [])];
  const named = (key: string): string[] =>
    rules.flatMap((rule) => rule?.[key] ?? []).filter((name) => !name.includes('*'));
  const selectors = [...named('controller'), ...(config.backups?.controllers ?? [])].filter((name) => name !== '*');
  const tags = selectors.filter((name) => name.startsWith('tag:')).map((name) => name.slice('tag:'.length));
  const device = () => ({
    type: 'routeros',
    host: '192.0.2.1',
    username: 'user',
    password: mintToken(),
    tags: [...new Set(tags)],
  });
  const names = ['router', ...selectors.filter((name) => !name.startsWith('tag:'))];
  const callers = named('caller').filter((name) => !/^(?:stdio$|jwt:)/.test(name));
  return {
    controllers: Object.fromEntries(names.map((name) => [name, device()])),
    tokens: Object.fromEntries(callers.map((name) => [name, { token: mintToken(), role: 'write' }])),
  };
}

const configs = examples('yaml').flatMap(({ text, ...place }) => {
  const config = configIn(place.page, text);
  return config ? { ...place, config } : [];
});

test('the manual has examples of the config file', () => {
  expect(configs.length).toBeGreaterThan(5);
});

test.each(configs)('the config at $page:$line loads', ({ config }) => {
  const cwd = scratchDirectory();
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = isolatedEnv(cwd);
  provide(config, '', cwd, env);
  writeFileSync(join(cwd, 'controllers.yaml'), stringify({ ...surroundings(config), ...config }));
  expect(() => loadConfig({ settings: readSettings(env, cwd), env, cwd, vendors })).not.toThrow();
});

test.each(examples('yaml').filter(isSiteFile))('the site file at $page:$line loads', ({ text }) => {
  const cwd = scratchDirectory();
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'site.yaml'), text.replaceAll(/\{ env: \w+ \}/g, 'a-passphrase'));
  expect(() => loadSiteFile(join(cwd, 'site.yaml'))).not.toThrow();
});

test.each(examples('json'))('the JSON at $page:$line parses', ({ text }) => {
  expect(() => JSON.parse(text)).not.toThrow();
});
