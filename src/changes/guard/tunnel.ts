// A site that is reached through a proxy, a jump host or a vendor's cloud stays reachable only while a host there does.
import { layoutOf } from '../../analysis/engine/layout.ts';
import { addressRanges } from '../../analysis/sets/addresses.ts';
import { overlaps } from '../../analysis/sets/ranges.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import type { PacketModel } from '../../model/packets.ts';
import type { Risk } from '../../model/risks.ts';
import type { Endpoint } from '../../model/vendor.ts';
import type { Plan } from '../plan.ts';

export interface Tunnel {
  /** By address or MAC, as `tunnel_hosts` names them. Missing where no device of the site has that setting. */
  hosts?: string[];
  /** Names that it may have to look up. */
  domains: string[];
}

/** What a proxy runs over cannot be seen from here. */
const TUNNEL_SERVICES = ['tailscale.com', 'tailscale.io', 'ts.net', 'netbird.io', 'zerotier.com', 'argotunnel.com'];

function hopsOf({ via, proxy }: Endpoint): string[] {
  return via ? [via.host, ...hopsOf(via)] : proxy ? [proxy.host] : [];
}

/** Undefined for a device that is dialled directly, as far as the configuration tells. */
export function tunnelOf(controller: Controller, fleet: readonly Controller[]): Tunnel | undefined {
  const told = fleet.filter((other) => other.tunnelHosts && siteOf(other) === siteOf(controller));
  const hosts = told.length > 0 ? told.flatMap(({ tunnelHosts = [] }) => tunnelHosts) : undefined;
  const [main] = controller.vendor.endpoints(controller.settings);
  if (main?.relayDomains) return { hosts, domains: [...main.relayDomains] };
  const hops = main ? hopsOf(main) : [];
  return hops.length > 0 || hosts?.length ? { hosts, domains: [...hops, ...TUNNEL_SERVICES] } : undefined;
}

/** A tunnel's host that keeps our address, as a subnet router may, is the next hop of the device's answers. */
export function nextHopsToGateway(model: PacketModel | undefined): string[] {
  if (!model?.management) return [];
  const sources = addressRanges(model.management.sources);
  const inward = model.interfaces.filter(({ kind }) => kind !== 'wan').map(({ id }) => id);
  return layoutOf(model)
    .routed.flatMap(({ destinations, hops }) => (overlaps(destinations, sources) ? hops : []))
    .flatMap((hop) => (inward.some((id) => id === hop.interface) ? (hop.gateway ?? []) : []));
}

/** An open tunnel outlives the rule that blocks it, so no timed revert makes this safe. */
export function cutsTunnel(what: string, isHostKnown = true): Risk[] {
  const detail = isHostKnown
    ? `may cut Gatewarden's route to the site: ${what}`
    : `may cut Gatewarden's route to the site, whose host there it cannot tell without "tunnel_hosts": ${what}`;
  return [{ reason: 'lock_out', detail }];
}

/** The plan with its steps marked that only the guard found to endanger a tunnel; undefined if there are none. */
export function withTunnelTraits(planned: Plan, judged: Plan, fleet: readonly Controller[]): Plan | undefined {
  const steps = planned.steps.map((step, index) => {
    const isUnmarked =
      !step.traits.mayLockOut && judged.steps[index]?.risks.some(({ reason }) => reason === 'lock_out');
    const controller = isUnmarked && fleet.find(({ name }) => name === step.controller);
    return controller && tunnelOf(controller, fleet) ? { ...step, traits: { ...step.traits, mayLockOut: true } } : step;
  });
  return steps.some((step, index) => step !== planned.steps[index]) ? { ...planned, steps } : undefined;
}
