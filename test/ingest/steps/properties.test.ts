// Each editing step against the same edit on the parsed object. The records have repeated, escaped and dotted names.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Trace } from '../../../src/ingest/steps/trace.js';
import { isObject, objectTexts, SEEDED } from '../../record/support.js';
import { scratch } from '../../support/index.js';
import { linesOf, through } from './support.js';

const RUNS = { ...SEEDED, numRuns: Number(process.env.RUNS ?? 250) };
const records = objectTexts(['a', 'b', 'é"', 'a.b', 'type']);
const word = fc.constantFrom('a', 'a', 'b', 'é"', 'new', '0', 'type');
const name = fc.array(word, { minLength: 1, maxLength: 3 }).map((words) => words.join('.'));
const path = fc
  .tuple(fc.array(fc.oneof(word, fc.constantFrom('*', '**')), { maxLength: 2 }), word)
  .map(([words, last]) => [...words, last].join('.'));
const value = fc.constantFrom<unknown>(7, 'x"\n', null, { a: { b: 1 } }, [{ b: 2 }, 3]);

type Fields = Record<string, unknown>;
const isContainer = (each: unknown): each is Fields => typeof each === 'object' && each !== null;

function placesOf(parent: Fields, name: string): [Fields, string][] {
  return Object.entries(parent).flatMap(([key, inner]) => {
    if (key === name) return [[parent, key] as [Fields, string]];
    return name.startsWith(`${key}.`) && isContainer(inner)
      ? placesOf(inner, name.slice(key.length + 1))
      : [];
  });
}

function homesOf(parent: Fields, name: string): [Fields, string][] {
  const deeper = Object.entries(parent).flatMap(([key, inner]) =>
    name.startsWith(`${key}.`) && isContainer(inner) ? homesOf(inner, name.slice(key.length + 1)) : [],
  );
  return deeper.length > 0 || Array.isArray(parent) ? deeper : [[parent, name]];
}

function take(parent: Fields, key: string) {
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}

/** Which of a flat and a nested field is the later depends on repeats, which the parsed object does not show. */
function only<Item>(items: Item[]) {
  fc.pre(items.length <= 1);
  return items[0];
}

function set(record: Fields, name: string, value: unknown) {
  const places = placesOf(record, name);
  for (const [parent, key] of places) parent[key] = structuredClone(value);
  if (places.length > 0) return;
  const [parent, rest] = only(homesOf(record, name));
  const [first, ...inner] = rest.split('.');
  if (first in parent) parent[rest] = structuredClone(value);
  else parent[first] = inner.reduceRight((nested, key) => ({ [key]: nested }), structuredClone(value));
}

function rename(record: Fields, from: string, to: string) {
  const place = only(placesOf(record, from));
  if (!place || from === to) return;
  const value = place[0][place[1]];
  take(...place);
  only(placesOf(record, to));
  set(record, to, value);
}

/** Whether a path takes the value that these names lead to. */
function covers(steps: string[], names: string[]): boolean {
  if (steps.length === 0) return true;
  if (names.length === 0) return false;
  const [first, ...others] = names[0].split('.');
  const afterWord = others.length > 0 ? [others.join('.'), ...names.slice(1)] : names.slice(1);
  if (steps[0] === '**') return covers(steps.slice(1), names) || covers(steps, afterWord);
  return (steps[0] === '*' || steps[0] === first) && covers(steps.slice(1), afterWord);
}

function remove(parent: Fields, path: string, names: string[] = []) {
  for (const key of Object.keys(parent).reverse()) {
    const [inner, here] = [parent[key], [...names, key]];
    if (covers(path.split('.'), here)) take(parent, key);
    else if (isContainer(inner)) remove(inner, path, here);
  }
}

/** The first record of a layout is edited by itself, the second gives the plan, and the third follows it. */
function edit(step: object, text: string) {
  const [first, ...others] = through([step]).lines(text, text, text);
  expect(others).toEqual([first, first]);
  return first;
}

function isSubsequence(short: string, long: string) {
  let matched = 0;
  for (let at = 0; at < long.length; at++) if (long[at] === short[matched]) matched++;
  return matched === short.length;
}

function changed(text: string, change: (record: Fields) => void) {
  const record = JSON.parse(text);
  change(record);
  return record;
}

/** Fields that no step names, which JSON.stringify would spell otherwise. */
const BEFORE = ' { "\\u0069d" : 18446744073709551615, "d":1.0,"d":[ 1E2 ],"x":0,';
const AFTER = ', "y":0,"z":"\\/\\u00e9" }\t';
const framed = records.filter((text) => text !== '{}').map((text) => BEFORE + text.slice(1, -1) + AFTER);
const expectFrameKept = (line: string) => {
  expect(line.startsWith(BEFORE.slice(0, -1))).toBe(true);
  expect(line).toContain('"y":0,"z":"\\/\\u00e9"');
  expect(line.endsWith(' }\t')).toBe(true);
};

test('set agrees with the parsed object, and a new field only adds bytes', () => {
  fc.assert(
    fc.property(fc.oneof(records, framed), name, value, (text, name, value) => {
      const line = edit({ set: { [name]: value } }, text);
      expect(JSON.parse(line)).toEqual(changed(text, (record) => set(record, name, value)));
      if (placesOf(JSON.parse(text), name).length === 0) expect(isSubsequence(text, line)).toBe(true);
      if (text.startsWith(BEFORE)) expectFrameKept(line);
    }),
    RUNS,
  );
});

test('rename agrees with the parsed object, and leaves the other fields alone', () => {
  fc.assert(
    fc.property(fc.oneof(records, framed), name, name, (text, from, to) => {
      const line = edit({ rename: { [from]: to } }, text);
      expect(JSON.parse(line)).toEqual(changed(text, (record) => rename(record, from, to)));
      if (placesOf(JSON.parse(text), from).length === 0) expect(line).toBe(text);
      if (text.startsWith(BEFORE)) expectFrameKept(line);
    }),
    RUNS,
  );
});

test('remove agrees with the parsed object, and only takes bytes away', () => {
  fc.assert(
    fc.property(records, path, (text, path) => {
      // `*` also takes a dotted name as one step, which the tests of `redact` cover.
      fc.pre(!path.split('.').includes('*') || !JSON.stringify(JSON.parse(text)).includes('"a.b"'));
      const line = edit({ remove: [path] }, text);
      expect(JSON.parse(line)).toEqual(changed(text, (record) => remove(record, path)));
      expect(isSubsequence(line, text)).toBe(true);
    }),
    RUNS,
  );
});

test('parse agrees with Object.assign, and leaves the other fields alone', () => {
  fc.assert(
    fc.property(framed, records, fc.option(name, { nil: undefined }), (own, payload, into) => {
      const text = own.replace('"x":0', () => `"x":${JSON.stringify(payload)}`);
      const line = edit({ parse: { field: 'x', format: 'json', into } }, text);
      const parsed = JSON.parse(payload);
      const expected = changed(text, (record) => {
        if (into === undefined) return Object.assign(record, parsed);
        only(placesOf(record, into));
        set(record, into, parsed);
      });
      expect(JSON.parse(line)).toEqual(expected);
      expect(line).toContain(BEFORE.replace('"x":0,', ''));
      if (into) expect(line).toContain(payload);
    }),
    RUNS,
  );
});

test('a module changes what it changed in the object, and nothing else', () => {
  const change = `(record) => {
    const inner = Object(record.a);
    if (Array.isArray(inner)) inner.shift(); else inner.b = [inner.b];
    if ('b' in record) delete record.b; else record.type = { was: record.type };
    return record;
  }`;
  const baseDir = scratch({ 'change.cjs': `module.exports = ${change}` });
  const { lines } = through([{ module: './change.cjs' }], { baseDir });
  const model = new Function(`return ${change}`)();
  const written = (record: unknown) => JSON.parse(JSON.stringify(record));
  fc.assert(
    fc.property(fc.oneof(records, framed), (text) => {
      const [line] = lines(text);
      expect(written(JSON.parse(line))).toEqual(written(model(JSON.parse(text))));
      if (text.startsWith(BEFORE)) expectFrameKept(line);
    }),
    RUNS,
  );
});

test('a module respells no value, also in a layout that JSON.stringify wrote', () => {
  const baseDir = scratch({ 'add.cjs': 'module.exports = (record) => ({ ...record, z: 1 })' });
  const { lines } = through([{ module: './add.cjs' }], { baseDir });
  const values = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.0{0,8}\d{1,18})?([eE][+-]?\d{1,2})?$/, { size: 'medium' }),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
    fc.constantFrom(
      '"\\/"',
      '"\\u0041"',
      '"\\u001F"',
      '"\\n\u007f"',
      '-0',
      '1.50',
      '0.0000001',
      '9007199254740993',
    ),
  );
  fc.assert(
    fc.property(values, fc.constantFrom('', '', ' '), (value, blank) => {
      const [, , line] = lines('{"a":{"b":1}}', '{"a":{"b":1}}', `{"a":{"b":${value}}}${blank}`);
      expect(line).toBe(`{"a":{"b":${value}},"z":1}${blank}`);
    }),
    RUNS,
  );
});

test('steps that share a pass give the bytes and keys that they give one at a time', () => {
  const condition = fc
    .tuple(
      fc.oneof(name, fc.constant('level')),
      fc.constantFrom<unknown>({ exists: true }, { not: 7 }, 7, 5, 'warn'),
    )
    .map(([field, test]) => ({ [field]: test }));
  const action = fc.oneof(
    fc
      .tuple(
        fc.oneof(name, fc.constant('severity')),
        fc.oneof(value, fc.constantFrom('warn', '{a}', '<{type}{a.b}>')),
      )
      .map(([field, each]) => ({ set: { [field]: each } })),
    fc.tuple(name, name).map(([from, to]) => ({ rename: { [from]: to } })),
    path.map((each) => ({ remove: [each] })),
    condition.map((drop) => ({ drop })),
  );
  const step = fc
    .tuple(action, fc.option(condition, { nil: undefined, freq: 2 }))
    .map(([each, when]) => ({ ...each, when }));
  /** The same layout, with values of other lengths and kinds. */
  const varied = (text: string) =>
    text.replace(/(?<=[:,[]\s*)(?:5|true|null)(?=\s*[,\]}])/g, '"a longer value"');
  const isRecord = (text: string) => isObject(JSON.parse(text));
  fc.assert(
    fc.property(
      fc.array(step, { minLength: 2, maxLength: 5 }),
      fc.array(records, { minLength: 1, maxLength: 4 }),
      (steps, texts) => {
        const input = linesOf(...texts, ...texts, ...texts.map(varied));
        const shared = through(steps).read(input);
        // A trace keeps the steps apart, and a router's field has the result keyed anew.
        const singly = (text: string) =>
          through(steps, { trace: new Trace(), fields: ['a'] }).read(linesOf(text));
        const first = texts.map(singly);
        const expected = [...first, ...first, ...texts.map(varied).map(singly)];
        expect(shared).toEqual({
          lines: expected.flatMap(({ lines }) => lines),
          keys: expected.flatMap(({ keys }) => keys),
        });
        expect(shared.lines.every(isRecord)).toBe(true);
      },
    ),
    { ...RUNS, numRuns: RUNS.numRuns / 2 },
  );
});
