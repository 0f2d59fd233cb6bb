import { layoutOf } from '../../../analysis/engine/layout.ts';
import { addressRanges } from '../../../analysis/sets/addresses.ts';
import { overlaps } from '../../../analysis/sets/ranges.ts';
import type { Call } from '../../../model/call.ts';
import type { Step } from '../../../model/operations.ts';
import type { ManagementPath, PacketModel, PacketSnapshot, PacketSource, Stage } from '../../../model/packets.ts';
import { connectionEnds } from '../../shared/connection-ends.ts';
import { hostOf } from '../../shared/packet-rules.ts';
import { contains } from '../addresses.ts';
import { Gaps } from '../api.ts';
import { LOADS_RULES } from '../catalogue/subsystems.ts';
import type { Device } from '../device.ts';
import { itemsOf, textOf } from '../wire.ts';
import { type Context, contextOf } from './context.ts';
import { FilterRuleset } from './filter-ruleset.ts';
import { filterChains } from './filter.ts';
import { Matchers } from './matchers.ts';
import { NatRuleset } from './nat-ruleset.ts';
import type { Entry, Ruleset } from './pf-rule.ts';
import { type Loaded, parseLoaded } from './pfctl.ts';
import { concerns, fateOfTables, readingAfter } from './planned.ts';
import { readFirewall, readForPlan, type Reading, touches } from './reading.ts';
import { standbyEffects } from './standby.ts';
import { natChains } from './translation.ts';

const MOST_STATES = 1000;
const IDS_NAMED = 3;
/** pf passes what no rule matches; the default deny is one of the rules. */
const STAGES: Stage[] = [
  { name: 'destination NAT', hook: 'arrival', chain: 'rdr', otherwise: 'accept', translates: true },
  { name: 'one-to-one NAT', hook: 'arrival', chain: 'binat', otherwise: 'accept', translates: true },
  { name: 'filter in', hook: 'arrival', chain: 'in', otherwise: 'accept' },
  { name: 'source NAT', hook: 'departure', chain: 'nat', otherwise: 'accept', translates: true },
  { name: 'filter out', hook: 'departure', chain: 'out', otherwise: 'accept' },
];

function whyUnproved({ pfctl, isFiltering }: Reading, { filter, unreadable }: Loaded): string[] {
  if (!pfctl || isFiltering === undefined)
    return ['the rules that pf has loaded cannot be read (needs the privilege page-diagnostics-pf-info)'];
  if (!isFiltering) return ['pf sees no packets, so the filter and NAT seem to be switched off'];
  if (unreadable.length > 0) return [`pf has loaded a rule that is not understood: ${unreadable[0]}`];
  return filter.length === 0 ? ['pf shows no rules'] : [];
}

function buildModel(ruleset: Ruleset, context: Context): PacketModel {
  const { reading, topology, aliases } = context;
  const matchers = new Matchers(context);
  const testsTags = Object.values(ruleset).some((entries) => entries.some(({ rule }) => rule.tagged !== ''));
  return {
    forwards: true,
    interfaces: topology.interfaces,
    routes: topology.routes(),
    unreadRoutes: reading.routes && reading.policies ? undefined : 'routes or IPsec policies could not be read',
    chains: { ...filterChains(ruleset.filter, testsTags, matchers), ...natChains(ruleset, testsTags, matchers) },
    groups: aliases.groups,
    aliases: () => aliases.all(),
    stages: STAGES,
    notes: reading.gaps,
    preventsIntrusions: reading.preventsIntrusions,
  };
}

function unappliedNote(unapplied: ReadonlySet<string>): string[] {
  const ids = [...unapplied].slice(0, IDS_NAMED).join(', ') + (unapplied.size > IDS_NAMED ? ' and more' : '');
  return ids ? [`Edits of rule ${ids} are saved but not applied. This is what the loaded rules do.`] : [];
}

function testsSourceOnWayOut({ rule, owner }: Entry): boolean {
  return rule.direction !== 'in' && !owner.builtIn && (rule.from !== 'any' || rule.fromPort + rule.tagged !== '');
}

function isTunnelled(model: PacketModel, { sources }: ManagementPath): boolean {
  const ours = addressRanges(sources);
  return layoutOf(model).links.some(({ kind, behind }) => kind === 'vpn' && overlaps(behind, ours));
}

function whyUnforeseen(
  reading: Reading,
  steps: readonly Step[],
  hasUnapplied: boolean,
  management?: ManagementPath,
): string[] {
  const uplinks = reading.tables['interfaces.interface'].filter(({ upstream }) => upstream);
  const isBesideGateway = management?.sources.some((source) =>
    uplinks.some(({ addresses }) => itemsOf(addresses).some((subnet) => contains(subnet, source))),
  );
  const concerned = steps.filter(concerns);
  const skipsReload = concerned.length > 0 && concerned.every((step) => touches([step], 'interfaces.vip'));
  return [
    reading.fixedRules.length === 0 && 'the automatic and legacy rules are not listed',
    hasUnapplied && skipsReload && 'edits of rules are saved but not applied, and this change leaves them so',
    isBesideGateway &&
      touches(steps, 'firewall.filter') &&
      "Gatewarden is in an uplink's subnet, where a rule may send the replies to it to the gateway",
  ].filter((reason) => typeof reason === 'string');
}

/** Now, pf does what it has loaded. A plan reloads it, and so also applies what others have saved. */
export function snapshotOf(reading: Reading, path?: ManagementPath): PacketSnapshot {
  const loaded = parseLoaded(reading.pfctl?.filter ?? [], reading.pfctl?.nat ?? []);
  const context = contextOf(reading, 'kept');
  const [filter, nat] = [new FilterRuleset(loaded.filter, context), new NatRuleset(loaded, context)];
  const unproved = whyUnproved(reading, loaded);
  const unapplied = new Set(nat.unapplied);
  const now = buildModel({ filter: filter.loaded(unapplied), ...nat.loaded() }, context);
  const management = path && { ...path, tunnelled: isTunnelled(now, path) };
  const notes = [...reading.gaps, ...(unproved.length > 0 ? [] : unappliedNote(unapplied))];
  const reloaded = (planned: ReturnType<typeof readingAfter>): [PacketModel, Context] => {
    const later = contextOf(planned.reading, planned.tables);
    const rules = filter.reloaded(later);
    return [buildModel({ filter: rules, ...nat.reloaded(later, rules.some(testsSourceOnWayOut)) }, later), later];
  };
  return {
    now: Object.assign(now, { management, unproved, notes }),
    after(steps) {
      const planned = readingAfter(reading, steps, filter.positions());
      const [model] = reloaded(planned);
      const unforeseen = whyUnforeseen(reading, steps, unapplied.size > 0, management);
      const effects = standbyEffects(now, model);
      return { ...model, management, effects, unproved: [...unproved, ...unforeseen, ...planned.unproved] };
    },
    unapplied(steps) {
      const [model, { aliases }] = reloaded({
        ...readingAfter(reading, [], filter.positions()),
        tables: fateOfTables(steps),
      });
      return unapplied.size + aliases.unapplied.size > 0 ? { ...model, management } : undefined;
    },
  };
}

/** Unless we are on one of its own networks, NAT may lie between us, and only the state table tells our address. */
async function managementPath(device: Device, { tables }: Reading, call: Call): Promise<ManagementPath | undefined> {
  const { source, destination, port } = await connectionEnds(device.settings.url, device.settings.route);
  const subnets = tables['interfaces.interface'].flatMap(({ addresses }) => itemsOf(addresses));
  const own = subnets.map(hostOf);
  const dialled = own.includes(destination) ? [destination] : own;
  if (source && own.includes(destination) && subnets.some((subnet) => contains(subnet, source)))
    return { sources: [source], destinations: dialled, port };
  const filter = { rowCount: MOST_STATES, searchPhrase: own.includes(destination) ? destination : String(port) };
  const states =
    (await new Gaps().allow('states', device.api.search('diagnostics/firewall/query_states', call, filter))) ?? [];
  const ours = states.filter(
    (state) => state.proto === 'tcp' && Number(state.dst_port) === port && dialled.includes(textOf(state.dst_addr)),
  );
  if (ours.length === 0 || states.length >= MOST_STATES) return undefined;
  const distinct = (field: string): string[] => [...new Set(ours.map((state) => textOf(state[field])))];
  return { sources: distinct('src_addr'), destinations: distinct('dst_addr'), port };
}

export function opnsensePackets(device: Device): PacketSource {
  return {
    stagesEdits: true,
    concerns: (step) => concerns(step) || (step.traits.activates ?? []).some((name) => LOADS_RULES.test(name)),
    async read(call) {
      const reading = await readFirewall(device, call);
      const path = await managementPath(device, reading, call);
      const forPlan: PacketSnapshot['forPlan'] = async (steps, later) =>
        snapshotOf(await readForPlan(device, reading, steps, later), path);
      return { ...snapshotOf(reading, path), forPlan };
    },
  };
}
