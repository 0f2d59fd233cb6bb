import { dirname } from 'node:path';
import { z } from 'zod';
import type { Inventory } from '../model/config.ts';
import { selectorsOf, selects } from '../model/controller.ts';
import type { Invariant } from '../model/packet-invariants.ts';
import { didYouMean } from '../model/suggest.ts';
import { isFields, type Secret } from '../model/values.ts';
import type { Vendor } from '../model/vendor.ts';
import { type NamedToken, readTokens } from './callers.ts';
import { type ChangeConfig, checkChangeConfig } from './change-settings.ts';
import { ControllerReader } from './controllers.ts';
import { ConfigDocument } from './document.ts';
import { type Env, type Environment, readEnvironment } from './environment.ts';
import { ConfigError } from './errors.ts';
import { checkExpected, type Expectation } from './expected.ts';
import { Files } from './files.ts';
import { checkInvariantSettings } from './invariants.ts';
import type { OauthConfig } from './oauth.ts';
import { refusal } from './refusal.ts';
import { sectionSchemas } from './schema.ts';
import { settingKinds } from './setting-kinds.ts';
import { readSetting, SETTINGS, type Settings } from './settings.ts';
import { placeInSites } from './sites.ts';
import { looksLikeToken, tokenDigest } from './tokens.ts';
import { Validator } from './validate.ts';
import { entriesFromVariables, idleVariables } from './variables.ts';
import type { WatchConfig } from './watching.ts';

export interface Config extends Inventory, ChangeConfig {
  oauth: OauthConfig;
  watch: WatchConfig;
  invariants: Invariant[];
  expected: Expectation[];
  /** Undefined when there is no file. */
  path?: string;
  /** What is valid but probably not meant, for the log. */
  warnings: readonly string[];
}

export interface LoadOptions {
  settings: Settings;
  env: Env;
  cwd: string;
  /** Instead of the file that the settings name. */
  path?: string;
  vendors: readonly Vendor[];
  /** A document to use instead of a file. */
  data?: unknown;
}

/** A heading with nothing under it, as when every entry is commented out, counts as left out. */
function writtenSections(data: Record<string, unknown>): Record<string, unknown> {
  const mayBeEmpty = ['defaults', 'controllers', 'sites', 'tokens'];
  return Object.fromEntries(
    Object.entries(data).filter(
      ([key, value]) => !key.startsWith('x-') && !(value === null && mayBeEmpty.includes(key)),
    ),
  );
}

function tokensFromVariables(environment: Environment, files: Files): NamedToken[] {
  const callers = [
    { name: 'default', role: 'write', setting: SETTINGS.token },
    { name: 'approver', role: 'approve', setting: SETTINGS.approverToken },
  ] as const;
  return callers.flatMap(({ name, role, setting }) => {
    const token = readSetting(setting, environment, files);
    return token
      ? [{ name, path: [setting.variable], entry: { token, role, controllers: ['*'], pseudonyms: false } }]
      : [];
  });
}

/** Commands send the token in these variables, so one that the file lists, for the same side, defines no second caller. */
function onlyPresents({ entry: { token, role } }: NamedToken, listed: readonly NamedToken[]): boolean {
  const digest = tokenDigest(token?.reveal() ?? '');
  return listed.some(
    ({ entry }) =>
      (entry.role === 'approve') === (role === 'approve') &&
      digest.equals(entry.hash ?? tokenDigest(entry.token?.reveal() ?? '')),
  );
}

/** A scope that selects nothing grants nothing, and must not stop the edit that removes its last controller. */
function tokenWarnings({ controllers, tokens }: Inventory): string[] {
  const known = selectorsOf(controllers);
  return tokens.flatMap(({ caller, expiresAt }) => [
    ...(expiresAt && expiresAt <= new Date()
      ? [`the token ${caller.name} expired at ${expiresAt.toISOString()}.`]
      : []),
    ...caller.controllers
      .filter((selector) => selector !== '*' && !controllers.some((controller) => selects(selector, controller)))
      .map(
        (selector) =>
          `the token ${caller.name} names ${selector}, which is no controller.${didYouMean(selector, known)}`,
      ),
  ]);
}

/** Reads and checks the whole configuration, or throws a `ConfigError` that lists its faults. */
export function loadConfig(options: LoadOptions, files = new Files()): Config {
  const { settings, cwd, vendors } = options;
  const environment = readEnvironment(options.env, cwd, options.path ?? settings.config, files);
  const { variables: env, configPath } = environment;
  const path = options.data === undefined ? configPath : undefined;
  const document = path === undefined ? undefined : new ConfigDocument(path, files.read(path));
  const fromVariables = !document && options.data === undefined;
  const data = fromVariables
    ? { controllers: entriesFromVariables(vendors, env) }
    : (options.data ?? document?.data ?? {});
  if (!isFields(data))
    throw new ConfigError(`${path}: must be a map with sections such as "controllers" and "tokens".`);

  const origin = { document, variableVendors: fromVariables ? vendors : [] };

  const secrets: Secret[] = [];
  const kinds = settingKinds({ env, directory: path ? dirname(path) : cwd, files, secrets });
  const validator = new Validator();
  const sections = validator.parse(z.strictObject(sectionSchemas(kinds, vendors)), writtenSections(data), []);
  const entries = new ControllerReader(vendors, kinds, validator, settings.readOnly).readAll(
    isFields(data.controllers) ? data.controllers : {},
    isFields(data.defaults) ? data.defaults : {},
  );
  // An entry with a fault is missing here, and would be reported a second time.
  const controllers = placeInSites(entries, (validator.problems.length === 0 && sections?.sites) || {}, validator);
  const places = new Map(document?.namesIn('controllers').map((name, place) => [name, place]));
  controllers.sort((a, b) => (places.get(a.name) ?? 0) - (places.get(b.name) ?? 0));
  for (const name of Object.keys(isFields(data.tokens) ? data.tokens : {}).filter(looksLikeToken)) {
    validator.report(['tokens', name], 'this name is a token. Write NAME: { token: …, role: … }.');
  }
  const ofVariables = tokensFromVariables(environment, files);
  const ofFile = Object.entries(sections?.tokens ?? {}).map(([name, entry]) => ({
    name,
    entry,
    path: ['tokens', name],
  }));
  const tokens = readTokens([...ofVariables.filter((one) => !onlyPresents(one, ofFile)), ...ofFile], validator);
  if (!sections || validator.problems.length > 0) throw refusal(validator.problems, origin);

  const { defaults: _defaults, sites: _sites, ...others } = sections;
  const outside = [
    ...ofVariables.map(({ entry }) => entry.token),
    settings.stateKey,
    settings.databaseUrl,
    settings.modelKey,
  ];
  const config = {
    ...others,
    path,
    controllers,
    tokens,
    secrets: [...secrets, ...outside.filter((secret) => secret !== undefined)],
  };
  const problems = [
    ...checkChangeConfig(config, config),
    ...checkInvariantSettings(config.invariants, config),
    ...checkExpected(config.expected, config),
  ];
  if (problems.length > 0) throw refusal(problems, origin);
  const idle = options.data === undefined ? idleVariables(vendors, env, path, path ? files.read(path) : '') : [];
  return { ...config, warnings: [...idle, ...tokenWarnings(config)] };
}
