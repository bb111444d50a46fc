// A destination's cursor. Records are settled in any order; the cursor passes them in order.
// Invariant: records that go elsewhere, such as dead letters, are written in the same frame as the
// cursor that passes them, so that a crash leaves each in exactly one place.
import type { Counts, Cursor, Note, Route } from '../spool/frame.js';
import { type Amount, addCounts } from '../spool/ledger.js';
import type { Spool } from '../spool/spool.js';
import { Mutex } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { COUNTED, type DropReason } from './destinations.js';
import type { Loan } from './feed.js';

/** Records to be stored again, for other destinations. */
export interface Forward {
  batch: RecordBatch;
  route: Route;
  note(index: number): Note | undefined;
}

/** What was taken from the feed at one time. The cursor passes it when all of it is settled. */
export interface Parcel {
  next: number;
  readonly total: Amount;
  giveBack(): void;
  unsettled: number;
  counts: Counts;
  readonly forwards: Forward[];
  readonly checkpoints: Record<string, unknown>;
}

/** A part of a parcel. */
export interface Job {
  readonly batch: RecordBatch;
  readonly parcel: Parcel;
}

export class Progress {
  /** Settled, but not yet passed by the cursor. */
  readonly ahead: Amount = { records: 0, bytes: 0 };
  readonly #parcels: Parcel[] = [];
  /** Changes to the cursor take turns, since one that rides in a frame takes effect only when synced. */
  readonly #mutex = new Mutex();

  constructor(
    private readonly spool: Spool,
    private readonly destination: string,
    private readonly advanced: () => void = () => {},
  ) {}

  get cursor(): Cursor {
    return this.spool.ledger.cursor(this.destination);
  }

  get idle(): boolean {
    return this.#parcels.length === 0;
  }

  /** The cursor's counts, with what is settled ahead of it. */
  get counts(): Counts {
    return this.#parcels.reduce((counts, parcel) => addCounts(counts, parcel.counts), this.cursor.counts);
  }

  begin({ batch, giveBack }: Loan): Job {
    const total = { records: batch.count, bytes: batch.bytes.length };
    const next = batch.sequence(batch.count - 1) + 1;
    const parcel: Parcel = {
      next,
      total,
      giveBack,
      unsettled: batch.count,
      counts: {},
      forwards: [],
      checkpoints: {},
    };
    this.#parcels.push(parcel);
    return { batch, parcel };
  }

  settle({ batch, parcel }: Job, countedAs: string, forward?: Forward): void {
    if (forward) parcel.forwards.push(forward);
    parcel.counts = addCounts(parcel.counts, { [countedAs]: batch.count });
    parcel.unsettled -= batch.count;
    this.ahead.records += batch.count;
    this.ahead.bytes += batch.bytes.length;
    if (parcel.unsettled > 0) return;
    if (parcel.forwards.length === 0) parcel.giveBack();
    // A failure means that the spool has closed: the cursor stays, and the records come again.
    this.#mutex.run(() => this.#advance()).catch(() => {});
  }

  /** Settles a job that a sink still has in hand. Its buffer is left to the sink, and never used again. */
  abandon(job: Job, countedAs: string): void {
    job.parcel.giveBack = () => {};
    this.settle(job, countedAs);
  }

  /** Resolves when the cursor has passed all that it can. */
  flushed(): Promise<void> {
    return this.#mutex.run(() => this.#advance());
  }

  async saveCheckpoint(sink: string, checkpoint: unknown): Promise<void> {
    await this.#mutex.run(async () => {
      await this.#advance();
      // An earlier delivery's checkpoint that still waits for the cursor must not replace this one.
      for (const parcel of this.#parcels) delete parcel.checkpoints[sink];
      const { cursor } = this;
      this.spool.setCursor(this.destination, {
        ...cursor,
        checkpoints: { ...cursor.checkpoints, [sink]: checkpoint },
      });
    });
    await this.spool.save();
  }

  /** Drops all that the ledger still shows as owed, and says how much that was. Nothing may be under way. */
  passAll(next: number, reason: DropReason): number {
    const { cursor } = this;
    const { records, bytes, last } = this.spool.ledger.received(this.destination);
    const missing = Math.max(0, records - cursor.records);
    if (cursor.records === records && cursor.next > last) return 0;
    const counts = addCounts(cursor.counts, { [COUNTED.dropped(reason)]: missing });
    this.spool.setCursor(this.destination, {
      ...cursor,
      next: Math.max(next, cursor.next),
      records,
      bytes,
      counts,
    });
    return missing;
  }

  async #advance(): Promise<void> {
    const unsettled = this.#parcels.findIndex((parcel) => parcel.unsettled > 0);
    const passed = this.#parcels.slice(0, unsettled < 0 ? undefined : unsettled);
    if (passed.length === 0) return this.#foldSettled();
    const before = this.cursor;
    const cursor = passed.reduce(pass, before);
    const forwarding = passed.filter((parcel) => parcel.forwards.length > 0);
    if (forwarding.length === 0) this.spool.setCursor(this.destination, cursor);
    else await this.#forward(forwarding, cursor);
    this.#parcels.splice(0, passed.length);
    this.ahead.records -= cursor.records - before.records;
    this.ahead.bytes -= cursor.bytes - before.bytes;
    for (const parcel of forwarding) parcel.giveBack();
    this.advanced();
  }

  /** Makes one of settled neighbours, so that those behind a batch that gets no answer do not pile up. */
  #foldSettled(): void {
    const parcels = this.#parcels;
    const foldable = (parcel: Parcel): boolean => parcel.unsettled === 0 && parcel.forwards.length === 0;
    for (let index = parcels.length - 1; index > 0; index--) {
      const [earlier, later] = [parcels[index - 1], parcels[index]];
      if (!foldable(earlier) || !foldable(later)) continue;
      earlier.next = later.next;
      earlier.total.records += later.total.records;
      earlier.total.bytes += later.total.bytes;
      earlier.counts = addCounts(earlier.counts, later.counts);
      Object.assign(earlier.checkpoints, later.checkpoints);
      parcels.splice(index, 1);
    }
  }

  #forward(parcels: Parcel[], cursor: Cursor): Promise<void> {
    return this.spool.append('upkeep', (frame) => {
      for (const { batch, route, note } of parcels.flatMap((parcel) => parcel.forwards)) {
        for (let index = 0; index < batch.count; index++) {
          frame.add(
            batch.bytes,
            batch.offset(index),
            batch.offset(index + 1),
            frame.label(batch.key(index), route, note(index)),
          );
        }
      }
      frame.change({ destination: this.destination, cursor });
    });
  }
}

function pass(cursor: Cursor, parcel: Parcel): Cursor {
  return {
    next: parcel.next,
    records: cursor.records + parcel.total.records,
    bytes: cursor.bytes + parcel.total.bytes,
    counts: addCounts(cursor.counts, parcel.counts),
    checkpoints: { ...cursor.checkpoints, ...parcel.checkpoints },
  };
}
