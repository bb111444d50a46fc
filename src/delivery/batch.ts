import { crc32 } from 'node:zlib';
import type { Batch } from '../sink.js';
import type { Note } from '../spool/frame.js';

/** Records by column. A batch is a window on these, so cutting one copies nothing. */
export class Columns {
  bytes: Buffer;
  count = 0;
  /** Record i is `bytes[offsets[i], offsets[i + 1])`, newline included. */
  readonly offsets: number[] = [0];
  readonly sequences: number[] = [];
  readonly keys: string[] = [];
  /** When each was written to the spool. */
  readonly times: number[] = [];
  readonly notes = new Map<number, Note>();

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  get size(): number {
    return this.offsets[this.count];
  }
}

export class RecordBatch implements Batch {
  readonly count: number;
  readonly bytes: Buffer;
  /** Part of the id: two sinks that send the same records to one collector are not repeating each other. */
  recipient = '';
  readonly #columns: Columns;
  readonly #from: number;
  readonly #spoolId: string;

  constructor(columns: Columns, from: number, to: number, spoolId: string) {
    this.count = to - from;
    this.bytes = columns.bytes.subarray(columns.offsets[from], columns.offsets[to]);
    this.#columns = columns;
    this.#from = from;
    this.#spoolId = spoolId;
  }

  get id(): string {
    // What is left to retry of a batch may have the same ends and count as another selection from it.
    const sequences = new Float64Array(this.#columns.sequences.slice(this.#from, this.#from + this.count));
    const hash = crc32(new Uint8Array(sequences.buffer), crc32(this.recipient));
    return `${this.recordId(0)}-${this.sequence(this.count - 1)}-${this.count}-${hash.toString(16)}`;
  }

  /** A record's id is this and its sequence number. */
  get idPrefix(): string {
    return `${this.#spoolId}-`;
  }

  offset(index: number): number {
    const { offsets } = this.#columns;
    return offsets[this.#from + index] - offsets[this.#from];
  }

  record(index: number): Buffer {
    return this.bytes.subarray(this.offset(index), this.offset(index + 1) - 1);
  }

  key(index: number): string {
    return this.#columns.keys[this.#from + index];
  }

  recordId(index: number): string {
    return this.idPrefix + this.sequence(index);
  }

  sequence(index: number): number {
    return this.#columns.sequences[this.#from + index];
  }

  acceptedAt(index: number): number {
    return (this.#columns.notes.size > 0 ? this.note(index)?.acceptedAt : undefined) ?? this.storedAt(index);
  }

  /** Later than `acceptedAt` for a dead letter or a record that was moved. */
  storedAt(index: number): number {
    return this.#columns.times[this.#from + index];
  }

  note(index: number): Note | undefined {
    return this.#columns.notes.get(this.#from + index);
  }

  slice(from: number, to = this.count): RecordBatch {
    return new RecordBatch(this.#columns, this.#from + from, this.#from + to, this.#spoolId);
  }

  /** How many records from the start fit the limits: at least one. */
  fitting({ records, bytes }: { records: number; bytes: number }): number {
    let count = Math.min(this.count, records);
    if (this.offset(count) <= bytes) return count;
    for (count = 1; count < this.count && this.offset(count + 1) <= bytes; ) count++;
    return count;
  }

  /** For how many records from the start `holds` is true. */
  countLeading(holds: (index: number) => boolean): number {
    let count = 0;
    while (count < this.count && holds(count)) count++;
    return count;
  }

  /** A copy of some records, which outlives this batch's buffer. */
  pick(indexes: readonly number[]): RecordBatch {
    const copy = new Columns(
      indexes.reduce((size, index) => size + this.offset(index + 1) - this.offset(index), 0),
    );
    for (const index of indexes) {
      const note = this.note(index);
      if (note) copy.notes.set(copy.count, note);
      copy.offsets.push(
        copy.size + this.bytes.copy(copy.bytes, copy.size, this.offset(index), this.offset(index + 1)),
      );
      copy.sequences.push(this.sequence(index));
      copy.keys.push(this.key(index));
      copy.times.push(this.storedAt(index));
      copy.count++;
    }
    return new RecordBatch(copy, 0, copy.count, this.#spoolId);
  }

  /** The same records after an edit that gave `bytes`, with one line for each. */
  edited(bytes: Buffer, offsets?: readonly number[]): RecordBatch {
    if (bytes === this.bytes) return this;
    const copy = new Columns(0);
    copy.bytes = bytes;
    for (let index = 0; index < this.count; index++) {
      copy.offsets.push(offsets ? offsets[index + 1] : bytes.indexOf(0x0a, copy.size) + 1);
      copy.sequences.push(this.sequence(index));
      copy.keys.push(this.key(index));
      copy.times.push(this.acceptedAt(index));
      copy.count++;
    }
    return new RecordBatch(copy, 0, copy.count, this.#spoolId);
  }
}
