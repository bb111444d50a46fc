// How long a follower that has caught up lets new lines gather. A batch costs two syncs whatever its size, so
// a steady trickle waits longer and longer, while a flood, or a line after a silence, hardly waits at all.
import { NEWLINE } from '../../json/ascii.js';

/** A batch of this many lines is worth its cost. */
const ENOUGH_LINES = 50;
const MIN_GATHER_MS = 1;
const MAX_GATHER_MS = 50;
const STEP = 1.5;

export class Pace {
  /** The time before which no file should be read. */
  readAt = 0;
  #gatherMs = MIN_GATHER_MS;
  #lines = 0;

  count(bytes: Buffer): void {
    for (let at = 0; this.#lines < ENOUGH_LINES; this.#lines++) {
      at = bytes.indexOf(NEWLINE, at) + 1;
      if (at === 0) return;
    }
  }

  caughtUp(now: number): void {
    if (this.#lines === 0) return;
    const wasSilent = now - this.readAt > MAX_GATHER_MS;
    const wanted = wasSilent ? 0 : this.#lines < ENOUGH_LINES ? this.#gatherMs * STEP : this.#gatherMs / STEP;
    this.#gatherMs = Math.min(MAX_GATHER_MS, Math.max(MIN_GATHER_MS, wanted));
    this.readAt = now + this.#gatherMs;
    this.#lines = 0;
  }
}
