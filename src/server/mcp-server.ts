import { ProtocolError, ProtocolErrorCode, Server, type ServerContext } from '@modelcontextprotocol/server';
import type { Caller } from '../model/caller.ts';
import { VERSION } from '../model/version.ts';
import { INSTRUCTIONS, PSEUDONYM_INSTRUCTIONS } from '../tools/instructions.ts';
import { prompts } from '../tools/prompts.ts';
import { repeatedCall, withOffer } from './approval-offer.ts';
import type { Dispatcher } from './dispatcher.ts';

export interface Peer {
  caller: Caller;
  remote?: string;
  /** Is told the id of each call that reaches the dispatcher, which audits those itself. */
  dispatches: (id: unknown) => unknown;
}

const IDENTITY = { name: 'gatewarden', version: VERSION };
const LISTED_PROMPTS = prompts.map(({ name, description, arguments: args }) => ({
  name,
  description,
  arguments: args,
}));

function progressReporter({ mcpReq }: ServerContext): ((message: string) => void) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  return (message) => {
    const params = { progressToken, progress: ++progress, message };
    // A client that has left misses its progress; the work goes on.
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  };
}

/** A server for one HTTP request or one stdio connection. It holds no state, so it is cheap to make. */
export function createMcpServer(dispatcher: Dispatcher, { caller, remote, dispatches }: Peer): Server {
  const instructions = caller.pseudonyms ? `${INSTRUCTIONS}\n${PSEUDONYM_INSTRUCTIONS}` : INSTRUCTIONS;
  const server = new Server(IDENTITY, { capabilities: { tools: {}, prompts: {} }, instructions });
  server.setRequestHandler('tools/list', () => ({ tools: dispatcher.list(caller) }));
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    dispatches(context.mcpReq.id);
    const { name, args } = repeatedCall(context) ?? { name: params.name, args: params.arguments ?? {} };
    const reply = await dispatcher.call({
      caller,
      remote,
      name,
      args,
      signal: context.mcpReq.signal,
      progress: progressReporter(context),
    });
    return withOffer(server, context, name, reply);
  });
  server.setRequestHandler('prompts/list', () => ({ prompts: LISTED_PROMPTS }));
  server.setRequestHandler('prompts/get', ({ params: { name, arguments: args = {} } }) => {
    const prompt = prompts.find((known) => known.name === name);
    if (!prompt) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'There is no such prompt.');
    const missing = prompt.arguments.find((argument) => argument.required && !args[argument.name]);
    if (missing) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The prompt needs "${missing.name}".`);
    return { messages: [{ role: 'user', content: { type: 'text', text: prompt.text(args) } }] };
  });
  return server;
}
