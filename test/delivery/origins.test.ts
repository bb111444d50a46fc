// A record that is stored again keeps its id and its time.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Batch, Outcome } from '../../src/sink.js';
import { scratch, until } from '../support/index.js';
import { DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const config = (spool?: object) => ({
  spool,
  queues: {
    q: { bindings: ['app.#'], sinks: { a: { ...SINK, includeId: true } } },
    other: { bindings: ['other.#'], sinks: { b: { ...SINK, includeId: true } } },
  },
});

/** Notes each record as it is offered, whatever becomes of it. */
function witness(answer: (call: number) => Outcome | undefined) {
  const seen: { n: unknown; id: string; logId: unknown; at: number }[] = [];
  const sink = testSink((records, batch: Batch) => {
    for (const [index, { n, logId }] of records.entries())
      seen.push({ n, logId, id: batch.recordId(index), at: batch.acceptedAt(index) });
    return answer(sink.calls);
  });
  return Object.assign(sink, { seen });
}

test('through being postponed', async () => {
  const a = witness((call) => (call < 3 ? { kind: 'postponed', reason: 'later' } : undefined));
  const { send } = await openPipeline(scratch(), config(), { 'q/a': a, 'other/b': testSink() });
  await send(range(0, 5));
  await until(() => a.records.length === 5);
  expect(a.seen.slice(10)).toEqual(a.seen.slice(0, 5));
  expect(a.records.map(({ logId }) => logId)).toEqual(a.seen.slice(0, 5).map(({ id }) => id));
});

test('a dead letter that is put back keeps its id, and counts as accepted now', async () => {
  const a = witness((call) => (call === 1 ? { kind: 'rejected', reason: 'no' } : undefined));
  const run = await openPipeline(scratch(), config(), { 'q/a': a, 'other/b': testSink() });
  await run.send(range(0, 5));
  await until(() => run.sink('q/a').dead === 5 && Date.now() > a.seen[0].at);
  await run.pipeline.backlogs.replayDead();
  await until(() => a.records.length === 5);
  expect(a.seen.slice(5).map(({ id }) => id)).toEqual(a.seen.slice(0, 5).map(({ id }) => id));
  expect(a.seen[5].at).toBeGreaterThan(a.seen[0].at);
});

test('through a move, a compaction and a restart, beside new records', async () => {
  const dir = scratch();
  const a = witness(() => DOWN);
  const small = config({ maxSize: '64KiB' });
  const first = await openPipeline(dir, small, { 'q/a': a, 'other/b': testSink(() => DOWN) });
  await first.send([-1], 'other.info.common');
  await first.send(range(0, 5));
  await until(() => a.seen.length >= 5 && Date.now() > a.seen[0].at);
  await first.pipeline.backlogs.move('q/a', 'other/b');
  await first.send([5], 'other.info.common');
  a.answer = () => undefined;
  const isCompacted = () => readdirSync(join(dir, 'spool/segments')).some((name) => name.includes('-'));
  await until(async () => {
    await first.source.ready();
    await first.send(range(0, 600), 'app.info.common', { pad: 'x'.repeat(100) });
    return isCompacted();
  });
  await first.close();

  const b = witness(() => undefined);
  await openPipeline(dir, small, { 'q/a': testSink(), 'other/b': b });
  await until(() => b.records.length === 7);
  expect(b.seen.slice(1, 6)).toEqual(a.seen.slice(0, 5));
  expect(new Set(b.seen.map(({ logId }) => logId)).size).toBe(7);
});
