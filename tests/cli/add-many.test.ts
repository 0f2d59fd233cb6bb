import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { add } from '../../src/cli/setup/add.ts';
import { check } from '../../src/cli/setup/check.ts';
import { startCloud } from '../../src/simulators/unifi/cloud.ts';
import { HOP_PASSWORD, startHop } from '../support/hops.ts';
import { device, shell, TYPES, WRONG_PIN } from './setup-support.ts';

const addCsv = (user: ReturnType<typeof shell>, text: string, flags: object = {}) => {
  user.write('lists/devices.csv', text);
  return add(undefined, undefined, { csv: 'lists/devices.csv', ...flags }, user.context);
};
const names = (user: ReturnType<typeof shell>) => user.load().controllers.map(({ name }: any) => name);

async function fleet() {
  const devices = await Promise.all(TYPES.map((type) => device(type)));
  const keys = ['api_key', 'api_secret', 'username', 'password'];
  const rows = devices.map(({ address, credentials }, at) =>
    [TYPES[at], TYPES[at], address, 'home', ...keys.map((key) => credentials[key] ?? '')].join(),
  );
  return { devices, rows, header: `name,type,address,site,${keys.join()}` };
}

describe('a spreadsheet', () => {
  it('has its fingerprints confirmed in one question, before any credential is sent', async () => {
    const { devices, header, rows } = await fleet();
    const text = [header, ...rows].join('\n');
    await expect(addCsv(shell(''), text)).rejects.toThrow('Nothing was saved');
    await expect(addCsv(shell('', {}, [false]), text)).rejects.toThrow('Not trusted');
    expect(devices.map(({ sim }) => sim.traffic.requests)).toEqual([0, 0, 0]);

    const user = shell('', {}, [true]);
    await addCsv(user, text);
    for (const { fingerprint, sim } of devices) {
      expect(user.stderr()).toContain(fingerprint);
      for (const secret of sim.secrets) expect(user.read() + user.stdout() + user.stderr()).not.toContain(secret);
    }
    expect(parse(user.read()).sites).toEqual({ home: [...TYPES] });
    expect(await check('site:home', {}, user.context)).toBe(true);
  });

  it('saves the rows that pass, and the others on a second run', async () => {
    const { devices, header, rows } = await fleet();
    const withPins = (pins: string[]) =>
      [`${header},fingerprint`, ...rows.map((row, at) => `${row},${pins[at]}`)].join('\n');
    const pins = devices.map(({ fingerprint }) => fingerprint);
    const user = shell('');
    await addCsv(user, withPins([pins[0]!, WRONG_PIN, pins[2]!]), { json: true, yes: true });
    expect(user.json().failed).toEqual([{ name: 'routeros', error: expect.stringContaining(pins[1]!) }]);
    expect([user.exit.failed, devices[1]!.sim.traffic.requests, names(user)]).toEqual([true, 0, ['opnsense', 'unifi']]);

    await addCsv(user, withPins(pins), { json: true });
    expect(user.json()).toMatchObject({ added: [{ name: 'routeros' }], failed: [] });
    expect(parse(user.read()).sites.home).toEqual(['opnsense', 'unifi', 'routeros']);
  });

  it('tells apart one address behind two hops, and asks once for what rows lack', async () => {
    const routers = await Promise.all([device('routeros'), device('routeros')]);
    const hops = await Promise.all(
      routers.map(({ address }) => startHop('jump', { 22: Number(address.split(':')[1]) })),
    );
    const rows = hops.map((hop, at) => `r${at},router.site.invalid,hop@${hop.address},${HOP_PASSWORD}`);
    const user = shell('', {}, [...Object.values(routers[0].credentials), true, true]);
    await addCsv(user, ['name,address,jump,jump password', ...rows].join('\n'), { type: 'MikroTik' });
    const pins = Object.values<any>(parse(user.read()).controllers).map((entry) => [
      entry.jump.host_key,
      entry.host_key.fingerprint,
    ]);
    expect(pins).toEqual(hops.map((hop, at) => [hop.route.jump.host_key, routers[at]!.fingerprint]));
  });

  const CLEAN =
    'name,type,address,site,tags,writable,username,password\ncafe-1,routeros,192.0.2.1:2222,cafe,"a,b",true,gw,"00""7;x"\n';
  it.each([
    ['clean', CLEAN],
    [
      'by Excel',
      `\uFEFFsep=;\r\nName;Vendor;IP Address;Site;Tags;Writable;User name;Password\r\ncafe-1;MikroTik;192.0.2.1:2222;cafe;a,b;TRUE;gw;"00""7;x"\r\n;;;;;;;\r\n`,
    ],
    [
      'with a title and notes',
      `Our "sites",,\n\n${CLEAN.replace('password\n', 'password,Notes,\n\n').replace('x"\n', 'x",new,\n')}`,
    ],
    [
      'with tabs and CR',
      'Name\tType\tHost\tPort\tSite\tTags\tWritable\tUser\tPassword\rCafé 1\tRouterOS\t192.0.2.1/24\t2222\tCafé\ta; b\tyes\tgw\t"00""7;x"',
    ],
    [
      'typed',
      'name, type, address, site, tags, writable, username, password\n# the first\n cafe-1 , routeros, 192.0.2.1:2222, cafe, "a, b", on, gw, "00""7;x"',
    ],
  ])('reads the same when saved %s', async (_how, text) => {
    const user = shell('');
    await addCsv(user, text, { check: false });
    const [one, ...others] = user.load().controllers;
    expect(one).toMatchObject({
      name: 'cafe-1',
      site: 'cafe',
      tags: ['a', 'b'],
      writable: true,
      settings: { host: '192.0.2.1', port: 2222 },
    });
    expect([one.settings.password.reveal(), others]).toEqual(['00"7;x', []]);
  });

  it('takes secrets by variable and by file, over the flags, and a console’s own site', async () => {
    const user = shell('', { KEY_A: 'key-a', SHARED: 'key-c' });
    user.write('lists/b.key', 'key-b');
    const text = 'name,url,api_key_env,api_key_file,unifi_site\na,192.0.2.1,KEY_A,,x7\nb,192.0.2.2,,b.key\nc,192.0.2.3';
    await addCsv(user, text, { check: false, type: 'unifi', setEnv: ['api_key=SHARED'] });
    expect(user.load().controllers.map(({ settings }: any) => `${settings.apiKey.reveal()} ${settings.site}`)).toEqual([
      'key-a x7',
      'key-b default',
      'key-c default',
    ]);
  });

  it.each([
    ['a,192.0.2.1,unifi,hunter2', 'no header row'],
    ['name,host,ip\na,a,b', 'two columns both mean "address"'],
    ['name,address', 'no row below'],
    ['name,address,type,api_key\n\na,192.0.2.1,unifi,"hunter2\n', ':3: a quote'],
    ['name,address,type,api_key\na,192.0.2.1,unifi,hun,ter2', ':2: there are more cells'],
    ['name,address,type,api_key\na,192.0.2.1,unifi,hunter2\nA,192.0.2.2,unifi,hunter2', ':3: line 2 has the name'],
    ['name,address,type,api_key\na,192.0.2.1,unifi,hunter2\nb,192.0.2.2,cisco,hunter2', ':3: The type must be'],
    ['name,address,type\na,192.0.2.1,unifi', ':2: a.api_key'],
    ['name,address,type,api_key,writable\na,192.0.2.1,unifi,hunter2,x', ':2: writable'],
    [`name,address\n${'a,b\n'.repeat(5001)}`, 'more than 5000 rows'],
  ])('refuses faulty list %#, and saves nothing', async (text, message) => {
    const user = shell();
    const refusal = await addCsv(user, text, { check: false }).catch((error) => error.message);
    expect(refusal).toContain(message);
    expect([refusal.includes('hunter2'), readdirSync(user.cwd)]).toEqual([false, ['lists']]);
  });
});

describe('every site', () => {
  const sites = [
    { name: 'x7k2', desc: 'Café Nord' },
    { name: 'p0q1', desc: 'Cafe nord' },
    { name: 'z9', desc: '支店' },
  ];

  it('of a console, with one file for the key, and none twice', async () => {
    const { address, set } = await device('unifi', { sites });
    const user = shell('', {}, [true, '*']);
    await add('hq', address, { type: 'unifi', set }, user.context);
    const added = names(user);
    expect(added).toEqual(expect.arrayContaining(['hq-cafe-nord', 'hq-cafe-nord-2', 'hq-z9']));
    expect(readdirSync(join(user.cwd, 'secrets'))).toHaveLength(2);
    expect(await check('*', {}, user.context)).toBe(true);

    await add('hq', address, { type: 'unifi', set, allSites: true, yes: true }, user.context);
    expect(names(user)).toEqual(added);
  });

  it('of a cloud account, naming the consoles that it cannot reach', async () => {
    const [a, b]: any[] = await Promise.all([device('unifi'), device('unifi')]);
    const cloud = await startCloud({
      consoles: [
        { name: 'Acme HQ', simulator: a.sim },
        { name: 'Asleep', simulator: b.sim, online: false },
        { name: 'Borrowed', simulator: b.sim, owner: false },
        { name: 'Recorder' },
      ],
    });
    onTestFinished(() => cloud.close());
    const user = shell('');
    await add('msp', cloud.accountUrl, { type: 'unifi', set: [`api_key=${cloud.apiKey}`], yes: true }, user.context);
    expect(names(user)).toEqual(['msp-acme-hq']);
    expect(user.stderr()).toMatch(/Asleep is offline[^]*FAILED msp-borrowed/);
    expect(await check('*', {}, user.context)).toBe(true);
  });
});
