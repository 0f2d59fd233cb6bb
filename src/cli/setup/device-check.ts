import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { withDeadline } from '../../fleet/deadline.ts';
import type { Call } from '../../model/call.ts';
import type { Controller } from '../../model/controller.ts';
import { hasCode, messageOf } from '../../model/errors.ts';
import { mapLeaves, Secret, type Value } from '../../model/values.ts';
import type { Endpoint } from '../../model/vendor.ts';
import type { CheckStep } from '../../model/views.ts';
import { Scrubber } from '../../privacy/scrubber.ts';
import { printable } from '../result-text.ts';
import { endpointsOf, identityName, placeName, trustKind } from './identity.ts';

type Finding = Omit<CheckStep, 'step'>;

const MARKS = { ok: 'ok', warning: 'warning', failed: 'FAILED' };
const DNS_REMEDY = 'Check the spelling and this machine’s resolver, or use the address.';
const TIME_TO_EXPLAIN_MS = 500;
export const CHECKS_AT_ONCE = 16;

function codeOf(error: unknown): string {
  return hasCode(error, 'timeout') ? 'no answer' : String((error as NodeJS.ErrnoException).code);
}

/** The hop that is being waited for learns of the deadline first, and so gets to name itself. */
export function withinRoute<Result>(
  name: string,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return withDeadline(name, timeoutMs + TIME_TO_EXPLAIN_MS, undefined, () => work(AbortSignal.timeout(timeoutMs)));
}

async function resolveName(host: string): Promise<Finding> {
  if (isIP(host)) return { outcome: 'ok', detail: `${host} is an address` };
  const found = await lookup(host, { all: true });
  return { outcome: 'ok', detail: `${host} is ${found.map(({ address }) => address).join(', ')}` };
}

async function reach(endpoint: Endpoint, signal: AbortSignal): Promise<Finding> {
  await endpoint.reach(signal);
  return { outcome: 'ok', detail: `${placeName(endpoint)} accepts connections` };
}

async function identify(name: string, endpoint: Endpoint, signal: AbortSignal): Promise<Finding> {
  const shown = await endpoint.fingerprint(signal);
  const what = `the ${identityName(endpoint)} of ${placeName(endpoint)}`;
  const remedy = `If that is the device’s own, run "gatewarden trust ${name}".`;
  const kind = trustKind(endpoint);
  if (kind === 'insecure')
    return { outcome: 'warning', detail: `${what} is not verified at all. It is ${shown}.`, remedy };
  if (kind === 'known_hosts') return { outcome: 'ok', detail: `${what} is in known_hosts` };
  if (kind === 'pinned') {
    if (shown === endpoint.pinned) return { outcome: 'ok', detail: `${what} is the pinned one` };
    return { outcome: 'failed', detail: `${what} has changed from ${endpoint.pinned} to ${shown}.`, remedy };
  }
  if (await endpoint.hasAuthority?.(signal)) return { outcome: 'ok', detail: `${what} is from a trusted authority` };
  return { outcome: 'failed', detail: `${what} is not trusted. It is ${shown}.`, remedy };
}

export function passed(steps: readonly CheckStep[]): boolean {
  return steps.every(({ outcome }) => outcome !== 'failed');
}

async function walk(controller: Controller): Promise<CheckStep[]> {
  const inTime = <Result>(work: (call: Call) => Promise<Result>): Promise<Result> =>
    withDeadline(controller.name, controller.timeoutMs, undefined, work);
  const failure = (error: unknown): Finding => ({ outcome: 'failed', detail: messageOf(error) });
  const onRoute = (work: (signal: AbortSignal) => Promise<Finding>): Promise<Finding> =>
    withinRoute(controller.name, controller.timeoutMs, work).catch(failure);
  const steps: CheckStep[] = [];

  for (const endpoint of endpointsOf(controller)) {
    // Only the first hop is looked up here. It resolves the names behind it.
    const { host } = endpoint.proxy ?? endpoint;
    const unresolved = (error: unknown): Finding => ({
      outcome: 'failed',
      detail: `cannot look up ${endpoint.proxy ? 'the proxy ' : ''}${host} (${codeOf(error)}).`,
      remedy: DNS_REMEDY,
    });
    if (!endpoint.via) steps.push({ step: 'dns', ...(await inTime(() => resolveName(host)).catch(unresolved)) });
    if (passed(steps)) steps.push({ step: 'tcp', ...(await onRoute((signal) => reach(endpoint, signal))) });
    if (passed(steps))
      steps.push({ step: 'identity', ...(await onRoute((signal) => identify(controller.name, endpoint, signal))) });
    if (!passed(steps)) return steps;
  }

  const driver = await controller.vendor.open(controller);
  try {
    return [...steps, ...(await inTime((call) => driver.check(call)))];
  } catch (error) {
    if (!hasCode(error, 'untrusted_device')) return [...steps, { step: 'login', ...failure(error) }];
    // Only the connection itself consults known_hosts.
    return [...steps.filter(({ step }) => step !== 'identity'), { step: 'identity', ...failure(error) }];
  } finally {
    await driver.close();
  }
}

/** Walks from the name to the privileges, and stops at the first step that fails. */
export async function checkDevice(controller: Controller): Promise<CheckStep[]> {
  const secrets: Secret[] = [];
  mapLeaves(controller.settings as Value, (leaf) => (leaf instanceof Secret ? secrets.push(leaf) : leaf));
  return JSON.parse(new Scrubber(secrets).json(await walk(controller))) as CheckStep[];
}

export function formatSteps(steps: readonly CheckStep[]): string {
  const width = Math.max(...steps.map(({ step }) => step.length));
  const line = (mark: string, step: string, text: string): string =>
    `  ${mark.padEnd(7)}  ${step.padEnd(width)}  ${printable(text)}`;
  return steps
    .flatMap(({ step, outcome, detail, remedy }) => [
      line(MARKS[outcome], step, detail),
      ...(remedy ? [line('', '', remedy)] : []),
    ])
    .join('\n');
}
