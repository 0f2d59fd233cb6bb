// Proxies and a jump host for tests that may need only Node. Whatever name they are asked for, they dial loopback.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createWebServer } from 'node:http';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import ssh2 from 'ssh2';
import { onTestFinished } from 'vitest';
import { fingerprintOf } from '../../src/drivers/shared/ssh/host-keys.ts';

export const HOP_KINDS = ['socks5', 'http', 'jump'] as const;
export const HOP_PASSWORD = 'hop p@ss:w/rd-4Xq';

/** The entry, with the device under a name that only a hop resolves. */
export function behind(entry: any, route: object, name = 'device.site.invalid') {
  const renamed = JSON.parse(JSON.stringify(entry).replaceAll('127.0.0.1', name));
  return { ...renamed, ...route };
}

/** `ports` leads a port that is asked for to another. */
export async function startHop(kind: (typeof HOP_KINDS)[number], ports: Record<number, number> = {}) {
  const seen = { connections: 0, asked: [] as string[] };
  const open = new Set<Socket>();
  const state = { refuses: false };
  const onward = async (host: string, port: number) => {
    seen.asked.push(`${host}:${port}`);
    const socket = connect(ports[port] ?? port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket,
      () => undefined,
    );
  };
  const join = (near: Duplex, far: Duplex) => pipeline(near, far, near, () => {});
  /** An SSH server's greeting travels with the proxy's answer, as it does over a slow line. */
  const answer = async (near: Socket, far: Socket, granted: Buffer) => {
    const [early = Buffer.of()] = await once(far, 'data', { signal: AbortSignal.timeout(20) }).catch(() => []);
    near.write(Buffer.concat([granted, early]));
    join(near, far);
  };

  const socks = createServer(async (socket) => {
    const next = () => new Promise<Buffer>((resolve) => socket.once('data', resolve));
    const greeting = await next();
    if (greeting[0] !== 5) return socket.end();
    if (!greeting.subarray(2).includes(2)) return socket.end(Buffer.of(5, 0xff));
    socket.write(Buffer.of(5, 2));
    const login = await next();
    if (login.subarray(3 + login[1]!).toString() !== HOP_PASSWORD) return socket.end(Buffer.of(1, 1));
    socket.write(Buffer.of(1, 0));
    const asked = await next();
    const host = asked[3] === 3 ? asked.subarray(5, -2).toString() : asked.subarray(4, -2).join('.');
    const far = await onward(host, asked.readUInt16BE(asked.length - 2));
    const reply = Buffer.of(5, far ? 0 : 5, 0, 1, 0, 0, 0, 0, 0, 0);
    return far ? answer(socket, far, reply) : socket.end(reply);
  });

  const web = createWebServer().on('connect', async ({ url = '', headers }, socket: Socket) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa(`hop:${HOP_PASSWORD}`)}`)
      return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    const { hostname, port } = new URL(`x://${url}`);
    const far = await onward(hostname, Number(port));
    if (far) return answer(socket, far, Buffer.from('HTTP/1.1 200 OK\r\n\r\n'));
    return socket.end('HTTP/1.1 500 Internal Server Error\r\nTailscale-Connect-Error: connection refused\r\n\r\n');
  });

  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const hostKey = privateKey.export({ format: 'pem', type: 'sec1' }).toString();
  const ssh = new ssh2.Server({ hostKeys: [hostKey] }, (client) => {
    client.on('error', () => {});
    client.on('authentication', (login) =>
      login.method === 'password' && login.password === HOP_PASSWORD ? login.accept() : login.reject(),
    );
    client.on('tcpip', async (accept, reject, { destIP, destPort }) => {
      const far = await onward(destIP, destPort);
      return far ? join(accept(), far) : reject();
    });
  });

  const server: Server = { socks5: socks, http: web, jump: createServer((socket) => ssh.injectSocket(socket)) }[kind];
  server.prependListener('connection', (socket) => {
    seen.connections++;
    open.add(socket.on('error', () => {}).on('close', () => open.delete(socket)));
    if (state.refuses) socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${(server.address() as any).port}`;
  const stop = () => {
    server.close();
    for (const socket of open) socket.destroy();
  };
  onTestFinished(stop);
  const fingerprint = fingerprintOf((ssh2.utils.parseKey(hostKey) as ssh2.ParsedKey).getPublicSSH());
  const routeWith = (password: string): any =>
    kind === 'jump'
      ? { jump: { host: address, username: 'hop', password, host_key: { fingerprint } } }
      : { proxy: { url: `${kind}://${address}`, username: 'hop', password } };
  return { address, route: routeWith(HOP_PASSWORD), routeWith, seen, open, state, stop };
}
