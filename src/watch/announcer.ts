import PQueue from 'p-queue';
import { type Controller, siteOf } from '../model/controller.ts';
import type { WatchEventKind } from '../model/readings.ts';
import { deliver, type Notice } from '../telemetry/webhook.ts';
import type { WatchDeps } from './dependencies.ts';
import type { DeviceEvent } from './history/states.ts';
import { MINUTE_MS } from './history/totals.ts';

const WINDOW_MS = 30 * MINUTE_MS;
const QUIET_MS = 10 * MINUTE_MS;
const DELIVERIES_AT_ONCE = 8;

/** `topic` joins the two sides of a state. `burst` is how many of a topic are sent within the window. */
const HEADLINES: Record<WatchEventKind, { title: string; priority: string; topic?: string; burst: number }> = {
  new_client: { title: 'A new client joined', priority: 'default', burst: 10 },
  device_down: { title: 'A device is down', priority: 'high', topic: 'device', burst: 3 },
  device_up: { title: 'A device is back', priority: 'default', topic: 'device', burst: 3 },
  wan_down: { title: 'An uplink is down', priority: 'high', topic: 'wan', burst: 3 },
  wan_up: { title: 'An uplink is back', priority: 'default', topic: 'wan', burst: 3 },
  rebooted: { title: 'A device rebooted', priority: 'default', burst: 3 },
  upgraded: { title: 'A device runs another version', priority: 'low', burst: 3 },
  config_changed: { title: 'A configuration changed', priority: 'default', burst: 10 },
  finding: { title: 'The audit has a new finding', priority: 'high', burst: 10 },
};

interface Topic {
  sentAt: number[];
  /** The newest of those held back. */
  held?: { controller: Controller; event: DeviceEvent; count: number; since: number; at: number };
}

/** Sends events to the webhooks that ask for them. Of a burst it sends the first few, and later the last. */
export class Announcer {
  readonly #deps: WatchDeps;
  readonly #stopping: AbortSignal;
  readonly #topics = new Map<string, Topic>();
  readonly #deliveries = new PQueue({ concurrency: DELIVERIES_AT_ONCE });

  constructor(deps: WatchDeps, stopping: AbortSignal) {
    this.#deps = deps;
    this.#stopping = stopping;
  }

  announce(controller: Controller, event: DeviceEvent): void {
    const now = Date.now();
    const { topic: state, burst } = HEADLINES[event.event];
    const key = JSON.stringify([controller.name, state ?? event.event, state && event.subject]);
    const topic = this.#topics.get(key) ?? { sentAt: [] };
    this.#topics.set(key, topic);
    if (topic.held || topic.sentAt.filter((at) => now - at < WINDOW_MS).length >= burst) {
      topic.held = { controller, event, count: (topic.held?.count ?? 0) + 1, since: topic.held?.since ?? now, at: now };
      return;
    }
    topic.sentAt.push(now);
    this.#send(controller, event, 0);
  }

  /** Sends the last of a burst that has ended or has lasted a whole window, so that a listener is left with the true state. */
  tick(): void {
    const now = Date.now();
    for (const [key, topic] of this.#topics) {
      const { held } = topic;
      topic.sentAt = topic.sentAt.filter((at) => at <= now && now - at < WINDOW_MS);
      if (held && (this.#stopping.aborted || now - held.at >= QUIET_MS || now - held.since >= WINDOW_MS)) {
        this.#send(held.controller, held.event, held.count - 1);
        // One that is still going on stays damped.
        topic.sentAt =
          now - held.at < QUIET_MS
            ? Array.from({ length: HEADLINES[held.event.event].burst }, () => now)
            : [...topic.sentAt, now];
        topic.held = undefined;
      }
      if (!topic.held && topic.sentAt.length === 0) this.#topics.delete(key);
    }
  }

  settled(): Promise<void> {
    this.tick();
    return this.#deliveries.onIdle();
  }

  #send(controller: Controller, event: DeviceEvent, skipped: number): void {
    const { log } = this.#deps;
    const listeners = this.#deps.config().webhooks.filter(({ events }) => events.includes(event.event));
    if (listeners.length === 0) return;
    const notice = this.#noticeOf(controller, event, skipped);
    const warn = (host: string, message: string): void => log.warn({ controller: controller.name, host }, message);
    for (const webhook of listeners)
      void this.#deliveries.add(() => deliver(webhook, notice, () => this.#stopping.aborted, warn));
  }

  #noticeOf(controller: Controller, { at, hosts: _hosts, ...event }: DeviceEvent, skipped: number): Notice {
    const scrubber = this.#deps.scrubber();
    const facts = {
      ...event,
      time: new Date(at).toISOString(),
      controller: controller.name,
      site: siteOf(controller),
      skipped: skipped || undefined,
    };
    const lines = [
      [controller.name, event.subject, event.detail].filter(Boolean).join(': '),
      [event.mac, event.ip, event.network].filter(Boolean).join(', '),
      event.by && `By: ${event.by}`,
      skipped > 0 && `${skipped} more like it were held back. get_history has them all.`,
    ];
    const { title, priority } = HEADLINES[event.event];
    return {
      json: JSON.parse(scrubber.jsonText(JSON.stringify(facts), '')) as object,
      ntfy: { headers: { title, priority }, body: scrubber.text(lines.filter(Boolean).join('\n')) },
    };
  }
}
