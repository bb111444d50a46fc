import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Pipeline, QueuedMessage } from '../../src/index.js';
import { deferred } from '../../src/support/wait.js';
import { appFolder, upTo, withDestination } from '../support/apps.js';
import { startDaemon, until } from '../support/index.js';
import { openIn } from './open-in.js';
import { ownerStatus } from './owner-status.js';

const SINK = 'audit/db';
const config = (queue = '', sinks = '') => `
spool: { dir: spool }
queues:
  audit: { bindings: ["#"], ${queue} sinks: { db: { type: consumer, retry: { min: 5ms, max: 20ms } }, ${sinks} } }
`;
const folder = (yaml = config()) => appFolder({ 'topiclog.yaml': yaml });
const sorted = (numbers: Iterable<number>) => [...numbers].sort((a, b) => a - b);
const publish = (pipeline: Pipeline, numbers: number[]) =>
  Promise.all(numbers.map((n) => pipeline.publish('a.b', { n })));

const statusIn = async (app: { cwd: string }) => (await ownerStatus(app)).sinks[SINK];
const reaches = (app: { cwd: string }, expected: object) =>
  until(async () => expect(await statusIn(app)).toMatchObject(expected));

/** A consumer that notes each record's `n` once `work` is done with it. */
function consume(pipeline: Pipeline, work: (n: number) => unknown = () => {}, prefetch?: number) {
  const calls: number[] = [];
  const handled: number[] = [];
  const handler = async ({ record: { n } }: QueuedMessage<{ n: number }>) => {
    calls.push(n);
    await work(n);
    handled.push(n);
  };
  return { calls, handled, consumer: pipeline.consume(SINK, handler, { prefetch }) };
}

const failsIf = (fails: (n: number) => boolean) => (n: number) => {
  if (fails(n)) throw new Error(`cannot\u2028store ${n}`);
};

describe.each(['this process', 'a daemon', 'a logging app'])('when %s owns the spool', (owner) => {
  test('records wait for a consumer, and reach it once, in order and as they were sent', async () => {
    const app = folder();
    if (owner === 'a daemon') await startDaemon({ cwd: app.cwd });
    if (owner === 'a logging app') {
      app.start(`${withDestination()} log.info('first'); process.stdin.resume();`);
      await reaches(app, { backlog: 1 });
    }
    const pipeline = await openIn(app);
    if (owner !== 'a logging app') await pipeline.publish('app.info.common', 'first');
    const lines = upTo(3000).map((n) => `{"time":1,"n":${n}, "big":12345678901234567890,"s":"é\u2028😀"}`);
    await Promise.all(lines.map((line, n) => pipeline.publish(`k.${n % 3}`, line)));
    await reaches(app, { state: 'waiting', consumers: 0, backlog: 3001, lastError: null });

    const messages: QueuedMessage[] = [];
    pipeline.consume(SINK, (message) => messages.push(message));
    await reaches(app, { state: 'ok', consumers: 1, backlog: 0, delivered: 3001 });
    expect(messages[0]).toMatchObject({ key: 'app.info.common', record: { msg: 'first' } });
    expect(messages.slice(1).map(({ key, line }) => key + line)).toEqual(
      lines.map((line, n) => `k.${n % 3}${line}`),
    );
    expect(new Set(messages.map(({ id }) => id)).size).toBe(3001);
  });
});

test('status says that records wait for a consumer', async () => {
  const app = folder();
  await publish(await openIn(app), [1]);
  const { stdout } = await app.cli('status');
  expect(stdout).toMatch(/audit\/db +waiting +0 +1 /);
  expect(stdout).toContain('audit/db: no consumer is connected, so its records wait');
});

test('the handler has as many records as the prefetch, and a slow one takes up only its own place', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  const gates = upTo(40).map(() => deferred());
  const { calls, handled } = consume(pipeline, (n) => gates[n].promise, 7);
  for (const n of upTo(40)) await publish(pipeline, [n]);
  await reaches(app, { backlog: 40 });
  expect(calls).toEqual(upTo(7));
  for (const gate of gates.slice(1)) gate.resolve();
  await until(() => handled.length === 39);
  gates[0].resolve();
  await reaches(app, { delivered: 40 });
});

test('consumers share the work, and what a closed one has not acknowledged goes to another', async () => {
  const app = folder();
  const pipeline = await openIn(app, { drain: '50ms' });
  const stuck = consume(pipeline, (n) => (n % 2 === 0 ? new Promise(() => {}) : undefined), 10);
  const other = consume(pipeline);
  await reaches(app, { consumers: 2 });
  await publish(pipeline, upTo(500));
  await until(() => stuck.calls.length + other.handled.length === 500);
  expect(stuck.handled.length).toBeGreaterThan(0);
  await stuck.consumer.close();
  await reaches(app, { delivered: 500, consumers: 1, state: 'ok' });
  expect(sorted([...stuck.handled, ...other.handled])).toEqual(upTo(500));
});

test('close waits for the handler, which may still publish', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  const gate = deferred();
  const { calls } = consume(pipeline, () => gate.promise.then(() => publish(pipeline, [2])));
  await publish(pipeline, [1]);
  await until(() => calls.length === 1);
  const closing = pipeline.close();
  gate.resolve();
  await closing;
  expect((await app.status()).sinks[SINK]).toMatchObject({ delivered: 1, backlog: 1 });
});

test.each([1, 100])(
  'with prefetch %i, bad records become dead letters and others come once',
  async (prefetch) => {
    const app = folder();
    const pipeline = await openIn(app);
    const isBad = (n: number) => n % 50 === 3;
    await publish(pipeline, upTo(400));
    const { handled } = consume(pipeline, failsIf(isBad), prefetch);
    await reaches(app, { delivered: 392, dead: 8, backlog: 0, state: 'ok' });
    expect(sorted(new Set(handled))).toEqual(upTo(400).filter((n) => !isBad(n)));
    // One may be the test that tells the last bad records from an outage.
    expect(handled.length).toBeLessThanOrEqual(393);
    expect((await app.cli('dead', 'list')).stdout).toMatch(/store 353.*"n":353/s);
  },
);

test.each([
  [1, 0, 200],
  [100, 0, 2000],
  [100, 777, 2000],
  [100, 6, 10],
  [4, 18, 20],
])(
  'with prefetch %i, an outage after %i of %i records makes no dead letter',
  async (prefetch, after, count) => {
    const app = folder();
    const pipeline = await openIn(app);
    await publish(pipeline, upTo(count));
    let [taken, refused, mended] = [0, 0, false];
    // One record is bad as well, so that successes and refusals alternate just before the outage.
    const work = failsIf((n) => n === 2 || (!mended && taken++ >= after && ++refused > 0));
    const consumers = upTo(2).map(() => consume(pipeline, work, prefetch));
    await reaches(app, { state: 'failing' });
    const before = refused;
    await until(() => refused > before + 40);
    mended = true;
    await reaches(app, { delivered: count - 1, dead: 1, backlog: 0 });
    expect(new Set(consumers.flatMap(({ handled }) => handled)).size).toBe(count - 1);
  },
);

test('a handler that skips what it has seen makes no dead letter of a backlog in an outage', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  await publish(pipeline, upTo(1000));
  const seen = new Set<number>();
  let refused = 0;
  const fails = failsIf(() => seen.size === 300 && ++refused < 250);
  consume(pipeline, (n) => seen.has(n) || (fails(n) ?? seen.add(n)));
  await reaches(app, { backlog: 0 });
  expect(await statusIn(app)).toMatchObject({ delivered: 1000, dead: 0 });
});

test.each([
  ['that it does not want', 0],
  ['that it does not want', 100],
  ['that it has seen', 195],
])('a handler that skips records %s makes no dead letter in an outage after %i', async (skips, after) => {
  const app = folder();
  const pipeline = await openIn(app);
  await publish(pipeline, upTo(200));
  const stored = new Set<number>();
  const isWanted = (n: number) => skips === 'that it has seen' || n % 3 === 0;
  let [refused, isDown] = [0, true];
  consume(pipeline, async (n) => {
    if (stored.has(n) || !isWanted(n)) return;
    await new Promise(setImmediate);
    if (isDown && n >= after && ++refused) throw new Error(after > 0 ? 'down' : 'connect ECONNREFUSED');
    stored.add(n);
  });
  await until(async () => refused > 150 || (await statusIn(app)).dead > 0);
  isDown = false;
  await reaches(app, { backlog: 0 });
  expect(await statusIn(app)).toMatchObject({ delivered: 200, dead: 0 });
  expect(sorted(stored)).toEqual(upTo(200).filter(isWanted));
});

test('a handler that skips records still makes dead letters of bad ones', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  await publish(pipeline, upTo(600));
  const fails = failsIf((n) => n === 30 || n === 300);
  consume(pipeline, (n) => n % 3 === 0 && new Promise(setImmediate).then(() => fails(n)), 10);
  await reaches(app, { delivered: 598, dead: 2, backlog: 0 });
});

describe.each(['the consumer', 'another process'])(
  'when %s owns the spool, a consumer that dies',
  (owner) => {
    async function setUp(count: number) {
      const app = folder();
      const pipeline = await openIn(app);
      await publish(pipeline, upTo(count));
      if (owner === 'the consumer') await pipeline.close();
      /** Runs a worker until it dies or no record is left, and gives whether it died. */
      const work = async (dies: string) => {
        const worker = app.start(`import { open } from 'topiclog';
        const pipeline = await open();
        pipeline.consume('${SINK}', ({ record: { n } }) => {
          if (${dies}) process.kill(process.pid, 'SIGKILL');
        }, { prefetch: 10 });`);
        const hasDied = () => worker.child.signalCode !== null;
        await until(async () => hasDied() || (await statusIn(app)).backlog === 0);
        return hasDied();
      };
      return { app, work };
    }

    test('of one record makes a dead letter of it', async () => {
      const { app, work } = await setUp(100);
      let deaths = 0;
      while (await work('n === 87')) expect(++deaths).toBeLessThan(10);
      await reaches(app, { delivered: 99, dead: 1 });
      expect((await app.cli('dead', 'list')).stdout).toMatch(/consumer died while handling it.*"n":87/s);
    });

    test('of every record makes no dead letter', async () => {
      const { app, work } = await setUp(10);
      for (const _ of upTo(4)) expect(await work('true')).toBe(true);
      expect(await work('false')).toBe(false);
      await reaches(app, { delivered: 10, dead: 0 });
    });
  },
);

test('with trustId, a record that brings an id keeps it', async () => {
  const app = folder(config().replace('type: consumer', 'type: consumer, trustId: true'));
  const pipeline = await openIn(app);
  await Promise.all([{ logId: 'old-1' }, {}].map((record) => pipeline.publish('a.b', record)));
  const ids: string[] = [];
  pipeline.consume(SINK, ({ id }) => ids.push(id));
  await until(() => expect(ids).toEqual(['old-1', expect.stringMatching(/^\w+-\d+$/)]));
});

test('bad records at any share become dead letters with no later record to try', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  for (const _ of upTo(3))
    consume(
      pipeline,
      failsIf((n) => n % 2 === 1),
    );
  await reaches(app, { consumers: 3 });
  await publish(pipeline, upTo(300));
  await reaches(app, { delivered: 150, dead: 150, backlog: 0 });
});

test('a record on which the handler hangs becomes a dead letter after the timeout', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  await publish(pipeline, upTo(5));
  pipeline.consume(SINK, ({ record }) => record.n === 1 && new Promise(() => {}), {
    prefetch: 1,
    timeout: '50ms',
  });
  await reaches(app, { delivered: 4, dead: 1 });
  expect((await app.cli('dead', 'list')).stdout).toContain('did not finish within 50ms');
});

test('limits drop records that wait for a consumer', async () => {
  const app = folder(config('ttl: 50ms,'));
  await publish(await openIn(app), upTo(5));
  await reaches(app, { state: 'waiting', dropped: 5, backlog: 0 });
});

test('a consumer that refuses everything makes no dead letter of what another takes', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  const broken = consume(
    pipeline,
    failsIf(() => true),
  );
  const working = consume(pipeline, () => new Promise(setImmediate), 5);
  await reaches(app, { consumers: 2 });
  await publish(pipeline, upTo(1000));
  await reaches(app, { delivered: 1000, dead: 0 });
  expect(broken.calls.length).toBeGreaterThan(0);
  expect(sorted(working.handled)).toEqual(upTo(1000));
});

test('in a failover queue one consumer is active, and a spare sink serves while there is none', async () => {
  const app = folder(config('delivery: failover,', 'spare: { type: disk, path: out.log }'));
  const pipeline = await openIn(app);
  await publish(pipeline, [0]);
  await reaches(app, { backlog: 0 });
  const first = consume(pipeline);
  await reaches(app, { consumers: 1 });
  const second = consume(pipeline);
  await reaches(app, { consumers: 2 });
  for (const n of [1, 2]) await publish(pipeline, [n]);
  await reaches(app, { delivered: 2 });
  await first.consumer.close();
  await publish(pipeline, [3]);
  await reaches(app, { delivered: 3 });
  expect([app.records().map(({ n }) => n), first.handled, second.handled]).toEqual([[0], [1, 2], [3]]);
});

test('a consumer carries on through a reload, a replay, and a daemon that comes and is killed', async () => {
  const app = folder();
  const pipeline = await openIn(app);
  let isBad = (n: number) => n === 0;
  const { handled } = consume(
    pipeline,
    failsIf((n) => isBad(n)),
    1,
  );
  await publish(pipeline, [0, 1]);
  await reaches(app, { dead: 1 });
  isBad = () => false;
  await app.cli('dead', 'replay', SINK);
  await until(() => handled.includes(0));

  const daemon = await startDaemon({ cwd: app.cwd });
  await publish(pipeline, [2]);
  await until(() => handled.includes(2));
  writeFileSync(join(app.cwd, 'topiclog.yaml'), config('ttl: 1h,'));
  await until(() => daemon.output.stderr.includes('reloaded'));
  await publish(pipeline, [3]);
  await until(() => handled.includes(3));
  await daemon.stop('SIGKILL');
  await publish(pipeline, [4]);
  await until(() => handled.includes(4));
  expect(daemon.output.stderr).not.toContain('failing');
});

test('a wrong call is refused with its cause', async () => {
  const pipeline = await openIn(folder(config('', 'file: { type: disk, path: out.log }')));
  expect(() => pipeline.consume('audit/bd', () => {})).toThrow('did you mean "audit/db"?');
  expect(() => pipeline.consume('audit/file', () => {})).toThrow('has type disk');
  expect(() => pipeline.consume(SINK, undefined as never)).toThrow('and a function');
  expect(() => pipeline.consume(SINK, () => {}, { prefetch: 0 })).toThrow('from 1 to 65,535');
  expect(() => pipeline.consume(SINK, () => {}, { timeout: 5 as never })).toThrow('with its unit');
  await pipeline.close();
  expect(() => pipeline.consume(SINK, () => {})).toThrow('closed');
});

test('a consumer keeps its process alive, and says why when the owner has no such sink', async () => {
  const app = appFolder({ 'worker.yaml': config() });
  await startDaemon({ cwd: app.cwd });
  const worker = app.start(`import { open } from 'topiclog';
    const stop = new AbortController();
    (await open({ config: 'worker.yaml' })).consume('${SINK}', () => {}, { signal: stop.signal });
    process.once('SIGTERM', () => stop.abort());`);
  await until(() => expect(worker.output.stderr).toMatch(/audit\/db waits: .*no sink of type consumer/));
  expect(await worker.stop()).toMatchObject({ code: 0 });
});
