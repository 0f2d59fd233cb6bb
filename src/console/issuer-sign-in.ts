import { randomBytes } from 'node:crypto';
import type { Request, Response } from 'express';
import * as openid from 'openid-client';
import type { JwtSettings, SignInSettings } from '../model/config.ts';
import { messageOf } from '../model/errors.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Sessions } from './sessions.ts';
import { type Claims, type Door, inputOf } from './visit.ts';

type Settings = JwtSettings & { signIn: SignInSettings };

interface Context {
  sessions: Sessions;
  door: Door;
  log: Logger;
  request: Request;
  response: Response;
}

/** The page to go on to, unless there is a refusal to show. */
interface Ending {
  next: string;
  refusal?: string;
}

const COOKIE = '_attempt';
const ATTEMPT_SECONDS = 900;
const TIMEOUT_SECONDS = 5;

function discover({ issuer, signIn: { clientId, clientSecret } }: Settings): Promise<openid.Configuration> {
  // Basic is the method that every issuer must take. The config allows plain HTTP only on loopback.
  const authentication = clientSecret ? openid.ClientSecretBasic(clientSecret.reveal()) : openid.None();
  const execute = issuer.startsWith('http:') ? [openid.allowInsecureRequests] : [];
  return openid.discovery(new URL(issuer), clientId, undefined, authentication, { execute, timeout: TIMEOUT_SECONDS });
}

/** One request of a sign-in through the OpenID issuer. All its state is a cookie, so any replica can finish it. */
export class IssuerSignIn {
  readonly #settings: Settings;
  readonly #context: Context;
  readonly #callback: string;

  constructor(settings: Settings, context: Context) {
    this.#settings = settings;
    this.#context = context;
    this.#callback = `${context.door.consoleUrl(context.request)}/callback`;
  }

  /** Undefined once the browser has been sent to the issuer. */
  async begin(): Promise<Ending | undefined> {
    const { sessions, request, response } = this.#context;
    const [seed, next] = [randomBytes(32).toString('hex'), inputOf(request, 'next')];
    const { pkceCodeVerifier, expectedState, expectedNonce } = this.#checks(seed);
    try {
      const url = openid.buildAuthorizationUrl(await discover(this.#settings), {
        redirect_uri: this.#callback,
        scope: [...new Set(['openid', ...this.#settings.signIn.scopes])].join(' '),
        code_challenge: await openid.calculatePKCECodeChallenge(pkceCodeVerifier),
        code_challenge_method: 'S256',
        state: expectedState,
        nonce: expectedNonce,
      });
      sessions.setCookie(request, response, COOKIE, `${seed} ${next}`, ATTEMPT_SECONDS);
      response.redirect(303, url.href);
      return undefined;
    } catch (error) {
      return { next, refusal: this.#failed(error) };
    }
  }

  async finish(): Promise<Ending> {
    const { sessions, request, response } = this.#context;
    const [seed, next = ''] = sessions.cookie(request, COOKIE).split(' ');
    if (!seed) return { next, refusal: 'This sign-in took too long, or began in another browser. Try again.' };
    sessions.setCookie(request, response, COOKIE, '', 0);
    const claims = await this.#claims(seed).catch((error: unknown) => this.#failed(error));
    return { next, refusal: typeof claims === 'string' ? claims : await sessions.start(request, response, claims) };
  }

  /** Issuers put a person's groups in the ID token, the user info or the access token. */
  async #claims(seed: string): Promise<Claims> {
    const { door, request } = this.#context;
    const client = await discover(this.#settings);
    const answer = new URL(new URL(request.url, this.#callback).search, this.#callback);
    const tokens = await openid.authorizationCodeGrant(client, answer, this.#checks(seed));
    const identity = tokens.claims()!;
    const others = await Promise.allSettled([
      door.issuer(this.#settings).then((issuer) => issuer.claimsOf(tokens.access_token)),
      openid.fetchUserInfo(client, tokens.access_token, identity.sub),
    ]);
    const more = others.flatMap((one) =>
      one.status === 'fulfilled' && one.value.sub === identity.sub ? one.value : [],
    );
    return Object.assign({}, ...more, identity) as Claims;
  }

  #checks(seed: string): Record<'pkceCodeVerifier' | 'expectedState' | 'expectedNonce', string> {
    const derive = (purpose: string): string => this.#context.sessions.mac(`${purpose} ${seed}`);
    return { pkceCodeVerifier: derive('verifier'), expectedState: derive('state'), expectedNonce: derive('nonce') };
  }

  #failed(error: unknown): string {
    const { door, log, request } = this.#context;
    const { error: code, cause } = error as { error?: string; cause?: unknown };
    const challenge = error instanceof openid.WWWAuthenticateChallengeError && error.cause[0]?.parameters.error;
    const why = [messageOf(error), code, challenge, cause instanceof Error && cause.message].filter(Boolean).join(': ');
    log.warn(`a sign-in through ${this.#settings.issuer} failed: ${why}`);
    const refusal = "The sign-in through the issuer did not succeed. The gateway's log says why.";
    door.refuse(request, 'unauthenticated', refusal);
    return refusal;
  }
}
