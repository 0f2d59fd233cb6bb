import { ConfigError } from '../../config/errors.ts';
import { parseSshFingerprint, parseTlsFingerprint } from '../../config/spellings.ts';
import type { Controller } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Endpoint } from '../../model/vendor.ts';
import { type CommandContext, Declined, flagValue } from './context.ts';
import { withinRoute } from './device-check.ts';
import { endpointsOf, identityName, placeName, trustKind } from './identity.ts';

export interface PinFlags {
  fingerprint?: string[];
  yes?: boolean;
}

export interface Pin {
  endpoint: string;
  key: readonly string[];
  /** `authority` means that it needs no pin. */
  status: 'pinned' | 'unchanged' | 'authority';
  old?: string;
  fingerprint: string;
}

/** The controller as it would be with the pins so far. */
export interface Pinnable {
  controller(): Controller;
  pin(key: readonly string[], fingerprint: string): void;
}

export function expectedFingerprints(
  { fingerprint = [] }: PinFlags,
  { protocol }: Endpoint,
  source = '--fingerprint',
): string[] {
  return fingerprint.map((typed) =>
    flagValue(source, protocol === 'tls' ? parseTlsFingerprint : parseSshFingerprint, typed),
  );
}

async function confirm(endpoint: Endpoint, shown: string, flags: PinFlags, context: CommandContext): Promise<void> {
  const what = `${identityName(endpoint)} of ${placeName(endpoint)}`;
  const replaced = { insecure: 'insecure: true', ca_file: 'ca_file', known_hosts: 'known_hosts' }[
    trustKind(endpoint) as string
  ];
  const old = endpoint.pinned ?? replaced;
  context.say(old ? `The ${what}:\n  old  ${old}\n  new  ${shown}` : `The ${what}:\n  ${shown}`);
  if (flags.fingerprint || flags.yes) return;
  if (!context.prompts) {
    throw new ConfigError(`Nothing was saved. If that is the device's own, run this again with --fingerprint ${shown}`);
  }
  context.say(
    endpoint.pinned
      ? 'Unless it was renewed or the device was reset, someone may be in between. Compare it with the device itself.'
      : 'Compare it with what the device itself shows, because the credentials will be sent there.',
  );
  if (!(await context.prompts.confirm('Trust it?'))) throw new Declined('Not trusted. Nothing was saved.');
}

/** What the socket shows, and whether an authority vouches for it. No credential is sent to it. */
export function look(
  { name, timeoutMs }: Controller,
  endpoint: Endpoint,
  askAuthority: boolean,
): Promise<{ fingerprint: string; vouched: boolean }> {
  return withinRoute(name, timeoutMs, async (signal) => ({
    fingerprint: await endpoint.fingerprint(signal),
    vouched: askAuthority && ((await endpoint.hasAuthority?.(signal)) ?? false),
  }));
}

async function judge(
  controller: Controller,
  endpoint: Endpoint,
  flags: PinFlags,
  context: CommandContext,
): Promise<Pin> {
  const expected = expectedFingerprints(flags, endpoint);
  // A certificate from an authority is renewed every few months, and a pin would break each time.
  const mayNeedNoPin = !flags.fingerprint && ['system', 'ca_file'].includes(trustKind(endpoint));
  const { fingerprint, vouched } = await look(controller, endpoint, mayNeedNoPin);

  const pin = { endpoint: placeName(endpoint), key: endpoint.pinKey, old: endpoint.pinned, fingerprint };
  if (vouched) return { ...pin, status: 'authority' };
  if (fingerprint === endpoint.pinned) return { ...pin, status: 'unchanged' };
  if (flags.fingerprint && !expected.includes(fingerprint)) {
    const message = `${pin.endpoint} shows ${fingerprint}, which no --fingerprint names. Nothing was saved.`;
    throw new GatewayError('untrusted_device', message);
  }
  await confirm(endpoint, fingerprint, flags, context);
  return { ...pin, status: 'pinned' };
}

/** Has each socket's fingerprint confirmed in turn, since one behind a jump host needs that one's pin first. */
export async function pinEndpoints(device: Pinnable, flags: PinFlags, context: CommandContext): Promise<Pin[]> {
  const pins: Pin[] = [];
  for (;;) {
    const controller = device.controller();
    const endpoint = endpointsOf(controller)[pins.length];
    if (!endpoint) break;
    const pin = await judge(controller, endpoint, flags, context);
    if (pin.status === 'pinned') device.pin(pin.key, pin.fingerprint);
    pins.push(pin);
  }
  const shown = pins.map(({ fingerprint }) => parseTlsFingerprint(fingerprint));
  const unseen = flags.fingerprint?.find((typed) => !shown.includes(parseTlsFingerprint(typed)));
  if (unseen === undefined) return pins;
  throw new GatewayError(
    'untrusted_device',
    `the device does not show ${unseen}, but ${pins[0]?.fingerprint}. Nothing was saved.`,
  );
}
