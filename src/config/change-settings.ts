import { z } from 'zod';
import type { Inventory } from '../model/config.ts';
import { WATCH_EVENTS, type WatchEventKind } from '../model/readings.ts';
import type { Secret } from '../model/values.ts';
import type { SettingKinds } from '../model/vendor.ts';
import { checkPolicy, type SettingProblem, selectorProblems } from './policy-check.ts';
import { type PolicyRule, policyRule } from './policy.ts';

const CHANGE_EVENTS = ['awaiting_approval', 'rolled_back', 'needs_attention', 'failed'] as const;
export type ChangeEvent = (typeof CHANGE_EVENTS)[number];

export interface Webhook {
  url: Secret;
  format: 'json' | 'ntfy';
  token?: Secret;
  events: (ChangeEvent | WatchEventKind)[];
}

/** The sections that the change engine reads. Durations are in milliseconds. */
export interface ChangeConfig {
  policy?: PolicyRule[];
  approvals: { expires_in: number };
  changes: {
    plan_expires_in: number;
    wait: number;
    resend_window: number;
    settle: number;
    watch_for: number;
    lease: number;
    revert_after: number;
    wave_wait: number;
    retry_for: number;
    deletions_per_hour: number;
  };
  backups: { keep: number; every?: number; controllers: string[] };
  retention: { dry_runs: number; audit?: number };
  webhooks: Webhook[];
}

type Sections = { [Name in keyof Required<ChangeConfig>]: z.ZodType<ChangeConfig[Name]> };

function isWebUrl(url: Secret): boolean {
  return URL.canParse(url.reveal()) && /^https?:$/.test(new URL(url.reveal()).protocol);
}

/** To be spread into the root schema. */
export function changeSections({ duration, secret }: SettingKinds): Sections {
  const lasting = (usual: string, meaning: string): z.ZodPrefault<z.ZodType<number>> =>
    duration.prefault(usual).describe(meaning);
  const webhook = z.strictObject({
    url: secret.refine(isWebUrl, 'expected an http:// or https:// URL').describe('Where to post.'),
    format: z.enum(['json', 'ntfy']).default('json').describe('A JSON event, or text with headers for ntfy.'),
    token: secret.optional().describe('Sent as a bearer token.'),
    events: z
      .array(z.enum([...CHANGE_EVENTS, ...WATCH_EVENTS]))
      .default([...CHANGE_EVENTS])
      .describe('The statuses of changes and the events of devices to announce.'),
  });
  return {
    policy: z.array(policyRule).optional().describe('Rules for changes. The first match wins, and no match denies.'),
    approvals: z
      .strictObject({ expires_in: lasting('24h', 'How long a change waits for a person.') })
      .prefault({})
      .describe('Changes that wait for a person.'),
    changes: z
      .strictObject({
        plan_expires_in: lasting('1h', 'How long a dry run can be applied.'),
        wait: lasting('45s', 'How long a call waits for its change before it answers "running".'),
        resend_window: lasting('30s', 'How long after a change the same request counts as a resend of it.'),
        settle: lasting('5s', 'How long a change waits for a write that got no answer to show.'),
        watch_for: lasting('5m', 'How long after it was sent such a write can still land, and holds its device.'),
        lease: lasting('15s', "How long a device's lock outlives a gateway that died."),
        revert_after: lasting('2m', 'When a device that can do so reverts a change that cut the gateway off.'),
        wave_wait: lasting('30s', 'How long a rollout waits after a wave, before it checks those sites.'),
        retry_for: lasting('4h', 'How long a rollout without a deadline tries an offline site again.'),
        deletions_per_hour: z.int().min(0).default(10).describe("A caller's deletions beyond this are high-risk."),
      })
      .prefault({})
      .describe('Timing and limits of the change engine.'),
    backups: z
      .strictObject({
        keep: z
          .int()
          .min(1)
          .default(50)
          .describe('Backups to keep for each device, besides those that were asked for.'),
        every: duration.optional().describe('Also back up on this schedule.'),
        controllers: z.array(z.string()).default(['*']).describe('The controllers on the schedule.'),
      })
      .prefault({})
      .describe('Backups, which are also made before every change.'),
    retention: z
      .strictObject({
        dry_runs: lasting('7d', 'How long a plan that never reached a device is kept after it expired.'),
        audit: duration.optional().describe('Deletes rotated audit files whose last line is older than this.'),
      })
      .prefault({})
      .describe('What is deleted with age. By default, no applied change and no audit line.'),
    webhooks: z.array(webhook).default([]).describe('Where to announce waiting and failed changes, and events.'),
  };
}

/** What only shows beside the controllers and tokens, those from the environment included. */
export function checkChangeConfig(
  config: ChangeConfig,
  known: Pick<Inventory, 'controllers' | 'tokens' | 'jwt'>,
): SettingProblem[] {
  return [
    ...checkPolicy(config.policy ?? [], known),
    ...selectorProblems(['backups', 'controllers'], config.backups.controllers, known),
  ];
}
