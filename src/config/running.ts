// What a gateway leaves in the state directory, so that a command in another directory can find it and its config.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Env, userDirectory, variable } from './environment.ts';

/** How a gateway's last attempt to load its configuration went. */
export interface LoadResult {
  /** When it began to read, in milliseconds since the epoch. */
  loadedAt: number;
  config?: string;
  refusal?: string;
}

export interface RunningGateway extends LoadResult {
  pid: number;
  host: string;
  cwd: string;
  /** Only a demo has it: the SHA-256 of its approver's token, in hex. */
  demoApprover?: string;
}

/** Not from `.env`, which a command in another directory cannot see. */
function home(env: Env): string {
  return resolve(variable(env, 'GATEWARDEN_STATE_DIR') ?? userDirectory('state', env));
}

/** A note is a convenience, so a directory that cannot be written stops nothing. */
function writeNote(path: string, text: string): void {
  const draft = `${path}.${process.pid}.new`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, text, { mode: 0o600 });
    renameSync(draft, path);
  } catch {
    // Commands then need --config.
  }
}

export function rememberConfig(env: Env, path: string): void {
  writeNote(join(home(env), 'last-config'), path);
}

/** The file that was last made or served, if it is still there. */
export function lastConfig(env: Env): string | undefined {
  try {
    const path = readFileSync(join(home(env), 'last-config'), 'utf8');
    return existsSync(path) ? path : undefined;
  } catch {
    return undefined;
  }
}

/** Gives the function that tells commands of each load. The note goes when the process ends. */
export function announceGateway(
  env: Env,
  about: Pick<RunningGateway, 'cwd' | 'demoApprover'>,
): (load: LoadResult) => void {
  const path = join(home(env), 'running', `${process.pid}.json`);
  process.once('exit', () => existsSync(path) && rmSync(path));
  return (load) => {
    writeNote(path, JSON.stringify({ ...about, ...load, pid: process.pid, host: hostname() }));
    if (load.config && !load.refusal && !about.demoApprover) rememberConfig(env, load.config);
  };
}

/** The note, unless its process has ended or is in another container. */
function readNote(path: string): RunningGateway[] {
  try {
    const note = JSON.parse(readFileSync(path, 'utf8')) as RunningGateway;
    return note.host === hostname() && note.pid > 0 && process.kill(note.pid, 0) ? [note] : [];
  } catch {
    return [];
  }
}

export function runningGateways(env: Env): RunningGateway[] {
  const directory = join(home(env), 'running');
  try {
    const names = readdirSync(directory).filter((name) => name.endsWith('.json'));
    return names.flatMap((name) => readNote(join(directory, name)));
  } catch {
    return [];
  }
}

/** Without demos, whose config is thrown away. */
export function realGateways(env: Env): RunningGateway[] {
  return runningGateways(env).filter(({ demoApprover }) => !demoApprover);
}
