import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { stringify } from 'yaml';
import { startGateway as start } from '../../src/cli/gateway.ts';

/** The callers of every test gateway whose config has no `tokens` of its own. */
export const TOKENS = {
  writer: 'gw_test_writer_7Hq2LmX9vB4nKc8RtY3wZs6D',
  colleague: 'gw_test_colleague_8Wc3YhN5qB7tKd2XvF9mRz4J',
  reader: 'gw_test_reader_5Fp8NjW2xC7mVb4QsU9yAe3G',
  approver: 'gw_test_approver_3Dk6PzT9wE2hRn5MvJ8xLc4B',
};

const DEFAULT_CALLERS = {
  writer: { token: TOKENS.writer, role: 'write' },
  colleague: { token: TOKENS.colleague, role: 'write' },
  reader: { token: TOKENS.reader, role: 'read' },
  approver: { token: TOKENS.approver, role: 'approve' },
};

/** A `policy` under which nothing waits for a person. */
export const ALLOW_ALL = [
  { match: { risk: 'high' }, effect: 'allow' },
  { match: {}, effect: 'allow' },
];

export function asObjects(table: any): any[] {
  return table.rows.map((row: unknown[]) =>
    Object.fromEntries(table.columns.flatMap((name: string, i: number) => (row[i] === null ? [] : [[name, row[i]]]))),
  );
}

/** A real MCP client of the gateway at `url`, which connects on first use. */
export function mcpCaller(url: string, token: string, options: ConstructorParameters<typeof Client>[1] = {}) {
  let connected: Promise<Client> | undefined;
  const client = () =>
    (connected ??= (async () => {
      const made = new Client({ name: 'test', version: '1' }, options);
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      await made.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
      return made;
    })());
  const reply = async (name: string, args: object = {}): Promise<any> =>
    (await client()).callTool({ name, arguments: { ...args } }, { timeout: 300_000 });
  /** The result, or an `Error` whose message is `code: what happened`. */
  const call = async (name: string, args: object = {}): Promise<any> => {
    const answer = await reply(name, args);
    if (answer.isError) throw new Error(answer.content[0].text);
    return answer.structuredContent;
  };
  /** Every page of a table, as objects without their empty cells. */
  const rows = async (name: string, args: object = {}): Promise<any[]> => {
    const all = [];
    let cursor: string | undefined;
    do {
      const page = await call(name, { ...args, cursor });
      all.push(...asObjects(page));
      cursor = page.next_cursor;
    } while (cursor);
    return all;
  };
  const toolNames = async () => (await (await client()).listTools()).tools.map((tool) => tool.name);
  const disconnect = async () => (await connected?.catch(() => undefined))?.close();
  return { client, reply, call, rows, toolNames, disconnect };
}

export function scratchDirectory(): string {
  return mkdtempSync(join(tmpdir(), 'gatewarden-test-'));
}

/** Nothing is polled unless the config has `watch`, so that a test's requests are its own. */
export function writeConfig(directory: string, config: object): string {
  const path = join(directory, 'controllers.yaml');
  writeFileSync(
    path,
    stringify({ tokens: DEFAULT_CALLERS, watch: false, ...config }, { aliasDuplicateObjects: false }),
  );
  return path;
}

/** Keeps a gateway's state in `directory` and away from the files of whoever runs the tests. */
export function isolatedEnv(directory: string, env: Record<string, string> = {}): Record<string, string> {
  const own = { GATEWARDEN_PORT: '0', GATEWARDEN_RATE_LIMIT: '0', GATEWARDEN_STATE_DIR: join(directory, 'state') };
  return { HOME: directory, XDG_CONFIG_HOME: directory, ...own, ...env };
}

export function readAudit(directory: string): any[] {
  const lines = readFileSync(join(directory, 'state/audit.jsonl'), 'utf8').split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export interface GatewayOptions {
  env?: Record<string, string>;
  /** To start again on the state of an earlier gateway. It is then not removed. */
  directory?: string;
  /** Probe devices and start the engine by itself, as `serve` does. */
  background?: boolean;
}

/** The whole gateway in this process, on a real socket and a real config file. It calls as `writer`. */
export async function startGateway(config: object, options: GatewayOptions = {}) {
  const directory = options.directory ?? scratchDirectory();
  writeConfig(directory, config);
  const logs: string[] = [];
  const env = isolatedEnv(directory, options.env);
  const gateway = await start({
    cwd: directory,
    env,
    quiet: !options.background,
    logTo: { write: (line) => void logs.push(line) },
  });
  const callers = new Map<string, ReturnType<typeof mcpCaller>>();
  /** A caller by its name in `TOKENS`, or by its token. */
  const as = (who: string) => {
    if (!callers.has(who)) callers.set(who, mcpCaller(gateway.url, TOKENS[who as keyof typeof TOKENS] ?? who));
    return callers.get(who)!;
  };
  return {
    ...as('writer'),
    as,
    url: gateway.url,
    runtime: gateway.runtime,
    directory,
    env,
    logs,
    audit: () => readAudit(directory),
    reconfigure(next: object) {
      writeConfig(directory, next);
      gateway.runtime.reload();
    },
    async close() {
      await Promise.all([...callers.values()].map((caller) => caller.disconnect()));
      await gateway.close();
      if (!options.directory) rmSync(directory, { recursive: true, force: true });
    },
  };
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;
