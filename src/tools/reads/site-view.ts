// What the read tools share to show a site as one.
import { isPrivate, parseIp, parseMac } from '../../model/addresses.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import type { ClientRecord } from '../../model/readings.ts';
import type { Client, Listing } from '../../model/views.ts';
import { findAddresses } from '../../privacy/pseudonyms/addresses.ts';
import { byAddress, type ClientSource, mergeSiteClients, type SiteClient } from '../../site/view/clients.ts';
import type { ToolContext } from '../tool.ts';

export interface Answer<Result> {
  controller: Controller;
  result: Result;
}

export function bySite<Item extends { controller: Controller }>(items: readonly Item[]): Map<string, Item[]> {
  const sites = new Map<string, Item[]>();
  for (const item of items) sites.set(siteOf(item.controller), [...(sites.get(siteOf(item.controller)) ?? []), item]);
  return sites;
}

/** The `site` column tells rows apart only where there are several. */
export function siteLabel({ site }: Controller, sites: ReadonlyMap<string, unknown>): string | undefined {
  return sites.size > 1 ? site : undefined;
}

/** The switch or access point in a `via`. */
export function deviceIn(via: string): string {
  return via.replace(/ port \d+$/, '');
}

/** A pseudonym is made only for a name that is known to be one, and a device may have been removed since. */
function withKnownVias(records: readonly ClientRecord[], live: readonly Client[]): ClientRecord[] {
  const devices = new Set(live.flatMap(({ via }) => (via ? deviceIn(via) : [])));
  return records.map((record) => (devices.has(deviceIn(record.via ?? '')) ? record : { ...record, via: undefined }));
}

/**
 * The clients of each site, merged from the devices that answered and from the watcher's memory of them. `alsoRemembered`
 * are further controllers, which are not asked.
 */
export async function siteClients(
  context: ToolContext,
  answers: readonly Answer<Listing<Client>>[],
  alsoRemembered: readonly Controller[] = [],
): Promise<Map<string, SiteClient[]>> {
  const all = [...answers, ...alsoRemembered.map((controller) => ({ controller, result: { items: [] } }))];
  const memory = await context.memory.clients(all.map(({ controller }) => controller.name));
  const sourceOf = ({ controller: { name }, result: { items } }: Answer<Listing<Client>>): ClientSource => {
    const records = memory.get(name) ?? [];
    return {
      controller: name,
      clients: items,
      remembered: context.caller.pseudonyms ? withKnownVias(records, items) : records,
    };
  };
  const sites = new Map([...bySite(all)].map(([site, members]) => [site, mergeSiteClients(members.map(sourceOf))]));
  return sites;
}

/** The addresses in a text that could be a client's. */
export function localAddressesIn(text: string): string[] {
  return findAddresses(text).flatMap(({ kind, identity }) => {
    const address = kind === 'mac' ? parseMac(identity) : parseIp(identity);
    return address && (kind !== 'ip4' || isPrivate(address)) ? address : [];
  });
}

export type ClientFinder = (controller: Controller, address: string) => SiteClient | undefined;

/** Also by what the watcher remembers of the sites' other controllers, as far as the caller may see those. */
export async function clientFinder(
  context: ToolContext,
  answers: readonly Answer<Listing<Client>>[],
): Promise<ClientFinder> {
  const [sites, asked] = [bySite(answers), new Set(answers.map(({ controller }) => controller.name))];
  const others = context.fleet
    .visibleTo(context.caller)
    .filter((one) => sites.has(siteOf(one)) && !asked.has(one.name));
  const indexes = new Map(
    [...(await siteClients(context, answers, others))].map(([site, clients]) => [site, byAddress(clients)]),
  );
  return (controller, address) => indexes.get(siteOf(controller))?.get(address);
}

/** For answers that only gain names from it: a failure leaves a note. */
export async function readClientFinder(
  context: ToolContext,
  controllers: readonly Controller[],
  search?: string,
): Promise<{ find: ClientFinder; notes: string[] }> {
  const { signal, fleet } = context;
  const { answers, failures } = await fleet.gather(controllers, (driver, call) => driver.clients(call, search), {
    signal,
  });
  const unread = failures.map(({ controller }) => ({ controller, result: { items: [] } }));
  const notes = failures.map(
    ({ controller, error }) => `Clients of ${controller.name} are not named: ${error.message}`,
  );
  return { find: await clientFinder(context, [...answers, ...unread]), notes };
}

/** The controllers of those sites that `wants` says so of. */
export function inSitesWhere<Result>(
  answers: readonly Answer<Result>[],
  wants: (result: Result) => boolean,
): Controller[] {
  const wanting = [...bySite(answers).values()].filter((site) => site.some(({ result }) => wants(result)));
  return wanting.flat().map(({ controller }) => controller);
}
