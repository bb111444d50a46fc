import { expect, test } from 'vitest';
import { recordingReporter } from './index.js';

test('a new fault is said, however many came before', () => {
  const { messages, report } = recordingReporter();
  for (let n = 0; n < 20_000; n++) report.once(`fault ${n}`, `fault ${n}`);
  report.once('fault 19999', 'again');
  expect([messages.length, messages.at(-1)]).toEqual([20_000, 'topiclog: fault 19999']);
});

test('advice on thousands of files does not flood, nor silence other advice', () => {
  const { messages, report } = recordingReporter();
  for (let n = 0; n < 4000; n++) report.advise('json', `file ${n >> 1}`, `file ${n >> 1} is nearly JSON`);
  report.advise('gzip', 'file 0', 'file 0 is gzip');
  expect(messages.slice(99)).toEqual([
    'topiclog: file 99 is nearly JSON',
    'topiclog: file 100 is nearly JSON (others like it may go unnamed)',
    'topiclog: file 0 is gzip',
  ]);
});
