import { canSee } from '../../fleet/selection.ts';
import { selects } from '../../model/controller.ts';
import { type Connection, Connections } from '../../store/oauth-connections.ts';
import { destinationOf } from '../parts/destination.ts';
import { badge, form, heading, type Html, html, nothing } from '../parts/html.ts';
import { when } from '../parts/text.ts';
import type { Answer, Page, Visit } from '../visit.ts';

/** An approver who is limited to some controllers has only the connections that reach no others. */
async function connectionsOf({ services, approver }: Visit): Promise<Connection[]> {
  const all = await new Connections(await services.store()).list();
  if (approver.controllers.includes('*')) return all;
  return all.filter(({ caller, approver: allowedBy }) => {
    const reached = services.fleet.visibleTo(caller);
    if (reached.length === 0) return allowedBy === approver.name;
    return !caller.controllers.includes('*') && reached.every((controller) => canSee(approver, controller));
  });
}

function row({ id, caller, redirectUri, approver, createdAt, usedAt }: Connection, { csrf, services }: Visit): Html {
  const controllers = services.config().controllers;
  const gone = caller.controllers.filter((one) => one !== '*' && !controllers.some((known) => selects(one, known)));
  const ago = (time: number): Html => when(new Date(time).toISOString());
  const reach = caller.controllers.includes('*') ? 'All sites' : caller.controllers.join(', ');
  return html`<div class="row connection">
    <span class="main">
      <strong>${caller.name}</strong>
      <span class="muted">${reach} · through ${destinationOf(redirectUri).name}</span>
      ${gone.length > 0 && html`<span>${badge('Not found', 'warn')} ${gone.join(', ')}: renamed or removed. Revoke this, and connect again.</span>`}
      <span class="muted"
        >Allowed by ${approver} ${ago(createdAt)} · ${usedAt ? html`used ${ago(usedAt)}` : 'not used yet'}</span
      >
    </span>
    <span class="side">
      ${caller.role === 'write' ? badge('Write', 'info') : badge('Read')}${caller.pseudonyms && badge('Pseudonyms')}
    </span>
    ${form('connections/revoke', csrf, html`<button class="danger" aria-label="Revoke ${caller.name}">Revoke</button>`, { id })}
  </div>`;
}

export async function connectionsPage(visit: Visit): Promise<Page> {
  const rows = (await connectionsOf(visit)).map((connection) => row(connection, visit));
  const body = html`${heading('Connections', 'The clients that signed in by OAuth. Revoking one takes effect at once.')}
  ${!visit.services.config().oauth && html`<p class="alert warn">OAuth is off, so none can call until “oauth: true” is set.</p>`}
  ${rows.length > 0 ? html`<div class="card rows">${rows}</div>` : nothing('No connections', 'Give a client the gateway’s /mcp address, and it will bring you here.')}`;
  return { title: 'Connections', tab: 'connections', body };
}

export async function revoke(visit: Visit): Promise<Answer> {
  const { services, approver, input } = visit;
  const found = (await connectionsOf(visit)).find(({ id }) => id === input('id'));
  const connection = found && (await new Connections(await services.store()).revoke(found.id));
  if (connection)
    services.audit.record({ event: 'connection', caller: approver.name, outcome: 'revoked', detail: { connection } });
  return { redirect: 'connections' };
}
