import ssh2, { type Algorithms, type AnyAuthMethod, type Client } from 'ssh2';
import { GatewayError, messageOf } from '../../../model/errors.ts';
import { dial } from '../route/dial.ts';
import { via } from '../route/route.ts';
import { cannotConnect } from '../route/socket.ts';
import { fingerprintOf, knownKeyTypes, objection } from './host-keys.ts';
import { privateKeyOf } from './keys.ts';
import { sshDestination, type SshSettings, type SshTarget } from './settings.ts';

const SIGNATURES_OF: Record<string, string[]> = {
  'ssh-ed25519': ['ssh-ed25519'],
  'ecdsa-sha2-nistp256': ['ecdsa-sha2-nistp256'],
  'ecdsa-sha2-nistp384': ['ecdsa-sha2-nistp384'],
  'ecdsa-sha2-nistp521': ['ecdsa-sha2-nistp521'],
  'ssh-rsa': ['rsa-sha2-512', 'rsa-sha2-256', 'ssh-rsa'],
};

export interface Connection {
  client: Client;
  /** Ends it at once, with the jump host's connection under it. */
  close(): void;
}

function offeredAlgorithms(settings: SshSettings): Algorithms {
  const { kex = [], host_key = [], cipher = [], mac = [] } = settings.algorithms ?? {};
  const onFile = knownKeyTypes(settings).flatMap((type) => SIGNATURES_OF[type] ?? []);
  return {
    kex: { append: kex },
    serverHostKey: [...new Set([...onFile, ...Object.values(SIGNATURES_OF).flat(), ...host_key])],
    cipher: { append: cipher },
    hmac: { append: mac },
  } as Algorithms;
}

function loginMethods({ settings, at }: SshTarget): AnyAuthMethod[] {
  const { username, password } = settings;
  const methods: AnyAuthMethod[] = [];
  const key = privateKeyOf(settings, at);
  if (key) methods.push({ type: 'publickey', username, key });
  if (settings.agent) {
    const agent = process.env.SSH_AUTH_SOCK;
    if (!agent) throw new GatewayError('device_auth', '"agent" is on, but SSH_AUTH_SOCK is not set for the gateway.');
    methods.push({ type: 'agent', username, agent });
  }
  if (password) methods.push({ type: 'password', username, password: password.reveal() });
  return methods;
}

function unreachable(target: SshTarget, error: unknown): GatewayError {
  const { name, advice } = sshDestination(target);
  const lacksAlgorithm = /no matching|Unsupported algorithm/.test(messageOf(error));
  const remedy = lacksAlgorithm ? 'Name an algorithm that both sides know under "algorithms".' : advice;
  return cannotConnect(name + via(target.settings), error, remedy);
}

/** `judge` sees the host key before any credential is sent, and gives the reason to refuse it. */
async function handshake(
  target: SshTarget,
  methods: AnyAuthMethod[],
  judge: (key: Buffer) => string | undefined,
  signal: AbortSignal,
): Promise<Connection> {
  const { settings } = target;
  const destination = sshDestination(target);
  const { socket, close } = await dial(destination, signal);
  const client = new ssh2.Client();
  let giveUp = close;
  try {
    await new Promise<void>((resolve, reject) => {
      giveUp = () => reject(new Error('no answer'));
      if (signal.aborted) giveUp();
      signal.addEventListener('abort', giveUp);
      client.on('ready', resolve).on('close', () => reject(new Error('it closed the connection')));
      // Stays on for the connection's life: a later error ends in `close`, which is what its users watch.
      client.on('error', (error) => {
        if (error.level === 'agent') return;
        const refusal = `${destination.name} refused the SSH login of "${settings.username}".`;
        const advice = 'Check the user name, the key or password, and that the account may use SSH from this host.';
        reject(
          error.level === 'client-authentication' ? new GatewayError('device_auth', `${refusal} ${advice}`) : error,
        );
        close();
      });
      client.connect({
        sock: socket,
        username: settings.username,
        authHandler: methods,
        algorithms: offeredAlgorithms(settings),
        readyTimeout: 0,
        hostVerifier(key: Buffer) {
          const refusal = judge(key);
          if (refusal !== undefined) reject(new GatewayError('untrusted_device', refusal));
          return refusal === undefined;
        },
      });
    });
  } catch (error) {
    close();
    throw error instanceof GatewayError ? error : unreachable(target, error);
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
  client.on('close', close);
  return {
    client,
    close() {
      client.end();
      close();
    },
  };
}

/** A connection whose host key has been verified, logged in. */
export async function connect(target: SshTarget, signal: AbortSignal): Promise<Connection> {
  return handshake(target, loginMethods(target), (key) => objection(target, key), signal);
}

/** Sends the device no credential. */
export async function shownFingerprint(target: SshTarget, signal: AbortSignal): Promise<string> {
  let shown: string | undefined;
  const failure = await handshake(target, [], (key) => (shown = fingerprintOf(key)), signal).catch(
    (error: unknown) => error,
  );
  if (shown === undefined) throw failure;
  return shown;
}
