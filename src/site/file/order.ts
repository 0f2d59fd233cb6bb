// A file's rules are in order. That binds only an allow and a block that meet: other rules may stand as they do.
import { rivalsOf, type StatedOrder } from '../../analysis/placement.ts';
import type { Rule } from '../../model/site-objects.ts';
import type { Entry } from './entries.ts';

/** A rule that the device holds, with its place in the file. */
export interface Ranked {
  entry: Entry;
  rank: number;
}

function ruleOf({ entry }: Ranked): Rule {
  return entry.held.value as Rule;
}

function opposes(allows: boolean, other: Ranked): boolean {
  return allows !== (ruleOf(other).action === 'allow');
}

/** For the placer: where the file wants the rule of this rank. */
export function orderFor(rank: number, allows: boolean, held: readonly Ranked[]): StatedOrder {
  const rows = (isOnSide: (other: number) => boolean): StatedOrder['ahead'] =>
    held.filter((one) => isOnSide(one.rank) && opposes(allows, one)).flatMap(({ entry }) => entry.held.rows);
  return { ahead: rows((other) => other < rank), behind: rows((other) => other > rank) };
}

/** The first rule that overrules this one, though the file has it later. `held` are in the device's order. */
export async function overruling(own: Ranked, held: readonly Ranked[]): Promise<Ranked | undefined> {
  const rule = ruleOf(own);
  const suspects = held
    .slice(0, held.indexOf(own))
    .filter((other) => other.rank > own.rank && ruleOf(other).enabled && opposes(rule.action === 'allow', other));
  if (suspects.length === 0 || !rule.enabled) return undefined;
  const isRival = await rivalsOf(await own.entry.member.model(), rule);
  return suspects.find(({ entry }) => entry.held.rows.some(isRival));
}
