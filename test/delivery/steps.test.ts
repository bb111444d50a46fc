// A queue's steps, in a real pipeline.
import { expect, test } from 'vitest';
import type { Bulk } from '../../src/sink.js';
import { scratch, until } from '../support/index.js';
import { openPipeline, range, SINK, testSink } from '../support/pipeline.js';

const queue = (options: object) => ({ bindings: ['#'], sinks: { out: SINK }, ...options });
const TOO_DEEP = { a: JSON.parse(`${'['.repeat(300)}${']'.repeat(300)}`) };
const REMOVING = { queues: { q: queue({ steps: [{ remove: '**.pw' }] }) } };

test("they shape what its own sinks get, by the record's key, and under both kinds of redact", async () => {
  const sinks = { 'shaped/out': testSink(), 'plain/out': testSink() };
  const steps = [
    { rename: { a: 'password', b: 'card', token: 'kept' } },
    { set: { page: '{system}' }, when: { level: { gte: 'error' } } },
  ];
  const queues = { shaped: queue({ steps, redact: ['card', 'token'] }), plain: queue({}) };
  const { send } = await openPipeline(scratch(), { redact: ['password'], queues }, sinks);
  await send([1], 'core.error.x', { a: 1, b: 2, token: 3 });
  await send([2]);
  await until(() => Object.values(sinks).every(({ records }) => records.length === 2));
  const hidden = { password: '[Redacted]', card: '[Redacted]', kept: '[Redacted]' };
  expect(sinks['shaped/out'].records).toEqual([{ n: 1, ...hidden, page: 'core' }, { n: 2 }]);
  expect(sinks['plain/out'].records).toEqual([{ n: 1, a: 1, b: 2, token: 3 }, { n: 2 }]);
});

test("a queue's mask hides secrets from its own sinks only", async () => {
  const sinks = { 'masked/out': testSink(), 'plain/out': testSink() };
  const queues = { masked: queue({ steps: [{ mask: ['email', { pattern: 'sk_.*' }] }] }), plain: queue({}) };
  const { send } = await openPipeline(scratch(), { queues }, sinks);
  const fields = { msg: 'to ann@example.com now', keys: ['sk_1'] };
  await send([1], undefined, fields);
  await until(() => Object.values(sinks).every(({ records }) => records.length === 1));
  expect(sinks['masked/out'].records).toEqual([{ n: 1, msg: 'to [Redacted] now', keys: ['[Redacted]'] }]);
  expect(sinks['plain/out'].records).toEqual([{ n: 1, ...fields }]);
});

test('a replayed dead letter goes through them once, and a module there cannot drop', async () => {
  const dir = scratch({ 'step.cjs': 'module.exports = (r) => (r.n === 2 ? null : { n: r.n * 10 })' });
  const out = testSink(() => ({ kind: 'rejected', reason: 'no' }));
  const config = { queues: { q: queue({ steps: [{ module: './step.cjs' }] }) } };
  const { send, sink, pipeline, messages } = await openPipeline(dir, config, { 'q/out': out });
  await send([1, 2]);
  await until(() => sink('q/out').dead === 2);
  out.answer = () => undefined;
  await pipeline.backlogs.replayDead();
  await until(() => expect(out.numbers()).toEqual([10, 2]));
  expect(sink('q/out').failedSteps).toBe(2);
  expect(messages.filter((each) => each.includes("a queue's step cannot drop"))).toHaveLength(1);
});

test('a record on which remove fails becomes a dead letter, and the others arrive in order', async () => {
  const out = testSink();
  const { send, sink, dead, pipeline } = await openPipeline(scratch(), REMOVING, { 'q/out': out });
  pipeline.setPaused('q/out', true);
  await Promise.all(range(0, 7).map((n) => send([n], undefined, n % 3 === 0 ? TOO_DEEP : { pw: 1 })));
  pipeline.setPaused('q/out', false);
  await until(() => expect(sink('q/out')).toMatchObject({ state: 'ok', delivered: 4, dead: 3, backlog: 0 }));
  expect(out.records).toEqual([{ n: 1 }, { n: 2 }, { n: 4 }, { n: 5 }]);
  expect((await dead()).map(({ line, reason }) => [JSON.parse(line).n, reason])).toEqual(
    [0, 3, 6].map((n) => [n, 'steps[0] (remove) failed: a record is nested over 200 deep']),
  );
});

test('so it does for a sink that takes bulks, which gets no empty one', async () => {
  const bulks: string[] = [];
  async function deliver(bulk: Bulk) {
    let lines = '';
    for await (const { bytes } of bulk.read()) lines += bytes;
    bulks.push(lines);
  }
  const out = Object.assign(testSink(), { bulk: { bytes: 1e6, deliver } });
  const { send, sink, pipeline } = await openPipeline(scratch(), REMOVING, { 'q/out': out });
  await send([0], undefined, TOO_DEEP);
  await until(() => sink('q/out').dead === 1);
  pipeline.setPaused('q/out', true);
  await Promise.all([send([1], undefined, TOO_DEEP), send([2], undefined, { pw: 1 })]);
  pipeline.setPaused('q/out', false);
  await until(() => expect(sink('q/out')).toMatchObject({ state: 'ok', delivered: 1, dead: 2, backlog: 0 }));
  expect(bulks).toEqual(['{"n":2}\n']);
});
