import type { Controller } from '../../model/controller.ts';
import { GatewayError, hasCode } from '../../model/errors.ts';
import { type Fields, isFields, type Value } from '../../model/values.ts';
import type { Book } from '../../privacy/pseudonyms/book.ts';
import { withoutFreeText } from '../../privacy/pseudonyms/free-text.ts';
import { hide, namesOfHost } from '../../privacy/pseudonyms/hide.ts';
import type { NameIndex } from '../../privacy/pseudonyms/names.ts';
import { labelsOf, type NetworkMap } from '../../privacy/pseudonyms/networks.ts';
import { restore } from '../../privacy/pseudonyms/restore.ts';
import type { Find } from '../../privacy/pseudonyms/syntax.ts';
import type { Pager, Snapshots } from '../../tools/pager.ts';
import { fitted, VeiledPager } from './page-size.ts';
import type { Reading, Survey } from './survey.ts';

export interface VeilParts {
  book: Book;
  survey: Survey;
  visible: readonly Controller[];
  /** Whether the call takes its answer from devices, rather than from the gateway's own records. */
  asksDevices: boolean;
  /** Puts what the survey knows into the book, and gives the words that need no hiding. */
  absorb(): Promise<NameIndex>;
  /** Logs why hiding failed, and gives what the caller may hear of it. */
  explain(error: unknown): GatewayError;
}

/** The controllers that a result itself reports as failed. They told nothing, so their names cannot be in it. */
function silentIn({ errors, outcomes }: Fields): string[] {
  const failed = (Array.isArray(outcomes) ? outcomes : []).filter(isFields).filter(({ status }) => status === 'failed');
  return [...Object.keys(isFields(errors) ? errors : {}), ...failed.map(({ controller }) => controller as string)];
}

/** Stands between one call and a caller with pseudonyms. What it cannot be sure to hide, it withholds. */
export class Veil {
  readonly #parts: VeilParts;
  readonly #asked = new Map<Controller, Reading>();
  readonly #mentioned = new Set<string>();
  #others?: Promise<void>;
  #progress: Promise<void> = Promise.resolve();

  constructor(parts: VeilParts) {
    this.#parts = parts;
  }

  restore(args: Record<string, unknown>): Record<string, unknown> {
    return restore(args as Fields, this.#parts.book) as Fields;
  }

  /** Their names are read while the tool does its own work. */
  asks(controllers: readonly Controller[]): void {
    const { survey, visible, asksDevices } = this.#parts;
    for (const controller of asksDevices ? controllers : []) {
      if (!this.#asked.has(controller)) this.#asked.set(controller, survey.readLive(controller));
    }
    this.#others ??= survey.refresh(visible);
  }

  /** For host names from the gateway's own records, which no device may know any more. */
  mentions(names: readonly string[]): void {
    for (const name of names) this.#mentioned.add(name);
  }

  pager(snapshots: Snapshots, owner: string): Pager {
    return new VeiledPager(snapshots, owner, async (table) => {
      await this.#unread();
      return this.#hide(JSON.parse(JSON.stringify(table)) as Value);
    });
  }

  /** In order. A message that cannot be hidden is left out. */
  progress(message: string, send: (message: string) => void): void {
    this.#progress = this.#progress
      .then(async () => {
        if (!(await this.#unread()) && !this.#awaited()) send((await this.#hide(message)) as string);
      })
      .catch(() => undefined);
  }

  async result(json: string): Promise<string> {
    const result = JSON.parse(json) as Fields;
    await this.#progress;
    try {
      const unread = await this.#unread(silentIn(result));
      if (unread) throw unread;
      const awaited = this.#awaited();
      const hidden = (await this.#hide(result)) as Fields;
      if (awaited) Object.assign(hidden, withoutFreeText(hidden, awaited));
      // A link with a stand-in for its host leads nowhere, and the person knows where their gateway is.
      if (typeof result.link === 'string' && hidden.link !== result.link) hidden.link = new URL(result.link).pathname;
      return JSON.stringify(fitted(hidden, result));
    } catch (error) {
      const { id, status, risk } = result;
      if (id === undefined || status === undefined) throw error;
      // The change stands, and an error would say otherwise.
      return JSON.stringify({ id, status, risk, steps: [], notes: [(error as GatewayError).message] });
    }
  }

  /** Never rejects. `message` is the error's own, without secrets. */
  async error(error: GatewayError, message: string): Promise<string> {
    await this.#progress;
    try {
      const unread = await this.#unread();
      const saysNothing = hasCode(error, 'unreachable', 'timeout', 'untrusted_device', 'device_auth', 'rate_limited');
      const awaited = this.#awaited();
      const withheld = unread?.message ?? (awaited && `the details are withheld, because ${awaited}. Ask again.`);
      return withheld && !saysNothing ? withheld : ((await this.#hide(message)) as string);
    } catch (thrown) {
      return (thrown as GatewayError).message;
    }
  }

  /** Waits for the names. An error says that a device which may have answered the tool did not give them. */
  async #unread(silent: readonly string[] = []): Promise<GatewayError | undefined> {
    this.asks([]);
    await this.#others;
    for (const [{ name }, reading] of this.#asked) {
      const failure = silent.includes(name) ? undefined : await reading;
      if (!failure) continue;
      const why = `${name} did not give the host names that this token must not see (${failure.code})`;
      return new GatewayError(failure.code, `the details are withheld, because ${why}. Ask again.`);
    }
    return undefined;
  }

  /** Says so if a device that the call did not ask may know names that the gateway does not know yet. */
  #awaited(): string | undefined {
    const { survey, visible } = this.#parts;
    const slow = visible.find((controller) => !this.#asked.has(controller) && survey.isAwaited(controller));
    return slow && `${slow.name} has yet to give the host names that this token must not see`;
  }

  async #hide(value: Value): Promise<Value> {
    const { book, survey, visible } = this.#parts;
    const mapsOf = (controllers: readonly Controller[]): NetworkMap[] =>
      controllers.flatMap((controller) => survey.knowledgeOf(controller)?.map ?? []);
    const [near, all] = [mapsOf([...this.#asked.keys()]), mapsOf(visible)];
    // Two sites may use the same subnet, so the devices that were asked come first.
    const locate = (find: Find): string[] => {
      const labels = labelsOf(find, near);
      return labels.length > 0 ? labels : labelsOf(find, all);
    };
    try {
      const openWords = await this.#parts.absorb();
      await book.learn([...this.#mentioned].flatMap((name) => namesOfHost(name)));
      return await hide(value, { book, locate, openWords });
    } catch (error) {
      throw this.#parts.explain(error);
    }
  }
}
