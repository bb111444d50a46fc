// Runs a user's function under a time limit. Unlike a regular expression it may keep state and may rightly be
// slow, so only a call that itself takes too long is cut off, and no other is repeated.
import { cpuMs, interruptAfter, isTimeout } from '../../support/time-limit.js';
import { formatCount, formatDuration } from '../../support/units.js';

const CALL_MS = 1000;
/** The limit is armed anew after this long, or after so many calls, which bounds the results that are held. */
const SLICE = { ms: 50, calls: 4096 };
const NOTICE_MS = 2000;
const BATCH_MS = 30_000;
/** At so many calls cut off within the window, or past BATCH_MS, none is made for a while. */
const SUSPENSION = { cuts: 3, windowMs: 30_000, ms: 10_000 };

const CUT_OFF = `a call took over ${formatDuration(CALL_MS)}, and was cut off`;
const SUSPENDED = `it has held all input up for too long, and is skipped for ${formatDuration(SUSPENSION.ms)}`;

interface Work<Result> {
  call(item: number): Result;
  /** These two are called in the order of the items, and are never interrupted. */
  done(item: number, result: Result): void;
  failed(item: number, cause: string): void;
}

export const NO_LIMIT: Pick<CallLimit, 'forEach'> = {
  forEach(items, work) {
    for (const item of items) work.done(item, work.call(item));
  },
};

export class CallLimit {
  #suspendedUntil = 0;
  #cutAt: number[] = [];

  constructor(private readonly notice: (message: string) => void) {}

  forEach<Result>(items: readonly number[], work: Work<Result>): void {
    const startedAt = performance.now();
    let [next, repeated] = [0, -1];
    while (next < items.length && performance.now() >= this.#suspendedUntil) {
      const results: Result[] = [];
      const cpuBefore = cpuMs();
      const finished = runSlice(items.slice(next, next + SLICE.calls), work.call, results);
      for (const result of results) work.done(items[next++], result);
      if (!finished && next < items.length) {
        // Time also runs out while the process is stopped or starved, which is no fault of the call.
        if (repeated !== next && cpuMs() - cpuBefore < CALL_MS / 5) repeated = next;
        else {
          work.failed(items[next++], CUT_OFF);
          this.#noteCut();
        }
      } else this.#checkPace(performance.now() - startedAt, next);
    }
    while (next < items.length) work.failed(items[next++], SUSPENDED);
  }

  #noteCut(): void {
    const now = performance.now();
    this.#cutAt = [...this.#cutAt.filter((time) => now - time < SUSPENSION.windowMs), now];
    if (this.#cutAt.length >= SUSPENSION.cuts) this.#suspend();
  }

  #checkPace(spentMs: number, calls: number): void {
    if (spentMs < NOTICE_MS) return;
    const spent = formatDuration(Math.round(spentMs));
    this.notice(`it took ${spent} for ${formatCount(calls, 'record')}, and all input waits meanwhile`);
    if (spentMs > BATCH_MS) this.#suspend();
  }

  #suspend(): void {
    this.#suspendedUntil = performance.now() + SUSPENSION.ms;
  }
}

/** Adds the results of the first few items. Tells whether it stopped by itself. */
function runSlice<Result>(
  items: readonly number[],
  call: (item: number) => Result,
  results: Result[],
): boolean {
  try {
    interruptAfter(SLICE.ms + CALL_MS, () => {
      const until = performance.now() + SLICE.ms;
      do results.push(call(items[results.length]));
      while (results.length < items.length && performance.now() < until);
    });
    return true;
  } catch (error) {
    if (!isTimeout(error)) throw error;
    return false;
  }
}
