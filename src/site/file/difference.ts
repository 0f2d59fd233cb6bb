// How two sites differ: in their objects, and in what their routers let through.
import { compareFlows } from '../../analysis/comparison.ts';
import type { PacketRule } from '../../model/packets.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { Kind } from '../kind.ts';
import { sameField } from './entries.ts';
import { rowKey, type SiteExport } from './export.ts';
import { FILE_KINDS, keyNames, keyOf } from './format.ts';

export interface NamedExport extends SiteExport {
  name: string;
}

export interface SiteDifference {
  /** Each has `what`, and what the `first` and the `second` site do with it. */
  rows: Fields[];
  notes: string[];
}

function stated(fields: Fields, names: readonly string[]): string {
  return names.map((name) => `${name} ${[fields[name] ?? 'none'].flat().map(String).join(', ') || 'none'}`).join('; ');
}

function objectRows(kind: Kind, sites: readonly NamedExport[]): Fields[] {
  const [first, second] = sites.map(
    ({ objects }) =>
      new Map(
        objects[kind.name]?.map((fields) => [
          keyOf(kind, kind.name === 'reservation' ? { mac: fields.mac } : fields),
          fields,
        ]),
      ),
  ) as [Map<string, Fields>, Map<string, Fields>];
  const keys = kind.name === 'reservation' ? ['mac'] : keyNames(kind);
  return [...new Map([...second, ...first])].flatMap(([key, some]): Fields[] => {
    const what = [kind.name, ...keys.flatMap((name) => some[name] ?? [])].map(String).join(' ');
    const [ours, theirs] = [first.get(key), second.get(key)];
    if (!ours || !theirs)
      return [{ what, first: ours ? 'has it' : 'lacks it', second: theirs ? 'has it' : 'lacks it' }];
    const names = Object.keys({ ...ours, ...theirs }).filter(
      (name) => !keys.includes(name) && !sameField(ours[name], theirs[name]),
    );
    return names.length > 0 ? [{ what, first: stated(ours, names), second: stated(theirs, names) }] : [];
  });
}

/** What decided, and the line of the site's export that says why a file cannot carry it. */
function deciderOf(
  { owners, vendorRules }: SiteExport,
  rule: PacketRule | undefined,
): { called: string; unexpressed?: string } {
  const owner = rule && owners[rowKey(rule)];
  const called = rule?.description
    ? `its own rule ${JSON.stringify(rule.description)}`
    : rule
      ? 'a rule of its own'
      : 'default';
  return owner ?? { called, unexpressed: vendorRules };
}

export async function differenceOf(sites: [NamedExport, NamedExport], signal?: AbortSignal): Promise<SiteDifference> {
  const objects = FILE_KINDS.flatMap((kind) => objectRows(kind, sites));
  const [{ model: first }, { model: second }] = sites;
  if (!first || !second)
    return { rows: objects, notes: ['Flows are not compared, since that takes a router on each side.'] };

  const { differences, unpaired, isRenumbered } = await compareFlows(first, second, signal);
  const flows = differences.flatMap(({ flows: lines, passesOn, translatedTo, allowedBy, stoppedBy, causes }) => {
    const [open, closed] = passesOn === 0 ? sites : (sites.toReversed() as typeof sites);
    const [allowing, stopping] = [deciderOf(open, allowedBy), deciderOf(closed, stoppedBy)];
    const may = causes.length > 0 ? 'may ' : '';
    const cells = [
      `${may}${translatedTo ? `forward to ${translatedTo}` : 'allow'}, by ${allowing.called}`,
      translatedTo && !stoppedBy ? 'no such forward' : `${may}block, by ${stopping.called}`,
    ];
    const [ours, theirs] = passesOn === 0 ? cells : cells.toReversed();
    const because = [
      ...(allowing.unexpressed ? [`${open.name}: ${allowing.unexpressed}`] : []),
      ...(stopping.unexpressed && (stoppedBy ?? !translatedTo) ? [`${closed.name}: ${stopping.unexpressed}`] : []),
    ];
    return lines.map((line) => ({
      what: `flow ${line}`,
      first: ours,
      second: theirs,
      unexpressed: because.length > 0 ? because : undefined,
      unknown: causes.length > 0 ? causes : undefined,
    }));
  });
  const notes = [
    `first is ${sites[0].name}, and second ${sites[1].name}.`,
    ...(flows.length === 0 ? ['Both let the same flows through, among the networks that both have.'] : []),
    ...(isRenumbered
      ? [`Hosts are matched by their place in a network, and named by the addresses of ${sites[0].name}.`]
      : []),
    ...sites.flatMap(({ name, model }, side) => [
      ...(unpaired[side]?.length
        ? [
            `Not compared: the flows of ${inWords(unpaired[side])} of ${name}, which the other lacks or has in another size.`,
          ]
        : []),
      ...(model?.unproved ?? []).map((reason) => `Nothing is proved for ${name}: ${reason}`),
      ...(model?.notes ?? []).map((note) => `${name}: ${note}`),
    ]),
  ];
  return { rows: [...flows, ...objects], notes };
}
