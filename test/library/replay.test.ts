import { expect, test } from 'vitest';
import { appFolder, withDestination } from '../support/apps.js';
import { runCli, until } from '../support/index.js';
import { openIn } from './open-in.js';
import { ownerStatus } from './owner-status.js';

const CONFIG = `
spool: { dir: spool }
queues:
  audit: { bindings: ["#"], retain: { for: 1h }, sinks: { db: { type: consumer } } }
`;

test("an app that owns the spool carries out a replay, and a consumer gets the records' first ids", async () => {
  const app = appFolder({ 'topiclog.yaml': CONFIG });
  app.start(`${withDestination()} log.info('one'); log.error('two'); process.stdin.resume();`);
  await until(async () => expect((await ownerStatus(app)).sinks['audit/db'].backlog).toBe(2));
  const messages: object[] = [];
  (await openIn(app)).consume('audit/db', ({ id, key, record }) => void messages.push({ id, key, record }), {
    prefetch: 1,
  });
  const { stdout } = await runCli(['replay', '--to', 'audit/db'], { cwd: app.cwd });
  expect(stdout).toBe('put 2 records in line for audit/db\n');
  await until(() => messages.length === 4);
  expect(messages.slice(2)).toEqual(messages.slice(0, 2));
});
