import { existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../model/errors.ts';
import { isFields } from '../model/values.ts';
import type { Entry } from './controllers.ts';
import { ConfigDocument } from './document.ts';
import { ConfigError } from './errors.ts';
import { readText } from './files.ts';
import { describeEdits, type Edit, spliced } from './splice.ts';

const BYTE_ORDER_MARK = '\uFEFF';
const LOCK_TRIES = 100;
const LOCK_PAUSE_MS = 50;

export type Sections = Record<'defaults' | 'controllers' | 'sites' | 'tokens', Entry> & { policy: unknown };

/** The file as written, unchecked: editing one entry must not need the secrets of all the others. */
export function readSections(path: string): Sections {
  const data = (existsSync(path) ? new ConfigDocument(path, readText(path)).data : undefined) ?? {};
  const section = (name: string): Entry => {
    const entries = isFields(data) ? (data[name] ?? {}) : undefined;
    if (!isFields(entries)) throw new ConfigError(`${path} is not laid out as expected. Run "gatewarden check".`);
    return entries;
  };
  return {
    defaults: section('defaults'),
    controllers: section('controllers'),
    sites: section('sites'),
    tokens: section('tokens'),
    policy: isFields(data) ? data.policy : undefined,
  };
}

/** The name as the file spells it. */
export function nameIn(section: Entry, name: string): string | undefined {
  return Object.keys(section).find((known) => known.toLowerCase() === name.trim().toLowerCase());
}

async function lock(lockPath: string): Promise<void> {
  mkdirSync(dirname(lockPath), { recursive: true, mode: 0o700 });
  for (let tries = 0; tries < LOCK_TRIES; tries += 1) {
    try {
      return writeFileSync(lockPath, '', { flag: 'wx', mode: 0o600 });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    await sleep(LOCK_PAUSE_MS);
  }
  throw new ConfigError(
    `${lockPath} is left from an edit that did not end, and holds the text before it. Compare, then remove it.`,
  );
}

function textOf(path: string): string | undefined {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

/** In place, because a rename would cut a bind mount or link and change the owner. The lock file holds a copy meanwhile. */
function rewrite(path: string, original: string | undefined, text: string): void {
  const write = (whole: string): void => {
    writeFileSync(path, whole, { flag: original === undefined ? 'w' : 'r+', mode: 0o600, flush: true });
    truncateSync(path, Buffer.byteLength(whole));
  };
  writeFileSync(`${path}.lock`, original ?? '', { flush: true });
  try {
    write(text);
  } catch (error) {
    if (original !== undefined && textOf(path) !== original) write(original);
    throw error;
  }
}

/**
 * Makes all the edits or none, keeping every other byte. `check` sees the file as it is under the lock, and may add edits
 * that depend on it. The result takes them back, and says whether it could: not if the file has been edited since.
 */
export async function editConfig(
  path: string,
  edits: readonly Edit[],
  check?: (now: Sections) => readonly Edit[] | void,
): Promise<() => Promise<boolean>> {
  const failed = (error: unknown): never => {
    throw new ConfigError(`Cannot edit ${path}: ${messageOf(error)}\nSet this by hand:\n\n${describeEdits(edits)}`);
  };
  const locked = async <Result>(work: () => Result): Promise<Result> => {
    await lock(`${path}.lock`).catch(failed);
    try {
      return work();
    } finally {
      rmSync(`${path}.lock`);
    }
  };
  const [original, edited] = await locked(() => {
    const more = check?.(readSections(path)) ?? [];
    try {
      const before = textOf(path);
      const mark = before?.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
      const after = mark + spliced(path, before?.slice(mark.length) ?? '', ...edits, ...more);
      rewrite(path, before, after);
      return [before, after] as const;
    } catch (error) {
      return failed(error);
    }
  });
  return () =>
    locked(() => {
      if (textOf(path) !== edited) return false;
      if (original === undefined) rmSync(path);
      else rewrite(path, edited, original);
      return true;
    });
}
