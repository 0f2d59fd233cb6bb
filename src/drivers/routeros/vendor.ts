import { z } from 'zod';
import type { Vendor } from '../../model/vendor.ts';
import {
  hasCredential,
  NEEDS_CREDENTIAL,
  sshAddress,
  sshEndpoint,
  type SshSettings,
  sshShape,
  toSshSettings,
} from '../shared/ssh/settings.ts';

export interface RouterosSettings extends SshSettings {
  /** The code page in which the router's text was typed, as `TextDecoder` names it. */
  encoding: string;
}

const ENCODINGS = /^(?:utf-8|windows-(?:125\d|874)|iso-8859-\d+|koi8-[ru]|ibm866)$/;

function codePage(label: string): string | undefined {
  try {
    return ENCODINGS.exec(new TextDecoder(label).encoding)?.[0];
  } catch {
    return undefined;
  }
}

export const routeros: Vendor<RouterosSettings> = {
  type: 'routeros',
  label: 'MikroTik RouterOS',
  aliases: ['routerboard', 'ros', 'chr'],

  schema(kinds) {
    return z
      .strictObject({
        host: kinds.host.describe('The name or address of the router.'),
        username: kinds.text.describe('The RouterOS user.'),
        ...sshShape(kinds),
        encoding: z
          .string()
          .refine(codePage, 'must be utf-8 or a one-byte code page, such as windows-1251')
          .optional()
          .describe('The code page of comments and names, such as windows-1251; utf-8 by default.'),
      })
      .refine(hasCredential, NEEDS_CREDENTIAL)
      .transform((entry) => ({
        ...toSshSettings(entry, entry.host.host, entry.username),
        encoding: codePage(entry.encoding ?? '') ?? 'utf-8',
      }));
  },

  environment: {
    ROUTEROS_HOST: ['host'],
    ROUTEROS_PORT: ['port'],
    ROUTEROS_USERNAME: ['username'],
    ROUTEROS_PASSWORD: ['password'],
    ROUTEROS_PRIVATE_KEY: ['private_key'],
    ROUTEROS_FINGERPRINT: ['host_key', 'fingerprint'],
  },
  credentials: [
    { key: 'username', label: 'User name', secret: false },
    { key: 'password', label: 'Password (none if a key is used)', secret: true, optional: true },
    { key: 'private_key', label: 'Private key', secret: true, optional: true },
  ],
  entryFor: (address) => ({ host: address }),
  address: sshAddress,
  endpoints: (settings) => [sshEndpoint(settings)],
  hatches: ['run_command'],
  hasReadCommands: true,
  hostNames: { 'ip.dhcp-server.lease': ['host-name'], 'ip.dns.static': ['name'], 'ip.neighbor': ['identity'] },

  async open(controller) {
    const { RouterosDriver } = await import('./driver.ts');
    return new RouterosDriver(controller);
  },
};
