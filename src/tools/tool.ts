import type { z } from 'zod';
import type { Changes } from '../changes/changes.ts';
import type { Config } from '../config/load.ts';
import type { Fleet } from '../fleet/fleet.ts';
import type { Caller } from '../model/caller.ts';
import type { Controller } from '../model/controller.ts';
import type { Memory } from '../model/readings.ts';
import type { History } from '../watch/history/history.ts';
import type { Pager } from './pager.ts';

/** `read` changes nothing, `add` only adds, and `change` may alter or remove what is there. */
export type Effect = 'read' | 'add' | 'change';

export interface ToolContext {
  caller: Caller;
  requestId: string;
  /** Aborts when the client cancels or leaves. */
  signal: AbortSignal;
  config(): Config;
  fleet: Fleet;
  pager: Pager;
  /** The change engine and its store, opened on first use. */
  changes(): Promise<Changes>;
  /** What the watcher stored. Pass it only controllers that `select` gave. */
  history(): Promise<History>;
  /** The same for a tool that only adds it to a live reading, and goes on without it. */
  memory: Memory;
  /** Resolves a `controller` argument for this caller, and notes the controllers for the audit line. */
  select(selector: string | undefined): Controller[];
  /** Tells a client that asked for progress how a long call is going. */
  progress(message: string): void;
}

/** A picture to send beside the result. */
export const IMAGE = Symbol('image');

/** One JSON object. It may hold `Secret`s, which leave as placeholders. */
export type ToolResult = object & { [IMAGE]?: { mimeType: string; data: Uint8Array } };

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  effect: Effect;
  /** Strict. Arguments that many tools share carry no description: the server's instructions explain them once. */
  input: Input;
  /** Offers it only where one of the caller's controllers passes this. */
  needs?(controller: Controller): boolean;
  /** Makes it a `read` tool for a caller who cannot write, where one of the caller's controllers passes this. */
  readsOn?(controller: Controller): boolean;
  /** Its description for such a caller. */
  readDescription?: string;
  run(args: z.output<Input>, context: ToolContext): Promise<ToolResult>;
}

export function defineTool<Input extends z.ZodObject>(tool: Tool<Input>): Tool {
  return tool;
}
