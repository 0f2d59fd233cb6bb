import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Dispatcher } from '../../src/server/dispatcher.ts';
import { createMcpServer } from '../../src/server/mcp-server.ts';
import { tools } from '../../src/tools/index.ts';
import { ADD_ROUTE, APPROVER, type Devices, holds, QUICK, startDevices } from '../changes/site.ts';
import { visitor } from '../console/browser.ts';
import { mcpCaller, startGateway, type TestGateway, TOKENS } from '../support/gateway.ts';

const NEWEST = { versionNegotiation: { mode: { pin: '2026-07-28' } } };
const URLS = { capabilities: { elicitation: { url: {} } } };
let devices: Devices;
let gw: TestGateway;

beforeAll(async () => {
  devices = await startDevices();
  gw = await startGateway({ controllers: devices.controllers(), changes: QUICK });
});
afterAll(async () => {
  await gw.close();
  await devices.close();
});

const route = (comment: string) => ({ operations: [{ ...ADD_ROUTE, fields: { ...ADD_ROUTE.fields, comment } }] });

async function callerWith(options: object, answer: (url: string) => Promise<string>) {
  const caller = mcpCaller(gw.url, TOKENS.writer, options);
  onTestFinished(() => caller.disconnect());
  const offers: any[] = [];
  (await caller.client()).setRequestHandler('elicitation/create', async ({ params }: any) => {
    offers.push(params);
    return { action: await answer(params.url) };
  });
  return { ...caller, offers };
}

test.each(['accept', 'decline', 'cancel'])(
  'a waiting change offers its page, and "%s" decides nothing',
  async (action) => {
    const { call, offers } = await callerWith({ ...NEWEST, ...URLS }, async () => action);
    const result = await call('change_resources', route(action));
    expect(result.status).toBe('awaiting_approval');
    await call('list_changes', { id: result.id });
    expect(offers).toMatchObject([{ mode: 'url', url: result.link, message: expect.stringContaining(result.title) }]);
    expect(devices.writes()).toBe(0);
  },
);

test('a change that is rejected during the offer is not asked for again', async () => {
  const { call, offers } = await callerWith({ ...NEWEST, ...URLS }, async (url) => {
    await (await visitor(gw.url).signIn(TOKENS.approver, url)).submit('reject');
    return 'accept';
  });
  expect((await call('change_resources', route('unwanted'))).status).toBe('rejected');
  expect([offers.length, holds(devices.rt, 'unwanted')]).toEqual([1, false]);
});

test.each([
  ['takes only forms', { ...NEWEST, capabilities: { elicitation: {} } }],
  ['speaks an old revision over HTTP', URLS],
])('a client that %s just gets the link', async (name, options) => {
  const { call, offers } = await callerWith(options, async () => 'accept');
  expect((await call('change_resources', route(name))).link).toContain('/console/changes/');
  expect(offers).toEqual([]);
});

test('on a lasting connection of an old revision, an offer that is never answered does not hold up the result', async () => {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const peer = { caller: { ...APPROVER, name: 'stdio', role: 'write' as const }, dispatches: () => {} };
  await createMcpServer(new Dispatcher(gw.runtime, tools), peer).connect(far);
  const client = new Client({ name: 'test', version: '1' }, URLS);
  const offered = new Promise((resolve) =>
    client.setRequestHandler('elicitation/create', ({ params }) => new Promise(() => resolve(params))),
  );
  await client.connect(near);
  onTestFinished(() => client.close());
  const { structuredContent }: any = await client.callTool({ name: 'change_resources', arguments: route('old') });
  expect(await offered).toMatchObject({ mode: 'url', url: structuredContent.link });
});
