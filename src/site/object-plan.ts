import type { Controller } from '../model/controller.ts';
import { remembered } from '../model/once.ts';
import type { Operation } from '../model/operations.ts';
import type { KindName, Rule, SiteObjects } from '../model/site-objects.ts';
import { plainName } from '../model/suggest.ts';
import type { RowId, Translator, Writing } from '../model/translators.ts';
import type { Fields, Secret } from '../model/values.ts';
import type { Proposal } from '../model/writer.ts';
import type { Kind } from './kind.ts';
import type { HeldOf, Member, Placing } from './member.ts';
import type { Finding, Part } from './parts.ts';
import type { AccessPromise } from './promises.ts';

/** A secret that only an approver can fetch. */
export interface SecretItem {
  /** Such as `passphrase`; unique in its change. */
  name: string;
  content: Secret;
  /** Offered as a download under this name. */
  fileName?: string;
  /** What a QR code should hold, if one is useful. */
  qr?: Secret;
}

/** Something that a change which has not run yet will take. */
export interface Claim {
  controller: string;
  what: 'vlan' | 'subnet' | 'address' | 'port';
  value: string;
  /** What takes it. */
  by?: string;
  /** The change, once it waits. */
  change?: string;
}

/** What a plan does to site objects. Plain data but for secrets, stored with it. */
export interface ObjectRecord {
  titles: string[];
  notes: string[];
  reveals: SecretItem[];
  promises: AccessPromise[];
  claims: Claim[];
  /** Each object before and after. Planned anew, the change may leave some out but add none. */
  edits: { what: string; values: string; object?: string }[];
  /** Its promises state all that it opens. */
  isBounded: boolean;
  /** The descriptions of the rules that it asks for, to which a promise may yield. */
  rules?: string[];
  /** It removes objects because a site file does not list them. */
  prunes?: boolean;
}

/** What the planner of rows does for site objects. */
export interface RowPlanner {
  /** All that the caller may see. */
  controllers: readonly Controller[];
  member(controller: Controller): Member;
  /** Plans them after all earlier ones, and tells whether that took a step. */
  add(member: Member, operations: readonly Operation[], part: Part): Promise<boolean>;
  use(member: Member, rows: readonly RowId[], finding: Finding): void;
  /** Of the other changes that wait on these devices. */
  claims(controllers: readonly Controller[]): Promise<Claim[]>;
  /** The fields that an object would show without the latest change of this tool to it, if that stands. */
  replaced(controller: Controller, tool: string, kind: KindName, id: string): Promise<Fields | undefined>;
}

interface Batch {
  member: Member;
  kind: KindName;
  part: Part;
  added: Map<string, SiteObjects[KindName]>;
  removed: Set<HeldOf<KindName>>;
}

/** The site objects of one change, on their way to rows. */
export class ObjectPlan {
  readonly record: ObjectRecord = {
    titles: [],
    notes: [],
    reveals: [],
    promises: [],
    claims: [],
    edits: [],
    isBounded: true,
  };
  readonly rows: RowPlanner;
  readonly kindOf: (name: string) => Kind;
  readonly #members = new Map<string, Member>();
  #batch?: Batch;

  constructor(rows: RowPlanner, kindOf: (name: string) => Kind) {
    this.rows = rows;
    this.kindOf = kindOf;
  }

  member(controller: Controller): Member {
    return remembered(this.#members, controller.name, () => this.rows.member(controller));
  }

  waiting(members: readonly Member[]): Promise<Claim[]> {
    return this.rows.claims(members.map(({ controller }) => controller));
  }

  /** The change counts on an object that is there. `fields`: it asks for that very object, with these. */
  use<Name extends KindName>(member: Member, name: Name, { rows, value }: HeldOf<Name>, fields?: string[]): void {
    const kind = this.kindOf(name);
    const item = kind.item?.(value);
    const names = fields && [...new Set([...Object.keys(kind.keyIn('')), ...fields].map(plainName))];
    const object = names && item === undefined ? { kind: name, id: kind.id(value), fields: names } : undefined;
    this.rows.use(member, rows, { item, object });
  }

  /** A narrow allow cannot account for all that a promise is about being open, so it does not count. */
  asksFor({ description, action, protocol, to }: Rule): void {
    const isWide = protocol === 'any' && to.kind !== 'addresses' && to.kind !== 'group';
    if (description && (action !== 'allow' || isWide)) (this.record.rules ??= []).push(description);
  }

  reveal(item: SecretItem): void {
    const { reveals } = this.record;
    if (reveals.some(({ content }) => content.reveal() === item.content.reveal())) return;
    const isTaken = reveals.some(({ name }) => name === item.name);
    reveals.push(isTaken ? { ...item, name: `${item.name}-${reveals.length + 1}` } : item);
  }

  remember<Name extends KindName>(
    { isBounded }: { isBounded: boolean },
    member: Member,
    name: Name,
    was: SiteObjects[Name] | undefined,
    value: SiteObjects[Name] | undefined,
  ): void {
    const subject = was ?? value;
    if (isBounded || !subject) return;
    const kind = this.kindOf(name);
    this.record.isBounded = false;
    this.record.edits.push({
      what: `${kind.called(subject)} on ${member.name}`,
      object: `${member.name} ${name} ${kind.id(subject)}`,
      values: JSON.stringify([was && kind.show(was), value && kind.show(value)]),
    });
  }

  async write<Name extends KindName>(
    member: Member,
    kind: Name,
    part: Part,
    work: (translator: Translator<SiteObjects[Name]>, context: Writing) => Promise<Proposal | undefined>,
    placing?: Placing,
  ): Promise<boolean> {
    await this.flush();
    const { operations = [], notes = [] } = (await member.translate(kind, work, placing)) ?? {};
    this.record.notes.push(...notes.map((note) => (this.#members.size > 1 ? `${member.name}: ${note}` : note)));
    member.wrote(kind);
    return this.rows.add(member, operations, part);
  }

  /** Items of one list are written together, once something else comes. */
  async gather(
    member: Member,
    kind: KindName,
    part: Part,
    { added, removed }: { added?: SiteObjects[KindName]; removed?: HeldOf<KindName> },
  ): Promise<true> {
    await this.flush(member, kind, added ? 'added' : 'removed');
    const batch = (this.#batch ??= {
      member,
      kind,
      part: { ...part, object: undefined },
      added: new Map(),
      removed: new Set(),
    });
    // The steps are shared, so they are bound only to a network that all items refer to.
    batch.part.networks = batch.part.networks.filter((name) => part.networks.includes(name));
    if (added) batch.added.set(this.kindOf(kind).id(added), added);
    if (removed) batch.removed.add(removed);
    return true;
  }

  /** Writes what was gathered, unless more of just that is to come. */
  async flush(member?: Member, kind?: KindName, side?: 'added' | 'removed'): Promise<void> {
    const batch = this.#batch;
    if (!batch) return;
    if ((!member || batch.member === member) && batch.kind === kind && side && batch[side].size > 0) return;
    this.#batch = undefined;
    await this.write(batch.member, batch.kind, batch.part, async (translator, context) =>
      translator.together?.([...batch.added.values()], [...batch.removed], context),
    );
  }
}
