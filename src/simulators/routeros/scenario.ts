import type { Scenario } from '../shared/scenario.ts';
import { drive, runScript } from './commands/console.ts';
import { boot, powerOff } from './device/power.ts';
import type { Router } from './device/router.ts';
import type { Row, Table } from './device/table.ts';
import type { RouterosOptions } from './options.ts';
import { addBridgeHost, addClients } from './states/clients.ts';
import { radiosOf } from './states/factory.ts';
import { administrator } from './states/setup.ts';
import { portsFor } from './states/switch.ts';

const WAN_PORT = 'ether1';

export function scenarioOf(router: Router, { role }: RouterosOptions): Scenario {
  const { meters, board } = router;
  const connections = (): Table => router.table('ip/firewall/connection');
  const registrations = router.radios === 'none' ? [] : [`${radiosOf(router).path}/registration-table`];
  const rowsOf = (path: string, mac: string): Row[] =>
    router.table(path).rows.filter(({ values }) => values['mac-address'] === mac.toUpperCase());
  const connectionsOf = (mac: string): Row[] => {
    const ip = rowsOf('ip/arp', mac)[0]?.values.address;
    return connections().rows.filter(({ values }) => values['src-address']?.split(':')[0] === ip);
  };
  const forget = (mac: string, ...others: string[]): void => {
    for (const row of connectionsOf(mac)) connections().delete(row);
    for (const path of ['ip/arp', 'interface/bridge/host', ...registrations, ...others])
      for (const row of rowsOf(path, mac)) router.table(path).delete(row);
    meters.reset(mac.toUpperCase());
    router.changed();
  };
  const setRate = (row: Row, down: number, up: number): void =>
    void Object.assign(row.values, { 'repl-rate': String(down * 8), 'orig-rate': String(up * 8) });
  const power = (isOn: boolean): void => (isOn ? boot(router) : powerOff(router));
  return {
    quiet() {
      meters.isQuiet = true;
      for (const row of connections().rows) setRate(row, 0, 0);
      router.changed();
    },
    transfer(mac, { down, up }) {
      const local = rowsOf('ip/arp', mac)[0]?.values.interface;
      const parent = router.table('interface/vlan').withKeyOf({ name: local ?? '' })?.values.interface;
      meters.add([WAN_PORT, mac.toUpperCase()], { down, up });
      meters.add([local, parent, rowsOf('interface/bridge/host', mac)[0]?.values.interface], { down: up, up: down });
      router.changed();
    },
    stream(mac, { down, up }) {
      for (const row of connectionsOf(mac)) setRate(row, down, up);
    },
    join(client) {
      const [lease] = rowsOf('ip/dhcp-server/lease', client.mac);
      forget(client.mac);
      if (role === 'switch') return addBridgeHost(router, client, portsFor(client)[0] ?? WAN_PORT);
      addClients(router, [client], '0.0.0.0', !lease);
      for (const row of registrations.flatMap((path) => rowsOf(path, client.mac))) row.since = router.clock.now();
      if (meters.isQuiet) for (const row of connectionsOf(client.mac)) setRate(row, 0, 0);
      router.log('dhcp,info', `assigned ${client.ip} for ${client.mac.toUpperCase()} ${client.name}`);
    },
    leave: (mac) => forget(mac),
    uplink({ up, lossPercent = up ? 0 : 100, latencyMs = up ? 8 : 0 }) {
      board.unplugged[up ? 'delete' : 'add'](WAN_PORT);
      Object.assign(router.line, { lossPercent, latencyMs });
      router.changed();
    },
    power,
    reboot(version) {
      board.pendingVersion = version;
      power(false);
      power(true);
    },
    async editByHand(by, { name, address }) {
      const job = { ...administrator(router, () => {}), user: by };
      const outcome = await drive(router, runScript(job, `/ip dns static add name="${name}" address=${address}`));
      if (outcome === 'failed') throw new Error(`The simulator refused the record ${name}.`);
    },
  };
}
