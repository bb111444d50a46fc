import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.js';
import {
  BIN,
  freePort,
  linesOf,
  ndjson,
  runCli,
  scratch,
  startCli,
  startDaemon,
  startProcess,
  textOf,
  until,
} from '../support/index.js';

const CORE = ndjson([{ system: 'core', level: 20 }]);
const INFO = ndjson([{ system: 'biz', level: 30 }]);
const WARN = ndjson([{ system: 'biz', level: 40 }]);

const FILE_SINK = 'file: { type: disk, path: out.log }';
const configOf = (sinks = FILE_SINK, more = '') =>
  `queues: { all: { bindings: "#", sinks: { ${sinks} } } }\n${more}`;
const httpSink = (url: string) => `web: { type: http, url: "${url}", retry: { min: 10ms, max: 50ms } }`;

test('with no config the starter routes a file, and a second run repeats nothing', async () => {
  const cwd = scratch({ 'their.log': CORE + INFO + WARN });
  const first = await runCli(['run', '--once', 'their.log'], { cwd });
  expect(first).toMatchObject({ code: 0, stdout: INFO });
  expect(first.stderr).toContain('using the starter config');
  expect(first.stderr).toMatch(/read 3 new records.*\n.*keep\/file +1 delivered +logs\/keep.log/);

  await runCli(['init'], { cwd });
  appendFileSync(join(cwd, 'their.log'), WARN);
  const second = await runCli(['run', '--once', 'their.log'], { cwd });
  expect(second.stderr).toMatch(/keep\/file +0 delivered[\s\S]*rest\/file +1 delivered/);
  expect([textOf(cwd, 'logs/keep.log'), textOf(cwd, 'logs/rest.log')]).toEqual([CORE, WARN + WARN]);
});

test('the summary names hosts but no secrets, and explains a count of 0 only when files were read', async () => {
  const collector = await startCollector(() => 200);
  const { host } = new URL(collector.url);
  const cwd = scratch({
    'topiclog.yaml': `queues:
  all: { bindings: "#", sinks: { ${httpSink(`http://me:secret@${host}/secret`)} } }
  idle: { bindings: none, sinks: { mq: { type: amqp, url: "amqp://me:secret@${host}" } } }`,
    'a.log': CORE,
  });
  const summaryOf = async (file: string) => (await runCli(['run', '--once', file], { cwd })).stderr;
  const first = await summaryOf('a.log');
  expect(first).toContain(`1 delivered  http ${host}\n`);
  expect(first).toContain(`0 delivered  amqp ${host}, exchange logs\n`);
  expect(first).not.toContain('secret');
  expect(await summaryOf('a.log')).toContain('not read again');
  expect(await summaryOf('missing.log')).not.toContain('not read again');
});

test('arguments start at the current folder, and a file that a source reads too is read once', async () => {
  const cwd = scratch({
    'etc/c.yaml': configOf(FILE_SINK, 'sources: { in: { type: file, paths: "../in/*" } }'),
    'in/a.log': CORE,
    'b [1].log': INFO,
  });
  const { code } = await runCli(['run', '-c', 'etc/c.yaml', '--once', 'in/a.log', 'b [1].log', '-'], {
    cwd,
    input: WARN,
  });
  expect(code).toBe(0);
  expect(linesOf(cwd, 'etc/out.log').sort()).toEqual((CORE + INFO + WARN).trim().split('\n').sort());
});

test('a piped stdin is read when the config has no sources, and its end ends the run', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf() });
  expect(await runCli(['run'], { cwd, input: CORE + INFO })).toMatchObject({ code: 0 });
  expect(textOf(cwd, 'out.log')).toBe(CORE + INFO);
});

test('pipes among the arguments are read to their ends, beside files', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(), core: CORE, info: INFO, warn: WARN });
  const script = 'mkfifo named; "$@" run --once <(cat core) <(true) named warn & cat info > named; wait $!';
  const { exited } = startProcess('bash', ['-c', script, 'bash', process.execPath, BIN], { cwd });
  expect(await exited).toMatchObject({ code: 0 });
  expect(linesOf(cwd, 'out.log').sort()).toEqual((CORE + INFO + WARN).trim().split('\n').sort());
});

test('a pipe that is named twice has one reader', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(), core: CORE });
  const script = 'mkfifo named; "$@" run --once named ./named & cat core > named; wait $!';
  const { exited } = startProcess('bash', ['-c', script, 'bash', process.execPath, BIN], { cwd });
  expect(await exited).toMatchObject({ code: 0, stderr: expect.stringContaining('with sources (pipe1)\n') });
  expect(textOf(cwd, 'out.log')).toBe(CORE);
});

test('--once starts no listener', async () => {
  const taken = new URL((await startCollector(() => 200)).url).port;
  const cwd = scratch({
    'topiclog.yaml': configOf(FILE_SINK, `sources: { in: { type: tcp, listen: ${taken} } }`),
  });
  expect(await runCli(['run', '--once'], { cwd })).toMatchObject({ code: 0 });
  expect(await runCli(['run'], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining(taken) });
});

test('a bad config exits 2 before anything is read or made', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(FILE_SINK, 'unrouted: no'), 'a.log': CORE });
  expect(await runCli(['run', '--once', 'a.log'], { cwd })).toMatchObject({ code: 2 });
  expect(existsSync(join(cwd, '.topiclog'))).toBe(false);
});

test("a sink's own file is refused as input", async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(), 'out.log': CORE });
  const stderr = expect.stringContaining('records would loop');
  expect(await runCli(['run', '--once', 'out.log'], { cwd })).toMatchObject({ code: 2, stderr });
});

test('a missing file is named and exits 1, and the others are routed', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf(), 'a.log': CORE });
  const stderr = expect.stringContaining('missing.log');
  expect(await runCli(['run', '--once', 'missing.log', 'a.log'], { cwd })).toMatchObject({ code: 1, stderr });
  expect(textOf(cwd, 'out.log')).toBe(CORE);
});

test('a failing sink exits 75, and the next run delivers and counts its backlog', async () => {
  const collector = await startCollector(() => 503);
  const cwd = scratch({ 'topiclog.yaml': configOf(httpSink(collector.url)), 'a.log': CORE + INFO });
  const stderr = expect.stringMatching(/all\/web +0 delivered .*2 left in the spool/);
  expect(await runCli(['run', '--once', '--drain', '300ms', 'a.log'], { cwd })).toMatchObject({
    code: 75,
    stderr,
  });

  collector.respond = () => 200;
  const again = await runCli(['run', '--once'], { cwd });
  expect(again).toMatchObject({ code: 0, stderr: expect.stringMatching(/all\/web +2 delivered/) });
  expect(collector.accepted()).toHaveLength(2);
});

test('--drain also ends a run whose input waits on a full spool, and nothing is lost', async () => {
  const collector = await startCollector(() => 503);
  const input = ndjson(Array.from({ length: 20_000 }, (_, n) => ({ n, pad: 'x'.repeat(500) })));
  const cwd = scratch({
    'topiclog.yaml': configOf(httpSink(collector.url), 'spool: { maxSize: 2MiB }'),
    'a.log': input,
  });
  const stderr = expect.stringContaining('with input unread');
  expect(await runCli(['run', '--once', '--drain', '500ms', 'a.log'], { cwd })).toMatchObject({
    code: 75,
    stderr,
  });

  collector.respond = () => 200;
  expect(await runCli(['run', '--once', 'a.log'], { cwd })).toMatchObject({ code: 0 });
  expect(new Set(collector.accepted()).size).toBe(20_000);
});

test.each(['SIGTERM', 'SIGINT'] as const)('%s exits 0 though a sink is failing', async (signal) => {
  const sinks = `${FILE_SINK}, ${httpSink(`http://127.0.0.1:${await freePort()}`)}`;
  const cwd = scratch({ 'topiclog.yaml': configOf(sinks), 'a.log': CORE });
  const daemon = await startDaemon({ cwd }, ['a.log']);
  await until(() => textOf(cwd, 'out.log') === CORE);
  expect(await daemon.stop(signal)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('1 left in the spool'),
  });
});

test("after a signal, a piped app's last words are still read", async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf() });
  const { child, exited } = await startDaemon({ cwd, input: true });
  child.kill('SIGINT');
  child.stdin?.end(CORE);
  expect(await exited).toMatchObject({ code: 0 });
  expect(textOf(cwd, 'out.log')).toBe(CORE);
});

test('a second daemon on the spool is refused', async () => {
  const cwd = scratch({ 'topiclog.yaml': configOf() });
  await startDaemon({ cwd });
  expect(await runCli(['run'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another topiclog'),
  });
});

test.each([[['--once']], [[]]])(
  "when the console's reader leaves, run %j exits 0 and the file is whole",
  async (once) => {
    const cwd = scratch({
      'topiclog.yaml': configOf(`${FILE_SINK}, screen: { type: console }`),
      'a.log': CORE,
    });
    const { child, exited } = startCli(['run', ...once, 'a.log'], { cwd });
    child.stdout?.destroy();
    expect(await exited).toMatchObject({ code: 0 });
    expect(textOf(cwd, 'out.log')).toBe(CORE);
  },
);
