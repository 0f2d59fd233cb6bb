import type { SampleClient } from './site.ts';

export interface Bytes {
  /** Towards the client. */
  down: number;
  up: number;
}

export interface UplinkCondition {
  /** Whether the line has a link. */
  up: boolean;
  lossPercent?: number;
  latencyMs?: number;
}

/**
 * Makes things happen to a simulated device, at once and unseen by `faults` and `traffic`. Simulators read the time from
 * `Date`, so a test that fakes it moves their uptimes and logs too.
 */
export interface Scenario {
  /** Takes the background traffic away, so that the counters hold only what `transfer` adds. */
  quiet(): void;
  /** A client's traffic with the internet: it counts on the client, its network and the uplink. */
  transfer(mac: string, bytes: Bytes): void;
  /** A client's bytes a second, as a device that samples traffic sees them from now on. */
  stream(mac: string, rate: Bytes): void;
  /** The client takes a lease and is online. */
  join(client: SampleClient): void;
  /** The client goes offline, and its lease stays. */
  leave(mac: string): void;
  uplink(condition: UplinkCondition): void;
  /** Off, the device answers nothing. Switching it on is a boot. */
  power(isOn: boolean): void;
  /** Uptime and counters begin at zero; with `version`, on that firmware. */
  reboot(version?: string): void;
  /** The account `by` adds a DNS record in the vendor's own interface, and applies it. */
  editByHand(by: string, record: { name: string; address: string }): Promise<void>;
}

export const NOTHING: Bytes = { down: 0, up: 0 };

/** The bytes that a scenario has sent, by the interface, network or client that counts them. */
export class Meters {
  isQuiet = false;
  readonly #counts = new Map<string, Bytes>();
  readonly #cleared = new Set<string>();
  #hasBooted = false;

  add(keys: readonly (string | undefined)[], { down, up }: Bytes): void {
    for (const key of new Set(keys)) {
      const before = this.#counts.get(key ?? '') ?? { down: 0, up: 0 };
      if (key) this.#counts.set(key, { down: before.down + down, up: before.up + up });
    }
  }

  /** On top of what it held at the start, until it is reset, and of `background` traffic. Neither counts when quiet. */
  read(key: string, initial: Bytes, background: Bytes = NOTHING): Bytes {
    const { down, up } = this.#counts.get(key) ?? NOTHING;
    if (this.isQuiet) return { down, up };
    const held = this.#hasBooted || this.#cleared.has(key) ? NOTHING : initial;
    return { down: down + held.down + background.down, up: up + held.up + background.up };
  }

  /** Without a key, all of them. */
  reset(key?: string): void {
    if (key) {
      this.#counts.delete(key);
      this.#cleared.add(key);
    } else {
      this.#counts.clear();
      this.#hasBooted = true;
    }
  }
}
