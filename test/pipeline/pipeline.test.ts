import { expect, test } from 'vitest';
import { SpoolClient } from '../../src/host/owner/client.js';
import { sleep } from '../../src/support/wait.js';
import { recordingReporter, scratch, until } from '../support/index.js';
import { configIn, DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const queue = (bindings: string[], sinks: object = { a: SINK }) => ({ bindings, sinks });

test('an unmatched record is counted and reported once, and its checkpoint is kept', async () => {
  const dir = scratch();
  const config = { queues: { q: queue(['core.#']) } };
  const first = await openPipeline(dir, config, { 'q/a': testSink() });
  await first.send([1], 'biz');
  await first.send([2], 'biz');
  expect(first.pipeline.status()).toMatchObject({ unrouted: 2, keys: { unrouted: [['biz', 2]] } });
  expect(first.messages).toEqual([expect.stringContaining('no queue takes the key "biz"')]);
  await first.close();
  expect((await openPipeline(dir, config, { 'q/a': testSink() })).source.checkpoints.get('last')).toBe(2);
});

test('on reload, new bindings apply to new records, a new sink starts empty, and a changed one keeps its backlog', async () => {
  const dir = scratch();
  const sinks = { 'q/a': testSink(() => DOWN), 'q/b': testSink() };
  const { send, pipeline } = await openPipeline(dir, { queues: { q: queue(['old']) } }, sinks);
  await Promise.all([send([1], 'old'), send([2], 'new')]);
  await pipeline.reload(
    configIn(dir, { queues: { q: queue(['new'], { a: { ...SINK, includeKey: true }, b: SINK }) } }),
    {},
  );
  sinks['q/a'].answer = () => undefined;
  await Promise.all([send([3], 'old'), send([4], 'new')]);
  await pipeline.drain({});
  expect(sinks['q/a'].records).toEqual([
    { n: 1, logKey: 'old' },
    { n: 4, logKey: 'new' },
  ]);
  expect(sinks['q/b'].numbers()).toEqual([4]);
});

test("a renamed sink's backlog is kept and shown until it is moved", async () => {
  const dir = scratch();
  const sinks = { 'q/a': testSink(() => DOWN), 'q/b': testSink() };
  const { send, pipeline, sink, messages } = await openPipeline(dir, { queues: { q: queue(['#']) } }, sinks);
  await send(range(0, 100));
  await pipeline.reload(configIn(dir, { queues: { q: queue(['#'], { b: SINK }) } }), {});
  expect(sink('q/a')).toMatchObject({ state: 'removed', backlog: 100 });
  await until(() =>
    expect(messages.at(-1)).toContain('q/a has left the config and is still owed 100 records'),
  );
  await expect(pipeline.backlogs.move('q/a', 'q/c')).rejects.toThrow('there is no sink "q/c" in the config');
  expect(await pipeline.backlogs.move('q/a', 'q/b')).toBe(100);
  await pipeline.drain({});
  expect([sinks['q/b'].numbers(), sink('q/a')]).toEqual([range(0, 100), undefined]);
});

test("a running sink's backlog can be purged, and the sink goes on", async () => {
  const a = testSink(() => DOWN);
  const { send, pipeline, sink } = await openPipeline(
    scratch(),
    { queues: { q: queue(['#']) } },
    { 'q/a': a },
  );
  await send(range(0, 10));
  expect(await pipeline.backlogs.purge('q/a')).toBe(10);
  a.answer = () => undefined;
  await send([10]);
  await pipeline.drain({});
  expect([a.numbers(), sink('q/a').droppedBy]).toEqual([[10], { purged: 10 }]);
});

test('a paused sink stays paused through a purge of its backlog', async () => {
  const config = { queues: { q: queue(['#']) } };
  const { send, pipeline, sink } = await openPipeline(scratch(), config, { 'q/a': testSink() });
  pipeline.setPaused('q/a', true);
  await send([1]);
  await pipeline.backlogs.purge('q/a');
  expect(sink('q/a')).toMatchObject({ state: 'paused', backlog: 0 });
});

test("a sink's last error is shown while nothing runs, until it delivers again", async () => {
  const dir = scratch();
  const config = { queues: { q: queue(['#']) } };
  const a = testSink(() => DOWN);
  const client = new SpoolClient(configIn(dir, config), recordingReporter().report);
  const first = await openPipeline(dir, config, { 'q/a': a });
  await first.send([1]);
  await until(() => a.calls > 0);
  await first.close();
  expect((await client.status()).sinks['q/a']).toMatchObject({ state: 'stopped', lastError: 'down' });

  const second = await openPipeline(dir, config, { 'q/a': testSink() });
  await second.pipeline.drain({});
  await second.close();
  expect((await client.status()).sinks['q/a']).toMatchObject({ delivered: 1, lastError: null });
});

test('a drain waits for a slow sink for as long as it makes progress', async () => {
  const a = testSink(() => sleep(25).then(() => undefined), { records: 1 });
  const { send, pipeline } = await openPipeline(scratch(), { queues: { q: queue(['#']) } }, { 'q/a': a });
  void send(range(0, 60));
  expect(await pipeline.drain({ idleMs: 1000 })).toBe(true);
});

test("a failover queue's name stands for its sinks' dead letters", async () => {
  const config = { queues: { q: { ...queue(['#'], { a: SINK, b: SINK }), delivery: 'failover' } } };
  const sinks = { 'q/a': testSink(() => ({ kind: 'rejected', reason: 'no' })), 'q/b': testSink() };
  const { send, pipeline, dead } = await openPipeline(scratch(), config, sinks);
  await send([1, 2]);
  await pipeline.drain({});
  expect([await pipeline.backlogs.purgeDead('q'), await dead()]).toEqual([2, []]);
});

test('dead letters outlast a restart, and are replayed or purged', async () => {
  const dir = scratch();
  const config = { queues: { q: queue(['#'], { a: SINK, b: SINK }) } };
  const reject = () => ({ kind: 'rejected', reason: 'no' }) as const;
  const sinks = { 'q/a': testSink(reject), 'q/b': testSink(reject) };
  const first = await openPipeline(dir, config, sinks);
  await first.send([1, 2]);
  await first.pipeline.drain({});
  await first.close();

  sinks['q/a'].answer = () => undefined;
  const { pipeline, dead, sink } = await openPipeline(dir, config, sinks);
  expect(await dead()).toHaveLength(4);
  expect(await pipeline.backlogs.purgeDead('q/b')).toBe(2);
  expect(await pipeline.backlogs.replayDead()).toBe(2);
  await pipeline.drain({});
  expect([sinks['q/a'].numbers(), await dead()]).toEqual([[1, 2], []]);
  expect(sink('q/a')).toMatchObject({ dead: 0, rejected: 2, delivered: 2 });
  await until(() => pipeline.status().spool.bytes === 0);
});

test("an oversized record's head becomes a dead letter, redacted", async () => {
  const { source, dead, pipeline } = await openPipeline(
    scratch(),
    { redact: ['pin'], queues: { q: queue(['#']) } },
    { 'q/a': testSink() },
  );
  await source.accept({
    bytes: Buffer.alloc(0),
    oversized: [{ head: Buffer.from('{"pin":"1234","msg":"lo'), reason: 'too long at byte 7' }],
  });
  expect(await dead()).toMatchObject([
    { sink: 'source:test', reason: 'too long at byte 7', line: expect.not.stringContaining('1234') },
  ]);
  await expect(pipeline.backlogs.replayDead('source:test')).rejects.toThrow('cannot be replayed');
});

test('a subscription is bounded, says what it skipped, and is no route', async () => {
  const { send, pipeline } = await openPipeline(
    scratch(),
    { queues: { q: queue(['other']) } },
    { 'q/a': testSink() },
  );
  const subscription = pipeline.subscribe(['*.error'], 20);
  await Promise.all([send([0], 'core.info'), send(range(1, 10), 'core.error')]);
  subscription.close();
  const seen = [];
  for await (const sightings of subscription) seen.push(sightings);
  expect(seen).toEqual([
    { records: [1, 2, 3].map((n) => ({ key: 'core.error', line: `{"n":${n}}` })), skipped: 6 },
  ]);
  expect(pipeline.status().unrouted).toBe(10);
});
