// Turns a site file into requests for its objects: only for those that the site does not hold as stated.
import { isIP } from 'node:net';
import type { LocalNetwork, Rule } from '../../model/site-objects.ts';
import { remembered } from '../../model/once.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { ObjectRequest } from '../edit.ts';
import { conflict, invalid, type Kind, looseName, sameName } from '../kind.ts';
import { isKeyword } from '../names/parties.ts';
import type { ObjectPlan } from '../object-plan.ts';
import { verbsOf } from '../requests.ts';
import { Application, MAX_CHANGES } from './application.ts';
import { type Entry, holdersOf, isInexact, isStated, sameField, whyLacking } from './entries.ts';
import { FILE_KINDS, type FileObject, isUntagged, keyNames, keyOf, placeName } from './format.ts';
import { orderFor, ranked, reorder } from './order.ts';
import { prune } from './prune.ts';
import { allows, withDefaults } from './request.ts';

/** Where a device lacks one of these, the rest of the object can do without it. */
const SEPARABLE: Record<string, string[]> = {
  network: ['ipv6', 'mdns'],
  wifi: ['bands'],
  port: ['poe'],
  settings: ['dns_servers', 'ntp_servers', 'syslog', 'time_zone', 'domain'],
};

function only(fields: Fields, isWanted: (name: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => isWanted(name)));
}

async function assertFewEnough(application: Application): Promise<void> {
  const counts = await Promise.all(
    [...application.file].map(async ([kind, objects]) => {
      const held = await application.byKey(kind);
      return objects.filter(({ fields }) => !held.has(keyOf(kind, fields))).length;
    }),
  );
  const count = counts.reduce((sum, one) => sum + one, 0);
  if (count > MAX_CHANGES)
    throw invalid(`${count} objects of the file are new here, and the limit is ${MAX_CHANGES}. Apply a part first.`);
}

async function writeOutPortGroups(application: Application): Promise<void> {
  const [group, rule] = [application.plan.kindOf('group'), application.plan.kindOf('rule')];
  const ofPorts = application.objects(group).filter(({ fields }) => fields.ports);
  const [router] = ofPorts.length > 0 ? await holdersOf(group, application.site) : [];
  if (!(await router?.read(async (driver) => (await driver.site()).lacksPortGroups))) return;
  const ports = new Map(ofPorts.map(({ fields }) => [looseName(String(fields.name as string)), fields.ports]));
  for (const { fields } of application.objects(rule)) {
    if (typeof fields.port === 'string') fields.port = ports.get(looseName(fields.port)) ?? fields.port;
  }
  application.file.set(
    group,
    application.objects(group).filter(({ fields }) => !fields.ports),
  );
}

/** A secret cannot be compared, or a file would confirm a guess. So one that is set already stays. */
function withSecretsDue(application: Application, kind: Kind, { path, fields }: FileObject, entry?: Entry): Fields {
  const secrets = Object.keys(fields).filter((name) => kind.fields[name]?.secret);
  const isSet = entry && !entry.fault && entry.fields.security !== 'open' && entry.fields.snmp !== false;
  if (secrets.length === 0 || !isSet || application.options.set_secrets) return fields;
  application.remark(
    placeName(path),
    `the ${inWords(secrets)} was neither compared nor written. set_secrets writes it.`,
  );
  return only(fields, (name) => !secrets.includes(name));
}

/** A name of the file's own means that, whatever the site's clients are called. */
function qualified(application: Application, fields: Fields): Fields {
  const ends = ['from', 'to'].flatMap((end) => {
    const typed = fields[end];
    if (typeof typed !== 'string' || isKeyword(typed)) return [];
    const [kind, another] = ['network', 'group'].filter((name) =>
      application.objects(application.plan.kindOf(name)).some((one) => sameName(one.fields.name as string, typed)),
    );
    return kind && !another ? [[end, `${kind}:${typed}`]] : [];
  });
  return { ...fields, ...(Object.fromEntries(ends) as Fields) };
}

function hasNewFault({ fault }: Entry, object: FileObject): boolean {
  return fault !== undefined && fault !== object.fault;
}

/** `isAnew`: it is made even if another has its key. */
async function ensure(
  application: Application,
  kind: Kind,
  object: FileObject,
  entry?: Entry,
  isAnew = false,
): Promise<void> {
  const at = placeName(object.path);
  const fields = withDefaults(kind, withSecretsDue(application, kind, object, entry));
  const repairs = entry !== undefined && hasNewFault(entry, object) && entry.held.readOnly === undefined;
  const keys = keyNames(kind);
  const news = only(fields, (name) => !keys.includes(name) && !(entry && sameField(fields[name], entry.fields[name])));
  for (const { member, held } of entry ? (entry.parts ?? [entry]) : [])
    application.plan.use(member, kind.name, held, Object.keys(fields));
  if (entry && !repairs && Object.keys(news).length === 0) return;

  // An object that spans devices is written whole, since a device may lack it.
  const due = entry && kind.heldBy === 'router' ? news : fields;
  const isRule = kind.name === 'rule';
  const asked = isRule ? qualified(application, due) : due;
  const order = isRule ? await orderFor(application, kind, Number(object.path[1]), allows(kind, fields)) : undefined;
  const id = entry?.isRenamed ? await application.idNow(kind, entry) : undefined;
  const ask = (place: string, some: Fields): Promise<boolean> =>
    application.ask(
      kind,
      place,
      id !== undefined
        ? { op: 'update', id, fields: some, order }
        : {
            op: isAnew ? 'create' : 'ensure',
            isJob: isAnew,
            fields: { ...only(fields, (name) => keys.includes(name)), ...some },
            order,
          },
      true,
    );
  const apart = application.options.skip_unsupported ? (SEPARABLE[kind.name] ?? []).filter((name) => news[name]) : [];
  // An SSID cannot get other radios later, so it is first tried whole.
  if (apart.includes('bands') && !entry && (await ask(`${at}.bands`, asked))) return;
  if (
    !(await ask(
      at,
      only(asked, (name) => !apart.includes(name)),
    ))
  )
    return;
  for (const name of apart.filter((one) => entry ?? one !== 'bands'))
    await ask(`${at}.${name}`, { [name]: fields[name] });
  // A device may write just the fields that differ, and repair only when asked for nothing else.
  if (repairs && Object.keys(news).length > 0) await ask(at, {});
}

/** The rules or forwards that bear an object's key and cannot be edited into it, such as what a hand edit left of it. */
function remnantsOf(
  application: Application,
  kind: Kind,
  object: FileObject,
  namesakes: Entry[],
  entry?: Entry,
): Entry[] {
  if (kind.name !== 'rule' && kind.name !== 'forward') return [];
  const isOff = entry ? isInexact(entry) && hasNewFault(entry, object) : namesakes.some(isInexact);
  const isListed = (one: Entry): boolean => isStated(one) && application.ranks(kind).has(keyOf(kind, one.fields));
  return isOff ? [...new Set([...(entry ? [entry] : []), ...namesakes.filter((one) => !isListed(one))])] : [];
}

async function replace(application: Application, kind: Kind, object: FileObject, remnants: Entry[]): Promise<void> {
  const at = placeName(object.path);
  const fixed = remnants.find(({ held }) => held.readOnly !== undefined);
  if (fixed) return application.lack(at, `${fixed.called} has ${inWords(fixed.other)}, and ${fixed.held.readOnly}`);
  for (const remnant of remnants.toReversed()) {
    const id = await application.idNow(kind, remnant);
    if (id !== undefined) await application.ask(kind, at, { op: 'delete', id });
  }
  const other = [...new Set(remnants.flatMap((one) => one.other))];
  application.remark(at, `it is made anew, since the device has it with: ${other.join(', ')}.`);
  await ensure(application, kind, object, undefined, kind.name === 'rule');
}

/** Vendors name their main network as they like, so an untagged one that the file does not name takes its place. */
async function ensureUntagged(application: Application, kind: Kind, object: FileObject): Promise<void> {
  const at = placeName(object.path);
  const plain = { ...object, fields: only(object.fields, (name) => name !== 'vlan') };
  const byKey = await application.byKey(kind);
  const named = await application.meant(kind, object, byKey);
  if (named && !isUntagged(named.fields))
    throw conflict(`${at}: ${named.called} has VLAN ${Number(named.fields.vlan)} here, and cannot lose it.`);
  if (named) return ensure(application, kind, plain, named);
  const listed = application.ranks(kind);
  const [, spare] = [...byKey].find(([key, { fields }]) => isUntagged(fields) && !listed.has(key)) ?? [];
  if (!spare) return application.lack(at, 'the site has no further untagged network. Give this one a vlan.');
  await application.ask(kind, at, { op: 'update', id: spare.id, fields: { name: object.fields.name } });
  await ensure(application, kind, plain, await application.meant(kind, object, await application.byKey(kind)));
}

async function ensureNetworks(application: Application, kind: Kind): Promise<void> {
  const objects = application.objects(kind);
  const byKey = await application.byKey(kind);
  for (const { fields, ...rest } of objects) {
    const object = { ...rest, fields: only(fields, (name) => name !== 'mdns' || fields.mdns !== false) };
    if (isUntagged(fields)) await ensureUntagged(application, kind, object);
    else await ensure(application, kind, object, byKey.get(keyOf(kind, fields)));
  }
  // mDNS is switched off last, since a device may keep its main network on that list while no other is.
  const silent = objects.filter(({ fields }) => fields.mdns === false);
  let now = await application.byKey(kind);
  for (const object of silent.toSorted((a, b) => Number(isUntagged(a.fields)) - Number(isUntagged(b.fields)))) {
    const entry = await application.meant(kind, object, now);
    if (!entry?.fields.mdns || !(entry.held.value as LocalNetwork).mdns) continue;
    await application.ask(kind, placeName(object.path), { op: 'update', id: entry.id, fields: { mdns: false } });
    now = await application.byKey(kind);
  }
}

async function ensureAll(application: Application, kind: Kind): Promise<void> {
  const objects = application.objects(kind);
  const at = placeName(objects[0]?.path.slice(0, 1) ?? []);
  const lacking = await whyLacking(kind, application.site);
  if (lacking) return application.lack(at, lacking);
  if (kind.name === 'network') return ensureNetworks(application, kind);

  const entries = await application.entries(kind);
  const namesakes = new Map<string, Entry[]>();
  for (const one of entries) {
    const fields = kind.name === 'rule' ? kind.show(one.held.value) : one.fields;
    remembered(namesakes, keyOf(kind, fields), () => []).push(one);
  }
  const byKey = await application.byKey(kind);
  // A name that points at another comes after those with an address.
  const isAlias = ({ fields }: FileObject): number =>
    Number(kind.name === 'dns_record' && !isIP(String(fields.value as string)));
  for (const object of objects.toSorted((a, b) => isAlias(a) - isAlias(b))) {
    const key = keyOf(kind, object.fields);
    const [at, entry, alike] = [placeName(object.path), byKey.get(key), namesakes.get(key) ?? []];
    const remnants = remnantsOf(application, kind, object, alike, entry);
    if (remnants.length > 0) {
      await replace(application, kind, object, remnants);
      continue;
    }
    await ensure(application, kind, object, entry);
    if (entry || !alike.some(isInexact)) continue;
    const still = (await application.entries(kind)).find((one) => one.isLeftOut && keyOf(kind, one.fields) === key);
    if (still) application.lack(at, `${still.called} keeps what no field says: ${still.other.join(', ')}.`);
  }
  await application.flush(at);
  if (kind.name === 'rule') await reorder(application, kind);
}

/** `steps` grows as objects are planned. */
export async function planFile(plan: ObjectPlan, request: ObjectRequest, steps: readonly object[]): Promise<void> {
  if (request.op !== 'ensure') throw invalid('site.file takes only ensure.');
  const application = new Application(plan, request, steps);
  await assertFewEnough(application);
  await writeOutPortGroups(application);
  const kinds = FILE_KINDS.filter((kind) => application.file.has(kind));
  const pruned = application.options.prune ? kinds.filter((kind) => verbsOf(kind).includes('delete')).toReversed() : [];
  // What goes makes room for what comes. A group goes last, once no rule names it.
  for (const kind of pruned.filter(({ name }) => name !== 'group')) await prune(application, kind);
  for (const kind of kinds.filter((one) => application.objects(one).length > 0)) await ensureAll(application, kind);
  for (const kind of pruned.filter(({ name }) => name === 'group')) await prune(application, kind);
  const rule = plan.kindOf('rule');
  for (const { held } of application.objects(rule).length > 0 ? (await ranked(application, rule)).values() : [])
    plan.asksFor(held.value as Rule);
  application.finish();
}
