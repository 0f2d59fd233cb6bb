import { z } from 'zod';
import type { Fields } from '../../model/values.ts';
import type { DeviceStatus } from '../../model/views.ts';
import { inWords } from '../../model/words.ts';
import { controller, paging, query } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import { searched } from '../search.ts';
import { defineTool } from '../tool.ts';

const COLUMNS = [
  'hostname',
  'model',
  'version',
  'uptime',
  'cpu_percent',
  'load',
  'memory_percent',
  'wan',
  'offline',
  'updates',
];

const MAX_NAMED = 5;

function uptime(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  return `${Math.floor(minutes / 1440)}d ${Math.floor(minutes / 60) % 24}h ${minutes % 60}m`;
}

function toRow(status: DeviceStatus): Fields {
  return {
    hostname: status.hostname,
    model: status.model,
    version: status.version,
    uptime: status.uptimeSeconds === undefined ? undefined : uptime(status.uptimeSeconds),
    cpu_percent: status.cpu,
    load: status.load,
    memory_percent: status.memory,
    wan: status.wan.map(({ name, state, address }) => [name, state, address].filter(Boolean).join(' ')),
    offline: status.offline && inWords(status.offline, MAX_NAMED),
    updates: status.updates,
  };
}

export const getStatus = defineTool({
  name: 'get_status',
  description: 'Version, uptime, load, WAN state and pending updates.',
  effect: 'read',
  input: z.strictObject({ controller, query, ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const answers = await ask(context, args.controller, async (driver, call) => {
        const status = await driver.status(call);
        return { items: [status], notes: status.notes };
      });
      return searched(toRows(answers, toRow, COLUMNS), args.query);
    }),
});
