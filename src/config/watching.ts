import { z } from 'zod';
import type { SettingKinds } from '../model/vendor.ts';

/** Durations are in milliseconds. */
export interface Watching {
  health: number;
  clients: number;
  config: number;
  keep: number;
  client_metrics: boolean;
}

export type WatchConfig = false | Watching;

const SHORTEST_MS = 1_000;

export function watchSection({ duration }: SettingKinds): z.ZodType<WatchConfig> {
  const period = (usual: string, meaning: string): z.ZodPrefault<z.ZodType<number>> =>
    duration
      .refine((ms) => ms >= SHORTEST_MS, 'expected at least 1s')
      .prefault(usual)
      .describe(meaning);
  const periods = z.strictObject({
    health: period('60s', 'How often to read the status of each device.'),
    clients: period('5m', 'How often to read its clients.'),
    config: period('1h', 'How often to look for a changed configuration.'),
    keep: period('400d', 'How long history is kept.'),
    client_metrics: z
      .boolean()
      .default(false)
      .describe("Adds each client's name, MAC address and bytes to the metrics."),
  });
  return z
    .union([z.literal(false), periods])
    .prefault({})
    .describe('What a serving gateway polls to keep history, or false.');
}
