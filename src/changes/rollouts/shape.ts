// What a rollout's plan holds besides the sum of its parts. Plans of the released version lack all that is optional.

/** What its caller asked of a rollout's timing and brakes. Times are milliseconds since 1970. */
export interface Pace {
  startAt?: number;
  /** No part begins later. */
  deadline?: number;
  /** Between a wave and its health check. */
  waitMs?: number;
  /** It stops at this many. */
  maxFailures?: number;
}

/** A part with a change of its own. */
export interface StoredPart {
  /** The name of its device, or of its site. */
  controller: string;
  id: string;
  hash: string;
  /** Parts with one number have the same effect. */
  group?: number;
  /** Of a disruptive rollout: the parts of a lane run one after another, in their order. */
  lane?: string;
  /** It was offline, so its change holds only the request, and is planned once it answers. */
  isDeferred?: boolean;
}

/** A device or a site of a rollout: with a change of its own, or with the reason why it has none. */
export type RolloutPart =
  | StoredPart
  | { controller: string; status: 'skipped' | 'failed' | 'unchanged'; detail?: string };

export interface RolloutPlan {
  /** `serial`: it takes sites down while it lasts, as an upgrade does. */
  mode: 'canary' | 'serial';
  /** In the order in which they run. */
  parts: RolloutPart[];
  pace?: Pace;
}
