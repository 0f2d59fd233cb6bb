import type { Call } from '../../../model/call.ts';
import { cutText } from '../../../model/cut-text.ts';
import { type ErrorCode, GatewayError } from '../../../model/errors.ts';
import { remembered } from '../../../model/once.ts';
import type { HttpResponse } from '../../shared/https.ts';
import { bodyOf } from '../api/refusal.ts';
import { text } from '../json.ts';
import { ANY_CONSOLE, CLOUD_EXAMPLE } from './address.ts';
import { PACE, Pacer } from './pacer.ts';

const MAX_TRIES = 3;
const LONGEST_DETAIL = 120;

const FAILURES: Record<number, [code: ErrorCode, advice: string]> = {
  401: ['device_auth', "Use a key made at unifi.ui.com; a console's own key does not work there."],
  403: [
    'device_auth',
    "The key must be the console owner's or its organisation's, and be allowed the application and the site.",
  ],
  404: ['unreachable', 'Check the console\'s id in "url".'],
  408: ['timeout', 'The console is offline, took over 25 s, or runs a UniFi OS before 5.0.3.'],
  429: ['rate_limited', "Others are using up the console's 100 requests a minute."],
  502: ['device_error', 'The console is out of reach, or its answer was over 10 MB.'],
};

/** By console, whatever the key, and across reloads, since that is how the cloud counts. */
const pacers = new Map<string, Pacer>();

/** Throws what the cloud itself refused. Its errors carry a trace id, which a console's never do. */
export function assertPassed(response: HttpResponse): void {
  const { status } = response;
  if (status < 400) return;
  const body = bodyOf(response);
  if (body.traceId === undefined && status !== 408) return;
  const [code, advice] = FAILURES[status] ?? ['device_error', 'Try again shortly.'];
  const said = cutText([`HTTP ${status}`, text(body.message)].filter(Boolean).join(', '), LONGEST_DETAIL);
  // The cloud has stopped waiting, which does not stop a console that has the request.
  const mayLand = status === 408 || status >= 500;
  throw new GatewayError(code, `UniFi's cloud answered ${said}. ${advice}`, { inDoubt: mayLand, unfinished: mayLand });
}

/** In seconds or as a date. */
function retryAfterMs({ headers }: HttpResponse): number {
  const told = String(headers['retry-after']);
  const ms = /^\d+$/.test(told) ? Number(told) * 1000 : Date.parse(told) - Date.now();
  return ms >= 0 ? Math.min(ms, PACE.windowMs) : PACE.windowMs;
}

/** Sends a request to a console through UniFi's cloud, at the pace that it allows. */
export async function throughConnector(
  consoleId: string,
  send: () => Promise<HttpResponse>,
  call: Call,
): Promise<HttpResponse> {
  if (consoleId === ANY_CONSOLE) {
    const remedy = `Name one, as in ${CLOUD_EXAMPLE}, or run "gatewarden add" with --all-sites.`;
    throw new GatewayError('invalid_input', `"url" names a cloud account and no console. ${remedy}`);
  }
  const pacer = remembered(pacers, consoleId, () => new Pacer());
  for (let tries = 1; ; tries++) {
    await pacer.admit(call);
    const response = await send();
    if (response.status === 429) pacer.closeFor(retryAfterMs(response));
    // What is refused for its rate is not carried out, so even a write may be sent again.
    if (response.status === 429 && tries < MAX_TRIES) continue;
    assertPassed(response);
    return response;
  }
}
