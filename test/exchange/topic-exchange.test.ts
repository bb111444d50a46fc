import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TopicExchange } from '../../src/exchange/topic-exchange.js';
import { SEEDED } from '../record/support.js';

function exchangeOf(patterns: string[]) {
  const exchange = new TopicExchange<number>();
  for (const [index, pattern] of patterns.entries()) exchange.bind(pattern, index);
  return exchange;
}

function naiveMatch([first, ...rest]: string[], key: string[]): boolean {
  if (first === undefined) return key.length === 0;
  if (first === '#')
    return naiveMatch(rest, key) || (key.length > 0 && naiveMatch([first, ...rest], key.slice(1)));
  return key.length > 0 && (first === '*' || first === key[0]) && naiveMatch(rest, key.slice(1));
}

test('agrees with a recording of RabbitMQ on every pair', () => {
  const { patterns, cases } = JSON.parse(readFileSync(new URL('topic-oracle.json', import.meta.url), 'utf8'));
  const exchange = exchangeOf(patterns);
  expect(cases.length).toBeGreaterThan(50);
  expect(cases.map(({ key }: { key: string }) => ({ key, matches: exchange.route(key) }))).toEqual(cases);
});

test('agrees with a naive matcher, also after unbinding', () => {
  const words = fc.array(fc.constantFrom('a', 'b', '*', '#', 'constructor'), { maxLength: 5 });
  fc.assert(
    fc.property(fc.array(fc.tuple(words, fc.boolean())), words, (bindings, key) => {
      const exchange = exchangeOf(bindings.map(([pattern]) => pattern.join('.')));
      const matching = [...bindings.keys()].filter((index) => naiveMatch(bindings[index][0], key));
      expect(exchange.route(key.join('.'))).toEqual(matching);
      for (const [index, [pattern, stays]] of bindings.entries())
        if (!stays) exchange.unbind(pattern.join('.'), index);
      expect(exchange.route(key.join('.'))).toEqual(matching.filter((index) => bindings[index][1]));
    }),
    SEEDED,
  );
});

test('one exchange answers many keys as a naive matcher does, whatever it was asked before', () => {
  const words = fc.array(fc.constantFrom('a', 'b', 'c', '', '*', '#'), { minLength: 2, maxLength: 4 });
  fc.assert(
    fc.property(fc.array(words), fc.array(words, { size: 'medium' }), (patterns, keys) => {
      const exchange = exchangeOf(patterns.map((pattern) => pattern.join('.')));
      for (const key of keys)
        expect(exchange.route(key.join('.'))).toEqual(
          [...patterns.keys()].filter((index) => naiveMatch(patterns[index], key)),
        );
    }),
    SEEDED,
  );
});

test('answers stay right through more keys and patterns than it remembers', () => {
  const exchange = exchangeOf(Array.from({ length: 15_000 }, (_, index) => `svc${index}.*`));
  const wrong = Array.from({ length: 250_000 }, (_, n) => n).filter(
    (n) => String(exchange.route(`svc${n % 15_000}.order${n}`)) !== String(n % 15_000),
  );
  expect(wrong).toEqual([]);
});

test('a target comes once, with each binding that matched', () => {
  const exchange = new TopicExchange<string>();
  expect(exchange.route('core.error')).toEqual([]);
  for (const pattern of ['core.#', 'biz.#', '*.error', 'core.#']) exchange.bind(pattern, 'keep');
  expect(exchange.route('core.error')).toEqual(['keep']);
  expect(exchange.matches('core.error').map(({ pattern }) => pattern)).toEqual(['core.#', '*.error']);
  expect([exchange.unbind('core.#', 'keep'), exchange.unbind('core.#', 'keep')]).toEqual([true, false]);
});

test('a caller cannot change a later answer', () => {
  const exchange = exchangeOf(['#']);
  expect(() => (exchange.route('a') as number[]).push(9)).toThrow(TypeError);
  expect(exchange.route('a')).toEqual([0]);
});

test('a pattern that would take a backtracking matcher for ever is answered', () => {
  const exchange = exchangeOf([`${'#.a.'.repeat(60)}b`]);
  expect(exchange.route(`${'a.'.repeat(126)}c`)).toEqual([]);
  expect(exchange.route(`${'a.'.repeat(126)}b`)).toEqual([0]);
});
