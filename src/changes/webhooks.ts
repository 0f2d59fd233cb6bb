import type { ChangeEvent } from '../config/change-settings.ts';
import { Scrubber } from '../privacy/scrubber.ts';
import { deliver, type Notice } from '../telemetry/webhook.ts';
import type { Engine } from './engine.ts';
import { some } from './fields.ts';
import { reasonsFor } from './plan.ts';
import type { StoredChange } from './records.ts';

/** The title and impact name clients, networks and domains. No other field of a device's object is in it. */
interface Announcement {
  event: ChangeEvent;
  change: string;
  risk: string;
  caller: string;
  controllers: string[];
  title: string;
  reasons: string[];
  impact: string[];
  reason?: string;
  error?: string;
  link?: string;
}

const HEADLINES: Record<ChangeEvent, { title: string; priority: string; tag: string }> = {
  awaiting_approval: { title: 'A change waits for approval', priority: 'high', tag: 'raised_hand' },
  rolled_back: { title: 'A change was rolled back', priority: 'default', tag: 'warning' },
  needs_attention: { title: 'A change needs attention', priority: 'urgent', tag: 'rotating_light' },
  failed: { title: 'A change failed', priority: 'default', tag: 'warning' },
};

export function linkTo({ publicUrl }: Engine, id: string): string | undefined {
  const origin = publicUrl();
  return origin && `${origin.replace(/(?<!\/)\/+$/, '')}/console/changes/${id}`;
}

function forNtfy(news: Announcement): Notice['ntfy'] {
  const { title, priority, tag } = HEADLINES[news.event];
  const lines = [
    `${news.title} on ${some(news.controllers)}`,
    ...news.impact,
    `${news.change}, ${news.risk} risk${news.reasons.length > 0 ? ` (${news.reasons.join(', ')})` : ''}, asked for by ${news.caller}`,
    news.reason && `Reason given: ${news.reason}`,
    news.error && `Error: ${news.error}`,
  ];
  return {
    headers: { title, priority, tags: tag, ...(news.link && { click: news.link }) },
    body: lines.filter(Boolean).join('\n'),
  };
}

/** In the background: a webhook that is down delays nothing. */
export function announce(engine: Engine, { row, plan, outcome }: StoredChange): void {
  const { webhooks, secrets } = engine.config();
  const event = (row.status === 'partial' ? 'failed' : row.status) as ChangeEvent;
  const listeners = webhooks.filter(({ events }) => events.includes(event));
  // A rollout speaks for its parts, unless one needs a person.
  if (listeners.length === 0 || (row.parent_id && event !== 'needs_attention')) return;
  const scrubber = new Scrubber(secrets);
  const news: Announcement = {
    event,
    change: row.id,
    risk: row.risk,
    caller: row.caller,
    controllers: Object.keys(plan.devices),
    title: scrubber.text(row.title),
    reasons: reasonsFor(plan),
    impact: plan.impact.map((line) => scrubber.text(line)),
    reason: row.reason ? scrubber.text(row.reason) : undefined,
    error: outcome?.error?.code,
    link: linkTo(engine, row.id),
  };
  const { tasks, logger } = engine;
  const notice = { json: news, ntfy: forNtfy(news) };
  const warn = (host: string, message: string): void => logger.warn({ change: row.id, host }, message);
  for (const webhook of listeners) void tasks.track(deliver(webhook, notice, () => tasks.closing, warn));
}
