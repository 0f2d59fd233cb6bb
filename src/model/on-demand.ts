export interface OnDemand<Part> {
  /** A failure is not kept, so the next call tries again. */
  open: () => Promise<Part>;
  /** Does nothing if the part was never opened. */
  close: () => Promise<void>;
}

/** A part that is costly to load, and that some ways of running never need. */
export function onDemand<Part extends { close(): Promise<void> }>(start: () => Promise<Part>): OnDemand<Part> {
  let opened: Promise<Part> | undefined;
  return {
    open: () =>
      (opened ??= start().catch((error: unknown) => {
        opened = undefined;
        throw error;
      })),
    close: async () => (await opened?.catch(() => undefined))?.close(),
  };
}
