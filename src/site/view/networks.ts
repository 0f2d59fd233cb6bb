import { subnetOf } from '../../model/addresses.ts';
import type { Network } from '../../model/views.ts';

export interface NetworkPart {
  controller: string;
  network: Network;
}

/** The one that serves it comes first. */
export type SiteNetwork = [NetworkPart, ...NetworkPart[]];

function isLocal({ kind }: Network): boolean {
  return kind === 'lan' || kind === 'guest';
}

function subnetsOf({ addresses }: Network): string[] {
  return addresses.filter((address) => !address.includes(':')).map(subnetOf);
}

/** Higher for surer signs that two devices mean one network; 0 if they do not. */
function likeness(a: Network, b: Network): number {
  if (isLocal(a) !== isLocal(b) || (!isLocal(a) && a.kind !== b.kind)) return 0;
  const [ours, theirs] = [subnetsOf(a), subnetsOf(b)];
  const tagsClash = a.vlan !== undefined && b.vlan !== undefined && a.vlan !== b.vlan;
  if (ours.length > 0 && theirs.length > 0) return !tagsClash && ours.some((one) => theirs.includes(one)) ? 3 : 0;
  if (!isLocal(a) || a.vlan !== b.vlan) return 0;
  return a.vlan === undefined ? Number(a.name.toLowerCase() === b.name.toLowerCase()) : 2;
}

function authority({ network }: NetworkPart): number {
  return Number(network.dhcp !== undefined) * 2 + Number(network.addresses.length > 0);
}

/** Joins what a site's devices hold of one network: the same subnet, or the same VLAN where only one has addresses. */
export function mergeSiteNetworks(
  sources: readonly { controller: string; networks: readonly Network[] }[],
): SiteNetwork[] {
  const merged: SiteNetwork[] = [];
  const byKey = new Map<string, SiteNetwork[]>();
  for (const { controller, networks } of sources) {
    for (const network of networks) {
      const keys = [...subnetsOf(network), String(network.vlan ?? `name ${network.name.toLowerCase()}`)];
      const score = (whole: SiteNetwork): number =>
        whole.some((part) => part.controller === controller) ? 0 : likeness(whole[0].network, network);
      const [same] = keys
        .flatMap((key) => byKey.get(key) ?? [])
        .filter(score)
        .sort((a, b) => score(b) - score(a));
      const whole: SiteNetwork = same ?? [{ controller, network }];
      if (same)
        same.splice(0, same.length, ...[...same, { controller, network }].sort((a, b) => authority(b) - authority(a)));
      else merged.push(whole);
      for (const key of keys) byKey.set(key, [...(byKey.get(key) ?? []), whole]);
    }
  }
  return merged;
}
