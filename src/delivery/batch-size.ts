const MAX_GROW_AFTER = 64;

/** The size of batch that a slow sink can take in time: it halves on timeouts and doubles on successes. */
export class BatchSize {
  bytes = Infinity;
  #timeouts = 0;
  #successes = 0;
  /** How many successes it takes to double. It rises each time that the doubled size is too much. */
  #growAfter = 1;
  /** The size has just doubled, and no batch of that size has been delivered yet. */
  #justGrew = false;

  timedOut(batchBytes: number): void {
    if (this.#justGrew && this.#fills(batchBytes))
      this.#growAfter = Math.min(MAX_GROW_AFTER, this.#growAfter * 4);
    // Perhaps only the answer was lost. The first repeat is the same batch, which its receiver can tell by its id.
    else if (++this.#timeouts < 2) return;
    this.bytes = Math.min(this.bytes, batchBytes / 2);
    this.#justGrew = false;
    this.#successes = 0;
    this.#timeouts = 1;
  }

  delivered(batchBytes: number): void {
    this.#timeouts = 0;
    if (!this.#fills(batchBytes)) return;
    if (this.#justGrew) this.#growAfter = Math.ceil(this.#growAfter / 4);
    this.#justGrew = ++this.#successes >= this.#growAfter;
    if (!this.#justGrew) return;
    this.bytes *= 2;
    this.#successes = 0;
  }

  #fills(batchBytes: number): boolean {
    return batchBytes > this.bytes / 2;
  }
}
