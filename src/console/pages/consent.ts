import { isName, NAME_RULE } from '../../config/common-kinds.ts';
import { type Caller, CONNECTION_PREFIX } from '../../model/caller.ts';
import { siteOf } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import { Connections } from '../../store/oauth-connections.ts';
import { destinationOf } from '../parts/destination.ts';
import { form, type Html, html } from '../parts/html.ts';
import { sentence } from '../parts/text.ts';
import type { ConnectionRequest, Handler, Page, Visit } from '../visit.ts';

interface Choices {
  name: string;
  role: 'read' | 'write';
  /** Undefined for all. */
  sites?: string[];
  pseudonyms: boolean;
}

const MAX_CLAIMED_NAME = 60;

/** The names of the approver's controllers, by site. */
function sitesOf({ services, approver }: Visit): Map<string, string[]> {
  const sites = new Map<string, string[]>();
  for (const controller of services.fleet.visibleTo(approver)) {
    const site = siteOf(controller);
    sites.set(site, [...(sites.get(site) ?? []), controller.name]);
  }
  return sites;
}

/** An approver who is limited to some controllers passes on no others, not even those of the same site. */
function selectorsFor(visit: Visit, chosen: string[] | undefined): readonly string[] {
  const { controllers } = visit.approver;
  if (!chosen) return controllers;
  const ticked = new Set(chosen);
  const sites = [...sitesOf(visit)].filter(([site]) => ticked.has(site));
  return sites.flatMap(([site, names]) => (controllers.includes('*') ? `site:${site}` : names));
}

async function freeName({ services }: Visit, claimed = ''): Promise<string> {
  const taken = new Set((await new Connections(await services.store()).list()).map(({ caller }) => caller.name));
  const stem =
    claimed
      .slice(0, MAX_CLAIMED_NAME - 10)
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-') ?? 'client';
  let name = stem;
  for (let number = 2; taken.has(CONNECTION_PREFIX + name); number++) name = `${stem}-${number}`;
  return name;
}

function option(type: 'radio' | 'checkbox', name: string, value: string, isOn: boolean, text: string, note = ''): Html {
  return html`<label class="option"
    ><input type="${type}" name="${name}" value="${value}" ${isOn && 'checked'} /><span
      >${text}${note && html`<span class="note">${note}</span>`}</span
    ></label
  >`;
}

function fields(visit: Visit, { name, role, sites, pseudonyms }: Choices): Html {
  const all = visit.approver.controllers.includes('*') ? 'All sites, also those added later' : 'All that you can see';
  const ticked = new Set(sites);
  const site = ([one, names]: [string, string[]]): Html =>
    option('checkbox', 'site', one, ticked.has(one), one, names.join() === one ? '' : names.join(', '));
  return html`<fieldset>
      <legend>It may</legend>
      ${option('radio', 'role', 'read', role === 'read', 'Read', 'Status, clients, rules and logs. Never a secret.')}
      ${option('radio', 'role', 'write', role === 'write', 'Read and make changes', 'On writable devices, under your policy. It can never approve.')}
    </fieldset>
    <fieldset>
      <legend>On</legend>
      ${option('radio', 'reach', 'all', !sites, all)}
      ${option('radio', 'reach', 'some', Boolean(sites), 'Only some sites')}
      <div class="sites">${[...sitesOf(visit)].map(site)}</div>
    </fieldset>
    <fieldset>
      <legend>Privacy</legend>
      ${option('checkbox', 'pseudonyms', 'on', pseudonyms, 'Use pseudonyms', 'Addresses and names reach it only as stand-ins.')}
    </fieldset>
    <label
      >Name<input name="name" value="${name}" maxlength="63" autocapitalize="none" autocomplete="off" required /><span
        class="note"
        >The audit log and the policy know it as ${CONNECTION_PREFIX}NAME.</span
      ></label
    >`;
}

function page(visit: Visit, request: ConnectionRequest, choices: Choices, problem?: string): Page {
  const { name, isLocal } = destinationOf(request.redirectUri);
  const claimed = request.clientName && visit.shown(request.clientName.slice(0, MAX_CLAIMED_NAME));
  const publisher = URL.parse(request.clientId)?.host;
  const path = `consent/${visit.input('uid')}`;
  const content = html`${fields(visit, choices)}
    <div class="buttons">
      <button class="primary">Allow</button>
      <button class="danger" formaction="${path}/refuse" formnovalidate>Refuse</button>
    </div>`;
  const body = html`<div class="card narrow consent">
    <h1>Connect a client?</h1>
    <p class="muted">Allow it only if you have just started this yourself.</p>
    <div class="destination">
      <span class="note">Access goes to</span>
      <strong>${name}</strong>
      <span class="note">
        ${isLocal && 'That is a program on this computer, and any program here could be asking.'}
        ${claimed ? html`It calls itself “<bdi>${claimed}</bdi>”` : 'It gives no name'}${publisher ? `, in a document at ${publisher}.` : ', and nothing vouches for it.'}
      </span>
    </div>
    ${problem && html`<p class="alert bad" role="alert">${sentence(problem)}</p>`}
    ${form(`${path}/allow`, visit.csrf, content)}
  </div>`;
  return { title: 'Connect a client', tab: 'connections', body, status: problem ? 400 : 200 };
}

function leave(title: string, forwardTo: string): Page {
  const body = html`<div class="card narrow">
    <h1>${title}</h1>
    <a class="button" href="${forwardTo}">Back to the client</a>
  </div>`;
  return { title, tab: 'connections', body, forwardTo };
}

/** A second click finds the request decided, and has cancelled the answer to the first. So it gets the same way back. */
function whileOpen(handle: (visit: Visit, request: ConnectionRequest) => Promise<Page>): Handler {
  return async (visit) => {
    const request = await visit.connectionRequest(visit.input('uid'));
    if (request && !request.decision) return handle(visit, request);
    if (request?.decision?.by === visit.csrf) return leave('Answered', request.decision.url);
    throw new GatewayError(
      'not_found',
      'this request was answered already, or has expired. Connect again from the client.',
    );
  };
}

export const consentPage = whileOpen(async (visit, request) => {
  return page(visit, request, { name: await freeName(visit, request.clientName), role: 'read', pseudonyms: false });
});

export const allow = whileOpen(async (visit, request) => {
  const { services, approver, input, inputs } = visit;
  const choices: Choices = {
    name: input('name').trim().toLowerCase().replace(CONNECTION_PREFIX, '').replaceAll(/\s+/g, '-'),
    role: input('role') === 'write' ? 'write' : 'read',
    sites: input('reach') === 'all' ? undefined : inputs('site'),
    pseudonyms: input('pseudonyms') !== '',
  };
  const { name, role, pseudonyms } = choices;
  const caller: Caller = {
    name: CONNECTION_PREFIX + name,
    role,
    controllers: selectorsFor(visit, choices.sites),
    pseudonyms,
  };
  if (!isName(name)) return page(visit, request, choices, NAME_RULE);
  if (caller.controllers.length === 0) return page(visit, request, choices, 'choose at least one site.');

  const { clientId, clientName, redirectUri, resource } = request;
  const connections = new Connections(await services.store());
  const consent = { caller, clientId, clientName: clientName?.slice(0, MAX_CLAIMED_NAME), redirectUri, resource };
  const id = await connections.add({ ...consent, approver: approver.name });
  if (!id)
    return page(
      visit,
      request,
      choices,
      `a connection is named ${name} already. Choose another name, or revoke that one.`,
    );
  const detail = { connection: caller.name, role, controllers: caller.controllers, pseudonyms, clientId, redirectUri };
  await services.audit.commit({ event: 'connection', caller: approver.name, outcome: 'approved', detail });
  return leave('Allowed', await request.decide(visit.csrf, id));
});

export const refuse = whileOpen(async (visit, request) => {
  const detail = { clientId: request.clientId, redirectUri: request.redirectUri };
  visit.services.audit.record({ event: 'connection', caller: visit.approver.name, outcome: 'rejected', detail });
  return leave('Refused', await request.decide(visit.csrf));
});
