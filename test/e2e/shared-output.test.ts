// Real processes, each with a spool of its own, that write one output. KILLS sets how many kills are tried.
import { randomInt } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { isLocked } from '../../src/spool/lock.js';
import { filesIn } from '../sinks/disk/harness.js';
import { appFolder, upTo, withDestination } from '../support/apps.js';
import { BIN, linesOf, ndjson, runCli, scratch, startCli, startProcess, until } from '../support/index.js';

const KILLS = Number(process.env.KILLS ?? 4);
const RUN = ['run', '--once', 'in.log'];
const ROTATE = { size: '100KiB', gzip: true };

const config = (sink: object) =>
  JSON.stringify({
    spool: { dir: 'spool' },
    queues: { all: { bindings: ['#'], sinks: { file: { type: 'disk', ...sink } } } },
  });

const input = (writer: string, count: number, systems = 2) =>
  ndjson(upTo(count).map((n) => ({ writer, n, system: `s${n % systems}`, msg: 'é'.repeat(n % 90) })));

const release = (writer: string, count: number, sink: object) =>
  scratch({ 'topiclog.yaml': config(sink), 'in.log': input(writer, count) });

/** Each writer's numbers, in the order of the files' names. A torn line fails to parse. */
function numbersIn(dir: string) {
  const numbers: Record<string, number[]> = {};
  for (const line of Object.values(filesIn(dir)).join('').split('\n').slice(0, -1)) {
    const { writer, n } = JSON.parse(line);
    numbers[writer] ??= [];
    numbers[writer].push(n);
  }
  return numbers;
}

const tally = (numbers: number[]) => ({
  count: numbers.length,
  wrongAt: numbers.findIndex((n, index) => n !== index),
});

function expectAllInOrder(dir: string, count: number) {
  const whole = { count, wrongAt: -1 };
  expect(Object.values(numbersIn(dir)).map(tally)).toEqual([whole, whole]);
}

it.each([
  ['that is rotated and compressed', ROTATE],
  ['that is not rotated', undefined],
])('takes turns at a file %s, by its name and by a link', async (_, rotate) => {
  const logs = scratch();
  const a = release('a', 20_000, { path: join(logs, 'out.log'), rotate });
  const b = release('b', 20_000, { path: 'link.log', rotate });
  symlinkSync(join(logs, 'out.log'), join(b, 'link.log'));
  for (const result of await Promise.all([a, b].map((cwd) => runCli(RUN, { cwd })))) {
    expect(result).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/cannot|failing/) });
  }
  expectAllInOrder(logs, 20_000);
  expect(readdirSync(logs).filter((name) => !/^out\.(.*Z\.)?log(\.gz)?$/.test(name))).toEqual([]);
});

it('takes turns between an app and the command, at the files of a template', async () => {
  const logs = scratch();
  const sink = { path: join(logs, '{system}.log'), rotate: { ...ROTATE, size: '50KiB' } };
  const app = appFolder({ 'topiclog.yaml': config(sink) }).start(`${withDestination({ drain: '1m' })}
    for (let n = 0; n < 10_000; n++) {
      log.info({ writer: 'app', n, system: 's' + (n % 2) });
      if (n % 100 === 0) await new Promise((resolve) => setTimeout(resolve, 5));
    }`);
  await until(() => readdirSync(logs).length > 0);
  expect(await runCli(RUN, { cwd: release('command', 10_000, sink) })).toMatchObject({ code: 0 });
  expect(await app.exited).toMatchObject({ code: 0, stderr: '' });
  const { app: own, command } = numbersIn(logs);
  for (const numbers of [own, command])
    expect(tally(numbers.sort((a, b) => a - b))).toEqual({ count: 10_000, wrongAt: -1 });
});

it.each([
  ['rotates and compresses', { size: '300KiB', gzip: true }],
  ['appends', undefined],
])(
  'writes each record once when one is killed while the other %s',
  { timeout: 60_000 + KILLS * 10_000 },
  async (_, rotate) => {
    const logs = scratch();
    const count = 10_000 * KILLS;
    const path = join(logs, 'out.log');
    const folders = ['a', 'b'].map((writer) => release(writer, count, { path, rotate }));
    const size = () => statSync(path, { throwIfNoEntry: false })?.size;
    for (let kill = 0; kill < KILLS; kill++) {
      const before = size();
      const run = startCli(RUN, { cwd: folders[kill % 2] });
      while (size() === before && run.child.exitCode === null) await sleep(1);
      await sleep(randomInt(2) * randomInt(30));
      await run.stop('SIGKILL');
    }
    for (const cwd of folders) expect(await runCli(RUN, { cwd })).toMatchObject({ code: 0 });
    expectAllInOrder(logs, count);
  },
);

it('waits for a writer that is stopped, says why, and still obeys SIGTERM', async () => {
  const logs = scratch();
  const path = join(logs, 'out.log');
  const [a, b] = ['a', 'b'].map((writer) => release(writer, 20_000, { path, rotate: { size: '50KiB' } }));
  const stopped = startCli(RUN, { cwd: a });
  for (;;) {
    while (!isLocked(path) && stopped.child.exitCode === null) await sleep(1);
    expect(stopped.child.kill('SIGSTOP')).toBe(true);
    await sleep(20); // For the signal to arrive.
    if (isLocked(path)) break;
    stopped.child.kill('SIGCONT');
  }
  const waiting = startCli(['run', 'in.log'], { cwd: b });
  await until(() => expect(waiting.output.stderr).toContain(`${path}: another process has it locked`));
  expect(await waiting.stop()).toMatchObject({ signal: null });
  expect(numbersIn(logs).b).toBeUndefined();
  stopped.child.kill('SIGCONT');
  expect(await runCli(RUN, { cwd: b })).toMatchObject({ code: 0 });
  expect(await stopped.exited).toMatchObject({ code: 0 });
  expectAllInOrder(logs, 20_000);
});

it('writes many more files than it may have open', async () => {
  const cwd = scratch({
    'topiclog.yaml': config({ path: 'logs/{system}.log', maxFiles: 10_000 }),
    'in.log': input('a', 600, 300),
  });
  const limited = ['-c', 'ulimit -n 128 && exec "$@"', 'sh', process.execPath, BIN, ...RUN];
  const result = await startProcess('sh', limited, { cwd }).exited;
  expect(result).toMatchObject({ code: 0, stderr: expect.not.stringContaining('EMFILE') });
  expect(upTo(300).filter((n) => linesOf(cwd, `logs/s${n}.log`).length !== 2)).toEqual([]);
});

it('deletes nothing early, and goes on rotating, when the clock is 30 days ahead for a while', async () => {
  const cwd = scratch({
    'topiclog.yaml': config({ path: 'logs/out.log', rotate: { every: '100ms', keepFor: '14d' } }),
    'clock.cjs': `const { now } = Date;
      Date.now = () => now() + (require('node:fs').existsSync('ahead') ? 30 * 86_400_000 : 0);`,
  });
  mkdirSync(join(cwd, 'logs'));
  const daemon = startCli(['run'], { cwd, input: true, env: { NODE_OPTIONS: '--require ./clock.cjs' } });
  for (const n of upTo(6)) {
    if (n === 2) writeFileSync(join(cwd, 'ahead'), '');
    if (n === 4) rmSync(join(cwd, 'ahead'));
    daemon.child.stdin?.write(ndjson([{ writer: 'a', n }]));
    await until(() => readdirSync(join(cwd, 'logs')).filter((name) => name !== 'out.log').length === n + 1);
  }
  await daemon.stop();
  expect(numbersIn(join(cwd, 'logs'))).toEqual({ a: upTo(6) });
});
