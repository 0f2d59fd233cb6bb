import { Faults } from '../shared/faults.ts';
import { serveHttps, type DeviceRequest, type DeviceResponse } from '../shared/https.ts';
import type { Simulator, SimulatorOptions } from '../shared/simulator.ts';
import { classify, respond } from './api/router.ts';
import { USERS, type Config, type Row } from './config.ts';
import type { DhcpServer, Firewall, Switches } from './machine/firewall.ts';
import { loadRows } from './model/derived.ts';
import { scenarioOf } from './scenario.ts';
import { snapshotOf } from './snapshot.ts';
import { factoryState } from './states/factory.ts';
import { sampleState } from './states/sample.ts';
import { Vendor } from './vendor.ts';

export interface OpnsenseOptions extends SimulatorOptions {
  /** Package names, such as `os-bind`. By default `os-haproxy` and `os-acme-client`. */
  plugins?: string[] | 'all';
  /** The DHCP server of the sample state. */
  dhcp?: DhcpServer;
  /** Offer HTTP/2, as the appliance does. On by default. */
  http2?: boolean;
  /** Serve SSH too, and name it in the entry. On by default in the sample state. */
  ssh?: boolean;
  switches?: Partial<Switches>;
}

export interface OpnsenseSimulator extends Simulator {
  /** All of its state: services, commands, hosts, connections, history, firmware. */
  readonly firewall: Firewall;
  readonly switches: Switches;
  /** Stored rows by section key, such as `Firewall.Alias:aliases.alias`. A model's settings are the one row of `MODEL:`. */
  stored(key: string): readonly Row[];
  /** The rows that are at work, which are the stored ones as last activated. */
  active(key: string): readonly Row[];
  /** The sections with stored changes that are not at work. */
  pending(): string[];
  /** Calls the API as root at the web interface would, unseen by `faults` and `traffic`. A body makes it a POST. */
  asAnotherPerson(path: string, body?: unknown): Promise<Record<string, unknown>>;
  /** Changes the stored configuration directly, without validation or activation. */
  edit(change: (config: Config) => void): void;
}

/** Sections that take effect as they are saved. */
const IMMEDIATE =
  /^(Auth\.|Trust\.(Ca|Cert):|Firewall\.Category:|Diagnostics\.Lvtemplate:|Core\.Firmware:|config:system)/;
const CORRUPTION_STARTS = 65_536;

function pluginsFor(vendor: Vendor, { plugins = ['os-haproxy', 'os-acme-client'], dhcp }: OpnsenseOptions): string[] {
  const chosen = plugins === 'all' ? vendor.plugins.map(({ plugin }) => plugin) : plugins;
  return plugins === 'all' || dhcp === 'isc' ? [...chosen, 'os-isc-dhcp'] : chosen;
}

/** The length stays right: a stretch of the answer is replaced by bytes from its start. */
function corrupted(response: DeviceResponse): DeviceResponse {
  const body = Buffer.from(response.body ?? '');
  if (body.length > CORRUPTION_STARTS) body.copy(body, CORRUPTION_STARTS, 0, 16_384);
  return { ...response, body };
}

async function asRoot(firewall: Firewall, path: string, body: unknown): Promise<Record<string, unknown>> {
  const request: DeviceRequest = {
    method: body === undefined ? 'GET' : 'POST',
    url: `/api/${path.replace(/^\/?(api\/)?/, '')}`,
    headers: { 'content-type': 'application/json' },
    body: Buffer.from(JSON.stringify(body ?? {})),
    httpVersion: '1.1',
  };
  const response = await respond(firewall, request, undefined, firewall.stored.rows(USERS)[0]);
  if (response.status !== 200) throw new Error(`${path}: HTTP ${response.status} ${String(response.body)}`);
  return JSON.parse(String(response.body ?? '{}')) as Record<string, unknown>;
}

/** Starts a simulated OPNsense firewall on loopback. */
export async function startOpnsense(options: OpnsenseOptions = {}): Promise<OpnsenseSimulator> {
  const vendor = Vendor.of(options.release);
  const plugins = pluginsFor(vendor, options);
  const isFactory = options.state === 'factory';
  const { firewall, key, secret, secrets } = isFactory
    ? factoryState(vendor, plugins)
    : await sampleState(vendor, plugins, options);
  const switches = Object.assign(firewall.switches, options.switches);
  const faults = new Faults();
  const traffic = { connections: 0, requests: 0, writes: 0 };

  const web = await serveHttps({
    commonName: 'OPNsense.internal',
    http2: options.http2 ?? true,
    requestsPerConnection: 15,
    port: options.port,
    latencyMs: options.latencyMs,
    faults,
    traffic,
    classify,
    async respond(request, fault) {
      if (firewall.isDown) {
        firewall.onDown();
        return { status: 503 };
      }
      const response = await respond(firewall, request, fault);
      return switches.corruptLargeAnswers && request.httpVersion !== '2.0' ? corrupted(response) : response;
    },
  });
  const ssh =
    (options.ssh ?? !isFactory)
      ? await (await import('./ssh/server.ts')).serveSsh(firewall, faults, traffic)
      : undefined;
  firewall.onDown = () => {
    web.dropConnections();
    ssh?.dropConnections();
  };

  const shown = (config: Config, sectionKey: string): readonly Row[] => {
    const section = vendor.findSection(sectionKey);
    return section ? loadRows(config, section).slice(0, config.rows(sectionKey).length) : config.rows(sectionKey);
  };
  return {
    entry: {
      type: 'opnsense',
      url: web.url,
      api_key: key,
      api_secret: secret,
      tls: { fingerprint: web.fingerprint },
      ...(ssh && { ssh: ssh.entry }),
      writable: true,
    },
    secrets: [...secrets, ...(ssh ? [ssh.entry.password] : [])],
    faults,
    traffic,
    scenario: scenarioOf(firewall),
    firewall,
    switches,
    snapshot: () => snapshotOf(firewall.stored),
    stored: (sectionKey) => shown(firewall.stored, sectionKey),
    active: (sectionKey) => shown(firewall.active, sectionKey),
    pending: () => firewall.stored.differences(firewall.active).filter((sectionKey) => !IMMEDIATE.test(sectionKey)),
    asAnotherPerson: (path, body) => asRoot(firewall, path, body),
    edit(change) {
      const config = firewall.stored.copy();
      change(config);
      firewall.save(config, 'root@127.0.0.1', 'made changes');
    },
    async close() {
      firewall.stopTimers();
      await Promise.all([web.close(), ssh?.close()]);
    },
  };
}
