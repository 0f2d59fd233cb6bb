import type { Request } from 'express';
import type { Services } from '../services.ts';

/** The gateway's own tokens have one scope. What one may do is kept with its connection. */
export const SCOPE = 'gatewarden';

/** All under one path, so that a proxy can publish them with one rule. */
export const OAUTH_ROUTES = {
  authorization: '/oauth/authorize',
  token: '/oauth/token',
  registration: '/oauth/register',
  revocation: '/oauth/revoke',
  jwks: '/oauth/keys',
};

/** The gateway's URLs as others know them, none with a slash at its end. */
export interface Addresses {
  issuer: string;
  resource: string;
  consoleUrl: string;
}

export function addressesOf({ settings, config }: Pick<Services, 'settings' | 'config'>, request: Request): Addresses {
  const published = (config().oauth || undefined)?.url;
  // The published name may be the one asked for, and the console is not there.
  const host = published ? listeningAt(settings.host, request.socket.localPort) : request.headers.host;
  const forPeople = settings.publicUrl?.replace(/\/$/, '') ?? `${request.protocol}://${host}`;
  const issuer = published ?? forPeople;
  return { issuer, resource: `${issuer}/mcp`, consoleUrl: `${forPeople}/console` };
}

/** Where a client on this machine finds a listener. */
export function listeningAt(host: string, port: number | undefined): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
