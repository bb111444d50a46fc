import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkNumber, findByStrides } from '../../src/search/prefilter/find.js';

const SEEDED = { seed: 21, numRuns: 300 };
const letters = (minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...'abé'), minLength, maxLength, size: 'max' });

function found(find: ReturnType<typeof findByStrides>, text: string) {
  const hits: number[] = [];
  find(Buffer.from(text), hits);
  return hits.sort((a, b) => a - b);
}

test('strides find each place where a text stands, and no other', () => {
  fc.assert(
    fc.property(letters(5, 25), letters(0, 40), letters(0, 40), (text, before, after) => {
      const bytes = Buffer.from(before + text + after + text);
      const places = [...bytes.keys()].filter((at) => bytes.indexOf(text, at) === at);
      expect(found(findByStrides({ text }), `${bytes}`)).toEqual(places);
    }),
    SEEDED,
  );
});

test('a field is passed over only where it holds a plain number that fails', () => {
  const passes = (value: number) => value >= 500;
  const values = { '200': 0, '499.5': 0, '500': 1, '5e2': 1, '"503"': 1, '-1': 1, '12345678901234567890': 1 };
  const blank = fc.constantFrom('', ' ', '\t ');
  const value = fc.constantFrom(...Object.entries(values));
  fc.assert(
    fc.property(
      letters(2, 20),
      letters(0, 20),
      fc.constantFrom('', 'res.'),
      blank,
      value,
      (name, pad, parent, gap, [json, count]) => {
        const find = findByStrides({ text: `${name}"`, passes }, checkNumber(passes));
        expect(found(find, `{"x":"${pad}","${parent}${name}"${gap}:${gap}${json}}\n`).length).toBe(count);
      },
    ),
    SEEDED,
  );
});
