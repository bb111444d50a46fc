import { expect, test } from 'vitest';
import { appFolder, TO_FILE } from '../support/apps.js';
import { runJest } from './jest.js';

const APP_TEST = `
jest.useFakeTimers();
const { open } = require('topiclog');
test('publishes and consumes', async () => {
  const pipeline = await open();
  const consumed = new Promise((resolve) => pipeline.consume('work/app', ({ record }) => resolve(record)));
  await pipeline.publish('a', await require('node:fs/promises').readFile('missing').catch((error) => error));
  await pipeline.publish('a', { n: 1 });
  expect((await consumed).err.code).toBe('ENOENT');
  jest.runAllTimers();
  await pipeline.close();
});`;

test("the library works under Jest's fake timers, and serialises an error of Node's own", async () => {
  const app = appFolder({
    'topiclog.yaml': `${TO_FILE}  work: { bindings: ["#"], sinks: { app: { type: consumer } } }\n`,
    'app.test.js': APP_TEST,
  });
  await runJest(app.cwd);
  expect(app.records()).toMatchObject([{ msg: expect.stringContaining('ENOENT') }, { n: 1 }]);
});
