import { describe, expect, test } from 'vitest';
import { scratch, until } from '../support/index.js';
import { DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const oneQueue = (queue: object = {}, sinks: object = { a: SINK }) => ({
  queues: { q: { bindings: ['#'], sinks, ...queue } },
});
const REFUSED = { kind: 'refused', reason: 'HTTP 400' } as const;
const refusing = (bad: (n: number) => boolean) =>
  testSink((records) => (records.some(({ n }) => bad(n as number)) ? REFUSED : undefined));

describe('one sink', () => {
  test('gets batches within its limits, in order', async () => {
    const sizes: number[] = [];
    const sink = testSink((records) => void sizes.push(records.length), { records: 40 });
    const { send, pipeline } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, 100));
    expect(await pipeline.drain({})).toBe(true);
    expect(sink.numbers()).toEqual(range(0, 100));
    expect(sizes).toEqual([40, 40, 20]);
  });

  test('a batch waits to fill, but not through a drain', async () => {
    const sink = testSink(undefined, { records: 10, waitMs: 600_000 });
    const { send, pipeline } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    for (const n of range(0, 13)) await send([n]);
    await until(() => sink.records.length === 10);
    await pipeline.drain({});
    expect([sink.calls, sink.numbers()]).toEqual([2, range(0, 13)]);
  });

  test('a retry repeats the batch under the same id, and a throw is a retry', async () => {
    const ids: string[] = [];
    const sink = testSink((_, batch) => {
      if (ids.push(batch.id) === 1) throw new Error('no route to http://user:secret@host/');
      return ids.length < 3 ? DOWN : undefined;
    });
    const {
      send,
      pipeline,
      messages,
      sink: status,
    } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, 5));
    await pipeline.drain({});
    expect(ids).toEqual([ids[0], ids[0], ids[0]]);
    expect(status('q/a')).toMatchObject({ state: 'ok', delivered: 5, retried: 10, lastError: null });
    expect(messages.join()).toMatch(/q\/a is failing: no route to http:\/\/\*\*\*@host.*delivering again/);
  });

  test('a dead sink delays no other, and resumes where it stood after a restart', async () => {
    const dir = scratch();
    const config = oneQueue({}, { a: SINK, b: SINK });
    const [a, b] = [testSink(), testSink((records) => (records[0].n === 0 ? undefined : DOWN))];
    const first = await openPipeline(dir, config, { 'q/a': a, 'q/b': b });
    await first.send([0]);
    await first.send(range(1, 50));
    await until(() => a.records.length === 50 && first.sink('q/b').state === 'failing');
    await first.close();

    b.answer = () => undefined;
    await (await openPipeline(dir, config, { 'q/a': a, 'q/b': b })).pipeline.drain({});
    expect([a.numbers(), b.numbers()]).toEqual([range(0, 50), range(0, 50)]);
  });

  test('a stop during a hung delivery moves no cursor', async () => {
    const dir = scratch();
    const sink = testSink(
      (_records, _batch, signal) => new Promise((_, reject) => signal.addEventListener('abort', reject)),
    );
    const first = await openPipeline(dir, oneQueue(), { 'q/a': sink });
    await first.send([1]);
    await until(() => sink.calls === 1);
    await first.close();
    sink.answer = () => undefined;
    await (await openPipeline(dir, oneQueue(), { 'q/a': sink })).pipeline.drain({});
    expect(sink.numbers()).toEqual([1]);
  });

  test('with concurrency, the cursor waits for the slowest batch', async () => {
    const dir = scratch();
    const sink = testSink(
      ([{ n }], _, signal) =>
        n === 0 ? new Promise((done) => signal.addEventListener('abort', () => done(DOWN))) : undefined,
      { records: 1, concurrency: 4 },
    );
    const first = await openPipeline(dir, oneQueue(), { 'q/a': sink });
    await first.send(range(0, 4));
    await until(() => sink.records.length === 3);
    await first.close();
    sink.answer = () => undefined;
    await (await openPipeline(dir, oneQueue(), { 'q/a': sink })).pipeline.drain({});
    expect(sink.numbers().slice(3)).toEqual(range(0, 4));
  });

  test('a paused sink keeps its backlog', async () => {
    const sink = testSink();
    const { send, pipeline, sink: status } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    pipeline.setPaused('q/a', true);
    await send([1]);
    expect(status('q/a')).toMatchObject({ state: 'paused', backlog: 1, delivered: 0 });
    pipeline.setPaused('q/a', false);
    await until(() => sink.records.length === 1);
  });

  test('includeKey and includeId add or replace their fields, after redaction', async () => {
    const lines: string[] = [];
    const sink = testSink((_, batch) => void lines.push(batch.bytes.toString()));
    const config = oneQueue({ redact: ['pin'] }, { a: { ...SINK, includeKey: true, includeId: true } });
    const { source, pipeline } = await openPipeline(scratch(), config, { 'q/a': sink });
    for (const text of ['{ } \n{"pin":1,"big":9007199254740993,"é":{}}\n', '{"logKey":"old","n":1}\n']) {
      await source.accept({ bytes: Buffer.from(text) }, { key: 'é."' });
      await pipeline.drain({});
    }
    expect(lines.join('').replace(/[\da-f]{12}-\d+/g, 'ID')).toBe(
      '{ "logKey":"é.\\"","logId":"ID"} \n{"pin":"[Redacted]","big":9007199254740993,"é":{},"logKey":"é.\\"","logId":"ID"}\n{"logKey":"é.\\"","n":1,"logId":"ID"}\n',
    );
    expect(new Set(sink.records.map((record) => record.logId)).size).toBe(3);
  });

  test("trustId keeps a record's logId, if that is fit to be an id", async () => {
    const ids: string[] = [];
    const sink = testSink((_, batch) => void ids.push(batch.recordId(0), batch.recordId(1)));
    const config = oneQueue({}, { a: { ...SINK, includeId: true, trustId: true } });
    const { source, pipeline } = await openPipeline(scratch(), config, { 'q/a': sink });
    await source.accept({ bytes: Buffer.from('{"logId":"old-7"}\n{"logId":"a\\"b"}\n') });
    await pipeline.drain({});
    expect(ids).toEqual(['old-7', expect.stringMatching(/^[\da-f]{12}-\d+$/)]);
    expect(sink.records.map((record) => record.logId)).toEqual(ids);
  });
});

describe('records that a sink will not take', () => {
  test.each([[[0]], [[37]], [[99]], [[3, 4, 5, 6, 7, 8, 50, 98, 99]]])('bisecting finds %j', async (bad) => {
    const sink = refusing((n) => bad.includes(n));
    const { send, pipeline, dead } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, 100));
    expect(await pipeline.drain({})).toBe(true);
    expect(sink.numbers().sort((a, b) => Number(a) - Number(b))).toEqual(
      range(0, 100).filter((n) => !bad.includes(n)),
    );
    expect(await dead()).toMatchObject(
      bad.map((n) => ({ sink: 'q/a', line: `{"n":${n}}`, reason: 'HTTP 400' })),
    );
  });

  test('a long run of bad records does not hold the good ones back for ever', async () => {
    const sink = refusing((n) => n < 1500);
    sink.limits = { records: 100 };
    const { send, pipeline, sink: status } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, 1510));
    await pipeline.drain({});
    expect(status('q/a')).toMatchObject({ delivered: 10, dead: 1500, backlog: 0 });
  });

  test.each([1, 3, 500])('a sink that refuses all of %i records loses none', async (count) => {
    const sink = refusing(() => true);
    const { send, pipeline, sink: status } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, count));
    await until(() => sink.calls > 60);
    expect(status('q/a')).toMatchObject({ state: 'failing', dead: 0, backlog: count });
    sink.answer = () => undefined;
    await pipeline.drain({});
    expect(sink.numbers()).toEqual(range(0, count));
  });

  test('a lone refused record is held until a later one gets through', async () => {
    const sink = refusing((n) => n === 1);
    const config = oneQueue({}, { a: { ...SINK, retry: { min: '10m', max: '10m' } } });
    const { send, pipeline, sink: status } = await openPipeline(scratch(), config, { 'q/a': sink });
    await send([0]);
    await pipeline.drain({});
    await send([1]);
    await until(() => status('q/a').state === 'failing');
    await send([2]);
    await pipeline.drain({});
    expect(status('q/a')).toMatchObject({ state: 'ok', delivered: 2, dead: 1 });
  });

  test('a refused record is not forgotten when all behind it expire meanwhile', async () => {
    const sink = testSink(
      async (_, batch) => {
        await undefined;
        // The expiry must be noticed together with the answer, so no timer may run before it.
        while (Date.now() <= batch.acceptedAt(0) + 300);
        return REFUSED;
      },
      { records: 1 },
    );
    const { send, sink: status } = await openPipeline(scratch(), oneQueue({ ttl: '300ms' }), { 'q/a': sink });
    await send([0, 1]);
    await until(() => status('q/a').backlog === 0, 5000);
  });

  test('too-large halves the batch, and only a lone record dies of it', async () => {
    const sink = testSink((_, batch) =>
      batch.bytes.length > 200 ? { kind: 'too-large', reason: 'HTTP 413' } : undefined,
    );
    const { send, pipeline, dead } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await Promise.all([send(range(0, 50)), send([50], 'k', { pad: 'x'.repeat(300) }), send(range(51, 99))]);
    await pipeline.drain({});
    expect(sink.numbers()).toEqual(range(0, 99).filter((n) => n !== 50));
    expect(await dead()).toMatchObject([{ key: 'k', reason: 'HTTP 413' }]);
  });

  test('outcomes for each record are followed one by one, and dead letters are redacted', async () => {
    const outcomes = [{ kind: 'delivered' }, DOWN, { kind: 'rejected', reason: 'mapping' }] as never;
    const sink = testSink((records) => (records.length === 3 ? { kind: 'each', outcomes } : undefined));
    const { send, pipeline, dead } = await openPipeline(scratch(), oneQueue({ redact: ['pin'] }), {
      'q/a': sink,
    });
    await send([0, 1, 2], 'k', { pin: 1234 });
    await pipeline.drain({});
    expect(sink.numbers()).toEqual([0, 1]);
    expect(await dead()).toMatchObject([{ reason: 'mapping', line: '{"n":2,"pin":"[Redacted]"}' }]);
  });

  test('postponed records wait while others pass, and arrive later', async () => {
    const sink = testSink((records) => ({
      kind: 'each',
      outcomes: records.map(({ n }) =>
        Number(n) % 2 ? { kind: 'postponed', reason: 'no queue' } : { kind: 'delivered' },
      ),
    }));
    const { send, pipeline, sink: status } = await openPipeline(scratch(), oneQueue(), { 'q/a': sink });
    await send(range(0, 6));
    await send(range(6, 8));
    await until(() => sink.calls > 4 && status('q/a').postponed === 4);
    expect(sink.numbers()).toEqual([0, 2, 4, 6]);
    sink.answer = () => undefined;
    expect(await pipeline.drain({})).toBe(true);
    expect(status('q/a')).toMatchObject({ delivered: 8, backlog: 0 });
  });
});

describe('several sinks on one cursor', () => {
  const two = (delivery: string) => oneQueue({ delivery }, { a: SINK, b: SINK });
  const together = (...sinks: ReturnType<typeof testSink>[]) =>
    sinks.flatMap((sink) => sink.numbers()).sort((a, b) => Number(a) - Number(b));

  test('shared sinks take turns', async () => {
    const [a, b] = [testSink(), testSink()];
    const { send, pipeline } = await openPipeline(scratch(), two('shared'), { 'q/a': a, 'q/b': b });
    for (const n of range(0, 6)) await send([n]);
    await send(range(6, 106));
    await pipeline.drain({});
    expect([a.records.length, b.records.length]).toEqual([53, 53]);
    expect(together(a, b)).toEqual(range(0, 106));
  });

  test('a fast shared sink takes more, and what a failed one held', async () => {
    let fail = () => {};
    const [a, b] = [testSink(() => new Promise((done) => (fail = () => done(DOWN)))), testSink()];
    const { send, pipeline } = await openPipeline(scratch(), two('shared'), { 'q/a': a, 'q/b': b });
    await send(range(0, 100));
    await until(() => b.records.length === 75);
    a.answer = () => DOWN;
    fail();
    await pipeline.drain({});
    expect(together(b)).toEqual(range(0, 100));
  });

  test('failover uses the first healthy sink, and goes back', async () => {
    const [a, b] = [testSink(), testSink()];
    const {
      send,
      pipeline,
      sink: status,
    } = await openPipeline(scratch(), two('failover'), { 'q/a': a, 'q/b': b });
    await send([0]);
    await pipeline.drain({});
    a.answer = () => DOWN;
    await send([1]);
    await pipeline.drain({});
    expect([a.numbers(), b.numbers(), status('q/a').state]).toEqual([[0], [1], 'failing']);
    a.answer = () => undefined;
    await until(async () => {
      await send([2]);
      return status('q/a').state === 'ok';
    });
    await pipeline.drain({});
    await send([3]);
    await pipeline.drain({});
    expect(a.numbers().at(-1)).toBe(3);
  });
});

describe('limits on a backlog', () => {
  // Each of these records takes 10 bytes.
  const numbers = range(100, 200);

  test.each([
    ['drop-oldest', range(170, 200)],
    ['drop-newest', range(100, 130)],
  ])('%s keeps what fits, counts the rest, and spares the other sink', async (overflow, kept) => {
    const [a, b] = [testSink(() => DOWN), testSink()];
    const config = oneQueue({}, { a: { ...SINK, maxSize: 305, overflow }, b: SINK });
    const { send, pipeline, sink: status } = await openPipeline(scratch(), config, { 'q/a': a, 'q/b': b });
    await Promise.all([send(numbers.slice(0, 20)), send(numbers.slice(20, 60))]);
    await send(numbers.slice(60));
    await until(() => status('q/a').backlog === 30);
    a.answer = () => undefined;
    await pipeline.drain({});
    expect([a.numbers(), b.numbers()]).toEqual([kept, numbers]);
    expect(status('q/a')).toMatchObject({ delivered: 30, dropped: 70, droppedBy: { overflow: 70 } });
  });

  test('drop-newest does not fill up with records that are not yet synced', async () => {
    const sink = testSink();
    const config = oneQueue({ maxSize: 3000, overflow: 'drop-newest' });
    const { send, source, pipeline } = await openPipeline(scratch(), config, { 'q/a': sink });
    for (let round = 0; round < 20; round++) {
      await source.ready();
      void send(numbers);
    }
    await pipeline.drain({});
    expect(sink.records).toHaveLength(2000);
  });

  test('block holds input back until the sink has caught up', async () => {
    const sink = testSink(() => DOWN);
    const { send, source, pipeline } = await openPipeline(scratch(), oneQueue({ maxSize: 305 }), {
      'q/a': sink,
    });
    await send(numbers);
    expect(pipeline.status().spool).toMatchObject({
      full: true,
      fullReason: 'the backlog of q/a has reached its maxSize',
    });
    sink.answer = () => undefined;
    await source.ready();
    await pipeline.drain({});
    expect(sink.numbers()).toEqual(numbers);
  });

  test('ttl drops what has waited too long, even while the sink rests', async () => {
    const config = oneQueue({ ttl: '50ms' }, { a: { ...SINK, retry: { min: '10m', max: '10m' } } });
    const {
      send,
      sink: status,
      messages,
    } = await openPipeline(scratch(), config, { 'q/a': testSink(() => DOWN) });
    await send(numbers);
    await until(() => status('q/a').backlog === 0);
    expect(status('q/a').droppedBy).toEqual({ ttl: 100 });
    expect(messages.filter((message) => message.includes('past its ttl'))).toHaveLength(1);
  });

  test('what sampling leaves out is counted, across a restart', async () => {
    const dir = scratch();
    const sink = testSink();
    const first = await openPipeline(dir, oneQueue({ sample: 0.5 }), { 'q/a': sink });
    await first.send(range(0, 1000));
    await first.pipeline.drain({});
    await first.close();
    const { delivered, droppedBy } = (
      await openPipeline(dir, oneQueue({ sample: 0.5 }), { 'q/a': sink })
    ).sink('q/a');
    expect(droppedBy).toEqual({ sample: 1000 - delivered });
    expect(delivered).toBe(sink.records.length);
  });
});

test("a dead letter's reason is redacted, since a collector's answer may quote the record", async () => {
  const reason = 'HTTP 400: cannot index {"n":1,"token":"s3cret"}\nnear token=s3cret';
  const config = { ...oneQueue(), redact: ['token'] };
  const { send, pipeline, dead } = await openPipeline(scratch(), config, {
    'q/a': testSink(() => ({ kind: 'rejected', reason })),
  });
  await send([1]);
  await pipeline.drain({});
  const [letter] = await dead();
  expect(letter.reason).toContain('HTTP 400: cannot index {"n":1,"token":"[Redacted]"}');
  expect(letter.reason).not.toContain('s3cret');
});
