import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import pg from 'pg';
import { startDevices } from '../../changes/site.ts';
import { privateBuild, spawnGateway } from '../../support/cli.ts';
import { scratchDirectory, writeConfig } from '../../support/gateway.ts';
import { startNginx } from '../nginx.ts';
import { startPostgres } from '../postgres.ts';
import { ROOT } from '../programs.ts';
import { ADDRESSES } from './network.ts';

export const PUBLISHED = 'https://mcp.example.com';
export const CONSOLE = 'http://gateway.lan:3715/console';

const files = process.env.OAUTH_FILES!;

export async function serveHttps(address: string, listener: RequestListener) {
  const [cert, key] = ['mcp.pem', 'mcp.key'].map((name) => readFileSync(join(files, name)));
  const server = createServer({ cert, key }, listener);
  await once(server.listen(443, address), 'listening');
  return server;
}

/** Two replicas of the built program on PostgreSQL, published by the nginx block in the docs. The second serves the console. */
export async function startDeployment() {
  const build = privateBuild();
  const [postgres, devices] = await Promise.all([startPostgres(), startDevices()]);
  const env = {
    GATEWARDEN_DATABASE_URL: await postgres.createDatabase(),
    GATEWARDEN_STATE_KEY: 'test-state-key-9fK2mQ7xW4pL8nR3vT6yB1cD5hJ0',
    GATEWARDEN_PUBLIC_URL: new URL(CONSOLE).origin,
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS!,
  };
  const directories = [scratchDirectory(), scratchDirectory()];
  const config = {
    controllers: devices.controllers(),
    sites: { home: ['fw', 'rt'] },
    oauth: { url: PUBLISHED },
    watch: false,
  };
  for (const directory of directories) writeConfig(directory, config);
  const start = (index: number) =>
    spawnGateway(directories[index]!, { ...env, GATEWARDEN_PORT: `${3714 + index}` }, build.cli);
  const replicas = await Promise.all([start(0), start(1)]);

  const documented = /```nginx\n([^`]+)/.exec(readFileSync(join(ROOT, 'docs/oauth.md'), 'utf8'))![1]!;
  const nginx = await startNginx(
    `upstream replicas { server 127.0.0.1:3714 max_fails=0; server 127.0.0.1:3715 backup; }
    ${documented.replace('443', `${ADDRESSES.proxy}:443`).replaceAll('/etc/ssl', files).replace('127.0.0.1:3714', 'replicas')}`,
    () => fetch(PUBLISHED),
  );
  const database = new pg.Client(env.GATEWARDEN_DATABASE_URL);
  await database.connect();

  return {
    log: () => replicas.map(({ output }) => output.stderr).join(''),
    expireAccessTokens: () => database.query("update oauth_items set expires_at = 1 where kind = 'AccessToken'"),
    /** The first replica has answered every request so far. It is down during `work`, and then starts afresh. */
    async onSecondReplica(work: () => Promise<void>) {
      await replicas[0].stop('SIGKILL');
      try {
        await work();
      } finally {
        replicas[0] = await start(0);
      }
    },
    async close() {
      await Promise.all([nginx.close(), database.end(), ...replicas.map((replica) => replica.stop())]);
      await Promise.all([postgres.close(), devices.close()]);
      for (const directory of directories) rmSync(directory, { recursive: true });
      build.remove();
    },
  };
}
