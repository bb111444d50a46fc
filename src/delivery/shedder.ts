// Drops the records that `ttl` and `drop-oldest` say must go, from the head of a destination's queue.
// A replayed record is postponed instead: it must arrive, and must not keep those behind it from being dropped.
import { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';
import type { RecordBatch } from './batch.js';
import { COUNTED } from './destinations.js';
import type { BacklogOptions } from './options.js';
import type { Progress } from './progress.js';
import type { BatchQueue } from './queue.js';

/** Input comes in bursts larger than a small `maxSize`. A sink that keeps up has this long to take one. */
export const BURST_MS = 1000;

export class Shedder {
  readonly drops = new Incident();
  readonly #ttl: number;
  readonly #maxBytes: number;

  constructor(
    private readonly plan: BacklogOptions & { destination: string },
    private readonly queue: BatchQueue,
    private readonly progress: Progress,
    private readonly report: Reporter,
  ) {
    this.#ttl = plan.ttl ?? Infinity;
    this.#maxBytes = plan.overflow === 'drop-oldest' ? (plan.maxSize ?? Infinity) : Infinity;
  }

  get hasLimits(): boolean {
    return this.#ttl < Infinity || this.#maxBytes < Infinity;
  }

  /**
   * `waitingBytes` leaves out what is in flight. Returns how soon there may be more to drop.
   * `needsOrder` is for a working sink with a checkpoint. After a crash it may have the first records already, and
   * would not know them again once they were postponed.
   */
  shed(waitingBytes: number, keepsUp: boolean, needsOrder: boolean): number {
    const { queue } = this;
    const now = Date.now();
    let excess = waitingBytes - this.#maxBytes;
    for (let batch = queue.peek(); batch; batch = queue.peek()) {
      const stays = (index: number): boolean => needsOrder && batch.isReplayed(index);
      if (stays(0)) return BURST_MS;
      const spared = (index: number): boolean =>
        stays(index) || (keepsUp && Math.abs(now - batch.storedAt(index)) < BURST_MS);
      const expired = batch.countLeading((index) => this.#timeLeft(batch, index, now) <= 0 && !stays(index));
      const count = expired || batch.countLeading((index) => batch.offset(index) < excess && !spared(index));
      const sparedForMs = excess > 0 ? batch.storedAt(0) + BURST_MS - now : Infinity;
      if (count === 0) return Math.min(this.#timeLeft(batch, 0, now), sparedForMs);
      excess -= batch.offset(count);
      this.#drop(queue.take(count), expired > 0 ? 'ttl' : 'overflow');
    }
    return Infinity;
  }

  /**
   * The cursor cannot pass a batch in flight, so nothing dropped behind it frees any space.
   * Drops such a batch if it is past a limit too, and tells whether it did.
   */
  dropInFlight(batch: RecordBatch, storedBytes: number): boolean {
    const expired = this.#timeLeft(batch, batch.count - 1, Date.now()) <= 0;
    if (!expired && storedBytes <= this.#maxBytes) return false;
    this.progress.abandon(batch);
    this.#drop(batch, expired ? 'ttl' : 'overflow');
    return true;
  }

  #timeLeft(batch: RecordBatch, index: number, now: number): number {
    // With less than a sync takes, a replayed record would be postponed for ever.
    const ttl = batch.isReplayed(index) ? Math.max(this.#ttl, BURST_MS) : this.#ttl;
    return batch.waitingSince(index) + ttl - now;
  }

  #drop(batch: RecordBatch, limit: 'ttl' | 'overflow'): void {
    for (let rest = batch; rest.count > 0; ) {
      const replayed = rest.isReplayed(0);
      const count = rest.countLeading((index) => rest.isReplayed(index) === replayed);
      if (replayed) this.progress.postpone(rest.slice(0, count));
      else this.progress.settle(rest.slice(0, count), this.#noteDrop(limit, count));
      rest = rest.slice(count);
    }
  }

  /** Returns the name under which the drop is counted. */
  #noteDrop(limit: 'ttl' | 'overflow', count: number): string {
    const { destination } = this.plan;
    const option = limit === 'ttl' ? 'ttl' : 'maxSize';
    this.drops.note(count, `the oldest are past its ${option}`);
    this.report.sparingly(
      `${limit} ${destination}`,
      `${destination} is dropping its oldest records, which are past its ${option}; "topiclog status" counts them`,
    );
    return COUNTED.dropped(limit);
  }
}
