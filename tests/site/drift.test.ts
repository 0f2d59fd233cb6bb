// Site files against hand edits of the vendor's own rows, and against one another.
import { describe, expect, test } from 'vitest';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { type Bench, bench, create, OUTSIDE, WAN } from './bench.ts';
import { CASES } from './cases.ts';
import { exported, fileOp, replacement } from './files.ts';
import { MAIN, VARIANTS } from './vendors.ts';

const TILL = { name: 'Till', vlan: 70, subnet: '10.70.0.0/24', isolated: true };
const NO_SMTP = { description: 'No smtp', action: 'block', from: 'Till', to: 'internet', protocol: 'tcp', port: 25 };
const PRINTS = { description: 'Prints', action: 'allow', from: 'Till', to: '10.1.1.106', port: 631 };
const FILE = fileOp({ network: [TILL], rule: [NO_SMTP, PRINTS] });
const AS_STATED = [
  `10.70.0.9 > ${OUTSIDE} tcp 25: no`,
  `10.70.0.9 > ${OUTSIDE} tcp 443: yes`,
  '10.70.0.9 > 10.70.0.1 udp 53: yes',
  '10.70.0.9 > 10.70.0.1 tcp 443: no',
  '10.70.0.9 > 10.1.1.106 tcp 631: yes',
  '10.70.0.9 > 10.1.1.100 tcp 445: no',
];
const status = async (b: Bench, operation: object) => (await b.change(operation, { dry_run: true })).status;

async function repairs(b: Bench, edit: () => Promise<unknown>) {
  await edit();
  expect(await status(b, fileOp(await exported(b, 'box'), { prune: true }))).toBe('unchanged');
  expect((await b.change(FILE)).status).toBe('applied');
  await b.passes(AS_STATED);
  expect(await status(b, FILE)).toBe('unchanged');
  expect((await b.list('rule')).filter(({ description }) => description === 'No smtp')).toHaveLength(1);
}

/** Updates the first row whose text has this in it, or deletes it. */
async function editRow(b: Bench, text: string, fields?: object) {
  const rows = await b.gw.rows('list_firewall_rules', { controller: 'box', query: text });
  const { resource, id } = rows.find(({ description }) => description?.includes(text))!;
  await b.apply({ op: fields ? 'update' : 'delete', resource, id, fields });
}

test.each([
  '/ip firewall filter remove [find comment="No smtp"]',
  '/ipv6 firewall filter remove [find comment="No smtp"]',
  '/ip firewall filter set [find comment="No smtp"] src-address=10.70.0.77',
  '/ipv6 firewall filter set [find comment="No smtp"] dst-port=26',
  '/ip firewall filter disable [find comment="Till: isolate" chain=forward]',
  '/ip firewall filter remove [find comment="Till: isolate" chain=input]',
  '/ipv6 firewall filter disable [find comment="Till: isolate" chain=forward]',
  '/ip firewall filter remove [find comment="Till: internet"]',
])('RouterOS is repaired after %s', async (command) => {
  const b = await bench({ box: startRouteros() });
  await b.apply(FILE);
  await repairs(b, () => b.sim.run(command));
});

test('OPNsense is repaired after hand edits', async () => {
  const b = await bench({ box: startOpnsense({ ssh: true }) });
  await b.apply(FILE);
  for (const fields of [{ ipprotocol: 'inet6' }, { ipprotocol: 'inet' }, { source_port: '99' }])
    await repairs(b, () => editRow(b, 'No smtp', fields));
});

test.each(['zones', 'legacy'] as const)('UniFi with %s is repaired after hand edits', async (firewall) => {
  const b = await bench({ box: startUnifi(firewall === 'legacy' ? { firewall } : {}) });
  await b.change(FILE);
  await repairs(b, () => editRow(b, 'Till: no gateway services but DNS'));
  await repairs(b, () => editRow(b, 'Till: no access to', { enabled: false }));
  await repairs(b, () => editRow(b, `Till: no access to ${firewall === 'legacy' ? '10.' : 'Hotspot'}`));
  await repairs(b, () => editRow(b, 'No smtp', firewall === 'legacy' ? { src_port: '99' } : { ip_version: 'IPV6' }));
});

test('a port that was opened by hand is pruned, or stops the file', async () => {
  const b = await bench({ box: startRouteros(), fw: startOpnsense() });
  const [file, other] = await Promise.all(
    ['box', 'fw'].map(async (one) => fileOp(await exported(b, one), { prune: true })),
  );
  const open =
    '/ip firewall filter add chain=input action=accept protocol=tcp dst-port=8291 place-before=[find comment="defconf: accept ICMP"]';
  await b.sim.run(`${open}\n${open.replace('8291', '22')}`);
  await b.passes([`${OUTSIDE} > ${WAN} tcp 8291: yes`]);
  await b.approve(await b.change(file!));
  await b.passes([`${OUTSIDE} > ${WAN} tcp 8291: no`, `${OUTSIDE} > ${WAN} tcp 22: no`]);

  await b.sim.run(`${open} connection-state=new`);
  await expect(status(b, file!)).rejects.toThrow(/is not in the file.*connection-state=new/);
  const knowing = fileOp(await exported(b, 'box'), { prune: true });
  expect(await status(b, knowing)).toBe('unchanged');
  await b.sim.run('/ip firewall filter set [find dst-port=8291] dst-port=22');
  await expect(status(b, knowing)).rejects.toThrow(/is not in the file/);

  const fields = {
    action: 'pass',
    interface: 'wan',
    protocol: 'TCP',
    destination_net: '(self)',
    destination_port: '443',
  };
  const [{ resource }] = (await b.gw.rows('list_firewall_rules', { controller: 'fw', query: 'Default allow' })) as [
    any,
  ];
  await b.apply({ op: 'create', resource, fields }, { controller: 'fw' });
  await b.approve(await b.change(other!, { controller: 'fw' }));
  await b.passes([`${OUTSIDE} > ${WAN} tcp 443: no`], {}, 'fw');
});

test.each(VARIANTS)('on %s, a rule of the same change overrules what a network promises', async (_name, { start }) => {
  const b = await bench({ box: start() });
  const rule = { description: 'Stays in', action: 'block', from: 'Till', to: 'internet' };
  for (const change of [fileOp({ network: [TILL], rule: [rule] }), [create('network', TILL), create('rule', rule)]]) {
    const made = await b.change(change);
    await b.passes([`10.70.0.9 > ${OUTSIDE} tcp 443: no`, '10.70.0.9 > 10.70.0.1 udp 53: yes']);
    await b.undo(made);
  }
});

describe.each(MAIN)('%s', (vendor, variant) => {
  const { start, lacks, sparePort } = variant;

  test('undoing the first of two files leaves all that the second states', async () => {
    const b = await bench({ box: start() });
    const file: Record<string, any> = {
      settings: { ntp_servers: ['time.example.com'] },
      ...(sparePort && { port: [{ name: sparePort, network: 'IoT', tagged: [] }] }),
    };
    for (const { kind, tries, made } of CASES) if (!tries && !(kind in lacks)) file[kind] ??= [made.fields];
    file.vpn_peer = [{ ...file.vpn_peer[0], server: 'family' }];
    file.group.push({ name: 'hq', addresses: ['198.51.100.8'] });
    file.forward.push({ wan_port: 2223, to: '10.1.1.100', port: 22, from: 'hq' });
    const first = await b.change(fileOp(file));
    await b.apply(fileOp({ ...file, dns_record: [...file.dns_record, { name: 'new.home.arpa', value: '10.1.1.7' }] }));
    const before = await exported(b, 'box');
    await b.gw.call('undo_change', { id: first.id });
    expect(await exported(b, 'box')).toBe(before);
    await b.passes([`198.51.100.8 > ${WAN} tcp 2223: yes`]);
  });

  test('pruning replaces a VPN server whose peer the file gives to another', async () => {
    const b = await bench({ box: replacement(vendor, variant) });
    const file = (name: string) =>
      fileOp(
        {
          vpn_server: [{ name }],
          vpn_peer: [{ name: 'phone', server: name, networks: ['device'], endpoint: 'vpn.example.com' }],
        },
        { prune: true },
      );
    for (const name of ['old', 'fresh']) {
      const change = await b.change(file(name));
      if (change.status !== 'applied') await b.approve(change);
    }
    expect(await b.list('vpn_peer')).toMatchObject([{ name: 'phone', server: 'fresh' }]);
  });
});

test('an object that fails for a network that was left out names that cause', async () => {
  const b = await bench({ box: startOpnsense({ state: 'factory', ssh: false }) });
  const file = {
    network: [{ name: 'LAN', vlan: 'untagged', subnet: '10.9.1.0/24' }],
    forward: [{ wan_port: 2223, to: '10.9.1.100' }],
  };
  await expect(b.change(fileOp(file, { skip_unsupported: true }))).rejects.toThrow(
    /network\[0\], which was left out: .*SSH/i,
  );
});
