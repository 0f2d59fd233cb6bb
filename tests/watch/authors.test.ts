import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { RouterosSimulator } from '../../src/simulators/routeros/index.ts';
import { growth } from '../../src/watch/history/counters.ts';
import { VENDORS } from '../support/devices.ts';
import { ALLOW_ALL, startGateway } from '../support/gateway.ts';
import { eventsOf, HOUR, macOf, MINUTE, pass, poll, startDevice } from './support.ts';

vi.setConfig({ testTimeout: 180_000 });
// A change waits for the device by the clock, so it runs here.
beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true }));
afterEach(() => void vi.useRealTimers());

async function watched(vendor: (typeof VENDORS)[number], config: object = {}) {
  const device = await startDevice(vendor);
  const controllers = { router: { ...device.entry, writable: true } };
  const gw = await startGateway({ controllers, watch: {}, policy: ALLOW_ALL, ...config });
  onTestFinished(async () => {
    await gw.close();
    await device.close();
  });
  await poll(gw);
  const edits = async () =>
    (await eventsOf(gw, { query: 'config_changed' })).map(({ detail, by }) => `${detail} by ${by}`);
  return { device, gw, controllers, edits };
}

test.each(VENDORS)("%s: a hand edit is not the next caller's, even one that undoes drift", async (vendor) => {
  const { device, gw, controllers, edits } = await watched(vendor);
  // With a store of its own, it is someone else who uses the gateway's account.
  const other = await startGateway({ controllers, policy: ALLOW_ALL });
  onTestFinished(() => other.close());
  const fields = { name: 'wiki.internal', value: '10.1.1.77' };
  const { id } = await other.call('change_resources', {
    operations: [{ op: 'create', resource: 'site.dns_record', fields }],
  });
  await pass(HOUR, HOUR, gw);
  vi.setSystemTime(Date.now() + MINUTE);
  await other.call('undo_change', { id });
  vi.setSystemTime(Date.now() + MINUTE);
  const [{ ip }] = await gw.rows('list_clients', { query: 'smart-tv' });
  await gw.call('block_client', { client: 'smart-tv' });
  await pass(HOUR, HOUR, gw);
  expect((await edits()).slice(1)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(
        vendor === 'unifi'
          ? /^removed [^;]*wiki[^;]* by .*not through Gatewarden$/
          : /^removed [^;]*wiki[^;]* by gatewarden\S*, not through Gatewarden$/,
      ),
      expect.stringMatching(/^(?!.*wiki).*added the block.* by writer through Gatewarden/),
    ]),
  );
  expect(await edits()).toHaveLength(3);
  for (const word of ['smart-tv', 'TV', ip, macOf('smart-tv').toUpperCase()]) {
    expect(await eventsOf(gw, { query: `config_changed ${word}` }), `by ${word}`).toMatchObject([
      { detail: expect.stringMatching(/the block of .*smart-tv/) },
    ]);
  }

  await device.scenario.editByHand('alice', { name: 'git.internal', address: '10.1.1.79' });
  await gw.call('block_client', { client: 'laptop' });
  await pass(HOUR, HOUR, gw);
  expect(await edits()).toContainEqual(expect.stringMatching(/^added [^;]*git\.internal[^;]* by alice/));
  const told = (await gw.rows('diagnose', { check: 'client', target: 'TV' })).filter(({ kind }) => kind === 'event');
  expect(JSON.stringify(told)).toContain('the block of');
  expect(JSON.stringify(told)).not.toMatch(new RegExp(`laptop|${macOf('laptop')}`));
  await expect(gw.call('block_client', { client: 'TV' })).rejects.toThrow(/Did you mean smart-tv\?/);
});

test.each(VENDORS)('%s: a reboot takes no credit, loses no name and adds no bytes', async (vendor) => {
  const { device, gw, edits } = await watched(vendor);
  await pass(MINUTE, MINUTE, gw);
  await device.scenario.editByHand('alice', { name: 'git.internal', address: '10.1.1.79' });
  vi.setSystemTime(Date.now() + MINUTE);
  await gw.call('run_action', { action: 'system.reboot', args: vendor === 'unifi' ? { device: 'Gateway' } : {} });
  await expect.poll(() => gw.call('get_status'), { timeout: 30_000 }).toBeDefined();
  await pass(10 * MINUTE, 5 * MINUTE, gw);
  expect(await eventsOf(gw, { query: 'rebooted' })).toHaveLength(1);
  expect(await edits()).toEqual([expect.stringMatching(/^added [^;]*git\.internal[^;]* by alice\S*, not through/)]);
  // OPNsense's simulator has traffic of its own all the time.
  if (vendor === 'opnsense') return;
  device.scenario.transfer(macOf('laptop'), { down: 700, up: 7 });
  await pass(5 * MINUTE, 5 * MINUTE, gw);
  const usage = await gw.rows('get_history', { what: 'usage' });
  expect(usage.filter(({ note }) => note !== 'sampled').map(({ down_bytes }) => down_bytes)).toEqual([700, 700, 700]);
});

test('a reboot is not credited with a hand edit that took back another', async () => {
  const { device, gw, edits } = await watched('routeros');
  const router = device as RouterosSimulator;
  await router.run('/interface ethernet disable ether4');
  await pass(HOUR, HOUR, gw);
  await router.run('/interface ethernet enable ether4');
  await gw.call('run_action', { action: 'system.reboot' });
  await expect.poll(() => gw.call('get_status'), { timeout: 30_000 }).toBeDefined();
  await pass(HOUR, HOUR, gw);
  expect(await edits()).toEqual([1, 2].map(() => expect.stringMatching(/ether4.* by \w+, not through Gatewarden$/)));
});

test('a hand edit that breaks an invariant raises a finding', async () => {
  const { device, gw } = await watched('routeros', { invariants: [{ from: 'Guest', never_reaches: 'LAN' }] });
  await (device as RouterosSimulator).run('/ip firewall filter remove [find in-interface=vlan30-guest]');
  await pass(HOUR, HOUR, gw);
  expect(await eventsOf(gw, { query: 'finding invariants' })).toMatchObject([
    { subject: 'invariants', detail: expect.stringMatching(/^high: .*broken/) },
  ]);
});

test('a counter that outlives a reboot gives only its growth', () => {
  expect(growth([400e9, 40e9], [400e9 + 5, 40e9], MINUTE)).toEqual([5, 0]);
  expect(growth([400e9, 40e9], [399e9, 40e9], MINUTE)).toBeUndefined();
  expect(growth([400e9, 40e9], [5, 1], MINUTE)).toEqual([5, 1]);
});
