import { sampleSite, type SampleNetwork, type SampleSite } from '../../shared/site.ts';
import {
  BLOCKLISTS,
  DNSMASQ_HOSTS,
  DNSMASQ_RANGES,
  GATEWAYS,
  HOST_OVERRIDES,
  INTERFACES,
  KEA_RESERVATIONS,
} from '../config.ts';
import { KEA_SUBNETS, SYSTEM, VLANS, type Config } from '../config.ts';
import { registerInterfaces } from '../machine/backend.ts';
import { Firewall, type DhcpServer, type Host } from '../machine/firewall.ts';
import { insert } from '../model/rows.ts';
import type { Vendor } from '../vendor.ts';
import { factoryConfig, LOOPBACK, type StartState } from './factory.ts';
import { addRules } from './sample-rules.ts';
import { addSecrets } from './sample-secrets.ts';

export interface SampleOptions {
  site?: number;
  clients?: number;
  makers?: boolean;
  rules?: number;
  dhcp?: DhcpServer;
}

const PORTS = [
  { name: 'lan', device: 'vtnet0' },
  { name: 'opt1', device: 'vlan01' },
  { name: 'opt2', device: 'vlan02' },
] as const;

function portOf(site: SampleSite, network: SampleNetwork): (typeof PORTS)[number] {
  return PORTS[site.networks.indexOf(network)] ?? PORTS[0];
}

function upstreamOf({ wanAddress }: SampleSite): string {
  return wanAddress.replace(/\d+$/, '1');
}

function addInterfaces(config: Config, site: SampleSite): void {
  const inside = site.networks.map((network) => {
    const { name, device } = portOf(site, network);
    if (network.vlan)
      insert(config, VLANS, { if: 'vtnet0', tag: String(network.vlan), descr: network.name, vlanif: device });
    return { uuid: name, enable: '1', if: device, descr: network.name, ipaddr: `${network.prefix}.1`, subnet: '24' };
  });
  const wan = {
    uuid: 'wan',
    enable: '1',
    if: 'vtnet1',
    descr: 'WAN',
    ipaddr: site.wanAddress,
    subnet: '24',
    gateway: 'WAN_GW',
  };
  config.replace(INTERFACES, [{ ...wan, blockbogons: '1', blockpriv: '1' }, ...inside, LOOPBACK]);
  insert(config, GATEWAYS, {
    name: 'WAN_GW',
    descr: 'Uplink',
    interface: 'wan',
    gateway: upstreamOf(site),
    defaultgw: '1',
    monitor_disable: '0',
  });
}

function addDhcp(config: Config, site: SampleSite, server: DhcpServer): void {
  const interfaces = PORTS.map(({ name }) => name).join();
  config.update('Dnsmasq.Dnsmasq:', () => ({ enable: server === 'dnsmasq' ? '1' : '0', interface: interfaces }));
  if (server === 'kea')
    config.update('Kea.KeaDhcpv4:', () => ({ 'general.enabled': '1', 'general.interfaces': interfaces }));
  if (server === 'isc') config.update(SYSTEM, () => ({ 'dhcpd.lan.enable': '1' }));
  for (const network of site.networks) {
    const { prefix, name: description } = network;
    const reserved = site.clients.filter((client) => client.reserved && client.network === network);
    if (server === 'dnsmasq') {
      insert(config, DNSMASQ_RANGES, {
        interface: portOf(site, network).name,
        start_addr: `${prefix}.100`,
        end_addr: `${prefix}.199`,
        description,
      });
      for (const { name, ip, mac } of reserved) insert(config, DNSMASQ_HOSTS, { host: name, ip, hwaddr: mac });
    } else if (server === 'kea') {
      const options = {
        'option_data.routers': `${prefix}.1`,
        'option_data.domain_name_servers': `${prefix}.1`,
        'option_data.ntp_servers': `${prefix}.1`,
      };
      const { uuid } = insert(config, KEA_SUBNETS, {
        subnet: `${prefix}.0/24`,
        pools: `${prefix}.100-${prefix}.199`,
        description,
        ...options,
      });
      for (const { name, ip, mac } of reserved)
        insert(config, KEA_RESERVATIONS, { subnet: uuid, hostname: name, ip_address: ip, hw_address: mac });
    }
  }
}

function addActivity(firewall: Firewall, site: SampleSite, leasedBy: DhcpServer): void {
  const now = Date.now();
  const clients = site.clients.map(({ name, mac, ip, network }, index): Host => {
    const ipv6 = index < 3 ? `fe80::5e:${index + 1}` : undefined;
    return { name, mac, ip, ipv6, device: portOf(site, network).device, leasedBy, firstSeenAt: now - 200 * 86_400_000 };
  });
  firewall.isLivedIn = true;
  firewall.bootedAt = now - 12.3 * 86_400_000;
  firewall.blocklists = firewall.stored.rows(BLOCKLISTS);
  firewall.hosts = clients;
  firewall.connections = clients.slice(0, 500).flatMap((host, index) => [
    {
      id: (index * 2).toString(16).padStart(16, '0'),
      host,
      port: String(50_000 + index),
      remote: '198.51.100.80',
      remotePort: '443',
      protocol: 'tcp' as const,
    },
    {
      id: (index * 2 + 1).toString(16).padStart(16, '0'),
      host,
      port: '123',
      remote: '198.51.100.123',
      remotePort: '123',
      protocol: 'udp' as const,
    },
  ]);
  firewall.firmware.offerUpdate();
  firewall.firmware.checkedAt = now - 3_600_000;
  const lines = [
    [7200, 'system', 'Notice', 'kernel', 'vtnet1: link state changed to UP'],
    [5400, 'gateways', 'Warning', 'dpinger', `WAN_GW ${upstreamOf(site)}: Alarm latency 9120us stddev 640us loss 22%`],
    [5300, 'gateways', 'Notice', 'dpinger', `WAN_GW ${upstreamOf(site)}: Clear latency 8040us stddev 610us loss 0%`],
    [3600, 'resolver', 'Notice', 'unbound', '[4711:0] info: start of service'],
    [1800, 'audit', 'Warning', 'audit', "Web GUI authentication error for 'root' from 198.51.100.41"],
    [600, 'system', 'Notice', 'configctl', 'event: config_changed'],
    ...clients
      .slice(0, 8)
      .map(
        ({ name, ip, mac, device }) =>
          [120, 'dnsmasq', 'Informational', 'dnsmasq-dhcp', `DHCPACK(${device}) ${ip} ${mac} ${name}`] as const,
      ),
  ] as const;
  firewall.logs = lines.map(([age, scope, severity, process, line]) => ({
    scope,
    time: now - age * 1000,
    severity,
    process,
    line,
  }));
}

/** A lived-in firewall of the sample site: LAN untagged, IoT and Guest as VLANs, everything stored also active. */
export async function sampleState(vendor: Vendor, plugins: string[], options: SampleOptions): Promise<StartState> {
  const { site: number = 1, dhcp = 'dnsmasq' } = options;
  const site = sampleSite(number, options.clients, options.makers);
  const [lan] = site.networks;
  const config = factoryConfig(vendor, plugins);
  config.update(SYSTEM, () => ({ hostname: `fw${number}`, dnsserver: '192.0.2.53' }));
  addInterfaces(config, site);
  addDhcp(config, site, dhcp);
  addRules(config, site, options.rules ?? 0);
  insert(config, HOST_OVERRIDES, {
    hostname: 'nas',
    domain: 'internal',
    server: `${lan.prefix}.100`,
    description: 'File server',
  });
  insert(config, HOST_OVERRIDES, { hostname: 'printer', domain: 'internal', server: `${lan.prefix}.106` });
  insert(config, BLOCKLISTS, { description: 'Advertising', wildcards: 'ads.example,tracker.example' });
  const credentials = await addSecrets(config, number);
  const firewall = new Firewall(registerInterfaces(config), plugins);
  addActivity(firewall, site, dhcp);
  return { firewall, ...credentials };
}
