import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import type { Input } from '../../../src/ingest/input.js';
import { TEXT_PIECE_BYTES } from '../../../src/sources/framing/byte-text.js';
import { syslogSourceOptions } from '../../../src/sources/syslog/options.js';
import { SyslogFramer } from '../../../src/sources/syslog/tcp-framer.js';
import { readerWith } from '../../record/support.js';

const NOW = new Date(2027, 0, 1, 0, 0, 30);
beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: NOW }));
afterEach(() => void vi.useRealTimers());

function read(chunks: (string | Buffer)[], input = {}, room = 0) {
  const options = syslogSourceOptions.parse({ type: 'syslog', listen: 0, ...input });
  const { ingest, messages } = readerWith({ source: { format: options.format }, origin: 'source in' });
  const framer = new SyslogFramer(options, '10.0.0.9');
  const kept = (framed: Input) => ({ ...framed, bytes: Buffer.from(ingest.read(framed).bytes) });
  const withRoom = (chunk: string | Buffer) =>
    Buffer.concat([Buffer.alloc(room), Buffer.from(chunk)]).subarray(room);
  const results = [...chunks.map((chunk) => kept(framer.push(withRoom(chunk), room))), kept(framer.end())];
  const lines = results
    .map(({ bytes }) => bytes)
    .join('')
    .split('\n')
    .slice(0, -1);
  const refused = results.flatMap(({ oversized = [] }) => oversized);
  return { lines, records: lines.map((line) => JSON.parse(line)), refused, messages };
}

const counted = (message: string) => `${Buffer.byteLength(message)} ${message}`;
const local = (...parts: [number, number, number, number, number, number]) =>
  new Date(...parts).toISOString();
const BASE = { time: NOW.toISOString(), severity: 'notice', facility: 'user', hostname: '10.0.0.9' };
const ISO = '2026-03-04T05:06:07.123456+01:00';

test.each<[string, object]>([
  [
    `<132>1 ${ISO} h1 shop 7 ID4 - \ufeffslow é`,
    {
      time: ISO,
      severity: 'warning',
      facility: 'local0',
      hostname: 'h1',
      app: 'shop',
      pid: 7,
      msgid: 'ID4',
      msg: 'slow é',
    },
  ],
  ['<13>1 - - - - - -', { msg: '' }],
  ['<13>123: *Mar  1 18:46:11: %SYS-5-CONFIG_I: ok', { msg: '123: *Mar  1 18:46:11: %SYS-5-CONFIG_I: ok' }],
  [
    String.raw`<13>1 - - - w-1 - [a@1 q="x\"\]\\ \n" ip="1" ip="2"][__proto__] hi`,
    {
      pid: 'w-1',
      structuredData: JSON.parse(String.raw`{"a@1":{"q":"x\"]\\ \\n","ip":["1","2"]},"__proto__":{}}`),
      msg: 'hi',
    },
  ],
  ['<13>1 - - - - - [INFO: no data', { msg: '[INFO: no data' }],
  [
    '<3>Jan  1 00:00:07 h1 postfix/smtpd[7]:  two spaces',
    {
      time: local(2027, 0, 1, 0, 0, 7),
      severity: 'err',
      facility: 'kern',
      hostname: 'h1',
      app: 'postfix/smtpd',
      pid: 7,
      msg: ' two spaces',
    },
  ],
  [
    '<13>Dec 31 23:59:59 shop: last year',
    { time: local(2026, 11, 31, 23, 59, 59), app: 'shop', msg: 'last year' },
  ],
  ['<13>Mar  4 2020 05:06:07: %ASA-5-1: x', { time: local(2020, 2, 4, 5, 6, 7), app: '%ASA-5-1', msg: 'x' }],
  [`<13>${ISO} fe80::1 no tag here`, { time: ISO, hostname: 'fe80::1', msg: 'no tag here' }],
  ['<13>Feb 30 00:00:00 no such day', { msg: 'Feb 30 00:00:00 no such day' }],
  ['<13>just "text"', { msg: 'just "text"' }],
  ['<13>http://a.example is down', { msg: 'http://a.example is down' }],
  ['<192>no such priority', { msg: '<192>no such priority' }],
  ['404 is no count', { msg: '404 is no count' }],
  ['<13>shop: {"cut":', { app: 'shop', msg: '{"cut":' }],
  ['<13>shop: @cee: {"user":"ann"}', { app: 'shop', user: 'ann' }],
])('reads %s', (message, fields) => {
  expect(read([`${message}\n`]).records).toEqual([{ ...BASE, ...fields }]);
});

describe('a payload', () => {
  test('of JSON keeps its bytes, and the header fields that it has too move aside', () => {
    const members = '"time":1, "id":9007199254740993}';
    const { lines, records } = read([counted(`<13>1 ${ISO} h1 shop - - - {\n${members}`)]);
    expect(lines[0].endsWith(members)).toBe(true);
    expect(records).toMatchObject([{ time: 1, app: 'shop', hostname: 'h1', syslog: { time: ISO } }]);
  });

  test('of logfmt becomes fields under that format', () => {
    expect(read(['<13>web: status=200 path=/é\n'], { format: 'logfmt' }).records).toEqual([
      { ...BASE, app: 'web', status: 200, path: '/é' },
    ]);
  });

  test('in another encoding is decoded, or else kept', () => {
    const message = Buffer.from('<13>café', 'latin1');
    expect(read([message], { encoding: 'latin1' }).records).toMatchObject([{ msg: 'café' }]);
    const { records, messages } = read([message]);
    expect(records).toMatchObject([{ rawBase64: message.toString('base64') }]);
    expect(messages).toEqual([expect.stringContaining('"encoding"')]);
  });
});

describe('framing', () => {
  test('may change from one message to the next', () => {
    const { records } = read([
      `${counted('<13>é\ntwo\n')}<13>crlf\r\n\n<13>nul\0${counted('<13>x')}\n<13>last`,
    ]);
    expect(records.map(({ msg }) => msg)).toEqual(['é\ntwo', 'crlf', 'nul', 'x', 'last']);
  });

  test.each([counted(`<13>${'x'.repeat(50)}\n<13>rest`), `<13>${'x'.repeat(50)}9 <13>rest\n`])(
    'refuses a message over maxRecord to its end',
    (long) => {
      const { records, refused } = read([...`${long}<13>next\n`], { maxRecord: 20 });
      expect(records.map(({ msg }) => msg)).toEqual(['next']);
      expect(refused.map(({ head }) => String(head))).toEqual([`<13>${'x'.repeat(16)}`]);
    },
  );

  test.each([0, TEXT_PIECE_BYTES])(
    'holds across the pieces of a large chunk, with %i bytes of room',
    (room) => {
      const long = 'é'.repeat(TEXT_PIECE_BYTES);
      const texts = [long, ...Array.from({ length: 10_000 }, (_, n) => `é${n}`), long];
      const input = texts.map((text, n) => (n % 2 ? counted(`<13>${text}`) : `<13>${text}\n`)).join('');
      expect(read([input], {}, room).records.map(({ msg }) => msg)).toEqual(texts);
    },
  );

  test('gives the same valid records for any bytes, wherever they are cut', () => {
    const part = fc.oneof(
      fc.constantFrom(
        '<13>',
        '1 - h a - - ',
        'Jan  1 00:00:00 ',
        '[a b="',
        '"]',
        '{"a":1}',
        'a[1]: ',
        ...'\n\0 "\\é',
      ),
      fc.nat(40).map((count) => `${count} <`),
      fc.uint8Array({ maxLength: 3 }),
    );
    const sizes = fc.array(fc.integer({ min: 1, max: 20 }), { maxLength: 60, size: 'max' });
    fc.assert(
      fc.property(
        fc.array(part, { maxLength: 40, size: 'max' }),
        sizes,
        fc.constantFrom(16, 30, 1000),
        (parts, cuts, maxRecord) => {
          const input = Buffer.concat(parts.map((each) => Buffer.from(each)));
          let at = 0;
          const chunks = [...cuts, input.length].map((size) => {
            at += size;
            return input.subarray(at - size, at);
          });
          expect(read(chunks, { maxRecord })).toEqual(read([input], { maxRecord }));
        },
      ),
      { seed: 1, numRuns: 2000 },
    );
  });
});

test.each([
  [{ protocol: 'udp', tls: { cert: 'a', key: 'b' } }, 'protocol: tcp'],
  [{ multiline: { start: 'a' } }, 'one record'],
])('the options refuse %j', (options, message) => {
  const { error } = syslogSourceOptions.safeParse({ type: 'syslog', listen: 0, ...options });
  expect(error?.issues[0].message).toContain(message);
});
