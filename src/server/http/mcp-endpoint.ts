import express, { type Request, type RequestHandler, type Response } from 'express';
import type { Caller } from '../../model/caller.ts';
import { once } from '../../model/once.ts';
import type { Dispatcher } from '../dispatcher.ts';
import { createMcpServer, type Peer } from '../mcp-server.ts';
import type { Services } from '../services.ts';
import { auditStrayCall, type Message, toolNamedIn } from '../stray-calls.ts';
import { DEEPEST_NESTING, nestedDeeperThan } from '../tool-arguments.ts';
import type { Authenticator } from './authenticator.ts';
import { answerPlain, isPlain } from './plain-request.ts';
import type { Refusal, Refusals } from './refusals.ts';

export const LARGEST_BODY = 1024 * 1024;
const LARGEST_BATCH = 100;
// Beyond what the dispatcher allows in arguments, so that it can answer those with an error of its own.
const DEEPEST_BODY = DEEPEST_NESTING * 2;
const PARSE_ERROR = -32_700;
const INVALID_REQUEST = -32_600;

function messagesOf(body: unknown): Message[] {
  return (Array.isArray(body) ? body : [body]) as Message[];
}

function toolCallsIn(body: unknown): { id: unknown; tool: string }[] {
  return messagesOf(body).flatMap((message) => {
    const tool = toolNamedIn(message);
    return tool === undefined ? [] : [{ id: message?.id, tool }];
  });
}

function badRequest(status: number, code: number, message: string): Refusal {
  return { status, code, message, reason: 'invalid_input' };
}

const parseJson = express.json({ limit: LARGEST_BODY, inflate: false });

/** Fills `request.body`, or says what is wrong with it. */
async function readBody(request: Request, response: Response): Promise<Refusal | undefined> {
  const failure = await new Promise<unknown>((resolve) => parseJson(request, response, resolve));
  const status = (failure as { status?: number } | undefined)?.status;
  if (status === 413) return badRequest(413, INVALID_REQUEST, `The body is larger than ${LARGEST_BODY} bytes.`);
  // The parser's own message quotes the body, which may hold a secret.
  if (failure) return badRequest(status ?? 400, PARSE_ERROR, 'The body is not plain, valid JSON in UTF-8.');
  if (request.body === undefined)
    return badRequest(415, INVALID_REQUEST, 'Send a body with "Content-Type: application/json".');
  if (messagesOf(request.body).length > LARGEST_BATCH)
    return badRequest(400, INVALID_REQUEST, `A batch holds at most ${LARGEST_BATCH} messages.`);
  if (nestedDeeperThan(request.body, DEEPEST_BODY))
    return badRequest(400, INVALID_REQUEST, `The body is nested deeper than ${DEEPEST_BODY} levels.`);
  return undefined;
}

/** `/mcp`. A stranger's body is never read. */
export function mcpEndpoint(
  services: Services,
  dispatcher: Dispatcher,
  authenticator: Authenticator,
  refusals: Refusals,
): RequestHandler {
  const viaSdk = once(async () => (await import('./sdk-listener.ts')).sdkListener(dispatcher));

  async function answer(request: Request, response: Response, peer: Peer): Promise<void> {
    const body: unknown = request.body;
    const wantsProgress = messagesOf(body).some((message) => message?.params?._meta?.progressToken !== undefined);
    if (wantsProgress || !isPlain(request.headers, body)) {
      return (await viaSdk())(request, response, { ...peer, body, wantsProgress });
    }
    const reply = await answerPlain(createMcpServer(dispatcher, peer), body);
    if (reply) response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
    else response.status(202).end();
  }

  /** An OAuth client can ask its user for more scope when it is told which. */
  function scopeChallenge(request: Request, caller: Caller): Refusal | undefined {
    const roles = services.config().jwt?.roles;
    const tool = toolCallsIn(request.body).find((call) => dispatcher.needsWriteRole(caller, call.tool))?.tool;
    if (!roles || tool === undefined) return undefined;
    return {
      ...authenticator.insufficientScope(request, `${tool} needs ${roles.write}.`, [roles.read, roles.write]),
      audit: { tool },
    };
  }

  return async (request, response) => {
    const authentication = await authenticator.authenticate(request);
    if ('refusal' in authentication) return refusals.send(request, response, authentication.refusal);
    const { caller, by } = authentication;
    if (request.method !== 'POST') {
      const error = { code: INVALID_REQUEST, message: 'This endpoint keeps no sessions or streams. Use POST.' };
      return void response.status(405).set('allow', 'POST').json({ jsonrpc: '2.0', id: null, error });
    }

    const refusal = (await readBody(request, response)) ?? (by === 'jwt' ? scopeChallenge(request, caller) : undefined);
    if (refusal)
      return refusals.send(request, response, { ...refusal, audit: { ...refusal.audit, caller: caller.name } });
    const dispatched = new Set<unknown>();
    const peer = { caller, remote: request.socket.remoteAddress, dispatches: (id: unknown) => dispatched.add(id) };
    await answer(request, response, peer);
    for (const { id, tool } of toolCallsIn(request.body)) if (!dispatched.has(id)) auditStrayCall(services, peer, tool);
  };
}
