import { some } from '../../changes/fields.ts';
import type { ChangeDetails } from '../../changes/view.ts';
import type { Visit } from '../visit.ts';
import { changeLink, statusBadge } from './change-list.ts';
import { badge, bullets, facts, form, html, type Html } from './html.ts';
import { stepList } from './steps.ts';
import { duration, label, sentence, utc, when } from './text.ts';

function safetyNet({ timers, risk, status }: ChangeDetails): Html | undefined {
  if (timers.length > 0) return badge(`Timed revert on ${some(timers, ', ', 3)}`, 'good');
  return risk === 'high' && (status === 'awaiting_approval' || status === 'planned')
    ? badge('No timed revert')
    : undefined;
}

function header(change: ChangeDetails, isPage: boolean): Html {
  const title = sentence(change.title);
  return html`<header>
    <div class="badges">
      ${statusBadge(change.status)} ${change.risk === 'high' && badge('High risk', 'bad')}
      ${change.reasons.map((reason) => badge(label(reason), 'warn'))} ${safetyNet(change)}
      ${change.steps.some(({ undoable }) => !undoable) && badge('Cannot be undone', 'bad')}
      ${change.lasts_ms !== undefined && badge(`Lasts ${duration(change.lasts_ms)}`, 'info')}
    </div>
    ${isPage ? html`<h1>${title}</h1>` : html`<h2><a href="changes/${change.id}">${title}</a></h2>`}
    <p class="muted">
      On <strong>${change.controllers.join(', ')}</strong>, asked for by
      <strong>${change.caller}</strong> ${when(change.at)}
    </p>
  </header>`;
}

function agentsWords({ reason, caller }: ChangeDetails): Html | undefined {
  if (!reason) return undefined;
  return html`<figure class="words">
    <figcaption>In the agent’s own words (${caller}), not checked</figcaption>
    <blockquote>${reason}</blockquote>
  </figure>`;
}

function section(title: string, items: readonly unknown[] | undefined, content: () => Html): Html | undefined {
  return items?.length
    ? html`<section>
        <h3>${title}</h3>
        ${content()}
      </section>`
    : undefined;
}

function technicalDetails({ details }: ChangeDetails): Html | undefined {
  return details.length > 0
    ? html`<details>
        <summary>Details</summary>
        ${bullets(details)}
      </details>`
    : undefined;
}

function outcomes({ outcomes: parts = [] }: ChangeDetails): Html {
  const row = ({ controller, status, id, detail }: (typeof parts)[number]): Html =>
    html`<div class="row">
      <span class="main">
        <strong>${id ? html`<a href="changes/${id}">${controller}</a>` : controller}</strong>
        ${detail && html`<span class="muted">${detail}</span>`}
      </span>
      <span class="side">${statusBadge(status)}</span>
    </div>`;
  return html`<div class="rows inset">${parts.map(row)}</div>`;
}

function effects({ groups = [] }: ChangeDetails): Html {
  const row = ({ members, title, reasons, impact, example }: (typeof groups)[number]): Html =>
    html`<div class="row">
      <span class="main">
        <strong><a href="changes/${example}">${title}</a></strong>
        <span class="muted">On ${members.join(', ')}</span>
        ${bullets(impact)}
      </span>
      <span class="side">${reasons.map((reason) => badge(label(reason), 'warn'))}</span>
    </div>`;
  return html`<div class="rows inset">${groups.map(row)}</div>`;
}

function secrets(id: string, names: readonly string[], csrf: string): Html {
  const button = (name: string): Html =>
    form(`changes/${id}/reveal`, csrf, html`<button>Reveal ${name.replaceAll(/[_-]/g, ' ')}</button>`, { name });
  return html`<div class="buttons">${names.map(button)}</div>
    <p class="note">Each reveal is written to the audit log.</p>`;
}

function hiddenText({ id, obscured }: ChangeDetails, csrf: string): Html {
  return html`<p class="risk">
      What shows as [redacted] inside a text could hold anything. Read it before you approve.
    </p>
    ${secrets(id, obscured, csrf)}`;
}

function record(change: ChangeDetails): Html {
  const backups = Object.entries(change.backups).map(([name, id]) => html`<a href="backups/${id}">${name}</a> `);
  return facts({
    Change: html`<code>${change.id}</code>`,
    'Asked at': utc(change.at),
    'Decided by': change.decided_by,
    'Starts at': change.starts_at && utc(change.starts_at),
    Deadline: change.deadline && utc(change.deadline),
    'Undoes itself': change.undo_at && when(change.undo_at),
    Undoes: change.undoes && changeLink(change.undoes),
    'Undone by': change.undone_by && changeLink(change.undone_by),
    'Part of': change.part_of && changeLink(change.part_of),
    'Backup before it': backups.length > 0 && html`${backups}`,
  });
}

/** What this approver can do about it now. */
function decision(change: ChangeDetails, { approver, csrf }: Visit): Html | undefined {
  const { id, status, hash, verdict, expires_at } = change;
  const act = (action: string, content: Html, hidden = {}): Html =>
    form(`changes/${id}/${action}`, csrf, content, hidden);
  const footer = (text: string | Html, buttons?: Html): Html =>
    html`<footer>
      <p class="muted">${text}</p>
      <div class="buttons">${buttons}</div>
    </footer>`;
  const isOwn = change.caller.toLowerCase() === approver.name.toLowerCase();

  if (status === 'awaiting_approval') {
    if (isOwn) return footer('You asked for this change, so someone else must decide on it.');
    const why = verdict.reason && `Why it waits: ${verdict.reason.replace(/\.?$/, '.')}`;
    const note = html`<input
      name="reason"
      maxlength="500"
      placeholder="Why not? (optional)"
      aria-label="Reason for rejecting"
    />`;
    return footer(
      html`${why} It expires ${expires_at && when(expires_at)}.`,
      html`${act('reject', html`${note}<button class="danger">Reject</button>`)}
      ${act('approve', html`<button class="primary">Approve</button>`, { hash })}`,
    );
  }
  if (change.overdue) {
    const clear = status === 'needs_attention' && act('clear', html`<button>I have seen to it: stop trying</button>`);
    return footer(
      'It is still in force, although its time is up.',
      html`${clear}${act('undo', html`<button class="primary">Undo</button>`)}`,
    );
  }
  if (status === 'needs_attention') {
    const text = 'The device takes no changes until each step in doubt is settled. Check those on the device itself.';
    return footer(text, act('clear', html`<button class="primary">I have checked it: allow changes again</button>`));
  }
  if (status === 'planned' && change.undoes && isOwn && !change.part_of) {
    const cancel = html`<a class="button" href="changes/${change.undoes}">Cancel</a>`;
    return footer(
      'This is what the undo will do. Nothing has changed yet.',
      html`${cancel}${act('confirm-undo', html`<button class="primary">Confirm undo</button>`)}`,
    );
  }
  if ((status === 'applied' || status === 'partial') && change.steps.some(({ undoable }) => undoable)) {
    return footer('Undo shows its steps before it changes anything.', act('undo', html`<button>Undo</button>`));
  }
  return status === 'running' ? footer('It is running. This page follows it by itself.') : undefined;
}

/** A whole change. On a page of its own it also has its record. */
export function changeCard(change: ChangeDetails, visit: Visit, isPage: boolean): Html {
  const { steps, impact, notes, error, status } = change;
  const isOnDevice = ['applied', 'partial', 'undone', 'needs_attention', 'cleared'].includes(status);
  return html`<article class="card change">
    ${header(change, isPage)}
    ${error && html`<p class="alert bad">${sentence(error.replace(/^(\w+): /, (_, code: string) => `${label(code)}: `))}</p>`}
    ${agentsWords(change)}
    ${section('Secrets', isOnDevice ? change.reveals : [], () => secrets(change.id, change.reveals, visit.csrf))}
    ${section('Impact', impact, () => html`${bullets(impact)}${technicalDetails(change)}`)}
    ${section('Sites by effect', change.groups?.slice(1), () => effects(change))}
    ${section('Devices', change.outcomes, () => outcomes(change))} ${section('Steps', steps, () => stepList(steps))}
    ${section('Hidden text', change.obscured, () => hiddenText(change, visit.csrf))}
    ${section('Notes', notes, () => bullets(notes))} ${isPage && record(change)} ${decision(change, visit)}
  </article>`;
}
