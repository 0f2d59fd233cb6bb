import { LRUCache } from 'lru-cache';
import type { Caller } from '../../model/caller.ts';
import type { Controller } from '../../model/controller.ts';
import { ERROR_CODES, GatewayError, hasCode } from '../../model/errors.ts';
import { Book } from '../../privacy/pseudonyms/book.ts';
import { NameIndex } from '../../privacy/pseudonyms/names.ts';
import { VOCABULARY } from '../../privacy/pseudonyms/vocabulary.ts';
import { PseudonymLog } from '../../store/pseudonym-log.ts';
import type { Services } from '../services.ts';
import { type Knowledge, Survey } from './survey.ts';
import { Veil } from './veil.ts';

interface Reader {
  book: Book;
  /** What the book has already taken in. */
  absorbed: WeakMap<Knowledge, Promise<void>>;
  open?: { key: string; words: NameIndex };
}

const BOOKS_KEPT = 100;
const FROM_RECORDS = ['list_controllers', 'list_changes', 'list_backups', 'get_history'];

/** Loaded with the first call of a token that has pseudonyms. */
export class Pseudonyms {
  readonly #services: Services;
  readonly #toolNames: readonly string[];
  readonly #survey: Survey;
  readonly #readers = new LRUCache<string, Reader>({ max: BOOKS_KEPT });

  constructor(services: Services, toolNames: readonly string[]) {
    this.#services = services;
    this.#toolNames = toolNames;
    this.#survey = new Survey(services.fleet);
  }

  async veil(caller: Caller, tool: string, args: Record<string, unknown>): Promise<Veil> {
    const reader = await this.#readerFor(caller).catch((error: unknown) => {
      throw this.#explain(error);
    });
    const visible = this.#services.fleet.visibleTo(caller);
    return new Veil({
      book: reader.book,
      survey: this.#survey,
      visible,
      asksDevices: !FROM_RECORDS.includes(tool) || Boolean(args.diff),
      absorb: () => this.#absorb(reader, visible),
      explain: (error) => this.#explain(error),
    });
  }

  async #readerFor({ name }: Caller): Promise<Reader> {
    const { store } = await this.#services.changes();
    const reader = this.#readers.get(name) ?? {
      book: new Book(new PseudonymLog(store, name)),
      absorbed: new WeakMap(),
    };
    this.#readers.set(name, reader);
    await reader.book.catchUp();
    return reader;
  }

  async #absorb(reader: Reader, visible: readonly Controller[]): Promise<NameIndex> {
    const { book, absorbed } = reader;
    const known = visible.flatMap((controller) => this.#survey.knowledgeOf(controller) ?? []);
    for (const knowledge of known) {
      const learning = absorbed.get(knowledge) ?? book.learn(knowledge.names);
      absorbed.set(knowledge, learning);
      await learning.catch((error: unknown) => {
        absorbed.delete(knowledge);
        throw error;
      });
    }

    const own = [
      ...visible.flatMap(({ name, site = name, tags, vendor }) => [
        name,
        site,
        ...tags,
        vendor.type,
        ...vendor.label.split(' '),
      ]),
      ...known.flatMap(({ networkNames }) => networkNames),
    ];
    const key = own.join('\n');
    if (reader.open?.key !== key) {
      reader.open = { key, words: new NameIndex([...own, ...VOCABULARY, ...ERROR_CODES, ...this.#toolNames]) };
    }
    return reader.open.words;
  }

  /** The store's own message may name the database's host. */
  #explain(error: unknown): GatewayError {
    if (hasCode(error, 'forbidden')) return error;
    this.#services.log.error({ err: error }, 'pseudonyms cannot be read or stored');
    const message =
      "the details are withheld, because this token's pseudonyms cannot be stored. The gateway's log says why.";
    return new GatewayError('internal', message);
  }
}
