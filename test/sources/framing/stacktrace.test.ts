import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../record/support.js';
import { cri, frame, framing, type Options } from './support.js';
import { CRASHES, LOGGED, TRACES } from './traces.js';

const OPTIONS: Options = { multiline: 'stacktrace' };
const [INFO, WARNING, ERROR] = ['INFO', 'WARNING', 'ERROR'].map(
  (level) => `2026-03-04 05:06:07,123 ${level} shop: paying`,
);

/** A record of one line is shown as its text, and any other as its level and text. */
const shown = (stream: ReturnType<typeof framing>) =>
  stream.records().map((record) => (record.msg ? [record.level, record.msg] : record));
const joined = (...texts: string[]) => shown(frame(`${texts.join('\n')}\n`, OPTIONS));

test.each(Object.entries(CRASHES))('a crash of %s is an error of its own', (_, crash) => {
  for (const before of [INFO, WARNING, ERROR, 'listening'])
    expect(joined(before, crash, 'starting', INFO)).toEqual([before, ['error', crash], 'starting', INFO]);
});

test.each(Object.entries(TRACES))('a trace of %s joins only a warning or an error', (_, trace) => {
  expect(joined(ERROR, trace, WARNING, trace, INFO, trace, 'listening', trace, trace)).toEqual([
    ['error', `${ERROR}\n${trace}`],
    ['warn', `${WARNING}\n${trace}`],
    INFO,
    ['error', trace],
    'listening',
    ['error', trace],
    ['error', trace],
  ]);
});

test.each(Object.entries(LOGGED))('a record of %s stays whole', (_, [level, text]) => {
  expect(joined(INFO, text, text, 'done')).toEqual([INFO, [level, text], [level, text], 'done']);
});

test("a Python program's crash is no part of the warning before it", () => {
  const crash =
    'Traceback (most recent call last):\n  File "shop.py", line 9, in <module>\nKeyboardInterrupt';
  const syntaxError = '  File "shop.py", line 1\n    pay(\n       ^\nSyntaxError: never closed';
  expect(joined(WARNING, crash, WARNING, syntaxError)).toEqual([
    WARNING,
    ['error', crash],
    WARNING,
    ['error', syntaxError],
  ]);
});

test('lines that only look like the start of a trace stay as they are', () => {
  const lines = [ERROR, 'shop.example', '/var/run:80', 'next', 'last', ' WARN padded', '{"n":1}', 'main.go'];
  expect(frame(`${lines.join('\n')}\n`, OPTIONS).lines()).toEqual(lines);
});

test("a container's streams do not break up each other's traces", () => {
  const lines = CRASHES.go.split('\n');
  const input = lines.map((line) => cri(line, 'F', 'stderr') + cri(INFO)).join('');
  const records = frame(input, { ...OPTIONS, format: 'cri' }).records();
  expect(records.filter(({ stream }) => stream === 'stderr')).toMatchObject([
    { level: 'error', msg: CRASHES.go },
  ]);
  expect(records).toHaveLength(lines.length + 1);
});

test('no line is lost or moved, and the records are the same wherever reading restarts', () => {
  const samples = [
    ...Object.values({ ...CRASHES, ...TRACES }),
    ...Object.values(LOGGED).map(([, text]) => text),
  ];
  const runs = fc
    .tuple(fc.constantFrom(INFO, WARNING, ERROR, '', ...samples), fc.nat(6), fc.nat(12))
    .map(([text, from, count]) => text.split('\n').slice(from % 4 ? 0 : from, from + count + 1));
  const withoutBlanks = (lines: string[]) => lines.filter((line) => line.trim());
  fc.assert(
    fc.property(
      fc.array(runs, { maxLength: 8 }),
      fc.nat(),
      fc.constantFrom(200, 9999),
      (parts, cut, maxRecord) => {
        const text = `${parts.flat().join('\n')}\n`;
        const whole = frame(text, { ...OPTIONS, maxRecord });
        const lines = whole.records().flatMap((record) => (record.msg ?? record).split('\n'));
        expect(withoutBlanks(lines)).toEqual(withoutBlanks(parts.flat()));
        const head = text.slice(0, cut % text.length);
        const stream = framing({ ...OPTIONS, maxRecord }).push(head);
        expect(shown(stream.push(text.slice(stream.restart(head))).end())).toEqual(shown(whole));
      },
    ),
    { ...SEEDED, numRuns: 200 },
  );
});
