// What tests of every kind share: scratch folders, the real command, and waiting on conditions.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { Reporter } from '../../src/support/reporter.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, 'bin/topiclog.js');

/** A folder that holds `files`, removed after the test. */
export function scratch(files: Record<string, string | Buffer> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'topiclog-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** A file's text, empty if it is not there yet. */
export const textOf = (...path: string[]) =>
  existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : '';

/** A file's whole lines. */
export const linesOf = (...path: string[]) =>
  textOf(...path)
    .split('\n')
    .slice(0, -1);

export const ndjson = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** Waits until `check` stops throwing and gives something other than false. */
export function until<T>(check: () => T | Promise<T>, timeout = 30_000) {
  return vi.waitFor(
    async () => {
      const result = await check();
      if (result === false) throw new Error(`still false: ${check}`);
      return result;
    },
    { timeout, interval: 20 },
  );
}

export function recordingReporter() {
  const messages: string[] = [];
  return { messages, report: new Reporter((line) => messages.push(line.trimEnd())) };
}

export { freePort } from './port.js';

interface ProcessOptions {
  cwd: string;
  env?: Record<string, string>;
  /** Piped to stdin, which is then closed. With `true` the pipe stays open. */
  input?: string | Buffer | true;
}

/** Starts a program, and kills it after the test if it still runs. */
export function startProcess(command: string, args: string[], { cwd, env, input }: ProcessOptions) {
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin?.on('error', () => {});
  if (input !== undefined && input !== true) child.stdin?.end(input);
  const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop('SIGKILL')));
  return { child, output, exited, stop };
}

export const startCli = (args: string[], options: ProcessOptions) =>
  startProcess(process.execPath, [BIN, ...args], options);

export const runCli = (args: string[], options: ProcessOptions) => startCli(args, options).exited;

/** Starts `topiclog run`, and waits until its sources have started. */
export async function startDaemon(options: ProcessOptions, args: string[] = []) {
  const daemon = startCli(['run', ...args], options);
  await until(() => daemon.output.stderr.includes('topiclog: running') || daemon.child.exitCode !== null);
  if (daemon.child.exitCode !== null) throw new Error(`the daemon did not start:\n${daemon.output.stderr}`);
  return daemon;
}

/** Tests of the largest records run at full size with the interop tests, and elsewhere at a quarter, heap and all. */
export const RECORD_SCALE = process.env.FULL_SIZE ? 1 : 1 / 4;
export const SMALL_HEAP = { NODE_OPTIONS: `--max-old-space-size=${256 * RECORD_SCALE}` };
