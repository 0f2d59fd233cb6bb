import type { ProxySettings } from '../../../model/vendor.ts';
import type { SshSettings } from '../ssh/settings.ts';

export interface HostPort {
  host: string;
  port: number;
}

/** The last hop before a device; none if it is dialled directly. A jump host has a route of its own. */
export interface Route {
  proxy?: ProxySettings;
  jump?: JumpHost;
}

export interface JumpHost extends SshSettings {
  /** The entry key under which it stands; `jump` by default. */
  at?: readonly string[];
}

export function hostAndPort({ host, port }: HostPort): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** An entry that has both reaches its jump host through its proxy. */
export function routeOf({ proxy, jump }: Route): Route {
  return jump ? { jump: { ...jump, proxy } } : { proxy };
}

export function isRouted({ proxy, jump }: Route): boolean {
  return Boolean(proxy ?? jump);
}

/** Follows a device's address, since sites behind different hops often use the same private one. Stores keep it. */
export function via({ proxy, jump }: Route): string {
  if (jump) return ` via ${hostAndPort(jump)}${via(jump)}`;
  return proxy ? ` via ${hostAndPort(proxy)}` : '';
}

/** Equal for routes whose connections can be shared. It holds their secrets. */
export function routeKey({ proxy, jump }: Route): string {
  const secrets = [jump?.password, jump?.privateKey, jump?.passphrase, (jump ?? { proxy }).proxy?.password];
  return JSON.stringify([proxy, jump, secrets.map((secret) => secret?.reveal())]);
}
