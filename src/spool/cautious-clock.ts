// The time by which records are deleted. A clock that is far ahead for a moment must not expire them all, so a jump
// ahead counts only once it has lasted. A wake from sleep looks the same, and only delays a deletion.

const MAX_STEP_MS = 60_000;
const DOUBT_MS = 10 * 60_000;

export class CautiousClock {
  /** How far the date is ahead of the monotonic clock, as far as that is believed. */
  #offset = Date.now() - performance.now();
  #agreedAt = performance.now();

  /** Epoch milliseconds. Call it often: a jump is taken to have come just after the last call. */
  now(): number {
    const date = Date.now();
    const elapsed = performance.now();
    const expected = elapsed + this.#offset;
    if (date > expected + MAX_STEP_MS && elapsed < this.#agreedAt + DOUBT_MS) return expected;
    this.#offset = date - elapsed;
    this.#agreedAt = elapsed;
    return date;
  }
}
