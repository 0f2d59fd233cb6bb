import { z } from 'zod';
import { whyNone } from '../../fleet/selection.ts';
import { controller, paging, query } from '../arguments.ts';
import { searched } from '../search.ts';
import { defineTool } from '../tool.ts';

const COLUMNS = ['name', 'type', 'site', 'tags', 'writable', 'health', 'description', 'error'];

export const listControllers = defineTool({
  name: 'list_controllers',
  description: 'Your devices, with tags and last known health. Start here.',
  effect: 'read',
  input: z.strictObject({ controller, query, ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const { fleet, caller } = context;
      const rows = (args.controller ? context.select(args.controller) : fleet.visibleTo(caller)).map((listed) => {
        const { state, error } = fleet.health(listed);
        return {
          name: listed.name,
          type: listed.vendor.type,
          site: listed.site,
          tags: [...listed.tags],
          writable: listed.writable && caller.role === 'write',
          health: state,
          description: listed.description,
          error: error?.toString(),
        };
      });
      const notes = rows.length === 0 ? [whyNone(caller)] : undefined;
      return searched({ rows, columns: COLUMNS, notes }, args.query);
    }),
});
