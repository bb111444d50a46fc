// One destination's records, copied out of the spool's frames into a bounded run of reusable buffers.
import { copyRecords } from '../record/copy.js';
import type { Reader } from '../spool/feeder.js';
import type { Frame } from '../spool/frame.js';
import type { Spool } from '../spool/spool.js';
import { Columns, RecordBatch } from './batch.js';

class Chunk extends Columns {
  /** Records before this have been handed out. */
  taken = 0;
  /** How many batches still use the buffer. */
  lent = 0;
  /** Nothing more is added to it. */
  closed = false;
  /** Where the last batch in it starts, as a record's index. */
  batchStart = 0;
}

/** The batches that a feed's records will be cut into. */
export interface BatchShape {
  records: number;
  bytes: number;
  /** A chunk may grow to this size to complete a batch, even past `chunkBytes`. */
  reserveBytes: number;
}

/** Records on loan from a feed. */
export interface Loan {
  batch: RecordBatch;
  giveBack(): void;
}

export class Feed implements Reader {
  next: number;
  readonly #chunks: Chunk[] = [];
  readonly #spare: Chunk[] = [];
  #shape: BatchShape = { records: Infinity, bytes: Infinity, reserveBytes: 0 };

  /** It holds about two chunks besides those on loan. */
  constructor(
    private readonly spool: Spool,
    readonly destination: string,
    public chunkBytes: number,
    readonly moved: () => void,
    start = spool.ledger.cursor(destination).next,
  ) {
    this.next = start;
    spool.feeder.add(this);
  }

  get hungry(): boolean {
    const [first, second] = this.#chunks;
    // One chunk ahead is enough if it is as large as two.
    return !first?.closed || (!second?.closed && first.size < 2 * this.chunkBytes);
  }

  /** The spool holds records that it has yet to take. */
  get behind(): boolean {
    return this.spool.feeder.isBehind(this);
  }

  /** All that it holds and has not handed out. */
  get batches(): RecordBatch[] {
    return this.#chunks.map(
      (chunk) => new RecordBatch(chunk, chunk.taken, chunk.count, this.spool.ledger.id),
    );
  }

  /** It holds nothing, and the spool has nothing more for it. */
  get exhausted(): boolean {
    return this.#chunks.length === 0 && !this.behind;
  }

  /** The records that are next. `complete` says that waiting would add none to them. */
  peek(): { batch: RecordBatch; complete: boolean; gathered: number } | undefined {
    const chunk = this.#chunks.at(0);
    if (!chunk) return undefined;
    const batch = new RecordBatch(chunk, chunk.taken, chunk.count, this.spool.ledger.id);
    return { batch, complete: chunk.closed, gathered: chunk.count };
  }

  /** Hands out the first `count` records of those that `peek` shows. */
  borrow(count: number): Loan {
    const chunk = this.#chunks[0];
    const batch = new RecordBatch(chunk, chunk.taken, chunk.taken + count, this.spool.ledger.id);
    chunk.taken += count;
    chunk.lent++;
    if (chunk.taken === chunk.count) {
      this.#chunks.shift();
      this.spool.feeder.wake(this);
    }
    return { batch, giveBack: () => this.#giveBack(chunk) };
  }

  take(frame: Frame, indexes: Uint32Array): void {
    let from = 0;
    while (from < indexes.length && frame.sequence(indexes[from]) < this.next) from++;
    while (from < indexes.length && this.hungry) {
      const last = this.#chunks.at(-1);
      const chunk = last && !last.closed ? last : this.#addChunk();
      from = this.#fill(chunk, frame, indexes, from);
      this.next = chunk.sequences[chunk.count - 1] + 1;
    }
  }

  /** The feed to use from now on. Chunks that were closed too early for this shape are read again by a new one. */
  reshaped(shape: BatchShape): Feed {
    const first = this.#chunks.at(0);
    let feed: Feed = this;
    if (first?.closed && shape.reserveBytes > Math.max(this.chunkBytes, this.#shape.reserveBytes)) {
      this.close();
      feed = new Feed(
        this.spool,
        this.destination,
        this.chunkBytes,
        this.moved,
        first.sequences[first.taken],
      );
    }
    feed.#shape = shape;
    return feed;
  }

  close(): void {
    this.spool.feeder.remove(this);
  }

  #addChunk(): Chunk {
    const chunk = this.#spare.pop() ?? new Chunk(0);
    this.#chunks.push(chunk);
    return chunk;
  }

  #giveBack(chunk: Chunk): void {
    if (--chunk.lent > 0 || chunk.taken < chunk.count) return;
    if (this.#spare.length >= 3 || chunk.bytes.length > this.chunkBytes) return;
    Object.assign(chunk, { count: 0, taken: 0, batchStart: 0, closed: false });
    chunk.notes.clear();
    this.#spare.push(chunk);
  }

  /** Adds records from `indexes[from]` on until the chunk is full, and returns where it stopped. */
  #fill(chunk: Chunk, frame: Frame, indexes: Uint32Array, from: number): number {
    const { offsets, sequences, keys, times } = chunk;
    const { keys: frameKeys, notes } = frame.manifest;
    const hasNotes = Object.keys(notes).length > 0;
    const sizeBefore = chunk.size;
    const { records: batchRecords, bytes: batchBytes, reserveBytes } = this.#shape;
    const maxBytes = Math.max(this.chunkBytes, reserveBytes);
    let { count, size, batchStart } = chunk;
    let batchOffset = offsets[batchStart];
    let to = from;
    for (; to < indexes.length; to++) {
      const index = indexes[to];
      const length = frame.offset(index + 1) - frame.offset(index);
      if (size + length > maxBytes && count > 0) break;
      if (count - batchStart >= batchRecords || size + length - batchOffset > batchBytes) {
        // The chunk ends with a whole batch if it has no room for another like it.
        if (2 * size - batchOffset > this.chunkBytes) break;
        batchStart = count;
        batchOffset = size;
      }
      const label = frame.label(index);
      if (hasNotes && notes[label]) chunk.notes.set(count, notes[label]);
      sequences[count] = frame.sequence(index);
      keys[count] = frameKeys[label];
      times[count] = frame.time;
      size += length;
      offsets[++count] = size;
    }
    chunk.count = count;
    chunk.batchStart = batchStart;
    chunk.closed = to < indexes.length;
    if (size > chunk.bytes.length) {
      const room =
        size > this.chunkBytes ? Math.min(4 * size, maxBytes) : Math.min(16 * size, this.chunkBytes);
      const larger = Buffer.allocUnsafeSlow(Math.max(size, room));
      chunk.bytes.copy(larger, 0, 0, sizeBefore);
      chunk.bytes = larger;
    }
    copyRecords(frame.body, frame, indexes.subarray(from, to), chunk.bytes, sizeBefore);
    return to;
  }
}
