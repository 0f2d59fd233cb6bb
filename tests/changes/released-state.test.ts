// State that aaaf1c5 wrote: store schema 2, plans 1, audit lines 1 and export 1. `schema.sql` is its database without
// the rows, which `export.jsonl` holds as they were stored.
import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startOpnsense } from '../../src/simulators/opnsense/index.ts';
import { insert } from '../../src/simulators/opnsense/model/rows.ts';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { startUnifi } from '../../src/simulators/unifi/index.ts';
import { storeFile } from '../../src/store/database.ts';
import { runCli } from '../support/cli.ts';
import { forwardingOf } from '../support/forwarding/index.ts';
import { startGateway } from '../support/gateway.ts';
import { APPROVER, holds, quickDirectory } from './site.ts';

const RELEASED = join(import.meta.dirname, '../store/released');
const env = { GATEWARDEN_STATE_KEY: 'k3Jx9QmV7tLp2RwZ8cYb5NhD' };
const CHANGES = {
  names: 'chg_h72s38km2c',
  narrowAllow: 'chg_fu7a8n6df6',
  block: 'chg_2jjcf5snj2',
  timed: 'chg_8eytr9xrgx',
  waitingAllow: 'chg_nje2x95f43',
  waitingSpeedTest: 'chg_2chsctsu79',
  waitingRollout: 'chg_48bj5k9fdc',
  plannedAllow: 'chg_qtktx9qxaq',
};

/** The sample site numbers its objects in turn, so each new one shifts the ids that the released plans name. */
function giveReleasedIds({ state }: Awaited<ReturnType<typeof startUnifi>>): void {
  const saved = readFileSync(join(RELEASED, '../../drivers/unifi/fixtures/released-backup.json'), 'utf8');
  const { resources } = JSON.parse(saved);
  const docs = [...state.collections.values()].flat();
  const released = new Map<unknown, string>();
  for (const [resource, mark] of [
    ['network.network', 'purpose'],
    ['network.firewall_zone', 'network_ids'],
    ['network.firewall_policy', 'action'],
  ] as const) {
    for (const { id, fields } of resources[resource])
      released.set(docs.find((doc) => doc.name === fields.name && mark in doc)?._id, id);
  }
  for (const [index, { _id }] of state.all('user').entries())
    released.set(_id, `67a0c3d178684f0f000000${(0x23 + index).toString(16)}`);
  for (const doc of docs) {
    const renumbered = JSON.stringify(doc).replaceAll(/\b[\da-f]{24}\b/g, (id) => released.get(id) ?? id);
    Object.assign(doc, JSON.parse(renumbered));
  }
}

/** As the applied changes left them. A plan knows its device by its address, so the ports are fixed. */
async function devices() {
  const [fw, rt, ui] = await Promise.all([
    startOpnsense({ port: 18_351, ssh: false }),
    startRouteros({ port: 18_352 }),
    startUnifi({ port: 18_353 }),
  ]);
  for (const sim of [fw, rt, ui]) onTestFinished(() => sim.close());
  fw.edit((config) => {
    const row = insert(config, 'Unbound.Unbound:hosts.host', {
      hostname: 'webcam',
      domain: 'internal',
      server: '10.1.1.77',
    });
    config.update(
      'Unbound.Unbound:hosts.host',
      ({ uuid }) => uuid === row.uuid && { uuid: 'f221e197-36fd-44a5-9e55-9db4ee5f85f2' },
    );
  });
  fw.firewall.reloadAll();
  await rt.run(`/ip dns static add name=webcam.lan address=10.1.1.77
    /ip dns static add name=brief.lan address=10.1.1.77
    /ip firewall filter add chain=forward action=accept in-interface=vlan20-iot dst-address=10.1.1.100 protocol=tcp dst-port=445 place-before=*F`);
  giveReleasedIds(ui);
  ui.create('static-dns', { enabled: true, key: 'webcam.home.arpa', record_type: 'A', value: '10.1.1.77' });
  Object.assign(ui.collection('static-dns').at(-1)!, { _id: '67a0c3d178684f0f0000004d' });
  ui.collection('user').find(({ mac }) => mac === '02:5e:01:00:00:04')!.blocked = true;
  return { fw, rt, ui };
}

function restoreDatabase(file: string): void {
  const db = new Database(file);
  db.exec(readFileSync(join(RELEASED, 'schema.sql'), 'utf8'));
  const lines = readFileSync(join(RELEASED, 'export.jsonl'), 'utf8').trim().split('\n');
  for (const { table, row } of lines.slice(1, -1).map((line) => JSON.parse(line))) {
    const names = Object.keys(row);
    db.prepare(
      `insert into ${table} (${names.map((name) => `"${name}"`).join()}) values (${names.map(() => '?').join()})`,
    ).run(Object.values(row));
  }
  db.close();
}

describe.each(['database', 'export'])('from its %s', (source) => {
  async function upgraded(background = false, watch: object | false = false) {
    const sims = await devices();
    const directory = quickDirectory();
    const file = storeFile(join(directory, 'state'));
    mkdirSync(join(directory, 'state'));
    copyFileSync(join(RELEASED, 'audit.jsonl'), join(directory, 'state/audit.jsonl'));
    if (source === 'database') restoreDatabase(file);
    else
      expect(await runCli(['state', 'import', join(RELEASED, 'export.jsonl')], directory, env)).toMatchObject({
        code: 0,
      });
    const db = new Database(file);
    db.prepare('update changes set due_at = iif(id = ?, 1, ?) where due_at is not null').run([
      CHANGES.timed,
      Date.now() + 3_600_000,
    ]);
    db.close();

    const entry = (name: keyof typeof sims, tags: string[]) => ({ ...sims[name].entry, writable: true, tags });
    const controllers = { fw: entry('fw', []), rt: entry('rt', ['pair']), ui: entry('ui', ['pair']) };
    const gw = await startGateway({ controllers, watch }, { directory, env, background });
    onTestFinished(async () => {
      await gw.close();
      rmSync(directory, { recursive: true });
    });
    const approve = async (id: string) => (await gw.runtime.changes()).approvals.approve({ caller: APPROVER }, id);
    return { ...sims, gw, directory, approve };
  }

  test.runIf(source === 'database')('history begins, and takes nothing from before for news', async () => {
    const { gw } = await upgraded(false, {});
    const watcher = await gw.runtime.watcher();
    await watcher.runDue();
    expect(watcher.metrics().find(({ name }) => name.endsWith('_up'))?.values).toHaveLength(3);
    expect(await gw.rows('get_history', { controller: '*' })).toEqual([]);
  });

  test('every change and backup opens, and what was applied is undone without a person', async () => {
    const { gw, fw, rt, ui, directory } = await upgraded();
    expect(await gw.rows('list_changes')).toHaveLength(7);
    for (const id of Object.values(CHANGES)) expect((await gw.call('list_changes', { id })).steps).not.toEqual([]);
    for (const controller of ['fw', 'rt', 'ui']) {
      const { id } = (await gw.rows('list_backups', { controller })).at(-1);
      expect(JSON.stringify(await gw.rows('list_backups', { controller, id, diff: 'live' }))).toContain('webcam');
    }
    const { id: oldest } = (await gw.rows('list_backups', { controller: 'rt' })).at(-1);
    const { rows, notes } = await gw.call('list_backups', { id: oldest, diff: 'live' });
    expect(rows.flat().filter((line: string) => line.startsWith('@@'))).toHaveLength(2);
    expect(notes[0]).toMatch(/^Not compared.*older state.* user,/);
    await gw.call('create_backup', { controller: 'rt' });
    await rt.run('/user add name=mallory group=full password=a-long-one');
    expect((await gw.rows('list_backups', { controller: 'rt', diff: 'live' }))[0].line).toBe(
      '@@ user "mallory": added',
    );

    for (const id of [CHANGES.narrowAllow, CHANGES.names, CHANGES.block])
      expect(await gw.call('undo_change', { id })).toMatchObject({ status: 'applied' });
    expect([fw, rt, ui].filter((sim) => holds(sim, 'webcam'))).toEqual([]);
    const smb = { source: '10.1.20.9', destination: '10.1.1.100', protocol: 'tcp', port: 445 } as const;
    expect((await forwardingOf(rt))(smb)).toBeUndefined();
    expect(
      (await forwardingOf(ui))({ ...smb, source: '10.1.30.104', mac: '02:5e:01:00:00:04', destination: '9.9.9.9' }),
    ).toBeDefined();
    expect(await runCli(['audit', 'verify'], directory, env)).toMatchObject({ code: 0 });
  });

  test('what waits is judged anew, and a dry run that was ordinary now waits', async () => {
    const { gw, rt, ui, approve } = await upgraded();
    const shown = (id: string) => gw.call('list_changes', { id });
    expect(await shown(CHANGES.waitingAllow)).toMatchObject({
      status: 'awaiting_approval',
      reasons: expect.arrayContaining(['opens']),
      impact: expect.arrayContaining([expect.stringMatching(/^Guest can reach LAN/)]),
    });
    expect(await shown(CHANGES.waitingSpeedTest)).toMatchObject({
      status: 'awaiting_approval',
      title: 'Run a speed test',
    });
    expect((await shown(CHANGES.waitingRollout)).reasons).toContain('opens');
    const stale = await gw.call('apply_change', { id: CHANGES.plannedAllow });
    expect(stale).toMatchObject({ status: 'awaiting_approval', reasons: ['opens'] });

    expect((await approve(CHANGES.waitingRollout)).status).toBe('applied');
    const ssh = { source: '10.1.20.9', destination: '10.1.1.106', protocol: 'tcp', port: 22 } as const;
    for (const sim of [rt, ui]) expect((await forwardingOf(sim))(ssh)).toBe('10.1.1.106:22');
  });

  test('what was to expire does', async () => {
    const { rt } = await upgraded(true);
    await expect.poll(() => holds(rt, 'brief.lan'), { timeout: 30_000 }).toBe(false);
  });
});
