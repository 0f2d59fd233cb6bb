import { Ajv } from 'ajv';
import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { tools } from '../../src/tools/index.ts';
import { startGateway, type TestGateway } from '../support/gateway.ts';

// Never contacted: listing tools makes no connection.
const firewall = { type: 'opnsense', url: 'https://127.0.0.1:1', api_key: 'a-key', api_secret: 'a-secret' };
const router = { type: 'routeros', host: '127.0.0.1', port: 1, username: 'gatewarden', password: 'a-password' };
const everything = {
  controllers: {
    firewall: { ...firewall, writable: true, allow: ['raw_api_call'] },
    router: { ...router, writable: true, allow: ['run_command'] },
  },
};

let gw: TestGateway;
const listed = async (who = 'writer') => (await (await gw.as(who).client()).listTools()).tools;

beforeAll(async () => {
  gw = await startGateway(everything);
});
afterAll(() => gw.close());

test('the list is a contract', async () => {
  await expect(`${JSON.stringify(await listed(), null, 2)}\n`).toMatchFileSnapshot('__snapshots__/tools.json');
});

test('with everything enabled it has at most 28 tools and 3,400 tokens', async () => {
  const tools = await listed();
  expect(tools.length).toBeLessThanOrEqual(28);
  expect(encode(JSON.stringify({ tools })).length).toBeLessThanOrEqual(3400);
  expect((await gw.client()).getInstructions()!.length).toBeLessThan(2048);
});

test('schemas hold nothing that real clients refuse', async () => {
  for (const tool of await listed()) {
    expect(tool.name).toMatch(/^[a-z0-9_]{1,40}$/);
    expect(tool.inputSchema.type).toBe('object');
    expect(JSON.stringify(tool.inputSchema)).not.toMatch(
      /"(\$ref|\$defs|const|propertyNames|exclusiveM\w+|oneOf|allOf)"|"type":\[/,
    );
    expect(tool.inputSchema).not.toHaveProperty('anyOf');
    expect(tool.title).toMatch(/^[A-Z][A-Za-z ]+$/);
    expect(tool.annotations?.readOnlyHint).toBeTypeOf('boolean');
  }
});

test('a VLAN or port passes the schema as a number and as text, as it passes the gateway', async () => {
  const ajv = new Ajv();
  const tried = [];
  for (const { name, inputSchema } of await listed()) {
    for (const [key, schema] of Object.entries<any>(inputSchema.properties ?? {})) {
      if (!/^(?:networks?|vlan|from|to|(?:wan_)?port)$/.test(key)) continue;
      const taken = tools.find((tool) => tool.name === name)!.input.shape[key];
      for (const value of schema.type === 'array' ? [[20], ['20']] : [20, '20']) {
        expect([name, key, ajv.validate(schema, value), taken.safeParse(value).success]).toEqual([
          name,
          key,
          true,
          true,
        ]);
      }
      tried.push(`${name}.${key}`);
    }
  }
  expect(tried).toEqual(expect.arrayContaining(['list_clients.network', 'publish_service.port']));
});

test('what a caller cannot see, it cannot call', async () => {
  const all = (await listed()).map((tool) => tool.name);
  for (const who of ['reader', 'approver']) {
    const offered = await listed(who);
    expect(offered.every((tool) => tool.annotations?.readOnlyHint)).toBe(true);
    const hidden = all.filter((name) => !offered.some((tool) => tool.name === name));
    expect(hidden).toContain('change_resources');
    for (const name of hidden) await expect(gw.as(who).call(name)).rejects.toThrow(/^forbidden/);
  }
});

test('write tools are offered only where something is writable, and escape hatches only where allowed', async () => {
  gw.reconfigure({ controllers: { firewall: { ...firewall, writable: true } } });
  expect(await gw.toolNames()).toContain('block_client');
  expect((await gw.toolNames()).filter((name) => /^raw_|_command$/.test(name))).toEqual([]);

  gw.reconfigure({ controllers: { firewall, router } });
  expect((await listed()).filter((tool) => !tool.annotations?.readOnlyHint)).toEqual([]);
  expect(await gw.toolNames()).toContain('run_command');
  await expect(gw.call('block_client', { controller: 'router', client: 'nas' })).rejects.toThrow(/^read_only/);
});
