// Writes to standard output or error before it returns, from any thread and with no event loop. It never throws.
// It waits for a slow reader. For one that has stopped, lines are held in memory and the app goes on.
import { fstatSync, type Stats, writeSync } from 'node:fs';
import { setTimeout } from 'node:timers';
import { ByteWriter } from '../../src/json/byte-writer.js';
import { countNewlines } from '../../src/json/tokens.js';
import { writeAllSync } from '../../src/support/disk.js';
import type { Reporter } from '../../src/support/reporter.js';
import { describeError, errorCode } from '../../src/support/text.js';
import { formatCount, formatSize, MiB } from '../../src/support/units.js';
import { sleepSync } from '../../src/support/wait.js';
import {
  ATOMIC_BYTES,
  atomicEnd,
  identityOf,
  isClosed,
  openNonBlocking,
  type StandardFd,
} from './descriptor.js';

/** A reader that takes nothing for this long is not waited for again until it takes something. */
const PATIENCE_MS = 1000;
const PAUSE_MS = 0.25;
const RETRY_MS = 20;
const MAX_HELD_BYTES = 64 * MiB;

const outputs = new Map<string | StandardFd, DirectOutput>();

export interface Output {
  readonly terminal: boolean;
  /** Its reader is gone for good. */
  readonly closed: boolean;
  write(lines: string | Buffer): void;
  /** Waits for lines that are held, as an exit would. Rejects if some were not written. */
  settle?(): Promise<void>;
}

/** One for each pipe, terminal or file, so that nothing is glued to a line that is half written. */
export function directOutput(fd: StandardFd, report: Reporter): DirectOutput {
  let output = outputs.get(fd);
  if (!output) {
    const stats = statsIfOpen(fd);
    // Windows gives pipes and terminals no number.
    const identity = stats?.ino ? identityOf(stats) : fd;
    output = outputs.get(identity) ?? new DirectOutput(fd, stats, report);
    outputs.set(fd, output).set(identity, output);
  }
  return output;
}

function statsIfOpen(fd: number): Stats | undefined {
  try {
    return fstatSync(fd);
  } catch {
    return undefined;
  }
}

export class DirectOutput implements Output {
  readonly terminal: boolean;
  closed: boolean;
  /** The end gives up on a reader that has taken nothing for this long. */
  drainMs = 0;
  readonly #name: string;
  readonly #fd: number;
  /** What is not written yet starts at `#start`. */
  readonly #held = new ByteWriter(0);
  #start = 0;
  /** While lines are held: when the reader last took something. */
  #progressAt = 0;
  #retry: NodeJS.Timeout | undefined;
  #dropped = 0;
  #droppedSinceSettle = false;
  #isExiting = false;

  constructor(
    fd: StandardFd,
    stats: Stats | undefined,
    private readonly report: Reporter,
  ) {
    this.#name = fd === 1 ? 'stdout' : 'stderr';
    this.closed = !stats;
    this.terminal = !!stats?.isCharacterDevice() && process.getBuiltinModule('node:tty').isatty(fd);
    this.#fd = stats ? openNonBlocking(fd, stats) : fd;
    process.on('exit', () => this.#exit());
  }

  write(given: string | Buffer): void {
    const isFirst = this.#held.length === 0 && !this.closed;
    const size = Buffer.byteLength(given);
    const written = isFirst && size <= ATOMIC_BYTES ? this.#tryToWrite(given) : 0;
    if (written < size)
      this.#writeRest((typeof given === 'string' ? Buffer.from(given) : given).subarray(written));
  }

  async settle(): Promise<void> {
    while (this.#held.length > 0) {
      this.#writeHeld(0);
      if (performance.now() - this.#progressAt >= this.drainMs) break;
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
    const isWhole = this.#held.length === 0 && !this.#droppedSinceSettle;
    this.#droppedSinceSettle = false;
    if (!isWhole) throw new Error(`${this.#name} has not taken all records`);
  }

  #writeRest(lines: Buffer): void {
    if (this.#held.length >= MAX_HELD_BYTES) this.#writeHeld(PATIENCE_MS);
    if (this.closed) return;
    if (this.#held.length >= MAX_HELD_BYTES) {
      this.#dropped += countNewlines(lines);
      this.#droppedSinceSettle = true;
      return;
    }
    if (this.#held.length === 0) this.#progressAt = performance.now();
    this.#held.copy(lines);
    this.#writeHeld(this.#isExiting ? this.drainMs : PATIENCE_MS);
  }

  /** An error is left for the next try to meet. */
  #tryToWrite(lines: string | Buffer): number {
    try {
      return typeof lines === 'string'
        ? writeSync(this.#fd, lines)
        : writeSync(this.#fd, lines, 0, lines.length);
    } catch {
      return 0;
    }
  }

  /** Blocks until all is written, or the reader has taken nothing for `patienceMs`. */
  #writeHeld(patienceMs: number): void {
    const lines = this.#held.written();
    const endOfWrite = (at: number): number => atomicEnd(lines, at);
    let error: unknown;
    do {
      if (error) sleepSync(PAUSE_MS);
      const result = writeAllSync(this.#fd, lines, { start: this.#start, endOfWrite });
      if (result.end > this.#start) this.#progressAt = performance.now();
      this.#start = result.end;
      error = result.error;
    } while (errorCode(error) === 'EAGAIN' && performance.now() - this.#progressAt < patienceMs);
    if (!error || isClosed(error, this.terminal)) this.#release(error !== undefined);
    else this.#holdOn(errorCode(error) === 'EAGAIN' ? 'its reader has stopped' : describeError(error));
  }

  #release(closed: boolean): void {
    this.#held.clear();
    this.#start = 0;
    this.closed = closed;
    if (closed)
      this.report.once(`${this.#name} closed`, `${this.#name} was closed, and gets no more records`);
    this.#reportDropped();
  }

  #holdOn(failure: string): void {
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      this.#writeHeld(0);
    }, RETRY_MS).unref();
    const message = `${this.#name} takes no records for now (${failure}); up to ${formatSize(MAX_HELD_BYTES)} wait in memory`;
    this.report.sparingly(`${this.#name} full`, message);
  }

  #exit(): void {
    this.#isExiting = true;
    this.#writeHeld(this.drainMs);
    this.#dropped += countNewlines(this.#held.written().subarray(this.#start));
    this.#reportDropped();
  }

  #reportDropped(): void {
    const dropped = this.#dropped;
    this.#dropped = 0;
    if (dropped > 0) this.report.say(`${this.#name} did not take ${formatCount(dropped, 'line')}`);
  }
}
