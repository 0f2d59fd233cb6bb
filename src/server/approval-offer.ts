// URL elicitation: the client offers its user the page of a change that waits. Its answer decides nothing.
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  inputRequired,
  type InputRequiredResult,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';

const LOOK_UP = 'list_changes';

/** After an offer the client repeats its call, which must not ask for the change again. The look-up checks whose it is. */
export function repeatedCall({ mcpReq }: ServerContext): { name: string; args: { id: string } } | undefined {
  const id = mcpReq.requestState<string>();
  return id === undefined ? undefined : { name: LOOK_UP, args: { id } };
}

export function withOffer(
  server: Server,
  { mcpReq }: ServerContext,
  tool: string,
  reply: CallToolResult,
): CallToolResult | InputRequiredResult {
  const { id, status, title, link } = (reply.structuredContent ?? {}) as Record<string, string>;
  if (tool === LOOK_UP || status !== 'awaiting_approval' || !id || !link || !URL.canParse(link)) return reply;
  const declared = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  if (!(declared ?? server.getClientCapabilities())?.elicitation?.url) return reply;

  const offer = { url: link, message: `This change waits for an approver: ${title}` };
  if (declared) return inputRequired({ inputRequests: { review: inputRequired.elicitUrl(offer) }, requestState: id });
  // Before 2026 the offer is a request of its own. The result does not wait for it, so a client that ignores it loses nothing.
  server.elicitInput({ mode: 'url', elicitationId: id, ...offer }).catch(() => {});
  return reply;
}
