import { members, pairs, yesNo } from '../menus/spec.ts';
import type { Router } from './router.ts';
import type { Row, Table, Values } from './table.ts';

export interface Interface {
  table: Table;
  row: Row;
  type: string;
}

export const enabled = (values: Values): boolean => values.disabled !== 'yes';

/** Interfaces of every kind, by name. */
export function interfaces(router: Router): Map<string, Interface> {
  return router.remember('interfaces', () => {
    const all = [...router.tables.values()].flatMap((table) => {
      const type = table.menu.interfaceType;
      return type === undefined ? [] : table.rows.map((row) => ({ table, row, type }));
    });
    return new Map(all.sort((a, b) => a.row.id - b.row.id).map((found) => [found.row.values.name ?? '', found]));
  });
}

export function isEnabled(router: Router, name = ''): boolean {
  const found = interfaces(router).get(name);
  return found !== undefined && enabled(found.row.values);
}

export function isRunning(router: Router, name = '', visited: string[] = []): boolean {
  const values = interfaces(router).get(name)?.row.values;
  if (!values || !enabled(values) || visited.includes(name)) return false;
  const carrier = values.interface ?? values['master-interface'];
  if (carrier !== undefined) return isRunning(router, carrier, [...visited, name]);
  return !router.board.unplugged.has(values['default-name'] ?? '');
}

/** The row of `/interface bridge port` that makes an interface part of a bridge. */
export function bridgePort(router: Router, name = ''): Values | undefined {
  const port = router.table('interface/bridge/port').withKeyOf({ interface: name })?.values;
  return port && enabled(port) ? port : undefined;
}

export function inInterfaceList(router: Router, name: string, listName: string, visited: string[] = []): boolean {
  if (listName === 'all' || listName === 'static') return true;
  const list = router.table('interface/list').withKeyOf({ name: listName })?.values;
  if (!list || visited.includes(listName)) return false;
  const member = router.table('interface/list/member').withKeyOf({ list: listName, interface: name });
  const inAny = (lists?: string): boolean =>
    members(lists).some((other) => inInterfaceList(router, name, other, [...visited, listName]));
  return (member !== undefined && enabled(member.values)) || (inAny(list.include) && !inAny(list.exclude));
}

/** The rows of `/interface`, which lists all kinds together under their own ids. */
export function interfaceRows(router: Router): Values[] {
  return [...interfaces(router)].map(([name, { row, type }]) => {
    const { id, values } = row;
    const running = isRunning(router, name);
    const packets = running ? 100_003 * id : 0;
    const { down, up } = router.meters.read(name, { down: packets * 900, up: packets * 400 });
    return {
      '.id': String(id),
      name,
      ...(values['default-name'] && { 'default-name': values['default-name'] }),
      type,
      mtu: values.mtu ?? '1500',
      'actual-mtu': /^\d+$/.test(values.mtu ?? '') ? (values.mtu ?? '') : '1500',
      ...(type !== 'wg' && {
        l2mtu: values.l2mtu ?? '1598',
        'mac-address': values['mac-address'] ?? `${router.board.macPrefix}:02`,
      }),
      ...(running && { 'last-link-up-time': router.stamp(router.bootedAt) }),
      ...(values.comment && { comment: values.comment }),
      ...pairs(`link-downs=0 rx-byte=${down} tx-byte=${up} rx-packet=${packets} tx-packet=${packets}
        rx-drop=0 tx-drop=0 tx-queue-drop=0 rx-error=${values['rx-fcs-error'] ?? 0} tx-error=0`),
      disabled: yesNo(!enabled(values)),
      running: yesNo(running),
      slave: yesNo(bridgePort(router, name)),
    };
  });
}

/** Whether a list such as `10,20-29` holds a number. */
export function inRanges(ranges: string | undefined, value: number): boolean {
  return members(ranges).some((range) => {
    const [from = NaN, to = from] = range.split('-').map(Number);
    return from <= value && value <= to;
  });
}

/** The bridge itself and its ports, each with the VLAN that its untagged frames belong to. */
function untaggedMembers(router: Router, bridge: Values): [name: string, vlan: number][] {
  const ports = router.table('interface/bridge/port').values.filter((port) => port.bridge === bridge.name);
  return [bridge, ...ports.filter(enabled)]
    .filter((port) => port['frame-types'] !== 'admit-only-vlan-tagged')
    .map((port) => [port.interface ?? port.name ?? '', Number(port.pvid)]);
}

function filteringBridges(router: Router): Values[] {
  return router.table('interface/bridge').values.filter((bridge) => bridge['vlan-filtering'] === 'yes');
}

/** The members that a row of `/interface bridge vlan` has at the moment. */
export function bridgeVlanMembers(router: Router, vlan: Values): Values {
  const bridge = filteringBridges(router).find(({ name }) => name === vlan.bridge);
  if (!bridge || !enabled(vlan)) return pairs('current-tagged= current-untagged=');
  const tagged = members(vlan.tagged);
  const byPvid = vlan.dynamic === 'yes' ? [] : untaggedMembers(router, bridge);
  const implied = byPvid.filter(([name, id]) => inRanges(vlan['vlan-ids'], id) && !tagged.includes(name));
  const running = (names: string[]): string => [...new Set(names)].filter((name) => isRunning(router, name)).join();
  return {
    'current-tagged': running(tagged),
    'current-untagged': running([...members(vlan.untagged), ...implied.map(([name]) => name)]),
  };
}

/** Rows that a `pvid` adds and, from 7.16, those that a VLAN interface on the bridge adds. */
export function dynamicBridgeVlans(router: Router): Values[] {
  return filteringBridges(router).flatMap((bridge) => {
    const name = bridge.name ?? '';
    const stored = router.table('interface/bridge/vlan').values.filter((vlan) => vlan.bridge === name && enabled(vlan));
    const listing = (id: number): Values | undefined => stored.find((vlan) => inRanges(vlan['vlan-ids'], id));
    const row = (id: number, given: Values): Values => ({
      ...pairs(`vlan-ids=${id} tagged= untagged= dynamic=yes`),
      bridge: name,
      ...given,
    });
    const ports = untaggedMembers(router, bridge);
    const byPvid = [...new Set(ports.map(([, id]) => id))]
      .filter((id) => !listing(id))
      .map((id) => row(id, { untagged: ports.flatMap(([port, pvid]) => (pvid === id ? [port] : [])).join() }));
    const byInterface = (router.release.since('7.16') ? router.table('interface/vlan').values : [])
      .filter((vlan) => vlan.interface === name && enabled(vlan))
      .map((vlan) => Number(vlan['vlan-id']))
      .filter((id) => !members(listing(id)?.tagged).includes(name))
      .map((id) => row(id, { tagged: name, comment: 'added by vlan on bridge' }));
    return [...byPvid, ...byInterface];
  });
}
