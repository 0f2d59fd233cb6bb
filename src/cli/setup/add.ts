import { dirname } from 'node:path';
import { realGateways } from '../../config/running.ts';
import { formatTable } from '../result-text.ts';
import { confirmNewFile, openConfigFile } from './config-file.ts';
import type { CommandContext } from './context.ts';
import type { Draft } from './draft.ts';
import { type DeviceFlags, gatherDevices, type NewDevices } from './new-devices.ts';
import { saveDevices } from './save-devices.ts';

export function factsOf(draft: Draft): {
  name: string;
  type: string;
  address: string;
  site?: string;
  writable: boolean;
} {
  const { name, vendor, site } = draft;
  return { name, type: vendor.type, address: draft.address(), site, writable: draft.controller().writable };
}

export function deviceTable(drafts: readonly Draft[]): string {
  const rows = drafts
    .map(factsOf)
    .map(({ name, type, address, site, writable }) => [name, type, address, site, writable ? 'writable' : 'read-only']);
  return formatTable(['controller', 'type', 'address', 'site', 'access'], rows);
}

export function leftOut({ failures, present }: NewDevices): { failed: object[]; present: object[] } {
  return {
    failed: [...failures].map(([{ name }, error]) => ({ name, error })),
    present: [...present].map(([{ name }, known]) => ({ name, as: known })),
  };
}

export async function add(
  name: string | undefined,
  address: string | undefined,
  flags: DeviceFlags,
  context: CommandContext,
): Promise<void> {
  const file = openConfigFile(flags, context);
  // A script that adds the first device has asked for the file, unless a gateway runs that would never find it.
  const runsElsewhere = realGateways(context.env).some(({ cwd }) => cwd !== context.cwd);
  if (context.prompts || runsElsewhere) await confirmNewFile(file, context);
  const found = await gatherDevices(name, address, flags, file, context);
  const { drafts, failures, steps } = found;
  const { secretFiles = [], refused = false } =
    drafts.length > 0 ? await saveDevices(drafts, file, context, { keep: flags.check === false }) : {};
  if (failures.size > 0) context.fail?.();

  const one = steps && drafts[0] && factsOf(drafts[0]);
  if (flags.json) {
    const devices = one ? { ...one, steps } : { added: drafts.map(factsOf), ...leftOut(found) };
    return context.print(JSON.stringify({ ...devices, config: file.path, secret_files: secretFiles, refused }));
  }
  if (drafts.length === 0) return context.print('Nothing was added.');
  const what = one?.name ?? `${drafts.length} controller${drafts.length === 1 ? '' : 's'}`;
  const access = one ? `, ${one.writable ? 'writable' : 'read-only until it has "writable: true"'}` : '';
  const lines = [
    !one && deviceTable(drafts),
    refused ? `Saved ${what} in ${file.path}, but see the faults above.` : `Added ${what} to ${file.path}${access}.`,
    secretFiles[0] && `The secrets are in ${dirname(secretFiles[0])}, which only this user can read.`,
    failures.size > 0 && `${failures.size} failed. Put that right and run this again: it skips the others.`,
    one && !refused && `"gatewarden verify ${one.name}" tries every read on it, and says what works.`,
  ];
  context.print(lines.filter(Boolean).join('\n'));
}
