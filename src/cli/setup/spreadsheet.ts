// Reads a list of devices as spreadsheets save it.
import { CsvError, type Info, parse } from 'csv-parse/sync';
import { ConfigError } from '../../config/errors.ts';
import { readText } from '../../config/files.ts';

const MAX_ROWS = 5_000;
const MAX_LINES_ABOVE_HEADER = 20;
const DELIMITERS = [',', ';', '\t', '|'];
const HEADINGS: Readonly<Record<string, string>> = {
  url: 'address',
  host: 'address',
  ip: 'address',
  ip_address: 'address',
  vendor: 'type',
  tag: 'tags',
  user: 'username',
  user_name: 'username',
};

export interface Row {
  line: number;
  /** By column, without the empty ones. */
  cells: Map<string, string>;
}

function columnOf(heading: string): string {
  const plain = heading
    .trim()
    .toLowerCase()
    .replaceAll(/[\s-]+/g, '_');
  return Object.hasOwn(HEADINGS, plain) ? (HEADINGS[plain] ?? plain) : plain;
}

/** A title or Excel's `sep=` line may stand above it. */
function findHeader(path: string, text: string): { line: number; delimiter: string } {
  for (const [index, line] of text.split('\n', MAX_LINES_ABOVE_HEADER).entries()) {
    const delimiter = DELIMITERS.find((one) => {
      const columns = line.replaceAll('"', '').split(one).map(columnOf);
      return columns.includes('name') && columns.includes('address');
    });
    if (delimiter) return { line: index + 1, delimiter };
  }
  throw new ConfigError(`${path} has no header row with the columns "name" and "address".`);
}

function recordsOf(path: string): { line: number; cells: string[] }[] {
  const lines = readText(path).split(/\r\n?|\n/);
  const { line, delimiter } = findHeader(path, lines.join('\n'));
  // Blank in place of what stands above the header, so that lines keep their numbers.
  const text = '\n'.repeat(line - 1) + lines.slice(line - 1).join('\n');
  const options = {
    delimiter,
    info: true,
    relax_column_count: true,
    skip_empty_lines: true,
    trim: true,
    to: MAX_ROWS * 2,
  };
  try {
    const records = parse(text, options) as unknown as { record: string[]; info: Info }[];
    if (records.length > MAX_ROWS + 1) throw new ConfigError(`${path} has more than ${MAX_ROWS} rows. Split it.`);
    return records.map(({ record, info }) => ({ line: info.lines, cells: record.map((cell) => cell.trim()) }));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // The library's message quotes the cell, which may be a password.
    const remedy = 'A cell with a quote in it stands in quotes, with its own doubled.';
    throw new ConfigError(`${path}:${String(error.lines)}: a quote is out of place or not closed. ${remedy}`);
  }
}

export function readRows(path: string): Row[] {
  const [header, ...records] = recordsOf(path);
  const columns = header?.cells.map(columnOf) ?? [];
  const twice = columns.find((column, index) => column !== '' && columns.indexOf(column) < index);
  if (twice) throw new ConfigError(`${path}:${header?.line}: two columns both mean "${twice}". Rename or remove one.`);

  const isRow = (cells: string[]): boolean =>
    cells.some(Boolean) && !cells[0]?.startsWith('#') && cells.join() !== header?.cells.join();
  const rows = records
    .filter(({ cells }) => isRow(cells))
    .map(({ line, cells }) => {
      if (cells.slice(columns.length).some(Boolean))
        throw new ConfigError(
          `${path}:${line}: there are more cells than columns. Put one that holds the separator in quotes.`,
        );
      const filled = cells.map((cell, index) => [columns[index] ?? '', cell] as const);
      return { line, cells: new Map(filled.filter(([column, cell]) => column && cell)) };
    });
  if (rows.length === 0) throw new ConfigError(`${path} has no row below its header.`);
  return rows;
}
