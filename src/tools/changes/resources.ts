import { z } from 'zod';
import type { Draft } from '../../changes/request.ts';
import type { Controller } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Operation, Reference } from '../../model/operations.ts';
import { isSiteFile, isSiteResource } from '../../model/site-objects.ts';
import type { Fields } from '../../model/values.ts';
import { controller, fieldValues, text } from '../arguments.ts';
import { isOneSite } from '../sites.ts';
import { defineTool, type ToolContext } from '../tool.ts';
import { selectForWrite, selectOne, writing } from './arguments.ts';

const requested = z.strictObject({
  op: z.enum(['create', 'update', 'delete', 'move', 'ensure']),
  resource: text,
  id: text.optional(),
  fields: fieldValues.optional(),
  before: text.optional(),
  controller,
});

type Requested = z.output<typeof requested>;

const TAKES = {
  create: ['fields', 'before'],
  update: ['id', 'fields'],
  delete: ['id'],
  move: ['id', 'before'],
  ensure: ['fields'],
};

function idOrReference(id: string | undefined): string | Reference | undefined {
  const step = /^step:\s*(\d+)$/i.exec(id ?? '')?.[1];
  return step === undefined ? id || undefined : { from_step: Number(step) };
}

function toOperation({ op, resource, ...rest }: Requested, index: number): Operation {
  const refuse = (problem: string): never => {
    throw new GatewayError('invalid_input', `operation ${index + 1}: ${op} ${problem}.`);
  };
  const id = idOrReference(rest.id);
  const before = idOrReference(rest.before);
  const fields = Object.keys(rest.fields ?? {}).length > 0 ? (rest.fields as Fields) : undefined;
  for (const [name, value] of Object.entries({ id, before, fields })) {
    if (value !== undefined && !TAKES[op].includes(name)) refuse(`takes ${TAKES[op].join(' and ')}, not ${name}`);
  }
  if (op === 'ensure' && !isSiteResource(resource)) refuse('takes a site object, such as site.network');
  if (op === 'ensure') return { op: 'update', resource, fields: fields ?? refuse('needs fields') };
  if (op === 'update' && id === undefined && isSiteResource(resource) && !/settings?$/i.test(resource))
    refuse('needs the id that read_resource gives; ensure goes by the key in fields');
  if (op === 'create') return { op, resource, fields: fields ?? refuse('needs fields'), before };
  if (op === 'update') return { op, resource, id, fields: fields ?? refuse('needs fields') };
  const target = id ?? refuse('needs the id that read_resource gives');
  return op === 'move' ? { op, resource, id: target, before } : { op, resource, id: target };
}

/** A site object takes a whole site, and a vendor's row one device. */
function placeOf(
  context: ToolContext,
  resource: string,
  selector: string | undefined,
): Omit<Draft['parts'][number], 'operations'> {
  if (!isSiteResource(resource)) return { controller: selectOne(context, selector) };
  const site = selectForWrite(context, selector);
  return { controller: site[0] as Controller, site };
}

export const changeResources = defineTool({
  name: 'change_resources',
  description:
    'Edit rows of any resource, all or nothing, also across controllers. ensure creates or updates a site.* object by key, on each site of a tag. update keeps ' +
    'unnamed fields; null unsets. What operation N creates is {"from_step":N,"field"?} in fields, "step:N" in id or ' +
    'before. {"generate":"passphrase"|"key"} makes a secret.',
  effect: 'change',
  input: z.strictObject({ controller, operations: z.array(requested).min(1), ...writing }),
  async run(args, context) {
    const operations = args.operations.map(toOperation);
    const places = args.operations.map(({ resource, controller: own }) =>
      placeOf(context, resource, own ?? args.controller),
    );
    const request = { tool: 'change_resources', args };
    const draftFor = (site?: readonly Controller[]): Draft => ({
      parts: places.map((place, index) => ({
        ...(site ? { controller: site[0] as Controller, site } : place),
        operations: operations.slice(index, index + 1),
      })),
      asTyped: true,
    });
    const selected = args.operations.some((one) => one.controller || !isSiteResource(one.resource))
      ? undefined
      : places[0]?.site;
    for (const [index, { resource, fields }] of args.operations.entries()) {
      if (isSiteFile(resource))
        (await import('../../site/file/request.ts')).checkRequest((fields ?? {}) as Fields, places[index]?.site ?? []);
    }
    const changes = await context.changes();
    if (!selected || (await isOneSite(context, selected)))
      return changes.propose(context, request, async () => draftFor());
    return changes.proposeForSites(context, request, selected, async (site) => draftFor(site));
  },
});
