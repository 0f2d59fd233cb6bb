import { networkInterfaces } from 'node:os';
import type { Fields } from '../../../../model/values.ts';
import { isRouted } from '../../../shared/route/route.ts';
import { networkHolding, rangesOf, within } from '../../addressing.ts';
import { consoleIsGateway, readSysinfo } from '../../api/inventory.ts';
import { isWireguardServer } from '../../catalogue/networks.ts';
import { texts } from '../../json.ts';
import { type Match, mayOverlap } from '../match.ts';
import type { Planning } from '../planning.ts';

/** Where the packets that a rule sees are going. */
export type Direction = 'gateway' | 'internet' | 'local' | 'routed';

const INFORM_PORT = 8080;

async function consoleOf({ site, call }: Planning): Promise<{ addresses: string[]; port: number; isGateway: boolean }> {
  const url = new URL(site.settings.url);
  const sysinfo = await readSysinfo(site, call);
  return {
    addresses: [url.hostname.replace(/^\[|\]$/g, ''), ...texts(sysinfo.ip_addrs)],
    port: Number(url.port || 443),
    isGateway: await consoleIsGateway(site, call),
  };
}

/** It holds for single clients, which are judged as when they are blocked outright. */
async function namesOnlyOthers({ source, macs }: Match, plan: Planning): Promise<boolean> {
  const known = await managementHosts(plan);
  if (macs) return !macs.some((mac) => known.includes(mac));
  return source?.every((range) => range.first === range.last && !within(known.flatMap(rangesOf), [range])) ?? false;
}

/** Nothing comes from an address in a WireGuard tunnel before a peer has it. */
async function isFromNoPeer({ source = [] }: Match, plan: Planning): Promise<boolean> {
  if (source.length === 0 || source.some(({ first, last }) => first !== last)) return false;
  const servers = (await plan.rows('network.network')).filter(isWireguardServer);
  if (
    !within(
      servers.flatMap(({ ip_subnet }) => rangesOf(ip_subnet)),
      source,
    )
  )
    return false;
  const peers = await plan.rows('network.wireguard_peer');
  const taken = peers
    .flatMap(({ interface_ip, allowed_ips }) => [interface_ip, ...texts(allowed_ips)])
    .flatMap(rangesOf);
  return !source.some((address) => within(taken, [address]));
}

/** Whether a rule could see traffic to or from the console. Our own address may be translated, so any source counts. */
export async function mayCutConsole(match: Match, direction: Direction, plan: Planning): Promise<boolean> {
  if (await isFromNoPeer(match, plan)) return false;
  const { addresses, port, isGateway } = await consoleOf(plan);
  const ports = [port, 443, INFORM_PORT].map((number) => ({ first: number, last: number }));
  const management: Match = { protocols: ['tcp'], ports };
  if (direction === 'gateway') return mayOverlap(match, management);
  if (isGateway) return false;

  if (direction === 'internet' && (await namesOnlyOthers(match, plan))) return false;

  const networks = await plan.rows('network.network');
  const local = addresses.filter((address) => networkHolding(networks, address)).flatMap(rangesOf);
  if (local.length === 0) return mayOverlap(match, management);
  if (direction === 'internet') return false;
  const replies: Match = { source: local, protocols: ['tcp'] };
  return mayOverlap(match, { ...management, destination: local }) || (!match.ports && mayOverlap(match, replies));
}

/** This machine's IP and MAC addresses. */
function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap(
    (list) => list?.flatMap(({ mac, address }) => [mac, address]) ?? [],
  );
}

/** This machine and the console, by MAC or address. Behind a hop or the cloud, this machine is not at the site. */
export async function managementHosts(plan: Planning): Promise<string[]> {
  const { route, consoleId } = plan.site.settings;
  return [...(consoleId || isRouted(route) ? [] : ownAddresses()), ...(await consoleOf(plan)).addresses];
}

/** Whether those are all that the gateway depends on at the site. The console does not tell which host a hop is. */
export function seesOwnWay({ site: { settings } }: Planning): boolean {
  return Boolean(settings.consoleId) || !isRouted(settings.route);
}

/** Whether a client is this machine or the console, as far as can be seen from here. */
export async function isOnManagementPath(client: Fields, plan: Planning): Promise<boolean> {
  const known: unknown[] = await managementHosts(plan);
  return [client.mac, client.ip, client.last_ip, client.use_fixedip && client.fixed_ip].some((value) =>
    known.includes(value),
  );
}
