// A file's rules are in order. That binds only an allow and a block that meet: other rules may stand as they do.
import { overruledRanks } from '../../analysis/overruling.ts';
import type { StatedOrder } from '../../analysis/placement.ts';
import type { Kind } from '../kind.ts';
import type { Application } from './application.ts';
import { type Entry, rowKey } from './entries.ts';
import { placeName } from './format.ts';

/** By their place in the file: the rules that the device holds, in its order. */
export async function ranked(application: Application, kind: Kind): Promise<Map<number, Entry>> {
  const ranks = application.ranks(kind);
  const held = [...(await application.byKey(kind))].filter(([key]) => ranks.has(key));
  return new Map(held.map(([key, entry]) => [ranks.get(key) ?? 0, entry]));
}

/** For the placer: where the file wants the rule of this rank. */
export async function orderFor(
  application: Application,
  kind: Kind,
  rank: number,
  allows: boolean,
): Promise<StatedOrder> {
  const opposed = [...(await ranked(application, kind))].filter(
    ([, { fields }]) => (fields.action === 'allow') !== allows,
  );
  return {
    ahead: opposed.flatMap(([other, { held }]) => (other < rank ? held.rows : [])),
    behind: opposed.flatMap(([other, { held }]) => (other > rank ? held.rows : [])),
  };
}

/** Pairs of ranks: a rule, and a later one that overrules it. The file's last rules come first, then the device's first. */
async function overruledPairs(held: Map<number, Entry>): Promise<[rank: number, rival: number][]> {
  const [{ member } = {}] = held.values();
  if (!member || new Set([...held.values()].map(({ fields }) => fields.action === 'allow')).size < 2) return [];
  const ranks = new Map(
    [...held].flatMap(([rank, entry]) => entry.held.rows.map((row) => [rowKey(row), rank] as const)),
  );
  const overruled = await overruledRanks(await member.model(), (rule) => ranks.get(rowKey(rule)));
  return [...overruled]
    .toSorted(([a], [b]) => b - a)
    .flatMap(([rank, rivals]) =>
      [...held.keys()].filter((one) => rivals.includes(one)).map((rival): [number, number] => [rank, rival]),
    );
}

export async function reorder(application: Application, kind: Kind): Promise<void> {
  const placeOf = (rank: number): string => placeName(application.objects(kind)[rank]?.path ?? []);
  const tried = new Set<string>();
  for (;;) {
    const held = await ranked(application, kind);
    const pairs = await overruledPairs(held);
    const next = pairs.find((pair) => !tried.has(pair.join()));
    if (!next) {
      for (const [rank, rival] of pairs)
        application.lack(
          `the order of ${placeOf(rank)}`,
          `the device cannot put it ahead of ${held.get(rival)?.called}.`,
        );
      return;
    }
    tried.add(next.join());
    const [id, before] = next.map((rank) => held.get(rank)?.id);
    await application.ask(kind, placeOf(next[0]), { op: 'move', id, before });
  }
}
