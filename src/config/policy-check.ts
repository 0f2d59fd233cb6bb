import { isDeepStrictEqual } from 'node:util';
import { CONNECTION_PREFIX } from '../model/caller.ts';
import type { Inventory } from '../model/config.ts';
import { selectorsOf, selects } from '../model/controller.ts';
import { didYouMean } from '../model/suggest.ts';
import { fitsPattern, fitsResource, type PolicyRule } from './policy.ts';

export interface SettingProblem {
  path: (string | number)[];
  message: string;
}

type Known = Pick<Inventory, 'controllers' | 'tokens' | 'jwt'>;
type Match = PolicyRule['match'];

function unknownSelectors(selectors: readonly string[], { controllers }: Known): string[] {
  return selectors
    .filter((selector) => selector !== '*' && !controllers.some((controller) => selects(selector, controller)))
    .map((selector) => `no controller matches "${selector}".${didYouMean(selector, selectorsOf(controllers))}`);
}

export function selectorProblems(
  path: SettingProblem['path'],
  selectors: readonly string[],
  known: Known,
): SettingProblem[] {
  return unknownSelectors(selectors, known).map((message) => ({ path, message }));
}

function unknownCallers(patterns: readonly string[], { tokens, jwt }: Known): string[] {
  const writers = ['stdio', ...tokens.filter(({ caller }) => caller.role === 'write').map(({ caller }) => caller.name)];
  // Connections are in the store, and a rule about them must not keep the operator from turning OAuth off.
  return patterns
    .filter((pattern) => !pattern.startsWith(CONNECTION_PREFIX))
    .filter((pattern) => !(jwt && pattern.startsWith('jwt:')) && !writers.some((name) => fitsPattern(pattern, name)))
    .map((pattern) => `no caller with the write role is named "${pattern}".${didYouMean(pattern, writers)}`);
}

function contradictions({ resource, action, op, risk, reason }: Match): string[] {
  if (reason && risk === 'ordinary') return ['a step with a "reason" is high-risk, never ordinary.'];
  if (resource && action) return ['a step has a resource or an action, never both. Write two rules.'];
  if (action && op && !op.includes('action')) return ['"action" and this "op" exclude each other.'];
  if (resource && op?.every((kind) => kind === 'action')) return ['"resource" and "op: action" exclude each other.'];
  return [];
}

/** Whether every step that `later` matches is sure to match `earlier`. */
function covers({ match: earlier, effect }: PolicyRule, later: Match, laterEffect: PolicyRule['effect']): boolean {
  // An allow takes only the steps all of whose reasons it names.
  const takesReasons =
    later.reason?.every((one) => earlier.reason?.includes(one)) && (effect !== 'allow' || laterEffect === 'allow');
  if (earlier.reason && !takesReasons) return false;
  const wider = (key: 'caller' | 'controller' | 'resource' | 'action' | 'op'): boolean => {
    const patterns: readonly string[] | undefined = earlier[key];
    if (!patterns || ((key === 'caller' || key === 'controller') && patterns.includes('*'))) return true;
    return later[key]?.every((name) => patterns.some((pattern) => fitsResource(pattern, name))) ?? false;
  };
  return (
    (['caller', 'controller', 'resource', 'action', 'op'] as const).every(wider) &&
    (earlier.risk === undefined || earlier.risk === later.risk) &&
    Object.entries(earlier.fields ?? {}).every(([name, test]) => isDeepStrictEqual(test, later.fields?.[name]))
  );
}

function shadowing({ match, effect }: PolicyRule, earlier: readonly PolicyRule[]): string[] {
  const risks = match.reason ? (['high'] as const) : match.risk ? [match.risk] : (['ordinary', 'high'] as const);
  const first = risks.map((risk) => earlier.findIndex((rule) => covers(rule, { ...match, risk }, effect)));
  if (first.includes(-1)) return [];
  const numbers = [...new Set(first)].map((index) => index + 1).join(' or ');
  return [`rule ${numbers} takes every step first. Move this rule up, or remove it.`];
}

/** The rules that can match nothing: such a rule is a guard that its author wrongly believes in. */
export function checkPolicy(policy: readonly PolicyRule[], known: Known): SettingProblem[] {
  return policy.flatMap(({ match, effect }, index) =>
    [
      ...unknownSelectors(match.controller ?? [], known),
      ...unknownCallers(match.caller ?? [], known),
      ...contradictions(match),
      ...shadowing({ match, effect }, policy.slice(0, index)),
    ].map((problem) => ({ path: ['policy', index, 'match'], message: `this rule can match nothing: ${problem}` })),
  );
}
