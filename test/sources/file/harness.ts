// A file source on a spool that lives in memory, and outlasts the source's restarts.

import { onTestFinished } from 'vitest';
import { DescriptorBudget } from '../../../src/sources/budgets/descriptors.js';
import { MemoryBudget } from '../../../src/sources/budgets/memory.js';
import startFileSource from '../../../src/sources/file/index.js';
import { fileSourceOptions } from '../../../src/sources/file/options.js';
import { SourceHealth } from '../../../src/sources/health.js';
import type { SourceContext } from '../../../src/sources/source.js';
import { Notifier } from '../../../src/support/wait.js';
import { recordingReporter, until } from '../../support/index.js';

/** The lines numbered `from` up to `to`, as a file holds them. */
export const numbered = (from: number, to: number, pad = '') =>
  range(from, to)
    .map((n) => `{"n":${n},"pad":"${pad}"}\n`)
    .join('');

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);

/** No mode keeps root from reading a file, so a test that is run by root goes on as a user without rights. */
export function dropRoot() {
  if (process.geteuid?.() !== 0) return;
  process.seteuid?.(65534);
  onTestFinished(() => process.seteuid?.(0));
}

export class Harness {
  readonly lines: string[] = [];
  readonly origins: (string | undefined)[] = [];
  readonly oversized: string[] = [];
  readonly checkpoints = new Map<string, unknown>();
  readonly messages: string[];
  former = new Map<string, unknown>();
  ownOutputs: string[] = [];
  /** The checkpoints that each call of `accept` has changed. */
  readonly changes: Record<string, unknown>[] = [];
  onAccept = () => {};
  readonly #report;
  readonly #room = new Notifier();
  #full = false;

  constructor(
    public dir: string,
    readonly options: object = { paths: ['app.log'] },
  ) {
    const { messages, report } = recordingReporter();
    this.messages = messages;
    this.#report = report;
  }

  get numbers() {
    return this.lines.map((line) => JSON.parse(line).n);
  }

  get gaps() {
    return (this.checkpoints.get('gaps') as { count: number } | undefined)?.count ?? 0;
  }

  set full(full: boolean) {
    this.#full = full;
    this.#room.notify();
  }

  /** Waits until there are at least `count` lines, and gives their numbers. */
  async received(count: number) {
    await until(() => this.lines.length >= count);
    return this.numbers;
  }

  async start(options: object = {}, once = false) {
    const harness = this;
    let stopping: Promise<void> | undefined;
    let isStopping = false;
    const context: SourceContext = {
      name: 'app',
      baseDir: this.dir,
      report: this.#report,
      once,
      checkpoints: new Map(this.checkpoints),
      health: new SourceHealth(),
      formerCheckpoints: this.former,
      isOwnOutput: (path) => this.ownOutputs.includes(path),
      descriptors: new DescriptorBudget(() => 256),
      memory: new MemoryBudget(() => this.#full),
      get full() {
        return harness.#full;
      },
      ready: () => this.#room.until(() => !this.#full || isStopping),
      accept: async ({ bytes, oversized = [] }, { file, checkpoints = {} } = {}) => {
        for (const line of bytes.toString().split('\n').slice(0, -1)) {
          this.lines.push(line);
          this.origins.push(file);
        }
        this.oversized.push(...oversized.map(({ reason }) => reason));
        for (const [key, value] of Object.entries(JSON.parse(JSON.stringify(checkpoints)))) {
          if (value === null) this.checkpoints.delete(key);
          else this.checkpoints.set(key, value);
        }
        this.changes.push(checkpoints);
        this.onAccept();
      },
    };
    const parsed = fileSourceOptions.parse({ type: 'file', ...this.options, ...options });
    const source = await startFileSource(parsed, context);
    const stop = () => {
      isStopping = true;
      this.#room.notify();
      stopping ??= source.stop();
      return stopping;
    };
    onTestFinished(stop);
    return { source, stop };
  }

  /** One `--once` run. Tells whether all could be read. */
  async once(options: object = {}) {
    const { source, stop } = await this.start(options, true);
    const ok = await source.ended;
    await stop();
    return ok;
  }
}
