import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { CommandContext } from '../../src/cli/setup/context.ts';
import { simulators } from '../../src/simulators/index.ts';
import { workspace } from '../config/support.ts';

export const TYPES = ['opnsense', 'routeros', 'unifi'] as const;
export const WRONG_PIN = 'ab'.repeat(32);

/** A simulator, and its entry taken apart as its owner would know it. */
export async function device(type: (typeof TYPES)[number], options: object = {}) {
  const sim = await simulators[type](options);
  onTestFinished(() => sim.close());
  const entry: any = sim.entry;
  const trustKey = entry.url ? 'tls' : 'host_key';
  const keys = { opnsense: ['api_key', 'api_secret'], routeros: ['username', 'password'], unifi: ['api_key'] }[type];
  const credentials: Record<string, string> = Object.fromEntries(keys.map((key) => [key, entry[key]]));
  const address: string = entry.url ?? `${entry.host}:${entry.port}`;
  return {
    sim,
    address,
    credentials,
    trustKey,
    fingerprint: entry[trustKey].fingerprint as string,
    set: Object.entries(credentials).map(([key, value]) => `${key}=${value}`),
    /** Without any way to verify it. */
    bare: { type, [entry.url ? 'url' : 'host']: address, ...credentials },
  };
}

/** A user at a shell. With `answers` it is a terminal, and each question takes the next one. */
export function shell(config?: object | string, variables: Record<string, string> = {}, answers?: unknown[]) {
  const text = typeof config === 'object' ? stringify(config, { lineWidth: 0 }) : config;
  const place = workspace(text === undefined ? {} : { 'controllers.yaml': text }, variables);
  const printed: string[] = [];
  const exit = { failed: false };
  const said: string[] = [];
  const asked: { message: string; hidden?: boolean }[] = [];
  const answer = async (message: string, options?: any): Promise<any> => {
    asked.push({ message, hidden: options?.hidden });
    if (!answers?.length) throw new Error(`unexpected question: ${message}`);
    return answers.shift();
  };
  const context: CommandContext = {
    env: place.env,
    cwd: place.cwd,
    print: (line) => void printed.push(line),
    say: (line) => void said.push(line),
    fail: () => void (exit.failed = true),
    prompts: answers && { text: answer, confirm: answer, select: answer },
  };
  return {
    ...place,
    context,
    asked,
    exit,
    stdout: () => printed.join('\n'),
    stderr: () => said.join('\n'),
    json: () => JSON.parse(printed.at(-1)!),
    read: (name = 'controllers.yaml') => readFileSync(join(place.cwd, name), 'utf8'),
  };
}
