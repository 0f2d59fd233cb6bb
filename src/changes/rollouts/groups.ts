// The parts of a rollout that do the same, so that a person reads each effect once and sees the odd ones.
import type { Reason } from '../../model/risks.ts';
import { type Plan, reasonsFor } from '../plan.ts';

export interface NamedPlan {
  name: string;
  plan: Plan;
}

export interface EffectGroup {
  count: number;
  /** Its devices or sites. */
  members: string[];
  /** The words of its first member, whose change is `example`. */
  title: string;
  reasons: Reason[];
  impact: string[];
  example?: string;
}

/** Each site numbers its private networks itself. The last byte and the prefix length are the effect. */
const PRIVATE_NETWORK = /\b(?:10\.\d{1,3}|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d{1,3}(?=\.\d{1,3}\b)/g;

function effectOf({ plan }: NamedPlan): string {
  const own = new Set(Object.keys(plan.devices));
  const words = [plan.title, ...plan.impact].map((line) =>
    line.replaceAll(/[\w-]+/g, (word) => (own.has(word) ? '' : word)).replaceAll(PRIVATE_NETWORK, 'site'),
  );
  return JSON.stringify([plan.verdict.effect, reasonsFor(plan), words]);
}

/** The largest first, then those with a reason that it lacks, and then the rest by size. */
export function byEffect<Part extends NamedPlan>(parts: readonly Part[]): [Part, ...Part[]][] {
  const groups = new Map<string, [Part, ...Part[]]>();
  for (const part of parts) {
    const effect = effectOf(part);
    if (!groups.get(effect)?.push(part)) groups.set(effect, [part]);
  }
  const [usual, ...others] = [...groups.values()].sort((a, b) => b.length - a.length);
  if (!usual) return [];
  const known = reasonsFor(usual[0].plan);
  const isGraver = ([{ plan }]: [Part, ...Part[]]): number =>
    Number(reasonsFor(plan).some((reason) => !known.includes(reason)));
  return [usual, ...others.sort((a, b) => isGraver(b) - isGraver(a))];
}

export function effectGroups(parts: readonly (NamedPlan & { id: string })[]): EffectGroup[] {
  return byEffect(parts).map((members) => {
    const [{ id, plan }] = members;
    return {
      count: members.length,
      members: members.map(({ name }) => name),
      title: plan.title,
      reasons: reasonsFor(plan),
      impact: plan.impact,
      example: id,
    };
  });
}
