import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SocksClient } from 'socks';
import { cutText } from '../../../model/cut-text.ts';
import { GatewayError, messageOf } from '../../../model/errors.ts';
import type { ProxySettings } from '../../../model/vendor.ts';
import { hostAndPort, type HostPort } from './route.ts';
import { cannotConnect, openSocket } from './socket.ts';

type Handshake = (socket: Socket, proxy: ProxySettings, to: HostPort) => Promise<Buffer>;

// Below the deadlines of those who wait for it, so that they learn which hop is silent.
const CONNECT_TIMEOUT_MS = 6000;
const LONGEST_REASON = 200;

function refusedLogin(proxy: ProxySettings): GatewayError {
  const what = proxy.username === undefined ? 'asks for a login' : 'refused the login';
  return new GatewayError('device_auth', `the proxy ${hostAndPort(proxy)} ${what}. Check its username and password.`);
}

function wrongProtocol(proxy: ProxySettings): GatewayError {
  const [spoken, other] = proxy.protocol === 'http' ? ['HTTP', 'socks5://'] : ['SOCKS5', 'http://'];
  const advice = `Check its port, that it admits this host, and whether it is ${other}.`;
  return new GatewayError('unreachable', `the proxy ${hostAndPort(proxy)} did not answer in ${spoken}. ${advice}`);
}

const socks5: Handshake = async (socket, proxy, { host, port }) => {
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      destination: { host, port },
      proxy: {
        type: 5,
        host: proxy.host,
        port: proxy.port,
        userId: proxy.username,
        password: proxy.password?.reveal(),
      },
    });
  } catch (error) {
    // The library's error holds the password, so only its words go on.
    const said = messageOf(error);
    if (/authentication/i.test(said)) throw refusedLogin(proxy);
    const [, reason] = /rejected connection - (\w+)/.exec(said) ?? [];
    if (reason ?? said.includes('timed out')) throw new Error(reason ?? 'no answer');
    throw wrongProtocol(proxy);
  }
  // In its next turn the library lets the socket flow, which would lose an SSH server's greeting.
  const early: Buffer[] = [];
  const keep = (chunk: Buffer): number => early.push(chunk);
  socket.on('data', keep);
  await nextTurn();
  socket.pause().off('data', keep);
  return Buffer.concat(early);
};

const httpConnect: Handshake = async (socket, proxy, to) => {
  const login = Buffer.from(`${proxy.username}:${proxy.password?.reveal() ?? ''}`).toString('base64');
  const path = hostAndPort(to);
  const headers = { host: path, ...(proxy.username !== undefined && { 'proxy-authorization': `Basic ${login}` }) };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket });
  // Node would otherwise ask the proxy to close the connection.
  asking.removeHeader('connection');
  const [answer, , early] = (await once(asking.end(), 'connect').catch(() => {
    throw wrongProtocol(proxy);
  })) as [IncomingMessage, Socket, Buffer];
  const { statusCode: status = 0 } = answer;
  if (status >= 200 && status < 300) return early;
  // Tinyproxy answers a wrong password with 401.
  if (status === 407 || status === 401) throw refusedLogin(proxy);
  const reason = String(answer.headers['tailscale-connect-error'] ?? answer.statusMessage);
  throw new Error(cutText(`HTTP ${status} ${reason}`.trim(), LONGEST_REASON));
};

export async function throughProxy(proxy: ProxySettings, to: HostPort, signal: AbortSignal): Promise<Socket> {
  const socket = await openSocket(proxy, AbortSignal.timeout(CONNECT_TIMEOUT_MS)).catch((error: unknown) => {
    throw cannotConnect(`the proxy ${hostAndPort(proxy)}`, error, 'Check its address, and that it is running.');
  });
  const stop = (): Socket => socket.destroy();
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    const early = await (proxy.protocol === 'http' ? httpConnect : socks5)(socket, proxy, to);
    if (early.length > 0) socket.unshift(early);
    return socket;
  } catch (error) {
    stop();
    if (!signal.aborted) throw error;
    // A proxy that has said nothing at all may be no proxy; one that speaks HTTP is also silent while it dials.
    throw socket.bytesRead === 0 && proxy.protocol === 'socks5' ? wrongProtocol(proxy) : new Error('no answer');
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
