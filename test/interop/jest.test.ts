import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appFolder, TO_FILE, upTo } from '../support/apps.js';
import { runJest } from './jest.js';

const FILES = 25;
const tests = upTo(FILES).map((n) => [
  `${n}.test.js`,
  `const log = require('./logger.js');
  test('logs', async () => {
    log.error({ n: ${n} }, 'a');
    await new Promise((resolve) => setTimeout(resolve, 50));
  });`,
]);

async function suiteWith(stream: string) {
  const app = appFolder({
    ...Object.fromEntries(tests),
    'logger.js': `module.exports = require('pino')(${stream});`,
  });
  return { app, ...(await runJest(app.cwd)) };
}

// The peak and the contexts that are left vary with when V8 collects. A leak would show in every attempt.
test(`${FILES} files that import an app's logger stay within 50 MiB of plain pino, with one thread at most`, {
  retry: 3,
}, async () => {
  const plain = await suiteWith('');
  const real = await suiteWith("require('topiclog/pino').destination()");
  const captured = await suiteWith("require('topiclog/testing').capture()");
  expect([real.mostThreads, captured.mostThreads]).toEqual([1, 0]);
  expect(
    real.app
      .records()
      .map(({ n }) => n)
      .sort((a, b) => a - b),
  ).toEqual(upTo(FILES));
  expect(existsSync(join(captured.app.cwd, 'spool'))).toBe(false);
  expect(Math.max(real.contexts, captured.contexts)).toBeLessThanOrEqual(plain.contexts + 1);
  expect(real.peakMiB - plain.peakMiB).toBeLessThan(50);
  expect(captured.peakMiB - plain.peakMiB).toBeLessThan(50);
});

test("capture works in Jest's sandbox, under each kind of fake timers", async () => {
  const app = appFolder({
    'capture.test.js': `
      const { Console } = require('node:console');
      const pino = require('pino');
      const winston = require('winston');
      const { capture } = require('topiclog/testing');
      const { TopiclogTransport } = require('topiclog/winston');

      test.each([false, true])('legacy: %s', async (legacyFakeTimers) => {
        jest.useFakeTimers({ legacyFakeTimers });
        const logs = capture({ system: 'shop' });
        const log = pino({ base: null, timestamp: false }, logs);
        log.error('a');
        const second = winston.createLogger({ transports: [new TopiclogTransport({ stream: logs })] });
        try {
          require('node:fs').readFileSync('missing');
        } catch (err) {
          second.warn('b', { err });
        }
        for (let n = 0; n < 100; n++) new Console(logs).log('c');
        await new Promise((resolve) => log.flush(resolve));
        await logs.close();
        const [a, b, ...others] = logs.records('all');
        expect(a).toStrictEqual({ key: 'shop.error.common', record: { level: 50, msg: 'a' } });
        expect(b).toMatchObject({ key: 'shop.warn.common', record: { err: { message: expect.stringContaining('ENOENT') } } });
        expect(others).toHaveLength(100);
      });`,
  });
  const { stderr, mostThreads } = await runJest(app.cwd, '--detectOpenHandles');
  expect([stderr, mostThreads]).toEqual([expect.stringContaining('2 passed, 2 total'), 0]);
});

test("a destination sees a test's variables, and flushes and closes under fake timers", async () => {
  const app = appFolder({
    'other.yaml': TO_FILE.replace('out.log', `"\${OUTPUT}"`),
    'destination.test.js': `
      const { ConfigError, destination } = require('topiclog/pino');
      const { TopiclogTransport } = require('topiclog/winston');

      test('logs', async () => {
        jest.useFakeTimers();
        process.env.TOPICLOG_CONFIG = 'other.yaml';
        expect(() => destination()).toThrow(ConfigError);
        process.env.OUTPUT = 'other.log';
        const stream = destination();
        const log = require('pino')(stream);
        log.info('pino');
        await new Promise((resolve) => log.flush(resolve));
        await stream.close();
        const transport = new TopiclogTransport();
        require('winston').createLogger({ transports: [transport] }).info('winston');
        await transport.drain();
        expect(require('node:fs').readFileSync('other.log', 'utf8')).toMatch(/"pino".*\\n.*"winston"/);
      });`,
  });
  expect((await runJest(app.cwd)).stderr).toContain('1 passed, 1 total');
});
