// For `gatewarden add`: every site of a console, or of a cloud account.
import type { Call } from '../../model/call.ts';
import type { Controller } from '../../model/controller.ts';
import type { Fields } from '../../model/values.ts';
import type { FoundSite } from '../../model/vendor.ts';
import type { Listing } from '../../model/views.ts';
import { HttpsClient } from '../shared/https.ts';
import { refusalOf, unexpectedAnswer } from './api/refusal.ts';
import { Site } from './api/site.ts';
import { ANY_CONSOLE, connectorPath } from './cloud/address.ts';
import { assertPassed } from './cloud/connector.ts';
import { record, records, text } from './json.ts';
import type { UnifiSettings } from './settings.ts';

const PAGE = 200;

async function accountList(https: HttpsClient, key: string, list: string, call: Call): Promise<Fields[]> {
  const rows: Fields[] = [];
  const tokens = new Set<string>();
  for (let next = ''; !tokens.has(next);) {
    tokens.add(next);
    const path = `/v1/${list}?pageSize=${PAGE}${next && `&nextToken=${encodeURIComponent(next)}`}`;
    const response = await https.request({ method: 'GET', path, headers: { 'x-api-key': key } }, call);
    assertPassed(response);
    if (response.status >= 300) throw refusalOf({ method: 'GET', path }, response);
    const { data, nextToken } = record(https.json(response));
    if (!Array.isArray(data)) break;
    rows.push(...records(data));
    next = text(nextToken) ?? '';
    if (!next) return rows;
  }
  throw unexpectedAnswer(`/v1/${list}`);
}

/** A host without sites, such as a recorder, runs no Network application. */
function sitesOfHosts(url: string, hosts: readonly Fields[], sites: readonly Fields[]): Listing<FoundSite> {
  const byHost = new Map<unknown, Fields[]>();
  for (const { hostId, meta } of sites) byHost.set(hostId, [...(byHost.get(hostId) ?? []), record(meta)]);
  const [items, notes]: [FoundSite[], string[]] = [[], []];
  for (const host of hosts) {
    const [id = '', state, own = []] = [text(host.id), record(host.reportedState), byHost.get(host.id)];
    const name = text(state.name) ?? text(state.hostname) ?? id;
    const obstacle = host.isBlocked ? 'blocked' : state.state === 'disconnected' && 'offline';
    if (own.length > 0 && obstacle) notes.push(`${name} is ${obstacle}, and was left out.`);
    for (const meta of obstacle ? [] : own) {
      const site = text(meta.name) ?? 'default';
      const label = own.length === 1 || site === 'default' ? name : (text(meta.desc) ?? `${name} ${site}`);
      items.push({ label, keys: { url: url + connectorPath(id), site } });
    }
  }
  return { items, notes };
}

async function ofAccount({ name, settings }: Controller<UnifiSettings>, call: Call): Promise<Listing<FoundSite>> {
  const { url, tls, route, apiKey } = settings;
  const https = new HttpsClient({ url, trust: tls, route, controller: name });
  const read = (list: string): Promise<Fields[]> => accountList(https, apiKey?.reveal() ?? '', list, call);
  try {
    return sitesOfHosts(url, await read('hosts'), await read('sites'));
  } finally {
    await https.close();
  }
}

export async function listSites(controller: Controller<UnifiSettings>, call: Call): Promise<Listing<FoundSite>> {
  if (controller.settings.consoleId === ANY_CONSOLE) return ofAccount(controller, call);
  const site = new Site(controller.name, controller.settings);
  try {
    const sites = await site.sites(call);
    return { items: sites.map(({ short, label }) => ({ label: label || short, keys: { site: short } })) };
  } finally {
    await site.close();
  }
}
