// One request for a site object, from its key to its rows.
import { selects } from '../model/controller.ts';
import { GatewayError, hasCode } from '../model/errors.ts';
import type { KindName } from '../model/site-objects.ts';
import { plainName } from '../model/suggest.ts';
import { type Fields, sameValue } from '../model/values.ts';
import { inWords } from '../model/words.ts';
import { Edit, isSame, type ObjectRequest } from './edit.ts';
import { parseFields } from './fields.ts';
import { invalid, type Kind } from './kind.ts';
import { type HeldOf, type Member, routerOf, withRole } from './member.ts';
import type { ObjectPlan } from './object-plan.ts';
import { COMMON_FIELDS, noSuchObject, rowOf, withId, withKey } from './rows.ts';

export function verbsOf({ verbs }: Kind): NonNullable<Kind['verbs']> {
  return verbs ?? ['create', 'update', 'delete'];
}

/** A device whose last SSID is off has lost its role, and still holds that SSID. */
async function idleHolders(kind: Kind, holders: readonly Member[], edit: Edit, given: object): Promise<Member[]> {
  const holding = async (members: readonly Member[]): Promise<Member[]> => {
    const held = await Promise.all(
      members.map(async (member) => (await member.all(kind.name)).length > 0 && find(kind, member, edit, given)),
    );
    return members.filter((_member, index) => held[index]);
  };
  const idle = edit.site.filter((member) => !holders.includes(member) && !member.controller.roles);
  return edit.request.op === 'create' || (await holding(holders)).length > 0 ? [] : holding(idle);
}

async function devicesFor(kind: Kind, edit: Edit, given: object): Promise<readonly Member[]> {
  const { site, request } = edit;
  if (kind.devices) return kind.devices(site, request.id === undefined ? given : kind.keyIn(request.id));
  if (kind.heldBy === 'router') return [await routerOf(site)];
  if (kind.heldBy === 'all') return site;
  const holders = await withRole(site, kind.heldBy);
  const all = [...holders, ...(await idleHolders(kind, holders, edit, given))];
  if (all.length > 0) return all;
  throw new GatewayError(
    'unsupported',
    `site.${kind.name} needs ${kind.heldBy === 'wifi' ? 'a device that serves Wi-Fi' : `a ${kind.heldBy}`}, and there is none among ${inWords(
      site.map(({ name }) => name),
      3,
    )}.`,
  );
}

/** A row may be written back as it was read: what it already shows is not asked for. */
function news(kind: Kind, typed: Fields, row: Fields | undefined): Fields {
  const isNew = ([name, value]: [string, Fields[string]]): boolean =>
    !COMMON_FIELDS.includes(name) &&
    !(row && name in kind.fields && !kind.fields[name]?.schema) &&
    !(row && row[name] !== undefined && sameValue(value, row[name]));
  return Object.fromEntries(Object.entries(typed).filter(isNew));
}

async function write(kind: Kind, member: Member, held: HeldOf<KindName> | undefined, edit: Edit): Promise<string> {
  const { request } = edit;
  const row = held && (await rowOf(kind, held, member));
  const asked = await member.withStoredName(kind.name, parseFields(kind, news(kind, request.fields, row)));
  const secrets = Object.keys(asked).filter((name) => kind.fields[name]?.secret && asked[name]);
  if (held && request.op === 'create' && secrets.length > 0) {
    for (const name of secrets) delete asked[name];
    edit.note(`Its ${inWords(secrets)} was neither compared nor written. Update site.${kind.name} to set that.`);
  }
  const target = { asked, member, held };
  const isAsItIs = held && Object.keys(asked).length === 0 && request.op === 'update';
  if (isAsItIs) return `Change ${kind.called(held.value)}`;
  const value = await kind.complete(target, edit);
  if (held) {
    const [was, now] = [kind.show(held.value), kind.show(value)];
    const isChanged = (name: string): boolean =>
      secrets.includes(name) || (held.shown !== undefined && name in held.shown) || !isSame(was[name], now[name]);
    const isSettled = (name: string): boolean => !held.isUnfinished || request.op !== 'create' || Boolean(was[name]);
    edit.differs(kind.called(held.value), Object.keys(asked).filter(isChanged).filter(isSettled));
  }
  edit.subject = { kind: kind.name, was: held && kind.id(held.value), now: kind.id(value) };
  await (kind.write ? kind.write(value, target, edit) : edit.put(member, kind.name, value, held));
  if (request.op === 'move') return `Move ${kind.called(value)}`;
  if (!held || edit.changed.size === 0) return kind.adding?.(value) ?? `Add ${kind.called(value)}`;
  const shown = { ...kind.show(value), ...(asked as Fields) };
  const changes = [...edit.changed].map((name) =>
    kind.fields[name]?.secret
      ? `a new ${name}`
      : `${name} ${[shown[name] ?? 'none'].flat().map(String).join(', ') || 'none'}`,
  );
  return `Change ${kind.called(held.value)}: ${changes.join(', ')}`;
}

/** The object that shows just these fields. It finds one that has no key, or shares its key with others. */
async function asRead(kind: Kind, member: Member, fields: Fields): Promise<HeldOf<KindName> | undefined> {
  const names = ['other', ...Object.keys(kind.fields).filter((name) => kind.fields[name]?.schema)];
  for (const held of await member.all(kind.name)) {
    const row = await rowOf(kind, held, member);
    if (names.every((name) => sameValue(row[name], fields[name]))) return held;
  }
  return undefined;
}

/** The object that a request means on one device. */
async function find(kind: Kind, member: Member, edit: Edit, given: object): Promise<HeldOf<KindName> | undefined> {
  const { id, op, isJob } = edit.request;
  const { partial, notes = [] } = await member.list(kind.name);
  if (partial) edit.note(...notes);
  if (id !== undefined) return withId(kind, id, member, edit);
  // The rule's kind looks for its twin among those of one description.
  if (op === 'create' && isJob && kind.name === 'rule') return undefined;
  const shown = async (): Promise<HeldOf<KindName> | undefined> =>
    op === 'ensure' ? asRead(kind, member, edit.request.fields) : undefined;
  try {
    return (await withKey(kind, given, member, edit)) ?? (Object.keys(given).length === 0 ? await shown() : undefined);
  } catch (error) {
    const held = hasCode(error, 'invalid_input') ? await shown() : undefined;
    if (!held) throw error;
    return held;
  }
}

/** Only the fields that could be part of a key, since the others may be as a row showed them. */
export function keyFields(kind: Kind, { fields, id }: Pick<ObjectRequest, 'fields' | 'id'>): object {
  const names = Object.keys(kind.keyIn('')).map(plainName);
  const given = Object.entries(fields).filter(([name]) => names.includes(plainName(name)));
  return parseFields(kind, id === undefined ? Object.fromEntries(given) : {});
}

export function membersOf(plan: ObjectPlan, names: readonly string[]): Member[] {
  const site = plan.rows.controllers.filter((one) => names.some((name) => selects(name, one)));
  if (site.length < names.length)
    throw new GatewayError('conflict', 'a device of its site has left the configuration.');
  return site.map((one) => plan.member(one));
}

export async function planObject(plan: ObjectPlan, request: ObjectRequest): Promise<void> {
  const kind = plan.kindOf(request.kind);
  const { op, id } = request;
  const verbs = verbsOf(kind);
  if (op !== 'ensure' && !verbs.includes(op)) throw invalid(`site.${kind.name} takes only ${inWords(verbs)}.`);
  if (request.before !== undefined && !verbs.includes('move'))
    throw invalid(`site.${kind.name} has no order, so it takes no before.`);
  await plan.flush(undefined, kind.name, op === 'delete' ? 'removed' : op === 'update' ? undefined : 'added');

  const edit = new Edit(request, membersOf(plan, request.site), plan);
  const given = keyFields(kind, request);
  const members = await devicesFor(kind, edit, given);
  const titles = new Set<string>();
  for (const member of members) {
    const held = await find(kind, member, edit, given);
    if (held) await kind.lookUp?.(held.value, member, edit);
    if (op === 'delete' && held) {
      edit.subject = { kind: kind.name, was: kind.id(held.value) };
      await (kind.remove ? kind.remove(held, member, edit) : edit.drop(member, kind.name, held));
      titles.add(kind.removing?.(held.value) ?? `Remove ${kind.called(held.value)}`);
    } else if (op === 'delete') {
      await kind.absent?.(id === undefined ? given : parseFields(kind, kind.keyIn(id)), member, edit);
    } else if (held || ((op === 'create' || op === 'ensure') && verbs.includes('create'))) {
      titles.add(await write(kind, member, held, edit));
    }
  }
  plan.record.titles.push(...titles);
  if (titles.size > 0 || (request.isUndo && request.isJob)) return;
  if (op === 'delete' && request.isJob) return edit.note(`There was no site.${kind.name} ${id} to remove.`);
  throw await noSuchObject(kind, id ?? Object.values(given).join(' '), members);
}
