import { describe, expect, test } from 'vitest';
import { SpoolClient } from '../../src/host/owner/client.js';
import { startServer } from '../support/collector.js';
import { ndjson, recordingReporter, scratch, until } from '../support/index.js';
import { configIn, DOWN, openPipeline, range, SINK, testSink } from '../support/pipeline.js';

describe("a change of a queue's delivery", () => {
  const config = (delivery: string, sinks: object = { a: SINK, b: SINK }) => ({
    queues: { q: { bindings: ['#'], delivery, sinks } },
  });

  test("gives a dead sink's backlog to the spare that joins it", async () => {
    const dir = scratch();
    const sinks = { 'q/a': testSink(() => DOWN), 'q/b': testSink() };
    const { send, pipeline, messages } = await openPipeline(dir, config('each', { a: SINK }), sinks);
    await send(range(0, 100));
    await pipeline.reload(configIn(dir, config('failover')), {});
    expect(await pipeline.drain({})).toBe(true);
    expect(sinks['q/b'].numbers()).toEqual(range(0, 100));
    expect(Object.keys(pipeline.status().sinks)).toEqual(['q/a', 'q/b']);
    expect(messages.join()).not.toContain('has left the config');
  });

  test('keeps the counts, and strands no record that was not yet synced', async () => {
    const dir = scratch();
    const a = testSink();
    const { send, pipeline } = await openPipeline(dir, config('each', { a: SINK }), { 'q/a': a });
    for (const [n, delivery] of ['shared', 'each', 'failover'].entries()) {
      void send([n]);
      await pipeline.reload(configIn(dir, config(delivery, { a: SINK })), {});
      await pipeline.drain({});
      expect(pipeline.status().sinks).toEqual({ 'q/a': expect.objectContaining({ delivered: n + 1 }) });
    }
    expect(a.numbers()).toEqual([0, 1, 2]);
  });

  test.each([
    ['each', 'shared', 200],
    ['shared', 'each', 100],
  ])(
    "from %s to %s shows the backlog as its sinks' before any run has moved it",
    async (from, to, backlog) => {
      const dir = scratch();
      const down = testSink(() => DOWN);
      const { send, close } = await openPipeline(dir, config(from), { 'q/a': down, 'q/b': down });
      await send(range(0, 100));
      await close();
      const { sinks } = await new SpoolClient(configIn(dir, config(to)), recordingReporter().report).status();
      const owed = expect.objectContaining({ state: 'stopped', backlog });
      expect(sinks).toEqual({ 'q/a': owed, 'q/b': owed });
    },
  );

  test('gives a shared backlog to every sink, also across a restart', async () => {
    const dir = scratch();
    const first = await openPipeline(dir, config('shared'), {
      'q/a': testSink(() => DOWN),
      'q/b': testSink(() => DOWN),
    });
    await first.send(range(0, 100));
    await first.close();
    const [a, b] = [testSink(), testSink()];
    const { pipeline } = await openPipeline(dir, config('each'), { 'q/a': a, 'q/b': b });
    expect(await pipeline.drain({})).toBe(true);
    expect([a.numbers(), b.numbers()]).toEqual([range(0, 100), range(0, 100)]);
  });
});

test('a reload that fails routes no record by its bindings, and reads nothing for its sources', async () => {
  const dir = scratch({ 'new.log': ndjson([{ n: -1, system: 'new' }]) });
  const sinks = { 'old/a': testSink(), 'new/a': testSink() };
  const queue = (name: string) => ({ [name]: { bindings: [`${name}.#`], sinks: { a: SINK } } });
  const { send, pipeline } = await openPipeline(dir, { queues: queue('old') }, sinks);
  const file = { type: 'file', paths: ['new.log'] };
  const taken = { type: 'tcp', listen: new URL(await startServer(() => {})).host };
  const reload = (sources: object) => {
    const config = configIn(dir, { sources, queues: queue('new') });
    return pipeline.reload(config, config.sources);
  };

  let failure: Error | undefined;
  reload({ file, taken }).catch((error) => (failure = error));
  let sent = 0;
  while (!failure) await send([sent++], 'old.info');
  expect(failure.message).toContain('source "taken" cannot start');
  await pipeline.drain({});
  expect(sinks['old/a'].numbers()).toEqual(range(0, sent));

  await reload({ file });
  await until(() => expect(sinks['new/a'].numbers()).toEqual([-1]));
});
