import { subnetOf } from '../../model/addresses.ts';
import { selects, siteOf } from '../../model/controller.ts';
import { GatewayError } from '../../model/errors.ts';
import type { Party } from '../../model/flows.ts';
import type { Link, Rule } from '../../model/site-objects.ts';
import { isUntrusted } from '../../model/untrusted.ts';
import { inWords } from '../../model/words.ts';
import type { Network } from '../../model/views.ts';
import { type Edit, isSame } from '../edit.ts';
import { list, words } from '../fields.ts';
import { type Asked, conflict, defineKind, invalid, needed, sameName, type Target } from '../kind.ts';
import { type HeldOf, type Member, routerOf } from '../member.ts';
import { oneNetwork } from '../names/networks.ts';
import { bare, freeHost, freeSubnet, gatewayIn, ipv4Of, isLocal, overlap } from './addressing.ts';
import { hostsIn } from './network-promises.ts';
import {
  closePort,
  confinement,
  endpointOf,
  openPort,
  opensPort,
  promiseReach,
  reachOf,
  ruleFor,
  setRules,
  tunnelPort,
  wireguardKeys,
} from './tunnels.ts';

/** The third number of a link's own subnet, clear of VLANs and VPN servers. */
const LINK_OCTET = 240;
const NOTHING = { networks: [], device: false };

const fields = {
  to: words('the other site, or its router', true),
  networks: list('this site’s networks; all but guest ones if left out'),
  remote_networks: list('the other site’s; likewise'),
  endpoint: words('this site’s public name; its uplink’s address if left out'),
  remote_endpoint: words('the other site’s; likewise'),
  port: { type: 'number' },
  subnet: { type: 'text' },
};

interface End {
  member: Member;
  held?: HeldOf<'link'>;
  networks: Network[];
}

function otherSite({ name }: Link): string {
  return name.replace(/^to[-_ ]/i, '');
}

function beyond({ peer }: Link): Party {
  return { kind: 'addresses', addresses: peer.subnets };
}

/** The other router's own address in the tunnel. */
function farHost({ peer }: Link): Party {
  return { kind: 'addresses', addresses: [peer.address] };
}

function subnetsOf(networks: readonly Network[]): string[] {
  return networks.flatMap((network) => ipv4Of(network) ?? []).map(subnetOf);
}

async function farRouter(typed: string, near: Member, edit: Edit): Promise<Member | undefined> {
  const { controllers } = edit.plan.rows;
  const far = [`site:${typed}`, typed]
    .map((selector) => controllers.filter((one) => selects(selector, one) || sameName(selector, `site:${siteOf(one)}`)))
    .find((some) => some.length > 0);
  if (far?.some((one) => siteOf(one) === siteOf(near.controller))) throw invalid('to must be another site.');
  return far && routerOf(far.map((one) => edit.plan.member(one)));
}

async function farEnd(far: Member, { peer }: Link): Promise<HeldOf<'link'> | undefined> {
  return (await far.all('link')).find(({ value }) => value.publicKey === peer.publicKey);
}

async function networksOf(
  member: Member,
  typed: string[] | null | undefined,
  held: HeldOf<'link'> | undefined,
): Promise<Network[]> {
  const networks = (await member.networks()).filter((one) => isLocal(one) && ipv4Of(one));
  if (typed?.length) return [...new Set(typed.map((name) => oneNetwork(networks, name)))];
  const had = held && typed === undefined ? await reachOf(member, beyond(held.value)) : undefined;
  const isolated = (await member.all('network'))
    .filter(({ value }) => value.isolated)
    .map(({ network }) => network?.id);
  const chosen = had?.networks ?? networks.filter((one) => !isUntrusted(one) && !isolated.includes(one.id));
  if (chosen.length > 0) return chosen;
  throw invalid(`give the networks of ${member.name} that the link joins.`);
}

async function requireApart(from: End, to: End): Promise<void> {
  const own = (await to.member.networks()).filter(({ id }) => id !== to.held?.network?.id);
  for (const network of from.networks) {
    const clash = own.find(({ addresses }) => addresses.some((address) => overlap(address, ipv4Of(network) ?? '')));
    if (clash)
      throw conflict(
        `${network.name} of ${from.member.name} overlaps ${clash.name} of ${to.member.name}. Give one of them another subnet first.`,
      );
  }
}

function dialsOrListens(member: Member): Promise<boolean> {
  return member.read(async (driver) => (await driver.site()).dialsOrListens === true);
}

export function ownRules(link: Link): (rule: Rule) => boolean {
  return ({ from, to, protocol }) =>
    protocol === 'any' && (isSame(from, beyond(link)) || isSame(to, beyond(link)) || isSame(from, farHost(link)));
}

async function writeEnd({ member, held, networks }: End, link: Link, edit: Edit): Promise<void> {
  const label = `Link ${link.name}`;
  const rules = [
    ...confinement(label, beyond(link), { networks, device: false }),
    ...(link.peer.address ? confinement(`${label}, its router`, farHost(link), NOTHING) : []),
    ...networks.map((network) =>
      ruleFor(`${label}: from ${network.name}`, 'allow', { kind: 'network', network }, beyond(link)),
    ),
  ];
  await edit.put(member, 'link', link, held);
  await setRules(
    member,
    (rule) => ownRules(link)(rule) || (held !== undefined && ownRules(held.value)(rule)),
    rules,
    edit,
  );
  if (link.peer.address) await promiseReach([member], `the router of ${otherSite(link)}`, farHost(link), NOTHING, edit);
}

/** By its rows, since the link may have been made from its other end, under another id. */
async function usesEnd(member: Member, held: HeldOf<'link'>, edit: Edit): Promise<void> {
  edit.uses(member, 'link', held);
  const isOwn = (rule: Rule): boolean => ownRules(held.value)(rule) || opensPort(rule, held.value);
  for (const rule of await member.all('rule')) if (isOwn(rule.value)) edit.uses(member, 'rule', rule);
}

async function removeEnd(member: Member, { value }: HeldOf<'link'>, edit: Edit): Promise<void> {
  await setRules(member, ownRules(value), [], edit);
  await closePort(member, value, edit);
  await edit.revise(member, 'link', (other) => (other.publicKey === value.publicKey ? null : undefined));
}

async function writeEnds(
  value: Link,
  { asked, held, member }: Target<'link', Asked<typeof fields>>,
  edit: Edit,
): Promise<void> {
  const to = (edit.request.id ?? edit.request.fields.to ?? '') as string;
  const router = (await farRouter(asked.to ?? otherSite(value), member, edit)) ?? (await farRouter(to, member, edit));
  const other = router && held && (await farEnd(router, value));
  if (!router || (held && !other))
    throw conflict(`the other end of ${value.name} is on no device that this caller has. Edit the vendor’s own rows.`);
  const near = { member, held, networks: await networksOf(member, asked.networks, held) };
  const far = { member: router, held: other, networks: await networksOf(router, asked.remote_networks, other) };
  await Promise.all([requireApart(near, far), requireApart(far, near)]);

  const theirs = other?.value ?? {
    name: `to-${siteOf(member.controller)}`,
    port: await tunnelPort(router, undefined),
    gateway: value.gateway.replace(/^[^/]*/, value.peer.address),
    ...edit.choose('far', wireguardKeys),
    peer: undefined,
  };
  const [here, there] = await Promise.all([
    endpointOf(member, asked.endpoint ?? theirs.peer?.endpoint?.host),
    endpointOf(router, asked.remote_endpoint ?? value.peer.endpoint?.host),
  ]);
  const isUnreachable = !here.isPublic && !there.isPublic;
  if (isUnreachable)
    throw invalid(
      'neither site has a public address on its uplink. Give endpoint or remote_endpoint: where one of them can be dialled.',
    );
  const [isNearOneWay, isFarOneWay] = await Promise.all([member, router].map(dialsOrListens));
  if (here.isPublic && there.isPublic && (isNearOneWay || isFarOneWay)) {
    const nearListens = held ? !value.peer.endpoint : isNearOneWay;
    (nearListens ? there : here).isPublic = false;
  }
  const facing = (
    own: Omit<Link, 'peer'>,
    peer: Omit<Link, 'peer'>,
    { networks }: End,
    { host, isPublic }: typeof here,
  ): Link => ({
    ...own,
    peer: {
      publicKey: peer.publicKey,
      address: bare(peer.gateway),
      endpoint: host && isPublic ? { host, port: peer.port } : undefined,
      subnets: subnetsOf(networks),
    },
  });
  const [ours, yours] = [facing(value, theirs, far, there), facing(theirs, value, near, here)];
  if (held && other) {
    const differing = {
      networks: [yours.peer.subnets, other.value.peer.subnets],
      remote_networks: [ours.peer.subnets, value.peer.subnets],
      endpoint: [yours.peer.endpoint, other.value.peer.endpoint],
      remote_endpoint: [ours.peer.endpoint, value.peer.endpoint],
    };
    edit.differs(
      `the link to ${otherSite(value)}`,
      Object.entries(differing).flatMap(([name, [now, was]]) => (name in asked && !isSame(now, was) ? name : [])),
    );
    if (edit.changed.size === 0) {
      await usesEnd(member, held, edit);
      return usesEnd(router, other, edit);
    }
  }
  const [ownSide, farSide] = [near, far].map(
    (end) => `${inWords(end.networks.map(({ name }) => name))} of ${siteOf(end.member.controller)}`,
  );
  edit.note(`The link joins ${ownSide} with ${farSide}, and nothing else.`);
  for (const [end, own, { isPublic }] of [
    [near, ours, here],
    [far, yours, there],
  ] as const) {
    await writeEnd(end, own, edit);
    if (isPublic) await openPort(end.member, own, edit);
  }
  for (const [from, target] of [
    [near, far],
    [far, near],
  ] as const) {
    for (const hosts of hostsIn(from.networks))
      await promiseReach(
        [from.member, target.member],
        siteOf(from.member.controller),
        hosts,
        { networks: target.networks, device: false },
        edit,
      );
  }
}

/** Tells the far ends of the links that carry a network its new subnet. */
export async function followLinks(network: Network | undefined, member: Member, edit: Edit): Promise<void> {
  for (const {
    value: { publicKey },
  } of await member.all('link')) {
    const held = (await member.all('link')).find(({ value }) => value.publicKey === publicKey);
    const reach = held && (await reachOf(member, beyond(held.value)));
    if (held && reach?.networks.some(({ id }) => id === network?.id))
      await writeEnds(held.value, { asked: {}, held, member }, edit);
  }
}

export const link = defineKind({
  name: 'link',
  summary: 'A site-to-site VPN by WireGuard between two sites of any vendors, both ends in one change',
  notes: ['The networks named reach each other, and nothing else of the other site.'],
  fields,
  owns: ['rule'],
  heldBy: 'router',
  id: otherSite,
  keyIn: (to) => ({ to }),
  async identify(asked, member, edit) {
    const to = needed(asked.to, 'to');
    const far = edit && (await farRouter(to, member, edit));
    const keys = ((await far?.all('link')) ?? []).map(({ value }) => value.publicKey);
    return (value) =>
      keys.includes(value.peer.publicKey) || sameName(otherSite(value), far ? siteOf(far.controller) : to);
  },
  show: (value) => ({
    to: otherSite(value),
    remote_networks: value.peer.subnets,
    remote_endpoint: value.peer.endpoint?.host,
    port: value.port,
    subnet: subnetOf(value.gateway),
  }),
  derive: async (value, member) => ({
    networks: (await reachOf(member, beyond(value)))?.networks.map(({ name }) => name),
  }),
  called: (value) => `the link to ${otherSite(value)}`,

  async complete({ asked, held, member }, edit) {
    if (held) return held.value;
    const to = needed(asked.to, 'to');
    const far = await farRouter(to, member, edit);
    if (!far)
      throw new GatewayError(
        'unknown_controller',
        `no site or controller is named ${JSON.stringify(to)}. See list_controllers.`,
      );
    const networks = (await Promise.all([member.networks(), far.networks()])).flat();
    const taken = networks.flatMap(({ addresses }) => addresses);
    const gateway = gatewayIn(
      edit.choose(
        'subnet',
        () => freeSubnet(LINK_OCTET, networks, taken).replace('/24', '/29'),
        (subnet) => !taken.some((other) => overlap(subnet, other)),
      ),
    );
    const peer = {
      publicKey: edit.choose('far', wireguardKeys).publicKey,
      address: freeHost(gateway, []),
      subnets: [],
    };
    return {
      name: `to-${siteOf(far.controller)}`,
      port: await tunnelPort(member, undefined),
      gateway,
      ...edit.choose('near', wireguardKeys),
      peer,
    };
  },

  async write(value, target, edit) {
    if (!target.held || Object.keys(target.asked).length > 0) await writeEnds(value, target, edit);
  },

  async remove(held, member, edit) {
    const router =
      (await farRouter(otherSite(held.value), member, edit)) ?? (await farRouter(edit.request.id ?? '', member, edit));
    const other = router && (await farEnd(router, held.value));
    await removeEnd(member, held, edit);
    if (router && other) await removeEnd(router, other, edit);
    else edit.note('Its other end is on no device that this caller has, and stays.');
  },
});
