import type { Faults } from './faults.ts';
import type { Scenario } from './scenario.ts';

export interface SimulatorOptions {
  /** The firmware to play; the newest by default. */
  release?: string;
  /** `sample` is a lived-in device with secrets; `factory` is the vendor's start state. */
  state?: 'sample' | 'factory';
  /** Which sample site it stands in, from 1. Devices of one site agree on networks and clients. */
  site?: number;
  /** Clients in the sample state. */
  clients?: number;
  /** Gives the clients MAC addresses from real makers' blocks; otherwise all are locally administered. */
  makers?: boolean;
  /** Filter rules to add to the sample state. */
  rules?: number;
  /** Added to every request. */
  latencyMs?: number;
  /** How long the device takes to put a stored change to work, or to show a new file. */
  provisionMs?: number;
  /** Also runs the vendor's other applications, such as UniFi's Protect and Access. */
  modules?: boolean;
  /** A loopback port; a free one by default. */
  port?: number;
}

export interface Traffic {
  connections: number;
  requests: number;
  /** Requests that asked the device to change or do something. */
  writes: number;
}

export interface Simulator {
  /** Its entry for `controllers.yaml`, with literal secrets. */
  readonly entry: Record<string, unknown>;
  /** Every credential and sample secret it holds, for leak tests. */
  readonly secrets: readonly string[];
  readonly faults: Faults;
  readonly traffic: Traffic;
  readonly scenario: Scenario;
  /**
   * The stored configuration as plain data, in order, without clocks, counters or history. Ids are replaced by what
   * they point at, so the snapshot is equal after an object is deleted and faithfully made again.
   */
  snapshot(): unknown;
  close(): Promise<void>;
}
