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
  /** Of a disruptive rollout: the parts of a lane run one after another, in their order. */
  lane?: string;
  /** Why it could not be read. Its change then holds only the request, and is planned once it answers. */
  offline?: string;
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
  /** A part that lacks what was named is skipped, not failed. */
  skipsMissing?: boolean;
}

export function storedParts({ parts }: Pick<RolloutPlan, 'parts'>): StoredPart[] {
  return parts.filter((part) => 'id' in part);
}
