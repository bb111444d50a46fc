// The page's query, the conditions that a click adds, and the command that it shows.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conditionsOn } from '../../src/admin/page/conditions.js';
import { layOut } from '../../src/admin/page/layout.js';
import { queryIn, warningsOn, withCondition } from '../../src/admin/page/query.js';
import { commandFor } from '../../src/admin/page/search/command.js';
import { parseConfig } from '../../src/config/load.js';
import { Levels } from '../../src/record/levels.js';
import { Filter } from '../../src/search/filter.js';
import { parseQuery } from '../../src/search/query.js';
import { retaining } from './support.js';

const awkward = fc.string({ unit: fc.constantFrom(...'ab1 ,"\'\\{}=!~:$`-*\n\t\u001bé😀', ' and ', 'x=') });

const config = parseConfig(retaining(), 'topiclog.yaml');

const fieldsOf = (line: string) => layOut(line).filter((piece) => typeof piece !== 'string');

function matches(where: string, line: string) {
  const bytes = Buffer.from(`${line}\n`);
  const filter = new Filter(parseQuery(queryIn(where)), config);
  const keyed = { keys: ['a.info.b'], keyOf: Uint32Array.of(0), levels: new Levels() };
  const lines = { ...keyed, bytes, count: 1, ends: Uint32Array.of(bytes.length), acceptedAt: () => 0 };
  return filter.select(lines).length === 1;
}

test.each([
  ['timeout', { grep: ['timeout'] }],
  ['status>=500 err', { where: ['status>=500'], grep: ['err'] }],
  [
    '*.error.* req.id=r7 "connection reset"',
    { patterns: ['*.error.*'], where: ['req.id=r7'], grep: ['connection reset'] },
  ],
  [
    'level:error status:>=500 err:* !user "msg":"a b"',
    { where: ['level=error', 'status>=500', 'err', '!user', '"msg"="a b"'] },
  ],
  [
    'core.#, biz.warn.common key:"my app.paid" key=1',
    { patterns: ['core.#', 'biz.warn.common', 'my app.paid'], where: ['key=1'] },
  ],
  ['status >= 500 AND env != prod, a=1,b=2,', { where: ['status>=500', 'env!=prod', 'a=1', 'b=2'] }],
  ['msg="a, b c=d" n~^\\d{1,3}', { where: ['msg="a, b c=d"', 'n~^\\d{1,3}'] }],
  [
    '{ any: [{ a: "}" }, { b: 2 }] }, c=3 {d: ',
    { where: ['{ any: [{ a: "}" }, { b: 2 }] }', 'c=3', '{d: '] },
  ],
  ['"a=1" "say \\"*\\"" \'b c\'', { grep: ['a=1', 'say "*"', 'b c'] }],
])('the query %j', (text, parts) =>
  expect(queryIn(text)).toEqual({ patterns: [], where: [], grep: [], ignoreCase: 'grep' in parts, ...parts }),
);

test('words from a message are text', () => {
  const text =
    "TypeError: can't 10.0.0.7:5432 09:15:00 https://a.example.com/?b=1 /pay?id=7 #1041 1,000 app.js:12:5 a::b 日本";
  expect(queryIn(text)).toMatchObject({ patterns: [], where: [], grep: text.split(' ') });
});

test('an "or" is explained', () => {
  expect(warningsOn(queryIn('a=1 or b=2'))).toEqual([expect.stringContaining('{ any:')]);
  expect(warningsOn(queryIn('"file or directory" not found'))).toEqual([]);
});

test('any text in quotes is searched for as it is', () => {
  const typed = fc.array(awkward.map((text) => text.replace(/\p{Cc}/gu, '')));
  fc.assert(
    fc.property(typed, (texts) => {
      expect(queryIn(texts.map((text) => JSON.stringify(text)).join(' ')).grep).toEqual(texts);
    }),
    { seed: 1 },
  );
});

test('a record is laid out as JSON.stringify would', () => {
  fc.assert(
    fc.property(fc.dictionary(awkward, fc.jsonValue({ maxDepth: 4 })), (record) => {
      const pieces = layOut(JSON.stringify(record));
      const text = pieces.map((piece) => (typeof piece === 'string' ? piece : piece.json)).join('');
      expect(text).toBe(JSON.stringify(record, null, 2));
    }),
    { seed: 1 },
  );
});

test('a value that was cut short is no field', () => {
  for (const line of ['{"a":1,"b":"tex…', '{"a":1,"b":12…', '{"a":1,"b…', '{"a":1,"b":"\\…'])
    expect(fieldsOf(line)).toEqual([{ path: ['a'], json: '1' }]);
});

test("each value's condition finds its record, its exclusion does not, and they can be joined", () => {
  const scalar = fc.oneof(awkward, fc.constantFrom('true', '007', true, null), fc.double({ noNaN: true }));
  const name = awkward.map((text) => `f${text}`);
  const value = fc.oneof(scalar, fc.array(scalar), fc.array(fc.dictionary(name, scalar), { maxLength: 2 }));
  fc.assert(
    fc.property(fc.dictionary(name, value, { maxKeys: 3 }), (record) => {
      const line = JSON.stringify(record);
      const pairs = fieldsOf(line).map((field) => conditionsOn(field) as string[]);
      for (const [only, except] of pairs) {
        expect([matches(only, line), matches(except, line), matches(only, '{}')], only).toEqual([
          true,
          false,
          false,
        ]);
      }
      const all = [...new Set(pairs.flat())];
      expect(queryIn([...all, ...all].reduce(withCondition, '')).where).toEqual(all);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a large integer keeps its digits', () => {
  const [only] = conditionsOn(fieldsOf('{"id":9007199254740993}')[0]) as string[];
  expect([matches(only, '{"id":9007199254740993}'), matches(only, '{"id":9007199254740992}')]).toEqual([
    true,
    false,
  ]);
});

test('a shell reads the command as the words that were asked for', () => {
  const words = fc.sample(awkward, { seed: 1, numRuns: 200 });
  const command = commandFor({ patterns: ['#', '-x.*'], where: words });
  expect(command).not.toMatch(/\p{Cc}/u);
  const printed = execFileSync('bash', ['-c', `topiclog() { printf '%s\\0' "$@"; }; ${command}`], {
    encoding: 'utf8',
  });
  expect(printed.split('\0')).toEqual([
    'search',
    ...words.flatMap((word) => ['--where', word]),
    '--',
    '#',
    '-x.*',
    '',
  ]);
});
