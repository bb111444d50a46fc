// The app's handle on its delivery thread. The thread keeps no app alive, and is started again if it dies.
/// <reference lib="es2024.sharedmemory" />
import { Worker } from 'node:worker_threads';
import { ConfigError } from '../config/problems.js';
import type { Config } from '../config/schema.js';
import { CLOSE_GRACE_MS } from '../host/app/options.js';
import { describeError } from '../support/text.js';
import { formatDuration } from '../support/units.js';
import { backoffMs, within } from '../support/wait.js';
import { report } from './descriptors.js';
import { DEAD, type Request, type WorkerData } from './worker-protocol.js';

/** Set by build.js: worker.ts as one packed script. So no bundler has a file to find. */
declare const PACKED_WORKER: string;

/** Little of what the thread allocates lives long, and by default V8 would let this part grow to 48 MiB. */
const resourceLimits = { maxYoungGenerationSizeMb: 12 };
const RESTART = { min: 100, max: 30_000 };

interface Thread {
  worker: Worker;
  /** How many requests to finish were sent, and how many the worker has carried out. */
  asked: number;
  finished: Int32Array;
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

export class DeliveryThread {
  #thread: Thread | undefined;
  #restart: NodeJS.Timeout | undefined;
  #restarts = 0;

  constructor(readonly config: Config) {
    this.#start();
  }

  /** Has the thread deliver what it can, and returns a function that blocks until it has. */
  finishAtExit(drainMs: number): () => void {
    const deadline = performance.now() + drainMs + CLOSE_GRACE_MS;
    const thread = this.#askToFinish(drainMs);
    return () => {
      if (!thread) return;
      const { asked, finished } = thread;
      for (let seen = 0; seen < asked && performance.now() < deadline; seen = Atomics.load(finished, 0))
        Atomics.wait(finished, 0, seen, deadline - performance.now());
    };
  }

  /** Delivers what it can, and then no more until `resume`. */
  async finish(drainMs: number): Promise<void> {
    const thread = this.#askToFinish(drainMs);
    if (thread) await within(drainMs + CLOSE_GRACE_MS, hasFinished(thread));
  }

  resume(): void {
    this.#thread?.worker.postMessage({ kind: 'resume' } satisfies Request);
  }

  /** Ends the thread for good. */
  async stop(): Promise<void> {
    const worker = this.#thread?.worker;
    this.#thread = undefined;
    clearTimeout(this.#restart);
    await worker?.terminate();
  }

  #askToFinish(drainMs: number): Thread | undefined {
    if (!this.#thread || Atomics.load(this.#thread.finished, 0) === DEAD) this.#start();
    if (!this.#thread) return undefined;
    this.#thread.asked++;
    this.#thread.worker.postMessage({ kind: 'finish', drainMs } satisfies Request);
    return this.#thread;
  }

  #start(): void {
    clearTimeout(this.#restart);
    const finished = new Int32Array(new SharedArrayBuffer(4));
    const workerData: WorkerData = { config: this.config, finished, origin: import.meta.url };
    // The app's preloads are not run again: one that makes a logger would start threads without end.
    const { NODE_OPTIONS: _, ...env } = process.env;
    const startedAt = performance.now();
    try {
      const worker = new Worker(PACKED_WORKER, {
        eval: true,
        name: 'topiclog',
        execArgv: [],
        env,
        workerData,
        resourceLimits,
      });
      this.#thread = { worker, asked: 0, finished };
      worker.on('error', (error) => report.say(`the delivery thread failed: ${describeError(error)}`));
      worker.on('exit', () => this.#thread?.worker === worker && this.#startLater(startedAt));
      worker.unref();
    } catch (error) {
      report.say(`the delivery thread cannot start: ${describeError(error)}`);
      this.#startLater(startedAt);
    }
  }

  #startLater(startedAt: number): void {
    if (performance.now() - startedAt > RESTART.max) this.#restarts = 0;
    const ms = Math.round(backoffMs(this.#restarts++, RESTART));
    report.say(
      `the delivery thread has stopped, and starts again in ${formatDuration(ms)}; records wait on disk`,
    );
    this.#thread = undefined;
    this.#restart = setTimeout(() => this.#start(), ms).unref();
  }
}

async function hasFinished({ asked, finished }: Thread): Promise<void> {
  for (let seen = 0; seen < asked; seen = Atomics.load(finished, 0))
    await Atomics.waitAsync(finished, 0, seen).value;
}
