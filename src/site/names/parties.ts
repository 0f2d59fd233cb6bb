import { formatIp, parseCidr, parseIp, parseMac } from '../../model/addresses.ts';
import type { Call } from '../../model/call.ts';
import type { Driver } from '../../model/driver.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Party } from '../../model/flows.ts';
import { once } from '../../model/once.ts';
import { didYouMean } from '../../model/suggest.ts';
import type { Client, Listing, Network } from '../../model/views.ts';
import { sameName } from '../kind.ts';
import { clientsNamed, describeClient, oneClient } from './clients.ts';
import { networkHolding, networksMeant, networksNamed, oneNetwork } from './networks.ts';

const KEYWORDS = new Map<string, 'any' | 'internet' | 'device'>([
  ...['any', 'anywhere', 'all', '*'].map((word) => [word, 'any'] as const),
  ...['internet', 'the internet', 'wan'].map((word) => [word, 'internet'] as const),
  ...['device', 'self', 'firewall', 'router', 'gateway'].map((word) => [word, 'device'] as const),
]);

export function isKeyword(typed: string): boolean {
  return KEYWORDS.has(typed.toLowerCase());
}

/** Blocks as their network address, so that `10.0.0.5/24` and `10.0.0.0/24` give the same rule. */
export function parseAddresses(typed: string): string[] | undefined {
  const addresses = typed
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((word) => {
      const block = parseCidr(word);
      if (!block || block.first === block.last) return block && formatIp(block.family, block.first);
      return `${formatIp(block.family, block.first)}${word.slice(word.indexOf('/'))}`;
    });
  return addresses.length > 0 && addresses.every((address) => address !== undefined) ? addresses : undefined;
}

/** What has a name on a device. */
export interface Named {
  networks: () => Promise<Listing<Network>>;
  /** A device may list a past client only when it is asked for. */
  clients: (typed: string) => Promise<Listing<Client>>;
  groups: () => Promise<string[]>;
}

export function namedOn(driver: Driver, call: Call): Named {
  return {
    networks: () => driver.networks(call),
    clients: (typed) => driver.clients(call, typed),
    groups: async () => (await driver.site()).addressGroups(call),
  };
}

/** Turns what people call the ends of a flow into what one device knows. */
export class PartyNames {
  /** What whoever relies on the answers should know. */
  readonly notes: string[] = [];
  readonly #networks: () => Promise<Listing<Network>>;
  readonly #clients: (typed: string) => Promise<Listing<Client>>;
  readonly #groups: () => Promise<string[]>;

  constructor({ networks, clients, groups }: Named) {
    this.#networks = once(networks);
    this.#clients = clients;
    this.#groups = once(groups);
  }

  async resolve(typed: string): Promise<Party> {
    const keyword = KEYWORDS.get(typed.toLowerCase());
    if (keyword) return { kind: keyword };
    const addresses = parseAddresses(typed);
    if (addresses) return this.#addresses(addresses);

    const [, prefix, name = typed] = /^(network|client|alias|group):\s*(.+)$/i.exec(typed) ?? [];
    const kind = parseMac(typed) ? 'client' : (prefix?.toLowerCase() ?? (await this.#kindOf(typed)));
    if (kind === 'network') return { kind, network: oneNetwork((await this.#networks()).items, name) };
    if (kind === 'client') return this.#client(oneClient(await this.#clients(name), name));
    const groups = await this.#groups();
    const group = groups.find((known) => known === name) ?? groups.find((known) => sameName(known, name));
    if (group) return { kind: 'group', name: group };
    throw new GatewayError('not_found', `there is no alias ${JSON.stringify(name)}.${didYouMean(name, groups)}`);
  }

  async #kindOf(typed: string): Promise<string> {
    const [networks, clients, groups] = await Promise.all([this.#networks(), this.#clients(typed), this.#groups()]);
    const [kind, ...others] = Object.entries({
      network: networksNamed(networks.items, typed),
      client: clientsNamed(clients.items, typed),
      alias: groups.filter((name) => sameName(name, typed)),
    }).flatMap(([name, found]) => (found.length > 0 ? [name] : []));
    if (kind && others.length === 0) return kind;
    if (kind) {
      const spellings = [kind, ...others].map((name) => `${name}:${typed}`).join(' or ');
      throw new GatewayError('invalid_input', `${JSON.stringify(typed)} is ambiguous. Say ${spellings}.`);
    }
    if (networksMeant(networks.items, typed).length > 0) return 'network';
    const known = new Set([...[...networks.items, ...clients.items].flatMap(({ name }) => name ?? []), ...groups]);
    throw new GatewayError(
      'not_found',
      `${JSON.stringify(typed)} is no network, client, alias or address, nor any, internet or device.${didYouMean(typed, known)} See list_networks and list_clients.`,
    );
  }

  async #addresses(addresses: string[]): Promise<Party> {
    const { items } = await this.#networks();
    const [network, ...others] = new Set(addresses.map((address) => networkHolding(items, address)));
    return { kind: 'addresses', addresses, network: others.length === 0 ? network : undefined };
  }

  async #client(client: Client): Promise<Party> {
    const addresses = client.ips.flatMap((ip) => parseIp(ip) ?? []).filter((ip) => !ip.startsWith('fe80:'));
    const [first] = addresses;
    if (!first)
      throw new GatewayError('not_found', `${describeClient(client)} has no address now. Give the address instead.`);
    if (!client.reserved)
      this.notes.push(
        `${describeClient(client)} has no DHCP reservation, so its address may change. publish_service reserves one.`,
      );
    return {
      kind: 'addresses',
      addresses,
      network: networkHolding((await this.#networks()).items, first),
      name: client.name,
    };
  }
}

/** As `resolve` reads it again. */
export function partyName(party: Party): string {
  if (party.kind === 'network') return party.network.name;
  if (party.kind === 'addresses') return party.addresses.join(', ');
  return party.kind === 'group' ? party.name : party.kind;
}

export function partyInWords(party: Party): string {
  const words = { any: 'anything', internet: 'the internet', device: 'the gateway' };
  if (party.kind === 'any' || party.kind === 'internet' || party.kind === 'device') return words[party.kind];
  return (party.kind === 'addresses' && party.name) || partyName(party);
}
