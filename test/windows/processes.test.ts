// The options through the command, apps and the library.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appFolder, withDestination } from '../support/apps.js';
import { ndjson, startDaemon, until } from '../support/index.js';
import { burst, valuesOf } from './support.js';

const ALERT = { count: 10, within: '1h', cooldown: '1h', by: ['system'] };
const FILE = { file: { type: 'disk', path: 'out.log' } };
const SCREEN = { screen: { type: 'console', format: 'json' } };

const folderWith = (queue: object, top: object = {}) =>
  appFolder({
    'in.log': '',
    'topiclog.yaml': JSON.stringify({
      spool: { dir: 'spool' },
      queues: { q: { bindings: ['*.error.*'], alert: ALERT, sinks: FILE, ...queue } },
      ...top,
    }),
  });
const parsed = (stdout: string) => stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
const logging = (count: number) =>
  `${withDestination({ system: 'shop' })} for (let n = 0; n < ${count}; n++) log.error('failed');`;

test('kills lose no count and no summary, a stop keeps it, and --once sends it once', async () => {
  const { cwd, cli, records, status } = folderWith(
    {},
    { sources: { in: { type: 'file', paths: ['in.log'] } } },
  );
  let written = 0;
  for (const [count, signal] of [
    [7, 'SIGKILL'],
    [8, 'SIGKILL'],
    [5, 'SIGTERM'],
  ] as const) {
    const daemon = await startDaemon({ cwd });
    appendFileSync(join(cwd, 'in.log'), ndjson(burst(count, Date.now())));
    written += count;
    // The samples of the alert and the summary are not counted as dropped.
    await until(
      async () => (await status()).sinks['q/file'].dropped === (written > 10 ? written - 2 : written),
    );
    await daemon.stop(signal);
  }
  expect(valuesOf(records(), 'count')).toEqual([10]);
  for (const _ of [1, 2]) expect((await cli('run', '--once')).code).toBe(0);
  expect(valuesOf(records(), 'count')).toEqual([10, 10]);
  expect((await cli('status')).stdout).toContain('q/file: dropped 18 (alert)');
  expect((await cli('route', 'a.error.b')).stdout).toContain('then alert at 10 within 1h, to q/file');
});

test('status shows what a queue with no sinks has dropped', async () => {
  const { cwd, cli } = folderWith({
    alert: undefined,
    throttle: { max: 2 },
    retain: { for: '1d' },
    sinks: {},
  });
  appendFileSync(join(cwd, 'in.log'), ndjson(burst(5, Date.now())));
  await cli('run', '--once', 'in.log');
  expect((await cli('status')).stdout).toContain('q: dropped 3 (throttle)');
});

test('apps count together for a file, each alone for its console, and an exit sends the summaries', async () => {
  const { run, records } = folderWith({ sinks: { ...FILE, ...SCREEN } });
  const printed = [];
  for (const count of [6, 13]) printed.push(valuesOf(parsed((await run(logging(count))).stdout), 'count'));
  expect(printed).toEqual([[], [10, 3]]);
  expect(records()).toMatchObject([
    { count: 10, system: 'shop' },
    { count: 9, summary: true },
  ]);
});

test("an app's console gets a summary when the cooldown ends, with no spool", async () => {
  const { start } = folderWith({ alert: { cooldown: '300ms' }, sinks: SCREEN });
  const app = start(`${withDestination()}
    const time = Date.now();
    for (const n of [1, 2, 3]) stream.write(JSON.stringify({ level: 50, time }) + '\\n');
    process.stdin.resume();`);
  await until(() => parsed(app.output.stdout).length === 2);
  app.child.stdin?.end();
  expect(valuesOf(parsed((await app.exited).stdout), 'count')).toEqual([1, 2]);
});

test('winston is throttled, and the library publishes and consumes an alert', async () => {
  const throttled = folderWith({
    alert: undefined,
    throttle: { max: 2, per: '1h' },
    sinks: { ...FILE, ...SCREEN },
  });
  const { stdout } = await throttled.run(`
    import winston from 'winston';
    import { TopiclogTransport } from 'topiclog/winston';
    const log = winston.createLogger({ transports: [new TopiclogTransport()] });
    for (const message of 'abcd') log.error(message);`);
  for (const records of [parsed(stdout), throttled.records()]) expect(records).toHaveLength(2);

  const consumed = await folderWith({ sinks: { bot: { type: 'consumer' } } }).run(`
    import { open } from 'topiclog';
    const pipeline = await open({ config: 'topiclog.yaml' });
    const alert = new Promise((resolve) => pipeline.consume('q/bot', resolve));
    for (let n = 0; n < 10; n++) await pipeline.publish('shop.error.db', { msg: 'down', time: 1e12 });
    const { key, record } = await alert;
    console.log(key, record.msg);
    await pipeline.close();`);
  expect(consumed.stdout).toBe('shop.error.db 10 records from shop: down\n');
});

test('capture counts at once, gives summaries when drained, and starts afresh when cleared', async () => {
  const { stdout } = await folderWith({}).run(`
    import pino from 'pino';
    import { capture } from 'topiclog/testing';
    const logs = capture();
    const log = pino(logs);
    const show = () => console.log(JSON.stringify(logs.records('q').map(({ record }) => record.count)));
    for (let n = 0; n < 12; n++) log.error('failed');
    show();
    await logs.drain();
    show();
    logs.clear();
    for (let n = 0; n < 10; n++) log.error('failed');
    show();`);
  expect(stdout).toBe('[10]\n[10,2]\n[10]\n');
});

test('a source whose clock lags gets one summary when its cooldown ends, and a backlog gets it soon', async () => {
  const { stdout } = await folderWith({ alert: { cooldown: '1m' } }).run(`
    import { capture } from 'topiclog/testing';
    let now = 1e12;
    Date.now = () => now;
    // Each step is the seconds on the clock, and those of a record's time if one comes.
    function show(...steps) {
      const logs = capture();
      for (const [clock, time] of steps) {
        now = 1e12 + clock * 1000;
        if (time !== undefined) logs.write(JSON.stringify({ level: 50, time: 1e12 + time * 1000 }) + '\\n');
      }
      console.log(JSON.stringify(logs.records('q').map(({ record }) => record.count)));
    }
    for (const lag of [3600, 3]) show(...[0, 10, 30, 59].map((at) => [at, at - lag]), [59]);
    for (const lag of [3600, 3]) show(...[0, 10, 30, 59].map((at) => [at, at - lag]), [65]);
    show([0, -3600], [0, -3590], [0, -3570], [6]);`);
  expect(stdout).toBe('[1]\n[1]\n[1,3]\n[1,3]\n[1,2]\n');
});
