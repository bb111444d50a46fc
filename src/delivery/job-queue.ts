// The records that are next for a destination: those to be tried again, oldest first, then the feed's.
import type { Spool } from '../spool/spool.js';
import type { RecordBatch } from './batch.js';
import type { BatchShape, Feed } from './feed.js';
import type { Job, Progress } from './progress.js';
import { readBacklog } from './transfer.js';

export interface Head {
  batch: RecordBatch;
  /** Waiting would add no records to it. */
  complete: boolean;
  /** How many records came with it, including those already taken. */
  gathered: number;
}

export class JobQueue {
  readonly #again: Job[] = [];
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

  peek(): Head | undefined {
    for (;;) {
      const job = this.#again.at(0);
      const head = job ? { batch: job.batch, complete: true, gathered: 0 } : this.feed.peek();
      if (!head || this.#deliveredEarly.size === 0) return head;
      const { batch } = head;
      const countedAs = this.#deliveredEarly.get(batch.sequence(0));
      if (countedAs === undefined) {
        const count = batch.countLeading((index) => !this.#deliveredEarly.has(batch.sequence(index)));
        return count === batch.count ? head : { ...head, batch: batch.slice(0, count), complete: true };
      }
      this.#deliveredEarly.delete(batch.sequence(0));
      this.progress.settle(this.take(1), countedAs);
    }
  }

  /** Takes the first `count` records of those that `peek` shows. */
  take(count: number): Job {
    const job = this.#again.shift();
    if (!job) return this.progress.begin(this.feed.borrow(count));
    if (count === job.batch.count) return job;
    this.#again.unshift({ batch: job.batch.slice(count), parcel: job.parcel });
    return { batch: job.batch.slice(0, count), parcel: job.parcel };
  }

  /** Takes jobs from the head of those that were put back. */
  takeWhile(holds: (job: Job) => boolean): Job[] {
    const count = this.#again.findIndex((job) => !holds(job));
    return this.#again.splice(0, count < 0 ? this.#again.length : count);
  }

  putBack(job: Job): void {
    const before = this.#again.findLastIndex(({ batch }) => batch.sequence(0) < job.batch.sequence(0));
    this.#again.splice(before + 1, 0, job);
  }

  putBackHalves({ batch, parcel }: Job): void {
    const half = batch.count >> 1;
    this.putBack({ batch: batch.slice(0, half), parcel });
    this.putBack({ batch: batch.slice(half), parcel });
  }

  reshape(shape: BatchShape): void {
    this.feed = this.feed.reshaped(shape);
  }

  /** A copy of one queued record, however far back in the spool it lies. */
  async sample(which: 'newest' | 'random', signal: AbortSignal): Promise<RecordBatch | undefined> {
    const oldest = this.peek()?.batch.sequence(0) ?? this.feed.next;
    const held = [...this.#again.map((job) => job.batch), ...this.feed.batches];
    const last = this.feed.behind ? undefined : held.at(-1);
    const newest = last ? last.sequence(last.count - 1) : this.newest;
    let from = which === 'newest' ? newest : oldest + Math.floor(Math.random() * (newest - oldest + 1));
    while (this.#deliveredEarly.has(from)) from--;
    const find = (batch: RecordBatch): RecordBatch | undefined => {
      const index = batch.countLeading(
        (each) => batch.sequence(each) < from || this.#deliveredEarly.has(batch.sequence(each)),
      );
      return index < batch.count ? batch.pick([index]) : undefined;
    };
    for (const batch of held) {
      const found = find(batch);
      if (found) return found;
    }
    const start = Math.max(from, this.feed.next);
    for await (const { batch } of readBacklog(this.spool, this.feed.destination, signal, start))
      return find(batch);
    return undefined;
  }

  /** A sample was delivered, so its record is not sent again. */
  markDelivered(sample: RecordBatch, countedAs: string): void {
    for (const sequence of this.#deliveredEarly.keys())
      if (sequence < this.progress.cursor.next) this.#deliveredEarly.delete(sequence);
    this.#deliveredEarly.set(sample.sequence(0), countedAs);
  }
}
