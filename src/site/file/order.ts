// A file's rules are in order. That binds only an allow and a block that meet: other rules may stand as they do.
import { overruledRanks } from '../../analysis/overruling.ts';
import type { StatedOrder } from '../../analysis/placement.ts';
import { conflict, type Kind } from '../kind.ts';
import type { Application } from './application.ts';
import { type Entry, rowKey } from './entries.ts';
import { placeName } from './format.ts';

/** By their place in the file: the rules that the device holds, in its order. */
async function ranked(application: Application, kind: Kind): Promise<Map<number, Entry>> {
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

/** The file's last rule that a later one overrules, and the first of those on the device. */
async function lastOverruled(held: Map<number, Entry>): Promise<[rank: number, rival: number] | undefined> {
  const [{ member } = {}] = held.values();
  if (!member || new Set([...held.values()].map(({ fields }) => fields.action === 'allow')).size < 2) return undefined;
  const ranks = new Map(
    [...held].flatMap(([rank, entry]) => entry.held.rows.map((row) => [rowKey(row), rank] as const)),
  );
  const overruled = await overruledRanks(await member.model(), (rule) => ranks.get(rowKey(rule)));
  const rank = Math.max(...overruled.keys());
  const rival = [...held.keys()].find((other) => overruled.get(rank)?.includes(other));
  return rival === undefined ? undefined : [rank, rival];
}

export async function reorder(application: Application, kind: Kind): Promise<void> {
  const tried = new Set<string>();
  for (;;) {
    const held = await ranked(application, kind);
    const pair = await lastOverruled(held);
    if (!pair) return;
    const [own, rival] = pair.map((rank) => held.get(rank)) as [Entry, Entry];
    const at = placeName(application.objects(kind)[pair[0]]?.path ?? []);
    if (tried.has(pair.join())) throw conflict(`${at}: the device cannot put it ahead of ${rival.called}.`);
    tried.add(pair.join());
    await application.ask(kind, at, { op: 'move', id: own.id, before: rival.id });
  }
}
