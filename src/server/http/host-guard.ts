import { isIP } from 'node:net';
import type { RequestHandler } from 'express';
import type { Settings } from '../../config/settings.ts';
import type { Services } from '../services.ts';
import type { Refusals } from './refusals.ts';

// DNS rebinding needs a name that a stranger can publish. Addresses, single labels and these suffixes are not.
const PRIVATE_NAME = /^[^.]+$|\.(?:localhost|local|lan|home\.arpa|internal|svc|localdomain)$/;
const LONGEST_QUOTED = 260;

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** The name alone, from a Host header or from a setting typed with a scheme or port. */
function hostName(typed: string): string | undefined {
  return parseUrl(typed.includes('://') ? typed : `http://${typed}`)?.hostname.replace(/\.$/, '');
}

function hostTest({ allowedHosts, publicUrl }: Settings): (host: string) => boolean {
  const allowed = [...allowedHosts, ...(publicUrl ? [publicUrl] : [])].flatMap((entry) => hostName(entry) ?? []);
  return (host) => {
    const name = hostName(host);
    if (name === undefined) return false;
    if (isIP(name) || name.startsWith('[') || PRIVATE_NAME.test(name)) return true;
    return allowed.some((entry) => (entry.startsWith('*') ? name.endsWith(entry.slice(1)) : name === entry));
  };
}

function publishedName(services: Services): string | undefined {
  const url = (services.config().oauth || undefined)?.url;
  return url && hostName(url);
}

/** Keeps what follows it from requests to the name that is published for OAuth clients, unless people use that name too. */
export function unpublished(services: Services, notFound: RequestHandler): RequestHandler {
  const forPeople = hostName(services.settings.publicUrl ?? '');
  return (request, response, next) => {
    const published = publishedName(services);
    const asked = [request.headers.host, ...(request.get('x-forwarded-host')?.split(',') ?? [])];
    const isHidden =
      published && published !== forPeople && asked.some((host = '') => hostName(host.trim()) === published);
    return isHidden ? notFound(request, response, next) : next();
  };
}

/** Refuses what a browser was tricked into sending: a foreign Host (DNS rebinding) or a foreign Origin. */
export function hostGuard(services: Services, refusals: Refusals): RequestHandler {
  const { settings } = services;
  const isAllowedHost = hostTest(settings);
  const listedOrigins = new Set(settings.allowedOrigins.map((entry) => parseUrl(entry)?.origin ?? entry));
  const publicOrigin = parseUrl(settings.publicUrl ?? '')?.origin;
  let lastAllowed: string | undefined;

  return (request, response, next) => {
    const { host = '', origin } = request.headers;
    const refuse = (reason: string, message: string): void =>
      refusals.send(request, response, { status: 403, reason, message });
    if (host === lastAllowed || isAllowedHost(host)) lastAllowed = host;
    else if ((hostName(host) ?? '') !== publishedName(services)) {
      const name = JSON.stringify((hostName(host) ?? host).slice(0, LONGEST_QUOTED));
      return refuse(
        'host_refused',
        `The host name ${name} is not allowed. Add it to GATEWARDEN_ALLOWED_HOSTS, or set GATEWARDEN_PUBLIC_URL.`,
      );
    }
    if (origin === undefined || origin === publicOrigin || parseUrl(origin)?.host === host.toLowerCase()) return next();
    if (!listedOrigins.has(origin) && !listedOrigins.has('*')) {
      const name = JSON.stringify(origin.slice(0, LONGEST_QUOTED));
      return refuse(
        'origin_refused',
        `The origin ${name} is not allowed. Add it to GATEWARDEN_ALLOWED_ORIGINS, or set GATEWARDEN_PUBLIC_URL.`,
      );
    }

    // No credentials are allowed across origins, so such a page needs a bearer token of its own.
    response
      .vary('Origin')
      .set({ 'access-control-allow-origin': origin, 'access-control-expose-headers': 'WWW-Authenticate' });
    if (request.method !== 'OPTIONS') return next();
    const headers = request.headers['access-control-request-headers'] ?? '';
    response
      .status(204)
      .set({ 'access-control-allow-methods': 'GET, POST', 'access-control-allow-headers': headers })
      .end();
  };
}
