import { spawn, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished } from 'vitest';

const DOWN = '\u001B[B';

/** A program on a real pseudo-terminal, which util-linux's `script` provides. */
export function inTerminal(program: string, args: string[], options: SpawnOptionsWithoutStdio = {}) {
  const line = [program, ...args].map((word) => `'${word.replaceAll("'", String.raw`'\''`)}'`).join(' ');
  const child = spawn(
    'script',
    ['--quiet', '--return', '--command', `stty cols 200; exec ${line}`, '/dev/null'],
    options,
  );
  const exited = once(child, 'close').then(([code]) => code as number);
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  let output = '';
  let seen = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  const screen = () => stripVTControlCharacters(output);
  const waitFor = async (text: string) => {
    await expect.poll(() => screen().slice(seen), { timeout: 60_000 }).toContain(text);
    seen = screen().indexOf(text, seen) + text.length;
  };
  const answer = async (question: string, keys = '') => {
    await waitFor(question);
    child.stdin.write(`${keys}\r`);
    await waitFor('✔');
  };
  return { screen, waitFor, answer, exited, type: (keys: string) => child.stdin.write(keys) };
}

/** Sets up one OPNsense firewall on which every change waits, and gives the tokens that are shown. */
export async function answerInit(terminal: ReturnType<typeof inTerminal>, entry: any) {
  await terminal.answer('No config file was found');
  await terminal.answer('What may the agent do?', DOWN);
  await terminal.answer('Add a device');
  await terminal.answer('Name', 'home-fw');
  await terminal.answer('Address', entry.url);
  await terminal.answer('How is it reached?');
  await terminal.answer('API key', entry.api_key);
  await terminal.answer('API secret', entry.api_secret);
  await terminal.waitFor(entry.tls.fingerprint);
  await terminal.answer('Trust it?', 'y');
  await terminal.answer('Add another device?');
  expect(await terminal.exited).toBe(0);
  expect(terminal.screen()).not.toContain(entry.api_secret);
  const [write, approve] = terminal.screen().match(/gw_[\w-]+/g)!;
  return { write, approve: approve! };
}
