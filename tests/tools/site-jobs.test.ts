import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { ALLOW_ALL, startGateway, type TestGateway } from '../support/gateway.ts';

const CAMERAS = { controller: 'tag:home', name: 'Cameras', preset: 'iot', ssid: 'Home Cameras' };
let devices: Record<'fw' | 'core' | 'wifi' | 'office' | 'cabin', Simulator>;
let gw: TestGateway;

const stateOf = (name: keyof typeof devices) => JSON.stringify(devices[name].snapshot());
const home = () => [devices.fw, devices.core, devices.wifi].map((device) => device.snapshot());

beforeAll(async () => {
  const [fw, core, wifi, office, cabin] = await Promise.all([
    startOpnsense({ ssh: true }),
    startRouteros({ role: 'switch' }),
    startUnifi({ role: 'wifi' }),
    startRouteros({ site: 2 }),
    startRouteros({ site: 3 }),
  ]);
  devices = { fw, core, wifi, office, cabin };
  const tags = { fw: ['home', 'all'], core: ['home', 'all'], wifi: ['home'], office: ['all'], cabin: ['all'] };
  const entries = Object.entries(devices).map(([name, { entry }]) => [name, { ...entry, tags: tags[name as 'fw'] }]);
  gw = await startGateway({ controllers: Object.fromEntries(entries), policy: ALLOW_ALL });
});
afterEach(() => Object.values(devices).forEach((device) => device.faults.clear()));
afterAll(async () => {
  await gw.close();
  await Promise.all(Object.values(devices).map((device) => device.close()));
});

test('one network spans the firewall, the switch and the Wi-Fi, and is undone on all three', async () => {
  const before = home();
  const change = await gw.call('create_network', CAMERAS);
  expect(change.status).toBe('applied');
  expect(stateOf('fw')).toContain('10.1.40.1');
  expect(stateOf('core')).toMatch(/"vlan-ids":"40"/);
  const wlan = (devices.wifi as any).collection('wlanconf').find((row: any) => row.name === 'Home Cameras');
  expect(wlan.x_passphrase).toHaveLength(23);
  expect(JSON.stringify([change, gw.audit()])).not.toContain(wlan.x_passphrase);
  expect(JSON.stringify(change)).toContain(`/console/changes/${change.id}`);

  expect((await gw.call('create_network', { ...CAMERAS, reason: 'asked again' })).status).toBe('unchanged');
  expect((await gw.call('undo_change', { id: change.id })).status).toBe('applied');
  expect(home()).toEqual(before);
});

test('a failure at any write of any device rolls the network back everywhere', { timeout: 180_000 }, async () => {
  const before = home();
  let failures = 0;
  for (const name of ['fw', 'core', 'wifi'] as const) {
    for (const on of ['write', 'activate'] as const) {
      for (let skip = 0, struck = true; struck; skip++) {
        struck = false;
        devices[name].faults.inject({ kind: 'error', on, skip, onStrike: () => (struck = true) });
        const outcome = await gw
          .call('create_network', { ...CAMERAS, reason: `${name} ${on} ${skip}` })
          .catch((error) => error);
        devices[name].faults.clear();
        if (outcome instanceof Error) {
          failures++;
          expect(outcome.message, `${name} ${on} ${skip}`).toMatch(/^(rolled_back|device_error)/);
        } else {
          await gw.call('undo_change', { id: outcome.id });
        }
        expect(home(), `${name} ${on} ${skip}`).toEqual(before);
      }
    }
  }
  expect(failures).toBeGreaterThan(8);
});

test('what no device of the site can do is refused, not weakened', async () => {
  await expect(gw.call('create_network', { ...CAMERAS, controller: 'fw' })).rejects.toThrow(/^unsupported: .*Wi-Fi/);
  await expect(gw.call('create_network', { controller: 'core', name: 'X', preset: 'guest' })).rejects.toThrow(
    /^unsupported/,
  );
  await expect(gw.call('create_network', { controller: 'tag:all', name: 'X' })).rejects.toThrow(
    /several route: fw, office, cabin/,
  );
  await expect(gw.call('block_client', { controller: 'tag:all', client: 'printer' })).rejects.toThrow(
    /could mean 3 clients/,
  );
  await expect(gw.call('block_client', { controller: '*', client: 'printer' })).rejects.toThrow(/^invalid_input/);
});

test('a service on a tag goes to the site’s router', async () => {
  await gw.call('publish_service', { controller: 'tag:home', client: 'laptop' });
  expect(stateOf('fw')).toContain('02:5e:01:00:00:02');
});

test('a block on a tag reaches each device that can do it, and an offline site stops no other', async () => {
  devices.cabin.faults.inject({ kind: 'drop_before', times: Infinity });
  const reply = await gw.reply('block_domains', { controller: 'tag:all', domains: ['ads.example'] });
  expect(stateOf('fw')).toContain('ads.example');
  expect(stateOf('office')).toContain('ads.example');
  expect(stateOf('cabin') + stateOf('core')).not.toContain('ads.example');
  expect(reply.content[0].text).toMatch(/cabin.*offline/);
  expect(reply.content[0].text).toMatch(/core.*skipped|skipped.*core/);
});
