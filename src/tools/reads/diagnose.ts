import { z } from 'zod';
import { parseIp } from '../../model/addresses.ts';
import { GatewayError } from '../../model/errors.ts';
import { parseHostName } from '../../site/names/host-names.ts';
import { controller, oneOf, paging, text } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import { defineTool } from '../tool.ts';
import { health } from './diagnose/health.ts';

function parseTarget(typed = ''): string {
  const target = parseIp(typed) ?? parseHostName(typed);
  if (target) return target;
  throw new GatewayError('invalid_input', 'this check needs a target: one host name or IP address.');
}

export const diagnose = defineTool({
  name: 'diagnose',
  description:
    "health (default): a site's faults, worst first. readings: all measurements. client: why target is offline or slow. topology: cabling, with Mermaid. The rest probe target from the device.",
  effect: 'read',
  input: z.strictObject({
    controller,
    check: oneOf(['health', 'readings', 'client', 'topology', 'ping', 'traceroute', 'dns', 'route']).optional(),
    target: text.optional(),
    ...paging,
  }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const { check = args.target ? 'ping' : 'health' } = args;
      if (check === 'health' || check === 'readings') return health(context, args.controller, check === 'readings');
      if (check === 'topology') return (await import('./diagnose/topology.ts')).topology(context, args.controller);
      if (check === 'client')
        return (await import('./diagnose/client.ts')).diagnoseClient(context, args.controller, args.target);
      const target = parseTarget(args.target);
      return toRows(
        await ask(context, args.controller, (driver, call) => driver.probe(check, target, call)),
        (row) => row,
      );
    }),
});
