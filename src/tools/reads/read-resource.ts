import { z } from 'zod';
import type { ResourceRows } from '../../model/catalogue.ts';
import { GatewayError } from '../../model/errors.ts';
import { isSiteResource } from '../../model/site-objects.ts';
import type { Fields } from '../../model/values.ts';
import { controller, fieldValues, paging, query, text } from '../arguments.ts';
import { ask, fansOut, toRows } from '../fan-out.ts';
import { defineTool, IMAGE } from '../tool.ts';
import { readRows } from './resource-rows.ts';

export const readResource = defineTool({
  name: 'read_resource',
  description:
    "Rows of a resource from describe. where: field values to match, or a query's arguments. site.file exports a site; site.difference compares it where {with}.",
  effect: 'read',
  input: z.strictObject({
    controller,
    resource: text,
    id: text.optional(),
    where: fieldValues.optional(),
    query,
    fields: z.array(z.string().trim()).optional(),
    ...paging,
  }),
  async run(args, context) {
    let image: ResourceRows['image'];
    const table = await context.pager.table(args, async () => {
      const request = { resource: args.resource, id: args.id || undefined, where: (args.where ?? {}) as Fields };
      if (/^site\.(?:file|difference)$/i.test(args.resource))
        return (await import('./whole-site.ts')).readWholeSite(context, request, args);
      if (isSiteResource(args.resource)) return (await import('./site-rows.ts')).readSiteRows(context, request, args);
      const answers = await ask(context, args.controller, (driver, call) =>
        readRows(driver, call, request, args.fields ?? [], args),
      );
      image = answers.answers.find(({ result }) => result.image)?.result.image;
      return toRows(answers, (row) => row);
    });
    if (image && context.caller.pseudonyms) {
      throw new GatewayError('forbidden', 'pictures cannot be pseudonymised, so this token does not get them.');
    }
    if (image && fansOut(args.controller))
      throw new GatewayError('invalid_input', 'name one controller for a picture.');
    return image ? { ...table, [IMAGE]: image } : table;
  },
});
