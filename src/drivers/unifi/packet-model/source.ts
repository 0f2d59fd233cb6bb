import { HATCH_ACTIONS } from '../../../model/driver.ts';
import type { Step } from '../../../model/operations.ts';
import type { ManagementPath, PacketInterface, PacketSnapshot, PacketSource } from '../../../model/packets.ts';
import type { Fields } from '../../../model/values.ts';
import { connectionEnds } from '../../shared/connection-ends.ts';
import { overlay, type RowAdapter } from '../../shared/overlay.ts';
import { hostOf } from '../../shared/packet-rules.ts';
import { hasIpv6, rangesOf, within } from '../addressing.ts';
import type { Site } from '../api/site.ts';
import { idOf, isBlank } from '../json.ts';
import { dependsOnPrefix } from './delegation.ts';
import { withDerivedPolicies } from './derived-policies.ts';
import { doubtsAboutNow, doubtsAboutPlan } from './doubts.ts';
import { buildModel } from './model.ts';
import { type Reading, readSite, type Tables } from './reading.ts';
import { interfacesOf, routedNetworks } from './topology.ts';

const BEARS_ON_PACKETS =
  /^network\.(?:network|wlan|firewall_\w+|traffic_\w+|port_forward|nat|route|guest_access|teleport|setting)$/;

export function concerns({ operation, before }: Step): boolean {
  if (operation.op === 'action') return operation.action === HATCH_ACTIONS.raw_api_call;
  if (operation.resource === 'network.wireguard_peer')
    return !isBlank(before?.fields.allowed_ips) || ('fields' in operation && !isBlank(operation.fields.allowed_ips));
  // The filters of an SSID come and go with the only clients that they filter.
  if (operation.resource === 'network.wlan' && operation.op !== 'create')
    return (
      operation.op === 'update' && Object.keys(operation.fields).some((name) => name !== 'enabled' && name !== 'name')
    );
  if (operation.resource !== 'network.client') return BEARS_ON_PACKETS.test(operation.resource);
  return 'fields' in operation ? 'blocked' in operation.fields : before?.fields.blocked === true;
}

export function snapshotOf(reading: Reading, management?: ManagementPath): PacketSnapshot {
  const adapter: RowAdapter<Fields> = {
    tableOf: (resource) => Object.keys(reading.tables).find((table) => resource === `network.${table}`),
    idOf,
    write: (row, fields, _id) => ({ ...row, ...fields, _id, edited: true }),
  };
  const now = buildModel(reading);
  const subnetsOf = (network: Fields): string[] =>
    now.interfaces.find(({ id }) => id === idOf(network))?.addresses ?? [];
  return {
    now: { ...now, management, unproved: doubtsAboutNow(reading) },
    after(steps) {
      const { tables, unproved } = overlay<Fields, Tables>(reading.tables, steps, concerns, adapter);
      const planned = {
        ...reading,
        tables: { ...tables, firewall_policy: withDerivedPolicies(reading.tables, tables, subnetsOf) },
      };
      const model = buildModel(planned);
      const hiding = model.interfaces.filter(({ hidesPrefix }) => hidesPrefix);
      const isJudged = hiding.length === 0 || (reading.standIns && !dependsOnPrefix(reading.tables, tables));
      const unseen = isJudged ? [] : hiding.map(({ name }) => `the IPv6 prefix of ${name} is not known`);
      return { ...model, management, unproved: [...unproved, ...unseen, ...doubtsAboutPlan(reading, tables)] };
    },
  };
}

/** The console does not tell whom it talks to. That is sure only where we dial the gateway from one of its networks. */
async function managementPath(site: Site, interfaces: readonly PacketInterface[]): Promise<ManagementPath | undefined> {
  const { url, route, consoleId } = site.settings;
  if (consoleId) return undefined;
  const { source, destination, port } = await connectionEnds(url, route);
  if (!source) return undefined;
  const subnets = interfaces.flatMap(({ addresses }) => addresses);
  const isDirect = subnets.map(hostOf).includes(destination) && within(subnets.flatMap(rangesOf), rangesOf(source));
  return isDirect ? { sources: [source], destinations: [destination], port } : undefined;
}

export function unifiPackets(site: Site): PacketSource {
  return {
    concerns,
    async read(call) {
      const reading = await readSite(site, call);
      const interfaces = interfacesOf(routedNetworks(reading), reading);
      const management = await managementPath(site, interfaces);
      const snapshot = snapshotOf(reading, management);
      const mayHide = (steps: readonly Step[]): boolean =>
        interfaces.some(({ hidesPrefix }) => hidesPrefix) ||
        steps.some(({ operation }) => 'fields' in operation && hasIpv6(operation.fields));
      return {
        ...snapshot,
        forPlan: async (steps) => (mayHide(steps) ? snapshotOf({ ...reading, standIns: true }, management) : snapshot),
      };
    },
  };
}
