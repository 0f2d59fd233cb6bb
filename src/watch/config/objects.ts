// Says what changed in a configuration in the words of site objects, and in the vendor's where there are none.
import { type Hunk, subjectOf } from '../../changes/backups/comparison.ts';
import { cutText } from '../../model/cut-text.ts';
import { hasCode } from '../../model/errors.ts';
import type { RowId } from '../../model/translators.ts';
import { type Fields, sameValue, type Value } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { ConfigObject } from '../../model/writer.ts';
import { KINDS } from '../../site/kinds/index.ts';
import type { Member } from '../../site/member.ts';
import { idsOf } from '../../site/rows.ts';

export interface SiteObject {
  id: string;
  called: string;
  fields: Fields;
  rows: RowId[];
}

/** By kind. One that could not be read whole has no entry. */
export type SiteObjects = Record<string, SiteObject[]>;

/** One thing that changed, and the rows' differences that it accounts for. */
export interface Edit {
  words: string;
  hunks: Hunk[];
  hosts: string[];
}

/** A hunk, with its object as it was and as it is. */
export interface RowChange {
  hunk: Hunk;
  objects: ConfigObject[];
}

/** By kind: the fields that may name a host. */
const HOST_FIELDS: Record<string, readonly string[]> = {
  reservation: ['name'],
  dns_record: ['name'],
  client_block: ['client'],
  speed_limit: ['client'],
  port: ['device'],
};
const FIELDS_NAMED = 3;
const LONGEST_VALUE = 40;

/** One kind at a time, to go easy on the device. */
export async function readSiteObjects(member: Member): Promise<SiteObjects> {
  const objects: SiteObjects = {};
  for (const kind of KINDS) {
    const listing = await member.list(kind.name).catch((error: unknown) => {
      if (hasCode(error, 'unreachable', 'timeout', 'rate_limited')) throw error;
    });
    if (!listing || listing.partial) continue;
    const ids = idsOf(kind, listing.items);
    objects[kind.name] = listing.items.map(({ value, rows }, index) => ({
      id: ids[index] ?? '',
      called: kind.called(value),
      fields: kind.show(value),
      rows,
    }));
  }
  return objects;
}

function spell(value: Value | undefined): string {
  if (value === undefined || value === null) return 'unset';
  const shown = JSON.parse(JSON.stringify(value)) as Value;
  const text = typeof shown === 'string' ? shown : JSON.stringify(shown).replaceAll('"', '');
  // Cut text could leave half of a host name, which pseudonyms would not recognise.
  return text.length > LONGEST_VALUE ? '…' : text || 'empty';
}

function changedFields(was: Fields, is: Fields): string[] {
  return Object.keys({ ...was, ...is }).flatMap((name) => {
    if (sameValue(was[name], is[name])) return [];
    const [before, after] = [spell(was[name]), spell(is[name])];
    return before === after ? name : `${name} from ${before} to ${after}`;
  });
}

interface ObjectChange {
  words: string;
  sides: SiteObject[];
  hosts: string[];
}

function changesOfKind(kind: string, older: readonly SiteObject[], newer: readonly SiteObject[]): ObjectChange[] {
  const left = new Map(older.map((was) => [was.id, was]));
  const pairs = newer.map((is) => ({ is, was: left.get(is.id) }));
  for (const { is } of pairs) left.delete(is.id);
  // An object whose key changed is still made of the same rows.
  const rowsOf = ({ rows }: SiteObject): string => JSON.stringify(rows);
  const byRows = new Map([...left.values()].filter(({ rows }) => rows[0]?.id).map((was) => [rowsOf(was), was]));
  const isList = KINDS.find(({ name }) => name === kind)?.item !== undefined;
  for (const pair of isList ? [] : pairs) {
    const renamed = pair.was ? undefined : byRows.get(rowsOf(pair.is));
    if (renamed && left.delete(renamed.id)) pair.was = renamed;
  }
  const change = (words: string, ...sides: SiteObject[]): ObjectChange => ({
    words,
    sides,
    hosts: sides
      .flatMap(({ fields }) => (HOST_FIELDS[kind] ?? []).map((name) => fields[name]))
      .filter((name) => typeof name === 'string'),
  });
  return [
    ...[...left.values()].map((was) => change(`removed ${was.called}`, was)),
    ...pairs.flatMap(({ was, is }) => {
      if (!was) return change(`added ${is.called}`, is);
      const fields = changedFields(was.fields, is.fields);
      return fields.length > 0 ? change(`changed ${was.called} (${inWords(fields, FIELDS_NAMED)})`, was, is) : [];
    }),
  ];
}

/** How surely a row is one of the object's: by its id, or else by its resource and the values that they share. */
function likeness({ sides }: ObjectChange, { objects }: RowChange, text: string): number {
  const rows = sides.flatMap((side) => side.rows);
  const hasId = rows.some(({ id }) => id && objects.some(({ key }) => key === id));
  if (!hasId && !rows.some(({ resource }) => objects.some((object) => object.resource === resource))) return 0;
  const values = sides.flatMap(({ fields }) => Object.values(fields).flat());
  const shared = values.filter(
    (value) =>
      (typeof value === 'string' || typeof value === 'number') &&
      value !== '' &&
      text.includes(String(value).toLowerCase()),
  );
  return (hasId ? 1_000 : 0) + shared.length;
}

/** Matching takes time in the product of the two counts. */
const MAX_COMPARISONS = 40_000;
const LONGEST_HEADING = 300;

/** `hostNames` are the vendor's fields that name hosts, by resource. */
export function describeEdits(
  older: SiteObjects,
  newer: SiteObjects,
  rows: readonly RowChange[],
  hostNames: Readonly<Record<string, readonly string[]>>,
): Edit[] {
  const changes = Object.entries(newer).flatMap(([kind, objects]) =>
    older[kind] ? changesOfKind(kind, older[kind], objects) : [],
  );
  const edits = changes.map(({ words, hosts }): Edit => ({ words, hosts, hunks: [] }));
  const candidates = changes.length * rows.length <= MAX_COMPARISONS ? changes : [];
  for (const row of rows) {
    const text = JSON.stringify(row.objects).toLowerCase();
    const scores = candidates.map((change) => likeness(change, row, text));
    const best = Math.max(0, ...scores);
    for (const [index, score] of scores.entries()) if (best > 0 && score === best) edits[index]?.hunks.push(row.hunk);
    if (best > 0) continue;
    const hosts = row.objects
      .flatMap(({ resource, fields }) => (hostNames[resource] ?? []).map((name) => fields[name]))
      .filter((name) => typeof name === 'string');
    const subject = subjectOf(row.hunk);
    edits.push({
      words: cutText(`${row.hunk.heading.slice(subject.length + 2)} ${subject}`, LONGEST_HEADING),
      hunks: [row.hunk],
      hosts,
    });
  }
  return edits;
}
