import { type OpnsenseSimulator, startOpnsense } from './opnsense/index.ts';
import { type RouterosSimulator, startRouteros } from './routeros/index.ts';
import type { Simulator } from './shared/simulator.ts';
import { startUnifi, type UnifiSimulator } from './unifi/index.ts';

export interface DemoDevice {
  name: string;
  description: string;
  tags: string[];
  simulator: Simulator;
}

/**
 * Each simulator has all the wired clients on its own ports. In the home, the UniFi switch hangs on the core switch's
 * last port, and keeps only the printer.
 */
function wireUp(core: RouterosSimulator, wifi: UnifiSimulator): void {
  for (const [mac, { user, port }] of wifi.state.stations) {
    if (port === undefined) continue;
    if (user.hostname === 'printer') {
      const learnt = core.router.table('interface/bridge/host').values;
      for (const host of learnt) if (host['mac-address'] === mac.toUpperCase()) host.interface = 'ether8';
    } else {
      wifi.state.stations.delete(mac);
      wifi.state.discard('user', (known) => known === user);
    }
  }
}

/** By name: how many hours ago it first joined. The demo's past week follows these dates. */
const NEWCOMERS: Record<string, number> = { printer: 101, 'smart-tv': 29 };

function dateNewcomers({ firewall }: OpnsenseSimulator, consoles: readonly UnifiSimulator[]): void {
  const now = Date.now();
  for (const [name, hoursAgo] of Object.entries(NEWCOMERS)) {
    const joinedAt = now - hoursAgo * 3_600_000;
    for (const host of firewall.hosts) if (host.name === name) host.firstSeenAt = joinedAt;
    for (const user of consoles.flatMap(({ state }) => state.all('user')))
      if (user.hostname === name) user.first_seen = Math.floor(joinedAt / 1000);
  }
}

/** A home with one device of each vendor, and an office on UniFi that has a MikroTik lab of its own. */
export async function startDemoNetwork(): Promise<DemoDevice[]> {
  const device = async (
    name: string,
    tag: string,
    description: string,
    starting: Promise<Simulator>,
  ): Promise<DemoDevice> => ({
    name,
    description,
    tags: [tag],
    simulator: await starting,
  });
  const core = startRouteros({ site: 1, role: 'switch', makers: true });
  const wifi = startUnifi({ site: 1, role: 'wifi', makers: true });
  const firewall = startOpnsense({ site: 1, makers: true });
  const office = startUnifi({ site: 2, modules: true, makers: true });
  const devices = await Promise.all([
    device('home-fw', 'home', 'Home firewall', firewall),
    device('home-core', 'home', 'Home core switch', core),
    device('home-wifi', 'home', 'Home access points', wifi),
    device('office-gw', 'office', 'Office gateway, switch, Wi-Fi, cameras and doors', office),
    device('office-lab', 'lab', 'Router of the lab at the office', startRouteros({ site: 3, makers: true })),
  ]);
  wireUp(await core, await wifi);
  dateNewcomers(await firewall, [await wifi, await office]);
  return devices;
}
