import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Request, Response } from 'express';
import { parse, serialize } from 'hono/utils/cookie';
import type { Caller } from '../model/caller.ts';
import { type Credential, endSignIn, findSignIn, saveSignIn } from '../store/sign-ins.ts';
import type { ConsoleServices, Door } from './visit.ts';

export interface Session {
  approver: Caller;
  csrf: string;
}

const TOKEN_SECONDS = 12 * 3600;
// The issuer is not asked again during a sign-in, so this is how long a person outlasts their removal there.
const ISSUER_SECONDS = 3600;

/** Sign-ins are in the store, so each replica knows them. The credential behind one is judged anew at every request. */
export class Sessions {
  readonly #services: ConsoleServices;
  readonly #door: Door;
  readonly #key: Buffer;
  readonly #cookie: string;

  constructor(services: ConsoleServices, door: Door) {
    this.#services = services;
    this.#door = door;
    this.#key = services.stateKey.derive('console');
    // Cookies know no ports, and two gateways may share a host.
    this.#cookie = `gatewarden_${this.mac('cookie name').slice(0, 8)}`;
  }

  /** Says why not, if the credential is no approver's. */
  async start(request: Request, response: Response, credential: Credential): Promise<string | undefined> {
    const caller = await this.#identify(request, credential);
    if (typeof caller === 'string') {
      this.#door.refuse(request, 'unauthenticated', caller);
      return caller;
    }
    if (caller.role !== 'approve') {
      const refusal = `This token has the ${caller.role} role. The console takes one with the approve role.`;
      this.#door.refuse(request, 'forbidden', refusal, caller.name);
      return refusal;
    }
    const isToken = typeof credential === 'string';
    const seconds = isToken ? TOKEN_SECONDS : ISSUER_SECONDS;
    const key = await saveSignIn(await this.#services.store(), credential, seconds * 1000);
    this.#services.audit.record({
      event: 'sign_in',
      caller: caller.name,
      outcome: 'ok',
      remote: request.socket.remoteAddress,
      detail: isToken ? undefined : { email: credential.email },
    });
    this.setCookie(request, response, '', key, seconds);
    return undefined;
  }

  async find(request: Request): Promise<Session | undefined> {
    const key = this.cookie(request, '');
    const credential = key && (await findSignIn(await this.#services.store(), key));
    const approver = credential ? await this.#identify(request, credential) : undefined;
    if (typeof approver !== 'object' || approver.role !== 'approve') return undefined;
    return { approver, csrf: this.mac(`csrf ${key}`) };
  }

  async end(request: Request, response: Response): Promise<void> {
    await endSignIn(await this.#services.store(), this.cookie(request, ''));
    this.setCookie(request, response, '', '', 0);
  }

  isOwnForm({ csrf }: Session, sent: string): boolean {
    return timingSafeEqual(Buffer.from(this.mac(csrf)), Buffer.from(this.mac(sent)));
  }

  /** `suffix` tells the console's cookies apart. The sign-in's has none. */
  cookie(request: Request, suffix: string): string {
    const name = this.#cookie + suffix;
    return parse(request.headers.cookie ?? '', name)[name] ?? '';
  }

  // With no Path it covers the console alone, under any prefix. Lax lets a link from a notification arrive signed in.
  setCookie(request: Request, response: Response, suffix: string, value: string, maxAge: number): void {
    const secure =
      request.secure ||
      (request.headers.origin ?? this.#door.consoleUrl(request)).startsWith('https:') ||
      request.get('x-forwarded-proto') === 'https';
    response.append(
      'set-cookie',
      serialize(this.#cookie + suffix, value, { httpOnly: true, sameSite: 'Lax', secure, maxAge }),
    );
  }

  mac(text: string): string {
    return createHmac('sha256', this.#key).update(text).digest('hex');
  }

  async #identify(request: Request, credential: Credential): Promise<Caller | string> {
    if (typeof credential === 'string') return this.#door.identify(request, credential);
    const { jwt } = this.#services.config();
    return jwt ? (await this.#door.issuer(jwt)).approverOf(credential) : 'There is no issuer.';
  }
}
