import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect, type TLSSocket } from 'node:tls';
import { GatewayError } from '../../model/errors.ts';
import type { Endpoint, TlsTrust } from '../../model/vendor.ts';
import { type Destination, dial } from './route/dial.ts';
import { type HostPort, type Route, via } from './route/route.ts';
import { cannotConnect } from './route/socket.ts';
import { placeOf } from './ssh/settings.ts';

export interface TlsTarget {
  /** An `https://` origin. */
  url: string;
  trust: TlsTrust;
  route: Route;
  afresh?: Destination['afresh'];
  /** For the remedy in messages. */
  controller: string;
  /** The entry key that holds `trust`; `tls` by default. */
  trustKey?: string;
}

export function socketOf(url: string): HostPort {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 443) };
}

function destinationOf({ url, route, controller, afresh }: TlsTarget): Destination {
  const advice = 'Check the address, and that the device serves HTTPS to the gateway.';
  return { ...socketOf(url), route, name: url, advice, controller, afresh };
}

function fingerprintOf(socket: TLSSocket): string {
  return `SHA256:${socket.getPeerX509Certificate()?.fingerprint256}`;
}

// The handshake accepts any certificate, so that a refusal can show its fingerprint. Nothing is sent until it is judged.
async function handshake(target: TlsTarget, signal: AbortSignal, protocols?: string[]): Promise<TLSSocket> {
  const destination = destinationOf(target);
  const { host, name, advice } = destination;
  const stream = await dial(destination, signal);
  const socket = connect({
    socket: stream.socket,
    host,
    servername: isIP(host) ? undefined : host,
    ca: target.trust.ca,
    ALPNProtocols: protocols,
    rejectUnauthorized: false,
  }).on('close', stream.close);
  try {
    await once(socket, 'secureConnect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw cannotConnect(name + via(target.route), error, advice);
  }
}

function objection(target: TlsTarget, socket: TLSSocket): string | undefined {
  const { trust, controller, trustKey = 'tls' } = target;
  const url = target.url + via(target.route);
  const shown = fingerprintOf(socket);
  const remedy = `If that is the device's own, run "gatewarden trust ${controller}" or set ${trustKey}.fingerprint: "${shown}".`;
  if (trust.fingerprint) {
    if (shown === trust.fingerprint) return undefined;
    return `the certificate of ${url} has changed: it shows ${shown}, not the pinned ${trust.fingerprint}. ${remedy}`;
  }
  if (trust.insecure || socket.authorized) return undefined;
  return `the certificate of ${url} is not trusted (${String(socket.authorizationError)}). Its fingerprint is ${shown}. ${remedy}`;
}

/** A socket whose certificate has been verified, offering HTTP/2. */
export async function connectTrusted(target: TlsTarget, signal: AbortSignal): Promise<TLSSocket> {
  const socket = await handshake(target, signal, ['h2', 'http/1.1']);
  const refusal = objection(target, socket);
  if (refusal === undefined) return socket;
  socket.destroy();
  throw new GatewayError('untrusted_device', refusal);
}

export function tlsEndpoint(
  url: string,
  trust: TlsTrust,
  route: Route,
  trustKey: readonly string[] = ['tls'],
): Endpoint {
  const target = { url, trust, route, controller: 'NAME' };
  const inspect = async <Fact>(signal: AbortSignal, read: (socket: TLSSocket) => Fact): Promise<Fact> => {
    const socket = await handshake(target, signal);
    const fact = read(socket);
    socket.destroy();
    return fact;
  };
  return {
    protocol: 'tls',
    ...placeOf(destinationOf(target)),
    pinKey: [...trustKey, 'fingerprint'],
    pinned: trust.fingerprint,
    trust,
    hasAuthority: (signal) => inspect(signal, (socket) => socket.authorized),
    fingerprint: (signal) => inspect(signal, fingerprintOf),
  };
}
