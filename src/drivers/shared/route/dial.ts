// Every connection to a device starts here. The code for proxies and jump hosts loads on first use.
import type { Duplex } from 'node:stream';
import { GatewayError } from '../../../model/errors.ts';
import { hostAndPort, type HostPort, type Route } from './route.ts';
import { cannotConnect, openSocket } from './socket.ts';

export interface Destination extends HostPort {
  route: Route;
  /** For messages: what is dialled, and what to check if it does not answer. */
  name: string;
  advice: string;
  controller: string;
  /** Shares no hop with older connections, which outlive a rule that blocks new ones. */
  afresh?: boolean;
}

export interface Stream {
  socket: Duplex;
  /** Ends it at once, with what carries it. */
  close: () => void;
}

/** A byte stream to the destination. A name is resolved by the last hop. A failure names the hop that failed. */
export async function dial(destination: Destination, signal: AbortSignal): Promise<Stream> {
  const { route, name, advice } = destination;
  const { jump, proxy } = route;
  try {
    if (jump) return await (await import('./jump.ts')).throughJump(jump, destination, signal);
    const socket = await (proxy
      ? (await import('./proxy.ts')).throughProxy(proxy, destination, signal)
      : openSocket(destination, signal));
    return { socket, close: () => socket.destroy() };
  } catch (error) {
    // A hop that fails speaks for itself. Anything else is about the last stretch.
    if (error instanceof GatewayError) throw error;
    const last = jump ? `the jump host ${hostAndPort(jump)}` : proxy && `the proxy ${hostAndPort(proxy)}`;
    if (!last) throw cannotConnect(name, error, advice);
    throw cannotConnect(
      `${name} through ${last}`,
      error,
      'That hop is up. Check the address, and the way on from there.',
    );
  }
}
