import { parseMac } from '../../../model/addresses.ts';
import { type Controller, siteOf } from '../../../model/controller.ts';
import { asGatewayError, GatewayError } from '../../../model/errors.ts';
import type { LogLine, Network } from '../../../model/views.ts';
import { clientsNamed, describeClient, hasWords, oneClient } from '../../../site/names/clients.ts';
import { clientFindings, type Finding, type From } from '../../../site/view/client-findings.ts';
import { byAddress, type SiteClient } from '../../../site/view/clients.ts';
import { mergeSiteNetworks } from '../../../site/view/networks.ts';
import { ask, toRows } from '../../fan-out.ts';
import type { Rows } from '../../pager.ts';
import type { ToolContext } from '../../tool.ts';
import { type Answer, bySite, localAddressesIn, siteClients } from '../site-view.ts';
import { FINDING_COLUMNS, nameClients } from './health.ts';
import { blocksAndLimits, ruleFindings } from './restrictions.ts';

const DAY_MS = 86_400_000;

/** A phone leaves a namesake behind with each random MAC, so of several the one that is online is meant, or the latest. */
function clientMeant(
  sites: ReadonlyMap<string, SiteClient[]>,
  typed: string,
  partial: boolean,
): [site: string, SiteClient] {
  const namesOf = (client: SiteClient): (string | undefined)[] => [client.name, ...client.otherNames];
  const isNamed = (client: SiteClient): boolean =>
    namesOf(client).some((name) => clientsNamed([{ ...client, name }], typed).length > 0);
  const hasPart = (client: SiteClient): boolean => namesOf(client).some((name) => hasWords(name, typed));
  // Nothing is changed, so a part of a name will do where it fits only one.
  const all = [...sites.values()].flat();
  const isMeant =
    !all.some(isNamed) && new Set(all.filter(hasPart).map(({ name }) => name)).size === 1 ? hasPart : isNamed;
  const found = [...sites].flatMap(([site, clients]) =>
    clients.filter(isMeant).map((client): [string, SiteClient] => [site, client]),
  );
  const online = found.filter(([, client]) => client.online);
  const [first, ...others] =
    online.length > 0 ? online : found.sort(([, a], [, b]) => (b.lastSeen ?? 0) - (a.lastSeen ?? 0));
  const inSites = new Set((online.length > 0 ? online : found).map(([site]) => site));
  if (inSites.size > 1) {
    const choices = [...inSites]
      .slice(0, 10)
      .map((site) => `site:${site}`)
      .join(', ');
    throw new GatewayError(
      'invalid_input',
      `${JSON.stringify(typed)} is a client of several sites. Ask one: ${choices}.`,
    );
  }
  if (first && (others.length === 0 || online.length === 0)) return first;
  if (first) {
    const choices = online
      .slice(0, 10)
      .map(([, client]) => describeClient(client))
      .join('; ');
    throw new GatewayError(
      'invalid_input',
      `${JSON.stringify(typed)} could mean ${online.length} clients: ${choices}. Give the MAC.`,
    );
  }
  const { mac } = oneClient({ items: all, partial }, typed);
  throw new GatewayError('not_found', `no device that was asked has seen ${mac}. See list_clients.`);
}

function networkOf(client: SiteClient, answers: readonly Answer<{ items: Network[] }>[]): From<Network> | undefined {
  const merged = mergeSiteNetworks(
    answers.map(({ controller, result }) => ({ controller: controller.name, networks: result.items })),
  );
  const [serving] =
    merged.find((parts) =>
      parts.some(({ controller, network }) => controller === client.controller && network.name === client.network),
    ) ?? [];
  return serving && { ...serving.network, controller: serving.controller };
}

function isAbout(
  { message }: LogLine,
  { mac, ips, name, via, lastVia, viaController }: SiteClient,
  controller: string,
): boolean {
  const port = controller === viaController && (via ?? lastVia);
  return (
    localAddressesIn(message).some((address) => address === mac || ips.includes(address)) ||
    Boolean(name && ` ${message.toLowerCase().replace(/\.$/, '')} `.includes(` ${name.toLowerCase()} `)) ||
    Boolean(port && message.startsWith(`${port} link `))
  );
}

export async function diagnoseClient(
  context: ToolContext,
  selector: string | undefined,
  typed: string | undefined,
): Promise<Rows> {
  if (!typed) throw new GatewayError('invalid_input', "this check needs a target: a client's name, IP or MAC address.");
  // A search by MAC would leave out the others, with whom it may clash.
  const listed = await ask(context, selector, (driver, call) =>
    driver.clients(call, parseMac(typed) ? 'all' : typed, true),
  );
  const sites = await siteClients(context, listed.answers);
  const [site, client] = clientMeant(
    sites,
    typed,
    listed.failures.length > 0 || listed.answers.some(({ result }) => result.partial),
  );
  const clients = sites.get(site) ?? [];
  const members = (bySite(listed.answers).get(site) ?? []).map(({ controller }) => controller);

  const notes: string[] = [];
  const fromEach = async <Result>(
    what: string,
    read: Parameters<typeof context.fleet.gather<Result>>[1],
  ): Promise<Answer<Result>[]> => {
    const { answers, failures } = await context.fleet.gather(members, read, { signal: context.signal });
    for (const { controller, error } of failures) notes.push(`Without ${what} of ${controller.name}: ${error.message}`);
    return answers;
  };
  const since = Date.now() - DAY_MS;
  const reading = fromEach('the networks', (driver, call) => driver.networks(call)).then((answers) =>
    networkOf(client, answers),
  );
  const rules = async (): Promise<Finding[]> => {
    const [network, ip] = [await reading, client.ips.find((one) => !one.includes(':'))];
    if (!ip) return [];
    const isWhole = members.length > 1 && listed.failures.length === 0;
    const asked = isWhole ? `site:${site}` : (network?.controller ?? client.controller);
    const gateway = network?.dhcp && network.addresses[0]?.split('/')[0];
    return ruleFindings(context, asked, ip, gateway).catch((error: unknown) => {
      notes.push(`Without the rules: ${asGatewayError(error).message}`);
      return [];
    });
  };
  const [network, health, logs, held, ruled, events] = await Promise.all([
    reading,
    fromEach('the health', (driver, call) => driver.health(call)),
    fromEach('the logs', (driver, call) => driver.logs({ query: client.mac, since: new Date(since) }, call)),
    fromEach('the blocks and limits', (driver, call, entry) => blocksAndLimits(driver, call, entry, client)),
    rules(),
    context.memory.events(
      members.map(({ name }) => name),
      since,
    ),
  ]);
  const index = byAddress(clients);
  nameClients(health, (_, address) => index.get(address));
  const from = <Item>(answers: readonly Answer<{ items: Item[] }>[]): From<Item>[] =>
    answers.flatMap(({ controller, result }) => result.items.map((item) => ({ ...item, controller: controller.name })));
  const findings = clientFindings({
    client,
    clients,
    network,
    events,
    health: from(health),
    fullyRead: new Set(health.flatMap(({ controller, result }) => (result.partial ? [] : controller.name))),
    restrictions: [...held.flatMap(({ result }) => result), ...ruled],
    lines: from(logs)
      .filter((line) => isAbout(line, client, line.controller))
      .sort((a, b) => Date.parse(b.time) - Date.parse(a.time)),
  });

  const inSite = ({ controller }: { controller: Controller }): boolean => siteOf(controller) === site;
  const gaps = [...listed.answers, ...health, ...logs].filter((answer) => inSite(answer) && answer.result.partial);
  const found = toRows<unknown>(
    { ...listed, answers: gaps, failures: listed.failures.filter(inSite) },
    () => ({}),
    FINDING_COLUMNS,
  );
  const asked = new Set([...members, ...listed.failures.map(({ controller }) => controller)].map(({ name }) => name));
  if (
    context.fleet.visibleTo(context.caller).some((controller) => inSite({ controller }) && !asked.has(controller.name))
  )
    notes.push(`Its site has more devices: ask site:${site} for what they know.`);
  const isFine = findings.every(({ severity }) => severity === 'ok');
  const summary = isFine
    ? `Nothing is wrong with it${notes.length + gaps.length > 0 || found.errors ? ' in what was read' : ''}.`
    : undefined;
  return {
    ...found,
    rows: findings.map((finding) => ({ ...finding })),
    notes: [...(found.notes ?? []), ...notes],
    about: { client: describeClient(client), summary },
  };
}
