// `gatewarden apply`.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/client';
import type { ChangeResult } from '../../changes/result.ts';
import { ConfigError } from '../../config/errors.ts';
import type { ClientFlags } from '../client.ts';
import { printable } from '../result-text.ts';
import { loadSiteFile } from './load.ts';
import { allPages, resultOf, withGateway } from './pages.ts';
import { countsInWords, type Report, reportLines } from './report.ts';

export interface ApplyFlags extends ClientFlags {
  to: string;
  dryRun?: boolean;
  prune?: boolean;
  port?: string[];
  skipUnsupported?: boolean;
  setSecrets?: boolean;
  startAt?: string;
  wait?: boolean;
  reason?: string;
  verbose?: boolean;
  json?: boolean;
}

const EXIT = { matches: 0, error: 1, differs: 2, waits: 3 };
const POLL_MS = 1000;
const WAITING = ['awaiting_approval', 'scheduled', 'paused'];
const TROUBLE = ['failed', 'offline', 'skipped', 'unhealthy', 'rolled_back', 'needs_attention'];

function parsePorts(pairs: readonly string[] = []): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [from = '', to = '', rest] = pair.split('=').map((part) => part.trim());
    if (from && to && rest === undefined) return [from, to];
    throw new ConfigError('--port takes the file’s port and the site’s, as in --port "ether5=Switch: Port 8".');
  });
  return Object.fromEntries(entries) as Record<string, string>;
}

async function whole(client: Client, first: ChangeResult): Promise<ChangeResult> {
  const pages = await allPages(client, 'list_changes', { id: first.id }, first);
  const outcomes = first.counts && pages.flatMap((page) => page.outcomes ?? []);
  return { ...first, outcomes, steps: pages.flatMap(({ steps }) => steps), next_cursor: undefined };
}

/** A rollout also runs, for hours, while only its offline sites are left. */
function isAtWork({ status, counts = {} }: ChangeResult): boolean {
  return status === 'running' && (!counts.offline || Boolean(counts.planned ?? counts.running));
}

async function follow(client: Client, first: ChangeResult, waits: boolean): Promise<ChangeResult> {
  let [result, told] = [first, ''];
  while (waits ? ['running', ...WAITING].includes(result.status) : isAtWork(result)) {
    const news = [`${result.id}: ${result.status}`, countsInWords(result), result.link].filter(Boolean).join('; ');
    if (news !== told) console.error(printable((told = news)));
    await sleep(POLL_MS);
    result = await resultOf<ChangeResult>(client, 'list_changes', { id: result.id });
  }
  return result;
}

/** A rollout's own steps are those of its sites, each of which is shown by itself. */
async function reportOf(client: Client, result: ChangeResult): Promise<Report> {
  const change = await whole(client, result);
  const sites: Report['sites'] = [];
  for (const { controller, id, status, detail } of change.outcomes ?? []) {
    const part = id ? await whole(client, await resultOf<ChangeResult>(client, 'list_changes', { id })) : undefined;
    sites.push({ site: controller, status, detail, change: part });
  }
  return { change: change.outcomes ? { ...change, steps: [] } : change, sites };
}

function exitCodeOf({ change: { status, verdict }, sites }: Report): number {
  if (verdict === 'deny' || sites.some((one) => TROUBLE.includes(one.status))) return EXIT.error;
  if (status === 'planned') return EXIT.differs;
  if (WAITING.includes(status)) return EXIT.waits;
  return status === 'applied' || status === 'unchanged' ? EXIT.matches : EXIT.error;
}

export async function apply(path: string, flags: ApplyFlags): Promise<void> {
  const { data, locate } = loadSiteFile(path);
  const options = {
    prune: flags.prune,
    skip_unsupported: flags.skipUnsupported,
    set_secrets: flags.setSecrets,
    ports: parsePorts(flags.port),
  };
  const args = {
    controller: flags.to,
    operations: [{ op: 'ensure', resource: 'site.file', fields: { ...data, options } }],
    dry_run: flags.dryRun,
    start_at: flags.startAt,
    reason: flags.reason,
  };
  const reword = (text: string): string =>
    locate(text)
      .replaceAll('set skip_unsupported', 'give --skip-unsupported')
      .replaceAll('set_secrets writes', '--set-secrets writes')
      .replaceAll('Map it to one', 'Map it with --port to one');
  await withGateway(flags, async (client) => {
    const first = await resultOf<ChangeResult>(client, 'change_resources', args, reword);
    const report = await reportOf(client, await follow(client, first, flags.wait ?? false));
    process.exitCode = exitCodeOf(report);
    if (flags.json) return console.log(JSON.stringify({ ...report.change, outcomes: undefined, sites: report.sites }));
    console.log(reportLines(report, { reword, verbose: flags.verbose }).map(printable).join('\n'));
  });
}
