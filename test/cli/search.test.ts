import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RETAINS_ALL, retaining } from '../search/support.js';
import { ndjson, runCli, scratch, startCli, startDaemon, until } from '../support/index.js';

const LINES = [
  '{"system":"shop","level":50,"time":"2026-01-01T10:00:00Z","msg":"a\\u001b[2J","id":12345678901234567891}\n',
  '{"service":"shop","level":"ERROR","time":"2026-01-01T10:00:01Z","msg":"b","user":"\\u00e9"}\n',
  '{"system":"pay","time":"2026-01-01T10:00:02Z","msg":"c","user":"é"}\n',
];

test('search prints and counts retained records, and changes nothing', async () => {
  const { cwd } = await retaining(LINES.join(''));
  const state = () =>
    readdirSync(cwd, { recursive: true, encoding: 'utf8' }).map((name) => [
      name,
      statSync(join(cwd, name)).mtimeMs,
    ]);
  const before = state();
  const search = (...args: string[]) =>
    runCli(['search', ...args], { cwd, env: { TZ: 'UTC', NO_COLOR: '1' } });

  expect(await search('--json')).toMatchObject({ code: 0, stdout: LINES.join(''), stderr: '' });
  expect(await search('pay*', '*.error.*', '--limit', '1', '--since', '2025-01-01')).toMatchObject({
    code: 0,
    stdout:
      '2026-01-01 10:00:00.000 ERROR shop.error.common a\\u001b[2J system=shop id=12345678901234567891\n',
    stderr: expect.stringMatching(/"pay\*" has \* or # inside a word.*\n.*reaches past what is retained/),
  });
  expect((await search('--count-by', 'system,level')).stdout).toBe(
    'COUNT  system  level\n    2  shop    error\n    1  pay     info\n',
  );
  expect((await search('--count-by', 'user', '--json')).stdout).toBe(
    '{"user":"é","count":2}\n{"user":null,"count":1}\n',
  );
  expect(await search('--where', 'status is 5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--where 'status is 5'"),
  });
  expect(state()).toEqual(before);
});

test('--multiline joins the lines of files that no source names', async () => {
  const trace = 'java.lang.Error: no\n\tat App.main(App.java:112)';
  const cwd = scratch({
    'app.log': `2026-01-01 10:00:00 ERROR failed\n${trace}\n2026-01-01 10:00:01 INFO up\n`,
  });
  const search = (start: string) =>
    runCli(['search', '--file', 'app.log', '--multiline', start, '--grep', ':112', '--json'], { cwd });
  for (const start of ['stacktrace', '^\\d{4}-'])
    expect(JSON.parse((await search(start)).stdout)).toMatchObject({
      level: 'error',
      msg: expect.stringContaining(`failed\n${trace}`),
    });
  for (const start of ['(', 'stacktraces'])
    expect(await search(start)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`--multiline ${start}:`),
    });
});

test('a search that finds nothing by a name that the record may not have says what else to try', async () => {
  const cwd = scratch({ 'app.log': '{"service":"shop","message":"paid"}\n' });
  const told = async (where: string) =>
    (await runCli(['search', '--file', 'app.log', '--where', where], { cwd })).stderr;
  expect(await told('system=shop')).toContain('a pattern such as');
  expect(await told('msg=paid')).toContain('--grep finds');
  expect(await told('service=none')).toBe('');
});

test('search and replay tell of records that wait in an inbox while nothing runs', async () => {
  const sinks = { file: { type: 'disk', path: 'out.log' } };
  const { cwd } = await retaining(LINES[0], { queues: { all: { ...RETAINS_ALL, sinks } } });
  await runCli(['send', '--no-deliver', 'shop.fatal.common', '{"msg":"last words"}'], { cwd });
  const search = () => runCli(['search', '*.fatal.*', '--count-by', 'msg', '--json'], { cwd });
  const warning = { code: 0, stderr: expect.stringMatching(/left out \d+ B .* inboxes.*run --once/) };
  expect(await search()).toMatchObject({ ...warning, stdout: '' });
  expect(await runCli(['replay', '--to', 'all/file'], { cwd })).toMatchObject(warning);

  await runCli(['run', '--once', 'in.log'], { cwd });
  expect(await search()).toMatchObject({ stdout: '{"msg":"last words","count":1}\n', stderr: '' });
});

test('with no config, it reads the names that a shell has expanded, and stdin', async () => {
  const cwd = scratch({ 'a.log': LINES[1], 'a.log.1': LINES[0] });
  const args = ['search', '--file', 'a.log', 'a.log.1', 'gone.log', '--file', '-', 'shop.#', '--include-key'];
  expect(await runCli(args, { cwd, input: LINES[2] + LINES[1] })).toMatchObject({
    code: 1,
    stdout: [0, 1, 1]
      .map((index) => LINES[index].replace(/}\n/, ',"logKey":"shop.error.common"}\n'))
      .join(''),
    stderr: 'topiclog: cannot read gone.log: there is no such file\n',
  });
  expect(readdirSync(cwd)).toEqual(['a.log', 'a.log.1']);
});

test.each([
  ['its reader has gone', { code: 0 }],
  ['Ctrl-C', { signal: 'SIGINT' }],
])('a search of endless input ends quietly on %s', async (cause, ending) => {
  const search = startCli(['search', '--file', '-'], { cwd: scratch(), input: true });
  search.child.stdin?.write(LINES[2]);
  await until(() => search.output.stdout !== '');
  if ('signal' in ending) search.child.kill('SIGINT');
  else search.child.stdout?.destroy().on('close', () => search.child.stdin?.write(LINES[2]));
  expect(await search.exited, cause).toMatchObject({ ...ending, stderr: '' });
});

test('tail finds a rare match in a flood, sees no more than it shows, and is ended by a slow expression', async () => {
  const cwd = scratch({
    'topiclog.yaml':
      'redact: [pw]\nqueues: { all: { bindings: ["#"], redact: [msg], sinks: { file: { type: disk, path: out.log } } } }',
  });
  const daemon = await startDaemon({ cwd, input: true });
  const tails = [
    ['--where', 'req.id=r7', '--grep', 'rare', '--limit', '2'],
    ['--where', '{ any: [{ pw: hunter2 }, { last: true }] }', '--limit', '1'],
    ['--where', 'slow~^(a+)+$'],
  ].map((args) => startCli(['tail', '--json', ...args], { cwd }));
  await until(() => tails.every(({ output }) => output.stderr.includes('showing')));
  const flood = ndjson([{ msg: 'x'.repeat(300), pw: 'hunter2' }]).repeat(10_000);
  const rare = ndjson([{ req: { id: 'r7' }, msg: 'rare' }]);
  daemon.child.stdin?.write(
    flood + rare + flood + rare + rare + ndjson([{ slow: `${'a'.repeat(50)}!` }, { last: true }]),
  );
  expect(await Promise.all(tails.map(({ exited }) => exited))).toMatchObject([
    { code: 0, stdout: rare + rare, stderr: expect.not.stringContaining('skipped') },
    { code: 0, stdout: '{"last":true}\n' },
    { code: 1, stderr: expect.stringContaining('takes too long') },
  ]);
});

test('a query that cannot mean what it seems to is explained', async () => {
  const args = ['search', '--file', 'a.log', '--where', 'time>1h', '--where', 'level>=wran', '--grep', 'a|b'];
  expect(await runCli(args, { cwd: scratch({ 'a.log': LINES[0] }) })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/use --since.*\n.*did you mean "warn".*\n.*--grep takes literal text/),
  });
});
