import type { Duplex } from 'node:stream';
import { GatewayError, hasCode, messageOf } from '../../../model/errors.ts';
import { connect, type Connection } from '../ssh/connect.ts';
import { untilAborted } from '../until-aborted.ts';
import type { Destination, Stream } from './dial.ts';
import { hostAndPort, type JumpHost, routeKey } from './route.ts';
import { cannotConnect } from './socket.ts';

// Below the deadlines of those who wait for it, so that they learn which hop is silent.
const LOGIN_TIMEOUT_MS = 8000;
// OpenSSH drops logins beyond ten at once, so a fleet's fan-out shares one. An older connection may have died unseen.
const SHARED_FOR_MS = 3000;
// Hosts ban an address after a few failed logins.
const PAUSE_AFTER_REFUSAL_MS = 10_000;

/** One login to a jump host, which ends with the last stream through it. */
interface Login {
  connection: Promise<Connection>;
  users: number;
  /** Keeps new streams from joining it. */
  retire(): void;
}

const joinable = new Map<string, Login>();

function logIn(jump: JumpHost, { controller, afresh }: Destination, key: string): Login {
  const target = { settings: jump, controller, at: jump.at ?? ['jump'], isJump: true, afresh };
  const connection = connect(target, AbortSignal.timeout(LOGIN_TIMEOUT_MS));
  const retire = (): void => {
    if (joinable.get(key) === login) joinable.delete(key);
  };
  const login = { connection, users: 0, retire };
  joinable.set(key, login);
  connection.then(
    ({ client }) => {
      client.on('close', retire);
      setTimeout(retire, SHARED_FOR_MS).unref();
    },
    (error: unknown) => (hasCode(error, 'device_auth') ? setTimeout(retire, PAUSE_AFTER_REFUSAL_MS).unref() : retire()),
  );
  return login;
}

function leave(login: Login): void {
  login.users--;
  login.connection.then(
    (connection) => {
      if (login.users > 0) return;
      login.retire();
      connection.close();
    },
    () => undefined,
  );
}

export async function throughJump(jump: JumpHost, to: Destination, signal: AbortSignal): Promise<Stream> {
  const key = routeKey({ jump });
  const joined = to.afresh ? undefined : joinable.get(key);
  const login = joined ?? logIn(jump, to, key);
  login.users++;
  let socket: Duplex | undefined;
  let isClosed = false;
  const close = (): void => {
    socket?.destroy();
    if (!isClosed) leave(login);
    isClosed = true;
  };
  try {
    const { client } = await login.connection;
    const forwarded = new Promise<Duplex>((resolve, reject) => {
      client.forwardOut('127.0.0.1', 0, to.host, to.port, (error, stream) => {
        if (error) return reject(error);
        socket = stream.on('error', close).on('close', close);
        return isClosed ? close() : resolve(stream);
      });
    });
    return { socket: await untilAborted(forwarded, signal), close };
  } catch (error) {
    close();
    if (error instanceof GatewayError) throw error;
    if (error === signal.reason) throw new Error('no answer');
    // Only the jump host's own refusal has a reason. Anything else means that the login has ended.
    if ('reason' in (error as Error))
      throw new Error(messageOf(error).replace('(SSH) Channel open failure: ', '') || 'refused');
    if (joined) return throughJump(jump, { ...to, afresh: true }, signal);
    throw cannotConnect(`the jump host ${hostAndPort(jump)}`, error, 'It closed the connection after the login.');
  }
}
