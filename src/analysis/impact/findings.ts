import type { VitalHost } from '../../model/meanings.ts';
import type { FlowRecord } from './flow-record.ts';

/** What a change does to packets, by kind. The guard gives each kind its reason. */
export type FlowFindingKind =
  /** Flows pass that did not. */
  | 'opened'
  /** The same, from the internet. */
  | 'exposed'
  /** The same, where a block singled them out. */
  | 'lifted'
  /** It opens nothing today, and may later. */
  | 'latent'
  /** Flows that pass already land somewhere else. */
  | 'diverted'
  /** Flows leave by another uplink or tunnel. */
  | 'rerouted'
  /** A network, a tunnel or the admins lose something that they cannot do without. */
  | 'starved'
  /** The device can no longer send something itself, such as its logs. */
  | 'muted';

export interface FlowFinding {
  kind: FlowFindingKind;
  detail: string;
}

/** Flows that a change closed, by where they landed. `despite` has the blocks, by `ruleKey`, that they had got past. */
export type Landings = { place: string; flows: FlowRecord; despite: string[] }[];

/** What the analysis of a change needs to know besides the packet models. */
export interface Circumstances {
  /** What people call the hosts at these addresses. */
  names?: ReadonlyMap<string, string>;
  /** The DNS servers that DHCP hands out, each list with an address or the subnet of its network. */
  resolvers?: { subnet: string; servers: string[] }[];
  /** By address. */
  vital?: VitalHost[];
  /** The gateway comes through a tunnel, which ends at the vital hosts in its role, or may end at any host. */
  tunnel?: 'known' | 'anywhere';
  /** The change puts back what its caller removed, and these flows were closed by that. */
  restorable?: Landings;
  /** The blocks, by `ruleKey`, that are the caller's own. */
  ownBlocks?: ReadonlySet<string>;
  /** What it closes may be put back, and is to be recorded. */
  isReversible?: boolean;
  /** The networks that go were made by the caller itself. */
  ownsNetworks?: boolean;
  /** When the change's rules hold, in words. */
  schedule?: string;
  /** VPN peers that come or go. The reach of a new one, which has a `name`, is to be told. */
  peers?: { name?: string; addresses: string[] }[];
}
