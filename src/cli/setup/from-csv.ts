// Turns the rows of a spreadsheet into new entries.
import { isIPv6 } from 'node:net';
import { dirname } from 'node:path';
import { commonKeys } from '../../config/controllers.ts';
import { ConfigError } from '../../config/errors.ts';
import { resolvePath } from '../../config/files.ts';
import { settingKinds } from '../../config/setting-kinds.ts';
import { parseFlag } from '../../config/spellings.ts';
import { UNKNOWN_KEY, Validator } from '../../config/validate.ts';
import { vendors } from '../../drivers/index.ts';
import type { Vendor } from '../../model/vendor.ts';
import { printable } from '../result-text.ts';
import type { ConfigFile } from './config-file.ts';
import { type CommandContext, flagValue } from './context.ts';
import { Draft, nameFrom, vendorOf } from './draft.ts';
import { askCredentials, type EntryFlags, entryFromFlags, faultsInGiven, isSecret, pathsFor } from './new-entry.ts';
import { expectedFingerprints } from './pinning.ts';
import { readRows, type Row } from './spreadsheet.ts';

const MAX_FAULTS_SHOWN = 20;
/** Read here, and not as keys of the entry. */
const OWN_COLUMNS = [
  'name',
  'address',
  'port',
  'type',
  'site',
  'tags',
  'description',
  'writable',
  'fingerprint',
  'jump',
];

/** The key of the entry that a column fills, and the flag that would. */
interface Target {
  key: string;
  flag: 'set' | 'setEnv' | 'setFile';
}

function isKey(key: string): boolean {
  const kinds = settingKinds();
  const knows = (vendor: Vendor): boolean => {
    const trial = new Validator();
    trial.parse(vendor.schema(kinds), { [key]: undefined }, []);
    return !trial.problems.some(({ message }) => message.startsWith(UNKNOWN_KEY));
  };
  return Object.hasOwn(commonKeys(kinds), key) || vendors.some(knows);
}

/** `jump_password` is `jump.password`, `unifi_site` is that type's own `site`, and `api_key_env` names a variable. */
function targetOf(column: string): Target | undefined {
  const [, base = '', source] = /^(.+)_(env|file)$/.exec(column) ?? [];
  const isIndirect = source && vendors.some((vendor) => isSecret(vendor, base));
  const flag = isIndirect ? (source === 'env' ? 'setEnv' : 'setFile') : 'set';
  const key = isIndirect ? base : column;
  if (isKey(key.split('.', 1)[0] ?? '')) return { key, flag };
  const [, first = '', rest = ''] = /^([a-z]+)_(.+)$/.exec(key) ?? [];
  if (vendors.some(({ type }) => type === first)) return isKey(rest) ? { key: rest, flag } : undefined;
  return ['jump', 'proxy', 'ssh', 'tls'].includes(first) ? { key: `${first}.${rest}`, flag } : undefined;
}

/** Inventories give an address with its prefix length, and the port in a column of its own. */
function addressOf({ cells }: Row): string {
  const address = cells.get('address')?.replace(/\/\d{0,3}$/, '') ?? '';
  const port = cells.get('port');
  if (!port) return address;
  const own = isIPv6(address) ? undefined : /:(\d+)$/.exec(address)?.[1];
  if (own && own !== port) throw new ConfigError('the address has a port, and the port column another.');
  return own ? address : `${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

function flagsOf(
  { cells }: Row,
  targets: Map<string, Target | undefined>,
  given: EntryFlags,
  folder: string,
): EntryFlags {
  const fromRow = { set: [] as string[], setEnv: [] as string[], setFile: [] as string[] };
  const keys = new Set<string>();
  for (const [column, cell] of cells) {
    const target = targets.get(column);
    if (!target) continue;
    if (keys.has(target.key)) throw new ConfigError(`two columns give ${target.key}.`);
    keys.add(target.key);
    const flag =
      target.flag === 'set' && target.key.endsWith('private_key') && !cell.includes('\n') ? 'setFile' : target.flag;
    const isPath = flag === 'setFile' || /(?:ca_file|known_hosts)$/.test(target.key);
    fromRow[flag].push(`${target.key}=${isPath ? resolvePath(folder, cell) : cell}`);
  }
  const merged = (flag: Target['flag']): string[] => [
    ...(given[flag] ?? []).filter((pair) => !keys.has(pair.split('=', 1)[0]?.trim().replaceAll('-', '_') ?? '')),
    ...fromRow[flag],
  ];
  const tags = [...(given.tag ?? []), ...(cells.get('tags')?.split(/[,;]/) ?? [])].filter((tag) => tag.trim());
  const writable = cells.get('writable');
  return {
    set: merged('set'),
    setEnv: merged('setEnv'),
    setFile: merged('setFile'),
    tag: tags.length > 0 ? tags : undefined,
    description: cells.get('description') ?? given.description,
    writable: writable === undefined ? given.writable : flagValue('writable', parseFlag, writable),
    proxy: given.proxy,
    jump: cells.get('jump') ?? given.jump,
  };
}

/** On a terminal, the rows of one type that lack credentials get the same ones. */
async function shareCredentials(
  drafts: Draft[],
  file: ConfigFile,
  { prompts, say, cwd }: CommandContext,
): Promise<void> {
  if (!prompts) return;
  for (const vendor of vendors) {
    const lacking = drafts.filter((draft) => draft.vendor === vendor && draft.faults().length > 0);
    const bare = lacking.filter(({ entry }) =>
      vendor.credentials.every(({ key, secret }) => !secret || !(key in entry)),
    );
    const [first, ...others] = bare;
    if (!first) continue;
    say(
      `These ${vendor.label} rows have no credentials, and all get the next ones: ${bare.map(({ name }) => name).join(', ')}`,
    );
    const had = new Set(Object.keys(first.entry));
    await askCredentials(first, prompts, pathsFor(file.path, cwd));
    for (const [key, value] of Object.entries(first.entry).filter(([key]) => !had.has(key)))
      for (const { entry } of others) entry[key] ??= value;
  }
}

function refuse(faults: readonly string[]): void {
  if (faults.length === 0) return;
  const more = faults.length > MAX_FAULTS_SHOWN ? [`… and ${faults.length - MAX_FAULTS_SHOWN} more.`] : [];
  throw new ConfigError(
    [...faults.slice(0, MAX_FAULTS_SHOWN).map(printable), ...more, 'Nothing was saved.'].join('\n'),
  );
}

/** Flags give what a row leaves empty. Any faulty row stops them all, before a device is contacted. */
export async function draftsFromCsv(
  typedPath: string,
  flags: EntryFlags,
  file: ConfigFile,
  context: CommandContext,
): Promise<Draft[]> {
  const path = resolvePath(context.cwd, typedPath);
  const rows = readRows(path);
  const columns = new Set(rows.flatMap(({ cells }) => [...cells.keys()]).filter((one) => !OWN_COLUMNS.includes(one)));
  const targets = new Map([...columns].map((column) => [column, targetOf(column)]));
  const unread = [...columns].filter((column) => !targets.get(column));
  if (unread.length > 0) context.say(`Warning: these columns are not read: ${printable(unread.join(', '))}.`);

  const lines = new Map<Draft, number>();
  const names = new Map<string, number>();
  const read = (row: Row): Draft => {
    const { cells, line } = row;
    const name = nameFrom(cells.get('name') ?? '');
    if (!name || !cells.has('address'))
      throw new ConfigError('a row needs an address, and a name with a Latin letter or a digit.');
    const twin = names.get(name.toLowerCase());
    if (twin) throw new ConfigError(`line ${twin} has the name ${name} too.`);
    names.set(name.toLowerCase(), line);
    const vendor = vendorOf(cells.get('type') ?? flags.type);
    const own = flagsOf(row, targets, flags, dirname(path));
    const draft = new Draft(name, entryFromFlags(vendor, addressOf(row), own, pathsFor(file.path, context.cwd)), file);
    if (own.writable === false) draft.entry.writable = false;
    const site = cells.get('site') ?? flags.site;
    draft.site = site && nameFrom(site);
    if (site && !draft.site) throw new ConfigError('the name of a site needs a Latin letter or a digit.');
    const [fault] = faultsInGiven(draft);
    if (fault) throw new ConfigError(fault);
    return draft;
  };
  const faultsOf = (line: number | undefined, work: () => unknown): string[] => {
    try {
      work();
      return [];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return error.message.split('\n').map((fault) => `${path}:${line}: ${fault}`);
    }
  };
  refuse(rows.flatMap((row) => faultsOf(row.line, () => lines.set(read(row), row.line))));

  const drafts = [...lines.keys()];
  await shareCredentials(drafts, file, context);
  const finish = (draft: Draft, typed: string | undefined): void => {
    const { vendor, settings } = draft.controller();
    const [main] = vendor.endpoints(settings);
    const [pin] = main && typed ? expectedFingerprints({ fingerprint: [typed] }, main, 'fingerprint') : [];
    if (main && pin) draft.pin(main.pinKey, pin);
  };
  refuse(
    drafts.flatMap((draft, at) => faultsOf(lines.get(draft), () => finish(draft, rows[at]?.cells.get('fingerprint')))),
  );
  return drafts;
}
