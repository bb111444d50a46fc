// Sinks that take their backlog in bulks, straight from the spool.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Bulk } from '../../src/sink.js';
import { scratch, until } from '../support/index.js';
import { openPipeline, range, recordsOf, SINK, testSink } from '../support/pipeline.js';

async function numbersIn(bulk: Bulk, last?: number) {
  const numbers: number[] = [];
  for await (const batch of bulk.read(last)) for (const { n } of recordsOf(batch)) numbers.push(n);
  return numbers;
}

/** Keeps what `take` gives for each bulk. */
async function start({
  bytes = 1e9,
  waitMs = 600_000,
  options = {},
  take = (bulk: Bulk) => numbersIn(bulk),
}) {
  const bulks: number[][] = [];
  const deliver = async (bulk: Bulk) => void bulks.push(await take(bulk));
  const sink = Object.assign(testSink(undefined, { waitMs }), { bulk: { bytes, deliver } });
  const queues = { q: { bindings: ['#'], sinks: { s: { ...SINK, ...options } } } };
  return { bulks, ...(await openPipeline(scratch(), { queues }, { 'q/s': sink })) };
}

test('full bulks go at once, however many reads they take, and the rest waits for a drain', async () => {
  const extra = { text: 'x'.repeat(979) }; // Each record then has 1,000 bytes.
  const { bulks, send, sink, pipeline } = await start({ bytes: 2_500_500 });
  await send(range(1000, 7000), undefined, extra);
  await until(() => sink('q/s').delivered === 5000);
  expect(sink('q/s')).toMatchObject({ backlog: 1000, backlogBytes: 1_000_000 });
  expect(await pipeline.drain({})).toBe(true);
  expect(bulks).toEqual([range(1000, 3500), range(3500, 6000), range(6000, 7000)]);
});

test('a record that is larger than a bulk goes alone', async () => {
  const { bulks, send } = await start({ bytes: 3 });
  await send([1, 2]);
  await until(() => bulks.length === 2);
  expect(bulks).toEqual([[1], [2]]);
});

test('only what the latest read gave is delivered', async () => {
  const take = async (bulk: Bulk) => (await numbersIn(bulk)) && numbersIn(bulk, bulk.first + 1);
  const { bulks, send, sink } = await start({ waitMs: 0, take });
  await send(range(0, 5));
  await until(() => sink('q/s').delivered === 5);
  expect(bulks).toEqual([[0, 1], [2, 3], [4]]);
});

test('after a failure the same bulk comes again, and need not be read again', async () => {
  const read = new Map<Bulk, number[]>();
  let isDown = true;
  async function take(bulk: Bulk) {
    read.set(bulk, read.get(bulk) ?? (await numbersIn(bulk)));
    if (isDown) throw new Error('down');
    return read.get(bulk) ?? [];
  }
  const { bulks, send, sink } = await start({ waitMs: 0, take });
  await send([1, 2]);
  await until(() => sink('q/s').lastError === 'down');
  await send([3]);
  expect(sink('q/s')).toMatchObject({ state: 'failing', backlog: 3, dead: 0 });
  isDown = false;
  await until(() => sink('q/s').delivered === 3);
  expect(bulks).toEqual([[1, 2], [3]]);
});

test('a ttl cuts the wait short, and drops nothing from a bulk in flight', async () => {
  async function take(bulk: Bulk) {
    const numbers = await numbersIn(bulk);
    await sleep(700);
    await send([2]);
    return numbers;
  }
  const { bulks, send, sink } = await start({ options: { ttl: '1s' }, take });
  await send([1]);
  await until(() => sink('q/s').delivered === 1);
  expect([bulks, sink('q/s').dropped]).toEqual([[[1]], 0]);
});

test('a drain waits for a long bulk for as long as it gets on', async () => {
  let getsOn = true;
  async function take(bulk: Bulk) {
    const numbers = await numbersIn(bulk);
    for (let step = 0; step < 40; step++) {
      await sleep(25);
      if (getsOn) bulk.progressed();
    }
    return numbers;
  }
  const { send, pipeline } = await start({ take });
  await send([1]);
  expect(await pipeline.drain({ idleMs: 500 })).toBe(true);
  getsOn = false;
  await send([2]);
  expect(await pipeline.drain({ idleMs: 100 })).toBe(false);
});
