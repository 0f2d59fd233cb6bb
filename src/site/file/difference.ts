// How two sites differ: in their objects, and in what their routers let through.
import { compareFlows, type FlowDifference } from '../../analysis/comparison.ts';
import type { PacketRule } from '../../model/packets.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import { type Kind, sameName } from '../kind.ts';
import { rowKey, sameField } from './entries.ts';
import { FROM_INSIDE, type Owner, type SiteExport } from './export.ts';
import { FILE_KINDS, keyNames, keyOf } from './format.ts';

/** Devices respell the names that these fields refer to. */
const NAMING = ['from', 'to', 'port', 'server', 'network'];

export interface NamedExport extends SiteExport {
  name: string;
}

type Sites = [NamedExport, NamedExport];

export interface SiteDifference {
  /** Each has `what`, and what the `first` and the `second` site do with it. */
  rows: Fields[];
  notes: string[];
}

function stated(fields: Fields, names: readonly string[]): string {
  return names.map((name) => `${name} ${[fields[name] ?? []].flat().map(String).join(', ') || 'none'}`).join('; ');
}

/** By the key that an `Owner` has. */
function objectRows(kind: Kind, sites: Sites): [string, Fields][] {
  const keys = kind.name === 'reservation' ? ['mac'] : keyNames(kind);
  const keyed = (fields: Fields): [string, Fields] => [
    keyOf(kind, Object.fromEntries(keys.map((name) => [name, fields[name]]))),
    fields,
  ];
  const [first, second] = [
    new Map(sites[0].objects[kind.name]?.map(keyed)),
    new Map(sites[1].objects[kind.name]?.map(keyed)),
  ];
  return [...new Map([...first, ...second])].flatMap(([key, some]): [string, Fields][] => {
    const what = [kind.name, ...keys.flatMap((name) => some[name] ?? [])].map(String).join(' ');
    const [ours, theirs] = [first.get(key), second.get(key)];
    const isSame = (name: string): boolean =>
      sameField(ours?.[name], theirs?.[name]) ||
      (NAMING.includes(name) && sameName(ours?.[name] as string, theirs?.[name] as string));
    const names = Object.keys({ ...ours, ...theirs }).filter((name) => !keys.includes(name) && !isSame(name));
    const cell = (own?: Fields): string => (ours && theirs && own ? stated(own, names) : own ? 'has it' : 'lacks it');
    return ours && theirs && names.length === 0
      ? []
      : [[`${kind.name} ${key}`, { what, first: cell(ours), second: cell(theirs) }]];
  });
}

/** Without an `owner`, the device decides by itself. */
function deciderOf(
  site: NamedExport,
  rule: PacketRule | undefined,
): { site: NamedExport; owner?: Owner; called: string } {
  const owner = rule && site.owners[rowKey(rule)];
  const own = rule?.description ? `its own rule ${JSON.stringify(rule.description)}` : 'a rule of its own';
  return { site, owner, called: owner?.called ?? (rule ? own : 'its defaults and routes') };
}

/** The lines of the sites' exports that account for it. An object that the files state differently needs none. */
function unexpressedBehind(
  deciders: ReturnType<typeof deciderOf>[],
  { translatedTo, isFromInternet }: FlowDifference,
  differing: ReadonlyMap<string, unknown>,
): string[] {
  const isStatedCause = deciders.some(({ owner }) => owner?.key !== undefined && differing.has(owner.key));
  return deciders.flatMap(({ site, owner }, index) => {
    const { site: other } = deciders[1 - index] ?? { site };
    const isHairpin = index === 0 && translatedTo && owner?.key && !isFromInternet && !isStatedCause;
    const lines = [
      [site, owner ? (owner.unexpressed ?? site.remarks[owner.called]) : !isStatedCause && site.vendorRules],
      [other, owner && other.remarks[owner.called]],
      [other, isHairpin && FROM_INSIDE],
    ] as const;
    return lines.flatMap(([{ name }, line]) => (line ? `${name}: ${line}` : []));
  });
}

function flowRows(sites: Sites, difference: FlowDifference, differing: ReadonlyMap<string, unknown>): Fields[] {
  const { flows, passesOn, translatedTo, allowedBy, stoppedBy, causes } = difference;
  const [allowing, stopping] = [
    deciderOf(sites[passesOn], allowedBy),
    deciderOf(sites[passesOn === 0 ? 1 : 0], stoppedBy),
  ];
  const [mayAllow, mayBlock] = causes.map((some) => (some.length > 0 ? 'may ' : ''));
  const cells = [
    `${mayAllow}${translatedTo ? `forward to ${translatedTo}` : 'allow'}, by ${allowing.called}`,
    translatedTo && !stoppedBy ? 'no such forward' : `${mayBlock}block, by ${stopping.called}`,
  ];
  const [first, second] = passesOn === 0 ? cells : cells.toReversed();
  const unexpressed = [...new Set(unexpressedBehind([allowing, stopping], difference, differing))];
  return flows.map((line) => ({
    what: `flow ${line}`,
    first,
    second,
    unexpressed: unexpressed.length > 0 ? unexpressed : undefined,
    unknown: mayAllow || mayBlock ? [...new Set(causes.flat())] : undefined,
  }));
}

export async function differenceOf(sites: Sites, signal?: AbortSignal): Promise<SiteDifference> {
  const objects = new Map(FILE_KINDS.flatMap((kind) => objectRows(kind, sites)));
  const [{ model: first }, { model: second }] = sites;
  const named = `first is ${sites[0].name}, and second ${sites[1].name}.`;
  if (!first || !second)
    return {
      rows: [...objects.values()],
      notes: [named, 'Flows are not compared, since that takes a router on each side.'],
    };

  const { differences, unpaired, partlyPaired, isRenumbered } = await compareFlows(first, second, signal);
  // Flows that hang on the same unknown on both sides are no sign of a difference.
  const alike = differences.filter(({ causes: [ours, theirs] }) => ours.length > 0 && sameField(ours, theirs));
  const unknowns = [...new Set(alike.flatMap(({ causes }) => causes[0]))];
  const flows = differences.flatMap((one) => (alike.includes(one) ? [] : flowRows(sites, one, objects)));
  const isProved = differences.length === 0 && !first.unproved?.length && !second.unproved?.length;
  const notes = [
    named,
    ...(isProved ? ['Both let the same flows through, among the networks that both have.'] : []),
    ...unknowns.map((cause) => `On both, some flows are in doubt, since ${cause}`),
    ...(partlyPaired.length > 0 ? [`Compared only in the addresses that both have: ${inWords(partlyPaired)}.`] : []),
    ...(isRenumbered
      ? [`Hosts are matched by their place in a network, and named by the addresses of ${sites[0].name}.`]
      : []),
    ...sites.flatMap(({ name, model }, side) => [
      ...(unpaired[side]?.length
        ? [
            `Not compared: the flows of ${inWords(unpaired[side])} of ${name}, which the other lacks, or has with an unrelated subnet of another size.`,
          ]
        : []),
      ...(model?.unproved ?? []).map((reason) => `Nothing is proved for ${name}: ${reason}`),
      ...(model?.notes ?? []).map((note) => `${name}: ${note}`),
    ]),
  ];
  return { rows: [...objects.values(), ...flows], notes };
}
