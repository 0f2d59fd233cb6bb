// A site's objects as a file states them. An export prints these, and a file is applied against them.
import { createHash } from 'node:crypto';
import { hasCode } from '../../model/errors.ts';
import type { Party } from '../../model/flows.ts';
import type { KindName, Rule } from '../../model/site-objects.ts';
import type { RowId } from '../../model/translators.ts';
import { type Fields, REDACTED, sameValue } from '../../model/values.ts';
import { inWords } from '../../model/words.ts';
import { redactText } from '../../privacy/secret-text.ts';
import { isSame } from '../edit.ts';
import { type Kind, looseName, sameName } from '../kind.ts';
import { ownRules } from '../kinds/link.ts';
import { reachOf } from '../kinds/tunnels.ts';
import { peerAsParty } from '../kinds/vpn-server.ts';
import { type HeldOf, type Member, routerOf, withRole } from '../member.ts';
import { isKeyword, parseAddresses, partyName } from '../names/parties.ts';
import { idsOf, rowOf } from '../rows.ts';
import { keyOf, UNTAGGED } from './format.ts';

export interface Entry {
  member: Member;
  held: HeldOf<KindName>;
  /** On its device. */
  id: string;
  /** Such as `the network Lab`. */
  called: string;
  fields: Fields;
  /** What it has besides its fields. */
  other: string[];
  /** Why it is not in force, or not the same on all devices that should hold it. */
  fault?: string;
  /** Its fields would say something else than it does, so an export leaves it out. */
  isLeftOut: boolean;
  /** What has made it for itself, such as a tunnel its rules. */
  partOf?: string;
  /** Its key is made up, since it has none or shares one. */
  isRenamed?: boolean;
  /** Of one that spans devices: its entry on each. */
  parts?: Entry[];
}

/** Without its further settings, one of these would let more through, or less. */
const ALL_OR_NOTHING: readonly KindName[] = ['rule', 'forward', 'group'];

/** The devices that should hold a kind; none where the site has no such role. */
export async function holdersOf(kind: Kind, site: readonly Member[]): Promise<Member[]> {
  const routers = await withRole(site, 'router');
  if (kind.heldBy === 'router') return site.length > 1 && routers.length === 0 ? [] : [await routerOf(site)];
  return [...routers, ...site.filter((member) => !routers.includes(member))];
}

async function plainEntries(kind: Kind, member: Member): Promise<Entry[]> {
  const all = await member.all(kind.name);
  const ids = idsOf(kind, all);
  return Promise.all(
    all.map(async (held, index): Promise<Entry> => {
      const isFaithful = held.isFaithful === true;
      const row = isFaithful ? kind.show(held.value) : await rowOf(kind, held, member);
      const names = Object.keys(kind.fields).filter((name) => kind.fields[name]?.schema && (row[name] ?? '') !== '');
      const inexact = names.filter((name) => !isFaithful && held.shown && name in held.shown);
      const other = held.other?.length ? held.other : inexact.map((name) => `${name}=${JSON.stringify(row[name])}`);
      const isEssential = kind.heldBy === 'router' && inexact.length > 0;
      return {
        member,
        held,
        id: ids[index] ?? '',
        called: kind.called(held.value),
        fields: Object.fromEntries(names.filter((name) => !inexact.includes(name)).map((name) => [name, row[name]])),
        other: [...other],
        fault: [held.fault, held.lacksIpv6 && 'IPv4 only'].filter(Boolean).join('; ') || undefined,
        isLeftOut: !isFaithful && (isEssential || (other.length > 0 && ALL_OR_NOTHING.includes(kind.name))),
      };
    }),
  );
}

function leaveOut(entry: Entry, why: string): void {
  entry.isLeftOut = true;
  entry.other.push(why);
}

/** Tells which VPN server, peer or link has made a rule for itself, if one has. */
async function tunnelRules(
  member: Member,
  kindOf: (name: string) => Kind,
): Promise<(rule: Rule) => string | undefined> {
  const [servers, peers, links] = await Promise.all([
    member.all('vpn_server'),
    member.all('vpn_peer'),
    member.all('link'),
  ]);
  const reaches = await Promise.all(peers.map(({ value }) => reachOf(member, peerAsParty(value))));
  const confined = peers.filter((_peer, index) => reaches[index]);
  return (rule) => {
    const opens = ({ name }: { name: string }): boolean => sameName(rule.description, `VPN tunnel ${name}`);
    const mayConfine = rule.protocol === 'any' || rule.description.startsWith('VPN peer ');
    const owners = {
      vpn_server: servers.find(({ value }) => opens(value)),
      link: links.find(({ value }) => opens(value) || ownRules(value)(rule)),
      vpn_peer: confined.find(({ value }) => mayConfine && isSame(peerAsParty(value), rule.from)),
    };
    return Object.entries(owners).flatMap(([kind, held]) => (held ? kindOf(kind).called(held.value) : []))[0];
  };
}

/** Rules and forwards can be stated only if what they name can. */
async function nameParties(
  kind: Kind,
  entries: Entry[],
  member: Member,
  kindOf: (name: string) => Kind,
): Promise<void> {
  const groups = (await entriesOf(kindOf('group'), [member], kindOf)).filter(({ isLeftOut }) => !isLeftOut);
  const [groupNames, networks] = [new Set(groups.map(({ fields }) => fields.name)), await member.networks()];
  const shared = new Set(networks.map(({ name }) => looseName(name)));
  const twice = new Set([...groupNames].map((name) => looseName(name as string)).filter((name) => shared.has(name)));
  const ownerOf = kind.name === 'rule' ? await tunnelRules(member, kindOf) : undefined;
  for (const entry of entries) {
    const rule = entry.held.value as Rule;
    entry.partOf = ownerOf?.(rule);
    if (entry.isLeftOut) continue;
    for (const end of kind.name === 'rule' ? (['from', 'to'] as const) : (['from'] as const)) {
      const party: Party = rule[end];
      const name = partyName(party);
      if (party.kind === 'group' && !groupNames.has(name)) leaveOut(entry, `it names the group ${name}`);
      const isAmbiguous = isKeyword(name) || twice.has(looseName(name));
      if (isAmbiguous && (party.kind === 'network' || party.kind === 'group'))
        entry.fields[end] = `${party.kind}:${name}`;
    }
    if (rule.portGroup && !groupNames.has(rule.portGroup)) leaveOut(entry, `it names the group ${rule.portGroup}`);
  }
}

/** A rule without a description of its own gets one, which leads back to it. */
function describeRules(entries: Entry[]): void {
  const stated = entries.filter(isStated);
  const used = new Set(stated.map(({ fields }) => looseName((fields.description as string | undefined) ?? '')));
  const seen = new Set<string>();
  for (const entry of stated) {
    const { description, ...rest } = entry.fields as Record<string, string | undefined>;
    const described = [rest.action, rest.from, 'to', rest.to, rest.port].filter(Boolean).join(' ');
    const base =
      description
        ?.replaceAll(REDACTED, '…')
        .replaceAll(/\p{Cc}+/gu, ' ')
        .trim() || described;
    let name = base;
    for (let copy = 2; seen.has(looseName(name)) || (name !== description && used.has(looseName(name))); copy++)
      name = `${base} (${copy})`;
    seen.add(looseName(name));
    entry.isRenamed = name !== entry.id;
    entry.fields = { description: name, ...rest };
  }
}

async function adapt(kind: Kind, entries: Entry[], member: Member, site: readonly Member[]): Promise<void> {
  const uplinks = kind.name === 'port' ? (await member.networks()).filter((one) => one.kind === 'wan') : [];
  const repeating = entries.filter(({ fields }) => fields.mdns).length;
  for (const entry of entries) {
    const { fields } = entry;
    if (kind.name === 'network') entry.fields = { name: fields.name, vlan: UNTAGGED, ...fields };
    // A network repeats mDNS only with another, and OPNsense lists its LAN from the start.
    if (entry.fields.vlan === UNTAGGED && fields.mdns && repeating === 1) entry.fields.mdns = false;
    if (kind.name === 'group' && Array.isArray(fields.addresses))
      fields.addresses = (fields.addresses as string[]).flatMap(
        (one) => (one.includes(':') && parseAddresses(one)) || one,
      );
    if (kind.name === 'group' && entry.id.startsWith('gatewarden-')) entry.partOf = 'the objects that need it';
    if (kind.name === 'reservation') delete fields.network;
    if (
      kind.name === 'group' &&
      !fields.ports &&
      !(fields.addresses as string[] | undefined)?.length &&
      !entry.isLeftOut
    )
      leaveOut(entry, 'it is empty');
    if (kind.name === 'port' && site.length > 1) entry.fields = { device: member.name, ...fields };
    if (uplinks.some(({ name }) => name === fields.network)) leaveOut(entry, 'it is an uplink');
    if (kind.name === 'vpn_peer' && !Array.isArray(fields.networks)) {
      delete fields.networks;
      entry.other.push('no rules of its own keep it to some networks');
    }
  }
}

/** An object that spans devices is one entry: the first device's, with a fault where the others disagree. */
async function merged(kind: Kind, entries: readonly Entry[], site: readonly Member[]): Promise<Entry[]> {
  const roles = await Promise.all(site.map((member) => member.roles()));
  const holders = site.filter((_member, index) =>
    kind.name === 'wifi' ? roles[index]?.includes('wifi') : kind.name === 'network' && roles[index]?.length,
  );
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const common = kind.across?.(entry.held.value) ?? '';
    const isSecond = groups.get(common)?.some(({ member }) => member === entry.member);
    const key = isSecond ? `${entry.member.name} ${entry.id}` : common;
    groups.set(key, [...(groups.get(key) ?? []), entry]);
  }
  return [...groups.values()].map((parts) => {
    const [first, ...others] = parts as [Entry, ...Entry[]];
    const isShared = kind.name !== 'network';
    const fields = Object.assign(
      {},
      first.fields,
      ...(isShared ? parts.toReversed().map((one) => one.fields) : []),
    ) as Fields;
    const odd = others.filter(
      (one) =>
        isShared &&
        Object.entries(one.fields).some(([name, value]) => name !== 'network' && !isSame(value, fields[name])),
    );
    const lacking = holders.filter((one) => fields.vlan !== UNTAGGED && !parts.some(({ member }) => member === one));
    const faults = [
      ...new Set(parts.flatMap(({ fault }) => fault ?? [])),
      ...odd.map(({ member }) => `it differs on ${member.name}`),
      ...(lacking.length > 0 ? [`it is not on ${inWords(lacking.map(({ name }) => name))}`] : []),
    ];
    const other = [...new Set(parts.flatMap((one) => one.other))];
    return { ...first, parts, fields, other, fault: faults.join('; ') || undefined };
  });
}

/** In the devices' order. */
export async function entriesOf(kind: Kind, site: readonly Member[], kindOf: (name: string) => Kind): Promise<Entry[]> {
  const lists = await Promise.all(
    (await holdersOf(kind, site)).map(async (member) => {
      const entries = await plainEntries(kind, member);
      await adapt(kind, entries, member, site);
      if (entries.length > 0 && (kind.name === 'rule' || kind.name === 'forward'))
        await nameParties(kind, entries, member, kindOf);
      return entries;
    }),
  );
  const spans = site.length > 1 && (kind.across !== undefined || kind.name === 'settings');
  const entries = spans ? await merged(kind, lists.flat(), site) : lists.flat();
  if (kind.name === 'rule') describeRules(entries);
  const seen = new Set<string>();
  for (const entry of entries.filter(isStated)) {
    const key = keyOf(kind, entry.fields);
    if (seen.has(key)) leaveOut(entry, `another ${kind.name} has the same key`);
    seen.add(key);
  }
  return entries;
}

export function rowKey({ resource = '', id = '' }: Partial<RowId>): string {
  return `${resource} ${id}`;
}

/** Its own rows do something else than its fields say, and an update would keep that. */
export function isInexact({ held }: Entry): boolean {
  return Boolean(held.other?.length) && (!held.isFaithful || held.lacksIpv6 === true);
}

/** A rule or forward that someone made, and that no file can state. */
export function isUnmanaged(kind: Kind, { isLeftOut, partOf, held }: Entry): boolean {
  return (kind.name === 'rule' || kind.name === 'forward') && isLeftOut && !partOf && !held.isFactory;
}

/** How `unmanaged` names an entry. It changes with what the entry does, so that an edit shows too. */
export function labelOf(kind: Kind, { fields, other, held }: Entry): string {
  const digest = createHash('sha256').update(
    redactText(JSON.stringify([fields, other, held.shown?.from, held.shown?.to])),
  );
  const name = redactText(kind.id(held.value)).replaceAll(REDACTED, '…');
  return [kind.name, name.replaceAll(/[^\p{L}\p{N}]+/gu, ' ').trim(), digest.digest('hex').slice(0, 8)]
    .filter(Boolean)
    .join(' ');
}

export function isStated({ isLeftOut, partOf }: Entry): boolean {
  return !isLeftOut && !partOf;
}

/** Lists in any order, and numbers also as text. */
export function sameField(a: Fields[string], b: Fields[string]): boolean {
  const plain = (value: Fields[string]): Fields[string] =>
    Array.isArray(value) ? value.map(String).toSorted() : typeof value === 'number' ? String(value) : (value ?? null);
  return sameValue(plain(a), plain(b));
}

/** Why no device of the site can hold a kind; undefined if one can. */
export async function whyLacking(kind: Kind, site: readonly Member[]): Promise<string | undefined> {
  const reasons = await Promise.all(
    (await holdersOf(kind, site)).map((member) =>
      member.list(kind.name).then(
        () => undefined,
        (error: unknown) => {
          if (hasCode(error, 'unsupported')) return error.message;
          throw error;
        },
      ),
    ),
  );
  return reasons.includes(undefined) ? undefined : (reasons[0] ?? 'the site has no router.');
}
