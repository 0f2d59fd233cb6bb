import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, IncomingMessage, type Server, type ServerOptions, ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Express } from 'express';
import { ConfigError } from '../../config/errors.ts';
import { messageOf } from '../../model/errors.ts';
import type { Dispatcher } from '../dispatcher.ts';
import type { Services } from '../services.ts';
import { listeningAt } from './addresses.ts';
import { createApp } from './app.ts';

export interface Listener {
  /** Where a client on this machine reaches it, without the path. */
  url: string;
  /** Takes no new connections, and resolves when running requests have been answered. */
  close(): Promise<void>;
}

const LIMITS = {
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  connectionsCheckingInterval: 2_000,
  // Longer than the 60 s for which proxies usually keep a connection, so that they never reuse a closed one.
  keepAliveTimeout: 65_000,
};
const CERTIFICATE_RELOAD_MS = 60_000;
const IDLE_SWEEP_MS = 50;

/** Express gives each request and response its own prototype. That costs a twentieth of a call, unless they are made with it. */
function classesFor(app: Express): ServerOptions {
  class Request extends IncomingMessage {}
  class Response extends ServerResponse {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return { IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };
}

function createHttpServer({ settings: { tlsCert, tlsKey }, log }: Services, app: Express): Server {
  const options = { ...LIMITS, ...classesFor(app) };
  if (!tlsCert || !tlsKey) return createServer(options, app);
  const identity = (): { cert: Buffer; key: Buffer } => ({ cert: readFileSync(tlsCert), key: readFileSync(tlsKey) });
  try {
    const server = createTlsServer({ ...options, ...identity() }, app);
    const renewal = setInterval(() => {
      try {
        server.setSecureContext(identity());
      } catch (error) {
        log.warn({ err: error }, 'cannot reload the TLS certificate; keeping the last good one');
      }
    }, CERTIFICATE_RELOAD_MS).unref();
    return server.on('close', () => clearInterval(renewal));
  } catch (error) {
    throw new ConfigError(
      `GATEWARDEN_TLS_CERT and GATEWARDEN_TLS_KEY must be a PEM certificate and its key: ${messageOf(error)}`,
    );
  }
}

export async function listen(services: Services, dispatcher: Dispatcher): Promise<Listener> {
  const { host, port, tlsCert } = services.settings;
  let ready = true;
  const server = createHttpServer(
    services,
    createApp(services, dispatcher, () => ready),
  );
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new ConfigError(
      `cannot listen on ${host} port ${port} (${messageOf(error)}). Choose another with --host and --port.`,
    );
  }

  const authority = listeningAt(host, (server.address() as AddressInfo).port);
  return {
    url: `${tlsCert ? 'https' : 'http'}://${authority}`,
    async close() {
      ready = false;
      const closed = once(server.close(), 'close');
      await dispatcher.drain();
      // Answers get a moment to leave. What is still open after it waits for nothing: an idle or stalled client.
      const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
      const cut = setTimeout(() => server.closeAllConnections(), LIMITS.connectionsCheckingInterval);
      await closed;
      clearInterval(sweep);
      clearTimeout(cut);
    },
  };
}
