// The records that are next for a destination: those that were put back, oldest first, and then the feed's.
import type { Counts } from '../spool/frame.js';
import type { Spool } from '../spool/spool.js';
import type { RecordBatch } from './batch.js';
import type { BatchShape, Feed } from './feed.js';
import type { Forward, Progress, Span } from './progress.js';
import { readBacklog } from './transfer.js';

export class BatchQueue {
  readonly #retries: RecordBatch[] = [];
  /** Records that were delivered as probes, by sequence number, and the name to count each under at its turn. */
  readonly #deliveredEarly = new Map<number, string>();

  constructor(
    private readonly spool: Spool,
    public feed: Feed,
    private readonly progress: Progress,
  ) {}

  get exhausted(): boolean {
    return this.peek() === undefined && this.feed.exhausted;
  }

  /** The sequence number of the destination's newest record. */
  get newest(): number {
    return this.spool.ledger.received(this.feed.destination).last;
  }

  /** How many records were read together with the next batch, those already taken included. 0 for a retry. */
  get burst(): number {
    return this.#retries.length > 0 ? 0 : this.feed.burst;
  }

  /** Whether waiting could add records to the batch that `peek` gave. */
  canGrow(next: RecordBatch): boolean {
    return this.#retries.length === 0 && this.feed.canGrow(next);
  }

  /** The next records. Those that a probe has delivered are settled here, and left out. */
  peek(): RecordBatch | undefined {
    for (;;) {
      const batch = this.#retries.at(0) ?? this.feed.peek();
      if (!batch || this.#deliveredEarly.size === 0) return batch;
      const countedAs = this.#deliveredEarly.get(batch.sequence(0));
      if (countedAs === undefined) {
        const count = batch.countLeading((index) => !this.#deliveredEarly.has(batch.sequence(index)));
        return batch.slice(0, count);
      }
      this.#deliveredEarly.delete(batch.sequence(0));
      this.progress.settle(this.take(1), countedAs);
    }
  }

  /** Takes the first `count` records of those that `peek` shows. The caller must settle them or put them back. */
  take(count: number): RecordBatch {
    const retry = this.#retries.shift();
    if (retry) {
      if (count === retry.count) return retry;
      const [first, rest] = this.progress.split(retry, count);
      this.#retries.unshift(rest);
      return first;
    }
    const [batch, release] = this.feed.take(count);
    this.progress.track(batch, release);
    return batch;
  }

  /** Takes batches from the head of those that were put back. */
  takeWhile(holds: (batch: RecordBatch) => boolean): RecordBatch[] {
    const count = this.#retries.findIndex((batch) => !holds(batch));
    return this.#retries.splice(0, count < 0 ? this.#retries.length : count);
  }

  putBack(batch: RecordBatch): void {
    const before = this.#retries.findLastIndex((other) => other.sequence(0) < batch.sequence(0));
    this.#retries.splice(before + 1, 0, batch);
  }

  putBackHalves(batch: RecordBatch): void {
    for (const half of this.progress.split(batch, batch.count >> 1)) this.putBack(half);
  }

  /** Settles the records at the head of the queue without taking them. None may have been put back. */
  pass(span: Span, counts: Counts, forwards: Forward[]): void {
    this.feed = this.feed.restartedAt(span.next);
    this.progress.settleSpan(span, counts, forwards);
  }

  reshape(shape: BatchShape): void {
    this.feed = this.feed.reshaped(shape);
  }

  /** A copy of one queued record, which may have to be read from the spool. */
  async copyForProbe(which: 'newest' | 'random', signal: AbortSignal): Promise<RecordBatch | undefined> {
    const oldest = this.peek()?.sequence(0) ?? this.feed.next;
    const inMemory = [...this.#retries, ...this.feed.batches];
    const last = this.feed.behind ? undefined : inMemory.at(-1);
    const newest = last ? last.sequence(last.count - 1) : this.newest;
    let from = which === 'newest' ? newest : oldest + Math.floor(Math.random() * (newest - oldest + 1));
    while (this.#deliveredEarly.has(from)) from--;
    const find = (batch: RecordBatch): RecordBatch | undefined => {
      const index = batch.countLeading(
        (each) => batch.sequence(each) < from || this.#deliveredEarly.has(batch.sequence(each)),
      );
      return index < batch.count ? batch.copy([index]) : undefined;
    };
    for (const batch of inMemory) {
      const found = find(batch);
      if (found) return found;
    }
    const start = Math.max(from, this.feed.next);
    for await (const batch of readBacklog(this.spool, this.feed.destination, signal, start))
      return find(batch);
    return undefined;
  }

  /** A probe was delivered, so its record is not sent again. */
  markDelivered(probe: RecordBatch, countedAs: string): void {
    for (const sequence of this.#deliveredEarly.keys())
      if (sequence < this.progress.cursor.next) this.#deliveredEarly.delete(sequence);
    this.#deliveredEarly.set(probe.sequence(0), countedAs);
  }
}
