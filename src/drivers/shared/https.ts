import type { IncomingHttpHeaders } from 'node:http';
import type { TLSSocket } from 'node:tls';
import type { Dispatcher } from 'undici';
// The package's index would also load fetch, WebSocket, caches and mocks, which takes several times as long.
import Pool from 'undici/lib/dispatcher/pool.js';
import type { Call } from '../../model/call.ts';
import { GatewayError, messageOf } from '../../model/errors.ts';
import { exchanges, type HttpsExchange } from '../../model/exchanges.ts';
import { AnswerBuffer } from './answer-buffer.ts';
import { via } from './route/route.ts';
import { connectTrusted, type TlsTarget } from './tls.ts';

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With its query. Any text from a caller in it is already URL-encoded. */
  path: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

const CONNECTIONS = 2;
const CONNECT_TIMEOUT_MS = 10_000;
// Below the 30 s after which OPNsense closes an idle connection, so that a request never races the close.
const IDLE_MS = 25_000;

/** A proxy in front of the application gave up on it, which does not stop the application. */
export function isProxyGivingUp(status: number): boolean {
  return status === 502 || status === 504;
}

/**
 * undici's HTTP/2 expects a socket's error before its close, and otherwise throws where nothing can catch it. Node's TLS
 * reports the error late, or none, once what carries it has closed, as a jump host's channel does the moment it ends.
 */
function failingBeforeClose(socket: TLSSocket): TLSSocket {
  const fail = (): void => {
    // With undici's own code, the requests that have not left yet wait for the next connection.
    socket.emit('error', socket.errored ?? Object.assign(new Error('other side closed'), { code: 'UND_ERR_SOCKET' }));
  };
  return socket.prependOnceListener('close', fail).once('error', () => socket.off('close', fail));
}

function openPool(target: TlsTarget): Pool {
  return new Pool(target.url, {
    connections: CONNECTIONS,
    allowH2: true,
    keepAliveTimeout: IDLE_MS,
    keepAliveMaxTimeout: IDLE_MS,
    // The call's deadline is the only one.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect: (_options, done) => {
      connectTrusted(target, AbortSignal.timeout(CONNECT_TIMEOUT_MS)).then(
        (socket) => done(null, socket.alpnProtocol === 'h2' ? failingBeforeClose(socket) : socket),
        (error: Error) => done(error, null),
      );
    },
  });
}

function publish(origin: string, { method, path, body }: HttpRequest, response: HttpResponse, ms: number): void {
  const { status, headers, body: answer } = response;
  const contentType = headers['content-type'];
  exchanges.publish({
    protocol: 'https',
    origin,
    method,
    path,
    body,
    status,
    contentType,
    answer,
    ms,
  } satisfies HttpsExchange);
}

/** A pool of connections, and the number of requests that wait on it. */
interface Line {
  pool: Pool;
  users: number;
}

/** Lazy, kept-alive, verified connections to one origin. It follows no redirect and repeats no request. */
export class HttpsClient {
  readonly #target: TlsTarget;
  readonly #basePath: string;
  #line?: Line;

  /** `basePath` goes before every path, for a device behind a relay. */
  constructor(target: TlsTarget, basePath = '') {
    this.#target = target;
    this.#basePath = basePath;
  }

  /** Any status is an answer. A failure is `inDoubt` once the request may have left. */
  async request(request: HttpRequest, { signal }: Call): Promise<HttpResponse> {
    signal.throwIfAborted();
    const line = (this.#line ??= { pool: openPool(this.#target), users: 0 });
    line.users++;
    try {
      const started = performance.now();
      const response = await this.#exchange(line.pool, { ...request, path: this.#basePath + request.path }, signal);
      if (exchanges.hasSubscribers) publish(this.#target.url, request, response, performance.now() - started);
      return response;
    } catch (error) {
      // Silence may mean a dead connection, and HTTP/2 would put every later request on that one too.
      if (signal.aborted && this.#line === line) this.#line = undefined;
      if (error instanceof GatewayError) throw error;
      const { url, route } = this.#target;
      throw new GatewayError('unreachable', `the connection to ${url}${via(route)} broke (${messageOf(error)}).`, {
        cause: error,
        inDoubt: true,
      });
    } finally {
      if (--line.users === 0 && this.#line !== line) void line.pool.destroy();
    }
  }

  /** Sends one request over a connection of its own, to prove that a new one gets in. */
  async requestAfresh(request: HttpRequest, call: Call): Promise<HttpResponse> {
    const fresh = new HttpsClient({ ...this.#target, afresh: true }, this.#basePath);
    try {
      return await fresh.request(request, call);
    } finally {
      await fresh.close();
    }
  }

  /** The answer's JSON. The error never quotes the body, which may hold secrets. */
  json(response: HttpResponse): unknown {
    try {
      return JSON.parse(response.body.toString());
    } catch {
      const type = response.headers['content-type'] ?? 'no content type';
      const what = `something other than JSON (HTTP ${response.status}, ${type})`;
      const advice = 'It may be starting up, or the address may belong to something else.';
      throw new GatewayError('device_error', `${this.#target.url} answered with ${what}. ${advice}`, {
        inDoubt: true,
        unfinished: isProxyGivingUp(response.status),
      });
    }
  }

  async close(): Promise<void> {
    await this.#line?.pool.destroy();
  }

  /** Collects the answer as it is parsed, since a stream for it would cost more than the request. */
  #exchange(pool: Pool, request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      let sending: Dispatcher.DispatchController | undefined;
      let head = { status: 0, headers: {} };
      const answer = new AnswerBuffer((error) => sending?.abort(error));
      const abort = (): void => {
        sending?.abort(signal.reason as Error);
        // A request that still waits for a connection is dropped when its turn comes.
        reject(signal.reason);
      };
      signal.addEventListener('abort', abort);
      pool.dispatch(request, {
        onRequestStart(controller) {
          sending = controller;
          if (signal.aborted) abort();
        },
        onResponseStart(_controller, status, headers) {
          head = { status, headers };
        },
        onResponseData: (_controller, chunk) => answer.add(chunk),
        onResponseEnd() {
          signal.removeEventListener('abort', abort);
          resolve({ ...head, body: answer.take() });
        },
        onResponseError(_controller, error) {
          signal.removeEventListener('abort', abort);
          answer.release();
          reject(error);
        },
      });
    });
  }
}
