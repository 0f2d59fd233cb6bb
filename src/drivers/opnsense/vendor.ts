import { z } from 'zod';
import type { Secret } from '../../model/values.ts';
import type { TlsTrust, Vendor } from '../../model/vendor.ts';
import { type Route, routeOf, via } from '../shared/route/route.ts';
import {
  hasCredential,
  NEEDS_CREDENTIAL,
  routeShape,
  type SshEntry,
  sshEndpoint,
  type SshSettings,
  sshShape,
  toSshSettings,
} from '../shared/ssh/settings.ts';
import { socketOf, tlsEndpoint } from '../shared/tls.ts';

export interface OpnsenseSettings {
  url: string;
  apiKey: Secret;
  apiSecret: Secret;
  tls: TlsTrust;
  route: Route;
  ssh?: SshSettings;
}

/** SSH takes the hops of the API, but for those that it names itself. */
function withHops(shell: SshEntry, { proxy, jump }: Route): SshEntry {
  return { proxy, ...shell, jump: shell.jump ? { ...shell.jump, at: ['ssh', 'jump'] } : jump };
}

export const opnsense: Vendor<OpnsenseSettings> = {
  type: 'opnsense',
  label: 'OPNsense',
  aliases: ['deciso'],

  schema(kinds) {
    const ssh = z
      .strictObject({
        host: kinds.host.optional().describe('The host of url by default.'),
        username: kinds.text.optional().describe('root by default: no other account may write the configuration.'),
        ...sshShape(kinds),
      })
      .refine(hasCredential, NEEDS_CREDENTIAL);
    return z
      .strictObject({
        url: kinds.url.describe('The address of the web interface.'),
        api_key: kinds.secret.describe('The key made under System: Access: Users.'),
        api_secret: kinds.secret.describe('The secret that belongs to the key.'),
        tls: kinds.tls.describe('How the certificate is verified.'),
        ...routeShape(kinds),
        ssh: ssh.optional().describe('Opts in to what the API lacks, such as interface addresses and a timed revert.'),
      })
      .transform(({ url, api_key, api_secret, tls, ssh: shell, ...hops }) => ({
        url,
        apiKey: api_key,
        apiSecret: api_secret,
        tls,
        route: routeOf(hops),
        ssh:
          shell &&
          toSshSettings(withHops(shell, hops), shell.host?.host ?? socketOf(url).host, shell.username ?? 'root'),
      }));
  },

  environment: {
    OPNSENSE_HOST: ['url'],
    OPNSENSE_API_KEY: ['api_key'],
    OPNSENSE_API_SECRET: ['api_secret'],
    OPNSENSE_FINGERPRINT: ['tls', 'fingerprint'],
  },
  credentials: [
    { key: 'api_key', label: 'API key', secret: true },
    { key: 'api_secret', label: 'API secret', secret: true },
  ],
  entryFor: (address) => ({ url: address }),
  address: ({ url, route }) => url + via(route),
  endpoints: ({ url, tls, route, ssh }) => [tlsEndpoint(url, tls, route), ...(ssh ? [sshEndpoint(ssh, ['ssh'])] : [])],
  hatches: ['raw_api_call', 'run_command'],
  hasReadCommands: false,
  hostNames: {
    'dnsmasq.host': ['host'],
    'dnsmasq.leases': ['hostname'],
    'kea.leases4': ['hostname'],
    'kea.dhcpv4.reservation': ['hostname'],
    'dhcpv4.leases': ['hostname'],
    'unbound.host_override': ['hostname'],
    'unbound.host_alias': ['hostname'],
  },

  async open(controller) {
    const { OpnsenseDriver } = await import('./driver.ts');
    return new OpnsenseDriver(controller);
  },
};
