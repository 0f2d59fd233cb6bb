// Site files through the tools: order, drift, pruning, variables, secrets, many sites, and saved exports.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { QUICK } from '../changes/site.ts';
import { bench, create, ensure, OUTSIDE, update } from './bench.ts';
import { differences, exported, fileOp } from './files.ts';
import { MAIN } from './vendors.ts';

const LAB = { name: 'Lab', vlan: 70, subnet: '10.70.0.0/24' };
const PRINTS = { description: 'Lab prints', action: 'allow', from: 'Lab', to: '10.1.1.106', port: '631,9100' };
const NO_RAW = { description: 'No raw printing', action: 'block', from: 'Lab', to: '10.1.1.106', port: 9100 };
const NO_LAN = { description: 'Lab stays out', action: 'block', from: 'Lab', to: 'LAN' };
const titles = ({ steps }: any) => steps.flatMap(({ does = [] }: any) => does);
const printing = (port: number, answer: string) => `10.70.0.9 > 10.1.1.106 tcp ${port}: ${answer}`;

describe.each(MAIN)('%s', (_name, { start }) => {
  test('rules hold in the order of the file, drift is found and repaired, and all is undone', async () => {
    const b = await bench({ box: start() });
    const before = b.state();
    const file = (...rule: object[]) => fileOp({ network: [LAB], rule });
    const made = await b.apply(file(NO_RAW, PRINTS, NO_LAN));
    await b.passes([printing(631, 'yes'), printing(9100, 'no'), printing(80, 'no')]);
    expect((await b.change(file(NO_RAW, PRINTS, NO_LAN))).status).toBe('unchanged');
    const again = await exported(b, 'box');
    expect((await b.change(fileOp(again, { prune: true }))).status).toBe('unchanged');

    const edit = await b.apply(update('rule', 'Lab prints', { enabled: false }));
    const plan = await b.change(file(NO_RAW, PRINTS, NO_LAN), { dry_run: true });
    expect(titles(plan)).toEqual(['Change the rule "Lab prints": enabled true']);
    await b.undo(edit);
    expect(await exported(b, 'box')).toBe(again);

    const wider = { ...NO_RAW, port: '9100-9102' };
    const swapped = await b.apply(file(PRINTS, wider, NO_LAN));
    await b.passes([printing(9100, 'yes'), printing(9101, 'no'), printing(80, 'no')]);
    const back = await b.apply(file(wider, PRINTS, NO_LAN));
    await b.passes([printing(631, 'yes'), printing(9100, 'no')]);
    for (const change of [back, swapped, made]) await b.undo(change);
    expect(b.state()).toEqual(before);
  });

  test('pruning takes only the listed kinds, and waits whatever the policy', async () => {
    const b = await bench({ box: start() });
    const names = [
      { name: 'a.home.arpa', value: '10.1.1.7' },
      { name: 'b.home.arpa', value: '10.1.1.8' },
    ];
    await b.apply(fileOp({ network: [LAB], dns_record: names, rule: [NO_LAN] }));
    const { network, dns_record: records } = parse(await exported(b, 'box'));
    const without = (list: any[], name: string) => list.filter((one) => one.name !== name);

    await expect(b.change(fileOp({ network: without(network, 'Lab') }, { prune: true }))).rejects.toThrow(
      /the network Lab would take along the rule "Lab stays out"/,
    );
    const waiting = await b.change(fileOp({ dns_record: without(records, 'b.home.arpa') }, { prune: true }));
    expect([waiting.status, titles(waiting)]).toEqual(['awaiting_approval', ['Remove the name b.home.arpa']]);
    expect(b.text()).toContain('10.1.1.8');
    await b.approve(waiting);
    expect(b.text()).not.toContain('10.1.1.8');
    await b.passes([printing(80, 'no')]);

    // What has come since a person was asked is not theirs to have removed.
    const next = await b.change(fileOp({ dns_record: [] }, { prune: true }));
    await b.apply(create('dns_record', names[1]!));
    expect((await b.tryApproving(next)).error).toMatch(/has changed since/);
    expect(b.text()).toContain('10.1.1.7');
  });
});

test('a block that has to get ahead of a new allow keeps its own exceptions', async () => {
  const b = await bench({ box: startOpnsense() });
  const network = [70, 71].map((vlan) => ({ name: `Lab${vlan}`, vlan, subnet: `10.${vlan}.0.0/24`, isolated: true }));
  await b.apply(
    fileOp({ network, rule: [{ description: 'Ping', action: 'allow', from: 'any', to: 'device', protocol: 'icmp' }] }),
  );
  await b.passes(['10.71.0.9 > 10.71.0.1 udp 53: yes', '10.71.0.9 > 10.71.0.1 tcp 443: no']);
});

test('a file that is applied again at once repairs what was edited in between', async () => {
  const b = await bench({ box: startRouteros() });
  const file = fileOp({
    dns_record: [
      { name: 'nas.lan', value: '10.1.1.100' },
      { name: 'new.lan', value: '10.1.1.7' },
    ],
  });
  await b.apply(file);
  await b.sim.run('/ip dns static set [find name=nas.lan] address=10.1.1.66');
  await b.apply(file);
  expect(b.text()).not.toContain('10.1.1.66');
});

test('one file with variables goes to every site of a tag, and a missing variable stops all', async () => {
  const tagged = async (starting: Promise<any>) => {
    const sim = await starting;
    sim.entry.tags = ['shops'];
    return sim;
  };
  const sites = { a: { controllers: 'fw', variables: { n: 11 } }, b: { controllers: ['mt'], variables: { n: 12 } } };
  const b = await bench(
    { fw: tagged(startOpnsense()), mt: tagged(startRouteros()), ui: tagged(startUnifi()) },
    {
      sites: { ...sites, c: { controllers: ['ui'], variables: { n: 13, only: 'c' } } },
      changes: { ...QUICK, wave_wait: '1ms' },
    },
  );
  const [before, shops] = [b.state(), { controller: 'tag:shops' }];
  const network = { name: 'Till', vlan: '${n}', subnet: '10.${n}.70.0/24', isolated: true };
  await expect(b.change(fileOp({ network: [{ ...network, name: '${only}' }] }), shops)).rejects.toThrow(
    /network\[0\]\.name: the site a has no variable only/,
  );
  expect(b.state()).toEqual(before);

  expect((await b.change(fileOp({ network: [network] }), shops)).counts).toEqual({ applied: 3 });
  for (const [name, n] of Object.entries({ fw: 11, mt: 12, ui: 13 }))
    await b.passes([`10.${n}.70.9 > ${OUTSIDE} tcp 443: yes`, `10.${n}.70.9 > 10.1.1.100 tcp 443: no`], {}, name);
  expect((await b.change(fileOp({ network: [network] }), shops)).status).toBe('unchanged');
  expect((await b.change(ensure('settings', { ntp_servers: 'time.example.com' }), shops)).counts).toEqual({
    applied: 3,
  });
  for (const name of ['fw', 'mt', 'ui']) expect(b.text(name)).toContain('time.example.com');
});

test('a site of several devices is one file, whose secrets are set once and never shown', async () => {
  const b = await bench(
    { fw: startOpnsense(), core: startRouteros({ role: 'switch' }), air: startUnifi({ role: 'wifi' }) },
    { sites: { home: ['fw', 'core', 'air'] } },
  );
  const [before, home] = [b.state(), { controller: 'site:home' }];
  expect((await b.change(fileOp(await exported(b, 'site:home'), { prune: true }), home)).status).toBe('unchanged');

  const file = (passphrase: string, options = {}) =>
    fileOp({ network: [LAB], wifi: [{ ssid: 'Lab air', network: 'Lab', passphrase }] }, options);
  const made = await b.apply(file('first ${one} of two'), home);
  expect(b.text('air')).toContain('first ${one} of two');
  expect(b.sims.core.rows('interface/bridge/vlan').map((row: any) => row['vlan-ids'])).toContain('70');
  expect(await b.change(file('second of two'), home)).toMatchObject({
    status: 'unchanged',
    notes: [expect.stringMatching(/^wifi\[0\]: the passphrase was neither compared nor written/)],
  });
  const rotated = await b.apply(file('second of two', { set_secrets: true }), home);
  expect(b.text('air')).toContain('second of two');
  const shown = [made, rotated, await exported(b, 'site:home'), b.gw.audit(), b.gw.logs];
  expect(JSON.stringify(shown)).not.toContain('of two');
  for (const change of [rotated, made]) await b.undo(change);
  expect(b.state()).toEqual(before);
});

test('ports are mapped, and what a site cannot hold stops the file unless it may be left out', async () => {
  const b = await bench({ ui: startUnifi(), fw: startOpnsense() });
  const file = { port: [{ name: 'ether4', network: 'IoT', tagged: [] }] };
  await expect(b.change(fileOp(file))).rejects.toThrow(/^unsupported: port\[0\]: the site has no such port/);
  await b.apply(fileOp(file, { ports: { ether4: 'Switch: Port 7' } }));
  expect(await b.list('port', { id: 'Switch: Port 7' })).toMatchObject([{ network: 'IoT', tagged: [] }]);

  const mixed = { ...file, group: [{ name: 'tills', addresses: ['10.1.1.77'] }] };
  await expect(b.change(fileOp(mixed), { controller: 'fw' })).rejects.toThrow(/^unsupported: port: /);
  expect(b.text('fw')).not.toContain('10.1.1.77');
  const partly = await b.apply(fileOp(mixed, { skip_unsupported: true }), { controller: 'fw' });
  expect(partly.notes[0]).toMatch(/^port: left out/);
  expect(b.text('fw')).toContain('10.1.1.77');
});

test('rules without a description, with the same one, or with text like a variable are exported and found again', async () => {
  const b = await bench({ box: startRouteros() });
  const comments = ['', 'twin', 'twin', String.raw`costs \${n}\0Anetwork: []`];
  for (const [index, comment] of comments.entries())
    await b.sim.run(
      `/ip firewall filter add chain=forward action=drop src-address=10.1.1.${index + 7} comment="${comment}"`,
    );
  const text = await exported(b, 'box');
  expect(parse(text).network).toHaveLength(3);
  expect((await b.change(fileOp(text, { prune: true }))).status).toBe('unchanged');
  await b.apply(fileOp(text.replace('10.1.1.9', '10.1.1.99')));
  await b.passes([
    `10.1.1.8 > ${OUTSIDE} tcp 443: no`,
    `10.1.1.9 > ${OUTSIDE} tcp 443: yes`,
    `10.1.1.99 > ${OUTSIDE} tcp 443: no`,
  ]);
});

test('a site’s exports outlast its router, and the one that replaces it', async () => {
  const b = await bench({ box: startRouteros(), spare: startUnifi({ state: 'factory' }) });
  const file = await exported(b, 'box');
  await b.sim.close();
  await expect(exported(b, 'box')).rejects.toThrow(/The id "saved" gives/);
  expect(await exported(b, 'box', { id: 'saved' })).toBe(file);
  expect(await differences(b, 'box', 'spare', { id: 'saved' })).toContainEqual({
    what: 'network IoT',
    first: 'has it',
    second: 'lacks it',
  });

  b.gw.reconfigure({ controllers: { box: b.sims.spare.entry } });
  expect(await exported(b, 'box')).not.toBe(file);
  const { notes } = await b.call('read_resource', { resource: 'site.file', id: 'saved' });
  expect(await exported(b, 'box', { id: /bak_\w+/.exec(notes[1])![0] })).toBe(file);
});

test('a declared site object is checked on every vendor, and its finding’s fix brings it about', async () => {
  const expected = [
    {
      controller: '*',
      resource: 'site.network',
      match: { name: 'Lab' },
      fields: { subnet: LAB.subnet, isolated: true },
    },
  ];
  const b = await bench({ fw: startOpnsense(), mt: startRouteros(), ui: startUnifi() }, { expected });
  const drift = async () =>
    (await b.gw.rows('audit_network', { controller: '*', checks: ['drift'] })).filter(({ finding }) =>
      finding.startsWith('site.'),
    );
  const findings = await drift();
  expect(findings).toHaveLength(3);
  for (const { fix, controller } of findings) {
    await b.gw.call(fix.tool, fix.args);
    await b.passes([printing(80, 'no'), `10.70.0.9 > ${OUTSIDE} tcp 443: yes`], {}, controller);
  }
  expect(await drift()).toEqual([]);
});

test('a file past a limit is refused before anything is planned', async () => {
  const b = await bench({ box: startRouteros() });
  const blocks = (length: number) =>
    fileOp({ domain_block: Array.from({ length }, (_, n) => ({ domain: `ads${n}.example` })) });
  await expect(b.change(blocks(5001))).rejects.toThrow(/it has 5001 objects, and the limit is 5000/);
  expect(b.sim.traffic.requests).toBe(0);
  await expect(b.change(blocks(1001))).rejects.toThrow(/1001 objects of the file are new here, and the limit is 1000/);
  expect(b.sim.traffic.writes).toBe(0);
});

test('a file of 1,000 objects is applied, exported and pruned', async () => {
  const b = await bench({ box: startOpnsense() });
  const file = {
    dns_record: Array.from({ length: 50 }, (_, n) => ({ name: `host${n}.home.arpa`, value: `10.1.1.${n + 2}` })),
    domain_block: Array.from({ length: 950 }, (_, n) => ({ domain: `ads${n}.example` })),
  };
  await b.apply(fileOp(file));
  expect(b.text().match(/\bads\d+\.example/g)).toHaveLength(950);
  expect((await b.change(fileOp(await exported(b, 'box'), { prune: true }))).status).toBe('unchanged');
  await b.approve(await b.change(fileOp({ domain_block: file.domain_block.slice(0, 900) }, { prune: true })));
  expect(b.text().match(/\bads\d+\.example/g)).toHaveLength(900);
});
