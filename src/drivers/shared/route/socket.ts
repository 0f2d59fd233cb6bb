import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import { GatewayError, messageOf } from '../../../model/errors.ts';
import type { HostPort } from './route.ts';

// RouterOS does not answer SSH keepalives, so a dead peer is left to TCP to find.
const TCP_KEEPALIVE_MS = 20_000;

export function cannotConnect(what: string, error: unknown, advice: string): GatewayError {
  const reason = (error as NodeJS.ErrnoException).code ?? messageOf(error);
  const message = `cannot connect to ${what} (${reason === 'ABORT_ERR' ? 'no answer' : reason}). ${advice}`;
  return new GatewayError('unreachable', message, { cause: error });
}

export async function openSocket({ host, port }: HostPort, signal: AbortSignal): Promise<Socket> {
  const socket = createConnection({ host, port, noDelay: true }).setKeepAlive(true, TCP_KEEPALIVE_MS);
  try {
    await once(socket, 'connect', { signal });
    // An error also closes it, which is what its next owner sees if that comes between the two.
    return socket.on('error', () => undefined);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
