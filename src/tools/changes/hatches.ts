import { z } from 'zod';
import type { Controller, EscapeHatch } from '../../model/controller.ts';
import { HATCH_ACTIONS } from '../../model/driver.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import { controller, fieldValues, paging, text } from '../arguments.ts';
import { defineTool, type ToolContext, type ToolResult } from '../tool.ts';
import { selectOne, writing } from './arguments.ts';

// What has no undo cannot expire.
const { expires_in: _expiresIn, ...lasting } = writing;

/** The engine checks that the controller enables the hatch, so that `run_action` is no way round. */
async function throughHatch(
  context: ToolContext,
  target: Controller,
  tool: EscapeHatch,
  args: { dry_run?: boolean },
  actionArgs: Fields,
): Promise<ToolResult> {
  if (context.caller.role !== 'write') {
    throw new GatewayError('forbidden', 'this may write, and the token only reads.');
  }
  const operations = [{ op: 'action' as const, action: HATCH_ACTIONS[tool], args: actionArgs }];
  const changes = await context.changes();
  return changes.propose(context, { tool, args }, async () => ({ parts: [{ controller: target, operations }] }));
}

export const runCommand = defineTool({
  name: 'run_command',
  description: 'Run a RouterOS CLI command. Reads run at once; others are high-risk, with no undo.',
  effect: 'change',
  input: z.strictObject({ controller, command: z.string().min(1), ...lasting, ...paging }),
  needs: ({ allow }) => allow.includes('run_command'),
  readDescription: 'Run a RouterOS CLI command that only reads, such as print.',
  readsOn: ({ vendor }) => vendor.hasReadCommands,
  async run(args, context) {
    const target = selectOne(context, args.controller);
    const { name, vendor } = target;
    if (!vendor.hatches.includes('run_command')) {
      throw new GatewayError('unsupported', `${name} (${vendor.label}) takes no CLI commands. See describe.`);
    }
    let mayWrite = false;
    const output = await context.pager.table(args, async () => {
      const lines = await context.fleet.read(target, async (driver, call) => driver.readCommand?.(args.command, call), {
        signal: context.signal,
      });
      mayWrite = !lines;
      return { columns: ['line'], rows: lines?.items.map((line) => ({ line })) ?? [], notes: lines?.notes };
    });
    if (!mayWrite) return output;
    if (!target.writable) {
      throw new GatewayError('read_only', `this command may write, and ${name} is read-only. Nothing was sent.`);
    }
    return throughHatch(context, target, 'run_command', args, { command: args.command });
  },
});

export const rawApiCall = defineTool({
  name: 'raw_api_call',
  description: "Last resort: call the device's own API. High-risk, with no undo.",
  effect: 'change',
  input: z.strictObject({
    controller,
    method: z.preprocess(
      (value) => (typeof value === 'string' ? value.trim().toUpperCase() : value),
      z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
    ),
    path: text,
    body: fieldValues.optional(),
    ...lasting,
  }),
  needs: ({ allow }) => allow.includes('raw_api_call'),
  run(args, context) {
    const { method, path, body } = args;
    const request = { method, path, ...(body && { body: body as Fields }) };
    return throughHatch(context, selectOne(context, args.controller), 'raw_api_call', args, request);
  },
});
