// A sink that keeps a checkpoint gets each record once and in order, also while bad records are searched for.
import { expect, test } from 'vitest';
import { scratch, until } from '../support/index.js';
import { openPipeline, range, SINK, testSink } from '../support/pipeline.js';

async function open(isBad: (n: number) => boolean, dir = scratch()) {
  const sink = testSink((records, batch) =>
    records.some(({ n }) => isBad(n as number))
      ? { kind: 'refused', reason: 'bad' }
      : { kind: 'delivered', checkpoint: batch.sequence(batch.count - 1) },
  );
  const config = { queues: { q: { bindings: ['#'], sinks: { a: SINK } } } };
  const run = await openPipeline(dir, config, { 'q/a': sink });
  const dead = async () => (await run.dead()).map(({ line }) => JSON.parse(line).n);
  return { ...run, sink, dead, status: () => run.sink('q/a') };
}

test.each([
  ['scattered', (n: number) => n % 97 === 50],
  ['at the start', (n: number) => n < 100],
  ['in the middle', (n: number) => n >= 100 && n < 300],
])('bad records %s become dead letters, and no record comes after a later one', async (_, isBad) => {
  const { send, sink, pipeline, dead } = await open(isBad);
  const { answer } = sink;
  const late: unknown[] = [];
  sink.answer = (records, ...rest) => {
    late.push(...records.filter(({ n }) => Number(n) <= Number(sink.numbers().at(-1) ?? -1)));
    return answer(records, ...rest);
  };
  await send(range(0, 600));
  await pipeline.drain({});
  expect(late).toEqual([]);
  expect(sink.numbers()).toEqual(range(0, 600).filter((n) => !isBad(n)));
  expect(await dead()).toEqual(range(0, 600).filter(isBad));
});

test('a run of bad records at the end waits for a new record, and none is sent twice', async () => {
  const { send, sink, pipeline, dead, status } = await open((n) => n >= 100 && n < 200);
  await send(range(0, 200));
  await until(() => status().state === 'failing');
  await send([200]);
  await pipeline.drain({});
  expect(sink.numbers()).toEqual([...range(0, 100), 200]);
  expect(await dead()).toEqual(range(100, 200));
});

test('a stop in the middle of halving repeats nothing that was delivered', async () => {
  const dir = scratch();
  const first = await open((n) => n >= 70, dir);
  await first.send(range(0, 100));
  await until(() => first.status().state === 'failing');
  await first.close();
  const second = await open(() => false, dir);
  await second.pipeline.drain({});
  expect([first.sink.numbers(), second.sink.numbers()]).toEqual([range(0, 70), range(70, 100)]);
});

test('a set-up that is broken for a while makes no dead letter', async () => {
  let broken = false;
  const { send, sink, pipeline, dead, status } = await open(() => broken);
  await send([0]);
  await until(() => status().delivered === 1);
  broken = true;
  await send(range(1, 50));
  await until(() => status().state === 'failing');
  broken = false;
  await send([50]);
  await pipeline.drain({});
  expect(sink.numbers()).toEqual(range(0, 51));
  expect(await dead()).toEqual([]);
});

test('records that are synced one by one share their batches', async () => {
  const { send, sink } = await open(() => false);
  const began = performance.now();
  for (const n of range(0, 300)) await send([n]);
  await until(() => sink.records.length === 300);
  expect(sink.numbers()).toEqual(range(0, 300));
  expect(sink.calls).toBeLessThanOrEqual(10 + (performance.now() - began) / 40);
});
