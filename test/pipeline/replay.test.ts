// Replays in a pipeline whose sinks the test gives.
import { expect, test } from 'vitest';
import { waitingRoomOf } from '../../src/delivery/destinations.js';
import { BURST_MS } from '../../src/delivery/shedder.js';
import type { ReplayOrder } from '../../src/pipeline/replay/state.js';
import type { Outcome } from '../../src/sink.js';
import { scratch, until } from '../support/index.js';
import { configIn, DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

type Run = Awaited<ReturnType<typeof openPipeline>>;

const RETAIN = { for: '1h' };
const PAD = { pad: 'x'.repeat(80) };
const orderTo = (to: string, more?: Partial<ReplayOrder>): ReplayOrder => ({
  id: to,
  text: '',
  to,
  query: { patterns: ['#'] },
  ...more,
});
const twoQueues = (target: object = {}, source: object = {}, spool?: object) => ({
  spool,
  queues: {
    keep: { bindings: ['app.#'], retain: RETAIN, ...source },
    out: { bindings: ['live.#'], sinks: { a: SINK }, ...target },
  },
});

/** Follows it to its end, or to an obstacle. */
async function replay({ pipeline }: Run, order: ReplayOrder, { stops = false } = {}) {
  for await (const progress of (await pipeline.replays()).start(order))
    if (progress.stored.finished || (stops && progress.obstacle)) return progress;
  throw new Error('the replay has stopped');
}

async function fill(run: Run, from: number, to: number, key = 'app.info.common') {
  for (let n = from; n < to; n += 100) {
    await run.source.ready();
    await run.send(range(n, n + 100), key, PAD);
  }
}

test('one sink gets the records again, with their keys, ids and times, and steps that ran once', async () => {
  const seen: object[] = [];
  const a = testSink((records, batch) => {
    for (const [index, record] of records.entries())
      seen.push({ record, key: batch.key(index), id: batch.recordId(index), at: batch.acceptedAt(index) });
    return undefined;
  });
  const b = testSink();
  const steps = [{ rename: { b: 'c' } }, { rename: { a: 'b' } }];
  const queue = { bindings: ['#'], retain: RETAIN, steps, sinks: { a: SINK, b: SINK } };
  const run = await openPipeline(scratch(), { queues: { q: queue } }, { 'q/a': a, 'q/b': b });
  await run.send([1, 2], 'app.info.common', { a: 1 });
  await run.send([3], 'app.warn.common', { a: 1 });
  await until(() => a.records.length === 3);

  // The replayed records and a live one meet in one batch.
  await run.pipeline.setPaused('q/a', true);
  await replay(run, orderTo('q/a'));
  await run.send([4], 'app.info.common', { a: 1 });
  await run.pipeline.setPaused('q/a', false);
  await run.pipeline.drain({});
  expect(seen.slice(3, 6)).toEqual(seen.slice(0, 3));
  expect(a.records).toEqual([1, 2, 3, 1, 2, 3, 4].map((n) => ({ n, b: 1 })));
  expect(b.numbers()).toEqual([1, 2, 3, 4]);
  expect(run.pipeline.status().retained.q.records).toBe(4);
});

test("the source queue's edits apply, then the target's, and none of the target's filters", async () => {
  const a = testSink();
  const target = { steps: [{ rename: { b: 'c' } }], where: { n: 0 }, sample: 0.001, redact: ['pin'] };
  const source = { steps: [{ rename: { a: 'b' } }], redact: ['password'] };
  const run = await openPipeline(scratch(), twoQueues(target, source), { 'out/a': a });
  await run.send([1, 2, 3], 'app.info.common', { a: 1, password: 'p', pin: 7 });
  await replay(run, orderTo('out/a', { limit: 2 }));
  await run.pipeline.drain({});
  expect(a.records).toEqual([1, 2].map((n) => ({ n, c: 1, password: '[Redacted]', pin: '[Redacted]' })));
});

test.each([{ ttl: '30ms' }, { maxSize: '8KiB', overflow: 'drop-oldest' }])(
  'with %j a sink that is down loses live records, and no replayed one',
  async (limits) => {
    const a = testSink(() => DOWN);
    const run = await openPipeline(scratch(), twoQueues(limits), { 'out/a': a });
    await fill(run, 0, 200);
    await replay(run, orderTo('out/a'), { stops: true });
    await fill(run, 1000, 1200, 'live.info.common');
    await until(() => run.sink('out/a').dropped >= 100);
    a.answer = () => undefined;
    await run.pipeline.drain({});
    const replayed = (a.numbers() as number[]).filter((n) => n < 1000);
    expect(replayed.sort((x, y) => x - y)).toEqual(range(0, 200));
  },
);

test.each([{ ttl: '30ms' }, { maxSize: '8KiB', overflow: 'drop-oldest' }])(
  'with %j a working sink with a checkpoint gets replayed records under their first numbers after a restart',
  async (limits) => {
    const dir = scratch();
    const before = testSink((records) => (records[0].n === -1 ? { kind: 'delivered', checkpoint: 1 } : DOWN));
    const first = await openPipeline(dir, twoQueues(), { 'out/a': before });
    await first.send([-1], 'live.info.common');
    await until(() => before.records.length === 1);
    await fill(first, 0, 200);
    await replay(first, orderTo('out/a'));
    const [storedAt, { next }] = [Date.now(), first.pipeline.spool.ledger];
    await first.close();
    await until(() => Date.now() > storedAt + BURST_MS);

    const sequences: number[] = [];
    const after = testSink((_, batch) => void sequences.push(batch.sequence(batch.count - 1)));
    const second = await openPipeline(dir, twoQueues(limits), { 'out/a': after });
    await second.pipeline.drain({});
    expect(after.numbers()).toEqual(range(0, 200));
    expect(Math.max(...sequences)).toBeLessThan(next);
  },
);

test('a short run delivers what an earlier one postponed, however much that is', async () => {
  const dir = scratch();
  const config = twoQueues({ ttl: '30ms' });
  const first = await openPipeline(dir, config, { 'out/a': testSink(() => DOWN) });
  await first.send(range(0, 50_000));
  await replay(first, orderTo('out/a'));
  const { ledger } = first.pipeline.spool;
  await until(() => ledger.backlog(waitingRoomOf('out/a')).records >= 40_000);
  await first.close();

  const a = testSink();
  const second = await openPipeline(dir, twoQueues(), { 'out/a': a });
  expect(await second.pipeline.drain({ idleMs: 2500 })).toBe(true);
  expect((a.numbers() as number[]).sort((x, y) => x - y)).toEqual(range(0, 50_000));
});

test('replayed records that a paused sink has postponed lie still until it is resumed', async () => {
  const a = testSink();
  const run = await openPipeline(scratch(), twoQueues({ ttl: '30ms' }), { 'out/a': a });
  const { ledger } = run.pipeline.spool;
  await run.pipeline.setPaused('out/a', true);
  await fill(run, 0, 200);
  await replay(run, orderTo('out/a'));
  await until(() => ledger.cursor('out/a').records >= 200);
  // A live record's ttl is longer than the pause before they would come back.
  await run.send([1000], 'live.info.common');
  await until(() => run.sink('out/a').dropped === 1);
  expect(ledger.received('out/a').records).toBe(201);
  await run.pipeline.setPaused('out/a', false);
  await until(() => a.records.length === 200);
});

test('it passes through a spool that retained records have filled, and pushes none of them out', async () => {
  const a = testSink();
  const run = await openPipeline(scratch(), twoQueues({}, {}, { maxSize: '512KiB' }), { 'out/a': a });
  await fill(run, 0, 3400);
  const { retained, spool } = run.pipeline.status();
  expect([retained.keep.records, spool.bytes > 0.68 * spool.maxSize]).toEqual([3400, true]);
  const fullness = new Set<boolean>();
  a.answer = () => void fullness.add(run.pipeline.sources.full);
  const { stored } = await replay(run, orderTo('out/a'));
  await run.pipeline.drain({});
  expect([a.numbers(), stored.gaps, [...fullness]]).toEqual([range(0, 3400), [], [false]]);
  expect(run.pipeline.status().retained.keep.records).toBe(3400);
});

test('it covers what was retained when it began, through a restart and past the limits', async () => {
  const dir = scratch();
  const config = twoQueues({ maxSize: '16KiB' }, { retain: { size: '64KiB' } }, { maxSize: '1MiB' });
  const first = await openPipeline(dir, config, { 'out/a': testSink(() => DOWN) });
  await fill(first, 0, 500);
  const { obstacle } = await replay(first, orderTo('out/a'), { stops: true });
  expect(obstacle).toBe('out/a is failing');
  await fill(first, 500, 3000);
  await first.close();

  const a = testSink();
  const second = await openPipeline(dir, config, { 'out/a': a });
  expect(await second.pipeline.drain({})).toBe(true);
  expect(a.numbers()).toEqual(range(0, 500));
  await until(() => second.pipeline.status().retained.keep.bytes <= 64 * 1024);
});

test('it says so if live input has pushed out what it had yet to read', async () => {
  const dir = scratch();
  const config = twoQueues({}, {}, { maxSize: '256KiB' });
  const first = await openPipeline(dir, config, { 'out/a': testSink(() => DOWN) });
  await fill(first, 0, 1000);
  await replay(first, orderTo('out/a'), { stops: true });
  await fill(first, 1000, 5000);
  await first.close();
  const { stored } = await replay(await openPipeline(dir, config, { 'out/a': testSink() }), orderTo('out/a'));
  expect(stored.gaps).toEqual([expect.stringContaining('matches may be missing')]);
});

test('a redact that a reload adds hides the rest, and a rename takes none of it away', async () => {
  const dir = scratch();
  const a = testSink();
  const { queues } = twoQueues({ maxSize: '16KiB' });
  const run = await openPipeline(dir, { queues }, { 'out/a': a });
  await fill(run, 0, 200);
  await run.pipeline.setPaused('out/a', true);
  const { stored } = await replay(run, orderTo('out/a'), { stops: true });
  const keep = { ...queues.keep, redact: ['pad'] };
  await run.pipeline.reload(configIn(dir, { queues: { ...queues, keep } }), {});
  await run.pipeline.reload(configIn(dir, { queues: { history: keep, out: queues.out } }), {});
  await run.pipeline.setPaused('out/a', false);
  await run.pipeline.drain({});
  const expected = range(0, 200).map((n) => ({ n, pad: n < stored.records ? PAD.pad : '[Redacted]' }));
  expect(a.records).toEqual(expected);
});

test('a purge of the retained records also takes those that it has read ahead', async () => {
  const a = testSink();
  const run = await openPipeline(scratch(), twoQueues({ maxSize: '16KiB' }), { 'out/a': a });
  await fill(run, 0, 200);
  await run.pipeline.setPaused('out/a', true);
  const { stored: before } = await replay(run, orderTo('out/a'), { stops: true });
  await run.pipeline.backlogs.purge('retained:keep');
  await run.pipeline.setPaused('out/a', false);
  const { stored } = await replay(run, orderTo('out/a'));
  await run.pipeline.drain({});
  expect(a.numbers()).toEqual(range(0, before.records));
  expect(stored.gaps).toEqual([expect.stringContaining('queue keep let records go')]);
});

test('it says so if its queue has been renamed by the next start', async () => {
  const dir = scratch();
  const { queues } = twoQueues({ maxSize: '16KiB' });
  const first = await openPipeline(dir, { queues }, { 'out/a': testSink(() => DOWN) });
  await fill(first, 0, 200);
  await replay(first, orderTo('out/a'), { stops: true });
  await first.close();
  const renamed = { queues: { history: queues.keep, out: queues.out } };
  const { stored } = await replay(
    await openPipeline(dir, renamed, { 'out/a': testSink() }),
    orderTo('out/a'),
  );
  expect(stored.gaps).toContain('queue keep no longer retains, so matches may be missing');
});

test('it waits while the sink rejects it, and the dead letters keep their ids', async () => {
  const ids = new Set<string>();
  let outcome: Outcome | undefined = { kind: 'rejected', reason: 'too old' };
  const a = testSink((records, batch) => {
    for (const index of records.keys()) ids.add(batch.recordId(index));
    return outcome;
  });
  const run = await openPipeline(scratch(), twoQueues({}, {}, { maxSize: '512KiB' }), { 'out/a': a });
  await fill(run, 0, 1000);
  const { obstacle } = await replay(run, orderTo('out/a'), { stops: true });
  expect(obstacle).toContain('out/a rejects');
  await until(() => run.sink('out/a').backlog === 0);
  outcome = undefined;
  await run.pipeline.backlogs.replayDead();
  await run.pipeline.drain({});
  expect([a.records.length, ids.size]).toEqual([1000, 1000]);
});

test('a shared queue whose sinks wait for large batches gets each record once', async () => {
  const [a, b] = [0, 1].map(() => testSink(undefined, { waitMs: 600_000 }));
  const target = { delivery: 'shared', sinks: { a: SINK, b: SINK } };
  const run = await openPipeline(scratch(), twoQueues(target, {}, { maxSize: '512KiB' }), {
    'out/a': a,
    'out/b': b,
  });
  await fill(run, 0, 1000);
  await replay(run, orderTo('out/b'));
  await until(() => a.records.length + b.records.length === 1000);
  expect(new Set([...a.numbers(), ...b.numbers()]).size).toBe(1000);
});
