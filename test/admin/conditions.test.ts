// The page's text of conditions, the conditions that a click adds, and the command that it shows.
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conditionsIn, conditionsOn, withCondition } from '../../src/admin/page/conditions.js';
import { layOut } from '../../src/admin/page/layout.js';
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
  const filter = new Filter(parseQuery({ where: conditionsIn(where) }), config);
  const keyed = { keys: ['a.info.b'], keyOf: Uint32Array.of(0), levels: new Levels() };
  const lines = { ...keyed, bytes, count: 1, ends: Uint32Array.of(bytes.length), acceptedAt: () => 0 };
  return filter.select(lines).length === 1;
}

test.each([
  ['status>=500 req.id=r7', ['status>=500', 'req.id=r7']],
  ['status >= 500 and env != prod, err,', ['status >= 500', 'env != prod', 'err']],
  ['a=1,b=2', ['a=1', 'b=2']],
  ["msg=can't pay, !user", ["msg=can't pay", '!user']],
  ['msg="a, b c=d" n~^\\d{1, 3}', ['msg="a, b c=d"', 'n~^\\d{1, 3}']],
  ['{ any: [{ a: "}" }, { b: 2 }] }, c=3', ['{ any: [{ a: "}" }, { b: 2 }] }', 'c=3']],
  ['a=1 or b=2', ['a=1 or b=2']],
  ['query= a=1', ['query= a=1']],
])('the conditions in %j', (text, conditions) => expect(conditionsIn(text)).toEqual(conditions));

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
      expect(conditionsIn(all.reduce(withCondition, ''))).toEqual(all);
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
