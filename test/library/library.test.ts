import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { describe, expect, test } from 'vitest';
import { ConfigError, open } from '../../src/index.js';
import { appFolder, TO_FILE, upTo, withDestination } from '../support/apps.js';
import { startDaemon, until } from '../support/index.js';
import { openIn } from './open-in.js';

const WITH_SOURCE = {
  'topiclog.yaml': `sources: { in: { type: file, paths: [in.log] }, piped: { type: stdin } }${TO_FILE}`,
  'in.log': '{"msg":"from the file"}\n',
};

describe.each(['this process', 'a daemon'])('when %s owns the spool', (owner) => {
  async function setUp() {
    const app = appFolder();
    if (owner === 'a daemon') await startDaemon({ cwd: app.cwd });
    return { app, pipeline: await openIn(app) };
  }

  test('concurrent callers keep their keys and order, and share syncs', async () => {
    const { app, pipeline } = await setUp();
    await Promise.all(upTo(5000).map((n) => pipeline.publish(`k.${n % 7}`, { n })));
    await until(() => app.records().length === 5000);
    expect(app.records()).toEqual(
      upTo(5000).map((n) => ({ time: expect.any(Number), n, logKey: `k.${n % 7}` })),
    );
    expect((await app.status()).spool.syncs.count).toBeLessThan(50);
  });

  test('a subscription is bound from the call, and ends with the pipeline', async () => {
    const { pipeline } = await setUp();
    const subscription = pipeline.subscribe(['*.error.*', 'core.#']);
    await Promise.all([pipeline.publish('a.info.b', { n: 1 }), pipeline.publish('a.error.b', { n: 2 })]);
    expect((await subscription.next()).value).toMatchObject({ key: 'a.error.b', record: { n: 2 } });
    const next = subscription.next();
    await pipeline.close();
    expect((await next).done).toBe(true);
  });

  test('a reader that is behind holds no one back, and is told what it skipped', async () => {
    const { pipeline } = await setUp();
    const subscription = pipeline.subscribe('#', { maxBytes: 1000 });
    await Promise.all(upTo(1000).map((n) => pipeline.publish('a', { n })));
    await until(() => subscription.skipped > 0);
    subscription.close();
    let seen = 0;
    for await (const { record } of subscription) expect(record.n).toBe(seen++);
    expect(seen + subscription.skipped).toBe(1000);
  });
});

test('publishing and subscribing go on, in order, as a daemon comes and goes', async () => {
  const app = appFolder();
  const pipeline = await openIn(app);
  const subscription = pipeline.subscribe('last');
  let published = 0;
  let stopped = false;
  const publishing = (async () => {
    while (!stopped) await pipeline.publish('a', { n: published++ });
  })();
  const daemon = await startDaemon({ cwd: app.cwd });
  const before = published;
  await until(() => published > before + 20);
  await daemon.stop('SIGKILL');
  await until(async () => (await app.status().catch(() => ({}))).owner?.pid === process.pid);
  stopped = true;
  await publishing;
  await pipeline.publish('last', { n: published++ });
  expect((await subscription.next()).value?.key).toBe('last');
  await pipeline.close();
  expect(app.records().map(({ n }) => n)).toEqual(upTo(published));
});

test.each(['a daemon', "the app's own logger"])(
  'a subscription sees a record logged at once, when %s owns the spool',
  async (owner) => {
    const app = appFolder();
    if (owner === 'a daemon') await startDaemon({ cwd: app.cwd });
    const { stdout } = await app.run(`${withDestination()}
    import { readFileSync } from 'node:fs';
    const pipeline = await (await import('topiclog')).open({ deliver: false });
    const delivered = (text) => { try { return readFileSync('out.log', 'utf8').includes(text); } catch {} };
    log.info('before');
    while (!delivered('before')) await new Promise((resolve) => setTimeout(resolve, 20));
    const errors = pipeline.subscribe('*.error.*');
    log.error('at once');
    // The event loop does not turn, and so no request is sent, until the record has passed.
    while (!delivered('at once')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    log.error('later');
    setInterval(() => log.error('later'), 100).unref();
    for await (const { record } of errors) { console.log(record.msg); break; }`);
    expect(stdout).toBe('at once\n');
    expect(readdirSync(join(app.cwd, 'spool/subscribers'))).toEqual([]);
  },
);

test('publish writes errors, bigints and circles as pino does, and adds a time', async () => {
  const app = appFolder();
  const pipeline = await openIn(app);
  const error = Object.assign(new RangeError('no stock', { cause: new Error('timeout') }), { code: 'E1' });
  const circle: Record<string, unknown> = { name: 'a' };
  circle.inner = { list: [circle.name], self: null };
  Object.assign(circle.inner as object, { self: circle.inner });
  const alike = [error, { err: error, n: 1 }, { err: error, msg: 'own' }, { big: 5n }, circle, {}];
  const logged: Record<string, unknown>[] = [];
  const options = { base: null, formatters: { level: () => ({ logKey: 'a' }) } };
  const log = pino(options, {
    write: (line) => logged.push({ ...JSON.parse(line), time: expect.any(Number) }),
  });
  for (const record of alike) log.info(record);
  const long = { big: 1n, list: upTo(200) };
  const others = [
    { failure: Object.freeze(error) },
    { ts: 5 },
    { toJSON: () => ({ time: 7 }) },
    long,
    '{"n":1}',
  ];
  await Promise.all([...alike, ...others].map((record) => pipeline.publish('a', record)));
  await pipeline.close();
  expect(app.records()).toEqual([
    ...logged,
    { time: expect.any(Number), failure: logged[0].err, logKey: 'a' },
    { ts: 5, logKey: 'a' },
    { time: 7, logKey: 'a' },
    { time: expect.any(Number), big: 1, list: upTo(200), logKey: 'a' },
    { n: 1, logKey: 'a' },
  ]);
});

test('a resolved publish survives a kill', async () => {
  const app = appFolder();
  await app.run(`import { open } from 'topiclog';
    await (await open()).publish('a', { n: 1 }); process.kill(process.pid, 'SIGKILL');`);
  await app.cli('run', '--once');
  expect(app.records()).toMatchObject([{ n: 1, logKey: 'a' }]);
});

test("the config's sources run unless sources is false", async () => {
  const app = appFolder(WITH_SOURCE);
  const without = await openIn(app, { sources: false });
  expect(Object.keys((await app.status()).sources)).not.toContain('in');
  await without.close();
  await openIn(app);
  await until(() => app.records().length === 1);
});

test('a logging app steps down for a pipeline that has sources to run', async () => {
  const app = appFolder(WITH_SOURCE);
  app.start(`${withDestination()} log.info('logged'); process.stdin.resume();`);
  await until(() => app.records().length === 1);
  await openIn(app);
  await until(() => app.records().at(-1).msg === 'from the file');
});

test('publish waits while the inbox is full, and fails at close', async () => {
  const app = appFolder({
    'topiclog.yaml': TO_FILE.replace('dir: spool', 'dir: spool, inboxMaxSize: 64KiB'),
  });
  const pipeline = await openIn(app, { deliver: false, drain: '100ms' });
  await pipeline.publish('a', 'x'.repeat(70_000));
  const waiting = expect(pipeline.publish('a', 'more')).rejects.toThrow('inboxMaxSize');
  await pipeline.close();
  await waiting;
});

test('bad input is refused with its cause', async () => {
  const app = appFolder();
  await expect(open({ config: { queues: {} } })).rejects.toThrow(ConfigError);
  const pipeline = await openIn(app);
  await expect(pipeline.publish('k'.repeat(256), {})).rejects.toThrow('at most 255 bytes');
  await expect(pipeline.publish('a', [1])).rejects.toThrow('an object or a string');
  expect(() => pipeline.subscribe(undefined as never)).toThrow('a pattern is a string');
  await pipeline[Symbol.asyncDispose]();
  await expect(pipeline.publish('a', {})).rejects.toThrow('closed');
});

test('importing starts nothing, and a closed pipeline keeps no process alive', async () => {
  const app = appFolder();
  const { code, stdout } = await app.run(
    `const { open } = require('topiclog'); require('topiclog/pino');
    console.log(process.getActiveResourcesInfo().length, require('node:fs').existsSync('spool'));
    open().then(async (pipeline) => { pipeline.subscribe('#'); await pipeline.publish('a', {}); await pipeline.close(); });`,
    { ending: 'cjs' },
  );
  expect({ code, stdout }).toEqual({ code: 0, stdout: '0 false\n' });
  expect(app.records()).toHaveLength(1);
});

test('a pipeline that is never closed delivers what is published after the app ran out of work', async () => {
  const app = appFolder();
  app.start(`import { open } from 'topiclog';
    const pipeline = await open();
    await pipeline.publish('a.b', 'first');
    process.once('beforeExit', () => setTimeout(() => pipeline.publish('a.b', 'late').then(() => process.stdin.resume())));`);
  await until(() => app.records().length === 2);
  expect(app.records().map(({ msg }) => msg)).toEqual(['first', 'late']);
});
