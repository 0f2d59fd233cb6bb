import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { isName, NAME_RULE } from '../../config/common-kinds.ts';
import { nameIn, type Sections } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import { vendors } from '../../drivers/index.ts';
import { withDeadline } from '../../fleet/deadline.ts';
import { GatewayError, messageOf } from '../../model/errors.ts';
import type { CheckStep } from '../../model/views.ts';
import { printable } from '../result-text.ts';
import { type ConfigFile, openConfigFile } from './config-file.ts';
import type { CommandContext, CommonFlags } from './context.ts';
import { checkDevice, formatSteps, passed } from './device-check.ts';
import { Draft, vendorOf } from './draft.ts';
import { endpointsOf } from './identity.ts';
import { askCredentials, type EntryFlags, entryFromFlags, pathsFor, withSecretsInFiles } from './new-entry.ts';
import { expectedFingerprints, pinEndpoints, type PinFlags } from './pinning.ts';
import { saveEdits } from './save.ts';

export interface AddFlags extends CommonFlags, EntryFlags, PinFlags {
  type?: string;
  /** False for `--no-check`. */
  check?: boolean;
}

async function askType({ prompts }: CommandContext): Promise<string> {
  const options = vendors.map(({ type, label }) => ({ value: type, label }));
  if (prompts) return prompts.select('Kind of device', options);
  throw new ConfigError(`--type is needed: ${vendors.map(({ type }) => type).join(', ')}.`);
}

function requireWhole(draft: Draft): void {
  try {
    draft.controller();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new ConfigError(
      `${error.message}\nGive a key with --set KEY=VALUE, --set-env KEY=VARIABLE or --set-file KEY=PATH.`,
    );
  }
}

/** Fills in keys such as a console's site from what the device offers. */
async function choose(draft: Draft, context: CommandContext): Promise<void> {
  const controller = draft.controller();
  const driver = await draft.vendor.open(controller);
  // The check that follows says better why a device does not answer.
  const choices = await withDeadline(
    draft.name,
    controller.timeoutMs,
    undefined,
    async (call) => (await driver.choices?.(call)) ?? [],
  )
    .catch(() => [])
    .finally(() => driver.close());
  for (const { key, options } of choices) {
    if (key in draft.entry || key in draft.inherited || options.length === 0) continue;
    const shown = options.map(({ value, label }) => ({ value, label: printable(label) }));
    const values = printable(options.map(({ value }) => value).join(', '));
    if (options.length === 1) draft.entry[key] = options[0]?.value;
    else if (context.prompts) draft.entry[key] = await context.prompts.select(`Which ${key}?`, shown);
    else context.say(`The default ${key} is used. --set ${key}=… takes: ${values}.`);
  }
}

async function tryDevice(draft: Draft, flags: AddFlags, context: CommandContext): Promise<CheckStep[]> {
  const trustGiven = endpointsOf(draft.controller()).every(({ trust }) => Object.values(trust ?? {}).some(Boolean));
  if (!trustGiven || flags.fingerprint) await pinEndpoints(draft, flags, context);
  await choose(draft, context);
  const steps = await checkDevice(draft.controller());
  context.say(formatSteps(steps));
  if (passed(steps) || (await context.prompts?.confirm('Save it anyway?'))) return steps;
  throw new ConfigError('Nothing was saved. Put that right and try again, or save it untried with --no-check.');
}

function pinUnseen(draft: Draft, flags: AddFlags): void {
  for (const [index, endpoint] of endpointsOf(draft.controller()).entries()) {
    const fingerprint = expectedFingerprints(flags, endpoint)[index];
    if (fingerprint) draft.pin(endpoint.pinKey, fingerprint);
  }
}

async function save(
  draft: Draft,
  file: ConfigFile,
  refuseTaken: (now: Sections) => void,
  context: CommandContext,
): Promise<string[]> {
  const made: string[] = [];
  try {
    const entry = withSecretsInFiles(draft, dirname(file.path), made);
    await saveEdits(file, [{ keys: ['controllers', draft.name], value: entry }], context, { check: refuseTaken });
    return made;
  } catch (error) {
    for (const path of made) rmSync(path);
    throw error instanceof GatewayError ? error : new ConfigError(`Cannot store the secrets: ${messageOf(error)}`);
  }
}

export async function add(name: string, address: string, flags: AddFlags, context: CommandContext): Promise<void> {
  if (!isName(name)) throw new ConfigError(`The name comes first, then the address: ${NAME_RULE}`);
  const file = openConfigFile(flags, context);
  const refuseTaken = ({ controllers }: Sections): void => {
    if (nameIn(controllers, name) === undefined) return;
    throw new ConfigError(
      `There is already a controller ${name}. Choose another name, or pin it anew with "gatewarden trust ${name}".`,
    );
  };
  refuseTaken(file);

  const vendor = vendorOf(flags.type ?? (await askType(context)));
  const pathForFile = pathsFor(file.path, context.cwd);
  const draft = new Draft(name, entryFromFlags(vendor, address, flags, pathForFile), file);
  if (context.prompts) await askCredentials(draft, context.prompts, pathForFile);
  requireWhole(draft);
  if (flags.check === false) pinUnseen(draft, flags);
  const steps = flags.check === false ? [] : await tryDevice(draft, flags, context);
  const { settings, writable } = draft.controller();
  const secretFiles = await save(draft, file, refuseTaken, context);

  const result = {
    name,
    type: vendor.type,
    address: vendor.address(settings),
    writable,
    config: file.path,
    secret_files: secretFiles,
    steps,
  };
  const lines = [
    `Added ${name} to ${file.path}, ${writable ? 'writable' : 'read-only until it has "writable: true"'}.`,
    ...(secretFiles.length > 0
      ? [`Its secrets are in ${dirname(secretFiles[0] ?? '')}, which only this user can read.`]
      : []),
    `"gatewarden verify ${name}" tries every read on it, and says what works.`,
  ];
  context.print(flags.json ? JSON.stringify(result) : lines.join('\n'));
}
