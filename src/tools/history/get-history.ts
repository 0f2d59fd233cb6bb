import { z } from 'zod';
import { controller, oneOf, paging, query, text } from '../arguments.ts';
import { defineTool } from '../tool.ts';

const ROWS_SHOWN = 10;

export const getHistory = defineTool({
  name: 'get_history',
  description:
    'Past events (new clients, outages, who changed what), usage in bytes, or uptime. since, until: 7d, 2027-05 or ISO time.',
  effect: 'read',
  input: z.strictObject({
    controller,
    what: oneOf(['events', 'usage', 'uptime']).optional(),
    query,
    since: text.optional(),
    until: text.optional(),
    ...paging,
  }),
  run: (args, context) =>
    context.pager.table({ ...args, limit: args.limit ?? ROWS_SHOWN }, async () =>
      (await import('./answer.ts')).answer(args, context),
    ),
});
