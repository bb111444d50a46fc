import fc from 'fast-check';
import { expect, test } from 'vitest';
import { forEachField } from '../../src/json/top-fields.js';
import { RecordFacts } from '../../src/record/facts.js';
import { factsOf, SEEDED } from './support.js';

const withTime = (json: string) => factsOf(`{"time":${json}}`);

test.each([
  ['1772600767', '1772600767000000000'],
  ['1772600767123', '1772600767123000000'],
  ['1772600767123.5', '1772600767123500000'],
  ['1772600767123456', '1772600767123456000'],
  ['"1772600767123456789"', '1772600767123456789'],
  ['1.772600767123e9', '1772600767123000000'],
  ['"2026-03-04 00:06:07.5 -0500"', '1772600767500000000'],
  ['"2026-03-04T07:06:07+02"', '1772600767000000000'],
  ['"1970-01-01T00:00:00.5Z"', '500000000'],
  ['12.5', undefined],
  ['"yesterday"', undefined],
  ['"2026-13-04T05:06:07Z"', undefined],
  ['99999999999999', undefined],
  ['null', undefined],
])('the time %s is %s ns', (json, nanos) => expect(withTime(json).nanos?.toString()).toBe(nanos));

test('a time with no zone is local', () => {
  expect(withTime('"2026-03-04 05:06:07,123"').ms).toBe(new Date(2026, 2, 4, 5, 6, 7, 123).getTime());
});

test('a time reads the same in every unit and as a date', () => {
  fc.assert(
    fc.property(fc.integer({ min: 2e11, max: 9e12 }), (ms) => {
      const spellings = [ms / 1000, ms, `${ms}000`, `${ms}000000`, JSON.stringify(new Date(ms))];
      expect(spellings.map((json) => withTime(String(json)).ms)).toEqual(spellings.map(() => ms));
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

test('a field that holds no time or level gives way to the next', () => {
  const bytes = Buffer.from('{"time":12,"ts":1772600767,"level":300,"severity":"ERR"}');
  const facts = new RecordFacts().read(bytes);
  const raw = [facts.timeSpan(), facts.levelSpan()].map((span) =>
    bytes.toString('utf8', span?.start, span?.end),
  );
  expect(raw).toEqual(['1772600767', '"ERR"']);
});

test.each(['date', 't', 'start_time'])('%s alone is not the time of its record', (name) =>
  expect(factsOf(`{"${name}":"1990-03-04T05:06:07Z"}`).ms).toBeUndefined(),
);

test('wanted fields keep their digits, and nothing is left over from the record before', () => {
  const bytes = Buffer.from('{"msg":"a","req":{"id":9007199254740993}}\n{"level":35}\n');
  const facts = new RecordFacts({ fields: ['req.id'], levels: { audit: 35 } });
  const span = facts.read(bytes).span(0);
  expect(bytes.toString('utf8', span?.start, span?.end)).toBe('9007199254740993');
  facts.read(bytes, bytes.indexOf('\n') + 1);
  expect([facts.span(0), facts.messageSpan(), facts.level()]).toEqual([undefined, undefined, 'audit']);
});

test('forEachField visits each top-level field, in order', () => {
  const bytes = Buffer.from('{"a.b": {"c":1} ,"\\u0064":[2],"":null,"d":"x"}');
  const fields: string[] = [];
  forEachField(bytes, 0, (name, start, end) => fields.push(`${name}=${bytes.subarray(start, end)}`));
  expect(fields).toEqual(['a.b={"c":1}', 'd=[2]', '=null', 'd="x"']);
});

test('the quick reading of a time agrees with the full one, also with a byte changed', () => {
  const [quick, full] = [new RecordFacts(), new RecordFacts()];
  const change = fc.option(fc.tuple(fc.nat(23), fc.constantFrom(...'0169.:/eZz+ T')), { freq: 3 });
  const time = fc
    .tuple(fc.integer({ min: 0, max: 90_000 }), fc.boolean(), change)
    .map(([offset, isIso, change]) => {
      const date = new Date(1_767_225_600_000 + offset);
      const text = isIso ? date.toISOString() : String(date.getTime());
      const changed = change ? [...text].with(change[0] % text.length, change[1]).join('') : text;
      return isIso ? `"${changed}"` : changed;
    });
  const field = fc.constantFrom('time', 'timestamp', 'Timestamp', 'Time');
  fc.assert(
    fc.property(fc.array(fc.tuple(field, time), { minLength: 1, maxLength: 2 }), (fields) => {
      const bytes = Buffer.from(`{${fields.map(([name, value]) => `"${name}":${value}`)}}\n`);
      const instant = full.read(bytes).instant();
      const expected = instant ? instant.seconds * 1000 + Math.floor(instant.nanos / 1e6) : Number.NaN;
      expect(quick.read(bytes).milliseconds()).toBe(expected);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
