// The rules that set a network apart, or let it in among the others.
import type { Operation } from '../../../model/operations.ts';
import type { LocalNetwork } from '../../../model/site-objects.ts';
import type { Fields } from '../../../model/values.ts';
import { wireText } from '../menus/values.ts';
import type { Row } from '../script/output.ts';
import { isEnabled } from '../script/rows.ts';
import { afterReplies, passesReplies } from '../views/placement.ts';
import { actionOf, BLOCKING, matchersOf } from '../views/rules.ts';
import { listNamed } from '../views/topology.ts';
import { create, wanMatchers } from './rows.ts';
import type { Family, Site } from './tables.ts';

const ROLE = /: (DNS and DHCP|DNS|mDNS|ICMP|internet|replies|isolate|isolate guests)$/;
export const MDNS = { protocol: 'udp', 'dst-port': '5353' };

/** What a row does for the isolation of its `in-interface`. The usual hand-made rule counts too. */
export function isolationRole(site: Site, row: Row): string | undefined {
  if (!row['in-interface'] || (row['src-address'] ?? row['dst-address'])) return undefined;
  const isFence =
    row.chain === 'forward' &&
    BLOCKING.has(actionOf(row)) &&
    matchersOf(row).length === 2 &&
    row['out-interface-list'] === `!${listNamed(site, 'WAN')}`;
  return isFence ? 'fence' : ROLE.exec(row.comment ?? '')?.[1];
}

/** Whether one of its rules stops all else that comes from it. A person may have edited the comment. */
export function isFenced(site: Site, handle: string, chain: string): boolean {
  const own = site.ip.filter((row) => row['in-interface'] === handle && isEnabled(row));
  const stopsAll = (name: string): boolean =>
    own.some((row) => row.chain === name && BLOCKING.has(actionOf(row)) && matchersOf(row).length === 1);
  if (chain === 'input') return stopsAll('input');
  const roles = own.map((row) => isolationRole(site, row));
  return (
    roles.includes('fence') ||
    (stopsAll('forward') && (roles.includes('internet') || roles.some((role) => role?.startsWith('isolate'))))
  );
}

export function lastRole({ guest }: LocalNetwork): string {
  return guest ? 'isolate guests' : 'isolate';
}

/** Whether a network that `isolation` has set apart lacks one of the rules for that, or has it switched off. */
export function hasGap(site: Site, handle: string): boolean {
  const own = (family: Family): Row[] => site[family].filter((row) => row['in-interface'] === handle);
  const roleOf = (row: Row): string => isolationRole(site, row) ?? '';
  const isOurs = site.families.flatMap(own).some((row) => roleOf(row).startsWith('isolate'));
  const isWhole = (rows: Row[]): boolean =>
    ['input', 'forward'].every((chain) =>
      rows.some((row) => row.chain === chain && BLOCKING.has(actionOf(row)) && matchersOf(row).length === 1),
    ) &&
    rows.filter((row) => roleOf(row).startsWith('DNS')).length >= 2 &&
    rows.some((row) => roleOf(row) === 'internet');
  return isOurs && !site.families.every((family) => isWhole(own(family).filter(isEnabled)));
}

/**
 * The internet, and DHCP and DNS on the router; nothing else. Replies pass, so that other networks can reach into it.
 * The rules take the place of the `lifted` ones, which earlier steps remove.
 */
export function isolation(site: Site, network: LocalNetwork, handle: string, lifted: readonly Row[] = []): Operation[] {
  const comment = (what: string): string => `${network.name}: ${what}`;
  return site.families.flatMap((family) => {
    const services: Fields[] = [
      {
        protocol: 'udp',
        'dst-port': family === 'ip' ? '53,67' : '53',
        comment: comment(family === 'ip' ? 'DNS and DHCP' : 'DNS'),
      },
      { protocol: 'tcp', 'dst-port': '53', comment: comment('DNS') },
      { protocol: family === 'ip' ? 'icmp' : 'icmpv6', comment: comment('ICMP') },
      ...(network.mdns && family === 'ip' ? [{ ...MDNS, comment: comment('mDNS') }] : []),
    ];
    const allowed = {
      input: services,
      forward: wanMatchers(site, 'out').map((wan) => ({ ...wan, comment: comment('internet') })),
    };
    return Object.entries(allowed).flatMap(([chain, accepts]) => {
      // Behind the rules that name it, which are exceptions that people made.
      const earliest = afterReplies(
        site[family],
        chain,
        (rule) => lifted.includes(rule) || (rule['in-interface'] === handle && matchersOf(rule).length > 1),
      );
      const from = site[family].findIndex((row) => row['.id'] === earliest);
      const before = from < 0 ? undefined : site[family].slice(from).find((row) => !lifted.includes(row))?.['.id'];
      const staying = site[family].filter((row) => !lifted.includes(row));
      const replies = passesReplies(staying, chain, before)
        ? []
        : [{ 'connection-state': 'established,related', comment: comment('replies') }];
      const rules = [
        ...[...replies, ...accepts].map((rule) => ({ action: 'accept', ...rule })),
        { action: 'drop', comment: comment(lastRole(network)) },
      ];
      return rules.map((rule) =>
        create(`${family}.firewall.filter`, { chain, 'in-interface': handle, ...rule }, before),
      );
    });
  });
}

/** As much access as the other local networks have. */
export function admission(site: Site, name: string, handle: string, notes: string[]): Operation[] {
  const lan = listNamed(site, 'LAN');
  if (lan)
    return site.members.some((row) => row.list === lan && row.interface === handle)
      ? []
      : [create('interface.list.member', { list: lan, interface: handle })];
  notes.push('There is no interface list named LAN, so rules admit it to DNS, DHCP and every network.');
  const rules: Fields[] = [
    { chain: 'input', protocol: 'udp', 'dst-port': '53,67' },
    { chain: 'input', protocol: 'tcp', 'dst-port': '53' },
    { chain: 'forward' },
  ];
  return rules.map((matchers) =>
    create(
      'ip.firewall.filter',
      { ...matchers, action: 'accept', 'in-interface': handle, comment: name },
      afterReplies(site.ip, wireText(matchers.chain), () => false),
    ),
  );
}
