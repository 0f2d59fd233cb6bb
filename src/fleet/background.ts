const signals = new WeakSet<AbortSignal>();

/** Marks all reads under this signal as the gateway's own. A device gets them one at a time, behind every user's call. */
export function inBackground(signal: AbortSignal): AbortSignal {
  signals.add(signal);
  return signal;
}

export function isBackground(signal: AbortSignal | undefined): boolean {
  return signal !== undefined && signals.has(signal);
}
