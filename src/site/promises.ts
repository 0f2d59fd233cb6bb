// What must be true of the network once an object is written, as access questions.
import type { SiteDevice } from '../analysis/access/question.ts';
import type { AccessAnswer } from '../analysis/access/explanation.ts';
import { isPrivate } from '../model/addresses.ts';
import { GatewayError, messageOf } from '../model/errors.ts';
import type { RuleIntent, Party } from '../model/flows.ts';

/** Plain data, stored with the plan. */
export interface AccessPromise extends Partial<Pick<RuleIntent, 'protocol' | 'ports'>> {
  /** Such as `Lab reaches the internet`. */
  says: string;
  /** The controllers on its path. The first knows `from`, and the last `to`. */
  routers: string[];
  from: Party;
  to: Party;
  /** `passes` and `stops` hold for a part too, since people's exceptions stand. `sealed` holds only for all. */
  expects: 'passes' | 'stops' | 'sealed';
  /** A part is all that it takes, as DHCP needs only one source port. */
  needsPart?: boolean;
  /** It is a default, which a rule that the same change asks for may overrule. */
  yields?: boolean;
  /** What to do where it fails. */
  remedy?: string;
  /** The place in a site file of the object that makes it. */
  at?: string;
}

async function ask(promise: Omit<AccessPromise, 'routers'>, site: readonly SiteDevice[]): Promise<AccessAnswer> {
  const { from, to, protocol = 'any', ports = [] } = promise;
  const [first, last] = [site[0], site.at(-1)] as [SiteDevice, SiteDevice];
  const { checkAccess } = await import('../analysis/access/check.ts');
  return checkAccess(site, { from: { party: from, device: first }, to: { party: to, device: last }, protocol, ports });
}

function isBroken({ expects }: AccessPromise, { verdict, allowed }: AccessAnswer): boolean {
  if (expects === 'passes') return verdict === 'deny';
  return verdict === 'allow' || (expects === 'sealed' && allowed !== undefined);
}

function lacksRoute({ verdict, path }: AccessAnswer): boolean {
  return verdict === 'deny' && path.at(-1)?.stage === 'route';
}

/** An uplink that is down is not the change's fault, and must not keep anyone from working. */
function isOffline({ expects, to }: AccessPromise, answer: AccessAnswer): boolean {
  const isOutside = to.kind === 'internet' || (to.kind === 'addresses' && !to.addresses.some(isPrivate));
  return expects === 'passes' && isOutside && lacksRoute(answer);
}

function decidingStep(answer: AccessAnswer): AccessAnswer['path'][number] | undefined {
  const { path } = answer;
  // What is let through also meets the device's own rules on its way out, which are not to blame.
  const rules = path.filter(({ rule }) => rule !== undefined);
  const ruled =
    answer.verdict === 'deny' ? rules.at(-1) : (rules.find(({ action }) => action === 'accept') ?? rules.at(-1));
  return (lacksRoute(answer) ? undefined : ruled) ?? path.at(-1);
}

function isOverruled(promise: AccessPromise, answer: AccessAnswer, rules: readonly string[]): boolean {
  if (!promise.yields || promise.expects === 'sealed' || !isBroken(promise, answer)) return false;
  const step = decidingStep(answer);
  return step?.rule !== undefined && rules.includes(step.description ?? '');
}

function causeOf(answer: AccessAnswer): string {
  const { allowed, notes } = answer;
  const step = decidingStep(answer);
  const decider = step?.rule
    ? `the rule ${[step.resource, step.rule, step.description && JSON.stringify(step.description)].filter(Boolean).join(' ')} decides`
    : (step?.description ?? `the default of ${step?.stage ?? 'the device'} decides`);
  return [decider, ...(allowed ? [`this passes: ${allowed[0]}`] : []), ...(notes ?? []).slice(0, 1)]
    .join('; ')
    .replace(/\.$/, '');
}

/** Throws if one is broken. Gives a note for each that holds only in part, or cannot be judged. */
export async function checkPromises(
  { promises, rules = [] }: { promises: readonly AccessPromise[]; rules?: readonly string[] },
  deviceNamed: (name: string) => Promise<SiteDevice>,
): Promise<string[]> {
  const notes: string[] = [];
  for (const promise of promises) {
    const { says, from, to, remedy, at } = promise;
    const answer = await Promise.all(promise.routers.map(deviceNamed))
      .then((site) => ask(promise, site))
      .catch((error: unknown): AccessAnswer => ({ verdict: 'unknown', path: [], causes: [messageOf(error)] }));
    if (isOverruled(promise, answer, rules)) continue;
    if (isOffline(promise, answer)) notes.push(`Not proved that ${says}: the device has no route to the internet now.`);
    else if (isBroken(promise, answer)) {
      throw new GatewayError(
        'conflict',
        `${at ? `${at}: ` : ''}it would not keep its promise that ${says}: ${causeOf(answer)}.${remedy ? ` ${remedy}` : ''}`,
      );
    }
    if (answer.verdict === 'unknown') {
      const cause = answer.causes?.[0]?.replace(/\.$/, '');
      const isKept = promise.expects === 'passes' && Boolean(answer.allowed?.length);
      notes.push(
        isKept
          ? `It holds at least in part that ${says}. For the rest, ${cause}.`
          : `Not proved that ${says}: ${cause}.`,
      );
    }
    if (answer.verdict === 'partial' && !promise.needsPart && from.kind !== 'any' && to.kind !== 'any')
      notes.push(`It holds only in part that ${says}. check_access tells which.`);
  }
  return notes;
}

export async function passesWholly(question: Omit<AccessPromise, 'routers'>, device: SiteDevice): Promise<boolean> {
  const answer = await ask(question, [device]).catch(() => undefined);
  return answer?.verdict === 'allow';
}
