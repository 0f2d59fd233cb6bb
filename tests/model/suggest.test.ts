import { expect, test } from 'vitest';
import { closest } from '../../src/model/suggest.ts';

test('a short name is not mistaken for one that shares nothing with it', () => {
  expect(closest('ZZ', ['_', 'R', 'PS1', 'ab'])).toEqual([]);
  expect(closest('fe', ['ap', 'fw'])).toEqual(['fw']);
  expect(closest('fww', ['ap', 'fw'])).toEqual(['fw']);
});
