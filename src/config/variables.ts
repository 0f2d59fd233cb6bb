// Controllers that are defined by variables alone, for running without a file.
import type { Controller } from '../model/controller.ts';
import { isFields } from '../model/values.ts';
import type { Vendor } from '../model/vendor.ts';
import { isSecretName } from '../privacy/secret-fields.ts';
import type { Entry } from './controllers.ts';
import { type Env, isServiceLink, referencedVariables, variable } from './environment.ts';
import { ConfigError, type KeyPath } from './errors.ts';
import { resolvePath } from './files.ts';

export function variablesOf(vendor: Vendor): [name: string, keys: readonly string[]][] {
  return Object.entries({ ...vendor.environment, [`${vendor.type.toUpperCase()}_WRITABLE`]: ['writable'] });
}

export function hostVariable(vendor: Vendor): string {
  return Object.keys(vendor.environment)[0] ?? '';
}

/** The variable that fills these keys of an entry, or the first one below them. */
export function variableFor(vendor: Vendor, keys: KeyPath): string | undefined {
  return variablesOf(vendor).find(
    ([, filled]) => keys.length > 0 && keys.every((key, depth) => (filled[depth] ?? key) === key),
  )?.[0];
}

export function setIn(entry: Entry, [key = '', ...deeper]: readonly string[], value: unknown): void {
  if (deeper.length === 0) entry[key] = value;
  else setIn(isFields(entry[key]) ? entry[key] : (entry[key] = {}), deeper, value);
}

function entryOf(vendor: Vendor, env: Env): Entry {
  const entry: Entry = { type: vendor.type };
  for (const [name, keys] of variablesOf(vendor)) {
    const value = variable(env, name)?.trim();
    const file = variable(env, `${name}_FILE`);
    if (value && file) throw new ConfigError(`${name} and ${name}_FILE are both set. Keep one of them.`);
    if (file) setIn(entry, keys, { file });
    else if (value && !isServiceLink(name, value)) setIn(entry, keys, value);
  }
  return entry;
}

/** One entry for each vendor whose host variable is set, named after its type. */
export function entriesFromVariables(vendors: readonly Vendor[], env: Env): Record<string, Entry> {
  const defined = vendors.filter((vendor) => variable(env, hostVariable(vendor)));
  return Object.fromEntries(defined.map((vendor) => [vendor.type, entryOf(vendor, env)]));
}

const ABOUT_CERTIFICATES = /VERIFY|INSECURE|SSL|TLS|CERT/;

/** Variables that look meant for the gateway and have no effect. They may be another program's, so they stop nothing. */
export function idleVariables(
  vendors: readonly Vendor[],
  env: Env,
  configPath: string | undefined,
  configText: string,
): string[] {
  const named = referencedVariables(configText);
  return vendors.flatMap((vendor) => {
    const known = variablesOf(vendor).map(([name]) => name);
    const host = hostVariable(vendor);
    // Other MCP servers name theirs after the maker or the product, some with MCP_ in front.
    const prefixes = new Set([vendor.type, ...vendor.label.split(' ')].map((word) => word.toUpperCase()));
    const inUse = !configPath && variable(env, host) ? known : [];
    const idle = Object.keys(env).filter(
      (name) =>
        prefixes.has(/^(?:MCP_)?([A-Z]+)_/.exec(name)?.[1] ?? '') &&
        variable(env, name) &&
        !isServiceLink(name, env[name] ?? '') &&
        !named.has(name) &&
        !inUse.includes(name.replace(/_FILE$/, '')),
    );
    if (idle.length === 0) return [];
    const why = configPath
      ? `, because ${configPath} defines the controllers.`
      : `${inUse.length > 0 ? '' : `, because ${host} is not set`}. For ${vendor.label} the gateway reads ${known.join(', ')}.`;
    const trust = idle.some((name) => ABOUT_CERTIFICATES.test(name))
      ? ' No variable turns verification off: pin the device with "gatewarden trust".'
      : '';
    return `${idle.join(', ')} ${idle.length === 1 ? 'is' : 'are'} ignored${why}${trust}`;
  });
}

/** The variable that pins a controller which was defined without a file. */
export function pinVariable({ vendor, settings }: Controller): string | undefined {
  return variableFor(vendor, vendor.endpoints(settings)[0]?.pinKey ?? []);
}

/** The same entries for a new file, which would otherwise displace them. Secrets stay in their variables. */
export function entriesForFile(vendors: readonly Vendor[], env: Env, cwd: string): Record<string, Entry> {
  const entries = entriesFromVariables(vendors, env);
  for (const vendor of vendors) {
    const entry = entries[vendor.type];
    if (!entry) continue;
    for (const [name, keys] of variablesOf(vendor)) {
      const file = variable(env, `${name}_FILE`);
      if (file) setIn(entry, keys, { file: resolvePath(cwd, file) });
      else if (variable(env, name) && isSecretName(keys.join('.'))) setIn(entry, keys, { env: name });
    }
  }
  return entries;
}
