// `site.file` and `site.difference`, for `read_resource`.
import { keepExport, openExport, readExport, savedExports, wholeSite } from '../../changes/site-exports.ts';
import type { ResourceQuery } from '../../model/catalogue.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { GatewayError, hasCode, messageOf } from '../../model/errors.ts';
import { isSiteFile } from '../../model/site-objects.ts';
import { inWords } from '../../model/words.ts';
import { differenceOf, type NamedExport } from '../../site/file/difference.ts';
import { formatExport } from '../../site/file/export.ts';
import type { BackupRow } from '../../store/tables.ts';
import type { Rows } from '../pager.ts';
import { searched } from '../search.ts';
import { isOneSite } from '../sites.ts';
import type { ToolContext } from '../tool.ts';

const EARLIER_LISTED = 10;

type Reading = NamedExport & { notes: string[] };

async function selectSite(context: ToolContext, selector: string | undefined): Promise<[Controller, ...Controller[]]> {
  const selected = context.select(selector) as [Controller, ...Controller[]];
  const sites = [...new Set(selected.map(siteOf))];
  if (await isOneSite(context, selected)) return selected;
  throw new GatewayError(
    'invalid_input',
    `this takes one site, and ${selector} has ${inWords(sites, 5)}. Give site:NAME.`,
  );
}

function described({ id, cause, checked_at }: BackupRow): string {
  return `${id}, the ${cause} last seen at ${new Date(checked_at).toISOString()}`;
}

async function readSaved(context: ToolContext, first: Controller, id: string): Promise<Reading> {
  const name = siteOf(first);
  // A saved export shows all devices of its site.
  if (context.select(`site:${name}`).length < wholeSite(context.fleet, first).length)
    throw new GatewayError('forbidden', 'a saved export takes a token for the whole site.');
  if (context.caller.pseudonyms)
    throw new GatewayError(
      'forbidden',
      'a saved export may name hosts that have no pseudonym, so this token does not get it.',
    );
  const { rows } = (await context.changes()).backups;
  const all = await savedExports(rows, first);
  const row = /^saved$/i.test(id) ? all[0] : all.find((one) => one.id === id.toLowerCase());
  if (!row) {
    const known =
      all.length > 0
        ? ` Give "saved" or one of ${all
            .slice(0, EARLIER_LISTED)
            .map((one) => one.id)
            .join(', ')}.`
        : '';
    throw new GatewayError('not_found', `the site ${name} has no ${known ? 'such ' : ''}saved export.${known}`);
  }
  const others = all.filter((one) => one !== row).slice(0, EARLIER_LISTED);
  const notes = [`This is ${described(row)}.`, ...others.map((one) => `There is also ${described(one)}.`)];
  return { ...(await openExport(rows, row)), name: `${name} as saved`, notes };
}

async function read(context: ToolContext, selector: string | undefined, id?: string): Promise<Reading> {
  const site = await selectSite(context, selector);
  const [first] = site;
  if (id) return readSaved(context, first, id);
  const exported = await readExport(context.fleet, site, context.signal).catch((error: unknown) => {
    if (!hasCode(error, 'unreachable', 'timeout')) throw error;
    throw new GatewayError(error.code, `${error.message} The id "saved" gives the site’s last export.`);
  });
  if (new Set(site.map(siteOf)).size > 1) return { ...exported, name: selector ?? '', notes: [] };
  if (site.length < wholeSite(context.fleet, first).length)
    return {
      ...exported,
      name: inWords(site.map(({ name }) => name)),
      notes: [`This is only a part of site:${siteOf(first)}.`],
    };
  const notes = await context
    .changes()
    .then(({ backups }) => keepExport(context, backups.rows, first, exported))
    .then(
      () => [],
      (error: unknown) => [`It could not be kept with the backups: ${messageOf(error)}`],
    );
  return { ...exported, name: siteOf(first), notes };
}

export async function readWholeSite(
  context: ToolContext,
  { resource, id, where }: ResourceQuery,
  args: { controller?: string; query?: string },
): Promise<Rows> {
  const { with: other, ...rest } = where;
  if (isSiteFile(resource)) {
    if (Object.keys(where).length > 0) throw new GatewayError('invalid_input', 'site.file takes no where.');
    const { notes, ...exported } = await read(context, args.controller, id);
    const rows = formatExport(exported)
      .trimEnd()
      .split('\n')
      .map((line) => ({ line }));
    return searched({ columns: ['line'], rows, notes }, args.query);
  }
  if (typeof other !== 'string' || Object.keys(rest).length > 0)
    throw new GatewayError('invalid_input', 'give the other site as where: {"with": "site:NAME"}.');
  const sites = await Promise.all([read(context, args.controller, id), read(context, other)]);
  const { rows, notes } = await differenceOf(sites, context.signal);
  const columns = ['what', 'first', 'second', 'unexpressed', 'unknown'];
  return searched({ columns, rows, notes: [...notes, ...sites.flatMap((one) => one.notes.slice(0, 1))] }, args.query);
}
