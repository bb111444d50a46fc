// Reads one destination's records ahead of delivery, from the spool's frames into a few reusable buffers.
import { copyRecords } from '../record/copy.js';
import type { Reader } from '../spool/feeder.js';
import type { Frame } from '../spool/frame.js';
import { type Origins, originsOf } from '../spool/origins.js';
import type { Spool } from '../spool/spool.js';
import { type Columns, RecordBatch } from './batch.js';

const NO_BYTES = Buffer.alloc(0);

class ReadBuffer implements Columns {
  bytes = NO_BYTES;
  readonly offsets = [0];
  readonly sequences: number[] = [];
  readonly keys: string[] = [];
  readonly times: number[] = [];
  /** Set while it holds a record that has an origin or a note. */
  origins: Origins | undefined;
  readonly #originColumns: Origins = { ids: [], times: [], notes: [] };
  count = 0;
  /** How many of its records have been taken. */
  taken = 0;
  /** How many batches still use its bytes. */
  users = 0;
  full = false;
  /** The index of the first record of its last batch. */
  batchStart = 0;

  constructor(readonly spoolId: string) {}

  get size(): number {
    return this.offsets[this.count];
  }

  /**
   * Enters in the columns the records that fit, from `indexes[from]` on, and returns where it stopped.
   * The loop stands alone, so that it is compiled once.
   */
  list(
    frame: Frame,
    indexes: Uint32Array,
    from: number,
    shape: BatchShape,
    bufferBytes: number,
    maxBytes: number,
  ): number {
    let to = from;
    for (; to < indexes.length; to++) {
      const { offsets, count, batchStart } = this;
      const index = indexes[to];
      const size = offsets[count];
      const end = size + frame.offset(index + 1) - frame.offset(index);
      if (count > 0 && end > maxBytes) break;
      if (count - batchStart >= shape.records || end - offsets[batchStart] > shape.bytes) {
        // The buffer ends with a whole batch if it has no room for another like it.
        if (2 * size - offsets[batchStart] > bufferBytes) break;
        this.batchStart = count;
      }
      this.sequences[count] = frame.sequence(index);
      this.keys[count] = frame.manifest.keys[frame.label(index)];
      this.times[count] = frame.time;
      offsets[++this.count] = end;
    }
    return to;
  }

  /** For the records that were listed last, which are those at `indexes`. */
  listOrigins(given: Origins | undefined, indexes: Uint32Array): void {
    if (!given && !this.origins) return;
    const { ids, times, notes } = this.#originColumns;
    const first = this.count - indexes.length;
    for (let at = this.origins ? first : 0; at < this.count; at++) {
      const isGiven = given !== undefined && at >= first;
      ids[at] = isGiven ? given.ids[indexes[at - first]] : this.sequences[at];
      times[at] = isGiven ? given.times[indexes[at - first]] : this.times[at];
      notes[at] = isGiven ? given.notes[indexes[at - first]] : undefined;
    }
    this.origins = this.#originColumns;
  }
}

/** The batches that a feed's records will be cut into. */
export interface BatchShape {
  records: number;
  bytes: number;
  /** A buffer may grow to this size to complete a batch, even past `bufferBytes`. */
  reserveBytes: number;
}

export class Feed implements Reader {
  next: number;
  /** Those with records that are yet to be taken, oldest first. */
  readonly #buffers: ReadBuffer[] = [];
  readonly #spare: ReadBuffer[] = [];
  #shape: BatchShape = { records: Infinity, bytes: Infinity, reserveBytes: 0 };

  /** It reads about two buffers of `bufferBytes` ahead. */
  constructor(
    private readonly spool: Spool,
    readonly destination: string,
    private readonly bufferBytes: () => number,
    readonly onRead: () => void,
    start = spool.ledger.cursor(destination).next,
  ) {
    this.next = start;
    spool.feeder.add(this);
  }

  get hasRoom(): boolean {
    const [first, second] = this.#buffers;
    // One buffer ahead is enough if it is as large as two.
    return !first?.full || (!second?.full && first.size < 2 * this.bufferBytes());
  }

  /** The spool holds records that it has yet to read. */
  get behind(): boolean {
    return this.spool.feeder.isBehind(this);
  }

  /** All that is read and not yet taken. */
  get batches(): RecordBatch[] {
    return this.#buffers.map((buffer) => new RecordBatch(buffer, buffer.taken, buffer.count));
  }

  /** It holds nothing, and the spool has nothing more for it. */
  get exhausted(): boolean {
    return this.#buffers.length === 0 && !this.behind;
  }

  /** How many records the first buffer has been given, those already taken included. */
  get burst(): number {
    return this.#buffers.at(0)?.count ?? 0;
  }

  peek(): RecordBatch | undefined {
    const buffer = this.#buffers.at(0);
    return buffer && new RecordBatch(buffer, buffer.taken, buffer.count);
  }

  /** Whether waiting could add records to `next`, which is what `peek` gave or the start of that. */
  canGrow(next: RecordBatch): boolean {
    const [{ full, taken, count }] = this.#buffers;
    return !full && taken + next.count === count;
  }

  /** Takes the first `count` records of those that `peek` shows. They are valid until `release` is called. */
  take(count: number): [batch: RecordBatch, release: () => void] {
    const [buffer] = this.#buffers;
    const batch = new RecordBatch(buffer, buffer.taken, buffer.taken + count);
    buffer.taken += count;
    buffer.users++;
    if (buffer.taken === buffer.count) {
      this.#buffers.shift();
      this.spool.feeder.wake(this);
    }
    return [batch, () => this.#release(buffer)];
  }

  read(frame: Frame, indexes: Uint32Array): void {
    let from = 0;
    while (from < indexes.length && frame.sequence(indexes[from]) < this.next) from++;
    while (from < indexes.length && this.hasRoom) {
      const last = this.#buffers.at(-1);
      const buffer = last && !last.full ? last : this.#addBuffer();
      from = this.#fill(buffer, frame, indexes, from);
      this.next = buffer.sequences[buffer.count - 1] + 1;
    }
  }

  skipTo(next: number): void {
    this.next = Math.max(this.next, next);
  }

  /** The feed to use from now on. If the buffers are too small for this shape, a new feed reads their records again. */
  reshaped(shape: BatchShape): Feed {
    const first = this.#buffers.at(0);
    const isTooSmall =
      first?.full && shape.reserveBytes > Math.max(this.bufferBytes(), this.#shape.reserveBytes);
    this.#shape = shape;
    return isTooSmall ? this.restartedAt(first.sequences[first.taken]) : this;
  }

  /** Closes this feed, and gives one like it that reads from `start`. */
  restartedAt(start: number): Feed {
    this.close();
    const feed = new Feed(this.spool, this.destination, this.bufferBytes, this.onRead, start);
    feed.#shape = this.#shape;
    return feed;
  }

  close(): void {
    this.spool.feeder.remove(this);
  }

  #addBuffer(): ReadBuffer {
    const buffer = this.#spare.pop() ?? new ReadBuffer(this.spool.ledger.id);
    this.#buffers.push(buffer);
    return buffer;
  }

  #release(buffer: ReadBuffer): void {
    if (--buffer.users > 0 || buffer.taken < buffer.count) return;
    if (this.#spare.length >= 3 || buffer.bytes.length > this.bufferBytes()) return;
    Object.assign(buffer, { count: 0, taken: 0, batchStart: 0, full: false, origins: undefined });
    this.#spare.push(buffer);
  }

  /** Adds records from `indexes[from]` on until the buffer is full, and returns where it stopped. */
  #fill(buffer: ReadBuffer, frame: Frame, indexes: Uint32Array, from: number): number {
    const bufferBytes = this.bufferBytes();
    const maxBytes = Math.max(bufferBytes, this.#shape.reserveBytes);
    const sizeBefore = buffer.size;
    const to = buffer.list(frame, indexes, from, this.#shape, bufferBytes, maxBytes);
    const added = indexes.subarray(from, to);
    const { size } = buffer;
    buffer.full = to < indexes.length;
    buffer.listOrigins(originsOf(frame), added);
    if (size > buffer.bytes.length) {
      // Pages that are never written take no memory, so ample room costs less than growing again would.
      const room = size > bufferBytes ? Math.min(4 * size, maxBytes) : Math.min(16 * size, bufferBytes);
      const larger = Buffer.allocUnsafeSlow(Math.max(size, room));
      buffer.bytes.copy(larger, 0, 0, sizeBefore);
      buffer.bytes = larger;
    }
    copyRecords(frame.body, frame, added, buffer.bytes, sizeBefore);
    return to;
  }
}
