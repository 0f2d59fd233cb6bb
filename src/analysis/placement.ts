// The one rule placer. A block goes before any allow that it meets; an allow stays behind a narrower block.
import type { Party, Placement, RuleIntent, StandingRule } from '../model/flows.ts';
import type { PacketModel, PacketRule } from '../model/packets.ts';
import { servicesOf } from './access/question.ts';
import { ESTABLISHED, REAL_PORTS, SELF } from './engine/conditions.ts';
import { membersOf } from './engine/groups.ts';
import { layingOut, layoutOf, type Link } from './engine/layout.ts';
import { blocks, Matcher, ruleKey } from './engine/matcher.ts';
import { pacedLater, type Work } from './engine/pace.ts';
import { addressRanges, FAMILIES, INTERNET, UNICAST } from './sets/addresses.ts';
import { type Flows, NONE } from './sets/bdd.ts';
import { intersect, overlaps, type Ranges, subtract, unite } from './sets/ranges.ts';
import { FlowSpace, NEW, type Scope } from './space.ts';

/** Addresses, with the interface that they lie behind. */
interface Side {
  id: string;
  addresses: Ranges;
}

const RULES_PER_PAUSE = 64;

/** In a tunnel, also the addresses that peers are yet to get, whose rules come before them. */
function sendersAt({ kind, behind, subnets, own }: Link): Ranges {
  return kind === 'vpn' ? unite(behind, subtract(unite(...subnets), own)) : behind;
}

/** A family that an interface has no addresses in yet stands for any, so that rules for it are placed too. */
function sidesOf(model: PacketModel): Side[] {
  const { links, own } = layoutOf(model);
  const orAny = (addresses: Ranges, any: Ranges): Ranges =>
    unite(
      addresses,
      ...Object.values(FAMILIES).map((family) => (overlaps(addresses, family) ? [] : intersect(any, family))),
    );
  return [
    { id: SELF, addresses: orAny(intersect(own, UNICAST), UNICAST) },
    ...links.map((link) => ({
      id: link.id,
      addresses: orAny(sendersAt(link), link.kind === 'wan' ? INTERNET : UNICAST),
    })),
  ];
}

/** A block is placed as if it held for all that lies behind a network or an uplink, as on some vendors it does. */
function sidesOfParty(party: Party, model: PacketModel, action: RuleIntent['action']): Side[] {
  const sides = sidesOf(model);
  const uplinks = model.interfaces.filter(({ kind }) => kind === 'wan').map(({ id }) => id);
  if (party.kind === 'any') return sides;
  if (party.kind === 'device') return sides.filter(({ id }) => id === SELF);
  if (party.kind === 'internet') {
    const near = unite(...layoutOf(model).links.flatMap(({ subnets }) => subnets));
    const far = ({ id, addresses }: Side): Side => ({ id, addresses: subtract(intersect(addresses, INTERNET), near) });
    return sides.filter(({ id }) => uplinks.includes(id)).map((side) => (action === 'allow' ? far(side) : side));
  }
  if (party.kind === 'network') {
    const link = layoutOf(model).links.find(({ id }) => id === party.network.id);
    const routed = link?.kind === 'lan' && action === 'allow' ? subtract(link.behind, unite(...link.subnets)) : [];
    return sides.flatMap(({ id, addresses }) =>
      id === link?.id ? { id, addresses: subtract(addresses, routed) } : [],
    );
  }
  if (party.kind !== 'group' && party.kind !== 'addresses') return [];
  const { known: addresses, unread } =
    party.kind === 'group' ? membersOf(model, party.name) : { known: addressRanges(party.addresses) };
  if (unread !== undefined || addresses.length === 0) return sides;
  const { links, own } = layoutOf(model);
  const known = new Map([[SELF, own], ...links.map((link) => [link.id, sendersAt(link)] as const)]);
  const unplaced = subtract(addresses, unite(...known.values()));
  return sides.map(({ id }) => ({ id, addresses: unite(intersect(addresses, known.get(id) ?? []), unplaced) }));
}

function between(space: FlowSpace, senders: readonly Side[], receivers: readonly Side[]): Flows {
  const { conditions } = space;
  const from = senders.map(({ id, addresses }) => space.flows({ in: conditions.interfaces([id]), source: addresses }));
  const to = receivers.map(({ id, addresses }) =>
    space.flows({ out: conditions.interfaces([id]), destination: addresses }),
  );
  return space.and(space.union(from), space.union(to));
}

/**
 * Whether a block is someone's exception to an allow: it names a client, lies inside the allow, or picks out some of
 * the hosts or services that the allow covers on one interface. Both are given as the flows that they match.
 */
export function isException(
  space: FlowSpace,
  model: PacketModel,
  rule: PacketRule,
  block: Flows,
  allow: Flows,
): boolean {
  if (rule.blocksClient || rule.match.unknown?.length) return true;
  const [blocked, allowed] = [space.possibly(space.today(block)), space.possibly(space.today(allow))];
  if (space.minus(allowed, blocked) === NONE) return false;
  if (space.minus(blocked, allowed) === NONE) return true;
  const { own, links } = layoutOf(model);
  const sides = [
    own,
    ...links.flatMap(({ behind, hosts }) => {
      const routed = subtract(behind, hosts);
      return [hosts, intersect(routed, INTERNET), subtract(routed, INTERNET)];
    }),
  ];
  return Object.values(FAMILIES).some((family) =>
    space.interfaces.some((id) => {
      const sent = space.and(allowed, space.and(space.arriving([id]), space.flows({ source: family })));
      if (!space.meets(sent, blocked)) return false;
      return sides.some((destination) => {
        const cell = space.and(sent, space.flows({ destination }));
        return space.meets(cell, blocked) && space.minus(cell, blocked) !== NONE;
      });
    }),
  );
}

type Relation = 'precede' | 'follow';

interface Relations {
  /** For each rule that the new one meets, on which side of it the new one must stand. */
  found: Map<string, Relation>;
  /** Whether the order of two of the device's rules decides some flow. */
  areRivals: (a: string, b: string) => boolean;
}

function* relations(model: PacketModel, intent: RuleIntent): Work<Relations> {
  yield* layingOut(model);
  const [from, to] = intent.replies ? [intent.to, intent.from] : [intent.from, intent.to];
  const [senders = [], receivers = []] = [from, to].map((party) => sidesOfParty(party, model, intent.action));
  const everyone = sidesOf(model);
  const services = servicesOf(intent).map(({ port, ...rest }): Scope =>
    intent.replies ? { ...rest, sourcePort: port, port: REAL_PORTS } : { ...rest, port, sourcePort: REAL_PORTS },
  );
  const ends = [...senders, ...receivers, ...everyone].map(({ addresses }) => ({
    source: addresses,
    destination: addresses,
  }));
  const space = yield* FlowSpace.over([model], { scopes: [...services, ...ends], foresees: true });
  const state = space.flows({ state: intent.replies ? ESTABLISHED : NEW, port: REAL_PORTS, sourcePort: REAL_PORTS });
  const real = space.and(state, between(space, everyone, everyone));
  const wanted = space.and(
    space.and(state, between(space, senders, receivers)),
    space.union(services.map((one) => space.flows(one))),
  );
  const matcher = new Matcher(space, model, '');

  const entries = new Map<string, { rule: PacketRule; flows: Flows; families: Flows }>();
  for (const [index, rule] of Object.values(model.chains).flat().entries()) {
    if (index % RULES_PER_PAUSE === 0) yield;
    const { match, action } = rule;
    if (action.kind === 'continue' || action.kind === 'mark' || rule.lastMatch) continue;
    if (match.translated !== undefined && intent.translated && !match.translated) continue;
    const families = space.flows(match.family ? { source: FAMILIES[match.family] } : {});
    const flows = space.and(
      space.and(real, families),
      matcher.byFields(rule, { family: match.family ?? 4, fixed: {} }),
    );
    const known = entries.get(ruleKey(rule)) ?? { rule, flows: NONE, families: NONE };
    entries.set(ruleKey(rule), {
      ...known,
      flows: space.or(known.flows, flows),
      families: space.or(known.families, families),
    });
  }

  const found = new Map<string, Relation>();
  for (const [key, { rule, flows, families }] of entries) {
    if (intent.action === 'allow' && rule.blocksClient) found.set(key, 'follow');
    else if (space.meets(flows, wanted)) {
      yield;
      const own = space.and(wanted, families);
      if (intent.action !== 'allow') {
        // Ahead of a wider block too, so that an exception to that one can later go between them.
        const isWider = !rule.blocksClient && space.minus(own, flows) === NONE && space.minus(flows, own) !== NONE;
        if (!blocks(rule) || isWider) found.set(key, 'precede');
      } else if (blocks(rule)) found.set(key, isException(space, model, rule, flows, own) ? 'follow' : 'precede');
      else if (rule.action.kind !== 'accept') found.set(key, 'precede');
    }
  }
  const areRivals = (...keys: [string, string]): boolean => {
    const [a, b] = keys.map((key) => entries.get(key));
    return a !== undefined && b !== undefined && blocks(a.rule) !== blocks(b.rule) && space.meets(a.flows, b.flows);
  };
  return { found, areRivals };
}

/** An edited rule stays on its side of the rules that it met already, since someone has chosen that order. */
function* keepOrder(model: PacketModel, found: Map<string, Relation>, { intent, rows }: StandingRule): Work<void> {
  const { found: met } = yield* relations(model, intent);
  const own = new Set(rows.map(({ resource, id = '' }) => ruleKey({ resource, id })));
  for (const chain of Object.values(model.chains)) {
    const place = chain.findIndex((rule) => own.has(ruleKey(rule)));
    for (const [index, rule] of place < 0 ? [] : chain.entries()) {
      const key = ruleKey(rule);
      if (!met.has(key) || !found.has(key) || rule.blocksClient) continue;
      if (index > place) found.set(key, 'precede');
      else if (found.get(key) === 'precede') found.delete(key);
    }
  }
}

/** The rows of the rules that someone wants ahead of a rule and behind it, wherever they meet it. */
export type StatedOrder = Record<'ahead' | 'behind', StandingRule['rows']>;

export async function placeRule(
  model: PacketModel,
  intent: RuleIntent,
  former?: StandingRule,
  order?: StatedOrder,
): Promise<Placement> {
  const { found, areRivals } = await pacedLater(relations(model, intent));
  const met = new Set(found.keys());
  if (former && (former.intent.action === 'allow') === (intent.action === 'allow'))
    await pacedLater(keepOrder(model, found, former));
  for (const [side, relation] of [
    ['ahead', 'follow'],
    ['behind', 'precede'],
  ] as const) {
    const keys = order?.[side].map(({ resource, id = '' }) => ruleKey({ resource, id })) ?? [];
    for (const key of keys.filter((one) => met.has(one))) found.set(key, relation);
  }
  return (resource, ids) => {
    const relationOf = (id: string): Relation | undefined => found.get(ruleKey({ resource, id }));
    const place = ids.findIndex((id) => relationOf(id) === 'precede');
    const exceptions = ids.filter((id) => relationOf(id) === 'follow');
    // A block that moves ahead takes its own exceptions along.
    const outranking: string[] = [];
    for (const id of place < 0 ? [] : ids.slice(place + 1).toReversed()) {
      const isNeeded = (later: string): boolean =>
        areRivals(ruleKey({ resource, id }), ruleKey({ resource, id: later }));
      if (relationOf(id) === 'follow' || (!relationOf(id) && outranking.some(isNeeded))) outranking.unshift(id);
    }
    return { before: ids[place], outranking, hasExceptions: exceptions.length > 0 };
  };
}
