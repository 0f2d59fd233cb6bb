import { z } from 'zod';
import { GatewayError } from '../../model/errors.ts';
import { inWords } from '../../model/words.ts';
import { controller, listOf, text } from '../arguments.ts';
import { flag, writing } from '../changes/arguments.ts';
import { parseDomain } from '../../site/names/host-names.ts';
import { create, onEachDevice, remove } from './objects.ts';
import { defineTool } from '../tool.ts';

const MOST_DOMAINS = 1_000;

export const blockDomains = defineTool({
  name: 'block_domains',
  description:
    'Block domains and subdomains in DNS, for everyone or one network. read_resource blocked_domains lists them.',
  effect: 'change',
  input: z.strictObject({
    controller,
    domains: listOf(MOST_DOMAINS),
    network: text.optional(),
    unblock: flag.optional(),
    ...writing,
  }),
  async run(args, context) {
    const domains = [...new Set(args.domains.filter(Boolean).map(parseDomain))];
    if (domains.length === 0) throw new GatewayError('invalid_input', 'domains is empty.');
    const hasPath = args.domains.some((typed) => /[^/]\/[^/]/.test(typed));
    const notes = hasPath
      ? ['DNS cannot tell pages apart, so this covers the whole site, not only the path given.']
      : [];
    const whom = args.network ? ` for ${args.network}` : '';
    const operations = domains.map((domain) =>
      args.unblock ? remove('domain_block', domain + whom) : create('domain_block', { domain, network: args.network }),
    );
    const title =
      domains.length > 1 ? `${args.unblock ? 'Unblock' : 'Block'} ${inWords(domains, 3)}${whom}` : undefined;
    return onEachDevice(context, 'block_domains', args, { operations, notes, title });
  },
});
