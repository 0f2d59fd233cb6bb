import type { Vendor } from './vendor.ts';

/** Ways round the catalogue, each off until a controller lists it under `allow`. */
export type EscapeHatch = 'run_command' | 'raw_api_call';

/** What a device does for its site: route and filter, carry VLANs, or serve Wi-Fi. */
export type SiteRole = 'router' | 'switch' | 'wifi';

/** One entry of `controllers.yaml`, with defaults applied and secrets read. */
export interface Controller<Settings = unknown> {
  name: string;
  vendor: Vendor<Settings>;
  description?: string;
  /** Lower case. */
  tags: readonly string[];
  /** Already false when the whole gateway is read-only. */
  writable: boolean;
  /** Lower case. Without one, it is a site of its own. */
  site?: string;
  /** Of its site, for site files. */
  variables?: Readonly<Record<string, string>>;
  /** If given, the only resources and actions that may be written; a name may end in `*`. */
  writableResources?: readonly string[];
  allow: readonly EscapeHatch[];
  /** Stated where the device does not make them evident. */
  roles?: readonly SiteRole[];
  trunks?: readonly string[];
  /** The hosts at its site, by address or MAC, through which the gateway gets there. Empty says that there are none. */
  tunnelHosts?: readonly string[];
  timeoutMs: number;
  /** Calls that may run on the device at once. */
  concurrency: number;
  settings: Settings;
  /** Differs whenever anything above differs, secrets included. */
  revision: string;
}

export type Selectable = Pick<Controller, 'name' | 'tags' | 'site'>;

export function siteOf({ name, site }: Selectable): string {
  return site ?? name.toLowerCase();
}

/** Whether a selector (a name, `site:NAME`, `tag:NAME` or `*`) names this controller. */
export function selects(selector: string, controller: Selectable): boolean {
  const wanted = selector.trim().toLowerCase();
  if (wanted.startsWith('tag:')) return controller.tags.includes(wanted.slice('tag:'.length).trim());
  if (wanted.startsWith('site:')) return siteOf(controller) === wanted.slice('site:'.length).trim();
  return wanted === '*' || wanted === controller.name.toLowerCase();
}

export function selectsAny(selectors: readonly string[], controller: Selectable): boolean {
  return selectors.some((selector) => selects(selector, controller));
}

/** What to suggest for a selector that names none of them. */
export function selectorsOf(controllers: readonly Selectable[]): Set<string> {
  return new Set(
    controllers.flatMap(({ name, tags, site }) => [
      name,
      ...(site ? [`site:${site}`] : []),
      ...tags.map((tag) => `tag:${tag}`),
    ]),
  );
}

export function mayRoute({ roles }: Controller): boolean {
  return roles?.includes('router') ?? true;
}
