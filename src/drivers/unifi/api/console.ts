import PQueue from 'p-queue';
import type { Call } from '../../../model/call.ts';
import { GatewayError, hasCode } from '../../../model/errors.ts';
import { revealSecrets, type Value } from '../../../model/values.ts';
import { type HttpResponse, HttpsClient } from '../../shared/https.ts';
import { routeKey } from '../../shared/route/route.ts';
import { connectorPath } from '../cloud/address.ts';
import { throughConnector } from '../cloud/connector.ts';
import { record } from '../json.ts';
import type { UnifiSettings } from '../settings.ts';
import { Login, type Session } from './login.ts';
import { type ApiRequest, refusalOf } from './refusal.ts';

export interface ConsoleRequest extends ApiRequest {
  /** The key does not open this path. */
  needsLogin?: boolean;
  /** Over a connection of its own. */
  afresh?: boolean;
}

/** What all the controllers with one console's address and credentials share. */
interface Shared {
  https: HttpsClient;
  login?: Login;
  protectQueue: PQueue;
  standalone?: boolean;
  users: number;
}

// Protect allows ten requests a second, counted as they arrive.
const PROTECT_RATE = { intervalCap: 8, interval: 1000, strict: true };
// Shared connections must not name one controller in the errors of another.
const ANY_CONTROLLER = '<controller>';

const consoles = new Map<string, Shared>();

/** One controller's use of a console or standalone controller: authentication, rate limits and errors. */
export class UnifiConsole {
  readonly #name: string;
  readonly #settings: UnifiSettings;
  readonly #identity: string;
  readonly #shared: Shared;

  constructor(name: string, settings: UnifiSettings) {
    const { url, consoleId, tls, route, apiKey, login } = settings;
    this.#name = name;
    this.#settings = settings;
    this.#identity = JSON.stringify([
      url,
      consoleId,
      tls,
      routeKey(route),
      apiKey?.reveal(),
      login?.username,
      login?.password.reveal(),
    ]);
    this.#shared = consoles.get(this.#identity) ?? share(settings);
    this.#shared.users++;
    consoles.set(this.#identity, this.#shared);
  }

  /** UniFi OS serves its own page at `/`, where a standalone controller redirects. Only UniFi OS has keys. */
  async isStandalone(call: Call): Promise<boolean> {
    if (!this.#settings.login) return false;
    if (this.#shared.standalone !== undefined) return this.#shared.standalone;
    const request = { method: 'GET', path: '/' } as const;
    const response = await this.#exchange(request, {}, call);
    if (response.status >= 500) throw refusalOf(request, response);
    return (this.#shared.standalone = response.status >= 300 && response.status < 400);
  }

  async usesKey(call: Call): Promise<boolean> {
    return this.#settings.apiKey !== undefined && !(await this.isStandalone(call));
  }

  /** Anything but a success is thrown. */
  async send(request: ConsoleRequest, call: Call): Promise<HttpResponse> {
    const send = (): Promise<HttpResponse> => this.#authenticated(request, call);
    const limited = request.path.startsWith('/proxy/protect/');
    // The queue gets no signal: a write that is under way must end with its own account of what happened.
    const response = await (limited ? this.#shared.protectQueue.add(send) : send());
    if (response.status >= 300) throw refusalOf(request, response);
    return response;
  }

  async json(request: ConsoleRequest, call: Call): Promise<Value> {
    const response = await this.send(request, call);
    if (response.body.length === 0 && request.method !== 'GET') return null;
    const answer = this.#shared.https.json(response) as Value;
    if (record(record(answer).meta).rc === 'error') throw refusalOf(request, response);
    return answer;
  }

  async close(): Promise<void> {
    if (--this.#shared.users !== 0) return;
    consoles.delete(this.#identity);
    await this.#shared.https.close();
  }

  async #authenticated(request: ConsoleRequest, call: Call): Promise<HttpResponse> {
    const { apiKey } = this.#settings;
    const { login } = this.#shared;
    const standalone = await this.isStandalone(call);
    if (apiKey && !standalone && !request.needsLogin) {
      return this.#exchange(request, { 'x-api-key': apiKey.reveal() }, call);
    }
    if (!login) throw loginNeeded(request.path.split('?', 1)[0] ?? '');

    for (let isRetry = false; ; isRetry = true) {
      const session = await this.#named(login.session(standalone));
      const response = await this.#exchange(request, session.headers, call);
      // An ended session is refused before anything is done, so even a write may be sent again.
      if (!mayHaveEnded(session, request, response)) {
        session.absorb(response);
        return response;
      }
      if (isRetry) {
        session.noteRefusal();
        return response;
      }
      login.expire(session);
    }
  }

  async #exchange(request: ConsoleRequest, credentials: Record<string, string>, call: Call): Promise<HttpResponse> {
    const { https } = this.#shared;
    const body = request.body === undefined ? undefined : JSON.stringify(revealSecrets(request.body));
    const headers = body === undefined ? credentials : { ...credentials, 'content-type': 'application/json' };
    const http = { method: request.method, path: request.path, headers, body };
    const send = (): Promise<HttpResponse> =>
      request.afresh ? https.requestAfresh(http, call) : https.request(http, call);
    const { consoleId } = this.#settings;
    return this.#named(consoleId ? throughConnector(consoleId, send, call) : send());
  }

  async #named<Answer>(answer: Promise<Answer>): Promise<Answer> {
    try {
      return await answer;
    } catch (error) {
      if (!hasCode(error, 'untrusted_device')) throw error;
      throw new GatewayError(error.code, error.message.replace(ANY_CONTROLLER, this.#name));
    }
  }
}

/** After a restart, UniFi OS answers an old cookie with 403, as it does an account that lacks a role. */
function mayHaveEnded(session: Session, request: ConsoleRequest, response: HttpResponse): boolean {
  if (response.status !== 401 && (response.status !== 403 || session.lacksRights)) return false;
  return !['NoSiteContext', 'NoPermission'].includes(refusalOf(request, response).reason);
}

function share({ url, consoleId, tls, route, login }: UnifiSettings): Shared {
  const https = new HttpsClient(
    { url, trust: tls, route, controller: ANY_CONTROLLER },
    consoleId && connectorPath(consoleId),
  );
  return { https, login: login && new Login(https, login), protectQueue: new PQueue(PROTECT_RATE), users: 0 };
}

export function loginNeeded(what: string): GatewayError {
  const remedy = "Add a local account's username and password to this controller, with the console's own address.";
  return new GatewayError('unsupported', `${what} needs a login; an API key does not open it. ${remedy}`);
}
