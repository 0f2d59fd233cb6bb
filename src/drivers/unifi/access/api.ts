import type { Call } from '../../../model/call.ts';
import type { Fields, Value } from '../../../model/values.ts';
import type { Listing } from '../../../model/views.ts';
import { HttpsClient } from '../../shared/https.ts';
import { allPages, type Page } from '../api/pages.ts';
import { type ApiRequest, refusalOf, unexpectedAnswer } from '../api/refusal.ts';
import { numeric, record, records } from '../json.ts';
import type { UnifiSettings } from '../settings.ts';

const PAGE = 100;

/** Access's developer API. Its token could also unlock doors, so this class can only read. */
export class AccessApi {
  readonly #https: HttpsClient;
  readonly #settings: NonNullable<UnifiSettings['access']>;

  constructor(controller: string, settings: NonNullable<UnifiSettings['access']>) {
    const { url, tls, route } = settings;
    this.#https = new HttpsClient({ url, trust: tls, route, controller, trustKey: 'access.tls' });
    this.#settings = settings;
  }

  async list(path: string, call: Call): Promise<Listing<Fields>> {
    return { items: (await this.#page({ method: 'GET', path }, call)).rows };
  }

  pages(path: string, call: Call): Promise<Listing<Fields>> {
    return allPages((page) => this.#page({ method: 'GET', path: paged(path, page) }, call), PAGE);
  }

  logs(body: Fields, most: number, call: Call): Promise<Listing<Fields>> {
    return allPages((page) => this.#page({ method: 'POST', path: paged('system/logs', page), body }, call), PAGE, most);
  }

  close(): Promise<void> {
    return this.#https.close();
  }

  async #page({ method, path, body }: ApiRequest, call: Call): Promise<Page> {
    const request = { method, path: `/api/v1/developer/${path}` };
    const headers = { authorization: `Bearer ${this.#settings.token.reveal()}`, 'content-type': 'application/json' };
    const response = await this.#https.request(
      { ...request, headers, body: body ? JSON.stringify(body) : undefined },
      call,
    );
    const answer = response.status === 200 ? record(this.#https.json(response)) : {};
    // A refusal can come with HTTP 200.
    if (answer.code !== 'SUCCESS') throw refusalOf(request, response);

    const data = record(answer.data);
    const isEmpty = Object.keys(data).length === 0 || 'hits' in data || data.total === 0;
    const rows = Array.isArray(answer.data) ? answer.data : (data.hits ?? (isEmpty ? [] : undefined));
    if (!Array.isArray(rows)) throw unexpectedAnswer(path);
    // Devices come as one list for each hub.
    return { rows: records(rows.flat() as Value[]), total: numeric(record(answer.pagination).total ?? data.total) };
  }
}

function paged(path: string, page: number): string {
  return `${path}${path.includes('?') ? '&' : '?'}page_num=${page + 1}&page_size=${PAGE}`;
}
