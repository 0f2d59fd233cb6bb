// UniFi's Site Manager API: an account's listings, and the connector that hands requests on to its consoles.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Faults } from '../shared/faults.ts';
import { type DeviceRequest, type DeviceResponse, serveHttps } from '../shared/https.ts';
import type { Traffic } from '../shared/simulator.ts';
import type { UnifiSimulator } from './index.ts';
import { classify, responseOf } from './wire.ts';

export interface CloudHost {
  name: string;
  /** Without one it is a recorder, which has no Network application. */
  simulator?: Pick<UnifiSimulator, 'url' | 'apiKey'>;
  online?: boolean;
  /** A personal key lists the consoles that its account was invited to, and reaches none of them. */
  owner?: boolean;
}

export interface CloudLimits {
  /** For each console. */
  requests: number;
  windowMs: number;
  /** For a console's answer. */
  timeoutMs: number;
  bytes: number;
  pageSize: number;
}

export interface CloudOptions {
  consoles: CloudHost[];
  limits?: Partial<CloudLimits>;
  port?: number;
}

export interface CloudSimulator {
  /** What `gatewarden add` takes for the whole account. */
  readonly accountUrl: string;
  readonly apiKey: string;
  readonly fingerprint: string;
  /** Tests may change these two at any time. */
  readonly hosts: Host[];
  readonly limits: CloudLimits;
  /** `throttled` counts the answers with 429. */
  readonly traffic: Traffic & { throttled: number };
  entryOf(index: number): Record<string, unknown>;
  close(): Promise<void>;
}

interface Host extends CloudHost {
  id: string;
  /** When its requests of the last window arrived. */
  arrivals: number[];
}

const LIMITS: CloudLimits = { requests: 100, windowMs: 60_000, timeoutMs: 25_000, bytes: 10e6, pageSize: 200 };
const CONNECTOR = /^\/v1\/connector\/consoles\/([^/]+)(?:\/proxy)?(\/.*)$/;

function envelope(status: number, fields: object, headers?: Record<string, string>): DeviceResponse {
  const json = { ...fields, httpStatusCode: status, traceId: randomBytes(16).toString('hex') };
  return responseOf({ status, headers, json });
}

function refusal(status: number, code: string, message: string, headers?: Record<string, string>): DeviceResponse {
  return envelope(status, { code, message }, headers);
}

const timedOut = (): DeviceResponse => refusal(408, 'DeviceTimeout', 'Device connection timeout');

async function askConsole(
  { url, apiKey }: NonNullable<CloudHost['simulator']>,
  { method, url: path, headers, body }: Pick<DeviceRequest, 'method' | 'url' | 'headers' | 'body'>,
): Promise<DeviceResponse & { body: Buffer }> {
  const passed = { 'x-api-key': apiKey, 'content-type': headers['content-type'] ?? 'text/plain' };
  const asking = httpsRequest(url, { method, path, headers: passed, rejectUnauthorized: false }).end(body);
  const [answer] = (await once(asking, 'response')) as [IncomingMessage];
  const { statusCode: status = 502, headers: told } = answer;
  return { status, headers: { 'content-type': told['content-type'] ?? 'text/plain' }, body: await buffer(answer) };
}

/** The console goes on with a request that the cloud has given up on. */
function relay(host: Host, request: DeviceRequest, limits: CloudLimits): DeviceResponse | Promise<DeviceResponse> {
  const { simulator, owner = true, online = true } = host;
  if (!owner) return refusal(403, 'forbidden', 'user is not the owner of this host');
  if (!simulator) return refusal(403, 'forbidden', 'insufficient permissions');
  if (!online) return timedOut();
  const badGateway = refusal(502, 'bad_gateway', 'bad gateway');
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(timedOut()), limits.timeoutMs).unref();
    void askConsole(simulator, request)
      .then(
        (answer) => resolve(answer.body.length > limits.bytes ? badGateway : answer),
        () => resolve(badGateway),
      )
      .finally(() => clearTimeout(timer));
  });
}

/** How long the host is over its limit; 0 counts the request. */
function throttle(host: Host, { requests, windowMs }: CloudLimits): number {
  const now = performance.now();
  host.arrivals = host.arrivals.filter((at) => at > now - windowMs);
  if (host.arrivals.length >= requests) return (host.arrivals[0] ?? now) + windowMs - now;
  host.arrivals.push(now);
  return 0;
}

function hostRow({ id, name, online = true, owner = true }: Host): object {
  const reportedState = { name, hostname: name.replaceAll(' ', '-'), state: online ? 'connected' : 'disconnected' };
  return { id, type: 'console', owner, isBlocked: false, reportedState };
}

async function siteRows({ id: hostId, simulator, owner = true }: Host): Promise<object[]> {
  if (!simulator) return [];
  const request = { method: 'GET', url: '/proxy/network/api/self/sites', headers: {}, body: Buffer.of() };
  const { data } = JSON.parse((await askConsole(simulator, request)).body.toString()) as {
    data: Record<string, string>[];
  };
  return data.map(({ _id, name, desc }) => ({
    siteId: _id,
    hostId,
    meta: { name, desc },
    permission: 'admin',
    isOwner: owner,
  }));
}

function page(rows: readonly object[], query: URLSearchParams, most: number): DeviceResponse {
  const first = Number(query.get('nextToken')?.replace('at:', '') ?? 0);
  const end = first + Math.min(Number(query.get('pageSize') ?? most), most);
  return envelope(200, { data: rows.slice(first, end), nextToken: end < rows.length ? `at:${end}` : undefined });
}

export async function startCloud(options: CloudOptions): Promise<CloudSimulator> {
  const apiKey = randomBytes(24).toString('base64url');
  const limits = { ...LIMITS, ...options.limits };
  const traffic = { connections: 0, requests: 0, writes: 0, throttled: 0 };
  const hosts = options.consoles.map((host, at): Host => ({
    ...host,
    id: `${randomBytes(30).toString('hex').toUpperCase()}:${1000 + at}`,
    arrivals: [],
  }));

  async function respond(request: DeviceRequest): Promise<DeviceResponse> {
    if (request.headers['x-api-key'] !== apiKey) return refusal(401, 'unauthorized', 'unauthorized');
    const { pathname, searchParams } = new URL(`https://cloud${request.url}`);
    if (pathname === '/v1/hosts') return page(hosts.map(hostRow), searchParams, limits.pageSize);
    if (pathname === '/v1/sites')
      return page((await Promise.all(hosts.map(siteRows))).flat(), searchParams, limits.pageSize);
    const [, id, path] = CONNECTOR.exec(request.url) ?? [];
    const host = hosts.find((one) => one.id === id);
    if (!host) return refusal(404, 'not_found', 'not found');
    const waitMs = throttle(host, limits);
    if (waitMs === 0) return relay(host, { ...request, url: `/proxy${path}` }, limits);
    traffic.throttled++;
    return refusal(429, 'rate_limit', 'rate limit exceeded', { 'retry-after': String(Math.ceil(waitMs / 1000)) });
  }

  const web = { commonName: 'site-manager.invalid', http2: true, port: options.port, faults: new Faults() };
  const server = await serveHttps({ ...web, traffic, classify, respond });
  const { url, fingerprint } = server;
  return {
    accountUrl: `${url}/v1/hosts`,
    apiKey,
    fingerprint,
    hosts,
    limits,
    traffic,
    entryOf: (index) => ({
      type: 'unifi',
      url: `${url}/v1/connector/consoles/${hosts[index]?.id}`,
      api_key: apiKey,
      tls: { fingerprint },
      writable: true,
    }),
    close: () => server.close(),
  };
}
