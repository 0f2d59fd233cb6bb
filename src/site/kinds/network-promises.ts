import { subnetOf } from '../../model/addresses.ts';
import type { Party, PortRange } from '../../model/flows.ts';
import type { LocalNetwork } from '../../model/site-objects.ts';
import type { Network } from '../../model/views.ts';
import type { Edit } from '../edit.ts';
import type { Member } from '../member.ts';
import { ipv4Of, isLocal } from './addressing.ts';

/** SSH, Telnet, the web interfaces, WinBox and the APIs. */
export const MANAGEMENT_PORTS = onPorts(22, 23, 80, 443, 8291, 8443, 8728, 8729);

const NARROW = 'Limit that rule to the networks that it is meant for.';

export function onPorts(...ports: number[]): PortRange[] {
  return ports.map((port) => ({ first: port, last: port }));
}

/** The hosts of these networks, over IPv4; nothing if there are none. */
export function hostsIn(networks: readonly Network[]): Party[] {
  const addresses = networks.flatMap((network) => ipv4Of(network) ?? []).map(subnetOf);
  return addresses.length > 0 ? [{ kind: 'addresses', addresses }] : [];
}

/** An edit promises only what it sets out to change, since a person may have fenced the network in by hand. */
export async function promiseNetwork(
  value: LocalNetwork,
  was: LocalNetwork | undefined,
  router: Member,
  edit: Edit,
): Promise<void> {
  const { name, gateway = '', dhcp, dns, isolated } = value;
  const networks = await router.networks();
  const from: Party = { kind: 'addresses', addresses: [subnetOf(gateway)] };
  const device: Party = { kind: 'device' };
  if (!was || was.isolated !== isolated) {
    const passes = { from, expects: 'passes', protocol: 'udp', yields: true } as const;
    if (dhcp)
      edit.promise(router, {
        ...passes,
        says: `${name} gets addresses`,
        to: device,
        ports: onPorts(67),
        needsPart: true,
      });
    const resolver: Party = dns.length > 0 ? { kind: 'addresses', addresses: dns } : device;
    edit.promise(router, { ...passes, says: `${name} reaches DNS`, to: resolver, ports: onPorts(53) });
    if (networks.some(({ kind, addresses }) => kind === 'wan' && addresses.length > 0))
      edit.promise(router, {
        ...passes,
        says: `${name} reaches the internet`,
        to: { kind: 'internet' },
        protocol: 'tcp',
        ports: onPorts(443),
      });
  }
  if (!isolated || was?.isolated) return;
  // Rules that name it were made as exceptions, and stand.
  const sealed = { from, expects: was ? 'stops' : 'sealed', remedy: NARROW, yields: true } as const;
  for (const to of hostsIn(networks.filter((other) => isLocal(other) && ipv4Of(other) !== gateway)))
    edit.promise(router, { ...sealed, says: `${name} reaches no other network`, to });
  edit.promise(router, {
    ...sealed,
    says: `${name} cannot manage the gateway`,
    to: device,
    protocol: 'tcp',
    ports: MANAGEMENT_PORTS,
  });
}
