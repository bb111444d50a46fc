/** An incident is over when it has not recurred for this long. */
const LAPSE_MS = 5 * 60_000;

/** A fault that strikes record by record, such as a step that fails, so that nothing marks its end. */
export class Incident {
  #count = 0;
  #cause = '';
  #lastAt = -Infinity;

  /** How many records it has struck since it began, and the latest cause. Undefined once it is over. */
  get ongoing(): { count: number; cause: string } | undefined {
    return performance.now() - this.#lastAt < LAPSE_MS
      ? { count: this.#count, cause: this.#cause }
      : undefined;
  }

  note(count: number, cause = this.#cause): void {
    if (count <= 0) return;
    const now = performance.now();
    this.#count = count + (now - this.#lastAt < LAPSE_MS ? this.#count : 0);
    this.#cause = cause;
    this.#lastAt = now;
  }
}
