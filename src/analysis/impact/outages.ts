// What a change stops that a site cannot do without.
import { PROTOCOLS } from '../../model/packets.ts';
import { isGuest, isUntrusted } from '../../model/untrusted.ts';
import { listAddresses } from '../describe.ts';
import { admitsState, ICMP, SELF, testsOnly } from '../engine/conditions.ts';
import { layoutOf, type Link, subnetsOnlyIn } from '../engine/layout.ts';
import { blocks, Matcher, nameRule } from '../engine/matcher.ts';
import { MANAGEMENT_PORTS, tcp, udp } from '../services.ts';
import { addressRanges, FAMILIES, formatSpan, INTERNET, UNICAST } from '../sets/addresses.ts';
import { type Flows, NONE } from '../sets/bdd.ts';
import {
  covers,
  intersect,
  numberRanges,
  overlaps,
  type Point,
  type Ranges,
  sizeOf,
  spansOf,
  subtract,
  unite,
} from '../sets/ranges.ts';
import { NEW, type Scope } from '../space.ts';
import { type Difference, onUplinks } from './difference.ts';
import type { RuleEdits } from './edits.ts';
import type { Circumstances, FlowFinding } from './findings.ts';
import type { Narrator } from './words.ts';

/** Cutting off more hosts than this, in one change or in many, is an outage. */
export const MAX_CUT_HOSTS = 10;

/** The part of the internet whose loss counts as losing the web. Little of IPv6 is in use. */
const WEB_SHARE = { 4: 1e-2, 6: 1e-4 };
const WEB = tcp(80, 443);
const DNS = udp(53);
const ANSWERS: Scope = { sourcePort: numberRanges([53, 80, 443]) };
/** UDP services that are open to the internet by mistake or for DHCP, never for a tunnel. */
const NO_TUNNEL = numberRanges([53, 67, 68, 69, 123, 137, 138, 161, 1900, 5060, 5351, 5353, 5678, 10_001]);
const TUNNELS: readonly Scope[] = [
  { protocol: numberRanges([PROTOCOLS.udp]), port: subtract([1, 65_536], NO_TUNNEL) },
  { protocol: numberRanges([PROTOCOLS.esp, PROTOCOLS.ah, PROTOCOLS.gre]) },
  tcp(1194, 1723),
];
/** A tunnel that dials out may use any port but those of mail, file sharing and telnet, and needs DNS. */
const NO_TCP_TUNNEL = numberRanges([23, 25, 110, 135, 139, 143, 445, 465, 587]);
const TUNNEL_NEEDS: readonly Scope[] = [
  ...TUNNELS,
  DNS,
  { protocol: numberRanges([PROTOCOLS.tcp]), port: subtract([1, 65_536], NO_TCP_TUNNEL) },
];
const DHCP: Scope = { ...udp(67), source: addressRanges(['0.0.0.0']), destination: addressRanges(['255.255.255.255']) };
const RENEWALS: Scope = { ...udp(67), sourcePort: numberRanges([68]) };
const LEASES: Scope = udp(68, 546);
const NEIGHBOUR_DISCOVERY: Scope = { protocol: ICMP, icmpType: [133, 137], source: addressRanges(['fe80::/10']) };

export interface Outages {
  findings: FlowFinding[];
  /** The few hosts that lose the web, DNS, a tunnel or their way to the device's management. */
  cutHosts: string[];
  /** How much of the internet some hosts lose, where 1 would be an outage. */
  webLoss: number;
  /** It stops something to or from the device itself, or the host that it is managed through. */
  touchesManagement: boolean;
  /** What it stops that the gateway's tunnel may need, in words. */
  tunnelCut?: string;
}

function managementOf({ now }: Pick<Difference, 'now'>): Scope {
  return tcp(...MANAGEMENT_PORTS, now.model.management?.port ?? 22);
}

/** What a space must tell apart for `outages`. */
export function outageScopes(
  ownPort: number | undefined,
  { resolvers = [], vital = [], tunnel }: Circumstances,
): Scope[] {
  const hosts = [...resolvers.map(({ servers }) => servers), ...vital.map(({ host }) => [host])];
  const ends = hosts.map((some) => addressRanges(some)).map((set) => ({ source: set, destination: set }));
  const management = tcp(...MANAGEMENT_PORTS, ownPort ?? 22);
  return [
    WEB,
    DNS,
    ANSWERS,
    DHCP,
    RENEWALS,
    LEASES,
    NEIGHBOUR_DISCOVERY,
    management,
    ...(tunnel ? TUNNEL_NEEDS : TUNNELS),
    ...ends,
  ];
}

function webShare(addresses: Ranges): number {
  const shares = ([4, 6] as const).map((family) => {
    const all = intersect(INTERNET, FAMILIES[family]);
    return sizeOf(intersect(addresses, all)) / sizeOf(all) / WEB_SHARE[family];
  });
  return Math.max(...shares);
}

function eachAddress(hosts: Ranges): string[] {
  const next = (point: Point): Point => (typeof point === 'number' ? point + 1 : point + 1n);
  return spansOf(hosts).flatMap(([start, end]) => {
    const all: string[] = [];
    for (let point = start; point < end; point = next(point)) all.push(formatSpan([point, next(point)]));
    return all;
  });
}

class OutageSearch {
  readonly result: Outages = { findings: [], cutHosts: [], webLoss: 0, touchesManagement: false };
  readonly #difference: Difference;
  readonly #circumstances: Circumstances;
  readonly #narrator: Narrator;
  /** New connections that may stop, and packets of open ones. */
  readonly #closed: Flows;
  readonly #silenced: Flows;

  constructor(difference: Difference, circumstances: Circumstances, narrator: Narrator) {
    const { space, now, after, closed, silenced } = difference;
    const leaving = (circumstances.peers ?? []).flatMap(({ name, addresses }) => (name === undefined ? addresses : []));
    const gone = unite(circumstances.ownsNetworks ? subnetsOnlyIn(now.model, after.model) : [], addressRanges(leaving));
    const left = space.or(space.flows({ source: gone }), space.flows({ destination: gone }));
    const senders = space.ignoring(now.real, 'state');
    this.#difference = difference;
    this.#circumstances = circumstances;
    this.#narrator = narrator;
    this.#closed = space.minus(space.possibly(space.today(closed)), left);
    this.#silenced = space.minus(space.and(space.possibly(space.today(silenced)), senders), left);
  }

  starved(detail: string): void {
    this.result.findings.push({ kind: 'starved', detail });
  }

  #among(flows: Flows, scope: Scope, ids?: string[]): Flows {
    const { space } = this.#difference;
    return space.and(space.and(flows, space.flows(scope)), ids ? space.arriving(ids) : flows);
  }

  #values(flows: Flows, field: 'source' | 'destination'): Ranges {
    return this.#difference.space.valuesOf(flows, field);
  }

  #cut(link: Link, hosts: Ranges, what: string): void {
    if (hosts.length === 0) return;
    if (sizeOf(hosts) > MAX_CUT_HOSTS || covers(hosts, intersect(link.hosts, FAMILIES[4])))
      this.starved(`${overlaps(hosts, link.hosts) ? link.name : listAddresses(hosts)} loses ${what}`);
    else this.result.cutHosts.push(...eachAddress(hosts));
  }

  #web(link: Link): void {
    const { space, now } = this.#difference;
    const { internet } = layoutOf(now.model);
    const out = this.#among(space.or(this.#closed, this.#silenced), { ...WEB, destination: internet }, [link.id]);
    const back = this.#among(this.#silenced, { ...ANSWERS, source: internet, destination: link.hosts });
    for (const [flows, near, far] of [
      [out, 'source', 'destination'],
      [back, 'destination', 'source'],
    ] as const) {
      const share = webShare(this.#values(flows, far));
      if (share >= 1) this.#cut(link, this.#values(flows, near), 'the web');
      else this.result.webLoss = Math.max(this.result.webLoss, share);
    }
  }

  #names(link: Link): void {
    const { space } = this.#difference;
    const handed = (this.#circumstances.resolvers ?? [])
      .filter(({ subnet }) => overlaps(addressRanges([subnet]), unite(...link.subnets)))
      .map(({ servers }) => addressRanges(servers));
    const servers = unite(link.own, ...handed);
    const asks = this.#among(space.or(this.#closed, this.#silenced), { ...DNS, destination: servers }, [link.id]);
    this.#cut(link, this.#values(asks, 'source'), 'DNS');
  }

  /** These come from addresses that no host has, so they are no part of `closed`. */
  #stops(scope: Scope, link: Link): boolean {
    const { space, now, after } = this.#difference;
    const stopped = space.today(space.minus(now.reach.passed, after.reach.passed));
    return this.#among(stopped, { ...scope, state: NEW }, [link.id]) !== NONE;
  }

  #addressing(link: Link): void {
    const renewals = this.#among(this.#closed, { ...RENEWALS, destination: link.own }, [link.id]);
    if (link.kind === 'wan') {
      if (
        this.#stops(LEASES, link) &&
        webShare(this.#values(this.#among(this.#closed, LEASES, [link.id]), 'source')) >= 1
      )
        this.starved(`${link.name} may lose its DHCP lease`);
    } else if (this.#stops(DHCP, link)) this.starved(`${link.name} loses DHCP`);
    else this.#cut(link, this.#values(renewals, 'source'), 'DHCP');
    const hasIpv6 = overlaps(intersect(link.own, UNICAST), FAMILIES[6]);
    if (hasIpv6 && this.#stops(NEIGHBOUR_DISCOVERY, link)) this.starved(`${link.name} loses IPv6 neighbour discovery`);
  }

  /** Between a tunnel and the networks that it is there for. */
  #tunnel(link: Link, trusted: readonly Link[]): void {
    const { space, now, after } = this.#difference;
    const local = unite(...trusted.map(({ hosts }) => hosts));
    const inward = this.#among(this.#closed, { ...WEB, destination: local }, [link.id]);
    const outward = this.#among(this.#closed, { ...WEB, source: local, destination: link.behind });
    if (sizeOf(this.#values(inward, 'destination')) > MAX_CUT_HOSTS)
      this.#cut(link, this.#values(inward, 'source'), 'its way in');
    if (sizeOf(this.#values(outward, 'source')) > MAX_CUT_HOSTS)
      this.#cut(link, this.#values(outward, 'destination'), 'the way to it');
    const [had, has] = [now, after].map(({ reach, real, model }) =>
      this.#among(space.and(reach.passed, real), { destination: layoutOf(model).hosts }, [link.id]),
    );
    if (had !== NONE && has === NONE) this.starved(`${link.name} reaches nothing any more`);
  }

  networks(): void {
    const { now, after } = this.#difference;
    const { links } = layoutOf(now.model);
    const trusted = links.filter((link) => link.kind === 'lan' && !isUntrusted(link));
    for (const link of links.filter((one) => !isGuest(one) && one.own.length > 0)) {
      const kept = layoutOf(after.model).links.find(({ id }) => id === link.id);
      if (!kept || !covers(unite(...kept.subnets), unite(...link.subnets))) {
        if (!this.#circumstances.ownsNetworks) this.starved(`${link.name} goes down, or loses its addresses`);
        continue;
      }
      this.#addressing(link);
      if (link.kind === 'wan') continue;
      this.#web(link);
      this.#names(link);
      if (link.kind === 'vpn') this.#tunnel(link, trusted);
      if (isUntrusted(link)) continue;
      const admins = this.#among(this.#closed, { ...managementOf({ now }), destination: link.own }, [link.id]);
      this.#cut(link, this.#values(admins, 'source'), "its way to the device's management");
    }
  }

  admins(): void {
    const { space, now, after } = this.#difference;
    const { links, own } = layoutOf(now.model);
    const doors = links.filter((link) => link.kind !== 'wan' && !isUntrusted(link)).map(({ id }) => id);
    const [had = [], has = []] = [now, after].map(({ reach, real }) => {
      const sure = space.surely(space.today(space.and(reach.passed, real)));
      const flows = this.#among(sure, { ...managementOf({ now }), destination: own }, doors);
      return subtract(this.#values(flows, 'source'), addressRanges(now.model.management?.sources ?? []));
    });
    if (had.length > 0 && has.length === 0) this.starved("no admin can reach the device's management any more");
  }

  /** The outer packets of tunnels, and the answers that the device itself waits for. */
  uplinks(): void {
    const { space, now, after } = this.#difference;
    const { own } = layoutOf(now.model);
    const toDevice = space.and(onUplinks(space, now.model), space.flows({ destination: own }));
    const direct = space.union(now.reach.landings.flatMap(({ fate, flows }) => (fate.hop ? [] : flows)));
    const outer = space.and(space.and(toDevice, direct), space.union(TUNNELS.map((scope) => space.flows(scope))));
    const stopped = space.possibly(space.and(this.#closed, outer));
    const left = space.ignoring(
      space.possibly(space.and(outer, after.reach.passed)),
      'source',
      'sourcePort',
      'destination',
    );
    if (webShare(this.#values(stopped, 'source')) >= 1 || space.minus(stopped, left) !== NONE)
      this.starved(`a VPN can no longer connect: ${this.#narrator.firstClosing(stopped)}`);
    const answers = this.#among(space.and(this.#silenced, toDevice), ANSWERS);
    if (webShare(this.#values(answers, 'source')) >= 1) this.starved('the device gets no answers from the internet');
  }

  device(): void {
    const { space, renumbered, now } = this.#difference;
    // The device sends from its address on the interface that it sends by.
    const ways = layoutOf(now.model).links.map((link) => space.flows({ source: link.own, destination: link.behind }));
    const own = space.and(this.#among(space.or(this.#closed, this.#silenced), {}, [SELF]), space.union(ways));
    if (own !== NONE) this.result.findings.push({ kind: 'muted', detail: this.#narrator.firstClosing(own) });
    if (space.meets(renumbered, now.real)) this.starved('it changes source NAT, on which answers depend');
  }

  /** A rule that singles out such a host is meant for it; one for a whole network is judged as such. */
  vitalHosts(): void {
    const { space } = this.#difference;
    const stopped = space.or(this.#closed, this.#silenced);
    const { own } = layoutOf(this.#difference.now.model);
    const senders = subtract(this.#values(stopped, 'source'), own);
    const { vital = [] } = this.#circumstances;
    const managed = unite(
      own,
      addressRanges(vital.filter(({ role }) => role === 'gatewarden').map(({ host }) => host)),
    );
    this.result.touchesManagement =
      [senders, this.#values(stopped, 'destination')].some((ends) => overlaps(ends, managed)) ||
      space.meets(stopped, space.arriving([SELF]));
    for (const { host, role } of vital) {
      const address = addressRanges([host]);
      if (!overlaps(senders, address)) continue;
      const network = layoutOf(this.#difference.now.model).links.find(({ behind }) => overlaps(behind, address));
      const isSingledOut =
        network?.kind === 'wan'
          ? webShare(senders) < 1
          : sizeOf(intersect(senders, network?.behind ?? [])) <= MAX_CUT_HOSTS;
      if (isSingledOut || role === 'tunnel') this.result.cutHosts.push(host);
    }
  }

  /** Between the internet and the hosts that carry the gateway's tunnel, whichever end dials. */
  ownTunnel(): void {
    const { vital = [], tunnel } = this.#circumstances;
    if (!tunnel) return;
    const { space, now } = this.#difference;
    const { links, internet } = layoutOf(now.model);
    const hosts =
      tunnel === 'known'
        ? addressRanges(vital.filter(({ role }) => role === 'gatewarden').map(({ host }) => host))
        : unite(...links.flatMap((link) => (link.kind === 'wan' || isGuest(link) ? [] : [link.hosts])));
    const resolvers = addressRanges((this.#circumstances.resolvers ?? []).flatMap(({ servers }) => servers));
    const forwarded = now.reach.landings.flatMap(({ fate, flows }) =>
      overlaps(fate.fixed.destination ?? [], hosts) ? flows : [],
    );
    const inward = space.or(space.union(forwarded), space.flows({ destination: hosts }));
    const needs = space.union(TUNNEL_NEEDS.map((scope) => space.flows(scope)));
    const outer = space.or(
      space.flows({ source: hosts, destination: internet }),
      space.and(inward, onUplinks(space, now.model)),
    );
    const lookUps = space.flows({ ...DNS, source: hosts, destination: unite(layoutOf(now.model).own, resolvers) });
    const cut = space.and(space.or(this.#closed, this.#silenced), space.or(space.and(outer, needs), lookUps));
    if (cut !== NONE) this.result.tunnelCut = this.#narrator.firstClosing(cut);
  }

  replies({ withdrawn }: RuleEdits): void {
    const { space, now, after } = this.#difference;
    const kept = Object.values(after.model.chains).flat();
    const rule = withdrawn.find(
      ({ action, match, builtIn, id }) =>
        action.kind === 'accept' &&
        !builtIn &&
        admitsState(match, 'established') &&
        !admitsState(match, 'new') &&
        testsOnly(match, 'state', 'family') &&
        !kept.some((other) => other.id === id && JSON.stringify(other.match) === JSON.stringify(match)),
    );
    if (rule) return this.starved(`answers to open connections depend on ${nameRule(rule)}`);
    // Packets that only ever passed as answers.
    const opening = space.ignoring(space.possibly(space.and(now.reach.passed, now.real)), 'state');
    const local = unite(
      ...layoutOf(now.model).links.flatMap((link) => (link.kind === 'wan' || isGuest(link) ? [] : [link.hosts])),
    );
    const answers = space.minus(this.#among(this.#silenced, { source: local, destination: local }), opening);
    if ((['source', 'destination'] as const).every((end) => sizeOf(this.#values(answers, end)) > MAX_CUT_HOSTS))
      this.starved('it drops the answers to connections between local networks');
  }

  /** Nothing leaves by an uplink that is down or stands by, so a block for it seems to stop nothing. */
  idleUplinks({ written, withdrawn }: RuleEdits): void {
    const { space, now, after } = this.#difference;
    const { links, routed } = layoutOf(now.model);
    const ipv4 = intersect(INTERNET, FAMILIES[4]);
    const busy = routed.flatMap(({ destinations, hops }) => (webShare(intersect(destinations, ipv4)) >= 1 ? hops : []));
    const idle = links.filter(({ id, kind }) => kind === 'wan' && !busy.some((hop) => hop.interface === id));
    const senders = links.filter((link) => link.kind !== 'wan' && !isGuest(link));
    const sent = space.union(
      senders.map(({ id, hosts }) =>
        this.#among(space.everything, { ...WEB, state: NEW, source: hosts, destination: ipv4 }, [id]),
      ),
    );
    const ways =
      busy.length === 0
        ? sent
        : space.and(sent, space.flows({ out: space.conditions.interfaces(idle.map(({ id }) => id)) }));
    for (const [{ model }, rules] of [
      [after, written.filter(blocks)],
      [now, withdrawn.filter(({ action }) => action.kind === 'accept')],
    ] as const) {
      const matcher = new Matcher(space, model, '');
      for (const rule of rules.filter(({ builtIn, match }) => !builtIn && (busy.length === 0 || match.out))) {
        const met = space.today(space.and(ways, matcher.byFields(rule, { family: 4, fixed: {} })));
        if (webShare(this.#values(met, 'destination')) >= 1 && sizeOf(this.#values(met, 'source')) > MAX_CUT_HOSTS)
          return this.starved(`${nameRule(rule)} decides on the web once an idle uplink is in use`);
      }
    }
  }
}

export function outages(
  difference: Difference,
  edits: RuleEdits,
  circumstances: Circumstances,
  narrator: Narrator,
): Outages {
  const search = new OutageSearch(difference, circumstances, narrator);
  search.networks();
  search.admins();
  search.uplinks();
  search.device();
  search.vitalHosts();
  search.ownTunnel();
  search.replies(edits);
  if (!circumstances.ownsNetworks) search.idleUplinks(edits);
  return { ...search.result, cutHosts: [...new Set(search.result.cutHosts)] };
}
