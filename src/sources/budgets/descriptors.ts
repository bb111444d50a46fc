// Shares out the file descriptors that inputs may keep open, so that the spool and the sinks always have theirs.

/** An input must leave this share of its own count unused, so that its busy senders cannot starve another input. */
const LEFT_FREE = 1 / 8;

/** One input, such as a listener or a file source. */
export interface DescriptorHolder {
  /** Closes the descriptor that it needs least and calls `release`, both before it returns. False if it needs all. */
  closeIdle(): boolean;
}

export class DescriptorBudget {
  readonly #held = new Map<DescriptorHolder, number>();
  #used = 0;

  /** `capacity` is asked each time, since a reload changes what the sinks need. */
  constructor(readonly capacity: () => number) {}

  /**
   * Counts `count` more for `holder`, if there is room or room can be made. To make it, those that hold more
   * are asked to `closeIdle`, largest first, and then `holder` itself. One that holds none is never refused.
   */
  tryAcquire(holder: DescriptorHolder, count = 1): boolean {
    while (!this.#hasRoomFor(holder, count) && this.#reclaimFor(holder, count));
    if (this.#held.has(holder) && !this.#hasRoomFor(holder, count)) return false;
    this.#held.set(holder, this.#countOf(holder) + count);
    this.#used += count;
    return true;
  }

  /** Gives back what `tryAcquire` granted. */
  release(holder: DescriptorHolder, count = 1): void {
    const left = this.#countOf(holder) - count;
    if (left < 0) return;
    if (left === 0) this.#held.delete(holder);
    else this.#held.set(holder, left);
    this.#used -= count;
  }

  /** Closes idle descriptors until the rest fit, after `capacity` has shrunk. */
  trim(): void {
    while (this.#used > 0 && this.#used > this.capacity() && this.#reclaimFor());
  }

  #countOf(holder: DescriptorHolder): number {
    return this.#held.get(holder) ?? 0;
  }

  #hasRoomFor(holder: DescriptorHolder, count: number): boolean {
    return this.#used + count + Math.floor(this.#countOf(holder) * LEFT_FREE) <= this.capacity();
  }

  #reclaimFor(requester?: DescriptorHolder, wanted = 0): boolean {
    const own = requester ? this.#countOf(requester) : 0;
    const larger = [...this.#held].filter(([, count]) => count > own + wanted).sort(([, a], [, b]) => b - a);
    const before = this.#used;
    if (!larger.some(([holder]) => holder.closeIdle()) && own > 0) requester?.closeIdle();
    return this.#used < before;
  }
}
