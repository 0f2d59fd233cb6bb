import { z } from 'zod';
import { GatewayError, hasCode } from '../../model/errors.ts';
import type { Operation } from '../../model/operations.ts';
import type { Fields } from '../../model/values.ts';
import { controller, fieldValues, text } from '../arguments.ts';
import { defineTool } from '../tool.ts';
import { selectForWrite, writing } from './arguments.ts';

export const runAction = defineTool({
  name: 'run_action',
  description: 'Run an action from describe, like restart or upgrade. On a tag: each device that has it.',
  effect: 'change',
  input: z.strictObject({ controller, action: text, args: fieldValues.optional(), ...writing }),
  async run(args, context) {
    const controllers = selectForWrite(context, args.controller);
    const operations: Operation[] = [{ op: 'action', action: args.action, args: (args.args ?? {}) as Fields }];
    const request = { tool: 'run_action', args };
    const changes = await context.changes();
    if (controllers.length === 1) {
      return changes.propose(context, request, async () => ({
        parts: controllers.map((one) => ({ controller: one, operations })),
      }));
    }
    return changes.proposeRollout(context, request, {
      controllers,
      async plan(driver, call) {
        // Any other failure shows again when the action is planned, where an offline device is kept for later.
        await driver.describe(args.action, call).catch((error: unknown) => {
          if (hasCode(error, 'not_found')) throw new GatewayError('unsupported', error.message);
        });
        return { operations };
      },
    });
  },
});
