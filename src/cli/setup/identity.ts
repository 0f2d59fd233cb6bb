import { hostAndPort } from '../../drivers/shared/route/route.ts';
import type { Controller } from '../../model/controller.ts';
import type { Endpoint } from '../../model/vendor.ts';

/** A jump host comes before what lies behind it, and only once. */
export function endpointsOf({ vendor, settings }: Controller): Endpoint[] {
  const withHops = (endpoint: Endpoint): Endpoint[] => [...(endpoint.via ? withHops(endpoint.via) : []), endpoint];
  const all = vendor.endpoints(settings).flatMap(withHops);
  return [...new Map(all.map((endpoint) => [endpoint.pinKey.join(), endpoint])).values()];
}

/** With the hops before it, since sites behind different ones often use the same address. */
export function placeName(endpoint: Endpoint): string {
  const hop = endpoint.via ? placeName(endpoint.via) : endpoint.proxy && hostAndPort(endpoint.proxy);
  return `${hostAndPort(endpoint)}${hop ? ` via ${hop}` : ''}`;
}

export function identityName({ protocol }: Endpoint): string {
  return protocol === 'tls' ? 'certificate' : 'host key';
}

export type TrustKind = 'pinned' | 'insecure' | 'ca_file' | 'known_hosts' | 'system' | 'none';

export function trustKind({ protocol, pinned, trust }: Endpoint): TrustKind {
  if (pinned) return 'pinned';
  if (protocol === 'ssh') return trust?.knownHosts ? 'known_hosts' : 'none';
  if (trust?.insecure) return 'insecure';
  return trust?.ca ? 'ca_file' : 'system';
}
