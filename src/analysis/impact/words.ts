// A change's flows in sentences that a non-expert can judge.
import { remembered } from '../../model/once.ts';
import { PROTOCOLS } from '../../model/packets.ts';
import { inWords } from '../../model/words.ts';
import { boxesOf } from '../boxes.ts';
import { describeNumbers, describeService, namesOfAddresses, type Vocabulary } from '../describe.ts';
import { ICMP, REAL_PORTS, SELF, WITH_PORTS } from '../engine/conditions.ts';
import { asNamed, type Layout, layoutOf, subnetsOnlyIn } from '../engine/layout.ts';
import type { Bundle } from '../engine/packet.ts';
import { BASIC_SERVICES, udp } from '../services.ts';
import { addressRanges, FAMILIES, formatSpan, PRIVATE, UNICAST } from '../sets/addresses.ts';
import { type Flows, NONE } from '../sets/bdd.ts';
import { covers, holds, intersect, overlaps, type Ranges, sizeOf, subtract, unite } from '../sets/ranges.ts';
import type { Scope } from '../space.ts';
import { type Difference, onUplinks, type Version } from './difference.ts';
import type { Circumstances } from './findings.ts';
import { essential, insideOfForwards } from './lines.ts';

type Box = Required<Scope>;

/** Who, whom, and on what; the last is empty for everything. */
interface Statement {
  from: string[];
  to: string;
  service: string;
}

const BOXES_READ = 24;
const HOSTS_NAMED = 16;
const NAMES_LISTED = 6;
const MOST = 'most ports';
const RARE = 'protocols other than TCP and UDP';
const ANYONE = 'Anyone on the internet';
const CLOSES = 'can no longer reach';
const DEVICE = 'the gateway';
const THE_DEVICE = 'The gateway';
const INTERNET = 'the internet';

/** TCP goes without saying, and so does everything. */
function serviceOf(box: Box): string {
  const { protocol, port } = box;
  const ports = describeNumbers(port).replaceAll(',', ', ').replace('except', 'all ports but');
  if (covers(protocol, [0, 256]) && !ports) return '';
  if (sizeOf(protocol) > 128 && ![PROTOCOLS.tcp, PROTOCOLS.udp].some((one) => holds(protocol, one))) return RARE;
  if (sizeOf(protocol) > 128 || (ports.startsWith('all') && port.length > 6)) return MOST;
  if (covers(ICMP, protocol)) return 'ping';
  if (!ports && covers(protocol, WITH_PORTS)) return MOST;
  if (!ports || !covers(WITH_PORTS, protocol)) return describeService(box).replace('any protocol', 'everything');
  return holds(protocol, PROTOCOLS.tcp) ? ports : `udp ${ports}`;
}

export class Narrator {
  readonly #difference: Difference;
  readonly #circumstances: Circumstances;
  readonly #words: Vocabulary;

  constructor(difference: Difference, circumstances: Circumstances) {
    this.#difference = difference;
    this.#circumstances = circumstances;
    const span: Vocabulary['span'] = (one) => circumstances.names?.get(formatSpan(one)) ?? formatSpan(one);
    this.#words = { device: DEVICE, internet: INTERNET, span };
  }

  #names(addresses: Ranges, layout: Layout): string[] {
    const known = [...(sizeOf(addresses) <= HOSTS_NAMED ? (this.#circumstances.names ?? []) : [])].filter(([address]) =>
      overlaps(addresses, addressRanges([address])),
    );
    let rest = subtract(addresses, addressRanges(known.map(([address]) => address)));
    const own = overlaps(rest, layout.own) && !covers(rest, intersect(UNICAST, FAMILIES[4])) ? [DEVICE] : [];
    if (own.length > 0) rest = subtract(rest, layout.own);
    // Private addresses that are on no local network lie beyond the uplink, like the internet.
    const local = unite(...layout.links.flatMap(({ kind, behind, own: its }) => (kind === 'wan' ? [] : [behind, its])));
    const beyond = subtract(PRIVATE, local);
    const isInternet = sizeOf(intersect(rest, layout.internet)) * 2 > sizeOf(intersect(layout.internet, FAMILIES[4]));
    const isBeyond = sizeOf(intersect(rest, beyond)) > 2 ** 16;
    if (isInternet || isBeyond) rest = subtract(rest, beyond);
    return [
      ...new Set(known.map(([, name]) => name)),
      ...(rest.length > 0 ? namesOfAddresses(rest, [layout], this.#words) : []),
      ...own,
      ...(isBeyond && !isInternet ? ['other private addresses'] : []),
    ];
  }

  #sender({ in: doors, source }: Pick<Box, 'in' | 'source'>, layout: Layout): string[] {
    const { conditions } = this.#difference.space;
    const links = layout.links.filter(({ id }) => covers(doors, conditions.interfaces([id])));
    if (links.length === 0 && covers(doors, conditions.interfaces([SELF]))) return [THE_DEVICE];
    const names = this.#names(source, layout);
    if (names.join() === INTERNET) return [ANYONE];
    return links.length > 0 && links.every(({ kind }) => kind === 'wan') ? [`${inWords(names)} on ${INTERNET}`] : names;
  }

  /** `target` is where NAT sends the flows. Senders that share a statement are named together. */
  #statements(version: Version, flows: Flows, target?: Ranges): Statement[] {
    const { space, now, after } = this.#difference;
    // Where nothing passes any more, the rest was closed already.
    const isShut = ({ in: doors, source, destination }: Box): boolean =>
      version === now &&
      !space.meets(space.and(after.reach.passed, after.real), space.flows({ in: doors, source, destination }));
    const layout = layoutOf(version.model);
    const ignored = target ? (['state', 'out', 'destination'] as const) : (['state', 'out'] as const);
    const boxes = boxesOf(space, space.ignoring(space.possibly(flows), 'sourcePort', ...ignored), BOXES_READ + 1);
    const byPair = new Map<string, { from: string; to: string; boxes: Box[] }>();
    for (const box of boxes.slice(0, BOXES_READ)) {
      const from = this.#sender(box, layout).join();
      const to = inWords(this.#names(target ?? box.destination, layout), NAMES_LISTED);
      remembered(byPair, `${from} ${to}`, () => ({ from, to, boxes: [] })).boxes.push(box);
    }
    const merged = new Map<string, { to: string; service: string; boxes: Box[] }>();
    for (const { from, to, boxes: its } of byPair.values()) {
      const services = new Set(its.map(serviceOf));
      if (services.size > 1 && !services.has(MOST)) services.delete(RARE);
      const isAll =
        services.has('') ||
        (services.size === 2 && services.has(RARE) && its.every(({ port }) => covers(port, REAL_PORTS)));
      const service = isAll
        ? ''
        : services.size > 3 || services.has(MOST)
          ? its.every(isShut)
            ? ''
            : MOST
          : inWords([...services]);
      const side = from.endsWith(INTERNET) || from === THE_DEVICE ? from : '';
      remembered(merged, `${to} ${service} ${side}`, () => ({ to, service, boxes: [] })).boxes.push(...its);
    }
    return [...merged.values()].map(({ to, service, boxes: its }) => {
      const [doors, source] = [unite(...its.map((box) => box.in)), unite(...its.map((box) => box.source))];
      return { from: this.#sender({ in: doors, source }, layout), to, service };
    });
  }

  #sentences(version: Version, flows: Flows, [sure, unsure]: [string, string], target?: Ranges): string[] {
    const { space } = this.#difference;
    if (flows === NONE) return [];
    const shown = essential(space, version, flows);
    const { schedule } = this.#circumstances;
    // What surely ends as it should is certain, however doubtful it was before.
    const { now, after } = this.#difference;
    const passing = space.today(after.reach.passed);
    const sureNow = space.surely(space.today(shown));
    const settled =
      version === now && sureNow === NONE ? space.minus(space.today(shown), space.possibly(passing)) : sureNow;
    const certain = schedule ? space.possibly(space.today(shown)) : settled;
    const likely = [certain, space.today(shown), shown].find((set) => set !== NONE) ?? NONE;
    const isLeftOpen = (): boolean =>
      space.meets(
        space.and(space.ignoring(likely, 'source'), onUplinks(space, after.model)),
        space.and(after.real, space.surely(passing)),
      );
    const outsiders = version === now && isLeftOpen() ? 'Most of the internet' : 'The internet';
    // What may open towards other places must not hide behind what surely does.
    const elsewhere =
      version === after && certain !== NONE
        ? space.minus(
            space.possibly(space.today(shown)),
            space.ignoring(space.possibly(certain), 'in', 'source', 'protocol', 'port', 'sourcePort', 'state', 'out'),
          )
        : NONE;
    const statements = [
      ...this.#statements(version, likely, target).map((one) => ({ ...one, verb: certain === NONE ? unsure : sure })),
      ...(elsewhere === NONE ? [] : this.#statements(version, elsewhere, target)).map((one) => ({
        ...one,
        verb: unsure,
      })),
    ];
    return statements.map(({ from, to, service, verb }) => {
      const start = from[0] === ANYONE && verb === CLOSES ? outsiders : inWords(from, NAMES_LISTED);
      return [start, verb, to, service && `on ${service}`, schedule].filter(Boolean).join(' ');
    });
  }

  /** That a forward also works from inside goes without saying. */
  #forwards(version: Version, flows: Flows, verbs: [string, string], target: Ranges | undefined): string[] {
    const { space } = this.#difference;
    if (!target) return [];
    const outside = space.and(space.and(flows, version.real), onUplinks(space, version.model));
    return this.#sentences(version, outside === NONE ? flows : outside, verbs, asNamed(version.model, target));
  }

  /** What the internet reaches comes first, and forwards that are dialled from inside last. */
  #openings(bundles: readonly Bundle[], among: Flows): string[] {
    const { space, after } = this.#difference;
    const verbs: [string, string] = ['can reach', 'may be able to reach'];
    const forwards = bundles.flatMap(({ flows, fate: { fixed } }) =>
      this.#forwards(after, space.and(flows, among), verbs, fixed.destination),
    );
    const direct = space.union(bundles.flatMap(({ flows, fate }) => (fate.fixed.destination ? [] : flows)));
    const plain = space.minus(space.and(direct, among), insideOfForwards(space, after, [...bundles]));
    const isPublic = space.meets(space.and(among, after.real), onUplinks(space, after.model));
    const others = this.#sentences(after, plain, verbs);
    return isPublic ? [...forwards, ...others] : [...others, ...forwards];
  }

  #closings(flows: Flows): string[] {
    const { space, now } = this.#difference;
    const verbs: [string, string] = this.#circumstances.schedule
      ? ['cannot reach', 'cannot reach']
      : [CLOSES, 'may no longer reach'];
    const forwards = now.reach.landings.filter(({ fate }) => fate.fixed.destination);
    const lines = forwards.flatMap(({ flows: landed, fate: { fixed } }) =>
      this.#forwards(now, space.and(flows, landed), verbs, fixed.destination),
    );
    const ended = forwards.filter(({ flows: landed }) => space.meets(flows, landed));
    const forwarded = space.union([...forwards.map((one) => one.flows), insideOfForwards(space, now, ended)]);
    return [...this.#sentences(now, space.minus(flows, forwarded), verbs), ...lines];
  }

  firstOpening(bundles: readonly Bundle[], among: Flows): string {
    return this.#openings(bundles, among)[0] ?? 'packets with forged sources, or of no open connection, get through';
  }

  firstClosing(flows: Flows): string {
    const { space } = this.#difference;
    return this.#closings(space.ignoring(flows, 'state'))[0] ?? 'some packets are dropped';
  }

  rerouting(flows: Flows): string {
    const [first] = this.#sentences(this.#difference.after, flows, [
      'takes another uplink to',
      'may take another uplink to',
    ]);
    return first ?? 'some traffic takes another uplink';
  }

  #peers(): string[] {
    const { space, after } = this.#difference;
    const { links, own } = layoutOf(after.model);
    const tunnels = space.arriving(links.filter(({ kind }) => kind === 'vpn').map(({ id }) => id));
    const basic = space.union(BASIC_SERVICES.map((scope) => space.flows(scope)));
    const toDevice = space.union(after.reach.landings.flatMap(({ fate, flows }) => (fate.hop ? [] : flows)));
    const added = (this.#circumstances.peers ?? []).filter(({ name }) => name !== undefined);
    return added.map(({ name, addresses }) => {
      const sent = space.and(space.and(tunnels, after.real), space.flows({ source: addressRanges(addresses) }));
      const passed = space.and(sent, space.today(after.reach.passed));
      const places = [
        ...links.flatMap((link) =>
          link.kind === 'lan' || link.kind === 'guest' ? [[link.name, link.hosts, passed] as const] : [],
        ),
        [`${DEVICE} itself`, own, space.minus(space.and(passed, toDevice), basic)] as const,
      ];
      const reached = places.filter(([, destination, flows]) => space.meets(flows, space.flows({ destination })));
      return `The VPN peer ${name} can reach ${inWords(reached.map(([place]) => place)) || 'no local network'}`;
    });
  }

  /** What opens, then what closes. Of a new network that `isContained`, only the internet is worth naming. */
  lines(isContained: boolean): { opens: string[]; closes: string[] } {
    const { space, now, after, opened, closed, newAddresses } = this.#difference;
    const [fresh, gone] = [subnetsOnlyIn(after.model, now.model), subnetsOnlyIn(now.model, after.model)];
    const toDevice = space.union(opened.flatMap(({ flows, fate }) => (fate.hop ? [] : flows)));
    const basic = space.union(BASIC_SERVICES.map((scope) => space.flows(scope)));
    const peers = addressRanges((this.#circumstances.peers ?? []).flatMap(({ addresses }) => addresses));
    const dialled = ({ reach }: Version): Flows =>
      space.union(reach.events.flatMap(({ outcome, flows }) => (outcome === 'dnat' ? flows : [])));
    // To lose or gain one of the device's addresses is no news for those who reach it at another.
    const atOwn = space.flows({ destination: layoutOf(now.model).own });
    const atOtherAddresses = ({ reach }: Version): Flows => {
      const direct = space.union(reach.landings.flatMap(({ fate, flows }) => (fate.hop ? [] : flows)));
      const inside = space.minus(space.and(space.surely(space.today(direct)), atOwn), onUplinks(space, now.model));
      return space.minus(space.and(space.ignoring(inside, 'destination'), atOwn), dialled(now));
    };
    // Only its peers are in a new tunnel, so its other addresses are nobody's.
    const tunnels = layoutOf(after.model).links.filter(
      ({ kind, id }) => kind === 'vpn' && peers.length > 0 && !now.model.interfaces.some((link) => link.id === id),
    );
    const obvious = space.union([
      ...tunnels.flatMap(({ hosts }) => [space.flows({ source: hosts }), space.flows({ destination: hosts })]),
      space.and(isContained ? toDevice : space.and(toDevice, basic), space.flows({ source: fresh })),
      space.flows({ destination: unite(newAddresses, peers) }),
      space.flows({ source: unite(newAddresses, peers) }),
      space.and(toDevice, space.or(now.reach.passed, space.minus(dialled(now), onUplinks(space, now.model)))),
      fresh.length > 0 ? space.arriving([SELF]) : NONE,
      // The device's own rule for an uplink's lease names no destination.
      isContained ? space.and(onUplinks(space, after.model), space.flows({ ...udp(68), destination: fresh })) : NONE,
    ]);
    const news = space.minus(after.real, obvious);
    // What a new forward takes was the device's, and is not lost to it.
    const taken = space.and(
      dialled(after),
      space.union(now.reach.landings.flatMap(({ fate, flows }) => (fate.hop ? [] : flows))),
    );
    const ofFresh = space.flows({ source: fresh });
    const ended = space.union(
      [gone, peers].flatMap((set) => [space.flows({ source: set }), space.flows({ destination: set })]),
    );
    return {
      opens: [
        ...this.#peers(),
        ...this.#openings(
          opened,
          space.and(
            news,
            isContained ? space.and(ofFresh, space.flows({ destination: layoutOf(after.model).internet })) : ofFresh,
          ),
        ),
        ...this.#openings(opened, space.minus(news, ofFresh)),
      ],
      closes: this.#closings(space.minus(closed, space.union([ended, taken, atOtherAddresses(after)]))),
    };
  }
}
