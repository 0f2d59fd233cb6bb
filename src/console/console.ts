import express, { type ErrorRequestHandler, type Request, type RequestHandler, type Response, Router } from 'express';
import { asGatewayError, type ErrorCode, GatewayError } from '../model/errors.ts';
import { ASSETS } from './assets.ts';
import { ACTIONS, PAGES } from './pages/index.ts';
import { problemPage } from './pages/problem.ts';
import { signInPage } from './pages/sign-in.ts';
import { type Frame, layout } from './parts/layout.ts';
import { shown } from './parts/text.ts';
import { type Session, Sessions } from './sessions.ts';
import {
  type ConsoleServices,
  type Door,
  type Handler,
  inputOf,
  inputsOf,
  type Page,
  redirect,
  rootOf,
  type Visit,
} from './visit.ts';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
  // Under "no-referrer" a browser posts forms with "Origin: null", which the host guard refuses.
  'referrer-policy': 'same-origin',
  'x-frame-options': 'DENY',
  'cache-control': 'no-store',
};
const STATUSES: Partial<Record<ErrorCode, number>> = {
  invalid_input: 400,
  forbidden: 403,
  not_found: 404,
  unknown_controller: 404,
  internal: 500,
  unreachable: 502,
  timeout: 504,
};
const OWN_PAGE = /^[a-z][\w-]*(?:\/[\w-][\w.-]*)*\/?(?:\?[\w=&.%-]*)?$/;

async function send(request: Request, response: Response, page: Page, frame?: Frame): Promise<void> {
  if (page.reloadSeconds) response.set('refresh', String(page.reloadSeconds));
  if (page.forwardTo) response.set('refresh', `0; url=${page.forwardTo}`);
  response
    .status(page.status ?? 200)
    .type('html')
    .send(String(await layout(page, rootOf(request), frame)));
}

/** The approver's web pages, to be mounted at `/console`. */
export function createConsole(services: ConsoleServices, door: Door): RequestHandler {
  const sessions = new Sessions(services, door);

  function explain(thrown: unknown, back?: string): Page {
    const error = asGatewayError(thrown);
    if (error.code === 'internal') services.log.error({ err: error.cause ?? error }, 'a console page failed');
    return { ...problemPage(shown(error.message, services.scrubber()), back), status: STATUSES[error.code] ?? 409 };
  }

  /** Undefined once the browser has been sent to sign in. */
  async function admit(request: Request, response: Response): Promise<Session | undefined> {
    const session = await sessions.find(request);
    if (!session) {
      // A form leads back to the page that it was on.
      const next = request.method === 'POST' ? request.path.replace(/\/[^/]*\/?$/, '') : request.url;
      redirect(request, response, next.length > 1 ? `sign-in?next=${encodeURIComponent(next.slice(1))}` : 'sign-in');
      return undefined;
    }
    if (request.method !== 'POST' || sessions.isOwnForm(session, inputOf(request, 'csrf'))) return session;
    const refusal = 'this form is not from the page of this sign-in. Open the page again.';
    door.refuse(request, 'forbidden', refusal, session.approver.name);
    throw new GatewayError('forbidden', refusal);
  }

  async function signedIn(request: Request, response: Response, next: string, refusal?: string): Promise<void> {
    if (!refusal) return redirect(request, response, OWN_PAGE.test(next) ? next : '');
    return send(request, response, { ...signInPage(services, door.consoleUrl(request), next, refusal), status: 403 });
  }

  const serve =
    (handler: Handler): RequestHandler =>
    async (request, response) => {
      const session = await admit(request, response);
      if (!session) return;
      const left = new AbortController();
      response.on('close', () => left.abort());
      const visit: Visit = {
        ...session,
        services,
        changes: await services.changes(),
        signal: left.signal,
        input: (name) => inputOf(request, name),
        inputs: (name) => inputsOf(request, name),
        connectionRequest: (uid) => door.connectionRequest(request, uid),
        shown: (data) => shown(data, services.scrubber()),
      };
      const back = request.method === 'POST' ? request.path.slice(1).replace(/\/[^/]*\/?$/, '') : undefined;
      const answer = await handler(visit).catch((error: unknown) => explain(error, back));
      if ('redirect' in answer) return redirect(request, response, answer.redirect);
      if ('fileName' in answer)
        return void response.attachment(answer.fileName).type('application/octet-stream').send(answer.content);
      const open = (['awaiting_approval', 'needs_attention'] as const).map((status) =>
        visit.changes.list(session.approver, { status, limit: 1 }),
      );
      const waiting = (await Promise.all(open)).reduce((sum, { total }) => sum + total, 0);
      return send(request, response, answer, { ...session, waiting, hasConnections: Boolean(services.config().oauth) });
    };

  const router = Router();
  router.use((_request, response, next) => {
    response.set(HEADERS);
    next();
  });
  for (const { path, type, content } of Object.values(ASSETS)) {
    router.get(`/${path}`, (_request, response) => {
      response.set('cache-control', 'public, max-age=31536000, immutable').type(type).send(content);
    });
  }
  // The consent form has a field for each site.
  router.use(
    '/consent',
    express.urlencoded({ extended: false, limit: '256kb', parameterLimit: 2_000, inflate: false }),
  );
  router.use(express.urlencoded({ extended: false, limit: '32kb', parameterLimit: 10, inflate: false }));

  router.get('/sign-in', (request, response) =>
    send(request, response, signInPage(services, door.consoleUrl(request), inputOf(request, 'next'))),
  );
  router.post('/sign-in', async (request, response) => {
    const token = inputOf(request, 'token')
      .trim()
      .replace(/^Bearer\s+/i, '');
    return signedIn(request, response, inputOf(request, 'next'), await sessions.start(request, response, token));
  });
  router.get(['/to-issuer', '/callback'], async (request, response, next) => {
    const { jwt } = services.config();
    if (!jwt?.signIn) return next();
    const { IssuerSignIn } = await import('./issuer-sign-in.ts');
    const attempt = new IssuerSignIn(
      { ...jwt, signIn: jwt.signIn },
      { sessions, door, log: services.log, request, response },
    );
    const ending = await (request.path === '/to-issuer' ? attempt.begin() : attempt.finish());
    return ending && signedIn(request, response, ending.next, ending.refusal);
  });
  router.post('/sign-out', async (request, response) => {
    if (!(await admit(request, response))) return;
    await sessions.end(request, response);
    redirect(request, response, 'sign-in');
  });
  for (const [path, handler] of Object.entries(PAGES)) router.get(path, serve(handler));
  for (const [path, handler] of Object.entries(ACTIONS)) router.post(path, serve(handler));
  router.use(serve(() => Promise.reject(new GatewayError('not_found', 'there is no such page.'))));

  const failed: ErrorRequestHandler = (error: { status?: number }, request, response, _next) => {
    const isUnreadable = error.status !== undefined && error.status < 500;
    const unreadable = { ...problemPage('The request is too large, or cannot be read.'), status: error.status };
    if (isUnreadable) return send(request, response, unreadable);
    const page = explain(error);
    // A stranger may be asking, and the store's own message says where it is.
    const trouble = { ...problemPage("The console cannot be used just now. The gateway's log says why."), status: 503 };
    return send(request, response, page.status === 500 ? trouble : page);
  };
  return router.use(failed);
}
