// A failure does not outlast what it explains.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Pipeline } from '../../src/pipeline/pipeline.js';
import { recordingReporter, scratch, until } from '../support/index.js';
import { configIn, DOWN, openPipeline, SINK, testSink } from '../support/pipeline.js';

const queueOf = (queue: object) => ({ queues: { q: { bindings: ['#'], sinks: { a: SINK }, ...queue } } });

function fakeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

test.each([
  { delivery: 'failover', sinks: { a: SINK, b: SINK } },
  { delivery: 'shared', sinks: { a: SINK, b: SINK } },
  { ttl: '200ms' },
])('a sink that nothing waits for stops showing as failing: %j', async (queue) => {
  fakeClock();
  const sinks = { 'q/a': testSink(() => DOWN), 'q/b': testSink() };
  const { send, sink: status } = await openPipeline(scratch(), queueOf(queue), sinks);
  await send([1]);
  await until(() => expect(status('q/a')).toMatchObject({ state: 'failing', backlog: 0 }));
  await vi.advanceTimersByTimeAsync(3100);
  expect(status('q/a')).toMatchObject({ state: 'ok', lastError: null });
});

test('a sink that cannot be opened is failing until it can be, with nothing waiting', async () => {
  fakeClock();
  const sink = testSink(undefined, { records: 0 });
  const { sink: status } = await openPipeline(scratch(), queueOf({}), { 'q/a': sink });
  await vi.advanceTimersByTimeAsync(10_000);
  expect(status('q/a').state).toBe('failing');
  sink.limits = {};
  await vi.advanceTimersByTimeAsync(3100);
  expect(status('q/a')).toMatchObject({ state: 'ok', lastError: null });
});

test("the last run's error goes with its backlog", async () => {
  const dir = scratch();
  const first = await openPipeline(dir, queueOf({}), { 'q/a': testSink(() => DOWN) });
  await first.send([1]);
  await until(() => first.sink('q/a').state === 'failing');
  await first.close();
  const { report } = recordingReporter();
  const stored = await Pipeline.open(configIn(dir, queueOf({})), { report, deliver: false });
  onTestFinished(() => stored.close());
  expect(stored.status().sinks['q/a'].lastError).toBe('down');
  await stored.backlogs.purge('q/a');
  expect(stored.status().sinks['q/a'].lastError).toBeNull();
});
