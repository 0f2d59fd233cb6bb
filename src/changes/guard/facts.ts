import { parseCidr, parseIp, parseMac, rangeContains } from '../../model/addresses.ts';
import type { Call } from '../../model/call.ts';
import type { Driver } from '../../model/driver.ts';
import type { Meaning, MeaningOf, Surroundings, Topic, VitalHost } from '../../model/meanings.ts';
import type { PacketModel } from '../../model/packets.ts';
import type { Client, Network } from '../../model/views.ts';
import { nextHopsToGateway, type Tunnel } from './tunnel.ts';

interface Reading extends Surroundings {
  networks: Network[];
  clients: Client[];
}

const NOTHING: Reading = { rows: [], vital: [], domains: [], networks: [], clients: [] };

export async function readFacts(driver: Driver, topics: ReadonlySet<Topic>, call: Call): Promise<Reading> {
  const [surroundings, networks, clients] = await Promise.all([
    driver.meanings().then((meanings) => meanings.surroundings(topics, call)),
    driver.networks(call),
    topics.has('hosts') ? driver.clients(call) : { items: [] },
  ]);
  return { ...surroundings, networks: networks.items, clients: clients.items };
}

/** What the guard knows of one device. A host is given by its MAC or by an address. */
export class Facts {
  readonly reading: Reading;
  readonly vital: VitalHost[];
  /** `isKnown`: the hosts that carry it are among the vital ones, in the role of the gateway's own. */
  readonly tunnel?: Tunnel & { isKnown: boolean };
  /** Clients' names by address. */
  readonly names = new Map<string, string>();
  readonly #own: Set<string>;
  readonly #clients = new Map<string, Client>();

  constructor(reading = NOTHING, model?: PacketModel, gear: readonly string[] = [], tunnel?: Tunnel) {
    this.reading = reading;
    const own = [...reading.networks, ...(model?.interfaces ?? [])].flatMap(({ addresses }) => addresses);
    this.#own = new Set(own.map((address) => address.replace(/\/.*/, '')));
    const namesakes = new Map<string | undefined, number>();
    for (const { name } of reading.clients) namesakes.set(name, (namesakes.get(name) ?? 0) + 1);
    for (const client of reading.clients) {
      const { mac, name, ips } = client;
      for (const host of [mac, ...ips]) if (!this.#clients.has(host)) this.#clients.set(host, client);
      // A client chooses its own name, and may choose another's.
      for (const ip of name ? ips : []) this.names.set(ip, namesakes.get(name) === 1 ? `${name}` : `${name} (${ip})`);
    }
    const carriers = tunnel ? [...(tunnel.hosts ?? []), ...nextHopsToGateway(model)] : [];
    const isSeen = Boolean(model?.management) || reading.vital.some(({ role }) => role === 'gatewarden');
    this.tunnel = tunnel && { ...tunnel, isKnown: isSeen || tunnel.hosts !== undefined };
    this.vital = [
      ...[...(model?.management?.sources ?? []), ...carriers].map((host) => ({ host, role: 'gatewarden' as const })),
      ...reading.vital,
      ...gear.map((host) => ({ host, role: 'gear' as const })),
      ...(model?.routes ?? []).flatMap(({ gateway }) => (gateway ? { host: gateway, role: 'gear' as const } : [])),
      ...this.all('network').flatMap(({ dns = [] }) => dns.map((host) => ({ host, role: 'dns' as const }))),
    ].filter(({ host }) => !this.isOwnAddress(host));
  }

  all<Kind extends Meaning['kind']>(kind: Kind): MeaningOf<Kind>[] {
    return this.reading.rows.flatMap(({ meaning }) =>
      meaning.kind === kind && !meaning.off ? (meaning as MeaningOf<Kind>) : [],
    );
  }

  client(host: string): Client | undefined {
    return this.#clients.get(parseIp(host.replace(/\/(?:32|128)$/, '')) ?? parseMac(host) ?? host);
  }

  nameOf(host: string): string {
    const client = this.client(host);
    return this.names.get(client?.ips[0] ?? '') ?? client?.name ?? this.network(host)?.name ?? host;
  }

  /** By its id, or by exactly its subnet. */
  network(named: string): Network | undefined {
    const block = parseCidr(named);
    const isBlock = (address: string): boolean => {
      const subnet = parseCidr(address);
      return Boolean(block && subnet && rangeContains(block, subnet) && rangeContains(subnet, block));
    };
    return this.reading.networks.find(({ id, addresses }) => id === named || addresses.some(isBlock));
  }

  networkHolding(address: string): Network | undefined {
    const inner = parseCidr(address);
    const holds = (subnet: string): boolean => {
      const outer = parseCidr(subnet);
      return Boolean(inner && outer && rangeContains(outer, inner));
    };
    return this.reading.networks.find(({ kind, addresses }) => kind !== 'wan' && addresses.some(holds));
  }

  isOwnAddress(address: string): boolean {
    return this.#own.has(address);
  }

  vitalAs(host: string): VitalHost | undefined {
    const client = this.client(host);
    const spellings = [host.replace(/\/(?:32|128)$/, ''), ...(client ? [client.mac, ...client.ips] : [])];
    return this.vital.find((one) => spellings.includes(one.host));
  }

  /** With a MAC replaced by its addresses. */
  vitalAddresses(): VitalHost[] {
    return this.vital.flatMap(({ host, role }) =>
      (parseIp(host) ? [host] : (this.client(host)?.ips ?? [])).map((address) => ({ host: address, role })),
    );
  }
}
