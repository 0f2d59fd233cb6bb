// A site moves to another vendor, and what differs afterwards is told.
import { expect, test } from 'vitest';
import { forwardingOf } from '../support/forwarding/index.ts';
import { bench, create, OUTSIDE, WAN } from './bench.ts';
import { differences, exported, fileOp, replacement } from './files.ts';
import { MAIN } from './vendors.ts';

const PAIRS = MAIN.flatMap((from) => MAIN.filter((to) => to !== from).map((to) => [from[0], to[0], from, to] as const));
const HOSTS = { LAN: '10.1.1.50', IoT: '10.1.20.103', Guest: '10.1.30.50' };
const PORTS = [25, 443, 554, 1883, 8096, 8443];

test.each(PAIRS)('the sample site moves from %s to %s', async (_from, _to, [, source], [name, target]) => {
  const b = await bench({ old: source.start(), spare: replacement(name, target) });
  const file = await exported(b, 'old');
  expect((await b.change(fileOp(file, { prune: true }))).status).toBe('unchanged');
  const move = fileOp(file, { prune: true, skip_unsupported: true });
  const moved = await b.change(move, { controller: 'spare' });
  expect((moved.status === 'awaiting_approval' ? await b.approve(moved) : moved).status).toBe('applied');
  expect((await b.change(move, { controller: 'spare', dry_run: true })).status).toBe('unchanged');

  const rows = await differences(b, 'old', 'spare');
  const flows = rows.filter(({ what }) => what.startsWith('flow '));
  const lists: Record<string, string> = { old: file, spare: await exported(b, 'spare') };
  expect(flows.filter(({ unexpressed }) => !unexpressed)).toEqual([]);
  for (const line of flows.flatMap(({ unexpressed }) => unexpressed)) {
    const [, site, setting] = /^(\w+): (.+)$/.exec(line)!;
    expect(lists[site!]).toContain(`#   - ${setting}\n`);
  }

  // The simulators forward alike, but between the ends for which a differing flow is listed.
  const [before, after] = await Promise.all([forwardingOf(b.sims.old), forwardingOf(b.sims.spare)]);
  const senders = Object.entries({ ...HOSTS, internet: OUTSIDE });
  let alike = 0;
  for (const [from, source] of senders) {
    const targets = from === 'internet' ? { [WAN]: WAN } : { ...HOSTS, LAN: '10.1.1.100', internet: OUTSIDE };
    for (const [to, destination] of Object.entries(targets).filter(([one]) => one !== from)) {
      const ends = new RegExp(`^flow ${from}.* -> .*(?:${to}|${destination})`);
      for (const port of PORTS) {
        const packet = { source, destination, protocol: 'tcp', port } as const;
        if (before(packet) === after(packet)) alike++;
        else
          expect(
            flows.some(({ what }) => ends.test(what)),
            JSON.stringify(packet),
          ).toBe(true);
      }
    }
  }
  expect(alike).toBeGreaterThan(45);
});

test.each(MAIN)('two %s sites with other subnets differ only by what one was given', async (_name, { start }) => {
  const b = await bench({ home: start({ site: 1 }), cabin: start({ site: 2 }) });
  const flows = async () => (await differences(b, 'home', 'cabin')).filter(({ what }) => what.startsWith('flow '));
  expect(await flows()).toEqual([]);

  const rule = { description: 'No chat', action: 'block', from: 'LAN', to: 'internet', protocol: 'tcp', port: 6667 };
  await b.apply(create('rule', rule), { controller: 'cabin' });
  expect(await flows()).toEqual([
    expect.objectContaining({ what: 'flow LAN -> internet: tcp 6667', second: 'block, by the rule "No chat"' }),
  ]);
});
