import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../../src/config/load.js';
import { SEEDED } from '../../record/support.js';
import { daemonWith } from '../../sources/listening.js';
import { ACCESS_LINE, parserWith, TIME } from './support.js';

const { raw } = String;
const ISO = '2026-03-04T05:06:07Z';
const fieldsOf = (format: unknown, line: string, options: object = {}) => {
  const [{ time, ...fields }] = parserWith({ format, ...options }).records(line);
  return time === TIME ? { time, ...fields } : fields;
};

test("the fields are the groups that JavaScript finds in the line's text", () => {
  const patterns = [
    raw`^(?<a>\S+)\s+(?<b>[^"]*)"?(?<c>[^]*)$`,
    raw`^(?<a>(?<b>é+)?[^ ]*)(?: (?<c>[^]+))?$`,
    raw`^(?=[^]*(?<a>["\\]))(?<b>(?<c>[^ ]+ )*)[^]*$`,
  ];
  const parsers = patterns.map((pattern) => parserWith({ format: { pattern } }));
  const line = fc.string({ unit: fc.constantFrom(...'aé à日😀"\\\t\u2028\u00a0', '","x":"'), maxLength: 12 });
  fc.assert(
    fc.property(fc.nat(2), fc.array(line, { minLength: 1, maxLength: 4 }), (which, texts) => {
      const lines = texts.map((text) => `a${text}`);
      const wanted = lines.map((text) => {
        const groups = new RegExp(patterns[which]).exec(text)?.groups ?? { level: 'info', msg: text };
        return Object.fromEntries(Object.entries(groups).filter(([, value]) => value));
      });
      expect(parsers[which].records(...lines).map(({ time, ...fields }) => fields)).toEqual(wanted);
    }),
    { ...SEEDED, numRuns: 300 },
  );
});

test('a group never ends inside a character', () => {
  expect(fieldsOf({ pattern: '^(?<a>.)(?<b>.*)' }, '😀x')).toEqual({ a: '😀', b: 'x' });
});

test.each([
  ['number', '12345678901234567890', '12345678901234567890'],
  ['number', '007', '7'],
  ['number', '+.50', '0.50'],
  ['number', '-1.e3', '-1e3'],
  ['number', '0', '0'],
  ['number', '1,5', '"1,5"'],
  ['number', '1,"a":2', raw`"1,\"a\":2"`],
  ['boolean', 'Yes', 'true'],
  ['boolean', '0', 'false'],
  ['boolean', 'maybe', '"maybe"'],
])('as a %s, %s is %s', (type, text, json) => {
  const parser = parserWith({ format: { pattern: '(?<n>.+)', types: { n: type } } });
  expect(parser.text(text).replace(/^\{"time":\d+,/, '')).toBe(`"n":${json}}\n`);
});

test('the time is that of its group, in the format and zone of the source', () => {
  const time = { field: 'at', format: '%d/%m/%Y %H:%M:%S', zone: 'Europe/Paris' };
  expect(fieldsOf({ pattern: '^(?<at>.{19}) (?<msg>.*)' }, '04/03/2026 06:06:07 WARN x', { time })).toEqual({
    time: TIME,
    level: 'warn',
    msg: 'WARN x',
  });
  const parser = parserWith({ format: { pattern: '(?<time>.*)' } });
  const began = Date.now();
  const [record] = parser.records('soon');
  expect([record.timeText, record.time >= began]).toEqual(['soon', true]);
  expect(parser.messages).toEqual([expect.stringContaining('time.format')]);
});

test('what the pattern does not reach is kept', () => {
  const multiline = 'stacktrace';
  expect(fieldsOf({ pattern: raw`(?i)ID=(?<id>\d+)` }, 'a id=7 b')).toEqual({ id: '7', msg: 'a id=7 b' });
  expect(fieldsOf({ pattern: '^(?<a>.+)$' }, 'x\n at y', { multiline })).toEqual({ a: 'x', stack: ' at y' });
  expect(fieldsOf({ pattern: '^(?<a>[^]+)$' }, 'x\n at y', { multiline })).toEqual({ a: 'x\n at y' });
});

test('a line on which the pattern runs away is text, and the others are read', () => {
  const parser = parserWith({ format: { pattern: '^(?<a>(a+)+)$' } });
  const slow = `${'a'.repeat(60)}b`;
  expect(parser.records('a', slow, 'aa')).toMatchObject([{ a: 'a' }, { msg: slow }, { a: 'aa' }]);
  expect(parser.messages[0]).toContain('takes too long');
});

test.each([
  [
    ['cri', 'nginx'],
    `2020-01-01T00:00:00Z stdout F ${ACCESS_LINE}`,
    { time: TIME, status: 200, stream: 'stdout' },
  ],
  [['cri', { pattern: '(?<a>.+)' }], `${ISO} stderr F x`, { time: TIME, a: 'x', stream: 'stderr' }],
  [
    ['docker', 'logfmt'],
    JSON.stringify({ log: 'stream=2\n', stream: 'stdout', time: ISO }),
    { time: ISO, stream: 2 },
  ],
  [
    ['syslog', 'nginx'],
    `2020-01-01T00:00:00Z web1 nginx: ${ACCESS_LINE}`,
    { time: TIME, app: 'nginx', status: 200 },
  ],
  [['syslog', 'json'], `${ISO} web1 shop[7]: {"pid":"é","a":{"b":1}}`, { time: TIME, pid: 'é', a: { b: 1 } }],
  [
    [{ pattern: '(?<pod>.) (?<msg>.*)' }, 'syslog', 'logfmt'],
    `p ${ISO} web1 shop: a=1`,
    { time: TIME, pod: 'p', a: 1 },
  ],
])('the list %j reads outermost first', (format, line, fields) => {
  const [record] = parserWith({ format }).records(line);
  expect(record).toMatchObject(fields);
  expect(record).not.toHaveProperty('msg');
});

test('a msg that does not fit the inner format stays, and is counted', () => {
  const parser = parserWith({ format: ['syslog', 'nginx'] });
  expect(parser.records(`${ISO} web1 cron: ran`)).toEqual([
    { time: TIME, hostname: 'web1', app: 'cron', msg: 'ran' },
  ]);
  expect(parser.counts.unparsed).toBe(1);
});

test("a syslog source reads its messages' text by the format", async () => {
  const daemon = await daemonWith({ type: 'syslog', format: 'nginx' });
  const line = ACCESS_LINE.replace('200', '502');
  connect(daemon.port, '127.0.0.1').end(
    `<190>Jan  1 00:00:00 web1 nginx: ${line}\n<190>Jan  1 00:00:00 web1 cron: ran\n`,
  );
  expect(await daemon.records(2)).toMatchObject([
    { logKey: 'nginx.error.common', time: TIME, hostname: 'web1', status: 502 },
    { logKey: 'cron.info.common', msg: 'ran' },
  ]);
});

test.each([
  ["{ pattern: '%{IP:client} %{WORD:method}' }", 'grok'],
  [raw`{ pattern: '(?P<a>\d+)' }`, 'with no P'],
  [raw`{ pattern: '/^(?<a>\d+)/' }`, 'without the slashes'],
  [raw`{ pattern: '(?<http.status>\d+)' }`, 'rename step'],
  [raw`{ pattern: '(?<a>\d++)' }`, "the syntax is JavaScript's"],
  ["{ pattern: '$remote_addr <ip> (.*)' }", 'no named group'],
  ["{ pattern: '(?<a>.)', types: { b: number } }", 'types.b: the pattern has no such group; it has a'],
  ["{ pattern: '(?<a>.)', types: { a: int } }", 'is not a choice'],
  ["{ regex: '(?<a>.)' }", 'regex'],
  ['ngnix', 'did you mean "nginx"'],
  ['[cri, postgresql]', 'did you mean "postgres"'],
  ['[nginx, cri]', 'cri must be the first'],
  ['[json, nginx]', 'add a step'],
])('format: %s is refused', (format, message) => {
  const config = `sources: { a: { type: stdin, format: ${format} } }\nqueues: { q: { sinks: { s: { type: console } } } }`;
  expect(() => parseConfig(config, 'topiclog.yaml')).toThrow(message);
});
