import { chmodSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { LocalImage, type RunOptions } from '../../scripts/image/local-image.ts';
import { simulators } from '../../src/simulators/index.ts';
import { mcpCaller, scratchDirectory, TOKENS } from '../support/gateway.ts';
import { eventually, ROOT, run, startProgram } from './programs.ts';
import { answerInit, inTerminal } from './terminal.ts';

const image = new LocalImage();
const directory = scratchDirectory();
let firewall: Awaited<ReturnType<typeof simulators.opnsense>>;
let entry: any;

beforeAll(async () => {
  firewall = await simulators.opnsense({});
  entry = firewall.entry;
  await image.build();
}, 900_000);
afterAll(async () => {
  await firewall.close();
  image.remove();
  rmSync(directory, { recursive: true });
});

const command = (args: string[], options: RunOptions) => run('buildah', image.start(args, options));

/** buildah turns any signal into SIGKILL, so `docker stop` is played by signalling the process that it started. */
async function innermost(pid: number): Promise<number> {
  const child = await run('pgrep', ['--parent', String(pid)]).catch(() => undefined);
  return child ? innermost(Number(child)) : pid;
}

async function serve(options: RunOptions, args: string[] = []) {
  const container = startProgram('buildah', image.start(args, options));
  onTestFinished(async () => {
    await container.stop();
  });
  const started = await container.line('"url"');
  const healthCheck = () => {
    const env = { ...options.env, GATEWARDEN_PORT: new URL(started.url).port };
    return run('buildah', image.exec(image.config.Healthcheck.Test.slice(1), { ...options, env }));
  };
  const stop = async () => {
    process.kill(await innermost(container.pid), 'SIGTERM');
    return container.exited;
  };
  return { ...container, ...started, healthCheck, stop };
}

/** A folder that the container's user can read. */
function mountable(name: string, files: Record<string, string>): string {
  const folder = join(directory, name);
  mkdirSync(folder);
  chmodSync(folder, 0o755);
  for (const [file, text] of Object.entries(files)) {
    writeFileSync(join(folder, file), text);
    chmodSync(join(folder, file), 0o644);
  }
  return folder;
}

test('it runs Node 24 as a user who can write nothing but the volume', async () => {
  const script =
    'id -u; node --version; command -v npm; find / -xdev -writable \\( -type f -o -type d \\) 2>/dev/null || true';
  const [user, node, ...rest] = (
    await run('buildah', image.exec(['sh', '-c', script], { volume: await image.newVolume() }))
  )
    .trim()
    .split('\n');
  expect(user).toBe('1000');
  expect(node).toMatch(/^v24\./);
  // Debian's lock folder is open to all, until --read-only closes it.
  expect(rest.filter((path) => path !== '/run/lock')).toEqual(['/data']);
  // No shell stands between the runtime's signals and the gateway.
  expect(image.config.Entrypoint).toEqual(['gatewarden']);
  expect(Object.keys(image.config.Volumes)).toEqual(['/data']);
  expect(image.config.Env).toContain('GATEWARDEN_HOST=0.0.0.0');
});

test('an SBOM finds the bundled libraries and no build tool', async () => {
  const scan = ['scan', `dir:${image.roots.image}/app`, '--override-default-catalogers=image', '--output=syft-json'];
  const env = { PATH: process.env.PATH, HOME: directory, SYFT_CHECK_FOR_APP_UPDATE: 'false' };
  const { artifacts } = JSON.parse(await run('syft', scan, { env }));
  const found = artifacts.map(({ name, version }) => `${name}@${version}`);
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  for (const name of ['express', 'qs', 'undici', 'jose', '@modelcontextprotocol/server', 'ssh2', 'pg', 'libsql'])
    expect(found).toContain(`${name}@${packages[`node_modules/${name}`].version}`);
  expect(found.filter((one) => /^(?:vitest|typescript|esbuild|tsx)@/.test(one))).toEqual([]);
});

test('the demo serves every vendor, and the health check follows it', async () => {
  const demo = await serve({ volume: await image.newVolume() }, ['demo', '--json']);
  const caller = mcpCaller(demo.url, demo.tokens.read);
  const status = await caller.call('list_networks', { controller: '*' });
  expect(status.errors).toBeUndefined();
  expect(new Set((await caller.rows('list_controllers')).map((row) => row.type))).toEqual(
    new Set(Object.keys(simulators)),
  );

  await demo.healthCheck();
  expect(await demo.stop()).toBe(0);
  await expect(demo.healthCheck()).rejects.toThrow('ECONNREFUSED');
});

test('the health check also works when the gateway serves TLS', async () => {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'gatewarden.example' }]);
  const env = { GATEWARDEN_TOKEN: TOKENS.writer, GATEWARDEN_TLS_CERT: '/tls/cert', GATEWARDEN_TLS_KEY: '/tls/key' };
  const gateway = await serve({
    volume: await image.newVolume(),
    env,
    mounts: { '/tls': mountable('tls', { cert, key }) },
  });
  expect(gateway.url).toMatch(/^https:/);
  await gateway.healthCheck();
});

test('a first run goes from variables alone, through pinning, to an applied change', async () => {
  const volume = await image.newVolume();
  const env: Record<string, string> = {
    OPNSENSE_HOST: entry.url,
    OPNSENSE_API_KEY: entry.api_key,
    OPNSENSE_API_SECRET: entry.api_secret,
  };
  await expect(command([], { volume, env })).rejects.toThrow('gatewarden token');
  env.GATEWARDEN_TOKEN = (await command(['token'], { volume })).trim();

  const unpinned = await serve({ volume, env });
  expect(unpinned.output()).toContain('Keep a copy safe');
  const { msg } = await unpinned.line('OPNSENSE_FINGERPRINT');
  await expect(mcpCaller(unpinned.url, env.GATEWARDEN_TOKEN).call('get_status')).rejects.toThrow(/^untrusted_device/);
  expect(await unpinned.stop()).toBe(0);

  env.OPNSENSE_FINGERPRINT = /SHA256:[\w+/:=]+/.exec(msg)![0];
  env.OPNSENSE_WRITABLE = 'true';
  const pinned = await serve({ volume, env });
  const change = await mcpCaller(pinned.url, env.GATEWARDEN_TOKEN).call('block_domains', {
    domains: ['games.example'],
  });
  expect(change.status).toBe('applied');
  expect(JSON.stringify(firewall.snapshot())).toContain('games.example');
  expect(await pinned.stop()).toBe(0);

  const restarted = await serve({ volume, env });
  await mcpCaller(restarted.url, env.GATEWARDEN_TOKEN).call('undo_change', { id: change.id, dry_run: true });
  await command(['audit', 'verify'], { volume });
});

test('with the settings of compose.yaml, "init" sets up a gateway, which takes up what "add" writes', async () => {
  const composed = await run('docker-compose', ['--env-file=/dev/null', 'config', '--format=json'], { cwd: ROOT });
  const service = JSON.parse(composed).services.gatewarden;
  expect(service).toMatchObject({ read_only: true, ports: [{ host_ip: '127.0.0.1' }], volumes: [{ target: '/data' }] });

  const options = { volume: await image.newVolume(), env: service.environment };
  const terminal = inTerminal('buildah', image.start(['init'], options));
  const tokens = await answerInit(terminal, entry);
  const gateway = await serve(options);
  const credentials = ['--set', `api_key=${entry.api_key}`, '--set', `api_secret=${entry.api_secret}`];
  await command(
    ['add', 'again', entry.url, '--type', 'opnsense', '--fingerprint', entry.tls.fingerprint, ...credentials],
    options,
  );
  expect(statSync(join(options.volume, 'controllers.yaml')).uid).toBe(1000);

  const caller = mcpCaller(gateway.url, tokens.write);
  expect(await eventually(() => caller.rows('list_networks', { controller: 'again' }))).not.toEqual([]);
  const change = await caller.call('block_domains', { controller: 'home-fw', domains: ['held.example'] });
  await command(['approvals', 'approve', change.id, '--token', tokens.approve], options);
  expect(JSON.stringify(firewall.snapshot())).toContain('held.example');
});
