import { distance } from 'fastest-levenshtein';

const LONGEST_COMPARED = 100;

/** Without letter case and the marks between words. */
export function plainName(name: string): string {
  return name
    .slice(0, LONGEST_COMPARED)
    .toLowerCase()
    .replaceAll(/[\s_./-]/g, '');
}

/** The candidates that `typed` was most likely meant to be, best first. */
export function closest(typed: string, candidates: Iterable<string>, most = 3): string[] {
  const wanted = plainName(typed);
  const tolerance = Math.max(2, wanted.length / 3);
  return [...candidates]
    .map((candidate) => {
      const known = plainName(candidate);
      const overlaps = Math.min(wanted.length, known.length) > 2 && (known.includes(wanted) || wanted.includes(known));
      const edits = distance(wanted, known);
      // Any two short names are few edits apart, even with nothing in common.
      const isAlike = edits === 0 || edits < Math.max(wanted.length, known.length);
      return { candidate, cost: Math.min(isAlike ? edits : Infinity, overlaps ? tolerance : Infinity) };
    })
    .filter(({ cost }) => cost <= tolerance)
    .sort((a, b) => a.cost - b.cost)
    .slice(0, most)
    .map(({ candidate }) => candidate);
}

/** A sentence to append to an error, with its leading space, or nothing. */
export function didYouMean(typed: string, candidates: Iterable<string>): string {
  const near = closest(typed, candidates);
  return near.length > 0 ? ` Did you mean ${near.join(', ')}?` : '';
}
