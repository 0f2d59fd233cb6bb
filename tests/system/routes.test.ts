// Every vendor through Debian's sshd, microsocks and Tinyproxy, from the built program, which cannot reach them itself.
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { privateBuild } from '../support/cli.ts';
import { VENDORS } from '../support/devices.ts';
import { asObjects, isolatedEnv, writeConfig } from '../support/gateway.ts';
import { behind, HOP_KINDS } from '../support/hops.ts';
import { eventually, run } from './programs.ts';
import { cutCommand, hopAddress, inside, RouteLab, SITE_NAME } from './route-lab.ts';

const CASES = HOP_KINDS.flatMap((kind) => VENDORS.map((vendor) => ({ kind, vendor, name: `${vendor}-${kind}` }))).map(
  (one, line) => ({ ...one, line }),
);

const lab = new RouteLab();
const client = new Client({ name: 'test', version: '1' });
const env = isolatedEnv(lab.directory, { PATH: process.env.PATH! });
let build: ReturnType<typeof privateBuild>;

const gatewarden = (...args: string[]) => inside('gateway', process.execPath, ...build.cli, ...args);

/** The result, or the text of the error. */
async function call(name: string, args: object): Promise<any> {
  const answer: any = await client.callTool({ name, arguments: { ...args } }, { timeout: 240_000 });
  return answer.isError ? answer.content[0].text : answer.structuredContent;
}

function addName(controller: string, name: string) {
  const fields = { name: `${name}.home.arpa`, type: 'A', value: '10.1.1.77' };
  return call('change_resources', { controller, operations: [{ op: 'create', resource: 'site.dns_record', fields }] });
}

beforeAll(async () => {
  build = privateBuild();
  await lab.open(CASES.length);
  const controllers: Record<string, any> = {};
  for (const { name, vendor, kind, line } of CASES)
    controllers[name] = behind(
      await lab.site('start', name, vendor),
      { ...lab.route(kind, line), timeout: '10s' },
      SITE_NAME,
    );
  const away = { ...controllers['unifi-jump'], jump: undefined };
  controllers.direct = { ...away, url: away.url.replace(SITE_NAME, '192.0.2.2') };
  for (const kind of HOP_KINDS) {
    const route = lab.route(kind, 0);
    controllers[`closed-${kind}`] = { ...away, url: `${SITE_NAME}:9`, ...route };
    if (route.proxy) controllers[`login-${kind}`] = { ...away, proxy: route.proxy.replace('hop:', 'hop:wrong-') };
  }
  writeConfig(lab.directory, { controllers, watch: false, changes: { settle: '1s', wait: '200s' } });
  const [command, ...args] = gatewarden('stdio');
  await client.connect(
    new StdioClientTransport({ command: command!, args, cwd: lab.directory, env, stderr: 'ignore' }),
  );
});

afterAll(async () => {
  await client.close();
  await lab.close();
  build.remove();
});

test('the site is out of reach but for its hop, whose refusals are named', async () => {
  const read = (controller: string) => call('list_networks', { controller });
  expect(await read('direct')).toContain('ENETUNREACH');
  for (const kind of HOP_KINDS)
    expect(await read(`closed-${kind}`)).toMatch(/^unreachable: .*:9 through the (proxy|jump host) 198\.51\.100\.10:/);
  for (const kind of ['socks5', 'http'])
    expect(await read(`login-${kind}`)).toMatch(/^device_auth: .*the proxy 198\.51\.100\.10:\d+ refused the login/);
});

test.each(CASES)('$vendor is checked, read and changed through $kind', async ({ name }) => {
  const [program, ...args] = gatewarden('check', name);
  expect(await run(program!, args, { cwd: lab.directory, env })).not.toContain('FAILED');
  expect(asObjects(await call('list_clients', { controller: name })).map((row) => row.name)).toContain('printer');
  expect(await addName(name, 'kiln')).toMatchObject({ status: 'applied' });
  expect(JSON.stringify(await lab.site('snapshot', name))).toContain('kiln');
});

test('with the route cut in mid-change, none claims success, and each is taken back when it returns', async () => {
  const cut = async ({ name, line }: (typeof CASES)[number]) => {
    const before = await lab.site('snapshot', name);
    await lab.site('onWrite', name, 'loom', cutCommand(line));
    const outcome = await addName(name, 'loom');
    expect(outcome, name).toMatch(/^needs_attention: /);
    expect(outcome, name).toContain(hopAddress(line));
    expect(JSON.stringify(await lab.site('snapshot', name)), name).toContain('loom');

    lab.mend(line);
    await eventually(async () => {
      const changes = asObjects(await call('list_changes', { controller: name }));
      expect(
        changes.map(({ status }) => status),
        name,
      ).toEqual(['rolled_back', 'applied']);
    });
    expect(await lab.site('snapshot', name), name).toEqual(before);
    expect(await addName(name, 'anvil'), name).toMatchObject({ status: 'applied' });
  };
  await Promise.all(CASES.map(cut));
});
