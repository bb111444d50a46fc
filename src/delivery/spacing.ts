// Keeps a sink from being called for every frame, since a batch costs its writes and syncs whatever its size.
// Senders that wait for their acknowledgements make many small frames, and a frame may be for hundreds of sinks.
import { KiB } from '../support/units.js';

/** With more destinations than this in a frame, each of them waits a millisecond for each of the others. */
const FEW_DESTINATIONS = 8;
const MAX_FAN_OUT_MS = 500;
const SMALL_BYTES = 64 * KiB;
/** So many small batches go at once. After those there is one in each interval, until they come less often. */
const SMALL = { atOnce: 8, intervalMs: 40 };

export class Spacing {
  #lastSentAt = -Infinity;
  #smallDueAt = -Infinity;

  /** Only a sink that `syncs` waits for the rate. Others say by their own `waitMs` what a call is worth. */
  dueAt(bytes: number, fanOut: number, syncs: boolean): number {
    const byFanOut = this.#lastSentAt + Math.min(fanOut - FEW_DESTINATIONS, MAX_FAN_OUT_MS);
    return bytes < SMALL_BYTES && syncs ? Math.max(byFanOut, this.#smallDueAt) : byFanOut;
  }

  sent(bytes: number, now: number): void {
    this.#lastSentAt = now;
    if (bytes >= SMALL_BYTES) return;
    const { atOnce, intervalMs } = SMALL;
    // A batch that could not wait leaves no debt.
    this.#smallDueAt =
      Math.min(now, Math.max(this.#smallDueAt, now - (atOnce - 1) * intervalMs)) + intervalMs;
  }
}
