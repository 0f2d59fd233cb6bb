// What a client says about itself lies at a URL that a stranger chose, so it is fetched from public addresses only.
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { isIPv4 } from 'node:net';
import { Address4, Address6 } from 'ip-address';
import PQueue from 'p-queue';
import { messageOf } from '../../model/errors.ts';
import { OauthItems } from '../../store/oauth-items.ts';
import type { Store } from '../../store/store.ts';
import type { Logger } from '../../telemetry/log.ts';
import { RateLimiter } from '../rate-limiter.ts';

export const MAX_DOCUMENT_BYTES = 16_384;
const TIMEOUT_MS = 5_000;
const FETCHES_A_MINUTE = 60;
const COPY_LASTS_MS = 7 * 86_400_000;
const WITHDRAWN = [404, 410];

function isPublicAddress(address: string): boolean {
  return (isIPv4(address) ? new Address4(address) : new Address6(address)).isGlobal();
}

// Node resolves only two names at a time and cannot cancel one, so a stranger's slow names must leave a turn to the devices.
const lookups = new PQueue({ concurrency: 1 });

function resolve(name: string, signal: AbortSignal): Promise<LookupAddress[]> {
  return new Promise((found, failed) => {
    signal.addEventListener('abort', () => failed(new Error('its name was not resolved in time')));
    void lookups.add(async () => signal.aborted || lookup(name, { all: true }).then(found, failed));
  });
}

/** Undefined if the document was withdrawn. No redirect is followed. */
async function download(url: URL): Promise<string | undefined> {
  if (url.protocol !== 'https:') throw new Error('it is not an https:// URL');
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const addresses = await resolve(url.hostname.replace(/^\[|\]$/g, ''), signal);
  const inside = addresses.find(({ address }) => !isPublicAddress(address));
  if (inside) throw new Error(`${inside.address} is not a public address`);

  const request = get(url, {
    agent: false,
    headers: { accept: 'application/json', 'user-agent': 'Gatewarden' },
    signal,
    // The connection goes to the addresses that were judged, whatever the name resolves to by now.
    lookup: (_name, { all }, found) => found(null, all ? addresses : addresses[0]!.address, addresses[0]!.family),
  });
  try {
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (WITHDRAWN.includes(response.statusCode!)) return undefined;
    if (response.statusCode !== 200) throw new Error(`it answered with status ${response.statusCode}`);
    let text = '';
    for await (const part of response.setEncoding('utf8')) {
      text += part as string;
      if (text.length > MAX_DOCUMENT_BYTES) throw new Error(`it is larger than ${MAX_DOCUMENT_BYTES} bytes`);
    }
    JSON.parse(text);
    return text;
  } finally {
    request.on('error', () => {}).destroy();
  }
}

/** A client whose document cannot be had is told `invalid_client` and drops its tokens, so the last copy bridges an outage. */
export function documentFetcher(store: Store, log: Logger): (url: string | URL | Request) => Promise<Response> {
  const copies = new OauthItems<string>(store, 'Document');
  const limiter = new RateLimiter(FETCHES_A_MINUTE);
  return async (target) => {
    const url = new URL(target instanceof Request ? target.url : target);
    const isAllowed = limiter.take('') === 0;
    try {
      if (!isAllowed) throw new Error(`more than ${FETCHES_A_MINUTE} documents were asked for in a minute`);
      const text = await download(url);
      await (text ? copies.save(url.href, text, { lastsMs: COPY_LASTS_MS }) : copies.remove(url.href));
      return new Response(text, { status: text ? 200 : 404 });
    } catch (error) {
      if (isAllowed) log.warn({ url: url.href }, `cannot fetch a client's document: ${messageOf(error)}`);
      const copy = await copies.find(url.href);
      if (!copy) throw error;
      return new Response(copy.payload);
    }
  };
}
