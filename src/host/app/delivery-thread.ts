// The app's handle on its delivery thread. The thread runs only while it has a job, keeps no app alive, and is started
// again if it dies.
/// <reference lib="es2024.sharedmemory" />
import { closeSync, openSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { clearTimeout, setTimeout } from 'node:timers';
import { fileURLToPath } from 'node:url';
import type { Worker } from 'node:worker_threads';
import { ConfigError } from '../../config/problems.js';
import type { Config } from '../../config/schema.js';
import { describeError } from '../../support/text.js';
import { formatDuration } from '../../support/units.js';
import { backoffMs, within } from '../../support/wait.js';
import { report } from './descriptors.js';
import { CLOSE_GRACE_MS } from './options.js';
import {
  DEAD,
  type Job,
  type Request,
  type Standby,
  type WorkerData,
  withoutPreloads,
} from './worker-protocol.js';

/** Set by build.js: the script that runs worker.ts out of a pack, and the name of the pack's file beside this one. */
declare const WORKER: { script: string; packFile: string };
/** Set by build.js: the pack in base64, for a bundle, which has no such file. It is loaded at its first use. */
declare const PACKED_WORKER: string;

/** Little of what the thread allocates lives long, and by default V8 would let this part grow to 48 MiB. */
const resourceLimits = { maxYoungGenerationSizeMb: 3 };
const RESTART = { min: 100, max: 30_000 };

interface Thread {
  worker: Worker;
  /** How many requests were sent, and how many the worker has carried out. */
  asked: number;
  done: Int32Array;
}

/** A config that was given as an object may hold values, such as functions, that cannot be sent to a worker. */
export function checkSendable(config: Config): void {
  try {
    structuredClone(config);
  } catch (error) {
    throw new ConfigError([
      `config: a module sink's options go to another thread, so they must be plain data: ${describeError(error)}`,
    ]);
  }
}

function openPack(): number | undefined {
  try {
    const origin = import.meta.url;
    return openSync(
      join(dirname(origin.startsWith('file:') ? fileURLToPath(origin) : origin), WORKER.packFile),
      'r',
    );
  } catch {
    return undefined;
  }
}

export class DeliveryThread {
  /** The jobs that it runs, each with the number of the request that started it. */
  readonly #jobs = new Map<Job, number | undefined>();
  /** Opened at once, since the package may be upgraded or removed before the thread is needed. */
  readonly #pack = openPack();
  #thread: Thread | undefined;
  #restart: NodeJS.Timeout | undefined;
  #restarts = 0;
  #finishing = 0;

  /** `onStandby` is called when a job has ended because another has its spool. */
  constructor(private readonly onStandby: () => void) {}

  runs(job: Job): boolean {
    return this.#jobs.has(job);
  }

  start(job: Job): void {
    if (!this.#thread && !this.#restart) this.#startThread();
    this.#jobs.set(job, this.#ask({ kind: 'start', ...job }));
  }

  /** Has the thread deliver what it can for each job, within that job's time, and blocks until it has. */
  finishAtExit(drains: Map<Job, number>): void {
    const deadline = performance.now() + Math.max(...drains.values()) + CLOSE_GRACE_MS;
    const thread = this.#askToFinish(drains);
    if (!thread) return;
    const { asked, done } = thread;
    for (let seen = 0; seen < asked && performance.now() < deadline; seen = Atomics.load(done, 0))
      Atomics.wait(done, 0, seen, deadline - performance.now());
  }

  /** Delivers what it can, and then no more until the job is started again. */
  async finish(job: Job, drainMs: number): Promise<void> {
    const thread = this.#askToFinish(new Map([[job, drainMs]]));
    this.#finishing++;
    if (thread) await within(drainMs + CLOSE_GRACE_MS, isDone(thread));
    this.#finishing--;
  }

  async stopIfIdle(): Promise<void> {
    if (this.#jobs.size > 0 || this.#finishing > 0) return;
    const worker = this.#thread?.worker;
    this.#thread = undefined;
    this.#cancelRestart();
    await worker?.terminate();
  }

  /** For good, once every job is finished. */
  async close(): Promise<void> {
    await this.stopIfIdle();
    if (this.#pack !== undefined) closeSync(this.#pack);
  }

  /** Gives the request's number. */
  #ask(request: Request): number | undefined {
    if (!this.#thread) return undefined;
    this.#thread.worker.postMessage(request);
    return ++this.#thread.asked;
  }

  #askToFinish(drains: Map<Job, number>): Thread | undefined {
    if (drains.size === 0) return undefined;
    for (const job of drains.keys()) this.#jobs.delete(job);
    if (!this.#thread || Atomics.load(this.#thread.done, 0) === DEAD) this.#startThread();
    for (const [job, drainMs] of drains) this.#ask({ kind: 'finish', drainMs, ...job });
    return this.#thread;
  }

  #startThread(): void {
    this.#cancelRestart();
    const done = new Int32Array(new SharedArrayBuffer(4));
    const startedAt = performance.now();
    try {
      const pack = this.#pack ?? Buffer.from(PACKED_WORKER, 'base64');
      const worker = new (process.getBuiltinModule('node:worker_threads').Worker)(WORKER.script, {
        eval: true,
        name: 'topiclog',
        execArgv: [],
        env: withoutPreloads(process.env),
        workerData: { done, pack, origin: import.meta.url } satisfies WorkerData,
        resourceLimits,
      });
      this.#thread = { worker, asked: 0, done };
      worker.on('message', (standby) => this.#thread?.worker === worker && this.#standBy(standby));
      worker.on('error', (error) => report.say(`the delivery thread failed: ${describeError(error)}`));
      worker.on('exit', () => this.#thread?.worker === worker && this.#startLater(startedAt));
      worker.unref();
      for (const job of this.#jobs.keys()) this.start(job);
    } catch (error) {
      report.say(`the delivery thread cannot start: ${describeError(error)}`);
      this.#startLater(startedAt);
    }
  }

  #standBy({ request }: Standby): void {
    for (const [job, startedBy] of this.#jobs) if (startedBy === request) this.#jobs.delete(job);
    void this.stopIfIdle();
    this.onStandby();
  }

  #startLater(startedAt: number): void {
    if (performance.now() - startedAt > RESTART.max) this.#restarts = 0;
    const ms = Math.round(backoffMs(this.#restarts++, RESTART));
    report.say(
      `the delivery thread has stopped, and starts again in ${formatDuration(ms)}; records wait on disk`,
    );
    this.#thread = undefined;
    this.#restart = setTimeout(() => this.#startThread(), ms).unref();
  }

  #cancelRestart(): void {
    clearTimeout(this.#restart);
    this.#restart = undefined;
  }
}

async function isDone({ asked, done }: Thread): Promise<void> {
  for (let seen = 0; seen < asked; seen = Atomics.load(done, 0)) await Atomics.waitAsync(done, 0, seen).value;
}
