import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../../src/config/load.js';
import { factsOf, readerWith, SEEDED } from '../../record/support.js';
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
  expect(fieldsOf({ pattern: '^(?<a>.+)$' }, 'x\n y', { multiline })).toEqual({ a: 'x', stack: ' y' });
  expect(fieldsOf({ pattern: '^(?<a>[^]+)$' }, 'x\n y', { multiline })).toEqual({ a: 'x\n y' });
});

test('a trace makes an error of a line in which the pattern finds no level', () => {
  const [line, options] = ['x\n at y', { multiline: 'stacktrace' }];
  expect(fieldsOf({ pattern: '^(?<a>.+)$' }, line, options)).toEqual({
    a: 'x',
    stack: ' at y',
    level: 'error',
  });
  expect(fieldsOf({ pattern: '^(?<level>.+)$' }, line, options)).toEqual({ level: 'x', stack: ' at y' });
});

test('a line that the pattern matches in part keeps the time and level that it shows', () => {
  const msg = '2026-03-04 06:06:07 ERROR took 5 ms';
  const fields = fieldsOf({ pattern: raw`took (?<ms>\d+)` }, msg, { time: { zone: 'Europe/Paris' } });
  expect(fields).toEqual({ time: TIME, level: 'error', ms: '5', msg });
});

test.each([
  [raw`(?<user>\S+) pw (?<pw>\S+) pin (?<pin>\d+)`, 'é ann pw [Redacted] pin [Redacted] "ok"'],
  [raw`^(?<msg>é (?<user>\S+) pw (?<pw>.*(?<pin>\d\d)) .*)$`, 'é ann pw [Redacted] "ok"'],
])('a group of %s that redact names stays in no other field', (pattern, msg) => {
  const parser = parserWith({ format: { pattern } }, { redact: ['pw', 'pin'] });
  expect(parser.records('é ann pw s3cret pin 42 "ok"')).toEqual([
    { time: expect.any(Number), user: 'ann', pw: '[Redacted]', pin: '[Redacted]', msg },
  ]);
});

test('a byte that is not UTF-8 keeps no line from its fields', () => {
  const parser = parserWith({ format: 'nginx' }, { redact: ['client'] });
  const line =
    '2026/03/04 05:06:07 [error] 1#1: no "/\xc3\xa9\xe9\xed\xa0\x80", client: 192.0.2.1, server: a';
  expect(parser.records(ACCESS_LINE, Buffer.from(line, 'latin1'), Buffer.from([0xe9]))).toMatchObject([
    { status: 200 },
    { time: TIME, client: '[Redacted]', msg: raw`no "/é\xE9\xED\xA0\x80"` },
    { rawBase64: '6Q==' },
  ]);
});

test.each([
  'Exception in thread "main" java.lang.Error: no\n\tat a.B.c(B.java:1)',
  'java.lang.IllegalStateException: no more room\n\tat a.B.c(B.java:1)',
  'panic: no more room',
])('a loose pattern does not take the trace %j for a log line', (msg) => {
  const format = { pattern: raw`^(?<time>\S+) (?<level>\S+) (?<msg>.*)$` };
  const parser = parserWith({ format, multiline: 'stacktrace' });
  expect(parser.records(`${ISO} INFO up`, msg)).toEqual([
    { time: TIME, level: 'INFO', msg: 'up' },
    { time: TIME, level: 'error', msg },
  ]);
  expect([parser.counts.unparsed, parser.messages]).toEqual([0, []]);
});

test("multiline: stacktrace leaves PostgreSQL's lines joined", () => {
  const lines = ['ERROR:  no', 'STATEMENT:  select'].map((text) => `2026-03-04 05:06:07 UTC [7] ${text}`);
  const records = parserWith({ format: 'postgres', multiline: 'stacktrace' }).records(...lines);
  expect(records).toMatchObject([{ msg: 'no', statement: 'select' }]);
});

test.each([
  ['cri', `2020-01-01T00:00:00Z stdout F ts=${ISO}`],
  ['cri', `${ISO} stdout F time=04:10:01`],
  ['syslog', `${ISO} web1 shop: time=04:10:01`],
])('under [%s, logfmt], %s has the innermost whole time', (outer, line) => {
  expect(factsOf(parserWith({ format: [outer, 'logfmt'] }).text(line)).ms).toBe(TIME);
});

test("a secret that spans lines of a syslog file is hidden, and takes no other record's fields with it", () => {
  const parser = parserWith({ format: 'syslog' }, { redact: ['token'] });
  const lines = ['  "token": [', '    "s3cret"', '  ],'].map((text) => `${ISO} web1 shop: ${text}`);
  expect(parser.records(...lines).map(({ app, msg }) => [app, msg])).toEqual([
    ['shop', '  "token": "[Redacted]"'],
    ['shop', '[Redacted]'],
    ['shop', '  ],'],
  ]);
  const own = { time: TIME, config: '{\n  "token": 1', next: '    kept' };
  expect(parser.records(JSON.stringify(own))[0].next).toBe(own.next);
});

test('a parse step reads a time in the zone of the source', () => {
  const steps = [{ parse: { field: 'line', format: 'nginx' } }];
  const parser = parserWith({ time: { zone: 'Asia/Tokyo' }, steps });
  expect(parser.records('{"line":"2026/03/04 14:06:07 [error] 1#1: no"}')[0].time).toBe(TIME);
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

test("a secret that a pattern finds in a syslog message is not left in the message's raw bytes", () => {
  const source = { format: { pattern: '^pw (?<pw>.*)$' } };
  const bytes = Buffer.from('<14>Jan  1 00:00:00 web1 shop: pw s3cr\xe9t\n', 'latin1');
  const messages = [{ start: 0, end: bytes.length - 1, sender: '192.0.2.1' }];
  const records = readerWith({ source, redact: ['pw'] }).ingest.read({ bytes, messages });
  expect(JSON.parse(`${records.bytes}`)).toMatchObject({ pw: '[Redacted]', rawBase64: '[Redacted]' });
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

test('a list of formats gives a line the same record whatever lines came before it', () => {
  const format = ['syslog', 'json'];
  const messages = [
    '{"time":1772600000,"a":1}',
    '{"time":"soon","a":1}',
    '{"a":{"b":[1]},"pid":"x","a":2}',
    '{}',
    'text',
  ];
  const lines = ['shop[7]', 'shop'].flatMap((tag) =>
    messages.map((message) => `${ISO} web1 ${tag}: ${message}`),
  );
  const alone = lines.map((line) => parserWith({ format }).text(line)).join('');
  expect(parserWith({ format }).text(...lines, ...lines, ...lines)).toBe(alone.repeat(3));
});
