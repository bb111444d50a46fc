// A stretch of a backlog that a sink takes in one call, however large. It is read through a feed of its own, as often
// as the sink likes, and the cursor passes all of it in one step or none of it.
import type { Bulk } from '../sink.js';
import type { Spool } from '../spool/spool.js';
import type { RecordBatch } from './batch.js';
import type { Withhold } from './edits.js';
import type { Span } from './progress.js';
import { readBacklog } from './transfer.js';

export interface BulkParts {
  spool: Spool;
  destination: string;
  maxBytes: number;
  signal: AbortSignal;
  present(batch: RecordBatch, withhold: Withhold): RecordBatch;
  progressed(): void;
}

/** Ends a sink's call that would have nothing to deliver. */
export class AllWithheld extends Error {}

export class BacklogBulk implements Bulk {
  /** What the latest `read` has given. */
  span: Span;
  /** Those of `span` that the sink did not get: see `Withheld`. */
  withheld: { batch: RecordBatch; reasons: string[] }[] = [];

  constructor(
    readonly first: number,
    private readonly parts: BulkParts,
  ) {
    this.span = { next: first, records: 0, bytes: 0 };
  }

  /** How many records of `span` the sink has got. */
  get given(): number {
    return this.withheld.reduce((rest, { batch }) => rest - batch.count, this.span.records);
  }

  async *read(last?: number): AsyncGenerator<RecordBatch> {
    const { spool, destination, maxBytes, signal, present } = this.parts;
    const span = { next: this.first, records: 0, bytes: 0 };
    this.span = span;
    this.withheld = [];
    for await (const stored of readBacklog(spool, destination, signal, this.first)) {
      const count = stored.countLeading((index) =>
        last === undefined
          ? span.bytes + stored.offset(index + 1) <= maxBytes || span.records + index === 0
          : stored.sequence(index) <= last,
      );
      if (count === 0) break;
      span.next = stored.sequence(count - 1) + 1;
      span.records += count;
      span.bytes += stored.offset(count);
      const batch = present(stored.slice(0, count), ({ indexes, reasons }) =>
        this.withheld.push({ batch: stored.copy(indexes), reasons }),
      );
      if (batch.count > 0) yield batch;
      this.progressed();
      if (count < stored.count) break;
    }
    signal.throwIfAborted(); // A read that was cut short must not pass for a whole one.
    if (this.withheld.length > 0 && this.given === 0) throw new AllWithheld();
  }

  progressed(): void {
    this.parts.progressed();
  }
}
