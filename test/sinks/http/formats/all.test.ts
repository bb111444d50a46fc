// What holds for every collector's format.
import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { startCollector } from '../../../support/collector.js';
import { ACCEPTED_AT } from '../../batches.js';
import { openHttpSink } from '../open.js';

const NAMES = [
  'time',
  'level',
  'msg',
  'message',
  'status',
  'service',
  'hostname',
  '@timestamp',
  'logKey',
  '_id',
  '__proto__',
];
const field = fc.tuple(
  fc.oneof(fc.constantFrom(...NAMES), fc.string({ unit: 'binary' })),
  fc.json({ maxDepth: 2 }),
);
const record = fc
  .array(field)
  .map(
    (fields) => ` { ${fields.map(([name, json]) => `${JSON.stringify(name)} :\t${json}`).join(' ,\r')} } `,
  );

// Datadog is sent only records of the last 18 hours.
beforeEach(() => void vi.setSystemTime(ACCEPTED_AT));
afterEach(() => void vi.useRealTimers());

describe.each([
  ['loki', '"1772600767123000000"'],
  ['elasticsearch', '"@timestamp":"2026-03-04T05:06:07.123Z"'],
  ['otlp', '"timeUnixNano":"1772600767123000000"'],
  ['splunk', '"time":1772600767.123,'],
  ['datadog', '"timestamp":1772600767123,'],
])('%s', (format, writtenTime) => {
  async function open() {
    const { origin, requests } = await startCollector();
    const { send } = await openHttpSink({ url: origin, format });
    return async (records: unknown[], key?: string) => {
      await send(records, { key });
      return requests[requests.length - 1];
    };
  }

  test.each([
    { time: 1772600767123 },
    { ts: 1772600767.123 },
    { '@timestamp': '2026-03-04T06:06:07.123+01:00' },
    { '@t': '2026-03-04T05:06:07.1230000Z' },
    { timestamp: { seconds: 1772600767, nanos: 123_000_000 } },
  ])('keeps the time of %j', async (record) => {
    vi.setSystemTime(1772600767123);
    expect((await (await open())([record])).text).toContain(writtenTime);
  });

  test("keeps a large integer's digits, and mends bytes that are not UTF-8", async () => {
    const { bytes, text } = await (await open())([
      Buffer.from('{"id":9007199254740993,"msg":"caf\xe9"}', 'latin1'),
    ]);
    expect(isUtf8(bytes)).toBe(true);
    expect(text).toContain('9007199254740993');
    expect(text).toContain('caf\ufffd');
  });

  test('sends every field of a wide record, with the last value of a repeated one', async () => {
    const fields = Array.from({ length: 19_999 }, (_, n) => `"f${n}":1`);
    const { text } = await (await open())([`{${fields},"f0":"last"}`]);
    expect(new Set(text.match(/"f\d+/g)).size).toBe(fields.length);
    expect(text).toContain('last');
  });

  test('writes valid JSON for any records and key', async () => {
    const post = await open();
    const isValid = fc.asyncProperty(
      fc.array(record, { minLength: 1 }),
      fc.string({ unit: 'binary' }),
      async (records, key) => {
        const { lines } = await post(records, key);
        const perRecord = { elasticsearch: 2, splunk: 1 }[format];
        expect(lines.map((line) => JSON.parse(line))).toHaveLength(
          perRecord ? perRecord * records.length : 1,
        );
      },
    );
    await fc.assert(isValid, { seed: 1, numRuns: 60 });
  });
});
