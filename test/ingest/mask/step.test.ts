import { expect, test } from 'vitest';
import { parseConfig } from '../../../src/config/load.js';
import { quickLength } from '../../../src/support/time-limit.js';
import { lineOf, readerWith } from '../../record/support.js';
import { scratch } from '../../support/index.js';

const readerOf = (...steps: object[]) => readerWith({ source: { steps } });
const SLOW = { pattern: '(a+)+$' };

test('it acts on the records that meet its when, before their keys are built', () => {
  const { read } = readerOf({ mask: 'email', when: { env: 'prod' } });
  expect(read(['prod', 'dev', 'prod'].map((env) => lineOf({ env, name: 'a@b.io' })).join('')).keys).toEqual([
    '[Redacted].info.common',
    'a@b_io.info.common',
    '[Redacted].info.common',
  ]);
});

test('a batch that is searched in pieces loses every secret', () => {
  const batch = (to: (n: number) => string) =>
    Array.from({ length: 3000 }, (_, n) =>
      JSON.stringify({ pad: (n % 999 ? 'x' : '\n').repeat(n % 500 ? n % 50 : 40_000), to: to(n) }),
    );
  const { lines } = readerOf({ mask: 'email' }).read(`${batch((n) => `u${n}@b.io`).join('\n')}\n`);
  expect(lines).toEqual(batch(() => '[Redacted]'));
});

test('a pattern takes long numbers whole, but no times, and leaves an earlier mark alone', () => {
  const { read } = readerOf({ mask: [{ pattern: '\\d{4,}|act' }] });
  expect(
    read('{"time":1798887908922,"pid":4242,"ssn":123456789,"x":12345678.5,"m":"[Redacted] 4242"}\n').lines,
  ).toEqual([
    '{"time":1798887908922,"pid":4242,"ssn":"[Redacted]","x":12345678.5,"m":"[Redacted] [Redacted]"}',
  ]);
});

test('bytes that are not UTF-8 stay as they are', () => {
  const line = (text: string) => Buffer.from(`{"m":"\xff\xe9 ${text} \xff"}\n`, 'latin1');
  const { reader } = readerOf({ mask: ['email', { pattern: 'sk_\\w+' }] });
  expect(reader.read(line('sk_1 a@b.io')).bytes).toEqual(line('[Redacted] [Redacted]'));
});

test('a record on which a pattern takes too long is a dead letter that holds no secret', () => {
  const { read, ingest, messages } = readerOf({ mask: SLOW }, { remove: 'pin' }, { mask: 'email' });
  const slow = { n: 2, text: `${'a'.repeat(60)}!`, to: 'to x@b.io', pin: 7 };
  expect(read([{ n: 1 }, slow, { n: 3, text: 'baa' }].map(lineOf).join('')).lines).toEqual([
    '{"n":1}',
    '{"n":3,"text":"b[Redacted]"}',
  ]);
  expect(ingest.deadLetters.map(({ record }) => `${record}`)).toEqual([
    '{"n":2,"text":"[Redacted]","to":"to [Redacted]","pin":"[Redacted]"}\n',
  ]);
  expect(messages).toEqual([expect.stringContaining('(mask) failed: a pattern took too long')]);
});

test.each([
  ['(a+)+$', 0],
  ['(?:a|aa){2,}', 0],
  ['(\\S+,)+$', 0],
  ['(\\w+_)+$', 0],
  ['(a+\\(\\d+,)+$', 0],
  ['((\\d+,)+)+$', 0],
  ['^(?:/[^/]+)+$', 4472],
  ['(\\d{1,3}\\.){3}\\d+', 271],
  ['a.*b.*c.*d', 66],
  ['sk_[a-z*]+\\+', 4472],
])('%s runs with no time limit on up to %i bytes', (source, length) => {
  expect(Math.floor(quickLength(new RegExp(source)))).toBe(length);
});

test.each([
  ['{"pw":"1","to":"a@b.io","cc":"ann@exa', '{"pw":"[Redacted]","to":"[Redacted]","cc":"'],
  ['paid 4111 1111 1111 111', 'paid '],
])('the head %s hides what the steps would have', (head, kept) => {
  const { ingest } = readerOf(
    { rename: { pw: 'pin' } },
    { remove: 'pin' },
    { mask: ['email', 'card'], when: { a: 1 } },
  );
  expect(JSON.parse(`${ingest.deadLetterOf({ head: Buffer.from(head), reason: '' })}`)).toEqual({
    head: kept,
  });
});

test("a module's error does not show what a later step hides", () => {
  const dir = scratch({ 'throws.cjs': "module.exports = ({ to }) => { throw new Error('no user ' + to); }" });
  const { read, messages } = readerWith({
    baseDir: dir,
    source: { steps: [{ module: './throws.cjs' }, { mask: 'email' }] },
  });
  read('{"to":"a@b.io"}\n');
  expect(messages).toEqual([expect.stringContaining('no user [Redacted];')]);
});

test.each([
  ['[emails]', /did you mean "email"/],
  ["[{ pattern: '(' }]", /Unterminated group/],
  ["[{ pattern: '/sk_\\w+/g' }]", /without the slashes/],
  ['[{ regex: a }]', /regex/],
])('mask: %s is refused', (rules, message) => {
  const config = `steps:\n  - mask: ${rules}\nqueues: { all: { bindings: "#", sinks: { out: { type: console } } } }`;
  expect(() => parseConfig(config, 'topiclog.yaml')).toThrow(message);
});
