import { z } from 'zod';
import type { Fields } from '../../model/values.ts';
import { parseVlan } from '../../site/names/networks.ts';
import { mergeSiteNetworks, type SiteNetwork } from '../../site/view/networks.ts';
import { controller, paging, query } from '../arguments.ts';
import { ask, toRows } from '../fan-out.ts';
import { rowMatcher } from '../search.ts';
import { defineTool } from '../tool.ts';
import { bySite, siteLabel } from './site-view.ts';

const COLUMNS = ['site', 'name', 'id', 'kind', 'vlan', 'addresses', 'dhcp', 'zone', 'ssids', 'disabled', 'also_on'];

function toRow(parts: SiteNetwork): Fields {
  const [{ network, controller: owner }, ...others] = parts;
  const all = (field: 'addresses' | 'ssids'): string[] => [
    ...new Set(parts.flatMap((part) => part.network[field] ?? [])),
  ];
  const alsoOn = others.map(({ controller: name, network: own }) =>
    [name, own.name !== network.name && `as ${own.name}`, own.disabled && '(disabled)'].filter(Boolean).join(' '),
  );
  return {
    ...network,
    controller: owner,
    vlan: parts.find((part) => part.network.vlan !== undefined)?.network.vlan,
    addresses: all('addresses'),
    ssids: all('ssids').length > 0 ? all('ssids') : undefined,
    also_on: alsoOn.length > 0 ? alsoOn : undefined,
  };
}

export const listNetworks = defineTool({
  name: 'list_networks',
  description: 'Networks and VLANs with addresses, DHCP pools and SSIDs.',
  effect: 'read',
  input: z.strictObject({ controller, query, ...paging }),
  run: (args, context) =>
    context.pager.table(args, async () => {
      const answers = await ask(context, args.controller, (driver, call) => driver.networks(call));
      const sites = bySite(answers.answers);
      const rows = [...sites.values()].flatMap((members) => {
        const site = members[0] && siteLabel(members[0].controller, sites);
        const sources = members.map(({ controller: { name }, result }) => ({
          controller: name,
          networks: result.items,
        }));
        return mergeSiteNetworks(sources).map((parts): Fields => ({ ...toRow(parts), site }));
      });
      const found = { ...toRows(answers, () => ({}), COLUMNS), rows };
      if (!args.query) return found;
      // "20" means that VLAN where there is one, not every address with a 20 in it.
      const vlan = parseVlan(args.query);
      const onVlan = rows.filter((row) => vlan !== undefined && row.vlan === vlan);
      const matches = rowMatcher(args.query);
      const shown = (row: Fields): Fields => (answers.fannedOut ? row : { ...row, controller: undefined });
      return { ...found, rows: onVlan.length > 0 ? onVlan : rows.filter((row) => matches(shown(row))) };
    }),
});
