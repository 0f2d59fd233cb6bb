import { completeClient } from '../../model/clients.ts';
import type { ClientRecord } from '../../model/readings.ts';
import type { Client } from '../../model/views.ts';

/** What one controller of a site knows now, and what the watcher remembers of it. */
export interface ClientSource {
  controller: string;
  clients: readonly Client[];
  remembered?: readonly ClientRecord[];
}

/** All that a site knows of one MAC address. */
export interface SiteClient extends Client {
  /** The one that gives it its address, or else knows it best. */
  controller: string;
  /** The one that has its `via` or `lastVia`. */
  viaController?: string;
  /** What other devices call it. */
  otherNames: string[];
  /** `firstSeen` is when watching began, so it may be older. */
  predates?: boolean;
  /** No device lists it any more. */
  isOnlyRemembered?: boolean;
  parts: { controller: string; client: Client }[];
}

/** Whether a `via` is a switch port rather than an access point or a radio. */
export function isPort(via: string): boolean {
  return /^(?:ether|q?sfp|combo)| port \d+$/.test(via);
}

function authority({ client }: SiteClient['parts'][number]): number {
  return Number(Boolean(client.leased)) * 4 + Number(Boolean(client.online)) * 2 + Number(client.ips.length > 0);
}

function joined(parts: SiteClient['parts'], crowdAt: (controller: string, via?: string) => number): SiteClient {
  const [first, ...others] = parts.sort((a, b) => authority(b) - authority(a)) as [(typeof parts)[number]];
  const whole: SiteClient = { ...first.client, controller: first.controller, otherNames: [], parts };
  for (const { client } of others as typeof parts) {
    // Where a device last had a client says nothing of where it is now.
    const isStale = whole.online && !client.online;
    const elsewhere = whole.network !== undefined && (isStale || whole.ips.length > 0);
    completeClient(whole, elsewhere ? { ...client, vlan: undefined } : client);
    if (!isStale || whole.ips.length === 0) whole.ips = [...new Set([...whole.ips, ...client.ips])];
    if (client.name && client.name !== whole.name) whole.otherNames.push(client.name);
  }
  whole.ips.sort((a, b) => Number(a.includes(':')) - Number(b.includes(':')));
  // A switch takes the port to another switch or an access point for an edge, if nothing marks it as a trunk.
  const distance = ({ controller, client }: (typeof parts)[number]): number =>
    client.ssid === undefined && client.signal === undefined ? crowdAt(controller, client.via) : 0;
  const [edge] = parts.filter(({ client }) => client.via).sort((a, b) => distance(a) - distance(b));
  whole.via = edge?.client.via;
  whole.viaController = (edge ?? parts.find(({ client }) => client.lastVia))?.controller;
  return whole;
}

function remember(client: SiteClient, controller: string, record: ClientRecord): void {
  const { firstSeen, lastSeen, via, name } = record;
  if (firstSeen <= (client.firstSeen ?? Infinity)) client.predates = record.predates;
  const isNewer = (lastSeen ?? 0) > (client.lastSeen ?? 0);
  const { lastVia } = client;
  // The switch behind an access point has its clients too, and keeps them for longer.
  const isBetter = !lastVia || (isPort(lastVia) === isPort(via ?? '') ? isNewer : isPort(lastVia));
  if (via && !client.via && isBetter) Object.assign(client, { lastVia: via, viaController: controller });
  completeClient(client, { name, firstSeen, lastSeen });
  if (!client.isOnlyRemembered) return;
  client.network ??= record.network;
  if (record.ip && client.ips.length === 0) client.ips = [record.ip];
}

/** One client for each MAC address, in the order in which the sources list them. */
export function mergeSiteClients(sources: readonly ClientSource[]): SiteClient[] {
  const parts = new Map<string, SiteClient['parts']>();
  const crowds = new Map<string, number>();
  for (const { controller, clients } of sources) {
    for (const client of clients) {
      parts.set(client.mac, [...(parts.get(client.mac) ?? []), { controller, client }]);
      if (client.via) crowds.set(`${controller} ${client.via}`, (crowds.get(`${controller} ${client.via}`) ?? 0) + 1);
    }
  }
  const crowdAt = (controller: string, via?: string): number => crowds.get(`${controller} ${via}`) ?? 0;
  const merged = new Map([...parts].map(([mac, own]) => [mac, joined(own, crowdAt)]));
  for (const { controller, remembered = [] } of sources) {
    for (const record of remembered) {
      const { mac } = record;
      const gone = { mac, ips: [], online: false, controller, otherNames: [], parts: [], isOnlyRemembered: true };
      const client = merged.get(mac) ?? gone;
      merged.set(mac, client);
      remember(client, controller, record);
    }
  }
  return [...merged.values()];
}

/** Finds clients by MAC or IP address. An address belongs to whoever is online with it, or else had it last. */
export function byAddress(clients: readonly SiteClient[]): Map<string, SiteClient> {
  const claim = ({ online, isOnlyRemembered, lastSeen = 0 }: SiteClient): number =>
    online ? Infinity : isOnlyRemembered ? lastSeen : Number.MAX_SAFE_INTEGER;
  const weakestFirst = clients.toSorted((a, b) => (claim(a) === claim(b) ? 0 : claim(a) - claim(b)));
  return new Map(weakestFirst.flatMap((client) => [client.mac, ...client.ips].map((key) => [key, client] as const)));
}
