// A destination's cursor. Records are settled in any order; the cursor passes them in order.
// Invariant: records that go elsewhere, such as dead letters, are written in the same frame as the
// cursor that passes them, so that a crash leaves each in exactly one place.
import type { Counts, Cursor, Route } from '../spool/frame.js';
import { type Amount, addCounts } from '../spool/ledger.js';
import type { Origin } from '../spool/origins.js';
import type { Spool } from '../spool/spool.js';
import { Mutex } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { COUNTED, type DropReason, waitingRoomOf } from './destinations.js';

/** Changes what a record keeps when it is stored again, which is otherwise its id, its time and its note. */
export type Amend = (origin: Origin, index: number) => Origin;

/** Records to be stored again, for other destinations. `batch` must stay valid until the cursor has passed it. */
export interface Forward {
  batch: RecordBatch;
  route: Route;
  amend?: Amend;
}

/** Consecutive records, which end before the sequence number `next`. */
export interface Span extends Amount {
  next: number;
}

/** Consecutive records that the cursor passes in one step, once all of them are settled. */
interface Range {
  /** What passing it adds to the cursor. */
  step: Cursor & { checkpoints: Record<string, unknown> };
  unsettled: number;
  readonly forwards: Forward[];
  /** Lets the feed use the batch's buffer again. */
  release?(): void;
}

export class Progress {
  /** Oldest first. */
  readonly #ranges: Range[] = [];
  /** Settled, but not yet passed by the cursor. */
  readonly #ahead: Amount = { records: 0, bytes: 0 };
  /** The cursor changes one step at a time, since a step that is written in a frame counts only once synced. */
  readonly #mutex = new Mutex();

  constructor(
    private readonly spool: Spool,
    private readonly destination: string,
    private readonly onAdvance?: () => void,
  ) {}

  get cursor(): Cursor {
    return this.spool.ledger.cursor(this.destination);
  }

  /** The cursor has passed all that was tracked. */
  get idle(): boolean {
    return this.#ranges.length === 0;
  }

  /** What is owed and not yet settled, without postponed records. */
  get backlog(): Amount {
    const { records, bytes } = this.spool.ledger.backlog(this.destination);
    const ahead = this.#ahead;
    return { records: Math.max(0, records - ahead.records), bytes: Math.max(0, bytes - ahead.bytes) };
  }

  /** The cursor's counts, with what is settled ahead of it. */
  get counts(): Counts {
    return this.#ranges.reduce((counts, { step }) => addCounts(counts, step.counts), this.cursor.counts);
  }

  /** Batches are tracked in the order of the spool. `release` is called when all of this one is settled. */
  track(batch: RecordBatch, release?: () => void): void {
    this.#ranges.push(newRange(batch, release));
  }

  /** Cuts a batch in two. The cursor can then pass the first part alone, so that a stop does not repeat it. */
  split(batch: RecordBatch, at: number): [RecordBatch, RecordBatch] {
    const [first, rest] = [batch.slice(0, at), batch.slice(at)];
    const range = this.#rangeOf(batch);
    // The parts share a buffer, so neither releases it.
    if (range.step.records === batch.count)
      this.#ranges.splice(this.#ranges.indexOf(range), 1, newRange(first), newRange(rest));
    return [first, rest];
  }

  /** `batch` is a tracked one, or any part of one. */
  settle(batch: RecordBatch, countedAs: string, forward?: Forward): void {
    const range = this.#rangeOf(batch);
    if (forward) range.forwards.push(forward);
    range.step = { ...range.step, counts: addCounts(range.step.counts, { [countedAs]: batch.count }) };
    range.unsettled -= batch.count;
    this.#ahead.records += batch.count;
    this.#ahead.bytes += batch.bytes.length;
    if (range.unsettled > 0) return;
    range.release?.();
    range.release = undefined;
    this.flush().catch(() => {}); // The spool has closed: the cursor stays, and the records come again.
  }

  /** Settles records by putting them in the waiting room. */
  postpone(batch: RecordBatch): void {
    this.settle(batch, COUNTED.moved, { batch: batch.copy(), route: [waitingRoomOf(this.destination)] });
  }

  /** Settles records that were never tracked, and that follow all those that were. */
  settleSpan(span: Span, counts: Counts, forwards: Forward[]): void {
    this.#ranges.push({ step: { ...span, counts, checkpoints: {} }, unsettled: 0, forwards });
    this.#ahead.records += span.records;
    this.#ahead.bytes += span.bytes;
    this.flush().catch(() => {}); // The spool has closed.
  }

  /** Lets a batch be settled while it is in flight. The sink may yet read its buffer, so that is never used again. */
  abandon(batch: RecordBatch): void {
    this.#rangeOf(batch).release = undefined;
  }

  /** Resolves when the cursor has passed all that it can. */
  flush(): Promise<void> {
    return this.#mutex.run(() => this.#advance());
  }

  /** The checkpoint is stored when the cursor passes `batch`. */
  attachCheckpoint(batch: RecordBatch, sink: string, checkpoint: unknown): void {
    this.#rangeOf(batch).step.checkpoints[sink] = checkpoint;
  }

  async saveCheckpoint(sink: string, checkpoint: unknown): Promise<void> {
    await this.#mutex.run(async () => {
      await this.#advance();
      // An earlier checkpoint that still waits for the cursor must not replace this one.
      for (const { step } of this.#ranges) delete step.checkpoints[sink];
      const checkpoints = { ...this.cursor.checkpoints, [sink]: checkpoint };
      this.spool.setCursor(this.destination, { ...this.cursor, checkpoints });
    });
    await this.spool.save();
  }

  /** Drops all that the ledger still shows as owed, and returns how many records. Only for when it is idle. */
  dropAll(upTo: number, reason: DropReason): number {
    const { cursor } = this;
    const { records, bytes, last } = this.spool.ledger.received(this.destination);
    if (cursor.records === records && cursor.next > last) return 0;
    const dropped = Math.max(0, records - cursor.records);
    const counts = addCounts(cursor.counts, { [COUNTED.dropped(reason)]: dropped });
    const next = Math.max(upTo, cursor.next);
    this.spool.setCursor(this.destination, { ...cursor, next, records, bytes, counts });
    return dropped;
  }

  #rangeOf(batch: RecordBatch): Range {
    return this.#ranges.find(({ step }) => batch.sequence(0) < step.next) as Range;
  }

  async #advance(): Promise<void> {
    const unsettled = this.#ranges.findIndex((range) => range.unsettled > 0);
    const passed = this.#ranges.slice(0, unsettled < 0 ? undefined : unsettled);
    if (passed.length === 0) return this.#mergeSettled();
    const step = passed.map((range) => range.step).reduce(addStep);
    const cursor = addStep(this.cursor, step);
    const forwards = passed.flatMap((range) => range.forwards);
    if (forwards.length === 0) this.spool.setCursor(this.destination, cursor);
    else await this.#forward(forwards, cursor);
    this.#ranges.splice(0, passed.length);
    this.#ahead.records -= step.records;
    this.#ahead.bytes -= step.bytes;
    this.onAdvance?.();
  }

  /** Keeps settled ranges from piling up behind a batch that gets no answer. */
  #mergeSettled(): void {
    const ranges = this.#ranges;
    const canMerge = (range: Range): boolean => range.unsettled === 0 && range.forwards.length === 0;
    for (let index = ranges.length - 1; index > 0; index--) {
      const [earlier, later] = [ranges[index - 1], ranges[index]];
      if (!canMerge(earlier) || !canMerge(later)) continue;
      earlier.step = addStep(earlier.step, later.step);
      ranges.splice(index, 1);
    }
  }

  #forward(forwards: Forward[], cursor: Cursor): Promise<void> {
    return this.spool.append('upkeep', (frame) => {
      for (const { batch, route, amend } of forwards) {
        for (let index = 0; index < batch.count; index++) {
          const origin = amend?.(batch.origin(index), index) ?? batch.origin(index);
          const label = frame.label(batch.key(index), route, origin.note);
          frame.add(batch.bytes, batch.offset(index), batch.offset(index + 1), label, origin);
        }
      }
      frame.change({ destination: this.destination, cursor });
    });
  }
}

function newRange(batch: RecordBatch, release?: () => void): Range {
  const next = batch.sequence(batch.count - 1) + 1;
  const step = { next, records: batch.count, bytes: batch.bytes.length, counts: {}, checkpoints: {} };
  return { step, unsettled: batch.count, forwards: [], release };
}

function addStep(cursor: Cursor, step: Cursor): Range['step'] {
  return {
    next: step.next,
    records: cursor.records + step.records,
    bytes: cursor.bytes + step.bytes,
    counts: addCounts(cursor.counts, step.counts),
    checkpoints: { ...cursor.checkpoints, ...step.checkpoints },
  };
}
