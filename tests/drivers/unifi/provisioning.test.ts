import { expect, test } from 'vitest';
import { create, siteForTest, type TestSite, update } from './support.ts';

const RECORD = create('static_dns', { key: 'a.home.arpa', value: '10.1.1.9' });

function runsWhatIsStored({ sim, find }: TestSite, device: string): boolean {
  return sim.state.status(find('device', device)).runs === sim.state.configuration;
}

test.each([0, 200])(
  'a change ends when the gateway runs it, which shows that it is due after %i ms',
  async (noticeMs) => {
    const site = await siteForTest({ provisionMs: 500, quirks: { noticeMs } });
    expect(await site.change(RECORD)).toMatchObject({ status: 'applied' });
    expect(runsWhatIsStored(site, 'Gateway')).toBe(true);
  },
);

test('the new connection that proves access is made under the new rules', async () => {
  const site = await siteForTest({ provisionMs: 400 });
  const seen: boolean[] = [];
  site.sim.faults.inject({
    kind: 'ignore_field',
    match: /stat\/sysinfo/,
    times: Infinity,
    onStrike: () =>
      void seen.push(site.find('firewall-policies', 'x') !== undefined && runsWhatIsStored(site, 'Gateway')),
  });
  const ends = { source: { zone_id: 'Internal' }, destination: { zone_id: 'Gateway', port: '443' } };
  await site.change(create('firewall_policy', { name: 'x', action: 'BLOCK', protocol: 'tcp', ...ends }));
  expect(seen.at(-1)).toBe(true);
});

test('a change that the devices never take is taken back', async () => {
  const { sim, change, find } = await siteForTest({}, { timeout: '1s' });
  sim.faults.inject({ kind: 'service_down', on: 'write' });
  await expect(change(update('wlan', 'Home', { hide_ssid: true }))).rejects.toThrow(
    /^rolled_back: .*still provisioning/,
  );
  expect(find('wlanconf', 'Home').hide_ssid).toBe(false);
});

test('a change is refused while the device that would enforce it is offline, and others do not hold it up', async () => {
  const site = await siteForTest();
  const status = (name: string) => site.sim.state.status(site.find('device', name));
  status('Gateway').state = 0;
  status('Switch').state = 0;
  status('Office AP').isBehind = true;
  await expect(site.change(RECORD)).rejects.toThrow(/Gateway is not online/);
  await expect(site.change(update('port', 'Switch/6', { poe_mode: 'auto' }))).rejects.toThrow(/Switch is not online/);
  expect(site.sim.traffic.writes).toBe(0);
  await site.change(update('device', 'Switch', { name: 'Old switch' }), update('wlan', 'Home', { hide_ssid: true }));
  expect(runsWhatIsStored(site, 'Hall AP')).toBe(true);
});

test('a device that is being provisioned is not reported as down', async () => {
  const { sim, withDriver, find } = await siteForTest();
  sim.state.occupy(find('device', 'Gateway'), 5, 60_000);
  const { items } = await withDriver((driver, call) => driver.health(call));
  expect(items).toContainEqual(expect.objectContaining({ kind: 'wan', up: true }));
  expect(items.filter((reading) => 'up' in reading && !reading.up)).toEqual([]);
});

test('an update that is saved in part and then refused is taken back', async () => {
  const { sim, change } = await siteForTest();
  const before = sim.snapshot();
  sim.faults.inject({ kind: 'error_after', on: 'write', field: 'hide_ssid' });
  await expect(change(update('wlan', 'Home', { name: 'House', hide_ssid: true }))).rejects.toThrow(/^rolled_back/);
  expect(sim.snapshot()).toEqual(before);
});
