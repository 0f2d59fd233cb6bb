// Turns a site file into requests for its objects: only for those that the site does not hold as stated.
import { asGatewayError, GatewayError, hasCode } from '../../model/errors.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { ObjectRequest } from '../edit.ts';
import { conflict, invalid, type Kind, looseName, sameName } from '../kind.ts';
import type { Member } from '../member.ts';
import type { ObjectPlan } from '../object-plan.ts';
import { keyFields, membersOf, planObject, verbsOf } from '../requests.ts';
import { withKey } from '../rows.ts';
import { type Entry, entriesOf, holdersOf, isStated, sameField, whyLacking } from './entries.ts';
import { FILE_KINDS, type FileObject, isUntagged, keyNames, keyOf, placeName, type SiteFile } from './format.ts';
import { orderFor, overruling, type Ranked } from './order.ts';
import { type FileOptions, readRequest, withDefaults } from './request.ts';

export const MAX_CHANGES = 1000;

/** Where a device may lack one of these, the rest of the object can do without it. */
const SEPARABLE: Record<string, string[]> = {
  network: ['ipv6', 'mdns'],
  port: ['poe'],
  settings: ['dns_servers', 'ntp_servers', 'syslog', 'time_zone', 'domain'],
};

type Asking = Pick<ObjectRequest, 'op' | 'id' | 'before' | 'order'> & { fields?: Fields };

function only(fields: Fields, isWanted: (name: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => isWanted(name)));
}

class FilePlan {
  readonly #plan: ObjectPlan;
  readonly #request: ObjectRequest;
  readonly #site: Member[];
  readonly #steps: readonly object[];
  readonly #file: SiteFile;
  readonly #options: FileOptions;
  /** What was asked for and has no step yet, since the items of a list are written together. */
  #titles: string[] = [];
  #titled: number;
  /** The places of what the site cannot hold, by the reason. */
  readonly #skipped = new Map<string, string[]>();

  constructor(plan: ObjectPlan, request: ObjectRequest, steps: readonly object[]) {
    this.#plan = plan;
    this.#request = request;
    this.#site = membersOf(plan, request.site);
    this.#steps = steps;
    this.#titled = steps.length;
    ({ file: this.#file, options: this.#options } = readRequest(request.fields, this.#site[0]?.controller));
  }

  async run(): Promise<void> {
    const kinds = FILE_KINDS.filter((kind) => this.#file.has(kind));
    await this.#assertFewEnough(kinds);
    await this.#writeOutPortGroups();
    // What goes makes room for what comes. A group goes last, once no rule names it.
    const pruned = this.#options.prune ? kinds.filter((kind) => verbsOf(kind).includes('delete')).toReversed() : [];
    for (const kind of pruned.filter(({ name }) => name !== 'group')) await this.#prune(kind);
    for (const kind of kinds) await this.#ensureAll(kind);
    for (const kind of pruned.filter(({ name }) => name === 'group')) await this.#prune(kind);
    const { titles, notes } = this.#plan.record;
    notes.unshift(...[...this.#skipped].map(([why, places]) => `Left out ${inWords(places, 20)}: ${why}`));
    if (titles.length === 0) titles.push('The site is as the file says');
  }

  #objects(kind: Kind): FileObject[] {
    return this.#file.get(kind) ?? [];
  }

  #entries(kind: Kind): Promise<Entry[]> {
    return entriesOf(kind, this.#site, this.#plan.kindOf);
  }

  async #byKey(kind: Kind): Promise<Map<string, Entry>> {
    return new Map((await this.#entries(kind)).filter(isStated).map((entry) => [keyOf(kind, entry.fields), entry]));
  }

  async #assertFewEnough(kinds: readonly Kind[]): Promise<void> {
    const counts = await Promise.all(
      kinds.map(async (kind) => {
        const held = await this.#byKey(kind);
        return this.#objects(kind).filter(({ fields }) => !held.has(keyOf(kind, fields))).length;
      }),
    );
    const count = counts.reduce((sum, one) => sum + one, 0);
    if (count > MAX_CHANGES)
      throw invalid(
        `${count} of its objects are new here, and one change makes at most ${MAX_CHANGES}. Apply a part first.`,
      );
  }

  async #writeOutPortGroups(): Promise<void> {
    const [group, rule] = [this.#plan.kindOf('group'), this.#plan.kindOf('rule')];
    const ofPorts = this.#objects(group).filter(({ fields }) => fields.ports);
    const [router] = ofPorts.length > 0 ? await holdersOf(group, this.#site) : [];
    if (!(await router?.read(async (driver) => (await driver.site()).lacksPortGroups))) return;
    const ports = new Map(ofPorts.map(({ fields }) => [looseName(String(fields.name as string)), fields.ports]));
    for (const { fields } of this.#objects(rule)) {
      if (typeof fields.port === 'string') fields.port = ports.get(looseName(fields.port)) ?? fields.port;
    }
    this.#file.set(
      group,
      this.#objects(group).filter((object) => !ofPorts.includes(object)),
    );
  }

  /** Plans one request. What takes no step leaves no title and no note. */
  async #ask(kind: Kind, at: string, { fields = {}, ...asking }: Asking, mayLack = false): Promise<void> {
    const { record } = this.#plan;
    const { site, chosen } = this.#request;
    const [titles, notes, edits, steps] = [record.titles, record.notes, record.edits, this.#steps].map(
      (list) => list.length,
    );
    const own = { ...(chosen[at] as Fields | undefined) };
    try {
      await planObject(this.#plan, { ...asking, kind: kind.name, fields, site, isJob: false, at, chosen: own });
    } catch (thrown) {
      const isPortMissing =
        kind.name === 'port' && hasCode(thrown, 'not_found') && /no site\.port /.test(thrown.message);
      const { code, message } = asGatewayError(thrown);
      const isLacking = mayLack && this.#steps.length === steps && (isPortMissing || code === 'unsupported');
      if (!isLacking) throw new GatewayError(code, `${at}: ${message}`, { cause: thrown });
      record.edits.splice(edits ?? 0);
      record.notes.splice(notes ?? 0);
      return this.#lack(at, isPortMissing ? 'the site has no such port. Map it to one that it has.' : message);
    }
    if (Object.keys(own).length > 0) chosen[at] = own;
    if (record.edits.length === edits && this.#steps.length === steps) {
      record.titles.splice(titles ?? 0);
      record.notes.splice(notes ?? 0);
    }
    this.#titles.push(...record.titles.slice(titles));
    this.#title();
  }

  #title(): void {
    const first = this.#steps[this.#titled];
    if (!first) return;
    if (this.#titles.length > 0) Object.assign(first, { does: this.#titles });
    [this.#titles, this.#titled] = [[], this.#steps.length];
  }

  async #flush(at: string): Promise<void> {
    await this.#plan.flush().catch((thrown: unknown) => {
      const { code, message } = asGatewayError(thrown);
      throw new GatewayError(code, `${at}: ${message}`, { cause: thrown });
    });
    this.#title();
  }

  #lack(at: string, why: string): void {
    if (!this.#options.skip_unsupported)
      throw new GatewayError(
        'unsupported',
        `${at}: ${why} To leave out what a site cannot hold, set skip_unsupported.`,
      );
    this.#skipped.set(why, [...(this.#skipped.get(why) ?? []), at]);
  }

  /** The entry that an object means, however it spells its key. */
  async #meant(kind: Kind, { fields }: FileObject, byKey: Map<string, Entry>): Promise<Entry | undefined> {
    const exact = byKey.get(keyOf(kind, fields));
    if (exact || byKey.size === 0) return exact;
    for (const member of await holdersOf(kind, this.#site)) {
      const held = await Promise.resolve()
        .then(() => withKey(kind, keyFields(kind, { fields }), member))
        .catch((error: unknown) => {
          if (!hasCode(error, 'not_found', 'invalid_input', 'unsupported')) throw error;
        });
      const entry = held && [...byKey.values()].find((one) => one.held === held);
      if (entry) return entry;
    }
    return undefined;
  }

  async #prune(kind: Kind): Promise<void> {
    const byKey = await this.#byKey(kind);
    const listed = new Set<Entry | undefined>();
    for (const object of this.#objects(kind)) listed.add(await this.#meant(kind, object, byKey));
    const surplus = [...byKey.values()].filter((entry) => {
      const { other, held, fields } = entry;
      return !listed.has(entry) && other.length === 0 && held.readOnly === undefined && !isUntagged(fields);
    });
    const at = `pruning ${kind.name}`;
    if (surplus.length > MAX_CHANGES) throw invalid(`${at}: one change removes at most ${MAX_CHANGES} objects.`);
    // An id that ends in a place among its namesakes stays right only while those ahead of it stay.
    for (const { id, called } of surplus.toReversed()) {
      const hasDependents = kind.name === 'network' || kind.name === 'vpn_server' || kind.name === 'vpn_peer';
      const before = hasDependents ? await this.#others(kind) : [];
      await this.#ask(kind, at, { op: 'delete', id });
      this.#plan.record.prunes = true;
      const after = new Set(hasDependents ? await this.#others(kind) : []);
      const lost = before.filter((one) => !after.has(one));
      if (lost.length > 0)
        throw conflict(
          `${at}: ${called} would take along ${inWords(lost, 5)}, which this file does not prune. Remove that first, or list ${called}.`,
        );
    }
    await this.#flush(at);
  }

  async #others(own: Kind): Promise<string[]> {
    await this.#plan.flush();
    const lists = await Promise.all(FILE_KINDS.filter((kind) => kind !== own).map((kind) => this.#entries(kind)));
    return lists.flat().flatMap(({ called, isPart }) => (isPart ? [] : called));
  }

  async #ensureAll(kind: Kind): Promise<void> {
    const objects = this.#objects(kind);
    const [first] = objects;
    if (!first) return;
    const at = placeName(first.path.slice(0, 1));
    const lacking = await whyLacking(kind, this.#site);
    if (lacking) return this.#lack(at, lacking);
    const byKey = await this.#byKey(kind);
    for (const [rank, object] of objects.entries()) {
      const entry = byKey.get(keyOf(kind, object.fields));
      if (kind.name === 'network' && isUntagged(object.fields)) await this.#ensureUntagged(kind, object, byKey);
      else await this.#ensure(kind, object, entry, rank);
    }
    await this.#flush(at);
    if (kind.name === 'rule') await this.#reorder(kind);
  }

  /** Vendors name their main network as they like, so an untagged one that the file does not name takes its place. */
  async #ensureUntagged(kind: Kind, object: FileObject, byKey: Map<string, Entry>): Promise<void> {
    const at = placeName(object.path);
    const named = await this.#meant(kind, object, byKey);
    if (named && !isUntagged(named.fields))
      throw conflict(`${at}: ${named.called} has VLAN ${Number(named.fields.vlan)} here, and cannot lose it.`);
    const fields = only(object.fields, (name) => name !== 'vlan');
    if (named) return this.#ensure(kind, { ...object, fields }, named);
    const listed = new Set(this.#objects(kind).map((one) => keyOf(kind, one.fields)));
    const [key, spare] = [...byKey].find(([own, one]) => isUntagged(one.fields) && !listed.has(own)) ?? [];
    if (!key || !spare) return this.#lack(at, 'the site has no further untagged network. Give this one a vlan.');
    byKey.delete(key);
    await this.#ask(kind, at, { op: 'update', id: spare.id, fields: { name: fields.name } });
    await this.#ensure(kind, { ...object, fields }, (await this.#byKey(kind)).get(keyOf(kind, fields)));
  }

  async #ensure(kind: Kind, object: FileObject, entry: Entry | undefined, rank = 0): Promise<void> {
    const at = placeName(object.path);
    const fields = this.#withSecrets(kind, at, withDefaults(kind, object.fields), entry);
    const repairs = entry?.fault !== undefined && entry.fault !== object.fault && entry.held.readOnly === undefined;
    const keys = keyNames(kind);
    const news = only(
      fields,
      (name) => !keys.includes(name) && (!entry || !sameField(fields[name], entry.fields[name])),
    );
    if (entry && !repairs && Object.keys(news).length === 0) return;

    // An object that spans devices is written whole, since only its first device was compared.
    const asked = entry && kind.heldBy === 'router' ? news : fields;
    const order = kind.name === 'rule' ? await this.#orderFor(kind, rank, fields) : undefined;
    if (kind.name === 'rule' || kind.name === 'forward') this.#qualify(asked);
    if (entry?.isRenamed) return this.#ask(kind, at, { op: 'update', id: entry.id, fields: asked, order }, true);
    const apart = this.#options.skip_unsupported ? (SEPARABLE[kind.name] ?? []).filter((name) => news[name]) : [];
    const key = only(fields, (name) => keys.includes(name));
    const rest = only(asked, (name) => !apart.includes(name));
    await this.#ask(kind, at, { op: 'ensure', fields: { ...key, ...rest }, order }, true);
    for (const name of apart)
      await this.#ask(kind, `${at}.${name}`, { op: 'ensure', fields: { ...key, [name]: fields[name] } }, true);
  }

  /** A secret cannot be compared, or a file would confirm a guess. So one that is set already stays. */
  #withSecrets(kind: Kind, at: string, fields: Fields, entry: Entry | undefined): Fields {
    const secrets = Object.keys(fields).filter((name) => kind.fields[name]?.secret);
    const isSet = entry && !entry.fault && entry.fields.security !== 'open' && entry.fields.snmp !== false;
    if (secrets.length === 0 || !isSet || this.#options.set_secrets) return fields;
    this.#plan.record.notes.push(
      `${at}: its ${inWords(secrets)} was neither compared nor written; set_secrets writes it.`,
    );
    return only(fields, (name) => !secrets.includes(name));
  }

  /** A name of the file's own means that, whatever the site's clients are called. */
  #qualify(fields: Fields): void {
    for (const end of ['from', 'to']) {
      const typed = fields[end];
      if (typeof typed !== 'string' || /^(?:any|all|internet|wan|device|self|firewall|router|gateway)$/i.test(typed))
        continue;
      const [kind, another] = ['network', 'group'].filter((name) =>
        this.#objects(this.#plan.kindOf(name)).some((one) => sameName(one.fields.name as string, typed)),
      );
      if (kind && !another) fields[end] = `${kind}:${typed}`;
    }
  }

  async #ranked(kind: Kind): Promise<Ranked[]> {
    const ranks = new Map(this.#objects(kind).map(({ fields }, rank) => [keyOf(kind, fields), rank]));
    return [...(await this.#byKey(kind))].flatMap(([key, entry]) => {
      const rank = ranks.get(key);
      return rank === undefined ? [] : { entry, rank };
    });
  }

  async #orderFor(kind: Kind, rank: number, { action }: Fields): Promise<ObjectRequest['order']> {
    return orderFor(rank, kind.fields.action?.schema?.safeParse(action).data === 'allow', await this.#ranked(kind));
  }

  /** From the last rule to the first, each moves ahead of the later ones that overrule it. */
  async #reorder(kind: Kind): Promise<void> {
    let held = await this.#ranked(kind);
    for (const [rank, { path }] of [...this.#objects(kind).entries()].toReversed()) {
      const find = async (): Promise<[Ranked, Ranked] | undefined> => {
        const own = held.find((one) => one.rank === rank);
        const rival = own && (await overruling(own, held));
        return rival && [own, rival];
      };
      const [own, rival] = (await find()) ?? [];
      if (!own || !rival) continue;
      await this.#ask(kind, placeName(path), { op: 'move', id: own.entry.id, before: rival.entry.id });
      held = await this.#ranked(kind);
      const [, still] = (await find()) ?? [];
      if (still) throw conflict(`${placeName(path)}: the device cannot put it ahead of ${still.entry.called}.`);
    }
  }
}

/** `steps` grows as objects are planned. */
export async function planFile(plan: ObjectPlan, request: ObjectRequest, steps: readonly object[]): Promise<void> {
  if (request.op !== 'ensure') throw invalid('site.file takes only ensure.');
  await new FilePlan(plan, request, steps).run();
}
