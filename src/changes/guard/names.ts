// Local DNS names and blocked domains: nothing that people already use may lead elsewhere.
import { parse } from 'tldts';
import { isPrivate, parseIp } from '../../model/addresses.ts';
import { type Meaning, type MeaningOf, ofKind } from '../../model/meanings.ts';
import { plannedId } from '../../model/packets.ts';
import type { Risk } from '../../model/risks.ts';
import { type Case, type Judge, risk } from './case.ts';
import { keyOf } from './ledger.ts';
import { cutsTunnel } from './tunnel.ts';

type DnsRecord = MeaningOf<'dns_record'>;

/** From these, clients take a proxy or a tunnel, and UniFi gear its controller. */
const CONFIGURING_NAMES = ['wpad', 'isatap', 'unifi'];
const PLAIN_NAME = /^[a-z\d][a-z\d_-]*(?:\.[a-z\d][a-z\d_-]*)*$/;
/** Where devices take their time from, unless told otherwise. */
const TIME_SERVERS = 'pool.ntp.org';

function plain(name: string): string {
  return name.trim().toLowerCase().replace(/\.$/, '');
}

function isUnder(name: string, domain: string): boolean {
  return `.${plain(name)}`.endsWith(`.${plain(domain)}`);
}

/** A site's own domain counts as local only below a registered one, since that one has public names too. */
function isPublic(name: string, { facts }: Case): boolean {
  if (!name.includes('.') || isUnder(name, 'home.arpa') || !parse(name).isIcann) return false;
  return !facts.reading.domains.some((domain) => parse(domain).subdomain && isUnder(name, domain));
}

/** A name without dots is looked up in the local domain. */
function isSameName(a: string, b: string): boolean {
  const [one, other] = [plain(a), plain(b)];
  return one === other || ((!one.includes('.') || !other.includes('.')) && one.split('.')[0] === other.split('.')[0]);
}

export function resolveAlias(
  { host, domain, record }: MeaningOf<'dns_alias'>,
  { facts, edits }: Case,
): DnsRecord | undefined {
  const planned = edits.filter(({ id }) => id === record).flatMap(({ after }) => after);
  const existing = facts.reading.rows.filter(({ id }) => id === record).map(({ meaning }) => meaning);
  const [parent] = ofKind([...planned.toReversed(), ...existing], 'dns_record');
  return (
    parent && {
      kind: 'dns_record',
      name: `${host}.${domain ?? parent.name.replace(/^[^.]*\./, '')}`,
      value: parent.value,
    }
  );
}

/** The records that stand, or may come back, but for the caller's own. */
function standingRecords(plan: Case): DnsRecord[] {
  const { facts, ownership } = plan;
  const own = new Set(ownership.entries.flatMap(({ added }) => added.map(keyOf)));
  const rows = facts.reading.rows
    .filter(({ meaning: { kind, off } }) => !off && (kind === 'dns_record' || kind === 'dns_alias'))
    .filter((row) => !own.has(keyOf(row)));
  return [...rows.map(({ meaning }) => meaning), ...ownership.dormant()].flatMap((meaning: Meaning) =>
    meaning.kind === 'dns_alias' ? (resolveAlias(meaning, plan) ?? []) : ofKind([meaning], 'dns_record'),
  );
}

/** Where the name leads today, if it is one of the device's or of a client's. */
function impliedAddresses(name: string, { facts }: Case): string[] {
  const [label = ''] = name.split('.');
  const { hostname = '', networks, clients } = facts.reading;
  if (label === plain(hostname).split('.')[0])
    return networks.flatMap(({ addresses }) => addresses.map((address) => address.split('/')[0] ?? ''));
  return clients.filter((client) => plain(client.name ?? '') === label).flatMap(({ ips }) => ips);
}

export function takenName({ name: typed, value }: DnsRecord, plan: Case): Risk[] {
  const name = plain(typed);
  const namesakes = standingRecords(plan).filter((other) => isSameName(other.name, name));
  const addresses = [...namesakes.map((other) => plain(other.value)), ...impliedAddresses(name, plan)];
  const holder = plan.facts.client(value);
  const isSame = (other: string): boolean =>
    other === plain(value) || (holder !== undefined && holder === plan.facts.client(other));
  const moves = plan.edits.some(({ added }) =>
    ofKind(added, 'reservation').some(
      ({ ip, mac }) => ip === value && addresses.some((one) => plan.facts.client(one)?.mac === mac),
    ),
  );
  if (addresses.length === 0 || addresses.some(isSame) || moves) return [];
  return risk('redirects', `${name} leads to ${plan.facts.nameOf(addresses[0] ?? '')} now`);
}

export const addsName: Judge<DnsRecord> = (record, _edit, plan) => {
  const [name, value] = [plain(record.name), plain(record.value)];
  if (!PLAIN_NAME.test(name)) return risk('redirects', `${name} stands for many names`);
  if (CONFIGURING_NAMES.includes(name.split('.')[0] ?? ''))
    return risk('redirects', `devices take their settings from ${name}`);
  if (isPublic(name, plan)) return risk('redirects', `${name} is a public name`);
  const planned = plan.edits.flatMap(({ added }) => ofKind(added, 'domain_block'));
  const block = [...plan.facts.all('domain_block'), ...planned].find(({ domain }) => isUnder(name, domain));
  if (block) return risk('redirects', `${name} lies under the blocked domain ${block.domain}`);
  const isLocal = parseIp(value) ? isPrivate(value) || plan.facts.networkHolding(value) : !isPublic(value, plan);
  if (!isLocal || value.startsWith(plannedId(undefined)))
    return risk('redirects', `${name} would lead out of the site, to ${value}`);
  return takenName(record, plan);
};

/** A local name that goes leads nowhere. A public one leads to the internet again. */
export const removesName: Judge<DnsRecord> = ({ name, value }, _edit, plan) => {
  if (isPublic(plain(name), plan) || !PLAIN_NAME.test(plain(name)))
    return risk('redirects', `${name} would lead to the internet again`);
  const isVital = plan.facts.isOwnAddress(value) || plan.facts.vitalAs(value) || plan.facts.vitalAs(plain(name));
  return isVital ? risk('redirects', `${name} names a host that others depend on`) : [];
};

export function ofAlias(judge: Judge<DnsRecord>): Judge<MeaningOf<'dns_alias'>> {
  return (alias, edit, plan) => {
    const record = resolveAlias(alias, plan);
    return record ? judge(record, edit, plan) : risk('unreviewed', `it is not known where ${alias.host} leads`);
  };
}

export const blocksDomain: Judge<MeaningOf<'domain_block'>> = ({ domain: typed }, _edit, plan) => {
  const domain = plain(typed);
  if (!PLAIN_NAME.test(domain) || parse(domain).domain === null)
    return risk('outage', `${domain} stands for a large part of the internet`);
  const { facts, ownership } = plan;
  const own = new Set(
    ownership.entries
      .flatMap(({ added }) =>
        ofKind(
          added.map(({ meaning }) => meaning),
          'dns_record',
        ),
      )
      .map(({ name }) => name),
  );
  const local = [...facts.all('dns_record').map(({ name }) => name), ...facts.reading.domains].find(
    (name) => isUnder(name, domain) && !own.has(name),
  );
  if (local) return risk('redirects', `it hides the local name ${local}`);
  const needed = facts.tunnel?.domains.find((name) => isUnder(name, domain) || isUnder(domain, name));
  if (needed) return cutsTunnel(`it may depend on ${needed}`);
  const server = [...facts.vital.map(({ host }) => host), TIME_SERVERS].find((host) => isUnder(host, domain));
  return server ? risk('trust', `the device itself may depend on ${server}`) : [];
};
