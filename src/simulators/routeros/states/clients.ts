import type { SampleClient, SampleNetwork } from '../../shared/site.ts';
import type { Router } from '../device/router.ts';
import { pairs } from '../menus/spec.ts';
import { radiosOf } from './factory.ts';

/** Connections are tracked for this many clients, so that a crowd does not slow the start. */
const TALKING_CLIENTS = 200;
const CONNECTED_MS = 8_045_000;

export const SSIDS: Record<string, string> = { LAN: 'Home', IoT: 'Home-IoT', Guest: 'Home-Guest' };

export const interfaceOf = ({ name, vlan }: SampleNetwork): string =>
  vlan ? `vlan${vlan}-${name.toLowerCase()}` : 'bridge';
export const dhcpServerOf = ({ name, vlan }: SampleNetwork): string => (vlan ? name.toLowerCase() : 'defconf');

/** The Wi-Fi interface that serves a network, if the router has radios. */
export function accessPointOf(router: Router, { name, vlan }: SampleNetwork): string | undefined {
  const [radio] = radiosOf(router).names;
  return radio && vlan ? `${radio}-${name.toLowerCase()}` : radio;
}

export function addBridgeHost(router: Router, { mac, network }: SampleClient, port: string): void {
  const vid = String(network.vlan ?? 1);
  router.seed('interface/bridge/host', {
    'mac-address': mac.toUpperCase(),
    vid,
    interface: port,
    bridge: 'bridge',
    dynamic: 'yes',
  });
}

function addConnection(router: Router, { ip }: SampleClient, index: number, wanAddress: string): void {
  const [port, remote] = [String(40_000 + index), `198.51.100.${20 + (index % 200)}`];
  const ends = { src: [ip, port], dst: [remote, '443'], 'reply-src': [remote, '443'], 'reply-dst': [wanAddress, port] };
  const hasPortColumns = router.menu('ip/firewall/connection').columns.has('src-port');
  const columns = Object.entries(ends).map(([end, [address, number]]) =>
    hasPortColumns ? `${end}-address=${address} ${end}-port=${number}` : `${end}-address=${address}:${number}`,
  );
  const rate = Math.round(8_000_000 / (index + 1) ** 2);
  router.seed(
    'ip/firewall/connection',
    pairs(`protocol=tcp ${columns.join(' ')} tcp-state=established timeout=23h59m50s assured=yes confirmed=yes
      seen-reply=yes srcnat=yes dstnat=no fasttrack=yes orig-rate=${Math.round(rate / 20)} repl-rate=${rate}
      orig-bytes=${rate} repl-bytes=${rate * 20} orig-packets=${index + 90} repl-packets=${index + 700}`),
  );
}

function addRegistration(router: Router, { mac, ip, network }: SampleClient, accessPoint: string, index: number): void {
  const signal = -48 - ((index * 7) % 30);
  const legacy = router.radios === 'legacy';
  const row = router.seed(`${radiosOf(router).path}/registration-table`, {
    interface: accessPoint,
    'mac-address': mac.toUpperCase(),
    ssid: SSIDS[network.name] ?? '',
    'last-activity': '10ms',
    signal: String(signal),
    'signal-strength': `${signal}dBm@6Mbps`,
    'tx-rate': legacy ? '144.4Mbps-20MHz/2S/SGI' : '144400000',
    'rx-rate': legacy ? '130Mbps-20MHz/2S' : '130000000',
    'tx-ccq': '92',
    'last-ip': ip,
    band: '2ghz-n',
    authorized: 'yes',
    ap: 'no',
  });
  row.since = router.clock.now() - CONNECTED_MS;
}

/** What a router learns of its clients: leases, ARP, bridge hosts, Wi-Fi registrations and connections. */
export function addClients(router: Router, clients: SampleClient[], wanAddress: string, withLeases = true): void {
  for (const [index, client] of clients.entries()) {
    const { name, ip, network, reserved } = client;
    const [mac, server] = [client.mac.toUpperCase(), dhcpServerOf(network)];
    if (withLeases)
      router.seed('ip/dhcp-server/lease', {
        address: ip,
        'mac-address': mac,
        server,
        status: 'bound',
        'expires-after': '8m55s',
        'last-seen': '1m5s',
        'active-address': ip,
        'active-mac-address': mac,
        'active-server': server,
        'host-name': name,
        ...(reserved ? { comment: name } : { dynamic: 'yes' }),
      });
    router.seed('ip/arp', {
      address: ip,
      'mac-address': mac,
      interface: interfaceOf(network),
      dynamic: 'yes',
      status: 'reachable',
    });
    const accessPoint = client.wireless ? accessPointOf(router, network) : undefined;
    // Wired clients hang on the switch, behind the trunk.
    addBridgeHost(router, client, accessPoint ?? 'ether5');
    if (accessPoint) addRegistration(router, client, accessPoint, index);
    if (index < TALKING_CLIENTS) addConnection(router, client, index, wanAddress);
  }
}
