import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FieldFinder } from '../../src/json/field-finder.js';
import { ANY } from '../../src/json/paths.js';
import { Scanner } from '../../src/json/scanner.js';
import { isObject, objectTexts, parsesAsObject, SEEDED } from '../record/support.js';

const accepts = (scanner: Scanner, bytes: Buffer) => scanner.scan(bytes, 0) === bytes.length;
const found = (scanner: Scanner, bytes: Buffer) => {
  const end = scanner.scan(bytes, 0);
  return { end, hits: scanner.hits.slice(0, scanner.hitCount).map((hit) => ({ ...hit })) };
};

test('agrees with JSON.parse on objects with a few bytes changed, whatever it scanned before', () => {
  const scanner = new Scanner([{ steps: ['a', 'b'], slot: 0 }]);
  const byte = fc.oneof(fc.constantFrom(...Buffer.from('{}[]",:\\u0-+.eE \t\r\n\0tn')), fc.nat(255));
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 2 })), { maxLength: 2 });
  const verdicts = new Set();
  fc.assert(
    fc.property(objectTexts(['a', 'b', 'a-much-longer-name', '']), edits, (text, changes) => {
      const edited = [...Buffer.from(text)];
      expect(accepts(scanner, Buffer.from(edited))).toBe(true);
      for (const [at, removed, added] of changes) edited.splice(at % (edited.length + 1), removed, ...added);
      const bytes = Buffer.from(edited);
      const valid = !bytes.includes('\n') && parsesAsObject(bytes.toString());
      verdicts.add(valid);
      expect(accepts(scanner, bytes)).toBe(valid);
    }),
    { ...SEEDED, numRuns: 10_000 },
  );
  expect(verdicts.size).toBe(2);
});

test('agrees with JSON.parse on every byte at every place of a record, and on every cut', () => {
  const scanner = new Scanner([]);
  const record = Buffer.from(
    '{"level":30,"time":-1772600767123.25e+3,"message":"0123456789abcdefg\\n\\u00e9","o":{"a":[true,false,null,{}]}}',
  );
  const wrong = [];
  for (let at = 0; at < record.length; at++) {
    if (accepts(scanner, record.subarray(0, at))) wrong.push(`cut at ${at}`);
    for (let byte = 0; byte < 256; byte++) {
      const bytes = Buffer.from(record).fill(byte, at, at + 1);
      scanner.scan(record, 0);
      if (accepts(scanner, bytes) !== (byte !== 10 && parsesAsObject(bytes.toString())))
        wrong.push(`${byte} at ${at}`);
    }
  }
  expect(wrong).toEqual([]);
});

test('agrees with JSON.parse on a long string, wherever a special byte stands or it is cut', () => {
  const scanner = new Scanner([]);
  const record = Buffer.from(`{"a":"${'long text '.repeat(130)}","b":"\\n"}`);
  const specials = [0, 9, 0x1f, 0x20, 0x22, 0x5c, 0x7f, 0x80, 0x9f, 0xa0, 0xff].map((byte) =>
    Buffer.of(byte),
  );
  const wrong = [];
  for (let at = 0; at < record.length; at++) {
    if (accepts(scanner, record.subarray(0, at))) wrong.push(`cut at ${at}`);
    for (const special of [...specials, Buffer.from('\\"'), Buffer.from('\\\\'), Buffer.of(0x80, 0x1f)]) {
      const bytes = Buffer.concat([record.subarray(0, at), special, record.subarray(at)]);
      if (accepts(scanner, bytes) !== parsesAsObject(bytes.toString()))
        wrong.push(`${special.toString('hex')} at ${at}`);
    }
  }
  expect(wrong).toEqual([]);
});

test('a learnt layout finds what the grammar finds, in its own record and in any edit of it', () => {
  const paths = [['a'], ['a', 'b'], ['b', '0'], [ANY, 'a']].map((steps, slot) => ({ steps, slot }));
  const edit = fc.tuple(
    fc.nat(),
    fc.nat(2),
    fc.constantFrom('', '1', '"', '\\', ' ', '.5', 'null', '"x"', '{}', ',', ']'),
  );
  fc.assert(
    fc.property(
      fc.array(objectTexts(['a', 'b', 'a-much-longer-name']), { minLength: 1, maxLength: 3 }),
      edit,
      (texts, [at, removed, added]) => {
        const learnt = new Scanner(paths);
        for (const text of texts) learnt.scan(Buffer.from(text), 0);
        const place = at % texts[0].length;
        for (const text of [...texts, texts[0].slice(0, place) + added + texts[0].slice(place + removed)]) {
          expect(found(learnt, Buffer.from(text))).toEqual(found(new Scanner(paths), Buffer.from(text)));
        }
      },
    ),
    { ...SEEDED, numRuns: 3000 },
  );
});

test('a learnt layout takes any value, at any depth, as the grammar does', () => {
  const step = fc.constantFrom('a', 'a', '0', '1', ANY);
  const paths = fc.array(fc.array(step, { minLength: 1, maxLength: 7, size: 'max' }), { maxLength: 3 });
  const wrappers = fc.array(fc.constantFrom('{"a":_}', '{"a":_}', '{"b":[1],"a":_}', '[_]', '[[],_]'), {
    maxLength: 6,
    size: 'max',
  });
  const valid = ['1', '[]', '[1]', '[[2],[3]]', '[{"a":1}]', '{}', '{"a":1}', '{"b":2,"a":[3]}', '[1,\n2]'];
  const value = fc.constantFrom(...valid, '[1,]', '[1}', '{"a"}', '1,[2]', '1,2]');
  const records = fc.array(fc.tuple(fc.nat(1), value), { minLength: 8 });
  fc.assert(
    fc.property(
      paths,
      fc.tuple(wrappers, wrappers),
      records,
      fc.boolean(),
      (steps, shapes, each, multiline) => {
        const wanted = steps.map((steps, slot) => ({ steps, slot }));
        const learnt = new Scanner(wanted, { multiline });
        for (const [shape, inner] of each) {
          const text = shapes[shape].reduce((outer, next) => outer.replace('_', next), '{"a":_}');
          const bytes = Buffer.from(text.replace('_', inner));
          expect(found(learnt, bytes)).toEqual(found(new Scanner(wanted, { multiline }), bytes));
        }
      },
    ),
    SEEDED,
  );
});

test('takes any depth, and still pairs the brackets', () => {
  const finder = new FieldFinder(['a', 'z']);
  const deep = (closers: string) =>
    Buffer.from(`{"a":${'[{"z":'.repeat(200_000)}1${closers.repeat(200_000)},"z":7}`);
  const bytes = deep('}]');
  expect(finder.scan(bytes, 0)).toBe(bytes.length);
  expect(finder.field('a').end).toBe(bytes.length - ',"z":7}'.length);
  expect(finder.field('z').start).toBe(bytes.length - 2);
  expect(finder.scan(deep(']}'), 0)).toBe(-1);
});

test('finds the values that JSON.parse finds', () => {
  const paths = ['a', 'a.b', 'b.a.b', '__proto__'];
  const finder = new FieldFinder(paths);
  fc.assert(
    fc.property(objectTexts(['a', 'b', 'c', '__proto__']), (text) => {
      const bytes = Buffer.from(text);
      finder.scan(bytes, 0);
      for (const path of paths) {
        const field = finder.field(path);
        const expected = path
          .split('.')
          .reduce(
            (value, step) => (isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined),
            JSON.parse(text),
          );
        const found = finder.has(field)
          ? JSON.parse(bytes.toString('utf8', field.start, field.end))
          : undefined;
        expect(JSON.stringify(found)).toBe(JSON.stringify(expected));
      }
    }),
    SEEDED,
  );
});

test('finds fields among more names, and longer ones, than it remembers', () => {
  const long = 'n'.repeat(300);
  const finder = new FieldFinder([`${long}.b`]);
  for (let round = 0; round < 4; round++) {
    const noise = Array.from({ length: 12_000 }, (_, index) => `"${round}-${index}":{"b":1}`);
    const bytes = Buffer.from(`{${noise},"${long}":{"b":${round}}}`);
    expect(finder.scan(bytes, 0)).toBe(bytes.length);
    expect(finder.field(`${long}.b`).start).toBe(bytes.length - 3);
  }
});

test.each([[[]], [['by', 'u7']], [['n']]])(
  'records with ids as nested names come to have a layout (%j)',
  (steps) => {
    const paths = steps.length > 0 ? [{ steps, slot: 0 }] : [];
    const learnt = new Scanner(paths);
    const recordOf = (n: number, value = '1') =>
      Buffer.from(`{"by":{"in":{"u${n}":${value}},"u7":2},"n":${n}}`);
    for (let n = 0; n < 2000; n++) learnt.scan(recordOf(n), 0);
    for (const bytes of [recordOf(2000, '1,'), recordOf(2001, '[{}]'), recordOf(2002)])
      expect(found(learnt, bytes)).toEqual(found(new Scanner(paths), bytes));
    expect(learnt.layout).toBeDefined();
  },
);
