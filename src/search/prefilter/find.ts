// The ways to find a needle in raw bytes. Which is the quickest depends on the needle and on the input.
import { shortDecimalOf } from '../../conditions/field-values.js';
import { COLON } from '../../json/ascii.js';
import { INVALID, skipBlanks, skipNumber, viewOf } from '../../json/tokens.js';
import { KiB } from '../../support/units.js';
import type { Needle, Needles } from './needles.js';

const WORD_BYTES = 4;
const MAX_STRIDE = 16;
/** It leaves 13 bits. */
const HASH_SHIFT = 19;
/** What can stand before the last step of a field's name, and after its closing quote. */
const AROUND_NAME = [...'".'].flatMap((before) => [...': \t\r'].map((after) => [before, after]));

/** Adds the offsets at which something stands. */
export type Find = (bytes: Buffer, hits: number[]) => void;

/** Whether a hit counts, by what follows the needle from `end` on. */
type Check = (bytes: Buffer, end: number) => boolean;

function standsAt(needle: Buffer, bytes: Buffer, start: number): boolean {
  let length = 0;
  while (length < needle.length && bytes[start + length] === needle[length]) length++;
  return length === needle.length;
}

/** Looks for the piece of `whole` from `from` up to `to`, and compares the rest where that stands. */
export function findByPiece(whole: Buffer, from: number, to: number, check?: Check): Find {
  const piece = whole.subarray(from, to);
  return (bytes, hits) => {
    for (let at = bytes.indexOf(piece); at !== -1; at = bytes.indexOf(piece, at + 1)) {
      const start = at - from;
      if (standsAt(whole, bytes, start) && (!check || check(bytes, start + whole.length))) hits.push(start);
    }
  };
}

/** Any value but a short, plain number is left to the filter. */
export function checkNumber(passes: (value: number) => boolean): Check {
  const span = { start: 0, end: 0 };
  return (bytes, end) => {
    const colon = skipBlanks(bytes, end);
    if (bytes[colon] !== COLON) return false;
    span.start = skipBlanks(bytes, colon + 1);
    span.end = skipNumber(bytes, span.start);
    const value = span.end === INVALID ? undefined : shortDecimalOf(bytes, span);
    return value === undefined || passes(value);
  };
}

export const findExpression =
  (expression: RegExp): Find =>
  (bytes, hits) => {
    // Longer strings would be made outside the young heap.
    for (let start = 0; start < bytes.length; start += 64 * KiB) {
      const text = bytes.toString('latin1', start, start + 64 * KiB + expression.source.length);
      for (const { index } of text.matchAll(expression)) hits.push(start + index);
    }
  };

export function findEscapes(needles: Needles): Find {
  const text = needles
    .map(({ text, passes }) => text + text.toLowerCase() + text.toUpperCase() + (passes ? '.' : ''))
    .join('');
  const units = new Set(text.split('').map((unit) => unit.charCodeAt(0)));
  const opening = Buffer.from([...units].some((unit) => unit > 0xff) ? '\\u' : '\\u00');
  return (bytes, hits) => {
    for (let at = bytes.indexOf(opening); at !== -1; at = bytes.indexOf(opening, at + 2))
      if (units.has(Number.parseInt(bytes.toString('latin1', at + 2, at + 6), 16))) hits.push(at);
  };
}

function hashOf(word: number): number {
  return Math.imul(word, 0x2545f491) >>> HASH_SHIFT;
}

/** Wherever the needle stands, one of the words of four bytes that lie this far apart is inside it. */
export const strideOf = ({ text, passes }: Needle): number =>
  Math.min(MAX_STRIDE, Buffer.byteLength(text) + (passes ? 2 : 0) - WORD_BYTES + 1);

const offsetsOf = (view: DataView, table: Uint16Array, at: number): number =>
  table[hashOf(view.getInt32(at, true))];

/** The first of the words from `at` on whose hash is in the table. Four at a time share the loop's own cost. */
function nextWord(view: DataView, table: Uint16Array, at: number, last: number, stride: number): number {
  const [twice, thrice] = [2 * stride, 3 * stride];
  while (
    at <= last - thrice &&
    (offsetsOf(view, table, at) |
      offsetsOf(view, table, (at + stride) | 0) |
      offsetsOf(view, table, (at + twice) | 0) |
      offsetsOf(view, table, (at + thrice) | 0)) ===
      0
  )
    at = (at + 4 * stride) | 0;
  while (at <= last && offsetsOf(view, table, at) === 0) at = (at + stride) | 0;
  return at;
}

/** Looks only at a word in each stride, and makes no call into the runtime. It suits a needle that is in every record. */
export function findByStrides(needle: Needle, check?: Check): Find {
  const whole = Buffer.from(needle.text);
  const stride = strideOf(needle);
  const lead = needle.passes ? 1 : 0;
  /** For the hash of each word in the needle, a bit for each offset at which it stands. */
  const table = new Uint16Array(2 ** (32 - HASH_SHIFT));
  for (const [before, after] of needle.passes ? AROUND_NAME : [['', '']]) {
    const spelling = Buffer.from(before + needle.text + after);
    for (let offset = 0; offset < stride; offset++)
      table[hashOf(spelling.readInt32LE(offset))] |= 1 << offset;
  }
  return (bytes, hits) => {
    const view = viewOf(bytes);
    const last = bytes.length - WORD_BYTES;
    for (
      let at = nextWord(view, table, 0, last, stride);
      at <= last;
      at = nextWord(view, table, at + stride, last, stride)
    ) {
      for (let offsets = offsetsOf(view, table, at); offsets !== 0; offsets &= offsets - 1) {
        const start = at - (31 - Math.clz32(offsets & -offsets)) + lead;
        if (standsAt(whole, bytes, start) && (!check || check(bytes, start + whole.length))) hits.push(start);
      }
    }
  };
}
