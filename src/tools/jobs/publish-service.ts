import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { GatewayError } from '../../model/errors.ts';
import { parseHostName } from '../../site/names/host-names.ts';
import { controller, oneOf, ports, text } from '../arguments.ts';
import { writing } from '../changes/arguments.ts';
import { defineTool } from '../tool.ts';
import { create, ensure, onSite } from './objects.ts';

function invalid(message: string): GatewayError {
  return new GatewayError('invalid_input', message);
}

export const publishService = defineTool({
  name: 'publish_service',
  description:
    "Any of: reserve a client's address (ip, default current), give it a local DNS hostname, forward the internet's wan_port to port.",
  effect: 'add',
  input: z.strictObject({
    controller,
    client: text.optional(),
    ip: text.optional(),
    hostname: text.optional(),
    port: ports.optional(),
    wan_port: ports.optional(),
    protocol: oneOf(['tcp', 'udp', 'tcp_udp']).optional(),
    ...writing,
  }),
  async run(args, context) {
    if (!args.client && !args.ip) throw invalid('give client or ip.');
    if (!args.client && !args.hostname && !args.wan_port)
      throw invalid('give client to reserve an address, hostname to name it, or wan_port to forward to it.');
    if (args.ip && !isIPv4(args.ip)) throw invalid('ip must be one IPv4 address.');
    const hostname = args.hostname ? parseHostName(args.hostname) : undefined;
    if (args.hostname && !hostname) throw invalid('hostname must be a name such as nas or nas.home.arpa.');

    const { client, wan_port, port, protocol } = args;
    // A client may have an address in several networks, and is then meant at the one that names it.
    const ip = args.ip || (client && isIPv4(client) ? client : undefined);
    const host = ip || `client:${client}`;
    const operations = [
      ...(client ? [ensure('reservation', { mac: client, ip })] : []),
      ...(hostname ? [create('dns_record', { name: hostname, type: 'A', value: host })] : []),
      ...(wan_port ? [create('forward', { wan_port, port, protocol, to: host })] : []),
    ];
    const notes = port && !wan_port ? ['No wan_port was given, so nothing is opened to the internet.'] : [];
    const whom = client || ip;
    const title = wan_port
      ? `Forward port ${wan_port} from the internet to ${whom}`
      : hostname && `Point ${hostname} at ${whom}`;
    return onSite(context, 'publish_service', args, { operations, notes, title });
  },
});
