import type { SampleClient, SampleSite } from '../../shared/site.ts';
import { nowSeconds, textOf, type Doc, type Fields } from '../json.ts';
import type { Site } from '../state/site.ts';
import { create, update } from '../state/writes.ts';
import { addDevice, inZone, routedNetwork } from './factory.ts';

const WIRED_PORTS: Record<string, number> = { nas: 9, 'door-camera': 3, 'web-server': 10, printer: 6 };
/** Where wired clients beyond the household hang, as if behind an unmanaged switch. */
const CROWD_PORT = 12;
const DAY = 86_400;

export function networkId(site: Site, name: string): string {
  return textOf(site.findBy('networkconf', 'name', name)?._id);
}

function addVlans(site: Site, [, iot, guest]: SampleSite['networks']): void {
  const routing: Fields[] = [
    { ...routedNetwork(iot.prefix), ...inZone(site, 'internal'), setting_preference: 'manual', igmp_snooping: true },
    { ...routedNetwork(guest.prefix), ...inZone(site, 'hotspot'), purpose: 'guest' },
  ];
  for (const [at, { name, vlan }] of [iot, guest].entries()) {
    const kind = site.gateway ? routing[at] : { purpose: 'vlan-only', enabled: true };
    create(site, 'networkconf', { name, vlan_enabled: true, vlan, ...kind });
  }
}

function addSwitch(site: Site, prefix: string): Doc {
  const cameras = create(site, 'portconf', {
    name: 'Cameras',
    native_networkconf_id: networkId(site, 'IoT'),
    tagged_vlan_mgmt: 'block_all',
    poe_mode: 'auto',
    setting_preference: 'auto',
  });
  return addDevice(site, 'USL16LP', {
    name: 'Switch',
    ip: `${prefix}.10`,
    stp_version: 'rstp',
    stp_priority: '32768',
    last_uplink: site.gateway ? { uplink_mac: site.gateway.mac, uplink_remote_port: 1 } : {},
    port_overrides: [
      { port_idx: 3, name: 'Door camera', portconf_id: cameras._id, poe_mode: 'auto' },
      { port_idx: 6, name: 'Printer', poe_mode: 'off', native_networkconf_id: networkId(site, 'LAN') },
      { port_idx: 9, name: 'NAS', forward: 'all', tagged_vlan_mgmt: 'auto' },
    ],
  });
}

function addAccessPoints(site: Site, prefix: string, uplink: Doc): Doc[] {
  const radio = { channel: 'auto', tx_power_mode: 'auto', min_rssi_enabled: false };
  const accessPoints = ['Hall AP', 'Office AP'].map((name, at) =>
    addDevice(site, 'UAP6MP', {
      name,
      ip: `${prefix}.${11 + at}`,
      last_uplink: { uplink_mac: uplink.mac, uplink_remote_port: 1 + at },
      x_vwirekey: site.platform.secret(`${site.identity.name} ${name} mesh`, 'hex'),
      radio_table: [
        { name: 'wifi0', radio: 'ng', ht: 20, ...radio },
        { name: 'wifi1', radio: 'na', ht: 80, ...radio },
      ],
      ...(name === 'Office AP' ? { version: '6.6.77.15402' } : {}),
    }),
  );
  for (const everyAp of site.all('apgroups')) everyAp.device_macs = accessPoints.map(({ mac }) => mac);
  return accessPoints;
}

function addWlans(site: Site): void {
  const wlans: [name: string, network: string, fields: Fields][] = [
    ['Home', 'LAN', { wpa3_support: true, wpa3_transition: true, pmf_mode: 'optional' }],
    ['Home IoT', 'IoT', { wlan_band: '2g', wlan_bands: ['2g'] }],
    ['Home Guest', 'Guest', { is_guest: true, l2_isolation: true, setting_preference: 'manual' }],
  ];
  for (const [name, network, fields] of wlans) {
    create(site, 'wlanconf', {
      name,
      enabled: true,
      networkconf_id: networkId(site, network),
      security: 'wpapsk',
      wpa_mode: 'wpa2',
      wpa_enc: 'ccmp',
      wpa3_support: false,
      wpa3_transition: false,
      pmf_mode: 'disabled',
      x_passphrase: site.platform.secret(`${site.identity.name} ${name}`),
      ap_group_ids: site.all('apgroups').map(({ _id }) => _id),
      ap_group_mode: 'all',
      usergroup_id: site.all('usergroup')[0]?._id,
      wlan_band: 'both',
      wlan_bands: ['2g', '5g'],
      dtim_ng: 1,
      hide_ssid: false,
      is_guest: false,
      l2_isolation: false,
      setting_preference: 'auto',
      mac_filter_enabled: false,
      mac_filter_policy: 'allow',
      mac_filter_list: [],
      schedule_with_duration: [],
      ...fields,
    });
  }
}

export function addClient(site: Site, client: SampleClient, at: number, uplink: Doc | undefined, known?: Doc): void {
  const { name, mac, ip, network, wireless, reserved } = client;
  const now = nowSeconds();
  const seen = { first_seen: now - 200 * DAY, last_seen: now, last_ip: ip, is_wired: !wireless };
  const user = known ?? site.insert('user', { site_id: site.id, mac, hostname: name, oui: '', ...seen });
  if (reserved && site.gateway) {
    update(site, 'user', user, { name, use_fixedip: true, fixed_ip: ip, network_id: networkId(site, network.name) });
  }
  site.stations.set(mac, {
    user,
    ip,
    vlan: network.vlan ?? 1,
    uplink: textOf(uplink?.mac),
    port: wireless ? undefined : (WIRED_PORTS[name] ?? CROWD_PORT),
    connectedAt: now - 3600 - (at % 1000) * 60,
    load: name === 'nas' ? 400 : 1 + ((at * 37) % 90),
  });
}

/** VLANs, a switch, access points, WLANs and clients. */
export function fillLocal(site: Site, sample: SampleSite): void {
  const { prefix } = sample.networks[0];
  addVlans(site, sample.networks);
  const edgeSwitch = addSwitch(site, prefix);
  const accessPoints = addAccessPoints(site, prefix, edgeSwitch);
  addWlans(site);
  for (const [at, client] of sample.clients.entries()) {
    addClient(site, client, at, client.wireless ? accessPoints[at % 2] : edgeSwitch);
  }
  // Long gone, with the address of a former reservation lingering.
  site.insert('user', {
    site_id: site.id,
    mac: textOf(edgeSwitch.mac).replace(/00:00:..$/, 'ff:00:01'),
    hostname: 'old-tablet',
    oui: '',
    is_wired: false,
    first_seen: nowSeconds() - 400 * DAY,
    last_seen: nowSeconds() - 9 * DAY,
    use_fixedip: false,
    fixed_ip: `${prefix}.90`,
  });
}
