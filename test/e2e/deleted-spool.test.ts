// Someone deletes the spool's folder while it is in use, as `git clean` does.
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appFolder, TO_FILE, withDestination } from '../support/apps.js';
import { startCollector } from '../support/collector.js';
import { freePort, ndjson, startDaemon, until } from '../support/index.js';

// The owner may make new files before the folder itself is removed. Any other complaint of `rm` fails the command.
const DELETE_SPOOL = `test -d spool && ! LC_ALL=C rm -rf spool 2>&1 | grep -v 'not empty' >&2`;
const deleteSpool = ({ cwd }: { cwd: string }) => execSync(DELETE_SPOOL, { cwd });
const numbers = (app: ReturnType<typeof appFolder>) => app.records().map(({ n }) => n);

/** Logs each line of its stdin as `n`, and ends with that. */
const logsItsInput = (options = {}) => `${withDestination(options)}
  import { createInterface } from 'node:readline';
  for await (const line of createInterface(process.stdin)) log.info({ n: Number(line) });`;

test.each([
  ['its own thread', false],
  ['a daemon', true],
])('an app logs on, and %s delivers on', async (_, withDaemon) => {
  const app = appFolder();
  if (withDaemon) await startDaemon(app);
  const { child, exited } = app.start(logsItsInput());
  for (const n of [0, 1, 2]) {
    if (n > 0) deleteSpool(app);
    child.stdin?.write(`${n}\n`);
    await until(() => numbers(app).includes(n));
  }
  child.stdin?.end();
  expect(await exited).toMatchObject({ code: 0 });
  // What was logged just before a deletion may come twice.
  expect([...new Set(numbers(app))]).toEqual([0, 1, 2]);
});

test.each([
  ['a log call just before the exit', withDestination({ deliver: false }), 'log.info', ''],
  [
    'a synced log call just before a kill',
    withDestination({ deliver: false, fsync: true }),
    'log.info',
    'process.kill(process.pid, 9);',
  ],
  ...[true, false].map((deliver) => [
    `a publish with deliver: ${deliver} just before a kill`,
    `import { open } from 'topiclog'; const pipeline = await open({ deliver: ${deliver} });
     const publish = (record) => pipeline.publish('a.b.c', record);`,
    'await publish',
    'process.kill(process.pid, 9);',
  ]),
])('%s is kept', async (_, start, log, end) => {
  const app = appFolder();
  await app.run(`${start} import { execSync } from 'node:child_process';
    ${log}({ n: 0 }); execSync("${DELETE_SPOOL}"); ${log}({ n: 1 }); ${end}`);
  await app.cli('run', '--once');
  expect(numbers(app)).toContain(1);
});

test.each([
  ['exits at once', ''],
  ['runs on', 'setInterval(() => stream.overflowed > 0 && process.kill(process.pid, 9), 10);'],
])('an app that can make no new inbox, and %s, writes the record to stderr', async (_, end) => {
  const { stderr } = await appFolder().run(`${withDestination({ deliver: false })}
    import { rmSync, writeFileSync } from 'node:fs';
    log.info('before'); rmSync('spool', { recursive: true }); writeFileSync('spool', ''); log.info('after'); ${end}`);
  expect(stderr).toContain('"msg":"after"');
});

test('a daemon makes its spool anew, keeps its place in files, and answers commands', async () => {
  const app = appFolder({
    'topiclog.yaml': `${TO_FILE}sources: { in: { type: file, paths: [in.log] } }`,
    'in.log': ndjson([{ n: 0 }]),
  });
  const daemon = await startDaemon(app);
  await until(() => numbers(app).length === 1);
  deleteSpool(app);
  await until(async () => (await app.status()).running);
  expect(daemon.output.stderr).toContain('was deleted');
  expect((await app.cli('run', '--once')).stderr).toContain('another topiclog is using the spool');
  appendFileSync(join(app.cwd, 'in.log'), ndjson([{ n: 1 }]));
  await until(() => numbers(app).length === 2);
  expect(await daemon.stop()).toMatchObject({ code: 0 });
  await app.cli('run', '--once');
  expect(numbers(app)).toEqual([0, 1]);
});

test('what a daemon acknowledges after the deletion survives a kill', async () => {
  let status = 503;
  const collector = await startCollector(() => status);
  const port = await freePort();
  const app = appFolder({
    'topiclog.yaml': `spool: { dir: spool }
sources: { web: { type: http, listen: ${port} } }
queues: { all: { bindings: ["#"], sinks: { web: { type: http, url: "${collector.url}" } } } }`,
  });
  const post = async (n: number) =>
    (await fetch(`http://127.0.0.1:${port}/logs`, { method: 'POST', body: ndjson([{ n }]) })).status;
  const daemon = await startDaemon(app);
  await post(0);
  deleteSpool(app);
  await until(async () => (await post(1)) === 204);
  await daemon.stop('SIGKILL');
  status = 200;
  expect((await app.cli('run', '--once')).stderr).toMatch(/all\/web +1 delivered/);
});

test('an app whose deleted spool another has made anew leaves that one alone', async () => {
  const app = appFolder();
  const { child, output } = app.start(logsItsInput());
  child.stdin?.write('0\n');
  await until(() => numbers(app).length === 1);
  child.kill('SIGSTOP');
  deleteSpool(app);
  const daemon = await startDaemon(app);
  child.kill('SIGCONT');
  child.stdin?.write('1\n');
  await until(() => numbers(app).includes(1) && output.stderr.includes('another topiclog'));
  child.stdin?.end();
  await until(() => child.exitCode === 0);
  expect(existsSync(join(app.cwd, 'spool/control.sock'))).toBe(true);
  expect((await app.status()).owner).toMatchObject({ pid: daemon.child.pid });
  expect(numbers(app).filter((n) => n === 1)).toEqual([1]);
});

test('a daemon whose deleted spool another has made anew fails, and leaves that one alone', async () => {
  const app = appFolder();
  const first = await startDaemon(app);
  first.child.kill('SIGSTOP');
  deleteSpool(app);
  const second = await startDaemon(app);
  first.child.kill('SIGCONT');
  expect(await first.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('another topiclog') });
  expect((await app.status()).owner).toMatchObject({ pid: second.child.pid });
});
