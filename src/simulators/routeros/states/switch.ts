import type { SampleClient, SampleSite } from '../../shared/site.ts';
import type { Router } from '../device/router.ts';
import { pairs } from '../menus/spec.ts';
import { addBridgeHost } from './clients.ts';
import { addBridge } from './factory.ts';
import { managementScript } from './sample.ts';
import { addEthernetPorts, configure, type Secrets } from './setup.ts';

const PORTS = ['ether1', 'ether2', 'ether3', 'ether4', 'ether5', 'ether6', 'ether7', 'ether8', 'sfp-sfpplus1'];
const [UPLINK, ACCESS_POINT] = ['ether1', 'ether8'];
const ACCESS_PORTS: Record<string, string[]> = {
  LAN: ['ether3', 'ether4', 'ether5'],
  IoT: ['ether6'],
  Guest: ['ether7'],
};

export function portsFor({ wireless, network }: SampleClient): string[] {
  return wireless ? [ACCESS_POINT] : (ACCESS_PORTS[network.name] ?? []);
}

/** A switch as it leaves the factory: every port in one bridge, which has an address. */
export function factorySwitch(router: Router, address: string): void {
  addEthernetPorts(router, PORTS);
  addBridge(router, PORTS);
  configure(router, `/ip address add address=${address}/24 interface=bridge comment=defconf`);
  router.board.unplugged.add('sfp-sfpplus1');
  Object.assign(router.uplink, { address, client: address.replace(/\d+$/, '5') });
}

/** Trunks carry the LAN untagged and the other networks tagged. The default route is for its own traffic only. */
export function sampleSwitch(
  router: Router,
  { networks, clients }: SampleSite,
  number: number,
  secrets: Secrets,
): void {
  const [lan, ...vlans] = networks;
  factorySwitch(router, `${lan.prefix}.2`);
  const vlanScripts = vlans.map(({ name, vlan }) => {
    const ports = ACCESS_PORTS[name]?.join();
    return `/interface bridge vlan add bridge=bridge vlan-ids=${vlan} tagged=${UPLINK},${ACCESS_POINT} untagged=${ports} comment=${name}
      /interface bridge port set [find interface=${ports}] pvid=${vlan} frame-types=admit-only-untagged-and-priority-tagged`;
  });
  configure(
    router,
    `${vlanScripts.join('\n')}
    /interface bridge set bridge vlan-filtering=yes
    /interface ethernet set ${UPLINK} comment="Trunk to the firewall"
    /interface ethernet set ${ACCESS_POINT} comment="Trunk to the access point"
    /ip settings set ip-forward=no
    /ipv6 settings set forward=no
    /ip route add gateway=${lan.prefix}.1
    /ip dns set servers=${lan.prefix}.1
    ${managementScript(`site${number}-switch`, lan.prefix, secrets)}`,
  );
  let wired = 0;
  for (const client of clients) {
    const ports = portsFor(client);
    addBridgeHost(router, client, ports[ports.length > 1 ? wired++ % ports.length : 0] ?? UPLINK);
  }
  const firewall = `mac-address=${router.board.macPrefix.replace(/02$/, '01')}:02 dynamic=yes`;
  router.seed('ip/arp', pairs(`address=${lan.prefix}.1 interface=bridge status=reachable ${firewall}`));
  router.seed('interface/bridge/host', pairs(`bridge=bridge vid=1 interface=${UPLINK} ${firewall}`));
}
