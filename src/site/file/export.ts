// A site as a file, with a list of all that its devices hold and a file cannot express.
import { Document, isScalar, isSeq, visit } from 'yaml';
import { readPackets } from '../../fleet/packet-readings.ts';
import { GatewayError, hasCode } from '../../model/errors.ts';
import type { PacketModel } from '../../model/packets.ts';
import type { KindName } from '../../model/site-objects.ts';
import type { RowId } from '../../model/translators.ts';
import type { Fields } from '../../model/values.ts';
import type { Outline } from '../../model/writer.ts';
import { redactText } from '../../privacy/secret-text.ts';
import { kindOf } from '../catalogue.ts';
import type { Kind } from '../kind.ts';
import type { Member } from '../member.ts';
import { type Entry, entriesOf, holdersOf, isStated, isUnmanaged, labelOf, rowKey, whyLacking } from './entries.ts';
import { escapeVariables, FILE_KINDS, keyOf, UNMANAGED } from './format.ts';

/** A longer list gets a line for each item, which suits a diff. */
const LONGEST_INLINE_LIST = 8;
const VENDOR_RULES = 'the rules and defaults that the device has by itself';
export const FROM_INSIDE = 'whether a forward also works from inside: a new one does';
/** What no object of a kind tells. */
const UNSTATED: Partial<Record<KindName, string>> = {
  forward: FROM_INSIDE,
  wifi: 'Wi-Fi passphrases: new ones are made, unless you give passphrase',
  vpn_server: 'VPN keys: new ones are made, so each peer needs a new config',
  link: 'the keys of links: new ones are made',
};

export interface Owner {
  called: string;
  /** Where the file has it: its kind and key. */
  key?: string;
  /** Its line in `unexpressed`. */
  unexpressed?: string;
}

/** Plain data, which is kept so that it outlasts the devices. */
export interface SiteExport {
  objects: Partial<Record<KindName, Fields[]>>;
  /** What the file cannot express, in words. */
  unexpressed: string[];
  /** The rules and forwards among that, as pruning knows them. */
  unmanaged?: string[];
  /** The router's, if the site has one. */
  model?: PacketModel;
  /** By `rowKey`: the object that a row of the router belongs to. */
  owners: Record<string, Owner>;
  /** By what an object is called: its line in `unexpressed`. */
  remarks: Record<string, string>;
  /** The line in `unexpressed` for the rules that the router makes by itself. */
  vendorRules?: string;
}

function lineOf({ called, other, isLeftOut, held }: Entry): string | undefined {
  if (other.length === 0) return undefined;
  const shown = held.isFaithful ? [] : ['from', 'to'].flatMap((end) => (held.shown?.[end] as string | undefined) ?? []);
  const details = [...other, ...shown.filter((text) => !other.some((one) => one.includes(text)))];
  return redactText(`${called}${isLeftOut ? ' is left out' : ''}: ${details.join(', ')}`);
}

/** A list that is cut short must not pass for the whole site. */
async function assertWhole(kind: Kind, site: readonly Member[]): Promise<void> {
  for (const member of await holdersOf(kind, site)) {
    const listing = await member.list(kind.name).catch((error: unknown) => {
      if (!hasCode(error, 'unsupported')) throw error;
    });
    if (listing?.partial)
      throw new GatewayError(
        'device_error',
        `${member.name} did not list all of site.${kind.name}. ${listing.notes?.join(' ') ?? ''}`.trim(),
      );
  }
}

/** The vendor's resources with more rows than the site objects account for. */
function otherRows({ objects, unread }: Outline, rows: readonly RowId[]): string[] {
  const counts = new Map<string, number>();
  for (const { resource } of objects) counts.set(resource, (counts.get(resource) ?? 0) + 1);
  const covered = new Map(rows.map((row) => [rowKey(row), row]));
  for (const { resource } of covered.values()) counts.set(resource, (counts.get(resource) ?? 0) - 1);
  return [
    ...[...counts].flatMap(([resource, count]) => (count > 0 ? `${resource}${count > 1 ? ` (${count})` : ''}` : [])),
    ...unread.map((resource) => `${resource} (not read)`),
  ].toSorted();
}

function sorted(kind: Kind, entries: readonly Entry[]): Entry[] {
  const order = new Intl.Collator('en', { numeric: true });
  const name = ({ fields, id }: Entry): string =>
    kind.name === 'network' ? `${Number(fields.vlan) || 0}` : String((fields.ip as string | undefined) ?? id);
  return kind.name === 'rule' || kind.name === 'port'
    ? [...entries]
    : entries.toSorted((a, b) => order.compare(name(a), name(b)));
}

/** `outlineOf` gives a device's whole configuration. */
export async function exportSite(
  site: readonly Member[],
  outlineOf: (member: Member) => Promise<Outline>,
): Promise<SiteExport> {
  const [router] = await holdersOf(kindOf('rule'), site);
  const [lists, outlines, model] = await Promise.all([
    Promise.all(
      FILE_KINDS.map(async (kind) => {
        await assertWhole(kind, site);
        return [kind, sorted(kind, await entriesOf(kind, site, kindOf))] as const;
      }),
    ),
    Promise.all(site.map(outlineOf)),
    router?.read(async (driver, call) => (await readPackets(driver, call)).now),
  ]);
  const result: SiteExport = {
    objects: {},
    unexpressed: [],
    owners: {},
    remarks: {},
    model: model?.forwards ? { ...model, aliases: undefined } : undefined,
  };
  for (const [kind, entries] of lists) {
    const stated = entries.filter(isStated).map(({ fields, fault }) => ({ ...fields, ...(fault && { fault }) }));
    // An empty list would prune a kind on a site that can hold it.
    if (stated.length > 0 || !(await whyLacking(kind, site))) result.objects[kind.name] = stated;
    for (const entry of entries) {
      const unexpressed = lineOf(entry);
      const key = isStated(entry) ? `${kind.name} ${keyOf(kind, entry.fields)}` : undefined;
      if (isUnmanaged(kind, entry)) (result.unmanaged ??= []).push(labelOf(kind, entry));
      if (unexpressed) result.unexpressed.push(unexpressed);
      if (unexpressed && kind.name !== 'rule') result.remarks[entry.called] = unexpressed;
      for (const row of entry.member === router ? entry.held.rows : [])
        result.owners[rowKey(row)] ??= { called: entry.partOf ?? entry.called, key, unexpressed };
    }
    const unstated = UNSTATED[kind.name];
    if (unstated && stated.length > 0) result.unexpressed.push(unstated);
  }
  for (const rule of Object.values(result.model?.chains ?? {}).flat()) {
    if (rule.builtIn || !rule.resource || result.owners[rowKey(rule)]) continue;
    const called = `the ${rule.resource} row ${rule.description ? JSON.stringify(rule.description) : rule.id}`;
    const unexpressed = `${called} is left out: it is no site object`;
    result.owners[rowKey(rule)] = { called, unexpressed };
    result.unexpressed.push(unexpressed);
  }
  if (result.model) result.unexpressed.push((result.vendorRules = VENDOR_RULES));
  for (const [index, member] of site.entries()) {
    const held = await Promise.all(FILE_KINDS.map((kind) => member.all(kind.name)));
    const rest = otherRows(
      outlines[index] as Outline,
      held.flat().flatMap(({ rows }) => rows),
    );
    const prefix = site.length > 1 ? `${member.name}: ` : '';
    result.unexpressed.push(...rest.map((resource) => `${prefix}rows of ${resource}`));
  }
  return { ...result, unexpressed: [...new Set(result.unexpressed)] };
}

/** The same text for the same configuration: it holds no clock, counter or name of the site. */
export function formatExport({ objects, unmanaged, unexpressed }: SiteExport): string {
  const listed = Object.entries(objects).flatMap(([kind, all]): [string, unknown][] => {
    if (kind === 'settings') return all[0] ? [[kind, all[0]]] : [];
    // An empty list is there for --prune. Ports are never pruned.
    return all.length === 0 && kind === 'port' ? [] : [[kind, all]];
  });
  if (unmanaged) listed.push([UNMANAGED, unmanaged]);
  const document = new Document(Object.fromEntries(listed), { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(key, node) {
      if (key !== 'key' && typeof node.value === 'string') node.value = escapeVariables(node.value);
    },
    Seq(_key, node) {
      node.flow = node.items.length <= LONGEST_INLINE_LIST && node.items.every(isScalar);
    },
    Map(key, node) {
      const isLong = node.items.some(({ value }) => isSeq(value) && value.items.length > LONGEST_INLINE_LIST);
      node.flow = typeof key === 'number' && !isLong;
    },
  });
  // A device's text must not end a comment and so become a part of the file.
  const comments = unexpressed.map((line) => `#   - ${line.replaceAll(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ')}`);
  return [document.toString({ lineWidth: 0 }), '# This file cannot express:', ...comments, ''].join('\n');
}
