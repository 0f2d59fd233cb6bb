import { addressConflicts } from '../../analysis/audit/addresses.ts';
import { type Finding, FINDING_SEVERITIES, type FixingCall } from '../../analysis/audit/finding.ts';
import { leftovers } from '../../analysis/audit/leftovers.ts';
import { exposedManagement } from '../../analysis/audit/management.ts';
import { danglingReferences, expiries, pendingUpdates, weakWifi } from '../../analysis/audit/posture.ts';
import { brokenInvariants, exposures, unisolatedNetworks } from '../../analysis/audit/reachability.ts';
import { anyToAnyRules, shadowedRules } from '../../analysis/audit/rules.ts';
import { checkInvariants } from '../../analysis/invariants/router.ts';
import { invariantsFor } from '../../config/invariants.ts';
import type { Work } from '../../fleet/link.ts';
import { type Controller, selectsAny } from '../../model/controller.ts';
import { asGatewayError, GatewayError } from '../../model/errors.ts';
import { once } from '../../model/once.ts';
import type { PacketModel } from '../../model/packets.ts';
import { isSiteResource } from '../../model/site-objects.ts';
import { isFields } from '../../model/values.ts';
import type { Listing } from '../../model/views.ts';
import type { Audit } from './audit.ts';
import type { CheckName } from './check-names.ts';
import { driftFromBaseline, driftFromDeclared } from './drift.ts';

export type CheckedFinding = Finding & { check: CheckName };

export function bySeverity(a: { severity?: unknown }, b: { severity?: unknown }): number {
  const rank = (severity: unknown): number => FINDING_SEVERITIES.findIndex((known) => known === severity);
  return rank(a.severity) - rank(b.severity);
}

/** Each source is read at most once, and only if a check asks for it. What a source leaves out goes into `notes`. */
function checksOf(
  audit: Audit,
  controller: Controller,
  notes: Set<string>,
): Record<CheckName, () => Promise<Finding[]>> {
  const { context } = audit;
  const { fleet, signal } = context;
  const { invariants, expected } = context.config();
  const read = <Result>(work: Work<Result>): Promise<Result> => fleet.read(controller, work, { signal });
  const listed = async <Item>(work: Work<Listing<Item>>): Promise<Item[]> => {
    const listing = await read(work);
    for (const note of listing.notes ?? []) notes.add(note);
    return listing.items;
  };
  const facts = once(() => listed((driver, call) => driver.posture(call)));
  const model = once(async (): Promise<PacketModel> => {
    const { now } = await audit.packets.of(controller);
    for (const note of now.notes ?? []) notes.add(note);
    if (now.unproved?.length) throw new GatewayError('unsupported', now.unproved.join('; '));
    return now;
  });

  return {
    shadowed: () => model().then(shadowedRules),
    any_to_any: () => model().then(anyToAnyRules),
    exposure: () => model().then(exposures),
    management: async () => exposedManagement(...(await Promise.all([model(), facts()]))),
    isolation: () => model().then(unisolatedNetworks),
    async invariants() {
      const own = model().then((now) => checkInvariants(now, invariantsFor(invariants, controller)));
      return brokenInvariants((await Promise.all([own, audit.sharedInvariants(controller)])).flat());
    },
    wifi: () => facts().then(weakWifi),
    async dangling() {
      const left = read(async (driver, call) => {
        const [{ rows }, networks] = await Promise.all([
          driver.meanings().then((meanings) => meanings.surroundings(new Set(['hosts']), call)),
          driver.networks(call),
        ]);
        return { rows, networks };
      });
      const [known, { rows, networks }, { now }] = await Promise.all([facts(), left, audit.packets.of(controller)]);
      return [...danglingReferences(known), ...(networks.partial ? [] : leftovers(rows, networks.items, now))];
    },
    async addresses() {
      const networks = listed((driver, call) => driver.networks(call));
      const clients = read((driver, call) => driver.clients(call));
      const [ownNetworks, { items, partial }, known] = await Promise.all([networks, clients, facts()]);
      if (partial) notes.add('Not every client could be read, so an address conflict may be missed.');
      return addressConflicts(ownNetworks, items, known);
    },
    expiry: async () => expiries(await facts(), new Date()),
    updates: () => read((driver, call) => driver.status(call)).then(pendingUpdates),
    async drift() {
      const declared = expected.filter((one) => selectsAny(one.controller, controller));
      const found = await Promise.all([
        context
          .changes()
          .then((changes) => driftFromBaseline(changes, controller, notes, signal))
          .catch((error: unknown) => [notRun('drift from the baseline', error)]),
        read((driver, call) => Promise.all(declared.map((one) => driftFromDeclared(one, controller, driver, call)))),
      ]);
      return found.flat(2);
    },
  };
}

/** A site object may span the devices of a site. */
function placeOf({ args }: FixingCall, { name, site }: Controller): string {
  const isForObject = [args.operations ?? []]
    .flat()
    .some((one) => isFields(one) && isSiteResource(String(one.resource as string)));
  return site && isForObject ? `site:${site}` : name;
}

function notRun(what: string, error: unknown): Finding {
  return { severity: 'unknown', finding: `${what} could not be checked`, evidence: [String(asGatewayError(error))] };
}

/** Worst first. A check that cannot run is a finding too, so that silence means a clean result. */
export async function auditController(
  audit: Audit,
  controller: Controller,
  wanted: readonly CheckName[],
): Promise<Listing<CheckedFinding>> {
  const notes = new Set<string>();
  const checks = checksOf(audit, controller, notes);
  const failures: unknown[] = [];
  const found = await Promise.all(
    wanted.map(async (check) => {
      const findings = await checks[check]().catch((error: unknown) => {
        failures.push(error);
        return [notRun('this', error)];
      });
      return findings.map(({ fix, ...finding }) => ({
        ...finding,
        check,
        fix:
          fix && 'tool' in fix ? { tool: fix.tool, args: { controller: placeOf(fix, controller), ...fix.args } } : fix,
      }));
    }),
  );
  if (failures.length === wanted.length) throw failures[0];
  return { items: found.flat().sort(bySeverity), notes: [...notes] };
}
