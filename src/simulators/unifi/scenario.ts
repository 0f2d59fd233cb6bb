import type { Scenario } from '../shared/scenario.ts';
import { nowSeconds } from './json.ts';
import { addClient } from './sample/local.ts';
import { logEvent } from './state/log.ts';
import { type Site, type Station, vlanOf } from './state/site.ts';
import { create } from './state/writes.ts';

export function scenarioOf(site: Site, dropConnections: () => void): Scenario {
  const { meters, platform } = site;
  const stationOf = (mac: string): Station => {
    const station = site.stations.get(mac);
    if (!station) throw new Error(`The simulator has no client ${mac}.`);
    return station;
  };
  const power = (isOn: boolean): void => {
    platform.isDown = !isOn;
    dropConnections();
    if (!isOn) return;
    platform.bootedAt = Date.now();
    meters.reset();
    for (const device of site.all('device')) site.status(device).bootedAt = nowSeconds();
    for (const station of site.stations.values()) station.connectedAt = nowSeconds();
  };
  return {
    quiet: () => void (meters.isQuiet = true),
    transfer(mac, bytes) {
      const network = site.localNetworks().find((known) => vlanOf(known) === stationOf(mac).vlan);
      meters.add([mac, network?._id, 'wan'], bytes);
    },
    stream: (mac, rate) => void (stationOf(mac).rate = rate),
    join(client) {
      const edge = site.findBy('device', 'type', client.wireless ? 'uap' : 'usw');
      const known = site.findBy('user', 'mac', client.mac);
      addClient(site, { ...client, reserved: client.reserved && !known }, 0, edge, known);
      const station = Object.assign(stationOf(client.mac), { connectedAt: nowSeconds() });
      if (!known) station.user.first_seen = nowSeconds();
      meters.reset(client.mac);
      logEvent(site, 'CLIENT_CONNECTED', { CLIENT: station.user, DEVICE: edge });
    },
    leave(mac) {
      const { user, uplink, port } = stationOf(mac);
      const last_uplink_name = site.findBy('device', 'mac', uplink)?.name;
      Object.assign(user, {
        last_seen: nowSeconds(),
        last_uplink_mac: uplink,
        last_uplink_name,
        last_uplink_remote_port: port,
      });
      site.stations.delete(mac);
      logEvent(site, 'CLIENT_DISCONNECTED', { CLIENT: user });
    },
    uplink({ up, lossPercent = up ? 0 : 100, latencyMs = 11 }) {
      Object.assign(site.wan, { availability: 100 - lossPercent, latencyMs });
    },
    power,
    reboot(version) {
      platform.version = version ?? platform.version;
      power(true);
    },
    async editByHand(by, { name, address }) {
      create(site, 'static-dns', { key: name, record_type: 'A', value: address, enabled: true });
      site.finishProvisioning();
      logEvent(site, 'ADMIN_CONFIG_CREATED', { ADMIN: by, OBJECT: name });
    },
  };
}
