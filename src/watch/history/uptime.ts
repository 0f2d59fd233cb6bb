import { type Summed, sumsOf } from './totals.ts';

export interface Uptime {
  controller: string;
  /** `gear` is an access point or switch that the controller manages. */
  kind: 'controller' | 'wan' | 'gear';
  name: string;
  /** The rest of the period is a gap, and counts as neither up nor down. */
  watchedMs: number;
  downMs: number;
  /** Those that began in the period. */
  outages: number;
}

export function uptimeOf({ controller, sums }: Summed): Uptime[] {
  return (['controller', 'wan', 'gear'] as const).flatMap((kind) =>
    sumsOf(sums, kind).flatMap(([name, [watchedMs = 0, downMs = 0, outages = 0]]) =>
      watchedMs > 0
        ? { controller: controller.name, kind, name: name || controller.name, watchedMs, downMs, outages }
        : [],
    ),
  );
}
