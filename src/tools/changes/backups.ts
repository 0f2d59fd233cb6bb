import { z } from 'zod';
import { type Difference, linesOf } from '../../changes/backups/comparison.ts';
import { GatewayError } from '../../model/errors.ts';
import { controller, paging, text } from '../arguments.ts';
import { defineTool } from '../tool.ts';
import { dryRun, selectForWrite, writing } from './arguments.ts';

export const createBackup = defineTool({
  name: 'create_backup',
  description: 'Back up configuration into the gateway. Every change does too.',
  effect: 'add',
  input: z.strictObject({ controller, ...dryRun }),
  async run(args, context) {
    const controllers = context.select(args.controller);
    const [first] = controllers;
    const { backups } = await context.changes();
    if (args.dry_run) return { status: 'planned', controllers: controllers.map(({ name }) => name) };
    if (first && controllers.length === 1) return backups.create(context.caller, first);
    return context.pager.table({}, () => backups.createAll(context.caller, controllers));
  },
});

function asLines({ hunks, notes }: Difference): { columns: string[]; rows: { line: string }[]; notes: string[] } {
  const rows = linesOf(hunks).map((line) => ({ line }));
  return { columns: ['line'], rows, notes: rows.length > 0 ? notes : ['No differences.', ...notes] };
}

export const listBackups = defineTool({
  name: 'list_backups',
  description: 'Newest first. diff: "live" shows drift; with id, a redacted diff to live or another id.',
  effect: 'read',
  input: z.strictObject({ controller, id: text.optional(), diff: text.optional(), ...paging }),
  async run(args, context) {
    const { caller, pager } = context;
    const { backups } = await context.changes();
    const { id, diff } = args;
    const among = id && args.controller ? context.select(args.controller) : undefined;
    if (diff) {
      return pager.table(args, async () => {
        const { signal } = context;
        if (id) return asLines(await backups.diff(caller, id, diff, { among, signal }));
        const [only, another] = context.select(args.controller);
        if (!only || another) throw new GatewayError('invalid_input', "diff needs a backup's id, or one controller.");
        return asLines(await backups.diffFromLatest(caller, only, diff, signal));
      });
    }
    if (id) return backups.get(caller, id, among);
    return pager.table(args, async () => {
      const listed = await backups.list(context.select(args.controller ?? '*'));
      return {
        columns: ['id', 'controller', 'at', 'checked_at', 'cause', 'bytes'],
        rows: listed.map((one) => ({ ...one })),
      };
    });
  },
});

export const restoreBackup = defineTool({
  name: 'restore_backup',
  description: 'Return a device to a backup. notes list what cannot be restored.',
  effect: 'change',
  input: z.strictObject({ controller, id: text, ...writing }),
  async run(args, context) {
    const among = args.controller ? selectForWrite(context, args.controller) : undefined;
    return (await context.changes()).restore(context, args.id, args, among);
  },
});
