import type { Secret } from '../../model/values.ts';
import type { TlsTrust } from '../../model/vendor.ts';
import type { Route } from '../shared/route/route.ts';

export const MODULES = ['network', 'protect', 'access'] as const;

export type Module = (typeof MODULES)[number];

export interface UnifiSettings {
  url: string;
  /** It is reached through UniFi's cloud connector, whose origin `url` then is. */
  consoleId?: string;
  tls: TlsTrust;
  route: Route;
  apiKey?: Secret;
  login?: { username: string; password: Secret };
  /** A short name, display name or UUID. */
  site: string;
  modules: readonly Module[];
  access?: { url: string; tls: TlsTrust; route: Route; token: Secret };
}
