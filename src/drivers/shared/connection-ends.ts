import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isRouted, type Route } from './route/route.ts';
import { socketOf } from './tls.ts';

/** A connection to a device, as this machine sees it. NAT on the way may change either end. */
export interface ConnectionEnds {
  /** Missing behind a hop, which makes a connection of its own. */
  source?: string;
  /** Behind a hop it may be a name, which only that hop resolves. */
  destination: string;
  port: number;
}

/** Connecting a UDP socket picks the route and sends nothing. */
export async function connectionEnds(url: string, route: Route): Promise<ConnectionEnds> {
  const { host, port } = socketOf(url);
  if (isRouted(route)) return { destination: host, port };
  const { address, family } = await lookup(host);
  const socket = createSocket(family === 6 ? 'udp6' : 'udp4');
  try {
    socket.connect(port, address);
    await once(socket, 'connect');
    return { source: socket.address().address, destination: address, port };
  } finally {
    socket.close();
  }
}
