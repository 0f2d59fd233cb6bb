import { setTimeout as sleep } from 'node:timers/promises';
import { Faults } from '../shared/faults.ts';
import { serveHttps, type DeviceRequest, type WebServer } from '../shared/https.ts';
import type { Simulator } from '../shared/simulator.ts';
import { Access } from './access/index.ts';
import { sampleAccess } from './access/sample.ts';
import { UnifiConsole } from './console.ts';
import type { Doc, Fields } from './json.ts';
import { NetworkApplication } from './network/index.ts';
import type { Quirks, UnifiOptions } from './options.ts';
import { Protect } from './protect/index.ts';
import { sampleProtect } from './protect/sample.ts';
import type { Reply } from './routing.ts';
import { buildSite } from './sample/index.ts';
import { scenarioOf } from './scenario.ts';
import type { Sessions } from './sessions.ts';
import { Platform } from './state/platform.ts';
import type { Site } from './state/site.ts';
import { snapshotOf } from './state/snapshot.ts';
import { create, existing, remove, update } from './state/writes.ts';
import { allPolicies } from './views/policies.ts';
import { callOf, classify, exchangeOf, responseOf, type Exchange } from './wire.ts';

export type { Quirks, UnifiOptions } from './options.ts';
export type { Exchange } from './wire.ts';

/** One site as its administrator sees it. Collections are named by their path, such as `networkconf` or `static-dns`. */
export interface SiteHandle {
  /** Live state: clients, device status, the WAN, the log, and commands carried out. */
  readonly state: Site;
  /** The stored objects themselves; changing one bypasses the console's checks. */
  collection(name: string): Doc[];
  /** User and built-in policies. */
  policies(): Doc[];
  /** These three edit as another person would, under the console's checks, and the devices take it at once. */
  create(collection: string, fields: Fields): Doc;
  edit(collection: string, id: string, fields: Fields): Doc;
  remove(collection: string, id: string): void;
}

/** The console, which also stands for its `default` site. */
export interface UnifiSimulator extends Simulator, SiteHandle {
  readonly url: string;
  readonly version: string;
  readonly apiKey: string;
  readonly sessions: Sessions;
  readonly quirks: Quirks;
  /** The gateway's wall clock, as UTC, by which schedules hold. A test may set it. */
  readonly clock: { now: number };
  /** Filled only under the `record` option. */
  readonly exchanges: Exchange[];
  readonly protect: Protect | undefined;
  readonly access: Access | undefined;
  site(name: string): SiteHandle;
  dropConnections(): void;
}

function handleOf(site: Site): SiteHandle {
  const inForce = <Result>(result: Result): Result => {
    site.finishProvisioning();
    return result;
  };
  return {
    state: site,
    collection: (name) => site.all(name),
    policies: () => allPolicies(site),
    create: (collection, fields) => inForce(existing(site, collection, create(site, collection, fields)._id)),
    edit(collection, id, fields) {
      const doc = existing(site, collection, id);
      update(site, collection, doc, { ...doc, ...fields });
      return inForce(doc);
    },
    remove: (collection, id) => inForce(remove(site, collection, existing(site, collection, id))),
  };
}

function buildSites(platform: Platform, options: UnifiOptions): Site[] {
  const first = options.site ?? 1;
  const others = options.sites ?? [];
  return [
    buildSite(platform, 'default', 'Default', options),
    ...others.map((site, at) => buildSite(platform, site.name, site.desc, { site: (first + 100 + at) % 256, ...site })),
  ];
}

export async function startUnifi(options: UnifiOptions = {}): Promise<UnifiSimulator> {
  if (options.modules && options.standalone)
    throw new Error('A standalone controller runs neither Protect nor Access.');
  const platform = new Platform(options);
  const sites = buildSites(platform, options);
  const isSample = options.state !== 'factory';
  const protect = options.modules
    ? new Protect(platform, sampleProtect(platform, options.site ?? 1, isSample))
    : undefined;
  const access = options.modules ? new Access(platform, isSample ? sampleAccess(platform) : {}) : undefined;
  const front = new UnifiConsole(platform, new NetworkApplication(platform, sites), protect);
  const faults = new Faults();
  const traffic = { connections: 0, requests: 0, writes: 0 };
  const exchanges: Exchange[] = [];

  const serve = (answer: (request: DeviceRequest, isWrite: boolean) => Reply, port?: number): Promise<WebServer> =>
    serveHttps({
      commonName: platform.standalone ? 'UniFi' : 'unifi.local',
      http2: !platform.standalone,
      latencyMs: options.latencyMs,
      port,
      faults,
      traffic,
      classify,
      async respond(request, fault) {
        if (platform.isDown) {
          server.dropConnections();
          return { status: 503 };
        }
        const isWrite = classify(request) === 'write';
        const stallMs =
          isWrite && request.url.includes('/network/integration/') ? platform.quirks.integrationStallMs : 0;
        if (stallMs > 0) await sleep(stallMs, undefined, { ref: false });
        platform.fault = fault;
        try {
          const response = responseOf(answer(request, isWrite));
          if (options.record) exchanges.push(exchangeOf(request, response));
          return response;
        } finally {
          platform.fault = undefined;
        }
      },
    });
  const server: WebServer = await serve(
    (request, isWrite) => front.answer(callOf(request), request.headers, isWrite),
    options.port,
  );
  const accessServer = access && (await serve((request) => access.answer(callOf(request), request.headers)));

  const site = (name: string): SiteHandle => {
    const found = sites.find(({ identity }) => identity.name === name);
    if (!found) throw new Error(`The simulator has no site "${name}".`);
    return handleOf(found);
  };
  const { username, password } = front.sessions;
  const tls = { fingerprint: server.fingerprint };
  const modules = accessServer && {
    modules: ['network', 'protect', 'access'],
    username,
    password,
    access: { url: accessServer.url, token: access.token, tls },
  };
  const credentials = platform.standalone ? { username, password } : { api_key: front.apiKey };
  return {
    ...site('default'),
    entry: { type: 'unifi', url: server.url, ...credentials, tls, site: 'default', writable: true, ...modules },
    url: server.url,
    version: platform.version,
    apiKey: front.apiKey,
    sessions: front.sessions,
    quirks: platform.quirks,
    clock: { now: Date.now() },
    secrets: platform.secrets,
    faults,
    traffic,
    scenario: scenarioOf(site('default').state, () => server.dropConnections()),
    exchanges,
    protect,
    access,
    site,
    snapshot: () => ({
      sites: Object.fromEntries(sites.map((each) => [each.identity.name, snapshotOf(each)])),
      cameras: protect?.snapshot() ?? [],
    }),
    dropConnections: () => server.dropConnections(),
    async close() {
      await Promise.all([server.close(), accessServer?.close()]);
    },
  };
}
