import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../support/gateway.ts';
import { ADDRESSES, HOSTS } from './oauth/network.ts';
import { ROOT, run } from './programs.ts';

// Client documents come only from public addresses. In a network namespace with no way out, loopback can have some.
test('real clients connect by OAuth, in a network of their own (needs root)', { timeout: 900_000 }, async () => {
  const directory = scratchDirectory();
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const altNames = [...new Set(HOSTS.map(([, name]) => name))].map((value) => ({ type: 2 as const, value }));
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'OAuth test' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  const files = { 'mcp.pem': cert, 'mcp.key': key, hosts: HOSTS.map((line) => `${line.join(' ')}\n`).join('') };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);

  const script = [
    'ip link set lo up',
    ...Object.values(ADDRESSES).map((address) => `ip address add ${address} dev lo`),
    'mount --bind "$OAUTH_FILES/hosts" /etc/hosts',
    'exec node_modules/.bin/vitest run --config tests/system/oauth/vitest.config.ts',
  ].join(' && ');
  const { PATH, TEST_PROGRAMS, CHROMIUM, SCREENSHOTS } = process.env;
  const own = {
    HOME: directory,
    NO_COLOR: '1',
    OAUTH_FILES: directory,
    NODE_EXTRA_CA_CERTS: join(directory, 'mcp.pem'),
  };
  const env = { PATH, TEST_PROGRAMS, CHROMIUM, SCREENSHOTS, ...own };
  expect(await run('unshare', ['--net', '--mount', 'sh', '-c', script], { cwd: ROOT, env })).toMatch(
    /Tests +\d+ passed/,
  );
});
