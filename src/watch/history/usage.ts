import type { ClientRecord } from '../../model/readings.ts';
import { addTo, type Summed, type Sums, sumsOf } from './totals.ts';

/** Bytes, as the site's users see them: `down` came to them. */
export interface Traffic {
  down: number;
  up: number;
}

export interface LineUsage extends Traffic {
  controller: string;
  name: string;
  /** The rest of the period is a gap, of which nothing is known. */
  measuredMs: number;
}

export interface ClientUsage extends Traffic, Pick<ClientRecord, 'mac' | 'name' | 'ip' | 'network'> {
  /** Some of it is an estimate from the rate at each poll. */
  isSampled: boolean;
}

export interface Usage {
  site: string;
  uplinks: LineUsage[];
  networks: LineUsage[];
  /** Only those for which there is a figure. */
  clients: ClientUsage[];
  /** Those that the devices know, and for which there is none. */
  unmetered: Pick<ClientRecord, 'mac' | 'name' | 'ip' | 'network'>[];
  /** For how long clients were read. */
  clientsMeasuredMs: number;
  /** Whether some were online without any device giving a figure for them. */
  lacksClients: boolean;
}

interface Sources {
  links: Summed[];
  clients: Summed[];
  records: ClientRecord[];
}

const volume = ([down = 0, up = 0]: readonly number[] = []): number => down + up;

function linesOf(links: readonly Summed[], counted: 'uplink' | 'network'): LineUsage[] {
  return links.flatMap(({ controller, sums }) =>
    sumsOf(sums, counted).flatMap(([name, [down = 0, up = 0, measuredMs = 0]]) =>
      measuredMs > 0 ? { controller: controller.name, name, down, up, measuredMs } : [],
    ),
  );
}

/** A switch has an interface on the router's network too, which carries only its own traffic. */
function onePerNetwork(lines: LineUsage[]): LineUsage[] {
  const ascending = lines.sort((a, b) => a.down + a.up - b.down - b.up);
  return [...new Map(ascending.map((line) => [line.name.toLowerCase(), line])).values()];
}

function keepLarger(byMac: Sums, others: Sums): void {
  for (const [mac, figures] of others)
    if (!byMac.has(mac) || volume(figures) > volume(byMac.get(mac))) byMac.set(mac, figures);
}

function sumByMac(members: readonly Summed[], group: string, ...kinds: ('client' | 'duplicate')[]): Sums {
  const byMac: Sums = new Map();
  for (const [name, figures] of members.flatMap(({ sums }) => kinds.flatMap((kind) => sumsOf(sums, kind))))
    if (name.startsWith(`${group} `)) addTo(byMac, name.slice(group.length + 1), figures);
  return byMac;
}

/** Where the device that counted a client is not among these, the one that saw most of its traffic stands in. */
function bytesOfGroup(group: string, members: readonly Summed[]): Sums {
  const byMac = sumByMac(members, group, 'client');
  if (members.length < Number.parseInt(group, 10))
    for (const member of members) keepLarger(byMac, sumByMac([member], group, 'client', 'duplicate'));
  return byMac;
}

/**
 * The groups that one device has been in follow each other, so they add up. Devices that were apart may have counted
 * the same bytes, so the largest of those sums stands.
 */
function bytesByClient({ clients }: Sources): Sums {
  const groupsOf = ({ sums }: Summed): string[] => sumsOf(sums, 'metered').map(([group]) => group);
  const ofGroups = new Map(
    [...new Set(clients.flatMap(groupsOf))].map((group) => [
      group,
      bytesOfGroup(
        group,
        clients.filter((one) => groupsOf(one).includes(group)),
      ),
    ]),
  );
  const byMac: Sums = new Map();
  for (const device of clients) {
    const inTurn: Sums = new Map();
    for (const group of groupsOf(device))
      for (const [mac, figures] of ofGroups.get(group) ?? []) addTo(inTurn, mac, figures);
    keepLarger(byMac, inTurn);
  }
  return byMac;
}

export function usageOf(site: string, sources: Sources): Usage {
  const known = new Map<string, Usage['unmetered'][number]>();
  for (const { mac, name, ip, network } of sources.records) {
    const was = known.get(mac);
    known.set(mac, { mac, name: was?.name ?? name, ip: was?.ip ?? ip, network: was?.network ?? network });
  }
  const bytes = bytesByClient(sources);
  const metered = sources.clients.map(({ sums }) => sumsOf(sums, 'metered').map(([, figures]) => figures));
  return {
    site,
    uplinks: linesOf(sources.links, 'uplink'),
    networks: onePerNetwork(linesOf(sources.links, 'network')),
    clients: [...bytes].map(([mac, [down = 0, up = 0, sampledMs = 0]]) => ({
      mac,
      ...known.get(mac),
      down,
      up,
      isSampled: sampledMs > 0,
    })),
    unmetered: [...known.values()].filter(({ mac }) => !bytes.has(mac)),
    clientsMeasuredMs: Math.max(0, ...metered.map((groups) => groups.reduce((sum, [ms = 0]) => sum + ms, 0))),
    lacksClients: metered.flat().some(([, lackingMs = 0]) => lackingMs > 0),
  };
}
