// Which new connections one router lets through and another does not, whatever their vendors.
import type { PacketModel, PacketRule } from '../model/packets.ts';
import { translationsOf } from './distinctions.ts';
import { describeFlows, describeTranslation } from './describe.ts';
import { type Layout, layoutOf, type Link } from './engine/layout.ts';
import { ruleKey } from './engine/matcher.ts';
import { pacedLater, type Work } from './engine/pace.ts';
import type { PathEvent } from './engine/packet.ts';
import { type Reach, reaching } from './reach.ts';
import { aligned, localLinks, type Pair, pairsOf } from './renumbering.ts';
import { UNICAST } from './sets/addresses.ts';
import { type Flows, NONE } from './sets/bdd.ts';
import { intersect, numberRanges, overlaps, type Ranges, sameRanges, sizeOf, subtract, unite } from './sets/ranges.ts';
import { FlowSpace } from './space.ts';
import { deliverable, fromInternet } from './survey.ts';

const MAX_LINES = 100;

export type Side = 0 | 1;

/** Flows that one pair of rules decides differently. A rule is missing where a default or a route decides. */
export interface FlowDifference {
  /** By the first model's names and addresses, such as `IoT -> LAN: tcp 443`. */
  flows: string[];
  passesOn: Side;
  /** Where NAT sends them there. */
  translatedTo?: string;
  allowedBy?: PacketRule;
  stoppedBy?: PacketRule;
  isFromInternet: boolean;
  /** Why it is not sure that they pass on that side, and that the other stops them. */
  causes: [string[], string[]];
}

export interface Comparison {
  differences: FlowDifference[];
  /** By side: the networks that have no counterpart, whose flows are not compared. */
  unpaired: [string[], string[]];
  /** The networks that have addresses on one side only, such as an IPv6 prefix, whose flows are not compared. */
  partlyPaired: string[];
  isRenumbered: boolean;
}

/** Splits flows by the rule that decided them: the last to stop them, or the first to let them in. */
function byRule(
  space: FlowSpace,
  events: readonly PathEvent[],
  flows: Flows,
  passes: boolean,
): [PacketRule | undefined, Flows][] {
  const decides = ({ outcome, rule, stage }: PathEvent): boolean =>
    passes
      ? rule !== undefined &&
        !stage?.preliminary &&
        stage?.hook !== 'departure' &&
        (outcome === 'dnat' || (outcome === 'accept' && !stage?.translates))
      : outcome === 'drop' || outcome === 'reject';
  const found = new Map<string, [PacketRule | undefined, Flows]>();
  let rest = flows;
  for (const event of events) {
    if (rest === NONE) break;
    if (!event.rule || !decides(event) || !space.meets(event.flows, rest)) continue;
    const share = space.and(rest, space.possibly(event.flows));
    const key = ruleKey(event.rule);
    found.set(key, [event.rule, space.or(found.get(key)?.[1] ?? NONE, share)]);
    rest = space.minus(rest, share);
  }
  return [...found.values(), ...(rest === NONE ? [] : [[undefined, rest] as [undefined, Flows]])];
}

/** What passes, by where NAT sends it. */
function outcomesOf(space: FlowSpace, { landings }: Reach): Map<string, Flows> {
  const outcomes = new Map<string, Flows>();
  const add = (key: string | undefined, flows: Flows): void =>
    void outcomes.set(key ?? '', space.or(outcomes.get(key ?? '') ?? NONE, flows));
  for (const { flows, fate } of landings) {
    const { destination, port } = (fate.translated && fate.fixed) || {};
    // One vendor writes the port that a forward keeps, and another leaves it out.
    const keepsPort = port && sizeOf(port) === 1 ? space.and(flows, space.flows({ port })) : NONE;
    add(describeTranslation({ fate: { ...fate, fixed: { destination } } }), keepsPort);
    add(describeTranslation({ fate: { ...fate, fixed: { destination, port } } }), space.minus(flows, keepsPort));
  }
  return outcomes;
}

/** What one router does with the flows of one sender. */
interface View {
  asked: Flows;
  outcomes: Map<string, Flows>;
  events: readonly PathEvent[];
}

type Found = Omit<FlowDifference, 'flows' | 'passesOn' | 'isFromInternet'> & { flows: Flows };

function* passingOnlyOn(space: FlowSpace, views: [View, View], side: Side): Work<Found[]> {
  const [own, other] = [views[side], views[side === 0 ? 1 : 0]];
  // The two routers have their own ids for the sender's interface.
  const anywhere = (flows: Flows): Flows => space.ignoring(flows, 'in');
  const [sure, possible] = [
    (flows: Flows): Flows => anywhere(space.surely(flows)),
    (flows: Flows): Flows => anywhere(space.possibly(flows)),
  ];
  const shared = space.and(anywhere(own.asked), anywhere(other.asked));
  const forwardedThere = space.union([...other.outcomes].flatMap(([target, flows]) => (target ? flows : [])));
  const found: Found[] = [];
  for (const [target, passed] of own.outcomes) {
    yield;
    const here = space.and(passed, own.asked);
    const there = space.and(other.outcomes.get(target) ?? NONE, other.asked);
    // What the other side forwards, or both leave in doubt, is told once.
    const told = space.or(
      target ? NONE : sure(space.and(forwardedThere, other.asked)),
      side === 0 ? NONE : space.minus(space.and(possible(here), possible(there)), sure(here)),
    );
    const all = space.minus(space.and(shared, possible(here)), space.or(sure(there), told));
    const parts = [sure(here), possible(there)].reduce(
      (sets, by) => sets.flatMap((set) => [space.and(set, by), space.minus(set, by)]),
      [all],
    );
    for (const part of parts) {
      for (const [allowedBy, allowed] of byRule(space, own.events, space.and(part, own.asked), true)) {
        for (const [stoppedBy, stopped] of byRule(
          space,
          other.events,
          space.and(anywhere(allowed), other.asked),
          false,
        )) {
          const flows = anywhere(stopped);
          const causes = [here, there].map((one) => space.causes(space.and(one, flows))) as Found['causes'];
          found.push({ flows, translatedTo: target || undefined, allowedBy, stoppedBy, causes });
        }
      }
    }
  }
  return found;
}

function* comparing(models: [PacketModel, PacketModel], pairs: readonly Pair[]): Work<FlowDifference[]> {
  const layouts = models.map(layoutOf) as [Layout, Layout];
  const common = (of: (side: Side) => Ranges): Ranges => intersect(intersect(of(0), of(1)), UNICAST);
  const hosts = pairs.map((pair) => common((side) => pair[side].hosts));
  const [internet, own] = [common((side) => layouts[side].internet), common((side) => layouts[side].own)];
  const space = yield* FlowSpace.over(models, {
    scopes: [
      ...[...hosts, internet, own].map((addresses) => ({ source: addresses, destination: addresses })),
      ...models.flatMap(translationsOf).flatMap(({ ports }) => (ports ? { port: numberRanges([ports]) } : [])),
    ],
  });
  const sent = models.map((model) => deliverable(space, model));
  const senders = [
    ...pairs.map((pair, index) => {
      const [source = [], destination] = [hosts[index], unite(...hosts, internet, own)];
      const { kind, hosts: near } = pair[0];
      const flows = space.flows({ source, destination: kind === 'vpn' ? destination : subtract(destination, near) });
      return pair.map(({ id }) => space.and(flows, space.arriving([id])));
    }),
    models.map((model) =>
      space.and(fromInternet(space, model), space.flows({ source: internet, destination: unite(...hosts, own) })),
    ),
  ];
  const reaches: Reach[] = [];
  for (const side of [0, 1] as const) {
    const asked = space.and(sent[side] ?? NONE, space.union(senders.map((both) => both[side] ?? NONE)));
    // Each device has unknowns of its own.
    reaches.push(yield* reaching(space, models[side], asked, String(side)));
  }
  const outcomes = reaches.map((reach) => outcomesOf(space, reach));

  const differences: FlowDifference[] = [];
  for (const both of senders) {
    const views = ([0, 1] as const).map((side): View => ({
      asked: space.and(both[side] ?? NONE, sent[side] ?? NONE),
      outcomes: outcomes[side] ?? new Map(),
      events: reaches[side]?.events ?? [],
    })) as [View, View];
    for (const side of [0, 1] as const) {
      for (const { flows, ...rest } of yield* passingOnlyOn(space, views, side)) {
        yield;
        const lines = describeFlows(space, models[0], space.and(flows, views[0].asked), MAX_LINES);
        differences.push({ ...rest, flows: lines, passesOn: side, isFromInternet: both === senders.at(-1) });
      }
    }
  }
  return differences;
}

/** Compares the flows among the networks that both have, the internet and the router itself. */
export async function compareFlows(first: PacketModel, second: PacketModel, signal?: AbortSignal): Promise<Comparison> {
  const named = pairsOf(first, second);
  const other = aligned(first, second, named);
  const pairs = named
    .map(([ours, { id }]): Pair => [ours, layoutOf(other).links.find((link) => link.id === id) as Link])
    .filter(([ours, theirs]) => overlaps(intersect(ours.hosts, UNICAST), theirs.hosts));
  const unpaired = (model: PacketModel, side: Side): string[] =>
    localLinks(model).flatMap(({ id, name }) => (pairs.some((pair) => pair[side].id === id) ? [] : name));
  return {
    differences: await pacedLater(comparing([first, other], pairs), signal),
    unpaired: [unpaired(first, 0), unpaired(second, 1)],
    partlyPaired: pairs.flatMap((pair) => {
      const [ours = [], theirs = []] = pair.map(({ subnets }) => intersect(unite(...subnets), UNICAST));
      return sameRanges(ours, theirs) ? [] : pair[0].name;
    }),
    isRenumbered: other !== second,
  };
}
