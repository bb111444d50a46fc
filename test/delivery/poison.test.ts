// Sinks that refuse a whole batch for one bad record, and sinks that refuse everything.
import { describe, expect, test } from 'vitest';
import { sleep } from '../../src/support/wait.js';
import { scratch, until } from '../support/index.js';
import { openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const REFUSED = { kind: 'refused', reason: 'HTTP 400' } as const;
/** With this, a single pause makes a test time out. */
const NO_PAUSES = { ...SINK, retry: { min: '10m', max: '10m' } };
const queueOf = (sinks: object, queue = {}) => ({ queues: { q: { bindings: ['#'], sinks, ...queue } } });
const ascending = (numbers: unknown[]) => (numbers as number[]).toSorted((a, b) => a - b);

const share = (bad: number) => (n: number) => {
  const mixed = Math.imul(n ^ (n >>> 3) ^ 0x5bd1e995, 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32 < bad;
};

function halvingCost(numbers: number[], isBad: (n: number) => boolean): number {
  if (numbers.length === 1 || !numbers.some(isBad)) return 1;
  const half = numbers.length >> 1;
  return 1 + halvingCost(numbers.slice(0, half), isBad) + halvingCost(numbers.slice(half), isBad);
}

async function open(isBad: (n: number) => boolean, options: object = NO_PAUSES, limits = {}) {
  const sink = testSink(
    (records) => (records.some(({ n }) => isBad(n as number)) ? REFUSED : undefined),
    limits,
  );
  const run = await openPipeline(scratch(), queueOf({ a: options }), { 'q/a': sink });
  return { ...run, sink, status: () => run.sink('q/a') };
}

describe.each([1, 4])('bad records, at concurrency %i', (concurrency) => {
  test.each([
    ['0.1%', share(0.001), 0],
    ['1%', share(0.01), 0],
    ['50%', share(0.5), 0],
    ['99%', share(0.99), 1],
    ['a run at the start', (n: number) => n < 3000, 0],
    ['a run in the middle', (n: number) => n >= 1000 && n < 4000, 0],
    ['a run at the end', (n: number) => n >= 3000, 4],
  ])('%s: all is settled without a pause, for about what halving costs', async (_, isBad, duplicates) => {
    const numbers = range(0, 5000);
    const good = numbers.filter((n) => !isBad(n));
    const { send, sink, status, messages } = await open(isBad, NO_PAUSES, { concurrency });
    await send(numbers);
    await until(() => expect(status()).toMatchObject({ backlog: 0, delivered: good.length }), 10_000);
    expect(ascending([...new Set(sink.numbers())])).toEqual(good);
    expect(sink.records.length - good.length).toBeLessThanOrEqual(duplicates);
    expect(sink.calls).toBeLessThan(1.2 * halvingCost(numbers, isBad) + 20);
    expect(messages.join()).not.toContain('failing');

    const before = sink.calls;
    sink.answer = () => undefined;
    await send(range(0, 5000));
    await until(() => status().backlog === 0);
    expect(sink.calls - before).toBeLessThan(25);
  });
});

test('good records are found behind more bad ones than memory holds', async () => {
  const { send, status, sink } = await open((n) => n < 1200);
  await send(range(0, 1220), 'k', { pad: 'x'.repeat(15_000) });
  await until(() => expect(status()).toMatchObject({ backlog: 0, dead: 1200, delivered: 20 }));
  expect(ascending(sink.numbers())).toEqual(range(1200, 1220));
});

test('in a trickle no record waits for a pause, and a bad one costs two requests', async () => {
  const isBad = (n: number) => n < 99 && share(0.7)(n);
  const { send, sink, status, messages } = await open(isBad);
  for (const n of range(0, 100)) await send([n]);
  const bad = range(0, 100).filter(isBad).length;
  await until(() => expect(status()).toMatchObject({ state: 'ok', dead: bad, backlog: 0 }), 10_000);
  expect([sink.calls, sink.records.length]).toEqual([100 + bad, 100 - bad]);
  expect(messages.join()).not.toContain('every record');
});

describe('a sink that refuses everything', () => {
  test.each([
    ['from the start', 0, 450],
    ['from midway', 5, 70],
  ])('%s is soon left alone, and nothing is dead', async (_, goodCalls, maxCalls) => {
    const { send, sink, status } = await open(() => sink.calls > goodCalls, NO_PAUSES, { records: 100 });
    await send(range(0, 5000));
    await until(() => expect(status().lastError).toContain('refuses every record'));
    await send([5000]);
    expect(sink.calls).toBeLessThan(maxCalls);
    expect(status()).toMatchObject({ dead: 0, backlog: 5001 - 100 * goodCalls });
  });

  test('from the last record on keeps that record', async () => {
    const { send, sink, status } = await open(() => sink.calls > 9, SINK, { records: 1 });
    await send(range(0, 10));
    await until(() => sink.calls > 20);
    expect(status()).toMatchObject({ state: 'failing', dead: 0, backlog: 1 });
  });

  describe.each([1, 4])('for a while, at concurrency %i', (concurrency) => {
    test.each([1, 7, 100, 1100])('of %i requests adds no dead letter to the true ones', async (length) => {
      const isBad = share(0.1);
      const { send, sink, pipeline, dead } = await open(isBad, SINK, { concurrency });
      sink.answer = async (records) => {
        const { calls } = sink;
        if (calls > 190 && calls < 220) await sleep(calls % 3);
        const broken = calls >= 200 && calls < 200 + length;
        return broken || records.some(({ n }) => isBad(n as number)) ? REFUSED : undefined;
      };
      await send(range(0, 3000));
      await pipeline.drain({});
      expect(ascending((await dead()).map(({ line }) => JSON.parse(line).n))).toEqual(
        range(0, 3000).filter(isBad),
      );
    });
  });

  test.each(['shared', 'failover'])('in a %s queue leaves the records to the other', async (delivery) => {
    const [a, b] = [testSink(() => REFUSED), testSink()];
    const config = queueOf({ a: NO_PAUSES, b: NO_PAUSES }, { delivery });
    const { send, pipeline } = await openPipeline(scratch(), config, { 'q/a': a, 'q/b': b });
    await send(range(0, 5000));
    await pipeline.drain({});
    expect(ascending(b.numbers())).toEqual(range(0, 5000));
    expect(a.calls).toBeLessThan(450);
  });
});
