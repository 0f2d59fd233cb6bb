import { z } from 'zod';
import type { SettingKinds } from '../model/vendor.ts';

/** Durations are in milliseconds. */
export type WatchConfig = false | { health: number; clients: number; config: number; keep: number };

export function watchSection({ duration }: SettingKinds): z.ZodType<WatchConfig> {
  const periods = z.strictObject({
    health: duration.prefault('60s').describe('How often to read the status of each device.'),
    clients: duration.prefault('5m').describe('How often to read its clients.'),
    config: duration.prefault('1h').describe('How often to look for a changed configuration.'),
    keep: duration.prefault('400d').describe('How long history is kept.'),
  });
  return z
    .union([z.literal(false), periods])
    .prefault({})
    .describe('What a serving gateway polls to keep history, or false.');
}
