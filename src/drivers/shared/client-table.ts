import { parseCidr, parseMac, rangeContains } from '../../model/addresses.ts';
import { completeClient } from '../../model/clients.ts';
import type { ClientTraffic } from '../../model/readings.ts';
import type { Client, Network } from '../../model/views.ts';

/** What one of a device's tables says about a MAC address, in any spelling. */
export type Sighting = Omit<Partial<Client>, 'mac' | 'ips'> & { mac: string; ip?: string };

/**
 * Merges leases, ARP, switch and Wi-Fi tables by MAC. Give the most trusted sightings first: the first value of each
 * field wins. A client's network and VLAN are completed from each other, or else from its address.
 */
export function mergeClients(sightings: Iterable<Sighting>, networks: readonly Network[]): Client[] {
  const clients = new Map<string, Client>();
  for (const seen of sightings) {
    const mac = parseMac(seen.mac);
    if (mac === undefined) continue;
    const client = clients.get(mac) ?? { mac, ips: [] };
    clients.set(mac, client);
    if (seen.ip && !client.ips.includes(seen.ip)) client.ips.push(seen.ip);
    completeClient(client, seen);
  }

  const networkOf = networkFinder(networks);
  for (const client of clients.values()) {
    client.ips.sort((a, b) => Number(a.includes(':')) - Number(b.includes(':')));
    const network = networkOf(client);
    client.network ??= network?.name;
    client.vlan ??= network?.vlan;
  }
  return [...clients.values()];
}

function networkFinder(networks: readonly Network[]): (client: Client) => Network | undefined {
  const byName = new Map(networks.map((network) => [network.name, network]));
  const byVlan = new Map(networks.map((network) => [network.vlan, network]));
  const subnets = networks.flatMap((network) => network.addresses.map((cidr) => ({ network, range: parseCidr(cidr) })));
  return ({ network, vlan, ips }) => {
    if (network !== undefined) return byName.get(network);
    if (vlan !== undefined && byVlan.has(vlan)) return byVlan.get(vlan);
    const address = parseCidr(ips[0] ?? '');
    return address && subnets.find(({ range }) => range && rangeContains(range, address))?.network;
  };
}

/** Sums what flows by address into bytes a second for each online client. One with no flow is idle. */
export function sampledRates(
  clients: readonly Client[],
  flows: Iterable<{ ip: string; downBits: number; upBits: number }>,
): ClientTraffic[] {
  const online = clients.filter((client) => client.online);
  const rates = online.map(({ mac }): ClientTraffic => ({ mac, kind: 'rate', down: 0, up: 0 }));
  const byIp = new Map(online.flatMap(({ ips }, at) => ips.map((ip) => [ip, rates[at]] as const)).toReversed());
  for (const { ip, downBits, upBits } of flows) {
    const rate = byIp.get(ip);
    if (!rate) continue;
    rate.down += Math.round(downBits / 8);
    rate.up += Math.round(upBits / 8);
  }
  return rates;
}
