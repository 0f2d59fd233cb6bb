import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Entry } from '../../config/controllers.ts';
import { nameIn, type Sections } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import type { Edit } from '../../config/splice.ts';
import { GatewayError, messageOf } from '../../model/errors.ts';
import { isFields } from '../../model/values.ts';
import type { ConfigFile } from './config-file.ts';
import type { CommandContext } from './context.ts';
import type { Draft } from './draft.ts';
import { refuseTaken } from './new-devices.ts';
import { isSecret } from './new-entry.ts';
import { type Saved, saveEdits, type SaveOptions } from './save.ts';

/** Files that only this user can read, one for each secret, so that a key which many sites share is changed once. */
class SecretFiles {
  readonly #directory: string;
  readonly #files = new Map<string, string>();

  constructor(directory: string) {
    this.#directory = directory;
  }

  get paths(): string[] {
    return [...this.#files.values()].map((file) => join(this.#directory, file));
  }

  #store(name: string, key: string, text: string): string {
    const known = this.#files.get(`${key} ${text}`);
    if (known) return known;
    if (mkdirSync(join(this.#directory, 'secrets'), { recursive: true, mode: 0o700 }))
      writeFileSync(join(this.#directory, 'secrets', '.gitignore'), '*\n');
    // A file left from an earlier entry may hold the only copy of its secret.
    let file = `secrets/${name}.${key}`;
    for (let copy = 2; existsSync(join(this.#directory, file)); copy += 1) file = `secrets/${name}.${key}.${copy}`;
    writeFileSync(join(this.#directory, file), `${text}\n`, { flag: 'wx', mode: 0o600, flush: true });
    this.#files.set(`${key} ${text}`, file);
    return file;
  }

  /** The entry, with each secret moved to a file. */
  take({ name, vendor, entry }: Draft): Entry {
    const moved = (map: Entry, prefix: string): Entry =>
      Object.fromEntries(
        Object.entries(map).map(([key, value]) => {
          if (isFields(value)) return [key, moved(value, `${prefix}${key}.`)];
          if (typeof value !== 'string') return [key, value];
          const holdsLogin = /(?:^|\.)proxy(?:\.url)?$/.test(prefix + key) && value.includes('@');
          return [
            key,
            holdsLogin || isSecret(vendor, prefix + key) ? { file: this.#store(name, prefix + key, value) } : value,
          ];
        }),
      );
    return moved(entry, '');
  }
}

export function membersOf(site: unknown): string[] {
  const members: unknown[] = typeof site === 'string' ? site.split(',') : [site ?? []].flat();
  return members.map((member) => String(member).trim());
}

function siteEdits(drafts: readonly Draft[], { sites, controllers }: Sections): Edit[] {
  const listed = new Map(
    Object.entries(sites).map(([name, site]) => [name.toLowerCase(), { name, members: membersOf(site) }]),
  );
  const placed = new Set([...listed.values()].flatMap(({ members }) => members.map((member) => member.toLowerCase())));
  const alone = {
    ...controllers,
    ...Object.fromEntries(drafts.flatMap(({ name, site }) => (site ? [] : [[name, {}]]))),
  };
  const changed = new Set<{ name: string; members: string[] }>();
  for (const { name, site } of drafts) {
    if (!site || placed.has(name.toLowerCase())) continue;
    const key = site.toLowerCase();
    // A controller in no site is a site of its name, which the new device then joins.
    const namesake = listed.has(key) || placed.has(key) ? undefined : nameIn(alone, site);
    const found = listed.get(key) ?? { name: site, members: namesake ? [namesake] : [] };
    found.members.push(name);
    listed.set(key, found);
    changed.add(found);
  }
  return [...changed].map(({ name, members }) => ({ keys: ['sites', name], value: members }));
}

/** Saves the devices, their sites and any further edits, all or nothing. */
export async function saveDevices(
  drafts: readonly Draft[],
  file: ConfigFile,
  context: CommandContext,
  { edits = [], keep, check }: SaveOptions & { edits?: readonly Edit[] } = {},
): Promise<Saved & { secretFiles: string[] }> {
  const secrets = new SecretFiles(dirname(file.path));
  try {
    const entries = drafts.map((draft) => ({ keys: ['controllers', draft.name], value: secrets.take(draft) }));
    const saved = await saveEdits(file, [...entries, ...edits], context, {
      keep,
      check(now) {
        check?.(now);
        refuseTaken(
          now.controllers,
          drafts.map(({ name }) => name),
        );
        return siteEdits(drafts, file.exists ? now : file);
      },
    });
    return { ...saved, secretFiles: secrets.paths };
  } catch (error) {
    for (const path of secrets.paths) rmSync(path);
    throw error instanceof GatewayError ? error : new ConfigError(`Cannot store the secrets: ${messageOf(error)}`);
  }
}
