// `topiclog replay`, with real processes and real kills.
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { soleAnswer } from '../../src/host/owner/client.js';
import { askOwner } from '../../src/host/owner/control-client.js';
import { ownerStatus } from '../library/owner-status.js';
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

/** A daemon that has retained and delivered `count` records. */
async function retaining(count: number) {
  const input = ndjson(
    range(0, count).map((n) => ({ n, a: 1, level: n % 2 === 0 ? 30 : 50, system: 'shop' })),
  );
  const cwd = scratch({ 'topiclog.yaml': CONFIG, 'in.log': input });
  const daemon = await startDaemon({ cwd }, ['in.log']);
  await until(async () => (await ownerStatus({ cwd })).sinks['keep/file'].delivered === count);
  const cli = (...args: string[]) => runCli(args, { cwd });
  return { cwd, cli, daemon, kept: textOf(cwd, 'keep.log') };
}

/** Waits until the daemon has nothing more for the target, and returns what that has. */
async function replayed(cwd: string) {
  await until(async () => {
    const { replays = [], sinks } = await ownerStatus({ cwd });
    return replays.every(({ finished }) => finished) && sinks['new/file'].backlog === 0;
  });
  return textOf(cwd, 'new.log');
}

async function setPaused(cwd: string, paused: boolean) {
  const answers = await askOwner(join(cwd, 'spool'), 'setPaused', ['new/file', paused]);
  await soleAnswer(answers as AsyncIterable<unknown>);
}

test('with nothing running, the next run delivers it, and the same command then does it again', async () => {
  const { cwd, cli, daemon } = await retaining(1200);
  const args = ['replay', '*.error.*', '--where', 'n<1000', '--since', '2h', '--to', 'new/file'];
  const expected = linesOf(cwd, 'keep.log')
    .slice(0, 1000)
    .filter((_, n) => n % 2 === 1);
  const [dry, wrong] = await Promise.all([
    cli(...args, '--dry-run'),
    cli('replay', '--to', 'new/fiel'),
    daemon.stop(),
  ]);
  expect(dry.stdout).toMatch(/^would put 500 records/);
  expect([wrong.code, wrong.stderr]).toEqual([2, expect.stringContaining('keep/file, keep/copy, new/file')]);

  expect(await cli(...args)).toMatchObject({
    code: 0,
    stdout: 'replaying 500 records to new/file; the next run delivers them\n',
    stderr: expect.stringContaining('the range reaches past what is retained'),
  });
  await startDaemon({ cwd });
  await replayed(cwd);
  expect(linesOf(cwd, 'new.log')).toEqual(expected);

  expect((await cli(...args)).stdout).toBe('put 500 records in line for new/file\n');
  await replayed(cwd);
  expect(linesOf(cwd, 'new.log')).toEqual([...expected, ...expected]);
});

test('after kills of the command, the daemon or both, a disk sink has each record once', {
  timeout: 60_000 + 5000 * KILLS,
}, async () => {
  let { cwd, daemon, kept } = await retaining(4000 * KILLS);
  const args = ['replay', '--since', '2h', '--to', 'new/file'];
  const size = () => textOf(cwd, 'new.log').length;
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
  expect((await replayed(cwd)) === kept).toBe(true);
});

test('Ctrl-C leaves it to go on; it can be seen and cancelled, and its end is told once', async () => {
  const { cwd, cli, daemon, kept } = await retaining(600);
  await setPaused(cwd, true);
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
  await interrupted('*.error.*');
  const [list, status, cancelled] = await Promise.all([
    cli('replay', '--list'),
    cli('status'),
    cli('replay', '--cancel', unwanted),
  ]);
  expect(list.stdout).toMatch(new RegExp(`${id} +unfinished .* --since 2h --to new/file`));
  expect(status.stdout).toContain(`new/file: replay ${id} is unfinished`);
  const extra = Number(/had put (\d+) records/.exec(cancelled.stdout)?.[1]);
  expect(extra).toBeLessThan(300);

  await setPaused(cwd, false);
  await replayed(cwd);
  await until(() => daemon.output.stderr.includes(`replay ${id} to new/file has put 600 records`));
  expect(await cli('replay', '--since', '2h', '--to', 'new/file')).toMatchObject({
    code: 0,
    stdout: 'put 600 records in line for new/file earlier, and none now\n',
    stderr: expect.stringContaining('is not done again'),
  });
  const again = await cli('replay', '--since', '2h', '*.error.*', '--to', 'new/file', '--again');
  expect(again.stdout).toBe('put 300 records in line for new/file\n');
  await replayed(cwd);
  expect(linesOf(cwd, 'new.log').length).toBe(600 + extra + 2 * 300);
  expect(new Set(linesOf(cwd, 'new.log'))).toEqual(new Set(kept.split('\n').slice(0, -1)));
});

test("archives keep their keys and ids, are read as they were at the start, and get their own queue's steps once", async () => {
  const { cwd, cli, daemon, kept } = await retaining(600);
  await daemon.stop();
  const archived = `${kept}{"n":-1,"logKey":"a.b","logId":"another-spool-7"}\n`;
  const lines = archived.split(/(?<=\n)/);
  writeFileSync(join(cwd, 'old.log.1.gz'), gzipSync(lines.slice(0, 300).join('')));
  writeFileSync(join(cwd, 'old.log'), lines.slice(300).join(''));
  const stored = await cli('replay', '--file', 'old.log*', '--to', 'new/file');
  expect([stored.stdout, stored.stderr]).toEqual([
    expect.stringContaining('601 records'),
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

test("a file's times are read in the command's zone, whatever the daemon's is", async () => {
  const lines = ['08:30', '09:30', '10:30'].map((time) => `2026-06-01 ${time}:00 INFO up\n`);
  const cwd = scratch({ 'topiclog.yaml': CONFIG, 'old.txt': lines.join('') });
  await startDaemon({ cwd, env: { TZ: 'UTC' } });
  const range = ['--since', '2026-06-01T09:00', '--until', '2026-06-01T10:00'];
  await runCli(['replay', '--file', 'old.txt', ...range, '--to', 'new/file'], {
    cwd,
    env: { TZ: 'Asia/Tokyo' },
  });
  expect(JSON.parse(await replayed(cwd))).toMatchObject({ time: Date.parse('2026-06-01T09:30+09:00') });
});
