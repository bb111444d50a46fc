// `topiclog replay`, with real processes and real kills.
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { linesOf, ndjson, runCli, scratch, startCli, startDaemon, textOf, until } from '../support/index.js';
import { range } from '../support/pipeline.js';

const KILLS = Number(process.env.KILLS ?? 3);

/** The target's `maxSize` makes a replay take many small steps. */
const CONFIG = `
spool: { dir: spool }
queues:
  keep:
    bindings: ["#"]
    retain: { for: 1d }
    steps: [{ rename: { b: c } }, { rename: { a: b } }]
    sinks:
      file: { type: disk, path: keep.log, includeKey: true, includeId: true }
      copy: { type: disk, path: copy.log, includeKey: true, includeId: true }
  new:
    bindings: [none]
    maxSize: 32KiB
    sinks:
      file: { type: disk, path: new.log, includeKey: true, includeId: true }
`;

async function retaining(count: number) {
  const input = ndjson(
    range(0, count).map((n) => ({ n, a: 1, level: n % 2 === 0 ? 30 : 50, system: 'shop' })),
  );
  const cwd = scratch({ 'topiclog.yaml': CONFIG, 'in.log': input });
  expect((await runCli(['run', '--once', 'in.log'], { cwd })).code).toBe(0);
  const cli = (...args: string[]) => runCli(args, { cwd });
  return { cwd, cli, kept: textOf(cwd, 'keep.log') };
}

test('with nothing running, the next run delivers it, and the same command then does it again', async () => {
  const { cwd, cli } = await retaining(2000);
  const args = ['replay', '*.error.*', '--where', 'n<1000', '--since', '2h', '--to', 'new/file'];
  const expected = linesOf(cwd, 'keep.log')
    .slice(0, 1000)
    .filter((_, n) => n % 2 === 1);
  const [dry, wrong] = await Promise.all([cli(...args, '--dry-run'), cli('replay', '--to', 'new/fiel')]);
  expect(dry.stdout).toMatch(/^would put 500 records/);
  expect([wrong.code, wrong.stderr]).toEqual([2, expect.stringContaining('keep/file, keep/copy, new/file')]);

  expect(await cli(...args)).toMatchObject({
    code: 0,
    stdout: 'replaying 500 records to new/file; the next run delivers them\n',
    stderr: expect.stringContaining('the range reaches past what is retained'),
  });
  expect((await cli('run', '--once')).code).toBe(0);
  expect(linesOf(cwd, 'new.log')).toEqual(expected);

  await startDaemon({ cwd });
  expect((await cli(...args)).stdout).toBe('put 500 records in line for new/file\n');
  await until(() => linesOf(cwd, 'new.log').length === 1000);
});

test('after kills of the command, the daemon or both, a disk sink has each record once', {
  timeout: 60_000 + 5000 * KILLS,
}, async () => {
  const { cwd, cli, kept } = await retaining(4000 * KILLS);
  const args = ['replay', '--since', '2h', '--to', 'new/file'];
  const size = () => textOf(cwd, 'new.log').length;
  let daemon = await startDaemon({ cwd });
  let command = startCli(args, { cwd });
  for (let kill = 0; kill < KILLS; kill++) {
    const goal = Math.min(kept.length / 2, size() + Math.random() * 50_000);
    await until(() => size() > goal);
    // A command that outlives its daemon stores the rest and ends well, so that case comes last.
    const killsDaemon = kill % 2 === 1 || kill === KILLS - 1;
    const [ended] = await Promise.all([
      kill < KILLS - 1 ? command.stop('SIGKILL') : undefined,
      killsDaemon && daemon.stop('SIGKILL'),
    ]);
    if (killsDaemon) daemon = await startDaemon({ cwd });
    if (ended?.stdout !== '') break;
    command = startCli(args, { cwd });
    await until(() => /resuming it|has finished by itself/.test(command.output.stderr));
  }
  await command.exited;
  await until(() => size() >= kept.length);
  await daemon.stop();
  expect((await cli('run', '--once')).code).toBe(0);
  expect(textOf(cwd, 'new.log') === kept).toBe(true);
});

test('Ctrl-C leaves it to go on; it can be seen and cancelled, and its end is told once', async () => {
  const { cwd, cli, kept } = await retaining(1000);
  const daemon = await startDaemon({ cwd });
  await cli('pause', 'new/file');
  async function interrupted(...args: string[]) {
    // The notice on the range shows that the replay has begun.
    const command = startCli(['replay', '--since', '2h', ...args, '--to', 'new/file'], { cwd });
    await until(() => command.output.stderr.includes('reaches past'));
    const { code, stdout, stderr } = await command.stop('SIGINT');
    expect([code, stdout]).toEqual([
      75,
      expect.stringMatching(/^put \d+ records in line for new.file so far/),
    ]);
    return /--cancel (\w+)/.exec(stderr)?.[1] as string;
  }
  const id = await interrupted();
  const unwanted = await interrupted('*.info.*');
  expect((await cli('replay', '--list')).stdout).toMatch(
    new RegExp(`${id} +unfinished .* --since 2h --to new/file`),
  );
  expect((await cli('status')).stdout).toContain(`new/file: replay ${id} is unfinished`);
  const cancelled = await cli('replay', '--cancel', unwanted);
  const extra = Number(/had put (\d+) records/.exec(cancelled.stdout)?.[1]);
  expect(extra).toBeLessThan(500);

  await cli('resume', 'new/file');
  await until(() => daemon.output.stderr.includes(`replay ${id} to new/file has put 1,000 records`));
  expect(await cli('replay', '--since', '2h', '--to', 'new/file')).toMatchObject({
    code: 0,
    stdout: 'put 1,000 records in line for new/file\n',
    stderr: expect.stringContaining('is not done again'),
  });
  await daemon.stop();
  await cli('run', '--once');
  expect(linesOf(cwd, 'new.log').length).toBe(1000 + extra);
  expect(new Set(linesOf(cwd, 'new.log'))).toEqual(new Set(kept.split('\n').slice(0, -1)));
});

test("archives keep their keys and ids, are read as they were at the start, and get their own queue's steps once", async () => {
  const { cwd, cli, kept } = await retaining(1000);
  const archived = `${kept}{"n":-1,"logKey":"a.b","logId":"another-spool-7"}\n`;
  const lines = archived.split(/(?<=\n)/);
  writeFileSync(join(cwd, 'old.log.1.gz'), gzipSync(lines.slice(0, 500).join('')));
  writeFileSync(join(cwd, 'old.log'), lines.slice(500).join(''));
  const stored = await cli('replay', '--file', 'old.log*', '--to', 'new/file');
  expect([stored.stdout, stored.stderr]).toEqual([
    expect.stringContaining('1,001 records'),
    expect.stringContaining('keep the files'),
  ]);
  await cli('replay', '--file', 'keep.log', '--to', 'keep/copy');
  appendFileSync(join(cwd, 'old.log'), '{"late":true}\n');
  renameSync(join(cwd, 'old.log'), join(cwd, 'old.log.2'));
  await cli('run', '--once');
  expect([textOf(cwd, 'new.log') === archived, textOf(cwd, 'copy.log') === kept + kept]).toEqual([
    true,
    true,
  ]);
});
