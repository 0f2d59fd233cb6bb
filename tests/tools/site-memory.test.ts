import { expect, onTestFinished, test, vi } from 'vitest';
import { startRouteros } from '../../src/simulators/routeros/index.ts';
import { sampleSite } from '../../src/simulators/shared/site.ts';
import { startGateway, TOKENS } from '../support/gateway.ts';

test('a client that no device lists any more keeps its name, dates and port, within scope and pseudonyms', async () => {
  const [router, edge] = await Promise.all([startRouteros(), startRouteros({ role: 'switch' })]);
  const gw = await startGateway(
    {
      controllers: { router: router.entry, edge: edge.entry },
      sites: { home: ['router', 'edge'] },
      watch: { health: '1s', clients: '1s' },
      tokens: {
        writer: { token: TOKENS.writer, role: 'write' },
        reader: { token: TOKENS.reader, role: 'read', controllers: ['edge'] },
        colleague: { token: TOKENS.colleague, role: 'read', pseudonyms: true },
      },
    },
    { background: true },
  );
  onTestFinished(async () => {
    await gw.close();
    await Promise.all([router.close(), edge.close()]);
  });
  const [controller, mac] = ['site:home', '00:11:32:0a:0b:0c'];
  const network = sampleSite().networks[1];
  for (const { scenario } of [router, edge])
    scenario.join({ name: 'zebrafish', mac, ip: '10.1.20.160', network, wireless: false, reserved: false });
  const remembers = (name: string) =>
    vi.waitFor(
      async () =>
        expect(await gw.rows('list_clients', { controller: name, query: mac })).toMatchObject([
          { first_seen: expect.any(String) },
        ]),
      { timeout: 60_000, interval: 200 },
    );
  await Promise.all([remembers('router'), remembers('edge')]);
  for (const { scenario } of [router, edge]) scenario.leave(mac);
  await router.run('/ip dhcp-server lease remove [find address=10.1.20.160]');
  edge.router.log('bridge,warning', `ether6: ${mac.toUpperCase()} flaps`);

  expect((await gw.rows('list_clients', { controller })).map((row) => row.mac)).not.toContain(mac);
  expect(await gw.rows('list_clients', { controller, query: 'zebrafish' })).toMatchObject([
    { mac, ip: '10.1.20.160', maker: 'Synology', online: false, last_via: 'ether6', last_seen: expect.any(String) },
  ]);
  const [cause] = await gw.rows('diagnose', { controller, check: 'client', target: 'zebrafish' });
  expect(cause.detail).toMatch(/^offline: .* on ether6$/);

  const flaps = (caller: string) => gw.as(caller).rows('get_logs', { controller: 'edge', query: 'flaps' });
  expect(await flaps('writer')).toMatchObject([{ clients: ['zebrafish'] }]);
  expect((await flaps('reader'))[0]).not.toHaveProperty('clients');
  expect(await flaps('colleague')).toMatchObject([{ clients: [expect.stringMatching(/^host:/)] }]);
});
