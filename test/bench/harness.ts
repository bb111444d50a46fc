// Runs contenders in turn, round after round, and prints their medians side by side.
// Only ratios from one such run mean anything: absolute speeds vary too much between runs.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '5' },
    scale: { type: 'string', default: '1' },
    records: { type: 'string' },
    only: { type: 'string' },
  },
});

export const settings = {
  suites: positionals,
  rounds: Number(values.rounds),
  scale: Number(values.scale),
  records: values.records === undefined ? undefined : Number(values.records),
  only: values.only,
};
export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'bin/topiclog.js');
export const missed: string[] = [];

const workDir = mkdtempSync(join(tmpdir(), 'topiclog-bench-'));
const children = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(workDir, { recursive: true, force: true });
});
process.on('SIGINT', () => process.exit(130));

const folders: string[] = [];

/** A folder that lasts until the bench ends. */
export const lastingFolder = () => mkdtempSync(join(workDir, 'run-'));

/** A folder that lasts until the suite ends. */
export function newFolder() {
  folders.push(lastingFolder());
  return folders[folders.length - 1];
}

/** What is still unsynced must not be written in the next run's time. */
export const sync = () => once(spawn('sync'), 'close');

/** Ends what a suite left running, and removes its folders. */
export async function cleanUp() {
  for (const child of children) child.kill('SIGKILL');
  await Promise.all(Array.from(children, (child) => once(child, 'close')));
  for (const dir of folders.splice(0)) rmSync(dir, { recursive: true, force: true });
}

export const scaled = (count: number) => Math.max(1, Math.round(count * settings.scale));

/** How many records an input has. `--records` gives all the same number. */
export const sized = (count: number) => settings.records ?? scaled(count);

/** Whether a comparison's title passes `--only`. */
export const wanted = (title: string) => title.includes(settings.only ?? '');

export function writeConfig(dir: string, config: object, name = 'topiclog.yaml') {
  writeFileSync(join(dir, name), stringify(config, { aliasDuplicateObjects: false }));
}

export interface Measurement {
  seconds: number;
  peakMiB?: number;
}

export interface Contender {
  name: string;
  /** Does the job once in an empty folder, and throws if the output is wrong. */
  run(dir: string): Promise<Measurement>;
  /** The job's size, where it differs from the comparison's. */
  records?: number;
  bytes?: number;
  /** Fewer than the comparison's, for one that is too slow to repeat. */
  rounds?: number;
}

export interface Result extends Measurement {
  /** Records a second. */
  rate: number;
  byteRate: number;
}

export const median = (numbers: number[]) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

export async function compare(
  title: string,
  job: { records: number; bytes?: number; rounds?: number },
  contenders: Contender[],
) {
  const rounds = Math.min(job.rounds ?? Infinity, settings.rounds);
  console.log(`\n${title} (median of ${rounds})`);
  const runs = contenders.map((): Measurement[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, { run, rounds: own = rounds }] of contenders.entries()) {
      if (round >= own) continue;
      const dir = newFolder();
      await sync();
      runs[index].push(await run(dir));
      rmSync(dir, { recursive: true });
    }
  }
  const results: Record<string, Result> = {};
  const width = Math.max(...contenders.map(({ name }) => name.length));
  for (const [index, { name, records = job.records, bytes = job.bytes ?? 0 }] of contenders.entries()) {
    const times = runs[index].map((run) => run.seconds);
    const seconds = median(times);
    const peakMiB = Math.max(...runs[index].map((run) => run.peakMiB ?? 0));
    results[name] = { seconds, peakMiB, rate: records / seconds, byteRate: bytes / seconds };
    const columns = [
      `${seconds.toFixed(3)} s`,
      `${Math.round(records / seconds).toLocaleString('en')}/s`,
      bytes ? `${Math.round(bytes / seconds / 1e6)} MB/s` : '',
      peakMiB ? `${Math.round(peakMiB)} MiB` : '',
    ];
    const spread = `(${Math.min(...times).toFixed(2)} to ${Math.max(...times).toFixed(2)} s${times.length < rounds ? `, ${times.length} run` : ''})`;
    console.log(`  ${name.padEnd(width)}${columns.map((column) => column.padStart(13)).join('')}  ${spread}`);
  }
  return results;
}

/** Prints a figure, beside its target if it has one. */
export function figure(label: string, value: number, target?: { atLeast: number } | { atMost: number }) {
  const text = `${label}: ${Number(value.toPrecision(3))}`;
  if (!target) return console.log(`  ${text}`);
  const [bound, met] =
    'atLeast' in target
      ? [`at least ${target.atLeast}`, value >= target.atLeast]
      : [`at most ${target.atMost}`, value <= target.atMost];
  console.log(`  ${text} (target ${bound}: ${met ? 'met' : 'MISSED'})`);
  if (!met) missed.push(`${text}, target ${bound}`);
}

export async function waitFor(
  check: () => boolean | Promise<boolean>,
  { everyMs = 3, limitMs = 300_000 } = {},
) {
  for (const deadline = Date.now() + limitMs; !(await check()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${check}`);
  }
}

/** Hands `take` the numbers up to `count` as they fall due, in ranges, at `rate` a second. */
export async function paced(
  count: number,
  rate: number,
  take: (from: number, to: number) => void,
  everyMs = 1,
) {
  for (let [from, began] = [0, performance.now()]; from < count; await sleep(everyMs)) {
    const to = Math.min(count, Math.floor(((performance.now() - began) * rate) / 1000));
    if (to > from) take(from, to);
    from = to;
  }
}

/** How far the last quarter of the samples stands above the second. The first is left for warming up. */
export function growth(samples: number[]) {
  const quarter = Math.ceil(samples.length / 4);
  return median(samples.slice(-quarter)) - median(samples.slice(quarter, 2 * quarter));
}

/** Starts a program, with a stopwatch and a watch on its peak memory. */
export function launch(
  command: string,
  args: string[],
  cwd: string,
  stdio: ('ignore' | 'pipe' | number)[] = ['ignore', 'ignore'],
) {
  const child = spawn(command, args, { cwd, stdio: [...stdio, 'pipe'] });
  const began = performance.now(); // After the fork, whose cost grows with the bench's own memory.
  children.add(child);
  let stderr = '';
  child.stderr?.on('data', (text) => {
    stderr += text;
  });
  let peakMiB = 0;
  const measure = (): Measurement => {
    try {
      const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
      peakMiB = Math.max(peakMiB, Number(peak?.[1] ?? 0) / 1024);
    } catch {} // It has ended, or this is not Linux.
    return { seconds: (performance.now() - began) / 1000, peakMiB };
  };
  const watch = setInterval(measure, 10);
  const exited = once(child, 'close').then(([code]) => {
    clearInterval(watch);
    children.delete(child);
    return code as number | null;
  });
  return {
    child,
    began,
    measure,
    /** What it holds now, and the CPU time that it has used. Linux only. */
    usage() {
      const read = (file: string) => readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
      const [userTicks, systemTicks] = read('stat').split(') ')[1].split(' ').slice(11, 13).map(Number);
      return {
        residentMiB: Number(/VmRSS:\s*(\d+)/.exec(read('status'))?.[1]) / 1024,
        descriptors: readdirSync(`/proc/${child.pid}/fd`).length,
        bytesWritten: Number(/^write_bytes: (\d+)/m.exec(read('io'))?.[1]),
        cpuSeconds: (userTicks + systemTicks) / 100,
      };
    },
    /** Like `waitFor`, but throws if the program ends first. */
    until: (check: () => boolean) =>
      waitFor(() => {
        if (children.has(child)) return check();
        throw new Error(`${command} ${args.join(' ')} ended early:\n${stderr}`);
      }),
    stderr: () => stderr,
    /** Waits for it to end by itself, with `expected` as its status. */
    async finish(expected = 0) {
      const code = await exited;
      if (code !== expected) throw new Error(`${command} ${args.join(' ')} ended with ${code}:\n${stderr}`);
      return measure();
    },
    async stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
  };
}

export type Running = ReturnType<typeof launch>;

export const topiclog = (args: string[], cwd: string, stdio?: Parameters<typeof launch>[3]) =>
  launch(process.execPath, [BIN, ...args], cwd, stdio);

export async function startDaemon(cwd: string) {
  const daemon = topiclog(['run'], cwd);
  await daemon.until(() => daemon.stderr().includes('topiclog: running'));
  return daemon;
}
