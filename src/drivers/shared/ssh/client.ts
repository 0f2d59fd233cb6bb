import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { Client } from 'ssh2';
import type { Call } from '../../../model/call.ts';
import { GatewayError, hasCode, messageOf } from '../../../model/errors.ts';
import { exchanges, type ShellExchange } from '../../../model/exchanges.ts';
import { hostAndPort, via } from '../route/route.ts';
import { untilAborted } from '../until-aborted.ts';
import { download, exec, type ExecOptions, type ExecResult, upload, withSftp } from './channels.ts';
import { connect, type Connection } from './connect.ts';
import type { SshTarget } from './settings.ts';

const CHANNELS = 4;
const CONNECT_TIMEOUT_MS = 15_000;
const IDLE_MS = 120_000;
// Devices lock out an address after a few failed logins.
const PAUSE_AFTER_REFUSAL_MS = 10_000;

interface Session {
  connection: Promise<Connection>;
  ending: AbortController;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

function isChannelRefusal(error: unknown): boolean {
  return typeof (error as { reason?: unknown }).reason === 'number';
}

/** One lazy, verified connection to a device, closed when idle. It never sends a command twice. */
export class SshClient {
  readonly #target: SshTarget;
  readonly #idleMs: number;
  readonly #channels = new PQueue({ concurrency: CHANNELS });
  #session?: Session;
  #epoch = 0;
  #refusal?: { error: GatewayError; until: number };

  constructor(target: SshTarget, idleMs = IDLE_MS) {
    this.#target = target;
    this.#idleMs = idleMs;
  }

  /** Changes whenever a connection ends, after which the device may have been rebooted or upgraded. */
  get epoch(): number {
    return this.#epoch;
  }

  /** Any exit status is an answer. A failure is `inDoubt` once the command may have left. */
  async exec(command: string, call: Call, options: ExecOptions = {}): Promise<ExecResult> {
    const started = performance.now();
    const result = await this.#onChannel((client) => exec(client, command, options, call.signal), call);
    if (exchanges.hasSubscribers) {
      const { stdout: answer, exitCode } = result;
      const [stdin, ms] = [options.stdin?.toString(), performance.now() - started];
      exchanges.publish({ protocol: 'ssh', command, stdin, exitCode, answer, ms } satisfies ShellExchange);
    }
    return result;
  }

  /** Runs one command over a connection of its own, to prove that a new one gets in. */
  async execAfresh(command: string, call: Call, options?: ExecOptions): Promise<ExecResult> {
    const fresh = new SshClient({ ...this.#target, afresh: true });
    try {
      return await fresh.exec(command, call, options);
    } finally {
      fresh.close();
    }
  }

  download(path: string, call: Call): Promise<Buffer> {
    return this.#onChannel((client) => withSftp(client, (sftp) => download(sftp, path), call.signal), call);
  }

  upload(path: string, content: Uint8Array, call: Call): Promise<void> {
    return this.#onChannel((client) => withSftp(client, (sftp) => upload(sftp, path, content), call.signal), call);
  }

  /** Lets running commands end first. A later one connects anew, as is needed after a reboot. */
  close(): void {
    if (this.#session) this.#retire(this.#session);
  }

  async #onChannel<Result>(work: (client: Client) => Promise<Result>, { signal }: Call): Promise<Result> {
    // One call may run several commands at once, each of which watches its signal.
    setMaxListeners(0, signal);
    for (;;) {
      let limit = CHANNELS;
      try {
        return await this.#channels.add(
          () => {
            limit = this.#channels.concurrency;
            return this.#use(work, signal);
          },
          { signal },
        );
      } catch (error) {
        if (!isChannelRefusal(error)) throw error;
        if (limit === 1)
          throw new GatewayError('device_error', `the device opens no SSH session (${messageOf(error)}).`);
        // Nothing was sent. Some servers allow fewer channels at once, so wait in line with a lower limit.
        this.#channels.concurrency = Math.min(this.#channels.concurrency, limit - 1);
      }
    }
  }

  async #use<Result>(work: (client: Client) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const session = (this.#session ??= this.#open());
    clearTimeout(session.idleTimer);
    session.users++;
    try {
      const { client } = await untilAborted(session.connection, signal);
      const result = await untilAborted(work(client), signal);
      if (session.ending.signal.aborted) throw new Error('closed by the device');
      return result;
    } catch (error) {
      // Silence may mean a dead link, on which the next call should not wait.
      if (signal.aborted) this.#retire(session);
      if (signal.aborted || error instanceof GatewayError || isChannelRefusal(error)) throw error;
      this.#retire(session);
      const { settings } = this.#target;
      const message = `the SSH connection to ${hostAndPort(settings)}${via(settings)} broke (${messageOf(error)}).`;
      throw new GatewayError('unreachable', message, { cause: error, inDoubt: true });
    } finally {
      session.users--;
      if (this.#session !== session) this.#retire(session);
      else if (session.users === 0) session.idleTimer = setTimeout(() => this.#retire(session), this.#idleMs).unref();
    }
  }

  #open(): Session {
    if (this.#refusal && Date.now() < this.#refusal.until) throw this.#refusal.error;
    const ending = new AbortController();
    const timer = setTimeout(() => ending.abort(), CONNECT_TIMEOUT_MS);
    const connection = connect(this.#target, ending.signal).finally(() => clearTimeout(timer));
    const session: Session = { connection, ending, users: 0 };
    connection.then(
      ({ client }) => {
        const lost = (): void => {
          ending.abort();
          this.#retire(session);
        };
        client.on('end', lost).on('close', lost);
      },
      (error: unknown) => {
        if (hasCode(error, 'device_auth')) this.#refusal = { error, until: Date.now() + PAUSE_AFTER_REFUSAL_MS };
        this.#retire(session);
      },
    );
    return session;
  }

  /** Takes it out of use, and ends it once its last user has left. */
  #retire(session: Session): void {
    if (this.#session === session) {
      this.#session = undefined;
      this.#epoch++;
    }
    clearTimeout(session.idleTimer);
    if (session.users > 0) return;
    session.ending.abort();
    session.connection.then(
      (connection) => connection.close(),
      () => undefined,
    );
  }
}
