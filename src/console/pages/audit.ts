import { type AuditLine, unseal } from '../../telemetry/audit-line.ts';
import { changeLink, statusBadge } from '../parts/change-list.ts';
import { facts, heading, type Html, html, nothing } from '../parts/html.ts';
import { count, label, utc, when } from '../parts/text.ts';
import type { Page, Visit } from '../visit.ts';

const MOST_LINES = 100;
const LONGEST_ARGUMENTS = 2_000;

/** An approver who is limited to some controllers sees the lines of those alone, and its own. */
function inScope(lines: AuditLine[], { services, approver }: Visit): AuditLine[] {
  if (approver.controllers.includes('*')) return lines;
  const names = new Set(services.fleet.visibleTo(approver).map(({ name }) => name));
  const isWithin = ({ controllers }: AuditLine): boolean =>
    Array.isArray(controllers) && controllers.length > 0 && controllers.every((name: string) => names.has(name));
  const changes = new Set(
    lines.filter((line) => line.event === 'change' && isWithin(line)).map(({ change }) => change),
  );
  // Arguments and errors may name any controller.
  return lines
    .filter(
      (line) => isWithin(line) || (!line.controllers && (changes.has(line.change) || line.caller === approver.name)),
    )
    .map((line) => ({ ...line, args: undefined, error: undefined }));
}

function row(line: AuditLine): Html {
  const { time, event, tool, caller = 'a stranger', controllers, outcome, change, error, args, remote } = line;
  const asked = JSON.stringify(args ?? {});
  return html`<details>
    <summary class="row">
      <span class="main">
        <strong>${event === 'call' && tool ? html`<code>${tool}</code>` : label(event)}</strong>
        <span class="muted"
          >${[controllers?.slice(0, 4).join(', '), caller].filter(Boolean).join(' · ')} · ${when(time)}</span
        >
      </span>
      <span class="side">${statusBadge(outcome)}</span>
    </summary>
    ${facts({
      Time: utc(time),
      Change: change && changeLink(change),
      Connection: (line.detail as { connection?: string } | undefined)?.connection,
      From: remote,
      Took: line.duration_ms !== undefined && `${line.duration_ms} ms`,
      Error: error,
      Arguments:
        asked !== '{}' &&
        html`<code>${asked.length > LONGEST_ARGUMENTS ? `${asked.slice(0, LONGEST_ARGUMENTS)}…` : asked}</code>`,
    })}
  </details>`;
}

export async function auditPage(visit: Visit): Promise<Page> {
  const { audit, stateKey } = visit.services;
  const key = stateKey.derive('audit');
  const texts = (await audit.recent?.()) ?? [];
  const genuine = texts.flatMap((text) => unseal(text.trimEnd(), key) ?? []);
  const lines = inScope(genuine, visit)
    .slice(-MOST_LINES)
    .map((line) => ({ ...line, detail: line.event === 'connection' ? line.detail : undefined }));
  const damaged = texts.length - genuine.length;
  const body = html`${heading('Audit log', 'The newest calls, decisions and refusals.')}
  ${damaged > 0 && html`<p class="alert bad">${count(damaged, 'recent line')} failed the check, and cannot be shown. Run “gatewarden audit verify”.</p>`}
  ${lines.length > 0 ? html`<div class="card rows">${visit.shown(lines).toReversed().map(row)}</div>` : nothing('Nothing yet', 'Every call is recorded here.')}`;
  return { title: 'Audit log', tab: 'audit', body };
}
