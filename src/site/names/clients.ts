import { parseIp, parseMac } from '../../model/addresses.ts';
import { GatewayError } from '../../model/errors.ts';
import { didYouMean } from '../../model/suggest.ts';
import type { Client, Listing } from '../../model/views.ts';

const CANDIDATES_LISTED = 10;

function plain(name = ''): string {
  return name
    .trim()
    .toLowerCase()
    .normalize()
    .replaceAll(/[\s_-]+/g, ' ');
}

/** The clients with just this name, address or MAC: "Web Server" is `web-server`, but "web" is not. */
export function clientsNamed(clients: readonly Client[], typed: string): Client[] {
  const mac = parseMac(typed);
  const ip = parseIp(typed);
  if (mac) return clients.filter((client) => client.mac === mac);
  if (ip) return clients.filter(({ ips }) => ips.some((own) => parseIp(own) === ip));
  const wanted = plain(typed);
  return clients.filter(({ name }) => name && plain(name) === wanted);
}

/** Whether a name has these words in it, as `smart-tv` has "TV". */
export function hasWords(name: string | undefined, typed: string): boolean {
  return Boolean(name) && ` ${plain(name)} `.includes(` ${plain(typed)} `);
}

export function describeClient({ name, ips, mac }: Client): string {
  return [name, ips[0], mac].filter(Boolean).join(' ');
}

/** The one client meant. A MAC stands for itself, even if the device has never seen it. */
export function oneClient({ items, partial }: Listing<Client>, typed: string): Client {
  const matches = clientsNamed(items, typed);
  const distinct = [...new Map(matches.toReversed().map((client) => [client.mac, client])).values()];
  const [first] = distinct;
  if (distinct.length > 1) {
    const listed = distinct.slice(0, CANDIDATES_LISTED).map(describeClient).join('; ');
    throw new GatewayError(
      'invalid_input',
      `${JSON.stringify(typed)} could mean ${distinct.length} clients: ${listed}. Give the MAC.`,
    );
  }
  if (first) return first;
  const mac = parseMac(typed);
  if (mac) return { mac, ips: [] };
  const names = new Set(items.flatMap(({ name }) => name ?? []));
  const fuller = [...names].filter((name) => hasWords(name, typed)).slice(0, CANDIDATES_LISTED);
  const hint = fuller.length > 0 ? ` Did you mean ${fuller.join(', ')}?` : didYouMean(typed, names);
  const verdict = partial ? 'is not among the clients that could be read, which are not all' : 'is no known client';
  throw new GatewayError('not_found', `${JSON.stringify(typed)} ${verdict}.${hint} See list_clients, or give the MAC.`);
}
