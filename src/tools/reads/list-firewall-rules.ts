import { z } from 'zod';
import type { Fields } from '../../model/values.ts';
import type { FirewallRule } from '../../model/views.ts';
import { controller, paging, query, text } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import { networksNamed, oneNetwork } from '../../site/names/networks.ts';
import { searched } from '../search.ts';
import { defineTool } from '../tool.ts';
import { lackingNetwork, type NetworkListing, requireNetworkSomewhere } from './network-filter.ts';

const COLUMNS = [
  'id',
  'resource',
  'chain',
  'action',
  'protocol',
  'source',
  'source_port',
  'destination',
  'port',
  'to',
  'description',
  'other',
  'disabled',
  'read_only',
];

function toRow({ sourcePort, destinationPort, other, disabled, readOnly, ...rule }: FirewallRule): Fields {
  return {
    ...rule,
    source_port: sourcePort,
    port: destinationPort,
    other: other && Object.values(other).some((value) => value !== undefined) ? other : undefined,
    disabled: disabled || undefined,
    read_only: readOnly || undefined,
  };
}

export const listFirewallRules = defineTool({
  name: 'list_firewall_rules',
  description: 'Filter rules, NAT and port forwards in evaluation order. null matches anything.',
  effect: 'read',
  input: z.strictObject({ controller, query, network: text.optional(), ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const answers = await ask(
        context,
        args.controller,
        async (driver, call): Promise<NetworkListing<FirewallRule>> => {
          if (!args.network) return driver.firewallRules(call);
          const networks = await driver.networks(call);
          if (networksNamed(networks.items, args.network).length === 0) return lackingNetwork(networks, args.network);
          return driver.firewallRules(call, oneNetwork(networks.items, args.network));
        },
      );
      requireNetworkSomewhere(answers, args.network);
      return searched(toRows(answers, toRow, COLUMNS), args.query);
    }),
});
