import { z } from 'zod';
import type { SettingKinds, Vendor } from '../../model/vendor.ts';
import { routeOf, via } from '../shared/route/route.ts';
import { routeShape } from '../shared/ssh/settings.ts';
import { tlsEndpoint } from '../shared/tls.ts';
import { ANY_CONSOLE, CLOUD_DOMAINS, CLOUD_EXAMPLE, cloudAddress, connectorPath } from './cloud/address.ts';
import { type Module, MODULES, type UnifiSettings } from './settings.ts';

const ACCESS_PORT = '12445';

function accessUrlOf(consoleUrl: string): string {
  return Object.assign(new URL(consoleUrl), { port: ACCESS_PORT }).origin;
}

function schema(kinds: SettingKinds): z.ZodType<UnifiSettings> {
  const access = z.strictObject({
    url: kinds.url.optional().describe(`The Access developer API; port ${ACCESS_PORT} of the console by default.`),
    token: kinds.secret.describe('An API token made inside the Access application. A console key does not work.'),
    tls: kinds.tls.describe("How Access's own certificate is verified; like the console's by default."),
  });
  return z
    .strictObject({
      url: kinds.typedUrl
        .transform(({ origin, typed }) => ({ origin, cloud: cloudAddress(typed) }))
        .describe(
          'The console, with its port if that is not 443 (8443 on a standalone controller), or its address at unifi.ui.com.',
        ),
      api_key: kinds.secret
        .optional()
        .describe('A local API key, enough for Network on UniFi OS; for the cloud, one made at unifi.ui.com.'),
      username: kinds.text.optional().describe("A local account, for a standalone controller or Protect's history."),
      password: kinds.secret.optional().describe("That account's password."),
      tls: kinds.tls.describe("How the console's certificate is verified."),
      ...routeShape(kinds),
      site: kinds.text.optional().describe('The site, by short name, display name or UUID; "default" by default.'),
      modules: z
        .array(z.string().trim().toLowerCase().pipe(z.enum(MODULES)))
        .min(1)
        .optional()
        .describe('The applications to use: network, protect, access. Network alone by default.'),
      access: access.optional().describe('How to reach UniFi Access.'),
    })
    .superRefine((entry, context) => {
      const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
      const onlyAccess = entry.modules?.every((module) => module === 'access');
      const { cloud } = entry.url;
      if (cloud && !cloud.consoleId)
        refuse('url', `names no console. Open it at unifi.ui.com and copy the address, ${CLOUD_EXAMPLE}`);
      if (cloud && entry.access && !entry.access.url)
        refuse('access', "needs its url, since UniFi's cloud does not reach Access");
      if (cloud && (entry.username ?? !entry.api_key))
        refuse('api_key', "UniFi's cloud takes a key made at unifi.ui.com, and no username or password");
      else if (entry.username && !entry.password) refuse('password', 'a username needs its password');
      else if (entry.password && !entry.username) refuse('username', 'a password needs its username');
      else if (!entry.api_key && !entry.username && !onlyAccess) {
        refuse('api_key', 'give an api_key, or a username and password');
      }
      if (entry.modules?.includes('access') && !entry.access) refuse('access', 'the access module needs access.token');
    })
    .transform(
      ({ url: { origin, cloud }, tls, api_key, username, password, site, modules, access, ...hops }): UnifiSettings => {
        const url = cloud?.url ?? origin;
        const route = routeOf(hops);
        const implied: Module[] = access ? ['network', 'access'] : ['network'];
        return {
          url,
          consoleId: cloud?.consoleId,
          tls,
          route,
          apiKey: api_key,
          login: username && password ? { username, password } : undefined,
          site: site?.trim() || cloud?.site || 'default',
          modules: modules ?? implied,
          access: access && {
            url: access.url ?? accessUrlOf(url),
            tls: Object.values(access.tls).some(Boolean) ? access.tls : tls,
            route,
            token: access.token,
          },
        };
      },
    );
}

export const unifi: Vendor<UnifiSettings> = {
  type: 'unifi',
  label: 'UniFi',
  aliases: ['ubiquiti', 'ubnt', 'udm', 'udr', 'ucg', 'uxg', 'usg'],
  schema,
  environment: {
    UNIFI_HOST: ['url'],
    UNIFI_API_KEY: ['api_key'],
    UNIFI_USERNAME: ['username'],
    UNIFI_PASSWORD: ['password'],
    UNIFI_SITE: ['site'],
    UNIFI_FINGERPRINT: ['tls', 'fingerprint'],
  },
  credentials: [
    { key: 'api_key', label: 'API key (a standalone controller has none)', secret: true, optional: true },
    { key: 'username', label: 'Local username (not needed with a key)', secret: false, optional: true },
    { key: 'password', label: 'Password', secret: true, optional: true },
  ],
  entryFor(address) {
    const cloud = cloudAddress(address);
    const consoleId = cloud?.isAccount ? ANY_CONSOLE : cloud?.consoleId;
    if (!cloud || !consoleId) return { url: address };
    return { url: cloud.url + connectorPath(consoleId), ...(cloud.site && { site: cloud.site }) };
  },
  address: ({ url, consoleId, site, route }) =>
    // A console's id is the same by whatever route the cloud is reached.
    consoleId ? `${url}${connectorPath(consoleId)}/${site.toLowerCase()}` : `${url}/${site.toLowerCase()}${via(route)}`,
  endpoints: ({ url, consoleId, tls, route, access, modules }) => [
    { ...tlsEndpoint(url, tls, route), relayDomains: consoleId ? CLOUD_DOMAINS : undefined },
    ...(access && modules.includes('access') ? [tlsEndpoint(access.url, access.tls, route, ['access', 'tls'])] : []),
  ],
  hostNames: {
    'network.client': ['name', 'hostname', 'local_dns_record'],
    'network.device': ['name'],
    'network.static_dns': ['key'],
    'protect.camera': ['name'],
  },
  hatches: ['raw_api_call'],
  hasReadCommands: false,
  sites: async (controller, call) => (await import('./sites.ts')).listSites(controller, call),
  async open(controller) {
    const { UnifiDriver } = await import('./driver.ts');
    return new UnifiDriver(controller);
  },
};
