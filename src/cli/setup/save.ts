// Edits the config file, and finds out whether a gateway takes the result.
import { existsSync, realpathSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { editConfig, type Sections } from '../../config/edit.ts';
import { readEnvironment, referencedVariables, variable } from '../../config/environment.ts';
import { ConfigError } from '../../config/errors.ts';
import { Files } from '../../config/files.ts';
import { loadConfig } from '../../config/load.ts';
import { realGateways, rememberConfig, type RunningGateway } from '../../config/running.ts';
import { readSettings } from '../../config/settings.ts';
import type { Edit } from '../../config/splice.ts';
import { vendors } from '../../drivers/index.ts';
import { carriedOver, type ConfigFile } from './config-file.ts';
import type { CommandContext } from './context.ts';

/** A gateway looks every second, and loads what has held still for one. */
const VERDICT_WITHIN_MS = 6_000;
const LOOK_EVERY_MS = 50;

export interface SaveOptions {
  /** Sees the file as it is under the lock, and throws to refuse or gives further edits. */
  check?: (now: Sections) => readonly Edit[] | void;
  /** Keeps the edit even if it is the cause of a refusal. */
  keep?: boolean;
}

export interface Saved {
  refused: boolean;
  /** A running gateway reads the file. */
  isLive: boolean;
}

interface Verdict {
  refusal?: string;
  /** This shell lacks a secret that the file names, and a gateway may have it. */
  unsure?: boolean;
}

class TriedFiles extends Files {
  failed = false;

  override read(path: string): string {
    try {
      return super.read(path);
    } catch (error) {
      this.failed = true;
      throw error;
    }
  }
}

function judgeHere({ path, env: variables }: ConfigFile, { env, cwd }: CommandContext): Verdict {
  if (!existsSync(path)) return {};
  const files = new TriedFiles();
  try {
    loadConfig({ settings: readSettings(env, cwd, path), env, cwd, vendors }, files);
    return {};
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const unset = [...referencedVariables(files.read(path))].some((name) => !variable(variables, name));
    return { refusal: error.message, unsure: unset || files.failed };
  }
}

function reads({ config, cwd }: RunningGateway, path: string, { env }: CommandContext): boolean {
  const found = config ?? readEnvironment({ ...env, GATEWARDEN_CONFIG: '' }, cwd).configPath;
  return found !== undefined && existsSync(found) && realpathSync(found) === realpathSync(path);
}

async function verdictOf(
  { pid }: RunningGateway,
  since: number,
  { env }: CommandContext,
): Promise<Verdict | undefined> {
  while (Date.now() < since + VERDICT_WITHIN_MS) {
    const now = realGateways(env).find((one) => one.pid === pid);
    if (!now || now.loadedAt >= since) return now;
    await sleep(LOOK_EVERY_MS);
  }
  return undefined;
}

function sayWhoMisses(others: readonly RunningGateway[], { say }: CommandContext): void {
  for (const { config, cwd } of others) {
    const source = config ? `reads ${config}` : `was started in ${cwd} without a file`;
    say(`Warning: the running gateway ${source}, and will not see this edit. Name its file with --config.`);
  }
}

/**
 * A refused file blocks every later edit, a revoked token included, so an edit
 * that is the cause is taken back and throws. Faults that were there before are named, and the edit stays.
 */
export async function saveEdits(
  file: ConfigFile,
  edits: readonly Edit[],
  context: CommandContext,
  options: SaveOptions = {},
): Promise<Saved> {
  const running = realGateways(context.env);
  const before = judgeHere(file, context);
  const takeBack = await editConfig(file.path, [...carriedOver(file), ...edits], options.check);
  const since = Date.now();
  const gateway = running.find((one) => reads(one, file.path, context));
  const heard = gateway && (await verdictOf(gateway, since, context));
  const { refusal, unsure } = heard ?? judgeHere(file, context);
  const who = heard
    ? 'The running gateway refuses'
    : `A gateway${unsure ? ' started from this shell' : ''} would refuse`;

  const isCause = refusal && !unsure && !(heard ? gateway.refusal : before.refusal);
  if (isCause && !options.keep && (await takeBack())) {
    const remedy = heard ? '\nIt has its own variables and user, and also reads .env beside the config file.' : '';
    throw new ConfigError(`${who} this edit, so nothing was saved:\n${refusal}${remedy}`);
  }
  if (!file.exists) {
    rememberConfig(context.env, file.path);
    context.say(`Made the config file ${file.path}.`);
  }
  if (!gateway) sayWhoMisses(running, context);
  if (refusal) context.say(`${who} the file until this is put right:\n${refusal}`);
  else if (heard) context.say('The running gateway has taken it up.');
  if (refusal && !unsure && !options.keep) context.fail?.();
  return { refused: refusal !== undefined, isLive: heard !== undefined };
}
