// The columns of a batch of records, reused from one batch to the next.
import type { BuiltKey } from '../record/key-builder.js';
import type { Levels } from '../record/levels.js';
import type { Records } from '../record/records.js';

function grown(array: Uint32Array, length: number): Uint32Array {
  const larger = new Uint32Array(length);
  larger.set(array);
  return larger;
}

export class RecordTable {
  readonly #spanWidth: number;
  #ends: Uint32Array = new Uint32Array(0);
  #keyOf: Uint32Array = new Uint32Array(0);
  #spans: Uint32Array = new Uint32Array(0);
  #times: Float64Array | undefined;
  /** The parts of `#ends` and `#keyOf` that the last batch used. An app's batches all have one record. */
  #used = { ends: this.#ends, keyOf: this.#keyOf };
  #keys: string[] = [];
  #keyIndexes = new Map<string, number>();
  #count = 0;
  #batch = 0;

  constructor(fieldCount: number) {
    this.#spanWidth = fieldCount * 2;
  }

  clear(): void {
    this.#keys = [];
    if (this.#keyIndexes.size > 0) this.#keyIndexes = new Map();
    this.#count = 0;
    this.#batch++;
  }

  indexOf(key: string): number {
    let index = this.#keyIndexes.get(key);
    if (index === undefined) {
      index = this.#addKey(key);
      this.#keyIndexes.set(key, index);
    }
    return index;
  }

  indexOfBuilt(key: BuiltKey): number {
    if (key.batch !== this.#batch) {
      key.batch = this.#batch;
      key.index = this.#addKey(key.text);
    }
    return key.index;
  }

  add(end: number, keyIndex: number): void {
    if (this.#count === this.#ends.length) {
      const capacity = Math.max(16, this.#count * 2);
      this.#ends = grown(this.#ends, capacity);
      this.#keyOf = grown(this.#keyOf, capacity);
      this.#used = { ends: this.#ends, keyOf: this.#keyOf };
      this.#spans = grown(this.#spans, capacity * this.#spanWidth);
    }
    this.#ends[this.#count] = end;
    this.#keyOf[this.#count++] = keyIndex;
  }

  /** Sets one of the spans of the record last added. */
  setSpan(field: number, start: number, end: number): void {
    const at = (this.#count - 1) * this.#spanWidth + field * 2;
    this.#spans[at] = start;
    this.#spans[at + 1] = end;
  }

  /** Sets the time of the record last added. */
  setTime(time: number): void {
    if (this.#times === undefined || this.#times.length < this.#count) {
      const larger = new Float64Array(this.#ends.length);
      larger.set(this.#times ?? []);
      this.#times = larger;
    }
    this.#times[this.#count - 1] = time;
  }

  /** Not by `push`: on each batch's new array, that would throw away the compiled loop over records. */
  #addKey(key: string): number {
    const index = this.#keys.length;
    this.#keys[index] = key;
    return index;
  }

  records(bytes: Buffer, levels: Levels): Records {
    const count = this.#count;
    if (count !== this.#used.ends.length)
      this.#used = { ends: this.#ends.subarray(0, count), keyOf: this.#keyOf.subarray(0, count) };
    const { ends, keyOf } = this.#used;
    return { bytes, count, ends, keys: this.#keys, keyOf, spans: this.#spans, times: this.#times, levels };
  }
}
