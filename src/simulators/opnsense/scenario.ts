import type { Scenario } from '../shared/scenario.ts';
import { contains } from './addresses.ts';
import { HOST_OVERRIDES, INTERFACES, VLANS } from './config.ts';
import type { Firewall, Host } from './machine/firewall.ts';
import { addressesOf } from './machine/network.ts';
import { insert } from './model/rows.ts';

export function scenarioOf(firewall: Firewall): Scenario {
  const { meters, switches } = firewall;
  const wan = (): string => firewall.active.find(INTERFACES, 'wan')?.if ?? '';
  const withParent = (device: string): (string | undefined)[] => [
    device,
    firewall.active.rows(VLANS).find(({ vlanif }) => vlanif === device)?.if,
  ];
  const hostOf = (mac: string): Host => {
    const host = firewall.hosts.find((known) => known.mac === mac);
    if (!host) throw new Error(`The simulator has no client ${mac}.`);
    return host;
  };
  return {
    quiet: () => void (meters.isQuiet = true),
    transfer(mac, { down, up }) {
      meters.add(withParent(wan()), { down, up });
      meters.add(withParent(hostOf(mac).device), { down: up, up: down });
    },
    stream: (mac, rate) => void (hostOf(mac).rate = rate),
    join({ name, mac, ip }) {
      const device = addressesOf(firewall.active).find(({ cidr }) => contains(cidr, ip))?.device ?? 'vtnet0';
      const leasedBy = firewall.hosts[0]?.leasedBy ?? 'dnsmasq';
      const known = firewall.hosts.find((host) => host.mac === mac);
      const firstSeenAt = known?.firstSeenAt ?? Date.now();
      firewall.hosts = [
        ...firewall.hosts.filter((host) => host !== known),
        { name, mac, ip, device, leasedBy, firstSeenAt },
      ];
      if (leasedBy === 'dnsmasq')
        firewall.log('dnsmasq', 'dnsmasq-dhcp', `DHCPACK(${device}) ${ip} ${mac} ${name}`, 'Informational');
    },
    leave: (mac) => void (hostOf(mac).leftAt = Date.now()),
    uplink({ up, lossPercent = up ? 0 : 100, latencyMs = up ? 8 : 0 }) {
      firewall.unplugged[up ? 'delete' : 'add'](wan());
      Object.assign(switches, { wanLoss: lossPercent, wanDelayMs: latencyMs });
    },
    power(isOn) {
      if (isOn) return firewall.boot();
      firewall.isDown = true;
      firewall.onDown();
    },
    reboot(version) {
      if (version) Object.assign(firewall.firmware, { version, available: undefined });
      firewall.onDown();
      firewall.boot();
    },
    async editByHand(by, { name, address }) {
      const [hostname = '', ...domain] = name.split('.');
      const config = firewall.stored.copy();
      insert(config, HOST_OVERRIDES, { hostname, domain: domain.join('.'), server: address });
      firewall.save(config, `${by}@192.0.2.10`, '/api/unbound/settings/add_host_override/ made changes');
      firewall.activate((key) => key === HOST_OVERRIDES);
    },
  };
}
