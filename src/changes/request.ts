import type { Call } from '../model/call.ts';
import type { Caller } from '../model/caller.ts';
import type { Controller } from '../model/controller.ts';
import type { Driver } from '../model/driver.ts';
import type { Operation } from '../model/operations.ts';
import type { Proposal } from '../model/writer.ts';
import type { SecretItem } from '../site/object-plan.ts';

/** Who asks, and how to keep them posted. A `ToolContext` is one. */
export interface Asker {
  caller: Caller;
  requestId?: string;
  /** Stops planning and waiting, never a change that has begun. */
  signal?: AbortSignal;
  progress?(message: string): void;
}

/** A tool's own arguments. All of them together tell a resend from a new request. */
export interface WriteArguments {
  dry_run?: boolean;
  reason?: string;
  /** Such as `2h`. */
  expires_in?: string;
  start_at?: string;
}

export interface ChangeRequest {
  tool: string;
  args: WriteArguments;
}

export type RevealItem = SecretItem;

/**
 * Operations to run as one. A reference by label reaches into earlier parts. One by number counts its own part's
 * operations, or the parts where each is a single operation.
 */
export interface Draft {
  /** A site object's part has its whole `site`, of which `controller` is any. An update without an id ensures it. */
  parts: { controller: Controller; site?: readonly Controller[]; operations: readonly Operation[] }[];
  title?: string;
  /** The caller wrote the operations itself, rather than one of our planners. */
  asTyped?: boolean;
  notes?: string[];
  reveals?: RevealItem[];
}

/** The same job on several devices, as one change for each under one approval. */
export interface Rollout {
  controllers: readonly Controller[];
  /** A device that lacks what was named is skipped, not failed. */
  skipsMissing?: boolean;
  /** `unsupported` skips the device, and any other error is listed as its outcome. */
  plan(driver: Driver, call: Call, controller: Controller): Promise<Proposal>;
}
