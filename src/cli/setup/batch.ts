// Tries many new devices at once, so that their fingerprints are confirmed together.
import PQueue from 'p-queue';
import { ConfigError } from '../../config/errors.ts';
import { messageOf } from '../../model/errors.ts';
import type { Endpoint } from '../../model/vendor.ts';
import { formatTable } from '../result-text.ts';
import { type CommandContext, Declined } from './context.ts';
import { checkDevice, CHECKS_AT_ONCE } from './device-check.ts';
import type { Draft } from './draft.ts';
import { endpointsOf, identityName, placeName, trustKind } from './identity.ts';
import { expectedFingerprints, look, type PinFlags } from './pinning.ts';

/** Why each of the devices that failed did. */
export type Failures = Map<Draft, string>;

interface Unpinned {
  draft: Draft;
  endpoint: Endpoint;
  fingerprint: string;
}

const NAMES_SHOWN = 3;

async function confirmAll(unpinned: readonly Unpinned[], flags: PinFlags, context: CommandContext): Promise<void> {
  const places = new Map<string, Unpinned & { names: string[] }>();
  for (const one of unpinned) {
    const key = `${placeName(one.endpoint)} ${one.fingerprint}`;
    if (!places.has(key)) places.set(key, { ...one, names: [] });
    places.get(key)?.names.push(one.draft.name);
  }
  const rows = [...places.values()].map(({ names, endpoint, fingerprint }) => [
    names.length > NAMES_SHOWN ? `${names[0]} and ${names.length - 1} more` : names,
    `${identityName(endpoint)} of ${placeName(endpoint)}`,
    fingerprint,
  ]);
  context.say(formatTable(['for', 'what', 'fingerprint'], rows));
  if (flags.fingerprint || flags.yes) return;
  if (!context.prompts) {
    throw new ConfigError(
      "Nothing was saved. If those are the devices' own, name each with --fingerprint or in a fingerprint column.",
    );
  }
  context.say('Compare each with what its device shows, because the credentials will be sent there.');
  if (!(await context.prompts.confirm(rows.length === 1 ? 'Trust it?' : `Trust all ${rows.length}?`)))
    throw new Declined('Not trusted. Nothing was saved.');
}

/** Jump hosts come first, and then what lies behind them, which can only be seen through a trusted one. */
async function pinAll(drafts: readonly Draft[], flags: PinFlags, context: CommandContext): Promise<Failures> {
  const failures: Failures = new Map();
  const queue = new PQueue({ concurrency: CHECKS_AT_ONCE });
  const looks = new Map<string, ReturnType<typeof look>>();

  async function unpinnedOf(draft: Draft, jumpHosts: boolean): Promise<Unpinned[]> {
    const controller = draft.controller();
    const endpoints = endpointsOf(controller);
    const isJump = ({ pinKey }: Endpoint): boolean => endpoints.some(({ via }) => via?.pinKey.join() === pinKey.join());
    const found: Unpinned[] = [];
    for (const endpoint of endpoints.filter((one) => isJump(one) === jumpHosts)) {
      if (!['pinned', 'none', 'system'].includes(trustKind(endpoint))) continue;
      const key = `${endpoint.protocol} ${placeName(endpoint)}`;
      const seen = looks.get(key) ?? look(controller, endpoint, true);
      looks.set(key, seen);
      const { fingerprint, vouched } = await seen;
      const expected = endpoint.pinned ? [endpoint.pinned] : expectedFingerprints(flags, endpoint);
      if (vouched && !endpoint.pinned && !expected.includes(fingerprint)) continue;
      if (expected.length > 0 && !expected.includes(fingerprint))
        throw new ConfigError(
          `${placeName(endpoint)} shows ${fingerprint}, which is not a fingerprint that was given.`,
        );
      if (!endpoint.pinned) found.push({ draft, endpoint, fingerprint });
    }
    return found;
  }

  for (const jumpHosts of [true, false]) {
    const jobs = drafts
      .filter((draft) => !failures.has(draft))
      .map(
        (draft) => () =>
          unpinnedOf(draft, jumpHosts).catch((error: unknown) => {
            failures.set(draft, messageOf(error));
            return [];
          }),
      );
    const unpinned = (await queue.addAll(jobs)).flat();
    if (unpinned.length > 0) await confirmAll(unpinned, flags, context);
    for (const { draft, endpoint, fingerprint } of unpinned) draft.pin(endpoint.pinKey, fingerprint);
  }
  return failures;
}

/** Pins and checks them all. Those with the same `loginOf` are checked once, since a console limits logins. */
export async function tryAll(
  drafts: readonly Draft[],
  flags: PinFlags,
  context: CommandContext,
  loginOf: (draft: Draft) => unknown = (draft) => draft,
): Promise<Failures> {
  context.say(`Trying ${drafts.length} controller${drafts.length === 1 ? '' : 's'}…`);
  const failures = await pinAll(drafts, flags, context);
  const queue = new PQueue({ concurrency: CHECKS_AT_ONCE });
  const checks = new Map<unknown, ReturnType<typeof checkDevice>>();
  const checkOne = async (draft: Draft): Promise<void> => {
    const steps = checks.get(loginOf(draft)) ?? queue.add(() => checkDevice(draft.controller()));
    checks.set(loginOf(draft), steps);
    const failed = (await steps).find(({ outcome }) => outcome === 'failed');
    if (failed) failures.set(draft, [`${failed.step}:`, failed.detail, failed.remedy].join(' ').trim());
  };
  await Promise.all(drafts.filter((draft) => !failures.has(draft)).map(checkOne));
  return failures;
}
