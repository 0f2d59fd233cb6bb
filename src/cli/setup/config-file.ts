import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readSections, type Sections } from '../../config/edit.ts';
import { CONFIG_NAME, type Env, readEnvironment } from '../../config/environment.ts';
import { ConfigError } from '../../config/errors.ts';
import { readText } from '../../config/files.ts';
import type { Edit } from '../../config/splice.ts';
import { entriesForFile, idleVariables } from '../../config/variables.ts';
import { vendors } from '../../drivers/index.ts';
import type { CommandContext, CommonFlags } from './context.ts';

/** The config file that a command edits. */
export interface ConfigFile extends Sections {
  path: string;
  /** If it does not, its `controllers` are those that variables define. */
  exists: boolean;
  /** The user gave its path, and so asked for it to be made. */
  named: boolean;
  env: Env;
}

export function openConfigFile({ config }: CommonFlags, { env, cwd, say }: CommandContext): ConfigFile {
  const { variables, configPath } = readEnvironment(env, cwd, config);
  const path = configPath ?? join(cwd, CONFIG_NAME);
  const exists = existsSync(path);
  const file = { ...readSections(path), path, exists, named: configPath !== undefined, env: variables };
  for (const warning of idleVariables(vendors, variables, exists ? path : undefined, exists ? readText(path) : ''))
    say(`Warning: ${warning}`);
  return exists ? file : { ...file, controllers: entriesForFile(vendors, variables, cwd) };
}

/** A second config by mistake holds tokens and devices that the gateway never sees. */
export async function confirmNewFile({ exists, named, path }: ConfigFile, { prompts }: CommandContext): Promise<void> {
  if (exists || named || (await prompts?.confirm(`No config file was found. Make ${path}?`, true))) return;
  throw new ConfigError(
    'No config file was found, so nothing was saved. Name one with --config, or make one with "gatewarden init".',
  );
}

/** A new file displaces the controllers that variables define, so they move into it. */
export function carriedOver({ exists, controllers }: ConfigFile): Edit[] {
  return exists ? [] : Object.entries(controllers).map(([name, value]) => ({ keys: ['controllers', name], value }));
}
