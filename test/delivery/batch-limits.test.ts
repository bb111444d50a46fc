// The size of batches: what a sink asks for, and what a slow one can take.
import { expect, test } from 'vitest';
import { MiB } from '../../src/support/units.js';
import { scratch, until } from '../support/index.js';
import { DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const queue = { bindings: ['#'], sinks: { a: SINK } };

test.each([
  [{ bytes: 12 * MiB }, [125, 125, 50]],
  [{ records: 140 }, [140, 140, 20]],
  [{ records: 7, bytes: 12 * MiB }, [...new Array(42).fill(7), 6]],
])('a backlog comes in batches of %j, beside 49 other queues', async (limits, expected) => {
  const dir = scratch();
  const others = range(0, 49).map((n) => [`idle${n}`, { ...queue, bindings: ['idle'] }] as const);
  const config = { queues: { q: queue, ...Object.fromEntries(others) } };
  const idle = Object.fromEntries(others.map(([name]) => [`${name}/a`, testSink()]));
  const first = await openPipeline(dir, config, { ...idle, 'q/a': testSink(() => DOWN) });
  for (let n = 0; n < 300; n += 10) await first.send(range(n, n + 10), 'k', { pad: 'x'.repeat(100_000) });
  await first.close();

  const sizes: number[] = [];
  const sink = testSink((records) => void sizes.push(records.length), limits);
  const opensLate = new Promise((resolve) => setTimeout(resolve, 100, sink));
  await (await openPipeline(dir, config, { ...idle, 'q/a': opensLate as never })).pipeline.drain({});
  expect([sizes, sink.numbers()]).toEqual([expected, range(0, 300)]);
});

test('shared sinks wait for full batches too', async () => {
  const [a, b] = [0, 1].map(() => testSink(undefined, { records: 10, waitMs: 600_000 }));
  const config = { queues: { q: { ...queue, delivery: 'shared', sinks: { a: SINK, b: SINK } } } };
  const { send } = await openPipeline(scratch(), config, { 'q/a': a, 'q/b': b });
  for (let n = 0; n < 20; n += 5) await send(range(n, n + 5));
  await until(() => expect([a.numbers(), b.numbers()]).toEqual([range(0, 10), range(10, 20)]), 5000);
});

test.each([
  [{ bytes: '64MiB' }, `limit "bytes" is '64MiB'; expected a number of bytes up to 256 MiB`],
  [{ bytes: 257 * MiB }, 'up to 256 MiB'],
  [{ records: 0 }, 'limit "records" is 0'],
  [{ waitMs: -1 }, 'limit "waitMs" is -1'],
  [{ concurrency: Infinity }, 'from 1 to 1,024'],
  [{ size: 10 }, 'unknown batch limit "size"'],
])('the limits %j are an error', async (limits, message) => {
  const sinks = { 'q/a': testSink(undefined, limits as never) };
  const { sink: status } = await openPipeline(scratch(), { queues: { q: queue } }, sinks);
  await until(() => expect(status('q/a').lastError).toContain(message), 5000);
});

test('batches shrink while they time out, and grow back; an id stands for one set of records', async () => {
  let fits = 100;
  const sent: [id: string, records: string][] = [];
  const sink = testSink((records, batch) => {
    sent.push([batch.id, batch.bytes.toString()]);
    if (records.length > fits)
      throw new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    return undefined;
  });
  const { send, pipeline } = await openPipeline(scratch(), { queues: { q: queue } }, { 'q/a': sink });
  await send(range(10_000, 20_000));
  await pipeline.drain({});
  expect(sink.numbers()).toEqual(range(10_000, 20_000));
  expect(sent[1]).toEqual(sent[0]);
  expect(new Set(sent.map(([id]) => id)).size).toBe(new Set(sent.map(([, records]) => records)).size);
  expect(sink.calls).toBeLessThan(150);

  fits = Infinity;
  await send(range(20_000, 60_000));
  await pipeline.drain({});
  const before = sink.calls;
  await send(range(10_000, 20_000));
  await pipeline.drain({});
  expect(sink.calls - before).toBe(1);
});

test('two selections from a batch have different ids, though their ends and counts agree', async () => {
  const dir = scratch();
  const ids: string[] = [];
  for (const taken of [1, 2]) {
    const outcomes = range(0, 4).map((n) => (n === taken ? { kind: 'delivered' } : DOWN)) as never;
    const sink = testSink((_, { count, id }) => {
      if (count === 4) return { kind: 'each', outcomes };
      ids[taken - 1] = id;
      return DOWN;
    });
    const { send, close } = await openPipeline(dir, { queues: { q: queue } }, { 'q/a': sink });
    if (taken === 1) await send(range(0, 4));
    await until(() => ids.length === taken);
    await close();
  }
  expect(ids[0]).not.toBe(ids[1]);
});
