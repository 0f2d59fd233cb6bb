import { z } from 'zod';
import { controller, listOf, text } from '../arguments.ts';
import { writing } from '../changes/arguments.ts';
import { defineTool } from '../tool.ts';
import { create, onSite } from './objects.ts';

export const addVpnPeer = defineTool({
  name: 'add_vpn_peer',
  description:
    'Add a WireGuard peer with new keys. The link gives the user its config. Defaults: networks, all but guest and IoT; endpoint (public name), the WAN address.',
  effect: 'add',
  input: z.strictObject({
    controller,
    name: text.pipe(z.string().min(1).max(64)),
    tunnel: text.optional(),
    networks: listOf(100).optional(),
    endpoint: text.optional(),
    ...writing,
  }),
  run(args, context) {
    const { name, tunnel: server, endpoint } = args;
    const networks = args.networks?.length ? args.networks : undefined;
    const operations = [create('vpn_peer', { name, server, networks, endpoint })];
    return onSite(context, 'add_vpn_peer', args, { operations });
  },
});
