// Builds output from pieces of other buffers, making no string or slice on the way.

import { KiB, MiB } from '../support/units.js';
import { BACKSLASH, QUOTE, SPACE, ZERO } from './ascii.js';
import { copyPlain, skipPlain, viewOf } from './tokens.js';

const FIRST_BYTES = 16 * KiB;
/** The room that one huge record needed is given back. */
const MAX_KEPT_BYTES = 8 * MiB;
/** Below this, a loop is quicker than a call into the runtime. */
const LONG_COPY = 640;
const BLOCK_BYTES = 16;

/** Text that is written again and again, encoded once and padded so that it can be copied by whole words. */
export class Literal {
  /** Doubles are the widest that cost no allocation. No UTF-8 reads as a NaN, whose bits might change. */
  readonly words: Float64Array;
  readonly length: number;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    const padded = Buffer.alloc(this.length + 7);
    padded.write(text);
    this.words = Float64Array.from({ length: padded.length >> 3 }, (_, index) =>
      padded.readDoubleLE(index * 8),
    );
  }
}

/** JSON's escape for each byte that needs one. */
const ESCAPES = Array.from(
  { length: BACKSLASH + 1 },
  (_, byte) => new Literal(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/** The last block overlaps the one before. It gives up at bytes that read as a NaN, whose bits might change. */
function copyBlocks(source: DataView, start: number, end: number, target: DataView, to: number): boolean {
  const last = (end - BLOCK_BYTES) | 0;
  const shift = (to - start) | 0;
  for (let at = start; ; at = Math.min((at + BLOCK_BYTES) | 0, last)) {
    const low = source.getFloat64(at, true);
    const high = source.getFloat64((at + 8) | 0, true);
    if (Number.isNaN(low) || Number.isNaN(high)) return false;
    target.setFloat64((at + shift) | 0, low, true);
    target.setFloat64((at + shift + 8) | 0, high, true);
    if (at === last) return true;
  }
}

export class ByteWriter {
  /** A loop of its own may write here directly, up to what it reserved, and then set `length`. */
  bytes: Buffer;
  length = 0;
  #view: DataView;
  #source: Buffer;
  #sourceView: DataView;

  /** `beforeGrowth` is told the length each time that more memory is needed, and may throw to bound it. */
  constructor(
    capacity = FIRST_BYTES,
    private readonly beforeGrowth?: (length: number) => void,
  ) {
    this.bytes = this.#source = Buffer.allocUnsafe(capacity);
    this.#view = this.#sourceView = viewOf(this.bytes);
  }

  clear(): void {
    this.length = 0;
    if (this.bytes.length > MAX_KEPT_BYTES) this.#resize(FIRST_BYTES);
  }

  /** Valid until the next write. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  reserve(count: number): void {
    if (this.length + count > this.bytes.length)
      this.#resize(Math.max(this.length + count, this.bytes.length * 2));
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  literal({ words, length }: Literal): void {
    this.reserve(length + 7);
    const view = this.#view;
    for (let index = 0, at = this.length; index < words.length; index++, at += 8)
      view.setFloat64(at, words[index], true);
    this.length += length;
  }

  text(text: string, encoding?: 'utf8' | 'latin1'): void {
    this.reserve(encoding === 'latin1' ? text.length : text.length * 3);
    this.length += this.bytes.write(text, this.length, encoding);
  }

  copy(source: Buffer, start = 0, end = source.length): void {
    if (end <= start) return;
    this.reserve(end - start);
    let at = this.length;
    this.length += end - start;
    if (end - start < BLOCK_BYTES) while (start < end) this.bytes[at++] = source[start++];
    else if (end - start > LONG_COPY || !copyBlocks(this.#viewOf(source), start, end, this.#view, at))
      source.copy(this.bytes, at, start, end);
  }

  /** Copies the few bytes that another writer holds. */
  append(other: ByteWriter): void {
    other.reserve(3);
    this.reserve(other.length + 3);
    const from = other.#view;
    const view = this.#view;
    for (let at = 0; at < other.length; at += 4)
      view.setInt32(this.length + at, from.getInt32(at, true), true);
    this.length += other.length;
  }

  /** UTF-8 text as the inside of a JSON string. */
  escaped(source: Buffer, start: number, end: number): void {
    const view = this.#viewOf(source);
    let copied = start;
    for (let at = skipPlain(view, start, end); at < end; at = skipPlain(view, at + 1, end)) {
      const byte = source[at];
      if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) continue;
      this.copy(source, copied, at);
      this.literal(ESCAPES[byte]);
      copied = at + 1;
    }
    this.copy(source, copied, end);
  }

  /** Writes `head`, and then the text in quotes, if that needs no escape. It may also refuse the last bytes of `source`. */
  plainField({ words, length }: Literal, source: Buffer, start: number, end: number): boolean {
    if (end + 7 > source.length) return false;
    this.reserve(length + end - start + 16);
    const view = this.#view;
    for (let index = 0, at = this.length; index < words.length; index++, at += 8)
      view.setFloat64(at, words[index], true);
    const opening = this.length + length;
    const closing = opening + 1 + end - start;
    if (!copyPlain(this.#viewOf(source), start, end, view, opening + 1)) return false;
    view.setUint8(opening, QUOTE);
    view.setUint8(closing, QUOTE);
    this.length = closing + 1;
    return true;
  }

  /** Exactly `width` decimal digits of a whole number below 2³¹. */
  digits(value: number, width: number): void {
    this.reserve(width);
    for (let at = this.length + width - 1, rest = value | 0; at >= this.length; at--) {
      const higher = (rest / 10) | 0;
      this.bytes[at] = ZERO + rest - higher * 10;
      rest = higher;
    }
    this.length += width;
  }

  /** A whole number that is not negative. */
  integer(value: number): void {
    if (value >= 1e9) {
      const higher = Math.floor(value / 1e9);
      this.integer(higher);
      this.digits(value - higher * 1e9, 9);
      return;
    }
    let width = 1;
    for (let limit = 10; value >= limit; limit *= 10) width++;
    this.digits(value, width);
  }

  #viewOf(source: Buffer): DataView {
    if (source !== this.#source) {
      this.#source = source;
      this.#sourceView = viewOf(source);
    }
    return this.#sourceView;
  }

  #resize(size: number): void {
    this.beforeGrowth?.(this.length);
    const bytes = Buffer.allocUnsafeSlow(size);
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.#view = viewOf(bytes);
  }
}
