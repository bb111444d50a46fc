import { Console } from 'node:console';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { ConfigError, capture } from 'topiclog/testing';
import { TopiclogTransport } from 'topiclog/winston';
import { expect, onTestFinished, test, vi } from 'vitest';
import winston from 'winston';
import { appFolder } from '../support/apps.js';
import { scratch } from '../support/index.js';

const CONFIG = `
spool: { dir: spool }
redact: [password]
steps:
  - drop: { path: /health }
queues:
  keep:
    bindings: ["*.error.*", "*.audit.*"]
    redact: [card]
    sinks: { file: { type: disk, path: keep.log, includeKey: true } }
  slow:
    bindings: ["#"]
    where: { ms: { gt: 100 } }
    sinks: { file: { type: disk, path: slow.log, includeKey: true } }
`;
const config = () => join(scratch({ 'topiclog.yaml': CONFIG }), 'topiclog.yaml');

test('each queue holds what its sinks get from destination()', async () => {
  const app = appFolder({ 'topiclog.yaml': CONFIG });
  const LOGGING = `
    import pino from 'pino';
    const log = pino({ name: 'shop', base: {}, timestamp: false, customLevels: { audit: 35 } }, stream);
    log.error({ card: '4242', password: 'p', ms: 500, service: 'stripe' }, 'failed');
    log.error({ path: '/health' }, 'dropped');
    log.child({ system: 'mail' }).audit('sent');
    log.info('unrouted');
    stream.write('{"level":"error",');
    stream.write('"ms":101}\\n');`;
  const captured = await app.run(`import { capture } from 'topiclog/testing';
    const stream = capture(); ${LOGGING}
    console.log(JSON.stringify(['keep', 'slow'].map((queue) => stream.records(queue))));`);
  await app.run(`import { destination } from 'topiclog/pino'; const stream = destination(); ${LOGGING}`);
  const delivered = ['keep.log', 'slow.log'].map((file) =>
    app.records(file).map(({ logKey, ...record }) => ({ key: logKey, record })),
  );
  expect(JSON.parse(captured.stdout)).toEqual(delivered);
  expect(delivered).toMatchObject([
    [
      { key: 'shop.error.common', record: { card: '[Redacted]', password: '[Redacted]' } },
      { key: 'mail.audit.common' },
      { key: 'app.error.common' },
    ],
    [{ record: { card: '4242', password: '[Redacted]' } }, { record: { ms: 101 } }],
  ]);
});

test("a queue's own steps shape its records as they do for its sinks, and no other queue's", async () => {
  const app = appFolder({
    'topiclog.yaml': `
spool: { dir: spool }
queues:
  shaped:
    bindings: ["#"]
    where: { n: { not: 1 } }
    steps:
      - remove: [card]
      - set: { env: prod }
      - module: ./double.mjs
    sinks: { file: { type: disk, path: shaped.log } }
  plain: { bindings: ["#"], sinks: { file: { type: disk, path: plain.log } } }`,
    'double.mjs': 'export default (record) => ({ ...record, n: record.n * 2 });',
  });
  const LOGGING = `for (const n of [0, 1, 2]) stream.write(JSON.stringify({ time: 1, n, card: '4242' }) + '\\n');`;
  const captured = await app.run(`import { capture } from 'topiclog/testing';
    const stream = capture(); ${LOGGING}
    console.log(JSON.stringify(['shaped', 'plain'].map((queue) => stream.records(queue).map(({ record }) => record))));`);
  await app.run(`import { destination } from 'topiclog/pino'; const stream = destination(); ${LOGGING}`);
  expect(captured.stderr).toBe('');
  expect(JSON.parse(captured.stdout)).toEqual([app.records('shaped.log'), app.records('plain.log')]);
  expect(app.records('shaped.log')).toEqual([0, 4].map((n) => ({ time: 1, n, env: 'prod' })));
});

test('it starts nothing, and leaves nothing behind', async () => {
  const app = appFolder({ 'topiclog.yaml': CONFIG });
  const before = readdirSync(app.cwd);
  const { stdout, stderr } = await app.run(
    `const { createHook } = require('node:async_hooks');
    const { capture } = require('topiclog/testing');
    const pino = require('pino');
    const state = () => [require('node:fs').readdirSync('/dev/fd').length, process.eventNames().length];
    const started = [];
    const before = state();
    const hook = createHook({ init: (_, type) => type === 'RANDOMBYTESREQUEST' || started.push(type) }).enable();
    const logs = capture();
    pino(logs).fatal('a');
    hook.disable();
    console.log(JSON.stringify([started, state().map((count, index) => count - before[index]), logs.records().length]));`,
    { ending: 'cjs' },
  );
  expect([JSON.parse(stdout), stderr]).toEqual([[[], [0, 0], 1], '']);
  expect(readdirSync(app.cwd).sort()).toEqual([...before, 'app-0.cjs'].sort());
});

test('pino, winston and a Console are captured at once under fake timers', async () => {
  const logs = capture({ config: config(), system: 'shop' });
  vi.useFakeTimers({ now: 1_800_000_000_000 });
  onTestFinished(() => void vi.useRealTimers());
  const log = pino(logs);
  log.error('a');
  winston.createLogger({ transports: [new TopiclogTransport({ stream: logs })] }).error('b');
  new Console(logs).log('ERROR c');
  await new Promise((resolve) => log.flush(resolve));
  await logs.drain();
  expect(logs.records('keep')).toMatchObject(
    [{ msg: 'a' }, { message: 'b' }, { msg: 'ERROR c' }].map((record) => ({
      key: 'shop.error.common',
      record,
    })),
  );
  expect(logs.records().map(({ record }) => +new Date(record.time as number))).toEqual(
    Array(3).fill(Date.now()),
  );
});

test('with no queue it gives unrouted records too, as copies, until it is cleared', () => {
  const logs = capture({ config: config() });
  pino(logs).info('a');
  logs.records()[0].record.msg = 'changed';
  expect([logs.records(), logs.records('keep')]).toMatchObject([[{ record: { msg: 'a' } }], []]);
  pino(logs).error('b');
  logs.clear();
  expect([logs.records(), logs.records('keep')]).toEqual([[], []]);
});

test("a config that is an object needs no spool, and destination's options are taken", () => {
  const queues = { all: { bindings: ['#'], sinks: { out: { type: 'console' as const } } } };
  const logs = capture({ config: { queues }, sync: false, drain: '1s' });
  pino(logs).info('a');
  expect(logs.records('all')).toHaveLength(1);
});

test('a wrong queue, option or config is refused', () => {
  expect(() => capture({ config: config() }).records('kep')).toThrow('no queue "kep"; did you mean "keep"?');
  expect(() => capture({ confg: '' } as never)).toThrow('unknown option "confg"');
  expect(() => capture({ config: { queues: { a: { sinks: 1 } } } as never })).toThrow(ConfigError);
});
