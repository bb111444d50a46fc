import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, until } from '../support/index.js';
import { DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

test('a segment that was deleted with records owed keeps no other from being compacted', async () => {
  const dir = scratch();
  const config = {
    spool: { maxSize: '64KiB' },
    queues: {
      rare: { bindings: ['rare'], sinks: { a: SINK } },
      usual: { bindings: ['usual'], sinks: { a: SINK } },
    },
  };
  const usual = testSink();
  const { send, source, messages } = await openPipeline(dir, config, {
    'rare/a': testSink(() => DOWN),
    'usual/a': usual,
  });
  const segments = join(dir, 'spool/segments');
  for (const round of range(0, 30)) {
    await until(() => !source.full);
    await Promise.all([send([round], 'rare'), send(range(0, 50), 'usual', { pad: 'x'.repeat(100) })]);
    await until(() => usual.records.length === 50 * (round + 1));
    if (round === 2) rmSync(join(segments, readdirSync(segments).sort()[0]));
  }
  expect(messages.join()).toContain('is missing; its records are lost');
});
