// What a site file may hold. The command line checks it to name lines, and the gateway because anyone may send one.
import type { KeyPath, Problem } from '../../config/errors.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { messageOf } from '../../model/errors.ts';
import type { KindName } from '../../model/site-objects.ts';
import { didYouMean, plainName } from '../../model/suggest.ts';
import { type Fields, isFields, mapLeaves, type Value } from '../../model/values.ts';
import { parseFields } from '../fields.ts';
import { invalid, type Kind, looseName } from '../kind.ts';
import { KINDS } from '../kinds/index.ts';

export const MAX_OBJECTS = 5000;
/** The `vlan` of a network that has none. */
export const UNTAGGED = 'untagged';

/** The file's key for the objects that it cannot state and that pruning is to pass over. */
export const UNMANAGED = 'unmanaged';

const VARIABLE = /\$(\$?)\{([^{}$]{0,64})\}/g;

/** Each after those that it may name or depend on. */
const ORDER: readonly KindName[] = [
  'network',
  'settings',
  'wifi',
  'port',
  'reservation',
  'dns_record',
  'group',
  'vpn_server',
  'rule',
  'forward',
  'domain_block',
  'client_block',
  'speed_limit',
  'vpn_peer',
  'link',
];
export const FILE_KINDS = KINDS.toSorted((a, b) => ORDER.indexOf(a.name) - ORDER.indexOf(b.name));

/** The fields that tell a kind's entries apart, where those are not the ones that `keyIn` names. */
const KEYS: Partial<Record<KindName, string[]>> = { reservation: ['mac', 'ip'], vpn_peer: ['name'] };

export interface FileObject {
  /** As the file spells it, such as `['rule', 3]`. */
  path: KeyPath;
  /** By the names that `describe` gives. */
  fields: Fields;
  /** What was wrong with it when it was exported. While just that is so, it is left as it is. */
  fault?: string;
}

/** A kind that is listed with no objects is there too, since it can be pruned. */
export type SiteFile = Map<Kind, FileObject[]>;

export function placeName(path: KeyPath): string {
  return path.map((key, depth) => (typeof key === 'number' ? `[${key}]` : `${depth > 0 ? '.' : ''}${key}`)).join('');
}

export function keyNames(kind: Kind): string[] {
  return KEYS[kind.name] ?? Object.keys(kind.keyIn(''));
}

export function neededFields(kind: Kind): string[] {
  return keyNames(kind).filter((name) => kind.fields[name]?.required || name === 'description');
}

/** The same for two spellings of one key that no device is needed to match. */
export function keyOf(kind: Kind, fields: Fields): string {
  const parts = keyNames(kind).map((name) => String((fields[name] as string | undefined) ?? ''));
  return JSON.stringify(kind.name === 'wifi' ? parts : parts.map(looseName));
}

export function kindNamed(typed: string): Kind | undefined {
  return KINDS.find(({ name }) => [name, `${name}s`].map(plainName).includes(plainName(typed)));
}

export function fieldNamed(kind: Kind, typed: string): string | undefined {
  return Object.keys(kind.fields).find((name) => plainName(name) === plainName(typed));
}

export function isUntagged({ vlan }: Fields): boolean {
  return typeof vlan === 'string' && vlan.trim().toLowerCase() === UNTAGGED;
}

/** So that it is read back as it is. */
export function escapeVariables(text: string): string {
  return text.replaceAll(/\$?\$\{[^{}$]{0,64}\}/g, (found) => `$${found}`);
}

/** `undefined` keeps the variables, for a check that knows no site. */
function fill(value: Value, site: Controller | undefined): { value: Value; isOpen: boolean } {
  const variables: Record<string, string> = { ...site?.variables, site: site ? siteOf(site) : '' };
  let isOpen = false;
  const replace = (found: string, escape: string, typed: string): string => {
    const name = typed.trim();
    if (!site) isOpen ||= !escape;
    if (!site || escape) return site ? found.slice(1) : found;
    if (Object.hasOwn(variables, name)) return variables[name] ?? '';
    throw invalid(
      `the site ${variables.site} has no variable ${name}.${didYouMean(name, Object.keys(variables)) || ` Set it under sites.${variables.site}.variables.`}`,
    );
  };
  return {
    value: mapLeaves(value, (leaf) => (typeof leaf === 'string' ? leaf.replaceAll(VARIABLE, replace) : leaf)),
    isOpen,
  };
}

function readField(kind: Kind, name: string, typed: Value, site: Controller | undefined): Value {
  // A secret is taken letter by letter, and one that is to be made is checked when it is.
  if (kind.fields[name]?.secret) {
    if (typeof typed === 'number') return String(typed);
    if (!isFields(typed) || !('generate' in typed)) parseFields(kind, { [name]: typed });
    return typed;
  }
  const { value, isOpen } = fill(typed, site);
  if (isOpen || isUntagged({ [name]: value })) return value;
  const parsed = parseFields(kind, { [name]: value })[name];
  if (typeof parsed === 'boolean') return parsed;
  return typeof value === 'string' ? value.trim() : value;
}

function readObject(kind: Kind, given: unknown, path: KeyPath, problems: Problem[], site?: Controller): FileObject {
  const object: FileObject = { path, fields: {} };
  if (!isFields(given)) {
    problems.push({ path, message: `must be a map of fields, such as { ${Object.keys(kind.fields)[0]}: … }.` });
    return object;
  }
  const known = problems.length;
  for (const [typed, value = null] of Object.entries(given)) {
    const name = fieldNamed(kind, typed);
    try {
      if (typed === 'fault' && typeof value === 'string') object.fault = value;
      else if (!name) parseFields(kind, { [typed]: value });
      else if (name in object.fields) throw invalid(`${name} is given twice.`);
      else object.fields[name] = readField(kind, name, value, site);
    } catch (error) {
      // In `{passphrase: ab,cd}`, YAML makes a key without a value from the rest of a secret.
      const isStray = !name && value === null;
      const message = isStray
        ? 'has an unknown key without a value. Put a space after each colon, and quotes round text with commas.'
        : messageOf(error).replace(`${name}: `, '');
      problems.push({ path: isStray ? path : [...path, typed], message });
    }
  }
  for (const name of problems.length > known ? [] : neededFields(kind)) {
    if (!object.fields[name]) problems.push({ path, message: `give ${name}, by which it is found again.` });
  }
  return object;
}

/** With a `site`, that site's variables are filled in. Keys that start with `x-` are a place for YAML anchors. */
export function readSiteFile(
  data: unknown,
  site?: Controller,
): { file: SiteFile; unmanaged: string[]; problems: Problem[] } {
  const file: SiteFile = new Map();
  const problems: Problem[] = [];
  const names = FILE_KINDS.map(({ name }) => name);
  const lists = Object.entries(isFields(data) ? data : {}).filter(
    ([key]) => !key.startsWith('x-') && key !== UNMANAGED,
  );
  const given = (isFields(data) ? data[UNMANAGED] : undefined) ?? [];
  const unmanaged = [given].flat().filter((one) => typeof one === 'string');
  if (unmanaged.length !== [given].flat().length)
    problems.push({ path: [UNMANAGED], message: 'must be a list of texts. Put each in quotes.' });
  const count = lists.reduce((sum, [, list]) => sum + (Array.isArray(list) ? list.length : 1), 0);
  if (lists.length === 0)
    problems.push({ path: [], message: 'it needs a list for some kind, such as network or rule.' });
  if (count > MAX_OBJECTS)
    return {
      file,
      unmanaged,
      problems: [{ path: [], message: `it has ${count} objects, and the limit is ${MAX_OBJECTS}.` }],
    };

  for (const [typed, list] of lists) {
    const kind = kindNamed(typed);
    const report = (message: string): void => void problems.push({ path: [typed], message });
    if (!kind) report(`unknown kind.${didYouMean(typed, names) || ` There are ${names.join(', ')}.`}`);
    else if (file.has(kind)) report(`${kind.name} is listed twice.`);
    else if (kind.name === 'settings') file.set(kind, [readObject(kind, list ?? {}, [typed], problems, site)]);
    // A heading whose entries are commented out must not prune them all.
    else if (list === null) continue;
    else if (!Array.isArray(list)) report('must be a list. Start each entry with "- ".');
    else {
      const before = problems.length;
      const objects = list.map((one, index) => readObject(kind, one, [typed, index], problems, site));
      file.set(kind, objects);
      const firsts = new Map<string, KeyPath>();
      for (const { path, fields } of problems.length > before ? [] : objects) {
        const first = firsts.get(keyOf(kind, fields));
        if (first) problems.push({ path, message: `it is the same ${kind.name} as ${placeName(first)}.` });
        else firsts.set(keyOf(kind, fields), path);
      }
    }
  }
  return { file, unmanaged, problems };
}
