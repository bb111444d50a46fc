// A map from short runs of bytes to values, which looks up without making a string.
// A run's first 16 bytes are read as four masked words, so that no branch depends on its length: lengths vary
// from one record to the next, and each branch that the processor guesses wrong costs as much as a lookup.

const MAX_RUN_BYTES = 256;
const HEAD_BYTES = 16;
/** It starts small, and starts afresh at four times the size whenever it fills up. */
const BUCKET_BITS = { first: 8, step: 2, last: 14 };

/** For each length up to HEAD_BYTES, four words that keep so many bytes. */
const MASKS = new Int32Array(4 * (HEAD_BYTES + 1)).map((_, index) => {
  const kept = (index >> 2) - 4 * (index & 3);
  return kept >= 4 ? -1 : (1 << (8 * Math.max(0, kept))) - 1;
});

/** Stands in for a buffer that ends within 16 bytes. */
const padded = new DataView(new ArrayBuffer(HEAD_BYTES));

interface CachedRun<T> {
  scope: number;
  length: number;
  a: number;
  b: number;
  c: number;
  d: number;
  /** The words after the head, from the end backwards. */
  rest: number[];
  value: T | undefined;
  next: CachedRun<T> | undefined;
}

/** The same bytes in different scopes are different entries. When it is full it takes no more, until cleared. */
export class ByteCache<T> {
  #bits = BUCKET_BITS.first;
  #buckets = emptyBuckets<T>(this.#bits);
  #size = 0;
  /** The view last read, and the last offset in it that has a whole head. Asking a view its length is a call. */
  #view: DataView = padded;
  #lastHead = 0;

  get full(): boolean {
    return this.#size >= 1 << BUCKET_BITS.last;
  }

  get(scope: number, view: DataView, start: number, end: number): T | undefined {
    return this.#find(scope, view, start, end, undefined);
  }

  /** Does nothing when the bytes are too long or there is no room. */
  add(scope: number, view: DataView, start: number, end: number, value: T): void {
    if (this.full) return;
    if (this.#size === this.#buckets.length) {
      this.#bits += BUCKET_BITS.step;
      this.clear();
    }
    this.#find(scope, view, start, end, value);
  }

  clear(): void {
    this.#buckets = emptyBuckets(this.#bits);
    this.#size = 0;
  }

  /** Adds `value`, if one is given, when the bytes are not there. */
  #find(scope: number, view: DataView, start: number, end: number, value: T | undefined): T | undefined {
    const length = end - start;
    if (length > MAX_RUN_BYTES) return undefined;
    if (view !== this.#view) {
      this.#view = view;
      this.#lastHead = view.byteLength - HEAD_BYTES;
    }
    const source = start <= this.#lastHead ? view : pad(view, start, end);
    const at = source === view ? start : 0;
    const mask = 4 * Math.min(length, HEAD_BYTES);
    const a = source.getInt32(at, true) & MASKS[mask];
    const b = source.getInt32(at + 4, true) & MASKS[mask + 1];
    const c = source.getInt32(at + 8, true) & MASKS[mask + 2];
    const d = source.getInt32(at + 12, true) & MASKS[mask + 3];
    let hash =
      Math.imul(a, 0x85ebca6b) ^
      Math.imul(b, 0xc2b2ae35) ^
      Math.imul(c, 0x165667b1) ^
      Math.imul(d, 0x9e3779b1);
    for (let after = end; after > start + HEAD_BYTES; after -= 4)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(after - 4, true), 0x85ebca6b);
    // The scope comes in last, since it is often the answer to the lookup before this one.
    const bucket = ((hash >>> (32 - this.#bits)) + scope) & (this.#buckets.length - 1);

    for (let entry = this.#buckets[bucket]; entry !== undefined; entry = entry.next) {
      const differs =
        (entry.scope ^ scope) |
        (entry.length ^ length) |
        (entry.a ^ a) |
        (entry.b ^ b) |
        (entry.c ^ c) |
        (entry.d ^ d);
      if (differs === 0 && (length <= HEAD_BYTES || endsAlike(entry.rest, view, end))) return entry.value;
    }
    if (value === undefined) return undefined;
    const rest: number[] = [];
    for (let after = end; after > start + HEAD_BYTES; after -= 4) rest.push(view.getInt32(after - 4, true));
    this.#buckets[bucket] = { scope, length, a, b, c, d, rest, value, next: this.#buckets[bucket] };
    this.#size++;
    return value;
  }
}

function emptyBuckets<T>(bits: number): (CachedRun<T> | undefined)[] {
  return new Array(1 << bits).fill(undefined);
}

function pad(view: DataView, start: number, end: number): DataView {
  for (let at = start; at < end; at++) padded.setUint8(at - start, view.getUint8(at));
  return padded;
}

function endsAlike(rest: readonly number[], view: DataView, end: number): boolean {
  for (let index = 0; index < rest.length; index++)
    if (view.getInt32(end - 4 - 4 * index, true) !== rest[index]) return false;
  return true;
}
