import { GatewayError } from '../model/errors.ts';
import type { KindName, Rule, SiteObjects } from '../model/site-objects.ts';
import { plainName } from '../model/suggest.ts';
import type { RowId } from '../model/translators.ts';
import { type Fields, isFields, Secret, type Value } from '../model/values.ts';
import type { Client, Listing } from '../model/views.ts';
import { inWords } from '../model/words.ts';
import type { Party } from '../model/flows.ts';
import { conflict } from './kind.ts';
import { clientsOf, type HeldOf, type Member, type Placing } from './member.ts';
import type { Claim, ObjectPlan, SecretItem } from './object-plan.ts';
import { networksIn, type ObjectEdit, type Part } from './parts.ts';
import type { AccessPromise } from './promises.ts';

/** What was asked of one object. `ensure` creates or updates it by its key. */
export interface ObjectRequest {
  op: 'create' | 'update' | 'ensure' | 'delete' | 'move';
  kind: string;
  id?: string;
  fields: Fields;
  before?: string;
  /** The controllers of its site. */
  site: readonly string[];
  /** A job asks: what it would remove may be gone, and a rule may share its description. */
  isJob: boolean;
  isUndo?: boolean;
  /** Its place in a site file, such as `rule[3]`. */
  at?: string;
  /** Of a site file's rule. */
  order?: Placing['order'];
  /** What was chosen for it when it was first planned, such as keys. Planning adds to it. */
  chosen: Fields;
}

/** What tells a value from another: networks by id, and clients by MAC. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => JSON.stringify(essence(item))).sort();
  if (!isFields(value)) return value ?? null;
  if ('ips' in value) return value.mac;
  if ('id' in value) return value.id;
  if (value.kind === 'addresses') return essence(value.addresses);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return entries.map(([name, item]) => [name, essence(item)]).sort(([a], [b]) => String(a).localeCompare(String(b)));
}

export function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(essence(a)) === JSON.stringify(essence(b));
}

/** A secret always counts, so that `unchanged` confirms no guess. */
function changedKeys<Type extends object>(value: Type, was: Type): (keyof Type)[] {
  const keys = Object.keys({ ...was, ...value }) as (keyof Type)[];
  return keys.filter((key) => value[key] instanceof Secret || !isSame(value[key], was[key]));
}

/** One request while it is planned: what a kind may ask, and how it writes. */
export class Edit {
  readonly request: ObjectRequest;
  readonly site: readonly Member[];
  readonly plan: ObjectPlan;
  /** The fields that it changes of the object that was asked for. */
  readonly changed = new Set<string>();
  /** Its promises state all that it opens, so an approval covers those and not its rows. */
  isBounded = false;
  /** What becomes of the object that was asked for. */
  subject?: ObjectEdit;

  constructor(request: ObjectRequest, site: readonly Member[], plan: ObjectPlan) {
    this.request = request;
    this.site = site;
    this.plan = plan;
  }

  /** What was chosen before, while it is still free, so that a change stays what its approver saw. */
  choose<Type extends Value>(name: string, make: () => Type, isFree: (value: Type) => boolean = () => true): Type {
    const earlier = this.request.chosen[name] as Type | undefined;
    return (this.request.chosen[name] = earlier !== undefined && isFree(earlier) ? earlier : make()) as Type;
  }

  /** Keeps changes that are asked for while this one waits from choosing the same. */
  claim({ name }: Member, what: Claim['what'], value: string, by?: string): void {
    this.plan.record.claims.push({ controller: name, what, value, by });
  }

  async claimed(what: Claim['what'], members: readonly Member[]): Promise<Claim[]> {
    const claims = await this.plan.waiting(members);
    return claims.filter((claim) => claim.what === what);
  }

  note(...lines: string[]): void {
    this.plan.record.notes.push(...lines);
  }

  reveal(item: SecretItem): void {
    this.plan.reveal(item);
  }

  promise(on: Member | Member[], promise: Omit<AccessPromise, 'routers'>): void {
    this.plan.record.promises.push({ ...promise, routers: [on].flat().map(({ name }) => name), at: this.request.at });
  }

  clients(member: Member, search: string): Promise<Listing<Client>> {
    return clientsOf([member, ...this.site.filter((other) => other !== member)], search);
  }

  async party(member: Member, typed: string): Promise<Party> {
    const names = member.parties((search) => this.clients(member, search));
    const party = await names.resolve(typed);
    this.note(...names.notes);
    return party;
  }

  /** For a bounded request: what its approval covers. */
  covers(what: string, values: unknown): void {
    this.plan.record.edits.push({ what, values: JSON.stringify(values) });
  }

  /** It counts on an object that is there, which an undo of the change that made that must then leave. */
  uses<Name extends KindName>(member: Member, kind: Name, held: HeldOf<Name>): void {
    const isAsked = this.plan.kindOf(kind) === this.plan.kindOf(this.request.kind);
    // What is to be made is to be in force.
    const implied = this.request.op === 'create' && { enabled: true };
    this.plan.use(member, kind, held, isAsked ? Object.keys({ ...implied, ...this.request.fields }) : undefined);
  }

  /** Refuses a create that meets an object with other values. */
  differs(what: string, fields: readonly string[]): void {
    if (this.request.op === 'create' && fields.length > 0)
      throw conflict(
        `${what} exists with another ${inWords(fields)}. Update it with change_resources, or choose another.`,
      );
    for (const field of fields) this.changed.add(field);
  }

  /** Makes an object, or edits `held` where it differs or has a fault. Tells whether that took a step. */
  async put<Name extends KindName>(
    member: Member,
    kind: Name,
    value: SiteObjects[Name],
    held?: HeldOf<Name>,
    before?: RowId[],
  ): Promise<boolean> {
    const inexact = held?.shown ? this.#inexact(held.shown, value) : [];
    const changed = new Set([...(held ? changedKeys(value, held.value) : []), ...inexact]);
    const repairs = held?.fault !== undefined && !held.readOnly && this.request.op !== 'update';
    const part = this.#partOf(kind, held?.value, value);
    const isAsItIs = changed.size === 0 && !repairs && !before;
    const isFound = isAsItIs && (this.changed.size === 0 || (part.isDependent && !part.renumbers));
    // `ensure` asks for the object, whereas an update is no reason for it to outlast the change that made it.
    const isEnsured = this.request.op === 'ensure' && kind === this.subject?.kind;
    if (held && (isFound || isEnsured)) this.uses(member, kind, held);
    if (held && isAsItIs) return false;
    this.#assertWritable(kind, held);
    this.plan.remember(this, member, kind, held?.value, value);
    if (!held && (await member.holdsTogether(kind))) return this.plan.gather(member, kind, part, { added: value });
    const former = kind === 'rule' && held ? { intent: held.value as Rule, rows: held.rows } : undefined;
    return this.plan.write(
      member,
      kind,
      part,
      (translator, context) =>
        translator.write(
          value,
          { ...context, place: (intent) => context.place(intent, former) },
          held && { held, changed },
        ),
      { before, order: part.isDependent ? undefined : this.request.order },
    );
  }

  async drop<Name extends KindName>(member: Member, kind: Name, held: HeldOf<Name>): Promise<void> {
    this.#assertWritable(kind, held);
    this.plan.remember(this, member, kind, held.value, undefined);
    const part = this.#partOf(kind, held.value, undefined);
    if (await member.holdsTogether(kind)) await this.plan.gather(member, kind, part, { removed: held });
    else await this.plan.write(member, kind, part, (translator, context) => translator.remove(held, context));
  }

  /**
   * Gives each object of a kind the value that `change` returns, or removes it for `null`. They are read anew after
   * each write, since objects may share rows.
   */
  async revise<Name extends KindName>(
    member: Member,
    kind: Name,
    change: (value: SiteObjects[Name]) => SiteObjects[Name] | null | undefined,
  ): Promise<void> {
    const handled = new Set<string>();
    const identity = (value: unknown, rows: readonly RowId[]): string => JSON.stringify([essence(value), rows[0]]);
    for (;;) {
      await this.plan.flush();
      const held = (await member.all(kind)).find(
        ({ value, rows }) => !handled.has(identity(value, rows)) && change(value) !== undefined,
      );
      if (!held) return;
      const value = change(held.value);
      handled.add(identity(held.value, held.rows)).add(identity(value, held.rows));
      await (value ? this.put(member, kind, value, held) : this.drop(member, kind, held));
    }
  }

  #partOf<Name extends KindName>(kind: Name, was?: SiteObjects[Name], now?: SiteObjects[Name]): Part {
    const { name, owns = [] } = this.plan.kindOf(this.request.kind);
    const idOf = (value?: SiteObjects[Name]): string | undefined => value && this.plan.kindOf(kind).id(value);
    return {
      object: { kind, was: idOf(was), now: idOf(now) },
      asked: this.subject,
      networks: networksIn([was, now]),
      isDependent: kind !== name && !owns.includes(kind),
      changes: [...this.changed].map(plainName),
      renumbers: name === 'network' && (this.changed.has('subnet') || this.changed.has('vlan')),
    };
  }

  /** A field that was read inexactly is written whenever it is given. */
  #inexact<Type extends object>(shown: Fields, value: Type): (keyof Type)[] {
    const given = Object.keys(shown).filter((name) => this.changed.has(name));
    const keys = given.map((name) => name.replaceAll(/_(.)/g, (_all, letter: string) => letter.toUpperCase()));
    return keys.flatMap((key) => [key, `${key}s`].filter((name) => name in value)) as (keyof Type)[];
  }

  #assertWritable<Name extends KindName>(kind: Name, held: HeldOf<Name> | undefined): void {
    if (held?.readOnly === undefined) return;
    throw new GatewayError(
      'unsupported',
      `${this.plan.kindOf(kind).called(held.value)} cannot be changed: ${held.readOnly}`,
    );
  }
}
