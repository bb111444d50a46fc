// Shares out the file descriptors that inputs may keep open, so that the spool and the sinks always have theirs.

/** The last descriptors are kept for holders that have few, so that busy senders cannot shut out another input. */
const KEPT_FOR_SMALL_HOLDERS = 32;
const SMALL_HOLDER = 8;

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
   * Counts one more descriptor for `holder`, if there is room or room can be made. To make it, those that hold more
   * are asked to `closeIdle`, largest first, and then `holder` itself. One that holds none is never refused.
   */
  tryAcquire(holder: DescriptorHolder): boolean {
    while (!this.#hasRoomFor(holder) && this.#reclaimFor(holder));
    const count = this.#countOf(holder);
    if (count > 0 && !this.#hasRoomFor(holder)) return false;
    this.#held.set(holder, count + 1);
    this.#used++;
    return true;
  }

  /** Called once for each descriptor that `tryAcquire` granted. */
  release(holder: DescriptorHolder): void {
    const count = this.#countOf(holder);
    if (count === 0) return;
    if (count === 1) this.#held.delete(holder);
    else this.#held.set(holder, count - 1);
    this.#used--;
  }

  /** Closes idle descriptors until the rest fit, after `capacity` has shrunk. */
  trim(): void {
    while (this.#used > 0 && this.#used > this.capacity() && this.#reclaimFor());
  }

  #countOf(holder: DescriptorHolder): number {
    return this.#held.get(holder) ?? 0;
  }

  #hasRoomFor(holder: DescriptorHolder): boolean {
    const capacity = this.capacity();
    const kept = this.#countOf(holder) < SMALL_HOLDER ? 0 : Math.min(KEPT_FOR_SMALL_HOLDERS, capacity / 4);
    return this.#used < capacity - kept;
  }

  #reclaimFor(asker?: DescriptorHolder): boolean {
    const own = asker ? this.#countOf(asker) : 0;
    const larger = [...this.#held].filter(([, count]) => count > own + 1).sort(([, a], [, b]) => b - a);
    const before = this.#used;
    if (!larger.some(([holder]) => holder.closeIdle()) && own > 0) asker?.closeIdle();
    return this.#used < before;
  }
}
