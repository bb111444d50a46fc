import { crc32 } from 'node:zlib';
import { NEWLINE } from '../json/ascii.js';
import { copyRecords, offsetsInCopy } from '../record/copy.js';
import type { Batch } from '../sink.js';
import type { Note } from '../spool/frame.js';
import type { Origin, Origins } from '../spool/origins.js';

/** Records by column. A batch is a window on these, so cutting one copies nothing. */
export interface Columns {
  readonly spoolId: string;
  readonly bytes: Buffer;
  /** Record i is `bytes[offsets[i], offsets[i + 1])`, newline included. */
  readonly offsets: readonly number[];
  readonly sequences: readonly number[];
  readonly keys: readonly string[];
  /** The ids that records brought with them, where a sink trusts those. */
  readonly ids?: readonly (string | undefined)[];
  /** When each was written to the spool. */
  readonly times: readonly number[];
  /** Only if some were stored again, or have a note. */
  readonly origins?: Origins;
}

export class RecordBatch implements Batch {
  readonly count: number;
  readonly bytes: Buffer;
  readonly #columns: Columns;
  readonly #from: number;
  readonly #sinkId: string;

  constructor(columns: Columns, from: number, to: number, sinkId = '') {
    this.count = to - from;
    const { bytes, offsets } = columns;
    const isAll = offsets[to] - offsets[from] === bytes.length;
    this.bytes = isAll ? bytes : bytes.subarray(offsets[from], offsets[to]);
    this.#columns = columns;
    this.#from = from;
    this.#sinkId = sinkId;
  }

  get id(): string {
    // Two selections from one batch may have the same ends and count, so all the numbers are hashed.
    const sequences = new Float64Array(this.#columns.sequences.slice(this.#from, this.#from + this.count));
    const hash = crc32(new Uint8Array(sequences.buffer), crc32(this.#sinkId));
    return `${this.recordId(0)}-${this.sequence(this.count - 1)}-${this.count}-${hash.toString(16)}`;
  }

  /** A record's id is this and its sequence number, unless the batch `hasOwnIds`. */
  get idPrefix(): string {
    return `${this.#columns.spoolId}-`;
  }

  get hasOwnIds(): boolean {
    return this.#columns.ids !== undefined || this.#columns.origins !== undefined;
  }

  /** Whether each id is `idPrefix` and the record's `originalSequence`. */
  get hasPlainIds(): boolean {
    const { ids, origins } = this.#columns;
    if (!origins) return !ids;
    return !ids && this.countLeading((index) => typeof this.#originalId(index) === 'number') === this.count;
  }

  get indexes(): number[] {
    return Array.from({ length: this.count }, (_, index) => index);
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
    const id = this.#columns.ids?.[this.#from + index] ?? this.#originalId(index);
    return typeof id === 'number' ? this.idPrefix + id : id;
  }

  sequence(index: number): number {
    return this.#columns.sequences[this.#from + index];
  }

  originalSequence(index: number): number {
    const id = this.#originalId(index);
    return typeof id === 'number' ? id : this.sequence(index);
  }

  acceptedAt(index: number): number {
    return this.#columns.origins?.times[this.#from + index] ?? this.storedAt(index);
  }

  isReplayed(index: number): boolean {
    return this.#note(index)?.replayed === true;
  }

  isEditedBy(queue: string, index: number): boolean {
    return this.#note(index)?.editedBy === queue;
  }

  /** When its wait for a sink began. */
  waitingSince(index: number): number {
    return this.isReplayed(index) ? this.storedAt(index) : this.acceptedAt(index);
  }

  /** Later than `acceptedAt` for a record that was stored again. */
  storedAt(index: number): number {
    return this.#columns.times[this.#from + index];
  }

  /** What the record keeps when it is stored again. */
  origin(index: number): Origin {
    return { id: this.#originalId(index), acceptedAt: this.acceptedAt(index), note: this.#note(index) };
  }

  slice(from: number, to = this.count): RecordBatch {
    return new RecordBatch(this.#columns, this.#from + from, this.#from + to);
  }

  /** Makes the sink a part of the id, so that a collector does not take two sinks' batches for repeats. */
  addressedTo(sinkId: string): RecordBatch {
    return new RecordBatch(this.#columns, this.#from, this.#from + this.count, sinkId);
  }

  /** The same records, under these ids where they are given. */
  withIds(ids: readonly (string | undefined)[]): RecordBatch {
    const columns = { ...this.#columns, ids: new Array(this.#from).concat(ids) };
    return new RecordBatch(columns, this.#from, this.#from + this.count, this.#sinkId);
  }

  /** How many records from the start fit the limits: at least one. */
  fitting({ records, bytes }: { records: number; bytes: number }): number {
    const count = Math.min(this.count, records);
    if (this.offset(count) <= bytes) return count;
    return this.countLeading((index) => index === 0 || this.offset(index + 1) <= bytes);
  }

  /** For how many records from the start `holds` is true. */
  countLeading(holds: (index: number) => boolean): number {
    let count = 0;
    while (count < this.count && holds(count)) count++;
    return count;
  }

  /** A copy of some records, or of all, which outlives this batch's buffer. */
  copy(indexes: readonly number[] = this.indexes): RecordBatch {
    const offsets = offsetsInCopy(this, indexes);
    const bytes = copyRecords(this.bytes, this, indexes, Buffer.allocUnsafe(offsets[indexes.length]));
    return this.#derive(bytes, offsets, (column) => indexes.map((index) => column[this.#from + index]));
  }

  /** The same records after an edit that gave `bytes`, with one line for each. */
  edited(bytes: Buffer, offsets = [0]): RecordBatch {
    while (offsets.length <= this.count)
      offsets.push(bytes.indexOf(NEWLINE, offsets[offsets.length - 1]) + 1);
    return this.#derive(bytes, offsets, (column) => column.slice(this.#from, this.#from + this.count));
  }

  #originalId(index: number): number | string {
    return this.#columns.origins?.ids[this.#from + index] ?? this.sequence(index);
  }

  #note(index: number): Note | undefined {
    return this.#columns.origins?.notes[this.#from + index];
  }

  #derive(bytes: Buffer, offsets: number[], select: <T>(column: readonly T[]) => T[]): RecordBatch {
    const { spoolId, sequences, keys, ids, times, origins } = this.#columns;
    const selected = { sequences: select(sequences), keys: select(keys), times: select(times) };
    return new RecordBatch(
      {
        spoolId,
        bytes,
        offsets,
        ids: ids && select(ids),
        origins: origins && {
          ids: select(origins.ids),
          times: select(origins.times),
          notes: select(origins.notes),
        },
        ...selected,
      },
      0,
      offsets.length - 1,
    );
  }
}
