export interface SampleNetwork {
  name: string;
  /** Absent on the untagged network. */
  vlan?: number;
  /** The first three octets of its /24; the gateway is `.1`. */
  prefix: string;
}

export interface SampleClient {
  name: string;
  /** Lower case, with colons. */
  mac: string;
  ip: string;
  network: SampleNetwork;
  wireless: boolean;
  /** Has a DHCP reservation. */
  reserved: boolean;
}

export interface SampleSite {
  networks: [lan: SampleNetwork, iot: SampleNetwork, guest: SampleNetwork];
  clients: SampleClient[];
  /** The WAN address, in a /24 whose gateway is `.1`. */
  wanAddress: string;
}

const LAN = 0;
const IOT = 1;
const GUEST = 2;

const HOUSEHOLD = [
  { name: 'nas', maker: '00:11:32', network: LAN, wireless: false, reserved: true },
  { name: 'thermostat', maker: '44:61:32', network: IOT, wireless: true, reserved: false },
  { name: 'laptop', maker: '10:00:20', network: LAN, wireless: true, reserved: false },
  { name: 'door-camera', maker: 'ec:71:db', network: IOT, wireless: false, reserved: true },
  { name: 'visitor-phone', maker: undefined, network: GUEST, wireless: true, reserved: false },
  { name: 'web-server', maker: '28:cd:c1', network: LAN, wireless: false, reserved: false },
  { name: 'printer', maker: '00:1b:a9', network: LAN, wireless: false, reserved: true },
  { name: 'smart-tv', maker: '10:30:47', network: IOT, wireless: true, reserved: false },
] as const;

const FIRST_HOST = 100;
const HOSTS_PER_NETWORK = 100;

function hex(octets: number[]): string {
  return octets.map((octet) => octet.toString(16).padStart(2, '0')).join(':');
}

/** The networks and clients that every simulated device of one site agrees on. Nothing ever contacts these addresses. */
export function sampleSite(site = 1, clientCount: number = HOUSEHOLD.length, withMakers = false): SampleSite {
  const networks: SampleSite['networks'] = [
    { name: 'LAN', prefix: `10.${site}.1` },
    { name: 'IoT', vlan: 20, prefix: `10.${site}.20` },
    { name: 'Guest', vlan: 30, prefix: `10.${site}.30` },
  ];
  const clients = Array.from({ length: clientCount }, (_, index): SampleClient => {
    const kind = HOUSEHOLD[index % HOUSEHOLD.length] ?? HOUSEHOLD[0];
    const network = networks[kind.network];
    const octets = [index >> 16, (index >> 8) & 255, index & 255];
    return {
      name: index < HOUSEHOLD.length ? kind.name : `${kind.name}-${index}`,
      mac:
        withMakers && kind.maker ? `${kind.maker}:${hex([site, ...octets.slice(1)])}` : hex([2, 0x5e, site, ...octets]),
      // Crowds beyond what a /24 holds take addresses from the shared address space.
      ip:
        index < HOSTS_PER_NETWORK
          ? `${network.prefix}.${FIRST_HOST + index}`
          : `100.${64 + (index >> 16)}.${octets[1]}.${octets[2]}`,
      network,
      wireless: kind.wireless,
      reserved: kind.reserved && index < HOUSEHOLD.length,
    };
  });
  return { networks, clients, wanAddress: `203.0.113.${site + 1}` };
}
