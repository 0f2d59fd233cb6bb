import { nowSeconds, omit, pick, textOf, type Doc, type Fields } from '../json.ts';
import { vlanOf, type Site, type Station } from '../state/site.ts';

/** A station that is online, with what it is connected to. */
export interface Connection {
  station: Station;
  network: Doc;
  wlan?: Doc;
}

/** The stations that are online: not blocked, with their network there and, on Wi-Fi, a WLAN to join. */
export function connections(site: Site, stations: Iterable<Station> = site.stations.values()): Connection[] {
  const byVlan = new Map<number, Omit<Connection, 'station'>>();
  for (const network of site.localNetworks()) {
    const wlan = site.all('wlanconf').find((each) => each.networkconf_id === network._id && each.enabled !== false);
    byVlan.set(vlanOf(network), { network, wlan });
  }
  const online: Connection[] = [];
  for (const station of stations) {
    const { network, wlan } = byVlan.get(station.vlan) ?? {};
    if (!network || station.user.blocked) continue;
    if (station.port !== undefined) online.push({ station, network });
    else if (wlan) online.push({ station, network, wlan });
  }
  return online;
}

export function isGuest({ network, wlan }: Connection): boolean {
  return network.purpose === 'guest' || wlan?.is_guest === true;
}

export function isAuthorized(site: Site, connection: Connection): boolean {
  if (!isGuest(connection) || !site.setting('guest_access').portal_enabled) return true;
  return (connection.station.authorizedUntil ?? 0) > nowSeconds();
}

export function displayName(user: Fields): string {
  return textOf(user.name) || textOf(user.hostname) || textOf(user.mac);
}

/** Low-powered devices sit on 2.4 GHz. */
export function radioOf(station: Station): 'ng' | 'na' {
  return station.vlan === 20 ? 'ng' : 'na';
}

function counters({ meters }: Site, { user, load, rate }: Station, prefix = ''): Fields {
  const total = meters.read(textOf(user.mac), { down: load * 90_000_000, up: load * 20_000_000 });
  const now = rate ?? (meters.isQuiet ? { down: 0, up: 0 } : { down: load * 900, up: load * 200 });
  return {
    [`${prefix}tx_bytes`]: total.down,
    [`${prefix}rx_bytes`]: total.up,
    [`${prefix}tx_bytes-r`]: now.down,
    [`${prefix}rx_bytes-r`]: now.up,
  };
}

function wiredLink({ uplink, port }: Station): Fields {
  return {
    sw_mac: uplink,
    sw_port: port,
    sw_depth: 1,
    wired_rate_mbps: 1000,
  };
}

function wirelessLink(station: Station, wlan: Doc): Fields {
  const { uplink, load } = station;
  const weak = radioOf(station) === 'ng';
  return {
    ap_mac: uplink,
    bssid: uplink,
    essid: wlan.name,
    wlanconf_id: wlan._id,
    radio: radioOf(station),
    radio_proto: weak ? 'ng' : 'ax',
    channel: weak ? 6 : 44,
    signal: weak ? -71 : -54,
    rssi: weak ? 25 : 42,
    noise: -96,
    tx_rate: weak ? 72_000 : 866_000,
    rx_rate: weak ? 65_000 : 780_000,
    tx_retries: load * (weak ? 9000 : 1500),
    wifi_tx_attempts: load * 60_000,
  };
}

/** A row of `stat/sta`. */
export function stationRow(site: Site, connection: Connection): Fields {
  const { station, network, wlan } = connection;
  const now = nowSeconds();
  const link = {
    user_id: station.user._id,
    ip: station.ip,
    network: network.name,
    network_id: network._id,
    vlan: station.vlan === 1 ? undefined : station.vlan,
    is_wired: !wlan,
    is_guest: isGuest(connection),
    authorized: isAuthorized(site, connection),
    assoc_time: station.connectedAt,
    last_seen: now,
    uptime: now - station.connectedAt,
    satisfaction: 98,
  };
  const medium = wlan ? wirelessLink(station, wlan) : wiredLink(station);
  return Object.assign({}, station.user, link, medium, counters(site, station, wlan ? '' : 'wired-'));
}

/** A row of v2 `clients/history`. */
export function knownClientRow(user: Doc): Fields {
  return {
    ...omit(user, ['_id']),
    id: user.mac,
    user_id: user._id,
    display_name: displayName(user),
    blocked: user.blocked ?? false,
    type: user.is_wired ? 'WIRED' : 'WIRELESS',
    status: 'offline',
  };
}

/** A row of v2 `clients/active`. */
export function activeClientRow(site: Site, connection: Connection): Fields {
  return {
    ...knownClientRow(connection.station.user),
    ...omit(stationRow(site, connection), ['_id', 'network']),
    network_name: connection.network.name,
    uplink_mac: connection.station.uplink,
    status: 'online',
  };
}

export function leaseRows(site: Site): Fields[] {
  if (!site.gateway) return [];
  return connections(site)
    .filter(({ network }) => network.dhcpd_enabled)
    .map(({ station, network, wlan }) => ({
      ...pick(station.user, ['mac', 'name', 'hostname', 'oui', 'fixed_ip']),
      ip: station.ip,
      client_type: wlan ? 'WIRELESS' : 'WIRED',
      display_name: displayName(station.user),
      network_id: network._id,
      lease_expiration_time: nowSeconds() + Number(network.dhcpd_leasetime ?? 86_400) / 2,
      status: 'online',
      use_fixedip: station.user.use_fixedip ?? false,
    }));
}

/** Rows of `stat/session`: each client's session of the day before, and its present one. */
export function sessionRows(site: Site, stations: Iterable<Station>): Fields[] {
  return connections(site, stations).flatMap((connection) => {
    const { station, wlan } = connection;
    const session = (start: number, duration: number): Fields => ({
      ...pick(station.user, ['mac', 'name', 'hostname']),
      _id: `${station.user._id.slice(-16)}${start.toString(16)}`,
      user_id: station.user._id,
      ip: station.ip,
      is_wired: !wlan,
      is_guest: isGuest(connection),
      ap_mac: wlan ? station.uplink : undefined,
      assoc_time: start,
      duration,
      tx_bytes: station.load * duration * 900,
      rx_bytes: station.load * duration * 200,
    });
    return [
      session(station.connectedAt, nowSeconds() - station.connectedAt),
      session(station.connectedAt - 50_000, 7200),
    ];
  });
}
