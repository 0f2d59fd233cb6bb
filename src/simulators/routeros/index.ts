import { Faults } from '../shared/faults.ts';
import type { Simulator } from '../shared/simulator.ts';
import { drive, runScheduled, runScript } from './commands/console.ts';
import { type ConnectionState, type Passage, passage } from './device/access.ts';
import { snapshot } from './device/configuration.ts';
import { powerOff } from './device/power.ts';
import { Router } from './device/router.ts';
import type { Values } from './device/table.ts';
import type { Quirks, RouterosOptions } from './options.ts';
import { scenarioOf } from './scenario.ts';
import { fromUtf8Bytes, idText, utf8Bytes } from './script/values.ts';
import { newHostKey } from '../shared/host-key.ts';
import type { Endpoint } from './ssh/link.ts';
import { serveSsh } from './ssh/server.ts';
import { administrator } from './states/setup.ts';
import { setUp } from './states/start.ts';

export type { Quirks, RouterosOptions };

export interface RouterosSimulator extends Simulator {
  readonly entry: {
    type: 'routeros';
    host: string;
    port: number;
    username: string;
    password: string;
    host_key: { fingerprint: string };
    writable: true;
  };
  /** The host key as a `known_hosts` line has it, without the host. */
  readonly hostKey: string;
  readonly quirks: Quirks;
  /** Every command received over SSH, in order. */
  readonly commands: string[];
  /** The whole state, for what the methods below do not reach. */
  readonly router: Router;
  /** The rows of a menu (`ip/address`, `ip.address` or `/ip address`) as `print` spells them, with `.id` and secrets. */
  rows(menu: string): Values[];
  /** Runs a script as another administrator would, and gives its output. Rejects if the script fails. */
  run(script: string): Promise<string>;
  /** Lets the router's time pass at once, firing the scheduler entries that come due. */
  advance(ms: number): Promise<void>;
  /** What the router would do with a connection from the gateway. */
  passage(state?: ConnectionState): Passage;
  dropConnections(): void;
  snapshot(): Record<string, Values[]>;
}

function readableRows(router: Router, path: string): Values[] {
  const menu = router.menu(path.split(/[./ ]/).filter(Boolean).join('/'));
  return router.rows(menu).map((row) => {
    const columns = Object.entries(router.view(menu, row)).map(([name, bytes]) => [name, fromUtf8Bytes(bytes)]);
    return { ...(menu.isList && { '.id': idText(row.id) }), ...(Object.fromEntries(columns) as Values) };
  });
}

async function runAsAdministrator(router: Router, script: string): Promise<string> {
  const output: string[] = [];
  const job = administrator(router, (bytes) => output.push(bytes));
  const outcome = await drive(router, runScript(job, utf8Bytes(script)));
  const text = fromUtf8Bytes(output.join(''));
  if (outcome === 'failed') throw new Error(text.trim());
  return text;
}

/** Starts a simulated MikroTik router or switch behind a real SSH server on loopback. */
export async function startRouteros(options: RouterosOptions = {}): Promise<RouterosSimulator> {
  const router = new Router(options);
  router.on('fire', (entry) => runScheduled(router, entry));
  const { account, secrets } = setUp(router, options);
  const endpoint: Endpoint = {
    router,
    faults: new Faults(),
    traffic: { connections: 0, requests: 0, writes: 0 },
    commands: [],
    latencyMs: options.latencyMs ?? 0,
  };
  const hostKey = newHostKey(options.hostKeyType ?? 'ed25519');
  const server = await serveSsh(endpoint, hostKey, options.port);
  const { fingerprint } = hostKey;
  return {
    entry: {
      type: 'routeros',
      host: '127.0.0.1',
      port: server.port,
      ...account,
      host_key: { fingerprint },
      writable: true,
    },
    hostKey: hostKey.publicKey,
    secrets,
    faults: endpoint.faults,
    traffic: endpoint.traffic,
    scenario: scenarioOf(router, options),
    commands: endpoint.commands,
    quirks: router.quirks,
    router,
    rows: (menu) => readableRows(router, menu),
    run: (script) => runAsAdministrator(router, script),
    advance: (ms) => router.clock.advance(ms),
    passage: (state = 'new') => passage(router, state),
    dropConnections: () => server.dropConnections(),
    snapshot: () => snapshot(router),
    async close() {
      powerOff(router);
      await server.close();
    },
  };
}
