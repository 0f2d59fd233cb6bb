// How much the agent may do, as `gatewarden init` sets it for every device.
import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../../config/errors.ts';
import { BUILT_IN_POLICY } from '../../config/policy.ts';
import type { Edit } from '../../config/splice.ts';
import { isFields } from '../../model/values.ts';
import type { ConfigFile } from './config-file.ts';
import type { Prompts } from './context.ts';

export const ACCESS = {
  read: 'Only read',
  approve: 'Make changes, each of which waits for my approval',
  write: 'Make harmless changes alone; the others wait for my approval',
};
export type Access = keyof typeof ACCESS;

const APPROVE_ALL = [{ effect: 'approve' }];

function hasOwnPolicy({ policy }: ConfigFile): boolean {
  return policy !== undefined && ![APPROVE_ALL, BUILT_IN_POLICY].some((known) => isDeepStrictEqual(policy, known));
}

/** Undefined leaves the devices that are there as they are. */
export async function chooseAccess(
  given: Access | undefined,
  file: ConfigFile,
  prompts?: Prompts,
): Promise<Access | undefined> {
  const own = hasOwnPolicy(file);
  if (given === 'approve' && own)
    throw new ConfigError(
      `${file.path} has a policy of its own, which --access approve would replace. Edit that instead.`,
    );
  if (given || !prompts) return given;
  const labels = own ? { read: ACCESS.read, write: 'Make changes, as the file’s policy allows' } : ACCESS;
  const options = Object.entries(labels).map(([value, label]) => ({ value, label }));
  const count = Object.keys(file.controllers).length;
  const answer = await (count === 0
    ? prompts.select('What may the agent do?', options)
    : prompts.select(`What may the agent do, on every device (${count} so far)?`, [
        { value: 'keep', label: 'As now; new devices are read-only' },
        ...options,
      ]));
  return answer === 'keep' ? undefined : (answer as Access);
}

export function accessEdits(access: Access | undefined, file: ConfigFile): Edit[] {
  if (!access) return [];
  const writable = access !== 'read';
  const devices = Object.entries(file.controllers)
    .filter(([, entry]) => isFields(entry) && entry.writable !== writable)
    .map(([name]) => ({ keys: ['controllers', name, 'writable'], value: writable }));
  const approvesAll = isDeepStrictEqual(file.policy, APPROVE_ALL);
  if (!writable || approvesAll === (access === 'approve')) return devices;
  return [...devices, { keys: ['policy'], value: approvesAll ? BUILT_IN_POLICY : APPROVE_ALL }];
}
