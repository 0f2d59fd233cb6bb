import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { FIVE_ROWS, type Vendor } from './devices.ts';
import { freePort, type Launch, type ToolCall } from './server.ts';

export type Transport = 'stdio' | 'http';

/** One server under test, on one vendor and one transport. A file of peers exports a list of these. */
export interface Subject {
  name: string;
  vendor: Vendor;
  transport: Transport;
  launch(place: Place): Launch | Promise<Launch>;
  /** Lists the five rows of `FIVE_ROWS`. */
  read: ToolCall;
  /** List every rule and every client, where it can. */
  rules?: ToolCall;
  clients?: ToolCall;
}

export interface Place {
  device: Simulator;
  /** Empty, and removed after the run. */
  directory: string;
  /** Free, on loopback. */
  port: number;
  /** The Node that runs the servers. */
  node: string;
}

export interface Bench {
  node: string;
  /** The built `gatewarden.js` and `floor.js`. */
  product: string;
  floor: string;
  scratch: string;
  vendors: Vendor[];
  subjects: Subject[];
  /** How often a measurement is repeated for its median. */
  runs: number;
  /** Calls before steady state is taken to begin, and calls measured in it. */
  steadyCalls: number;
  /** For the five-row device, where a server that already runs expects it. */
  devicePort?: number;
}

export const TOKENS = {
  agent: { token: 'gw_bench_agent_7Hq2LmX9vB4nKc8RtY3wZs6D', role: 'write' },
  person: { token: 'gw_bench_person_3Dk6PzT9wE2hRn5MvJ8xLc4B', role: 'approve' },
};
/** Changes wait for a person only on the controller of this name. */
export const GUARDED = 'guarded';
const POLICY = [
  { match: { controller: GUARDED }, effect: 'approve' },
  { match: { risk: 'high' }, effect: 'allow' },
  { match: {}, effect: 'allow' },
];

export async function launchOf(bench: Bench, subject: Subject, device: Simulator): Promise<Launch> {
  const directory = mkdtempSync(join(bench.scratch, 'server-'));
  const launch = await subject.launch({ device, directory, port: await freePort(), node: bench.node });
  return { cwd: directory, ...launch, env: { HOME: directory, ...launch.env } };
}

/** The built gateway on its default settings, but for the rate limit and the policy. It polls only if `watch` is given. */
export async function gateway(
  bench: Bench,
  controllers: object,
  transport: Transport = 'http',
  watch: object | false = false,
): Promise<Launch> {
  const cwd = mkdtempSync(join(bench.scratch, 'gateway-'));
  const config = { controllers, watch, tokens: TOKENS, policy: GUARDED in controllers ? POLICY : POLICY.slice(1) };
  writeFileSync(join(cwd, 'controllers.yaml'), stringify(config, { aliasDuplicateObjects: false }));
  const port = String(await freePort());
  const env = {
    // Shared between starts, as a user's own home and temporary directory are.
    HOME: bench.scratch,
    TMPDIR: bench.scratch,
    GATEWARDEN_STATE_DIR: join(cwd, 'state'),
    GATEWARDEN_RATE_LIMIT: '0',
    GATEWARDEN_PORT: port,
  };
  if (transport === 'stdio') return { command: [bench.node, bench.product, 'stdio'], env, cwd };
  const headers = { authorization: `Bearer ${TOKENS.agent.token}` };
  return { command: [bench.node, bench.product, 'serve'], env, cwd, url: `http://127.0.0.1:${port}/mcp`, headers };
}

/** The gateway and the floor, on each vendor and transport. */
export function ownSubjects(bench: Bench): Subject[] {
  return bench.vendors.flatMap((vendor) =>
    (['stdio', 'http'] as const).flatMap((transport): Subject[] => [
      {
        name: 'Gatewarden',
        vendor,
        transport,
        launch: ({ device }) => gateway(bench, { device: device.entry }, transport),
        read: FIVE_ROWS[vendor].read,
        rules: { tool: 'list_firewall_rules' },
        clients: { tool: 'list_clients' },
      },
      {
        name: 'floor',
        vendor,
        transport,
        launch({ device: { entry }, port }) {
          const listen = transport === 'http' ? port : undefined;
          const job = JSON.stringify({ entry, request: FIVE_ROWS[vendor].request, listen });
          return { command: [bench.node, bench.floor, job], url: listen ? `http://127.0.0.1:${port}/mcp` : undefined };
        },
        read: { tool: 'read' },
      },
    ]),
  );
}
