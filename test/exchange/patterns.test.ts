import fc from 'fast-check';
import { expect, test } from 'vitest';
import { covers, overlaps } from '../../src/exchange/patterns.js';
import { TopicExchange } from '../../src/exchange/topic-exchange.js';

const keysOf = (words: number): string[] =>
  words === 1 ? [...'abc'] : keysOf(words - 1).flatMap((key) => [...'abc'].map((word) => `${key}.${word}`));
const KEYS = [1, 2, 3, 4].flatMap(keysOf);
const pattern = fc
  .array(fc.constantFrom(...'ab*#'), { minLength: 1, maxLength: 3 })
  .map((words) => words.join('.'));

test('patterns overlap and cover as the exchange routes', () => {
  fc.assert(
    fc.property(pattern, pattern, (a, b) => {
      const exchange = new TopicExchange<string>();
      exchange.bind(a, 'a');
      exchange.bind(b, 'b');
      const routes = KEYS.map((key) => exchange.route(key).join(''));
      expect(overlaps(a, b)).toBe(routes.includes('ab'));
      if (covers(a, b)) expect(routes).not.toContain('b');
    }),
    { seed: 21, numRuns: 300 },
  );
  expect([covers('#', 'a.#'), covers('a.#', 'a.*.b'), covers('*.b', '#.b')]).toEqual([true, true, false]);
});
