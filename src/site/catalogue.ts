// Site objects as resources, for `describe` and `read_resource`.
import type { CatalogueEntry, Description, ResourceQuery, ResourceRows } from '../model/catalogue.ts';
import { GatewayError } from '../model/errors.ts';
import { didYouMean, plainName } from '../model/suggest.ts';
import type { Fields } from '../model/values.ts';
import { WHOLE_SITE } from './file/descriptions.ts';
import type { Kind } from './kind.ts';
import { KINDS } from './kinds/index.ts';
import type { Member } from './member.ts';
import { verbsOf } from './requests.ts';
import { COMMON_FIELDS, idsOf, noSuchObject, rowOf, withId } from './rows.ts';

export interface ObjectRows extends ResourceRows {
  /** By id: what a row has in common with its other parts, on the other devices of its site. */
  across?: Map<unknown, string>;
}

/** Takes `site.rule`, `rule` or `site.rules`. */
export function kindOf(resource: string): Kind {
  const wanted = plainName(resource.replace(/^\s*site\./i, ''));
  const kind = KINDS.find(({ name }) => [name, `${name}s`].map(plainName).includes(wanted));
  if (kind) return kind;
  const names = KINDS.map(({ name }) => `site.${name}`);
  throw new GatewayError(
    'not_found',
    `there is no ${resource}.${didYouMean(resource, names) || ` There are ${names.join(', ')}.`}`,
  );
}

function entryOf(kind: Kind): CatalogueEntry {
  const { name, summary } = kind;
  return { name: `site.${name}`, kind: name === 'settings' ? 'settings' : 'list', summary, verbs: verbsOf(kind) };
}

export const SITE_ENTRIES: readonly CatalogueEntry[] = [
  ...KINDS.map(entryOf),
  ...WHOLE_SITE.map(({ name, kind, summary, verbs }) => ({ name, kind, summary, verbs })),
];

export function describeKind(resource: string): Description {
  const whole = WHOLE_SITE.find(({ name }) => name === resource.trim().toLowerCase());
  if (whole) return whole;
  const kind = kindOf(resource);
  const fields = Object.entries(kind.fields).map(([name, { schema, ...info }]) => ({
    name,
    ...info,
    readOnly: !schema,
  }));
  const key = Object.keys(kind.keyIn(''));
  return {
    ...entryOf(kind),
    fields,
    notes: [...(key.length > 0 ? [`Its key is ${key.join(', ')}.`] : []), ...(kind.notes ?? [])],
  };
}

export async function readObjects({ resource, id }: ResourceQuery, member: Member): Promise<ObjectRows> {
  const kind = kindOf(resource);
  const { items, ...rest } = await member.list(kind.name);
  const meant = id === undefined ? undefined : await withId(kind, id, member);
  if (id !== undefined && !meant) throw await noSuchObject(kind, id, [member]);
  const ids = idsOf(kind, items);
  const across = new Map<unknown, string>();
  const rows = await Promise.all(
    items.map(async (held, index): Promise<Fields[]> => {
      if (meant && held !== meant) return [];
      if (kind.across) across.set(ids[index], kind.across(held.value));
      return [{ id: ids[index] || undefined, ...(await rowOf(kind, held, member)) }];
    }),
  );
  const reasons = [...new Set((meant ? [meant] : items).flatMap(({ readOnly }) => readOnly ?? []))];
  return {
    ...rest,
    items: rows.flat(),
    notes: [...(rest.notes ?? []), ...reasons.map((reason) => `read_only: ${reason}`)],
    knownFields: [...COMMON_FIELDS, ...Object.keys(kind.fields)],
    across,
  };
}
