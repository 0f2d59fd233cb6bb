// The job tools are short forms of site objects.
import type { WriteArguments } from '../../changes/request.ts';
import type { Controller } from '../../model/controller.ts';
import type { Operation } from '../../model/operations.ts';
import type { KindName } from '../../model/site-objects.ts';
import type { Fields } from '../../model/values.ts';
import type { Proposal } from '../../model/writer.ts';
import { selectForWrite } from '../changes/arguments.ts';
import type { ToolContext, ToolResult } from '../tool.ts';

export type JobArguments = WriteArguments & { controller?: string };

/** What a caller left out or empty is not asked for. */
function given(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined && value !== ''));
}

export function create(kind: KindName, fields: Fields, before?: string): Operation {
  return { op: 'create', resource: `site.${kind}`, fields: given(fields), before: before || undefined };
}

export function ensure(kind: KindName, fields: Fields): Operation {
  return { op: 'update', resource: `site.${kind}`, fields: given(fields) };
}

export function remove(kind: KindName, id: string): Operation {
  return { op: 'delete', resource: `site.${kind}`, id };
}

/** One change, on the devices of the selected site that its objects take. */
export async function onSite(
  context: ToolContext,
  tool: string,
  args: JobArguments,
  { operations, ...words }: Proposal,
): Promise<ToolResult> {
  const site = selectForWrite(context, args.controller);
  const parts = [{ controller: site[0] as Controller, site, operations }];
  return (await context.changes()).propose(context, { tool, args }, async () => ({ parts, ...words }));
}

/** One change on the named device, or one for each selected device that can do the job. */
export async function onEachDevice(
  context: ToolContext,
  tool: string,
  args: JobArguments,
  proposal: Proposal,
): Promise<ToolResult> {
  const controllers = selectForWrite(context, args.controller);
  if (controllers.length === 1) return onSite(context, tool, args, proposal);
  const rollout = { controllers, skipsMissing: true, plan: async () => proposal } as const;
  return (await context.changes()).proposeRollout(context, { tool, args }, rollout);
}
