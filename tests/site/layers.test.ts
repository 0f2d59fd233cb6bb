// Timed changes to one object end in another order than the reverse of that in which they came.
import { describe, expect, test } from 'vitest';
import { NAS, PRINTER, THERMOSTAT, TV } from '../changes/guard/site.ts';
import { bench, BUILT_IN_POLICY, create, ensure, OUTSIDE, remove, update, WAN } from './bench.ts';
import { clockOf, MINUTE } from './clock.ts';
import { MAIN } from './vendors.ts';

const [SHORT, LONG] = [{ expires_in: '15m' }, { expires_in: '35m' }];

describe.each(MAIN)('%s', (vendor, { start }) => {
  /** Under the built-in policy, with a person who approves what waits. */
  async function timedSite(devices = { box: start() } as Record<string, Promise<any>>) {
    const site = await bench(devices, BUILT_IN_POLICY, true);
    const wait = clockOf(site);
    const done = async (asking: Promise<any>) => {
      const asked = await asking;
      const result = asked.status === 'awaiting_approval' ? await site.approve(asked) : asked;
      expect(result.status).toBe('applied');
      await wait(MINUTE);
      return result;
    };
    const blockedAt = async () => {
      const times = ['12:00', '22:00', '23:30'];
      const verdicts = await Promise.all(times.map((time) => site.verdict(TV.ip, OUTSIDE, 443, { at: `tue ${time}` })));
      return times.filter((_time, index) => verdicts[index] === 'deny');
    };
    return { ...site, done, blockedAt, wait, later: () => wait(20 * MINUTE) };
  }

  test('a bedtime comes back after a shorter one and a block, or a block and an unblock', async () => {
    const site = await timedSite();
    await site.done(site.change(ensure('client_block', { client: TV.mac, schedule: '21:00-07:00' })));
    await site.done(site.change(update('client_block', TV.mac, { schedule: '23:00-07:00' }), SHORT));
    await site.done(site.call('block_client', { client: TV.mac, ...LONG }));
    await site.later();
    expect(await site.blockedAt()).toEqual(['12:00', '22:00', '23:30']);
    await site.later();
    expect(await site.blockedAt()).toEqual(['22:00', '23:30']);

    await site.done(site.call('block_client', { client: TV.mac, ...SHORT }));
    await site.done(site.call('block_client', { client: TV.mac, unblock: true, ...LONG }));
    await site.later();
    await site.later();
    expect(await site.blockedAt()).toEqual(['22:00', '23:30']);
  });

  test.each([
    ['block_client', { client: TV.mac }, {}],
    ['block_domains', { domains: ['games.example'] }, { domains: ['games.example', 'chat.example'] }],
  ])('a lasting %s outlasts a pause and a timed block in that pause', async (tool, args, more) => {
    const site = await timedSite();
    const before = site.state();
    const first = await site.done(site.call(tool, args));
    await site.done(site.call(tool, { ...args, unblock: true, ...SHORT }));
    await site.done(site.call(tool, { ...args, ...more, ...LONG }));
    await site.later();
    await site.later();
    if (tool === 'block_client') await site.passes([`${TV.ip} > ${OUTSIDE} tcp 443: no`], { [TV.ip]: TV.mac });
    else expect(site.text()).toContain('games.example');
    await site.done(site.gw.call('undo_change', { id: first.id }));
    expect(site.state()).toEqual(before);
  });

  test('an unblock brings back the bedtime that holds by then, and no other', async () => {
    const site = await timedSite();
    const bedtime = (schedule: string, more = {}) =>
      site.done(site.change(ensure('client_block', { client: TV.mac, schedule }), more));
    const block = (unblock = false) => site.done(site.call('block_client', { client: TV.mac, unblock }));
    const blockAround = async (waits: boolean) => {
      await block();
      if (waits) await site.later();
      await block(true);
      if (!waits) await site.later();
      return site.blockedAt();
    };
    for (const waits of [true, false]) {
      await bedtime('21:00-07:00', SHORT);
      expect(await blockAround(waits)).toEqual([]);
    }
    await bedtime('21:00-07:00');
    for (const waits of [true, false]) {
      await site.done(site.change(update('client_block', TV.mac, { schedule: '23:00-07:00' }), SHORT));
      expect(await blockAround(waits)).toEqual(['22:00', '23:30']);
    }
    await site.done(site.change(remove('client_block', TV.mac), SHORT));
    expect(await blockAround(true)).toEqual(['22:00', '23:30']);
  });

  test('a peer reaches what it did before two timed widenings', async () => {
    const site = await timedSite();
    const reaching = (networks: string[], more = {}) =>
      site.done(site.change(ensure('vpn_peer', { name: 'visiting', networks }), more));
    await reaching(['IoT']);
    const [{ address }] = await site.list('vpn_peer', { query: 'visiting' });
    await reaching(['IoT', 'LAN'], SHORT);
    await reaching(['LAN'], LONG);
    await site.later();
    await site.passes([`${address} > ${TV.ip} tcp 443: no`, `${address} > ${NAS.ip} tcp 445: yes`]);
    await site.later();
    await site.passes([`${address} > ${TV.ip} tcp 443: yes`, `${address} > ${NAS.ip} tcp 445: no`]);
  });

  test.skipIf(vendor === 'OPNsense')('an undo does not reopen a Wi-Fi that was open for a while', async () => {
    const site = await timedSite();
    await site.done(site.change(create('wifi', { ssid: 'Party', network: 'Guest' })));
    await site.done(site.change(update('wifi', 'Party', { security: 'open' }), SHORT));
    const { id } = await site.done(
      site.change(update('wifi', 'Party', { security: 'wpa2', passphrase: 'a long passphrase' })),
    );
    await site.later();
    await expect(site.gw.call('undo_change', { id })).rejects.toThrow(/^conflict/);
  });

  test('neither of two timed resolvers stays', async () => {
    const site = await timedSite();
    const before = await site.list('settings');
    await site.done(site.change(ensure('settings', { ntp_servers: ['a.example'] }), { expires_in: '1h' }));
    await site.done(site.change(update('settings', '', { dns_servers: ['9.9.9.10'], time_zone: 'Asia/Tokyo' }), SHORT));
    await site.done(site.change(update('settings', '', { dns_servers: ['1.1.1.2'] }), LONG));
    await site.later();
    expect(site.text()).toContain('1.1.1.2');
    expect(site.text()).not.toMatch(/9\.9\.9\.10|Tokyo/);
    await site.later();
    expect(site.text()).not.toMatch(/9\.9\.9\.10|1\.1\.1\.2/);
    await site.wait(25 * MINUTE);
    expect(await site.list('settings')).toEqual(before);
  });

  test('a rule that is widened for a while and then for good stays as it was last asked for', async () => {
    const site = await timedSite();
    const rule = { description: 'prints', action: 'allow', from: THERMOSTAT.ip, to: PRINTER.ip, port: 9001 };
    await site.done(site.change(create('rule', rule)));
    await site.done(site.change(update('rule', 'prints', { port: '9001,9002' }), SHORT));
    const last = await site.done(site.change(update('rule', 'prints', { port: '9001,9002,9004' })));
    const ports = (...answers: string[]) =>
      site.passes([9001, 9002, 9004].map((port, at) => `${THERMOSTAT.ip} > ${PRINTER.ip} tcp ${port}: ${answers[at]}`));
    await site.later();
    await ports('yes', 'yes', 'yes');
    await site.done(site.gw.call('undo_change', { id: last.id }));
    await ports('yes', 'no', 'no');
  });

  test('a forward that is on for a while stays on when it is published for good', async () => {
    const site = await timedSite();
    const forward = { wan_port: 7000, to: NAS.ip, port: 7000 };
    await site.done(site.change(create('forward', { ...forward, enabled: false })));
    await site.done(site.change(update('forward', 'tcp 7000', { enabled: true }), SHORT));
    await site.done(site.call('publish_service', { client: NAS.ip, wan_port: 7000, port: 7000 }));
    await site.later();
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: yes`]);
  });

  test('a block that is asked for for good just as it expires stays', async () => {
    const site = await timedSite();
    const domains = ['games.example'];
    const { undo_at } = await site.call('block_domains', { domains, ...SHORT });
    const expiring = site.wait(Date.parse(undo_at) + 1000 - Date.now());
    expect((await site.call('block_domains', { domains })).status).toBe('applied');
    await expiring;
    await site.later();
    expect(site.text()).toContain('games.example');
  });

  test("someone else's domain block does not keep a timed network", async () => {
    const site = await timedSite();
    await site.done(site.change(create('network', { name: 'Party', isolated: true }), SHORT));
    await site.done(site.gw.as('colleague').call('block_domains', { domains: ['games.example'], network: 'Party' }));
    await site.done(site.change(update('network', 'Party', { name: 'Feast' })));
    await site.later();
    expect(site.text()).not.toMatch(/Feast|games\.example/);
  });

  test('of two peers that wait, the lasting one outlasts the timed one', async () => {
    const site = await timedSite();
    const guest = await site.call('add_vpn_peer', { name: 'visiting', networks: ['IoT'], ...SHORT });
    const own = await site.call('add_vpn_peer', { name: 'staying', networks: ['IoT'] });
    for (const waiting of [guest, own]) await site.approve(waiting);
    await site.later();
    const [{ address }] = await site.list('vpn_peer', { query: 'staying' });
    expect(site.text()).not.toContain('visiting');
    await site.passes([`${address} > ${TV.ip} tcp 443: yes`, `${address} > ${NAS.ip} tcp 445: no`]);
  });

  test('a timed link is kept from its other end', async () => {
    const site = await timedSite({ a: start({ site: 1 }), b: start({ site: 2 }) });
    await site.done(site.change(create('link', { to: 'b', networks: ['IoT'], remote_networks: ['LAN'] }), SHORT));
    const back = ensure('link', { to: 'a', networks: ['LAN'], remote_networks: ['IoT'] });
    const kept = await site.done(site.change(back, { controller: 'b' }));
    await site.later();
    expect(await site.verdict(TV.ip, '10.2.1.50', 443, { controller: '*' })).toBe('allow');
    await site.done(site.gw.call('undo_change', { id: kept.id }));
    expect(site.text('a') + site.text('b')).not.toContain('10.1.240.');
  });
});
