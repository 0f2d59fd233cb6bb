import { asGatewayError, GatewayError, hasCode } from '../../model/errors.ts';
import { remembered } from '../../model/once.ts';
import type { Fields } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import type { ObjectRequest } from '../edit.ts';
import type { Kind } from '../kind.ts';
import type { Member } from '../member.ts';
import type { ObjectPlan } from '../object-plan.ts';
import { keyFields, membersOf, planObject } from '../requests.ts';
import { idsOf, withKey } from '../rows.ts';
import { type Entry, entriesOf, holdersOf, isStated, rowKey } from './entries.ts';
import { type FileObject, keyOf, type SiteFile } from './format.ts';
import { type FileOptions, readRequest } from './request.ts';

export const MAX_CHANGES = 1000;
const PLACES_NAMED = 12;

type Asking = Pick<ObjectRequest, 'op' | 'id' | 'before' | 'order'> & { fields?: Fields; isJob?: boolean };

function placed(at: string, thrown: unknown, more = ''): GatewayError {
  const { code, message } = asGatewayError(thrown);
  return new GatewayError(code, `${at}: ${message}${more}`, { cause: thrown });
}

/** One file on its way to one site. `at` is a place in the file, such as `rule[3]`, with which errors start. */
export class Application {
  readonly plan: ObjectPlan;
  readonly site: Member[];
  readonly file: SiteFile;
  readonly unmanaged: string[];
  readonly options: FileOptions;
  readonly #request: ObjectRequest;
  readonly #steps: readonly object[];
  /** What was asked for and has no step yet, since the items of a list are written together. */
  #titles: string[] = [];
  #titled: number;
  /** Why a network was left out, for the errors of the objects that may need it. */
  #lackedNetwork = '';
  readonly #ranks = new Map<Kind, Map<string, number>>();
  /** The places to which each remark applies. */
  readonly #remarks = new Map<string, string[]>();

  /** `steps` grows as objects are planned. */
  constructor(plan: ObjectPlan, request: ObjectRequest, steps: readonly object[]) {
    this.plan = plan;
    this.site = membersOf(plan, request.site);
    ({
      file: this.file,
      unmanaged: this.unmanaged,
      options: this.options,
    } = readRequest(request.fields, this.site[0]?.controller));
    this.#request = request;
    this.#steps = steps;
    this.#titled = steps.length;
  }

  objects(kind: Kind): FileObject[] {
    return this.file.get(kind) ?? [];
  }

  /** By key: each object's place in its list. */
  ranks(kind: Kind): Map<string, number> {
    return remembered(
      this.#ranks,
      kind,
      () => new Map(this.objects(kind).map(({ fields }, rank) => [keyOf(kind, fields), rank])),
    );
  }

  entries(kind: Kind): Promise<Entry[]> {
    return entriesOf(kind, this.site, this.plan.kindOf);
  }

  async byKey(kind: Kind): Promise<Map<string, Entry>> {
    return new Map((await this.entries(kind)).filter(isStated).map((entry) => [keyOf(kind, entry.fields), entry]));
  }

  /** The entry that an object means, however it spells its key. */
  async meant(kind: Kind, { fields }: FileObject, byKey: Map<string, Entry>): Promise<Entry | undefined> {
    const exact = byKey.get(keyOf(kind, fields));
    if (exact || byKey.size === 0) return exact;
    for (const member of await holdersOf(kind, this.site)) {
      const held = await withKey(kind, keyFields(kind, { fields }), member).catch((error: unknown) => {
        if (!hasCode(error, 'not_found', 'invalid_input', 'unsupported')) throw error;
      });
      const entry = held && [...byKey.values()].find((one) => one.held === held);
      if (entry) return entry;
    }
    return undefined;
  }

  /** An id that tells namesakes apart changes as they come and go. Undefined once the entry's rows are gone. */
  async idNow(kind: Kind, { member, held, id }: Entry): Promise<string | undefined> {
    if (id === kind.id(held.value) && id !== '') return id;
    const [all, own] = [await member.all(kind.name), new Set(held.rows.slice(-1).map(rowKey))];
    const ids = idsOf(kind, all);
    return ids.includes(id) ? id : ids[all.findIndex(({ rows }) => rows.some((row) => own.has(rowKey(row))))];
  }

  /** Plans one request, unless the site lacks the means and `mayLack`. What takes no step leaves no title or note. */
  async ask(kind: Kind, at: string, { fields = {}, ...asking }: Asking, mayLack = false): Promise<boolean> {
    const { titles, notes, edits } = this.plan.record;
    const { site, chosen } = this.#request;
    const was = { titles: titles.length, notes: notes.length, edits: edits.length, steps: this.#steps.length };
    const own = { ...(chosen[at] as Fields | undefined) };
    try {
      await planObject(this.plan, { isJob: false, ...asking, kind: kind.name, fields, site, at, chosen: own });
    } catch (error) {
      const lacksPort = kind.name === 'port' && hasCode(error, 'not_found') && !(await this.#hasPort(kind, fields));
      if (!mayLack || this.#steps.length > was.steps || !(lacksPort || hasCode(error, 'unsupported')))
        throw placed(at, error, hasCode(error, 'invalid_input', 'not_found') ? this.#lackedNetwork : '');
      edits.splice(was.edits);
      notes.splice(was.notes);
      this.lack(
        at,
        lacksPort ? 'the site has no such port. Map it to one that it has.' : asGatewayError(error).message,
      );
      return false;
    }
    if (Object.keys(own).length > 0) chosen[at] = own;
    if (edits.length === was.edits && this.#steps.length === was.steps) {
      titles.splice(was.titles);
      notes.splice(was.notes);
    }
    this.#titles.push(...titles.slice(was.titles));
    this.#title();
    return true;
  }

  async flush(at: string): Promise<void> {
    await this.plan.flush().catch((error: unknown) => Promise.reject(placed(at, error)));
    this.#title();
  }

  lack(at: string, reason: string): void {
    const why = reason.replace(/(?<![.?])$/, '.');
    if (/^network(?:\[\d+])?$/.test(at)) this.#lackedNetwork ||= ` It may need ${at}, which was left out: ${why}`;
    if (this.options.skip_unsupported) return this.remark(at, `left out: ${why}`);
    throw new GatewayError('unsupported', `${at}: ${why} To leave out what a site cannot hold, set skip_unsupported.`);
  }

  remark(at: string, text: string): void {
    if (!this.#remarks.get(text)?.push(at)) this.#remarks.set(text, [at]);
  }

  /** Where the site will not be as the file says comes before all other notes. */
  finish(): void {
    const { titles, notes } = this.plan.record;
    notes.unshift(...[...this.#remarks].map(([text, places]) => `${inWords(places, PLACES_NAMED)}: ${text}`));
    if (titles.length === 0) titles.push('Apply the site file');
  }

  async #hasPort(kind: Kind, fields: Fields): Promise<boolean> {
    return (await this.meant(kind, { path: [], fields }, await this.byKey(kind))) !== undefined;
  }

  #title(): void {
    const first = this.#steps[this.#titled];
    if (!first) return;
    if (this.#titles.length > 0) Object.assign(first, { does: this.#titles });
    [this.#titles, this.#titled] = [[], this.#steps.length];
  }
}
