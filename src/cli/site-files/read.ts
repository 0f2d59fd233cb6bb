// `gatewarden export` and `gatewarden compare`.
import type { Client } from '@modelcontextprotocol/client';
import { GatewayError } from '../../model/errors.ts';
import type { Table } from '../../tools/pager.ts';
import type { ClientFlags } from '../client.ts';
import { printable } from '../result-text.ts';
import { allPages, withGateway } from './pages.ts';

export interface ReadFlags extends ClientFlags {
  saved?: boolean;
  savedId?: string;
  json?: boolean;
}

type Row = Record<string, string | string[] | null | undefined>;

const DIFFERS = 2;

async function readTable(
  client: Client,
  args: object,
  { saved, savedId }: ReadFlags,
): Promise<{ rows: Row[]; notes: string[] }> {
  const pages = await allPages<Table>(client, 'read_resource', {
    ...args,
    id: savedId ?? (saved ? 'saved' : undefined),
  });
  const notes = [...new Set(pages.flatMap((page) => page.notes ?? []))];
  // Another replica may have answered a later page from a reading of its own.
  if (pages.some(({ total }) => total !== pages[0].total))
    throw new GatewayError('conflict', 'the site changed while it was read. Try again.');
  const rows = pages.flatMap(({ columns, rows: cells }) =>
    cells.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])) as Row),
  );
  return { rows, notes };
}

export function exportSite(selector: string, flags: ReadFlags): Promise<void> {
  return withGateway(flags, async (client) => {
    const { rows, notes } = await readTable(client, { controller: selector, resource: 'site.file' }, flags);
    const lines = rows.map(({ line }) => String(line ?? ''));
    if (flags.json) return console.log(JSON.stringify({ file: `${lines.join('\n')}\n`, notes }));
    console.log(lines.join('\n'));
    for (const note of notes) console.error(printable(note));
  });
}

export function compare(first: string, second: string, flags: ReadFlags): Promise<void> {
  return withGateway(flags, async (client) => {
    const args = { controller: first, resource: 'site.difference', where: { with: second } };
    const { rows, notes } = await readTable(client, args, flags);
    if (rows.length > 0) process.exitCode = DIFFERS;
    if (flags.json) return console.log(JSON.stringify({ differences: rows, notes }));
    const labelled = (label: string, cell: Row[string]): string[] =>
      [cell ?? []].flat().map((text) => `    ${label}: ${text}`);
    const lines = rows.flatMap((row) => [
      String(row.what),
      ...labelled('first', row.first),
      ...labelled('second', row.second),
      ...labelled('no file expresses', row.unexpressed),
      ...labelled('not sure', row.unknown),
    ]);
    console.log([...(rows.length > 0 ? lines : ['No differences.']), '', ...notes].map(printable).join('\n'));
  });
}
