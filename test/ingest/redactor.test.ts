import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Redactor } from '../../src/ingest/redact/redactor.js';
import { redactOption } from '../../src/record/options.js';
import { objectTexts, SEEDED } from '../record/support.js';

const redact = (paths: string[], text: string) =>
  new Redactor(paths).redact(Buffer.from(text)).toString().replaceAll('"[Redacted]"', 'X');

test.each([
  [
    'pin',
    '{"pin" : 1 ,"id":9007199254740993,"p\\u0069n":{"a":[]},"o":{"pin":2}}',
    '{"pin" : X ,"id":9007199254740993,"p\\u0069n":X,"o":{"pin":2}}',
  ],
  [
    'user.pin',
    '{"user":{"pin":1},"user.pin":2,"user":{"pin":3}}',
    '{"user":{"pin":X},"user.pin":X,"user":{"pin":X}}',
  ],
  ['user', '{"user.pin":1,"username":2}', '{"user.pin":X,"username":2}'],
  [
    '*.pin',
    '{"pin":1,"a":{"pin":2},"b.pin":3,"c.d":{"pin":4}}',
    '{"pin":1,"a":{"pin":X},"b.pin":X,"c.d":{"pin":X}}',
  ],
  ['cards[*].pin', '{"cards":[{"pin":1},2,{"pin":3}]}', '{"cards":[{"pin":X},2,{"pin":X}]}'],
  [
    '**.pin',
    '{"pin":1,"a":[[{"b":{"pin":[2]}}],"pin"],"c.d.pin":3,"pin.e":4,"spin":5}',
    '{"pin":X,"a":[[{"b":{"pin":X}}],"pin"],"c.d.pin":X,"pin.e":X,"spin":5}',
  ],
  ['a.**.pin', '{"pin":1,"a":{"pin":2,"b":{"pin":3}}}', '{"pin":1,"a":{"pin":X,"b":{"pin":X}}}'],
  ['**.pin', 'got a.b.pin=1 {"c":{"pin":2}} pin=3', 'got a.b.pin=X {"c":{"pin":X}} pin=X'],
  ['**.msg', '{"head":"a long line"}', '{"head":X}'],
  ['cards[1]', '{"cards":[1,2,3,4]}', '{"cards":[1,X,3,4]}'],
  ['headers["x-api-key"]', '{"headers":{"x-api-key":"k"}}', '{"headers":{"x-api-key":X}}'],
  ['pin', '{"msg":"\\"pin\\":1"}', '{"msg":"\\"pin\\":1"}'],
  ['pin', '{"pin":{"a":"12\n{"pin":1,"b\n{"pin":"12', '{"pin":X\n{"pin":X,"b\n{"pin":X'],
  ['pin', 'pin=12 a=b pin="1 2" spin=3 pin= pin="4', 'pin=X a=b pin=X spin=3 pin= pin=X'],
  ['user.pin', 'pin=1 user.pin=2', 'pin=1 user.pin=X'],
  ['pin', "got {'pin': '1', 'a': 2}\n  \"pin\": 3,", "got {'pin': X, 'a': 2}\n  \"pin\": X,"],
  ['pïn', '{"n":NaN,"p\\u00efn":1}', '{"n":NaN,"p\\u00efn":X}'],
  ['pin', '{"level":30,"time":1,"msg":"pin=1"}', '{"level":30,"time":1,"msg":"pin=1"}'],
  ['pin', '{"pin":1}{"pin":2} {"pin":3}\n', '{"pin":X}{"pin":X} {"pin":X}\n'],
  [
    'pin',
    '2026-03-04 INFO {x} got {"pin":1} back\n[{"pin":1},{"pin":2}]',
    '2026-03-04 INFO {x} got {"pin":X} back\n[{"pin":X},{"pin":X}]',
  ],
  [
    'user.pin',
    '{"n":NaN,"user":{"pin": "1\\"2", "id":3},"user.pin":4,"pin":[5],"z":6}\n{}',
    '{"n":NaN,"user":{"pin": X, "id":3},"user.pin":X,"pin":X\n{}',
  ],
  ['user.pin', '  "user": {"pin":1},', '  "user": {"pin":X},'],
  ['a.user', '{"n":NaN,"a":{"user.pin":1}}', '{"n":NaN,"a":{"user.pin":X}}'],
  ['user.pin', 'INFO {x} got {"pin":1}', 'INFO {x} got {"pin":1}'],
  ['pin', 'got pin=voilà7 a=1', 'got pin=X a=1'],
  ['pin', 'wrong pin: too short', 'wrong pin: too short'],
  ['pin', '{"level":"info","time":"2026","msg":"pin=1"}', '{"level":"info","time":"2026","msg":"pin=1"}'],
  ['pin', '{"head":"pin=1","a":1}', '{"head":"pin=1","a":1}'],
  ['msg', '{"head":"a long line"}', '{"head":X}'],
])('%s in %s', (path, before, after) => expect(redact([path], before)).toBe(after));

const textRecords = (...texts: string[]) =>
  texts.map((msg) => `${JSON.stringify({ time: 1, msg })}\n`).join('');

test('past a fault, names count in all the later lines of a message', () => {
  const message = (pin: string) => textRecords(`got {"n":NaN,\n"user":{"pin":${pin}}}`);
  expect(redact(['user.pin'], message('7'))).toBe(message('"[Redacted]"'));
});

test('a pretty-printed secret that is a record for each line ends with its indentation', () => {
  expect(redact(['pin'], textRecords('  "pin": [', '    7', '  ],', '  "a": [', '    8'))).toBe(
    textRecords('  "pin": "[Redacted]"', '[Redacted]', '  ],', '  "a": [', '    8').replace(
      '"[Redacted]"',
      'X',
    ),
  );
});

test('any text stays one valid record, and redacting it again changes nothing', () => {
  const token = fc.constantFrom(
    ...'{ } [ ] " \' \\ : , = => 7 a pin "pin": pin= {"a": NaN é \n'.split(' '),
    ' ',
  );
  const redactor = new Redactor(['pin', 'a.*']);
  fc.assert(
    fc.property(fc.array(token, { maxLength: 16, size: 'max' }), (tokens) => {
      const once = `${redactor.redact(Buffer.from(textRecords(tokens.join(''))))}`;
      expect(Object.keys(JSON.parse(once))).toEqual(['time', 'msg']);
      expect(`${redactor.redact(Buffer.from(once))}`).toBe(once);
    }),
    SEEDED,
  );
});

test('a long message keeps all its other characters, wherever their escapes are cut', () => {
  const escapes = String.raw`\ud83d\ude00\\d\u0001é\"`.repeat(20_000);
  const line = new Redactor(['pin']).redact(Buffer.from(`{"time":1,"msg":"pin=7 ${escapes}"}`)).toString();
  expect(JSON.parse(line).msg).toBe(JSON.parse(`"pin=\\"[Redacted]\\" ${escapes}"`));
});

test('gives its input back when nothing matches', () => {
  const input = Buffer.from('{"a":1}\ntext\n');
  expect(new Redactor(['b']).redact(input)).toBe(input);
});

test('agrees with a JSON.parse model', () => {
  function censor(value: unknown, [step, ...rest]: string[]) {
    if (typeof value !== 'object' || value === null) return;
    if (step === '**') {
      censor(value, rest);
      for (const inner of Object.values(value)) censor(inner, [step, ...rest]);
      return;
    }
    for (const name of Object.keys(value).filter((each) => step === '*' || each === step)) {
      if (rest.length === 0) value[name] = '[Redacted]';
      else censor(value[name], rest);
    }
  }
  const steps = ['a', 'b', 'é', '*', '1'];
  const path = fc
    .tuple(fc.array(fc.constantFrom(...steps, '**', '**'), { maxLength: 2 }), fc.constantFrom(...steps))
    .map((parts) => parts.flat());
  fc.assert(
    fc.property(
      fc.array(path, { maxLength: 3 }),
      fc.array(objectTexts(['a', 'b', 'é', 'c']), { minLength: 1, maxLength: 3 }),
      (paths, texts) => {
        const expected = texts.map((text) => JSON.parse(text));
        for (const record of expected) for (const steps of paths) censor(record, steps);
        const redactor = new Redactor(paths.map((steps) => steps.join('.')));
        const lines = redactor
          .redact(Buffer.from(texts.join('\n')))
          .toString()
          .split('\n');
        expect(lines.map((line) => JSON.parse(line))).toEqual(expected);
      },
    ),
    SEEDED,
  );
});

test('** finds a field at any nesting, and after any number of dots', () => {
  const nested = (pin: string) =>
    `{"a":${'[{"a":'.repeat(100_000)}{"pin":${pin}}${'}]'.repeat(100_000)},"${'a.'.repeat(1000)}pin":${pin}}`;
  expect(redact(['**.pin'], nested('7')) === nested('X')).toBe(true);
});

test('shows no part of a secret wherever its record is cut', () => {
  const record = '{"a":[{"pin":"777"},{"pin":{"x":[777]}}],"pin":777}';
  for (let cut = 0; cut <= record.length; cut++)
    expect(redact(['pin', 'a.*.pin'], record.slice(0, cut))).not.toContain('7');
});

test.each([
  ['a..b', 'is not a path'],
  ['.a', 'is not a path'],
  ['a[b', 'is not a path'],
  ['***.token', 'must be a whole step'],
  ['**', 'is the whole record'],
  ['pass*', 'must be a whole step'],
  [Array(33).fill('a').join('.'), 'at most 32 steps'],
])('the path %s is refused', (path, message) => {
  expect(redactOption.safeParse([path]).error?.issues[0].message).toContain(message);
});

test('a record with more secrets than are noted at a time loses them all', () => {
  const record = (card: unknown) => JSON.stringify({ a: { cards: Array(10_000).fill(card) }, b: 1 });
  const redactor = new Redactor(['a.cards[*]']);
  for (const _ of [1, 2]) expect(`${redactor.redact(Buffer.from(record(7)))}`).toBe(record('[Redacted]'));
});
