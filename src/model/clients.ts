import type { Client } from './views.ts';

/** Adds what a less trusted source says of the same client: the first value of each field wins. */
export function completeClient(client: Client, seen: Omit<Partial<Client>, 'ips'>): void {
  client.name ||= seen.name || undefined;
  client.network ??= seen.network;
  client.vlan ??= seen.vlan;
  client.via ??= seen.via;
  client.ssid ??= seen.ssid;
  client.signal ??= seen.signal;
  client.online = seen.online || (client.online ?? seen.online);
  client.reserved ||= seen.reserved;
  client.blocked ||= seen.blocked;
  if (seen.leased) client.leased = true;
  if (seen.lastVia) client.lastVia ??= seen.lastVia;
  if (seen.radio) client.radio ??= seen.radio;
  if (seen.retryPercent !== undefined) client.retryPercent ??= seen.retryPercent;
  if (seen.firstSeen) client.firstSeen = Math.min(seen.firstSeen, client.firstSeen ?? Infinity);
  if (seen.lastSeen) client.lastSeen = Math.max(seen.lastSeen, client.lastSeen ?? 0);
}
