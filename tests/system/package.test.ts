import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { simulators } from '../../src/simulators/index.ts';
import { PAGES } from '../docs/pages.ts';
import { isolatedEnv, scratchDirectory } from '../support/gateway.ts';
import { ROOT, run, startProgram } from './programs.ts';

// Everything is made from the last commit, as a user would get it.
const directory = scratchDirectory();
const clone = join(directory, 'clone');
let tarball: string;

beforeAll(async () => {
  await run('git', ['clone', '--quiet', ROOT, clone]);
  symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
  tarball = join(clone, (await run('npm', ['pack', '--silent'], { cwd: clone })).trim());
});
afterAll(() => rmSync(directory, { recursive: true }));

async function expectDemoToServe(prefix: string, program: string) {
  const options = { cwd: prefix, env: isolatedEnv(prefix, { PATH: process.env.PATH! }) };
  const demo = startProgram(program, ['demo', '--json'], options);
  onTestFinished(async () => {
    await demo.stop();
  });
  const { url, tokens } = await demo.line('"url"');
  const call = async (tool: string, args: object) =>
    JSON.parse(
      await run(
        program,
        ['call', tool, JSON.stringify(args), '--json', '--url', url, '--token', tokens.write],
        options,
      ),
    );

  // Between them these load every vendor's data, ssh2 and libsql.
  const networks = await call('list_networks', { controller: '*' });
  expect(networks.errors).toBeUndefined();
  expect(networks.total).toBeGreaterThan(0);
  expect((await call('list_changes', {})).columns).toContain('status');
}

test('installed from npm pack, without install scripts, the demo serves calls', async () => {
  const prefix = join(directory, 'global');
  await run('npm', ['install', '--global', '--ignore-scripts', '--prefix', prefix, tarball], { cwd: directory });
  await expectDemoToServe(prefix, join(prefix, 'bin/gatewarden'));

  const home = join(prefix, 'lib/node_modules/gatewarden');
  for (const [page, text] of PAGES) {
    const targets = text.match(/(?<=\]\()(?!\w+:)[^)#\s]+/g) ?? [];
    expect([page, targets.filter((target) => !existsSync(join(home, dirname(page), target)))]).toEqual([page, []]);
  }
  expect(existsSync(join(home, 'node_modules/express'))).toBe(false);
  const express = readdirSync(join(home, 'dist/libraries')).find((name) => name.startsWith('express@'))!;
  expect(readFileSync(join(home, 'dist/libraries', express, 'LICENSE'), 'utf8')).toContain(
    'Permission is hereby granted',
  );
});

test('installed from a git URL, the demo serves calls', async () => {
  const project = join(directory, 'project');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await run('npm', ['install', `git+${pathToFileURL(clone).href}`], { cwd: project });
  await expectDemoToServe(project, join(project, 'node_modules/.bin/gatewarden'));
}, 900_000);

test('the MCP bundle is valid, and applies a change with what its form gives', async () => {
  const bundle = (await run('npm', ['run', '--silent', 'bundle'], { cwd: clone })).trim().split('\n').at(-1)!;
  const folder = join(directory, 'extension');
  const mcpb = join(ROOT, 'node_modules/.bin/mcpb');
  await run(mcpb, ['unpack', join(clone, bundle), folder]);
  await run(mcpb, ['validate', join(folder, 'manifest.json')]);

  const router = await simulators.routeros({});
  onTestFinished(() => router.close());
  const { host, port, username, password, host_key } = router.entry as any;
  const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
  expect(manifest.user_config.routeros_password.sensitive).toBe(true);
  const userConfig = {
    routeros_host: `${host}:${port}`,
    routeros_username: username,
    routeros_password: password,
    routeros_fingerprint: host_key.fingerprint,
    routeros_writable: true,
  };
  const launch = await getMcpConfigForManifest({
    manifest,
    userConfig,
    extensionPath: folder,
    systemDirs: {},
    pathSeparator: '/',
  });

  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());
  const env = isolatedEnv(folder, launch!.env);
  await client.connect(new StdioClientTransport({ ...launch!, env, cwd: folder, stderr: 'ignore' }));
  const reply = await client.callTool({ name: 'block_domains', arguments: { domains: ['ads.example'] } });
  expect(reply).toMatchObject({ structuredContent: { status: 'applied' } });
  expect(JSON.stringify(router.snapshot())).toContain('ads.example');
});
