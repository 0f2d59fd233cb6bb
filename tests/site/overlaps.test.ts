// Requests overlap, for a while or for good. Each thing is in force while one of them wants it, and no longer.
import { describe, expect, test } from 'vitest';
import { Dice } from '../analysis/random-router.ts';
import { CAMERA, LAPTOP, PRINTER, THERMOSTAT } from '../changes/guard/site.ts';
import { forwardingOf } from '../support/forwarding/index.ts';
import { bench, type Bench, create, ensure, OUTSIDE, remove, update, WAN } from './bench.ts';
import { clockOf, MINUTE } from './clock.ts';
import { MAIN } from './vendors.ts';

const FIRST = Number(process.env.FIRST_SEED ?? 0);
const SEEDS = Array.from({ length: Number(process.env.ROUNDS ?? 1) }, (_, index) => FIRST + index);
const MOVES = 10;

interface Thing {
  kind: string;
  id: string;
  fields: object;
  /** Other values with which it is still the same thing. */
  edits?: object[];
  isInForce: (site: Bench) => Promise<boolean>;
}

const passes =
  (source: string, destination: string, ports: number[], mac?: string) =>
  async ({ sim }: Bench) => {
    const send = await forwardingOf(sim);
    return ports.some((port) => send({ source, destination, port, mac, protocol: 'tcp' }) !== undefined);
  };
const isStored = (text: string) => async (site: Bench) => site.text().includes(text);
const forward = (wan_port: number): Thing => ({
  kind: 'forward',
  id: `tcp ${wan_port}`,
  fields: { wan_port, to: LAPTOP.ip, port: 8080 },
  edits: [{ port: 8081 }, { port: 8082 }],
  isInForce: passes(OUTSIDE, WAN, [wan_port]),
});
const domain = (id: string): Thing => ({ kind: 'domain_block', id, fields: { domain: id }, isInForce: isStored(id) });
const peer = (name: string): Thing => ({
  kind: 'vpn_peer',
  id: name,
  fields: { name, networks: ['IoT'] },
  edits: [{ networks: ['LAN'] }],
  isInForce: isStored(name),
});

const THINGS: Thing[] = [
  forward(7001),
  forward(7002),
  domain('games.example'),
  domain('chat.example'),
  peer('peerone'),
  peer('peertwo'),
  {
    kind: 'rule',
    id: 'prints',
    fields: { description: 'prints', action: 'allow', from: THERMOSTAT.ip, to: PRINTER.ip, port: 9001 },
    edits: [{ port: 9002 }, { log: true }],
    isInForce: passes(THERMOSTAT.ip, PRINTER.ip, [9001, 9002]),
  },
  {
    kind: 'client_block',
    id: CAMERA.mac,
    fields: { client: CAMERA.mac },
    isInForce: async (site) => !(await passes(CAMERA.ip, OUTSIDE, [443], CAMERA.mac)(site)),
  },
];

/** A peer that is made again has other keys, so it is another peer. */
const REMADE = THINGS.filter(({ kind }) => kind !== 'vpn_peer');

interface Request {
  id?: string;
  things: Thing[];
  /** No later than this, and no sooner than `least`: a later request for a thing may bring its end forward. */
  most: number;
  least: Map<Thing, number>;
}

describe.each(MAIN)('%s', (vendor, { start }) => {
  test.each(SEEDS)('seed %i', { timeout: 600_000 }, async (seed) => {
    const dice = new Dice(seed);
    const site = await bench({ box: start() }, {}, true);
    const [before, wait, began] = [site.state(), clockOf(site), Date.now()];
    const things = [...new Set([0, 1, 2].map(() => dice.pick(THINGS)))];
    const log: string[] = [];
    let requests: Request[] = [];
    // The test's own time, in minutes. The real time that passes beside it is taken off each wait.
    let now = 0;
    const pass = async (minutes: number) => {
      now += minutes;
      await wait(began + now * MINUTE - Date.now());
      for (const thing of things) {
        const own = requests.filter((request) => request.things.includes(thing));
        const [must, may] = [own.some(({ least }) => least.get(thing)! > now), own.some(({ most }) => most > now)];
        if (must === may) expect(await thing.isInForce(site), `${thing.id} at minute ${now}`).toBe(must);
      }
    };
    const call = async (tool: string, args: object) => {
      const result = await site.gw.call(tool, args).catch((error: Error) => {
        expect(error.message).toMatch(/^(?:not_found|conflict)/);
        return { status: 'refused', title: error.message };
      });
      log.push(`${now}: ${JSON.stringify(args)}\n  ${result.status} ${result.id ?? ''} ${result.title}`);
      return result;
    };
    const undo = async (request: Request) => {
      if ((await call('undo_change', { id: request.id })).status === 'refused') return;
      requests = requests.filter((other) => other !== request);
      // One that only moved its end goes with it, and one that changed nothing never held anything.
      for (const other of requests) if (!other.id) for (const thing of request.things) other.least.set(thing, 0);
    };
    const ask = async () => {
      const asked = [...new Set([dice.pick(things), ...(dice.chance(40) ? [dice.pick(things)] : [])])];
      const minutes = dice.pick([15, 35, 65, Infinity]);
      const operations = asked.map(({ kind, fields, edits = [{}] }) =>
        dice.chance(40) ? create(kind, fields) : ensure(kind, { ...fields, ...(dice.chance(40) && dice.pick(edits)) }),
      );
      const expires_in = minutes === Infinity ? undefined : `${minutes}m`;
      const { status, id, notes = [] } = await call('change_resources', { operations, expires_in });
      if (status === 'refused') return;
      const end = now + minutes;
      for (const { least } of requests) for (const thing of asked) least.set(thing, Math.min(least.get(thing)!, end));
      const holds = status === 'applied' && !/only its end moves/i.test(notes.join());
      // The same span again is taken for a resend, which says when that ends.
      const least = status === 'unchanged' && minutes !== Infinity && /expires at/.test(notes.join()) ? 0 : end;
      requests.push({
        id: holds ? id : undefined,
        things: asked,
        most: end,
        least: new Map(asked.map((thing) => [thing, least])),
      });
    };
    try {
      for (let count = 0; count < MOVES; count++) {
        const standing = requests.filter(({ id, most }) => id && most > now);
        const { kind, id, edits } = dice.pick(things);
        if (standing.length > 0 && dice.chance(15)) await undo(dice.pick(standing));
        else if (edits && dice.chance(15))
          await call('change_resources', { operations: [update(kind, id, dice.pick(edits))] });
        else await ask();
        await pass(dice.pick([10, 10, 20]));
      }
      await pass(70);
      const lasting = await site.gw.rows('list_changes', { status: 'applied', limit: 100 });
      for (const { id } of requests.toReversed())
        if (lasting.some((change) => change.id === id)) await call('undo_change', { id });
      expect(site.state()).toEqual(before);
    } catch (error) {
      throw new Error(`after these calls:\n${log.join('\n')}`, { cause: error });
    }
  });

  test.each(SEEDS)('timed edits and removals leave a lasting object as it was, seed %i', async (seed) => {
    const dice = new Dice(seed);
    const site = await bench({ box: start() }, {}, true);
    const wait = clockOf(site);
    const {
      kind,
      id,
      fields,
      edits = [{}],
      isInForce,
    } = REMADE[(seed + MAIN.findIndex(([name]) => name === vendor) * 2) % REMADE.length]!;
    await site.apply(create(kind, fields));
    const read = async () => (await site.list(kind)).map(({ public_key: _key, ...row }) => row);
    const [before, log] = [await read(), [] as string[]];
    const tenMinutes = () =>
      wait(10 * MINUTE).catch((error) => expect.fail(`${log.join('\n')}\n${JSON.stringify(error.actual)}`));
    for (let count = 0; count < 5; count++) {
      const edit = dice.pick(edits);
      const operation = dice.pick([
        update(kind, id, { ...fields, ...edit }),
        ensure(kind, { ...fields, ...edit }),
        remove(kind, id),
      ]);
      const expires_in = dice.pick(['15m', '35m', '55m']);
      const result = await site.change(operation, { expires_in }).catch((error: Error) => {
        expect(error.message).toMatch(/^(?:not_found|conflict)|takes only create/);
        return { status: 'refused' };
      });
      log.push(`${JSON.stringify(operation)} for ${expires_in}: ${result.status} ${result.title}`);
      await tenMinutes();
    }
    for (let count = 0; count < 5; count++) await tenMinutes();
    expect([await read(), await isInForce(site)], log.join('\n')).toEqual([before, true]);
  });
});
