import type { Call } from '../../model/call.ts';
import { GatewayError, hasCode } from '../../model/errors.ts';
import { type HttpRequest, type HttpResponse, HttpsClient, isProxyGivingUp } from '../shared/https.ts';
import { privilegesFor } from './catalogue/data.ts';
import type { OpnsenseSettings } from './vendor.ts';
import { type Row, rowOf, rowsOf, textOf } from './wire.ts';

const ALL_ROWS = { current: 1, rowCount: -1, searchPhrase: '' };
const DOT_SEGMENT = /\/\.\.?(?:[/?]|$)/;

function rowsIn(path: string, { rows }: Row): Row[] {
  if (!Array.isArray(rows)) throw new GatewayError('device_error', `${path} answered without rows.`);
  return rowsOf(rows);
}

/** The REST API. Paths leave out `/api/` and are in snake case, the only spelling that privileges match. */
export class Api {
  readonly #https: HttpsClient;
  readonly #authorization: string;
  readonly #controller: string;

  constructor({ url, apiKey, apiSecret, tls, route }: OpnsenseSettings, controller: string) {
    this.#https = new HttpsClient({ url, trust: tls, route, controller });
    this.#authorization = `Basic ${Buffer.from(`${apiKey.reveal()}:${apiSecret.reveal()}`).toString('base64')}`;
    this.#controller = controller;
  }

  async get(path: string, call: Call): Promise<unknown> {
    return this.#parsed(path, await this.send('GET', path, undefined, call));
  }

  async post(path: string, body: object, call: Call): Promise<Row> {
    return rowOf(this.#parsed(path, await this.send('POST', path, body, call)));
  }

  /** Every row of a search. */
  async search(path: string, call: Call, filter: object = {}): Promise<Row[]> {
    return rowsIn(path, await this.post(path, { ...ALL_ROWS, ...filter }, call));
  }

  /** The rows of a report that takes no filter. */
  async report(path: string, call: Call): Promise<Row[]> {
    return rowsIn(path, rowOf(await this.get(path, call)));
  }

  async send(method: HttpRequest['method'], path: string, body: object | undefined, call: Call): Promise<HttpResponse> {
    return this.#accepted(path, await this.#https.request(this.#request(method, path, body), call));
  }

  json(response: HttpResponse): unknown {
    return this.#https.json(response);
  }

  async getAfresh(path: string, call: Call): Promise<void> {
    await this.#accepted(path, await this.#https.requestAfresh(this.#request('GET', path), call));
  }

  close(): Promise<void> {
    return this.#https.close();
  }

  #parsed(path: string, response: HttpResponse): unknown {
    if (response.body.length > 0) return this.#https.json(response);
    const message = `${this.#controller} answered ${path.split('?', 1)[0]} with nothing, as it does when a script of its backend fails. See get_logs with source configd.`;
    throw new GatewayError('device_error', message, { inDoubt: true });
  }

  // A JSON content type with an empty body is refused, so a GET names no type and a POST always has a body.
  #request(method: HttpRequest['method'], path: string, body: object = {}): HttpRequest {
    // Escaping leaves dots as they are, and the web server would climb the path.
    if (DOT_SEGMENT.test(path)) throw new GatewayError('invalid_input', 'an id or name cannot be "." or "..".');
    const headers = { authorization: this.#authorization };
    if (method === 'GET') return { method, path: `/api/${path}`, headers };
    const typed = { ...headers, 'content-type': 'application/json' };
    return { method, path: `/api/${path}`, headers: typed, body: JSON.stringify(body) };
  }

  async #accepted(path: string, response: HttpResponse): Promise<HttpResponse> {
    const { status } = response;
    const name = this.#controller;
    const endpoint = path.split('?', 1)[0] ?? path;
    if (status === 200) return response;
    if (status === 401) {
      throw new GatewayError(
        'device_auth',
        `${name} refused the API key. Check api_key and api_secret, and that their user is enabled.`,
      );
    }
    if (status === 403) {
      const [privilege] = await privilegesFor(endpoint);
      const remedy = privilege ? `Grant it the privilege ${privilege}.` : 'Only an administrator may.';
      throw new MissingPrivilegeError(`the API user of ${name} may not call ${endpoint}. ${remedy}`);
    }
    if (status === 404) throw new GatewayError('unsupported', `${name} has no endpoint ${endpoint}.`);
    if (status >= 300 && status < 400) {
      throw new GatewayError(
        'device_auth',
        `${name} answered with a redirect, as it does when no key arrives. Check url, and that no proxy drops the Authorization header.`,
      );
    }
    const { errorMessage, errorTitle } = rowOf(this.#https.json(response));
    // A titled error is a deliberate refusal, made before anything is saved. Any other may have struck halfway.
    const message = [errorTitle, errorMessage].map(textOf).filter(Boolean).join(': ').replaceAll(/\s+/g, ' ').trim();
    if (errorTitle === undefined) {
      throw new GatewayError('device_error', `${name} answered ${endpoint} with HTTP ${status}. ${message}`, {
        inDoubt: status >= 500,
        unfinished: isProxyGivingUp(status),
      });
    }
    throw new GatewayError(
      /in use|assigned|locked/i.test(message) ? 'conflict' : 'device_error',
      `${name} refused: ${message}`,
    );
  }
}

/** The key is good, but not for this page. */
export class MissingPrivilegeError extends GatewayError {
  constructor(message: string) {
    super('device_auth', message);
  }
}

/** Undefined where the device lacks the endpoint. */
export async function ifPresent<Result>(request: Promise<Result>): Promise<Result | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasCode(error, 'unsupported')) return undefined;
    throw error;
  }
}

/** Undefined also where the key may not ask. */
export async function ifAllowed<Result>(request: Promise<Result>): Promise<Result | undefined> {
  try {
    return await ifPresent(request);
  } catch (error) {
    if (error instanceof MissingPrivilegeError) return undefined;
    throw error;
  }
}

/** Collects what an answer made of several requests has to leave out. */
export class Gaps {
  readonly notes: string[] = [];
  first?: GatewayError;

  /** Undefined, with a note, where the key may not ask or the device cannot tell. */
  async allow<Result>(what: string, request: Promise<Result>): Promise<Result | undefined> {
    try {
      return await request;
    } catch (error) {
      if (!(error instanceof MissingPrivilegeError) && !hasCode(error, 'unsupported', 'device_error')) throw error;
      this.first ??= error;
      this.notes.push(`Without ${what}: ${error.message}`);
      return undefined;
    }
  }

  get partial(): boolean | undefined {
    return this.notes.length > 0 || undefined;
  }
}
