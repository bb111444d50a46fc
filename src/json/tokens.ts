// JSON's tokens, as bytes. Each `skip` gives the offset after the token at `at`, or INVALID.
// In the innermost loops, `| 0` spares each sum its test for overflow.
import {
  BACKSLASH,
  COMMA,
  DOT,
  INVALID,
  MINUS,
  NEWLINE,
  NINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  QUOTE,
  RETURN,
  SPACE,
  TAB,
  ZERO,
} from './ascii.js';

export { INVALID };

const MAX_EXACT_DIGITS = 15;
const PIECE_BYTES = 64 * 1024;
/** For less text than this, a native search costs more than it saves. */
const LONG_RUN_BYTES = 512;

/** Where a value's JSON stands, its quotes included. */
export interface Span {
  start: number;
  end: number;
}

/** A value at one of a scanner's paths. Its `end` is INVALID when the record broke off inside it. */
export interface Hit extends Span {
  slot: number;
  /** The name of the field that holds it. */
  name: string;
}

/** A table with 1 at each byte that, as a Latin-1 character, matches `pattern`. */
export const byteSet = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))));

const SHORT_ESCAPES = byteSet(/["\\/bfnrt]/);
const HEX_DIGITS = byteSet(/[\da-f]/i);
const LITERALS = ['true', 'false', 'null'].map((word) => Buffer.from(word));
const [LETTER_D, LETTER_E, LETTER_N, LETTER_U] = Buffer.from('denu');

export const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}

export function skipBom(bytes: Buffer, at: number): number {
  return bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf ? at + 3 : at;
}

export function endOfLine(bytes: Buffer, at: number): number {
  const newline = bytes.indexOf(NEWLINE, at);
  return newline === -1 ? bytes.length : newline;
}

export function countNewlines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

/** A newline is a blank only in `multiline` JSON. Elsewhere it ends the record. */
export function skipBlanks(bytes: Buffer, at: number, multiline = false): number {
  return bytes[at] > SPACE ? at : skipSomeBlanks(bytes, at, multiline);
}

function skipSomeBlanks(bytes: Buffer, at: number, multiline: boolean): number {
  for (; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte !== SPACE && byte !== TAB && byte !== RETURN && !(multiline && byte === NEWLINE)) break;
  }
  return at;
}

/**
 * The top bit of each byte of `word` that is a control character, a quote or a backslash: a subtraction borrows
 * there (the XOR puts the quote next to the control characters). The lowest such bit is exact.
 */
function stopsIn(word: number): number {
  return (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
}

function firstByteOf(flags: number): number {
  return 3 - (Math.clz32(flags & -flags) >> 3);
}

/** The first byte from `at` on that is not plain text in a string. Within 8 bytes of `size`, it may stop sooner. */
export function skipPlain(view: DataView, at: number, size: number): number {
  for (const last = size - 8; at <= last; at = (at + 8) | 0) {
    const low = stopsIn(view.getInt32(at, true));
    if (low !== 0) return (at + firstByteOf(low)) | 0;
    const high = stopsIn(view.getInt32((at + 4) | 0, true));
    if (high !== 0) return (at + 4 + firstByteOf(high)) | 0;
  }
  return at;
}

/**
 * Copies text that is plain in a string, from `at` to `end` of `source`, and tells whether it all was.
 * It reads and writes up to 7 bytes more.
 */
export function copyPlain(source: DataView, at: number, end: number, target: DataView, to: number): boolean {
  for (; at < end; at = (at + 8) | 0, to = (to + 8) | 0) {
    const low = source.getInt32(at, true);
    const high = source.getInt32((at + 4) | 0, true);
    target.setInt32(to, low, true);
    target.setInt32((to + 4) | 0, high, true);
    const stops = stopsIn(low);
    if (stops !== 0) return at + firstByteOf(stops) >= end;
    const laterStops = stopsIn(high);
    if (laterStops !== 0) return at + 4 + firstByteOf(laterStops) >= end;
  }
  return true;
}

/** The usual string is one short plain run. This is kept small so that the compiler puts it in its callers' loops. */
export function skipString(bytes: Buffer, view: DataView, at: number): number {
  const stop = skipPlain(view, at + 1, Math.min(bytes.length, at + LONG_RUN_BYTES));
  return bytes[stop] === QUOTE ? stop + 1 : skipRestOfString(bytes, view, at, stop);
}

function skipRestOfString(bytes: Buffer, view: DataView, start: number, at: number): number {
  // Only text that starts with a long plain run is searched, and only once.
  if (at - start > LONG_RUN_BYTES - 8) at = skipLongRun(bytes, view, at);
  for (;;) {
    at = skipPlain(view, at, bytes.length);
    const byte = bytes[at++];
    if (byte === QUOTE) return at;
    if (byte === BACKSLASH) at = skipEscape(bytes, at);
    if (at === INVALID || !(byte >= SPACE)) return INVALID;
  }
}

/**
 * Passes plain text faster than `skipPlain`, but may stop anywhere before its end.
 * Native searches find the first quote or backslash, which leaves only control characters to look for.
 */
function skipLongRun(bytes: Buffer, view: DataView, at: number): number {
  const quote = bytes.indexOf(QUOTE, at);
  if (quote - at < LONG_RUN_BYTES) return at;
  const backslash = bytes.subarray(at, quote).indexOf(BACKSLASH);
  return skipAscii(view, at, backslash === -1 ? quote : at + backslash);
}

/** Stops at most 32 bytes before `end` or a control character. Most bytes that are not ASCII stop it too. */
function skipAscii(view: DataView, at: number, end: number): number {
  for (const last = end - 32; at <= last; at = (at + 32) | 0) {
    const flags =
      controlsIn(view, at) | controlsIn(view, at + 8) | controlsIn(view, at + 16) | controlsIn(view, at + 24);
    if ((flags & 0x80808080) !== 0) break;
  }
  return at;
}

/** Sets the top bit of some byte if any of the eight at `at` is below a space, or from 0xa0 up. */
function controlsIn(view: DataView, at: number): number {
  return (view.getInt32(at | 0, true) - 0x20202020) | (view.getInt32((at + 4) | 0, true) - 0x20202020);
}

function skipEscape(bytes: Buffer, at: number): number {
  if (SHORT_ESCAPES[bytes[at]] === 1) return at + 1;
  if (bytes[at] !== LETTER_U) return INVALID;
  for (let digit = 1; digit <= 4; digit++) if (HEX_DIGITS[bytes[at + digit]] !== 1) return INVALID;
  return at + 5;
}

function skipDigits(bytes: Buffer, at: number): number {
  if (!isDigit(bytes[at])) return INVALID;
  do at = (at + 1) | 0;
  while (isDigit(bytes[at]));
  return at;
}

export function skipNumber(bytes: Buffer, at: number): number {
  if (bytes[at] === MINUS) at++;
  at = bytes[at] === ZERO ? at + 1 : skipDigits(bytes, at);
  return at === INVALID || bytes[at] === COMMA ? at : skipFraction(bytes, at);
}

function skipFraction(bytes: Buffer, at: number): number {
  if (bytes[at] === DOT) at = skipDigits(bytes, at + 1);
  if (at === INVALID || (bytes[at] | SPACE) !== LETTER_E) return at;
  return skipDigits(bytes, bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1);
}

export function skipLiteral(bytes: Buffer, at: number): number {
  for (const literal of LITERALS) {
    let length = 0;
    while (length < literal.length && bytes[at + length] === literal[length]) length++;
    if (length === literal.length) return at + length;
  }
  return INVALID;
}

/** A string, a number, `true`, `false` or `null`. */
export function skipScalar(bytes: Buffer, view: DataView, at: number): number {
  const byte = bytes[at];
  if (byte === QUOTE) return skipString(bytes, view, at);
  return byte <= NINE ? skipNumber(bytes, at) : skipLiteral(bytes, at);
}

/** Whether a valid value is a string, a number or a boolean. */
export function isScalar(bytes: Buffer, { start }: Span): boolean {
  return bytes[start] !== OPEN_BRACE && bytes[start] !== OPEN_BRACKET && bytes[start] !== LETTER_N;
}

/** A value of digits alone, few enough to be exact. Any other gives undefined. */
export function wholeNumberOf(bytes: Buffer, { start, end }: Span): number | undefined {
  if (end - start > MAX_EXACT_DIGITS) return undefined;
  let value = 0;
  for (let at = start; at < end; at++) {
    if (!isDigit(bytes[at])) return undefined;
    value = value * 10 + (bytes[at] - ZERO);
  }
  return value;
}

/** NaN for text that is no decimal number. */
export const numberIn = (text: string): number =>
  /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;

/** A valid string's content, or any other value's JSON as it was written, so that a number keeps its digits. */
export function textOf(bytes: Buffer, { start, end }: Span): string {
  if (bytes[start] !== QUOTE) return bytes.toString('utf8', start, end);
  const text = bytes.toString('utf8', start + 1, end - 1);
  return text.includes('\\') ? JSON.parse(`"${text}"`) : text;
}

/** A valid string's content as UTF-8. Its JSON can be six times as long, so that is read a piece at a time. */
export function bytesOf(bytes: Buffer, { start, end }: Span): Buffer {
  const cuts = [start + 1];
  for (let at = start + 1; at < end; at += bytes[at] === BACKSLASH ? 2 : 1) {
    // A cut stands before an escape, but not one that may be half of a surrogate pair.
    const canCut = bytes[at] === BACKSLASH && (bytes[at + 2] | SPACE) !== LETTER_D;
    if (canCut && at - cuts[cuts.length - 1] > PIECE_BYTES) cuts.push(at);
  }
  const jsonOf = (index: number): string => bytes.toString('utf8', cuts[index], cuts[index + 1] ?? end - 1);
  return Buffer.concat(cuts.map((_, index) => Buffer.from(JSON.parse(`"${jsonOf(index)}"`))));
}
