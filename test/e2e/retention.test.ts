import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { renderMetrics } from '../../src/admin/metrics.js';
import { capture } from '../../src/testing/index.js';
import { ownerStatus } from '../library/owner-status.js';
import { ndjson, ROOT, runCli, scratch, startDaemon, startProcess, textOf, until } from '../support/index.js';

const HISTORY = "history: { bindings: '#', retain: { for: 7d, size: 1000 } }";

test('a queue with no sinks retains, shows how far back, and can be purged', async () => {
  const records = Array.from({ length: 100 }, (_, n) => ({ n: 100 + n, time: Date.UTC(2020, 0, 1 + n) }));
  const cwd = scratch({ 'topiclog.yaml': `queues: { ${HISTORY} }`, 'in.log': ndjson(records) });
  const run = await runCli(['run', '--once', 'in.log'], { cwd });
  expect(run).toMatchObject({ code: 0, stderr: expect.stringMatching(/history +32 retained +992 B/) });
  const [text, json, route] = await Promise.all(
    [['status'], ['status', '--json'], ['route', 'a.b.c']].map((args) => runCli(args, { cwd })),
  );
  expect(text.stdout).toMatch(/history +32 +992 B +\S+ +2020-03-09T00:00:00Z +1w, 1000 B/);
  expect(route.stdout).toContain('history  by "#", retained');
  const status = JSON.parse(json.stdout);
  expect(status).toMatchObject({ problems: [], retained: { history: { newest: records[99].time } } });
  const metrics = renderMetrics(status);
  expect(metrics).toContain('topiclog_retained_records{queue="history"} 32\n');
  expect(metrics).toContain('topiclog_retained_let_go_total{queue="history",reason="size"} 68\n');
  expect((await runCli(['backlog', 'purge', 'retained:history'], { cwd })).stdout).toContain(
    'purged 32 records',
  );
});

test("a purge leaves no copy of a record that was a summary's sample", async () => {
  const alerts = "alerts: { bindings: '#', alert: { cooldown: 1s }, sinks: { out: { type: console } } }";
  const cwd = scratch({
    'topiclog.yaml': `spool: { dir: spool }\nqueues: { ${HISTORY}, ${alerts} }`,
    'in.log': '',
  });
  const daemon = await startDaemon({ cwd }, ['in.log']);
  const holders = () =>
    readdirSync(join(cwd, 'spool'), { recursive: true, withFileTypes: true })
      .filter((each) => each.isFile() && textOf(each.parentPath, each.name).includes('hunter2'))
      .map(({ name }) => name);
  appendFileSync(join(cwd, 'in.log'), ndjson([{ msg: 'first' }, { msg: 'hunter2' }]));
  await until(() => daemon.output.stdout.includes('hunter2'));
  await until(async () => (await ownerStatus({ cwd })).sinks['alerts/out'].backlog === 0);
  expect(holders()).toContainEqual(expect.stringMatching(/^state/));
  const { stderr } = await runCli(['backlog', 'purge', 'retained:history'], { cwd });
  expect([holders(), stderr]).toEqual([[], expect.stringContaining('not yet sent')]);
});

test('check warns of limits that cannot act', async () => {
  const config =
    "spool: { maxSize: 1GiB }\nqueues: { all: { bindings: '#', ttl: 1h, retain: { size: 2GiB } } }";
  const { stdout, stderr } = await runCli(['check'], { cwd: scratch({ 'topiclog.yaml': config }) });
  expect(stdout + stderr).toContain('a spool of 1 GiB retains at most 768 MiB');
  expect(stdout + stderr).toContain('ttl limits the backlogs of sinks, and this queue has none');
});

test('an app whose only sink is a console prints each record once, and retains it', async () => {
  const cwd = scratch({
    'topiclog.yaml':
      "queues: { all: { bindings: '#', retain: { for: 1d }, sinks: { out: { type: console } } } }",
    'app.cjs': `const { createRequire } = require('node:module');
      const load = createRequire(${JSON.stringify(join(ROOT, 'package.json'))});
      load('pino')(load('topiclog/pino').destination()).info('hello');`,
  });
  const { stdout, stderr } = await startProcess(process.execPath, ['app.cjs'], { cwd }).exited;
  expect({ stderr, printed: stdout.match(/hello/g) }).toEqual({ stderr: '', printed: ['hello'] });
  const { retained, sinks } = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  expect([retained.all.records, sinks['all/out'].backlog]).toEqual([1, 0]);
});

test('capture shows the records of a queue with no sinks', () => {
  const logs = capture({ config: { queues: { history: { bindings: ['#'], retain: { for: '1d' } } } } });
  logs.write('{"level":30,"msg":"hello"}\n');
  expect(logs.records('history')).toMatchObject([{ record: { msg: 'hello' } }]);
});
