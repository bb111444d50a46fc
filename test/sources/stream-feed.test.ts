import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { MemoryBudget } from '../../src/sources/budgets/memory.js';
import { createFramer } from '../../src/sources/framing/index.js';
import { framingOptions } from '../../src/sources/options.js';
import { Pace } from '../../src/sources/pace.js';
import type { SourceContext } from '../../src/sources/source.js';
import { StopThrottle, StreamFeed } from '../../src/sources/stream-feed.js';
import { recordingReporter, until } from '../support/index.js';

function recordingContext() {
  let accepted = '';
  const context = {
    memory: new MemoryBudget(() => false),
    ready: async () => {},
    async accept({ bytes }) {
      accepted += bytes;
    },
  } as SourceContext;
  return { context, accepted: () => accepted };
}

test.each<[string, (stream: PassThrough, feed: StreamFeed) => unknown, string]>([
  ['ends', (stream) => stream.end(), 'one\ntwo\nthr\n'],
  ['fails', (stream) => stream.destroy(new Error('reset')), 'one\ntwo\nthr\n'],
  ['is abandoned', (_, feed) => feed.abandon(), 'one\ntwo\n'],
])('what was read in the turn in which a stream %s is handed over', async (_, finish, expected) => {
  const { context, accepted } = recordingContext();
  const stream = new PassThrough();
  const framer = createFramer(framingOptions.parse({}), { origin: 'stdin' }, recordingReporter().report);
  const feed = new StreamFeed(stream, framer, context);
  await until(() => stream.readableFlowing);
  for (const chunk of ['one\nt', 'wo\nthr']) stream.write(chunk);
  finish(stream, feed);
  await feed.closed;
  expect(accepted()).toBe(expected);
});

test('a stream that was paused for want of memory does not wait for a round', async () => {
  const { context, accepted } = recordingContext();
  const pace = new Pace();
  pace.dueAt = performance.now() + 3_600_000;
  // The first one's wait is ended by the second, whose chunk fills what all streams may gather.
  const feedWith = (line: string) => {
    const framer = createFramer(framingOptions.parse({}), { origin: 'peer' }, recordingReporter().report);
    const connection = { first: Buffer.from(line), pace, stopThrottle: new StopThrottle(), evict() {} };
    return new StreamFeed(new PassThrough(), framer, context, connection);
  };
  feedWith(`${'a'.repeat(500 * 1024)}\n`);
  await nextTurn();
  pace.endRound = () => true; // The next round stays an hour away.
  feedWith(`${'b'.repeat(20 * 1024)}\n`);
  await until(() => accepted().length === 520 * 1024 + 2);
});
