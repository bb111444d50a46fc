import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Tally } from '../../src/search/tally.js';

function tallied(values: string[], tally: Tally) {
  for (const value of values) tally.add(Buffer.from(value), value.length);
  return Array.from(tally.groups(), (group) => ({ ...group, value: `${group.value}` }));
}

test('counts are exact while there is room, and within their stated bounds after that', () => {
  const value = fc.oneof(fc.constantFrom('', 'a', 'bb'), fc.stringMatching(/^[a-c]{1,30}$/));
  fc.assert(
    fc.property(fc.array(value, { maxLength: 300, size: 'max' }), (values) => {
      const tally = new Tally(16, 256);
      const groups = tallied(values, tally);
      const truth = (each: string) => values.filter((other) => other === each).length;
      expect(new Set(groups.map(({ value }) => value)).size).toBe(groups.length);
      expect(groups).toEqual(groups.toSorted((a, b) => b.count - a.count));
      expect(groups.reduce((sum, { count }) => sum + count, tally.forgotten)).toBe(values.length);
      if (new Set(values).size <= 8) expect(tally.forgotten).toBe(0);
      for (const each of new Set(values)) {
        const { count = 0, error = tally.maxError } = groups.find(({ value }) => value === each) ?? {};
        expect(truth(each) >= count && truth(each) <= count + error).toBe(true);
      }
    }),
    { seed: 21, numRuns: 100 },
  );
});

test('a frequent value that comes late is found among rare ones', () => {
  const values = Array.from({ length: 5000 }, (_, index) =>
    index > 3000 && index % 4 === 0 ? 'late' : `${index}`,
  );
  expect(tallied(values, new Tally(64, 4096))[0]).toMatchObject({ value: 'late', count: 499 });
});
