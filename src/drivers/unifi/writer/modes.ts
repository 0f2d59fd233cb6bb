// With a "preference" on auto, UniFi acknowledges the fields that it governs and keeps its own values for them.
import type { Fields } from '../../../model/values.ts';
import { invalid } from '../catalogue/coerce.ts';
import { isLocal } from '../api/inventory.ts';
import { isBlank } from '../json.ts';
import type { Edit } from './planning.ts';

const OF_PORT = {
  setting_preference:
    /^(?:(?:egress_rate_limit_kbps|lldpmed|lldpmed_notify|port_keepalive|stormctrl_[bmu]cast)_enabled|autoneg|isolation|stp_port_mode)$/,
};

/** By resource, each preference with the fields that it governs. */
const MODES: Record<string, Record<string, RegExp>> = {
  'network.network': {
    setting_preference:
      /^(?:dhcpd_(?:(?:dns|gateway|ntp|time_offset|wins)_enabled|leasetime|tftp_server|unifi_controller)|dhcp(?:guard|_relay)_enabled|domain_name|igmp_snooping|upnp_lan_enabled)$/,
    ipv6_setting_preference: /^(?:dhcpdv6_(?:dns_auto|leasetime)|ipv6_ra_preferred_lifetime)$/,
    wan_dns_preference: /^wan_dns[12]$/,
  },
  'network.wlan': {
    setting_preference:
      /^(?:(?:bc_filter|fast_roaming|mcastenhance|uapsd)_enabled|bss_transition|dtim_(?:mode|ng)|group_rekey|l2_isolation|proxy_arp)$/,
    minrate_setting_preference: /^minrate_(?:n[ag]_data_rate_kbps|na_enabled)$/,
  },
  'network.port': OF_PORT,
  'network.port_profile': OF_PORT,
  'network.ntp': { setting_preference: /^ntp_server_\d$/ },
  'network.firewall_rule': { setting_preference: /^state_(?:established|related)$/ },
};

/** By resource, the values that UniFi stores and ignores unless their switch is set. */
const SWITCHES: Record<string, [values: RegExp, on: Fields][]> = {
  'network.client': [
    [/^virtual_network_override_id$/, { virtual_network_override_enabled: true }],
    [/^fixed_ap_mac$/, { fixed_ap_enabled: true }],
  ],
  'network.network': [
    [/^dhcpd_dns_\d$/, { dhcpd_dns_enabled: true }],
    [/^dhcpd_ntp_\d$/, { dhcpd_ntp_enabled: true }],
  ],
  'network.port': [
    [/^aggregate_members$/, { op_mode: 'aggregate' }],
    [/^mirror_port_idx$/, { op_mode: 'mirror' }],
  ],
  'network.port_forward': [
    [/^src_firewall_group_id$/, { src_limiting_enabled: true, src_limiting_type: 'firewall_group' }],
  ],
};

/** The switches that put the edit's values in force, unless it names them itself. */
export function switchesFor(resource: string, { named, after }: Edit): Fields {
  // A tunnel keeps its own DNS servers in the same fields.
  if (resource === 'network.network' && !isLocal(after)) return {};
  const given = Object.keys(named).filter((name) => !isBlank(named[name]));
  const due = (SWITCHES[resource] ?? []).filter(([values]) => given.some((name) => values.test(name)));
  return Object.fromEntries(
    due.flatMap(([, on]) => Object.entries(on)).filter(([name, value]) => !(name in named) && after[name] !== value),
  );
}

/** The preferences that must become manual for the edit to be stored. */
export function manualModes(resource: string, { op, named, after, changed }: Edit): Fields {
  const modes = Object.entries(MODES[resource] ?? {}).flatMap(([mode, governs]) => {
    // To clear a field agrees with going back to auto.
    const isSet = (name: string): boolean => named[mode] !== 'auto' || !isBlank(after[name]);
    const field = (op === 'create' ? Object.keys(named) : changed).find((name) => governs.test(name) && isSet(name));
    if (!field || after[mode] === 'manual' || (op === 'update' && after[mode] === undefined)) return [];
    if (named[mode] === 'auto') throw invalid(`with ${mode} "auto", UniFi ignores ${field}. Leave one of them out.`);
    return [[mode, 'manual']];
  });
  return Object.fromEntries(modes) as Fields;
}

/** The fields that the device resets because the edit hands them over to it. */
export function resetByAuto(resource: string, { before, named, changed }: Edit): string[] {
  return Object.entries(MODES[resource] ?? {})
    .filter(([mode]) => changed.includes(mode) && named[mode] === 'auto')
    .flatMap(([, governs]) => Object.keys(before).filter((name) => governs.test(name) && !(name in named)))
    .filter((name) => before[name] === false || !isBlank(before[name]));
}
