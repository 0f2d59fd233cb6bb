import { z } from 'zod';
import type { Call } from '../../model/call.ts';
import type { Driver } from '../../model/driver.ts';
import type { Fields } from '../../model/values.ts';
import type { Client, Listing } from '../../model/views.ts';
import { networksNamed, parseVlan } from '../../site/names/networks.ts';
import type { SiteClient } from '../../site/view/clients.ts';
import { isRandomMac, makerOf } from '../../site/view/makers.ts';
import { minuteOf } from '../../site/view/times.ts';
import { controller, paging, query, text } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import type { Rows } from '../pager.ts';
import { rowMatcher } from '../search.ts';
import { defineTool, type ToolContext } from '../tool.ts';
import { lackingNetwork, type NetworkListing, requireNetworkSomewhere } from './network-filter.ts';
import { type Answer, bySite, siteClients, siteLabel } from './site-view.ts';

const COLUMNS =
  `site name ip mac maker network vlan via last_via via_controller ssid signal online reserved blocked first_seen
  last_seen other_ips`.split(/\s+/);
const WEEK_MS = 7 * 86_400_000;

/** `items` is every client; `on` is what this device calls the network that was asked for. */
type Reading = Listing<Client> & { on?: NetworkListing<string> };

/** The day is enough for what lies further back than a week. */
function timeOf(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : minuteOf(ms).slice(0, Date.now() - ms > WEEK_MS ? 10 : undefined);
}

async function toRow(client: SiteClient, context: ToolContext): Promise<Fields> {
  const { name, mac, network, vlan, via, ssid, signal, online, viaController } = client;
  const [ip, ...others] = client.ips;
  const lastVia = via || online ? undefined : client.lastVia;
  // The maker would tell the first half of a MAC address that a pseudonym stands for.
  const maker = isRandomMac(mac) ? 'random MAC' : context.caller.pseudonyms ? undefined : await makerOf(mac);
  return {
    controller: client.controller,
    name,
    ip,
    mac,
    maker,
    network,
    vlan,
    via,
    ssid,
    signal,
    online,
    last_via: lastVia,
    via_controller: (via ?? lastVia) && viaController !== client.controller ? viaController : undefined,
    reserved: client.reserved || undefined,
    blocked: client.blocked || undefined,
    other_ips: others.length > 0 ? others : undefined,
  };
}

async function namesOf(
  typed: string,
  all: Listing<Client>,
  driver: Driver,
  call: Call,
): Promise<NetworkListing<string>> {
  const vlan = parseVlan(typed);
  const direct = all.items.filter((client) => client.network === typed || (vlan !== undefined && client.vlan === vlan));
  if (direct.length > 0) return { items: direct.flatMap(({ network }) => network ?? []) };
  const networks = await driver.networks(call);
  const names = networksNamed(networks.items, typed).map(({ name }) => name);
  return names.length > 0 ? { items: names } : lackingNetwork(networks, typed);
}

/** By the word of any device that has it online, since each may have its own name for the network. */
function onNetwork(typed: string, members: readonly Answer<Reading>[]): (client: SiteClient) => boolean {
  const vlan = parseVlan(typed);
  const names = new Map(members.map(({ controller: { name }, result }) => [name, new Set(result.on?.items)]));
  const isOn = (by: string, client: Client): boolean =>
    (vlan !== undefined && client.vlan === vlan) || Boolean(client.network && names.get(by)?.has(client.network));
  return (whole) =>
    isOn(whole.controller, whole) ||
    whole.parts.some((part) => part.client.online && isOn(part.controller, part.client));
}

async function readClients(
  context: ToolContext,
  args: { controller?: string; query?: string; network?: string },
): Promise<Rows> {
  const answers = await ask(context, args.controller, async (driver, call): Promise<Reading> => {
    const all = await driver.clients(call, args.query, true);
    return { ...all, on: args.network ? await namesOf(args.network, all, driver, call) : undefined };
  });
  const filters = answers.answers.map((answer) => ({ ...answer, result: answer.result.on ?? { items: [] } }));
  requireNetworkSomewhere({ ...answers, answers: filters }, args.network);

  const [sites, merged] = [bySite(answers.answers), await siteClients(context, answers.answers)];
  const matches = args.query ? rowMatcher(args.query) : undefined;
  const rows: Fields[] = [];
  let predates = false;
  for (const [site, members] of sites) {
    const isWanted = args.network ? onNetwork(args.network, members) : () => true;
    for (const client of merged.get(site)?.filter(isWanted) ?? []) {
      if (client.isOnlyRemembered && !matches) continue;
      const row = await toRow(client, context);
      if (
        matches &&
        !matches({ ...row, controller: answers.fannedOut ? row.controller : undefined, names: client.otherNames })
      )
        continue;
      predates ||= Boolean(client.predates);
      row.site = members[0] && siteLabel(members[0].controller, sites);
      rows.push(
        Object.assign(row, {
          first_seen: timeOf(client.firstSeen),
          last_seen: client.online ? undefined : timeOf(client.lastSeen),
        }),
      );
    }
    // That one device of a site lacks a network is no news if another has it.
    const hasIt = members.some(({ result }) => !result.on?.hasInstead);
    for (const { result } of members) {
      if (!hasIt || !result.on?.hasInstead) result.notes = [...(result.notes ?? []), ...(result.on?.notes ?? [])];
      result.items = [];
    }
  }
  const found = toRows(answers, () => ({}), COLUMNS);
  if (predates) found.notes?.push('Clients that were there when watching began may be older than their first_seen.');
  return { ...found, rows };
}

export const listClients = defineTool({
  name: 'list_clients',
  description: "Each site's clients, with maker, first and last seen; via is the port or AP. query: name, IP or MAC.",
  effect: 'read',
  input: z.strictObject({ controller, query, network: text.optional(), ...paging }),
  run: (args, context) => context.pager.table(args, () => readClients(context, args)),
});
