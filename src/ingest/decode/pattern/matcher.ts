// Runs a format's expressions over a batch, and notes the offsets of the bytes that their groups matched.
import { isAscii, isUtf8 } from 'node:buffer';
import { TimeLimit } from '../../../support/time-limit.js';
import { KiB } from '../../../support/units.js';
import { Expression, UNMATCHED } from './expression.js';
import type { Rules } from './rules.js';

/** How much is made into one string. A much longer one gets pages of its own, which are slow to get and to free. */
const PIECE_BYTES = 64 * KiB;
/** On a longer message, even a preset runs under the time limit. */
const LONG_BYTES = 8 * KiB;
const BEYOND_ASCII = /[\x80-\xff]/;

/** A row holds the index of the expression that matched, or UNMATCHED, and then these. */
export const [EXPRESSION, TEXT_END, IS_WHOLE, SPANS] = [0, 1, 2, 3];

export class Matcher {
  readonly expressions: readonly Expression[];
  /** A row of `width` numbers for each message. */
  rows = new Int32Array(0);
  readonly width: number;
  readonly #isPreset: boolean;
  readonly #limit = new TimeLimit();
  #bytes: Buffer = Buffer.alloc(0);
  #isAscii = true;
  #isUtf8 = true;
  /** Some of the batch as Latin-1, whose offsets are those of the bytes. It is replaced in one step. */
  #piece = { text: '', start: 0 };

  constructor({ rules, isPreset }: Rules) {
    this.#isPreset = isPreset;
    this.expressions = rules.map(({ pattern, flags }) => new Expression(pattern, flags));
    this.width = SPANS + 2 * Math.max(...this.expressions.map(({ names }) => names.length));
  }

  /** Tells how many messages it gave up on, for lack of time. They count as unmatched. */
  match(bytes: Buffer, bounds: readonly number[]): number {
    const count = bounds.length / 2;
    if (this.rows.length < count * this.width) this.rows = new Int32Array(2 * count * this.width);
    this.#bytes = bytes;
    this.#isAscii = isAscii(bytes);
    this.#isUtf8 = this.#isAscii || isUtf8(bytes);
    let longest = 0;
    for (let index = 0; index < count; index++) {
      this.rows[index * this.width + EXPRESSION] = UNMATCHED;
      longest = Math.max(longest, bounds[2 * index + 1] - bounds[2 * index]);
    }
    const visit = (index: number): void =>
      this.#matchMessage(bounds[2 * index], bounds[2 * index + 1], index * this.width);
    let skipped = 0;
    if (longest > (this.#isPreset ? LONG_BYTES : 0)) skipped = this.#limit.forEach(count, visit);
    else for (let index = 0; index < count; index++) visit(index);
    this.#piece = { text: '', start: 0 };
    return skipped;
  }

  #matchMessage(start: number, end: number, row: number): void {
    if (start === end || !(this.#isUtf8 || isUtf8(this.#bytes.subarray(start, end)))) return;
    if (end > this.#piece.start + this.#piece.text.length || start < this.#piece.start)
      this.#piece = {
        text: this.#bytes.toString('latin1', start, Math.max(end, start + PIECE_BYTES)),
        start,
      };
    const text = this.#piece.text.slice(start - this.#piece.start, end - this.#piece.start);
    let found = this.#find(text, start, row);
    // Of several lines, the expression takes either all or only the first.
    const firstLineEnd = found === UNMATCHED || this.rows[row + IS_WHOLE] === 0 ? text.indexOf('\n') : -1;
    if (firstLineEnd !== -1) found = this.#find(text.slice(0, firstLineEnd), start, row);
    this.rows[row + EXPRESSION] = found;
  }

  #find(latin1: string, start: number, row: number): number {
    const { expressions, rows } = this;
    const isDecoded = !this.#isAscii && !this.#isPreset && BEYOND_ASCII.test(latin1);
    const text = isDecoded ? this.#bytes.toString('utf8', start, start + latin1.length) : latin1;
    for (let index = 0; index < expressions.length; index++) {
      const expression = expressions[index];
      if (!expression.match(text, start, rows, row + SPANS)) continue;
      if (isDecoded) this.#countBytes(text, start, row + SPANS, 2 * expression.names.length);
      rows[row + TEXT_END] = start + latin1.length;
      rows[row + IS_WHOLE] = expression.isWhole ? 1 : 0;
      return index;
    }
    return UNMATCHED;
  }

  /** Turns `count` offsets that count the characters of `text` into offsets of bytes. None falls inside a character. */
  #countBytes(text: string, start: number, from: number, count: number): void {
    const { rows } = this;
    for (let at = from, units = 0, offset = start; at < from + count; at++) {
      if (rows[at - ((at - from) % 2)] === UNMATCHED) continue;
      const wanted = rows[at] - start;
      if (wanted < units) [units, offset] = [0, start];
      for (; units < wanted; units++) offset += utf8Length(text.charCodeAt(units));
      rows[at] = offset;
    }
  }
}

/** The first of a surrogate pair counts for both. */
function utf8Length(unit: number): number {
  if (unit < 0x800) return unit < 0x80 ? 1 : 2;
  if (unit < 0xd800 || unit > 0xdfff) return 3;
  return unit < 0xdc00 ? 4 : 0;
}
