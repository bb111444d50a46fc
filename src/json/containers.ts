// Checks an object or array in which nothing is wanted. It keeps no call stack, so any depth will do.
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  INVALID,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from './ascii.js';
import { skipBlanks, skipScalar, skipString } from './tokens.js';

/** The byte that closes each object or array that is open around the innermost. */
let closers = Buffer.alloc(64);

export function opensContainer(byte: number): boolean {
  return byte === OPEN_BRACE || byte === OPEN_BRACKET;
}

function closerOf(opener: number): number {
  return opener === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
}

/** From the start of a field's name to the start of its value, or INVALID. */
export function skipName(bytes: Buffer, view: DataView, at: number, multiline: boolean): number {
  const end = bytes[at] === QUOTE ? skipString(bytes, view, at) : INVALID;
  if (end === INVALID) return INVALID;
  const colon = skipBlanks(bytes, end, multiline);
  return bytes[colon] === COLON ? skipBlanks(bytes, colon + 1, multiline) : INVALID;
}

/** The offset after the object or array at `at`, or INVALID. */
export function skipContainer(bytes: Buffer, view: DataView, at: number, multiline: boolean): number {
  for (let depth = 0, closer = 0; ; ) {
    // A value starts here.
    let wantsValue = opensContainer(bytes[at]);
    if (wantsValue) {
      if (depth === closers.length) closers = Buffer.concat([closers], 2 * depth);
      closers[depth++] = closer;
      closer = closerOf(bytes[at]);
      at = skipBlanks(bytes, at + 1, multiline);
      wantsValue = bytes[at] !== closer;
    } else {
      at = skipScalar(bytes, view, at);
      if (at === INVALID) return INVALID;
    }
    if (!wantsValue) {
      for (
        at = skipBlanks(bytes, at, multiline);
        bytes[at] === closer;
        at = skipBlanks(bytes, at, multiline)
      ) {
        at++;
        if (--depth === 0) return at;
        closer = closers[depth];
      }
      if (bytes[at] !== COMMA) return INVALID;
      at = skipBlanks(bytes, at + 1, multiline);
    }
    if (closer === CLOSE_BRACE) at = skipName(bytes, view, at, multiline);
    if (at === INVALID) return INVALID;
  }
}
