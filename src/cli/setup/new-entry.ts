// Gathers the keys of a new entry from flags and questions.
import { dirname, isAbsolute, relative } from 'node:path';
import type { Entry } from '../../config/controllers.ts';
import { ConfigError } from '../../config/errors.ts';
import { resolvePath } from '../../config/files.ts';
import { parseList } from '../../config/spellings.ts';
import { setIn } from '../../config/variables.ts';
import { isFields } from '../../model/values.ts';
import type { Vendor } from '../../model/vendor.ts';
import { isSecretName } from '../../privacy/secret-fields.ts';
import type { Prompts } from './context.ts';
import type { Draft } from './draft.ts';

export interface EntryFlags {
  type?: string;
  site?: string;
  proxy?: string;
  jump?: string;
  set?: string[];
  setEnv?: string[];
  setFile?: string[];
  tag?: string[];
  description?: string;
  writable?: boolean;
}

/** Turns a path as typed here into one that the config file can hold. */
export type PathForFile = (typed: string) => string;

export function pathsFor(configPath: string, cwd: string): PathForFile {
  return (typed) => {
    const absolute = resolvePath(cwd, typed);
    const inside = relative(dirname(configPath), absolute);
    return inside.startsWith('..') || isAbsolute(inside) ? absolute : inside;
  };
}

export function isSecret(vendor: Vendor, key: string): boolean {
  return isSecretName(key) || vendor.credentials.some((prompt) => prompt.secret && prompt.key === key);
}

function plainValue(text: string): unknown {
  if (/^\[.*\]$/.test(text) && !text.includes(':')) return parseList(text.slice(1, -1));
  if (/^(?:true|false)$/.test(text)) return text === 'true';
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : text;
}

export function jumpFrom(typed: string): Entry {
  const parts = typed
    .trim()
    .replace(/^ssh:\/\//i, '')
    .split('@');
  if (parts.slice(0, -1).some((part) => part.includes(':')))
    throw new ConfigError('A jump host is USER@HOST. Its password is the key jump.password.');
  return { host: parts.pop(), ...(parts.length > 0 && { username: parts.join('@') }) };
}

export function entryFromFlags(vendor: Vendor, address: string, flags: EntryFlags, pathForFile: PathForFile): Entry {
  const entry: Entry = { type: vendor.type, ...vendor.entryFor(address.trim()) };
  if (flags.proxy) entry.proxy = flags.proxy.trim();
  if (flags.jump) entry.jump = jumpFrom(flags.jump);
  const assign = (flag: string, pairs: string[] = [], value: (text: string, key: string) => unknown): void => {
    for (const pair of pairs) {
      const [, key, text] = /^([a-z][\w-]*(?:\.[a-z][\w-]*)*)=(.+)$/is.exec(pair.trim()) ?? [];
      if (key === undefined || text === undefined) throw new ConfigError(`${flag} takes a key, "=" and a value.`);
      const name = key.toLowerCase().replaceAll('-', '_');
      // A login for the proxy goes beside its URL.
      if (name.startsWith('proxy.') && typeof entry.proxy === 'string') entry.proxy = { url: entry.proxy };
      setIn(entry, name.split('.'), value(text.trim(), name));
    }
  };
  assign('--set', flags.set, (text, key) => {
    if (isSecret(vendor, key)) return text;
    return /(?:ca_file|known_hosts)$/.test(key) ? pathForFile(text) : plainValue(text);
  });
  assign('--set-env', flags.setEnv, (env) => ({ env }));
  assign('--set-file', flags.setFile, (path) => ({ file: pathForFile(path) }));
  if (flags.description) entry.description = flags.description;
  if (flags.tag) entry.tags = flags.tag.flatMap((tags) => tags.split(',')).map((tag) => tag.trim());
  if (flags.writable) entry.writable = true;
  return entry;
}

/** The faults that no further credential would put right. */
export function faultsInGiven(draft: Draft): string[] {
  const given = Object.keys(draft.entry).map((key) => `${draft.name}.${key}`);
  return draft.faults().filter((fault) => given.some((key) => fault.startsWith(key)));
}

async function askJumpLogin({ entry: { jump } }: Draft, prompts: Prompts, pathForFile: PathForFile): Promise<void> {
  if (!isFields(jump) || ['password', 'private_key', 'agent'].some((key) => key in jump)) return;
  jump.username ??= (await prompts.text('User name on the jump host', { required: true })).trim();
  const keyFile = (await prompts.text('Private key file for the jump host (none if a password is used)')).trim();
  if (keyFile) jump.private_key = { file: pathForFile(keyFile) };
  else jump.password = (await prompts.text('Password on the jump host', { hidden: true, required: true })).trim();
}

/** Asks until the entry is whole, so a key makes the question for a password needless. */
export async function askCredentials(draft: Draft, prompts: Prompts, pathForFile: PathForFile): Promise<void> {
  await askJumpLogin(draft, prompts, pathForFile);
  const early = faultsInGiven(draft);
  if (early.length > 0) throw new ConfigError(early.join('\n'));

  for (const { key, label, secret, optional } of draft.vendor.credentials) {
    if (key in draft.entry || key in draft.inherited || (optional && draft.faults().length === 0)) continue;
    const asPath = key.endsWith('private_key');
    const answer = (
      await prompts.text(asPath ? `${label} file` : label, { hidden: secret && !asPath, required: !optional })
    ).trim();
    if (answer !== '') draft.entry[key] = asPath ? { file: pathForFile(answer) } : answer;
  }
}
