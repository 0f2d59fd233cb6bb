import { some } from '../../changes/fields.ts';
import type { ChangeSummary } from '../../changes/listing.ts';
import { badge, type Html, html, type Tone } from './html.ts';
import { label, sentence, when } from './text.ts';

const TONES: Record<string, Tone> = {
  ok: 'good',
  applied: 'good',
  approved: 'good',
  planned: 'info',
  scheduled: 'info',
  running: 'info',
  paused: 'warn',
  offline: 'warn',
  awaiting_approval: 'warn',
  partial: 'warn',
  rolled_back: 'warn',
  undone: 'plain',
  unchanged: 'plain',
  skipped: 'plain',
  rejected: 'plain',
  cancelled: 'plain',
  expired: 'plain',
  revoked: 'plain',
  cleared: 'plain',
};

/** A change's status or a call's outcome. Any other word is an error code. */
export function statusBadge(status: string): Html {
  return badge(status === 'ok' ? 'OK' : label(status), TONES[status] ?? 'bad');
}

export function changeLink(id: string): Html {
  return html`<a href="changes/${id}"><code>${id}</code></a>`;
}

export function changeList(changes: readonly ChangeSummary[]): Html {
  const row = (change: ChangeSummary): Html =>
    html`<a class="row" href="changes/${change.id}">
      <span class="main">
        <strong>${sentence(change.title)}</strong>
        <span class="muted">${some(change.controllers, ', ', 3)} · ${change.caller} · ${when(change.at)}</span>
      </span>
      <span class="side"> ${change.risk === 'high' && badge('High risk', 'bad')}${statusBadge(change.status)} </span>
    </a>`;
  return html`<div class="card rows">${changes.map(row)}</div>`;
}
