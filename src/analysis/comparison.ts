// Which new connections one router lets through and another does not, whatever their vendors.
import type { PacketModel, PacketRule } from '../model/packets.ts';
import { translationsOf } from './distinctions.ts';
import { describeFlows, describeTranslation } from './describe.ts';
import { layoutOf, type Link } from './engine/layout.ts';
import { ruleKey } from './engine/matcher.ts';
import { pacedLater, type Work } from './engine/pace.ts';
import type { PathEvent } from './engine/packet.ts';
import { type Reach, reaching } from './reach.ts';
import { swapped } from './renumbering.ts';
import { FAMILIES, UNICAST } from './sets/addresses.ts';
import { type Flows, NONE } from './sets/bdd.ts';
import { intersect, numberRanges, overlaps, type Ranges, sizeOf, subtract, unite } from './sets/ranges.ts';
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
  /** Why it is not sure that they differ. */
  causes: string[];
}

export interface Comparison {
  differences: FlowDifference[];
  /** By side: the networks that have no counterpart, whose flows are not compared. */
  unpaired: [string[], string[]];
  isRenumbered: boolean;
}

type Pair = [Link, Link];

function localLinks(model: PacketModel): Link[] {
  return layoutOf(model).links.filter(({ kind, hosts }) => kind !== 'wan' && overlaps(hosts, UNICAST));
}

function firstSubnet({ subnets }: Link): [start: number, end: number] | undefined {
  return subnets.find(([start]) => typeof start === 'number') as [number, number] | undefined;
}

/** By name; then by subnet; then the one tunnel or the one network that each has left. */
function pairsOf(first: PacketModel, second: PacketModel): Pair[] {
  let [ours, theirs] = [localLinks(first), localLinks(second)];
  const isAlone = (link: Link, among: Link[]): boolean =>
    among.every((other) => other === link || (other.kind === 'vpn') !== (link.kind === 'vpn'));
  const tests: ((a: Link, b: Link) => boolean)[] = [
    (a, b) => a.name.toLowerCase() === b.name.toLowerCase(),
    (a, b) => overlaps(intersect(unite(...a.subnets), UNICAST), unite(...b.subnets)),
    (a, b) => a.kind === b.kind && isAlone(a, ours) && isAlone(b, theirs),
  ];
  const pairs: Pair[] = [];
  for (const fits of tests) {
    for (const a of ours) {
      const b = theirs.find((other) => fits(a, other));
      if (!b) continue;
      pairs.push([a, b]);
      [ours, theirs] = [ours.filter((one) => one !== a), theirs.filter((one) => one !== b)];
    }
  }
  return pairs;
}

/** The second model with the first one's subnets, router addresses and uplink address. */
function aligned(first: PacketModel, second: PacketModel, pairs: readonly Pair[]): PacketModel {
  const [uplink, other] = [first, second].map((model) =>
    layoutOf(model).links.find(({ kind, own }) => kind === 'wan' && overlaps(own, FAMILIES[4])),
  );
  let model = second;
  for (const [ours, { id }] of [...pairs, ...(uplink && other ? [[uplink, other] as Pair] : [])]) {
    const theirs = (): Link => layoutOf(model).links.find((link) => link.id === id) as Link;
    const [own, subnet] = [firstSubnet(ours), firstSubnet(theirs())];
    if (!own || !subnet) continue;
    if (own[0] !== subnet[0] && sizeOf(own) === sizeOf(subnet))
      model = swapped(model, { a: own[0], b: subnet[0], size: sizeOf(own) });
    const [a, b] = [ours, theirs()].map((link) => Number(link.own[0])) as [number, number];
    if (a !== b && (ours.kind === 'wan' || sizeOf(own) === sizeOf(subnet))) model = swapped(model, { a, b, size: 1 });
  }
  return model;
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

function* comparing(models: [PacketModel, PacketModel], pairs: readonly Pair[]): Work<FlowDifference[]> {
  const layouts = models.map(layoutOf) as [ReturnType<typeof layoutOf>, ReturnType<typeof layoutOf>];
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
  const anywhere = (flows: Flows): Flows => space.ignoring(flows, 'in');

  const differences: FlowDifference[] = [];
  for (const both of senders) {
    const asked = ([0, 1] as const).map((side) => space.and(both[side] ?? NONE, sent[side] ?? NONE));
    const shared = space.and(anywhere(asked[0] ?? NONE), anywhere(asked[1] ?? NONE));
    const on = (side: number, flows: Flows): Flows => space.and(flows, asked[side] ?? NONE);
    for (const [side, other] of [
      [0, 1],
      [1, 0],
    ] as const) {
      for (const [target, flows] of outcomes[side] ?? []) {
        yield;
        const [here, there] = [on(side, flows), on(other, outcomes[other]?.get(target) ?? NONE)];
        const [sure, sureThere] = [here, there].map((one) => anywhere(space.surely(one))) as [Flows, Flows];
        const [possible, possibleThere] = [here, there].map((one) => anywhere(space.possibly(one))) as [Flows, Flows];
        const certain = space.minus(sure, possibleThere);
        // What hangs on unknowns on both sides is told once.
        const inDoubtOnBoth = space.and(space.minus(possible, sure), space.minus(possibleThere, sureThere));
        const doubtful = space.minus(
          space.minus(possible, space.or(sureThere, certain)),
          side === 0 ? NONE : inDoubtOnBoth,
        );
        for (const differing of [certain, doubtful].map((one) => space.and(one, shared))) {
          for (const [allowedBy, passed] of byRule(space, reaches[side]?.events ?? [], on(side, differing), true)) {
            for (const [stoppedBy, part] of byRule(
              space,
              reaches[other]?.events ?? [],
              on(other, anywhere(passed)),
              false,
            )) {
              yield;
              const flowsThere = anywhere(part);
              differences.push({
                flows: describeFlows(space, models[0], on(0, flowsThere), MAX_LINES),
                passesOn: side,
                isFromInternet: both === senders.at(-1),
                translatedTo: target || undefined,
                allowedBy,
                stoppedBy,
                causes: [...new Set([here, there].flatMap((one) => space.causes(space.and(one, flowsThere))))],
              });
            }
          }
        }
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
    isRenumbered: other !== second,
  };
}
