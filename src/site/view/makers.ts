import { once } from '../../model/once.ts';

const NEWLINE = 10;
const PREFIX_DIGITS = [9, 7, 6];

const loadTable = once(async () => (await import('./maker-table.ts')).makerTable());

/** Locally administered, as the private addresses of phones are. It names no maker, and may change. */
export function isRandomMac(mac: string): boolean {
  return '26ae'.includes(mac.charAt(1));
}

function nameAfter(table: Buffer, key: string): string | undefined {
  let [low, high] = [0, table.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const start = middle === 0 ? 0 : table.lastIndexOf(NEWLINE, middle - 1) + 1;
    const end = table.indexOf(NEWLINE, start);
    const found = table.toString('latin1', start, start + key.length);
    if (found === key) return table.toString('utf8', start + key.length, end);
    if (found < key) low = end + 1;
    else high = start;
  }
  return undefined;
}

/** To whom the IEEE gave the block that holds this address, spelt as by `parseMac`. */
export async function makerOf(mac: string): Promise<string | undefined> {
  if (isRandomMac(mac)) return undefined;
  const [table, digits] = [await loadTable(), mac.replaceAll(':', '')];
  return PREFIX_DIGITS.reduce<string | undefined>(
    (name, length) => name ?? nameAfter(table, `${digits.slice(0, length)} `),
    undefined,
  );
}
