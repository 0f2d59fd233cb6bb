// What the watcher remembers of a device from one poll to the next. Times are milliseconds since 1970.
import type { ErrorCode } from '../../model/errors.ts';
import type { Activity, ClientRecord, ClientTraffic, Vitals, WatchEvent } from '../../model/readings.ts';

export interface HistoryEvent extends WatchEvent {
  /** The gateway's changes that made it. */
  changes?: string[];
  /** The host names in its text, which a token with pseudonyms must not see. */
  hosts?: string[];
}

/** An event of the device that is being polled, which is stored without the controller's present name. */
export type DeviceEvent = Omit<HistoryEvent, 'controller'>;

export interface Failure {
  code: ErrorCode;
  message: string;
  since: number;
  polls: number;
}

export interface HealthState {
  checkedAt: number;
  /** When the next poll is due. One that comes much later leaves a gap. */
  dueAt: number;
  /** Of the last poll that was answered. */
  reading?: { at: number; vitals: Vitals };
  failure?: Failure;
  /** Since when it has been down, once a second poll has confirmed that. */
  downSince?: number;
  /** By the key of their totals: the uplinks and gear that are down, and since when, if that was seen. */
  down: [key: string, since: number | null][];
}

export interface ClientsState {
  at: number;
  records: ClientRecord[];
  traffic: ClientTraffic[];
  /** The notes of the last list, while no list has been whole. */
  incomplete?: string;
}

/** The part of the last reading of clients that an overview needs. */
export interface ActivityState extends Pick<Activity, 'tunnels' | 'radios'> {
  at: number;
  /** By network: the clients that are online. */
  online: [network: string, clients: number][];
}

export interface ConfigState {
  /** When the last poll that ran to its end began. */
  checkedAt: number;
  /** Tells whether anything changed, without opening the snapshot. */
  digest: string;
  /** When a change last wrote to the device, as of that poll and by the database's clock. */
  writtenAt: number;
  /** The gateway's recent changes, which are accounted for. */
  changes?: string[];
  certificates?: { name: string; expiresAt: number }[];
  /** By check: what the last audit found. A check that has yet to run has no entry. */
  findings: Record<string, string[]>;
  isAudited: boolean;
}

export interface States {
  health?: HealthState;
  clients?: ClientsState;
  activity?: ActivityState;
  config?: ConfigState;
}
