import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { MemoryBudget } from '../../src/sources/budgets/memory.js';
import { createFramer } from '../../src/sources/framing/index.js';
import { framingOptions } from '../../src/sources/options.js';
import type { SourceContext } from '../../src/sources/source.js';
import { StreamFeed } from '../../src/sources/stream-feed.js';
import { recordingReporter, until } from '../support/index.js';

test.each<[string, (stream: PassThrough, feed: StreamFeed) => unknown, string]>([
  ['ends', (stream) => stream.end(), 'one\ntwo\nthr\n'],
  ['fails', (stream) => stream.destroy(new Error('reset')), 'one\ntwo\nthr\n'],
  ['is abandoned', (_, feed) => feed.abandon(), 'one\ntwo\n'],
])('what was read in the turn in which a stream %s is handed over', async (_, finish, expected) => {
  let accepted = '';
  const context = {
    memory: new MemoryBudget(() => false),
    ready: async () => {},
    async accept({ bytes }) {
      accepted += bytes;
    },
  } as SourceContext;
  const stream = new PassThrough();
  const framer = createFramer(framingOptions.parse({}), { origin: 'stdin' }, recordingReporter().report);
  const feed = new StreamFeed(stream, framer, context);
  await until(() => stream.readableFlowing);
  for (const chunk of ['one\nt', 'wo\nthr']) stream.write(chunk);
  finish(stream, feed);
  await feed.closed;
  expect(accepted).toBe(expected);
});
