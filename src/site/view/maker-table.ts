// The build replaces this module with the value, so that the program never holds the registry's 5 MB of addresses.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const LEGAL_FORMS =
  /^(?:inc|incorporated|corp|corporation|corporate|co|company|ltd|limited|llc|gmbh|ag|kg|sa|sas|bv|ab|oy|srl|spa|pty|pte|plc|&)$/i;

/** "Apple" for "Apple, Inc.". */
function shortName(entry: string): string {
  const words = (entry.split('\n', 1)[0] ?? '').split(/[\s,]+/).filter(Boolean);
  while (words.length > 1 && LEGAL_FORMS.test(words.at(-1)?.replaceAll('.', '') ?? '')) words.pop();
  return words.join(' ');
}

export const REGISTRY_FILE = createRequire(import.meta.url).resolve('oui-data');

/** Sorted lines of `PREFIX NAME`, where a prefix has 6, 7 or 9 hex digits. */
export function makerTable(): Buffer {
  const lines = Object.entries(JSON.parse(readFileSync(REGISTRY_FILE, 'utf8')) as Record<string, string>)
    .filter(([, entry]) => !/^(?:IEEE Registration Authority|Private)(?:\n|$)/.test(entry))
    .map(([prefix, entry]) => `${prefix.toLowerCase()} ${shortName(entry)}\n`);
  return Buffer.from(lines.sort().join(''));
}
