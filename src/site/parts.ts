// Which site object a step writes, so that an undo can follow objects from one change to the next.
import type { KindName } from '../model/site-objects.ts';
import { isFields } from '../model/values.ts';
import { sameName } from './kind.ts';

/** An object by its id before and after a write. A new one has no `was`, and a removed one no `now`. */
export interface ObjectEdit {
  kind: KindName;
  was?: string;
  now?: string;
}

/** Why a request counts on rows that it found in place. */
export interface Finding {
  /** What it asked for, where a row may list several things. */
  item?: string;
  /** The rows are those of the very object that it asked for, with these fields and its key. */
  object?: { kind: KindName; id: string; fields: string[] };
}

/** Plain data, stored with each step. */
export interface Part {
  /** Missing for the items of a list, which are undone item by item. */
  object?: ObjectEdit;
  /** The object that was asked for, which this one is, serves or follows. */
  asked?: ObjectEdit;
  /** The names of the networks that the object refers to, before or after. */
  networks: string[];
  /** It is an object of its own that hangs on the one that was asked for. */
  isDependent?: boolean;
  /** The fields that an edit changes of the object that was asked for. */
  changes?: string[];
  /** The object that was asked for gets another subnet or VLAN. */
  renumbers?: boolean;
}

export function networksIn(value: unknown): string[] {
  if (Array.isArray(value)) return [...new Set(value.flatMap(networksIn))];
  if (!isFields(value)) return [];
  const isNetwork = 'id' in value && 'addresses' in value && typeof value.name === 'string';
  return isNetwork ? [value.name as string] : networksIn(Object.values(value));
}

export function editsOf({ object, asked }: Part): ObjectEdit[] {
  return [object, asked].flatMap((edit) => edit ?? []);
}

export function needsNetwork({ networks }: Part, name: string | undefined): boolean {
  return networks.some((one) => sameName(one, name));
}
