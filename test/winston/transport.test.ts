import { describe, expect, test } from 'vitest';
import { appFolder, TO_FILE, upTo } from '../support/apps.js';
import { until } from '../support/index.js';

const withLogger = (logger = '', transport = '') => `
import winston from 'winston';
import { TopiclogTransport } from 'topiclog/winston';
const transport = new TopiclogTransport({ ${transport} });
const log = winston.createLogger({ transports: [transport], ${logger} });
`;
const KILL = "process.kill(process.pid, 'SIGKILL');";
const burst = (count: number) => `for (let n = 0; n < ${count}; n++) log.info('a', { n });`;
const numbersIn = (records: { n: number }[]) => records.map(({ n }) => n);

test('ESM and CommonJS deliver at exit, redacted', async () => {
  const app = appFolder({ 'topiclog.yaml': `${TO_FILE}redact: [card]` });
  const esm = await app.run(`${withLogger("defaultMeta: { service: 'shop' }")}
    log.error('payment failed', { type: 'important', card: '4242' });`);
  const cjs = await app.run(
    `const { TopiclogTransport } = require('topiclog/winston');
    require('winston').createLogger({ transports: [new TopiclogTransport({ system: 'mail' })] }).warn('slow');
    process.exit();`,
    { ending: 'cjs' },
  );
  for (const result of [esm, cjs]) expect(result).toMatchObject({ code: 0, stderr: '' });
  expect(app.records()).toMatchObject([
    { logKey: 'shop.error.important', message: 'payment failed', card: '[Redacted]' },
    { logKey: 'mail.warn.common', message: 'slow' },
  ]);
});

describe('a kill loses no record whose log call had returned', () => {
  test.each([
    ['in the first tick', ''],
    ['in a later tick', 'await new Promise(setImmediate);'],
    ['beside the console transport', 'log.add(new winston.transports.Console());'],
  ])('%s', async (_, before) => {
    const app = appFolder();
    const { signal } = await app.run(`${withLogger()} ${before} ${burst(1000)} ${KILL}`);
    expect(signal).toBe('SIGKILL');
    await app.cli('run', '--once');
    expect(numbersIn(app.records())).toEqual(upTo(1000));
  });
});

test('what winston holds back for a slower transport arrives later, in order', async () => {
  const app = appFolder();
  await app.run(
    `${withLogger()} log.add(new winston.transports.File({ filename: 'w.log' })); ${burst(3000)}`,
  );
  expect(numbersIn(app.records())).toEqual(upTo(3000));
});

test.each([
  ["the logger's finish", `log.on('finish', () => { ${KILL} }).end();`],
  ['drain', `await transport.drain(); ${KILL}`],
])('%s means delivered', async (_, ending) => {
  const app = appFolder();
  expect(await app.run(`${withLogger()} ${burst(100)} ${ending}`)).toMatchObject({
    signal: 'SIGKILL',
    stderr: '',
  });
  expect(numbersIn(app.records())).toEqual(upTo(100));
});

test('sync: false holds a tick, until a flush', async () => {
  const app = appFolder();
  const start = `${withLogger('', 'sync: false, deliver: false')} ${burst(10)}`;
  await app.run(`${start} ${KILL}`);
  await app.run(`${start} transport.flush(); ${KILL}`);
  await app.cli('run', '--once');
  expect(numbersIn(app.records())).toEqual(upTo(10));
});

test.each([
  ['is configured again', 'log.configure({ transports: [transport] });'],
  ['shared it with a logger that closed', 'winston.createLogger({ transports: [transport] }).close();'],
])('delivery goes on for a logger that %s', async (_, change) => {
  const app = appFolder();
  app.start(
    `${withLogger()} log.info('a'); ${change} log.debug('hidden').info('b'); process.stdin.resume();`,
  );
  await until(() => expect(app.records().map(({ message }) => message)).toEqual(['a', 'b']));
});

test('closing the logger releases the spool', async () => {
  const app = appFolder();
  app
    .start(`${withLogger()} log.info('a'); process.stdin.once('data', () => log.close()).resume();`)
    .child.stdin?.write('\n');
  await until(() => app.records().length === 1);
  await until(async () => (await app.status()).running === false);
});

test('an uncaught error and a rejection are delivered before winston ends the app', async () => {
  const app = appFolder();
  const { code } = await app.run(`${withLogger('', 'handleExceptions: true, handleRejections: true')}
    setImmediate(() => { throw new RangeError('no stock'); });
    setImmediate(() => Promise.reject(new TypeError('no price')));`);
  expect(code).toBe(1);
  expect(app.records()).toMatchObject([
    { logKey: 'app.error.common', exception: true, error: { type: 'RangeError', message: 'no stock' } },
    { logKey: 'app.error.common', rejection: true, error: { type: 'TypeError', message: 'no price' } },
  ]);
});

test("among a logger's exceptionHandlers it gets only the uncaught error", async () => {
  const app = appFolder();
  await app.run(`${withLogger()}
    const other = winston.createLogger({ exceptionHandlers: [transport], exitOnError: false });
    other.info('a');
    throw new Error('no stock');`);
  expect(app.records()).toMatchObject([{ logKey: 'app.error.common', exception: true }]);
});
