import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { linesOf, runCli, scratch } from '../support/index.js';

/** The zone of the programs that write logs. The command runs in another. */
export const ELSEWHERE = 'Asia/Tokyo';

/** Runs the command on finished logs in `dir`. Every record must have a time at which they were being written. */
export async function readLogs(
  dir: string,
  source: { paths: string[]; [option: string]: unknown },
  began: number,
) {
  const [cwd, ended] = [scratch(), Date.now()];
  const sources = { logs: { type: 'file', ...source, paths: source.paths.map((path) => join(dir, path)) } };
  const queues = {
    all: { bindings: ['#'], sinks: { out: { type: 'disk', path: 'out.log', includeKey: true } } },
  };
  writeFileSync(join(cwd, 'topiclog.yaml'), JSON.stringify({ sources, queues }));
  const { code, stderr } = await runCli(['run', '--once'], { cwd, env: { TZ: 'America/Denver' } });
  expect(code, stderr).toBe(0);
  const records = linesOf(cwd, 'out.log').map((line) => JSON.parse(line));
  const isOwn = (time: number) => time > began - 1000 && time <= ended;
  expect(records.filter(({ time }) => !isOwn(new Date(time).getTime()))).toEqual([]);
  return { records, stderr };
}
