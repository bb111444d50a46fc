// Lets steady input gather. A batch costs its wake-ups and syncs whatever its size, so a source that keeps
// getting input takes it in rounds, while a line after a silence, or a flood, does not wait.
// Rounds fall on one grid of the process's clock, so that all sources share their wake-ups and the spool's syncs.
import { KiB } from '../support/units.js';
import { type Deferred, deferred } from '../support/wait.js';

/** The interval doubles and halves between these, so that a longer one's rounds are also a shorter one's. */
const MAX_INTERVAL_MS = 200;
const MIN_INTERVAL_MS = MAX_INTERVAL_MS / 128;
const SILENCE_MS = 2 * MAX_INTERVAL_MS;
/** A larger round would save little more, and take more memory. */
const ROUND_BYTES = 768 * KiB;

/** A timer may fire this much before its time. Waiting out the rest would cost another wake-up. */
export const EARLY_MS = 1;

/** The next multiple of the interval. That of a timer which has fired early does not come up again. */
const nextOnGrid = (intervalMs: number, now: number): number =>
  (Math.floor((now + EARLY_MS) / intervalMs) + 1) * intervalMs;

/** For periodic work that is to share the wake-ups of a steady flow. */
export function msUntilSlowestRound(): number {
  const now = performance.now();
  return Math.ceil(nextOnGrid(MAX_INTERVAL_MS, now) - now);
}

export class Pace {
  /** When the next round is due, by `performance.now`. Input that comes after that is taken at once. */
  dueAt = 0;
  intervalMs = MIN_INTERVAL_MS;
  #bytes = 0;
  #lastRoundAt = -Infinity;
  #waiting: { round: Deferred; timer: NodeJS.Timeout } | undefined;

  count(bytes: number): void {
    this.#bytes += bytes;
  }

  /** Says that all the input so far is taken, and tells whether there was any since the last call. */
  endRound(now = performance.now()): boolean {
    if (this.#bytes === 0) return false;
    const factor = this.#bytes > ROUND_BYTES ? 0.5 : 2 * this.#bytes <= ROUND_BYTES ? 2 : 1;
    const wanted = now - this.#lastRoundAt > SILENCE_MS ? 0 : this.intervalMs * factor;
    this.intervalMs = Math.min(MAX_INTERVAL_MS, Math.max(MIN_INTERVAL_MS, wanted));
    this.dueAt = nextOnGrid(this.intervalMs, now);
    this.#lastRoundAt = now;
    this.#bytes = 0;
    return true;
  }

  /** For sources whose input comes unasked: resolves when the round is due, for all who wait, and ends it. */
  async nextRound(): Promise<void> {
    const waitMs = this.dueAt - performance.now();
    if (!this.#waiting && waitMs <= 0) return void this.endRound();
    this.#waiting ??= { round: deferred(), timer: setTimeout(() => this.hurry(), Math.ceil(waitMs)) };
    return this.#waiting.round.promise;
  }

  /** Begins the round that is awaited now. */
  hurry(): void {
    const waiting = this.#waiting;
    if (!waiting) return;
    this.#waiting = undefined;
    clearTimeout(waiting.timer);
    this.endRound();
    waiting.round.resolve();
  }
}
