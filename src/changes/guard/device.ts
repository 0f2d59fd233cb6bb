// One device's share of a plan: reads what judging it takes, then judges it.
import { invariantsFor } from '../../config/invariants.ts';
import type { PacketReadings } from '../../fleet/packet-readings.ts';
import { type Controller, siteOf } from '../../model/controller.ts';
import { asGatewayError } from '../../model/errors.ts';
import { type Meaning, type Meanings, ofKind, type Topic } from '../../model/meanings.ts';
import type { PacketSnapshot } from '../../model/packets.ts';
import type { Risk } from '../../model/risks.ts';
import type { Engine } from '../engine.ts';
import type { Plan, PlannedStep } from '../plan.ts';
import { type Case, risk } from './case.ts';
import { type Edit, editsOf, identityOf } from './edits.ts';
import { type Expiries, expiriesOn } from './expiries.ts';
import { Facts, readFacts } from './facts.ts';
import { type FlowCase, type FlowVerdict, isExplained, isFiltering, judgeFlows } from './flows.ts';
import { dependentsOf } from './hosts.ts';
import { type Breach, breachOf } from './invariants.ts';
import { ledgerFor } from './ledger-store.ts';
import type { Footprint } from './ledger.ts';
import { type Access, judgeAccess } from './management.ts';
import { newNetworks } from './networks.ts';
import { Ownership } from './ownership.ts';
import { judgeQuota } from './quota.ts';
import { relabelled, renamesIn } from './renames.ts';
import { stepRisks } from './step-risks.ts';
import { FLOW_REASONS, judgeEdit } from './table.ts';
import { tunnelOf } from './tunnel.ts';
import { harmsIn, wordsFor } from './wording.ts';

export interface DeviceCase extends Case {
  controller: Controller;
  meanings: Meanings;
  concerned: Edit[];
  expiries: Expiries;
  snapshot?: PacketSnapshot;
  /** It may activate others' edits, and cannot see them. */
  isBlind: boolean;
  /** Why the device's packets, or its surroundings, could not be read. */
  unread: { packets?: string; facts?: string };
}

export interface DeviceVerdict {
  /** By the step's place in the plan. */
  steps: Map<number, Pick<PlannedStep, 'risks' | 'takesBack'>>;
  phrases: string[];
  /** The gravest first. */
  impact: string[];
  details: string[];
  /** All that an approval of it covers, besides its steps and their reasons. */
  effect: unknown[];
  footprint: Footprint;
  denial?: string;
}

const TOPICS: Partial<Record<Meaning['kind'], Topic[]>> = {
  dns_record: ['names', 'hosts'],
  dns_alias: ['names', 'hosts'],
  reservation: ['names', 'hosts'],
  domain_block: ['names'],
  client_block: ['hosts'],
  speed_limit: ['hosts', 'limits'],
  network: ['hosts'],
  wifi: ['hosts'],
};
/** These are judged with the packet model, although they do not change it. */
const NEED_PACKETS: readonly Meaning['kind'][] = ['reservation', 'vpn_peer'];

function topicsOf(meaning: Meaning): Topic[] {
  if (meaning.kind === 'definition' && meaning.rates) return TOPICS.speed_limit ?? [];
  return meaning.kind === 'action' && meaning.hosts ? ['hosts'] : (TOPICS[meaning.kind] ?? []);
}

/** The devices of its site, and those that share a tag with it: other gear, as far as the configuration tells. */
function siblingHosts({ fleet }: Engine, controller: Controller): string[] {
  const site = fleet.controllers.filter(
    (other) => siteOf(other) === siteOf(controller) || other.tags.some((tag) => controller.tags.includes(tag)),
  );
  return site.flatMap(({ vendor, settings }) => vendor.endpoints(settings).map(({ host }) => host));
}

async function attempt<Result>(work: Promise<Result> | undefined): Promise<{ result?: Result; failure?: string }> {
  try {
    return { result: await work };
  } catch (thrown) {
    const error = asGatewayError(thrown);
    // A device that is away gets no change anyway, and nobody should be asked to approve one blindly.
    if (['unreachable', 'timeout', 'untrusted_device', 'rate_limited'].includes(error.code)) throw error;
    return { failure: error.message };
  }
}

/** `routed` is shared by the plan's devices. */
export async function readCase(
  engine: Engine,
  plan: Plan,
  controller: Controller,
  readings: PacketReadings,
  routed: Set<number>,
): Promise<DeviceCase> {
  const { fleet } = engine;
  const [meanings, source] = await fleet.read(controller, (driver) =>
    Promise.all([driver.meanings(), driver.packets()]),
  );
  const edits = editsOf(
    [...plan.steps.entries()].filter(([, step]) => step.controller === controller.name),
    meanings,
  );
  const concerned = edits.filter(({ step }) => source.concerns(step));
  const changed = edits.flatMap(({ added, removed }) => [...added, ...removed]);
  const needsHosts = concerned.length > 0 || edits.some((edit) => relabelled(edit).length > 0);
  const topics = new Set([...changed.flatMap(topicsOf), ...(needsHosts ? (['hosts'] as const) : [])]);
  const needsPackets = concerned.length > 0 || changed.some(({ kind }) => NEED_PACKETS.includes(kind));
  const [packets, reading, ledger, expiries] = await Promise.all([
    attempt(needsPackets ? readings.of(controller) : undefined),
    attempt(
      topics.size > 0
        ? fleet.read(controller, (driver, call) => readFacts(driver, topics, call), { memory: readings.memory })
        : undefined,
    ),
    ledgerFor(engine, plan, controller.name, meanings),
    expiriesOn(engine, plan, controller.name, meanings),
  ]);
  const snapshot = packets.result;
  const facts = new Facts(
    reading.result,
    snapshot?.now,
    siblingHosts(engine, controller),
    tunnelOf(controller, fleet.controllers),
  );
  return {
    controller,
    meanings,
    edits,
    concerned,
    facts,
    expiries,
    snapshot,
    isBlind: source.stagesEdits === true && (snapshot?.now.unproved ?? ['unread']).length > 0,
    model: snapshot?.after(edits.map(({ step }) => step)),
    ownership: new Ownership(ledger, edits, plan),
    fresh: newNetworks(edits, facts, snapshot?.now, routed),
    unread: { packets: packets.failure, facts: reading.failure },
  };
}

interface Packets {
  flows?: FlowVerdict;
  access?: Access;
  /** The reservations of the addresses for which it opens something. */
  holders: string[];
  failure?: string;
}

async function judgePackets(engine: Engine, plan: Plan, device: DeviceCase): Promise<Packets> {
  const { controller, snapshot, model, concerned, edits, facts, expiries, unread } = device;
  const addsPeer = edits.some(({ added }) => ofKind(added, 'vpn_peer').length > 0);
  if (concerned.length === 0 && !addsPeer) return { holders: [] };
  if (!snapshot || !model) return { holders: [], failure: unread.packets };
  const invariants = invariantsFor(engine.config().invariants, controller);
  const flowCase: FlowCase = { ...device, snapshot, model, invariants, expiring: expiries.rules };
  try {
    const flows = await judgeFlows(flowCase);
    const access = await judgeAccess(flowCase, controller.name, plan.timers.includes(controller.name), flows);
    // Its own count too, since another change may make them first.
    const reserved = [...facts.all('reservation'), ...edits.flatMap(({ added }) => ofKind(added, 'reservation'))];
    const holders = new Set(reserved.filter(({ ip }) => flows.opensFor(ip)).map(({ ip, mac }) => `${ip} ${mac}`));
    return { flows, access, holders: [...holders].sort() };
  } catch (error) {
    return { holders: [], failure: asGatewayError(error).message };
  }
}

function footprintOf(device: DeviceCase, flows: FlowVerdict | undefined): Footprint {
  const reserved = device.edits.flatMap(({ added }) => ofKind(added, 'reservation'));
  return {
    cutHosts: flows?.cutHosts,
    webLoss: flows?.webLoss,
    closed: flows?.closed,
    dependents: reserved.flatMap(({ ip }) => dependentsOf(ip, device).map(({ key }) => key)),
    renames: renamesIn(device),
    reorders: device.concerned.some(({ step }) => step.operation.op === 'move'),
    isFinal: device.edits.some(device.expiries.touches),
  };
}

function breachesOf(engine: Engine, { controller }: DeviceCase, { flows, failure }: Packets): Breach[] {
  const unproved = (failure ? invariantsFor(engine.config().invariants, controller) : []).map((invariant) => ({
    invariant,
    status: 'unproved' as const,
    evidence: ['its flows were not analysed'],
  }));
  return [...(flows?.invariants ?? []), ...unproved].map((status) => breachOf(status, `on ${controller.name}`));
}

export async function judgeDevice(
  engine: Engine,
  plan: Plan,
  device: DeviceCase,
  siteBreaches: readonly Breach[],
): Promise<DeviceVerdict> {
  const { controller, edits, concerned, ownership, expiries, meanings, unread } = device;
  const packets = await judgePackets(engine, plan, device);
  const { flows, access, failure } = packets;
  const footprint = footprintOf(device, flows);
  const breaches = [...siteBreaches, ...breachesOf(engine, device, packets)];
  const quota = await judgeQuota(device, footprint, ({ resource, id, meaning }) =>
    engine.fleet.read(controller, async (driver, call) => {
      const row = await (await driver.writer()).fetch(resource, id, call);
      const now = row ? meanings.ofRow(resource, row.fields, id) : [];
      return now.some((other) => !other.off && identityOf(other) === identityOf(meaning));
    }),
  );

  const doubts = [
    ...(failure ? [`not analysed: ${failure}`] : []),
    ...(flows?.unproved ?? []).map((why) => `not proved: ${why}`),
  ];
  const ofFlows: Risk[] = [
    ...(access?.risks ?? []),
    ...(flows?.findings ?? []).map(({ kind, detail }) => ({ reason: FLOW_REASONS[kind], detail })),
    ...breaches.map((breach) => breach.risk),
  ];
  // Flows are judged for the plan as a whole, so each step that could have caused an effect carries it.
  const filtering = concerned.filter((edit) => !isExplained(edit) && !edit.step.traits.housekeeping);
  const carriers = filtering.length > 0 ? filtering : concerned.length > 0 ? concerned : edits;
  const isProtected = plan.timers.includes(controller.name);

  const judgeStep = (edit: Edit): Pick<PlannedStep, 'risks' | 'takesBack'> => {
    const step = edit.step as PlannedStep;
    const isOwn = ownership.takesBack(edit) && edit.added.length === 0;
    const hangsOnFlows =
      filtering.includes(edit) && !isOwn && (isFiltering(edit) || edit.added.some(({ kind }) => kind === 'network'));
    const needsFacts =
      concerned.includes(edit) || [...edit.added, ...edit.removed].some((one) => topicsOf(one).length > 0);
    const isUnseenMove = step.operation.op === 'move' && !concerned.includes(edit);
    const keepsAccess = isProtected || (access?.isKept === true && concerned.includes(edit)) || isOwn;
    const risks = [
      ...judgeEdit(edit, device),
      ...(carriers.includes(edit) ? ofFlows : []),
      ...(edit.added.length > 0 || carriers.includes(edit) ? quota : []),
      ...((hangsOnFlows || (device.isBlind && concerned.includes(edit))) && doubts[0]
        ? risk('unreviewed', doubts[0])
        : []),
      ...(needsFacts && unread.facts && !isOwn ? risk('unreviewed', `not analysed: ${unread.facts}`) : []),
      ...(isUnseenMove ? risk('unreviewed', `Gatewarden cannot tell what the order of ${edit.resource} affects`) : []),
      ...expiries.risksOf(edit),
      ...stepRisks(plan, step, { isOwn, keepsAccess }),
    ];
    return {
      risks: [...new Map(risks.map((one) => [`${one.reason} ${one.detail}`, one])).values()],
      takesBack: ownership.reversed(edit),
    };
  };

  const steps = new Map(edits.map((edit) => [edit.index, judgeStep(edit)]));
  const { phrases, sentences } = wordsFor(device, flows?.opens[0] ?? flows?.closes[0]);
  const told = [...(flows?.opens ?? []), ...sentences, ...(flows?.closes ?? [])];
  const unseen = (flows?.findings ?? []).filter(
    ({ kind }) => kind === 'rerouted' || kind === 'latent' || (told.length === 0 && kind !== 'lifted'),
  );
  const harms = harmsIn(
    [...steps.values()].flatMap(({ risks }) => risks),
    [...told, ...unseen.map(({ detail }) => detail)],
    edits,
  );
  const isQuiet = flows !== undefined && told.length + unseen.length + doubts.length + harms.length === 0;
  const unsure = filtering.length > 0 ? doubts : [];
  return {
    steps,
    phrases,
    impact: [
      ...breaches.map(({ line }) => line),
      ...(access?.risks ?? []).map(({ detail }) => `It ${detail}`),
      ...(flows?.activatesOthers ? ['It also activates edits that someone saved on the device and did not apply'] : []),
      ...harms,
      ...unseen.map(({ detail }) => detail),
      ...told,
      ...unsure.slice(0, 1),
      ...(isQuiet ? ['Nothing opens or closes'] : []),
      ...(told.length === 0 ? (flows?.idle.slice(0, 1) ?? []) : []),
    ],
    details: [
      ...breaches.map(({ line }) => line),
      ...doubts,
      ...(flows && flows.lines.length + doubts.length + sentences.length === 0
        ? ['opens and closes nothing']
        : (flows?.lines ?? [])),
    ],
    effect: [flows?.digest, packets.holders, doubts],
    footprint,
    denial: breaches.find(({ denial }) => denial)?.denial ?? access?.denial,
  };
}
