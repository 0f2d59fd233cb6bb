// One change builds on another, and the first is then edited or taken back.
import { describe, expect, test } from 'vitest';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { LAPTOP, NAS, TV, WEB_SERVER } from '../changes/guard/site.ts';
import { bench, BUILT_IN_POLICY, create, ensure, OUTSIDE, remove, update, WAN } from './bench.ts';
import { MAIN } from './vendors.ts';

describe.each(MAIN)('%s', (_name, { start, lacks, sparePort }) => {
  test('a block to any closes the gateway too, and is one rule', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const made = await site.apply(create('rule', { description: 'No TV', action: 'block', from: TV.ip, to: 'any' }));
    await site.passes([`${TV.ip} > 10.1.20.1 udp 53: no`, `${TV.ip} > ${OUTSIDE} tcp 443: no`]);
    expect(await site.list('rule', { where: { description: 'No TV' } })).toMatchObject([{ to: 'any' }]);
    const narrowed = await site.apply(update('rule', 'No TV', { to: 'internet' }));
    await site.passes([`${TV.ip} > 10.1.20.1 udp 53: yes`, `${TV.ip} > ${OUTSIDE} tcp 443: no`]);
    for (const change of [narrowed, made]) await site.undo(change);
    expect(site.state()).toEqual(before);
  });

  test('what points at a client follows its reservation', async () => {
    const site = await bench({ box: start() });
    await site.apply([
      { op: 'ensure', resource: 'site.reservation', fields: { mac: WEB_SERVER.mac } },
      create('forward', { wan_port: 8080, to: WEB_SERVER.ip, port: 80 }),
      create('speed_limit', { client: WEB_SERVER.mac, down: '7M' }),
    ]);
    const before = site.state();
    const moved = await site.apply(update('reservation', WEB_SERVER.mac, { ip: '10.1.1.60' }));
    expect(await site.list('forward', { id: 'tcp 8080' })).toMatchObject([{ to: '10.1.1.60' }]);
    await site.passes([`${OUTSIDE} > ${WAN} tcp 8080: yes`]);
    expect(await site.list('speed_limit', { id: WEB_SERVER.mac })).toMatchObject([{ down: '7 Mbit' }]);
    await site.undo(moved);
    expect(site.state()).toEqual(before);
  });

  test('an edited rule keeps its place among the rules that it met already', async () => {
    const site = await bench({ box: start() });
    const mail = { to: 'internet', protocol: 'tcp', port: 25 };
    await site.apply(create('rule', { ...mail, description: 'No mail', action: 'block', from: 'LAN' }));
    await site.apply(create('rule', { ...mail, description: 'NAS mails', action: 'allow', from: NAS.ip }));
    await site.apply(update('rule', 'No mail', { port: '25,465' }));
    await site.passes([
      `${NAS.ip} > ${OUTSIDE} tcp 25: yes`,
      `${NAS.ip} > ${OUTSIDE} tcp 465: no`,
      `${WEB_SERVER.ip} > ${OUTSIDE} tcp 25: no`,
    ]);

    await site.call('create_network', { name: 'Lab', subnet: '10.70.0.0/24', preset: 'iot' });
    await site.apply(create('rule', { description: 'SSH', action: 'allow', from: 'Lab', to: NAS.ip, port: 22 }));
    await site.apply(update('rule', 'SSH', { to: 'any' }));
    await site.passes([`10.70.0.5 > ${NAS.ip} tcp 22: yes`]);
  });

  test('what was to expire does so after an undo and a redo, or an edit that replaces its rows', async () => {
    const site = await bench({ box: start() }, {}, true);
    const before = site.state();
    const opening = await site.apply(create('forward', { wan_port: 7000, to: NAS.ip }), { expires_in: '4s' });
    const undo = await site.gw.call('undo_change', { id: opening.id });
    expect((await site.gw.call('undo_change', { id: undo.id })).undo_at).toBeDefined();
    await expect.poll(site.state, { timeout: 30_000 }).toEqual(before);

    await site.apply(create('client_block', { client: TV.mac }), { expires_in: '1h' });
    const [{ id }] = await site.gw.rows('list_changes', { query: 'smart-tv' });
    await site.apply(update('client_block', TV.mac, { schedule: '21:00-07:00' }));
    await site.undo({ id });
    expect(await site.list('client_block', { where: { client: TV.mac } })).toEqual([]);
  });

  test('a limit is taken back after its client got another address, which stays reserved', async () => {
    const site = await bench({ box: start() });
    const limit = await site.apply(create('speed_limit', { client: LAPTOP.mac, down: '5M' }));
    await site.apply({ op: 'ensure', resource: 'site.reservation', fields: { mac: LAPTOP.mac, ip: '10.1.1.55' } });
    await site.undo(limit);
    expect(await site.list('speed_limit', { where: { client: LAPTOP.mac } })).toEqual([]);
    expect(await site.list('reservation', { id: LAPTOP.mac })).toMatchObject([{ ip: '10.1.1.55' }]);
  });

  test('the removal of a peer that waits outlasts a new network', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    await site.approve(await site.call('add_vpn_peer', { name: 'handset' }));
    const removal = await site.change(remove('vpn_peer', 'handset'));
    await site.call('create_network', { name: 'Cams', preset: 'iot' });
    expect(await site.approve(removal)).toMatchObject({ status: 'applied' });
  });

  test('a forward that waits outlasts a new network', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const waiting = await site.change(create('forward', { wan_port: 8080, to: NAS.ip, port: 80 }));
    await site.call('create_network', { name: 'Cams', preset: 'iot' });
    await site.approve(waiting);
    await site.passes([`${OUTSIDE} > ${WAN} tcp 8080: yes`]);
  });

  test.each([
    [0, 1, 2],
    [1, 0, 2],
    [2, 0, 1],
  ])(
    'a domain stays blocked until each change that asked for it is undone, in the order %i %i %i',
    async (...order) => {
      const site = await bench({ box: start() }, BUILT_IN_POLICY);
      const before = site.state();
      const asked = [
        ['games', 'chat'],
        ['games', 'films'],
        ['films', 'games', 'shop'],
      ];
      const changes = [];
      for (const names of asked)
        changes.push(await site.call('block_domains', { domains: names.map((name) => `${name}.example`) }));
      for (const index of order) {
        await site.gw.call('undo_change', { id: changes[index].id });
        asked[index] = [];
        const stored = new Set(site.text().match(/(?:games|chat|films|shop)(?=\.example)/g));
        expect(stored).toEqual(new Set(asked.flat()));
      }
      expect(site.state()).toEqual(before);
    },
  );

  test('a domain that is asked for for good outlasts the timed block that held it', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY, true);
    const before = site.state();
    await site.call('block_domains', { domains: ['games.example', 'chat.example'], expires_in: '5s' });
    const kept = await site.call('block_domains', { domains: ['games.example'] });
    expect(kept).toMatchObject({ status: 'applied', title: 'For good: block games.example' });
    expect(kept.undo_at).toBeUndefined();
    await expect.poll(site.text, { timeout: 30_000 }).not.toContain('chat.example');
    expect(site.text()).toContain('games.example');
    await site.undo(kept);
    expect(site.state()).toEqual(before);
  });

  test('an undo that was planned before another change came to rely on its work is refused', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const first = await site.call('block_domains', { domains: ['games.example'] });
    const planned = await site.gw.call('undo_change', { id: first.id, dry_run: true });
    await site.apply([create('domain_block', { domain: 'games.example' }), create('client_block', { client: TV.mac })]);
    await expect(site.gw.call('apply_change', { id: planned.id })).rejects.toThrow(/^conflict/);
    expect(site.text()).toContain('games.example');
  });

  test('one of two timed forwards is kept only with a person', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const forwards = [7000, 7001].map((wan_port) => create('forward', { wan_port, to: NAS.ip }));
    const timed = await site.approve(await site.change(forwards, { expires_in: '1h' }));
    const keeping = await site.change(forwards[0]!);
    expect(keeping).toMatchObject({ status: 'awaiting_approval', reasons: ['exposes'] });
    await site.approve(keeping);
    const undo = async ({ id }: { id: string }) => {
      const undoing = await site.gw.call('undo_change', { id });
      if (undoing.status !== 'applied') await site.approve(undoing);
    };
    await undo(timed);
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: yes`, `${OUTSIDE} > ${WAN} tcp 7001: no`]);
    await undo(keeping);
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: no`]);
  });

  test('an opening that was removed and restored still goes with its change, but not one that was asked for anew', async () => {
    const site = await bench({ box: start() });
    const forward = create('forward', { wan_port: 7000, to: NAS.ip });
    const made = await site.apply(forward);
    const backup = (await site.call('create_backup', {})).id;
    await site.apply(remove('forward', 'tcp 7000'));
    const again = await site.apply(forward, { reason: 'again' });
    expect((await site.gw.call('undo_change', { id: made.id, dry_run: true })).status).toBe('unchanged');
    await site.undo(again);
    expect((await site.call('restore_backup', { id: backup })).status).toBe('applied');
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: yes`]);
    await site.undo(made);
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: no`]);
  });

  test('an object that is asked for again keeps all its parts when its maker goes', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const objects = {
      vpn_peer: { name: 'bob', networks: ['IoT'] },
      network: { name: 'Lab', isolated: true },
      speed_limit: { client: LAPTOP.mac, down: '5M' },
    };
    const creations = Object.entries(objects).map(([kind, fields]) => create(kind, fields));
    const first = await site.apply(creations);
    const whole = site.state();
    await site.undo(first);
    const timed = await site.apply([...creations, create('domain_block', { domain: 'games.example' })], {
      expires_in: '1h',
    });
    const kept = await site.apply(Object.entries(objects).map(([kind, fields]) => ensure(kind, fields)));
    await site.undo(timed);
    // A new peer has new keys.
    const keyless = (state: unknown) => JSON.stringify(state, undefined, 1).replaceAll(/[\w+/]{43}=/g, 'KEY');
    expect(keyless(site.state())).toBe(keyless(whole));
    await site.gw.call('undo_change', { id: kept.id });
    expect(site.state()).toEqual(before);
  });

  test('an opening that has expired does so again when a restore brings it back', async () => {
    const site = await bench({ box: start() }, {}, true);
    await site.apply(create('forward', { wan_port: 7000, to: NAS.ip }), { expires_in: '5s' });
    const { id } = await site.call('create_backup', {});
    const isGone = () => expect.poll(site.text, { timeout: 25_000 }).not.toMatch(/"7000"/);
    expect(site.text()).toMatch(/"7000"/);
    await isGone();
    await expect.poll(() => site.gw.rows('list_changes', { status: 'undone' }), { timeout: 20_000 }).toHaveLength(1);
    expect((await site.call('restore_backup', { id })).notes.join()).toContain('expires again');
    await isGone();
  });

  test('a bedtime holds again after a block and an unblock', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const atBedtimeAndNoon = () =>
      Promise.all(['tue 23:00', 'tue 12:00'].map((at) => site.verdict(TV.ip, OUTSIDE, 443, { at })));
    await site.apply(create('client_block', { client: TV.mac, schedule: '21:00-07:00' }));
    await site.call('block_client', { client: TV.mac });
    const controllers = (name: string) => ({ controllers: { [name]: { ...site.sim.entry, writable: true } } });
    site.gw.reconfigure(controllers('renamed'));
    expect((await site.gw.call('block_client', { client: TV.mac, unblock: true })).status).toBe('applied');
    site.gw.reconfigure(controllers('box'));
    expect(await atBedtimeAndNoon()).toEqual(['deny', 'allow']);
    await site.apply(remove('client_block', TV.mac));
    expect(await atBedtimeAndNoon()).toEqual(['allow', 'allow']);
  });

  test('two blocks in one change both hold, and spare the replies of a forward', async () => {
    const site = await bench({ box: start() });
    await site.apply(create('forward', { wan_port: 5001, to: NAS.ip }));
    await site.apply(
      [TV.ip, '10.1.20.101', NAS.ip].map((from) => create('rule', { action: 'block', from, to: 'internet' })),
    );
    await site.passes([TV.ip, '10.1.20.101', NAS.ip].map((from) => `${from} > ${OUTSIDE} tcp 443: no`));
    expect(await site.verdict('internet', NAS.ip, 5001)).not.toBe('deny');
  });

  test('an edit of a group is taken back after the group was renamed', async () => {
    const site = await bench({ box: start() });
    await site.apply(create('group', { name: 'helpers', addresses: [TV.ip, '10.1.20.101'] }));
    const edit = await site.apply(update('group', 'helpers', { addresses: [TV.ip, '10.1.20.103'] }));
    await site.apply(update('group', 'helpers', { name: 'aides' }));
    await site.undo(edit);
    const [group, ...others] = await site.list('group', { query: '10.1.20.101' });
    expect([group.name, group.addresses.toSorted(), others]).toEqual(['aides', ['10.1.20.101', TV.ip], []]);
  });

  test('two forwards and a move of their host are undone in that order', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const changes = [
      await site.call('publish_service', { client: 'web-server', wan_port: '2222', hostname: 'web' }),
      await site.call('publish_service', { client: 'web-server', wan_port: '8080' }),
      await site.apply(update('reservation', WEB_SERVER.mac, { ip: '10.1.1.51' })),
    ];
    for (const { id } of changes) await site.gw.call('undo_change', { id });
    expect(site.state()).toEqual(before);
  });

  test('the LAN can use what is in a new isolated network, as its impact says', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const made = await site.call('create_network', { name: 'Cams', preset: 'iot', subnet: '10.70.0.0/24' });
    expect(made).toMatchObject({
      status: 'applied',
      impact: expect.arrayContaining([expect.stringMatching(/^LAN.* can reach Cams/)]),
    });
    expect([await site.verdict(NAS.ip, '10.70.0.5', 443), await site.verdict('10.70.0.5', NAS.ip, 443)]).toEqual([
      'allow',
      'deny',
    ]);
    const lab = [
      create('network', { name: 'Lab', isolated: true }),
      create('rule', { action: 'allow', from: 'Lab', to: 'printer', port: 631 }),
    ];
    expect((await site.change(lab, { dry_run: true })).impact.join()).not.toContain('most ports');
  });

  test('a request that names other fields keeps no timed edit', async () => {
    const site = await bench({ box: start() });
    await site.apply(update('network', 'IoT', { dns: ['9.9.9.9'] }), { expires_in: '1h' });
    expect((await site.change(ensure('network', { name: 'IoT', vlan: 20 }))).status).toBe('unchanged');
    expect((await site.change(ensure('network', { name: 'IoT', dns: ['9.9.9.9'] }))).title).toMatch(/^For good/);
  });

  test('a bedtime for a client that is blocked for a while outlasts that block, until it is undone', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const before = site.state();
    const block = await site.call('block_client', { client: TV.mac, expires_in: '1h' });
    const bedtime = await site.apply(ensure('client_block', { client: TV.mac, schedule: '22:00-06:00' }));
    await site.gw.call('undo_change', { id: block.id });
    expect(await site.verdict(TV.ip, OUTSIDE, 443, { at: 'tue 23:00' })).toBe('deny');
    await site.undo(bedtime);
    expect(site.state()).toEqual(before);
  });

  test('an ensure makes a timed opening last only with a person, and an update says when it ends', async () => {
    const site = await bench({ box: start() }, BUILT_IN_POLICY);
    const { id } = await site.approve(
      await site.change(create('forward', { wan_port: 7000, to: NAS.ip }), { expires_in: '1h' }),
    );
    const { notes } = await site.change(update('forward', 'tcp 7000', { port: 81 }), { dry_run: true });
    expect(notes.join()).toContain(`when ${id} expires`);
    const same = ensure('forward', { wan_port: 7000 });
    const beside = await site.change([same, create('domain_block', { domain: 'games.example' })]);
    expect([beside.status, beside.reasons[0]]).toEqual(['awaiting_approval', 'exposes']);
    await site.approve(await site.change(ensure('forward', { wan_port: 7000, port: 81 })));
    await site.gw.call('undo_change', { id });
    await site.passes([`${OUTSIDE} > ${WAN} tcp 7000: yes`]);
  });

  test('a part that is asked for a while longer goes at its own time, and a whole object can end sooner', async () => {
    const site = await bench({ box: start() }, {}, true);
    const before = site.state();
    await site.call('block_domains', { domains: ['games.example', 'chat.example'], expires_in: '6s' });
    const longer = await site.call('block_domains', { domains: ['games.example'], expires_in: '9s' });
    expect(longer.undo_at).toBeDefined();
    const peer = { name: 'bob', networks: ['IoT'] };
    await site.apply(create('vpn_peer', peer), { expires_in: '1h' });
    await site.apply(ensure('vpn_peer', peer), { expires_in: '2s' });
    await expect.poll(site.state, { timeout: 45_000 }).toEqual(before);
  });

  test('a peer is found by its name as it was typed', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const add = (name: string) => site.call('add_vpn_peer', { name, networks: ['IoT'] });
    const made = [await add("Anna's iPhone"), await add('Телефон'), await add('Ноутбук')];
    expect([...made, await add("anna's iphone")].map(({ status }) => status)).toEqual([
      ...Array(3).fill('applied'),
      'unchanged',
    ]);
    await site.apply(update('vpn_peer', "Anna's iPhone", { name: 'anna', networks: ['Guest'] }));
    for (const change of made) expect((await site.gw.call('undo_change', { id: change.id })).status).toBe('applied');
    expect(site.state()).toEqual(before);
  });

  test('the undo of a network that was renamed and back does not say that it stays', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const made = await site.apply(create('network', { name: 'Lab', isolated: true }));
    await site.undo(await site.apply(update('network', 'Lab', { name: 'Shop' })));
    const { notes = [] } = await site.gw.call('undo_change', { id: made.id });
    expect(notes.join()).not.toContain('stays');
    expect(site.state()).toEqual(before);
  });

  test('a domain block is taken back after its network was renumbered', async () => {
    const site = await bench({ box: start() });
    const block = await site.call('block_domains', { domains: ['games.example'], network: 'Guest' });
    await site.apply(update('network', 'Guest', { subnet: '10.1.31.0/24' }));
    await site.undo(block);
    expect(site.text()).not.toContain('games');
  });

  test('the second peer outlasts the first, and a server that was edited stays whole', async () => {
    const site = await bench({ box: start({ state: 'factory' }) });
    const add = (name: string) => site.call('add_vpn_peer', { name, endpoint: 'home.example.com' });
    const [first, second] = [await add('visitor'), await add('mine')];
    await site.undo(first);
    const [{ address }] = await site.list('vpn_peer');
    const [lan] = await site.list('network', { where: { isolated: false } });
    expect(await site.verdict(address, lan.subnet.replace(/\d+\/.*/, '77'), 445)).toBe('allow');
    await site.change(update('vpn_server', 'vpn', { name: 'home', port: 51_999 }));
    await site.undo(second);
    const servers = await site.list('vpn_server');
    expect(servers).toMatchObject([{ name: 'home', port: 51_999 }]);
    expect(servers[0].fault).toBeFalsy();
  });

  test.skipIf('wifi' in lacks)('the second isolated Wi-Fi stays isolated when the first goes', async () => {
    const site = await bench({ box: start({ state: 'factory' }) });
    const before = site.state();
    const make = (name: string) => site.call('create_network', { name, preset: 'iot', ssid: name });
    const [first, second] = [await make('Party'), await make('Cams')];
    await site.undo(first);
    expect(await site.list('wifi', { id: 'Cams' })).toMatchObject([{ network: 'Cams' }]);
    expect(site.text()).not.toContain('Party');
    await site.undo(second);
    expect(site.state()).toEqual(before);
  });

  test.skipIf('wifi' in lacks)('an edit of an SSID is taken back after its network got another VLAN', async () => {
    const site = await bench({ box: start() });
    await site.call('create_network', { name: 'Lab', vlan: 70, preset: 'iot', ssid: 'Lab air' });
    const renaming = await site.apply(update('wifi', 'Lab air', { ssid: 'Bench' }));
    await site.apply(update('network', 'Lab', { vlan: 80 }));
    await site.undo(renaming);
    expect(await site.list('wifi', { id: 'Lab air' })).toMatchObject([{ network: 'Lab' }]);
  });

  test.skipIf('port' in lacks)('a port goes back to where it was when its network is undone', async () => {
    const site = await bench({ box: start() });
    const before = site.state();
    const made = await site.apply(create('network', { name: 'Cams', vlan: 70, isolated: true }));
    const moved = await site.apply(update('port', sparePort ?? 'Switch: Port 4', { network: 'Cams' }));
    await site.apply(update('network', 'Cams', { vlan: 77 }));
    await site.undo(made);
    expect((await site.gw.call('undo_change', { id: moved.id })).status).toBe('unchanged');
    expect(site.state()).toEqual(before);
  });

  test('a link keeps the far router out, and follows a network to its new subnet', async () => {
    const site = await bench({ a: start({ site: 1 }), b: start({ site: 2 }) });
    await site.apply(create('network', { name: 'Lab', subnet: '10.70.0.0/24' }), { controller: 'b' });
    const linking = await site.apply(create('link', { to: 'b', networks: ['IoT'], remote_networks: ['Lab'] }));
    expect(linking.impact.join()).not.toContain('to-b (except');
    await site.passes([`10.1.240.2 > ${NAS.ip} tcp 22: no`, '10.1.240.2 > 10.1.1.1 tcp 443: no']);
    await site.apply(update('network', 'Lab', { subnet: '10.55.0.0/24' }), { controller: 'b' });
    expect(await site.list('link')).toMatchObject([{ subnet: '10.1.240.0/29', remote_networks: ['10.55.0.0/24'] }]);
    expect(await site.verdict(TV.ip, '10.55.0.50', 443, { controller: '*' })).toBe('allow');
    const oneEnd = await site.call('check_access', { from: TV.ip, to: '10.55.0.1', port: 22 });
    expect(oneEnd.verdict === 'deny' || /not read/.test(oneEnd.notes.join())).toBe(true);
    const removal = await site.apply(remove('link', 'b'));
    expect(site.text('a') + site.text('b')).not.toContain('10.1.240.');
    await site.undo(removal);
    await site.undo(linking);
    expect(site.text('a') + site.text('b')).not.toMatch(/Link to-|10\.1\.240\./);
  });
});

test('on RouterOS, VLAN filtering goes with its network, and NTP stays on for a later server', async () => {
  const site = await bench({ box: startRouteros({ state: 'factory' }) });
  const before = site.state();
  const made = await site.call('create_network', { name: 'Cams', preset: 'iot', ssid: 'Cams' });
  const moved = await site.apply(update('port', 'ether3', { network: 'Cams' }));
  await site.apply(update('network', 'Cams', { vlan: 77 }));
  await site.undo(made);
  await site.gw.call('undo_change', { id: moved.id });
  expect(site.state()).toEqual(before);

  const first = await site.apply(update('settings', undefined, { ntp_servers: ['a.example.com'] }));
  const both = { ntp_servers: ['a.example.com', 'b.example.com'] };
  const second = await site.apply(update('settings', undefined, both));
  await site.gw.call('undo_change', { id: first.id });
  expect(await site.list('settings')).toMatchObject([both]);
  await site.undo(second);
  expect(site.state()).toEqual(before);
});

test('on a factory RouterOS, the first port of a VLAN turns filtering on', async () => {
  const site = await bench({ box: startRouteros({ state: 'factory' }) });
  await site.apply(create('network', { name: 'Cams', vlan: 70, isolated: true }));
  const before = site.state();
  const moved = await site.apply(update('port', 'ether3', { network: 'Cams' }));
  expect(site.sim.rows('interface/bridge')).toMatchObject([{ 'vlan-filtering': 'yes' }]);
  expect(await site.list('port', { id: 'ether3' })).toMatchObject([{ network: 'Cams' }]);
  await site.undo(moved);
  expect(site.state()).toEqual(before);
});

test('on RouterOS, an allow expires after an edit that replaced its row', async () => {
  const site = await bench({ box: startRouteros() }, {}, true);
  const before = site.state();
  const resource = 'ip.firewall.filter';
  const fields = { chain: 'forward', action: 'accept', protocol: 'tcp', 'tcp-flags': 'syn,!ack', comment: 'brief' };
  await site.apply({ op: 'create', resource, fields }, { expires_in: '5s' });
  const [{ '.id': id }] = site.sim.rows('ip/firewall/filter').filter(({ comment }: any) => comment === 'brief');
  await site.apply({ op: 'update', resource, id, fields: { 'tcp-flags': 'syn' } });
  await expect.poll(site.state, { timeout: 30_000 }).toEqual(before);
});

test('the bare GUEST of a factory OPNsense becomes a guest network in one call', async () => {
  const site = await bench({ box: startOpnsense({ state: 'factory' }) });
  expect((await site.call('create_network', { name: 'Guest', preset: 'guest' })).status).toBe('applied');
  await site.passes(['192.168.20.5 > 192.168.20.1 udp 53: yes', '192.168.20.5 > 192.168.1.5 tcp 445: no']);
});

test('on RouterOS, a block of a client does not read as an allow after its network was made again', async () => {
  const site = await bench({ box: startRouteros() });
  await site.undo(await site.apply(remove('network', 'IoT')));
  await site.call('block_client', { client: TV.mac });
  expect(await site.verdict(TV.ip, OUTSIDE, 443)).not.toBe('allow');
});

test('two links to one site are undone apart, after each was edited', async () => {
  const [opnsense, routeros, unifi] = MAIN.map(([, { start }]) => start);
  const site = await bench({ u: unifi!({ site: 1 }), r: routeros!({ state: 'factory' }), o: opnsense!({ site: 2 }) });
  const first = await site.change(create('link', { to: 'r' }), { controller: 'o' });
  await site.call('create_network', { name: 'Shop', subnet: '10.9.0.0/24' });
  const second = await site.change(create('link', { to: 'r', networks: ['Shop'] }));
  await site.change(update('network', 'Shop', { subnet: '10.8.0.0/24' }));
  await site.call('create_network', { controller: 'r', name: 'Cam', preset: 'iot' });
  await site.change(update('link', 'o', { networks: ['Cam'] }), { controller: 'r' });
  await site.undo(first);
  await site.undo(second);
  expect(['u', 'r', 'o'].map((name) => site.text(name)).join()).not.toMatch(/to-[uro]\b/);
}, 120_000);
