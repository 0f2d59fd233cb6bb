import { z } from 'zod';
import { parseIp, parseMac } from '../../model/addresses.ts';
import type { Fields } from '../../model/values.ts';
import { LOG_SOURCES } from '../../model/views.ts';
import { controller, paging, parseSince, query, text } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import { searched } from '../search.ts';
import { defineTool } from '../tool.ts';
import { inSitesWhere, localAddressesIn, readClientFinder } from './site-view.ts';

const COLUMNS = ['time', 'source', 'origin', 'severity', 'message', 'clients'];

function instant({ time }: Fields): number {
  return typeof time === 'string' ? Date.parse(time) || 0 : 0;
}

export const getLogs = defineTool({
  name: 'get_logs',
  description: `Newest first. source: all, ${LOG_SOURCES.join(', ')}. query may name a client. since: 2h or ISO time.`,
  effect: 'read',
  input: z.strictObject({ controller, source: text.optional(), query, since: text.optional(), ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const since = args.since ? parseSince(args.since) : undefined;
      const answers = await ask(context, args.controller, async (driver, call) => {
        const lines = await driver.logs(
          { source: args.source?.toLowerCase() || undefined, query: args.query, since },
          call,
        );
        const items = lines.items.map((line) => ({
          line,
          addresses: localAddressesIn(line.message),
          row: {} as Fields,
        }));
        return { ...lines, items };
      });
      const withAddresses = inSitesWhere(answers.answers, ({ items }) =>
        items.some(({ addresses }) => addresses.length > 0),
      );
      // A device may list a past client only when it is asked for by name.
      const name = args.query && !parseMac(args.query) && !parseIp(args.query) ? args.query : undefined;
      const { find, notes } = await readClientFinder(context, withAddresses, name);
      for (const { controller: source, result } of answers.answers) {
        for (const item of result.items) {
          const { line, addresses } = item;
          const clients = [...new Set(addresses.flatMap((address) => find(source, address) ?? []))];
          const names = clients.flatMap((client) => client.name ?? []);
          item.row = {
            ...line,
            origin: line.origin === line.source ? undefined : line.origin,
            clients: names.length > 0 ? names : undefined,
            // In no column, so they only match a query.
            otherNames: clients.flatMap(({ otherNames }) => otherNames),
          };
        }
      }
      const found = searched(
        toRows(answers, ({ row }) => row, COLUMNS),
        args.query,
      );
      found.notes?.push(...notes);
      if (answers.fannedOut) found.rows.sort((a, b) => instant(b) - instant(a));
      return found;
    }),
});
