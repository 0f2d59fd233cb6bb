import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import type { Simulator } from '../../src/simulators/shared/simulator.ts';
import { leakedSecrets, VENDORS } from '../support/devices.ts';
import { startGateway, type TestGateway } from '../support/gateway.ts';
import { DAY, eventsOf, HOUR, macOf, newcomer, pass, poll, startDevice, stopClock, timeAt } from './support.ts';

const STEP = 12 * HOUR;
const GB = 1e9;
const NEXT_VERSION = { opnsense: '26.1.99', routeros: '7.99.1', unifi: '10.99.1' };

describe.each(VENDORS)('a month on %s', (vendor) => {
  let busy: Simulator;
  let quiet: Simulator;
  let gw: TestGateway;
  const history = (args: object) => gw.rows('get_history', { controller: 'busy', since: '30d', limit: 100, ...args });

  beforeAll(async () => {
    stopClock();
    [busy, quiet] = await Promise.all([startDevice(vendor), startDevice(vendor, { site: 2 })]);
    const { scenario } = busy;
    scenario.quiet();
    gw = await startGateway({
      controllers: { busy: busy.entry, quiet: quiet.entry },
      watch: { health: '12h', clients: '12h', config: '1d' },
    });
    const record = (name: string) => ({
      op: 'create',
      resource: 'site.dns_record',
      fields: { name, value: '10.1.1.78' },
    });
    const ours = (name: string) => gw.call('change_resources', { controller: 'busy', operations: [record(name)] });
    const script: Record<number, () => unknown> = {
      1: () => scenario.transfer(macOf('smart-tv'), { down: 9 * GB, up: 70 }),
      2: () => scenario.join(newcomer('tablet', 1)),
      3: () => scenario.uplink({ up: false }),
      4: () => scenario.uplink({ up: true }),
      5: () => scenario.editByHand('alice', { name: 'wiki.internal', address: '10.1.1.77' }),
      8: () => scenario.leave(newcomer('tablet', 1).mac),
      9: () => scenario.join(newcomer('tablet', 1)),
      10: () => ours('ours.internal'),
      12: () => scenario.power(false),
      13: () => scenario.power(true),
      15: () => scenario.transfer(macOf('laptop'), { down: 5 * GB, up: 2 * GB }),
      18() {
        scenario.reboot(NEXT_VERSION[vendor]);
        scenario.transfer(macOf('laptop'), { down: 2 * GB, up: GB });
      },
      async 22() {
        await scenario.editByHand('bob', { name: 'git.internal', address: '10.1.1.79' });
        await ours('both.internal');
      },
      25: () => scenario.transfer(macOf('smart-tv'), { down: 1, up: 2 }),
    };
    await poll(gw);
    for (let at = 0; at < 30 * DAY; at += STEP) {
      await script[at / DAY]?.();
      await pass(STEP, STEP, gw);
    }
  }, 300_000);
  afterAll(async () => {
    await gw.close();
    await Promise.all([busy.close(), quiet.close()]);
    vi.useRealTimers();
  });

  test('gives back exactly its outages, new clients and edits', async () => {
    const events = await eventsOf(gw, { controller: 'busy' });
    const backup = expect.stringMatching(/^bak_/);
    const edit = (day: number, name: string, by: RegExp) => ({
      time: timeAt(day * DAY),
      event: 'config_changed',
      detail: expect.stringMatching(new RegExp(`^added [^;]*${name}\\.internal[^;]*$`)),
      by: expect.stringMatching(by),
      backup,
    });
    const ours = /^writer through Gatewarden \(chg_\w+\)$/;
    const wan = expect.stringMatching(/^(?:WAN|ether1)$/);
    expect(events).toEqual([
      {
        time: timeAt(2.5 * DAY),
        event: 'new_client',
        subject: 'tablet',
        detail: expect.stringContaining('10.1.20.151, on IoT'),
      },
      { time: timeAt(3.5 * DAY), event: 'wan_down', subject: wan },
      { time: timeAt(4.5 * DAY), event: 'wan_up', subject: wan, detail: 'after 1d' },
      edit(5, 'wiki', /^alice\S*, not through Gatewarden$/),
      edit(10, 'ours', ours),
      { time: timeAt(12.5 * DAY), event: 'device_down', detail: 'it cannot be reached' },
      { time: timeAt(13 * DAY), event: 'rebooted' },
      { time: timeAt(13.5 * DAY), event: 'device_up', detail: 'after 1d' },
      { time: timeAt(18 * DAY), event: 'rebooted' },
      { time: timeAt(18.5 * DAY), event: 'upgraded', detail: expect.stringContaining(`to ${NEXT_VERSION[vendor]}`) },
      edit(22, 'both', ours),
      edit(22, 'git', /^bob\S*, not through Gatewarden$/),
    ]);
    expect(leakedSecrets(JSON.stringify(events), busy)).toEqual([]);
  });

  test('gives back exactly its bytes', async () => {
    const rows = await history({ what: 'usage' });
    const bytes = rows.map(({ kind, name, down_bytes, up_bytes }) => [
      kind === 'uplink' ? kind : name,
      down_bytes,
      up_bytes,
    ]);
    const [laptop, tv] = [
      [7 * GB, 3 * GB],
      [9 * GB + 1, 72],
    ];
    const byClient = vendor !== 'opnsense';
    expect(bytes).toEqual([
      ['uplink', 16 * GB + 1, 3 * GB + 72],
      ['LAN', ...laptop],
      ...(byClient ? [['laptop', ...laptop]] : []),
      ['IoT', ...tv],
      ...(byClient ? [['smart-tv', ...tv]] : []),
    ]);
    const [day] = await history({ what: 'usage', since: timeAt(DAY), until: timeAt(2 * DAY) });
    expect(day).toMatchObject({ kind: 'uplink', down_bytes: 9 * GB, up_bytes: 70 });
    const [named] = await history({ what: 'usage', query: 'smart-tv' });
    expect(named.note).toBe(byClient ? undefined : 'sampled');
  });

  test('gives back exactly its uptime', async () => {
    const rows = await history({ what: 'uptime' });
    expect(rows.find(({ kind }) => kind === 'controller')).toMatchObject({
      up_percent: 96.666,
      outages: 1,
      down: '1d',
    });
    expect(rows.find(({ kind }) => kind === 'uplink')).toMatchObject({
      outages: 1,
      down: '1d',
      watched: '28d12h of 30d',
    });
  });

  test('a quiet one gives no event, and one backup', async () => {
    const answer = await gw.call('get_history', { controller: 'quiet', since: '30d' });
    expect(answer).toMatchObject({ rows: [] });
    expect(answer.notes).toBeUndefined();
    expect(await gw.rows('list_backups', { controller: 'quiet' })).toHaveLength(1);
    expect(gw.logs.filter((line) => /watched|history/.test(line))).toEqual([]);
  });
});
