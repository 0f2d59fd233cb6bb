// What VPN servers, peers and links share: keys, ports, and the rules that say who reaches what.
import { generateKeyPairSync } from 'node:crypto';
import { isPrivate, parseIp } from '../../model/addresses.ts';
import type { Party } from '../../model/flows.ts';
import type { Rule } from '../../model/site-objects.ts';
import { Secret } from '../../model/values.ts';
import type { Network } from '../../model/views.ts';
import { type Edit, isSame } from '../edit.ts';
import { conflict, invalid } from '../kind.ts';
import type { Member } from '../member.ts';
import { parseHostName } from '../names/host-names.ts';
import { portsOverlap } from '../names/ports.ts';
import { passesWholly } from '../promises.ts';
import { bare, ipv4Of, isLocal } from './addressing.ts';
import { hostsIn, MANAGEMENT_PORTS, onPorts } from './network-promises.ts';

const KEY_BYTES = 32;
const FIRST_PORT = 51_820;
const DEVICE: Party = { kind: 'device' };

export type Keys = { privateKey: Secret; publicKey: string };

export function wireguardKeys(): Keys {
  const pair = generateKeyPairSync('x25519', {
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'der' },
  });
  const raw = (der: Buffer): string => der.subarray(-KEY_BYTES).toString('base64');
  return { privateKey: new Secret(raw(pair.privateKey)), publicKey: raw(pair.publicKey) };
}

/** The port that was asked for if it is free, or else the first free one. */
export async function tunnelPort(member: Member, asked: number | undefined): Promise<number> {
  const [servers, links, forwards] = await Promise.all([
    member.all('vpn_server'),
    member.all('link'),
    member.all('forward'),
  ]);
  const isTaken = (port: number): boolean =>
    [...servers, ...links].some(({ value }) => value.port === port) ||
    forwards.some(({ value }) => value.protocol !== 'tcp' && portsOverlap(value.wanPort, { first: port, last: port }));
  if (asked && isTaken(asked))
    throw conflict(`udp port ${asked} of ${member.name} is taken by another tunnel or a forward.`);
  let port = asked ?? FIRST_PORT;
  while (isTaken(port)) port++;
  return port;
}

/** Where a device is dialled: what was typed, or else its uplink's address. */
export async function endpointOf(
  member: Member,
  typed: string | null | undefined,
): Promise<{ host?: string; isPublic: boolean }> {
  if (typed) {
    const host = parseIp(typed) ?? parseHostName(typed);
    if (host) return { host, isPublic: true };
    throw invalid(`${JSON.stringify(typed)} is no name or address at which to reach ${member.name}.`);
  }
  const listed = (await member.networks())
    .filter(({ kind }) => kind === 'wan')
    .flatMap((uplink) => ipv4Of(uplink) ?? []);
  const addresses =
    listed.length > 0
      ? listed
      : (await member.read((driver, call) => driver.status(call))).wan.flatMap(({ address }) => address ?? []);
  const host = addresses.map(bare).find((address) => !isPrivate(address)) ?? addresses.map(bare)[0];
  return { host, isPublic: host !== undefined && !isPrivate(host) };
}

export function ruleFor(
  description: string,
  action: Rule['action'],
  from: Party,
  to: Party,
  service?: Pick<Rule, 'protocol' | 'ports'>,
): Rule {
  return { description, action, from, to, protocol: 'any', ports: [], log: false, enabled: true, ...service };
}

function portRule(name: string, port: number): Rule {
  return ruleFor(`VPN tunnel ${name}`, 'allow', { kind: 'internet' }, DEVICE, {
    protocol: 'udp',
    ports: onPorts(port),
  });
}

function sameFlows(a: Rule, b: Rule): boolean {
  return isSame({ ...a, description: '', log: false }, { ...b, description: '', log: false });
}

export function opensPort(rule: Rule, { name, port }: { name: string; port: number }): boolean {
  return sameFlows(rule, portRule(name, port));
}

export async function openPort(
  member: Member,
  { name, port }: { name: string; port: number },
  edit: Edit,
): Promise<void> {
  const rule = portRule(name, port);
  const promise = {
    ...rule,
    says: `the tunnel ${name} is reached from the internet on udp ${port}`,
    expects: 'passes',
  } as const;
  const twin = (await member.all('rule')).find(({ value }) => sameFlows(value, rule));
  if (twin && (edit.changed.size === 0 || edit.changed.has('port'))) edit.uses(member, 'rule', twin);
  else if (!(await passesWholly(promise, { name: member.name, model: await member.model() })))
    await edit.put(member, 'rule', rule);
  edit.promise(member, {
    says: promise.says,
    expects: 'passes',
    from: rule.from,
    to: rule.to,
    protocol: 'udp',
    ports: rule.ports,
  });
}

export function closePort(member: Member, { name, port }: { name: string; port: number }, edit: Edit): Promise<void> {
  return edit.revise(member, 'rule', (rule) => (sameFlows(rule, portRule(name, port)) ? null : undefined));
}

/** Makes the rules that `isOwn` picks just these. Blocks should come first, so that nothing is open in between. */
export async function setRules(
  member: Member,
  isOwn: (rule: Rule) => boolean,
  rules: readonly Rule[],
  edit: Edit,
): Promise<void> {
  await edit.revise(member, 'rule', (rule) => {
    if (!isOwn(rule)) return undefined;
    const wanted = rules.find((one) => sameFlows(one, rule));
    return wanted
      ? wanted.description === rule.description
        ? undefined
        : { ...rule, description: wanted.description }
      : null;
  });
  for (const rule of rules) {
    const twin = (await member.all('rule')).find(({ value }) => sameFlows(value, rule));
    await edit.put(member, 'rule', twin?.value ?? rule, twin);
  }
}

export interface Reach {
  networks: Network[];
  /** The gateway itself, with its management. */
  device: boolean;
  dns?: boolean;
}

/** The other end's own config cannot be trusted to keep it to its networks. */
export function confinement(label: string, from: Party, { networks, device, dns }: Reach): Rule[] {
  return [
    ruleFor(`${label}: nothing else`, 'block', from, { kind: 'any' }),
    ruleFor(`${label}: ${device ? 'the gateway' : 'not the gateway'}`, device ? 'allow' : 'block', from, DEVICE),
    ...(dns && !device
      ? [ruleFor(`${label}: DNS`, 'allow', from, DEVICE, { protocol: 'tcp_udp', ports: onPorts(53) })]
      : []),
    ...networks.map((network) => ruleFor(`${label}: ${network.name}`, 'allow', from, { kind: 'network', network })),
  ];
}

/** What its rules let it reach; undefined if they do not keep it to that. */
export async function reachOf(member: Member, from: Party): Promise<Reach | undefined> {
  const own = (await member.all('rule'))
    .map(({ value }) => value)
    .filter((rule) => rule.enabled && rule.protocol === 'any' && isSame(rule.from, from));
  if (!own.some(({ action, to }) => action !== 'allow' && to.kind === 'any')) return undefined;
  const allowed = own.filter(({ action }) => action === 'allow').map(({ to }) => to);
  return {
    networks: allowed.flatMap((to) => (to.kind === 'network' ? to.network : [])),
    device: allowed.some(({ kind }) => kind === 'device'),
  };
}

export async function promiseReach(
  path: Member[],
  who: string,
  from: Party,
  { networks, device }: Reach,
  edit: Edit,
): Promise<void> {
  const member = path.at(-1) as Member;
  for (const network of networks) {
    for (const to of hostsIn([network]))
      edit.promise(path, { says: `${who} reaches ${network.name}`, expects: 'passes', from, to, yields: true });
  }
  const others = (await member.networks()).filter((one) => isLocal(one) && !networks.some(({ id }) => id === one.id));
  // Only what comes through the tunnel counts. Like anyone, the other site may use a forward.
  for (const to of hostsIn(others))
    edit.promise(member, { says: `${who} reaches no other network`, expects: 'sealed', from, to });
  edit.promise(member, {
    says: `${who} ${device ? 'can' : 'cannot'} manage ${member.name}`,
    expects: device ? 'passes' : 'sealed',
    from,
    to: DEVICE,
    protocol: 'tcp',
    ports: MANAGEMENT_PORTS,
  });
}
