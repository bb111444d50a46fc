import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ExportParser } from '../../../src/sources/journald/export-parser.js';
import { exported } from './export.js';

function parse(bytes: Buffer, sizes: number[], maxBytes = Infinity) {
  const parser = new ExportParser(maxBytes);
  const entries = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    entries.push(...parser.push(bytes.subarray(at, end)));
    at = end;
  }
  return entries.map(({ fields, bytes }) => ({ fields: Object.fromEntries(fields), bytes }));
}

test('any entries are read back, wherever the chunks end', () => {
  const value = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('', '\n', '\n\n', 'a=b', '\n__CURSOR=x\n', '0123456789'),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );
  const entry = fc.dictionary(
    fc.stringMatching(/^_?[A-Z][A-Z\d_]{0,20}$/),
    fc.array(value, { minLength: 1 }),
    {
      minKeys: 1,
    },
  );
  const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 4 }), sizes, (entries, sizes) => {
      const asBytes = (values: (string | Buffer)[]) =>
        values.map((each) => Buffer.from(each).toString('latin1'));
      expect(parse(Buffer.concat(entries.map(exported)), sizes).map(({ fields }) => fields)).toEqual(
        entries.map((fields) =>
          Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, asBytes(values)])),
        ),
      );
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a value past the limit is counted but not held, and the fields after it are read', () => {
  const [{ fields, bytes }] = parse(exported({ CORE: Buffer.alloc(1e6), UNIT: 'a' }), [1000], 10_000);
  expect(fields.CORE[0].length).toBeLessThan(12_000);
  expect([fields.UNIT, bytes]).toEqual([['a'], 1e6 + 9]);
});

test('a damaged entry with no blank line ends at the next cursor', () => {
  const entries = parse(Buffer.from('__CURSOR=1\nA=a\n__CURSOR=2\nB=b\n\n'), [100]);
  expect(entries.map(({ fields }) => fields)).toEqual([
    { __CURSOR: ['1'], A: ['a'] },
    { __CURSOR: ['2'], B: ['b'] },
  ]);
});

test('other output is refused', () => {
  expect(() => parse(Buffer.alloc(5000, 'x'), [100])).toThrow('export format');
});
