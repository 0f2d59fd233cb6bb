// Whether the gateway itself still gets in.
import { assessManagement } from '../../analysis/impact/impact.ts';
import { type Meaning, ofKind } from '../../model/meanings.ts';
import type { PacketModel } from '../../model/packets.ts';
import type { Risk } from '../../model/risks.ts';
import { risk } from './case.ts';
import { type FlowCase, type FlowVerdict, isExplained, isFiltering } from './flows.ts';
import { cutsTunnel } from './tunnel.ts';

const MAX_STATES_CHECKED = 12;
const FILTERS: readonly Meaning['kind'][] = ['rule', 'member', 'definition'];

export interface Access {
  risks: Risk[];
  /** It is proved to survive every step, whatever a driver feared. */
  isKept: boolean;
  denial?: string;
}

/** Steps take effect one by one. */
async function survivesEachStep({ edits, concerned, snapshot }: FlowCase): Promise<boolean> {
  const dangerous = edits.filter(({ step }) => step.traits.mayLockOut);
  const ends = concerned.slice(0, -1).map((edit) => edits.indexOf(edit) + 1);
  if (dangerous.length === 0 || ends.length > MAX_STATES_CHECKED) return false;
  if (!dangerous.every((edit) => concerned.includes(edit) && (isFiltering(edit) || isExplained(edit)))) return false;
  for (const end of ends) {
    const halfway = snapshot.after(edits.slice(0, end).map(({ step }) => step));
    if ((await assessManagement(snapshot.now, halfway)) !== 'kept') return false;
  }
  return true;
}

/** Where it is not known which address the gateway dials, it is none that the caller itself has added since. */
function withoutOwnNetworks({ snapshot: { now }, edits, ownership }: FlowCase): PacketModel {
  const { management } = now;
  if (!management || management.destinations.length === 1) return now;
  const own = edits.filter((edit) => ownership.takesBack(edit)).flatMap(({ removed }) => ofKind(removed, 'network'));
  const destinations = management.destinations.filter(
    (one) => !own.some(({ address }) => address?.startsWith(`${one}/`)),
  );
  return { ...now, management: { ...management, destinations } };
}

async function judgeLastStretch(
  plan: FlowCase,
  controller: string,
  isProtected: boolean,
  flows: FlowVerdict,
): Promise<Access> {
  const now = withoutOwnNetworks(plan);
  const fate = await assessManagement(now, plan.model);
  // Wherever the gateway comes from, filters that stop nothing new to or from the device leave its way in.
  const onlyFilters = plan.concerned.every(
    ({ step, before, after }) =>
      step.traits.housekeeping || [...before, ...after].every(({ kind }) => FILTERS.includes(kind)),
  );
  if (fate === 'unseen')
    return {
      risks: [],
      isKept: onlyFilters && flows.unproved.length === 0 && !flows.touchesManagement,
    };
  // Only filters are followed on the way to a tunnel's far end.
  const isWhole = !plan.facts.tunnel || (onlyFilters && flows.unproved.length === 0);
  if (fate === 'kept') return { risks: [], isKept: isWhole && !isProtected && (await survivesEachStep(plan)) };
  if (fate === 'at risk') return { risks: risk('lock_out', "may cut Gatewarden's own access"), isKept: false };
  const way = `from ${now.management?.sources.join(' or ')} to port ${now.management?.port}`;
  const denial = `it would lock Gatewarden out of ${controller} (${way}), and no timed revert would catch that`;
  return {
    risks: risk('lock_out', "cuts Gatewarden's own access"),
    isKept: false,
    denial: isProtected ? undefined : denial,
  };
}

export async function judgeAccess(
  plan: FlowCase,
  controller: string,
  isProtected: boolean,
  flows: FlowVerdict,
): Promise<Access> {
  const access = await judgeLastStretch(plan, controller, isProtected, flows);
  if (flows.tunnelCut === undefined) return access;
  return { ...access, risks: [...access.risks, ...cutsTunnel(flows.tunnelCut, plan.facts.tunnel?.isKnown)] };
}
