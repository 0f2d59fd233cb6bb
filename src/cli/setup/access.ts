// How much the agent may do, as `gatewarden init` sets it for the devices that it adds, or for all.
import { isDeepStrictEqual } from 'node:util';
import type { Entry } from '../../config/controllers.ts';
import { ConfigError } from '../../config/errors.ts';
import { BUILT_IN_POLICY } from '../../config/policy.ts';
import { parseFlag } from '../../config/spellings.ts';
import type { Edit } from '../../config/splice.ts';
import { isFields } from '../../model/values.ts';
import type { ConfigFile } from './config-file.ts';
import type { Prompts } from './context.ts';
import type { Draft } from './draft.ts';

export const ACCESS = {
  read: 'Only read',
  approve: 'Make changes, each of which waits for my approval',
  write: 'Make harmless changes alone; the others wait for my approval',
};
export type Access = keyof typeof ACCESS;

/** The devices on which harmless changes run alone. Every policy that `init` writes says just this. */
type Unattended = 'all' | readonly string[];

export interface AccessChange {
  edits: Edit[];
  /** The devices that were there already, and now have this access. */
  devices: { name: string; access: Access }[];
  /** The new policy in words, if there is one. */
  policy?: string;
}

function policyFor(unattended: Unattended): readonly object[] {
  if (unattended === 'all') return BUILT_IN_POLICY;
  const allow = { match: { controller: unattended, risk: 'ordinary' }, effect: 'allow' };
  return [...(unattended.length > 0 ? [allow] : []), { effect: 'approve' }];
}

/** Undefined for a policy that a person wrote. */
function unattendedIn({ policy = BUILT_IN_POLICY }: ConfigFile): Unattended | undefined {
  const named = (policy as { match?: { controller?: unknown } }[] | null)?.[0]?.match?.controller;
  const names = Array.isArray(named) ? named.map(String).filter((name) => !/[:*]/.test(name)) : [];
  return (['all', names] as const).find((one) => isDeepStrictEqual(policy, policyFor(one)));
}

function inWords(unattended: Unattended): string {
  if (unattended === 'all')
    return 'harmless changes run alone on every writable device, and the others wait for approval';
  if (unattended.length === 0) return 'every change waits for approval';
  return `harmless changes run alone on ${unattended.join(', ')}, and all others wait for approval`;
}

/** Undefined leaves the devices that are there as they are. `isAdding` if the command names new ones. */
export async function chooseAccess(
  given: Access | undefined,
  file: ConfigFile,
  isAdding: boolean,
  prompts?: Prompts,
): Promise<Access | undefined> {
  const own = !unattendedIn(file);
  if (given === 'approve' && own)
    throw new ConfigError(
      `${file.path} has a policy of its own, which --access approve would replace. Edit that instead.`,
    );
  if (given || !prompts) return given;
  const labels = own ? { read: ACCESS.read, write: 'Make changes, as the file’s policy allows' } : ACCESS;
  const options = Object.entries(labels).map(([value, label]) => ({ value, label }));
  const count = Object.keys(file.controllers).length;
  const answer = await (count === 0 || isAdding
    ? prompts.select(`What may the agent do${count > 0 ? ' on what you add' : ''}?`, options)
    : prompts.select(`What may the agent do, on every device (${count} so far)?`, [
        { value: 'keep', label: 'As now; new devices are read-only' },
        ...options,
      ]));
  return answer === 'keep' ? undefined : (answer as Access);
}

/** Read from the file as written, since this shell may lack an entry's secrets. */
function isWritable(entry: Entry, { defaults }: ConfigFile): boolean {
  const ofType = defaults[String(entry.type).toLowerCase()] as Entry | undefined;
  const value = entry.writable ?? ofType?.writable ?? defaults.writable ?? false;
  return isFields(value) || parseFlag(String(value as string).trim());
}

/** Gives the access to the new devices, and only with `toAll` to those that are there. */
export function accessChange(
  access: Access | undefined,
  toAll: boolean,
  drafts: readonly Draft[],
  file: ConfigFile,
): AccessChange {
  if (!access) return { edits: [], devices: [] };
  const writable = access !== 'read';
  const there = Object.entries(file.controllers).filter((one): one is [string, Entry] => isFields(one[1]));
  const wereWritable = new Set(there.filter(([, entry]) => isWritable(entry, file)).map(([name]) => name));
  const added = drafts.filter((draft) => draft.controller().writable).map(({ name }) => name);

  const before = unattendedIn(file);
  let after = before;
  if (before && writable && (toAll || there.length === 0)) after = access === 'write' ? 'all' : [];
  else if (before && writable && added.length > 0) {
    if (access === 'approve' && before === 'all') after = [...wereWritable];
    if (access === 'write' && before !== 'all') after = [...before, ...added];
  }
  const policy = isDeepStrictEqual(before, after) ? undefined : after;

  const listed = before && before !== 'all' ? new Set(before.map((name) => name.toLowerCase())) : undefined;
  const accessBefore = (name: string): Access => {
    if (!wereWritable.has(name)) return 'read';
    return !listed || listed.has(name.toLowerCase()) ? 'write' : 'approve';
  };
  const touched = toAll ? there : [];
  return {
    edits: [
      ...touched
        .filter(([, entry]) => entry.writable !== writable)
        .map(([name]) => ({ keys: ['controllers', name, 'writable'], value: writable })),
      ...(policy ? [{ keys: ['policy'], value: policyFor(policy) }] : []),
    ],
    devices: touched.filter(([name]) => accessBefore(name) !== access).map(([name]) => ({ name, access })),
    policy: policy && inWords(policy),
  };
}

export function accessLines({ devices, policy }: AccessChange): string {
  const now = devices[0]?.access === 'read' ? 'read-only' : 'writable';
  const lines = [
    devices.length > 0 && `Access changed on ${devices.map(({ name }) => name).join(', ')}: now ${now}.`,
    policy && `The policy changed: ${policy}.`,
  ];
  return lines.filter(Boolean).join('\n');
}
