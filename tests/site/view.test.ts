import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import type { Gear } from '../../src/model/views.ts';
import { mergeSiteClients } from '../../src/site/view/clients.ts';
import { makerOf } from '../../src/site/view/makers.ts';
import { mermaidOf } from '../../src/site/view/mermaid.ts';
import { mergeSiteNetworks } from '../../src/site/view/networks.ts';
import { topologyOf } from '../../src/site/view/topology.ts';

test('makers are found in blocks of every size, and a random or unassigned address has none', async () => {
  const registry: Record<string, string> = createRequire(import.meta.url)('oui-data');
  const keys = Object.keys(registry).sort();
  const macOf = (prefix: string) => prefix.toLowerCase().padEnd(12, '0').match(/../g)!.join(':');
  const leaves = keys.filter(
    (key, at) =>
      !keys[at + 1]?.startsWith(key) && !/^(IEEE Reg|Private)/.test(registry[key]!) && !'26AE'.includes(key[1]!),
  );
  for (const key of leaves.filter((_, at) => at % 97 === 0 || at === leaves.length - 1))
    expect(registry[key]!.replaceAll(/[\s,]+/g, ' ').trim()).toContain(await makerOf(macOf(key)));
  expect(await makerOf('3c:22:fb:01:02:03')).toBe('Apple');
  expect([await makerOf('3e:22:fb:01:02:03'), await makerOf('ff:ff:ff:00:00:00')]).toEqual([undefined, undefined]);
});

test('where a client is now outranks where it was, and an access point the switch behind it', () => {
  const mac = '00:11:32:00:00:01';
  const [client, gone] = mergeSiteClients([
    { controller: 'old', clients: [{ mac, ips: ['10.0.9.9'], network: 'Lab', vlan: 9, online: false, name: 'Alias' }] },
    { controller: 'switch', clients: [{ mac, ips: [], via: 'ether8', online: true }] },
    { controller: 'wifi', clients: [{ mac, ips: [], via: 'Hall', ssid: 'Home', online: true }] },
    {
      controller: 'router',
      clients: [{ mac, ips: ['10.0.1.5'], network: 'LAN', leased: true, online: true, name: 'phone', firstSeen: 50 }],
      remembered: [
        { mac, firstSeen: 20, lastSeen: 90 },
        { mac: '00:11:32:00:00:02', name: 'tv', ip: '10.0.1.6', via: 'ether2', firstSeen: 10, lastSeen: 30 },
      ],
    },
  ]);
  expect(client).toMatchObject({
    controller: 'router',
    ips: ['10.0.1.5'],
    network: 'LAN',
    via: 'Hall',
    firstSeen: 20,
    otherNames: ['Alias'],
  });
  expect(client!.vlan).toBeUndefined();
  expect(gone).toMatchObject({ name: 'tv', ips: ['10.0.1.6'], online: false, lastVia: 'ether2', lastSeen: 30 });
});

test('networks with one VLAN id and different subnets stay apart', () => {
  const network = (name: string, vlan: number | undefined, ...addresses: string[]) => ({
    name,
    id: name,
    kind: 'lan' as const,
    vlan,
    addresses,
  });
  const merged = mergeSiteNetworks([
    { controller: 'a', networks: [network('one', 20, '10.0.1.1/24'), network('plain', undefined, '10.0.3.1/24')] },
    { controller: 'b', networks: [network('two', 20, '10.0.2.1/24'), network('tagged', 3, '10.0.3.2/24')] },
  ]);
  expect(merged.map((parts) => parts.map((part) => part.network.name))).toEqual([
    ['one'],
    ['plain', 'tagged'],
    ['two'],
  ]);
});

const gear = (name: string, more: Partial<Gear> = {}): Gear => ({
  name,
  kind: 'switch',
  macs: [name],
  ips: [],
  up: true,
  learnt: [],
  ...more,
});

test('any tree is found again from full MAC tables, in any order', () => {
  let seed = 7;
  const below = (bound: number) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
  for (let round = 0; round < 50; round++) {
    const parents = Array.from({ length: 2 + below(12) }, (_, at) => (at === 0 ? -1 : below(at)));
    const portTo = (from: number, to: number): string =>
      to < 0 ? 'up' : parents[to] === from ? `to${to}` : portTo(from, parents[to]!);
    const all = parents.map((_, at) =>
      gear(`d${at}`, {
        uplinks: at === 0 ? ['WAN'] : [],
        learnt: parents.map((_parent, other) => ({ mac: `d${other}`, port: portTo(at, other) })),
      }),
    );
    const shuffled = all
      .map((one) => [below(100), one] as const)
      .sort(([a], [b]) => a - b)
      .map(([, one]) => one);
    const found = topologyOf([{ controller: 'c', gear: shuffled }]);
    expect(
      Object.fromEntries(found.map(({ name, parent, parentPort }) => [name, parent && `${parent.name} ${parentPort}`])),
    ).toEqual(Object.fromEntries(parents.map((parent, at) => [`d${at}`, at === 0 ? undefined : `d${parent} to${at}`])));
  }
});

test('devices that name each other as parent make no loop, and two that only see each other no guess', () => {
  const links = (all: Gear[]) => topologyOf([{ controller: 'c', gear: all }]).map(({ parent }) => parent?.name);
  expect(links([gear('a', { parent: { mac: 'b' } }), gear('b', { parent: { mac: 'a' } })])).toEqual([undefined, 'b']);
  expect(
    links([gear('a', { learnt: [{ mac: 'b', port: '1' }] }), gear('b', { learnt: [{ mac: 'a', port: '1' }] })]),
  ).toEqual([undefined, undefined]);
});

test("a device's name stays text in Mermaid", () => {
  const nodes = topologyOf([{ controller: 'c', gear: [gear('Büro"]\nclick n1 call x()<img> %%{init}%% `#35;')] }]);
  expect(mermaidOf([{ site: 's', nodes }])).toMatch(/^flowchart TD\nn1\["Büro[^"<>\n`%#{}[\]]*"\]$/);
});
