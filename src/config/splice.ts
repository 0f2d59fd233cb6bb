// Changes one value by splicing the text. Printing the parsed document again would lose the author's layout.
import { isDeepStrictEqual } from 'node:util';
import {
  Document,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Pair,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { isFields } from '../model/values.ts';
import type { Entry } from './controllers.ts';
import { ConfigDocument } from './document.ts';
import { ConfigError } from './errors.ts';
import { setIn } from './variables.ts';

export interface Edit {
  keys: readonly string[];
  value: unknown;
}

interface Splice {
  from: number;
  to: number;
  text: string;
}

/** The keys down to a controller's or token's own are written one a line; what is under those, in braces. */
const BLOCK_DEPTH = 3;

function render(value: unknown, blockLevels: number, indent = 2): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Collection(_key, node, ancestors) {
      node.flow = !isMap(node) || ancestors.filter(isMap).length >= blockLevels;
    },
    Scalar(key, node) {
      // Bare, a colon or comma could end the value where it is spliced in.
      if (key !== 'key' && typeof node.value === 'string' && /[\n,[\]{}]|^sha256:/i.test(node.value))
        node.type = 'QUOTE_DOUBLE';
    },
  });
  const text = document.toString({ indent, lineWidth: 0, doubleQuotedAsJSON: true });
  return text.trimEnd();
}

function startOf(node: unknown): number {
  return isNode(node) ? (node.range?.[0] ?? 0) : 0;
}

/** Where its last word ends, before any comment. */
function endOf(node: unknown, text: string): number {
  if (isPair(node)) return Math.max(endOf(node.key, text), endOf(node.value, text));
  if (isCollection(node) && !node.flow) return endOf(node.items.at(-1), text);
  return text.slice(0, isNode(node) ? node.range?.[1] : 0).trimEnd().length;
}

function columnOf(node: unknown, text: string): number {
  return startOf(node) - (text.slice(0, startOf(node)).lastIndexOf('\n') + 1);
}

function linesAt(lines: string, column: number): string {
  return `\n${lines}`.replaceAll('\n', `\n${' '.repeat(column)}`);
}

/** The end of the line at `offset`, and of the comments below it that are indented beyond `column`. */
function endOfBlock(text: string, offset: number, column: number): number {
  const rest = new RegExp(String.raw`[^\r\n]*(?:\r?\n {${column + 1},}#[^\r\n]*)*`, 'y');
  rest.lastIndex = offset;
  return offset + (rest.exec(text)?.[0].length ?? 0);
}

function indentStep(root: YAMLMap, text: string): number {
  const nested = root.items.map(({ value }) => value).find((value) => isMap(value) && !value.flow);
  return nested ? columnOf(nested, text) - columnOf(root, text) : 2;
}

function addKey(text: string, map: YAMLMap, added: Entry, depth: number, indent: number): Splice {
  const last = map.items.at(-1);
  if (map.flow) {
    const at = last ? endOf(last, text) : startOf(map) + 1;
    return { from: at, to: at, text: `${last ? ',' : ''} ${render(added, 0).slice(1, -1).trim()}` };
  }
  const column = columnOf(map.items[0]?.key, text);
  const at = endOfBlock(text, endOf(last, text), column);
  const spaced = depth < BLOCK_DEPTH - 1 && /\n\s*\n/.test(text.slice(startOf(map), at));
  const lines = linesAt(render(added, Math.max(1, BLOCK_DEPTH - depth), indent), column);
  return { from: at, to: at, text: `${spaced ? '\n' : ''}${lines}` };
}

/** A list that only grows keeps its items as they are written, with their comments. */
function replaceItems(text: string, list: YAMLSeq, items: readonly unknown[]): Splice {
  const grows = isDeepStrictEqual(list.toJSON(), items.slice(0, list.items.length));
  const added = items.slice(grows ? list.items.length : 0).map((item) => render(item, 0));
  const end = endOf(list.items.at(-1), text);
  if (list.flow && grows) return { from: end, to: end, text: added.map((item) => `, ${item}`).join('') };
  if (list.flow) return { from: startOf(list), to: endOf(list, text), text: render(items, 0) };
  const column = columnOf(list, text);
  const lines = added.map((item) => linesAt(`- ${item}`, column)).join('');
  const at = endOfBlock(text, end, column);
  return grows ? { from: at, to: at, text: lines } : { from: startOf(list), to: end, text: lines.trimStart() };
}

function replaceValue(text: string, map: YAMLMap, pair: Pair, value: unknown, depth: number, indent: number): Splice {
  if (isSeq(pair.value) && pair.value.items.length > 0 && Array.isArray(value))
    return replaceItems(text, pair.value, value);
  const afterColon = text.indexOf(':', endOf(pair.key, text)) + 1;
  const to = Math.max(afterColon, endOf(pair, text));
  if (isMap(pair.value) && !pair.value.flow) {
    const lines = linesAt(render(value, 1, indent), columnOf(pair.value, text));
    return { from: startOf(pair.value), to, text: lines.trimStart() };
  }
  if (map.flow || !isFields(value) || depth >= BLOCK_DEPTH - 1) {
    return to > afterColon
      ? { from: startOf(pair.value), to, text: render(value, 0) }
      : { from: to, to, text: ` ${render(value, 0)}` };
  }
  const column = columnOf(pair.key, text);
  const end = endOfBlock(text, to, column);
  const lines = linesAt(render(value, BLOCK_DEPTH - depth - 1, indent), column + indent);
  return { from: afterColon, to: end, text: text.slice(to, end) + lines };
}

/** One splice for each place, however many of the edits lead there, the deepest first. */
function splicesFor(text: string, root: unknown, edits: readonly Edit[], wanted: Entry): Splice[] {
  if (!isMap(root)) {
    const separator = text === '' || text.endsWith('\n') ? '' : '\n';
    return [{ from: text.length, to: text.length, text: `${separator}${render(wanted, BLOCK_DEPTH)}\n` }];
  }
  if (root.items.length === 0)
    return [{ from: startOf(root), to: endOf(root, text), text: render(wanted, BLOCK_DEPTH) }];
  const indent = indentStep(root, text);
  const within = (map: YAMLMap, values: Entry, paths: (readonly string[])[], depth: number): Splice[] => {
    const pairs = new Map(map.items.map((pair) => [isScalar(pair.key) && String(pair.key.value), pair]));
    const byKey = new Map<string, (readonly string[])[]>();
    for (const [key = '', ...deeper] of paths) {
      if (!byKey.has(key)) byKey.set(key, []);
      byKey.get(key)?.push(deeper);
    }
    const changed = [...byKey].flatMap(([key, deeper]) => {
      const pair = pairs.get(key);
      if (!pair) return [];
      return isMap(pair.value) && pair.value.items.length > 0 && deeper.every((path) => path.length > 0)
        ? within(pair.value, values[key] as Entry, deeper, depth + 1)
        : replaceValue(text, map, pair, values[key], depth, indent);
    });
    const added = [...byKey.keys()].filter((key) => !pairs.has(key)).map((key) => [key, values[key]] as const);
    return added.length === 0 ? changed : [...changed, addKey(text, map, Object.fromEntries(added), depth, indent)];
  };
  return within(
    root,
    wanted,
    edits.map(({ keys }) => keys),
    0,
  );
}

/** The text with these values set. It is read back, and refused unless they are all that changed. */
export function spliced(path: string, text: string, ...edits: readonly Edit[]): string {
  const before = new ConfigDocument(path, text);
  // Through JSON, so that places which share an anchor no longer share an object.
  const plain = (data: unknown): Entry => JSON.parse(JSON.stringify(data ?? {})) as Entry;
  const wanted = plain(before.data);
  for (const { keys, value } of edits) setIn(wanted, keys, value);

  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const splices = splicesFor(text, before.yaml.contents, edits, wanted).sort((a, b) => a.from - b.from);
  const pieces = splices.map(
    (splice, index) => text.slice(splices[index - 1]?.to ?? 0, splice.from) + splice.text.replaceAll(/\r?\n/g, newline),
  );
  const result = pieces.join('') + text.slice(splices.at(-1)?.to ?? 0);
  try {
    if (isDeepStrictEqual(plain(new ConfigDocument(path, result).data), plain(wanted))) return result;
  } catch {
    // Refused below, like any other surprise.
  }
  throw new ConfigError(
    `${before.locate(edits[0]?.keys ?? [])}: it cannot be edited without changing more, as when entries share an anchor.`,
  );
}

/** Edits as their user would make them by hand. */
export function describeEdits(edits: readonly Edit[]): string {
  const entry: Entry = {};
  for (const { keys, value } of edits) setIn(entry, keys, value);
  return render(entry, BLOCK_DEPTH);
}
