// A destination whose records stop at their queues. Each is routed before its write returns.
import { suggest } from '../config/problems.js';
import type { Config } from '../config/schema.js';
import type { RecordBatch } from '../delivery/batch.js';
import type { LevelValues } from '../host/app/custom-levels.js';
import { report } from '../host/app/descriptors.js';
import { LogStream, type LogTarget } from '../host/app/log-stream.js';
import { readAppOptions } from '../host/app/options.js';
import { AppRouter } from '../host/app/router.js';
import { SANDBOX } from '../host/app/sandbox.js';
import { isMapping } from '../support/data.js';
import type { Capture, CapturedRecord, CaptureOptions } from './types.js';

interface Stored {
  key: string;
  json: string;
}

class Recorder implements LogTarget {
  readonly all: Stored[] = [];
  readonly queues: Map<string, Stored[]>;
  readonly #router: AppRouter;

  constructor(
    readonly config: Config,
    private readonly system: string | undefined,
  ) {
    this.queues = new Map(Object.keys(config.queues).map((queue) => [queue, []]));
    this.#router = new AppRouter(config, report);
  }

  write(lines: string, system?: string): void {
    this.#route(Buffer.from(lines), this.system ?? system);
  }

  writeText(lines: Buffer): void {
    this.#route(lines, this.system);
  }

  useLevels(levels: LevelValues): void {
    this.#router.useLevels(levels);
  }

  /** Adds the summaries of alerts that are due by then. There is no timer to do so. */
  addSummaries(now: number): void {
    for (const [queue, batch] of this.#router.summaries(now)) this.#keep(queue, batch);
  }

  /** Forgets the records, and what the queues have counted. */
  clear(): void {
    for (const records of [this.all, ...this.queues.values()]) records.length = 0;
    this.#router.windows = undefined;
  }

  #keep(queue: string, batch: RecordBatch): void {
    for (const index of batch.indexes)
      this.queues.get(queue)?.push({ key: batch.key(index), json: String(batch.record(index)) });
  }

  #route(lines: Buffer, system: string | undefined): void {
    this.addSummaries(Date.now());
    const routed = this.#router.route(lines, { system });
    const { bytes, count, ends, keys, keyOf } = routed.records;
    for (let index = 0; index < count; index++) {
      const json = bytes.toString('utf8', ends[index - 1] ?? 0, ends[index]);
      this.all.push({ key: keys[keyOf[index]], json });
    }
    for (const queue of this.queues.keys()) {
      const batch = this.#router.batchFor(queue, routed);
      if (batch) this.#keep(queue, batch);
    }
  }
}

export class CaptureStream extends LogStream implements Capture {
  declare readonly [SANDBOX]?: typeof globalThis;
  readonly overflowed = 0;
  readonly #recorder: Recorder;

  constructor(options: CaptureOptions) {
    const { config } = readAppOptions(withSpool(options), ['sync', 'fsync', 'system'], report);
    const recorder = new Recorder(config, options.system);
    super(recorder);
    this.#recorder = recorder;
  }

  records<Fields>(queue?: string): CapturedRecord<Fields>[] {
    this.#recorder.addSummaries(Date.now());
    const { all, queues } = this.#recorder;
    const records = queue === undefined ? all : queues.get(queue);
    if (!records)
      throw new TypeError(
        `topiclog: there is no queue "${queue}"; ${suggest(String(queue), [...queues.keys()])}`,
      );
    const entries = records.map(({ key, json }) => `{"key":${JSON.stringify(key)},"record":${json}}`);
    // Jest's strict comparisons tell its own objects from those of another context.
    return (this[SANDBOX] ?? globalThis).JSON.parse(`[${entries.join()}]`);
  }

  clear(): void {
    this.#recorder.clear();
  }

  /** It calls back at once, since a test may have faked every way of calling later. */
  flush(callback?: () => void): void {
    this.endLine();
    callback?.();
  }

  flushSync(): void {}

  async drain(): Promise<void> {
    this.endLine();
    this.#recorder.addSummaries(Infinity);
  }

  close(): Promise<void> {
    return this.drain();
  }
}

/** A config that is an object must name a spool, though none is made here. */
function withSpool(options: CaptureOptions): CaptureOptions {
  const config = options?.config;
  if (!isMapping(config)) return options;
  return { ...options, config: { ...config, spool: { dir: 'unused', ...config.spool } } };
}
