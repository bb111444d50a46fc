const NOTHING = Buffer.alloc(0);
/** Thousands of connections may each hold less than this, so such a store gets little room to spare. */
const SMALL_BYTES = 256 * 1024;

/** The unfinished end of a stream. Gathering it from many small chunks takes linear time. */
export class HeldBytes {
  length = 0;
  /** Where in the stream they start. */
  position = 0;
  #store: Buffer = NOTHING;

  get bytes(): Buffer {
    return this.#store.subarray(0, this.length);
  }

  /** The held bytes followed by `chunk`, which has `room` spare bytes before it. Call `keep` afterwards. */
  join(chunk: Buffer, room = 0): Buffer {
    if (this.length === 0) return chunk;
    const total = this.length + chunk.length;
    if (this.length <= Math.min(room, chunk.length)) {
      const joined = Buffer.from(chunk.buffer, chunk.byteOffset - this.length, total);
      this.bytes.copy(joined);
      return joined;
    }
    if (total > this.#store.length) {
      const growth = this.length < SMALL_BYTES ? 1.25 : 2;
      const larger = Buffer.allocUnsafe(Math.max(total, Math.ceil(growth * this.length)));
      this.bytes.copy(larger);
      this.#store = larger;
    }
    chunk.copy(this.#store, this.length);
    return this.#store.subarray(0, total);
  }

  /** Holds what `join` gave from `used` on. The bytes before it stay untouched. */
  keep(joined: Buffer, used: number): void {
    this.length = joined.length - used;
    this.position += used;
    if (this.length === 0) this.#store = NOTHING;
    else if (used > 0 || !this.#startsStore(joined)) this.#store = Buffer.from(joined.subarray(used));
  }

  #startsStore(bytes: Buffer): boolean {
    return bytes.buffer === this.#store.buffer && bytes.byteOffset === this.#store.byteOffset;
  }
}
