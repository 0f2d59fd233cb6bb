import { createHash } from 'node:crypto';
import { z } from 'zod';
import { parseIp, parseMac } from '../model/addresses.ts';
import type { Controller } from '../model/controller.ts';
import { isFields, Secret } from '../model/values.ts';
import type { SettingKinds, Vendor } from '../model/vendor.ts';
import { isName, listOf, NAME_RULE, oneOf, word } from './common-kinds.ts';
import { ConfigError, type KeyPath } from './errors.ts';
import { type KindSources, scalar, settingKinds } from './setting-kinds.ts';
import { parseWholeNumber } from './spellings.ts';
import { UNKNOWN_KEY, Validator } from './validate.ts';

export type Entry = Record<string, unknown>;

const DEFAULT_TIMEOUT_MS = 20_000;
const LONGEST_TIMEOUT_MS = 3_600_000;
const DEFAULT_CONCURRENCY = 4;

interface Common {
  description?: string;
  tags?: string[];
  writable?: boolean;
  writable_resources?: string[];
  allow?: Controller['allow'];
  roles?: Controller['roles'];
  trunks?: string[];
  tunnel_hosts?: string[];
  timeout?: number;
  concurrency?: number;
}

const tag = scalar({ type: 'string' }, (text) => {
  if (/^tag:/i.test(text)) throw new ConfigError('leave out "tag:" here; it belongs where a tag is used.');
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._:=/-]{0,62}$/u.test(text))
    throw new ConfigError('a tag is a short word, such as home.');
  return text.toLowerCase().normalize();
});

const siteHost = scalar({ type: 'string' }, (text) => {
  const host = parseIp(text) ?? parseMac(text);
  if (host) return host;
  throw new ConfigError('must be an IP or MAC address.');
});

/** The keys that every controller has, whatever its type. */
export function commonKeys(kinds: SettingKinds): { [Key in keyof Common]-?: z.ZodType<Common[Key]> } {
  return {
    description: z
      .preprocess((text) => text || undefined, word.optional())
      .optional()
      .describe('What the device is for. The agent sees it.'),
    tags: listOf(tag).optional().describe('Groups that calls, tokens and the policy select with tag:NAME.'),
    writable: kinds.flag.optional().describe('Allows changes. Without it the device is read-only.'),
    writable_resources: listOf(word.refine((name) => /^[^\s*]*\*?$/.test(name), 'is a name that may end in *.'))
      .optional()
      .describe('The only resources and actions that may be written; a name may end in *.'),
    allow: listOf(oneOf(['run_command', 'raw_api_call']))
      .optional()
      .describe('Ways round the catalogue, each off until it is listed here.'),
    roles: listOf(oneOf(['router', 'switch', 'wifi']))
      .optional()
      .describe('What the device does for its site, where that is not evident.'),
    trunks: listOf(word).optional().describe('The ports that carry every VLAN, where that is not evident.'),
    tunnel_hosts: listOf(siteHost)
      .optional()
      .describe('The hosts at the site, by IP or MAC address, that carry the route to it; [] if there are none.'),
    timeout: kinds.duration
      .refine((ms) => ms > 0 && ms <= LONGEST_TIMEOUT_MS, 'must be more than 0 and at most 1h.')
      .optional()
      .describe('The deadline of one call; 20s by default.'),
    concurrency: scalar({ type: 'integer', minimum: 1, maximum: 64 }, (text) => parseWholeNumber(text, 1, 64))
      .optional()
      .describe('Calls that may run on the device at once; 4 by default.'),
  };
}

function revisionOf(controller: object, entry: Entry): string {
  const text = JSON.stringify([controller, entry], function (this: Entry, key, value: unknown) {
    const original = this[key];
    return original instanceof Secret ? original.reveal() : value;
  });
  return createHash('sha256').update(text).digest('base64url');
}

/** Turns entries into controllers, reporting faults to the validator. */
export class ControllerReader {
  readonly #validator: Validator;
  readonly #vendors: Map<string, { vendor: Vendor; schema?: z.ZodType }>;
  readonly #kinds: SettingKinds;
  readonly #type: z.ZodType<string>;
  readonly #common: z.ZodType<Common>;
  readonly #commonKeys: string[];
  readonly #readOnly: boolean;

  constructor(vendors: readonly Vendor[], kinds: SettingKinds, validator: Validator, readOnly = false) {
    const shape = commonKeys(kinds);
    this.#validator = validator;
    this.#vendors = new Map(vendors.map((vendor) => [vendor.type, { vendor }]));
    this.#kinds = kinds;
    this.#type = oneOf([...this.#vendors.keys()]);
    this.#common = z.object(shape);
    this.#commonKeys = ['type', ...Object.keys(shape)];
    this.#readOnly = readOnly;
  }

  /** `defaults` holds common keys, and under a type's name any key of that type. */
  readAll(entries: Entry, defaults: Entry = {}): Controller[] {
    const names = new Map<string, string>();
    this.#checkDefaultKeys(defaults);
    return Object.entries(entries).flatMap(([name, entry]) => {
      const path = ['controllers', name];
      const twin = names.get(name.toLowerCase());
      names.set(name.toLowerCase(), name);
      if (twin) this.#validator.report(path, `differs from ${twin} only in letter case, which names ignore.`);
      if (!isName(name)) this.#validator.report(path, NAME_RULE);
      if (isFields(entry)) return this.#read(name, entry, defaults, path) ?? [];
      this.#validator.report(path, 'must be a map with "type" and the address of the device, indented under the name.');
      return [];
    });
  }

  /** A misspelt key shows now, not with the first controller of its type. */
  #checkDefaultKeys(defaults: Entry): void {
    for (const [type, { vendor }] of this.#vendors) {
      const ofType = defaults[type];
      if (!isFields(ofType)) continue;
      const trial = new Validator();
      const keys = Object.keys(ofType).filter((key) => !this.#commonKeys.includes(key) && ofType[key] !== null);
      // Without their values, so that no secret is needed yet.
      trial.parse(
        vendor.schema(this.#kinds),
        Object.fromEntries(keys.map((key) => [key, undefined])),
        ['defaults', type],
        this.#commonKeys,
      );
      this.#validator.problems.push(...trial.problems.filter(({ message }) => message.startsWith(UNKNOWN_KEY)));
    }
  }

  #read(name: string, own: Entry, defaults: Entry, path: KeyPath): Controller | undefined {
    const known = this.#vendors.get(this.#validator.parse(this.#type, own.type, [...path, 'type']) ?? '');
    if (!known) return undefined;
    const { vendor } = known;
    const isCommon = ([key]: [string, unknown]): boolean => this.#commonKeys.includes(key);
    const ofType = (defaults[vendor.type] ?? {}) as Entry;
    const entry = { ...Object.fromEntries(Object.entries(defaults).filter(isCommon)), ...ofType, ...own };
    const particular = Object.fromEntries(Object.entries(entry).filter((pair) => !isCommon(pair)));

    const firstProblem = this.#validator.problems.length;
    const common = this.#validator.parse(this.#common, entry, path);
    const settings = this.#validator.parse(
      (known.schema ??= vendor.schema(this.#kinds)),
      particular,
      path,
      this.#commonKeys,
    );
    const lacking = common?.allow?.filter((hatch) => !vendor.hatches.includes(hatch)) ?? [];
    if (lacking.length > 0) {
      this.#validator.report(
        [...path, 'allow'],
        `${vendor.label} has no ${lacking.join()}. It has ${vendor.hatches.join(', ') || 'none'}.`,
      );
    }
    for (const problem of this.#validator.problems.slice(firstProblem)) {
      const inside = problem.path.slice(path.length);
      const key = String(inside[0]);
      if (!(key in own) && key in entry)
        problem.path = ['defaults', ...(key in ofType ? [vendor.type] : []), ...inside];
    }
    if (!common || settings === undefined) return undefined;

    const controller = {
      name,
      description: common.description,
      tags: [...new Set(common.tags)],
      writable: (common.writable ?? false) && !this.#readOnly,
      writableResources: common.writable_resources,
      allow: common.allow ?? [],
      roles: common.roles,
      trunks: common.trunks,
      tunnelHosts: common.tunnel_hosts,
      timeoutMs: common.timeout ?? DEFAULT_TIMEOUT_MS,
      concurrency: common.concurrency ?? DEFAULT_CONCURRENCY,
      settings,
    };
    return { ...controller, vendor, revision: revisionOf(controller, entry) };
  }
}

/** A controller from one entry of the file, such as a simulator's. */
export function controllerFrom<Settings>(
  vendor: Vendor<Settings>,
  entry: Entry,
  name: string = vendor.type,
  sources: KindSources = {},
  defaults: Entry = {},
): Controller<Settings> {
  const validator = new Validator();
  const reader = new ControllerReader([vendor], settingKinds(sources), validator);
  const [controller] = reader.readAll({ [name]: { type: vendor.type, ...entry } }, defaults);
  if (validator.problems.length === 0) return controller as Controller<Settings>;
  throw new ConfigError(
    validator.problems
      .map(
        ({ path, message, hideKey }) =>
          `${path.slice(path[0] === 'defaults' ? 0 : 1, hideKey ? -1 : undefined).join('.')}: ${message}`,
      )
      .join('\n'),
  );
}
