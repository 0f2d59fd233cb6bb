// An exception that nothing catches, which would end the gateway, fails the run.
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { generate } from 'selfsigned';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { controllerFrom } from '../../../src/config/controllers.ts';
import { vendors } from '../../../src/drivers/index.ts';
import { HttpsClient } from '../../../src/drivers/shared/https.ts';
import { simulators } from '../../../src/simulators/index.ts';
import { VENDORS } from '../../support/devices.ts';
import { startGateway } from '../../support/gateway.ts';
import { behind, HOP_KINDS, startHop } from '../../support/hops.ts';

const { private: key, cert } = await generate([{ name: 'commonName', value: 'box' }], { keyType: 'ec' });
const call = () => ({ signal: AbortSignal.timeout(10_000) });

/** It never finishes an answer but to `/`. */
async function startDevice(protocol: string) {
  const seen = { stalled: 0, sockets: new Set<any>() };
  const server = createSecureServer(
    { key, cert, allowHTTP1: true, ALPNCallback: () => protocol },
    (request, answer) => {
      if (request.url === '/') answer.end('whole');
      else if (request.url === '/half') answer.write('half', () => seen.stalled++);
      else seen.stalled++;
    },
  );
  server.on('connection', (socket) => seen.sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { seen, url: `https://127.0.0.1:${(server.address() as any).port}` };
}

const ROUTES = [[], ['socks5'], ['http'], ['jump'], ['socks5', 'jump'], ['http', 'jump']] as const;
const MOMENTS = {
  idle: [],
  'before the answer': [{ method: 'GET', path: '/silent' }],
  'within the answer': [{ method: 'GET', path: '/half' }],
  'within the request': [{ method: 'POST', path: '/silent', body: 'x'.repeat(4_000_000) }],
  'under two requests': [
    { method: 'GET', path: '/half' },
    { method: 'GET', path: '/silent' },
  ],
} as const;

describe.each(['h2', 'http/1.1'])('%s', (protocol) => {
  test.each(ROUTES.map((kinds) => [kinds]))('through %j, any hop may die at any moment', async (kinds) => {
    const { seen, url } = await startDevice(protocol);
    const hops = await Promise.all(kinds.map((kind) => startHop(kind)));
    const entry = Object.assign({ url, api_key: 'k', api_secret: 's' }, ...hops.map(({ route }) => route));
    const opnsense = vendors.find(({ type }) => type === 'opnsense')!;
    const { route } = controllerFrom(opnsense, { type: 'opnsense', ...entry }, 'box').settings as any;
    const client = new HttpsClient({ url, route, trust: { insecure: true }, controller: 'box' });
    onTestFinished(() => client.close());
    const read = async () => String((await client.request({ method: 'GET', path: '/' }, call())).body);

    for (const [at, sockets] of [...hops.map(({ open }) => open), seen.sockets].entries()) {
      for (const death of ['destroy', 'resetAndDestroy']) {
        for (const [moment, requests] of Object.entries(MOMENTS)) {
          // A request may still meet the dead connection, which the fleet repeats once.
          expect(await read().catch(read)).toBe('whole');
          seen.stalled = 0;
          const outcomes = requests.map((request) =>
            client.request(request, call()).then(
              ({ body }) => `answered ${String(body)}`,
              (error) => `${error.code}, ${error.inDoubt}, ${/timeout/.test(error.message) ? 'late' : 'at once'}`,
            ),
          );
          await vi.waitFor(() => expect(seen.stalled).toBe(requests.length), { interval: 5, timeout: 10_000 });
          for (const socket of sockets) if (!socket.destroyed) socket[death]();
          expect([at, death, moment, await Promise.all(outcomes)]).toEqual([
            at,
            death,
            moment,
            requests.map(() => 'unreachable, true, at once'),
          ]);
          for (let turn = 0; turn < 20; turn++) await nextTurn();
        }
      }
    }
    expect(await read().catch(read)).toBe('whole');
  });
});

test.each(VENDORS)('%s is unreachable while its jump host is away, and is read again after', async (vendor) => {
  const sim = await simulators[vendor]();
  onTestFinished(() => sim.close());
  const hop = await startHop('jump');
  const gateway = await startGateway({ controllers: { box: behind(sim.entry, hop.route) } });
  onTestFinished(() => gateway.close());
  await gateway.call('get_status');
  hop.state.refuses = true;
  for (const socket of hop.open) socket.destroy();
  await expect(gateway.call('get_logs')).rejects.toThrow(/^unreachable.*jump host/);
  hop.state.refuses = false;
  await vi.waitFor(() => gateway.call('get_logs'), 20_000);
});

test.each(HOP_KINDS)('an SSH command fails at once when its %s hop dies', async (kind) => {
  const sim: any = await simulators.routeros();
  onTestFinished(() => sim.close());
  const hop = await startHop(kind);
  const routeros = vendors.find(({ type }) => type === 'routeros')!;
  const driver = await routeros.open(controllerFrom(routeros, behind(sim.entry, hop.route), 'box'));
  onTestFinished(() => driver.close());
  for (const death of ['destroy', 'resetAndDestroy'] as const) {
    await driver.status(call());
    sim.faults.inject({ kind: 'hang', onStrike: () => hop.open.forEach((socket) => socket[death]()) });
    await expect(driver.status(call())).rejects.toMatchObject({ code: 'unreachable', inDoubt: true });
  }
  await driver.status(call());
});
