import { z } from 'zod';
import { GatewayError } from '../../model/errors.ts';
import { CHANGE_STATUSES, type ChangeStatus } from '../../store/tables.ts';
import { controller, oneOf, paging, parseSince, query, text, wholeNumber } from '../arguments.ts';
import { defineTool } from '../tool.ts';
import { dryRun, writing } from './arguments.ts';

export const applyChange = defineTool({
  name: 'apply_change',
  description: "Run exactly a dry run's plan. The rest steers a rollout; wait is between waves.",
  effect: 'change',
  input: z.strictObject({
    id: text,
    ...dryRun,
    action: oneOf(['pause', 'resume', 'cancel']).optional(),
    deadline: text.optional(),
    wait: text.optional(),
    max_failures: wholeNumber(1, 10_000).optional(),
  }),
  async run({ id, dry_run, action, ...pace }, context) {
    const changes = await context.changes();
    if (!action) return changes.apply(context, id, dry_run, pace);
    if (Object.values(pace).some(Boolean)) throw new GatewayError('invalid_input', `${action} takes only the id.`);
    return dry_run ? changes.show(context.caller, id) : changes.control(context, id, action);
  },
});

export const undoChange = defineTool({
  name: 'undo_change',
  description: 'Undo an applied change, as a new change. Refused if its fields were edited since.',
  effect: 'change',
  input: z.strictObject({ id: text, ...writing }),
  run: async (args, context) => (await context.changes()).undo(context, args.id, args),
});

function parseStatus(typed: string): ChangeStatus {
  const status = CHANGE_STATUSES.find((known) => known === typed.toLowerCase().replaceAll(/[\s-]+/g, '_'));
  if (status) return status;
  throw new GatewayError('invalid_input', `status is one of ${CHANGE_STATUSES.join(', ')}.`);
}

export const listChanges = defineTool({
  name: 'list_changes',
  description: 'Newest first; dry runs only with status planned. id: one in full, to follow it while it waits or runs.',
  effect: 'read',
  input: z.strictObject({
    controller,
    id: text.optional(),
    query,
    since: text.optional(),
    status: text.optional(),
    ...paging,
  }),
  async run({ id, controller: selector, query: words, since, status, ...page }, context) {
    const changes = await context.changes();
    if (id) return changes.show(context.caller, id, page);
    const controllers = selector ? context.select(selector) : undefined;
    return changes.table(context.caller, {
      controllers,
      query: words,
      since: since ? parseSince(since) : undefined,
      status: status ? parseStatus(status) : undefined,
      ...page,
    });
  },
});
