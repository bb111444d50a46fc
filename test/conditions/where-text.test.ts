import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkedCondition } from '../../src/conditions/where.js';
import { parseWhereText } from '../../src/conditions/where-text.js';

const SEEDED = { seed: 21, numRuns: 500 };

test.each([
  ['status>=500', { status: { gte: 500 } }],
  [' ms  <  1.5 ', { ms: { lt: 1.5 } }],
  ['req.id=r7', { 'req.id': 'r7' }],
  ['a==b', { a: 'b' }],
  ['env!=prod', { env: { not: 'prod' } }],
  ['level>=warn', { level: { gte: 'warn' } }],
  ['url=/a?b=c&d>e f', { url: '/a?b=c&d>e f' }],
  ['msg=', { msg: '' }],
  ['ok=true', { ok: true }],
  ['user=null', { user: null }],
  ['user="null"', { user: 'null' }],
  ["user=' x '", { user: ' x ' }],
  ['msg="say \\"a\\" and b=c"', { msg: 'say "a" and b=c' }],
  ['dir="C:\\temp"', { dir: 'C:\\temp' }],
  ['"user name"=x', { 'user name': 'x' }],
  ['@timestamp>2027-01-01T10:00:00Z', { '@timestamp': { gt: '2027-01-01T10:00:00Z' } }],
  ['zip=01234', { zip: '01234' }],
  ['v=1.10', { v: ['1.10', 1.1] }],
  ['id=12345678901234567891', { id: '12345678901234567891' }],
  ['path^=/api', { path: { prefix: '/api' } }],
  ['msg*=a b', { msg: { contains: 'a b' } }],
  ['msg~^\\d+=x', { msg: { matches: '^\\d+=x' } }],
  ['msg=~"a\\\\b"', { msg: { matches: 'a\\\\b' } }],
  ['msg!~(?i)x', { msg: { not: { matches: '(?i)x' } } }],
  ['err', { err: { exists: true } }],
  ['!err.stack', { 'err.stack': { exists: false } }],
  ['{ any: [{ a: 1 }, { b: { in: [x, y] } }] }', { any: [{ a: 1 }, { b: ['x', 'y'] }] }],
  ['status: { gte: 500 }', { status: { gte: 500 } }],
  ['{ id: 12345678901234567891 }', { id: '12345678901234567891' }],
])('%s is the condition of a config', (text, where) => {
  expect(parseWhereText(text)).toEqual(checkedCondition(where));
});

test.each([
  ['', 'expected a field'],
  ['=1', 'expected a field'],
  ['status is 500', 'expected a field'],
  ['status:500', 'expected a field'],
  ['status=>500', 'expected a field'],
  ['a<>b', 'expected a field'],
  ['status>=', 'nothing to compare'],
  ['a=1 and b=2', 'each condition by itself'],
  ['a=1 b=2', 'each condition by itself'],
  ['status>=500 err', 'each condition by itself'],
  ['.status>1', 'no leading dot'],
  ['not=1', 'cannot name a field'],
  ['msg~(', 'Invalid regular expression'],
  ['{ a: 1', 'not valid YAML'],
  ['{ a: { gteq: 1 } }', 'did you mean "gte"'],
])('%j is refused', (text, message) => {
  expect(() => parseWhereText(text)).toThrow(message);
});

const field = fc.stringMatching(/^[a-z_@][\w-]{3,6}(\.\w{1,4}){0,2}$/);
const text = fc.string({ unit: fc.constantFrom(...'ab1 =<>!~"\'\\{}:é\n') });
const quoted = (value: string) => `"${value.replace(/["\\]/g, '\\$&')}"`;
const TESTS = { '=': 'eq', '>': 'gt', '>=': 'gte', '<': 'lt', '<=': 'lte', '^=': 'prefix', '*=': 'contains' };

test('any text in quotes is the operand, as it stands', () => {
  fc.assert(
    fc.property(field, fc.constantFrom(...Object.entries(TESTS)), text, (name, [sign, operator], operand) => {
      expect(parseWhereText(name + sign + quoted(operand))).toEqual({
        kind: 'test',
        field: name,
        operator,
        operand,
      });
    }),
    SEEDED,
  );
});

test('no integer loses a digit', () => {
  fc.assert(
    fc.property(
      fc.bigInt(-(10n ** 25n), 10n ** 25n),
      fc.constantFrom('n=#', 'n>#', '{ n: # }'),
      (number, form) => {
        const { operand } = parseWhereText(form.replace('#', `${number}`)) as { operand: unknown };
        expect(`${operand}`).toBe(`${number}`);
      },
    ),
    SEEDED,
  );
});

test('every condition of a config can be given as it is', () => {
  const operand = fc.oneof(text, fc.integer());
  const tests = fc.dictionary(fc.constantFrom(...Object.values(TESTS), 'not'), operand, { minKeys: 1 });
  const { where } = fc.letrec((self) => ({
    where: fc.oneof(
      { maxDepth: 3 },
      fc.dictionary(field, fc.oneof(operand, tests), { minKeys: 1, maxKeys: 2 }),
      fc.record({ not: self('where') }),
      fc.record({ any: fc.array(self('where'), { minLength: 1, maxLength: 3 }) }),
    ),
  }));
  fc.assert(
    fc.property(where, (each) => {
      expect(parseWhereText(JSON.stringify(each))).toEqual(checkedCondition(each));
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

test('any text gives plain data or a plain error', () => {
  fc.assert(
    fc.property(text, (each) => {
      let condition: unknown;
      try {
        condition = parseWhereText(each);
      } catch (error) {
        return void expect((error as Error).name).toBe('Error');
      }
      expect(JSON.parse(JSON.stringify(condition))).toEqual(condition);
    }),
    SEEDED,
  );
});
