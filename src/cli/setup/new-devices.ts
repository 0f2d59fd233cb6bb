// Gathers new devices from an address, a console's list of sites or a spreadsheet, and tries them. Nothing is saved here.
import { isName, NAME_RULE } from '../../config/common-kinds.ts';
import type { Entry } from '../../config/controllers.ts';
import { nameIn } from '../../config/edit.ts';
import { ConfigError } from '../../config/errors.ts';
import { vendors } from '../../drivers/index.ts';
import { withDeadline } from '../../fleet/deadline.ts';
import type { Driver } from '../../model/driver.ts';
import { GatewayError } from '../../model/errors.ts';
import { isFields } from '../../model/values.ts';
import type { CheckStep } from '../../model/views.ts';
import { printable } from '../result-text.ts';
import { type Failures, tryAll } from './batch.ts';
import type { ConfigFile } from './config-file.ts';
import { Cancelled, type CommandContext, type CommonFlags, Declined } from './context.ts';
import { checkDevice, formatSteps, passed } from './device-check.ts';
import { Draft, nameFrom, vendorOf } from './draft.ts';
import { endpointsOf } from './identity.ts';
import { askProxyLogins, mend } from './mending.ts';
import { askCredentials, type EntryFlags, entryFromFlags, pathsFor } from './new-entry.ts';
import { expectedFingerprints, pinEndpoints, type PinFlags } from './pinning.ts';

/** A large account takes many pages. */
const LISTING_TIMEOUT_MS = 60_000;
const ALL_SITES = '*';

export interface DeviceFlags extends CommonFlags, EntryFlags, PinFlags {
  csv?: string;
  allSites?: boolean;
  /** False for `--no-check`. */
  check?: boolean;
}

export interface NewDevices {
  drafts: Draft[];
  failures: Failures;
  /** Those that the file has already, with their names there. */
  present: Map<Draft, string>;
  /** Only when one device was asked for. */
  steps?: CheckStep[];
}

export function refuseTaken(controllers: Entry, names: readonly string[]): void {
  const known = new Set(Object.keys(controllers).map((name) => name.toLowerCase()));
  const name = names.find((one) => known.has(one.toLowerCase()));
  if (name === undefined) return;
  throw new ConfigError(
    `There is already a controller ${name}. Choose another name, or pin it anew with "gatewarden trust ${name}".`,
  );
}

async function askType({ prompts }: CommandContext): Promise<string> {
  const options = vendors.map(({ type, label }) => ({ value: type, label }));
  if (prompts) return prompts.select('Kind of device', options);
  throw new ConfigError(`--type is needed: ${vendors.map(({ type }) => type).join(', ')}.`);
}

async function choicesOf(draft: Draft): ReturnType<NonNullable<Driver['choices']>> {
  const controller = draft.controller();
  const driver = await draft.vendor.open(controller);
  // The check that follows says better why a device does not answer.
  return withDeadline(draft.name, controller.timeoutMs, undefined, async (call) => (await driver.choices?.(call)) ?? [])
    .catch(() => [])
    .finally(() => driver.close());
}

/** Fills in keys such as a console's site from what the device offers. True if the user wants them all. */
async function choose(draft: Draft, context: CommandContext): Promise<boolean> {
  for (const { key, options } of await choicesOf(draft)) {
    if (key in draft.entry || key in draft.inherited || options.length === 0) continue;
    const shown = options.map(({ value, label }) => ({ value, label: printable(label) }));
    const all = key === 'site' && draft.vendor.sites ? [{ value: ALL_SITES, label: `All ${options.length}` }] : [];
    const chosen =
      options.length === 1 ? options[0]?.value : await context.prompts?.select(`Which ${key}?`, [...shown, ...all]);
    if (chosen === ALL_SITES) return true;
    if (chosen !== undefined) draft.entry[key] = chosen;
    else
      context.say(
        `The default ${key} is used. --set ${key}=… takes: ${printable(options.map(({ value }) => value).join(', '))}.`,
      );
  }
  return false;
}

function pinUnseen(draft: Draft, flags: PinFlags): void {
  for (const [index, endpoint] of endpointsOf(draft.controller()).entries()) {
    const fingerprint = expectedFingerprints(flags, endpoint)[index];
    if (fingerprint) draft.pin(endpoint.pinKey, fingerprint);
  }
}

/** Splits off the devices that the file has already, so that a list can be added again once it has grown. */
function sortOut(all: readonly Draft[], file: ConfigFile): Pick<NewDevices, 'drafts' | 'present'> {
  const known = new Map<string, string>();
  for (const [name, entry] of Object.entries(file.controllers)) {
    try {
      if (isFields(entry)) known.set(new Draft(name, entry, file).address(), name);
    } catch (error) {
      // An entry whose secrets this shell lacks is known by its name alone.
      if (!(error instanceof ConfigError)) throw error;
    }
  }
  const present = new Map<Draft, string>();
  for (const draft of all) {
    const address = draft.address();
    const name = known.get(address);
    if (name === undefined) known.set(address, draft.name);
    else present.set(draft, name);
  }
  return { drafts: all.filter((draft) => !present.has(draft)), present };
}

async function allSitesOf(
  account: Draft,
  file: ConfigFile,
  flags: DeviceFlags,
  context: CommandContext,
): Promise<NewDevices> {
  const listing = await withDeadline(account.name, LISTING_TIMEOUT_MS, undefined, async (call) =>
    account.vendor.sites?.(account.controller(), call),
  );
  if (!listing)
    throw new ConfigError(`A device of ${account.vendor.label} has no sites to list. Leave out --all-sites.`);
  for (const note of listing.notes ?? []) context.say(`Warning: ${printable(note)}`);
  if (listing.items.length === 0) throw new ConfigError('These credentials reach no site. Nothing was saved.');

  const taken = new Set(Object.keys(file.controllers).map((name) => name.toLowerCase()));
  const all = listing.items.map(({ label, keys }) => {
    const stem = nameFrom(`${account.name} ${nameFrom(label) || (keys.site ?? '')}`).slice(0, 58);
    let name = stem;
    for (let copy = 2; taken.has(name); copy += 1) name = `${stem}-${copy}`;
    taken.add(name);
    return new Draft(name, { description: printable(label), ...account.entry, ...keys }, file);
  });
  const { drafts, present } = sortOut(all, file);
  return { drafts, present, failures: await tryAll(drafts, flags, context, ({ entry }) => entry.url) };
}

async function tryOne(
  draft: Draft,
  flags: DeviceFlags,
  file: ConfigFile,
  context: CommandContext,
): Promise<NewDevices> {
  if (context.prompts) await askCredentials(draft, context.prompts, pathsFor(file.path, context.cwd));
  const faults = draft.faults();
  if (faults.length > 0) {
    const remedy = 'Give a key with --set KEY=VALUE, --set-env KEY=VARIABLE or --set-file KEY=PATH.';
    throw new ConfigError([...faults, ...(context.prompts ? [] : [remedy])].join('\n'));
  }

  const alone = { drafts: [draft], failures: new Map(), present: new Map() };
  // A cloud account's address stands for all its consoles.
  const allSites = flags.allSites || draft.address().includes(`/${ALL_SITES}`);
  if (flags.check === false) {
    if (allSites) throw new ConfigError('Sites cannot be listed with --no-check.');
    pinUnseen(draft, flags);
    return { ...alone, steps: [] };
  }
  const trustGiven = endpointsOf(draft.controller()).every(({ trust }) => Object.values(trust ?? {}).some(Boolean));
  if (!trustGiven || flags.fingerprint) await pinEndpoints(draft, flags, context);
  if (allSites || (await choose(draft, context))) return allSitesOf(draft, file, flags, context);
  const steps = await checkDevice(draft.controller());
  context.say(formatSteps(steps));
  return { ...alone, steps };
}

async function fromAddress(
  name: string,
  address: string,
  flags: DeviceFlags,
  file: ConfigFile,
  context: CommandContext,
): Promise<NewDevices> {
  if (!isName(name)) throw new ConfigError(`The name comes first, then the address: ${NAME_RULE}`);
  if (!flags.allSites) refuseTaken(file.controllers, [name]);
  const vendor = vendorOf(flags.type ?? (await askType(context)));
  const pathForFile = pathsFor(file.path, context.cwd);
  const draft = new Draft(name, entryFromFlags(vendor, address, flags, pathForFile), file);
  draft.site = flags.site?.trim();
  const { prompts, say } = context;
  const given = structuredClone(draft.entry);
  for (;;) {
    const found = await tryOne(draft, flags, file, context).catch((error: unknown) => {
      const isAnswer = error instanceof Cancelled || error instanceof Declined;
      if (!prompts || isAnswer || !(error instanceof GatewayError)) throw error;
      say(error.message.split('\n').map(printable).join('\n'));
      return error;
    });
    const isTried = !(found instanceof GatewayError);
    if (isTried && passed(found.steps ?? [])) return found;
    const why = isTried ? (found.steps?.find(({ outcome }) => outcome === 'failed')?.detail ?? '') : found.message;
    const next = prompts && (await mend(draft, { why, given, canSave: isTried }, prompts));
    if (next === 'save' && isTried) return found;
    if (next !== 'again')
      throw new ConfigError('Nothing was saved. Put that right and try again, or save it untried with --no-check.');
  }
}

async function fromCsv(
  path: string,
  flags: DeviceFlags,
  file: ConfigFile,
  context: CommandContext,
): Promise<NewDevices> {
  if (flags.check === false && flags.fingerprint)
    throw new ConfigError('With --no-check nothing tells which row a --fingerprint is for. Use a fingerprint column.');
  const { draftsFromCsv } = await import('./from-csv.ts');
  const { drafts, present } = sortOut(await draftsFromCsv(path, flags, file, context), file);
  const taken = drafts.find(({ name }) => nameIn(file.controllers, name) !== undefined);
  if (taken)
    throw new ConfigError(`There is already a controller ${taken.name} in ${file.path}. Rename or remove that row.`);
  if (flags.check === false) return { drafts, present, failures: new Map() };
  const failures = await tryAll(drafts, flags, context);
  const again = context.prompts ? await askProxyLogins(failures, context.prompts, context.say) : [];
  for (const draft of again) failures.delete(draft);
  const still = again.length > 0 ? await tryAll(again, flags, context) : [];
  return { drafts, present, failures: new Map([...failures, ...still]) };
}

/** `drafts` are those to save, so none that failed. */
export async function gatherDevices(
  name: string | undefined,
  address: string | undefined,
  flags: DeviceFlags,
  file: ConfigFile,
  context: CommandContext,
): Promise<NewDevices> {
  if (flags.site !== undefined && !isName(flags.site.trim())) throw new ConfigError(`--site: ${NAME_RULE}`);
  if (flags.site !== undefined && flags.allSites)
    throw new ConfigError('With --all-sites each is a site of its own: leave out --site.');
  let found: NewDevices;
  if (flags.csv !== undefined && name === undefined && !flags.allSites)
    found = await fromCsv(flags.csv, flags, file, context);
  else if (flags.csv === undefined && name !== undefined && address !== undefined)
    found = await fromAddress(name, address, flags, file, context);
  else throw new ConfigError('Give a name and an address, or else --csv FILE.');

  for (const draft of found.drafts) draft.listed = !found.steps;
  for (const [draft, known] of found.present) context.say(`Skipped ${draft.name}: that device is there as ${known}.`);
  for (const [draft, why] of found.failures) context.say(`FAILED ${draft.name}: ${printable(why)}`);
  return { ...found, drafts: found.drafts.filter((draft) => !found.failures.has(draft)) };
}
