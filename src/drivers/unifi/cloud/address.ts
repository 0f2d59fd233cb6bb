// Loaded at start-up.

const API = 'https://api.ui.com';
const CLOUD_HOSTS = ['api.ui.com', 'unifi.ui.com'];
const CONNECTOR = '/v1/connector/consoles/';
const CONSOLE_ID = /^[\w-]+(?::\d+)?$/;

/** Stands for an account, while `gatewarden add` lists its consoles. */
export const ANY_CONSOLE = '*';

/** What a console dials to stay in reach of the cloud. */
export const CLOUD_DOMAINS = ['ui.com', 'ubnt.com', 'amazonaws.com'];

export const CLOUD_EXAMPLE = 'https://unifi.ui.com/consoles/ID/network/default';

export interface CloudAddress {
  /** The origin of the Site Manager API. */
  url: string;
  /** Missing if the address names none, or a malformed one. */
  consoleId?: string;
  site?: string;
  /** The address names no console at all. */
  isAccount: boolean;
}

export function connectorPath(consoleId: string): string {
  return CONNECTOR + consoleId;
}

/** What an address from the browser or from the API's manual says; undefined for a console's own. */
export function cloudAddress(typed: string): CloudAddress | undefined {
  const whole = typed.includes('://') ? typed.trim() : `https://${typed.trim()}`;
  if (!URL.canParse(whole)) return undefined;
  const { origin, hostname, pathname } = new URL(whole);
  const isVendors = CLOUD_HOSTS.includes(hostname.replace(/\.$/, ''));
  // Elsewhere, only these paths tell that the host stands for the cloud.
  if (!isVendors && !/^\/v1\/(?:connector|hosts)(?:\/|$)/i.test(pathname)) return undefined;
  const path = pathname.replaceAll(/%3a/gi, ':');
  const [, id] = /\/(?:consoles|network-servers|hosts)\/([^/]+)/i.exec(path) ?? [];
  const [, site] = /\/(?:api\/s|api\/site|v1\/sites|network(?!\/(?:api|v2|integration)\b))\/([\w-]+)/.exec(path) ?? [];
  return {
    url: isVendors ? API : origin,
    consoleId: id === ANY_CONSOLE || CONSOLE_ID.test(id ?? '') ? id : undefined,
    site: id && site,
    isAccount: id === undefined,
  };
}
