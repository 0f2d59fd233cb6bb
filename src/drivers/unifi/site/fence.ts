// UniFi's own isolation comes after every allow that a person made, leaves the gateway's login pages open, and lets
// guests send DNS to any address. So an isolated network has blocks of its own.
import { isPrivate, subnetOf } from '../../../model/addresses.ts';
import type { Fields } from '../../../model/values.ts';
import { rangesOf, within } from '../addressing.ts';
import { isLocal, labelOf, zoneKey } from '../api/inventory.ts';
import { idOf, record, text, texts } from '../json.ts';
import { zoneFor } from '../packet-model/policies.ts';
import { isEnabled } from '../packet-model/reading.ts';
import { LAST_PORT } from '../ports.ts';
import { isNamedBy } from '../views/networks.ts';
import { samePair } from '../writer/conduct/policies.ts';
import { type Firewall, isInner, networksIn, zoneWithKey } from './firewall.ts';

/** What the gateway goes on answering: DNS, and over UDP also DHCP, NTP and mDNS. */
const SERVED = { tcp: [53], udp: [53, 67, 123, 547, 5353] };
const PROTOCOLS = ['tcp', 'udp'] as const;
const RFC_1918 = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];
const ANSWERS = ': answers to other networks';
const TITLE = /: (?:no (?:access to|gateway services but) .+|answers to other networks)$/;
const LONGEST_NAME = 128;

function titled(name: string, rest: string): string {
  return `${name}${rest}`.slice(-LONGEST_NAME);
}

/** Its name once its network is called so. One that a person has chosen stays. */
export function retitled(part: Fields, name: string): Fields {
  const rest = TITLE.exec(text(part.name) ?? '')?.[0];
  return rest ? { name: titled(name, rest) } : {};
}

function allBut(ports: readonly number[]): string {
  return [0, ...ports].map((port, index) => `${port + 1}-${(ports[index] ?? LAST_PORT + 1) - 1}`).join();
}

function isShield(rule: Fields, protocol: keyof typeof SERVED): boolean {
  const { port, match_opposite_ports } = record(rule.destination);
  const served = SERVED[protocol];
  return (
    rule.protocol === protocol &&
    (rule.ruleset === 'LAN_LOCAL'
      ? rule.dst_port === allBut(served)
      : match_opposite_ports === true && port === served.join())
  );
}

/** The blocks that isolate a network, and the allow for its answers. */
export function fenceOf(network: Fields, { rules }: Firewall): Fields[] {
  if (network.purpose !== 'guest' && network.network_isolation_enabled !== true) return [];
  return rules.filter((rule) => {
    const isAnswer = rule.connection_state_type === 'RESPOND_ONLY';
    if (rule.predefined || (rule.action !== 'BLOCK' && rule.action !== 'drop' && !isAnswer)) return false;
    const senders = rule.src_networkconf_id ? [rule.src_networkconf_id] : texts(record(rule.source).network_ids);
    if (senders.length !== 1 || !isNamedBy(network, senders[0])) return false;
    return TITLE.test(text(rule.name) ?? '') || PROTOCOLS.some((protocol) => isShield(rule, protocol));
  });
}

export function isShielded(fence: readonly Fields[]): boolean {
  return PROTOCOLS.every((protocol) => fence.some((rule) => isEnabled(rule) && isShield(rule, protocol)));
}

function shields(network: Fields, firewall: Firewall): Fields[] {
  return PROTOCOLS.map((protocol) => {
    const served = SERVED[protocol];
    const name = titled(labelOf(network), `: no gateway services but DNS${protocol === 'udp' ? ', DHCP and NTP' : ''}`);
    if (firewall.zones.length === 0) {
      const match = { src_networkconf_id: idOf(network), dst_port: allBut(served) };
      return { name, ruleset: 'LAN_LOCAL', action: 'drop', protocol, ...match };
    }
    const source = { zone_id: zoneFor(network, firewall.zones)?._id, network_ids: [idOf(network)] };
    const ports = { port: served.join(), match_opposite_ports: true };
    const destination = { zone_id: zoneWithKey(firewall, 'gateway')._id, ...ports };
    return { name, action: 'BLOCK', protocol, source, destination };
  });
}

function mayAdmit({ action, enabled, connection_state_type, source }: Fields, network: Fields): boolean {
  const { matching_target, match_opposite_networks, network_ids } = record(source);
  const namesOthers =
    matching_target === 'NETWORK' && !match_opposite_networks && !texts(network_ids).includes(idOf(network));
  return action === 'ALLOW' && enabled !== false && connection_state_type !== 'RESPOND_ONLY' && !namesOthers;
}

/** One for each zone that a policy opens to it. UniFi's isolation does not cover Vpn, so that counts while it is empty. */
function zoneBlocks(network: Fields, firewall: Firewall, routes: readonly Fields[]): Fields[] {
  const own = zoneFor(network, firewall.zones);
  const isGuest = network.purpose === 'guest';
  const isInhabited = (zone: Fields): boolean =>
    (zoneKey(zone) === 'vpn' && !isGuest) || networksIn(zone, firewall).some((other) => idOf(other) !== idOf(network));
  // It is not known whether isolation covers the private subnets behind other routers.
  const routed = routes
    .filter(isEnabled)
    .flatMap((route) => text(route['static-route_network']) ?? [])
    .filter((subnet) => !isGuest && !subnet.includes(':') && isPrivate(subnet));
  const targets: [title: string, destination: Fields][] = firewall.zones
    .filter((zone) => isInner(zone) && isInhabited(zone))
    .map((zone) => [labelOf(zone), { zone_id: zone._id }]);
  if (routed.length > 0)
    targets.push(['routed subnets', { zone_id: zoneWithKey(firewall, 'external')._id, ips: routed }]);
  return targets.flatMap(([title, destination]) => {
    const block = {
      name: titled(labelOf(network), `: no access to ${title}`),
      action: 'BLOCK',
      connection_state_type: 'CUSTOM',
      connection_states: ['NEW', 'INVALID'],
      source: { zone_id: own?._id, network_ids: [idOf(network)] },
      destination,
    };
    const isIsolatedAnyway = destination.zone_id === own?._id && !isGuest;
    const opens = (policy: Fields): boolean =>
      samePair(policy, block) && mayAdmit(policy, network) && !(policy.predefined && isIsolatedAnyway);
    return firewall.rules.some(opens) ? [block] : [];
  });
}

/** UniFi's isolation also drops replies, so that no other network of its zone could use a camera in it. */
function answers(network: Fields, { zones }: Firewall): Fields {
  const zone_id = zoneFor(network, zones)?._id;
  return {
    name: titled(labelOf(network), ANSWERS),
    action: 'ALLOW',
    connection_state_type: 'RESPOND_ONLY',
    source: { zone_id, network_ids: [idOf(network)] },
    destination: { zone_id },
  };
}

/** By blocks of addresses, so that they hold for later networks too and keep none from being removed. */
function legacyBlocks(network: Fields, { networks }: Firewall, routes: readonly Fields[]): Fields[] {
  const others = networks.filter((other) => idOf(other) !== idOf(network));
  const further = [
    ...others
      .filter((other) => isLocal(other) || other.purpose === 'remote-user-vpn')
      .map(({ ip_subnet }) => ip_subnet),
    ...routes.map((route) => route['static-route_network']).filter((subnet) => isPrivate(text(subnet) ?? '')),
  ].filter((subnet) => rangesOf(subnet)[0]?.family === 4 && !within(RFC_1918.flatMap(rangesOf), rangesOf(subnet)));
  return [...RFC_1918, ...texts(further.map((subnet) => subnet ?? '')).map(subnetOf)].map((dst_address) => ({
    name: titled(labelOf(network), `: no access to ${dst_address}`),
    ruleset: network.purpose === 'guest' ? 'GUEST_IN' : 'LAN_IN',
    action: 'drop',
    src_networkconf_id: idOf(network),
    dst_address,
    state_new: true,
    state_invalid: true,
  }));
}

export function isSamePart(a: Fields, b: Fields): boolean {
  const [one, other] = [a, b].map(({ name }) => TITLE.exec(text(name) ?? '')?.[0]);
  return one === other;
}

/** The rules that its fence lacks or has in another form. Exceptions, routes and later networks call for none. */
export function gapsIn(fence: readonly Fields[], network: Fields, firewall: Firewall): Fields[] {
  const isGeneral = ({ predefined, source, destination }: Fields): boolean =>
    predefined === true || [source, destination].every((side) => record(side).matching_target === 'ANY');
  const networks = firewall.networks.slice(0, firewall.networks.indexOf(network) + 1);
  const bare = { ...firewall, networks, rules: firewall.rules.filter(isGeneral) };
  const shielding = shields(network, firewall);
  return fenceFor(network, bare, []).filter((wanted) => {
    const protocol = PROTOCOLS[shielding.findIndex(({ name }) => name === wanted.name)];
    return !fence.some((part) => (protocol ? isShield(part, protocol) : isSamePart(part, wanted)));
  });
}

/** The rules that an isolated network needs, given as its row will be. */
export function fenceFor(network: Fields, firewall: Firewall, routes: readonly Fields[]): Fields[] {
  const hasZones = firewall.zones.length > 0;
  const blocks = (hasZones ? zoneBlocks : legacyBlocks)(network, firewall, routes);
  if (network.purpose === 'guest') return blocks;
  return [...shields(network, firewall), ...blocks, ...(hasZones ? [answers(network, firewall)] : [])];
}
