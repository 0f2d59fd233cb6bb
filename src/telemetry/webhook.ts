import { setTimeout as sleep } from 'node:timers/promises';
import type { Webhook } from '../config/change-settings.ts';
import { messageOf } from '../model/errors.ts';

const TIMEOUT_MS = 5_000;
const PAUSES_MS = [0, 1_000, 5_000];

/** One announcement in each format. */
export interface Notice {
  json: object;
  ntfy: { headers: Record<string, string>; body: string };
}

async function post({ url, format, token }: Webhook, notice: Notice): Promise<void> {
  const { headers, body } =
    format === 'ntfy'
      ? notice.ntfy
      : { headers: { 'content-type': 'application/json' }, body: JSON.stringify(notice.json) };
  const target = new URL(url.reveal());
  const login = target.username && `${decodeURIComponent(target.username)}:${decodeURIComponent(target.password)}`;
  const authorization = token ? `Bearer ${token.reveal()}` : login && `Basic ${Buffer.from(login).toString('base64')}`;
  target.username = target.password = '';
  const response = await fetch(target, {
    method: 'POST',
    headers: { ...headers, ...(authorization && { authorization }) },
    body,
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
}

/** Never rejects. `warn` hears of a notice that was given up. */
export async function deliver(
  webhook: Webhook,
  notice: Notice,
  isClosing: () => boolean,
  warn: (host: string, message: string) => void,
): Promise<void> {
  let failure = '';
  for (const pause of PAUSES_MS) {
    if (pause > 0 && isClosing()) break;
    await sleep(pause);
    try {
      return await post(webhook, notice);
    } catch (error) {
      failure = messageOf((error as Error).cause ?? error);
    }
  }
  // The rest of the URL may be its secret.
  warn(new URL(webhook.url.reveal()).host, `a webhook could not be delivered: ${failure}`);
}
