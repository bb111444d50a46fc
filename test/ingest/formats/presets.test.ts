import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PRESETS } from '../../../src/ingest/decode/pattern/presets.js';
import { SEEDED } from '../../record/support.js';
import { ACCESS_LINE, parserWith, STAMP, TIME } from './support.js';

const { raw } = String;
const REQUEST = `${STAMP} "GET /a HTTP/1.1" 200 5`;
const COMMON = {
  level: 'info',
  client: '192.0.2.1',
  method: 'GET',
  path: '/a',
  protocol: 'HTTP/1.1',
  status: 200,
  bytes: 5,
};
const COMBINED = { ...COMMON, agent: 'curl' };
const POSTGRES = '2026-03-04 06:06:07 CET [41]';
const CLIENTS = 'open() "/x, client: 192.0.2.6, server: y" failed, client: 192.0.2.1, server: shop';

const SAMPLES: [string, string, object][] = [
  ['apache', `192.0.2.1 - - ${REQUEST}`, COMMON],
  ['apache', `192.0.2.1 id ann ${REQUEST}`, { ...COMMON, ident: 'id', user: 'ann' }],
  [
    'apache',
    `shop.example:443 192.0.2.1 - "" ${REQUEST} "-" "curl"`,
    { ...COMBINED, host: 'shop.example', port: 443 },
  ],
  [
    'apache',
    raw`${ACCESS_LINE.slice(0, -1)}\t\"\\\xc3\xa9" 90 1200`,
    { ...COMMON, agent: 'curl\t"\\é', extra: '90 1200' },
  ],
  ['apache', `::1 - - ${STAMP} "-" 408 -`, { level: 'warn', client: '::1', status: 408 }],
  ['nginx', `shop ${ACCESS_LINE}\r`, { ...COMBINED, host: 'shop' }],
  ['nginx', `192.0.2.1, ::1 - - ${REQUEST}`, { ...COMMON, client: '192.0.2.1, ::1' }],
  ['nginx', ACCESS_LINE.replace(STAMP, '[2026-03-04T05:06:07+00:00]'), COMBINED],
  ['nginx', `${ACCESS_LINE} "-"`, COMBINED],
  [
    'nginx',
    `${ACCESS_LINE} "::1" rt=0.1 uct="0.0"`,
    { ...COMBINED, forwardedFor: '::1', extra: 'rt=0.1 uct="0.0"' },
  ],
  [
    'nginx',
    `${ACCESS_LINE} 77 0.004 [shop-80] [] 10.0.0.2:80 5 0.003 200 9f2c`,
    {
      ...COMBINED,
      ...{ requestBytes: 77, requestTime: 0.004, upstreamName: 'shop-80', upstream: '10.0.0.2:80' },
      ...{ upstreamTime: 0.003, upstreamStatus: 200, requestId: '9f2c' },
    },
  ],
  [
    'nginx',
    `::1 - - ${STAMP} "GET /a b HTTP/1.1" 400 0`,
    { level: 'warn', client: '::1', request: 'GET /a b HTTP/1.1', status: 400, bytes: 0 },
  ],
  [
    'nginx',
    raw`2026/03/04 05:06:07 [emerg] 7#7: à C:\new`,
    { level: 'emerg', pid: 7, tid: 7, msg: raw`à C:\new` },
  ],
  [
    'nginx',
    `2026/03/04 05:06:07 [error] 7#7: *2 ${CLIENTS}`,
    { level: 'error', pid: 7, tid: 7, connection: 2, msg: CLIENTS },
  ],
  [
    'apache',
    '[Wed Mar 04 05:06:07.000250 2026] [proxy:error] [pid 7:tid 9] (111)Connection refused: [client ::1:50412] AH00957: no way',
    {
      ...{
        time: TIME + 0.25,
        level: 'error',
        module: 'proxy',
        pid: 7,
        tid: 9,
        cause: '(111)Connection refused',
      },
      ...{ client: '::1', code: 'AH00957', msg: 'AH00957: no way' },
    },
  ],
  [
    'apache',
    '[Wed Mar 04 05:06:07 2026] [warn] [client 2001:db8::1] gone',
    { level: 'warn', client: '2001:db8::1', msg: 'gone' },
  ],
  [
    'apache',
    '[Wed Mar 04 05:06:07 2026] [ssl:trace3] [pid 7] ssl.c(12): read',
    { level: 'trace', module: 'ssl', pid: 7, caller: 'ssl.c(12)', msg: 'read' },
  ],
  ['postgres', `${POSTGRES} LOG:  mail a@b ERROR:  x`, { level: 'info', pid: 41, msg: 'mail a@b ERROR:  x' }],
  ['postgres', `${POSTGRES} [unknown]@[unknown] LOG:  hello`, { level: 'info', pid: 41, msg: 'hello' }],
  [
    'postgres',
    `${POSTGRES} a@b.c@shop ERROR:  XX000: no\n\tway\n${POSTGRES} a@b.c@shop STATEMENT:  select\n\t\t1`,
    {
      level: 'ERROR',
      pid: 41,
      user: 'a@b.c',
      database: 'shop',
      code: 'XX000',
      msg: 'no\nway',
      statement: 'select\n\t1',
    },
  ],
  [
    'redis',
    '7:S 04 Mar 2026 05:06:07.250 # lost',
    { time: TIME + 250, level: 'warn', pid: 7, role: 'replica', msg: 'lost' },
  ],
  ['redis', '7:M 04 Mar 2026 05:06:07.000 * -', { level: 'info', pid: 7, role: 'master', msg: '-' }],
  [
    'syslog',
    '2026-03-04T06:06:07+01:00 web1 postfix/smtp[7]: warning: x',
    { level: 'warn', hostname: 'web1', app: 'postfix/smtp', pid: 7, msg: 'warning: x' },
  ],
  [
    'syslog',
    '2026-03-04T05:06:07Z web1 last message repeated',
    { hostname: 'web1', msg: 'last message repeated' },
  ],
  [
    'syslog',
    '2026-03-04T05:06:07Z box daemon.err dns: x',
    { level: 'err', hostname: 'box', facility: 'daemon', app: 'dns', msg: 'x' },
  ],
];

test.each(SAMPLES)('%s reads %j', (format, line, fields) => {
  expect(parserWith({ format }).records(line)).toEqual([{ time: TIME, ...fields }]);
});

const hex = (byte: number) => `\\x${byte.toString(16).padStart(2, '0')}`;
const escapeBytes = (text: string, escapeOf: (byte: number) => string) =>
  Array.from(Buffer.from(text), (byte) =>
    byte < 0x20 || byte > 0x7e || byte === 0x22 || byte === 0x5c ? escapeOf(byte) : String.fromCharCode(byte),
  ).join('');
const ESCAPES = {
  nginx: hex,
  apache: (byte: number) => ({ 9: '\\t', 10: '\\n', 34: '\\"', 92: '\\\\' })[byte] ?? hex(byte),
};
const PIECES = [...'"\\ -[]\t\né😀\0', '" "', '","status":1,"', '\\x41', ' - ', STAMP, '" 500 1 "', '\u2028'];
const hostile = fc.string({ unit: fc.constantFrom('a', ...PIECES), minLength: 2, maxLength: 6 });

test.each(Object.entries(ESCAPES))(
  'whatever a client sends to %s comes back in its own field',
  (format, escapeOf) => {
    const parser = parserWith({ format });
    fc.assert(
      fc.property(hostile, hostile, hostile, hostile, (name, target, referer, agent) => {
        // A user's name ends at a colon, and a path at a space.
        const [user, path] = [name.replaceAll(':', ''), `/${target.replaceAll(' ', '')}`];
        const [u, p, r, a] = [user, path, referer, agent].map((text) => escapeBytes(text, escapeOf));
        const line = `192.0.2.1 - ${u} ${STAMP} "GET ${p} HTTP/1.1" 200 5 "${r}" "${a}"`;
        expect(parser.records(line)).toEqual([{ ...COMMON, time: TIME, user, path, referer, agent }]);
      }),
      { ...SEEDED, numRuns: 400 },
    );
  },
);

test('a damaged line is one valid record, with no field that the preset does not name', () => {
  const parsers = new Map(Object.keys(PRESETS).map((format) => [format, parserWith({ format })]));
  const oneLine = SAMPLES.filter(([, line]) => !line.includes('\n'));
  const damage = fc.oneof(
    hostile.map((text) => Buffer.from(text.replaceAll('\n', ''))),
    fc.constant(Buffer.of(0xc3)),
  );
  fc.assert(
    fc.property(
      fc.constantFrom(...oneLine),
      fc.nat(150),
      fc.nat(3),
      damage,
      ([format, line], at, cut, bytes) => {
        const whole = Buffer.from(line);
        const records = parsers
          .get(format)
          ?.records(Buffer.concat([whole.subarray(0, at + 1), bytes, whole.subarray(at + 1 + cut)]));
        const patterns = `${PRESETS[format as 'nginx'].map(({ pattern }) => pattern)}<level><msg><rawBase64><timeText>`;
        expect(records).toHaveLength(1);
        expect(Object.keys(records?.[0]).filter((name) => !patterns.includes(`<${name}>`))).toEqual([]);
      },
    ),
    { ...SEEDED, numRuns: 600 },
  );
});

test('a line that does not fit is text, counted, with one message, and JSON is neither', () => {
  const parser = parserWith({ format: 'nginx' });
  for (const _ of [1, 2])
    expect(parser.records('ERROR odd', '', ACCESS_LINE, '{"n":1}')).toMatchObject([
      { level: 'error', msg: 'ERROR odd' },
      { status: 200 },
      { n: 1 },
    ]);
  expect(parser.counts).toMatchObject({ received: 6, unparsed: 2 });
  expect(parser.messages).toEqual([expect.stringContaining('do not fit "format: nginx"')]);
});

test('redact reaches fields by name, and secrets inside any of them', () => {
  const line = `192.0.2.1 - ann ${STAMP} "GET /a?token=s3cret HTTP/1.1" 200 5 "/b?token=s3cret" "curl"`;
  const statement = `${POSTGRES} ERROR:  no\n${POSTGRES} STATEMENT:  select '{"token":"s3cret"}'`;
  for (const redact of [
    ['token', 'user'],
    ['token', 'user', 'time'],
  ]) {
    for (const [format, text] of [
      ['nginx', line],
      [['cri', 'nginx'], `2026-03-04T05:06:07Z stdout F ${line}`],
      [['syslog', 'nginx'], `Mar  4 05:06:07 web1 nginx: ${line}`],
      [['syslog', 'nginx'], 'Mar  4 05:06:07 web1 shop: token=s3cret'],
      ['postgres', statement],
      [{ pattern: '(?<all>.*)' }, 'token=s3cret'],
    ] as const) {
      const parsed = parserWith({ format, time: { format: 's' } }).text(text);
      expect(parsed).toContain('s3cret');
      expect(parserWith({ format }, { redact }).text(text)).not.toMatch(/s3cret|ann/);
      // As a queue's redact meets it.
      expect(parserWith({}, { redact }).text(parsed.trim())).not.toMatch(/s3cret|ann/);
    }
  }
});
