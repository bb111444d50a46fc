import { expect, test } from 'vitest';
import { frame, framing } from './support.js';

const indented = { multiline: { start: '^\\S' } };

test('JSON is neither swallowed nor added to', () => {
  const input = '2026 a\n{"n":1}\n  stray\n{\n  "n": 2\n}\n';
  const lines = frame(input, { multiline: { start: '^\\d' } }).lines();
  expect(lines.map((line) => line.replaceAll(' ', ''))).toEqual(['2026a', '{"n":1}', 'stray', '{"n":2}']);
});

test('the last record is held, and the checkpoint with it, until the timeout', () => {
  const stream = framing(indented).push('done\nError\r\n  at f\r\n');
  expect([stream.idle(999).lines(), stream.framer.held]).toEqual([['done'], 'Error\r\n  at f\r\n'.length]);
  expect(stream.idle(1000).records()).toMatchObject(['done', { msg: 'Error\n  at f' }]);
  expect(stream.framer.held).toBe(0);
});

test('a record waits for a line that is still being written', () => {
  const stream = framing(indented).push('Error\n  at').idle(2000).push(' f').idle(Infinity);
  expect(stream.records()).toMatchObject([{ msg: 'Error\n  at f' }]);
});

test('the expression sees characters, not bytes', () => {
  expect(frame('é: a\nb\nü: c\n', { multiline: { start: '^.:' } }).records()).toMatchObject([
    { msg: 'é: a\nb' },
    'ü: c',
  ]);
});

test('a record is ended before it passes maxRecord, so a wrong expression loses nothing', () => {
  const stream = frame('0123456789\n'.repeat(4), { multiline: { start: '^never' }, maxRecord: 25 });
  expect(stream.records()).toMatchObject(Array(2).fill({ msg: '0123456789\n0123456789' }));
  expect(stream.messages).toEqual([expect.stringContaining('multiline.start')]);
});

test.each([
  ['^start|.*x.*y', 'x'.repeat(300_000)],
  ['^start|(a+)+$', `${'a'.repeat(60)}b`],
  ['^start|(?:a|b)*c', 'ab'.repeat(7_000_000)],
])('a line on which %s runs too long starts a record, and the rest are joined as usual', (start, line) => {
  const stream = frame(`start 1\n more\n${line}\nstart 2\n more\n`, { multiline: { start } });
  expect(stream.records().map((record) => (record.msg ?? record).length)).toEqual([13, line.length, 13]);
  expect(stream.messages).toEqual([expect.stringContaining('"multiline.start" takes too long')]);
});

test('thousands of such lines are not waited for one by one', () => {
  const input = `${'a'.repeat(60)}b\n`.repeat(5000);
  expect(frame(input, { multiline: { start: '(a+)+$' } }).lines()).toHaveLength(5000);
});
