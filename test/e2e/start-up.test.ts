import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, runCli, scratch } from '../support/index.js';

const CONFIG = "queues: { all: { bindings: '#', sinks: { file: { type: disk, path: logs/out.log } } } }\n";

async function withBacklog() {
  const cwd = scratch({ 'topiclog.yaml': CONFIG, logs: 'a file in the way', 'in.log': 'waiting\n' });
  expect((await runCli(['run', '--once', '--drain', '50ms', 'in.log'], { cwd })).code).toBe(75);
  rmSync(join(cwd, 'logs'));
  return cwd;
}

test('a config whose extension changes keeps its spool', async () => {
  const cwd = await withBacklog();
  renameSync(join(cwd, 'topiclog.yaml'), join(cwd, 'topiclog.yml'));
  const { stderr } = await runCli(['run', '--once'], { cwd });
  expect(linesOf(cwd, 'logs/out.log')).toEqual([expect.stringContaining('waiting')]);
  expect(stderr).not.toContain('no config here');
});

test('a spool that no config leads to any more is named', async () => {
  const cwd = await withBacklog();
  const named = `no config here uses the spool ${cwd}/.topiclog/topiclog.yaml, which may hold undelivered`;
  writeFileSync(join(cwd, 'prod.yaml'), CONFIG);
  expect((await runCli(['status', '-c', 'prod.yaml'], { cwd })).stderr).not.toContain(named);
  writeFileSync(join(cwd, 'topiclog.yaml'), `${CONFIG}spool: { dir: elsewhere }`);
  expect((await runCli(['status'], { cwd })).stderr).toContain(named);
  renameSync(join(cwd, 'topiclog.yaml'), join(cwd, 'prod.yaml'));
  expect((await runCli(['run', '--once', '-c', 'prod.yaml'], { cwd })).stderr).toContain(named);
});
