// The times of records that come in an envelope: syslog's or a container runtime's.
import { afterEach, expect, test, vi } from 'vitest';
import type { Metadata } from '../../src/ingest/input.js';
import { factsOf, readerWith } from '../record/support.js';

afterEach(() => void vi.useRealTimers());

const TIME = '2026-03-04T05:06:07.000Z';

function lineFor(text: string, metadata: Metadata, source = {}) {
  const bytes = Buffer.from(`${text}\n`);
  const messages = [{ start: 0, end: bytes.length - 1, ...metadata }];
  return readerWith({ source }).ingest.read({ bytes, messages }).bytes.toString();
}
const recordFor = (...given: Parameters<typeof lineFor>) => JSON.parse(lineFor(...given));
const sender = '127.0.0.1';

test("a syslog header's time serves where the text's own is only a time of day", () => {
  const line = lineFor(`<14>1 ${TIME} h fw - - - time=04:10:01 msg=a`, { sender }, { format: 'logfmt' });
  expect([JSON.parse(line).time, factsOf(line).ms]).toEqual(['04:10:01', Date.parse(TIME)]);
});

test('an RFC 3164 time is in the zone that is set, or else never whole hours ahead', () => {
  vi.setSystemTime(Date.parse(TIME) + 2000);
  const timeOf = (hours: number) => {
    const [, month, day, , clock] = new Date(Date.parse(TIME) + hours * 3.6e6).toString().split(' ');
    return recordFor(`<14>${month} ${day} ${clock} h app: a`, { sender }).time;
  };
  expect([0, 1, 5.5, -1].map(timeOf)).toEqual([TIME, TIME, TIME, '2026-03-04T04:06:07.000Z']);
  const time = { zone: 'America/New_York' };
  expect(recordFor('<14>Mar  4 00:06:07 h app: a', { sender }, { time }).time).toBe(TIME);
});

test.each([`<14>1 ${TIME} h CORP\\svc 7 - - a`, `<14>${TIME} h CORP\\svc[7]: a`])('%s has a header', (text) =>
  expect(recordFor(text, { sender })).toMatchObject({ time: TIME, app: 'CORP\\svc', pid: 7, msg: 'a' }),
);

test.each([
  ['{"msg":"a"}', `{"msg":"a","time":"${TIME}"}`],
  ['{}', `{"time":"${TIME}"}`],
  ['{"time":12}', `{"time":12,"@timestamp":"${TIME}"}`],
  ['{"ts":1772600000}', '{"ts":1772600000}'],
])("a container's %j becomes %s", (text, record) =>
  expect(lineFor(text, { container: { stream: 'stdout', time: TIME } })).toBe(`${record}\n`),
);

test.each([
  ["req='GET /a HTTP/1.1' n=1", { req: 'GET /a HTTP/1.1', n: 1 }],
  [String.raw`a='it\'s "é"' b='' c='don't go'`, { a: 'it\'s "é"', b: '', c: "don't go" }],
  [`a='tis b="the boys' club"`, { a: "'tis", b: "the boys' club" }],
])('logfmt reads %s', (text, record) => expect(recordFor(text, {}, { format: 'logfmt' })).toEqual(record));
