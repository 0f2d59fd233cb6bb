import type { PacketModel, PacketRule } from '../model/packets.ts';
import { REAL_PORTS, SELF } from './engine/conditions.ts';
import { isSwitched, layoutOf } from './engine/layout.ts';
import { ruleKey } from './engine/matcher.ts';
import { paced, type Work } from './engine/pace.ts';
import { type Bundle, bundlesOf, type PathEvent } from './engine/packet.ts';
import { deviceIn, traverse } from './engine/traverse.ts';
import { ALL, type Flows, NONE } from './sets/bdd.ts';
import type { Ranges } from './sets/ranges.ts';
import { type FlowSpace, NEW } from './space.ts';

export type Verdict = 'allow' | 'deny' | 'partial' | 'unknown';

/** What one device does with some flows. Each set may depend on unknowns: see `FlowSpace.surely` and `possibly`. */
export interface Reach {
  /** The flows that it delivers to itself or sends on. */
  passed: Flows;
  /** The same, by where they go: `fate.hop` is missing for the device itself, and `fate.fixed` holds what NAT wrote. */
  landings: Bundle[];
  events: PathEvent[];
  /** The passed flows whose destination and port, after NAT, lie in these sets. */
  landingAt(destination: Ranges, port?: Ranges): Flows;
}

export interface Judgement {
  verdict: Verdict;
  allowed: Flows;
  denied: Flows;
  unknown: Flows;
  causes: string[];
}

export function* reaching(space: FlowSpace, model: PacketModel, flows: Flows, name?: string): Work<Reach> {
  const device = deviceIn(space, model, name);
  const landings = yield* traverse(device, bundlesOf(space, flows));
  const within = ({ flows: landed, fate }: Bundle, destination: Ranges, port?: Ranges): Flows =>
    space.and(
      landed,
      space.and(device.matcher.endingAt(fate, destination), port ? device.matcher.within(fate, 'port', port) : ALL),
    );
  return {
    passed: yield* space.uniting(landings.map((landing) => landing.flows)),
    landings,
    events: device.events,
    landingAt: (destination, port) => space.union(landings.map((landing) => within(landing, destination, port))),
  };
}

export function reach(space: FlowSpace, model: PacketModel, flows: Flows): Promise<Reach> {
  return paced(reaching(space, model, flows));
}

/** `partial` means that some of the asked flows surely pass and some surely do not. */
export function judge(space: FlowSpace, asked: Flows, passed: Flows): Judgement {
  const relevant = space.and(asked, passed);
  const allowed = space.surely(relevant);
  const denied = space.minus(asked, space.possibly(relevant));
  const unknown = space.minus(space.minus(asked, allowed), denied);
  const whole = allowed === NONE ? 'deny' : 'allow';
  const verdict = allowed !== NONE && denied !== NONE ? 'partial' : unknown === NONE ? whole : 'unknown';
  return { verdict, allowed, denied, unknown, causes: space.causes(space.and(relevant, unknown)) };
}

/** Flows between hosts of one subnet, which never meet the device. */
export function withinSubnets(space: FlowSpace, model: PacketModel): Flows {
  const { links, taken } = layoutOf(model);
  const pairs = links
    .filter(isSwitched)
    .flatMap(({ subnets }) => subnets.map((subnet) => space.flows({ source: subnet, destination: subnet })));
  return space.minus(space.union(pairs), space.or(space.flows({ destination: taken }), space.flows({ source: taken })));
}

/** The flows that really come to the device: each from an address that lies behind its interface. */
export function plausibleFlows(space: FlowSpace, model: PacketModel): Flows {
  const { links, own } = layoutOf(model);
  const from = (id: string, source: Ranges): Flows => space.flows({ in: space.conditions.interfaces([id]), source });
  const sent = space.union([from(SELF, own), ...links.map(({ id, behind }) => from(id, behind))]);
  return space.minus(sent, withinSubnets(space, model));
}

export function newConnections(space: FlowSpace): Flows {
  return space.flows({ state: NEW, port: REAL_PORTS, sourcePort: REAL_PORTS });
}

/** The rules that let in or translate any of the flows, in their order and each once. */
export function rulesAdmitting(space: FlowSpace, events: readonly PathEvent[], flows: Flows): PacketRule[] {
  const rules = new Map<string, PacketRule>();
  for (const { outcome, rule, stage, flows: taken } of events) {
    if (!rule || stage?.preliminary || (stage?.hook === 'departure' && rule.builtIn)) continue;
    const admits = outcome === 'dnat' || (outcome === 'accept' && !stage?.translates);
    if (admits && !rules.has(ruleKey(rule)) && space.meets(taken, flows)) rules.set(ruleKey(rule), rule);
  }
  return [...rules.values()];
}
