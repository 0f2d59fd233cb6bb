// Where a device has an allow and a block the other way round than someone wants them, and that decides some flow.
import type { PacketModel, PacketRule } from '../model/packets.ts';
import { blocks, Matcher } from './engine/matcher.ts';
import { pacedLater, type Work } from './engine/pace.ts';
import { newConnections, plausibleFlows } from './reach.ts';
import { FAMILIES } from './sets/addresses.ts';
import type { Flows } from './sets/bdd.ts';
import { FlowSpace } from './space.ts';

type RankOf = (rule: PacketRule) => number | undefined;

function* overruling(model: PacketModel, rankOf: RankOf): Work<Map<number, number[]>> {
  const found = new Map<number, number[]>();
  let flowsOf: ((rule: PacketRule) => Flows) | undefined;
  let space: FlowSpace | undefined;
  for (const chain of Object.values(model.chains)) {
    const ranked = chain.flatMap((rule) => {
      const rank = rankOf(rule);
      return rank === undefined ? [] : { rule, rank };
    });
    for (const [index, { rule, rank }] of ranked.entries()) {
      const suspects = ranked.slice(0, index).filter((one) => one.rank > rank && blocks(one.rule) !== blocks(rule));
      if (suspects.length === 0) continue;
      yield;
      const within = (space ??= yield* FlowSpace.over([model], { foresees: true }));
      flowsOf ??= matching(within, model);
      const [own, of] = [flowsOf(rule), flowsOf];
      const rivals = suspects.filter((one) => within.meets(own, of(one.rule))).map((one) => one.rank);
      if (rivals.length > 0) found.set(rank, [...(found.get(rank) ?? []), ...rivals]);
    }
  }
  return found;
}

function matching(space: FlowSpace, model: PacketModel): (rule: PacketRule) => Flows {
  const known = new Map<PacketRule, Flows>();
  const matcher = new Matcher(space, model, '');
  const real = space.and(newConnections(space), plausibleFlows(space, model));
  return (rule) => {
    const { family } = rule.match;
    const among = space.and(real, space.flows(family ? { source: FAMILIES[family] } : {}));
    const flows = known.get(rule) ?? space.and(among, matcher.byFields(rule, { family: family ?? 4, fixed: {} }));
    known.set(rule, flows);
    return flows;
  };
}

/** By rank: the later ranks that stand ahead of it, and decide some of its flows the other way. */
export function overruledRanks(model: PacketModel, rankOf: RankOf): Promise<Map<number, number[]>> {
  return pacedLater(overruling(model, rankOf));
}
