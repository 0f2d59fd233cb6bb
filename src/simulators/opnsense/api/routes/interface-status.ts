import { NOTHING } from '../../../shared/scenario.ts';
import { isIP } from 'node:net';
import { GATEWAYS, INTERFACES, interfaceLabel, VIRTUAL_IPS, type Row } from '../../config.ts';
import { addressesOf, deviceLabel, groupsOf, kernelRoutes } from '../../machine/network.ts';
import { assignmentOf, devicesOf, PORTS, type Device } from '../../model/devices.ts';
import { filled, phpArray, type Json } from '../../php.ts';
import type { Call, Routes } from '../call.ts';
import { searchRecords } from '../grid.ts';

const OFFLOADS = ['vlan_mtu', 'jumbo_mtu', 'vlan_hwcsum', 'linkstate'];
const LOOPBACK = {
  device: 'lo0',
  flags: ['up', 'loopback', 'running', 'multicast', 'lower_up'],
  capabilities: [],
  options: [],
  macaddr: '00:00:00:00:00:00',
  supported_media: [],
  is_physical: false,
  mtu: '16384',
};

function ifconfig({ name, kind, mac, source }: Device): Json & { device: string } {
  const common = { device: name, macaddr: mac, is_physical: kind === 'hardware' };
  if (kind !== 'hardware' && kind !== 'vlan') return { ...common, flags: ['up', 'running', 'multicast'], mtu: '1420' };
  const tagging = {
    vlan: { tag: source?.tag, proto: '802.1q', pcp: source?.pcp, parent: source?.if },
  };
  return {
    ...common,
    flags: ['up', 'broadcast', 'running', 'simplex', 'multicast', 'lower_up'],
    capabilities: OFFLOADS,
    options: OFFLOADS,
    supported_media: ['autoselect'],
    mtu: '1500',
    macaddr_hw: mac,
    media: '10Gbase-T <full-duplex>',
    media_raw: 'Ethernet autoselect (10Gbase-T <full-duplex>)',
    nd6: { flags: ['performnud', 'ifdisabled', 'auto_linklocal'] },
    ...(kind === 'vlan' ? tagging : {}),
  };
}

function statistics({ firewall }: Call, device: string): Record<string, string> {
  const packets = Math.floor((Date.now() - firewall.bootedAt) / 20);
  // The meters count from the firewall's side: `down` is what the device received.
  const { down, up } = firewall.meters.read(device, NOTHING, { down: packets * 900, up: packets * 300 });
  return {
    device,
    'link state': firewall.unplugged.has(device) ? 'down' : 'up',
    'line rate': '10000000000 bit/s',
    'packets received': String(packets),
    'packets transmitted': String(Math.floor(packets * 0.8)),
    'bytes received': String(down),
    'bytes transmitted': String(up),
    'input errors': '0',
    'output errors': '0',
    'input queue drops': '0',
    collisions: '0',
  };
}

function assignedDetails({ config, firewall }: Call, { uuid, ...node }: Row, tag: string | undefined): Json {
  const cidrs = addressesOf(firewall.active).flatMap(({ device, cidr }) => (device === node.if ? cidr : []));
  const [ipv4 = [], ipv6 = []] = [false, true].map((isV6) => cidrs.filter((cidr) => cidr.includes(':') === isV6));
  const linkType = (address = ''): string => (isIP(address) ? 'static' : address || 'none');
  const listed = (addresses: string[]): unknown =>
    addresses.length > 0 ? addresses.map((ipaddr) => ({ ipaddr })) : undefined;
  return {
    config: { ...node, identifier: uuid },
    identifier: uuid,
    description: interfaceLabel({ ...node, uuid }),
    enabled: filled(node.enable),
    link_type: linkType(node.ipaddr),
    link_typev6: linkType(node.ipaddrv6),
    addr4: ipv4[0] ?? '',
    addr6: ipv6[0] ?? '',
    ipv4: listed(ipv4),
    ipv6: listed(ipv6),
    vlan_tag: tag ?? null,
    gateways: config
      .rows(GATEWAYS)
      .flatMap((row) => (row.interface === uuid && !filled(row.disabled) ? row.gateway : [])),
  };
}

/** Devices and addresses are those that are up; names and the `config` node are those that are stored. */
function overview(call: Call): Json {
  const { active, isLivedIn } = call.firewall;
  const devices = devicesOf(active);
  const details = [
    ...devices.slice(0, PORTS.length).map(ifconfig),
    LOOPBACK,
    ...devices.slice(PORTS.length).map(ifconfig),
  ];
  const routes = isLivedIn ? kernelRoutes(active) : [];
  const rows = details.map((detail) => {
    const assigned = assignmentOf(call.config, detail.device);
    const own = routes.filter(({ netif }) => netif === detail.device).map(({ destination }) => destination);
    const raw = addressesOf(active).filter(({ device }) => device === detail.device);
    const ipv4 = raw.map(({ ip, cidr }) => ({ ipaddr: ip, subnetbits: Number(cidr.split('/')[1]), tunnel: false }));
    const groups = groupsOf(active, detail.device);
    return {
      ...detail,
      groups: groups.length > 0 ? groups : undefined,
      status: call.firewall.unplugged.has(detail.device) ? 'no carrier' : 'up',
      routes: own.length > 0 ? own : undefined,
      statistics: filled(call.args[0]) ? statistics(call, detail.device) : undefined,
      ...(assigned
        ? assignedDetails(call, assigned, devices.find(({ name }) => name === detail.device)?.source?.tag)
        : { ipv4, ipv6: [], identifier: '', description: 'Unassigned Interface' }),
    };
  });
  return searchRecords(call, rows, undefined, [
    'status',
    'description',
    'device',
    'link_type',
    'ipv4',
    'ipv6',
    'gateways',
    'vlan_tag',
    'routes',
  ]);
}

function arpTable({ config, firewall }: Call): Json[] {
  const entry = (ip: string, mac: string | undefined, intf: string, expires: number, rest: Json = {}): Json => {
    const kind = {
      expired: false,
      expires,
      permanent: expires < 0,
      type: intf.startsWith('vlan') ? 'vlan' : 'ethernet',
    };
    return {
      mac,
      ip,
      intf,
      ...kind,
      manufacturer: '',
      hostname: '',
      intf_description: deviceLabel(config, intf),
      ...rest,
    };
  };
  const devices = devicesOf(firewall.active).filter(({ kind }) => kind === 'hardware' || kind === 'vlan');
  const own = addressesOf(firewall.active)
    // The recorded start state lists only the firewall's LAN address.
    .filter(({ device, ip }) => isIP(ip) === 4 && (firewall.isLivedIn || device === 'vtnet0'))
    .flatMap(({ device, ip }) =>
      devices.filter(({ name }) => name === device).map(({ mac }) => entry(ip, mac, device, -1)),
    );
  // Host names come from ISC leases only.
  const learnt = firewall.hosts
    .filter(({ leftAt }) => !leftAt)
    .map(({ ip, mac, device, name, manufacturer = '', leasedBy, arpSeconds = 900 }) =>
      entry(ip, mac, device, arpSeconds, { manufacturer, hostname: leasedBy === 'isc' ? name : '' }),
    );
  return [...own, ...learnt];
}

function ndpTable({ config, firewall }: Call): Json[] {
  return firewall.hosts.flatMap(({ ipv6, mac, device, leftAt, manufacturer = '' }) =>
    ipv6 && !leftAt
      ? { mac, ip: `${ipv6}%${device}`, intf: device, manufacturer, intf_description: deviceLabel(config, device) }
      : [],
  );
}

function interfaceCounters(call: Call): Json {
  const nodes = devicesOf(call.firewall.active).map(({ name, mac }) => {
    const label = deviceLabel(call.config, name);
    const counters = statistics(call, name);
    const node = {
      name,
      address: mac,
      mtu: 1500,
      'received-packets': Number(counters['packets received']),
      'received-bytes': Number(counters['bytes received']),
      'sent-packets': Number(counters['packets transmitted']),
      'sent-bytes': Number(counters['bytes transmitted']),
      'received-errors': 0,
      'send-errors': 0,
      'dropped-packets': 0,
      collisions: 0,
    };
    return [`${label ? `[${label}] (${name})` : `[${name}]`} / ${mac}`, node];
  });
  return { statistics: Object.fromEntries(nodes) };
}

function virtualIpStatus(call: Call): Json {
  const records = call.config
    .rows(VIRTUAL_IPS)
    .filter(({ vhid }) => vhid)
    .map(({ uuid, vhid, advbase, advskew, subnet, mode, interface: name = '' }) => {
      const status = call.firewall.active.find(VIRTUAL_IPS, uuid) ? 'MASTER' : 'DISABLED';
      const label = interfaceLabel(call.config.find(INTERFACES, name) ?? { uuid: name });
      return { interface: label, vhid, advbase, advskew, subnet, status, mode, status_txt: status, vhid_txt: vhid };
    });
  return searchRecords(call, records);
}

export const interfaceStatusRoutes: Routes = {
  'interfaces/overview/interfaces_info': overview,
  'diagnostics/interface/get_arp': arpTable,
  'diagnostics/interface/search_arp': (call) => searchRecords(call, arpTable(call)),
  'diagnostics/interface/get_ndp': ndpTable,
  'diagnostics/interface/search_ndp': (call) => searchRecords(call, ndpTable(call)),
  'diagnostics/interface/get_interface_names': ({ config }) =>
    phpArray(config.rows(INTERFACES).map((row) => [row.if ?? '', interfaceLabel(row)])),
  'diagnostics/interface/get_interface_statistics': interfaceCounters,
  'diagnostics/interface/get_vip_status': virtualIpStatus,
  'diagnostics/traffic/interface': (call) => {
    const assigned = call.config.rows(INTERFACES).filter(({ virtual }) => !virtual);
    const interfaces = assigned.map((row) => [
      row.uuid,
      { ...statistics(call, row.if ?? ''), name: interfaceLabel(row) },
    ]);
    return { interfaces: Object.fromEntries(interfaces), time: Date.now() / 1000 };
  },
  'hostdiscovery/service/search': (call) => {
    const stamp = (ms = Date.now()): string => `${new Date(ms).toISOString().slice(0, 19)}Z`;
    const records = call.firewall.hosts.map(({ ip, mac, device, firstSeenAt, leftAt, manufacturer = null }) => ({
      source: 'discovery',
      interface_name: deviceLabel(call.config, device),
      ether_address: mac,
      ip_address: ip,
      organization_name: manufacturer,
      first_seen: stamp(firstSeenAt),
      last_seen: stamp(leftAt),
    }));
    return searchRecords(call, records);
  },
};
