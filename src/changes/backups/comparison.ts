// Two outlines as a diff that people read. A line is built only from what a value shows, never from a secret.
import { diffArrays } from 'diff';
import { type Fields, isFields, REDACTED, revealSecrets, sameValue, Secret, type Value } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { ConfigObject, Outline } from '../../model/writer.ts';
import { redactText } from '../../privacy/secret-text.ts';
import { own } from '../fields.ts';
import { byResource, movedAmong, pair, unknownTo } from './pairing.ts';

/** What differs in one object. */
export interface Hunk {
  /** Such as `user "mallory": added`. */
  heading: string;
  /** Each starts with `-` (as it was), `+` (as it is) or `!` (a remark). */
  lines: string[];
}

export interface Difference {
  /** None if nothing differs, secrets included. */
  hunks: Hunk[];
  /** What was not compared. */
  notes: string[];
}

type Side = Value | undefined;

const MOST_CHANGED_ITEMS = 2_000;

export function linesOf(hunks: readonly Hunk[]): string[] {
  return hunks.flatMap(({ heading, lines }) => [`@@ ${heading}`, ...lines]);
}

/** Redacted whole, since a secret that spans lines is not recognised in any one of them. */
function textOf(value: Side): string {
  if (value instanceof Secret) return value.shown;
  return redactText(typeof value === 'string' ? value : JSON.stringify(value ?? null));
}

function itemsOf(value: Side): string[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value.map(textOf) : textOf(value).split(/\r?\n/);
}

function isHidden(value: Side): boolean {
  return value instanceof Secret && value.shown === REDACTED;
}

function isUnset(value: Side): boolean {
  return sameValue(value, null) || sameValue(value, '');
}

function remark(path: string, title: string, what: string): string {
  const line = `! ${path} of ${title}: ${what}`;
  // After a title such as "Guest password", the last word would be taken for one.
  return redactText(line) === line ? line : `! ${path} of (${title}): ${what}`;
}

/** Whether more lines of a text differ than do once its secrets are hidden. */
function hidesAnEdit(was: Side, is: Side, shown: number): boolean {
  const [before, after] = [was, is].map((value) => revealSecrets(value ?? null));
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  const parts = diffArrays(before.split(/\r?\n/), after.split(/\r?\n/), { maxEditLength: MOST_CHANGED_ITEMS }) ?? [];
  return parts.flatMap(({ added, removed, value }) => (added || removed ? value : [])).length > shown;
}

function valueLines(path: string, title: string, was: Side, is: Side): string[] {
  if (isHidden(was) || isHidden(is)) {
    return [remark(path, title, isUnset(was) ? 'set' : isUnset(is) ? 'removed' : 'changed')];
  }
  const [before, after] = [itemsOf(was), itemsOf(is)];
  const signed = (sign: string, items: string[]): string[] => items.map((item) => `${sign} ${path}: ${item}`);
  const lines = diffArrays(before, after, { maxEditLength: MOST_CHANGED_ITEMS })?.flatMap(({ added, removed, value }) =>
    added || removed ? signed(added ? '+' : '-', value) : [],
  ) ?? [...signed('-', before), ...signed('+', after)];
  if (lines.length === 0) return [remark(path, title, 'changed')];
  return hidesAnEdit(was, is, lines.length) ? [...lines, remark(path, title, 'a hidden part changed too')] : lines;
}

function fieldLines(was: Fields, is: Fields, title: string, lacksSecrets: boolean, prefix = ''): string[] {
  return Object.keys({ ...was, ...is }).flatMap((name) => {
    const [before, after] = [own(was, name), own(is, name)];
    if (sameValue(before, after)) return [];
    const isWithheld = [before, after].every((value) => value === undefined || value instanceof Secret);
    if (lacksSecrets && isWithheld && !(before && after)) return [];
    if (isFields(before) && isFields(after)) return fieldLines(before, after, title, lacksSecrets, `${prefix}${name}.`);
    return valueLines(prefix + name, title, before, after);
  });
}

function wholeObject(sign: string, { fields }: ConfigObject): string[] {
  const filled = Object.entries(fields).filter(([, value]) => !isUnset(value) && !sameValue(value, []));
  const text = filled.map(([name, value]) => `${name}: ${itemsOf(value).join(' | ')}`).join(', ');
  return text ? [`${sign} ${text}`] : [];
}

export function labelOf({ resource, key, title }: ConfigObject): string {
  return `${resource}${key ? ` "${title}"` : ''}`;
}

/** The label of its object. */
export function subjectOf({ heading }: Hunk): string {
  return heading.slice(0, heading.lastIndexOf(': '));
}

function hunk(object: ConfigObject, what: string, lines: string[]): Hunk {
  return { heading: `${labelOf(object)}: ${what}`, lines };
}

function hunksOf(older: readonly ConfigObject[], newer: readonly ConfigObject[], lacksSecrets: boolean): Hunk[] {
  const pairs = pair(older, newer);
  const kept = new Set(pairs.values());
  const moved = movedAmong(older, newer, pairs);
  const placeOf = (index: number): string[] => {
    const next = newer.find((other, at) => at > index && other.ordered);
    return [next ? `! now before "${next.title}"` : '! now last'];
  };
  const present = newer.flatMap((is, index) => {
    const was = pairs.get(is);
    if (!was) return [hunk(is, 'added', [...wholeObject('+', is), ...(is.ordered ? placeOf(index) : [])])];
    const lines = fieldLines(was.fields, is.fields, is.title, lacksSecrets);
    if (was.key !== is.key && was.title !== is.title) lines.unshift(`! in place of "${was.title}"`);
    if (moved.has(is))
      return [hunk(is, lines.length > 0 ? 'changed and moved' : 'moved', [...lines, ...placeOf(index)])];
    return lines.length > 0 ? [hunk(is, 'changed', lines)] : [];
  });
  return [
    ...older.filter((was) => !kept.has(was)).map((was) => hunk(was, 'removed', wholeObject('-', was))),
    ...present,
  ];
}

export function compare(older: Outline, newer: Outline): Difference {
  const [before, after] = [byResource(older.objects), byResource(newer.objects)];
  const unknown = new Set([...unknownTo(older), ...unknownTo(newer)]);
  const lacksSecrets = Boolean(older.lacksSecrets) || Boolean(newer.lacksSecrets);
  const hunks = [...new Set([...after.keys(), ...before.keys()])]
    .filter((resource) => !unknown.has(resource))
    .flatMap((resource) => hunksOf(before.get(resource) ?? [], after.get(resource) ?? [], lacksSecrets));
  const expected = (resource: string): boolean => !newer.outOfScope?.includes(resource);
  const onlyOlder = [...unknownTo(older)].filter((resource) => expected(resource) && !newer.unread.includes(resource));
  const notes = [
    newer.unread.length > 0 && `Not compared, since the newer state lacks them: ${inWords(newer.unread)}.`,
    onlyOlder.length > 0 && `Not compared, since the older state lacks them: ${inWords(onlyOlder)}.`,
    lacksSecrets && 'Secrets are not compared: the account may not read them.',
  ];
  return { hunks, notes: notes.filter((note) => note !== false) };
}
