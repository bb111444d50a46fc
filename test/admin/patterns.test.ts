import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asPattern, patternsIn } from '../../src/admin/page/patterns.js';

test.each([
  ['core.# *.error.*', ['core.#', '*.error.*']],
  [' a, b ,', ['a', 'b']],
  ['my app.#, core.#', ['my app.#', 'core.#']],
  ['"a.b c.d" #', ['a.b c.d', '#']],
])('the tail reads %j', (text, patterns) => expect(patternsIn(text)).toEqual(patterns));

test('any keys, written as patterns, are read back whole', () => {
  const key = fc.string({ unit: fc.constantFrom(...'ab.#", \té') });
  fc.assert(
    fc.property(fc.array(key), (keys) => {
      expect(patternsIn(keys.map(asPattern).join(','))).toEqual(keys);
    }),
    { seed: 1 },
  );
});
