import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { editConfig } from '../../src/config/edit.ts';
import { spliced } from '../../src/config/splice.ts';
import { workspace } from './support.ts';

const NEW = { keys: ['controllers', 'b'], value: { type: 'x', tls: { k: 'v' } } };
const PIN = { keys: ['controllers', 'a', 'tls'], value: { pin: 'new' } };
const B = '  b:\n    type: x\n    tls: { k: v }\n';

describe('a new entry', () => {
  it.each([
    ['', `controllers:\n${B}`],
    ['# mine', `# mine\ncontrollers:\n${B}`],
    ['tokens: {}\n', `tokens: {}\ncontrollers:\n${B}`],
    ['controllers: # soon\ntokens: {}\n', `controllers: # soon\n${B}tokens: {}\n`],
    ['controllers: {}\n', `controllers:\n${B}`],
    ['controllers: ~\n', `controllers:\n${B}`],
    ['controllers:\n  a:   {k:   1}  # one', `controllers:\n  a:   {k:   1}  # one\n${B.trimEnd()}`],
    [
      'controllers:\n  a:\n    k: 1 # one\n    # off: 2\n\n# who\ntokens: {}\n',
      `controllers:\n  a:\n    k: 1 # one\n    # off: 2\n${B}\n# who\ntokens: {}\n`,
    ],
    ['controllers:\n  a:\n    k: |\n      text\n', `controllers:\n  a:\n    k: |\n      text\n${B}`],
    ['controllers:\n  a:\n    k:\n    - 1\n', `controllers:\n  a:\n    k:\n    - 1\n${B}`],
    [
      'controllers:\n    a:\n        k: 1\n',
      'controllers:\n    a:\n        k: 1\n    b:\n        type: x\n        tls: { k: v }\n',
    ],
    ['controllers:\n  a: 1\n\n  c: 2\n', `controllers:\n  a: 1\n\n  c: 2\n\n${B}`],
    ['{"controllers": {"a": 1}}', '{"controllers": {"a": 1, b: { type: x, tls: { k: v } }}}'],
  ])('goes into %j', (before, after) => {
    expect(spliced('f', before, NEW)).toBe(after);
    if (before.includes('\n'))
      expect(spliced('f', before.replaceAll('\n', '\r\n'), NEW)).toBe(after.replaceAll('\n', '\r\n'));
  });

  it('holds any text as text', () => {
    const text = fc.string({ unit: fc.constantFrom(...' \n\r\t#:,-[]{}&*!|>\'"%@`\\ae1é'.split('')), maxLength: 12 });
    fc.assert(
      fc.property(text, fc.constantFrom('controllers:\n  a: 1\n', 'controllers: { a: 1 }\n'), (typed, before) => {
        const value = { description: typed, tags: [typed], key: { file: typed } };
        expect(parse(spliced('f', before, { keys: ['controllers', 'b'], value }))).toEqual({
          controllers: { a: 1, b: value },
        });
      }),
      { seed: 2, numRuns: 300 },
    );
  });
});

describe('a pin', () => {
  it.each([
    ['    k: 1\n  z: 2\n', '    k: 1\n    tls: { pin: new }\n  z: 2\n'],
    ['    tls: { insecure: true } # for now\n', '    tls: { pin: new } # for now\n'],
    ['    tls:\n      insecure: true # for now\n    k: 1\n', '    tls:\n      pin: new # for now\n    k: 1\n'],
    ['    tls:\n    k: 1\n', '    tls: { pin: new }\n    k: 1\n'],
    ['    tls: # later\n', '    tls: { pin: new } # later\n'],
    ['    k: &t { x: 1 }\n    tls: *t\n', '    k: &t { x: 1 }\n    tls: { pin: new }\n'],
  ])('goes into %j', (before, after) => {
    expect(spliced('f', `controllers:\n  a:\n${before}`, PIN)).toBe(`controllers:\n  a:\n${after}`);
  });

  it('is refused where it would also change another controller', () => {
    expect(() => spliced('f', 'controllers:\n  a: &a\n    k: 1\n  c: *a\n', PIN)).toThrow('share an anchor');
  });
});

describe('the file', () => {
  it('keeps its BOM, mode, inode and link', async () => {
    const { cwd } = workspace({ real: '\uFEFFcontrollers:\r\n  a: 1\r\n' });
    const path = join(cwd, 'controllers.yaml');
    symlinkSync('real', path);
    chmodSync(path, 0o640);
    const { ino, mode } = statSync(path);
    await editConfig(path, [NEW]);
    expect(readFileSync(path, 'utf8')).toBe(`\uFEFFcontrollers:\n  a: 1\n${B}`.replaceAll('\n', '\r\n'));
    expect(statSync(path)).toMatchObject({ ino, mode });
    expect(lstatSync(path).isSymbolicLink()).toBe(true);
    expect(readdirSync(cwd).sort()).toEqual(['controllers.yaml', 'real']);
  });

  it('loses none of several edits made at once', async () => {
    const path = join(workspace().cwd, 'controllers.yaml');
    await Promise.all(
      ['a', 'b', 'c'].map((name) => editConfig(path, [{ keys: ['controllers', name], value: { k: 1 } }])),
    );
    expect(Object.keys(parse(readFileSync(path, 'utf8')).controllers).sort()).toEqual(['a', 'b', 'c']);
  });

  it('is left alone when an edit is refused, and the edit is spelled out', async () => {
    const text = 'controllers:\n  a: &a\n    k: 1\n  c: *a\n';
    const path = join(workspace({ 'controllers.yaml': text }).cwd, 'controllers.yaml');
    await expect(editConfig(path, [NEW, PIN])).rejects.toThrow('tls: { pin: new }');
    expect(readFileSync(path, 'utf8')).toBe(text);
  });
});

it.each([
  '',
  '{}',
  '{ controllers: { a: { k: 1 } } }',
  'controllers:\n  a:\n    k: 1',
  'sites:\n  home:\n  - a\ncontrollers:\n  a: { k: 1 } # mine\n',
  'policy:\n- effect: allow\nsites:\ncontrollers:\n',
])('makes many edits in one pass: %j', (before) => {
  const edits = [
    { keys: ['sites', 'home'], value: ['a', 'b'] },
    { keys: ['controllers', 'b'], value: { k: 2 } },
    { keys: ['controllers', 'a', 'k'], value: 3 },
    { keys: ['controllers', 'a', 'writable'], value: true },
    { keys: ['controllers', 'c'], value: { k: 4 } },
    { keys: ['policy'], value: [{ effect: 'deny' }] },
  ];
  expect(parse(spliced('f', before, ...edits))).toEqual({
    controllers: { a: { k: 3, writable: true }, b: { k: 2 }, c: { k: 4 } },
    sites: { home: ['a', 'b'] },
    policy: [{ effect: 'deny' }],
  });
});

it.each([
  ['s:\n  - a # first\n', 's:\n  - a # first\n  - b\n'],
  ['s: ["a"] # first\n', 's: ["a", b] # first\n'],
])('keeps the comments of a list that grows: %j', (before, after) => {
  expect(spliced('f', before, { keys: ['s'], value: ['a', 'b'] })).toBe(after);
});
