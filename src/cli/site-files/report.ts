// A site file's plan or outcome, for a person.
import type { ChangeResult } from '../../changes/result.ts';
import type { StepView } from '../../changes/step-view.ts';
import { remembered } from '../../model/once.ts';

export interface Report {
  change: ChangeResult;
  /** Of a rollout. */
  sites: { site: string; status: string; detail?: string; change?: ChangeResult }[];
}

interface Style {
  /** Puts the file's lines and the command's flags into the gateway's words. */
  reword: (text: string) => string;
  verbose?: boolean;
}

function signOf(title: string): string {
  if (/^(?:Remove|Unblock) /.test(title)) return '-';
  return /^(?:Change|Move) /.test(title) ? '~' : '+';
}

function rowLine({ controller, op, resource, action, title, id, after }: StepView): string {
  return `    ${controller}: ${[op, resource ?? action, title ?? id, after && JSON.stringify(after)].filter(Boolean).join(' ')}`;
}

function bodyOf({ steps, impact = [], notes = [], error }: ChangeResult, { reword, verbose }: Style): string[] {
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [`${heading}:`, ...lines.map((line) => `  ${line}`)] : [];
  return [
    ...steps.flatMap((step) => [
      ...(step.does ?? []).map((title) => `${signOf(title)} ${title}`),
      ...(verbose ? [rowLine(step)] : []),
    ]),
    ...section('Impact', impact),
    ...section('Notes', notes.map(reword)),
    ...section('Error', error ? [reword(error)] : []),
  ];
}

export function countsInWords({ counts = {} }: ChangeResult): string {
  return Object.entries(counts)
    .map(([status, count]) => `${count} ${status}`)
    .join(', ');
}

function ending(change: ChangeResult): string[] {
  const { id, status, verdict, why, link, reveals = [], next } = change;
  const counts = countsInWords(change) && ` (${countsInWords(change)})`;
  if (status === 'unchanged') return [`Nothing to change${counts}.`];
  if (status === 'planned') {
    const fate = {
      allow: 'It would run at once.',
      approve: `It would wait for a person: ${why}.`,
      deny: `It would be refused: ${why}.`,
    };
    return [`Dry run${counts}: nothing was changed. ${fate[verdict ?? 'allow']}`];
  }
  if (status === 'awaiting_approval')
    return [
      `${id} waits for a person${counts}: ${why}.`,
      `Decide ${link ? `at ${link}, or ` : ''}with "gatewarden approvals approve ${id}".`,
    ];
  if (status !== 'applied') return [`${id}: ${status}${counts}.`, ...(next ? [next] : [])];
  return [
    `Applied as ${id}${counts}.`,
    ...(reveals.length > 0 ? [`An approver fetches its secrets with "gatewarden reveal ${id}".`] : []),
  ];
}

/** Sites with the same plan or outcome are shown once. */
export function reportLines({ change, sites }: Report, style: Style): string[] {
  const groups = new Map<string, { names: string[]; lines: string[] }>();
  for (const { site, status, detail, change: part } of sites) {
    const body = [...(detail && !part?.error ? [style.reword(detail)] : []), ...(part ? bodyOf(part, style) : [])];
    const lines = [status, ...body.map((line) => `  ${line}`)];
    remembered(groups, lines.join('\n'), () => ({ names: [] as string[], lines })).names.push(site);
  }
  const bySite = [...groups.values()].flatMap(({ names, lines: [status, ...body] }) => [
    `${names.join(', ')}: ${status}`,
    ...body,
  ]);
  const own = sites.length > 0 ? bodyOf({ ...change, impact: [], notes: [] }, style) : bodyOf(change, style);
  return [...bySite, ...own, ...ending(change)];
}
