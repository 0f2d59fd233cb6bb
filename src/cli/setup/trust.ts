import { isDeepStrictEqual } from 'node:util';
import type { Entry } from '../../config/controllers.ts';
import { nameIn } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import type { Edit } from '../../config/splice.ts';
import { variableFor } from '../../config/variables.ts';
import { didYouMean } from '../../model/suggest.ts';
import { isFields } from '../../model/values.ts';
import { openConfigFile } from './config-file.ts';
import type { CommandContext, CommonFlags } from './context.ts';
import { Draft } from './draft.ts';
import { type Pin, pinEndpoints, type PinFlags } from './pinning.ts';
import { saveEdits } from './save.ts';

export type TrustFlags = CommonFlags & PinFlags;

function editFor({ key, fingerprint }: Pin, { name, vendor, inherited }: Draft, written: Entry): Edit {
  const [first = ''] = key;
  // A jump host under `defaults` is pinned there, once for all who use it.
  const shared = key.length > 2 && !(first in written) && first in inherited;
  const at = shared ? ['defaults', vendor.type] : ['controllers', name];
  const [leaf = ''] = key.slice(-1);
  const now = key
    .slice(0, -1)
    .reduce<unknown>((map, step) => (isFields(map) ? map[step] : undefined), shared ? inherited : written);
  const onlyPinned = isFields(now) && Object.keys(now).join() === leaf;
  return onlyPinned
    ? { keys: [...at, ...key], value: fingerprint }
    : { keys: [...at, ...key.slice(0, -1)], value: { [leaf]: fingerprint } };
}

function summary({ endpoint, status, fingerprint, variable }: Pin & { variable?: string }, path: string): string {
  if (status === 'unchanged') return `${endpoint} still shows the pinned ${fingerprint}.`;
  if (status === 'authority') return `${endpoint} has a certificate from a trusted authority, and needs no pin.`;
  return variable ? `${variable}=${fingerprint}` : `Pinned ${endpoint} in ${path}.`;
}

export async function trust(typedName: string, flags: TrustFlags, context: CommandContext): Promise<void> {
  const file = openConfigFile(flags, context);
  const entries = file.controllers;
  const name = nameIn(entries, typedName);
  const written = name === undefined ? undefined : entries[name];
  if (name === undefined || !isFields(written)) {
    const hint =
      didYouMean(typedName, Object.keys(entries)) || ' "gatewarden check" lists them, and "gatewarden add" makes one.';
    throw new ConfigError(`There is no controller ${typedName}${file.exists ? ` in ${file.path}` : ''}.${hint}`);
  }

  const draft = new Draft(name, written, file);
  // Without a file nothing is saved here: setting the variable is the confirmation.
  const pins = await pinEndpoints(draft, { ...flags, yes: flags.yes || !file.exists }, context);
  const fresh = pins.filter(({ status }) => status === 'pinned');
  if (fresh.length > 0 && file.exists) {
    const edits = fresh.map((pin) => editFor(pin, draft, written));
    await saveEdits(file, edits, context, {
      check({ controllers }) {
        if (!isDeepStrictEqual(controllers[name], written))
          throw new ConfigError(`${name} was edited meanwhile. Run this again.`);
      },
    });
  } else if (fresh.length > 0) {
    context.say('There is no config file. If that is the device’s own, set this variable, or put it in .env:');
  }

  const results = pins.map((pin) => ({
    ...pin,
    variable: file.exists ? undefined : variableFor(draft.vendor, pin.key),
  }));
  context.print(
    flags.json
      ? JSON.stringify({
          name,
          config: file.exists ? file.path : undefined,
          saved: file.exists && fresh.length > 0,
          pins: results,
        })
      : results.map((pin) => summary(pin, file.path)).join('\n'),
  );
}
