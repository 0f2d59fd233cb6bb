// Judges one device's share of a plan by what it does to packets.
import { ruleKey } from '../../analysis/engine/matcher.ts';
import type { Circumstances, FlowFinding } from '../../analysis/impact/findings.ts';
import { assessImpact, type Impact } from '../../analysis/impact/impact.ts';
import { parseCidr } from '../../model/addresses.ts';
import { type Meaning, ofKind } from '../../model/meanings.ts';
import type { Invariant } from '../../model/packet-invariants.ts';
import type { PacketModel, PacketSnapshot } from '../../model/packets.ts';
import type { Case } from './case.ts';
import type { Edit } from './edits.ts';
import { letsThrough } from './ledger.ts';
import { leavingPeers } from './peers.ts';
import { namesWithHistory } from './renames.ts';
import { scheduleOf } from './schedules.ts';
import { type Omissions, without } from './views.ts';

export interface FlowCase extends Case {
  snapshot: PacketSnapshot;
  model: PacketModel;
  /** The steps that could change what passes. */
  concerned: Edit[];
  invariants: readonly Invariant[];
  /** The rules, by `ruleKey`, that other changes made and that are to expire. */
  expiring: readonly string[];
}

export interface FlowVerdict extends Omit<Impact, 'opensFor'> {
  /** It also activates what others saved, and that opens or closes something. */
  activatesOthers: boolean;
}

/** Their meaning says more than their flows: the model knows neither domains nor where a MAC will turn up. */
const SPEAK_FOR_THEMSELVES: readonly Meaning['kind'][] = ['domain_block', 'client_block', 'speed_limit'];
const FILTERING: readonly Meaning['kind'][] = ['rule', 'forward', 'member', 'filtering'];
const LOOSENINGS: readonly FlowFinding['kind'][] = ['opened', 'exposed', 'lifted', 'latent', 'diverted', 'rerouted'];

export function isExplained({ before, after }: Edit): boolean {
  const all = [...before, ...after].filter(({ kind }) => kind !== 'definition');
  return all.length > 0 && all.every(({ kind }) => SPEAK_FOR_THEMSELVES.includes(kind));
}

export function isFiltering({ before, after }: Edit): boolean {
  return [...before, ...after].some(({ kind }) => FILTERING.includes(kind));
}

function isPort(meaning: Meaning): boolean {
  return meaning.kind === 'member' && !parseCidr(meaning.value);
}

/**
 * What it opens needs no leave: it only lifts the caller's own blocks, and each change since was also judged as if they
 * were gone. A port of a group cannot be left out like that, so it goes by what adding it closed.
 */
function isExcused(edit: Edit, { ownership }: Case): boolean {
  const onlyBlocks = edit.added.every((meaning) => meaning.kind === 'rule' && meaning.action === 'block');
  return ownership.takesBack(edit) && onlyBlocks && !edit.removed.some(isPort);
}

/** What can go without a person: whatever any caller added alone, but for whole networks, and what is to expire. */
function provisional({ ownership, expiring }: FlowCase): Omissions {
  const rows = ownership.ledger.flatMap(({ added }) =>
    added.some(({ meaning }) => meaning.kind === 'network') ? [] : added,
  );
  const rules = rows.filter(({ meaning }) => meaning.kind === 'rule' || SPEAK_FOR_THEMSELVES.includes(meaning.kind));
  const members = ofKind(
    rows.map(({ meaning }) => meaning),
    'member',
  ).filter((member) => !isPort(member));
  return { rules: new Set([...rules.map(ruleKey), ...expiring]), members: members.map(({ value }) => value) };
}

function circumstancesOf(plan: FlowCase): Circumstances {
  const { facts, ownership, edits, concerned } = plan;
  const added = edits.flatMap((edit) => edit.added);
  const removed = edits.flatMap((edit) => edit.removed);
  const [schedules = [], former = []] = [added, removed].map((meanings) => [
    ...new Set(ofKind(meanings, 'rule').map((rule) => scheduleOf(rule, plan))),
  ]);
  const isRetimed = schedules.length > 0 && former.length > 0 && schedules.join() !== former.join();
  const isMove = ({ step }: Edit): boolean => step.operation.op === 'move';
  const returns = (edit: Edit): boolean =>
    isMove(edit)
      ? ownership.undoesOwn
      : edit.added.every((meaning) => ownership.returnOf(edit, meaning)) &&
        (edit.removed.length === 0 || ownership.takesBack(edit));
  const restores =
    concerned.every(returns) &&
    concerned.some((edit) => isMove(edit) || edit.added.length > 0 || edit.removed.some(isPort));
  const networks = edits.filter((edit) => edit.removed.some(({ kind }) => kind === 'network'));
  return {
    names: namesWithHistory(plan),
    resolvers: facts.all('network').flatMap(({ subnet, address, id, dns }) => {
      const where = subnet ?? address ?? facts.network(id ?? '')?.addresses[0];
      return where && dns ? { subnet: where, servers: dns } : [];
    }),
    vital: facts.vitalAddresses(),
    tunnel: facts.tunnel && (facts.tunnel.isKnown ? 'known' : 'anywhere'),
    restorable: restores ? ownership.entries.flatMap(({ closed = [] }) => closed) : undefined,
    ownBlocks: new Set(ownership.entries.flatMap((entry) => entry.added.map(ruleKey))),
    isReversible: concerned.some((edit) => isMove(edit) || edit.removed.length > 0 || edit.added.some(isPort)),
    ownsNetworks: networks.length > 0 && networks.every((edit) => ownership.takesBack(edit)),
    schedule: isRetimed ? 'at some times' : schedules.length === 1 ? schedules[0] : undefined,
    peers: [
      ...ofKind(added, 'vpn_peer').map(({ label = '', addresses }) => ({ name: label, addresses })),
      ...leavingPeers(edits).map((addresses) => ({ addresses })),
    ],
  };
}

function isLoosening({ kind }: FlowFinding): boolean {
  return LOOSENINGS.includes(kind);
}

export async function judgeFlows(plan: FlowCase): Promise<FlowVerdict & Pick<Impact, 'opensFor'>> {
  const { snapshot, edits, concerned, invariants, model } = plan;
  const circumstances = circumstancesOf(plan);
  const explained = { rules: new Set(edits.filter(isExplained).map(ruleKey)) };
  const [now, after] = [without(snapshot.now, explained), without(model, explained)];
  const isWhole = now === snapshot.now && after === model;
  const seen = await assessImpact(now, after, isWhole ? invariants : [], circumstances);
  const bound = isWhole || invariants.length === 0 ? seen : await assessImpact(snapshot.now, model, invariants);
  const unapplied = snapshot.unapplied?.(edits.map(({ step }) => step));
  const ofOthers =
    unapplied && (await assessImpact(now, without(unapplied, explained), [], { names: circumstances.names }));

  const judged = concerned.filter((edit) => !isExplained(edit));
  const excused = judged.filter((edit) => isExcused(edit, plan));
  const rest = judged.filter((edit) => !excused.includes(edit));
  const base =
    excused.length > 0 && rest.length > 0 ? without(snapshot.after(excused.map(({ step }) => step)), explained) : now;
  const findings = seen.findings.filter((finding) => excused.length === 0 || !isLoosening(finding));
  if (excused.length > 0) findings.push(...(ofOthers?.findings.filter(isLoosening) ?? []));
  if (base !== now) findings.push(...(await assessImpact(base, after, [], circumstances)).findings.filter(isLoosening));

  // Behind a provisional block, an allow opens nothing and another block closes nothing, until that one goes.
  const omitted = provisional(plan);
  const rewritten = new Set(rest.filter(({ added }) => added.length > 0).map(ruleKey));
  const bare = without(base, omitted);
  const isChanging = rest.some((edit) => isFiltering(edit) || edit.added.some(letsThrough));
  const lasting =
    bare !== base && isChanging
      ? await assessImpact(
          bare,
          without(after, { ...omitted, rules: new Set([...omitted.rules].filter((key) => !rewritten.has(key))) }),
          [],
          circumstances,
        )
      : undefined;
  const later = (lasting?.findings ?? []).filter(({ kind }) => !findings.some((one) => one.kind === kind));
  // An approval covers these too, so they are told even where the change opens something at once.
  const hidden = (lasting?.findings.some(isLoosening) ? lasting.opens : []).filter(
    (line) => !seen.opens.includes(line),
  );
  return {
    ...seen,
    findings: [...findings, ...later],
    opens: [...seen.opens, ...hidden.map((line) => `${line} once a temporary or unapproved rule is gone`)],
    unproved: [...new Set([...seen.unproved, ...(base.unproved ?? [])])],
    invariants: bound.invariants,
    cutHosts: [...new Set([...seen.cutHosts, ...(lasting?.cutHosts ?? [])])],
    tunnelCut: seen.tunnelCut ?? lasting?.tunnelCut,
    webLoss: Math.max(seen.webLoss, lasting?.webLoss ?? 0),
    digest: (lasting ?? seen).digest,
    closed: (lasting ?? seen).closed,
    activatesOthers: ofOthers !== undefined && ofOthers.lines.length > 0,
  };
}
