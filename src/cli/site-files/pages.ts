import type { Client } from '@modelcontextprotocol/client';
import { ConfigError } from '../../config/errors.ts';
import { callTool, type ClientFlags, connectToGateway } from '../client.ts';
import { printable } from '../result-text.ts';

export async function withGateway(flags: ClientFlags, work: (client: Client) => Promise<void>): Promise<void> {
  const client = await connectToGateway(flags);
  try {
    await work(client);
  } finally {
    await client.close();
  }
}

/** Throws the tool's error, as `reword` puts it. */
export async function resultOf<Result>(
  client: Client,
  tool: string,
  args: Record<string, unknown>,
  reword = (text: string): string => text.replace('The id "saved" gives', '--saved gives'),
): Promise<Result> {
  const { text, result } = await callTool(client, tool, args);
  if (!result) throw new ConfigError(reword(printable(text)));
  return result as Result;
}

export async function allPages<Page extends { next_cursor?: string }>(
  client: Client,
  tool: string,
  args: Record<string, unknown>,
  first?: Page,
): Promise<[Page, ...Page[]]> {
  const pages: [Page, ...Page[]] = [first ?? (await resultOf<Page>(client, tool, args))];
  for (let cursor = pages[0].next_cursor; cursor; cursor = pages.at(-1)?.next_cursor)
    pages.push(await resultOf<Page>(client, tool, { ...args, cursor }));
  return pages;
}
