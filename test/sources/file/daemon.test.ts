// The file source in the real command.
import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, linesOf, runCli, scratch, startDaemon, startProcess, until } from '../../support/index.js';
import { numbered, range } from './harness.js';

const config = (options = '') => `
sources: { app: { type: file, paths: ["in/*.log"]${options} } }
queues: { all: { bindings: ["#"], sinks: { file: { type: disk, path: out.log } } } }
`;

test('400 files are followed under ulimit -n 256, and status answers', async () => {
  const files = range(0, 400).map((n) => [`in/${n}.log`, numbered(n, n + 1)]);
  const cwd = scratch({ ...Object.fromEntries(files), 'topiclog.yaml': config() });
  const daemon = startProcess('sh', ['-c', 'ulimit -n 256; exec "$0" "$1" run', process.execPath, BIN], {
    cwd,
  });
  await until(() => linesOf(cwd, 'out.log').length === 400);
  for (const [n, [name]] of files.entries()) appendFileSync(join(cwd, name), numbered(400 + n, 401 + n));
  await until(() => linesOf(cwd, 'out.log').length >= 800);
  const numbers = linesOf(cwd, 'out.log').map((line) => JSON.parse(line).n);
  expect(numbers.sort((a, b) => a - b)).toEqual(range(0, 800));
  expect(JSON.parse((await runCli(['status', '--json'], { cwd })).stdout).sources.app.received).toBe(800);
  expect(await daemon.stop()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('EMFILE') });
});

test('a gap is shown in the summary, in status and in the metrics, also after a restart', async () => {
  const cwd = scratch({ 'in/app.log': numbered(0, 10), 'topiclog.yaml': `admin: { listen: 0 }${config()}` });
  await runCli(['run', '--once'], { cwd });
  writeFileSync(join(cwd, 'in/app.log'), numbered(20, 25));
  expect((await runCli(['run', '--once'], { cwd })).stderr).toContain('1 possible gap in the input');
  expect((await runCli(['status'], { cwd })).stdout).toMatch(
    /app: 1 possible gap; the last: .*was truncated/,
  );
  await startDaemon({ cwd });
  const { sources, admin } = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  expect(sources.app).toMatchObject({ gaps: 1, lastGap: expect.stringContaining('app.log was truncated') });
  expect(await (await fetch(`${admin.url}/metrics`)).text()).toContain(
    'topiclog_source_gaps_total{source="app"} 1',
  );
});

test('--once fails when a record is over maxRecord', async () => {
  const text = numbered(0, 1, 'x'.repeat(100_000)) + numbered(1, 2);
  const cwd = scratch({ 'in/app.log': text, 'topiclog.yaml': config(', maxRecord: 64KiB') });
  expect((await runCli(['run', '--once'], { cwd })).code).toBe(1);
  expect(linesOf(cwd, 'out.log')).toHaveLength(1);
});

test('a stop takes a deleted file into a spool that is full', async () => {
  const sinks = '{ away: { type: disk, path: blocked/out.log } }';
  const cwd = scratch({
    'in/app.log': numbered(0, 5000, 'x'.repeat(1000)),
    blocked: 'a file where the sink needs a folder',
    'topiclog.yaml': `spool: { maxSize: 1MiB }${config().replace(/sinks: .*/, `sinks: ${sinks} } }`)}`,
  });
  const status = async () => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  const daemon = await startDaemon({ cwd });
  await until(async () => (await status()).spool.full);
  rmSync(join(cwd, 'in/app.log'));
  await daemon.stop();
  expect((await status()).sinks['all/away'].backlog).toBe(5000);
});
