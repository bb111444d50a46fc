import { expect, test } from 'vitest';
import { ByteCache } from '../../src/json/byte-cache.js';
import { viewOf } from '../../src/json/tokens.js';

const runOf = (n: number) => {
  const bytes = Buffer.from(`${'x'.repeat(n % 30)}${n}`);
  return [viewOf(bytes), 0, bytes.length] as const;
};

test('grows to hold the keys of a thousand queues, and never gives a wrong value', () => {
  const cache = new ByteCache<number>();
  const numbers = Array.from({ length: 10_000 }, (_, n) => n);
  // It starts afresh when it grows, so what it had before is added again.
  for (const n of [...numbers, ...numbers])
    if (cache.get(0, ...runOf(n)) === undefined) cache.add(0, ...runOf(n), n);
  expect(numbers.map((n) => cache.get(0, ...runOf(n)))).toEqual(numbers);
  expect(cache.get(1, ...runOf(5))).toBeUndefined();
});

test('takes no more when it is full, until it is cleared', () => {
  const cache = new ByteCache<number>();
  for (let n = 0; n < 30_000; n++) cache.add(0, ...runOf(n), n);
  expect(cache.full).toBe(true);
  expect(cache.get(0, ...runOf(29_999))).toBeUndefined();
  cache.clear();
  cache.add(0, ...runOf(29_999), 1);
  expect(cache.get(0, ...runOf(29_999))).toBe(1);
});
