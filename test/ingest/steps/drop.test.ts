import { expect, test } from 'vitest';
import { readerWith } from '../../record/support.js';
import { linesOf } from './support.js';

test("drop discards the records that meet its condition and its when, after the source's steps", () => {
  const { read, ingest } = readerWith({
    source: { steps: [{ drop: { level: { lte: 'debug' } } }] },
    steps: [{ drop: { path: { matches: '^/health\\b.*' } }, when: { env: 'prod' } }],
  });
  const kept = [{ path: '/health' }, { path: '/healthy', env: 'prod' }];
  const { lines } = read(linesOf({ level: 20 }, kept[0], { path: '/health', env: 'prod' }, kept[1], 'text'));
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([...kept, { msg: 'text' }]);
  expect(ingest.counts).toMatchObject({ received: 5, dropped: 2, failed: 0 });
});

test('keys that were given stay with their records', () => {
  const { read } = readerWith({ steps: [{ drop: { n: 1 } }] });
  const input = linesOf({ n: 0 }, '', { n: 1 }, { n: 2 });
  expect(read(input, { key: ['a', 'b', 'c', 'd'] }).keys).toEqual(['a', 'd']);
});

test('a record on which an expression runs away is kept and counted, with one message', () => {
  const { read, ingest, messages } = readerWith({ steps: [{ drop: { msg: { matches: '(?i)^(a+)+$' } } }] });
  const slow = { msg: `${'a'.repeat(60)}!` };
  expect(read(linesOf({ msg: 'AA' }, slow, { msg: 'a' })).lines).toEqual([JSON.stringify(slow)]);
  expect(ingest.counts).toMatchObject({ dropped: 2, failed: 1 });
  expect(messages).toEqual([expect.stringContaining('steps[0] (drop) failed: a regular expression')]);
});
