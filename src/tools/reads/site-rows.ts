import type { Call } from '../../model/call.ts';
import type { ResourceQuery } from '../../model/catalogue.ts';
import { type Controller, type SiteRole, siteOf } from '../../model/controller.ts';
import type { Driver } from '../../model/driver.ts';
import { hasCode } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import { kindOf, type ObjectRows, readObjects } from '../../site/catalogue.ts';
import type { Kind } from '../../site/kind.ts';
import { Member } from '../../site/member.ts';
import { type Answers, ask, fansOut, toRows } from '../fan-out.ts';
import type { Rows } from '../pager.ts';
import type { ToolContext } from '../tool.ts';
import { readRows } from './resource-rows.ts';

type Reading = ObjectRows & { roles: readonly SiteRole[] };

/** An object that spans a site's devices is one row: its router's, with the devices that hold a part. */
function merge({ answers }: Answers<Reading>): void {
  const firsts = new Map<string, Fields>();
  const routes = ({ result }: (typeof answers)[number]): number => Number(result.roles.includes('router'));
  for (const { controller, result } of answers.toSorted((a, b) => routes(b) - routes(a))) {
    result.items = result.items.filter((row) => {
      const common = result.across?.get(row.id);
      if (common === undefined || controller.site === undefined) return true;
      const key = `${siteOf(controller)} ${common}`;
      const devices = firsts.get(key)?.devices as string[] | undefined;
      if (devices && !devices.includes(controller.name)) return !devices.push(controller.name);
      firsts.set(key, Object.assign(row, { devices: [controller.name] }));
      return true;
    });
  }
}

type Source = Parameters<typeof readRows>[0];

function memberOf(controller: Controller, driver: Driver, call: Call): Member {
  return new Member(controller, (work) => work(driver, { ...call, memory: call.memory ?? call }));
}

function sourceOf(kind: Kind, member: Member): Source {
  return {
    read: (query: ResourceQuery) => readObjects(query, member),
    isSecretField: (_resource: string, field: string) => kind.fields[field]?.secret === true,
  };
}

/** A device's objects of one kind, for `readRows`; undefined where another device of its site answers for those. */
export async function objectSource(
  resource: string,
  controller: Controller,
  driver: Driver,
  call: Call,
): Promise<Source | undefined> {
  const [kind, member] = [kindOf(resource), memberOf(controller, driver, call)];
  const role = kind.name === 'network' ? 'router' : kind.heldBy;
  return role === 'all' || !controller.site || (await member.roles()).includes(role)
    ? sourceOf(kind, member)
    : undefined;
}

export async function readSiteRows(
  context: ToolContext,
  request: ResourceQuery,
  args: { controller?: string; fields?: string[]; query?: string },
): Promise<Rows> {
  const kind = kindOf(request.resource);
  const isSpread = fansOut(args.controller);
  let miss: unknown;
  const answers = await ask(context, args.controller, async (driver, call, controller): Promise<Reading> => {
    const member = memberOf(controller, driver, call);
    const roles = isSpread ? await member.roles() : [];
    if (isSpread && kind.heldBy !== 'all' && !roles.includes(kind.heldBy)) return { items: [], roles };
    try {
      return { ...(await readRows(sourceOf(kind, member), call, request, args.fields ?? [], args)), roles };
    } catch (error) {
      if (!isSpread || !hasCode(error, 'not_found')) throw error;
      miss = error;
      return { items: [], roles };
    }
  });
  if (miss && answers.failures.length === 0 && answers.answers.every(({ result }) => result.items.length === 0))
    throw miss;
  if (isSpread) merge(answers);
  return toRows(answers, (row) => row);
}
