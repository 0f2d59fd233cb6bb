import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CONFIG_NAME } from '../config/environment.ts';
import { announceGateway } from '../config/running.ts';
import { SETTINGS } from '../config/settings.ts';
import { mintToken, tokenDigest } from '../config/tokens.ts';
import { type DemoDevice, startDemoNetwork } from '../simulators/demo-network.ts';
import { makeUpWeek } from '../watch/demo-week.ts';
import type { ListenFlags } from './flags.ts';
import { type Gateway, startGateway } from './gateway.ts';
import { connectLine } from './setup/welcome.ts';
import { untilStopped } from './signals.ts';

export interface Demo {
  gateway: Gateway;
  devices: DemoDevice[];
  tokens: { write: string; read: string; approve: string };
  close(): Promise<void>;
}

// Only how it is reached comes from outside: the demo never opens a real config, store or audit log.
const INHERITED = [
  SETTINGS.host,
  SETTINGS.port,
  SETTINGS.publicUrl,
  SETTINGS.allowedHosts,
  SETTINGS.allowedOrigins,
  SETTINGS.rateLimit,
  SETTINGS.logLevel,
];

export async function startDemo(overrides: ListenFlags): Promise<Demo> {
  // In a container the state volume may be the only place that can be written.
  const parent = process.env[SETTINGS.stateDir.variable] || tmpdir();
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const directory = mkdtempSync(join(parent, 'gatewarden-demo-'));
  const devices = await startDemoNetwork();
  const cleanUp = async (): Promise<void> => {
    await Promise.all(devices.map(({ simulator }) => simulator.close()));
    rmSync(directory, { recursive: true, force: true });
  };

  const tokens = { write: mintToken(), read: mintToken(), approve: mintToken() };
  const inherited = INHERITED.flatMap(({ variable }) =>
    process.env[variable] ? [[variable, process.env[variable]]] : [],
  );
  const config = {
    controllers: Object.fromEntries(
      devices.map(({ name, simulator, ...about }) => [name, { ...simulator.entry, ...about }]),
    ),
    sites: Object.fromEntries(
      devices.flatMap(({ tags }) =>
        tags.map((tag) => [tag, devices.filter((one) => one.tags.includes(tag)).map(({ name }) => name)]),
      ),
    ),
    tokens: {
      assistant: { token: tokens.write, role: 'write' },
      viewer: { token: tokens.read, role: 'read' },
      approver: { token: tokens.approve, role: 'approve' },
    },
  };
  // In a file, where `gatewarden approvals` reads it too.
  writeFileSync(join(directory, CONFIG_NAME), JSON.stringify(config), { mode: 0o600 });
  const gateway = await startGateway({
    cwd: directory,
    env: {
      GATEWARDEN_LOG_LEVEL: 'error',
      ...Object.fromEntries(inherited),
      GATEWARDEN_STATE_DIR: directory,
      XDG_CONFIG_HOME: directory,
    },
    overrides,
    prepare: async (runtime) => makeUpWeek(runtime.fleet, await runtime.store()),
  }).catch(async (error: unknown) => {
    await cleanUp();
    throw error;
  });
  return { gateway, devices, tokens, close: () => gateway.close().then(cleanUp) };
}

/** Asks, as the agent would, for something that a person must approve. Gives the link to it. */
export async function offerChange({ gateway }: Demo): Promise<string | undefined> {
  const { structuredContent } = await gateway.dispatcher.call({
    caller: { name: 'assistant', role: 'write', controllers: ['*'], pseudonyms: false },
    name: 'publish_service',
    args: {
      controller: 'home-fw',
      client: 'nas',
      port: 32400,
      wan_port: 32400,
      reason: 'Let the family reach the media server on the NAS while travelling.',
    },
    signal: new AbortController().signal,
  });
  return (structuredContent as { link?: string } | undefined)?.link;
}

function banner({ devices, tokens }: Demo, base: string, connect: string, waiting: string | undefined): string {
  const listed = devices.map(
    ({ name, simulator, description }) =>
      `  ${name.padEnd(12)}${String(simulator.entry.type).padEnd(10)}${description}`,
  );
  return `Gatewarden is serving a simulated network. Nothing here touches a real device, and its past week is made up.

${listed.join('\n')}

Connect Claude Code, then ask "what is on VLAN 20 at every site?" or "who used the line last night?":

  ${connect}

Any other MCP client takes the URL, and a token in the header "Authorization: Bearer TOKEN":

  URL             ${base}/mcp
  write token     ${tokens.write}
  read token      ${tokens.read}
  approver token  ${tokens.approve}  (for you, at ${base}/console)

The agent has already asked to open a port to the internet. Sign in with the approver token, and decide:

  ${waiting ?? `${base}/console`}

Ctrl-C stops the demo and discards its state.`;
}

export async function runDemo({ json, ...overrides }: ListenFlags & { json?: boolean }): Promise<void> {
  const stopped = untilStopped();
  const demo = await startDemo(overrides);
  const base = demo.gateway.runtime.settings.publicUrl ?? demo.gateway.url;
  const connect = connectLine(base, demo.tokens.write);
  const demoApprover = tokenDigest(demo.tokens.approve).toString('hex');
  announceGateway(process.env, { cwd: demo.gateway.runtime.settings.stateDir, demoApprover })({ loadedAt: Date.now() });
  const waiting = await offerChange(demo);
  const facts = { url: `${base}/mcp`, console: `${base}/console`, waiting, tokens: demo.tokens, connect };
  console.log(json ? JSON.stringify(facts) : banner(demo, base, connect, waiting));
  await stopped;
  await demo.close();
}
