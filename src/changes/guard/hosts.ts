// Single clients: their addresses and blocks. Hosts that others depend on stay as they are.
import { rulesSinglingOut } from '../../analysis/dependents.ts';
import { blocks, nameRule, ruleKey } from '../../analysis/engine/matcher.ts';
import { type MeaningOf, ofKind, type VitalHost } from '../../model/meanings.ts';
import type { Risk } from '../../model/risks.ts';
import { isGuest } from '../../model/untrusted.ts';
import { type Case, type Judge, risk } from './case.ts';
import type { Edit } from './edits.ts';
import type { Facts } from './facts.ts';
import { cutsTunnel } from './tunnel.ts';

type Reservation = MeaningOf<'reservation'>;

/** A rule, forward or name that counts on an address being one certain host's. */
interface Dependent {
  /** Its label, if it has one, since a row that is put back gets another id. */
  key: string;
  what: string;
  kind: 'block' | 'allow' | 'pointer';
}

const ROLES: Record<VitalHost['role'], string> = {
  gatewarden: "Gatewarden's own host",
  gear: 'network gear',
  dns: 'a DNS server',
  log: 'a log server',
  time: 'a time server',
  tunnel: 'the far end of a tunnel',
};

export function cutsVitalHost(host: string, facts: Facts): Risk[] {
  const role = facts.vitalAs(host)?.role;
  if (facts.tunnel && role === 'gatewarden') return cutsTunnel(`it runs through ${facts.nameOf(host)}`);
  if (!role) {
    const network = facts.networkHolding(facts.client(host)?.ips[0] ?? host);
    const mayCarry = facts.tunnel?.isKnown === false && !(network && isGuest(network));
    return mayCarry ? cutsTunnel(`it may be ${facts.nameOf(host)}`, false) : [];
  }
  const detail = `${facts.nameOf(host)} is ${ROLES[role]}`;
  return risk(role === 'log' || role === 'time' ? 'trust' : 'outage', detail);
}

/** Those that the plan itself writes, or that its caller could take back, do not count. */
export function dependentsOf(ip: string, { model, facts, ownership, edits }: Case): Dependent[] {
  const own = new Set([...edits, ...ownership.entries.flatMap(({ added }) => added)].map(ruleKey));
  const others = (model ? rulesSinglingOut(model, ip) : []).filter((rule) => !own.has(ruleKey(rule)));
  const rules = others.map((rule): Dependent => {
    const kind = blocks(rule) ? 'block' : rule.action.kind === 'accept' ? 'allow' : 'pointer';
    return { key: (kind === 'pointer' && rule.description) || ruleKey(rule), what: nameRule(rule), kind };
  });
  const names = facts.reading.rows.flatMap((row): Dependent[] =>
    row.meaning.kind === 'dns_record' && row.meaning.value === ip && !row.meaning.off && !own.has(ruleKey(row))
      ? [{ key: row.meaning.name, what: `the name ${row.meaning.name}`, kind: 'pointer' }]
      : [],
  );
  const dormant = ownership.dormant().flatMap((meaning): Dependent[] => {
    const named = meaning.kind === 'rule' ? meaning.names : meaning.kind === 'forward' ? [meaning.to] : [];
    const what = `the removed ${meaning.kind} ${JSON.stringify(meaning.label ?? '')}, which can be put back,`;
    return named.includes(ip) ? [{ key: meaning.label ?? what, what, kind: 'pointer' }] : [];
  });
  return [...rules, ...names, ...dormant];
}

function leaving(dependents: readonly Dependent[], who: string, ip: string): Risk[] {
  return dependents
    .slice(0, 3)
    .flatMap(({ kind, what }) =>
      risk(kind === 'block' ? 'lifts_block' : 'redirects', `${what} counts on ${who} having ${ip}`),
    );
}

function without(dependents: readonly Dependent[], keys: readonly string[]): Dependent[] {
  return dependents.filter(({ key }) => !keys.includes(key));
}

export function takenAddress({ mac, ip }: Reservation, { facts, ownership, edits }: Case): Risk[] {
  if (facts.isOwnAddress(ip)) return risk('redirects', `${ip} is the device's own address`);
  const released = edits
    .filter((edit) => ownership.takesBack(edit))
    .flatMap(({ removed }) => ofKind(removed, 'reservation'));
  const holders = [...facts.all('reservation'), ...ofKind(ownership.dormant(), 'reservation')]
    .filter((other) => other.ip === ip)
    .map((other) => other.mac);
  const holder = [...holders, facts.client(ip)?.mac].find(
    (other) => other && other !== mac && !released.some((one) => one.mac === other && one.ip === ip),
  );
  if (holder) return risk('redirects', `${ip} belongs to ${facts.nameOf(holder)}`);
  const role = facts.client(ip)?.mac === mac ? undefined : facts.vitalAs(ip)?.role;
  return role ? risk('redirects', `${ip} is the address of ${ROLES[role]}`) : [];
}

export const addsReservation: Judge<Reservation> = (reservation, edit, plan) => {
  const { mac, ip } = reservation;
  const { facts } = plan;
  const held = facts.client(mac)?.ips ?? [];
  const taken = takenAddress(reservation, plan);
  if (taken.length > 0 || held.includes(ip)) return taken;
  if (!plan.model) return risk('unreviewed', `it is not known what depends on ${ip}`);
  const network = facts.networkHolding(ip);
  const old = held.find((address) => network && facts.networkHolding(address) === network) ?? held[0];
  const [before, after] = [old ? dependentsOf(old, plan) : [], dependentsOf(ip, plan)];
  const keys = (dependents: readonly Dependent[]): string[] => dependents.map(({ key }) => key);
  const gained = without(after, keys(before)).slice(0, 3);
  return [
    ...cutsVitalHost(mac, facts),
    // The reservation that the step itself replaces is judged as a removal.
    ...(ofKind(edit.removed, 'reservation').some((one) => one.ip === old)
      ? []
      : leaving(without(before, keys(after)), facts.nameOf(mac), old ?? '')),
    ...gained.flatMap(({ what }) =>
      risk('redirects', `${what} counts on ${ip}, and would hold for ${facts.nameOf(mac)}`),
    ),
  ];
};

/** Also for one of the caller's own, on which others may have come to depend. */
export function removesReservation(reservation: Reservation, edit: Edit, plan: Case): Risk[] {
  const { mac, ip } = reservation;
  if (ofKind(edit.added, 'reservation').some((other) => other.mac === mac && other.ip === ip)) return [];
  if (!plan.model) return risk('unreviewed', `it is not known what depends on ${ip}`);
  const maker = plan.ownership.makerOf(edit, reservation);
  const dependents = without(dependentsOf(ip, plan), maker?.dependents ?? []);
  return [...(maker ? [] : cutsVitalHost(ip, plan.facts)), ...leaving(dependents, plan.facts.nameOf(mac), ip)];
}
